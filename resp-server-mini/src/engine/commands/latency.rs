//! `LATENCY`

use super::prelude::*;
use crate::engine::latency::Event;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("latency|doctor", doctor),
    Command::new("latency|graph", graph),
    Command::new("latency|histogram", histogram),
    Command::new("latency|history", history),
    Command::new("latency|latest", latest),
    Command::new("latency|reset", reset),
];

/// The longest bar of `LATENCY GRAPH`.
const GRAPH_WIDTH: u64 = 60;

fn event<'a>(engine: &'a crate::engine::Engine, name: &[u8]) -> Option<&'a Event> {
    engine.spikes.0.get(str::from_utf8(name).ok()?)
}

fn latest(control: &mut Control, _: Args) -> Outcome {
    let has_totals = control.has(feature::VALKEY);
    let (events, reply) = (&control.engine.spikes.0, &mut *control.reply);
    reply.array(events.len());
    for (&name, event) in events {
        let (second, millis) = event.samples.back().copied().unwrap_or_default();
        let figures = [millis, event.longest, event.sum, event.count];
        let figures = &figures[..if has_totals { 4 } else { 2 }];
        reply.array(2 + figures.len());
        reply.put(name);
        reply.put(second);
        figures.iter().for_each(|&figure| reply.put(figure));
    }
    Ok(())
}

fn history(control: &mut Control, mut args: Args) -> Outcome {
    let event = event(control.engine, args.next()?);
    control.reply.put_all(event.into_iter().flat_map(|event| event.samples.iter().copied()));
    Ok(())
}

fn graph(control: &mut Control, mut args: Args) -> Outcome {
    let name = args.next()?;
    let unknown = || Error::quoting("ERR No samples available for event '", name, "'");
    let event = event(control.engine, name).ok_or_else(unknown)?;
    let bar = |&(second, millis): &(i64, u64)| {
        let bar = "#".repeat((millis * GRAPH_WIDTH).div_ceil(event.longest) as usize);
        format!("{second} {millis:>6} ms {bar}\n")
    };
    control.reply.verbatim(String::from_iter(event.samples.iter().map(bar)).as_bytes())
}

fn doctor(control: &mut Control, _: Args) -> Outcome {
    let line = |(name, Event { longest, count, .. }): (_, &Event)| {
        format!("{name}: {count} spikes, the longest of {longest} ms.\n")
    };
    let report = match control.engine.config.latency.spike_millis {
        _ if !control.engine.spikes.0.is_empty() => {
            control.engine.spikes.0.iter().map(line).collect()
        }
        0 => "Spikes are not recorded. Set latency-monitor-threshold to record them.\n".into(),
        threshold => format!("No command has taken {threshold} ms or longer.\n"),
    };
    control.reply.verbatim(report.as_bytes())
}

fn reset(control: &mut Control, names: Args) -> Outcome {
    let events = &mut control.engine.spikes.0;
    let before = events.len();
    events.retain(|name, _| !names.is_empty() && !names.rest().contains(&name.as_bytes()));
    control.reply.send(before - events.len())
}

fn histogram(control: &mut Control, names: Args) -> Outcome {
    let (engine, reply) = (&*control.engine, &mut *control.reply);
    let is_asked =
        |name: &str| names.rest().iter().any(|it| it.eq_ignore_ascii_case(name.as_bytes()));
    let chosen = Vec::from_iter(engine.config.commands().all().filter_map(|command| {
        let (spec, durations) = (&command.spec, &engine.stats.durations[command.index]);
        let is_wanted =
            names.is_empty() || is_asked(spec.name) || spec.parent_name().is_some_and(is_asked);
        (is_wanted && durations.count() > 0).then_some((spec.name, durations))
    }));
    reply.map(chosen.len());
    for (name, durations) in chosen {
        let by_power = |(micros, total): (u64, u64)| (micros.next_power_of_two(), total);
        let totals = Vec::from_iter(durations.cumulative().map(by_power));
        let totals =
            Vec::from_iter(totals.chunk_by(|a, b| a.0 == b.0).filter_map(<[_]>::last).copied());
        reply.put(name);
        reply.map(2);
        reply.field("calls", durations.count());
        reply.put("histogram_usec");
        reply.map(totals.len());
        totals.into_iter().flat_map(<[u64; 2]>::from).for_each(|figure| reply.put(figure));
    }
    Ok(())
}
