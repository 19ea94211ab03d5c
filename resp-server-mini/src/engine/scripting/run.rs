//! One run of a script: what it may do, the commands that it sends, and stopping it.

use std::rc::Rc;

use resp_codec::Protocol;

use super::flags::Declared;
use super::lua::{Code, Kind};
use crate::commands::Reply;
use crate::engine::commands::prelude::*;
use crate::engine::dispatch::Origin;
use crate::engine::{ClientKey, Engine, table};

/// How often a busy script lets the host take a turn.
const TURN_MICROS: u64 = 1000;

/// A script or a function.
#[derive(Clone)]
pub(super) struct Program {
    /// A script's SHA-1, or a function's name.
    pub(super) name: Rc<str>,
    /// `None` for a script with no `#!` line.
    pub(super) declared: Option<Declared>,
    pub(super) code: Code,
}

#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub(super) keys: &'a [&'a [u8]],
    pub(super) arguments: &'a [&'a [u8]],
}

impl<'a> Inputs<'a> {
    /// Reads `numkeys key… arg…`.
    pub(super) fn parse(mut args: Args<'a>, bad_count: Error) -> Outcome<Self> {
        let count = usize::try_from(args.next()?.int_or(bad_count)?)
            .map_err(|_| Error::new("ERR Number of keys can't be negative"))?;
        let too_many = Error::new("ERR Number of keys can't be greater than number of args");
        Ok(Self { keys: args.several(count).ok_or(too_many)?, arguments: args.rest() })
    }
}

pub(super) struct Running {
    pub(super) kind: Kind,
    pub(super) name: Rc<str>,
    /// A function's request, for `FUNCTION STATS`.
    pub(super) request: Vec<Vec<u8>>,
    /// By the stopwatch, as is `next_turn`.
    pub(super) started_at: u64,
    next_turn: u64,
    /// What its commands reply in.
    pub(super) protocol: Protocol,
    caller: ClientKey,
    is_read_only: bool,
    /// Memory was full when it began, and it has not declared that it may write even so.
    lacks_memory: bool,
    has_written: bool,
    is_killed: bool,
}

impl Kind {
    pub(super) fn busy(self) -> Error {
        let command = if self == Self::Script { "SCRIPT" } else { "FUNCTION" };
        let advice = format!("You can only call {command} KILL or SHUTDOWN NOSAVE.");
        format!("BUSY Redis is busy running a script. {advice}").into()
    }
}

pub(super) fn run(control: &mut Control, program: &Program, inputs: Inputs) -> Outcome {
    let Control { engine, caller, reply, name, .. } = control;
    let (kind, is_ro_command) = (program.code.kind(), name.ends_with("_ro"));
    let no_writes = program.declared.is_some_and(Declared::no_writes);
    if is_ro_command && program.declared.is_some() && !no_writes {
        return Err(Error::new("ERR Can not execute a script with write flag using *_ro command."));
    }
    let lacks_memory =
        engine.is_out_of_memory() && !program.declared.is_some_and(Declared::allows_oom);
    if lacks_memory && program.declared.is_some() && !no_writes {
        return Err(Error::OUT_OF_MEMORY);
    }

    let mut request = Vec::new();
    if kind == Kind::Function {
        request.extend([*name, &program.name, &inputs.keys.len().to_string()].map(Vec::from));
        request.extend(inputs.keys.iter().chain(inputs.arguments).map(|sent| sent.to_vec()));
    }
    let started_at = engine.host.stopwatch();
    let patience = engine.config.busy_reply_threshold.saturating_mul(1000);
    engine.scripting.running = Some(Running {
        kind,
        name: Rc::clone(&program.name),
        request,
        started_at,
        next_turn: if patience == 0 { u64::MAX } else { started_at.saturating_add(patience) },
        protocol: Protocol::Resp2,
        caller: *caller,
        is_read_only: is_ro_command || no_writes,
        lacks_memory,
        has_written: false,
        is_killed: false,
    });
    let (database, start) = (engine.sessions.clients[*caller].database, reply.begin(true));
    let outcome = program.code.run(engine, &program.name, inputs, reply);
    engine.sessions.clients[*caller].database = database;
    engine.scripting.running = None;

    match outcome {
        // Returned as an error, it would be counted a second time.
        Err(failure) if failure.is_counted => {
            let _ = reply.finish(start, Err(failure.error));
            if let Some(command) = table::named(name.as_bytes()) {
                engine.stats.commands[command.index].failed += 1;
            }
            Ok(())
        }
        outcome => outcome.map_err(|failure| failure.error),
    }
}

pub(super) fn kill(control: &mut Control, kind: Kind) -> Outcome {
    let idle = Error::new("NOTBUSY No scripts in execution right now.");
    let running = control.engine.scripting.running.as_mut().ok_or(idle)?;
    if running.has_written {
        return Err(Error::new(
            "UNKILLABLE Sorry the script already executed write commands against the dataset. You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.",
        ));
    }
    if running.kind != kind {
        return Err(running.kind.busy());
    }
    running.is_killed = true;
    control.reply.ok()
}

impl Engine {
    /// Refuses a client's command if it has come while a script has the server.
    #[inline]
    pub(in crate::engine) fn check_not_busy(&self, spec: &Spec) -> Outcome {
        if spec.is(ALLOW_BUSY) { Ok(()) } else { self.check_no_script_runs() }
    }

    #[inline]
    pub(in crate::engine) fn check_no_script_runs(&self) -> Outcome {
        self.scripting.running.as_ref().map_or(Ok(()), |running| Err(running.kind.busy()))
    }

    /// Is called every so often while Lua runs. Gives the error that is to end it, if any.
    pub(super) fn supervise_script(&mut self) -> Outcome {
        let (host, now) = (Rc::clone(&self.host), self.host.stopwatch());
        if self.scripting.load_deadline.is_some_and(|deadline| now > deadline) {
            return Err(Error::new("ERR FUNCTION LOAD timeout"));
        }
        if let Some(running) = self.scripting.running.as_mut().filter(|run| now >= run.next_turn) {
            running.next_turn = now + TURN_MICROS;
            host.take_turn(self);
        }
        if host.is_stopping() {
            return Err(Error::new("ERR Script ended, since the server is stopping"));
        }
        match self.scripting.running.as_ref().is_some_and(|running| running.is_killed) {
            true => Err(Error::new("ERR Script killed by user with SCRIPT KILL...")),
            false => Ok(()),
        }
    }

    /// Runs a command for the running script, and gives its reply. An error has been counted.
    pub(super) fn call_from_script(&mut self, request: &[&[u8]]) -> Outcome<Vec<u8>> {
        let (command, caller, protocol) =
            self.admit_from_script(request).inspect_err(|error| self.stats.count_error(error))?;
        let mut reply = Reply::new(Vec::new(), protocol);
        self.call(caller, command, request, &mut reply, Origin::Script)?;
        Ok(reply.into_bytes())
    }

    /// Why the user that called the running script may not run a request, if it may not.
    pub(super) fn denial_to_script(&self, spec: &Spec, request: &[&[u8]]) -> Option<String> {
        self.denial(self.scripting.running.as_ref()?.caller, spec, request)
    }

    fn admit_from_script(
        &mut self,
        request: &[&[u8]],
    ) -> Outcome<(&'static table::Command, ClientKey, Protocol)> {
        let is_modern = self.config.encodings.compat.is_modern();
        let command = table::lookup(request, is_modern)
            .map_err(|_| Error::new("ERR Unknown Redis command called from script"))?;
        let denial = self.denial_to_script(&command.spec, request);
        let cannot_save = self.check_saves_succeed(&command.spec).err();
        let (spec, running) = (&command.spec, self.scripting.running.as_mut());
        let running = running.ok_or(Error::new("ERR No script is running"))?;
        let refusal = if !spec.takes(request.len(), is_modern) {
            Error::new("ERR Wrong number of args calling Redis command from script")
        } else if spec.is(NOSCRIPT) {
            Error::new("ERR This Redis command is not allowed from script")
        } else if let Some(why) = denial {
            format!("ERR ACL failure in script: {why}").into()
        } else if running.is_read_only && spec.is(WRITE | MAY_WRITE) {
            Error::new("ERR Write commands are not allowed from read-only scripts.")
        } else if let Some(error) = cannot_save.filter(|_| spec.is(WRITE) && !running.has_written) {
            error
        } else if running.lacks_memory && spec.is(DENYOOM) && !running.has_written {
            // Once it has written it goes on, or it would be left half done.
            Error::OUT_OF_MEMORY
        } else {
            running.has_written |= spec.is(WRITE);
            return Ok((command, running.caller, running.protocol));
        };
        self.stats.commands[command.index].rejected += 1;
        Err(refusal)
    }
}
