//! Reading whole strings, and deleting them.

use super::condition::{self, Comparison};
use crate::commands::prelude::*;
use crate::commands::time::Unit;
use crate::types::Entry;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("get", get),
    Command::new("mget", mget),
    Command::new("getdel", getdel),
    Command::new("getex", getex),
    Command::new("digest", digest),
    Command::new("delex", delex).found_keys(|_, request| {
        let usage = if request.len() > 2 { Usage::CHECK_AND_REMOVE } else { Usage::REMOVE };
        Keys::from_slice(&[usage.at(1)])
    }),
    Command::new("delifeq", delifeq),
];

fn get(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.slot(args.next()?).counted().whole_string()?)
}

fn mget(call: &mut Call, keys: Args) -> Outcome {
    call.reply.array(keys.len());
    for key in keys.rest() {
        call.reply.put(call.db.lookup(key).and_then(Entry::whole_string));
    }
    Ok(())
}

fn getdel(call: &mut Call, mut args: Args) -> Outcome {
    let mut slot = call.db.slot(args.next()?).counted();
    call.reply.put(slot.whole_string()?);
    call.reply.make_room(0)?;
    if slot.delete() {
        slot.propagate("DEL", |_| {});
    }
    Ok(())
}

fn getex(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    let (mut time, mut persist) = (None, false);
    while let Some(option) = args.keyword() {
        match Unit::named(&option) {
            Some(unit) if !persist && time.is_none_or(|(earlier, _)| earlier == unit) => {
                time = Some((unit, args.next()?));
            }
            None if &*option == "PERSIST" && time.is_none() => persist = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    let deadline = time.map(|(unit, amount)| call.positive_deadline(unit, amount)).transpose();
    if call.has(feature::EXPIRY_FIRST) {
        deadline.clone()?;
    }

    let mut slot = call.db.slot(key).counted();
    let Some(value) = slot.whole_string()? else { return call.reply.null() };
    call.reply.put(value);
    call.reply.make_room(0)?;
    if let Some(deadline) = deadline? {
        if slot.expire_at(deadline) {
            slot.propagate("PEXPIREAT", |words| _ = words.int(deadline));
        }
    } else if persist && slot.persist() {
        slot.propagate("PERSIST", |_| {});
    }
    Ok(())
}

fn digest(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.read_string(args.next()?)?.map(condition::digest))
}

fn delex(call: &mut Call, mut args: Args) -> Outcome {
    const NOT_A_STRING: Error =
        Error::new("ERR Key should be of string type if conditions are specified");
    const UNKNOWN: Error = Error::new("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    if !matches!(args.len(), 1 | 3) {
        return Err(call.wrong_arity());
    }
    let mut slot = call.db.slot(args.next()?);
    if !args.is_empty() {
        slot = slot.counted();
    }
    if let Some(option) = args.keyword().filter(|_| slot.exists()) {
        let value = slot.string().map_err(|_| NOT_A_STRING)?;
        if !Comparison::named(&option).ok_or(UNKNOWN)?.holds(value, args.next()?)? {
            return call.reply.send(false);
        }
        slot.propagate("DEL", |_| {});
    }
    call.reply.send(slot.delete())
}

fn delifeq(call: &mut Call, mut args: Args) -> Outcome {
    let [key, wanted] = args.take()?;
    let mut slot = call.db.slot(key);
    let is_equal = slot.string()?.is_some_and(|value| *value.text() == *wanted);
    if is_equal {
        slot.propagate("DEL", |_| {});
    }
    call.reply.send(is_equal && slot.delete())
}
