//! What `INFO`, `ROLE` and `HELLO` say of replication.

use crate::commands::Outcome;
use crate::engine::Engine;
use crate::engine::commands::Fields;
use crate::engine::commands::prelude::*;
use crate::engine::sessions::{Client, Replica};
use crate::fault::State;

/// A replica's primary, as clients are told.
struct Shown {
    host: String,
    port: u16,
    is_linked: bool,
    /// `None` if it has never been heard.
    silent_seconds: Option<i64>,
}

/// A fault that makes the server read-only shows as a link to a primary on port 0.
fn shown_primary(engine: &Engine) -> Option<Shown> {
    let Some(upstream) = &engine.replication.upstream else {
        let host = engine.config.announced_host();
        let shown = Shown { host, port: 0, is_linked: true, silent_seconds: Some(0) };
        return engine.faults.show(State::ReadOnly).then_some(shown);
    };
    let is_linked = upstream.link(&engine.sessions).is_some();
    let silent_seconds = engine.silence_of_primary(engine.now).map(|micros| micros / 1_000_000);
    Some(Shown { host: upstream.host.clone(), port: upstream.port, is_linked, silent_seconds })
}

pub(in crate::engine) fn role_name(engine: &Engine) -> &'static str {
    if shown_primary(engine).is_some() { "replica" } else { "master" }
}

fn replicas(engine: &Engine) -> impl Iterator<Item = (String, &Replica)> {
    let clients = engine.sessions.replicas.iter().map(|&key| &engine.sessions.clients[key]);
    clients.filter_map(|client: &Client| {
        let replica = client.replica.as_deref()?;
        Some((replica.host.clone().unwrap_or_else(|| client.peer.ip()), replica))
    })
}

pub(super) fn role(control: &mut Control, _: Args) -> Outcome {
    let (engine, reply) = (&*control.engine, &mut *control.reply);
    if let Some(watcher) = engine.watcher() {
        return crate::engine::sentinel::role(watcher, reply);
    }
    let offset = engine.replication.offset();
    if let Some(Shown { host, port, is_linked, .. }) = shown_primary(engine) {
        reply.array(5);
        reply.field("slave", host);
        reply.put(i64::from(port));
        let (state, offset) =
            if is_linked { ("connected", offset.cast_signed()) } else { ("connect", -1) };
        reply.field(state, offset);
        return Ok(());
    }
    reply.array(3);
    reply.field("master", offset);
    reply.put_all(replicas(engine).map(|(host, replica)| {
        (host, replica.port.to_string(), replica.applied.unwrap_or(0).to_string())
    }));
    Ok(())
}

/// The section `replication` of `INFO`.
pub(in crate::engine) fn info(engine: &Engine, fields: &mut Fields) {
    let (history, settings) = (&engine.replication.history, &engine.config.replication);
    let (offset, primary) = (history.position.offset, shown_primary(engine));
    fields.add("role", if primary.is_some() { "slave" } else { "master" });
    if let Some(Shown { host, port, is_linked, silent_seconds }) = primary {
        fields.add("master_host", host);
        fields.add("master_port", port);
        fields.add("master_link_status", if is_linked { "up" } else { "down" });
        fields
            .add("master_last_io_seconds_ago", silent_seconds.filter(|_| is_linked).unwrap_or(-1));
        fields.add("master_sync_in_progress", 0);
        fields.add("slave_read_repl_offset", offset);
        fields.add("slave_repl_offset", offset);
        if !is_linked {
            fields.add("master_link_down_since_seconds", silent_seconds.unwrap_or(-1));
        }
        fields.add("slave_priority", settings.priority);
        fields.add("slave_read_only", u8::from(settings.is_read_only));
        fields.add("replica_announced", 1);
    }
    fields.add("connected_slaves", engine.sessions.replicas.len());
    if let Some(good) = engine.good_replicas() {
        fields.add("min_slaves_good_slaves", good);
    }
    for (number, (host, replica)) in replicas(engine).enumerate() {
        let (port, applied) = (replica.port, replica.applied.unwrap_or(0));
        let lag = replica.lag_seconds(engine.now);
        let line = format_args!("ip={host},port={port},state=online,offset={applied},lag={lag}");
        fields.add(format_args!("slave{number}"), line);
    }
    let is_handing_over = engine.replication.handover.is_some();
    fields.add(
        "master_failover_state",
        if is_handing_over { "waiting-for-sync" } else { "no-failover" },
    );
    fields.add("master_replid", &history.position.id);
    let parent = history.parent.as_ref();
    fields.add("master_replid2", parent.map_or_else(|| "0".repeat(40), |it| it.id.clone()));
    fields.add("master_repl_offset", offset);
    fields.add("second_repl_offset", parent.map_or(-1, |it| it.offset.cast_signed() + 1));
    let kept = history.backlog.as_ref().map(|backlog| backlog.len() as u64);
    fields.add("repl_backlog_active", u8::from(kept.is_some()));
    fields.add("repl_backlog_size", settings.backlog_size);
    fields.add("repl_backlog_first_byte_offset", kept.map_or(0, |kept| offset - kept + 1));
    fields.add("repl_backlog_histlen", kept.unwrap_or(0));
}
