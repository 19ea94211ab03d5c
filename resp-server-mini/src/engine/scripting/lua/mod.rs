//! Lua 5.1 in a sandbox, with the libraries that Redis gives scripts.
//!
//! A script reaches no file, process or bytecode loader, cannot change what other scripts see, and
//! meets a hook every thousand instructions that can end it.

mod api;
mod convert;
mod errors;
mod library;
mod native;
mod protected;
mod read_only;
mod register;
mod sandbox;
mod session;

use std::rc::Rc;

use mlua::{Function, HookTriggers, Lua, LuaOptions, RegistryKey, StdLib, VmState};

pub(super) use self::errors::Failure;
use self::sandbox::{Sandbox, compile};
use self::session::Session;
use super::libraries::Functions;
use super::run::Inputs;
use crate::Compat;
use crate::commands::{Error, Outcome, Reply};
use crate::config::Config;
use crate::engine::Engine;

/// What an interpreter may allocate, and the longest string that its libraries build.
const MAX_MEMORY: usize = if crate::IS_FUZZED { 8 << 20 } else { 512 << 20 };
/// How deep tables may nest on their way into or out of Lua: a little over cjson's default.
const MAX_DEPTH: usize = 1024;
/// How many values a function that is not in Lua can take and return together.
const MAX_VALUES: usize = 8000;
/// A few microseconds of work.
const INSTRUCTIONS_PER_HOOK: u32 = 1000;
/// A run that leaves this much more memory in use is followed by a full collection.
const MAX_GARBAGE: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Script,
    Function,
}

/// The profile that an interpreter was made for.
fn compat(lua: &Lua) -> Compat {
    lua.app_data_ref().map_or_else(Compat::default, |compat| *compat)
}

#[derive(Clone)]
pub(super) struct Interpreter(Rc<State>);

struct State {
    kind: Kind,
    sandbox: Sandbox,
    lua: Lua,
}

/// A Lua function. It is kept in the registry, since mlua has room for only 8,000 handles.
#[derive(Clone)]
pub(super) struct Code {
    key: Rc<RegistryKey>,
    interpreter: Interpreter,
}

impl Interpreter {
    /// The interpreter in `slot`, which is made if there is none.
    pub(super) fn on_demand<'a>(
        slot: &'a mut Option<Self>,
        kind: Kind,
        config: &Config,
        rng: &mut fastrand::Rng,
    ) -> Outcome<&'a Self> {
        match slot {
            Some(interpreter) => Ok(interpreter),
            None => {
                let made = Self::new(kind, config, rng.u32(..));
                Ok(slot
                    .insert(made.map_err(|error| errors::reply("Error starting Lua: ", &error))?))
            }
        }
    }

    fn new(kind: Kind, config: &Config, seed: u32) -> mlua::Result<Self> {
        let stock = StdLib::TABLE | StdLib::STRING | StdLib::MATH;
        let lua = Lua::new_with(stock, LuaOptions::default())?;
        lua.set_app_data(Session::default());
        lua.set_app_data(config.encodings.compat);
        let sandbox = Sandbox::build(&lua, kind, config.has_deprecated_lua, seed)?;

        let triggers = HookTriggers::new().every_nth_instruction(INSTRUCTIONS_PER_HOOK);
        lua.set_global_hook(triggers, |lua, _| {
            session::supervise(lua).map(|()| VmState::Continue)
        })?;
        lua.gc_collect()?;
        lua.set_memory_limit(MAX_MEMORY)?;
        Ok(Self(Rc::new(State { kind, sandbox, lua })))
    }

    pub(super) fn compile(&self, code: &[u8]) -> Outcome<Code> {
        let State { kind, lua, .. } = &*self.0;
        let (name, context) = match kind {
            Kind::Script => ("@user_script", "Error compiling script (new function): "),
            Kind::Function => ("@user_function", "Error compiling function: "),
        };
        lua.expire_registry_values();
        let key = compile(lua, code, name).and_then(|body| lua.create_registry_value(body));
        Ok(self.code(key.map_err(|error| errors::reply(context, &error))?))
    }

    pub(super) fn used_memory(&self) -> usize {
        self.0.lua.used_memory()
    }

    fn code(&self, key: RegistryKey) -> Code {
        Code { key: Rc::new(key), interpreter: self.clone() }
    }

    /// Lends the engine to Lua while `work` runs, and clears up after it.
    fn enter<R>(
        &self,
        engine: &mut Engine,
        work: impl FnOnce(&Lua) -> mlua::Result<R>,
    ) -> mlua::Result<R> {
        let lua = &self.0.lua;
        let before = lua.used_memory();
        let result = Session::lend(lua, engine, || work(lua));
        if lua.used_memory() > before + MAX_GARBAGE || lua.used_memory() > MAX_MEMORY / 2 {
            self.0.sandbox.set_inputs(None, None)?;
            lua.expire_registry_values();
            // A collection only halves Lua's buffer for joining strings.
            let mut left = usize::MAX;
            while lua.used_memory() < left.saturating_sub(MAX_GARBAGE) {
                left = lua.used_memory();
                lua.gc_collect()?;
            }
        }
        // The script may have stopped the collector.
        lua.gc_restart();
        result
    }
}

impl Code {
    pub(super) fn kind(&self) -> Kind {
        self.interpreter.0.kind
    }

    fn body(&self) -> mlua::Result<Function> {
        self.interpreter.0.lua.registry_value(&self.key)
    }

    /// Runs a script or a function, and writes what it returns.
    pub(super) fn run(
        &self,
        engine: &mut Engine,
        name: &str,
        inputs: Inputs,
        reply: &mut Reply,
    ) -> Result<(), Failure> {
        let outcome = self.interpreter.enter(engine, |lua| {
            let keys = convert::strings(lua, inputs.keys)?;
            let arguments = convert::strings(lua, inputs.arguments)?;
            let (sandbox, mut body) = (&self.interpreter.0.sandbox, self.body()?);
            match self.kind() {
                Kind::Script => sandbox.set_inputs(Some(keys), Some(arguments))?,
                Kind::Function => body = sandbox.binder.bind(&body, &keys, &arguments)?,
            }
            match sandbox.run(lua, &body)? {
                Ok(value) => convert::write_reply(lua, &value, reply),
                Err(raised) => Ok(Err(Failure::raised(lua, raised)?.located(lua, name))),
            }
        });
        outcome.unwrap_or_else(|error| Err(Failure::from(&error)))
    }

    /// Runs the top level of a library, and gives the functions that it registers.
    pub(super) fn register_functions(&self, engine: &mut Engine) -> Outcome<Functions> {
        let outcome = self.interpreter.enter(engine, |lua| {
            let load = || self.interpreter.0.sandbox.load(lua, &self.body()?);
            let (returned, functions) = register::collect(&self.interpreter, load);
            Ok(match returned? {
                Ok(_) => Ok(functions),
                Err(raised) => Err(Failure::raised(lua, raised)?),
            })
        });
        outcome.unwrap_or_else(|error| Err(Failure::from(&error))).map_err(|failure| {
            Error::quoting("ERR Error registering functions: ", failure.error.text(), "")
        })
    }
}
