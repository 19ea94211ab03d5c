//! Setting and reading a key's deadline.

use crate::commands::prelude::*;
use crate::commands::time::Unit::{self, Ex, ExAt, Px, PxAt};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("expire", |call, args| expire(call, args, Ex)),
    Command::new("pexpire", |call, args| expire(call, args, Px)),
    Command::new("expireat", |call, args| expire(call, args, ExAt)),
    Command::new("pexpireat", |call, args| expire(call, args, PxAt)),
    Command::new("ttl", |call, args| ttl(call, args, Ex)),
    Command::new("pttl", |call, args| ttl(call, args, Px)),
    Command::new("expiretime", |call, args| ttl(call, args, ExAt)),
    Command::new("pexpiretime", |call, args| ttl(call, args, PxAt)),
    Command::new("persist", persist),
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
    let deadline = match call.has(feature::CHECKED_DEADLINES) {
        true => unit.deadline(amount.int()?, call.db.now()),
        false => unit.wrapping_deadline(amount.int()?, call.db.now()),
    };
    let deadline = deadline.ok_or_else(|| call.invalid_expire_time())?;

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
