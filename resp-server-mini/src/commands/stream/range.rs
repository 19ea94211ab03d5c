//! Reading entries by their IDs.

use super::ids;
use crate::commands::prelude::*;
use crate::structures::radix::Order::{self, Ascending, Descending};
use crate::types::stream::Stream;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("xlen", xlen),
    Command::new("xrange", |call, args| range(call, args, Ascending)),
    Command::new("xrevrange", |call, args| range(call, args, Descending)),
];

fn xlen(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.read::<Stream>(args.next()?)?.map_or(0, |stream| stream.log.len()))
}

fn range(call: &mut Call, mut args: Args, order: Order) -> Outcome {
    let [key, from, to] = args.take()?;
    let (start, end) = if order == Ascending { (from, to) } else { (to, from) };
    let interval = ids::start(start)?..=ids::end(end)?;
    let mut count = usize::MAX;
    while args.flag("COUNT") {
        count = args.int()?.max(0) as usize;
    }
    args.end()?;
    match call.db.read::<Stream>(key)? {
        None => call.reply.array(0),
        Some(_) if count == 0 => return call.reply.null_array(),
        Some(stream) => call.reply.put_all(stream.log.range(interval, order).take(count)),
    }
    Ok(())
}
