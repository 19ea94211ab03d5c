//! The functions that catch errors.
//!
//! A script must not be able to catch the error that stops it, so each of them raises that again.

use super::native::Library;
use super::session::{Session, supervise};
use crate::structures::lua::{Result, Stack, Value};

pub(super) fn extend<'a>(lua: &'a Stack, globals: Library<'a>) -> Result<Library<'a>> {
    let mut coroutine = globals.part("coroutine")?;
    let stock = coroutine.table.clone();
    coroutine =
        coroutine.constant("resume", lua.extend_function(&stock.get("resume")?, after_resume)?)?;
    for name in ["create", "wrap"] {
        coroutine = coroutine.with_closure(name, make_coroutine, stock.get(name)?)?;
    }
    let pcall = lua.extend_function(&lua.globals()?.get("pcall")?, after_pcall)?;
    globals.constant("pcall", pcall)?.with("xpcall", xpcall)
}

fn after_pcall(lua: &Stack) -> Result<()> {
    if lua.arg(1).is_true() {
        return lua.give_args();
    }
    after_catching(lua)?;
    // Redis gives an error reply as its text here, and only here.
    if let Value::Table(table) = lua.arg(2)
        && let text @ Value::String(_) = table.get("err")?
    {
        return lua.give_all([Value::Boolean(false), text]);
    }
    lua.give_args()
}

fn xpcall(lua: &Stack) -> Result<()> {
    let handler = lua.create_closure(handle, lua.any_arg(2)?)?;
    match lua.call_for_all(&lua.arg(1), &[], Some(&handler)) {
        Ok(results) => lua.give(true).and_then(|()| lua.give_all(results)),
        Err(error) => {
            let failure = lua.catch(error)?;
            after_catching(lua)?;
            lua.give_all([Value::Boolean(false), failure])
        }
    }
}

/// The message handler of every `xpcall`, which calls the script's own.
fn handle(lua: &Stack) -> Result<()> {
    // Lua runs no hook here if the error came from one, so nothing could stop the handler.
    if Session::of(lua).is_stopped() {
        return lua.give(Value::Nil);
    }
    lua.give(lua.call(&lua.context()?, &[lua.arg(1)])?)
}

fn after_resume(lua: &Stack) -> Result<()> {
    if !lua.arg(1).is_true() {
        after_catching(lua)?;
    }
    lua.give_args()
}

/// Forgets where an error was raised, and raises it again if it is to stop the script.
pub(super) fn after_catching(lua: &Stack) -> Result<()> {
    Session::of(lua).failed_at.take();
    supervise(lua)
}

fn make_coroutine(lua: &Stack) -> Result<()> {
    // Each coroutine counts its instructions anew, so many short ones would never meet the hook.
    supervise(lua)?;
    match lua.arg(1) {
        Value::Function(body) if body.is_lua() => {
            lua.give(lua.call(&lua.context()?, &[lua.arg(1)])?)
        }
        _ => Err(lua.bad_arg(1, "Lua function expected")),
    }
}
