//! Making a filter, adding items and asking for them.

use super::{NOT_FOUND, open};
use crate::commands::prelude::*;
use crate::keyspace::{Keyspace, Writer};
use crate::types::bloom::{Bloom, Growth, Refusal};
use crate::types::{Encodings, number};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("bf.reserve", reserve),
    Command::new("bf.add", add),
    Command::new("bf.madd", madd),
    Command::new("bf.insert", insert),
    Command::new("bf.exists", exists),
    Command::new("bf.mexists", mexists),
];

/// What a filter is to be if it has to be made.
#[derive(Clone, Copy)]
struct Design {
    capacity: u64,
    error_rate: f64,
    expansion: u32,
    may_grow: bool,
}

impl Design {
    #[inline]
    fn usual(encodings: &Encodings) -> Self {
        Self {
            capacity: encodings.bloom_capacity,
            error_rate: encodings.bloom_error_rate,
            expansion: encodings.bloom_expansion,
            may_grow: true,
        }
    }

    /// Makes `filter` so, if it is new.
    #[inline]
    fn apply(self, filter: &mut Writer<Bloom>) -> Outcome {
        if filter.is_new() {
            let is_allowed = self.may_grow && self.expansion > 0;
            let rate = self.error_rate.min(Encodings::MAX_BLOOM_ERROR_RATE);
            let growth = Growth { expansion: self.expansion, is_allowed };
            **filter = Bloom::reserve(self.capacity, rate, growth)?;
            filter.changed("");
        }
        Ok(())
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::new(match refusal {
            Refusal::Full => "ERR non scaling filter is full",
            Refusal::TooLarge => "ERR Insufficient memory to create filter",
        })
    }
}

fn is_rate(rate: &f64) -> bool {
    0.0 < *rate && *rate < 1.0
}

fn reserve(call: &mut Call, mut args: Args) -> Outcome {
    let ([key, rate, capacity], mut design) = (args.take()?, Design::usual(call.encodings));
    if args.len() > 3 {
        return Err(call.wrong_arity());
    }
    let rate = number::parse_double(rate).ok_or(Error::new("ERR bad error rate"))?;
    let outside = Error::new("ERR error rate must be in the range (0.000000, 1.000000)");
    design.error_rate = Some(rate).filter(is_rate).ok_or(outside)?;
    design.capacity = bounded("capacity", capacity, 1, Encodings::MAX_BLOOM_CAPACITY)? as u64;

    // Redis passes over any other word.
    let find = |name: &[u8]| args.rest().iter().position(|word| word.eq_ignore_ascii_case(name));
    design.may_grow = find(b"NONSCALING").is_none();
    if let Some(at) = find(b"EXPANSION") {
        let expansion = args.rest().get(at + 1).ok_or(Error::new("ERR no expansion"))?;
        if !design.may_grow && expansion.int().is_ok_and(|expansion| expansion != 0) {
            return Err(Error::new("Nonscaling filters cannot expand"));
        }
        design.expansion =
            bounded("expansion", expansion, 0, Encodings::MAX_BLOOM_EXPANSION)? as u32;
    }
    let mut filter = open(call.db, key, call.encodings)?;
    if !filter.is_new() {
        return Err(Error::new("ERR item exists"));
    }
    design.apply(&mut filter)?;
    call.reply.ok()
}

fn bounded(name: &str, text: &[u8], low: i64, high: i64) -> Outcome<i64> {
    let outside = format!("ERR {name} must be in the range [{low}, {high}]");
    text.int_or(format!("ERR bad {name}").into())?;
    text.int_within_or(low..=high, outside.into())
}

fn add(call: &mut Call, mut args: Args) -> Outcome {
    let mut filter = open(call.db, args.next()?, call.encodings)?;
    Design::usual(call.encodings).apply(&mut filter)?;
    call.reply.boolean(add_one(&mut filter, args.next()?)?)
}

#[inline]
fn add_one(filter: &mut Writer<Bloom>, item: &[u8]) -> Outcome<bool> {
    let is_new = filter.add(item)?;
    filter.count_changes(is_new.into());
    Ok(is_new)
}

fn madd(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    add_all(call, key, args, Some(Design::usual(call.encodings)))
}

fn insert(call: &mut Call, mut args: Args) -> Outcome {
    let (key, mut design, mut may_create) = (args.next()?, Design::usual(call.encodings), true);
    while let Some(option) = args.keyword().filter(|option| &**option != "ITEMS") {
        let mut value = || args.optional().ok_or_else(|| call.wrong_arity());
        match &*option {
            "NOCREATE" => may_create = false,
            "NONSCALING" => design.may_grow = false,
            "CAPACITY" => {
                let range = 1..=Encodings::MAX_BLOOM_CAPACITY;
                design.capacity = value()?.int_within_or(range, Error::new("Bad capacity"))? as u64;
            }
            "EXPANSION" => {
                let range = 0..=Encodings::MAX_BLOOM_EXPANSION;
                design.expansion =
                    value()?.int_within_or(range, Error::new("Bad expansion"))? as u32;
            }
            "ERROR" => {
                let rate = number::parse_double(value()?).filter(is_rate);
                design.error_rate = rate.ok_or(Error::new("Bad error rate"))?;
            }
            _ => return Err(Error::new("Unknown argument received")),
        }
    }
    if args.is_empty() {
        return Err(call.wrong_arity());
    }
    add_all(call, key, args, may_create.then_some(design))
}

/// The reply ends at the first item that is refused, with that error.
fn add_all(call: &mut Call, key: &[u8], items: Args, design: Option<Design>) -> Outcome {
    let mut filter = open(call.db, key, call.encodings)?;
    match design {
        Some(design) => design.apply(&mut filter)?,
        None if filter.is_new() => return Err(NOT_FOUND),
        None => {}
    }
    let (array, mut len) = (call.reply.open_array(), 0);
    for item in items.rest() {
        len += 1;
        match add_one(&mut filter, item) {
            Ok(is_new) => call.reply.boolean(is_new)?,
            Err(error) => {
                call.reply.error(&error);
                break;
            }
        }
    }
    call.reply.close_array(array, len);
    Ok(())
}

/// A key of another type counts as an empty filter.
fn find<'a>(db: &'a mut Keyspace, key: &'a [u8]) -> Option<&'a Bloom> {
    db.lookup(key)?.collection()
}

fn exists(call: &mut Call, mut args: Args) -> Outcome {
    let [key, item] = args.take()?;
    call.reply.boolean(find(call.db, key).is_some_and(|filter| filter.may_contain(item)))
}

fn mexists(call: &mut Call, mut args: Args) -> Outcome {
    let filter = find(call.db, args.next()?);
    call.reply.array(args.len());
    let mut answers = args.rest().iter().map(|item| filter.is_some_and(|it| it.may_contain(item)));
    answers.try_for_each(|answer| call.reply.boolean(answer))
}
