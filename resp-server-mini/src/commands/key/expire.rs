//! Setting and reading a key's deadline.

use crate::commands::prelude::*;
use crate::commands::time::Unit::{self, Ex, ExAt, Px, PxAt};

const SETS: Flags = WRITE | FAST | MODERN_OPTIONS;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("expire", -3, SETS, |call, args| expire(call, args, Ex)).key(),
    Command::new("pexpire", -3, SETS, |call, args| expire(call, args, Px)).key(),
    Command::new("expireat", -3, SETS, |call, args| expire(call, args, ExAt)).key(),
    Command::new("pexpireat", -3, SETS, |call, args| expire(call, args, PxAt)).key(),
    Command::new("ttl", 2, READONLY | FAST, |call, args| ttl(call, args, Ex)).key(),
    Command::new("pttl", 2, READONLY | FAST, |call, args| ttl(call, args, Px)).key(),
    Command::new("expiretime", 2, READONLY | FAST | MODERN, |call, args| ttl(call, args, ExAt))
        .key(),
    Command::new("pexpiretime", 2, READONLY | FAST | MODERN, |call, args| ttl(call, args, PxAt))
        .key(),
    Command::new("persist", 2, WRITE | FAST, persist).key(),
];

fn expire(call: &mut Call, mut args: Args, unit: Unit) -> Outcome {
    let [key, amount] = args.take()?;
    let options = args.rest();
    let (mut nx, mut xx, mut gt, mut lt) = (false, false, false, false);
    while let Some(option) = args.keyword() {
        match &*option {
            "NX" => nx = true,
            "XX" => xx = true,
            "GT" => gt = true,
            "LT" => lt = true,
            _ => return Err(Error::quoting("ERR Unsupported option ", option.sent, "")),
        }
    }
    if nx && (xx || gt || lt) {
        return Err(Error::new(
            "ERR NX and XX, GT or LT options at the same time are not compatible",
        ));
    }
    if gt && lt {
        return Err(Error::new("ERR GT and LT options at the same time are not compatible"));
    }
    let deadline =
        unit.deadline(amount.int()?, call.db.now()).ok_or_else(|| call.invalid_expire_time())?;

    let mut slot = call.db.slot(key);
    let applies = slot.entry().is_some_and(|entry| match entry.deadline() {
        // A key with no deadline lives longer than any that has one.
        None => !xx && !gt,
        Some(current) => !nx && (!gt || deadline > current) && (!lt || deadline < current),
    });
    if applies && slot.expire_at(deadline) && unit != PxAt {
        slot.propagate("PEXPIREAT", |words| _ = words.int(deadline).all(options));
    }
    call.reply.send(applies)
}

fn ttl(call: &mut Call, mut args: Args, unit: Unit) -> Outcome {
    let now = call.db.now();
    call.reply.send(match call.db.inspect(args.next()?).map(|entry| entry.deadline()) {
        None => -2,
        Some(None) => -1,
        Some(Some(deadline)) => unit.amount(deadline, now),
    })
}

fn persist(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.slot(args.next()?).persist())
}
