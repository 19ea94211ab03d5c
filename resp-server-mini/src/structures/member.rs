//! A member of a large set: one block, behind one thin pointer.
//!
//! ```text
//! | length u8, below 255 | bytes ... |      or      | 255 | length u32 | bytes ... |
//! ```
//!
//! A skiplist node ends in the same layout.

use std::fmt;
use std::ptr::NonNull;
use std::slice;

use super::dict::Keyed;
use super::heap::{self, Thin};

const LONG: u8 = u8::MAX;

pub(crate) struct Member(Thin<u8>);

impl Member {
    pub(crate) fn new(bytes: &[u8]) -> Self {
        let block = heap::allocate(heap::bytes(stored_size(bytes)));
        // SAFETY: the block has the stored size.
        unsafe { store(block, bytes) };
        Self(Thin::new(block))
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap::footprint(stored_size(self.key()))
    }
}

impl Keyed for Member {
    #[inline]
    fn key(&self) -> &[u8] {
        // SAFETY: `new` stored the bytes, and they last as long as `self`.
        unsafe { load(self.0.get()) }
    }

    #[inline]
    fn prefetch(&self) {
        // `memcmp` loads 32 bytes, however short the member is.
        heap::prefetch_span(self.0.get().as_ptr(), 1 + 32);
    }
}

impl Clone for Member {
    fn clone(&self) -> Self {
        Self::new(self.key())
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        // SAFETY: the member owns a block of its stored size.
        unsafe { heap::free(self.0.get(), heap::bytes(stored_size(self.key()))) };
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Member({})", self.key().escape_ascii())
    }
}

/// The room that `bytes` take with their length.
#[inline]
pub(super) fn stored_size(bytes: &[u8]) -> usize {
    bytes.len() + if bytes.len() < usize::from(LONG) { 1 } else { 5 }
}

/// Writes `bytes` behind their length.
///
/// # Safety
///
/// `at` has room for [`stored_size`] bytes, and does not overlap `bytes`.
#[inline]
pub(super) unsafe fn store(at: NonNull<u8>, bytes: &[u8]) {
    let len = u32::try_from(bytes.len()).expect("strings end at 512 MB");
    // SAFETY: the length and the bytes fill the room exactly.
    unsafe {
        at.write(len.min(LONG.into()) as u8);
        if len >= LONG.into() {
            at.add(1).cast().write_unaligned(len);
        }
        let text = at.add(stored_size(bytes) - bytes.len());
        text.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
    }
}

/// Reads what [`store`] wrote.
///
/// # Safety
///
/// It wrote at `at`, and those bytes stay as they are for `'a`.
#[inline]
pub(super) unsafe fn load<'a>(at: NonNull<u8>) -> &'a [u8] {
    // SAFETY: this reads only what `store` wrote.
    unsafe {
        let (skip, len) = match at.read() {
            LONG => (5, at.add(1).cast::<u32>().read_unaligned() as usize),
            short => (1, short.into()),
        };
        slice::from_raw_parts(at.add(skip).as_ptr(), len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_keeps_its_bytes_on_both_sides_of_the_short_length() {
        for (len, size) in [(0, 4), (16, 20), (254, 256), (255, 272), (70_000, 70_016)] {
            let bytes: Vec<u8> = (0..len).map(|n| !(n as u8)).collect();
            let meter = heap::Meter::started();
            let member = Member::new(&bytes).clone();
            assert_eq!((member.key(), member.heap_bytes()), (&bytes[..], size));
            assert_eq!(meter.bytes(), size);
        }
    }
}
