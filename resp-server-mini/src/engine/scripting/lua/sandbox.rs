//! The globals that a script sees. They are chosen by name, so nothing gets in by default.

use mlua::chunk::ChunkMode;
use mlua::{BString, Function, Lua, LuaString, MultiValue, Result, Table, Value};

use super::errors::{self, GLUE};
use super::native::{Arguments, Library, append, function, until_nul};
use super::protected::{self, Ending};
use super::read_only::{self, StandIns, stand_in};
use super::session::{Pace, supervise};
use super::{Kind, MAX_VALUES, api, compat, library, register};
use crate::compat::feature;

/// What scripts get of Lua's own globals.
const STOCK_GLOBALS: &str = "_VERSION assert collectgarbage coroutine error gcinfo ipairs math \
                             rawequal select string table tonumber tostring type";

/// What `lua-enable-deprecated-api` adds.
const DEPRECATED_GLOBALS: [&str; 3] = ["getfenv", "setfenv", "newproxy"];

const BIND: &str = "local f, a, b = ... return function() return f(a, b) end";

pub(super) struct Sandbox {
    /// What `_G` stands for while a script or a function runs.
    globals: Table,
    /// What it stands for while the top level of a library runs.
    loading: Table,
    /// Lua 5.1's `xpcall` passes no arguments, so a function's are bound to it.
    pub(super) binder: Binder,
}

impl Sandbox {
    /// Empties the globals of a new state, and leaves a stand-in.
    pub(super) fn build(lua: &Lua, kind: Kind, has_deprecated: bool, seed: u32) -> Result<Self> {
        StandIns::install(lua)?;
        let globals = all_globals(lua, kind, seed)?;
        for name in DEPRECATED_GLOBALS.into_iter().filter(|_| has_deprecated) {
            globals.raw_set(name, lua.globals().raw_get::<Value>(name)?)?;
        }
        if let Some(strings) = lua.type_metatable::<LuaString>() {
            let shown = [("__index", stand_in(lua, &globals.raw_get("string")?)?)];
            strings.raw_set("__metatable", stand_in(lua, &lua.create_table_from(shown)?)?)?;
        }
        globals.for_each(|name: Value, value: Value| match value {
            Value::Table(library) => globals.raw_set(name, stand_in(lua, &library)?),
            _ => Ok(()),
        })?;
        let names =
            if compat(lua).has(feature::VALKEY) { &["redis", "server"][..] } else { &["redis"] };
        for &name in names {
            globals.raw_set(name, globals.raw_get::<Table>("redis")?)?;
        }
        globals.raw_set("_G", lua.globals())?;

        let loading = lua.create_table()?;
        for &name in names {
            let registry = register::library(lua, name)?;
            StandIns::of(lua).make_strict(&registry)?;
            loading.raw_set(name, stand_in(lua, &registry)?)?;
        }
        StandIns::of(lua).make_strict(&globals)?;
        StandIns::of(lua).make_strict(&loading)?;
        lua.globals().clear()?;
        Ok(Self { globals, loading, binder: Binder::new(lua)? })
    }

    pub(super) fn set_inputs(&self, keys: Option<Table>, arguments: Option<Table>) -> Result<()> {
        self.globals.raw_set("KEYS", keys)?;
        self.globals.raw_set("ARGV", arguments)
    }

    pub(super) fn run(&self, lua: &Lua, body: &Function) -> Result<Ending> {
        StandIns::of(lua).point(lua, &lua.globals(), &self.globals)?;
        protected::run(lua, body)
    }

    /// Runs the top level of a library.
    pub(super) fn load(&self, lua: &Lua, body: &Function) -> Result<Ending> {
        StandIns::of(lua).point(lua, &lua.globals(), &self.loading)?;
        protected::run(lua, body)
    }
}

/// Makes closures in Lua, at less cost than `Function::bind`, which compiles a chunk each time.
pub(super) struct Binder(Function);

impl Binder {
    pub(super) fn new(lua: &Lua) -> Result<Self> {
        compile(lua, BIND.as_bytes(), GLUE).map(Self)
    }

    /// A function that calls `body` with these arguments.
    pub(super) fn bind(&self, body: &Function, first: &Table, second: &Table) -> Result<Function> {
        self.0.call((body, first, second))
    }
}

/// A function that gives the results of `first` to `second`. Errors call `first` by `name`.
///
/// In Rust it would have room for only half as many values, since it keeps its own arguments.
pub(super) fn chain(lua: &Lua, name: &str, first: Function, second: Function) -> Result<Function> {
    let code = format!("local {name}, f = ... return function(...) return f({name}(...)) end");
    compile(lua, code.as_bytes(), GLUE)?.call((first, second))
}

fn all_globals(lua: &Lua, kind: Kind, seed: u32) -> Result<Table> {
    let (checked, unpack) = (function(lua, check_unpack)?, lua.globals().raw_get("unpack")?);
    let mut globals = Library::new(lua)?
        .constant("redis", api::redis(lua, kind)?)?
        .constant("unpack", chain(lua, "unpack", checked, unpack)?)?
        .with("load", load)?
        .with("loadstring", loadstring)?;
    if compat(lua).has(feature::LUA_CLOCK) {
        globals = globals.constant("os", api::os(lua)?)?;
    }
    for name in STOCK_GLOBALS.split_whitespace() {
        globals = globals.constant(name, lua.globals().raw_get::<Value>(name)?)?;
    }
    globals = read_only::extend(lua, globals)?;
    globals = protected::extend(lua, globals)?;
    Ok(library::extend(lua, globals, seed)?.into_table())
}

/// Lua 5.1 counts the results of `unpack` in a C `int`, and crashes if that overflows.
fn check_unpack(args: &Arguments) -> Result<MultiValue> {
    let table = args.table(1)?;
    let (first, last) = (args.optional(2, Arguments::int)?, args.optional(3, Arguments::int)?);
    let count = last.map_or(table.raw_len() as i64, i64::from) - i64::from(first.unwrap_or(1)) + 1;
    if count + args.len() as i64 > MAX_VALUES as i64 {
        return Err(args.error("too many results to unpack"));
    }
    Ok(args.values.clone())
}

/// The only way in for code. It takes no bytecode.
pub(super) fn compile(lua: &Lua, code: &[u8], name: &str) -> Result<Function> {
    lua.load(code).set_name(name).set_mode(ChunkMode::Text).into_function()
}

/// A function, or nil and the reason.
type Loaded = (Option<Function>, Option<BString>);

fn load_named(lua: &Lua, code: &[u8], name: &[u8]) -> Loaded {
    let name = String::from_utf8_lossy(until_nul(name));
    match compile(lua, code, &name) {
        Ok(function) => (Some(function), None),
        Err(error) => (None, Some(errors::message(&error).into())),
    }
}

fn loadstring(args: &Arguments) -> Result<Loaded> {
    let code = args.string(1)?;
    let name = args.optional(2, Arguments::string)?.unwrap_or_else(|| code.clone());
    Ok(load_named(args.lua, &code.as_bytes(), &name.as_bytes()))
}

fn load(args: &Arguments) -> Result<Loaded> {
    if !args.get(1).is_function() {
        return Err(args.mistyped(1, "function"));
    }
    let name = args.optional(2, Arguments::string)?.map(|name| name.as_bytes());
    match read_code(args) {
        Ok(code) => Ok(load_named(args.lua, &code, name.as_deref().unwrap_or(b"=(load)"))),
        Err(error) => {
            supervise(args.lua)?;
            let why =
                args.lua.coerce_string(errors::plain(args.lua, &Value::Error(error.into()))?)?;
            Ok((None, why.map(|why| why.as_bytes().to_vec().into())))
        }
    }
}

fn read_code(args: &Arguments) -> Result<Vec<u8>> {
    let (mut code, mut pace) = (Vec::new(), Pace::new(args.lua));
    loop {
        pace.step()?;
        let piece = protected::call_back(args.lua, args.get(1), ())?;
        if piece.is_nil() {
            return Ok(code);
        }
        match args.lua.coerce_string(piece)?.map(|piece| piece.as_bytes()) {
            None => return Err(args.error("reader function must return a string")),
            Some(piece) if piece.is_empty() => return Ok(code),
            Some(piece) => append(&mut code, &piece)?,
        }
    }
}
