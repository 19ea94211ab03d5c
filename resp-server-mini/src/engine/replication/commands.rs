//! The commands about replication.

use super::{Handover, Offer, Position, Upstream};
use crate::commands::Wait;
use crate::commands::time::timeout_in_millis;
use crate::engine::commands::prelude::*;
use crate::engine::sessions::Replica;

pub(in crate::engine) const COMMANDS: &[Command] = &[
    Command::new("role", super::info::role),
    Command::new("sync", |control, _| sync(control, None)),
    Command::new("psync", psync),
    Command::new("replconf", replconf),
    Command::new("replicaof", replicaof),
    Command::new("slaveof", replicaof),
    Command::new("failover", failover),
];

pub(in crate::engine) const WAITS: &[Command] =
    &[Command::new("wait", wait), Command::new("waitaof", waitaof)];

fn psync(control: &mut Control, mut args: Args) -> Outcome {
    let (id, next_byte) = (String::from_utf8_lossy(args.next()?).into_owned(), args.int()?);
    if args.flag("FAILOVER") {
        return Err(Error::new(
            "ERR PSYNC FAILOVER is not supported: FAILOVER stays among the nodes of one deployment",
        ));
    }
    let offset = u64::try_from(next_byte.saturating_sub(1)).ok().filter(|_| id != "?");
    sync(control, offset.map(|offset| Position { id, offset }))
}

fn sync(control: &mut Control, from: Option<Position>) -> Outcome {
    let Control { engine, caller, .. } = control;
    let asked = engine.sessions.clients[*caller].replica.as_deref().cloned().unwrap_or_default();
    if asked.is_online {
        return Ok(());
    }
    let (heading, bytes) = match engine.enlist(*caller, from.as_ref())? {
        Offer::Backlog { id, bytes } => (format!("+CONTINUE {id}\r\n"), bytes),
        Offer::Snapshot { position: Position { id, offset }, mut bytes, .. } => {
            if asked.wants_only_functions {
                bytes = engine.snapshot_of_functions();
            }
            let status = format!("+FULLRESYNC {id} {offset}\r\n");
            let status = if control.spec.name == "psync" { &status } else { "" };
            (format!("{status}${}\r\n", bytes.len()), bytes)
        }
    };
    // A replica gets no replies, so this goes the way of the stream.
    engine.sessions.deliver(*caller, |reply| {
        reply.encoded(heading.as_bytes());
        reply.encoded(&bytes);
    });
    if asked.wants_only_snapshot {
        engine.sessions.close_after_output(*caller);
    }
    Ok(())
}

fn replconf(control: &mut Control, args: Args) -> Outcome {
    for &[option, value] in args.pairs().ok_or(Error::SYNTAX)? {
        let replica = control.client().replica.get_or_insert_default();
        match &*option.to_ascii_lowercase() {
            b"listening-port" => replica.port = value.int()?.try_into().unwrap_or(0),
            b"ip-address" => {
                let is_plain = value.len() < 256 && value.iter().all(u8::is_ascii_graphic);
                let host = is_plain.then(|| String::from_utf8_lossy(value).into());
                replica.host =
                    Some(host.ok_or(Error::new("ERR REPLCONF ip-address is not a host"))?);
            }
            b"rdb-only" => replica.wants_only_snapshot = value.int_within(0..=1)? == 1,
            b"rdb-filter-only" if value.eq_ignore_ascii_case(b"functions") => {
                replica.wants_only_functions = true;
            }
            b"rdb-filter-only" => {
                return Err(Error::quoting("ERR Unsupported rdb-filter-only option: ", value, ""));
            }
            // What a replica can do, or would like. The plain form suits every one.
            b"capa" | b"rdb-no-compress" | b"rdb-no-checksum" | b"version" => {}
            // Neither has a reply.
            b"getack" => return Ok(()),
            b"ack" => {
                let offset = |text: &[u8]| u64::try_from(text.int().ok()?).ok();
                if let Some(applied) = offset(value).filter(|_| replica.is_online) {
                    let synced = args.rest().get(3).and_then(|text| offset(text));
                    control.engine.acknowledge(control.caller, applied, synced);
                }
                return Ok(());
            }
            _ => return Err(Error::quoting("ERR Unrecognized REPLCONF option: ", option, "")),
        }
    }
    control.reply.ok()
}

fn replicaof(control: &mut Control, mut args: Args) -> Outcome {
    if control.engine.cluster.is_some() {
        return Err(Error::new("ERR REPLICAOF not allowed in cluster mode."));
    }
    if control.engine.replication.handover.is_some() {
        return Err(Error::new("ERR REPLICAOF not allowed while failing over."));
    }
    let [host, port] = args.take()?;
    if host.eq_ignore_ascii_case(b"no") && port.eq_ignore_ascii_case(b"one") {
        control.engine.promote();
        return control.reply.ok();
    }
    let port = port.int_within_or(0..=65_535, Error::new("ERR Invalid master port"))? as u16;
    let node = control.find_node(host, port)?;
    if control.engine.primary() == Some(node) {
        return control.reply.status("OK Already connected to specified master");
    }
    control.engine.follow(Upstream::new(node, String::from_utf8_lossy(host).into(), port));
    control.reply.ok()
}

fn failover(control: &mut Control, mut args: Args) -> Outcome {
    let refuse = |cause: &str| Err(format!("ERR {cause}").into());
    let engine = &mut *control.engine;
    if engine.cluster.is_some() {
        return refuse(
            "FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.",
        );
    }
    if args.len() == 1 && args.flag("ABORT") {
        engine.replication.handover.ok_or(Error::new("ERR No failover in progress."))?;
        engine.set_handover(None);
        return control.reply.ok();
    }
    let (mut millis, mut address, mut is_forced) = (None, None, false);
    while let Some(option) = args.keyword() {
        match &*option {
            "TIMEOUT" if millis.is_none() => match args.int()? {
                ..=0 => return refuse("FAILOVER timeout must be greater than 0"),
                timeout => millis = Some(timeout),
            },
            "TO" if address.is_none() => address = Some((args.next()?, args.int()?)),
            "FORCE" if !is_forced => is_forced = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    if engine.replication.handover.is_some() {
        return refuse("FAILOVER already in progress.");
    } else if engine.primary().is_some() {
        return refuse("FAILOVER is not valid when server is a replica.");
    } else if engine.sessions.replicas.is_empty() {
        return refuse("FAILOVER requires connected replicas.");
    } else if is_forced && (millis.is_none() || address.is_none()) {
        return refuse(
            "FAILOVER with force option requires both a timeout and target HOST and IP.",
        );
    }
    let nodes = engine.replica_nodes();
    let to = address.map(|(host, port)| control.find_node(host, port.try_into().unwrap_or(0)).ok());
    if to.is_some_and(|to| to.is_none_or(|to| !nodes.contains(&to))) {
        return refuse("FAILOVER target HOST and PORT is not a replica.");
    } else if nodes.is_empty() {
        return refuse("FAILOVER needs a replica within this deployment, which never dials out.");
    }
    let now = control.engine.now;
    let deadline = millis.map(|millis| now.saturating_add(millis.saturating_mul(1000)));
    control.engine.set_handover(Some(Handover { to: to.flatten(), deadline, is_forced }));
    control.engine.outbox.push(crate::engine::Message::Rearranged);
    control.reply.ok()
}

/// How many replicas have reached the caller's last write, by what `progress` says of each.
fn count_reached(control: &Control, progress: fn(&Replica) -> Option<u64>) -> i64 {
    let wanted = control.engine.sessions.clients[control.caller].write_offset;
    control.engine.replicas().filter(|replica| progress(replica) >= Some(wanted)).count() as i64
}

/// Has the command run again at each acknowledgement, and once more at its deadline.
fn await_acks(control: &mut Control, deadline: Option<i64>) -> Outcome {
    if control.origin == crate::engine::dispatch::Origin::Client {
        control.engine.tell_outside_replicas(&["REPLCONF", "GETACK", "*"]);
    }
    *control.wait = Some(Box::new(Wait::for_acks(deadline)));
    Ok(())
}

fn wait(control: &mut Control, mut args: Args) -> Outcome {
    if control.engine.primary().is_some() {
        return Err(Error::new(
            "ERR WAIT cannot be used with replica instances. Please also note that since Redis \
             4.0 if a replica is configured to be writable (which is not the default) writes to \
             replicas are just local and are not propagated.",
        ));
    }
    let wanted = args.int()?;
    let deadline = timeout_in_millis(args.next()?, control.engine.keyspace.now())?;
    match count_reached(control, |replica| replica.applied) {
        count if count < wanted && control.origin.may_block() => await_acks(control, deadline),
        count => control.reply.send(count),
    }
}

fn waitaof(control: &mut Control, mut args: Args) -> Outcome {
    let wants_local = args.next()?.int_within(0..=1)? == 1;
    let wanted = args.next()?.count()? as i64;
    let deadline = timeout_in_millis(args.next()?, control.engine.keyspace.now())?;
    if control.engine.primary().is_some() {
        return Err(Error::new(
            "ERR WAITAOF cannot be used with replica instances. Please also note that writes to \
             replicas are just local and are not propagated.",
        ));
    }
    let synced = control.engine.synced_offset();
    if wants_local && synced.is_none() {
        return Err(Error::new(
            "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.",
        ));
    }
    let is_local = synced >= Some(control.client().write_offset);
    let count = count_reached(control, |replica| replica.synced);
    if (count < wanted || (wants_local && !is_local)) && control.origin.may_block() {
        return await_acks(control, deadline);
    }
    control.reply.send((is_local, count))
}
