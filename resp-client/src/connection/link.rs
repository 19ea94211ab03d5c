//! One open socket, with its buffers.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::mem;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::BufMut;
use resp_codec::OwnedFrame;
use tokio::io::{AsyncReadExt, AsyncWrite};

use super::input::Input;
use crate::environment::{Closer, Stream};
use crate::error::{Cause, Error, ErrorKind, Result};
use crate::request::Request;
use crate::request::copies::CopyPool;
use crate::session::{Framer, LinkId, Outgoing};

/// A load of large values has ended once there has been none for this long.
const LOAD_ENDS_AFTER: Duration = Duration::from_secs(1);
/// The most that TLS sends in one piece.
const TLS_RECORD: usize = 16 << 10;

pub(super) struct Link {
    pub(super) id: LinkId,
    /// What the server calls this link, if it has said so.
    pub(super) client_id: Option<i64>,
    /// How long its login holds, if that ends.
    pub(super) login_lifetime: Option<Duration>,
    pub(super) speaks_resp3: bool,
    /// Whether the user's rule prefers this replica.
    pub(super) is_preferred: bool,
    pub(super) stream: Box<dyn Stream>,
    pub(super) closer: Closer,
    input: Input,
    pub(super) framer: Framer,
    pub(super) outgoing: Outgoing,
    /// Whether the socket took only part of `outgoing`.
    pub(super) is_stalled: bool,
    /// Held while this link sends large arguments.
    copies: Option<Arc<CopyPool>>,
    has_sent_large_piece: bool,
    /// When `copies` and the spare read buffers are let go.
    load_ends: Option<Instant>,
}

impl Link {
    pub(super) fn new(stream: Box<dyn Stream>, closer: Closer, framer: Framer) -> Self {
        Self {
            id: 0,
            client_id: None,
            login_lifetime: None,
            speaks_resp3: false,
            is_preferred: false,
            outgoing: Outgoing::default(),
            stream,
            closer,
            input: Input::new(),
            framer,
            is_stalled: false,
            copies: None,
            has_sent_large_piece: false,
            load_ends: None,
        }
    }

    /// Reads until the socket has no more or the buffer is full, and says whether it is full.
    /// [`Self::next_frame`] then gives the frames that this completed, even after an error.
    pub(super) fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<Result<bool>> {
        let (room, mut total) = (self.input.make_room(), 0);
        while total < room {
            let mut limited = (&mut self.input.bytes).limit(room - total);
            match pin!(self.stream.read_buf(&mut limited)).poll(cx).map_err(lost)? {
                Poll::Ready(0) => return Poll::Ready(Err(lost("the server closed it"))),
                Poll::Ready(read) => total += read,
                Poll::Pending if total == 0 => return Poll::Pending,
                Poll::Pending => break,
            }
        }
        self.input.note_read(total);
        Poll::Ready(Ok(total == room))
    }

    /// Adds the next whole frame to `frames`, and says whether there was one.
    #[inline(always)]
    pub(super) fn next_frame(&mut self, frames: &mut Vec<OwnedFrame>) -> Result<bool> {
        let is_found = self.framer.next(&mut self.input.bytes, frames)?;
        if is_found {
            self.input.note_frame();
        }
        Ok(is_found)
    }

    /// Whether a frame has begun and not ended.
    pub(super) fn is_within_frame(&self) -> bool {
        !self.input.bytes.is_empty() || self.framer.is_skipping()
    }

    /// Writes once, and flushes if that was the last of `outgoing`.
    pub(super) fn poll_write(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        let (mut stream, outgoing) = (Pin::new(&mut *self.stream), &mut self.outgoing);
        if !outgoing.is_written() {
            let written = match &outgoing.slices()[..] {
                [only] => ready!(stream.as_mut().poll_write(cx, only)),
                several @ [first, ..]
                    if first.len() < TLS_RECORD && !stream.is_write_vectored() =>
                {
                    ready!(stream.as_mut().poll_write(cx, &first_record(several)))
                }
                several => ready!(stream.as_mut().poll_write_vectored(cx, several)),
            };
            match written.map_err(lost)? {
                0 => return Poll::Ready(Err(lost(io::Error::from(io::ErrorKind::WriteZero)))),
                written => outgoing.advance(written),
            }
        }
        if outgoing.is_written() {
            ready!(stream.poll_flush(cx)).map_err(lost)?;
            if outgoing.has_large_piece() {
                self.copies.get_or_insert_with(CopyPool::hold);
                self.has_sent_large_piece = true;
            }
            outgoing.clear();
        }
        Poll::Ready(Ok(()))
    }

    /// Frees the buffers of a load that has ended, or else says when it may have.
    #[inline]
    pub(super) fn poll_load_end(&mut self, now: Instant) -> Option<Instant> {
        if mem::take(&mut self.input.has_new_spare) | mem::take(&mut self.has_sent_large_piece) {
            self.load_ends = Some(now + LOAD_ENDS_AFTER);
        } else if self.load_ends.take_if(|end| *end <= now).is_some() {
            self.copies = None;
            self.input.free_spares();
        }
        self.load_ends
    }

    /// Sends one request on a link that has nothing else under way, and reads its reply.
    pub(super) async fn exchange(&mut self, request: &Request) -> Result<OwnedFrame> {
        self.outgoing.push(&request.encoded());
        while !self.outgoing.is_empty() {
            poll_fn(|cx| self.poll_write(cx)).await?;
        }
        let (mut read, mut frames) = (Ok(false), Vec::new());
        loop {
            self.next_frame(&mut frames)?;
            match frames.pop() {
                Some(frame) if frame.frame().is_push() => {}
                Some(frame) => return Ok(frame),
                None => {
                    // A server may say why it hangs up, so the error comes after its last frame.
                    read?;
                    read = poll_fn(|cx| self.poll_read(cx)).await;
                }
            }
        }
    }
}

/// Copies slices together for a stream that takes one at a time, and would send each by itself.
fn first_record(slices: &[IoSlice<'_>]) -> Vec<u8> {
    let mut record = Vec::with_capacity(TLS_RECORD);
    for slice in slices {
        record.extend_from_slice(&slice[..slice.len().min(TLS_RECORD - record.len())]);
    }
    record
}

pub(super) fn lost(cause: impl Into<Cause>) -> Error {
    Error::caused(ErrorKind::Connection, "the connection was lost", cause)
}
