//! Adding elements at either end.

use crate::commands::prelude::*;
use crate::keyspace::Writer;
use crate::types::list::End::{self, Head, Tail};
use crate::types::list::List;
use crate::types::{Collection, Encodings};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("lpush", |call, args| push(call, args, Head)),
    Command::new("rpush", |call, args| push(call, args, Tail)),
    Command::new("lpushx", |call, args| pushx(call, args, Head)),
    Command::new("rpushx", |call, args| pushx(call, args, Tail)),
];

#[inline]
fn push(call: &mut Call, mut args: Args, end: End) -> Outcome {
    let mut list = call.db.write_or_create::<List>(args.next()?, call.encodings)?;
    add(&mut list, end, args.rest(), call.encodings);
    call.reply.send(list.len())
}

fn pushx(call: &mut Call, mut args: Args, end: End) -> Outcome {
    let Some(mut list) = call.db.write::<List>(args.next()?)? else { return call.reply.send(0i64) };
    add(&mut list, end, args.rest(), call.encodings);
    call.reply.send(list.len())
}

/// Pushes `texts` and reports that.
#[inline]
pub(super) fn add(list: &mut Writer<List>, end: End, texts: &[&[u8]], encodings: &Encodings) {
    list.push(end, texts.iter().copied(), encodings);
    list.changed_elements(if end == Head { "lpush" } else { "rpush" }, texts.len());
}
