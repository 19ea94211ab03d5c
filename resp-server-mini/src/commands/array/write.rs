//! Setting, inserting and deleting values.

use super::{Unsigned, index, indexes, position, span};
use crate::commands::prelude::*;
use crate::keyspace::Writer;
use crate::structures::radix::Order;
use crate::types::array::Array;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("arset", arset),
    Command::new("armset", armset),
    Command::new("arinsert", arinsert),
    Command::new("arring", arring),
    Command::new("arseek", arseek),
    Command::new("ardel", ardel),
    Command::new("ardelrange", ardelrange),
];

/// Where the last of `values` goes if the first goes to `first`, unless that is too far.
#[inline]
fn last_index(first: u64, values: Args) -> Option<u64> {
    first.checked_add(values.len() as u64 - 1).filter(|&last| last <= Array::MAX_INDEX)
}

fn arset(call: &mut Call, mut args: Args) -> Outcome {
    let (key, first) = (args.next()?, index(args.next()?)?);
    let last = last_index(first, args).ok_or(Error::new("ERR array index overflow"))?;
    set_all(call, key, (first..=last).zip(args.rest().iter().copied()), "arset")
}

fn armset(call: &mut Call, mut args: Args) -> Outcome {
    let (key, pairs) = (args.next()?, args.pairs().ok_or_else(|| call.wrong_arity())?);
    let pairs = pairs.iter().map(|&[at, value]| Ok((index(at)?, value)));
    set_all(call, key, pairs.collect::<Outcome<Vec<_>>>()?, "armset")
}

/// Replies with how many of the indexes were empty.
#[inline]
fn set_all<'a>(
    call: &mut Call,
    key: &[u8],
    values: impl IntoIterator<Item = (u64, &'a [u8])>,
    event: &'static str,
) -> Outcome {
    let mut writer = call.db.write_or_create::<Array>(key, call.encodings)?;
    let (array, mut added, mut count) = (&mut *writer, 0, 0);
    for (index, value) in values {
        added += usize::from(array.set(index, value, call.encodings));
        count += 1;
    }
    writer.changed_elements(event, count);
    call.reply.send(added)
}

fn arinsert(call: &mut Call, mut args: Args) -> Outcome {
    let mut array = call.db.write_or_create::<Array>(args.next()?, call.encodings)?;
    let first = array.cursor();
    let last = last_index(first, args).ok_or(Error::new("ERR insert index overflow"))?;
    for (index, value) in (first..=last).zip(args.rest()) {
        array.set(index, value, call.encodings);
    }
    array.seek(last + 1);
    array.changed_elements("arinsert", args.len());
    call.reply.send(Unsigned(last))
}

fn arring(call: &mut Call, mut args: Args) -> Outcome {
    let (key, size) = (args.next()?, args.next()?.int_or(Error::new("ERR invalid size"))?);
    let size = u64::try_from(size).ok().filter(|&size| size > 0);
    let size = size.ok_or(Error::new("ERR size must be positive"))?;
    let mut array = call.db.write_or_create::<Array>(key, call.encodings)?;
    array.fit_ring(size, call.encodings);
    for value in args.rest() {
        let index = array.cursor() % size;
        array.set(index, value, call.encodings);
        array.seek(index + 1);
    }
    array.changed_elements("arring", args.len());
    call.reply.send(Unsigned(array.cursor() - 1))
}

fn arseek(call: &mut Call, mut args: Args) -> Outcome {
    let (key, cursor) = (args.next()?, position(args.next()?)?);
    let Some(mut array) = call.db.write::<Array>(key)? else { return call.reply.send(false) };
    array.seek(cursor);
    array.changed("arseek");
    call.reply.send(true)
}

fn ardel(call: &mut Call, mut args: Args) -> Outcome {
    let (key, indexes) = (args.next()?, indexes(args)?);
    let Some(mut array) = call.db.write::<Array>(key)? else { return call.reply.send(0i64) };
    let count = indexes.into_iter().filter(|&index| array.remove(index, call.encodings)).count();
    call.reply.send(report_deleted(array, count, "ardel"))
}

fn ardelrange(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    args.pairs().ok_or_else(|| call.wrong_arity())?;
    let ends = indexes(args)?;
    let Some(mut array) = call.db.write::<Array>(key)? else { return call.reply.send(0i64) };
    let mut count = 0;
    for &[start, end] in ends.as_chunks().0 {
        let used = array.range(span(start, end).0, Order::Ascending).map(|(index, _)| index);
        for index in Vec::from_iter(used) {
            count += usize::from(array.remove(index, call.encodings));
        }
    }
    call.reply.send(report_deleted(array, count, "ardelrange"))
}

fn report_deleted(mut array: Writer<Array>, count: usize, event: &'static str) -> usize {
    if count > 0 {
        array.changed_elements(event, count);
    }
    count
}
