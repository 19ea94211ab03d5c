//! `MONITOR` and `SLOWLOG`.

use super::prelude::*;

const INSPECT: Flags = ADMIN | LOADING | STALE;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("monitor", 1, ADMIN | ANYTIME, monitor),
    Command::new("slowlog|get", -2, INSPECT, slowlog_get),
    Command::new("slowlog|len", 2, INSPECT, |control, _| {
        control.reply.send(control.engine.slow_log.entries.len())
    }),
    Command::new("slowlog|reset", 2, INSPECT, |control, _| {
        control.engine.slow_log.entries.clear();
        control.reply.ok()
    }),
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

fn slowlog_get(control: &mut Control, args: Args) -> Outcome {
    const BAD_COUNT: Error = Error::new("ERR count should be greater than or equal to -1");
    let count = match args.rest() {
        [] => 10,
        [count] => count.int_within_or(-1..=i64::MAX, BAD_COUNT)?.try_into().unwrap_or(usize::MAX),
        _ => return Err(control.bad_subcommand()),
    };
    let entries = control.engine.slow_log.entries.iter().take(count);
    let reply = &mut *control.reply;
    reply.array(entries.len());
    for entry in entries {
        reply.array(6);
        reply.put(entry.id);
        reply.put(entry.time);
        reply.put(entry.micros);
        reply.list(&entry.request)?;
        reply.put(entry.address.as_str());
        reply.put(entry.client_name.as_str());
    }
    Ok(())
}
