//! What stands in for scripting when the feature `lua` is off.

use super::Engine;
use super::commands::Handler;
use super::commands::prelude::*;
use crate::rdb;

pub(super) const FAMILY: Family<Handler> = &[&[
    Command::new("eval", refuse),
    Command::new("eval_ro", refuse),
    Command::new("evalsha", refuse),
    Command::new("evalsha_ro", refuse),
    Command::new("fcall", refuse),
    Command::new("fcall_ro", refuse),
    Command::new("function|delete", refuse),
    Command::new("function|dump", refuse),
    Command::new("function|flush", refuse),
    Command::new("function|kill", refuse),
    Command::new("function|list", refuse),
    Command::new("function|load", refuse),
    Command::new("function|restore", restore),
    Command::new("function|stats", refuse),
    Command::new("script|debug", refuse),
    Command::new("script|exists", refuse),
    Command::new("script|flush", refuse),
    Command::new("script|kill", refuse),
    Command::new("script|load", refuse),
    Command::new("script|show", refuse),
]];

fn needs_lua(what: &str) -> Error {
    format!("ERR {what} needs the feature 'lua', which this server was built without").into()
}

fn refuse(control: &mut Control, _: Args) -> Outcome {
    Err(needs_lua(&control.spec.name.replace('|', " ").to_uppercase()))
}

/// Restoring no libraries needs no Lua. resp-client does it to mark its place ahead of a `WAIT`.
fn restore(control: &mut Control, args: Args) -> Outcome {
    let restores_nothing = matches!(control.request, [_, _, payload] if rdb::restore_libraries(payload, control.reply.compat).is_ok_and(|sources| sources.is_empty()));
    if !restores_nothing {
        return refuse(control, args);
    }
    control.engine.keyspace.count_change();
    control.reply.ok()
}

#[derive(Default)]
pub(super) struct Scripting {}

impl Scripting {
    pub(super) fn is_running(&self) -> bool {
        false
    }

    pub(super) fn memory_fields(&self) -> [(&'static str, usize); 0] {
        []
    }
}

impl Engine {
    pub(super) fn check_no_script_runs(&self) -> Outcome {
        Ok(())
    }

    pub(crate) fn library_sources(&self) -> Vec<&[u8]> {
        Vec::new()
    }

    pub(crate) fn replace_libraries(&mut self, sources: &[Vec<u8>]) -> Outcome {
        if sources.is_empty() { Ok(()) } else { Err(needs_lua("a library of functions")) }
    }
}
