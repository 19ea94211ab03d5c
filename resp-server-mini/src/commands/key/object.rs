//! How a key is stored and used.

use crate::commands::prelude::*;
use crate::keyspace::Access;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("object|encoding", encoding),
    Command::new("object|refcount", refcount),
    Command::new("object|idletime", idletime),
    Command::new("object|freq", freq),
];

fn encoding(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.inspect(args.next()?).map(|entry| entry.encoding()))
}

/// No value is ever shared between keys.
fn refcount(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.inspect(args.next()?).map(|_| 1i64))
}

fn idletime(call: &mut Call, mut args: Args) -> Outcome {
    let (now, by_frequency) = (call.db.now(), call.db.access.by_frequency);
    match call.db.inspect(args.next()?) {
        Some(_) if by_frequency => Err(untracked("is selected, idle time")),
        entry => call.reply.send(entry.map(|entry| Access::idle_millis(entry, now) / 1000)),
    }
}

fn freq(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    call.db.inspect(key);
    let (access, now) = (&call.db.access, call.db.now());
    match call.db.database().keys().get(key) {
        Some(_) if !access.by_frequency => Err(untracked("is not selected, access frequency")),
        entry => call.reply.send(entry.map(|entry| i64::from(access.frequency(entry, now)))),
    }
}

fn untracked(what: &str) -> Error {
    format!(
        "ERR An LFU maxmemory policy {what} not tracked. Please note that when switching between \
         policies at runtime LRU and LFU data will take some time to adjust."
    )
    .into()
}
