//! Replies of the string commands.

use std::ops::RangeInclusive;

use crate::declare::Reply;
use crate::{FromReply, Result};

/// What `INCREX` did.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Increment<N> {
    /// The number now.
    pub value: N,
    /// What was added, which a bound may have made less than was asked.
    pub added: N,
}

impl<N: FromReply> Increment<N> {
    #[inline]
    pub(crate) fn read(reply: Reply<'_>) -> Result<Self> {
        reply.parse().map(|(value, added)| Self { value, added })
    }
}

/// Where two strings have their longest common subsequence.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommonRuns {
    /// The unbroken parts, from the last to the first.
    pub runs: Vec<CommonRun>,
    /// The length of the whole subsequence.
    pub len: u64,
}

/// The bytes of one part of a common subsequence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommonRun {
    /// In the first string.
    pub first: RangeInclusive<u64>,
    /// In the second string.
    pub second: RangeInclusive<u64>,
}

impl CommonRuns {
    #[inline]
    pub(crate) fn read(reply: Reply<'_>) -> Result<Self> {
        let (_, runs, _, len): ((), Vec<[[u64; 2]; 2]>, (), u64) = reply.parse()?;
        let run = |[[a, b], [c, d]]: [[u64; 2]; 2]| CommonRun { first: a..=b, second: c..=d };
        Ok(Self { runs: runs.into_iter().map(run).collect(), len })
    }
}

impl CommonRun {
    /// For fakes and tests.
    pub fn new(first: RangeInclusive<u64>, second: RangeInclusive<u64>) -> Self {
        Self { first, second }
    }
}
