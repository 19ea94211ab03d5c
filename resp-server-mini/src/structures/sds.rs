//! The simple dynamic string: binary safe, and it knows its length and free space in O(1).
//!
//! ```text
//! | length u32 | capacity u32 | bytes ... | free space ... |
//! ```
//!
//! A new string has no free space. One that grows gets twice what it needs below 1 MiB and 1 MiB
//! more above, so appending is amortised O(1) a byte. One that shrinks keeps its space.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::slice;

use super::heap::{self, Thin};

const MAX_HEADROOM: usize = 1 << 20;
const MAX_CAPACITY: usize = i32::MAX as usize;

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Header {
    len: u32,
    capacity: u32,
}

const HEADER: usize = size_of::<Header>();

/// The capacity for a string that has grown to `len`.
pub(super) fn with_headroom(len: usize) -> usize {
    len.saturating_add(len.min(MAX_HEADROOM))
}

pub(crate) struct Sds(Thin<Header>);

impl Sds {
    pub(crate) fn new(bytes: &[u8]) -> Self {
        let mut sds = Self::with_capacity(bytes.len());
        sds.extend(bytes);
        sds
    }

    pub(crate) fn with_capacity(capacity: usize) -> Self {
        let header = Header { len: 0, capacity: Self::usable(capacity) };
        let block = heap::allocate(heap::bytes(HEADER + capacity)).cast();
        // SAFETY: the block has room for the header, which needs no alignment.
        unsafe { block.write(header) };
        Self(Thin::new(block))
    }

    /// The capacity of a block asked for `wanted` bytes: rounding is free space too.
    fn usable(wanted: usize) -> u32 {
        // Every size passes through here first, so no sum with one can wrap.
        assert!(wanted <= MAX_CAPACITY, "strings end at 512 MB");
        (heap::footprint(HEADER + wanted) - HEADER) as u32
    }

    #[inline]
    fn header(&self) -> Header {
        // SAFETY: the block starts with a header.
        unsafe { self.0.get().read() }
    }

    #[inline]
    fn data(&self) -> *mut u8 {
        self.0.get().as_ptr().wrapping_add(1).cast()
    }

    /// # Safety
    ///
    /// The first `len` bytes are within the capacity and initialised.
    unsafe fn set_len(&mut self, len: usize) {
        // SAFETY: the block starts with a header.
        unsafe { (*self.0.get().as_ptr()).len = len as u32 };
    }

    fn capacity(&self) -> usize {
        self.header().capacity as usize
    }

    fn reserve(&mut self, needed: usize) {
        if needed <= self.capacity() {
            return;
        }
        let wanted = with_headroom(needed);
        let header = Header { len: self.header().len, capacity: Self::usable(wanted) };
        // SAFETY: the string owns a block of its capacity, and takes the new one in its place.
        unsafe {
            let block =
                heap::resize(self.0.get().cast(), self.heap_bytes(), HEADER + wanted).cast();
            block.write(header);
            self.0 = Thin::new(block);
        }
    }

    pub(crate) fn extend(&mut self, bytes: &[u8]) {
        let len = self.len();
        self.reserve(len + bytes.len());
        // SAFETY: the room was just reserved, and the copy initialises it.
        unsafe {
            self.data().add(len).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            self.set_len(len + bytes.len());
        }
    }

    /// Cuts the string to `new_len`, keeping the space, or pads it with zeros.
    pub(crate) fn resize(&mut self, new_len: usize) {
        let len = self.len();
        self.reserve(new_len);
        // SAFETY: the room was just reserved, and whatever is new in it is zeroed.
        unsafe {
            self.data().add(len).write_bytes(0, new_len.saturating_sub(len));
            self.set_len(new_len);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        HEADER + self.capacity()
    }
}

impl Deref for Sds {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the first `len` bytes are initialised.
        unsafe { slice::from_raw_parts(self.data(), self.header().len as usize) }
    }
}

impl DerefMut for Sds {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the first `len` bytes are initialised, and the string owns them.
        unsafe { slice::from_raw_parts_mut(self.data(), self.header().len as usize) }
    }
}

impl Clone for Sds {
    fn clone(&self) -> Self {
        Self::new(self)
    }
}

impl Drop for Sds {
    fn drop(&mut self) {
        // SAFETY: the string owns a block of its capacity.
        unsafe { heap::free(self.0.get().cast(), heap::bytes(self.heap_bytes())) };
    }
}

impl fmt::Debug for Sds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sds({})", self.escape_ascii())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_doubles_below_a_mebibyte_and_adds_one_above() {
        let mut sds = Sds::new(&[1; 40]);
        assert_eq!(sds.capacity(), 40);
        sds.extend(&[2; 4]);
        assert_eq!(sds.capacity(), 88);
        sds.resize(3 << 20);
        assert_eq!(sds.capacity(), (4 << 20) + 120);
        sds.resize(1);
        assert_eq!((&sds[..], sds.capacity()), (&[1][..], (4 << 20) + 120));
    }

    #[test]
    fn a_size_that_would_wrap_is_a_panic() {
        for size in
            [usize::MAX, usize::MAX - HEADER, usize::MAX - MAX_HEADROOM + 1, MAX_CAPACITY + 1]
        {
            assert!(std::panic::catch_unwind(|| Sds::new(b"a").resize(size)).is_err());
            assert!(std::panic::catch_unwind(|| drop(Sds::with_capacity(size))).is_err());
        }
    }

    #[test]
    fn edits_agree_with_a_vec() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..50 {
            let meter = heap::Meter::started();
            let (mut sds, mut model) = (Sds::new(b"\0"), vec![0]);
            for _ in 0..40 {
                if rng.bool() {
                    let bytes = vec![rng.u8(..); rng.usize(..90)];
                    sds.extend(&bytes);
                    model.extend(bytes);
                } else {
                    let len = rng.usize(..=model.len() * 2);
                    sds.resize(len);
                    model.resize(len, 0);
                }
                assert_eq!((&sds[..], meter.bytes()), (&model[..], sds.heap_bytes()));
            }
        }
    }
}
