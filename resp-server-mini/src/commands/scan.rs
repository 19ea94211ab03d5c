//! What `SCAN`, `HSCAN`, `SSCAN` and `ZSCAN` have in common.

use super::prelude::*;
use super::reply::Reply;
use crate::glob;
use crate::structures::element::canonical_int;

/// Steps of the cursor for each item asked for, at most, so that a sparse table ends a call too.
const STEPS_PER_ITEM: usize = 10;

pub(super) struct Scan<'a> {
    cursor: u64,
    pattern: Option<&'a [u8]>,
    count: usize,
}

impl<'a> Scan<'a> {
    /// Reads a cursor. Redis does so before it looks at the key, and at the options only after.
    pub(super) fn new(call: &Call, cursor: &[u8]) -> Outcome<Self> {
        let cursor = parse_cursor(cursor, call.has(feature::STRICT_CURSORS));
        Ok(Self {
            cursor: cursor.ok_or(Error::new("ERR invalid cursor"))?,
            pattern: None,
            count: 10,
        })
    }

    /// Reads `MATCH` and `COUNT`. `other` takes a command's own options, and says whether it did.
    pub(super) fn read_options(
        &mut self,
        mut args: Args<'a>,
        mut other: impl FnMut(&str, &mut Args<'a>) -> Outcome<bool>,
    ) -> Outcome {
        while let Some(option) = args.keyword() {
            match &*option {
                "MATCH" => self.pattern = Some(args.next()?),
                "COUNT" => {
                    let count = usize::try_from(args.int()?).ok().filter(|&count| count > 0);
                    self.count = count.ok_or(Error::SYNTAX)?;
                }
                "NOVALUES" if !other("NOVALUES", &mut args)? => {
                    return Err(Error::new("ERR NOVALUES option can only be used in HSCAN"));
                }
                "NOVALUES" => {}
                option if other(option, &mut args)? => {}
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(())
    }

    pub(super) fn matches(&self, name: &[u8]) -> bool {
        self.pattern.is_none_or(|pattern| glob::selects(pattern, name))
    }

    /// Calls `step`, which adds items and gives the next cursor, until there are about `COUNT`.
    /// Gives the cursor to go on from, and the items, which are not yet filtered.
    pub(super) fn collect<T>(
        &self,
        mut step: impl FnMut(u64, &mut Vec<T>) -> u64,
    ) -> (u64, Vec<T>) {
        let (mut cursor, mut items) = (self.cursor, Vec::new());
        for _ in 0..self.count.saturating_mul(STEPS_PER_ITEM) {
            cursor = step(cursor, &mut items);
            if cursor == 0 || items.len() >= self.count {
                break;
            }
        }
        (cursor, items)
    }

    /// Writes a reply up to its array of items.
    pub(super) fn start_reply(reply: &mut Reply, cursor: u64) {
        reply.array(2);
        reply.put(itoa::Buffer::new().format(cursor));
    }
}

/// Redis reads it as C does: up to a NUL, and a negative one wraps around. A strict server refuses those
/// that are well-formed integers, and any other takes an empty one.
pub(super) fn parse_cursor(text: &[u8], is_strict: bool) -> Option<u64> {
    let text = str::from_utf8(text.split(|&byte| byte == 0).next()?).ok()?;
    let cursor: i128 = match is_strict {
        true if canonical_int(text.as_bytes()).is_some_and(i64::is_negative) => return None,
        true => text.trim_ascii_start().parse().ok()?,
        false if text.is_empty() => 0,
        false => text.parse().ok()?,
    };
    (cursor.unsigned_abs() <= u64::MAX.into()).then_some(cursor as u64)
}
