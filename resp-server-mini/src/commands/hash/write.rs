//! Setting and deleting fields.

use super::read::value;
use super::{Changed, fields};
use crate::commands::prelude::*;
use crate::keyspace::Writer;
use crate::types::hash::Hash;
use crate::types::number::LongDouble;
use crate::types::{Collection, Encodings};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("hset", hset),
    Command::new("hmset", hmset),
    Command::new("hsetnx", hsetnx),
    Command::new("hincrby", hincrby),
    Command::new("hincrbyfloat", hincrbyfloat),
    Command::new("hdel", hdel),
    Command::new("hgetdel", hgetdel),
];

fn hset(call: &mut Call, args: Args) -> Outcome {
    let added = set_all(call, args)?;
    call.reply.send(added)
}

fn hmset(call: &mut Call, args: Args) -> Outcome {
    set_all(call, args)?;
    call.reply.ok()
}

/// Says how many of the fields are new. The others lose their deadlines.
#[inline]
fn set_all(call: &mut Call, mut args: Args) -> Outcome<usize> {
    let (key, pairs) = (args.next()?, args.pairs().ok_or_else(|| call.wrong_arity())?);
    let mut writer = call.db.write_or_create::<Hash>(key, call.encodings)?;
    let hash = &mut *writer;
    hash.make_room(args.rest().iter().copied(), call.encodings);
    let mut added = 0;
    for [name, value] in pairs {
        if hash.set(name, value, call.encodings) {
            added += 1;
        } else if hash.next_deadline().is_some() {
            hash.set_deadline(name, None, call.encodings);
        }
    }
    writer.changed_fields("hset", pairs.iter().map(|[name, _]| *name));
    Ok(added)
}

/// Sets one field, which keeps any deadline, and reports `event`.
fn set_one(
    hash: &mut Writer<Hash>,
    [name, value]: [&[u8]; 2],
    event: &'static str,
    encodings: &Encodings,
) {
    let is_measured = event == "hset" || encodings.compat.has(feature::LONG_SUMS_UNPACK);
    hash.make_room(if is_measured { [name, value] } else { [&[][..]; 2] }, encodings);
    hash.set(name, value, encodings);
    hash.changed_fields(event, [name]);
}

fn hsetnx(call: &mut Call, mut args: Args) -> Outcome {
    let [key, name, value] = args.take()?;
    let mut hash = call.db.write_or_create::<Hash>(key, call.encodings)?;
    let is_new = hash.get(name).is_none();
    if is_new {
        set_one(&mut hash, [name, value], "hset", call.encodings);
    }
    call.reply.send(is_new)
}

fn hincrby(call: &mut Call, mut args: Args) -> Outcome {
    let (key, name, increment) = (args.next()?, args.next()?, args.int()?);
    let mut hash = call.db.write_or_create::<Hash>(key, call.encodings)?;
    let old = hash.get(name).map_or(Some(0), |item| item.value.as_int());
    let old = old.ok_or(Error::new("ERR hash value is not an integer"))?;
    let sum = old.checked_add(increment).ok_or(Error::OVERFLOW)?;
    set_one(&mut hash, [name, &Element::Int(sum).text()], "hincrby", call.encodings);
    call.reply.send(sum)
}

fn hincrbyfloat(call: &mut Call, mut args: Args) -> Outcome {
    let [key, name, increment] = args.take()?;
    let increment = LongDouble::parse(increment).ok_or(Error::NOT_A_FLOAT)?;
    if !increment.is_finite() {
        return Err(Error::new("ERR value is NaN or Infinity"));
    }
    let mut hash = call.db.write_or_create::<Hash>(key, call.encodings)?;
    let old =
        hash.get(name).map_or(Some(LongDouble::ZERO), |item| LongDouble::parse(&item.value.text()));
    let old = old.ok_or(Error::new("ERR hash value is not a float"))?;
    let sum = old.checked_add(increment).ok_or(Error::NOT_FINITE)?.to_text();
    set_one(&mut hash, [name, sum.as_bytes()], "hincrbyfloat", call.encodings);
    // Another machine's arithmetic could round otherwise.
    let (command, options) = match call.encodings.compat.has(feature::FLOAT_SUMS_AS_HSETEX) {
        true => ("HSETEX", &["KEEPTTL", "FIELDS", "1"][..]),
        false => ("HSET", &[][..]),
    };
    hash.propagate(command, |words| _ = words.all(options).add(name).add(&sum));
    call.reply.send(sum)
}

fn hdel(call: &mut Call, mut args: Args) -> Outcome {
    let Some(mut hash) = call.db.write::<Hash>(args.next()?)? else { return call.reply.send(0i64) };
    call.reply.send(delete(&mut hash, args.rest()))
}

fn hgetdel(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    let names = fields::only(call, args)?;
    let hash = call.db.write::<Hash>(key)?;
    let names = names?;
    // A field that is named twice is gone by the second time.
    let mut seen = std::collections::HashSet::new();
    let values =
        names.iter().map(|name| value(hash.as_deref(), name).filter(|_| seen.insert(name)));
    call.reply.list(values)?;
    // Fields that the reply cannot carry stay in the hash.
    call.reply.make_room(0)?;
    if let Some(mut hash) = hash
        && delete(&mut hash, names) > 0
    {
        hash.propagate("HDEL", |words| _ = words.all(names));
    }
    Ok(())
}

/// Deletes fields and reports that. Says how many there were.
fn delete(hash: &mut Writer<Hash>, names: &[&[u8]]) -> usize {
    let deleted: Changed = names.iter().copied().filter(|name| hash.remove(name)).collect();
    hash.changed_fields("hdel", deleted.iter().copied());
    deleted.len()
}
