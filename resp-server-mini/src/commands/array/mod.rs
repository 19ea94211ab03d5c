//! Arrays.

mod aggregate;
mod grep;
mod read;
mod write;

use std::ops::RangeInclusive;

use super::prelude::*;
use super::reply::{Reply, Respond};
use super::scan::parse_cursor;
use crate::structures::element::canonical_int;
use crate::structures::radix::Order;
use crate::types::array::Array;

pub(super) const FAMILY: Family =
    &[aggregate::COMMANDS, grep::COMMANDS, read::COMMANDS, write::COMMANDS];

const BAD_INDEX: Error = Error::new("ERR invalid array index");

/// An index, or one more than the highest.
#[inline]
fn position(text: &[u8]) -> Outcome<u64> {
    match canonical_int(text) {
        Some(int) => u64::try_from(int).map_err(|_| BAD_INDEX),
        None => parse_cursor(text, true).ok_or(BAD_INDEX),
    }
}

#[inline]
fn index(text: &[u8]) -> Outcome<u64> {
    position(text).ok().filter(|&index| index <= Array::MAX_INDEX).ok_or(BAD_INDEX)
}

fn indexes(args: Args) -> Outcome<Vec<u64>> {
    args.rest().iter().map(|text| index(text)).collect()
}

/// The indexes from `start` to `end`, which may be the lower.
fn span(start: u64, end: u64) -> (RangeInclusive<u64>, Order) {
    if start <= end { (start..=end, Order::Ascending) } else { (end..=start, Order::Descending) }
}

fn read_span(args: &mut Args) -> Outcome<(RangeInclusive<u64>, Order)> {
    Ok(span(index(args.next()?)?, index(args.next()?)?))
}

fn limit(text: &[u8]) -> Outcome<usize> {
    match text.int()? {
        ..=0 => Err(Error::new("ERR LIMIT must be positive")),
        limit => Ok(limit as usize),
    }
}

/// A number that may be too large for RESP's integer, and then goes as a big number.
struct Unsigned(u64);

impl Respond for Unsigned {
    #[inline]
    fn write(self, reply: &mut Reply) {
        match i64::try_from(self.0) {
            Ok(int) => reply.put(int),
            Err(_) => reply.encoder().big_number(itoa::Buffer::new().format(self.0).as_bytes()),
        }
    }
}
