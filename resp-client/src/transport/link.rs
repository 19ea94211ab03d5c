//! One open socket, with its buffers.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes, BytesMut};
use resp_codec::{Decoder, Limits, OwnedFrame};
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::Stream;
use super::endpoint::Revocable;
use crate::error::Cause;
use crate::request::Request;
use crate::request::wire::Wire;
use crate::{Args, Error, ErrorKind, Result};

/// The read buffer starts at the first size, and doubles up to the second while reads fill it.
const SMALLEST_READ: usize = 4 << 10;
const LARGEST_READ: usize = 64 << 10;
/// What one write gathers. A request that is larger goes out from its own buffer.
const BATCH_BYTES: usize = 32 << 10;

pub(crate) struct Link {
    stream: Box<dyn Stream>,
    input: BytesMut,
    decoder: Decoder,
    read_size: usize,
    /// Whether `input` grew for one large frame, and must be let go with it.
    oversized: bool,
}

impl Link {
    pub(super) fn new(stream: Box<dyn Stream>, limits: Limits) -> Self {
        let (input, decoder) = (BytesMut::new(), Decoder::with_limits(limits));
        Self { stream, input, decoder, read_size: SMALLEST_READ, oversized: false }
    }

    /// Makes it fail as soon as `replaced` ends.
    pub(super) fn until(self, replaced: impl Future<Output = ()> + Send + 'static) -> Self {
        let stream = Revocable { stream: self.stream, replaced: Some(Box::pin(replaced)) };
        Self { stream: Box::new(stream), ..self }
    }

    /// Reads once. [`Self::next_frame`] then gives the frames that this completed.
    pub(crate) fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        // Once callers have dropped their frames, the same buffer serves again from its start.
        let reclaimed = self.input.is_empty() && self.input.try_reclaim(self.read_size);
        if !reclaimed && self.input.capacity() - self.input.len() < self.read_size / 2 {
            self.oversized |= self.input.len() > 2 * LARGEST_READ;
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
    pub(crate) fn next_frame(&mut self) -> Result<Option<OwnedFrame>> {
        let frame = self.decoder.decode_owned(&mut self.input).map_err(|cause| {
            Error::caused(ErrorKind::Protocol, "the server's reply cannot be read", cause)
        })?;
        if self.oversized && frame.is_some() {
            (self.input, self.oversized) = (BytesMut::from(&self.input[..]), false);
        }
        Ok(frame)
    }

    /// Writes once, and flushes if that was the last of `outgoing`, which must not be empty.
    pub(crate) fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        outgoing: &mut Outgoing,
    ) -> Poll<Result<()>> {
        if !outgoing.chunk().is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, outgoing.chunk())) {
                Ok(0) => return Poll::Ready(Err(lost(io::Error::from(io::ErrorKind::WriteZero)))),
                written => outgoing.advance(written.map_err(lost)?),
            }
        }
        if outgoing.chunk().is_empty() {
            ready!(Pin::new(&mut self.stream).poll_flush(cx)).map_err(lost)?;
            outgoing.clear();
        }
        Poll::Ready(Ok(()))
    }

    /// Sends one short request on a link that has nothing else under way, and reads its reply.
    pub(crate) async fn exchange(&mut self, request: &Wire) -> Result<OwnedFrame> {
        self.stream.write_all(request).await.map_err(lost)?;
        self.stream.flush().await.map_err(lost)?;
        self.receive().await
    }

    /// As [`Self::exchange`], with the server's refusal as an error.
    pub(super) async fn ask(&mut self, words: impl Args) -> Result<OwnedFrame> {
        let request = Request::of(words);
        let reply = self.exchange(request.wire()).await?;
        match reply.frame().as_error() {
            Some(text) => Err(request.blame(Error::server(text))),
            None => Ok(reply),
        }
    }

    /// The next frame that is not a push.
    pub(super) async fn receive(&mut self) -> Result<OwnedFrame> {
        loop {
            match self.next_frame()? {
                Some(frame) if frame.frame().is_push() => {}
                Some(frame) => return Ok(frame),
                None => poll_fn(|cx| self.poll_read(cx)).await?,
            }
        }
    }
}

fn lost(cause: impl Into<Cause>) -> Error {
    Error::caused(ErrorKind::Connection, "the connection was lost", cause)
}

/// The bytes of one batch: small requests copied together, then at most one large one.
#[derive(Default)]
pub(crate) struct Outgoing {
    gathered: Vec<u8>,
    written: usize,
    large: Option<Bytes>,
}

impl Outgoing {
    pub(crate) fn is_empty(&self) -> bool {
        self.gathered.is_empty() && self.large.is_none()
    }

    #[inline]
    pub(crate) fn has_room(&self) -> bool {
        self.gathered.len() < BATCH_BYTES && self.large.is_none()
    }

    /// Adds a request, for which there must be room.
    #[inline]
    pub(crate) fn push(&mut self, request: &Wire) {
        match request {
            Wire::Shared(bytes) if bytes.len() > BATCH_BYTES => self.large = Some(bytes.clone()),
            _ => self.gathered.extend_from_slice(request),
        }
    }

    pub(crate) fn chunk(&self) -> &[u8] {
        match &self.large {
            Some(large) if self.written == self.gathered.len() => large,
            _ => &self.gathered[self.written..],
        }
    }

    fn advance(&mut self, count: usize) {
        match &mut self.large {
            Some(large) if self.written == self.gathered.len() => large.advance(count),
            _ => self.written += count,
        }
    }

    fn clear(&mut self) {
        self.gathered.clear();
        (self.written, self.large) = (0, None);
    }
}
