//! Whole databases, and the time.

use super::prelude::*;
use crate::engine::Engine;
use crate::engine::sessions::Replies;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("dbsize", dbsize),
    Command::new("flushdb", flushdb),
    Command::new("flushall", flushall),
    Command::new("swapdb", swapdb),
    Command::new("time", time),
];

impl Engine {
    pub(in crate::engine) fn flush(&mut self, databases: std::ops::Range<usize>) {
        for database in databases {
            self.sessions.break_watches_on_existing(&self.keyspace, database, &[database]);
            self.sessions.waiters.note_all_changed(database);
            self.keyspace.flush(database);
        }
        self.sessions.invalidate_everything();
    }
}

fn dbsize(control: &mut Control, _: Args) -> Outcome {
    control.reply.send(control.engine.keyspace.database().keys().len())
}

/// `ASYNC` only lets Redis free the memory later, so it changes nothing that a client can see.
fn flush_mode(mut args: Args) -> Outcome {
    let _ = args.flag("ASYNC") || args.flag("SYNC");
    args.end()
}

fn flushdb(control: &mut Control, args: Args) -> Outcome {
    flush_mode(args)?;
    let database = control.client().database;
    control.engine.flush(database..database + 1);
    confirm_flush(control)
}

/// As in Redis, a caller that tracks keys hears of its own flush ahead of the reply.
fn confirm_flush(control: &mut Control) -> Outcome {
    // It is passed on even if there were no keys here.
    let name = control.original_name();
    control.engine.keyspace.propagate(|words| _ = words.add(name).all(&control.request[1..]));
    // Otherwise the push would be silenced along with the reply.
    if !control.origin.is_nested() && control.client().replies == Replies::On {
        control.engine.sessions.take_pushes(control.caller, control.reply);
    }
    control.reply.ok()
}

fn flushall(control: &mut Control, args: Args) -> Outcome {
    flush_mode(args)?;
    control.engine.flush(0..control.engine.config.databases);
    if control.engine.config.snapshots.are_automatic() {
        // As in Redis, a failure is not the client's: the rules will try again.
        let _ = control.engine.save();
    }
    confirm_flush(control)
}

fn swapdb(control: &mut Control, mut args: Args) -> Outcome {
    control.check_standalone()?;
    let (engine, [first, second]) = (&mut *control.engine, args.take()?);
    first.small_int().map_err(|_| Error::new("ERR invalid first DB index"))?;
    second.small_int().map_err(|_| Error::new("ERR invalid second DB index"))?;
    let both = [first.database(&engine.keyspace)?, second.database(&engine.keyspace)?];
    if both[0] != both[1] {
        for database in both {
            engine.sessions.break_watches_on_existing(&engine.keyspace, database, &both);
            engine.sessions.waiters.note_all_changed(database);
        }
        engine.keyspace.swap(both[0], both[1]);
    }
    engine.keyspace.propagate(|words| _ = words.all(control.request));
    control.reply.ok()
}

fn time(control: &mut Control, _: Args) -> Outcome {
    let now = control.engine.now;
    control.reply.send(((now / 1_000_000).to_string(), (now % 1_000_000).to_string()))
}
