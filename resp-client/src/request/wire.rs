//! A request's bytes, which need no allocation while they are few.

use std::ops::Deref;

use bytes::Bytes;
use resp_codec::Output;

/// Holds a GET with a 70-byte key, or a SET of 60 bytes in all.
const INLINE: usize = 94;

#[derive(Clone)]
pub(crate) enum Wire {
    Inline {
        len: u8,
        bytes: [u8; INLINE],
    },
    Growing(Vec<u8>),
    /// Finished, and cheap to clone.
    Shared(Bytes),
}

impl Wire {
    #[inline]
    pub(crate) const fn new() -> Self {
        Self::Inline { len: 0, bytes: [0; INLINE] }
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
            Self::Inline { len, bytes } => &mut bytes[..usize::from(*len)],
            _ => self.on_heap(0),
        }
    }

    pub(crate) fn truncate(&mut self, new_len: usize) {
        match self {
            Self::Inline { len, .. } => *len = new_len as u8,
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
        if let Self::Inline { len, bytes } = self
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
            Self::Inline { len, bytes } => &bytes[..usize::from(*len)],
            Self::Growing(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }
}
