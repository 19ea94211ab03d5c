//! The two arguments that mark off a part of a sorted set.

use std::ops::{Bound, Range};

use crate::commands::index;
use crate::commands::prelude::*;
use crate::types::sorted_set::SortedSet;
use crate::types::{Collection, number};

/// What the ends of an interval are given in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum By {
    Rank,
    Score,
    Lex,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Interval<'a> {
    Ranks(i64, i64),
    Scores(Bound<f64>, Bound<f64>),
    Members(Bound<&'a [u8]>, Bound<&'a [u8]>),
    /// It starts at `+` or ends at `-`.
    Empty,
}

impl<'a> Interval<'a> {
    pub(super) fn parse(by: By, [min, max]: [&'a [u8]; 2], compat: Compat) -> Outcome<Self> {
        Ok(match by {
            By::Rank => Self::Ranks(min.int()?, max.int()?),
            By::Score => Self::Scores(score_bound(min, compat)?, score_bound(max, compat)?),
            By::Lex => {
                let members = Self::Members(member_bound(min)?, member_bound(max)?);
                if min.starts_with(b"+") || max.starts_with(b"-") { Self::Empty } else { members }
            }
        })
    }

    /// The ranks that it covers, counted from the lowest score.
    pub(super) fn ranks(self, set: &SortedSet) -> Range<usize> {
        match self {
            Self::Ranks(start, stop) => index::range(start, stop, set.len()),
            Self::Scores(min, max) => set.ranks_by_score(min, max),
            Self::Members(min, max) => set.ranks_by_member(min, max),
            Self::Empty => 0..0,
        }
    }
}

fn score_bound(text: &[u8], compat: Compat) -> Outcome<Bound<f64>> {
    let bound = match text {
        [b'(', score @ ..] => lenient_double(score, compat).map(Bound::Excluded),
        score => lenient_double(score, compat).map(Bound::Included),
    };
    bound.ok_or(Error::new("ERR min or max is not a float"))
}

/// Unlike a score, a bound may be empty, start with spaces, end at a NUL, overflow or underflow.
fn lenient_double(text: &[u8], compat: Compat) -> Option<f64> {
    let text = text.split(|&byte| byte == 0).next()?;
    if text.is_empty() {
        return Some(0.0);
    }
    let text = if compat.has(feature::DECIMAL_DOUBLES) { text } else { text.trim_ascii_start() };
    let out_of_range = || str::from_utf8(text).ok()?.parse().ok().filter(|it: &f64| !it.is_nan());
    number::parse_double_in(compat, text).or_else(out_of_range)
}

fn member_bound(text: &[u8]) -> Outcome<Bound<&[u8]>> {
    match text {
        [b'[', member @ ..] => Ok(Bound::Included(member)),
        [b'(', member @ ..] => Ok(Bound::Excluded(member)),
        [b'-' | b'+'] | [b'-' | b'+', 0, ..] => Ok(Bound::Unbounded),
        _ => Err(Error::new("ERR min or max not valid string range item")),
    }
}
