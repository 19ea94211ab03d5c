//! A map from 64-bit indexes to strings, cut into slices of neighbouring indexes.
//!
//! ```text
//! index >> 12 ─ radix tree ─┬─ sparse   (offset, value) ...         a few, in order
//!                           └─ dense    first offset | cell ...     a window, with holes
//! ```
//!
//! Only a slice that holds something exists, and a window starts and ends with a value. Finding
//! an index takes at most eight steps in the tree and one in the slice. A scan takes time for the
//! values that it meets and for the holes within windows, and none for the gaps between them.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use either::Either;

use super::counted::Counted;
use super::dict::Keyed;
use super::heap::Samples;
use super::member::Member;
use super::radix::{Order, Radix};

/// When a slice changes its form.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Thresholds {
    /// A sparse slice that would grow past this many values becomes dense.
    pub(crate) max_sparse: usize,
    /// A dense slice that shrinks to this many becomes sparse.
    pub(crate) min_dense: usize,
}

#[derive(Clone)]
pub(crate) struct SparseArray {
    slices: Radix<u64, Slice>,
    /// How many of an index's low bits are its offset in a slice. At most 16.
    offset_bits: u32,
    len: usize,
}

#[derive(Clone)]
enum Slice {
    Sparse(Counted<Vec<(usize, Member)>>),
    Dense { first: usize, len: usize, cells: Counted<VecDeque<Option<Member>>> },
}

/// What `ARINFO` tells of one slice.
pub(crate) struct SliceUsage {
    pub(crate) is_dense: bool,
    pub(crate) len: usize,
    pub(crate) capacity: usize,
}

impl SparseArray {
    /// `slice_size` is a power of two.
    pub(crate) fn new(slice_size: usize) -> Self {
        Self { slices: Radix::default(), offset_bits: slice_size.ilog2(), len: 0 }
    }

    /// How many indexes hold a value.
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn slice_size(&self) -> usize {
        1 << self.offset_bits
    }

    #[inline]
    fn split(&self, index: u64) -> (u64, usize) {
        (index >> self.offset_bits, index as usize & (self.slice_size() - 1))
    }

    #[inline]
    pub(crate) fn get(&self, index: u64) -> Option<&[u8]> {
        let (id, offset) = self.split(index);
        self.slices.get(id)?.get(offset).map(Keyed::key)
    }

    /// Says whether the index was empty.
    #[inline]
    pub(crate) fn set(&mut self, index: u64, value: &[u8], thresholds: Thresholds) -> bool {
        let ((id, offset), value) = (self.split(index), Member::new(value));
        let is_new = match self.slices.get_mut(id) {
            Some(slice) => slice.set(offset, value, thresholds),
            None => {
                let mut slice = Slice::Sparse(Counted::default());
                slice.set(offset, value, thresholds);
                self.slices.insert(id, slice).is_none()
            }
        };
        self.len += usize::from(is_new);
        is_new
    }

    pub(crate) fn remove(&mut self, index: u64, thresholds: Thresholds) -> bool {
        let (id, offset) = self.split(index);
        let Some(slice) = self.slices.get_mut(id) else { return false };
        let is_removed = slice.remove(offset, thresholds);
        if slice.len() == 0 {
            self.slices.remove(id);
        }
        self.len -= usize::from(is_removed);
        is_removed
    }

    /// The highest index that holds a value.
    pub(crate) fn last_index(&self) -> Option<u64> {
        self.range(0..=u64::MAX, Order::Descending).next().map(|(index, _)| index)
    }

    pub(crate) fn range(
        &self,
        indexes: RangeInclusive<u64>,
        order: Order,
    ) -> impl Iterator<Item = (u64, &[u8])> {
        let (low, high) = (self.split(*indexes.start()), self.split(*indexes.end()));
        let from = if order == Order::Ascending { low.0 } else { high.0 };
        let slices = self.slices.iter_from(from, order);
        slices.take_while(move |(id, _)| (low.0..=high.0).contains(id)).flat_map(
            move |(id, slice)| {
                let start = if id == low.0 { low.1 } else { 0 };
                let end = if id == high.0 { high.1 + 1 } else { self.slice_size() };
                let values = slice.between(start, end);
                let values = match order {
                    Order::Ascending => Either::Left(values),
                    Order::Descending => Either::Right(values.rev()),
                };
                values.map(move |(offset, value)| {
                    (id << self.offset_bits | offset as u64, value.key())
                })
            },
        )
    }

    pub(crate) fn slice_count(&self) -> usize {
        self.slices.len()
    }

    /// The branches of the tree.
    pub(crate) fn branch_count(&self) -> usize {
        self.slices.node_count() - self.slices.len()
    }

    pub(crate) fn slice_usage(&self) -> impl Iterator<Item = SliceUsage> {
        self.slices.iter().map(|(_, slice)| {
            let (is_dense, capacity) = match slice {
                Slice::Sparse(pairs) => (false, pairs.capacity()),
                Slice::Dense { cells, .. } => (true, cells.capacity()),
            };
            SliceUsage { is_dense, len: slice.len(), capacity }
        })
    }

    pub(crate) fn heap_bytes(&self, samples: Samples) -> usize {
        let sizes = self.slices.iter().map(|(_, slice)| slice.heap_bytes());
        self.slices.heap_bytes() + samples.total(self.slices.len(), sizes)
    }

    #[cfg(any(test, feature = "internals"))]
    pub(crate) fn check(&self) {
        self.slices.check();
        for (_, slice) in self.slices.iter() {
            let offsets = Vec::from_iter(slice.all().map(|(offset, _)| offset));
            assert!(offsets.len() == slice.len() && offsets.is_sorted_by(|a, b| a < b));
            assert!(offsets.last().is_some_and(|&last| last < self.slice_size()));
            if let Slice::Dense { cells, .. } = slice {
                assert!(matches!((cells.front(), cells.back()), (Some(Some(_)), Some(Some(_)))));
            }
        }
        assert_eq!(self.len, self.slices.iter().map(|(_, slice)| slice.len()).sum::<usize>());
    }
}

impl Slice {
    fn len(&self) -> usize {
        match self {
            Self::Sparse(pairs) => pairs.len(),
            Self::Dense { len, .. } => *len,
        }
    }

    #[inline]
    fn get(&self, offset: usize) -> Option<&Member> {
        match self {
            Self::Sparse(pairs) => search(pairs, offset).ok().map(|at| &pairs[at].1),
            Self::Dense { first, cells, .. } => cells.get(offset.checked_sub(*first)?)?.as_ref(),
        }
    }

    fn set(&mut self, offset: usize, value: Member, thresholds: Thresholds) -> bool {
        match self {
            Self::Sparse(pairs) => match search(pairs, offset) {
                Ok(at) => {
                    pairs[at].1 = value;
                    false
                }
                Err(at) if pairs.len() < thresholds.max_sparse => {
                    pairs.edit(|pairs| pairs.insert(at, (offset, value)));
                    true
                }
                Err(_) => {
                    let pairs = pairs.edit(std::mem::take);
                    *self = Self::Dense { first: offset, len: 0, cells: Counted::default() };
                    let mut all = pairs.into_iter().chain([(offset, value)]);
                    all.all(|(offset, value)| self.set(offset, value, thresholds))
                }
            },
            Self::Dense { first, len, cells } => {
                if !(*first..*first + cells.len()).contains(&offset) {
                    cells.edit(|cells| {
                        (offset..*first).for_each(|_| cells.push_front(None));
                        *first = offset.min(*first);
                        cells.resize_with(cells.len().max(offset - *first + 1), || None);
                    });
                }
                let is_new = cells[offset - *first].replace(value).is_none();
                *len += usize::from(is_new);
                is_new
            }
        }
    }

    fn remove(&mut self, offset: usize, thresholds: Thresholds) -> bool {
        let (first, len, cells) = match self {
            Self::Sparse(pairs) => return search(pairs, offset).map(|at| pairs.remove(at)).is_ok(),
            Self::Dense { first, len, cells } => (first, len, cells),
        };
        let cell = offset.checked_sub(*first).and_then(|at| cells.get_mut(at));
        if cell.and_then(Option::take).is_none() {
            return false;
        }
        *len -= 1;
        while let Some(None) = cells.back() {
            cells.pop_back();
        }
        while let Some(None) = cells.front() {
            cells.pop_front();
            *first += 1;
        }
        if *len <= thresholds.min_dense.min(thresholds.max_sparse) {
            let cells = (*first..).zip(cells.edit(std::mem::take));
            let pairs = cells.filter_map(|(offset, cell)| Some((offset, cell?)));
            *self = Self::Sparse(Counted::new(pairs.collect()));
        } else if cells.len() < cells.capacity() / 4 {
            cells.edit(VecDeque::shrink_to_fit);
        }
        true
    }

    fn all(&self) -> impl Iterator<Item = (usize, &Member)> {
        self.between(0, usize::MAX)
    }

    /// The values from the offset `start` up to `end`.
    fn between(
        &self,
        start: usize,
        end: usize,
    ) -> impl DoubleEndedIterator<Item = (usize, &Member)> {
        match self {
            Self::Sparse(pairs) => {
                let [start, end] = [start, end].map(|it| pairs.partition_point(|pair| pair.0 < it));
                Either::Left(pairs[start..end].iter().map(|(offset, value)| (*offset, value)))
            }
            Self::Dense { first, cells, .. } => {
                let [start, end] =
                    [start, end].map(|it| it.saturating_sub(*first).min(cells.len()));
                let cells = (first + start..first + end).zip(cells.range(start..end));
                Either::Right(cells.filter_map(|(offset, cell)| Some((offset, cell.as_ref()?))))
            }
        }
    }

    fn heap_bytes(&self) -> usize {
        let own = match self {
            Self::Sparse(pairs) => pairs.heap_bytes(),
            Self::Dense { cells, .. } => cells.heap_bytes(),
        };
        own + self.all().map(|(_, value)| value.heap_bytes()).sum::<usize>()
    }
}

fn search(pairs: &[(usize, Member)], offset: usize) -> Result<usize, usize> {
    pairs.binary_search_by_key(&offset, |(offset, _)| *offset)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::structures::heap::Meter;

    #[test]
    fn it_agrees_with_an_ordered_map_and_counts_its_memory() {
        let mut rng = fastrand::Rng::with_seed(5);
        for (max_sparse, min_dense) in [(10, 5), (0, 0), (3, 9)] {
            let (thresholds, meter) = (Thresholds { max_sparse, min_dense }, Meter::started());
            let (mut array, mut model) = (SparseArray::new(256), BTreeMap::new());
            let index = |rng: &mut fastrand::Rng| {
                [0, 240, 1 << 40, u64::MAX - 30][rng.usize(..4)] + rng.u64(..=30)
            };
            for step in 0..6000 {
                let (at, other) = (index(&mut rng), index(&mut rng));
                // Phases of growth and of decay take the slices through both forms.
                if (step / 500 % 2 == 0) == (rng.u8(..8) > 0) {
                    let value = vec![rng.u8(..); rng.usize(..20)];
                    assert_eq!(
                        array.set(at, &value, thresholds),
                        model.insert(at, value).is_none()
                    );
                } else {
                    assert_eq!(array.remove(at, thresholds), model.remove(&at).is_some());
                }
                array.check();
                assert_eq!(meter.bytes(), array.heap_bytes(Samples::ALL));
                assert_eq!(array.get(other), model.get(&other).map(Vec::as_slice));
                assert_eq!(array.last_index(), model.keys().next_back().copied());
                let range = at.min(other)..=at.max(other);
                let expected = model.range(range.clone()).map(|(at, value)| (*at, &value[..]));
                assert!(array.range(range.clone(), Order::Ascending).eq(expected.clone()));
                assert!(array.range(range, Order::Descending).eq(expected.rev()));
            }
        }
    }
}
