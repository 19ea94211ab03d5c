//! The `redis` table, and what there is of `os`.

use std::ops::Deref;

use mlua::{BorrowedBytes, IntoLua, Lua, Result, Table, Value};
use resp_codec::{DoubleText, Protocol};

use super::errors::{Failure, Raised};
use super::native::{Arguments, Library, number};
use super::session::{supervise, with_engine};
use super::{Kind, compat, convert};
use crate::commands::Error;
use crate::compat::feature;
use crate::engine::scripting::cache::sha1_hex;
use crate::keyspace::Readers;
use crate::types::number::seventeen_digits;

const LOG_TARGET: &str = "resp_server_mini::script";
const LOG_LEVELS: [&str; 4] = ["LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"];
const REPLICATION: [(&str, u8); 5] =
    [("REPL_NONE", 0), ("REPL_AOF", 1), ("REPL_SLAVE", 2), ("REPL_REPLICA", 2), ("REPL_ALL", 3)];

/// The part that the top level of a library has too.
pub(super) fn common(lua: &Lua) -> Result<Library<'_>> {
    let packed = |version: &str| {
        version.split('.').fold(0, |high, part| high << 8 | part.parse().unwrap_or(0_u32))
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

pub(super) fn redis(lua: &Lua, kind: Kind) -> Result<Table> {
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
        library = library.with("breakpoint", |_| Ok(false))?.with("debug", |_| Ok(()))?;
        library = library.with("replicate_commands", |_| Ok(true))?;
    }
    Ok(library.into_table())
}

pub(super) fn os(lua: &Lua) -> Result<Table> {
    let clock =
        |args: &Arguments| with_engine(args.lua, |engine| engine.host.stopwatch() as f64 / 1e6);
    Ok(Library::new(lua)?.with("clock", clock)?.into_table())
}

pub(super) fn refuse<T>(why: &'static str) -> Result<T> {
    Err(Raised::reply(Error::new(why)))
}

/// An argument of a command.
enum Word {
    String(BorrowedBytes),
    Number(DoubleText),
    /// With the 17 digits of Redis 6.2.
    LongNumber(String),
}

impl Deref for Word {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::String(bytes) => bytes,
            Self::Number(text) => text.as_bytes(),
            Self::LongNumber(text) => text.as_bytes(),
        }
    }
}

fn words(args: &Arguments) -> std::result::Result<Vec<Word>, Error> {
    if args.len() == 0 {
        return Err(Error::new("ERR Please specify at least one argument for this redis lib call"));
    }
    let word = |value: &Value| match value {
        Value::String(string) => Some(Word::String(string.as_bytes())),
        // Adding 0 takes the sign off -0.
        other if compat(args.lua).has(feature::SHORTEST_DOUBLES) => {
            number(other).map(|number| Word::Number(DoubleText::new(number + 0.0)))
        }
        other => number(other).map(|number| Word::LongNumber(seventeen_digits(number))),
    };
    let words: Option<_> = args.values.iter().map(word).collect();
    words.ok_or(Error::new("ERR Lua redis lib command arguments must be strings or integers"))
}

fn send(args: &Arguments) -> Result<std::result::Result<Value, Failure>> {
    // A command can take far longer than an instruction.
    supervise(args.lua)?;
    let words = match words(args) {
        Ok(words) => words,
        Err(error) => return Ok(Err(Failure { error, is_counted: false })),
    };
    let request: Vec<&[u8]> = words.iter().map(Word::deref).collect();
    match with_engine(args.lua, |engine| engine.call_from_script(&request))? {
        Ok(reply) => convert::read_reply(args.lua, &mut &reply[..]).map(Ok),
        Err(error) => Ok(Err(Failure { error, is_counted: true })),
    }
}

fn call(args: &Arguments) -> Result<Value> {
    send(args)?.map_err(|failure| Raised::Reply(failure).into())
}

fn pcall(args: &Arguments) -> Result<Value> {
    send(args)?.or_else(|failure| failure.into_lua(args.lua))
}

fn acl_check_cmd(args: &Arguments) -> Result<bool> {
    let words = words(args).map_err(Raised::reply)?;
    let request: Vec<&[u8]> = words.iter().map(Word::deref).collect();
    match with_engine(args.lua, |engine| engine.config.commands().lookup(&request))? {
        Ok(command) if command.spec.takes(request.len()) => {
            with_engine(args.lua, |engine| engine.script_may_run(&command.spec, &request))
        }
        Ok(_) => refuse("ERR Wrong number of args for redis.acl_check_cmd()"),
        Err(_) => refuse("ERR Invalid command passed to redis.acl_check_cmd()"),
    }
}

fn setresp(args: &Arguments) -> Result<()> {
    let protocol = match args.integer(1) {
        _ if args.len() != 1 => return refuse("ERR redis.setresp() requires one argument."),
        Ok(2) => Protocol::Resp2,
        Ok(3) => Protocol::Resp3,
        _ => return refuse("ERR RESP version must be 2 or 3."),
    };
    with_engine(args.lua, |engine| {
        engine.scripting.running.iter_mut().for_each(|running| running.protocol = protocol);
    })
}

fn set_repl(args: &Arguments) -> Result<()> {
    match args.integer(1).unwrap_or(0) {
        _ if args.len() != 1 => refuse("ERR redis.set_repl() requires one argument."),
        bits @ 0..=3 => with_engine(args.lua, |engine| {
            engine.keyspace.effects.readers =
                Readers { file: bits & 1 != 0, replicas: bits & 2 != 0 };
        }),
        _ => refuse(
            "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.",
        ),
    }
}

fn sha1hex(args: &Arguments) -> Result<String> {
    if args.len() != 1 {
        return refuse("ERR wrong number of arguments");
    }
    Ok(args.string(1).map_or_else(|_| sha1_hex(b""), |text| sha1_hex(&text.as_bytes())))
}

fn only_string(args: &Arguments) -> Option<BorrowedBytes> {
    args.get(1).as_string().filter(|_| args.len() == 1).map(|text| text.as_bytes())
}

const NOT_ONE_STRING: &str = "ERR wrong number or type of arguments";

fn status_reply(args: &Arguments) -> Result<Value> {
    match only_string(args) {
        Some(_) => convert::tagged(args.lua, "ok", args.get(1)),
        None => convert::tagged(args.lua, "err", NOT_ONE_STRING),
    }
}

/// The first of several words is the error's code.
fn error_reply(args: &Arguments) -> Result<Value> {
    let Some(text) = only_string(args) else {
        return convert::tagged(args.lua, "err", NOT_ONE_STRING);
    };
    if !compat(args.lua).has(feature::LUA_ERROR_CODES) {
        return convert::tagged(args.lua, "err", args.get(1));
    }
    let text = text.strip_prefix(b"-").unwrap_or(&text);
    let error = Error::quoting(if text.contains(&b' ') { "" } else { "ERR " }, text, "");
    let mut text = error.text();
    while let [rest @ .., b'\r' | b'\n'] = text {
        text = rest;
    }
    convert::tagged(args.lua, "err", args.lua.create_string(text)?)
}

fn log(args: &Arguments) -> Result<()> {
    let level = match args.integer(1) {
        _ if args.len() < 2 => return refuse("ERR redis.log() requires two arguments or more."),
        Ok(level @ 0..=3) => level,
        Ok(_) => return refuse("ERR Invalid log level."),
        Err(_) => return refuse("ERR First argument must be a number (log level)."),
    };
    let words = (2..=args.len()).filter_map(|position| args.string(position).ok());
    let text = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    match level {
        0 => tracing::trace!(target: LOG_TARGET, ?text),
        1 => tracing::debug!(target: LOG_TARGET, ?text),
        2 => tracing::info!(target: LOG_TARGET, ?text),
        _ => tracing::warn!(target: LOG_TARGET, ?text),
    }
    Ok(())
}
