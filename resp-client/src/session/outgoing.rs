//! What is being written to a link.

use bytes::{Buf, Bytes};

use crate::request::wire::Wire;

/// What one write gathers. A request that is larger goes out from its own buffer.
const BATCH_BYTES: usize = 32 << 10;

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

    pub(crate) fn advance(&mut self, count: usize) {
        match &mut self.large {
            Some(large) if self.written == self.gathered.len() => large.advance(count),
            _ => self.written += count,
        }
    }

    pub(crate) fn clear(&mut self) {
        self.gathered.clear();
        (self.written, self.large) = (0, None);
    }
}
