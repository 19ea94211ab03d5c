//! `cmsgpack`: MessagePack, without its binary and extension types.

use crate::engine::scripting::lua::native::{Indexes, Library, append, count_fields, truncate};
use crate::engine::scripting::lua::session::Pace;
use crate::engine::scripting::lua::{MAX_DEPTH, MAX_VALUES};
use crate::structures::lua::{Result, Stack, Table, Value};

/// Tables nested deeper are packed as nil, which is how a cycle ends.
const MAX_PACKED_DEPTH: usize = 16;

const NIL: u8 = 0xc0;
const FALSE: u8 = 0xc2;
const TRUE: u8 = 0xc3;
const FLOAT: u8 = 0xca;
const DOUBLE: u8 = 0xcb;
// Each of these is the narrowest of its kind. The tags after it have twice the width each.
const UNSIGNED_8: u8 = 0xcc;
const SIGNED_8: u8 = 0xd0;
const STRING_8: u8 = 0xd9;
const ARRAY_16: u8 = 0xdc;
const MAP_16: u8 = 0xde;
// These have the length in their low bits.
const SHORT_MAP: u8 = 0x80;
const SHORT_ARRAY: u8 = 0x90;
const SHORT_STRING: u8 = 0xa0;

pub(super) fn library(lua: &Stack) -> Result<Table<'_>> {
    Ok(Library::new(lua)?
        .constant("_NAME", "cmsgpack")?
        .constant("_VERSION", "lua-cmsgpack 0.4.0")?
        .with("pack", pack)?
        .with("unpack", |lua| unpack(lua, 0, 0))?
        .with("unpack_one", |lua| unpack(lua, 1, offset(lua, 2)?))?
        .with("unpack_limit", |lua| unpack(lua, lua.int_arg(2)?, offset(lua, 3)?))?
        .table)
}

fn offset(lua: &Stack, position: usize) -> Result<i32> {
    Ok(lua.optional_arg(position, Stack::int_arg)?.unwrap_or(0))
}

fn pack(lua: &Stack) -> Result<()> {
    if lua.arg_count() == 0 {
        return Err(lua.bad_arg(0, "MessagePack pack needs input."));
    }
    let mut packer = Packer { bytes: Vec::new(), pace: Pace::new(lua) };
    lua.args().try_for_each(|value| packer.value(&value, 0))?;
    lua.give_string(packer.bytes)
}

struct Packer<'a> {
    bytes: Vec<u8>,
    pace: Pace<'a>,
}

impl Packer<'_> {
    /// A tag, and the last `width` bytes of `operand`.
    fn put(&mut self, tag: u8, operand: u64, width: usize) -> Result<()> {
        self.bytes.push(tag);
        append(&mut self.bytes, &operand.to_be_bytes()[8 - width..])
    }

    /// Takes the first tag from `narrowest` on that has room for `bits` bits.
    fn put_fitting(&mut self, narrowest: (u8, u32), operand: u64, bits: u32) -> Result<()> {
        let (tag, least_width) = narrowest;
        let width = bits.div_ceil(8).next_power_of_two().max(least_width);
        self.put(tag + (width / least_width).ilog2() as u8, operand, width as usize)
    }

    /// A count, which goes into the tag `short` if it is below `short_limit`.
    fn count(&mut self, count: u64, short: u8, short_limit: u64, long: (u8, u32)) -> Result<()> {
        match count < short_limit {
            true => self.put(short + count as u8, 0, 0),
            false => self.put_fitting(long, count, count.ilog2() + 1),
        }
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        self.pace.step()?;
        match value {
            Value::Number(number) => self.number(*number),
            Value::Boolean(truth) => self.put(if *truth { TRUE } else { FALSE }, 0, 0),
            Value::String(string) => {
                self.count(string.len() as u64, SHORT_STRING, 32, (STRING_8, 1))?;
                append(&mut self.bytes, string)
            }
            Value::Table(table) if depth < MAX_PACKED_DEPTH => self.table(table, depth + 1),
            _ => self.put(NIL, 0, 0),
        }
    }

    fn number(&mut self, number: f64) -> Result<()> {
        match truncate(number) {
            whole if whole as f64 != number => match number as f32 {
                float if f64::from(float) == number => self.put(FLOAT, float.to_bits().into(), 4),
                _ => self.put(DOUBLE, number.to_bits(), 8),
            },
            whole @ 0.. => self.count(whole.cast_unsigned(), 0, 128, (UNSIGNED_8, 1)),
            whole @ -32.. => self.put(whole as u8, 0, 0),
            whole => {
                self.put_fitting((SIGNED_8, 1), whole.cast_unsigned(), 65 - whole.leading_ones())
            }
        }
    }

    fn table(&mut self, table: &Table, depth: usize) -> Result<()> {
        if let Some(keys) = Indexes::of(table, &mut self.pace)?.filter(|it| it.count == it.largest)
        {
            self.count(keys.count, SHORT_ARRAY, 16, (ARRAY_16, 2))?;
            return (1..=keys.count).try_for_each(|at| self.value(&table.get(at as f64)?, depth));
        }
        self.count(count_fields(table)? as u64, SHORT_MAP, 16, (MAP_16, 2))?;
        table.for_each(|key, value| {
            self.value(&key, depth)?;
            self.value(&value, depth)
        })
    }
}

/// With a limit or an offset, the first result is the offset to go on from, or -1 at the end.
fn unpack(lua: &Stack, limit: i32, offset: i32) -> Result<()> {
    let input = lua.string_arg(1)?;
    let (len, takes_all) = (input.len(), limit == 0 && offset == 0);
    let (Ok(limit), Ok(start)) = (usize::try_from(limit), usize::try_from(offset)) else {
        // Redis names the length as the limit.
        let request = format!("offset of {offset} and limit of {len}");
        return Err(lua.error(format!("Invalid request to unpack with {request}.")));
    };
    let Some(rest) = input.get(start..) else {
        return Err(lua.error(format!("Start offset {offset} greater than input length {len}.")));
    };
    let mut unpacker = Unpacker { lua, rest, pace: Pace::new(lua) };
    let mut values = Vec::new();
    while !unpacker.rest.is_empty() && (takes_all || values.len() < limit) {
        if values.len() == MAX_VALUES {
            let why = "too many return values at once; use unpack_one or unpack_limit instead.";
            return Err(lua.error(format!("stack overflow ({why})")));
        }
        values.push(unpacker.value(0)?);
    }
    if !takes_all {
        let left = unpacker.rest.len();
        lua.give(if left == 0 { -1.0 } else { (len - left) as f64 })?;
    }
    lua.give_all(values)
}

struct Unpacker<'a> {
    lua: &'a Stack,
    rest: &'a [u8],
    pace: Pace<'a>,
}

impl<'a> Unpacker<'a> {
    fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(len).ok().and_then(|len| self.rest.split_off(..len));
        taken.ok_or_else(|| self.lua.error("Missing bytes in input."))
    }

    fn unsigned(&mut self, width: u64) -> Result<u64> {
        Ok(self.take(width)?.iter().fold(0, |high, &byte| high << 8 | u64::from(byte)))
    }

    fn value(&mut self, depth: usize) -> Result<Value<'a>> {
        self.pace.step()?;
        let tag = self.unsigned(1)? as u8;
        let number = match tag {
            ..SHORT_MAP | 0xe0.. => tag.cast_signed().into(),
            FLOAT => f32::from_bits(self.unsigned(4)? as u32).into(),
            DOUBLE => f64::from_bits(self.unsigned(8)?),
            // As in Redis, the largest come out negative.
            UNSIGNED_8..SIGNED_8 => self.unsigned(1 << (tag - UNSIGNED_8))?.cast_signed() as f64,
            SIGNED_8..=0xd3 => {
                let width = 1 << (tag - SIGNED_8);
                let unused = 64 - 8 * width;
                ((self.unsigned(width)? << unused).cast_signed() >> unused) as f64
            }
            NIL => return Ok(Value::Nil),
            FALSE | TRUE => return Ok(Value::Boolean(tag == TRUE)),
            _ => return self.counted(tag, depth),
        };
        Ok(Value::Number(number))
    }

    /// A string, an array or a map.
    fn counted(&mut self, tag: u8, depth: usize) -> Result<Value<'a>> {
        let (kind, count) = match tag {
            SHORT_MAP..SHORT_STRING => (tag & 0xf0, u64::from(tag & 0xf)),
            SHORT_STRING..NIL => (SHORT_STRING, u64::from(tag - SHORT_STRING)),
            STRING_8..ARRAY_16 => (SHORT_STRING, self.unsigned(1 << (tag - STRING_8))?),
            ARRAY_16..MAP_16 => (SHORT_ARRAY, self.unsigned(2 << (tag - ARRAY_16))?),
            MAP_16..0xe0 => (SHORT_MAP, self.unsigned(2 << (tag - MAP_16))?),
            _ => return Err(self.lua.error("Bad data format in input.")),
        };
        if kind == SHORT_STRING {
            return self.lua.create_string(self.take(count)?).map(Value::String);
        }
        if depth == MAX_DEPTH {
            return Err(self.lua.error(format!("Input nests more than {MAX_DEPTH} deep.")));
        }
        let table = self.lua.create_table(0, 0)?;
        for index in 1..=count {
            let key = if kind == SHORT_MAP {
                self.value(depth + 1)?
            } else {
                Value::Number(index as f64)
            };
            table.set(key, self.value(depth + 1)?)?;
        }
        Ok(Value::Table(table))
    }
}
