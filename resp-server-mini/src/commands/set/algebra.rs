//! Unions, intersections and differences. A missing key is an empty set.

use super::read::write_members;
use crate::commands::prelude::*;
use crate::keyspace::Keyspace;
use crate::types::set::{self, Set};
use crate::types::{Collection, Encodings, Entry, Kind};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("sinter", sinter),
    Command::new("sunion", |call, keys| show(call, keys, union)),
    Command::new("sdiff", |call, keys| show(call, keys, difference)),
    Command::new("sinterstore", |call, keys| store(call, keys, intersection)),
    Command::new("sunionstore", |call, keys| store(call, keys, union)),
    Command::new("sdiffstore", |call, keys| store(call, keys, difference)),
    Command::new("sintercard", sintercard),
];

type Operation = fn(&[Option<&Set>], &Encodings) -> Set;

fn read_all<'a>(db: &'a mut Keyspace, keys: &[&[u8]]) -> Outcome<Vec<Option<&'a Set>>> {
    Ok(db.read_all(keys, &[Kind::Set], Entry::collection)?)
}

fn present<'a>(sets: &[Option<&'a Set>]) -> Vec<&'a Set> {
    sets.iter().flatten().copied().collect()
}

/// No sets at all if one is missing, since they then have nothing in common.
fn all_or_none<'a>(sets: &[Option<&'a Set>]) -> Vec<&'a Set> {
    sets.iter().copied().collect::<Option<_>>().unwrap_or_default()
}

fn union(sets: &[Option<&Set>], encodings: &Encodings) -> Set {
    set::union(&present(sets), encodings)
}

fn intersection(sets: &[Option<&Set>], encodings: &Encodings) -> Set {
    set::intersection(&all_or_none(sets), encodings)
}

fn difference(sets: &[Option<&Set>], encodings: &Encodings) -> Set {
    match sets {
        [Some(first), others @ ..] => set::difference(first, &present(others), encodings),
        _ => Set::new(encodings),
    }
}

fn show(call: &mut Call, keys: Args, operation: Operation) -> Outcome {
    let result = operation(&read_all(call.db, keys.rest())?, call.encodings);
    write_members(call.reply, Some(&result))
}

fn store(call: &mut Call, mut keys: Args, operation: Operation) -> Outcome {
    let destination = keys.next()?;
    let result = operation(&read_all(call.db, keys.rest())?, call.encodings);
    call.reply.put(result.len());
    call.db.store(destination, result, call.spec.name);
    Ok(())
}

fn sinter(call: &mut Call, keys: Args) -> Outcome {
    let members: Vec<_> = set::common(&all_or_none(&read_all(call.db, keys.rest())?)).collect();
    call.reply.set(members.len());
    members.into_iter().for_each(|member| call.reply.put(member));
    Ok(())
}

fn sintercard(call: &mut Call, mut args: Args) -> Outcome {
    const NO_KEYS: Error = Error::new("ERR numkeys should be greater than 0");
    const TOO_FEW: Error = Error::new("ERR Number of keys can't be greater than number of args");
    let count = args.next()?.int_within_or(1..=i64::MAX, NO_KEYS)?;
    let keys = args.several(count as usize).ok_or(TOO_FEW)?;
    let limit = read_limit(args)?;
    call.reply.send(set::common(&all_or_none(&read_all(call.db, keys)?)).take(limit).count())
}

/// The options of `SINTERCARD` and `ZINTERCARD`: how far to count.
pub(in crate::commands) fn read_limit(mut args: Args) -> Outcome<usize> {
    let mut limit = 0;
    while args.flag("LIMIT") {
        limit = args.next()?.count().map_err(|_| Error::new("ERR LIMIT can't be negative"))?;
    }
    args.end()?;
    Ok(if limit == 0 { usize::MAX } else { limit })
}
