//! `AROP`: one result from the values in a range.

use resp_codec::DoubleText;

use super::read_span;
use crate::commands::prelude::*;
use crate::structures::element::canonical_int;
use crate::types::array::Array;
use crate::types::number::{LongDouble, parse_double};

pub(super) const COMMANDS: &[Command] = &[Command::new("arop", arop)];

enum Operation<'a> {
    /// Of the values that are numbers.
    Arithmetic(fn(LongDouble, LongDouble) -> LongDouble),
    /// Of the numbers whose whole part fits in 64 bits.
    Bitwise(fn(i64, i64) -> i64),
    /// Of the values that equal this one, or else of all.
    Count(Option<&'a [u8]>),
}

fn arop(call: &mut Call, mut args: Args) -> Outcome {
    let (key, (indexes, order)) = (args.next()?, read_span(&mut args)?);
    let operation = match (args.keyword().as_deref(), args.rest()) {
        (Some("SUM"), _) => Operation::Arithmetic(LongDouble::plus),
        (Some("MIN"), _) => Operation::Arithmetic(|a, b| if b < a { b } else { a }),
        (Some("MAX"), _) => Operation::Arithmetic(|a, b| if b > a { b } else { a }),
        (Some("AND"), _) => Operation::Bitwise(|a, b| a & b),
        (Some("OR"), _) => Operation::Bitwise(|a, b| a | b),
        (Some("XOR"), _) => Operation::Bitwise(|a, b| a ^ b),
        (Some("USED"), _) => Operation::Count(None),
        (Some("MATCH"), [_]) => Operation::Count(args.optional()),
        (Some("MATCH"), _) => return Err(Error::new("ERR MATCH requires a value argument")),
        _ => return Err(Error::new("ERR unknown operation")),
    };
    args.end().map_err(|_| call.wrong_arity())?;
    let array = call.db.read::<Array>(key)?.into_iter();
    let values = array.flat_map(|it| it.range(indexes.clone(), order)).map(|it| it.1);
    match operation {
        Operation::Arithmetic(combine) => {
            let result = values.filter_map(number).reduce(combine);
            call.reply.send(result.map(LongDouble::to_seventeen_digits))
        }
        Operation::Bitwise(combine) => {
            call.reply.send(values.filter_map(|value| number(value)?.truncated()).reduce(combine))
        }
        Operation::Count(wanted) => {
            call.reply.send(values.filter(|&value| wanted.is_none_or(|it| it == value)).count())
        }
    }
}

fn number(value: &[u8]) -> Option<LongDouble> {
    let exact = canonical_int(value).map(LongDouble::from_int);
    exact
        .or_else(|| as_stored_double(value).map(LongDouble::from_double))
        .or_else(|| LongDouble::parse(value))
}

/// Redis keeps a value as a double if that has two spare bits and spells the same text, and then
/// calculates with the double.
fn as_stored_double(value: &[u8]) -> Option<f64> {
    let double = parse_double(value).filter(|double| double.to_bits() & 3 == 0)?;
    (value.contains(&b'.') && DoubleText::new(double).as_bytes() == value).then_some(double)
}
