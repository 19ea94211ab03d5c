//! The sorted set: packed pairs of member and score while it is small, else a skiplist.
//!
//! Both are in order of score, then of the members' bytes. Every kind of range becomes a range of
//! ranks first, so reading, counting and removing are each written once.

mod algebra;
mod packed;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::ops::{Bound, Range};

use either::Either;

pub(crate) use self::algebra::{Aggregate, Input, common, difference, intersection, union};
use super::{Collection, Encodings};
use crate::compat::feature;
use crate::structures::element::Element;
use crate::structures::heap::Boxed;
use crate::structures::heap::Samples;
use crate::structures::packed::Packed;
use crate::structures::skiplist::Skiplist;

/// A member and its score, which is never NaN.
pub(crate) type Scored<'a> = (Element<'a>, f64);

#[derive(Clone, Debug)]
pub(crate) enum SortedSet {
    Packed(Packed),
    Skiplist(Boxed<Skiplist>),
}

impl SortedSet {
    /// A sorted set of distinct members. It is quickest when they come in order.
    pub(crate) fn from_scored(mut scored: Vec<Scored<'_>>, encodings: &Encodings) -> Self {
        scored.sort_by(order);
        let mut set = Self::new(encodings);
        let longest = scored.iter().map(|(member, _)| member.text().len()).max().unwrap_or(0);
        match &mut set {
            Self::Packed(pairs) if packed::fits(pairs, scored.len(), longest, encodings) => {
                for (member, score) in scored {
                    packed::insert_at(pairs, pairs.end(), member, score);
                }
                set
            }
            _ => Self::skiplist_of(scored.into_iter().rev(), encodings),
        }
    }

    /// In descending order every member goes to the front, which takes O(1).
    fn skiplist_of<'a>(
        descending: impl Iterator<Item = Scored<'a>>,
        encodings: &Encodings,
    ) -> Self {
        let mut list = Skiplist::new(encodings.seed);
        for (member, score) in descending {
            list.update(&member.text(), |_| Some(score));
        }
        Self::Skiplist(Boxed::new(list))
    }

    /// Converts now if members of these lengths, about to be added, could not fit by themselves.
    #[inline]
    pub(crate) fn reserve(
        &mut self,
        mut lens: impl ExactSizeIterator<Item = usize>,
        encodings: &Encodings,
    ) {
        let is_too_many =
            lens.len() > encodings.zset_max_entries && encodings.compat.has(feature::LISTPACKS);
        let is_too_long = encodings.compat.has(feature::LONG_MEMBERS_FIRST)
            && lens.any(|len| len > encodings.zset_max_value);
        if is_too_many || is_too_long {
            self.convert_to_skiplist(encodings);
        }
    }

    pub(crate) fn convert_to_skiplist(&mut self, encodings: &Encodings) {
        if let Self::Packed(_) = self {
            *self = Self::skiplist_of(self.range(0..self.len(), true), encodings);
        }
    }

    #[inline]
    pub(crate) fn score(&self, member: &[u8]) -> Option<f64> {
        match self {
            Self::Packed(pairs) => packed::find(pairs, member).map(|(_, score)| score),
            Self::Skiplist(list) => list.score(member),
        }
    }

    /// How many members come before `member`, and its score.
    pub(crate) fn rank(&self, member: &[u8]) -> Option<(usize, f64)> {
        match self {
            Self::Packed(pairs) => packed::find(pairs, member)
                .map(|(at, score)| (pairs.range(pairs.start()..at).count() / 2, score)),
            Self::Skiplist(list) => list.rank(member),
        }
    }

    /// Shows `decide` the score of `member`, if it has one, and gives it the score that comes
    /// back. `None` changes nothing.
    #[inline]
    pub(crate) fn update(
        &mut self,
        member: &[u8],
        encodings: &Encodings,
        decide: impl FnOnce(Option<f64>) -> Option<f64>,
    ) {
        let pairs = match self {
            Self::Packed(pairs) => pairs,
            Self::Skiplist(list) => return list.update(member, decide),
        };
        let found = packed::find(pairs, member);
        let Some(score) = decide(found.map(|(_, score)| score)) else { return };
        match found {
            Some((at, _)) => pairs.remove(at, 2),
            None if packed::fits(pairs, 1, member.len(), encodings) => {}
            None => self.convert_to_skiplist(encodings),
        }
        match self {
            Self::Packed(pairs) => packed::insert(pairs, member, score),
            Self::Skiplist(list) => list.update(member, |_| Some(score)),
        }
    }

    /// Says whether `member` was there.
    pub(crate) fn remove(&mut self, member: &[u8]) -> bool {
        match self {
            Self::Packed(pairs) => pairs.find(member, 2).map(|at| pairs.remove(at, 2)).is_some(),
            Self::Skiplist(list) => list.remove(member),
        }
    }

    pub(crate) fn remove_range(&mut self, ranks: Range<usize>) {
        match self {
            Self::Packed(pairs) => pairs.remove(pairs.seek(ranks.start * 2), ranks.len() * 2),
            Self::Skiplist(list) => list.remove_range(ranks),
        }
    }

    /// The members with these ranks, from the lowest or from the highest.
    pub(crate) fn range(
        &self,
        ranks: Range<usize>,
        is_reversed: bool,
    ) -> impl Iterator<Item = Scored<'_>> {
        match self {
            Self::Packed(pairs) => Either::Left(packed::range(pairs, ranks, is_reversed)),
            Self::Skiplist(list) => Either::Right(list.range(ranks, is_reversed).map(scored)),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Scored<'_>> {
        self.range(0..self.len(), false)
    }

    /// The ranks of the members whose scores lie between two bounds.
    pub(crate) fn ranks_by_score(&self, min: Bound<f64>, max: Bound<f64>) -> Range<usize> {
        self.ranks_between(min, max, |(_, score), bound| compare(score, bound))
    }

    /// The ranks of the members that lie between two bounds, if all have the same score.
    pub(crate) fn ranks_by_member(&self, min: Bound<&[u8]>, max: Bound<&[u8]>) -> Range<usize> {
        self.ranks_between(min, max, |(member, _), bound| (*member.text()).cmp(bound))
    }

    fn ranks_between<T: Copy>(
        &self,
        min: Bound<T>,
        max: Bound<T>,
        compare: impl Fn(Scored<'_>, T) -> Ordering,
    ) -> Range<usize> {
        let start = match min {
            Bound::Unbounded => 0,
            Bound::Included(min) => self.count_while(|scored| compare(scored, min).is_lt()),
            Bound::Excluded(min) => self.count_while(|scored| compare(scored, min).is_le()),
        };
        let end = match max {
            Bound::Unbounded => self.len(),
            Bound::Included(max) => self.count_while(|scored| compare(scored, max).is_le()),
            Bound::Excluded(max) => self.count_while(|scored| compare(scored, max).is_lt()),
        };
        start..end.max(start)
    }

    fn count_while(&self, is_before: impl Fn(Scored<'_>) -> bool) -> usize {
        match self {
            Self::Packed(_) => self.iter().take_while(|&scored| is_before(scored)).count(),
            Self::Skiplist(list) => {
                list.count_while(|member, score| is_before(scored((member, score))))
            }
        }
    }

    /// Visits some members and gives the next cursor. A packed set is visited all at once.
    pub(crate) fn scan<'a>(&'a self, cursor: u64, mut visit: impl FnMut(Scored<'a>)) -> u64 {
        if let Self::Skiplist(list) = self {
            return list.scan(cursor, |member, score| visit(scored((member, score))));
        }
        self.iter().for_each(visit);
        0
    }

    /// Any member of a set that is not empty.
    pub(crate) fn random(&self, rng: &mut fastrand::Rng) -> Scored<'_> {
        let found = match self {
            Self::Packed(_) => self.range(rng.usize(..self.len())..self.len(), false).next(),
            Self::Skiplist(list) => list.random(rng).map(scored),
        };
        found.expect("it has a member")
    }
}

#[inline]
fn scored((member, score): (&[u8], f64)) -> Scored<'_> {
    (Element::Bytes(member), score)
}

/// Unlike `total_cmp`, it holds 0 and -0 equal.
#[inline]
fn compare(left: f64, right: f64) -> Ordering {
    left.partial_cmp(&right).unwrap_or(Ordering::Equal)
}

/// The order of a sorted set.
#[inline]
fn order(left: &Scored<'_>, right: &Scored<'_>) -> Ordering {
    compare(left.1, right.1).then_with(|| (*left.0.text()).cmp(&right.0.text()))
}

impl Collection for SortedSet {
    fn new(encodings: &Encodings) -> Self {
        Self::Packed(Packed::new(encodings.format()))
    }

    #[inline]
    fn len(&self) -> usize {
        match self {
            Self::Packed(pairs) => pairs.len() / 2,
            Self::Skiplist(list) => list.len(),
        }
    }

    fn encoding(&self) -> &'static str {
        match self {
            Self::Packed(pairs) => pairs.format().name(),
            Self::Skiplist(_) => "skiplist",
        }
    }

    fn heap_bytes(&self, samples: Samples) -> usize {
        match self {
            Self::Packed(pairs) => pairs.heap_bytes(),
            Self::Skiplist(list) => Boxed::<Skiplist>::FOOTPRINT + list.heap_bytes(samples),
        }
    }

    #[cfg(any(test, feature = "internals"))]
    fn check(&self) {
        match self {
            Self::Skiplist(list) => list.check(),
            Self::Packed(pairs) => {
                pairs.check();
                assert_eq!(pairs.len() % 2, 0);
                assert!(self.iter().is_sorted_by(|left, right| order(left, right).is_lt()));
                let members = self.iter().map(|(member, _)| member.to_vec());
                assert_eq!(members.collect::<std::collections::BTreeSet<_>>().len(), self.len());
            }
        }
    }
}
