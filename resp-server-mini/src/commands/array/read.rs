//! Reading values by their indexes, and an array's measures.

use super::{Unsigned, index, indexes, limit, read_span};
use crate::commands::prelude::*;
use crate::structures::radix::Order;
use crate::structures::sparse_array::SliceUsage;
use crate::types::Collection;
use crate::types::array::Array;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("arget", arget),
    Command::new("armget", armget),
    Command::new("argetrange", argetrange),
    Command::new("arscan", arscan),
    Command::new("arlastitems", arlastitems),
    Command::new("arlen", |call, args| measure(call, args, |array| Some(array.span()))),
    Command::new("arcount", |call, args| measure(call, args, |array| Some(array.len() as u64))),
    Command::new("arnext", |call, args| measure(call, args, next_index)),
    Command::new("arinfo", arinfo),
];

/// `ARGETRANGE` gives a null for each hole, so its reply does not depend on the data alone.
const MAX_RANGE: u64 = 1_000_000;

fn arget(call: &mut Call, mut args: Args) -> Outcome {
    let array = call.db.read::<Array>(args.next()?)?;
    let index = index(args.next()?)?;
    call.reply.send(array.and_then(|array| array.get(index)))
}

fn armget(call: &mut Call, mut args: Args) -> Outcome {
    let array = call.db.read::<Array>(args.next()?)?;
    call.reply.list(indexes(args)?.into_iter().map(|index| array?.get(index)))
}

fn argetrange(call: &mut Call, mut args: Args) -> Outcome {
    let (key, (indexes, order)) = (args.next()?, read_span(&mut args)?);
    let array = call.db.read::<Array>(key)?;
    let (low, high) = indexes.into_inner();
    if high - low >= MAX_RANGE {
        return Err(format!("ERR range exceeds maximum of {MAX_RANGE} items").into());
    }
    call.reply.list((0..(high - low + 1) as usize).map(|step| {
        array?.get(if order == Order::Ascending { low + step as u64 } else { high - step as u64 })
    }))
}

fn arscan(call: &mut Call, mut args: Args) -> Outcome {
    let (key, (indexes, order)) = (args.next()?, read_span(&mut args)?);
    let limit = match args.rest() {
        [] => usize::MAX,
        [option, count] if option.eq_ignore_ascii_case(b"LIMIT") => limit(count)?,
        [_, _] => return Err(Error::SYNTAX),
        _ => return Err(Error::arity(call.spec.name)),
    };
    let found = call
        .db
        .read::<Array>(key)?
        .into_iter()
        .flat_map(|array| array.range(indexes.clone(), order));
    call.reply.put_all(found.take(limit).map(|(index, value)| (Unsigned(index), value)));
    Ok(())
}

fn arlastitems(call: &mut Call, mut args: Args) -> Outcome {
    let (key, count) = (args.next()?, args.next()?.int_or(Error::new("ERR invalid COUNT"))?);
    if count <= 0 {
        return call.reply.list([""; 0]);
    } else if args.len() > 1 {
        return Err(call.wrong_arity());
    }
    let is_newest_first = args.flag("REV");
    args.end()?;
    let Some(array) = call.db.read::<Array>(key)? else { return call.reply.list([""; 0]) };
    let indexes = array.newest_first().take(array.len().min(count as usize));
    let mut values = Vec::from_iter(indexes.map(|index| array.get(index)));
    if !is_newest_first {
        values.reverse();
    }
    call.reply.list(values)
}

/// Replies with a number that is 0 for a missing key.
fn measure(call: &mut Call, mut args: Args, of: fn(&Array) -> Option<u64>) -> Outcome {
    let number = call.db.read::<Array>(args.next()?)?.map_or(Some(0), of);
    call.reply.send(number.map(Unsigned))
}

fn next_index(array: &Array) -> Option<u64> {
    Some(array.cursor()).filter(|&next| next <= Array::MAX_INDEX)
}

fn arinfo(call: &mut Call, mut args: Args) -> Outcome {
    let (key, is_full) = (args.next()?, args.flag("FULL"));
    args.end()?;
    let (array, reply) = (call.db.read::<Array>(key)?.ok_or(Error::NO_SUCH_KEY)?, &mut *call.reply);
    reply.map(if is_full { 12 } else { 7 });
    reply.field("count", array.len());
    reply.field("len", Unsigned(array.span()));
    reply.field("next-insert-index", Unsigned(next_index(array).unwrap_or(0)));
    reply.field("slices", array.slice_count());
    reply.field("directory-size", array.slice_count());
    reply.field("super-dir-entries", array.branch_count());
    reply.field("slice-size", array.slice_size());
    if is_full {
        let (dense, sparse): (Vec<_>, Vec<_>) = array.slice_usage().partition(|it| it.is_dense);
        let room = |slices: &[SliceUsage]| slices.iter().map(|it| it.capacity).sum::<usize>();
        let ratio = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        reply.field("dense-slices", dense.len());
        reply.field("sparse-slices", sparse.len());
        reply.field("avg-dense-size", ratio(room(&dense), dense.len()));
        reply.field("avg-dense-fill", ratio(dense.iter().map(|it| it.len).sum(), room(&dense)));
        reply.field("avg-sparse-size", ratio(room(&sparse), sparse.len()));
    }
    Ok(())
}
