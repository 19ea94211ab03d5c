//! The globals that a script sees. They are chosen by name, so nothing gets in by default.

use super::errors;
use super::native::{Library, append, until_nul};
use super::read_only::{self, StandIns, make_strict, point, stand_in};
use super::session::{Pace, Session};
use super::{Kind, MAX_VALUES, api, compat, library, protected, register};
use crate::compat::feature;
use crate::structures::lua::{Collector, Function, Pinned, Result, Stack, Table, Value};

/// What scripts get of Lua's own globals.
const STOCK_GLOBALS: &str = "_VERSION assert coroutine error gcinfo ipairs math rawequal select \
                             string table tonumber tostring type";

/// What `lua-enable-deprecated-api` adds.
const DEPRECATED_GLOBALS: [&str; 3] = ["getfenv", "setfenv", "newproxy"];

pub(super) struct Sandbox {
    /// What `_G` stands for while a script or a function runs.
    globals: Pinned,
    /// What it stands for while the top level of a library runs.
    loading: Pinned,
    locate: Pinned,
}

impl Sandbox {
    /// Empties the globals of a new state, and leaves a stand-in.
    pub(super) fn build(lua: &Stack, kind: Kind, has_deprecated: bool) -> Result<Self> {
        StandIns::install(lua)?;
        let (stock, globals) = (lua.globals()?, all_globals(lua, kind)?);
        for name in DEPRECATED_GLOBALS.into_iter().filter(|_| has_deprecated) {
            globals.set(name, stock.get(name)?)?;
        }
        for (name, value) in fields(&globals)? {
            if let Value::Table(library) = value {
                globals.set(name, stand_in(lua, &library)?)?;
            }
        }
        if let Some(strings) = lua.create_string("")?.metatable()? {
            let shown = Library::new(lua)?.constant("__index", globals.get("string")?)?.table;
            strings.set("__metatable", stand_in(lua, &shown)?)?;
        }
        let names =
            if compat(lua).has(feature::VALKEY) { &["redis", "server"][..] } else { &["redis"] };
        globals.set("_G", &stock)?;

        let loading = lua.create_table(0, 0)?;
        for &name in names {
            globals.set(name, globals.get("redis")?)?;
            let registry = register::library(lua, name)?;
            make_strict(lua, &registry)?;
            loading.set(name, stand_in(lua, &registry)?)?;
        }
        make_strict(lua, &globals)?;
        make_strict(lua, &loading)?;
        fields(&stock)?.into_iter().try_for_each(|(name, _)| stock.set(name, Value::Nil))?;
        Ok(Self {
            globals: lua.pin(globals)?,
            loading: lua.pin(loading)?,
            locate: lua.pin(lua.create_function(errors::locate)?)?,
        })
    }

    pub(super) fn set_inputs(&self, lua: &Stack, [keys, arguments]: [Value; 2]) -> Result<()> {
        let globals = lua.pinned(&self.globals)?.into_table()?;
        globals.set("KEYS", keys)?;
        globals.set("ARGV", arguments)
    }

    pub(super) fn run<'a>(
        &self,
        lua: &'a Stack,
        body: &Pinned,
        args: &[Value],
    ) -> Result<Value<'a>> {
        self.run_among(lua, &self.globals, body, args)
    }

    /// Runs the top level of a library.
    pub(super) fn load(&self, lua: &Stack, body: &Pinned) -> Result<()> {
        self.run_among(lua, &self.loading, body, &[]).map(drop)
    }

    fn run_among<'a>(
        &self,
        lua: &'a Stack,
        globals: &Pinned,
        body: &Pinned,
        args: &[Value],
    ) -> Result<Value<'a>> {
        point(lua, &lua.globals()?, &lua.pinned(globals)?.into_table()?)?;
        let locate = lua.pinned(&self.locate)?;
        let locate = if let Value::Function(locate) = &locate { Some(locate) } else { None };
        lua.call_handled(&lua.pinned(body)?, args, locate)
    }
}

fn fields<'a>(table: &Table<'a>) -> Result<Vec<(Value<'a>, Value<'a>)>> {
    let mut fields = Vec::new();
    table.for_each(|name, value| {
        fields.push((name, value));
        Ok(())
    })?;
    Ok(fields)
}

fn all_globals(lua: &Stack, kind: Kind) -> Result<Table<'_>> {
    let mut globals = Library::new(lua)?
        .constant("redis", api::redis(lua, kind)?)?
        .with("unpack", unpack)?
        .with("collectgarbage", collectgarbage)?
        .with("load", load)?
        .with("loadstring", loadstring)?;
    if compat(lua).has(feature::LUA_CLOCK) {
        globals = globals.constant("os", api::os(lua)?)?;
    }
    for name in STOCK_GLOBALS.split_whitespace() {
        globals = globals.constant(name, lua.globals()?.get(name)?)?;
    }
    globals = read_only::extend(lua, globals)?;
    globals = protected::extend(lua, globals)?;
    Ok(library::extend(lua, globals)?.table)
}

/// Lua 5.1's own counts its results in a C `int`, and crashes if that overflows.
fn unpack(lua: &Stack) -> Result<()> {
    let table = lua.table_arg(1)?;
    let first = lua.optional_arg(2, Stack::int_arg)?.map_or(1, i64::from);
    let last = lua.optional_arg(3, Stack::int_arg)?.map_or(table.len() as i64, i64::from);
    if last - first + 1 + lua.arg_count() as i64 > MAX_VALUES as i64 {
        return Err(lua.error("too many results to unpack"));
    }
    (first..=last).try_for_each(|position| lua.give(table.get(position)?))
}

/// Unlike Lua's own, it notes its use, since a stop must not outlast the script.
fn collectgarbage(lua: &Stack) -> Result<()> {
    let option = lua.optional_arg(1, Stack::string_arg)?;
    let order = match option.as_deref().map_or(&b"collect"[..], until_nul) {
        b"count" => return lua.give(lua.used_memory() as f64 / 1024.0),
        b"stop" => Collector::Stop,
        b"restart" => Collector::Restart,
        b"collect" => Collector::Collect,
        b"step" => Collector::Step,
        b"setpause" => Collector::SetPause,
        b"setstepmul" => Collector::SetStepMultiplier,
        other => {
            let why = format!("invalid option '{}'", String::from_utf8_lossy(other));
            return Err(lua.bad_arg(1, &why));
        }
    };
    let result = lua.tell_collector(order, lua.optional_arg(2, Stack::int_arg)?.unwrap_or(0));
    Session::of(lua).has_touched_collector.set(true);
    if order == Collector::Step { lua.give(result != 0) } else { lua.give(result) }
}

/// Gives a function, or nil and the reason.
fn give_loaded(lua: &Stack, loaded: Result<Function>) -> Result<()> {
    match loaded {
        Ok(function) => lua.give(function),
        Err(error) => {
            let why = lua.coerce_string(lua.catch(error)?)?;
            protected::after_catching(lua)?;
            lua.give_all([None, why])
        }
    }
}

fn loadstring(lua: &Stack) -> Result<()> {
    let code = lua.string_arg(1)?;
    let name = lua.optional_arg(2, Stack::string_arg)?.unwrap_or_else(|| code.clone());
    give_loaded(lua, lua.compile(&code, until_nul(&name)))
}

fn load(lua: &Stack) -> Result<()> {
    if !matches!(lua.arg(1), Value::Function(_)) {
        return Err(lua.mistyped_arg(1, "function"));
    }
    let name = lua.optional_arg(2, Stack::string_arg)?;
    let name = until_nul(name.as_deref().unwrap_or(b"=(load)"));
    give_loaded(lua, read_code(lua).and_then(|code| lua.compile(&code, name)))
}

fn read_code(lua: &Stack) -> Result<Vec<u8>> {
    let (mut code, mut pace) = (Vec::new(), Pace::new(lua));
    loop {
        pace.step()?;
        let piece = lua.call(&lua.arg(1), &[])?;
        if piece.is_nil() {
            return Ok(code);
        }
        match lua.coerce_string(piece)? {
            None => return Err(lua.error("reader function must return a string")),
            Some(piece) if piece.is_empty() => return Ok(code),
            Some(piece) => append(&mut code, &piece)?,
        }
    }
}
