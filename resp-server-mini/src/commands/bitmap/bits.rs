//! Getting, setting, counting and finding single bits.

use std::ops::Range;

use super::{bit, bit_offset, set_bit};
use crate::commands::prelude::*;
use crate::commands::string::range::clamped;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("getbit", getbit),
    Command::new("setbit", setbit),
    Command::new("bitcount", bitcount),
    Command::new("bitpos", bitpos),
];

fn getbit(call: &mut Call, mut args: Args) -> Outcome {
    let (key, offset) = (args.next()?, bit_offset(call, args.next()?, 1)?);
    call.reply.send(call.db.read_string(key)?.is_some_and(|value| bit(&value.text(), offset)))
}

fn setbit(call: &mut Call, mut args: Args) -> Outcome {
    let (key, offset) = (args.next()?, bit_offset(call, args.next()?, 1)?);
    let new = args
        .next()?
        .int_within_or(0..=1, Error::new("ERR bit is not an integer or out of range"))?
        == 1;
    let always_writes = !call.has(feature::UNCHANGED_BITS);
    let mut slot = call.db.slot(key);
    let grows = slot.string()?.is_none_or(|value| value.text().len() <= offset / 8);
    let bytes = slot.string_mut(offset / 8 + 1)?;
    let old = bit(bytes, offset);
    set_bit(bytes, offset, new);
    if grows || old != new || always_writes {
        slot.changed(Class::String, "setbit");
    }
    call.reply.send(old)
}

/// Reads the optional `BYTE` or `BIT`, and gives the bits in that unit.
fn unit_bits(call: &Call, mut args: Args) -> Outcome<usize> {
    match args.keyword().as_deref() {
        None => Ok(8),
        Some("BYTE") if call.spec.has_option("BYTE") => Ok(8),
        Some("BIT") if call.spec.has_option("BIT") => Ok(1),
        _ => Err(Error::SYNTAX),
    }
}

/// The words that hold `bits`, each with the position of its first bit and a mask of those of its
/// bits that are among them.
fn masked_words(bytes: &[u8], bits: Range<usize>) -> impl Iterator<Item = (usize, u64, u64)> {
    let (words, tail) = bytes.as_chunks();
    let mut last = [0; 8];
    last[..tail.len()].copy_from_slice(tail);
    let touched = if bits.is_empty() { 0..0 } else { bits.start / 64..bits.end.div_ceil(64) };
    touched.map(move |index| {
        let (first_bit, word) = (index * 64, *words.get(index).unwrap_or(&last));
        let before = bits.start.saturating_sub(first_bit);
        let after = (first_bit + 64).saturating_sub(bits.end);
        (first_bit, u64::from_be_bytes(word), (u64::MAX >> before) & (u64::MAX << after))
    })
}

fn bit_range(start: i64, end: i64, unit_bits: usize, byte_len: usize) -> Range<usize> {
    let units = clamped(start, end, byte_len * 8 / unit_bits);
    units.start * unit_bits..units.end * unit_bits
}

/// An older server answers for a missing key, or refuses another type, before it reads a range.
fn ends_early(call: &mut Call, key: &[u8]) -> Outcome<bool> {
    let is_string = call.has(feature::BIT_RANGE_FIRST)
        || matches!(call.db.quiet_slot(key).string(), Ok(Some(_)));
    Ok(!is_string && call.db.read_string(key)?.is_none())
}

fn bitcount(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    if ends_early(call, key)? {
        return call.reply.send(0i64);
    }
    let (start, end, unit) = match args.len() {
        0 => (0, -1, 8),
        1 if call.has(feature::OPEN_BIT_RANGE) => (args.int()?, -1, 8),
        2 | 3 => (args.int()?, args.int()?, unit_bits(call, args)?),
        _ => return Err(Error::SYNTAX),
    };
    let value = call.db.read_string(key)?.filter(|_| !(end < start && start < 0));
    let bytes = value.unwrap_or(Element::Bytes(b"")).text();
    let words = masked_words(&bytes, bit_range(start, end, unit, bytes.len()));
    call.reply.send(words.map(|(_, word, mask)| (word & mask).count_ones() as usize).sum::<usize>())
}

fn bitpos(call: &mut Call, mut args: Args) -> Outcome {
    let (key, wanted) = (args.next()?, args.int()?);
    if !matches!(wanted, 0 | 1) {
        return Err(Error::new("ERR The bit argument must be 1 or 0."));
    }
    if ends_early(call, key)? {
        return call.reply.send(-wanted);
    }
    if args.len() > 3 {
        return Err(Error::SYNTAX);
    }
    let start = args.optional().map_or(Ok(0), Parse::int)?;
    let (end, unit) = (args.optional(), unit_bits(call, args)?);
    let end = end.map(Parse::int).transpose()?;

    let Some(value) = call.db.read_string(key)? else { return call.reply.send(-wanted) };
    let bytes = value.text();
    let bits = bit_range(start, end.unwrap_or(-1), unit, bytes.len());
    // With no end given, the string counts as followed by zeros.
    let past_the_end = (wanted == 0 && end.is_none() && !bits.is_empty()).then_some(bits.end);
    let found = masked_words(&bytes, bits).find_map(|(first_bit, word, mask)| {
        let candidates = if wanted == 1 { word } else { !word } & mask;
        (candidates != 0).then(|| first_bit + candidates.leading_zeros() as usize)
    });
    call.reply.send(found.or(past_the_end).map_or(-1, |position| position as i64))
}
