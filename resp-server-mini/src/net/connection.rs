//! One socket, read and written without waiting.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Sleep;

pub(crate) trait Duplex: AsyncRead + AsyncWrite {}

impl<T: AsyncRead + AsyncWrite> Duplex for T {}

pub(crate) type Stream = Pin<Box<dyn Duplex>>;

pub(super) enum Progress {
    /// This many bytes were read or written.
    Moved(usize),
    /// The connection's waker will be woken when it can go on.
    Waiting,
    Ended,
}

pub(super) struct Connection {
    stream: Stream,
    waker: Waker,
    /// The last write had to wait.
    is_writing: bool,
    /// It may have been readable while the engine wanted nothing from it.
    is_unread: bool,
    /// Nothing is written until this is over.
    rest: Option<Pin<Box<Sleep>>>,
}

impl Connection {
    pub(super) fn new(stream: Stream, waker: Waker) -> Self {
        Self { stream, waker, is_writing: false, is_unread: false, rest: None }
    }

    pub(super) fn is_writing(&self) -> bool {
        self.is_writing
    }

    pub(super) fn postpone_reading(&mut self) -> Progress {
        self.is_unread = true;
        Progress::Waiting
    }

    pub(super) fn resume_reading(&mut self) {
        if std::mem::take(&mut self.is_unread) {
            self.waker.wake_by_ref();
        }
    }

    pub(super) fn rest_from_writing(&mut self, duration: Duration) {
        self.rest = (!duration.is_zero()).then(|| Box::pin(tokio::time::sleep(duration)));
    }

    /// Reads what has come, up to the buffer's size.
    pub(super) fn read(&mut self, buffer: &mut [u8]) -> Progress {
        let (mut context, mut buffer) = (Context::from_waker(&self.waker), ReadBuf::new(buffer));
        loop {
            let before = buffer.filled().len();
            // After a short read tokio knows that the socket is empty, so asking again costs no
            // system call, and leaves the waker in place.
            let poll = self.stream.as_mut().poll_read(&mut context, &mut buffer);
            let len = buffer.filled().len();
            match poll {
                Poll::Pending if len == 0 => return Progress::Waiting,
                Poll::Pending => return Progress::Moved(len),
                Poll::Ready(_) if len == 0 => return Progress::Ended,
                // Either there is more, or the end is found again once these bytes have run.
                Poll::Ready(_) if len == before || buffer.remaining() == 0 => {
                    self.waker.wake_by_ref();
                    return Progress::Moved(len);
                }
                Poll::Ready(_) => {}
            }
        }
    }

    /// Writes as much of `bytes` as the socket takes.
    pub(super) fn write(&mut self, bytes: &[u8]) -> Progress {
        let context = &mut Context::from_waker(&self.waker);
        self.rest.take_if(|rest| rest.as_mut().poll(context).is_ready());
        let poll = match bytes {
            // TLS may hold back the end of what it has taken.
            [] => self.stream.as_mut().poll_flush(context).map_ok(|()| 0),
            _ if self.rest.is_some() => Poll::Pending,
            _ => self.stream.as_mut().poll_write(context, bytes),
        };
        self.is_writing = poll.is_pending();
        match poll {
            Poll::Pending => Progress::Waiting,
            Poll::Ready(Ok(len)) if len > 0 || bytes.is_empty() => Progress::Moved(len),
            Poll::Ready(_) => Progress::Ended,
        }
    }
}

impl Drop for Connection {
    /// TLS has its own way to say that the stream ends, without which a client reports an error.
    fn drop(&mut self) {
        let _ = self.stream.as_mut().poll_shutdown(&mut Context::from_waker(Waker::noop()));
    }
}
