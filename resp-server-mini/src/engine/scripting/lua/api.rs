//! The `redis` table, and what there is of `os`.

use resp_codec::{DoubleText, Protocol};
use smallvec::SmallVec;

use super::errors::{Failure, refusal};
use super::native::Library;
use super::session::{supervise_at, with_engine, with_scratch};
use super::{Kind, compat, convert};
use crate::commands::{Error, Outcome};
use crate::compat::feature;
use crate::engine::scripting::cache::sha1_hex;
use crate::keyspace::Readers;
use crate::structures::lua::{LuaString, Result, Stack, Table, Value};
use crate::types::number::seventeen_digits;

/// A command with up to this many arguments takes no allocation.
const USUAL_WORDS: usize = 12;
const LOG_TARGET: &str = "resp_server_mini::script";
const LOG_LEVELS: [&str; 4] = ["LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"];
const REPLICATION: [(&str, i32); 5] =
    [("REPL_NONE", 0), ("REPL_AOF", 1), ("REPL_SLAVE", 2), ("REPL_REPLICA", 2), ("REPL_ALL", 3)];

/// The part that the top level of a library has too.
pub(super) fn common(lua: &Stack) -> Result<Library<'_>> {
    let packed = |version: &str| {
        version.split('.').fold(0, |high, part| high << 8 | part.parse().unwrap_or(0_i32))
    };
    let (compat, mut library) = (compat(lua), Library::new(lua)?.with("log", log)?);
    for (level, name) in LOG_LEVELS.into_iter().enumerate() {
        library = library.constant(name, level)?;
    }
    if compat.has(feature::LUA_INTROSPECTION) {
        library = library
            .constant("REDIS_VERSION", compat.redis_version())?
            .constant("REDIS_VERSION_NUM", packed(compat.redis_version()))?;
    }
    if compat.has(feature::VALKEY) {
        library = library
            .constant("SERVER_NAME", compat.product())?
            .constant("VALKEY_VERSION", compat.version())?
            .constant("VALKEY_VERSION_NUM", packed(compat.version()))?;
    }
    Ok(library)
}

pub(super) fn redis(lua: &Stack, kind: Kind) -> Result<Table<'_>> {
    let mut library = common(lua)?
        .with("call", call)?
        .with("pcall", pcall)?
        .with("setresp", setresp)?
        .with("sha1hex", sha1hex)?
        .with("error_reply", error_reply)?
        .with("status_reply", status_reply)?
        .with("set_repl", set_repl)?;
    for (name, targets) in REPLICATION {
        library = library.constant(name, targets)?;
    }
    if compat(lua).has(feature::LUA_INTROSPECTION) {
        library = library.with("acl_check_cmd", acl_check_cmd)?;
    }
    if kind == Kind::Script {
        // What Redis answers when the debugger is off.
        library = library.with("breakpoint", |lua| lua.give(false))?.with("debug", |_| Ok(()))?;
        library = library.with("replicate_commands", |lua| lua.give(true))?;
    }
    Ok(library.table)
}

pub(super) fn os(lua: &Stack) -> Result<Table<'_>> {
    let clock =
        |lua: &Stack| lua.give(with_engine(lua, |engine| engine.host.stopwatch() as f64 / 1e6)?);
    Ok(Library::new(lua)?.with("clock", clock)?.table)
}

pub(super) fn refuse<T>(lua: &Stack, why: &'static str) -> Result<T> {
    Err(refusal(lua, Error::new(why)))
}

/// Gives `work` the arguments as a request, unless they cannot be one.
#[inline]
fn with_request<R>(lua: &Stack, work: impl FnOnce(&[&[u8]]) -> R) -> Outcome<R> {
    const MISTYPED: Error =
        Error::new("ERR Lua redis lib command arguments must be strings or integers");
    if lua.arg_count() == 0 {
        return Err(Error::new("ERR Please specify at least one argument for this redis lib call"));
    }
    // Numbers are spelled one behind another, and take their places once all of them are.
    let mut digits = SmallVec::<[u8; 64]>::new();
    let mut request = SmallVec::<[&[u8]; USUAL_WORDS]>::new();
    let mut numbers = SmallVec::<[_; 4]>::new();
    for position in 1..=lua.arg_count() {
        let string = lua.arg_bytes(position);
        if string.is_none() {
            let (number, start) = (lua.arg(position).as_number().ok_or(MISTYPED)?, digits.len());
            match compat(lua).has(feature::SHORTEST_DOUBLES) {
                // Adding 0 takes the sign off -0.
                true => digits.extend_from_slice(DoubleText::new(number + 0.0).as_bytes()),
                false => digits.extend_from_slice(seventeen_digits(number).as_bytes()),
            }
            numbers.push((request.len(), start..digits.len()));
        }
        request.push(string.unwrap_or_default());
    }
    for (place, range) in &numbers {
        request[*place] = &digits[range.clone()];
    }
    Ok(work(&request))
}

/// Runs a command and gives its reply as a result, unless that is an error.
fn send(lua: &Stack) -> Result<Option<Failure>> {
    // A command can take far longer than an instruction, and the last one has read the time.
    supervise_at(lua, |engine| engine.lap)?;
    with_scratch(lua, |reply| {
        let sent = with_request(lua, |request| {
            with_engine(lua, |engine| engine.call_from_script(request, reply))
        });
        match sent {
            Err(error) => Ok(Some(Failure { error, is_counted: false })),
            Ok(outcome) => match outcome? {
                Err(error) => Ok(Some(Failure { error, is_counted: true })),
                Ok(()) => lua.give(convert::read_reply(lua, &mut &reply[..])?).map(|()| None),
            },
        }
    })
}

fn call(lua: &Stack) -> Result<()> {
    send(lua)?.map_or(Ok(()), |failure| Err(failure.raise(lua)))
}

fn pcall(lua: &Stack) -> Result<()> {
    send(lua)?.map_or(Ok(()), |failure| lua.give(failure.to_table(lua)?))
}

fn acl_check_cmd(lua: &Stack) -> Result<()> {
    let check = |request: &[&[u8]]| match with_engine(lua, |engine| {
        engine.config.commands().lookup(request)
    })? {
        Ok(command) if command.spec.takes(request.len()) => {
            lua.give(with_engine(lua, |engine| engine.script_may_run(&command.spec, request))?)
        }
        Ok(_) => refuse(lua, "ERR Wrong number of args for redis.acl_check_cmd()"),
        Err(_) => refuse(lua, "ERR Invalid command passed to redis.acl_check_cmd()"),
    };
    with_request(lua, check).map_err(|error| refusal(lua, error))?
}

fn setresp(lua: &Stack) -> Result<()> {
    let protocol = match lua.integer_arg(1) {
        _ if lua.arg_count() != 1 => {
            return refuse(lua, "ERR redis.setresp() requires one argument.");
        }
        Ok(2) => Protocol::Resp2,
        Ok(3) => Protocol::Resp3,
        _ => return refuse(lua, "ERR RESP version must be 2 or 3."),
    };
    with_engine(lua, |engine| {
        engine.scripting.running.iter_mut().for_each(|running| running.protocol = protocol);
    })
}

fn set_repl(lua: &Stack) -> Result<()> {
    match lua.integer_arg(1).unwrap_or(0) {
        _ if lua.arg_count() != 1 => refuse(lua, "ERR redis.set_repl() requires one argument."),
        bits @ 0..=3 => with_engine(lua, |engine| {
            engine.keyspace.effects.readers =
                Readers { file: bits & 1 != 0, replicas: bits & 2 != 0 };
        }),
        _ => refuse(
            lua,
            "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.",
        ),
    }
}

fn sha1hex(lua: &Stack) -> Result<()> {
    if lua.arg_count() != 1 {
        return refuse(lua, "ERR wrong number of arguments");
    }
    lua.give_string(sha1_hex(lua.coerce_string(lua.arg(1))?.as_deref().unwrap_or_default()))
}

fn only_string(lua: &Stack) -> Option<LuaString<'_>> {
    match lua.arg(1) {
        Value::String(text) if lua.arg_count() == 1 => Some(text),
        _ => None,
    }
}

const NOT_ONE_STRING: &str = "ERR wrong number or type of arguments";

fn status_reply(lua: &Stack) -> Result<()> {
    lua.give(match only_string(lua) {
        Some(text) => convert::tagged(lua, "ok", text)?,
        None => convert::tagged(lua, "err", NOT_ONE_STRING)?,
    })
}

/// The first of several words is the error's code.
fn error_reply(lua: &Stack) -> Result<()> {
    let Some(text) = only_string(lua) else {
        return lua.give(convert::tagged(lua, "err", NOT_ONE_STRING)?);
    };
    if !compat(lua).has(feature::LUA_ERROR_CODES) {
        return lua.give(convert::tagged(lua, "err", text)?);
    }
    let text = text.strip_prefix(b"-").unwrap_or(&text);
    let error = Error::quoting(if text.contains(&b' ') { "" } else { "ERR " }, text, "");
    let mut text = error.text();
    while let [rest @ .., b'\r' | b'\n'] = text {
        text = rest;
    }
    lua.give(convert::tagged(lua, "err", lua.create_string(text)?)?)
}

fn log(lua: &Stack) -> Result<()> {
    let level = match lua.integer_arg(1) {
        _ if lua.arg_count() < 2 => {
            return refuse(lua, "ERR redis.log() requires two arguments or more.");
        }
        Ok(level @ 0..=3) => level,
        Ok(_) => return refuse(lua, "ERR Invalid log level."),
        Err(_) => return refuse(lua, "ERR First argument must be a number (log level)."),
    };
    let words = (2..=lua.arg_count()).filter_map(|position| lua.string_arg(position).ok());
    let text =
        words.map(|word| String::from_utf8_lossy(&word).into_owned()).collect::<Vec<_>>().join(" ");
    match level {
        0 => tracing::trace!(target: LOG_TARGET, ?text),
        1 => tracing::debug!(target: LOG_TARGET, ?text),
        2 => tracing::info!(target: LOG_TARGET, ?text),
        _ => tracing::warn!(target: LOG_TARGET, ?text),
    }
    Ok(())
}
