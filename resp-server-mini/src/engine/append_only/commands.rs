//! The commands about the append-only file.

use crate::engine::Engine;
use crate::engine::commands::Fields;
use crate::engine::commands::prelude::*;

pub(in crate::engine) const COMMANDS: &[Command] = &[Command::new("bgrewriteaof", bgrewriteaof)];

fn failed(cause: std::io::Error) -> Error {
    format!("ERR {cause}").into()
}

fn bgrewriteaof(control: &mut Control, _: Args) -> Outcome {
    let engine = &mut *control.engine;
    engine.file_folder().map_err(failed)?;
    engine.finish_rewrite(false);
    engine.collect_background_save(false);
    if engine.is_rewriting() {
        return Err(Error::new("ERR Background append only file rewriting already in progress"));
    }
    // A snapshot must not hold half of a transaction, and the disk writes one at a time.
    if control.origin.is_nested() || engine.saves.running.is_some() {
        engine.append_only.rewrites.is_scheduled = true;
        return control.reply.status("Background append only file rewriting scheduled");
    }
    engine.start_rewrite().map_err(failed)?;
    control.reply.status("Background append only file rewriting started")
}

/// `DEBUG LOADAOF`
pub(in crate::engine) fn load_aof(control: &mut Control, _: Args) -> Outcome {
    control.engine.reload_file().map_err(failed)?;
    control.reply.ok()
}

/// Its fields in the section `persistence` of `INFO`.
pub(in crate::engine) fn info(engine: &Engine, fields: &mut Fields) {
    let (state, now) = (&engine.append_only, engine.moment().time);
    let (rewrites, status) = (&state.rewrites, |has_failed| if has_failed { "err" } else { "ok" });
    fields.add("aof_enabled", u8::from(engine.config.append_only.is_enabled));
    fields.add("aof_rewrite_in_progress", u8::from(engine.is_rewriting()));
    fields.add("aof_rewrite_scheduled", u8::from(rewrites.is_scheduled));
    fields.add("aof_last_rewrite_time_sec", rewrites.last_seconds.unwrap_or(-1));
    let running_for = rewrites.running.as_ref().map(|rewrite| now - rewrite.started_at);
    fields.add("aof_current_rewrite_time_sec", running_for.unwrap_or(-1));
    fields.add("aof_last_bgrewrite_status", status(rewrites.failures > 0));
    fields.add("aof_rewrites", rewrites.attempts);
    fields.add("aof_rewrites_consecutive_failures", rewrites.failures);
    fields.add("aof_last_write_status", status(state.failure.is_some()));
    if let Some(open) = &state.open {
        fields.add("aof_current_size", open.size);
        fields.add("aof_base_size", open.base_size);
        fields.add("aof_pending_rewrite", u8::from(rewrites.is_scheduled));
        fields.add("aof_buffer_length", open.buffer.len());
        fields.add("aof_pending_bio_fsync", u8::from(open.syncing.is_some()));
    }
}
