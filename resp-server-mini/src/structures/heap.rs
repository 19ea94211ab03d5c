//! The one door through which stored data gets its memory, and where that memory is counted.
//!
//! Small blocks come from the [`slab`], the rest from the global allocator. Every block is added
//! to a count on its thread, at the size that it really takes. A [`Meter`] keeps one engine's
//! share of that count, so engines can share a process, or even a thread.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use super::slab;

thread_local! {
    /// Wraps: only differences mean anything.
    static COUNT: Cell<usize> = const { Cell::new(0) };
}

/// Sanitizers see only the global allocator's blocks.
const USE_SLAB: bool = !cfg!(any(miri, fuzzing));

/// The bytes that a block of `size` bytes really takes, and that its owner may use.
#[inline]
pub(crate) const fn footprint(size: usize) -> usize {
    match size {
        ..=128 => size.next_multiple_of(slab::STEP),
        129..=2048 => size.next_multiple_of(16),
        // So that a block which grows by an element at a time is rarely reallocated.
        _ => size.next_multiple_of(128),
    }
}

/// The layout of `size` bytes with no alignment.
#[inline]
pub(super) fn bytes(size: usize) -> Layout {
    Layout::array::<u8>(size).expect("sizes are bounded by the limits on values")
}

#[inline]
fn real_layout(layout: Layout) -> Layout {
    // Even an empty block takes a whole unit of its alignment, which is what aligns it in a slab.
    let size = footprint(layout.pad_to_align().size().max(layout.align()));
    Layout::from_size_align(size, layout.align())
        .expect("sizes are bounded by the limits on values")
}

#[inline]
fn is_small(real: Layout) -> bool {
    USE_SLAB && real.size() <= slab::MAX_BLOCK && real.align() <= slab::MAX_ALIGN
}

#[inline]
fn recount(freed: usize, taken: usize) {
    COUNT.set(COUNT.get().wrapping_sub(freed).wrapping_add(taken));
}

/// Allocates an uninitialised block, of at least [`footprint`] bytes.
#[inline]
pub(super) fn allocate(layout: Layout) -> NonNull<u8> {
    recount(0, real_layout(layout).size());
    allocate_uncounted(layout)
}

/// The same, for what is not stored data.
#[inline]
pub(super) fn allocate_uncounted(layout: Layout) -> NonNull<u8> {
    let real = real_layout(layout);
    if is_small(real) {
        return slab::take(real.size());
    }
    // SAFETY: a real layout is never empty.
    NonNull::new(unsafe { alloc::alloc(real) }).unwrap_or_else(|| alloc::handle_alloc_error(real))
}

/// Frees a block.
///
/// # Safety
///
/// `block` came from this module on this thread, for a layout of the same alignment and
/// [`footprint`], and is not used again.
#[inline]
pub(super) unsafe fn free(block: NonNull<u8>, layout: Layout) {
    recount(real_layout(layout).size(), 0);
    // SAFETY: the caller's promise is the same.
    unsafe { free_uncounted(block, layout) }
}

/// Frees a block from [`allocate_uncounted`].
///
/// # Safety
///
/// As for [`free`].
#[inline]
pub(super) unsafe fn free_uncounted(block: NonNull<u8>, layout: Layout) {
    let real = real_layout(layout);
    // SAFETY: the same real layout leads to the allocator that the block came from.
    unsafe {
        if is_small(real) {
            slab::give_back(block, real.size());
        } else {
            alloc::dealloc(block.as_ptr(), real);
        }
    }
}

/// Changes the size of a block of [`bytes`], keeping as much of its content as fits.
///
/// # Safety
///
/// As for [`free`] with `bytes(old_size)`.
#[inline]
pub(super) unsafe fn resize(block: NonNull<u8>, old_size: usize, new_size: usize) -> NonNull<u8> {
    if old_size == new_size {
        return block;
    }
    let (old, new) = (bytes(old_size), bytes(new_size));
    recount(real_layout(old).size(), real_layout(new).size());
    // SAFETY: the caller's promise is the same.
    unsafe { resize_uncounted(block, old, new) }
}

/// The same, for a block from [`allocate_uncounted`] and two layouts of one alignment.
///
/// # Safety
///
/// As for [`free`] with `old`.
#[inline]
pub(super) unsafe fn resize_uncounted(block: NonNull<u8>, old: Layout, new: Layout) -> NonNull<u8> {
    let kept = old.size().min(new.size());
    let (old, new) = (real_layout(old), real_layout(new));
    if old == new {
        return block;
    }
    // SAFETY: the block is live with layout `old`, and a fresh block cannot overlap it.
    unsafe {
        if is_small(old) || is_small(new) {
            let moved = allocate_uncounted(new);
            moved.copy_from_nonoverlapping(block, kept);
            free_uncounted(block, old);
            return moved;
        }
        NonNull::new(alloc::realloc(block.as_ptr(), old, new.size()))
            .unwrap_or_else(|| alloc::handle_alloc_error(new))
    }
}

/// Asks the processor to start loading the cache line at `address`, which need not be valid.
#[inline]
pub(super) fn prefetch<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: a prefetch reads nothing, and every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    let _ = address;
}

/// Starts loading up to 64 bytes. Blocks are not aligned to cache lines, so they may lie across two.
#[inline]
pub(super) fn prefetch_span(start: *const u8, len: usize) {
    prefetch(start);
    prefetch(start.wrapping_add(len - 1));
}

/// A pointer that needs no alignment itself, so that handles pack tightly behind a key.
#[repr(C, packed)]
pub(super) struct Thin<T>(NonNull<T>);

impl<T> Thin<T> {
    #[inline]
    pub(super) fn new(pointer: NonNull<T>) -> Self {
        Self(pointer)
    }

    #[inline]
    pub(super) fn get(&self) -> NonNull<T> {
        self.0
    }
}

/// A `Box` whose memory is counted.
pub(crate) struct Boxed<T>(Thin<T>, PhantomData<T>);

impl<T> Boxed<T> {
    /// The bytes that the box itself takes, without what `T` points to.
    pub(crate) const FOOTPRINT: usize =
        footprint(if size_of::<T>() == 0 { align_of::<T>() } else { size_of::<T>() });

    pub(crate) fn new(value: T) -> Self {
        let block = allocate(Layout::new::<T>()).cast::<T>();
        // SAFETY: the block fits a `T`.
        unsafe { block.write(value) };
        Self(Thin::new(block), PhantomData)
    }
}

impl<T> Deref for Boxed<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the box owns an initialised `T`.
        unsafe { self.0.get().as_ref() }
    }
}

impl<T> DerefMut for Boxed<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the box owns an initialised `T`.
        unsafe { self.0.get().as_mut() }
    }
}

impl<T> Drop for Boxed<T> {
    fn drop(&mut self) {
        // SAFETY: the box owns the `T` and its block, and `Thin` keeps it on this thread.
        unsafe {
            self.0.get().drop_in_place();
            free(self.0.get().cast(), Layout::new::<T>());
        }
    }
}

impl<T: Clone> Clone for Boxed<T> {
    fn clone(&self) -> Self {
        Self::new(T::clone(self))
    }
}

impl<T: fmt::Debug> fmt::Debug for Boxed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

/// How many parts of a structure to measure, when its size is asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Samples(usize);

impl Samples {
    pub(crate) const ALL: Self = Self(usize::MAX);

    pub(crate) fn at_most(count: usize) -> Self {
        Self(count)
    }

    /// The sum of `count` sizes, estimated from the first ones.
    pub(crate) fn total(self, count: usize, sizes: impl Iterator<Item = usize>) -> usize {
        let sum: usize = sizes.take(self.0).sum();
        if count <= self.0 { sum } else { (sum as u128 * count as u128 / self.0 as u128) as usize }
    }
}

/// Counts memory that a standard collection holds, until it is dropped.
#[derive(Debug, Default)]
pub(crate) struct Charge {
    bytes: usize,
    on_one_thread: PhantomData<*const ()>,
}

impl Charge {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn set(&mut self, bytes: usize) {
        recount(self.bytes, bytes);
        self.bytes = bytes;
    }
}

impl Clone for Charge {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.set(self.bytes);
        copy
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// The bytes allocated and not freed on this thread while the meter ran.
#[derive(Debug, Default)]
pub(crate) struct Meter {
    before: usize,
    started_at: Option<usize>,
}

impl Meter {
    /// Says whether the meter was stopped until now.
    #[inline]
    pub(crate) fn start(&mut self) -> bool {
        let was_stopped = self.started_at.is_none();
        self.started_at.get_or_insert_with(|| COUNT.get());
        was_stopped
    }

    #[inline]
    pub(crate) fn stop(&mut self) {
        self.before = self.bytes();
        self.started_at = None;
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        let since = self.started_at.map_or(0, |start| COUNT.get().wrapping_sub(start));
        self.before.wrapping_add(since)
    }

    /// A running meter.
    #[cfg(test)]
    pub(crate) fn started() -> Self {
        Self { before: 0, started_at: Some(COUNT.get()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_meter_counts_only_while_it_runs() {
        let mut meter = Meter::started();
        let counted = Boxed::new([0u8; 130]);
        meter.stop();
        let _other = Boxed::new([0u8; 1000]);
        assert_eq!(meter.bytes(), 144);
        meter.start();
        drop(counted);
        assert_eq!(meter.bytes(), 0);
    }

    #[test]
    fn an_empty_box_keeps_its_alignment_and_is_counted() {
        let meter = Meter::started();
        let boxes: Vec<_> = (0..300).map(|_| Boxed::new([0_u64; 0])).collect();
        assert!(boxes.iter().all(|empty| empty.as_ptr().is_aligned()));
        assert_eq!(meter.bytes(), 300 * Boxed::<[u64; 0]>::FOOTPRINT);
    }

    #[test]
    fn a_box_keeps_its_alignment() {
        #[repr(align(64))]
        struct Line(u8);
        let lines: Vec<_> = (0..300).map(|n| Boxed::new(Line(n as u8))).collect();
        for (n, line) in lines.iter().enumerate() {
            assert_eq!(((&raw const **line).addr() % 64, (**line).0), (0, n as u8));
        }
    }
}
