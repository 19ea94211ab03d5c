//! One open socket, with its buffers.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::BytesMut;
use resp_codec::OwnedFrame;
use tokio::io::{AsyncReadExt, AsyncWrite};

use crate::environment::Stream;
use crate::error::{Cause, Error, ErrorKind, Result};
use crate::request::Request;
use crate::session::{Framer, LinkId, Outgoing};

/// The read buffer starts at the first size, and doubles up to the second while reads fill it.
const SMALLEST_READ: usize = 2 << 10;
const LARGEST_READ: usize = 64 << 10;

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
    input: BytesMut,
    pub(super) framer: Framer,
    read_size: usize,
    /// Whether `input` grew for one large frame, and must be let go with it.
    is_oversized: bool,
    pub(super) outgoing: Outgoing,
    /// Whether the socket took only part of `outgoing`.
    pub(super) is_stalled: bool,
}

impl Link {
    pub(super) fn new(stream: Box<dyn Stream>, framer: Framer) -> Self {
        Self {
            id: 0,
            client_id: None,
            login_lifetime: None,
            speaks_resp3: false,
            is_preferred: false,
            stream,
            input: BytesMut::new(),
            framer,
            read_size: SMALLEST_READ,
            is_oversized: false,
            outgoing: Outgoing::default(),
            is_stalled: false,
        }
    }

    /// Reads once. [`Self::next_frame`] then gives the frames that this completed.
    pub(super) fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        // Once callers have dropped their frames, the same buffer serves again from its start.
        let reclaimed = self.input.is_empty() && self.input.try_reclaim(self.read_size);
        if !reclaimed && self.input.capacity() - self.input.len() < self.read_size / 2 {
            self.is_oversized |= self.input.len() > 2 * LARGEST_READ;
            self.input.reserve(self.read_size.max(self.input.len()));
        }
        let read = ready!(pin!(self.stream.read_buf(&mut self.input)).poll(cx)).map_err(lost)?;
        if read == 0 {
            return Poll::Ready(Err(lost("the server closed it")));
        }
        if read >= self.read_size / 2 {
            self.read_size = LARGEST_READ.min(self.read_size * 2);
        }
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    pub(super) fn next_frame(&mut self) -> Result<Option<OwnedFrame>> {
        let frame = self.framer.next(&mut self.input)?;
        // What is left of a large reply after a push was cut out of it must not be copied.
        if self.is_oversized && frame.is_some() && self.input.len() <= 2 * LARGEST_READ {
            (self.input, self.is_oversized) = (BytesMut::from(&self.input[..]), false);
        }
        Ok(frame)
    }

    /// Whether a frame has begun and not ended.
    pub(super) fn is_within_frame(&self) -> bool {
        !self.input.is_empty() || self.framer.is_skipping()
    }

    /// Writes once, and flushes if that was the last of `outgoing`.
    pub(super) fn poll_write(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        let Self { stream, outgoing, .. } = self;
        if !outgoing.chunk().is_empty() {
            match ready!(Pin::new(&mut *stream).poll_write(cx, outgoing.chunk())) {
                Ok(0) => return Poll::Ready(Err(lost(io::Error::from(io::ErrorKind::WriteZero)))),
                written => outgoing.advance(written.map_err(lost)?),
            }
        }
        if outgoing.chunk().is_empty() {
            ready!(Pin::new(stream).poll_flush(cx)).map_err(lost)?;
            outgoing.clear();
        }
        Poll::Ready(Ok(()))
    }

    /// Sends one request on a link that has nothing else under way, and reads its reply.
    pub(super) async fn exchange(&mut self, request: &Request) -> Result<OwnedFrame> {
        self.outgoing.push(request.wire());
        while !self.outgoing.is_empty() {
            poll_fn(|cx| self.poll_write(cx)).await?;
        }
        loop {
            match self.next_frame()? {
                Some(frame) if frame.frame().is_push() => {}
                Some(frame) => return Ok(frame),
                None => poll_fn(|cx| self.poll_read(cx)).await?,
            }
        }
    }
}

pub(super) fn lost(cause: impl Into<Cause>) -> Error {
    Error::caused(ErrorKind::Connection, "the connection was lost", cause)
}
