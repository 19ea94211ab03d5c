//! Functions in Rust that take their arguments, and complain of them, as Lua's own do.

use super::MAX_MEMORY;
use super::errors::Place;
use super::session::Pace;
use crate::structures::lua::{Error, LuaString, Native, Push, Result, Stack, Table, Value};

/// A table of functions that is being filled.
pub(super) struct Library<'a> {
    lua: &'a Stack,
    pub(super) table: Table<'a>,
}

impl<'a> Library<'a> {
    pub(super) fn new(lua: &'a Stack) -> Result<Self> {
        Ok(Self { lua, table: lua.create_table(0, 0)? })
    }

    /// The library that this one has under `name`.
    pub(super) fn part(&self, name: &str) -> Result<Self> {
        Ok(Self { lua: self.lua, table: self.table.get(name)?.into_table()? })
    }

    pub(super) fn with(self, name: &str, body: Native) -> Result<Self> {
        self.with_closure(name, body, Value::Nil)
    }

    pub(super) fn with_closure(self, name: &str, body: Native, context: impl Push) -> Result<Self> {
        let function = self.lua.create_closure(body, context)?;
        self.constant(name, function)
    }

    pub(super) fn constant(self, name: &str, value: impl Push) -> Result<Self> {
        self.table.set(name, value).map(|()| self)
    }
}

/// Positions count from 1.
impl Stack {
    pub(super) fn args(&self) -> impl Iterator<Item = Value<'_>> {
        (1..=self.arg_count()).map(|position| self.arg(position))
    }

    /// `None` for an argument that is missing or nil.
    pub(super) fn optional_arg<'a, T>(
        &'a self,
        position: usize,
        read: impl FnOnce(&'a Self, usize) -> Result<T>,
    ) -> Result<Option<T>> {
        (!self.arg(position).is_nil()).then(|| read(self, position)).transpose()
    }

    /// Any value, even nil, as long as it was passed.
    pub(super) fn any_arg(&self, position: usize) -> Result<Value<'_>> {
        let value = (position <= self.arg_count()).then(|| self.arg(position));
        value.ok_or_else(|| self.bad_arg(position, "value expected"))
    }

    pub(super) fn table_arg(&self, position: usize) -> Result<Table<'_>> {
        self.arg(position).into_table().map_err(|_| self.mistyped_arg(position, "table"))
    }

    /// A number, or a string that reads as one.
    pub(super) fn number_arg(&self, position: usize) -> Result<f64> {
        self.coerce_number(&self.arg(position)).ok_or_else(|| self.mistyped_arg(position, "number"))
    }

    pub(super) fn integer_arg(&self, position: usize) -> Result<i64> {
        self.number_arg(position).map(truncate)
    }

    /// An integer, cut down to a C `int`.
    pub(super) fn int_arg(&self, position: usize) -> Result<i32> {
        self.integer_arg(position).map(|integer| integer as i32)
    }

    /// A string, or a number as one.
    pub(super) fn string_arg(&self, position: usize) -> Result<LuaString<'_>> {
        self.coerce_string(self.arg(position))?.ok_or_else(|| self.mistyped_arg(position, "string"))
    }

    pub(super) fn mistyped_arg(&self, position: usize, expected: &str) -> Error {
        let is_passed = position <= self.arg_count();
        let found = if is_passed { self.arg(position).type_name() } else { "no value" };
        self.bad_arg(position, &format!("{expected} expected, got {found}"))
    }

    pub(super) fn bad_arg(&self, position: usize, why: &str) -> Error {
        let called_as = self.activation(0).map(|call| (call.name, call.is_method));
        let (name, is_method) = called_as.unwrap_or_default();
        let name = name.as_deref().unwrap_or("?");
        let position = position.saturating_sub(is_method.into());
        self.error(format!("bad argument #{position} to '{name}' ({why})"))
    }

    /// Raises a message behind the place that the running function was called from.
    pub(super) fn error(&self, message: impl AsRef<[u8]>) -> Error {
        let prefix = self.activation(1).and_then(Place::of).map(|place| place.prefix());
        let text = [prefix.unwrap_or_default().as_bytes(), message.as_ref()].concat();
        self.create_string(text).map_or_else(|error| error, |text| self.throw(text))
    }

    /// Gives a string as a result.
    pub(super) fn give_string(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.give(self.create_string(bytes)?)
    }

    pub(super) fn give_all(&self, values: impl IntoIterator<Item: Push>) -> Result<()> {
        values.into_iter().try_for_each(|value| self.give(value))
    }
}

/// The keys of a table that may be written as an array.
pub(super) struct Indexes {
    pub(super) count: u64,
    pub(super) largest: u64,
}

impl Indexes {
    /// `None` unless every key is a whole number from 1 up.
    pub(super) fn of(table: &Table, pace: &mut Pace) -> Result<Option<Self>> {
        let mut indexes = Self { count: 0, largest: 0 };
        let are_all = table.all(|key, _| {
            let index = key.as_number().filter(|&key| key >= 1.0 && key.fract() == 0.0);
            indexes.count += 1;
            indexes.largest = indexes.largest.max(index.unwrap_or(0.0) as u64);
            pace.step().map(|()| index.is_some())
        })?;
        Ok(are_all.then_some(indexes))
    }
}

pub(super) fn count_fields(table: &Table) -> Result<usize> {
    let mut count = 0;
    table.for_each(|_, _| {
        count += 1;
        Ok(())
    })?;
    Ok(count)
}

/// Refuses to build a string that Lua could never hold.
#[inline]
pub(super) fn check_len(len: usize) -> Result<()> {
    if len > MAX_MEMORY { Err(Error::Memory) } else { Ok(()) }
}

/// Adds to a string that Lua is to get.
#[inline]
pub(super) fn append(buffer: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
    check_len(buffer.len() + bytes.len())?;
    buffer.extend_from_slice(bytes);
    Ok(())
}

/// C's cast to a 64-bit integer, as x86 does it.
pub(super) fn truncate(number: f64) -> i64 {
    if number.abs() < -(i64::MIN as f64) { number as i64 } else { i64::MIN }
}

/// As much of a string as C sees.
pub(super) fn until_nul(string: &[u8]) -> &[u8] {
    &string[..memchr::memchr(0, string).unwrap_or(string.len())]
}
