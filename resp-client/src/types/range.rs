//! Rust's ranges as the two ends that Redis takes.

use std::ops::{self, Bound, RangeBounds};

use resp_codec::DoubleText;

use crate::Args;
use crate::declare::Request;
use crate::types::{Integer, Score, StreamId};

/// The first and last index. Negative ones count from the end, so `..-1` leaves out the last item.
pub(crate) fn indexes(range: impl IndexRange) -> (i64, i64) {
    const EMPTY: (i64, i64) = (1, 0);
    let range = range.indexes();
    let first = match range.start_bound() {
        Bound::Unbounded => 0,
        Bound::Included(&index) => index,
        Bound::Excluded(-1) => return EMPTY,
        Bound::Excluded(&index) => index.saturating_add(1),
    };
    let last = match range.end_bound() {
        Bound::Unbounded => -1,
        Bound::Included(&index) => index,
        // One less would mean the last item, and so everything.
        Bound::Excluded(0) => return EMPTY,
        Bound::Excluded(&index) => index.saturating_sub(1),
    };
    (first, last)
}

/// The lowest and highest score.
pub(crate) fn scores(range: impl ScoreRange) -> impl Args {
    let range = range.scores();
    let spell = |bound: Bound<&f64>, unbounded| {
        end(bound.map(|&score| DoubleText::new(score).as_bytes().to_vec()), "", unbounded)
    };
    [spell(range.start_bound(), "-inf"), spell(range.end_bound(), "+inf")]
}

/// The first and last name.
pub(crate) fn members(range: impl LexRange) -> impl Args {
    let (first, last) = range.members();
    [end(first, "[", "-"), end(last, "[", "+")]
}

/// The first and last ID.
pub(crate) fn ids(range: impl RangeBounds<StreamId>) -> [Vec<u8>; 2] {
    // Redis refuses to step past the lowest or the highest ID.
    if range.start_bound() == Bound::Excluded(&StreamId::MAX)
        || range.end_bound() == Bound::Excluded(&StreamId::MIN)
    {
        return ["+".into(), "-".into()];
    }
    let spell =
        |bound: Bound<&StreamId>, unbounded| end(bound.map(|id| id.to_string()), "", unbounded);
    [spell(range.start_bound(), "-"), spell(range.end_bound(), "+")]
}

fn end(bound: Bound<impl AsRef<[u8]>>, included: &str, unbounded: &str) -> Vec<u8> {
    match bound {
        Bound::Included(text) => [included.as_bytes(), text.as_ref()].concat(),
        Bound::Excluded(text) => [b"(", text.as_ref()].concat(),
        Bound::Unbounded => unbounded.into(),
    }
}

/// `REV` for a range of scores or names, whose ends Redis then wants the other way round.
pub(crate) struct Reversed;

impl Args for Reversed {
    fn write_args(self, request: &mut Request) {
        request.swap_behind_keys();
        "REV".write_args(request);
    }
}

/// Declares a sealed trait for Rust's ranges over `$item`. `RangeBounds` would leave the type of
/// `..` open, and callers would have to name it.
macro_rules! range_trait {
    (
        $(#[$meta:meta])*
        $Range:ident: $Ends:ident::$ends:ident, [$($item:tt)*] => $end:ty, $read:expr
    ) => {
        $(#[$meta])*
        ///
        /// A pair of `Bound`s is one too. It cannot be implemented elsewhere.
        pub trait $Range: $Ends {}

        impl<R: $Ends> $Range for R {}

        pub trait $Ends {
            fn $ends(&self) -> (Bound<$end>, Bound<$end>);
        }

        impl $Ends for ops::RangeFull {
            fn $ends(&self) -> (Bound<$end>, Bound<$end>) {
                (Bound::Unbounded, Bound::Unbounded)
            }
        }

        range_trait!(@each $Ends::$ends, [$($item)*] => $end, $read;
            ops::Range<T>, ops::RangeInclusive<T>, ops::RangeFrom<T>,
            ops::RangeTo<T>, ops::RangeToInclusive<T>, (Bound<T>, Bound<T>));
    };
    (@each $Ends:ident::$ends:ident, $item:tt => $end:ty, $read:expr; $($range:ty),*) => {
        $(range_trait!(@one $Ends::$ends, $item => $end, $read; $range);)*
    };
    (@one $Ends:ident::$ends:ident, [$($item:tt)*] => $end:ty, $read:expr; $range:ty) => {
        impl<T: $($item)*> $Ends for $range {
            fn $ends(&self) -> (Bound<$end>, Bound<$end>) {
                (self.start_bound().map($read), self.end_bound().map($read))
            }
        }
    };
}

range_trait! {
    /// Any of Rust's ranges over an [`Integer`]. Negative indexes count from the end.
    IndexRange: Indexes::indexes, [Integer] => i64, |index: &T| index.clamped()
}

range_trait! {
    /// Any of Rust's ranges over a [`Score`].
    ScoreRange: Scores::scores, [Score] => f64, |score: &T| score.to_f64()
}

range_trait! {
    /// Any of Rust's ranges over text or bytes, for members in the order of their bytes.
    LexRange: Members::members, [AsRef<[u8]>] => &[u8], T::as_ref
}
