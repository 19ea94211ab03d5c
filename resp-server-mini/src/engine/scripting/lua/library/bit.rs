//! `bit`: operations on numbers as signed 32-bit integers.

use crate::engine::scripting::lua::native::Library;
use crate::structures::lua::{Result, Stack, Table};

/// In a double of this size the last bit counts ones, so adding it rounds a number into the low bits.
const ROUNDER: f64 = (3_u64 << 51) as f64;

pub(super) fn library(lua: &Stack) -> Result<Table<'_>> {
    Ok(Library::new(lua)?
        .with("tobit", |lua| lua.give(word(lua, 1)?))?
        .with("bnot", |lua| lua.give(!word(lua, 1)?))?
        .with("bswap", |lua| lua.give(word(lua, 1)?.swap_bytes()))?
        .with("band", |lua| fold(lua, |a, b| a & b))?
        .with("bor", |lua| fold(lua, |a, b| a | b))?
        .with("bxor", |lua| fold(lua, |a, b| a ^ b))?
        .with("lshift", |lua| shift(lua, i32::wrapping_shl))?
        .with("arshift", |lua| shift(lua, i32::wrapping_shr))?
        .with("rshift", |lua| shift(lua, |a, by| (a.cast_unsigned() >> by).cast_signed()))?
        .with("rol", |lua| shift(lua, i32::rotate_left))?
        .with("ror", |lua| shift(lua, i32::rotate_right))?
        .with("tohex", tohex)?
        .table)
}

fn word(lua: &Stack, position: usize) -> Result<i32> {
    Ok((lua.number_arg(position)? + ROUNDER).to_bits() as i32)
}

fn fold(lua: &Stack, join: fn(i32, i32) -> i32) -> Result<()> {
    let mut others = (2..=lua.arg_count()).rev();
    lua.give(others.try_fold(word(lua, 1)?, |all, next| word(lua, next).map(|it| join(all, it)))?)
}

fn shift(lua: &Stack, shifted: fn(i32, u32) -> i32) -> Result<()> {
    lua.give(shifted(word(lua, 1)?, word(lua, 2)?.cast_unsigned() % 32))
}

/// A negative count of digits asks for capitals.
fn tohex(lua: &Stack) -> Result<()> {
    let (value, digits) = (word(lua, 1)?, if lua.arg_count() < 2 { 8 } else { word(lua, 2)? });
    let text = if digits < 0 { format!("{value:08X}") } else { format!("{value:08x}") };
    lua.give_string(&text[8 - digits.unsigned_abs().min(8) as usize..])
}
