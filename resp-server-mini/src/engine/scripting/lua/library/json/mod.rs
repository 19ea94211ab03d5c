//! `cjson`, and its settings. As in Redis, a setting outlasts the script that changed it.

mod decode;
mod encode;

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use mlua::{IntoLua, IntoLuaMulti, Lua, Result, Table, Value};

use crate::compat::feature;
use crate::engine::scripting::lua::MAX_DEPTH;
use crate::engine::scripting::lua::compat;
use crate::engine::scripting::lua::native::{Arguments, Library};
use crate::engine::scripting::lua::read_only::stand_in;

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
type Setting = Cell<i32>;

struct Settings {
    /// Whether an array that is too sparse is written as an object, rather than refused.
    converts_sparse: Setting,
    /// An array is too sparse if it is this many times longer than its count of values…
    sparse_ratio: Setting,
    /// …and longer than this.
    sparse_safe: Setting,
    encode_depth: Setting,
    decode_depth: Setting,
    precision: Setting,
    /// It is about cjson's use of memory, and changes no result.
    keeps_buffer: Setting,
    /// NaN and the infinities are refused, written, or written as null.
    encodes_invalid: Setting,
    decodes_invalid: Setting,
    marks_arrays: Setting,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            converts_sparse: 0.into(),
            sparse_ratio: 2.into(),
            sparse_safe: 10.into(),
            encode_depth: 1000.into(),
            decode_depth: 1000.into(),
            precision: MAX_PRECISION.into(),
            keeps_buffer: 1.into(),
            encodes_invalid: 0.into(),
            decodes_invalid: 1.into(),
            marks_arrays: 0.into(),
        }
    }
}

/// The metatable of decoded arrays. It is among a state's application data.
struct ArrayMetatable(Table);

pub(super) fn library(lua: &Lua) -> Result<Table> {
    let marked = stand_in(lua, &lua.create_table_from([(ARRAY_MARK, true)])?)?;
    lua.set_app_data(ArrayMetatable(marked));
    instance(lua)
}

/// A library with settings of its own.
fn instance(lua: &Lua) -> Result<Table> {
    let library = Library::new(lua)?
        .constant("_NAME", "cjson")?
        .constant("_VERSION", "2.1.0")?
        .constant("null", Value::NULL)?
        .with("new", |args| instance(args.lua))?;
    let mut instance = Instance { library, settings: Rc::default() }
        .with("encode", |args, settings| encode::encode(only_one(args)?, settings))?
        .with("decode", |args, settings| decode::decode(only_one(args)?, settings))?
        .with("encode_sparse_array", sparse_array)?
        .range("encode_max_depth", 1..=i32::MAX, |all| &all.encode_depth)?
        .range("decode_max_depth", 1..=i32::MAX, |all| &all.decode_depth)?
        .range("encode_number_precision", 1..=MAX_PRECISION, |all| &all.precision)?
        .choice("encode_keep_buffer", ON_OR_OFF, |all| &all.keeps_buffer)?
        .choice("encode_invalid_numbers", &["off", "on", "null"], |all| &all.encodes_invalid)?
        .choice("decode_invalid_numbers", ON_OR_OFF, |all| &all.decodes_invalid)?;
    if compat(lua).has(feature::LUA_MARKED_ARRAYS) {
        instance =
            instance.choice("decode_array_with_array_mt", ON_OR_OFF, |all| &all.marks_arrays)?;
    }
    Ok(instance.library.into_table())
}

struct Instance<'a> {
    library: Library<'a>,
    settings: Rc<Settings>,
}

type Select = fn(&Settings) -> &Setting;

impl Instance<'_> {
    fn with<R: IntoLuaMulti>(
        self,
        name: &'static str,
        body: impl Fn(&Arguments, &Settings) -> Result<R> + 'static,
    ) -> Result<Self> {
        let settings = Rc::clone(&self.settings);
        Ok(Self { library: self.library.with(name, move |args| body(args, &settings))?, ..self })
    }

    fn range(self, name: &'static str, range: RangeInclusive<i32>, select: Select) -> Result<Self> {
        self.with(name, move |args, all| set_number(at_most(args, 1)?, 1, &range, select(all)))
    }

    fn choice(self, name: &'static str, names: &'static [&str], select: Select) -> Result<Self> {
        self.with(name, move |args, all| set_choice(at_most(args, 1)?, names, select(all)))
    }
}

fn only_one<'a>(args: &'a Arguments<'a>) -> Result<&'a Arguments<'a>> {
    if args.len() == 1 { Ok(args) } else { Err(args.bad(1, "expected 1 argument")) }
}

fn at_most<'a>(args: &'a Arguments<'a>, count: usize) -> Result<&'a Arguments<'a>> {
    if args.len() > count { Err(args.bad(count + 1, "found too many arguments")) } else { Ok(args) }
}

fn sparse_array(args: &Arguments, settings: &Settings) -> Result<(Value, i32, i32)> {
    Ok((
        set_choice(at_most(args, 3)?, ON_OR_OFF, &settings.converts_sparse)?,
        set_number(args, 2, &(0..=i32::MAX), &settings.sparse_ratio)?,
        set_number(args, 3, &(0..=i32::MAX), &settings.sparse_safe)?,
    ))
}

/// Changes a setting unless the argument is nil, and gives its value.
fn set_number(
    args: &Arguments,
    position: usize,
    range: &RangeInclusive<i32>,
    setting: &Setting,
) -> Result<i32> {
    let number = args.optional(position, Arguments::int)?.unwrap_or(setting.get());
    if !range.contains(&number) {
        let why = format!("expected integer between {} and {}", range.start(), range.end());
        return Err(args.bad(1, &why));
    }
    setting.set(number);
    Ok(number)
}

/// The same for a choice, of which the first two are also false and true.
fn set_choice(args: &Arguments, names: &[&str], setting: &Setting) -> Result<Value> {
    match args.get(1) {
        Value::Nil => {}
        Value::Boolean(truth) => setting.set((*truth).into()),
        _ => {
            let name = args.string(1)?.to_string_lossy();
            let place = names.iter().position(|known| *known == name);
            let place = place.ok_or_else(|| args.bad(1, &format!("invalid option '{name}'")))?;
            setting.set(place as i32);
        }
    }
    match setting.get() {
        place @ (0 | 1) => Ok(Value::Boolean(place == 1)),
        place => names[place as usize].into_lua(args.lua),
    }
}

/// Whether a setting for the greatest depth, and this server's own, allow `depth`.
fn allows(setting: &Setting, depth: usize) -> bool {
    depth <= MAX_DEPTH.min(setting.get() as usize)
}
