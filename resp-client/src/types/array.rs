//! The ranges, operations and tests of array commands.

use std::ops::{Bound, RangeBounds};

use crate::Args;
use crate::declare::Request;

/// A range of an array's indexes, such as `..`, `10..20` or `5..=5`.
pub trait ArrayRange: RangeBounds<u64> {}

impl<R: RangeBounds<u64>> ArrayRange for R {}

/// The first and the last index, unless the range is empty. Redis has no way to say that: it takes
/// a range that ends ahead of its start for a reversed one.
pub(crate) fn ends(range: impl ArrayRange) -> Option<(u64, u64)> {
    const HIGHEST: u64 = u64::MAX - 1;
    let first = match range.start_bound() {
        Bound::Unbounded => 0,
        Bound::Included(&index) => index,
        Bound::Excluded(index) => index.checked_add(1)?,
    };
    let last = match range.end_bound() {
        Bound::Unbounded => HIGHEST,
        Bound::Included(&index) => index.min(HIGHEST),
        Bound::Excluded(index) => index.checked_sub(1)?,
    };
    (first <= last).then_some((first, last))
}

/// What [`arop`](crate::cmd::arop) makes of the numbers in a range. Other values are passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArrayOp {
    /// Their sum.
    Sum,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// The bits that all of their whole parts have.
    And,
    /// The bits that any has.
    Or,
    /// The bits that an odd number of them have.
    Xor,
}

impl Args for ArrayOp {
    fn write_args(self, request: &mut Request) {
        ["SUM", "MIN", "MAX", "AND", "OR", "XOR"][self as usize].write_args(request);
    }
}

/// A test of a value's text, for [`argrep`](crate::cmd::argrep).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TextTest<'a> {
    /// It is this (`EXACT`).
    Equals(&'a str),
    /// It has this in it (`MATCH`).
    Contains(&'a str),
    /// All of it matches a pattern with `*`, `?` and `[…]`.
    Glob(&'a str),
    /// Some of it matches an extended regular expression (`RE`).
    Regex(&'a str),
}

impl Args for TextTest<'_> {
    fn write_args(self, request: &mut Request) {
        let words = match self {
            Self::Equals(text) => ["EXACT", text],
            Self::Contains(text) => ["MATCH", text],
            Self::Glob(pattern) => ["GLOB", pattern],
            Self::Regex(pattern) => ["RE", pattern],
        };
        words.write_args(request);
    }
}
