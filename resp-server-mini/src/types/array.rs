//! An array: strings at sparse indexes, and a cursor at which `ARINSERT` and `ARRING` write.

use std::ops::Deref;

use super::{Collection, Encodings};
use crate::structures::heap::{Boxed, Samples};
use crate::structures::radix::Order;
use crate::structures::sparse_array::{SparseArray, Thresholds};

#[derive(Clone)]
pub(crate) struct Array(Boxed<Parts>);

#[derive(Clone)]
struct Parts {
    values: SparseArray,
    cursor: u64,
}

impl Array {
    /// So that an array's span fits in 64 bits.
    pub(crate) const MAX_INDEX: u64 = u64::MAX - 1;

    /// One more than its highest index.
    pub(crate) fn span(&self) -> u64 {
        self.last_index().map_or(0, |last| last + 1)
    }

    /// One more than the index that was last inserted at, or 0 if there is none.
    pub(crate) fn cursor(&self) -> u64 {
        self.0.cursor
    }

    pub(crate) fn seek(&mut self, cursor: u64) {
        self.0.cursor = cursor;
    }

    /// Says whether the index was empty.
    #[inline]
    pub(crate) fn set(&mut self, index: u64, value: &[u8], encodings: &Encodings) -> bool {
        self.0.values.set(index, value, thresholds(encodings))
    }

    pub(crate) fn remove(&mut self, index: u64, encodings: &Encodings) -> bool {
        self.0.values.remove(index, thresholds(encodings))
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.range(0..=Self::MAX_INDEX, Order::Ascending)
    }

    /// The indexes from the one last inserted at, backwards and round the array's end for ever.
    pub(crate) fn newest_first(&self) -> impl Iterator<Item = u64> + use<> {
        self.backwards_from(self.cursor())
    }

    fn backwards_from(&self, cursor: u64) -> impl Iterator<Item = u64> + use<> {
        (0..cursor).rev().chain((0..self.span()).rev().cycle())
    }

    /// Makes it a ring of `size`. If it is larger, or is smaller and has wrapped around, the newest
    /// unbroken run of values moves to the start, oldest first.
    pub(crate) fn fit_ring(&mut self, size: u64, encodings: &Encodings) {
        let (span, cursor) = (self.span(), self.cursor());
        let has_wrapped = 0 < cursor && cursor < span;
        if span == size || (span < size && !has_wrapped) {
            return;
        }
        let indexes = self.backwards_from(cursor % span);
        let run = indexes.zip(0..size.min(span)).map_while(|(index, _)| self.get(index));
        let (run, mut ring) = (Vec::from_iter(run), Self::new(encodings));
        for (index, value) in (0..).zip(run.iter().rev()) {
            ring.set(index, value, encodings);
        }
        ring.seek(run.len() as u64);
        *self = ring;
    }
}

fn thresholds(encodings: &Encodings) -> Thresholds {
    Thresholds { max_sparse: encodings.array_max_sparse, min_dense: encodings.array_min_dense }
}

impl Deref for Array {
    type Target = SparseArray;

    #[inline]
    fn deref(&self) -> &SparseArray {
        &self.0.values
    }
}

impl Collection for Array {
    fn new(encodings: &Encodings) -> Self {
        Self(Boxed::new(Parts { values: SparseArray::new(encodings.array_slice_size), cursor: 0 }))
    }

    fn len(&self) -> usize {
        self.0.values.len()
    }

    fn encoding(&self) -> &'static str {
        "sliced-array"
    }

    fn heap_bytes(&self, samples: Samples) -> usize {
        Boxed::<Parts>::FOOTPRINT + self.0.values.heap_bytes(samples)
    }

    #[cfg(any(test, feature = "internals"))]
    fn check(&self) {
        self.0.values.check();
        assert!(self.last_index() <= Some(Self::MAX_INDEX));
    }
}
