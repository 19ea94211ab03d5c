//! Taking elements from either end, at once or when there are some.

use super::{push, read_end};
use crate::commands::Wait;
use crate::commands::multi_pop::MultiPop;
use crate::commands::prelude::*;
use crate::commands::time::timeout_in_seconds;
use crate::keyspace::Writer;
use crate::types::list::End::{self, Head, Tail};
use crate::types::list::List;
use crate::types::{Collection, Kind};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("lpop", |call, args| pop(call, args, Head)),
    Command::new("rpop", |call, args| pop(call, args, Tail)),
    Command::new("blpop", |call, args| bpop(call, args, Head)),
    Command::new("brpop", |call, args| bpop(call, args, Tail)),
    Command::new("lmpop", lmpop),
    Command::new("blmpop", blmpop),
    Command::new("lmove", lmove),
    Command::new("rpoplpush", lmove),
    Command::new("blmove", blmove),
    Command::new("brpoplpush", blmove),
];

fn event(end: End) -> &'static str {
    if end == Head { "lpop" } else { "rpop" }
}

/// Pops from the list at `key`, if there is one: an array of up to `count` elements, or with no
/// count just one. If `with_key`, the reply is a pair of the key and that.
#[inline]
fn pop_from(
    call: &mut Call,
    key: &[u8],
    end: End,
    count: Option<usize>,
    with_key: bool,
) -> Outcome<bool> {
    let Some(mut list) = call.db.write::<List>(key)? else { return Ok(false) };
    if with_key {
        call.reply.array(2);
        call.reply.put(key);
    }
    let taken = count.unwrap_or(1).min(list.len());
    if count.is_some() {
        call.reply.array(taken);
    }
    list.iter(end).take(taken).for_each(|element| call.reply.put(element));
    // Elements that the reply cannot carry stay in the list.
    call.reply.make_room(0)?;
    if taken > 0 {
        list.trim(end, taken, call.encodings);
        list.changed_elements(event(end), taken);
        if with_key {
            let name = if end == Head { "LPOP" } else { "RPOP" };
            list.propagate(name, |words| {
                count.into_iter().for_each(|_| _ = words.int(taken as i64))
            });
        }
    }
    Ok(true)
}

/// Pops from the first of `keys` that exists, and says whether one does.
fn pop_first(call: &mut Call, keys: &[&[u8]], end: End, count: Option<usize>) -> Outcome<bool> {
    for key in keys {
        if !call.passes_over(key) && pop_from(call, key, end, count, true)? {
            return Ok(true);
        }
    }
    Ok(false)
}

#[inline]
fn pop(call: &mut Call, args: Args, end: End) -> Outcome {
    let (key, count) = match *args.rest() {
        [key] => (key, None),
        [key, count] => (key, Some(count.count()?)),
        _ => return Err(call.wrong_arity()),
    };
    if count == Some(0) && !call.has(feature::POP_COUNTS) {
        return call.reply.null_array();
    }
    match pop_from(call, key, end, count, false)? {
        true => Ok(()),
        false if count.is_some() && call.has(feature::POP_COUNTS) => call.reply.null_array(),
        false => call.reply.null(),
    }
}

fn bpop(call: &mut Call, args: Args, end: End) -> Outcome {
    let (timeout, keys) = args.rest().split_last().ok_or(Error::SYNTAX)?;
    pop_or_wait(call, keys, end, None, timeout)
}

fn lmpop(call: &mut Call, args: Args) -> Outcome {
    let MultiPop { keys, side, count } = MultiPop::parse(args, read_end)?;
    if pop_first(call, keys, side, Some(count))? { Ok(()) } else { call.reply.null_array() }
}

fn blmpop(call: &mut Call, mut args: Args) -> Outcome {
    let timeout = args.next()?;
    let MultiPop { keys, side, count } = MultiPop::parse(args, read_end)?;
    pop_or_wait(call, keys, side, Some(count), timeout)
}

fn pop_or_wait(
    call: &mut Call,
    keys: &[&[u8]],
    end: End,
    count: Option<usize>,
    timeout: &[u8],
) -> Outcome {
    let deadline = timeout_in_seconds(timeout, call.db.now())?;
    if pop_first(call, keys, end, count)? {
        return Ok(());
    }
    call.block(Wait::new(keys, Kind::List, deadline))
}

struct Move<'a> {
    source: &'a [u8],
    destination: &'a [u8],
    from: End,
    to: End,
}

impl<'a> Move<'a> {
    /// `RPOPLPUSH` and `BRPOPLPUSH` name no ends.
    fn parse(args: &mut Args<'a>) -> Outcome<Self> {
        let [source, destination] = args.take()?;
        let (from, to) =
            if args.len() < 2 { (Tail, Head) } else { (read_end(args)?, read_end(args)?) };
        Ok(Self { source, destination, from, to })
    }

    /// Moves an element and replies with it, if the source exists. That counts as one change.
    fn run(&self, call: &mut Call) -> Outcome<bool> {
        let Some(mut source) = call.db.write::<List>(self.source)? else { return Ok(false) };
        let Some(element) = source.iter(self.from).next().map(Element::to_vec) else {
            return Ok(false);
        };
        if self.source == self.destination {
            // The list stays open, so even one of a single element keeps its key and deadline.
            source.trim(self.from, 1, call.encodings);
            push::add(&mut source, self.to, &[&element], call.encodings);
            source.changed_elements(event(self.from), 0);
        } else {
            drop(source);
            let mut destination = call.db.write_or_create(self.destination, call.encodings)?;
            push::add(&mut destination, self.to, &[&element], call.encodings);
            drop(destination);
            if let Some(mut source) = Writer::<List>::open(call.db.quiet_slot(self.source))? {
                source.trim(self.from, 1, call.encodings);
                source.changed_elements(event(self.from), 0);
            }
        }
        call.reply.put(element);
        Ok(true)
    }
}

fn lmove(call: &mut Call, mut args: Args) -> Outcome {
    if Move::parse(&mut args)?.run(call)? { Ok(()) } else { call.reply.null() }
}

fn blmove(call: &mut Call, mut args: Args) -> Outcome {
    let request = Move::parse(&mut args)?;
    let deadline = timeout_in_seconds(args.next()?, call.db.now())?;
    match request.run(call)? {
        true => {
            let name = if call.spec.name == "blmove" { "LMOVE" } else { "RPOPLPUSH" };
            let without_timeout = &call.request[1..call.request.len() - 1];
            call.db.propagate(|words| _ = words.add(name).all(without_timeout));
            Ok(())
        }
        false if call.may_block => call.block(Wait::new(&[request.source], Kind::List, deadline)),
        // Not the null array that a timeout gives.
        false => call.reply.null(),
    }
}
