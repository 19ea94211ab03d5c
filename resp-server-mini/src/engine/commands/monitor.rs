//! `MONITOR`, `SLOWLOG` and Valkey's `COMMANDLOG`.

use super::prelude::*;
use crate::engine::command_logs::Measure;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("monitor", monitor),
    Command::new("slowlog|get", slowlog_get),
    Command::new("slowlog|len", |control, _| len(control, Measure::Micros)),
    Command::new("slowlog|reset", |control, _| reset(control, Measure::Micros)),
    Command::new("commandlog|get", |control, mut args| {
        let count = args.next()?;
        get(control, measure(args)?, count)
    }),
    Command::new("commandlog|len", |control, args| len(control, measure(args)?)),
    Command::new("commandlog|reset", |control, args| reset(control, measure(args)?)),
];

fn monitor(control: &mut Control, _: Args) -> Outcome {
    if control.origin.is_nested() {
        return Err(Error::new("ERR MONITOR isn't allowed for DENY BLOCKING client"));
    }
    // Redis does not answer a second one.
    if std::mem::replace(&mut control.client().is_monitor, true) {
        return Ok(());
    }
    control.engine.sessions.monitors.push(control.caller);
    control.reply.ok()
}

fn measure(mut args: Args) -> Outcome<Measure> {
    match args.keyword().as_deref() {
        Some("SLOW") => Ok(Measure::Micros),
        Some("LARGE-REQUEST") => Ok(Measure::RequestBytes),
        Some("LARGE-REPLY") => Ok(Measure::ReplyBytes),
        _ => Err(Error::new(
            "ERR type should be one of the following: slow, large-request, large-reply",
        )),
    }
}

fn len(control: &mut Control, measure: Measure) -> Outcome {
    control.reply.send(control.engine.command_logs[measure as usize].entries.len())
}

fn reset(control: &mut Control, measure: Measure) -> Outcome {
    control.engine.command_logs[measure as usize].entries.clear();
    control.reply.ok()
}

fn slowlog_get(control: &mut Control, args: Args) -> Outcome {
    match args.rest() {
        [] => get(control, Measure::Micros, b"10"),
        [count] => get(control, Measure::Micros, count),
        _ => Err(control.bad_subcommand()),
    }
}

fn get(control: &mut Control, measure: Measure, count: &[u8]) -> Outcome {
    const BAD_COUNT: Error = Error::new("ERR count should be greater than or equal to -1");
    let count = count.int_within_or(-1..=i64::MAX, BAD_COUNT)?.try_into().unwrap_or(usize::MAX);
    let entries = control.engine.command_logs[measure as usize].entries.iter().take(count);
    let reply = &mut *control.reply;
    reply.array(entries.len());
    for entry in entries {
        reply.array(6);
        reply.put(entry.id);
        reply.put(entry.time);
        reply.put(entry.amount);
        reply.list(&entry.request)?;
        reply.put(entry.address.as_str());
        reply.put(entry.client_name.as_str());
    }
    Ok(())
}
