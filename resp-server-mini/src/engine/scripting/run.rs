//! One run of a script: what it may do, the commands that it sends, and stopping it.

use std::rc::Rc;

use resp_codec::Protocol;

use super::flags::Declared;
use super::lua::{Code, Kind};
use crate::commands::Reply;
use crate::engine::admission::Applicant;
use crate::engine::commands::prelude::*;
use crate::engine::dispatch::Origin;
use crate::engine::{ClientKey, Engine, table};
use crate::keyspace::{Readers, hash_slot};

/// How often a long script lets the host take a turn.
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
    /// From then on its own server's clients are served too, and told that it is busy.
    busy_at: u64,
    /// What its commands reply in.
    pub(super) protocol: Protocol,
    caller: ClientKey,
    is_read_only: bool,
    allows_oom: bool,
    /// Whether all its keys must be in one slot of a cluster, and which that is once it is known.
    is_single_slot: bool,
    slot: Option<u16>,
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
    let (kind, is_ro_command) = (program.code.kind(), control.spec.name.ends_with("_ro"));
    let no_writes = program.declared.is_some_and(Declared::no_writes);
    if is_ro_command && program.declared.is_some() && !no_writes {
        return Err(Error::new("ERR Can not execute a script with write flag using *_ro command."));
    }
    admit_program(control, program.declared)?;

    let Control { engine, caller, reply, spec, .. } = control;
    let mut request = Vec::new();
    if kind == Kind::Function {
        request.extend([spec.name, &program.name, &inputs.keys.len().to_string()].map(Vec::from));
        request.extend(inputs.keys.iter().chain(inputs.arguments).map(|sent| sent.to_vec()));
    }
    let started_at = engine.lap;
    let patience = engine.config.busy_reply_threshold.saturating_mul(1000);
    engine.scripting.running = Some(Running {
        kind,
        name: Rc::clone(&program.name),
        request,
        started_at,
        next_turn: started_at + 10 * TURN_MICROS,
        busy_at: if patience == 0 { u64::MAX } else { started_at.saturating_add(patience) },
        protocol: Protocol::Resp2,
        caller: *caller,
        is_read_only: is_ro_command || no_writes,
        allows_oom: program.declared.is_some_and(Declared::allows_oom),
        is_single_slot: engine.cluster.is_some()
            && program.declared.is_some_and(|it| !it.allows_cross_slot_keys()),
        slot: inputs.keys.first().filter(|_| engine.cluster.is_some()).map(|key| hash_slot(key)),
        has_written: false,
        is_killed: false,
    });
    let (database, start) = (engine.sessions.clients[*caller].database, reply.begin(true));
    let outcome = program.code.run(engine, &program.name, inputs, reply);
    engine.sessions.clients[*caller].database = database;
    (engine.scripting.running, engine.keyspace.effects.readers) = (None, Readers::ALL);

    match outcome {
        // Returned as an error, it would be counted a second time.
        Err(failure) if failure.is_counted => {
            let _ = reply.finish(start, Err(failure.error));
            if let Some(command) = engine.config.commands().unrenamed().named(spec.name.as_bytes())
            {
                engine.stats.commands[command.index].failed += 1;
            }
            Ok(())
        }
        outcome => outcome.map_err(|failure| failure.error),
    }
}

/// Checks what a script declares. One that declares nothing is checked command by command.
fn admit_program(control: &mut Control, declared: Option<Declared>) -> Outcome {
    let Control { engine, caller, spec, request, origin, .. } = control;
    let command = engine.config.commands().unrenamed().lookup(&[spec.name.as_bytes()]);
    let command = command.map_err(|parent| table::unknown(parent, request))?;
    let demands = match declared {
        None => STALE,
        Some(declared) if declared.forbids_cluster() && engine.cluster.is_some() => {
            return Err(Error::new("ERR Can not run script on cluster, 'no-cluster' flag is set."));
        }
        Some(declared) => {
            let unless = |is_allowed: bool, demand: Flags| if is_allowed { NONE } else { demand };
            unless(declared.no_writes(), WRITE | unless(declared.allows_oom(), DENYOOM))
                | unless(declared.allows_stale(), STALE)
        }
    };
    let applicant = Applicant { client: *caller, command, request, demands, origin: *origin };
    if demands & WRITE != 0 && !origin.is_nested() {
        engine.check_slot(applicant)?;
    }
    engine.screen_script(applicant)?;
    engine.check_state(applicant)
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
    #[inline(always)]
    pub(in crate::engine) fn check_no_script_runs(&self) -> Outcome {
        match &self.scripting.running {
            Some(running) => Err(running.kind.busy()),
            None => Ok(()),
        }
    }

    /// Is called every so often while Lua runs, with the stopwatch. Gives the error that is to end
    /// the script, if any.
    pub(super) fn supervise_script(&mut self, now: u64) -> Outcome {
        if self.scripting.load_deadline.is_some_and(|deadline| now > deadline) {
            return Err(Error::new("ERR FUNCTION LOAD timeout"));
        }
        if let Some(running) = self.scripting.running.as_mut().filter(|run| now >= run.next_turn) {
            running.next_turn = now + TURN_MICROS;
            let (is_busy, host) = (now >= running.busy_at, Rc::clone(&self.host));
            self.aside(|engine| host.take_turn(is_busy.then_some(engine)));
        }
        if self.host.is_stopping() {
            return Err(Error::new("ERR Script ended, since the server is stopping"));
        }
        match self.scripting.running.as_ref().is_some_and(|running| running.is_killed) {
            true => Err(Error::new("ERR Script killed by user with SCRIPT KILL...")),
            false => Ok(()),
        }
    }

    /// Runs a command for the running script, and writes its reply. An error has been counted.
    pub(super) fn call_from_script(&mut self, request: &[&[u8]], output: &mut Vec<u8>) -> Outcome {
        let has_codes = self.config.encodings.compat.has(feature::LUA_ERROR_CODES);
        let admitted = self.admit_from_script(request).map_err(|error| {
            self.stats.count_error(&error);
            let cause = error.text().strip_prefix(b"ERR ").filter(|_| !has_codes);
            cause.map_or_else(|| error.clone(), |cause| Error::quoting("@user_script: ", cause, ""))
        });
        let (command, caller, protocol) = admitted?;
        let mut reply = Reply::new(std::mem::take(output), protocol);
        let outcome = self.call(caller, command, request, &mut reply, Origin::Script);
        *output = reply.into_bytes();
        outcome.map(drop)
    }

    /// Whether the user that called the running script may run a request.
    pub(super) fn script_may_run(&self, spec: &Spec, request: &[&[u8]]) -> bool {
        let caller = self.scripting.running.as_ref().map(|running| running.caller);
        caller.and_then(|caller| self.denial(caller, spec, request)).is_none()
    }

    fn admit_from_script(
        &mut self,
        request: &[&[u8]],
    ) -> Outcome<(&'static table::Command, ClientKey, Protocol)> {
        let command = self
            .config
            .commands()
            .lookup(request)
            .map_err(|_| Error::new("ERR Unknown Redis command called from script"))?;
        let admitted = self.check_script_command(command, request);
        self.stats.commands[command.index].rejected += u64::from(admitted.is_err());
        admitted.map(|running| (command, running.0, running.1))
    }

    /// Gives the script's caller, and the protocol of its commands.
    fn check_script_command(
        &mut self,
        command: &'static table::Command,
        request: &[&[u8]],
    ) -> Outcome<(ClientKey, Protocol)> {
        const NOT_RUNNING: Error = Error::new("ERR No script is running");
        let (spec, running) = (&command.spec, self.scripting.running.as_ref().ok_or(NOT_RUNNING)?);
        if !spec.takes(request.len()) {
            return Err(Error::new("ERR Wrong number of args calling Redis command from script"));
        } else if spec.is(NOSCRIPT) {
            return Err(Error::new("ERR This Redis command is not allowed from script"));
        } else if running.is_read_only && spec.is(WRITE | MAY_WRITE) {
            return Err(Error::new("ERR Write commands are not allowed from read-only scripts."));
        }
        // Once it has written it goes on, or it would be left half done.
        let waived = match running {
            Running { has_written: true, .. } => WRITE | DENYOOM,
            Running { allows_oom: true, .. } => DENYOOM,
            _ => NONE,
        };
        let (client, demands) = (running.caller, spec.demands() & !waived);
        let applicant = Applicant { client, command, request, demands, origin: Origin::Script };
        self.screen_script(applicant)?;
        self.admit(applicant)?;

        let running = self.scripting.running.as_mut().ok_or(NOT_RUNNING)?;
        if running.is_single_slot
            && let Some(slot) = spec.keys_of(request).next().map(hash_slot)
            && *running.slot.get_or_insert(slot) != slot
        {
            return Err(Error::new(
                "ERR Script attempted to access keys that do not hash to the same slot",
            ));
        }
        running.has_written |= spec.is(WRITE);
        Ok((client, running.protocol))
    }
}
