//! Replies as Lua values, and Lua values as replies.

use resp_codec::{Limits, Protocol, Token};

use super::MAX_DEPTH;
use super::errors::{Failure, refusal};
use super::native::{Indexes, truncate, until_nul};
use super::session::{Pace, with_engine};
use crate::commands::{Error, Reply};
use crate::compat::feature;
use crate::structures::lua::{Push, Result, Stack, Table, Value};

pub(super) fn strings<'a>(lua: &'a Stack, strings: &[&[u8]]) -> Result<Table<'a>> {
    let table = lua.create_table(strings.len(), 0)?;
    for (position, string) in (1_usize..).zip(strings) {
        table.set(position, lua.create_string(string)?)?;
    }
    Ok(table)
}

/// A table of one field, which is how Lua holds the types that it lacks.
pub(super) fn tagged<'a>(lua: &'a Stack, tag: &str, value: impl Push) -> Result<Value<'a>> {
    let table = lua.create_table(0, 1)?;
    table.set(tag, value).map(|()| Value::Table(table))
}

/// Takes one of the engine's own replies off the front of `bytes`.
pub(super) fn read_reply<'a>(lua: &'a Stack, bytes: &mut &[u8]) -> Result<Value<'a>> {
    let limits = Limits::default().max_bulk_len(usize::MAX);
    let Some((token, len)) =
        Token::parse(bytes, limits).map_err(|error| lua.error(error.to_string()))?
    else {
        return Ok(Value::Boolean(false));
    };
    *bytes = &bytes[len..];
    match token {
        Token::Integer(integer) => Ok(Value::Number(integer as f64)),
        Token::Bulk(string) => lua.create_string(string).map(Value::String),
        Token::Simple(text) => tagged(lua, "ok", lua.create_string(text)?),
        Token::Error(text) | Token::BlobError(text) => {
            Failure { error: text.to_vec().into(), is_counted: true }
                .to_table(lua)
                .map(Value::Table)
        }
        Token::NullBulk | Token::NullArray => Ok(Value::Boolean(false)),
        Token::Boolean(truth) => Ok(Value::Boolean(truth)),
        Token::Double(double) => tagged(lua, "double", double),
        Token::BigNumber(digits) => tagged(lua, "big_number", lua.create_string(digits)?),
        Token::Verbatim { format, text } => {
            let fields = lua.create_table(0, 2)?;
            fields.set("string", lua.create_string(text)?)?;
            fields.set("format", lua.create_string(format)?)?;
            tagged(lua, "verbatim_string", fields)
        }
        Token::Array(len) | Token::Push(len) => {
            let table = lua.create_table(len, 0)?;
            (1..=len).try_for_each(|position| table.set(position, read_reply(lua, bytes)?))?;
            Ok(Value::Table(table))
        }
        Token::Set(len) => {
            let table = lua.create_table(0, 0)?;
            (0..len).try_for_each(|_| table.set(read_reply(lua, bytes)?, true))?;
            tagged(lua, "set", table)
        }
        Token::Map(pairs) => {
            let table = lua.create_table(0, 0)?;
            for _ in 0..pairs {
                table.set(read_reply(lua, bytes)?, read_reply(lua, bytes)?)?;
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
    lua: &Stack,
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
        self.reply.make_room(1).map_err(|error| refusal(self.pace.lua, error))?;
        self.pace.step()?;
        match value {
            Value::String(string) => self.reply.put(&string[..]),
            Value::Boolean(truth) if self.has_booleans => self.reply.encoder().boolean(*truth),
            Value::Boolean(true) => self.reply.put(true),
            Value::Table(_) if depth == MAX_DEPTH => {
                self.reply.error(&Error::new("ERR reached lua stack limit"));
            }
            // Most tables are plain arrays, which need no search for the fields of other types.
            Value::Table(table) => match Indexes::of(table, &mut self.pace)? {
                Some(Indexes { count, largest }) if count == largest => {
                    self.array(table, count as usize, depth + 1)?;
                }
                _ if self.scalar(table)? => {}
                _ => self.aggregate(table, depth + 1)?,
            },
            other => self.reply.put(other.as_number().map(truncate)),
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
        } else if let Value::String(text) = table.get("ok")? {
            self.reply.encoder().simple(until_nul(&text));
        } else if let Some(double) = table.get("double")?.as_number() {
            self.reply.put(double);
        } else if !self.reply.compat.has(feature::LUA_RESP3_STRINGS) {
            return Ok(false);
        } else if let Value::String(digits) = table.get("big_number")? {
            let on_one_line = |&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte };
            let digits: Vec<u8> = digits.iter().map(on_one_line).collect();
            self.reply.encoder().big_number(&digits);
        } else if let Value::Table(verbatim) = table.get("verbatim_string")?
            && let Value::String(name) = verbatim.get("format")?
            && let Value::String(text) = verbatim.get("string")?
        {
            let mut format = *b"   ";
            format.iter_mut().zip(name.iter()).for_each(|(to, from)| *to = *from);
            self.reply.encoder().verbatim(format, &text);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn aggregate(&mut self, table: &Table, depth: usize) -> Result<()> {
        // Fields are counted as they are written, since a weak table may lose some meanwhile.
        let (start, mut count) = (self.reply.open_array(), 0);
        if let Value::Table(map) = table.get("map")? {
            let written = map.for_each(|key, value| {
                count += 1;
                self.value(&key, depth)?;
                self.value(&value, depth)
            });
            written.map(|()| self.reply.close_map(start, count))
        } else if let Value::Table(set) = table.get("set")? {
            let written = set.for_each(|member, _| {
                count += 1;
                self.value(&member, depth)
            });
            written.map(|()| self.reply.close_set(start, count))
        } else {
            let len = table.elements().try_fold(0, |len, element| element.map(|_| len + 1))?;
            self.array(table, len, depth)
        }
    }

    fn array(&mut self, table: &Table, len: usize, depth: usize) -> Result<()> {
        self.reply.array(len);
        (1..=len).try_for_each(|position| self.value(&table.get(position)?, depth))
    }
}
