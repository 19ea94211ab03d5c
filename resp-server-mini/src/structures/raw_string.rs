//! A string in the `raw` encoding, which can be shared once it is large.
//!
//! A small one is an [`Sds`]. A large one is a counted reference into a buffer, so the buffer that
//! its request was read into can become the value, and a reply can point to the value. It is copied
//! on write: whoever holds [`SharedBytes`] keeps the bytes as they were.

use std::ops::{Deref, DerefMut, Range};
use std::rc::Rc;

use super::heap::{Boxed, Charge};
use super::sds::{Sds, with_headroom};

/// From this length on, a copy costs more than the extra system calls of sending a string apart.
pub(crate) const LARGE: usize = 128 << 10;

/// A part of a buffer that has several owners. It does not count as stored data.
#[derive(Clone, Debug)]
pub(crate) struct SharedBytes {
    buffer: Rc<Vec<u8>>,
    range: Range<usize>,
}

impl SharedBytes {
    pub(crate) fn new(buffer: Vec<u8>) -> Self {
        Self { range: 0..buffer.len(), buffer: Rc::new(buffer) }
    }

    /// Shares `part`, if it lies in these bytes and is nearly all of them. A smaller part would
    /// keep the rest from being freed.
    pub(crate) fn share_most(&self, part: &[u8]) -> Option<Self> {
        let start = part.as_ptr().addr().checked_sub(self.buffer.as_ptr().addr())?;
        let range = start..start + part.len();
        let is_most = range.end <= self.range.end && part.len() >= self.len() - self.len() / 16;
        is_most.then(|| Self { buffer: Rc::clone(&self.buffer), range })
    }

    /// The bytes, with no copy if nobody else holds them.
    pub(crate) fn into_vec(self) -> Vec<u8> {
        let mut buffer = Rc::unwrap_or_clone(self.buffer);
        buffer.truncate(self.range.end);
        buffer.drain(..self.range.start);
        buffer
    }
}

impl Deref for SharedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}

#[derive(Clone, Debug)]
pub(crate) enum RawString {
    Small(Sds),
    Large(Boxed<Large>),
}

/// Each key that holds a buffer is charged for all of it, until the key lets go.
#[derive(Clone, Debug)]
pub(crate) struct Large {
    bytes: SharedBytes,
    charge: Charge,
}

impl RawString {
    #[inline]
    pub(crate) fn new(bytes: &[u8]) -> Self {
        match bytes.len() {
            ..LARGE => Self::Small(Sds::new(bytes)),
            _ => SharedBytes::new(bytes.to_vec()).into(),
        }
    }

    pub(crate) fn with_capacity(capacity: usize) -> Self {
        match capacity {
            ..LARGE => Self::Small(Sds::with_capacity(capacity)),
            _ => SharedBytes::new(Vec::with_capacity(capacity)).into(),
        }
    }

    /// The bytes, if they are worth sharing.
    #[inline]
    pub(crate) fn shared(&self) -> Option<&SharedBytes> {
        match self {
            Self::Small(_) => None,
            Self::Large(large) => Some(&large.bytes),
        }
    }

    pub(crate) fn extend(&mut self, bytes: &[u8]) {
        let len = self.len() + bytes.len();
        match self.fitted_for(len) {
            Self::Small(sds) => sds.extend(bytes),
            Self::Large(large) => large.edit(len, |buffer, _| buffer.extend_from_slice(bytes)),
        }
    }

    /// Cuts the string to `len`, keeping the space, or pads it with zeros.
    pub(crate) fn resize(&mut self, len: usize) {
        match self.fitted_for(len) {
            Self::Small(sds) => sds.resize(len),
            Self::Large(large) => large.edit(len, |buffer, end| buffer.resize(end, 0)),
        }
    }

    fn fitted_for(&mut self, len: usize) -> &mut Self {
        if len >= LARGE && self.shared().is_none() {
            *self = SharedBytes::new(self.to_vec()).into();
        }
        self
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Self::Small(sds) => sds.heap_bytes(),
            Self::Large(large) => Boxed::<Large>::FOOTPRINT + large.charge.bytes(),
        }
    }
}

impl Large {
    /// Lets `change` bring the string to `len` bytes. It gets a buffer that nobody else holds,
    /// which ends with the string, and the offset at which that is to end.
    fn edit(&mut self, len: usize, change: impl FnOnce(&mut Vec<u8>, usize)) {
        let SharedBytes { buffer, range } = &mut self.bytes;
        let (buffer, end) = (Rc::make_mut(buffer), range.start + len);
        buffer.truncate(range.end);
        if end > buffer.capacity() {
            buffer.reserve_exact(range.start + with_headroom(len) - buffer.len());
        }
        change(buffer, end);
        range.end = end;
        self.charge.set(buffer.capacity());
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        let buffer = Rc::make_mut(&mut self.bytes.buffer);
        self.charge.set(buffer.capacity());
        &mut buffer[self.bytes.range.clone()]
    }
}

impl From<SharedBytes> for RawString {
    fn from(bytes: SharedBytes) -> Self {
        let mut charge = Charge::default();
        charge.set(bytes.buffer.capacity());
        Self::Large(Boxed::new(Large { bytes, charge }))
    }
}

impl Deref for RawString {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Small(sds) => sds,
            Self::Large(large) => &large.bytes,
        }
    }
}

impl DerefMut for RawString {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Small(sds) => sds,
            Self::Large(large) => large.bytes_mut(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::structures::heap::Meter;

    #[test]
    fn edits_agree_with_a_vec_and_leave_shared_bytes_as_they_were() {
        let (mut rng, meter) = (fastrand::Rng::with_seed(4), Meter::started());
        let (mut string, mut model, mut shares) = (RawString::new(b"a"), vec![b'a'], Vec::new());
        for _ in 0..if cfg!(miri) { 12 } else { 200 } {
            match rng.u8(..4) {
                0 => {
                    let bytes = vec![rng.u8(..); rng.usize(..LARGE)];
                    string.extend(&bytes);
                    model.extend(bytes);
                }
                1 => {
                    let len = rng.usize(1..2 * LARGE);
                    string.resize(len);
                    model.resize(len, 0);
                }
                2 => {
                    let (at, byte) = (rng.usize(..model.len()), rng.u8(..));
                    (string[at], model[at]) = (byte, byte);
                }
                _ => shares.extend(string.shared().map(|bytes| (bytes.clone(), model.clone()))),
            }
            assert!(*string == *model);
            assert_eq!(meter.bytes(), string.heap_bytes());
        }
        assert!(cfg!(miri) || !shares.is_empty());
        assert!(shares.iter().all(|(bytes, then)| **bytes == **then));
    }

    #[test]
    fn only_a_part_that_is_nearly_all_of_a_buffer_shares_it() {
        let (whole, elsewhere) = (SharedBytes::new(vec![7; 1600]), vec![7; 1600]);
        let mut string = RawString::from(whole.share_most(&whole[98..1598]).unwrap());
        assert_eq!(string.as_ptr(), whole[98..].as_ptr());
        assert!(whole.share_most(&whole[101..]).is_none());
        assert!(whole.share_most(&elsewhere).is_none());
        string.extend(b"end");
        assert_eq!((&string[1499..], &whole[1598..]), (&b"\x07end"[..], &[7, 7][..]));
    }
}
