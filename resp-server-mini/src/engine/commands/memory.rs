//! `MEMORY`

use super::prelude::*;
use crate::structures::heap::Samples;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("memory|usage", usage),
    Command::new("memory|stats", stats),
    Command::new("memory|doctor", doctor),
    // Free blocks go back to the allocator as soon as they can, so there is nothing to purge.
    Command::new("memory|purge", |control, _| control.reply.ok()),
    Command::new("memory|malloc-stats", |control, _| {
        control.reply.verbatim(b"Stats not supported for the current allocator")
    }),
];

const DEFAULT_SAMPLES: usize = 5;

fn usage(control: &mut Control, mut args: Args) -> Outcome {
    let key = args.next()?;
    let mut samples = Samples::at_most(DEFAULT_SAMPLES);
    while args.flag("SAMPLES") {
        samples = match usize::try_from(args.int()?).map_err(|_| Error::SYNTAX)? {
            0 => Samples::ALL,
            count => Samples::at_most(count),
        };
    }
    args.end()?;
    let entry = control.engine.keyspace.quiet_slot(key).into_entry();
    control.reply.send(entry.map(|entry| entry.memory_usage(samples)))
}

fn stats(control: &mut Control, _: Args) -> Outcome {
    let (engine, reply) = (&*control.engine, &mut *control.reply);
    let (used, peak, data) =
        (engine.used_memory(), engine.peak_memory(), engine.keyspace.memory.bytes());
    let keys: usize =
        engine.keyspace.databases().iter().map(|database| database.keys().len()).sum();
    reply.map(7);
    reply.field("peak.allocated", peak);
    reply.field("total.allocated", used);
    reply.field("startup.allocated", engine.startup_memory());
    reply.field("keys.count", keys);
    reply.field("keys.bytes-per-key", data.checked_div(keys).unwrap_or(0));
    reply.field("dataset.bytes", data);
    reply.field("peak.percentage", 100.0 * used as f64 / peak as f64);
    Ok(())
}

fn doctor(control: &mut Control, _: Args) -> Outcome {
    let engine = &*control.engine;
    let (used, peak) = (engine.used_memory(), engine.peak_memory());
    let limit = match engine.config.max_memory {
        0 => "There is no maxmemory.".into(),
        limit if used > limit => format!("That is over maxmemory, {limit}: writes are refused."),
        limit => format!("That is within maxmemory, {limit}."),
    };
    control
        .reply
        .verbatim(format!("{used} bytes are in use, after a peak of {peak}. {limit}\n").as_bytes())
}
