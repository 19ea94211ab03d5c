//! Replies as Lua values, and Lua values as replies.

use mlua::{IntoLua, Lua, Result, Table, Value};
use resp_codec::{Limits, Protocol, Token};

use super::MAX_DEPTH;
use super::errors::{Failure, Raised};
use super::native::{each_pair, number, truncate, until_nul};
use super::session::{Pace, with_engine};
use crate::commands::{Error, Reply};
use crate::compat::feature;

pub(super) fn strings(lua: &Lua, strings: &[&[u8]]) -> Result<Table> {
    let table = lua.create_table_with_capacity(strings.len(), 0)?;
    for (position, string) in (1..).zip(strings) {
        table.raw_seti(position, lua.create_string(string)?)?;
    }
    Ok(table)
}

/// A table of one field, which is how Lua holds the types that it lacks.
pub(super) fn tagged(lua: &Lua, tag: &str, value: impl IntoLua) -> Result<Value> {
    lua.create_table_from([(tag, value)]).map(Value::Table)
}

/// Takes one of the engine's own replies off the front of `bytes`.
pub(super) fn read_reply(lua: &Lua, bytes: &mut &[u8]) -> Result<Value> {
    let limits = Limits::default().max_bulk_len(usize::MAX);
    let Some((token, len)) = Token::parse(bytes, limits).map_err(mlua::Error::external)? else {
        return Ok(Value::Boolean(false));
    };
    *bytes = &bytes[len..];
    match token {
        Token::Integer(integer) => Ok(Value::Number(integer as f64)),
        Token::Bulk(string) => lua.create_string(string).map(Value::String),
        Token::Simple(text) => tagged(lua, "ok", lua.create_string(text)?),
        Token::Error(text) | Token::BlobError(text) => {
            Failure { error: text.to_vec().into(), is_counted: true }.into_lua(lua)
        }
        Token::NullBulk | Token::NullArray => Ok(Value::Boolean(false)),
        Token::Boolean(truth) => Ok(Value::Boolean(truth)),
        Token::Double(double) => tagged(lua, "double", double),
        Token::BigNumber(digits) => tagged(lua, "big_number", lua.create_string(digits)?),
        Token::Verbatim { format, text } => {
            let fields =
                [("string", lua.create_string(text)?), ("format", lua.create_string(format)?)];
            tagged(lua, "verbatim_string", lua.create_table_from(fields)?)
        }
        Token::Array(len) | Token::Push(len) => {
            let table = lua.create_table_with_capacity(len, 0)?;
            (1..=len).try_for_each(|position| table.raw_seti(position, read_reply(lua, bytes)?))?;
            Ok(Value::Table(table))
        }
        Token::Set(len) => {
            let table = lua.create_table()?;
            (0..len).try_for_each(|_| table.raw_set(read_reply(lua, bytes)?, true))?;
            tagged(lua, "set", table)
        }
        Token::Map(pairs) => {
            let table = lua.create_table()?;
            for _ in 0..pairs {
                table.raw_set(read_reply(lua, bytes)?, read_reply(lua, bytes)?)?;
            }
            tagged(lua, "map", table)
        }
        Token::Attribute(pairs) => {
            (0..2 * pairs).try_for_each(|_| read_reply(lua, bytes).map(drop))?;
            read_reply(lua, bytes)
        }
        _ => Ok(Value::Nil),
    }
}

/// Writes what a script has returned, unless that is an error.
pub(super) fn write_reply(
    lua: &Lua,
    value: &Value,
    reply: &mut Reply,
) -> Result<std::result::Result<(), Failure>> {
    if let Value::Table(table) = value
        && let Some(failure) = Failure::of_table(table)?
    {
        return Ok(Err(failure));
    }
    let protocol = with_engine(lua, |engine| Some(engine.scripting.running.as_ref()?.protocol))?;
    let has_booleans = protocol == Some(Protocol::Resp3);
    Writer { reply, has_booleans, pace: Pace::new(lua) }.value(value, 0).map(Ok)
}

/// It reads tables raw, so no code of the script's runs.
struct Writer<'a> {
    reply: &'a mut Reply,
    /// Whether the script has asked for RESP3.
    has_booleans: bool,
    pace: Pace<'a>,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        // Tables may share their parts, so a reply can be far larger than the script's memory.
        self.reply.make_room(1).map_err(Raised::reply)?;
        self.pace.step()?;
        match value {
            Value::String(string) => self.reply.put(&string.as_bytes()[..]),
            Value::Boolean(truth) if self.has_booleans => self.reply.encoder().boolean(*truth),
            Value::Boolean(true) => self.reply.put(true),
            Value::Table(_) if depth == MAX_DEPTH => {
                self.reply.error(&Error::new("ERR reached lua stack limit"));
            }
            Value::Table(table) if self.scalar(table)? => {}
            Value::Table(table) => self.aggregate(table, depth + 1)?,
            other => self.reply.put(number(other).map(truncate)),
        }
        Ok(())
    }

    /// Writes a table that stands for one value, and says whether it does.
    fn scalar(&mut self, table: &Table) -> Result<bool> {
        if let Some(Failure { error, is_counted }) = Failure::of_table(table)? {
            if !is_counted {
                with_engine(self.pace.lua, |engine| engine.stats.count_error(&error))?;
            }
            self.reply.error(&error);
        } else if let Value::String(text) = table.raw_get("ok")? {
            let text = text.as_bytes();
            self.reply.encoder().simple(until_nul(&text));
        } else if let Some(double) = number(&table.raw_get("double")?) {
            self.reply.put(double);
        } else if !self.reply.compat.has(feature::LUA_RESP3_STRINGS) {
            return Ok(false);
        } else if let Value::String(digits) = table.raw_get("big_number")? {
            let on_one_line = |&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte };
            let digits: Vec<u8> = digits.as_bytes().iter().map(on_one_line).collect();
            self.reply.encoder().big_number(&digits);
        } else if let Value::Table(verbatim) = table.raw_get("verbatim_string")?
            && let Value::String(name) = verbatim.raw_get("format")?
            && let Value::String(text) = verbatim.raw_get("string")?
        {
            let mut format = *b"   ";
            format.iter_mut().zip(name.as_bytes().iter()).for_each(|(to, from)| *to = *from);
            self.reply.encoder().verbatim(format, &text.as_bytes());
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn aggregate(&mut self, table: &Table, depth: usize) -> Result<()> {
        if let Value::Table(map) = table.raw_get("map")? {
            self.reply.map(map.pairs::<Value, Value>().count());
            each_pair(&map, |key, value| {
                self.value(&key, depth)?;
                self.value(&value, depth)
            })
        } else if let Value::Table(set) = table.raw_get("set")? {
            self.reply.set(set.pairs::<Value, Value>().count());
            each_pair(&set, |member, _| self.value(&member, depth))
        } else {
            self.reply.array(table.sequence_values::<Value>().count());
            table.sequence_values().try_for_each(|element| self.value(&element?, depth))
        }
    }
}
