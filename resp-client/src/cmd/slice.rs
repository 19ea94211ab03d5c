//! Ranges within a string, for `GETRANGE`, `BITCOUNT` and `BITPOS`.
//!
//! If a negative last index lies ahead of the string's start, Redis takes it for 0 and covers the
//! first byte. `LRANGE` covers nothing then, and neither does a Rust range. The reply does not show
//! which case it was, so such a range is asked for in another way and its reply is amended.

use std::ops::Range;

use resp_codec::{Encoder, Protocol};

use crate::Args;
use crate::declare::Request;
use crate::request::compose;
use crate::types::IndexRange;
use crate::types::range::indexes;

/// Whether Redis would cover the first byte of a string that is too short for this range.
fn may_underrun(first: i64, last: i64) -> bool {
    first <= 0 && last < -1
}

/// The range of `GETRANGE`.
pub(super) struct Substring<R>(pub(super) R);

impl<R: IndexRange> Args for Substring<R> {
    fn write_args(self, request: &mut Request) {
        let (first, last) = indexes(self.0);
        if !may_underrun(first, last) {
            return (first, last).write_args(request);
        }
        // With one byte more, the reply has one byte too many whether or not it underruns.
        (first, last + 1).write_args(request);
        request.amend_reply(|reply| {
            compose(|output| {
                let bytes = reply.as_bytes()?;
                let wanted = &bytes[..bytes.len().saturating_sub(1)];
                Encoder::new(output, Protocol::Resp2).bulk(wanted);
                Some(())
            })
        });
    }
}

/// The range of `BITCOUNT` or `BITPOS`.
pub(super) enum BitSpan<R> {
    Bytes(R),
    Bits(R),
}

impl<R: IndexRange> Args for BitSpan<R> {
    fn write_args(self, request: &mut Request) {
        match self {
            Self::Bytes(range) => write_span(indexes(range), 8, request),
            Self::Bits(range) => write_span(indexes(range), 1, request),
        }
    }
}

/// `unit` is the number of bits that one index stands for.
fn write_span((first, last): (i64, i64), unit: u8, request: &mut Request) {
    // Only `BITPOS` has an argument behind its key.
    let sought = request.arguments().nth(2).map(|bit| bit == b"1");
    let is_empty = first > last && (first < 0) == (last < 0);
    if is_empty || !may_underrun(first, last) {
        (first, last, (unit == 1).then_some("BIT").into_iter()).write_args(request);
        if is_empty && sought.is_some() {
            // Redis finds a clear bit in a missing key, even within an empty range.
            request.amend_reply(|_| integer(Some(-1)));
        }
        return;
    }
    // No single bit command can tell, so the bytes are fetched. A position needs them all.
    let from = if sought.is_some() { 0 } else { first.div_euclid(i64::from(8 / unit)) };
    request.replace_command("GETRANGE", (from, -1));
    request.amend_reply(move |reply| {
        integer(reply.as_bytes().and_then(|bytes| {
            let mut masked = within(bytes, covered_bits(first, last, unit, bytes.len()), sought);
            match sought {
                None => {
                    masked.map(|(_, byte)| u64::from(byte.count_ones())).sum::<u64>().try_into()
                }
                Some(_) => masked.find(|&(_, byte)| byte != 0).map_or(Ok(-1), |(index, byte)| {
                    (index * 8 + u64::from(byte.leading_zeros())).try_into()
                }),
            }
            .ok()
        }))
    });
}

/// For a range that [`may_underrun`], in a string of `len` bytes.
fn covered_bits(first: i64, last: i64, unit: u8, len: usize) -> Range<u64> {
    let from_end = |index: i64| {
        (len as u64 * 8).saturating_sub(index.unsigned_abs().saturating_mul(unit.into()))
    };
    (if first == 0 { 0 } else { from_end(first) })..from_end(last + 1)
}

/// Each byte that the bits touch, with its index. Only the sought bits within the range are set.
fn within(bytes: &[u8], bits: Range<u64>, sought: Option<bool>) -> impl Iterator<Item = (u64, u8)> {
    let touched = (0..bits.end.div_ceil(8)).zip(bytes).skip((bits.start / 8) as usize);
    touched.map(move |(index, &byte)| {
        let ahead = bits.start.saturating_sub(index * 8);
        let behind = (index * 8 + 8).saturating_sub(bits.end);
        let byte = if sought == Some(false) { !byte } else { byte };
        (index, byte & (0xff >> ahead) & (0xff << behind))
    })
}

fn integer(number: Option<i64>) -> crate::Result<resp_codec::OwnedFrame> {
    compose(|output| number.map(|number| Encoder::new(output, Protocol::Resp2).integer(number)))
}
