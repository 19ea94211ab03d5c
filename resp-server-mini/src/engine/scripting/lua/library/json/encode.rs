//! `cjson.encode`

use super::{ARRAY_MARK, Setting, Settings};
use crate::engine::scripting::lua::native::{Indexes, append};
use crate::engine::scripting::lua::read_only::readable;
use crate::engine::scripting::lua::session::{Pace, with_scratch};
use crate::structures::lua::{Error, Result, Stack, Table, Value};

const IS_ESCAPED: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_control() || matches!(byte, b'"' | b'\\' | b'/');
        byte += 1;
    }
    table
};

pub(super) fn encode(lua: &Stack) -> Result<()> {
    let settings = Settings::of(lua)?;
    let (max_depth, precision) =
        (settings.max_depth(Setting::EncodeDepth)?, settings.get(Setting::Precision)?);
    with_scratch(lua, |text| {
        Encoder { lua, settings, max_depth, precision, text, pace: Pace::new(lua) }
            .value(&lua.arg(1), 0)?;
        lua.give_string(text)
    })
}

struct Encoder<'a> {
    lua: &'a Stack,
    settings: Settings<'a>,
    max_depth: usize,
    precision: i32,
    text: &'a mut Vec<u8>,
    pace: Pace<'a>,
}

impl Encoder<'_> {
    #[inline]
    fn put(&mut self, text: &str) -> Result<()> {
        append(self.text, text.as_bytes())
    }

    fn refusal(&self, type_name: &str, why: &str) -> Error {
        self.lua.error(format!("Cannot serialise {type_name}: {why}"))
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        self.pace.step()?;
        match value {
            Value::Number(number) => self.number(*number),
            Value::String(string) => self.string(string),
            Value::Boolean(truth) => self.put(if *truth { "true" } else { "false" }),
            Value::Table(table) => self.table(table, depth + 1),
            Value::Nil | Value::Null => self.put("null"),
            _ => Err(self.refusal(value.type_name(), "type not supported")),
        }
    }

    fn number(&mut self, number: f64) -> Result<()> {
        // Most numbers are whole and short, and `%g` writes those digit for digit. -0 is not one.
        let whole = number as i64;
        if (whole as f64).to_bits() == number.to_bits()
            && whole.unsigned_abs() < 10_u64.pow(self.precision.cast_unsigned())
        {
            return self.put(itoa::Buffer::new().format(whole));
        }
        match self.settings.get(Setting::EncodesInvalid)? {
            _ if number.is_finite() => self.put(&general(number, self.precision)),
            0 => Err(self.refusal("number", "must not be NaN or Inf")),
            1 if number.is_nan() => self.put("nan"),
            1 => self.put(if number < 0.0 { "-inf" } else { "inf" }),
            _ => self.put("null"),
        }
    }

    fn string(&mut self, mut string: &[u8]) -> Result<()> {
        self.put("\"")?;
        while let Some(at) = string.iter().position(|&byte| IS_ESCAPED[usize::from(byte)]) {
            self.pace.step()?;
            append(self.text, &string[..at])?;
            let special = string[at];
            string = &string[at + 1..];
            match super::ESCAPES.iter().find(|(_, byte)| *byte == special) {
                Some(&(letter, _)) => self.text.extend([b'\\', letter]),
                None => self.put(&format!("\\u{special:04x}"))?,
            }
        }
        append(self.text, string)?;
        self.put("\"")
    }

    fn table(&mut self, table: &Table, depth: usize) -> Result<()> {
        if depth > self.max_depth {
            return Err(self.lua.error(format!("Cannot serialise, excessive nesting ({depth})")));
        }
        let Some(len) = self.array_len(table)? else { return self.object(table, depth) };
        self.put("[")?;
        for index in 1..=len {
            self.put(if index == 1 { "" } else { "," })?;
            self.value(&table.get(index as f64)?, depth)?;
        }
        self.put("]")
    }

    /// `None` for a table that is written as an object.
    fn array_len(&mut self, table: &Table) -> Result<Option<u64>> {
        if let Some(metatable) = table.metatable()?
            && readable(self.lua, metatable)?.get(ARRAY_MARK)?.is_true()
        {
            return Ok(Some(table.len() as u64));
        }
        let Some(Indexes { count, largest: len @ 1.. }) = Indexes::of(table, &mut self.pace)?
        else {
            return Ok(None);
        };
        let setting = |setting| self.settings.get(setting).map(|number| number as u64);
        let (ratio, safe) = (setting(Setting::SparseRatio)?, setting(Setting::SparseSafe)?);
        match ratio > 0 && len > count * ratio && len > safe {
            false => Ok(Some(len)),
            true if setting(Setting::ConvertsSparse)? == 1 => Ok(None),
            true => Err(self.refusal("table", "excessively sparse array")),
        }
    }

    fn object(&mut self, table: &Table, depth: usize) -> Result<()> {
        let mut separator = "";
        self.put("{")?;
        table.for_each(|key, value| {
            self.put(std::mem::replace(&mut separator, ","))?;
            self.key(&key)?;
            self.put(":")?;
            self.value(&value, depth)
        })?;
        self.put("}")
    }

    fn key(&mut self, key: &Value) -> Result<()> {
        if let Value::String(name) = key {
            return self.string(name);
        }
        let why = "table key must be a number or string";
        let number = key.as_number().ok_or_else(|| self.refusal(key.type_name(), why))?;
        self.put("\"")?;
        self.number(number)?;
        self.put("\"")
    }
}

/// A finite number as C's `%g` writes it, with this many significant digits.
fn general(number: f64, precision: i32) -> String {
    fn trimmed(digits: &str) -> &str {
        if digits.contains('.') {
            digits.trim_end_matches('0').trim_end_matches('.')
        } else {
            digits
        }
    }
    let scientific = format!("{number:.*e}", precision as usize - 1);
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or_default();
    if (-4..precision).contains(&exponent) {
        trimmed(&format!("{number:.*}", (precision - 1 - exponent) as usize)).into()
    } else {
        format!("{}e{exponent:+03}", trimmed(digits))
    }
}
