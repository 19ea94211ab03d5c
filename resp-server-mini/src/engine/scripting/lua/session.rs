//! What functions that Lua calls share, and how they get at the engine, which is lent for one run
//! at a time.

use std::cell::{Cell, OnceCell, RefCell};

use super::errors::{Place, refusal};
use super::library::Generator;
use super::read_only::StandIns;
use super::register::Loading;
use crate::Compat;
use crate::commands::Error;
use crate::engine::Engine;
use crate::structures::lua::{Result, Stack};

/// Steps that a function in Rust takes between looks at whether to stop.
const STEPS_PER_LOOK: u32 = 4096;
/// The room that the scratch buffer keeps between uses.
const MAX_SCRATCH: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Session {
    /// The profile that the interpreter was made for.
    pub(super) compat: Compat,
    pub(super) stand_ins: OnceCell<StandIns>,
    pub(super) random: Generator,
    /// The library whose top level is running.
    pub(super) loading: RefCell<Option<Loading>>,
    /// Where the script was when it raised the error that ended it.
    pub(super) failed_at: Cell<Option<Place>>,
    pub(super) has_touched_collector: Cell<bool>,
    /// Why the script has to end. It is raised again wherever the script catches it.
    stop: RefCell<Option<Error>>,
    scratch: Cell<Vec<u8>>,
}

impl Session {
    pub(super) fn new(compat: Compat, seed: u32) -> Self {
        Self { compat, random: Generator::new(seed), ..Self::default() }
    }

    #[inline]
    pub(super) fn of(lua: &Stack) -> &Self {
        lua.data()
    }

    pub(super) fn end_run(&self) {
        let _ = (self.stop.take(), self.failed_at.take());
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stop.borrow().is_some()
    }
}

/// Lends `work` an empty buffer that has room left from its last use.
#[inline]
pub(super) fn with_scratch<R>(lua: &Stack, work: impl FnOnce(&mut Vec<u8>) -> R) -> R {
    let session = Session::of(lua);
    let mut buffer = session.scratch.take();
    let result = work(&mut buffer);
    if buffer.capacity() <= MAX_SCRATCH {
        buffer.clear();
        session.scratch.set(buffer);
    }
    result
}

#[inline]
pub(super) fn with_engine<R>(lua: &Stack, work: impl FnOnce(&mut Engine) -> R) -> Result<R> {
    lua.with_lent(work)
}

/// Lets the server look after its other clients, and fails if the script has to end.
pub(super) fn supervise(lua: &Stack) -> Result<()> {
    supervise_at(lua, |engine| engine.host.stopwatch())
}

/// The same, with a reading of the stopwatch that costs less.
#[inline]
pub(super) fn supervise_at(lua: &Stack, time: impl FnOnce(&Engine) -> u64) -> Result<()> {
    let session = Session::of(lua);
    if !session.is_stopped() {
        let Err(error) = with_engine(lua, |engine| engine.supervise_script(time(engine)))? else {
            return Ok(());
        };
        session.stop.replace(Some(error));
    }
    let stop = session.stop.borrow().clone();
    stop.map_or(Ok(()), |error| Err(refusal(lua, error)))
}

/// Stands in for the hook in a loop in Rust whose length a script decides.
pub(super) struct Pace<'a> {
    pub(super) lua: &'a Stack,
    steps: u32,
}

impl<'a> Pace<'a> {
    pub(super) fn new(lua: &'a Stack) -> Self {
        Self { lua, steps: 0 }
    }

    #[inline]
    pub(super) fn step(&mut self) -> Result<()> {
        self.steps = (self.steps + 1) % STEPS_PER_LOOK;
        if self.steps == 0 { supervise(self.lua) } else { Ok(()) }
    }
}
