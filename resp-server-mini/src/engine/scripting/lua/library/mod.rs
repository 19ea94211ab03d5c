//! The libraries that Redis adds to Lua, and the parts of Lua's own that are replaced.

mod bit;
mod json;
mod msgpack;
mod pattern;
mod random;
mod record;
mod string;

pub(super) use self::random::Generator;
use super::native::Library;
use crate::structures::lua::{Result, Stack};

pub(super) fn extend<'a>(lua: &'a Stack, globals: Library<'a>) -> Result<Library<'a>> {
    random::extend(globals.part("math")?)?;
    string::extend(lua, globals.part("string")?)?;
    globals
        .constant("bit", bit::library(lua)?)?
        .constant("cjson", json::library(lua)?)?
        .constant("cmsgpack", msgpack::library(lua)?)?
        .constant("struct", record::library(lua)?)
}
