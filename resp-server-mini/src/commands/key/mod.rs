//! The commands for keys of any type.

mod dump;
mod expire;
mod find;
mod object;
mod relocate;
mod sort;

use super::prelude::*;

pub(super) const FAMILY: Family = &[
    COMMANDS,
    dump::COMMANDS,
    expire::COMMANDS,
    find::COMMANDS,
    object::COMMANDS,
    relocate::COMMANDS,
    sort::COMMANDS,
];

const COMMANDS: &[Command] = &[
    Command::new("del", del),
    Command::new("unlink", del),
    Command::new("exists", exists),
    Command::new("touch", touch),
    Command::new("type", type_of),
];

fn del(call: &mut Call, keys: Args) -> Outcome {
    call.reply.send(keys.rest().iter().filter(|key| call.db.quiet_slot(key).delete()).count())
}

fn exists(call: &mut Call, keys: Args) -> Outcome {
    call.reply.send(keys.rest().iter().filter(|key| call.db.inspect(key).is_some()).count())
}

fn touch(call: &mut Call, keys: Args) -> Outcome {
    call.db.access.is_suspended = false;
    call.reply.send(keys.rest().iter().filter(|key| call.db.lookup(key).is_some()).count())
}

fn type_of(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.status(call.db.inspect(args.next()?).map_or("none", |entry| entry.kind().name()))
}
