//! The commands for keys of any type.

mod dump;
mod expire;
mod find;
mod object;
mod relocate;
mod sort;

use super::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: Group::Generic,
    commands: &[
        COMMANDS,
        dump::COMMANDS,
        expire::COMMANDS,
        find::COMMANDS,
        object::COMMANDS,
        relocate::COMMANDS,
        sort::COMMANDS,
    ],
};

pub(super) const INTERNAL: Family = Family { group: Group::Server, commands: &[dump::INTERNAL] };

const COMMANDS: &[Command] = &[
    Command::new("del", -2, WRITE, del).keys(1, -1, 1),
    Command::new("unlink", -2, WRITE | FAST, del).keys(1, -1, 1),
    Command::new("exists", -2, READONLY | FAST, exists).keys(1, -1, 1),
    Command::new("touch", -2, READONLY | FAST, touch).keys(1, -1, 1),
    Command::new("type", 2, READONLY | FAST, type_of).key(),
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
