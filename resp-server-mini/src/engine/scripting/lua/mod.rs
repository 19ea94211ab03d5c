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

pub(super) use self::errors::Failure;
use self::sandbox::Sandbox;
use self::session::Session;
use super::libraries::Functions;
use super::run::Inputs;
use crate::Compat;
use crate::commands::{Error, Outcome, Reply};
use crate::config::Config;
use crate::engine::Engine;
use crate::structures::lua::{self, Collector, Lua, Pinned, Stack, Value};

/// What an interpreter may allocate, and the longest string that its libraries build.
const MAX_MEMORY: usize = if crate::IS_FUZZED { 8 << 20 } else { 512 << 20 };
/// How deep tables may nest on their way into or out of Lua: a little over cjson's default.
const MAX_DEPTH: usize = 1024;
/// How many values a function that is not in Lua can take and return together.
const MAX_VALUES: usize = 8000;
/// A few microseconds of work.
const INSTRUCTIONS_PER_HOOK: u16 = 1000;
/// A run that leaves this much more memory in use is followed by a full collection.
const MAX_GARBAGE: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Script,
    Function,
}

/// The profile that an interpreter was made for.
fn compat(lua: &Stack) -> Compat {
    Session::of(lua).compat
}

#[derive(Clone)]
pub(super) struct Interpreter(Rc<State>);

struct State {
    kind: Kind,
    sandbox: Sandbox,
    lua: Lua,
}

/// A Lua function.
#[derive(Clone)]
pub(super) struct Code {
    body: Rc<Pinned>,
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
                Ok(slot.insert(
                    made.map_err(|error| errors::plain_reply("Error starting Lua: ", error))?,
                ))
            }
        }
    }

    fn new(kind: Kind, config: &Config, seed: u32) -> lua::Result<Self> {
        let session = Session::new(config.encodings.compat, seed);
        let lua = Lua::new(MAX_MEMORY, session, session::supervise, INSTRUCTIONS_PER_HOOK);
        let sandbox = lua.enter(|lua| {
            let sandbox = Sandbox::build(lua, kind, config.has_deprecated_lua);
            lua.tell_collector(Collector::Collect, 0);
            sandbox
        })??;
        Ok(Self(Rc::new(State { kind, sandbox, lua })))
    }

    pub(super) fn compile(&self, code: &[u8]) -> Outcome<Code> {
        let (name, context) = match self.0.kind {
            Kind::Script => ("@user_script", "Error compiling script (new function): "),
            Kind::Function => ("@user_function", "Error compiling function: "),
        };
        let body = self.0.lua.enter(|lua| {
            let body = lua.compile(code, name.as_bytes()).and_then(|body| lua.pin(body));
            body.map_err(|error| errors::reply(lua, context, error))
        });
        Ok(self.code(body.map_err(|error| errors::plain_reply(context, error))??))
    }

    pub(super) fn used_memory(&self) -> usize {
        self.0.lua.used_memory()
    }

    fn code(&self, body: Pinned) -> Code {
        Code { body: Rc::new(body), interpreter: self.clone() }
    }

    /// Lends the engine to Lua while `work` runs, and clears up after it.
    fn enter<R>(
        &self,
        engine: &mut Engine,
        work: impl FnOnce(&Stack) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        self.0.lua.enter_with(engine, |lua| {
            let (before, session) = (lua.used_memory(), Session::of(lua));
            let result = work(lua);
            session.end_run();
            if lua.used_memory() > before + MAX_GARBAGE || lua.used_memory() > MAX_MEMORY / 2 {
                self.collect_garbage(lua)?;
            }
            if session.has_touched_collector.take() {
                lua.tell_collector(Collector::Restart, 0);
            }
            result
        })?
    }

    #[cold]
    fn collect_garbage(&self, lua: &Stack) -> lua::Result<()> {
        let forgotten = self.0.sandbox.set_inputs(lua, [Value::Nil, Value::Nil]);
        // An error that the script has caught may still be held.
        lua.throw(Value::Nil);
        // A collection only halves Lua's buffer for joining strings.
        let mut left = usize::MAX;
        while lua.used_memory() < left.saturating_sub(MAX_GARBAGE) {
            left = lua.used_memory();
            lua.tell_collector(Collector::Collect, 0);
        }
        forgotten
    }
}

impl Code {
    pub(super) fn kind(&self) -> Kind {
        self.interpreter.0.kind
    }

    /// Runs a script or a function, and writes what it returns.
    pub(super) fn run(
        &self,
        engine: &mut Engine,
        name: &str,
        inputs: Inputs,
        reply: &mut Reply,
    ) -> Result<(), Failure> {
        let sandbox = &self.interpreter.0.sandbox;
        self.interpreter.enter(engine, |lua| {
            let (keys, arguments) = (inputs.keys, inputs.arguments);
            let inputs = [convert::strings(lua, keys)?, convert::strings(lua, arguments)?];
            let inputs = inputs.map(Value::Table);
            let returned = match self.kind() {
                Kind::Script => {
                    sandbox.set_inputs(lua, inputs)?;
                    sandbox.run(lua, &self.body, &[])
                }
                Kind::Function => sandbox.run(lua, &self.body, &inputs),
            };
            let value =
                returned.map_err(|error| Failure::uncaught(lua, error).located(lua, name))?;
            convert::write_reply(lua, &value, reply)
                .map_err(|error| Failure::uncaught(lua, error))?
        })
    }

    /// Runs the top level of a library, and gives the functions that it registers.
    pub(super) fn register_functions(&self, engine: &mut Engine) -> Outcome<Functions> {
        let outcome = self.interpreter.enter(engine, |lua| {
            let load = || self.interpreter.0.sandbox.load(lua, &self.body);
            register::collect(lua, &self.interpreter, load)
                .map_err(|error| Failure::uncaught(lua, error))
        });
        outcome.map_err(|failure| {
            Error::quoting("ERR Error registering functions: ", failure.error.text(), "")
        })
    }
}
