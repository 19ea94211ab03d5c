//! `MINI`, which gives tests in other languages the clock and the faults. It is off unless
//! `enable-control-command` says otherwise.

use std::time::Duration;

use super::client_list::kill_where;
use super::prelude::*;
use crate::Fault;
use crate::engine::ClockChange;

const FLAGS: Flags = CONTROL | ADMIN | ANYTIME | NO_MULTI;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("mini|clock", -3, FLAGS, clock),
    Command::new("mini|fault", -3, FLAGS, fault),
    Command::new("mini|hits", 3, FLAGS, hits),
    Command::new("mini|clear", 2, FLAGS, |control, _| {
        check_enabled(control)?;
        control.engine.clear_faults();
        control.reply.ok()
    }),
    Command::new("mini|disconnect", 2, FLAGS, |control, _| {
        check_enabled(control)?;
        let caller = control.client().id;
        let closed = kill_where(control, |client| client.id != caller);
        control.reply.send(closed)
    }),
];

fn check_enabled(control: &mut Control) -> Outcome {
    let off = Error::new("ERR MINI is off. Start the server with --enable-control-command yes");
    control.passes(control.engine.config.control_command).then_some(()).ok_or(off)
}

fn count(args: &mut Args) -> Outcome<u64> {
    Ok(args.next()?.int_within(0..=i64::MAX / 1000)?.cast_unsigned())
}

fn millis(args: &mut Args) -> Outcome<Duration> {
    count(args).map(Duration::from_millis)
}

fn text<'a>(args: &mut Args<'a>) -> Outcome<&'a str> {
    str::from_utf8(args.next()?).map_err(|_| Error::new("ERR argument must be UTF-8"))
}

fn expected(what: &str, sent: &[u8]) -> Error {
    Error::quoting(&format!("ERR expected {what}, not '"), sent, "'")
}

/// Replies with the time in Unix milliseconds.
fn clock(control: &mut Control, mut args: Args) -> Outcome {
    check_enabled(control)?;
    let word = args.keyword().ok_or(Error::SYNTAX)?;
    let change = match &*word {
        "FREEZE" => ClockChange::Freeze,
        "RESUME" => ClockChange::Resume,
        "ADVANCE" => ClockChange::Advance(count(&mut args)?.cast_signed() * 1000),
        "SET" => ClockChange::Set(count(&mut args)?.cast_signed() * 1000),
        _ => return Err(expected("FREEZE, RESUME, ADVANCE or SET", word.sent)),
    };
    args.end()?;
    control.engine.change_clock(change);
    control.reply.send(control.engine.now / 1000)
}

/// Replies with the fault's id.
fn fault(control: &mut Control, mut args: Args) -> Outcome {
    check_enabled(control)?;
    let mut fault = effect(&mut args)?;
    while let Some(option) = args.keyword() {
        fault = match &*option {
            "COMMAND" => fault.command(text(&mut args)?),
            "KEY" => fault.key(args.next()?),
            "CLIENT-ID" => fault.client_id(count(&mut args)?),
            "CLIENT-NAME" => fault.client_name(text(&mut args)?),
            "SKIP" => fault.skip(count(&mut args)?),
            "TIMES" => fault.times(count(&mut args)?),
            _ => {
                let options = "COMMAND, KEY, CLIENT-ID, CLIENT-NAME, SKIP or TIMES";
                return Err(expected(options, option.sent));
            }
        };
    }
    let injection = control.engine.inject(fault)?;
    control.engine.faults.numbered.push(injection);
    control.reply.send(control.engine.faults.numbered.len() - 1)
}

fn effect(args: &mut Args) -> Outcome<Fault> {
    let word = args.keyword().ok_or(Error::SYNTAX)?;
    Ok(match &*word {
        "DELAY" => Fault::delay(millis(args)?),
        "ERROR" => Fault::error(text(args)?),
        "LOADING" => Fault::loading(),
        "READ-ONLY" => Fault::read_only(),
        "OUT-OF-MEMORY" => Fault::out_of_memory(),
        "CLOSE-BEFORE-RUNNING" => Fault::close_before_running(),
        "CLOSE-BEFORE-REPLY" => Fault::close_before_reply(),
        "CUT-REPLY" => Fault::cut_reply(count(args)?.try_into().unwrap_or(usize::MAX)),
        "TRICKLE" => Fault::trickle(millis(args)?),
        "SILENCE" => Fault::silence(),
        _ => {
            let effects = "DELAY, ERROR, LOADING, READ-ONLY, OUT-OF-MEMORY, CLOSE-BEFORE-RUNNING, \
                           CLOSE-BEFORE-REPLY, CUT-REPLY, TRICKLE or SILENCE";
            return Err(expected(effects, word.sent));
        }
    })
}

fn hits(control: &mut Control, mut args: Args) -> Outcome {
    check_enabled(control)?;
    let id = usize::try_from(args.int()?).ok();
    let injection = id.and_then(|id| control.engine.faults.numbered.get(id));
    control.reply.send(injection.ok_or(Error::new("ERR no fault has that id"))?.hits())
}
