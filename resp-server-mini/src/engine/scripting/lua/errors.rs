//! Errors on their way from Rust into Lua, and from Lua to the client.
//!
//! mlua raises an error from Rust as a userdata. It becomes the string or the table that Redis
//! would have raised where it is caught: in [`plain`] or in [`Failure::raised`].

use std::fmt;

use mlua::{IntoLua, Lua, RegistryKey, Table, Value};

use super::compat;
use super::native::Arguments;
use super::session::Session;
use crate::commands::Error;
use crate::compat::feature;

/// The chunk name of the sandbox's own Lua functions, which errors do not mention.
pub(super) const GLUE: &str = "=sandbox";
/// Marks an error table whose error is in `INFO`'s counts already.
const IS_COUNTED: &str = "ignore_error_stats_update";

/// An error reply.
#[derive(Clone, Debug)]
pub(in crate::engine::scripting) struct Failure {
    pub(in crate::engine::scripting) error: Error,
    /// Whether it is in `INFO`'s counts already, as a command's error is.
    pub(in crate::engine::scripting) is_counted: bool,
}

/// What a function in Rust raises.
#[derive(Debug)]
pub(super) enum Raised {
    /// A string.
    Message(Vec<u8>),
    /// A table with the field `err`.
    Reply(Failure),
    /// Whatever a script's function raised when Rust called it.
    Value(RegistryKey),
}

/// A line of a script.
pub(super) struct Place {
    source: String,
    short_source: String,
    line: usize,
}

impl Raised {
    pub(super) fn reply(error: Error) -> mlua::Error {
        Self::Reply(Failure { error, is_counted: false }).into()
    }

    /// A message behind the place that the running function was called from, as Lua's own are.
    pub(super) fn message(lua: &Lua, text: impl AsRef<[u8]>) -> mlua::Error {
        let is_glue = lua.inspect_stack(1, |frame| frame.source().source.as_deref() == Some(GLUE));
        let place = Place::at(lua, if is_glue == Some(true) { 2 } else { 1 }).flatten();
        let prefix = place.map(|place| place.prefix()).unwrap_or_default();
        Self::Message([prefix.as_bytes(), text.as_ref()].concat()).into()
    }
}

impl From<Raised> for mlua::Error {
    fn from(raised: Raised) -> Self {
        Self::external(raised)
    }
}

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Message(text) => text.escape_ascii().fmt(f),
            Self::Reply(failure) => failure.error.text().escape_ascii().fmt(f),
            Self::Value(_) => f.write_str("an error in a callback"),
        }
    }
}

impl std::error::Error for Raised {}

impl Place {
    /// `None` past the end of the stack, and `Some(None)` for a frame that is not the script's.
    fn at(lua: &Lua, level: usize) -> Option<Option<Self>> {
        lua.inspect_stack(level, |frame| {
            let (names, line) = (frame.source(), frame.current_line()?);
            let source = names.source.filter(|source| source != GLUE)?.into_owned();
            Some(Self { source, short_source: names.short_src?.into_owned(), line })
        })
    }

    fn prefix(&self) -> String {
        format!("{}:{}: ", self.short_source, self.line)
    }
}

/// The text of an error from mlua, as Lua would have it.
pub(super) fn message(error: &mlua::Error) -> Vec<u8> {
    match (error.downcast_ref(), error) {
        (Some(Raised::Message(text)), _) => text.clone(),
        (Some(Raised::Reply(failure)), _) => failure.error.text().to_vec(),
        (_, mlua::Error::CallbackError { cause, .. }) => message(cause),
        (_, mlua::Error::MemoryError(_)) => b"not enough memory".into(),
        (_, mlua::Error::SyntaxError { message: text, .. } | mlua::Error::RuntimeError(text)) => {
            text.split("\nstack traceback:").next().unwrap_or_default().into()
        }
        (_, other) => other.to_string().into(),
    }
}

pub(super) fn reply(context: &str, error: &mlua::Error) -> Error {
    Error::quoting(&format!("ERR {context}"), &message(error), "")
}

/// The message handler of a whole run. It notes the script's line, while there still is a stack.
pub(super) fn locate(args: &Arguments) -> mlua::Result<Value> {
    let place = (1..).map_while(|level| Place::at(args.lua, level)).flatten().next();
    Session::of(args.lua).failed_at.set(place);
    Ok(args.get(1).clone())
}

/// An error as a script that has caught it should see it.
pub(super) fn plain(lua: &Lua, raised: &Value) -> mlua::Result<Value> {
    let Value::Error(error) = raised else { return Ok(raised.clone()) };
    match error.downcast_ref() {
        Some(Raised::Reply(failure)) => failure.clone().into_lua(lua),
        Some(Raised::Value(key)) => {
            lua.expire_registry_values();
            lua.registry_value(key)
        }
        _ => lua.create_string(message(error)).map(Value::String),
    }
}

impl Failure {
    /// The error that a table stands for, if it has a string called `err`.
    pub(super) fn of_table(table: &Table) -> mlua::Result<Option<Self>> {
        let Value::String(text) = table.raw_get("err")? else { return Ok(None) };
        let error = Error::quoting("", &text.as_bytes(), "");
        Ok(Some(Self { error, is_counted: table.raw_get(IS_COUNTED)? }))
    }

    /// The error for a value that a script raised and did not catch.
    pub(super) fn raised(lua: &Lua, value: Value) -> mlua::Result<Self> {
        let text = match value {
            Value::Error(error) => match error.downcast_ref() {
                Some(Raised::Value(key)) => return Self::raised(lua, lua.registry_value(key)?),
                _ => return Ok(Self::from(&*error)),
            },
            Value::Table(table) => match Self::of_table(&table)? {
                Some(failure) => return Ok(failure),
                None => b"unknown error".to_vec(),
            },
            Value::Nil | Value::Boolean(_) => value.to_string()?.into(),
            other => match lua.coerce_string(other.clone())? {
                Some(text) => text.as_bytes().to_vec(),
                None => other.to_string()?.into(),
            },
        };
        Ok(Self { error: Error::quoting("ERR ", &text, ""), is_counted: false })
    }

    /// Adds the script's name and the line that it failed at.
    pub(super) fn located(self, lua: &Lua, name: &str) -> Self {
        if !compat(lua).has(feature::LUA_ERROR_CODES) {
            let (before, cause) =
                (format!("ERR Error running script (call to f_{name}): "), self.error.text());
            let error = Error::quoting(&before, cause.strip_prefix(b"ERR ").unwrap_or(cause), "");
            return Self { error, is_counted: false };
        }
        let suffix = match Session::of(lua).failed_at.take() {
            Some(Place { source, line, .. }) => format!(" script: {name}, on {source}:{line}."),
            None => format!(" script: {name}."),
        };
        Self { error: Error::quoting("", self.error.text(), &suffix), ..self }
    }
}

impl From<&mlua::Error> for Failure {
    fn from(error: &mlua::Error) -> Self {
        match error.downcast_ref() {
            Some(Raised::Reply(failure)) => failure.clone(),
            _ => Self { error: reply("", error), is_counted: false },
        }
    }
}

impl IntoLua for Failure {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        let table = lua.create_table_from([("err", lua.create_string(self.error.text())?)])?;
        if self.is_counted {
            table.raw_set(IS_COUNTED, true)?;
        }
        Ok(Value::Table(table))
    }
}
