//! `redis.register_function`, which only the top level of a library may call.

use std::collections::btree_map::Entry;

use super::Interpreter;
use super::api::{self, refuse};
use super::errors::refusal;
use super::session::Session;
use crate::engine::scripting::flags::Declared;
use crate::engine::scripting::libraries::{BAD_NAME, Function, Functions, valid_name};
use crate::engine::scripting::run::Program;
use crate::structures::lua::{self, LuaString, Result, Stack, Table, Value};

/// What a library has registered so far.
pub(super) struct Loading {
    interpreter: Interpreter,
    functions: Functions,
}

#[derive(Default)]
struct Registration<'a> {
    name: Option<LuaString<'a>>,
    callback: Option<lua::Function<'a>>,
    description: Option<LuaString<'a>>,
    declared: Declared,
}

/// The table `redis` or `server`, as the top level of a library sees it.
pub(super) fn library<'a>(lua: &'a Stack, name: &str) -> Result<Table<'a>> {
    Ok(api::common(lua)?
        .with_closure("register_function", |lua| Registrar(lua).register(), name)?
        .table)
}

/// Gives the functions that are registered while `load` runs.
pub(super) fn collect(
    lua: &Stack,
    interpreter: &Interpreter,
    load: impl FnOnce() -> Result<()>,
) -> Result<Functions> {
    let loading = &Session::of(lua).loading;
    loading
        .replace(Some(Loading { interpreter: interpreter.clone(), functions: Functions::new() }));
    let (outcome, loaded) = (load(), loading.take());
    outcome.map(|()| loaded.map(|loaded| loaded.functions).unwrap_or_default())
}

/// One call. Its context is the name of the table that it is called through, which errors give.
struct Registrar<'a>(&'a Stack);

impl<'a> Registrar<'a> {
    /// `{}` in `why` stands for the function's full name.
    fn refusal(&self, why: &str) -> lua::Error {
        let table = match self.0.context() {
            Ok(Value::String(name)) => String::from_utf8_lossy(&name).into_owned(),
            _ => String::new(),
        };
        let why = why.replace("{}", &format!("{table}.register_function"));
        refusal(self.0, format!("ERR {why}").into())
    }

    fn register(&self) -> Result<()> {
        let (lua, mut loading) = (self.0, Session::of(self.0).loading.borrow_mut());
        let Some(loading) = loading.as_mut() else {
            return Err(self.refusal("{} can only be called on FUNCTION LOAD command"));
        };
        let Registration { name, callback, description, declared } = match (lua.arg_count(), lua.arg(1)) {
            (1, Value::Table(fields)) => self.named(&fields)?,
            (1, _) => Err(self.refusal(
                "calling {} with a single argument is only applicable to Lua table (representing named arguments).",
            ))?,
            (2, _) => self.positional()?,
            _ => Err(self.refusal("wrong number of arguments to {}"))?,
        };
        let name = name.ok_or_else(|| self.refusal("{} must get a function name argument"))?;
        let callback = callback.ok_or_else(|| self.refusal("{} must get a callback argument"))?;
        let name = valid_name(&name).ok_or_else(|| refusal(lua, BAD_NAME))?;
        let code = loading.interpreter.code(lua.pin(callback)?);
        let Entry::Vacant(entry) = loading.functions.entry(name.to_ascii_lowercase()) else {
            return refuse(lua, "ERR Function already exists in the library");
        };
        entry.insert(Function {
            program: Program { name: name.into(), declared: Some(declared), code },
            description: description.map(|text| text.to_vec()),
        });
        Ok(())
    }

    fn positional(&self) -> Result<Registration<'a>> {
        let lua = self.0;
        let Ok(name) = lua.string_arg(1) else {
            return Err(self.refusal("first argument to {} must be a string"));
        };
        let Value::Function(callback) = lua.arg(2) else {
            return Err(self.refusal("second argument to {} must be a function"));
        };
        Ok(Registration { name: Some(name), callback: Some(callback), ..Registration::default() })
    }

    fn named(&self, fields: &Table<'a>) -> Result<Registration<'a>> {
        let lua = self.0;
        let string = |value, why| lua.coerce_string(value)?.ok_or_else(|| self.refusal(why));
        let mut registration = Registration::default();
        fields.for_each(|key, value| {
            let key = string(key, "named argument key given to {} is not a string")?;
            match (&key.to_ascii_lowercase()[..], value) {
                (b"function_name", name) => {
                    let why = "function_name argument given to {} must be a string";
                    registration.name = Some(string(name, why)?);
                }
                (b"description", text) => {
                    let why = "description argument given to {} must be a string";
                    registration.description = Some(string(text, why)?);
                }
                (b"callback", Value::Function(callback)) => registration.callback = Some(callback),
                (b"callback", _) => {
                    return Err(self.refusal("callback argument given to {} must be a function"));
                }
                (b"flags", Value::Table(names)) => registration.declared = flags(lua, &names)?,
                (b"flags", _) => {
                    let why = "flags argument to {} must be a table representing function flags";
                    return Err(self.refusal(why));
                }
                _ => return Err(self.refusal("unknown argument given to {}")),
            }
            Ok(())
        })?;
        Ok(registration)
    }
}

fn flags(lua: &Stack, names: &Table) -> Result<Declared> {
    names.elements().try_fold(Declared::default(), |declared, name| {
        let name = if let Value::String(name) = name? { Some(name) } else { None };
        let declared =
            name.and_then(|name| declared.with(|known| known.eq_ignore_ascii_case(&name)));
        declared.map_or_else(|| refuse(lua, "ERR unknown flag given"), Ok)
    })
}
