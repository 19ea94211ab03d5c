//! Vector sets.

mod read;
mod search;
mod write;

use super::prelude::*;
use crate::types::number;
use crate::types::vector_set::MAX_DIMENSIONS;

pub(super) const FAMILY: Family = &[read::COMMANDS, search::COMMANDS, write::COMMANDS];

const BAD_VECTOR: Error = Error::new("ERR invalid vector specification");

/// A vector as it was sent.
struct Given {
    parts: Vec<f32>,
    /// `REDUCE`
    reduced_to: Option<usize>,
}

impl Given {
    /// Reads `[REDUCE n] (FP32 blob | VALUES n part…)`.
    fn parse(args: &mut Args) -> Outcome<Self> {
        Self::read(args).ok_or(BAD_VECTOR)
    }

    fn read(args: &mut Args) -> Option<Self> {
        let count = |args: &mut Args| args.optional()?.count().ok().filter(|&count| count > 0);
        let reduced_to = if args.flag("REDUCE") { Some(count(args)?) } else { None };
        let parts: Vec<f32> = match &*args.keyword()? {
            "FP32" => {
                let (parts, []) = args.optional()?.as_chunks() else { return None };
                parts.iter().take(MAX_DIMENSIONS + 1).copied().map(f32::from_le_bytes).collect()
            }
            "VALUES" => {
                let texts = count(args).and_then(|count| args.several(count))?.iter();
                texts.map(|text| Some(number::parse_double(text)? as f32)).collect::<Option<_>>()?
            }
            _ => return None,
        };
        let fits = (reduced_to.unwrap_or(1)..=MAX_DIMENSIONS).contains(&parts.len());
        fits.then_some(Self { parts, reduced_to })
    }
}

fn dimension_mismatch(given: usize, stored: usize) -> Error {
    format!("ERR Vector dimension mismatch - got {given} but set has {stored}").into()
}

fn projection_mismatch(given: usize, expected: usize) -> Error {
    let cause = format!("got {given} but projection expects {expected}");
    format!("ERR Input dimension mismatch for projection - {cause}").into()
}

/// Checks the argument of `EF`, which says how hard Redis looks. Here every search is exhaustive.
fn check_effort(args: &mut Args) -> Outcome {
    args.next()?.int_within_or(1..=1_000_000, Error::new("ERR invalid EF")).map(drop)
}
