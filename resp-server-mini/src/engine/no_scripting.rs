//! What stands in for scripting when the feature `lua` is off.

use super::Engine;
use super::commands::Handler;
use super::commands::prelude::*;
use crate::rdb;

pub(super) const FAMILY: Family<Handler> = Family {
    group: Group::Scripting,
    commands: &[&[
        Command::new("eval", -3, NONE, refuse),
        Command::new("eval_ro", -3, MODERN, refuse),
        Command::new("evalsha", -3, NONE, refuse),
        Command::new("evalsha_ro", -3, MODERN, refuse),
        Command::new("fcall", -3, MODERN, refuse),
        Command::new("fcall_ro", -3, MODERN, refuse),
        Command::new("function", -2, MODERN | MAY_WRITE, function),
        Command::new("script", -2, NONE, refuse),
    ]],
};

fn needs_lua(what: &str) -> Error {
    format!("ERR {what} needs the feature 'lua', which this server was built without").into()
}

fn refuse(control: &mut Control, _: Args) -> Outcome {
    Err(needs_lua(&control.name.to_uppercase()))
}

/// Restoring no libraries needs no Lua. resp-client does it to mark its place ahead of a `WAIT`.
fn function(control: &mut Control, args: Args) -> Outcome {
    let restores_nothing = matches!(control.request, [_, verb, payload]
        if verb.eq_ignore_ascii_case(b"restore")
            && rdb::restore_libraries(payload).is_ok_and(|sources| sources.is_empty()));
    if !restores_nothing {
        return refuse(control, args);
    } else if control.engine.primary().is_some()
        && !control.engine.sessions.clients[control.caller].is_primary
    {
        return Err(Error::READ_ONLY);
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
