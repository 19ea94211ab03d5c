//! `cjson`, and its settings. As in Redis, a setting outlasts the script that changed it.

mod decode;
mod encode;

use std::ops::RangeInclusive;

use crate::compat::feature;
use crate::engine::scripting::lua::native::Library;
use crate::engine::scripting::lua::read_only::stand_in;
use crate::engine::scripting::lua::{MAX_DEPTH, compat};
use crate::structures::lua::{Native, Result, Stack, Table, Value};

/// In a table's metatable, it says that the table is an array even if it is empty.
const ARRAY_MARK: &str = "__is_cjson_array";
/// As many digits as Lua prints.
const MAX_PRECISION: i32 = 14;
/// What follows a backslash, and the byte that it stands for.
const ESCAPES: [(u8, u8); 8] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'/', b'/'),
    (b'b', 0x08),
    (b'f', 0x0c),
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
];
const ON_OR_OFF: &[&str] = &["off", "on"];

/// A setting that is a choice holds its place in the list of choices.
#[derive(Clone, Copy)]
enum Setting {
    /// Whether an array that is too sparse is written as an object, rather than refused.
    ConvertsSparse = 1,
    /// An array is too sparse if it is this many times longer than its count of values…
    SparseRatio,
    /// …and longer than this.
    SparseSafe,
    EncodeDepth,
    DecodeDepth,
    Precision,
    /// It is about cjson's use of memory, and changes no result.
    KeepsBuffer,
    /// NaN and the infinities are refused, written, or written as null.
    EncodesInvalid,
    DecodesInvalid,
    MarksArrays,
}

impl Setting {
    fn default(self) -> i32 {
        match self {
            Self::ConvertsSparse | Self::EncodesInvalid | Self::MarksArrays => 0,
            Self::KeepsBuffer | Self::DecodesInvalid => 1,
            Self::SparseRatio => 2,
            Self::SparseSafe => 10,
            Self::Precision => MAX_PRECISION,
            Self::EncodeDepth | Self::DecodeDepth => 1000,
        }
    }
}

/// The context of all functions of one instance of the library: the settings that have been
/// changed, by number, and the metatable of decoded arrays.
struct Settings<'a>(Table<'a>);

impl<'a> Settings<'a> {
    const ARRAY_METATABLE: i32 = 0;

    fn of(lua: &'a Stack) -> Result<Self> {
        lua.context()?.into_table().map(Self)
    }

    fn get(&self, setting: Setting) -> Result<i32> {
        Ok(self.0.get(setting as i32)?.as_number().map_or(setting.default(), |it| it as i32))
    }

    fn set(&self, setting: Setting, number: i32) -> Result<()> {
        self.0.set(setting as i32, number)
    }

    /// The greatest depth that a setting, and this server's own limit, allow.
    fn max_depth(&self, setting: Setting) -> Result<usize> {
        Ok(MAX_DEPTH.min(self.get(setting)? as usize))
    }

    fn array_metatable(&self) -> Result<Table<'a>> {
        self.0.get(Self::ARRAY_METATABLE)?.into_table()
    }
}

const FUNCTIONS: [(&str, Native); 10] = [
    ("new", |lua| lua.give(instance(lua, &Settings::of(lua)?.array_metatable()?)?)),
    ("encode", |lua| encode::encode(only_one(lua)?)),
    ("decode", |lua| decode::decode(only_one(lua)?)),
    ("encode_sparse_array", sparse_array),
    ("encode_max_depth", |lua| set_number(at_most(lua, 1)?, 1, 1..=i32::MAX, Setting::EncodeDepth)),
    ("decode_max_depth", |lua| set_number(at_most(lua, 1)?, 1, 1..=i32::MAX, Setting::DecodeDepth)),
    ("encode_number_precision", |lua| {
        set_number(at_most(lua, 1)?, 1, 1..=MAX_PRECISION, Setting::Precision)
    }),
    ("encode_keep_buffer", |lua| set_switch(lua, Setting::KeepsBuffer)),
    ("encode_invalid_numbers", |lua| {
        set_choice(at_most(lua, 1)?, &["off", "on", "null"], Setting::EncodesInvalid)
    }),
    ("decode_invalid_numbers", |lua| set_switch(lua, Setting::DecodesInvalid)),
];

pub(super) fn library(lua: &Stack) -> Result<Table<'_>> {
    instance(lua, &stand_in(lua, &Library::new(lua)?.constant(ARRAY_MARK, true)?.table)?)
}

/// A library with settings of its own.
fn instance<'a>(lua: &'a Stack, array_metatable: &Table) -> Result<Table<'a>> {
    let settings = lua.create_table(0, 1)?;
    settings.set(Settings::ARRAY_METATABLE, array_metatable)?;
    let mut library = Library::new(lua)?
        .constant("_NAME", "cjson")?
        .constant("_VERSION", "2.1.0")?
        .constant("null", Value::Null)?;
    for (name, body) in FUNCTIONS {
        library = library.with_closure(name, body, &settings)?;
    }
    if compat(lua).has(feature::LUA_MARKED_ARRAYS) {
        let body: Native = |lua| set_switch(lua, Setting::MarksArrays);
        library = library.with_closure("decode_array_with_array_mt", body, &settings)?;
    }
    Ok(library.table)
}

fn only_one(lua: &Stack) -> Result<&Stack> {
    if lua.arg_count() == 1 { Ok(lua) } else { Err(lua.bad_arg(1, "expected 1 argument")) }
}

fn at_most(lua: &Stack, count: usize) -> Result<&Stack> {
    if lua.arg_count() > count {
        Err(lua.bad_arg(count + 1, "found too many arguments"))
    } else {
        Ok(lua)
    }
}

fn sparse_array(lua: &Stack) -> Result<()> {
    set_choice(at_most(lua, 3)?, ON_OR_OFF, Setting::ConvertsSparse)?;
    set_number(lua, 2, 0..=i32::MAX, Setting::SparseRatio)?;
    set_number(lua, 3, 0..=i32::MAX, Setting::SparseSafe)
}

/// Changes a setting unless the argument is nil, and gives its value.
fn set_number(
    lua: &Stack,
    position: usize,
    range: RangeInclusive<i32>,
    setting: Setting,
) -> Result<()> {
    let settings = Settings::of(lua)?;
    let number = lua.optional_arg(position, Stack::int_arg)?.unwrap_or(settings.get(setting)?);
    if !range.contains(&number) {
        let why = format!("expected integer between {} and {}", range.start(), range.end());
        return Err(lua.bad_arg(1, &why));
    }
    settings.set(setting, number)?;
    lua.give(number)
}

/// The same for a choice, of which the first two are also false and true.
fn set_choice(lua: &Stack, names: &[&str], setting: Setting) -> Result<()> {
    let settings = Settings::of(lua)?;
    match lua.arg(1) {
        Value::Nil => {}
        Value::Boolean(truth) => settings.set(setting, truth.into())?,
        _ => {
            let name = String::from_utf8_lossy(&lua.string_arg(1)?).into_owned();
            let place = names.iter().position(|known| *known == name);
            let place = place.ok_or_else(|| lua.bad_arg(1, &format!("invalid option '{name}'")))?;
            settings.set(setting, place as i32)?;
        }
    }
    match settings.get(setting)? {
        place @ (0 | 1) => lua.give(place == 1),
        place => lua.give(names[place as usize]),
    }
}

fn set_switch(lua: &Stack, setting: Setting) -> Result<()> {
    set_choice(at_most(lua, 1)?, ON_OR_OFF, setting)
}
