//! `struct`: binary records, laid out by a format string as on a 64-bit little-endian machine.

use crate::engine::scripting::lua::MAX_VALUES;
use crate::engine::scripting::lua::native::{Library, append, truncate, until_nul};
use crate::structures::lua::{Result, Stack, Table, Value};

const MAX_INTEGER_SIZE: usize = 32;

pub(super) fn library(lua: &Stack) -> Result<Table<'_>> {
    let library = Library::new(lua)?.with("pack", pack)?.with("unpack", unpack)?;
    Ok(library.with("size", size)?.table)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
    Padding,
    /// With a size of 0, it is as long as the string to pack, or as the value unpacked before says.
    Characters,
    /// A string that ends with a NUL.
    Terminated,
}

struct Field {
    kind: Kind,
    size: usize,
    /// The bytes to leave ahead of it.
    gap: usize,
}

struct Format<'a> {
    lua: &'a Stack,
    rest: &'a [u8],
    is_big_endian: bool,
    alignment: usize,
}

impl<'a> Format<'a> {
    fn new(lua: &'a Stack, text: &'a [u8]) -> Self {
        Self { lua, rest: until_nul(text), is_big_endian: false, alignment: 1 }
    }

    /// The next field, in a record that has `offset` bytes so far.
    fn next(&mut self, offset: usize) -> Result<Option<Field>> {
        while let Some(&option) = self.rest.split_off_first() {
            let integer = if option.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
            let (kind, size) = match option {
                b'b' | b'B' => (integer, 1),
                b'h' | b'H' => (integer, 2),
                b'l' | b'L' | b'T' => (integer, 8),
                b'i' | b'I' => (integer, self.integer_size()?),
                b'f' => (Kind::Float, 4),
                b'd' => (Kind::Float, 8),
                b'x' => (Kind::Padding, 1),
                b'c' => (Kind::Characters, self.count(1)?),
                b's' => (Kind::Terminated, 0),
                _ => {
                    self.set(option)?;
                    continue;
                }
            };
            let unit = if kind == Kind::Characters { 1 } else { size.clamp(1, self.alignment) };
            let gap = (unit - (offset & (unit - 1))) & (unit - 1);
            return Ok(Some(Field { kind, size, gap }));
        }
        Ok(None)
    }

    fn set(&mut self, option: u8) -> Result<()> {
        match option {
            b' ' => {}
            b'<' | b'>' => self.is_big_endian = option == b'>',
            b'!' => match self.count(8)? {
                alignment if alignment.is_power_of_two() => self.alignment = alignment,
                other => Err(self.lua.error(format!("alignment {other} is not a power of 2")))?,
            },
            _ => Err(self
                .lua
                .bad_arg(1, &format!("invalid format option '{}'", char::from(option))))?,
        }
        Ok(())
    }

    /// The number behind an option.
    fn count(&mut self, default: usize) -> Result<usize> {
        let len = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let digits = String::from_utf8_lossy(self.rest.split_off(..len).unwrap_or_default());
        match digits.parse::<i32>() {
            _ if len == 0 => Ok(default),
            Ok(count) => Ok(count as usize),
            Err(_) => Err(self.lua.error("integral size overflow")),
        }
    }

    fn integer_size(&mut self) -> Result<usize> {
        let size = self.count(4)?;
        if size > MAX_INTEGER_SIZE {
            let why = format!("integral size {size} is larger than limit of {MAX_INTEGER_SIZE}");
            return Err(self.lua.error(why));
        }
        Ok(size)
    }

    fn write_number(&self, field: &Field, number: f64, record: &mut Vec<u8>) -> Result<()> {
        let bits = match (field.kind, field.size) {
            (Kind::Float, 4) => (number as f32).to_bits().into(),
            (Kind::Float, _) => number.to_bits(),
            _ => unsigned(number),
        };
        let mut bytes = [0; MAX_INTEGER_SIZE];
        bytes[..8].copy_from_slice(&bits.to_le_bytes());
        if self.is_big_endian {
            bytes[..field.size].reverse();
        }
        append(record, &bytes[..field.size])
    }

    fn read_number(&self, kind: Kind, bytes: &[u8]) -> f64 {
        let push = |high: u64, byte: &u8| high << 8 | u64::from(*byte);
        let bits = match self.is_big_endian {
            true => bytes.iter().fold(0, push),
            false => bytes.iter().rfold(0, push),
        };
        match (kind, bytes.len()) {
            (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
            (Kind::Float, _) => f64::from_bits(bits),
            (Kind::Signed, len @ 1..) => {
                let unused = 64 - 8 * len.min(8);
                ((bits << unused).cast_signed() >> unused) as f64
            }
            _ => bits as f64,
        }
    }
}

/// C's cast to an unsigned 64-bit integer, as x86 does it.
fn unsigned(number: f64) -> u64 {
    const TOP_BIT: u64 = 1 << 63;
    match number - TOP_BIT as f64 {
        rest @ 0.0.. => truncate(rest).cast_unsigned() ^ TOP_BIT,
        _ => truncate(number).cast_unsigned(),
    }
}

fn pack(lua: &Stack) -> Result<()> {
    let text = lua.string_arg(1)?;
    // Redis reports the first missing value as nil.
    let require = |position, expected| match position > lua.arg_count() {
        true => Err(lua.bad_arg(position, &format!("{expected} expected, got nil"))),
        false => Ok(position),
    };
    let (mut format, mut record, mut position) = (Format::new(lua, &text), Vec::new(), 1);
    while let Some(field) = format.next(record.len())? {
        record.resize(record.len() + field.gap, 0);
        position += usize::from(field.kind != Kind::Padding);
        match field.kind {
            Kind::Padding => append(&mut record, &[0])?,
            Kind::Characters | Kind::Terminated => {
                let string = lua.string_arg(require(position, "string")?)?;
                let wanted =
                    if field.size == 0 { Some(&*string) } else { string.get(..field.size) };
                let too_short = || lua.bad_arg(position + 1, "string too short");
                append(&mut record, wanted.ok_or_else(too_short)?)?;
                record.extend((field.kind == Kind::Terminated).then_some(0));
            }
            _ => format.write_number(
                &field,
                lua.number_arg(require(position, "number")?)?,
                &mut record,
            )?,
        }
    }
    lua.give_string(record)
}

/// The last result is the position behind the record.
fn unpack(lua: &Stack) -> Result<()> {
    let (text, data) = (lua.string_arg(1)?, lua.string_arg(2)?);
    let mut offset = match lua.optional_arg(3, Stack::integer_arg)?.unwrap_or(1) {
        0 => return Err(lua.bad_arg(3, "offset must be 1 or greater")),
        position => position as usize - 1,
    };
    let (mut format, mut values) = (Format::new(lua, &text), Vec::new());
    let too_short = || lua.bad_arg(2, "data string too short");
    while let Some(Field { kind, mut size, gap }) = format.next(offset)? {
        offset = offset.saturating_add(gap);
        let rest = data.get(offset..).ok_or_else(too_short)?;
        if kind == Kind::Terminated {
            size = until_nul(rest).len();
            rest.get(size).ok_or_else(|| lua.error("unfinished string in data"))?;
        } else if kind == Kind::Characters && size == 0 {
            let previous = values.pop().and_then(|value| lua.coerce_number(&value));
            let previous = previous.ok_or_else(|| lua.error("format 'c0' needs a previous size"));
            size = unsigned(previous?) as usize;
        }
        let bytes = rest.get(..size).ok_or_else(too_short)?;
        offset += size + usize::from(kind == Kind::Terminated);
        if values.len() == MAX_VALUES {
            return Err(lua.error("stack overflow (too many results)"));
        }
        values.push(match kind {
            Kind::Padding => continue,
            Kind::Characters | Kind::Terminated => Value::String(lua.create_string(bytes)?),
            _ => Value::Number(format.read_number(kind, bytes)),
        });
    }
    values.push(Value::Number(offset as f64 + 1.0));
    lua.give_all(values)
}

fn size(lua: &Stack) -> Result<()> {
    let text = lua.string_arg(1)?;
    let (mut format, mut total) = (Format::new(lua, &text), 0_usize);
    while let Some(Field { kind, size, gap }) = format.next(total)? {
        total = match (kind, size) {
            (Kind::Terminated, _) => return Err(lua.bad_arg(1, "option 's' has no fixed size")),
            (Kind::Characters, 0) => return Err(lua.bad_arg(1, "option 'c0' has no fixed size")),
            _ => total.saturating_add(gap + size),
        };
    }
    lua.give(total)
}
