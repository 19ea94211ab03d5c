//! Tables that scripts share and cannot change.
//!
//! Stock Lua has no read-only tables. So a script sees an empty stand-in for each shared table, and
//! every function that would look or write past a metatable is replaced by one that knows.

use super::native::Library;
use super::session::{Pace, Session};
use crate::structures::lua::{Pinned, Result, Stack, Table, Value};

const READ_ONLY: &str = "Attempt to modify a readonly table";

pub(super) struct StandIns {
    /// What each stands for.
    contents: Pinned,
    refuse_write: Pinned,
    /// The metatable of a table in which a missing name is an error.
    strict: Pinned,
    /// What scripts are shown in its place.
    opaque: Pinned,
    stock_next: Pinned,
    next: Pinned,
}

impl StandIns {
    pub(super) fn install(lua: &Stack) -> Result<()> {
        let opaque = lua.create_table(0, 0)?;
        let stand_ins = Self {
            contents: lua.pin(lua.create_table(0, 0)?)?,
            refuse_write: lua.pin(lua.create_function(|lua| Err(lua.error(READ_ONLY)))?)?,
            strict: lua.pin(Library::new(lua)?.with("__index", refuse_read)?.table)?,
            opaque: lua.pin(&opaque)?,
            stock_next: lua.pin(lua.globals()?.get("next")?)?,
            next: lua.pin(lua.create_function(next)?)?,
        };
        Session::of(lua).stand_ins.get_or_init(|| stand_ins);
        point(lua, &opaque, &lua.create_table(0, 0)?)
    }

    fn of(lua: &Stack) -> &Self {
        Session::of(lua).stand_ins.get().expect("an interpreter has its stand-ins from the start")
    }
}

/// Makes an empty table stand for `real`.
pub(super) fn point(lua: &Stack, stand_in: &Table, real: &Table) -> Result<()> {
    if behind(lua, stand_in)?.is_some_and(|current| current == *real) {
        return Ok(());
    }
    let (stand_ins, metatable) = (StandIns::of(lua), lua.create_table(0, 2)?);
    metatable.set("__index", real)?;
    metatable.set("__newindex", lua.pinned(&stand_ins.refuse_write)?)?;
    lua.pinned(&stand_ins.contents)?.into_table()?.set(stand_in, real)?;
    stand_in.set_metatable(Some(&metatable))
}

pub(super) fn make_strict(lua: &Stack, table: &Table) -> Result<()> {
    table.set_metatable(Some(&lua.pinned(&StandIns::of(lua).strict)?.into_table()?))
}

/// What a table stands for, if it is a stand-in.
#[inline]
fn behind<'a>(lua: &'a Stack, table: &Table) -> Result<Option<Table<'a>>> {
    if table.metatable()?.is_none() {
        return Ok(None);
    }
    Ok(lua.pinned(&StandIns::of(lua).contents)?.into_table()?.get(table)?.into_table().ok())
}

/// A new stand-in, which lasts as long as the interpreter.
pub(super) fn stand_in<'a>(lua: &'a Stack, real: &Table) -> Result<Table<'a>> {
    let stand_in = lua.create_table(0, 0)?;
    point(lua, &stand_in, real).map(|()| stand_in)
}

/// The table itself, or what it stands for.
pub(super) fn readable<'a>(lua: &'a Stack, table: Table<'a>) -> Result<Table<'a>> {
    Ok(behind(lua, &table)?.unwrap_or(table))
}

/// Adds the functions that know of stand-ins.
pub(super) fn extend<'a>(lua: &Stack, globals: Library<'a>) -> Result<Library<'a>> {
    globals.part("table")?.with("insert", insert)?;
    globals
        .constant("next", lua.pinned(&StandIns::of(lua).next)?)?
        .with("pairs", pairs)?
        .with("rawget", rawget)?
        .with("rawset", rawset)?
        .with("getmetatable", getmetatable)?
        .with("setmetatable", setmetatable)
}

fn refuse_read(lua: &Stack) -> Result<()> {
    let Some(name) = lua.coerce_string(lua.arg(2))? else {
        let why = "Second argument to luaProtectedTableError must be a string or number";
        return Err(lua.error(why));
    };
    let prefix = b"Script attempted to access nonexistent global variable '";
    Err(lua.error([prefix, &name[..], b"'"].concat()))
}

/// The first argument, unless it is a stand-in.
fn writable(lua: &Stack) -> Result<Table<'_>> {
    let table = lua.table_arg(1)?;
    match behind(lua, &table)? {
        Some(_) => Err(lua.throw(READ_ONLY)),
        None => Ok(table),
    }
}

fn next(lua: &Stack) -> Result<()> {
    let args = [Value::Table(readable(lua, lua.table_arg(1)?)?), lua.arg(2)];
    lua.give_all(lua.call_for_all(&lua.pinned(&StandIns::of(lua).stock_next)?, &args, None)?)
}

fn pairs(lua: &Stack) -> Result<()> {
    let (stand_ins, table) = (StandIns::of(lua), lua.table_arg(1)?);
    let is_stand_in = behind(lua, &table)?.is_some();
    let next = lua.pinned(if is_stand_in { &stand_ins.next } else { &stand_ins.stock_next })?;
    lua.give_all([next, Value::Table(table), Value::Nil])
}

fn rawget(lua: &Stack) -> Result<()> {
    lua.give(readable(lua, lua.table_arg(1)?)?.get(lua.any_arg(2)?)?)
}

fn rawset(lua: &Stack) -> Result<()> {
    let table = writable(lua)?;
    table.set(lua.any_arg(2)?, lua.any_arg(3)?)?;
    lua.give(table)
}

/// That of a userdata is never shown, or a script could give it a finalizer.
fn getmetatable(lua: &Stack) -> Result<()> {
    let metatable = match lua.any_arg(1)? {
        Value::Table(table) => match behind(lua, &table)? {
            Some(real) if real.metatable()?.is_none() => None,
            Some(_) => Some(lua.pinned(&StandIns::of(lua).opaque)?.into_table()?),
            None => table.metatable()?,
        },
        Value::String(string) => string.metatable()?,
        _ => None,
    };
    let Some(metatable) = metatable else { return lua.give(Value::Nil) };
    match metatable.get("__metatable")? {
        Value::Nil => lua.give(metatable),
        shown => lua.give(shown),
    }
}

fn setmetatable(lua: &Stack) -> Result<()> {
    let table = writable(lua)?;
    let metatable = match lua.arg(2) {
        Value::Nil if lua.arg_count() >= 2 => None,
        Value::Table(metatable) => Some(metatable),
        _ => return Err(lua.bad_arg(2, "nil or table expected")),
    };
    if let Some(old) = table.metatable()?
        && !old.get("__metatable")?.is_nil()
    {
        return Err(lua.error("cannot change a protected metatable"));
    }
    table.set_metatable(metatable.as_ref())?;
    lua.give(table)
}

/// `table.insert`. The rest of that library does nothing to an empty table.
fn insert(lua: &Stack) -> Result<()> {
    let table = writable(lua)?;
    let end = table.len() as i64 + 1;
    let position = match lua.arg_count() {
        2 => end,
        3 => lua.int_arg(2)?.into(),
        _ => return Err(lua.error("wrong number of arguments to 'insert'")),
    };
    let mut pace = Pace::new(lua);
    for from in (position..end).rev() {
        pace.step()?;
        table.set(from + 1, table.get(from)?)?;
    }
    table.set(position, lua.arg(lua.arg_count()))
}
