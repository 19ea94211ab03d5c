//! The `CLUSTER` subcommands that change nothing.

use std::fmt::Write;

use super::{Claim, Health, View};
use crate::commands::Reply;
use crate::config::EndpointType;
use crate::engine::commands::Fields;
use crate::engine::commands::prelude::*;
use crate::engine::sessions::Client;
use crate::engine::{Engine, NodeId};
use crate::keyspace::{HASH_SLOTS, hash_slot};
use crate::sorting::SortRarely;

pub(in crate::engine) const COMMANDS: &[Command] = &[
    Command::new("cluster|info", |control, _| describe(control, info)),
    Command::new("cluster|nodes", |control, _| describe(control, nodes)),
    Command::new("cluster|slots", |control, _| describe(control, slots)),
    Command::new("cluster|shards", shards),
    Command::new("cluster|replicas", replicas),
    Command::new("cluster|slaves", replicas),
    Command::new("cluster|count-failure-reports", count_failure_reports),
    Command::new("cluster|myid", |control, _| {
        describe(control, |it, reply| reply.send(it.view.me().name.as_str()))
    }),
    Command::new("cluster|myshardid", |control, _| {
        describe(control, |it, reply| reply.send(it.view.me().shard.as_str()))
    }),
    Command::new("cluster|keyslot", |control, mut args| {
        control.view()?;
        control.reply.send(i64::from(hash_slot(args.next()?)))
    }),
    Command::new("cluster|countkeysinslot", count_keys),
    Command::new("cluster|getkeysinslot", get_keys),
];

/// Where a real node's bus would be. Nothing listens there.
const BUS_PORT_OFFSET: u16 = 10_000;

/// A view, and who asks for it.
#[derive(Clone, Copy)]
struct Shown<'a> {
    engine: &'a Engine,
    view: &'a View,
    client: &'a Client,
}

fn describe(control: &mut Control, write: impl FnOnce(Shown, &mut Reply) -> Outcome) -> Outcome {
    control.view()?;
    let engine = &*control.engine;
    let (view, client) =
        (engine.view().ok_or(Error::SYNTAX)?, &engine.sessions.clients[control.caller]);
    write(Shown { engine, view, client }, control.reply)
}

impl View {
    pub(super) fn named(&self, name: &[u8]) -> Outcome<&Claim> {
        let mut claims = self.members.values().map(|member| &*member.claim);
        let found = claims.find(|claim| claim.name.as_bytes() == name);
        found.ok_or_else(|| Error::quoting("ERR Unknown node ", name, ""))
    }

    fn replicas_of(&self, primary: NodeId) -> impl Iterator<Item = &Claim> {
        let claims = self.members.values().map(|member| &*member.claim);
        claims.filter(move |claim| claim.primary == Some(primary))
    }

    /// A replica shows its primary's.
    fn epoch_of(&self, claim: &Claim) -> u64 {
        claim.primary.and_then(|primary| self.claim(primary)).unwrap_or(claim).epoch
    }

    fn has_failed(&self, claim: &Claim) -> bool {
        self.health(claim.node) == Some(Health::Failed)
    }
}

fn info(Shown { view, .. }: Shown, reply: &mut Reply) -> Outcome {
    let slots = |is_counted: fn(Health) -> bool| -> usize {
        view.members.values().filter(|it| is_counted(it.health)).map(|it| it.slots).sum()
    };
    let mut fields = Fields::default();
    fields.add("cluster_state", if view.is_ok { "ok" } else { "fail" });
    fields.add("cluster_slots_assigned", slots(|_| true));
    fields.add("cluster_slots_ok", slots(|health| health < Health::Suspected));
    fields.add("cluster_slots_pfail", slots(|health| health == Health::Suspected));
    fields.add("cluster_slots_fail", slots(|health| health == Health::Failed));
    fields.add("cluster_known_nodes", view.members.len());
    fields.add("cluster_size", view.nodes().filter(|&node| view.has_slots(node)).count());
    fields.add("cluster_current_epoch", view.current_epoch);
    fields.add("cluster_my_epoch", view.epoch_of(view.me()));
    // There is no bus, so these are true.
    fields.add("cluster_stats_messages_sent", 0);
    fields.add("cluster_stats_messages_received", 0);
    reply.verbatim(fields.0.as_bytes())
}

/// A line of `CLUSTER NODES`, up to its slots.
fn node_line(Shown { engine, view, client }: Shown, claim: &Claim) -> String {
    let (is_me, health) = (claim.node == engine.id, view.members[&claim.node].health);
    let flags = [
        ("myself", is_me),
        ("master", claim.primary.is_none()),
        ("slave", claim.primary.is_some()),
        ("fail?", health == Health::Suspected),
        ("fail", health == Health::Failed),
    ];
    let flags = Vec::from_iter(flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0));
    let primary = claim.primary.and_then(|primary| view.claim(primary));
    let (is_online, now) = (health == Health::Online, engine.keyspace.now());
    format!(
        "{} {}:{}@{}{} {} {} {} {} {} {}",
        claim.name,
        claim.ip,
        claim.port_for(client),
        if claim.bus_port == 0 {
            claim.port.saturating_add(BUS_PORT_OFFSET)
        } else {
            claim.bus_port
        },
        claim.hostname.as_ref().map_or_else(String::new, |hostname| format!(",{hostname}")),
        flags.join(","),
        primary.map_or("-", |primary| &primary.name),
        if is_online { 0 } else { now },
        if is_online && !is_me { now } else { 0 },
        view.epoch_of(claim),
        if is_online { "connected" } else { "disconnected" },
    )
}

fn nodes(shown: Shown, reply: &mut Reply) -> Outcome {
    let (view, mut text) = (shown.view, String::new());
    let ranges = Vec::from_iter(view.ranges());
    for (&node, member) in &view.members {
        text += &node_line(shown, &member.claim);
        for (range, _) in ranges.iter().filter(|&&(_, owner)| owner == node) {
            let _ = match range.clone().into_inner() {
                (first, last) if first == last => write!(text, " {first}"),
                (first, last) => write!(text, " {first}-{last}"),
            };
        }
        for (moves, arrow) in [(&view.migrating, "->-"), (&view.importing, "-<-")] {
            for (slot, other) in moves.iter().filter(|_| node == shown.engine.id) {
                let _ = write!(text, " [{slot}{arrow}{}]", view.members[other].claim.name);
            }
        }
        text.push('\n');
    }
    reply.verbatim(text.as_bytes())
}

fn replicas(control: &mut Control, mut args: Args) -> Outcome {
    describe(control, |shown, reply| {
        let primary = shown.view.named(args.next()?)?;
        if primary.primary.is_some() {
            return Err(Error::new("ERR The specified node is not a master"));
        }
        reply.put_all(shown.view.replicas_of(primary.node).map(|claim| node_line(shown, claim)));
        Ok(())
    })
}

fn slots(Shown { engine, view, client }: Shown, reply: &mut Reply) -> Outcome {
    let (config, ranges) = (&engine.config, Vec::from_iter(view.ranges()));
    let (preferred, has_endpoints) =
        (config.cluster.preferred_endpoint, config.encodings.compat.has(feature::ENDPOINTS));
    reply.array(ranges.len());
    for (range, owner) in ranges {
        let replicas = view.replicas_of(owner).filter(|claim| !view.has_failed(claim));
        let shard = Vec::from_iter(view.claim(owner).into_iter().chain(replicas));
        reply.array(2 + shard.len());
        reply.put(i64::from(*range.start()));
        reply.put(i64::from(*range.end()));
        for claim in shard {
            reply.array(3 + usize::from(has_endpoints));
            reply.put(claim.endpoint(config));
            reply.put(i64::from(claim.port_for(client)));
            reply.put(claim.name.as_str());
            let ip = Some(("ip", &claim.ip)).filter(|_| preferred != EndpointType::Ip);
            let hostname = claim.hostname.as_ref().filter(|_| preferred != EndpointType::Hostname);
            let others = Vec::from_iter(ip.into_iter().chain(hostname.map(|it| ("hostname", it))));
            if has_endpoints {
                reply.map(others.len());
                others.into_iter().for_each(|(name, value)| reply.field(name, value.as_str()));
            }
        }
    }
    Ok(())
}

fn shards(control: &mut Control, _: Args) -> Outcome {
    describe(control, |Shown { engine, view, .. }, reply| {
        let mut shards: Vec<Vec<&Claim>> = Vec::new();
        for claim in view.members.values().map(|member| &*member.claim) {
            match shards.iter_mut().find(|shard| shard[0].shard == claim.shard) {
                Some(shard) => shard.push(claim),
                None => shards.push(vec![claim]),
            }
        }
        let ranges = Vec::from_iter(view.ranges());
        reply.array(shards.len());
        for mut shard in shards {
            shard.order_by_key(|claim| (!view.has_slots(claim.node), claim.primary.is_some()));
            let own = ranges.iter().filter(|(_, owner)| shard.iter().any(|it| it.node == *owner));
            reply.map(2);
            reply.put("slots");
            reply.put_all(own.flat_map(|(range, _)| [*range.start(), *range.end()]).map(i64::from));
            reply.put("nodes");
            reply.array(shard.len());
            shard.into_iter().for_each(|claim| shard_member(engine, view, claim, reply));
        }
        Ok(())
    })
}

fn shard_member(engine: &Engine, view: &View, claim: &Claim, reply: &mut Reply) {
    let mut offset = if claim.node == engine.id { engine.replication.offset() } else { 0 };
    engine.host.visit(claim.node, &mut |other| offset = other.replication.offset());
    reply.map(7 + usize::from(claim.tls_port.is_some()) + usize::from(claim.hostname.is_some()));
    reply.field("id", claim.name.as_str());
    reply.field("port", i64::from(claim.port));
    claim.tls_port.into_iter().for_each(|port| reply.field("tls-port", i64::from(port)));
    reply.field("ip", claim.ip.as_str());
    reply.field("endpoint", claim.endpoint(&engine.config).unwrap_or_default());
    claim.hostname.iter().for_each(|hostname| reply.field("hostname", hostname.as_str()));
    reply.field("role", if claim.primary.is_some() { "replica" } else { "master" });
    reply.field("replication-offset", offset);
    reply.field("health", if view.has_failed(claim) { "fail" } else { "online" });
}

fn count_failure_reports(control: &mut Control, mut args: Args) -> Outcome {
    describe(control, |Shown { engine, view, .. }, reply| {
        let has_failed = view.has_failed(view.named(args.next()?)?);
        let reports = |&node: &NodeId| {
            node != engine.id && view.has_slots(node) && view.health(node) == Some(Health::Online)
        };
        reply.send(view.nodes().filter(reports).filter(|_| has_failed).count())
    })
}

fn in_range(slot: i64) -> Option<u16> {
    u16::try_from(slot).ok().filter(|&slot| slot < HASH_SLOTS)
}

fn count_keys(control: &mut Control, mut args: Args) -> Outcome {
    control.view()?;
    let slot = in_range(args.int()?).ok_or(Error::new("ERR Invalid slot"))?;
    control.reply.send(control.engine.keyspace.keys_in_slot(slot).count())
}

fn get_keys(control: &mut Control, mut args: Args) -> Outcome {
    control.view()?;
    let (slot, count) = (args.int()?, args.int()?);
    let both = in_range(slot).zip(usize::try_from(count).ok());
    let (slot, count) = both.ok_or(Error::new("ERR Invalid slot or number of keys"))?;
    control.reply.put_all(control.engine.keyspace.keys_in_slot(slot).take(count));
    Ok(())
}
