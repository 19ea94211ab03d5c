//! Errors on their way from Rust into Lua, and from Lua to the client.
//!
//! In Lua an error reply is a table with the field `err`, and any other error is a string.

use super::compat;
use super::session::Session;
use crate::commands::Error;
use crate::compat::feature;
use crate::structures::lua::{self, Activation, Result, Stack, Table, Value};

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

/// A line of a script.
pub(super) struct Place {
    source: String,
    short_source: String,
    line: usize,
}

impl Place {
    /// `None` for a call that is not in the script's own code.
    pub(super) fn of(Activation { source, short_source, line, .. }: Activation) -> Option<Self> {
        (source != GLUE).then_some(Self { source, short_source, line: line? })
    }

    pub(super) fn prefix(&self) -> String {
        format!("{}:{}: ", self.short_source, self.line)
    }
}

/// Raises an error reply that is not a command's.
pub(super) fn refusal(lua: &Stack, error: Error) -> lua::Error {
    Failure { error, is_counted: false }.raise(lua)
}

/// The reply for an error of Lua's that has no value.
pub(super) fn plain_reply(context: &str, error: lua::Error) -> Error {
    format!("ERR {context}{}", error.text()).into()
}

/// The reply for an error whose value, if it has one, is a message.
pub(super) fn reply(lua: &Stack, context: &str, error: lua::Error) -> Error {
    match lua.catch(error) {
        Ok(Value::String(text)) => Error::quoting(&format!("ERR {context}"), &text, ""),
        _ => plain_reply(context, error),
    }
}

/// The message handler of a whole run, and of a script's function that Rust calls. It notes the
/// script's line while there still is a stack, unless a handler further in has done so.
pub(super) fn locate(lua: &Stack) -> Result<()> {
    let find = || (1..u16::MAX).map_while(|level| lua.activation(level)).find_map(Place::of);
    let failed_at = &Session::of(lua).failed_at;
    failed_at.set(failed_at.take().or_else(find));
    lua.give(lua.arg(1))
}

impl Failure {
    /// The error that a table stands for, if it has a string called `err`.
    pub(super) fn of_table(table: &Table) -> Result<Option<Self>> {
        let Value::String(text) = table.get("err")? else { return Ok(None) };
        let error = Error::quoting("", &text, "");
        Ok(Some(Self { error, is_counted: table.get(IS_COUNTED)?.is_true() }))
    }

    pub(super) fn to_table<'a>(&self, lua: &'a Stack) -> Result<Table<'a>> {
        let table = lua.create_table(0, 1)?;
        table.set("err", lua.create_string(self.error.text())?)?;
        if self.is_counted {
            table.set(IS_COUNTED, true)?;
        }
        Ok(table)
    }

    pub(super) fn raise(&self, lua: &Stack) -> lua::Error {
        self.to_table(lua).map_or_else(|error| error, |table| lua.throw(table))
    }

    /// The reply for an error that nothing has caught.
    pub(super) fn uncaught(lua: &Stack, error: lua::Error) -> Self {
        lua.catch(error).and_then(|value| Self::of_value(lua, value)).unwrap_or_else(Self::from)
    }

    fn of_value(lua: &Stack, value: Value) -> Result<Self> {
        let text = match value {
            Value::Table(table) => match Self::of_table(&table)? {
                Some(failure) => return Ok(failure),
                None => b"unknown error".to_vec(),
            },
            Value::Nil => b"nil".to_vec(),
            Value::Boolean(truth) => truth.to_string().into(),
            other => match lua.coerce_string(other.clone())? {
                Some(text) => text.to_vec(),
                None => format!("{}: {:p}", other.type_name(), other.address()).into(),
            },
        };
        Ok(Self { error: Error::quoting("ERR ", &text, ""), is_counted: false })
    }

    /// Adds the script's name and the line that it failed at.
    pub(super) fn located(self, lua: &Stack, name: &str) -> Self {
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

impl From<lua::Error> for Failure {
    fn from(error: lua::Error) -> Self {
        Self { error: plain_reply("", error), is_counted: false }
    }
}
