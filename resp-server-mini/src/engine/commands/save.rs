//! The commands about snapshots.

use std::io;

use super::info::Fields;
use super::prelude::*;
use crate::engine::Engine;
use crate::fault::State;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("save", save),
    Command::new("bgsave", bgsave),
    Command::new("lastsave", lastsave),
];

fn failed(cause: io::Error) -> Error {
    format!("ERR {cause}").into()
}

fn check_none_is_running(engine: &mut Engine) -> Outcome {
    engine.collect_background_save(false);
    engine
        .saves
        .running
        .map_or(Ok(()), |_| Err(Error::new("ERR Background save already in progress")))
}

fn save(control: &mut Control, _: Args) -> Outcome {
    check_none_is_running(control.engine)?;
    control.engine.save().map_err(failed)?;
    control.reply.ok()
}

fn bgsave(control: &mut Control, mut args: Args) -> Outcome {
    let may_wait = args.flag("SCHEDULE");
    args.end()?;
    let engine = &mut *control.engine;
    check_none_is_running(engine)?;
    engine.finish_rewrite(false);
    if engine.is_rewriting() && !may_wait && !control.origin.is_nested() {
        return Err(Error::new(
            "ERR Another child process is active (AOF?): can't BGSAVE right now. Use BGSAVE \
             SCHEDULE in order to schedule a BGSAVE whenever possible.",
        ));
    }
    // A snapshot must not hold half of a transaction, and the disk writes one at a time.
    let is_in_transaction =
        control.origin.is_nested() && engine.config.encodings.compat.has(feature::SCHEDULED_SAVES);
    if is_in_transaction || engine.is_rewriting() {
        engine.snapshot_path().map_err(failed)?;
        engine.saves.is_scheduled = true;
        return control.reply.status("Background saving scheduled");
    }
    engine.save_in_background().map_err(failed)?;
    control.reply.status("Background saving started")
}

fn lastsave(control: &mut Control, _: Args) -> Outcome {
    control.engine.collect_background_save(false);
    control.reply.send(control.engine.saves.last.time)
}

/// `DEBUG RELOAD`. A server with no `dir` makes the round trip in memory.
pub(super) fn reload(control: &mut Control, mut args: Args) -> Outcome {
    let (engine, should_save) = (&mut *control.engine, !args.flag("NOSAVE"));
    if !args.is_empty() {
        return Err(Error::new("ERR DEBUG RELOAD only supports the NOSAVE option."));
    }
    if should_save && engine.config.snapshots.dir.is_none() {
        engine.load_snapshot(&engine.snapshot()).map_err(io::Error::other).map_err(failed)?;
    } else {
        if should_save {
            engine.save().map_err(failed)?;
        }
        engine.collect_background_save(true);
        engine.snapshot_path().and_then(|path| engine.load_file(&path)).map_err(failed)?;
    }
    engine.saves.last.changes = engine.keyspace.changes();
    control.reply.ok()
}

/// The section `persistence` of `INFO`.
pub(super) fn info(engine: &Engine, fields: &mut Fields) {
    let (saves, now) = (&engine.saves, engine.moment().time);
    fields.add("loading", u8::from(engine.faults.show(State::Loading)));
    fields.add("async_loading", 0);
    fields.add("rdb_changes_since_last_save", engine.unsaved_changes());
    fields.add("rdb_bgsave_in_progress", u8::from(saves.running.is_some()));
    fields.add("rdb_last_save_time", saves.last.time);
    fields.add("rdb_last_bgsave_status", if saves.failure.is_some() { "err" } else { "ok" });
    if let Some((_, cause)) = &saves.failure {
        fields.add("rdb_last_bgsave_error", cause.to_string().replace(['\r', '\n'], " "));
    }
    fields.add("rdb_last_bgsave_time_sec", saves.last_background_seconds.unwrap_or(-1));
    fields.add("rdb_current_bgsave_time_sec", saves.running.map_or(-1, |start| now - start.time));
    fields.add("rdb_saves", saves.attempts);
    fields.add("rdb_last_load_keys_expired", saves.keys_expired);
    fields.add("rdb_last_load_keys_loaded", saves.keys_loaded);
    crate::engine::append_only::info(engine, fields);
}
