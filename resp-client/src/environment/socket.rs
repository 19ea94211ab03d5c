//! An open stream, which follows its task to another runtime and can be closed from any thread.

use std::any::Any;
use std::io;
use std::net::Shutdown;
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll};

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
#[cfg(unix)]
use tokio::net::UnixStream;
use tokio::runtime::{Handle, Id};

use crate::sync::lock;

pub(crate) trait Stream: Any + AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: Any + AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

pub(super) enum Transport {
    Tcp(TcpStream),
    #[cfg(unix)]
    Unix(UnixStream),
    Supplied(Box<dyn Stream>),
}

impl Transport {
    fn stream(&mut self) -> Pin<&mut dyn Stream> {
        Pin::new(match self {
            Self::Tcp(stream) => stream,
            #[cfg(unix)]
            Self::Unix(stream) => stream,
            Self::Supplied(stream) => &mut **stream,
        })
    }

    /// tokio's sockets hear only from the runtime with which they are registered.
    fn move_to_current_runtime(self) -> io::Result<Self> {
        match self {
            Self::Tcp(stream) => TcpStream::from_std(stream.into_std()?).map(Self::Tcp),
            #[cfg(unix)]
            Self::Unix(stream) => UnixStream::from_std(stream.into_std()?).map(Self::Unix),
            // A user's stream may depend on the runtime that made it, so it is dialed anew.
            Self::Supplied(_) => Err(io::Error::other("the client has moved to another runtime")),
        }
    }

    /// Closing alone tells the server nothing while a copy of the descriptor is open, as it is in
    /// every child process that has not yet loaded its program.
    fn shut_down(&self) {
        let socket = match self {
            Self::Tcp(stream) => SockRef::from(stream),
            #[cfg(unix)]
            Self::Unix(stream) => SockRef::from(stream),
            Self::Supplied(stream) => match (&**stream as &dyn Any).downcast_ref::<TcpStream>() {
                Some(stream) => SockRef::from(stream),
                None => return,
            },
        };
        // It fails only if the connection has ended already.
        let _ = socket.shutdown(Shutdown::Both);
    }
}

/// The lock is held for one call of the transport at a time, and only a [`Closer`] contends for it.
pub(crate) struct Socket(Arc<Mutex<Option<Open>>>);

struct Open {
    /// `None` if it could not follow to another runtime.
    transport: Option<Transport>,
    runtime: Id,
}

impl Drop for Open {
    fn drop(&mut self) {
        self.transport.iter().for_each(Transport::shut_down);
    }
}

impl Socket {
    pub(super) fn new(transport: Transport) -> Self {
        let open = Open { transport: Some(transport), runtime: Handle::current().id() };
        Self(Arc::new(Mutex::new(Some(open))))
    }

    pub(crate) fn closer(&self) -> Closer {
        Closer(Arc::downgrade(&self.0))
    }

    fn poll<T>(
        &self,
        poll: impl FnOnce(Pin<&mut dyn Stream>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let mut open = lock(&self.0);
        // Whoever closed it is ending this task too. An error would be counted as a lost link.
        let Some(Open { transport, runtime }) = &mut *open else { return Poll::Pending };
        let current = Handle::current().id();
        if std::mem::replace(runtime, current) != current {
            *transport = transport.take().map(Transport::move_to_current_runtime).transpose()?;
        }
        poll(transport.as_mut().ok_or(io::ErrorKind::NotConnected)?.stream())
    }
}

/// Closes a [`Socket`] without waiting for its task, which may be running on another thread.
#[derive(Clone)]
pub(crate) struct Closer(Weak<Mutex<Option<Open>>>);

impl Closer {
    pub(crate) fn close(&self) {
        drop(self.0.upgrade().and_then(|open| lock(&open).take()));
    }

    /// Whether the socket has been dropped.
    pub(crate) fn is_spent(&self) -> bool {
        self.0.strong_count() == 0
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.poll(|stream| stream.poll_read(cx, buffer))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll(|stream| stream.poll_write(cx, bytes))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll(|stream| stream.poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        let mut open = lock(&self.0);
        let transport = open.as_mut().and_then(|open| open.transport.as_mut());
        transport.is_some_and(|transport| transport.stream().is_write_vectored())
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll(|stream| stream.poll_flush(cx))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll(|stream| stream.poll_shutdown(cx))
    }
}
