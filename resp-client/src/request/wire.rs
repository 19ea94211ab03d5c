//! A request's bytes, which need no allocation while they are few.

use std::ops::Deref;

use bytes::Bytes;
use resp_codec::Output;

/// Holds a GET with a 75-byte key, or a SET of 68 bytes in all.
const INLINE: usize = 95;

#[derive(Clone)]
pub(crate) enum Wire {
    Inline(Inline),
    Growing(Vec<u8>),
    /// Finished, and cheap to clone.
    Shared(Bytes),
}

/// Aligned, so that each move copies the same words. A load that spans two recent stores stalls.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub(crate) struct Inline {
    bytes: [u8; INLINE],
    len: u8,
}

impl Wire {
    pub(crate) const fn starting_with(start: &[u8]) -> Self {
        let mut bytes = [0; INLINE];
        bytes.split_at_mut(start.len()).0.copy_from_slice(start);
        Self::Inline(Inline { bytes, len: start.len() as u8 })
    }

    #[inline]
    pub(crate) fn freeze(&mut self) {
        if let Self::Growing(bytes) = self {
            *self = Self::Shared(std::mem::take(bytes).into());
        }
    }

    #[inline]
    pub(crate) fn as_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Inline(Inline { len, bytes }) => &mut bytes[..usize::from(*len)],
            _ => self.on_heap(0),
        }
    }

    pub(crate) fn truncate(&mut self, new_len: usize) {
        match self {
            Self::Inline(inline) => inline.len = new_len as u8,
            _ => self.on_heap(0).truncate(new_len),
        }
    }

    /// The bytes as a vector with room for `additional` more.
    fn on_heap(&mut self, additional: usize) -> &mut Vec<u8> {
        match self {
            Self::Growing(bytes) => {
                bytes.reserve(additional);
                bytes
            }
            _ => {
                // With room for an option or two.
                let mut bytes = Vec::with_capacity(self.len() + additional + 64);
                bytes.extend_from_slice(self);
                *self = Self::Growing(bytes);
                self.on_heap(0)
            }
        }
    }
}

impl Output for Wire {
    #[inline(always)]
    fn append(&mut self, more: &[u8]) {
        if let Self::Inline(Inline { len, bytes }) = self
            && let Some(room) = bytes.get_mut(usize::from(*len)..usize::from(*len) + more.len())
        {
            room.copy_from_slice(more);
            *len += more.len() as u8;
        } else {
            self.on_heap(more.len()).extend_from_slice(more);
        }
    }

    #[inline(always)]
    fn make_room(&mut self, additional: usize) {
        if additional > INLINE + 32 {
            self.on_heap(additional);
        }
    }
}

impl Deref for Wire {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Inline(Inline { len, bytes }) => &bytes[..usize::from(*len)],
            Self::Growing(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }
}
