//! The `CLIENT` subcommands about one connection.

use super::prelude::*;
use crate::commands::time::timeout_in_millis;
use crate::engine::sessions::Pause;
use crate::engine::sessions::Replies;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("client|id", id),
    Command::new("client|getname", getname),
    Command::new("client|setname", setname),
    Command::new("client|setinfo", setinfo),
    Command::new("client|capa", capa),
    Command::new("client|reply", reply),
    Command::new("client|no-touch", no_touch),
    Command::new("client|no-evict", no_evict),
    Command::new("client|unblock", unblock),
    Command::new("client|pause", pause),
    Command::new("client|unpause", |control, _| {
        control.engine.sessions.unpause();
        control.reply.ok()
    }),
];

/// A name that cannot break a line of `CLIENT LIST`.
pub(super) fn printable_name(what: &str, name: &[u8]) -> Outcome<String> {
    let name =
        str::from_utf8(name).ok().filter(|name| name.bytes().all(|byte| byte.is_ascii_graphic()));
    let refusal = || format!("ERR {what} cannot contain spaces, newlines or special characters.");
    Ok(name.ok_or_else(refusal)?.into())
}

pub(super) fn on_or_off(args: &mut Args) -> Outcome<bool> {
    match args.keyword().as_deref() {
        Some("ON") => Ok(true),
        Some("OFF") => Ok(false),
        _ => Err(Error::SYNTAX),
    }
}

fn id(control: &mut Control, _: Args) -> Outcome {
    let id = control.client().id;
    control.reply.send(id)
}

fn getname(control: &mut Control, _: Args) -> Outcome {
    let name = control.engine.sessions.clients[control.caller].name.as_str();
    control.reply.send(Some(name).filter(|name| !name.is_empty()))
}

fn setname(control: &mut Control, mut args: Args) -> Outcome {
    control.client().name = printable_name("Client names", args.next()?)?;
    control.reply.ok()
}

fn setinfo(control: &mut Control, mut args: Args) -> Outcome {
    let (attribute, client) = (args.keyword().ok_or(Error::SYNTAX)?, control.client());
    let field = match &*attribute {
        "LIB-NAME" => &mut client.library_name,
        "LIB-VER" => &mut client.library_version,
        _ => return Err(Error::quoting("ERR Unrecognized option '", attribute.sent, "'")),
    };
    *field = printable_name(&String::from_utf8_lossy(attribute.sent), args.next()?)?;
    control.reply.ok()
}

/// Valkey passes over a capability that it does not know.
fn capa(control: &mut Control, capabilities: Args) -> Outcome {
    let is_redirect = |name: &&[u8]| name.eq_ignore_ascii_case(b"redirect");
    control.client().follows_redirects |= capabilities.rest().iter().any(is_redirect);
    control.reply.ok()
}

fn reply(control: &mut Control, mut args: Args) -> Outcome {
    let replies = &mut control.client().replies;
    *replies = match args.keyword().as_deref() {
        Some("ON") => Replies::On,
        Some("OFF") => Replies::Off,
        Some("SKIP") if *replies == Replies::Off => Replies::Off,
        Some("SKIP") => Replies::Skip(2),
        _ => return Err(Error::SYNTAX),
    };
    control.reply.ok()
}

fn no_touch(control: &mut Control, mut args: Args) -> Outcome {
    control.client().no_touch = on_or_off(&mut args)?;
    control.reply.ok()
}

fn no_evict(control: &mut Control, mut args: Args) -> Outcome {
    control.client().no_evict = on_or_off(&mut args)?;
    control.reply.ok()
}

fn pause(control: &mut Control, mut args: Args) -> Outcome {
    let (millis, mode) = (args.next()?, args.keyword());
    if !args.is_empty() {
        return Err(control.bad_subcommand());
    }
    let holds_reads = match mode.as_deref() {
        None | Some("ALL") => true,
        Some("WRITE") => false,
        Some(_) => return Err(Error::new("ERR CLIENT PAUSE mode must be WRITE or ALL")),
    };
    if let Some(end) = timeout_in_millis(millis, control.engine.keyspace.now())? {
        let until = end.saturating_mul(1000).saturating_add(control.engine.now % 1000);
        control.engine.sessions.pause(Pause { until, holds_reads });
    }
    control.reply.ok()
}

fn unblock(control: &mut Control, mut args: Args) -> Outcome {
    let (id, reason) = (args.next()?, args.keyword());
    if !args.is_empty() {
        return Err(control.bad_subcommand());
    }
    let error = match reason.as_deref() {
        None | Some("TIMEOUT") => None,
        Some("ERROR") => Some(Error::new("UNBLOCKED client unblocked via CLIENT UNBLOCK")),
        Some(_) => return Err(Error::new("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")),
    };
    let target = control.engine.sessions.clients.with_id(id.int()?.cast_unsigned());
    control.reply.send(target.is_some_and(|target| control.engine.unblock(target, error)))
}
