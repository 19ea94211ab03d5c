//! `SENTINEL`, and what `INFO` and `ROLE` say of a sentinel.

use super::{Report, Service, Watcher};
use crate::commands::Reply;
use crate::config::{Terms, is_service_name};
use crate::engine::commands::Fields;
use crate::engine::commands::prelude::*;
use crate::engine::{Engine, Message, NodeId};
use crate::glob;

pub(in crate::engine) const COMMANDS: &[Command] = &[
    Command::new("sentinel|masters", masters),
    Command::new("sentinel|master", |control, args| {
        describe(control, args, |shown, reply| shown.node(shown.service.primary, reply))
    }),
    Command::new("sentinel|replicas", replicas),
    Command::new("sentinel|slaves", replicas),
    Command::new("sentinel|sentinels", |control, args| {
        describe(control, args, |shown, reply| shown.list(&shown.service.peers, reply))
    }),
    Command::new("sentinel|get-master-addr-by-name", address_of_primary),
    Command::new("sentinel|is-master-down-by-addr", is_down),
    Command::new("sentinel|ckquorum", |control, args| describe(control, args, check_quorum)),
    Command::new("sentinel|myid", |control, _| control.reply.send(control.engine.run_id.as_str())),
    Command::new("sentinel|failover", failover),
    Command::new("sentinel|monitor", monitor),
    Command::new("sentinel|remove", remove),
    Command::new("sentinel|reset", reset),
    Command::new("sentinel|set", set),
    // A sentinel keeps what it knows across a restart by itself.
    Command::new("sentinel|flushconfig", |control, _| control.reply.ok()),
];

const NO_SERVICE: Error = Error::new("ERR No such master with that name");

impl Watcher {
    fn place_of(&self, name: &[u8]) -> Outcome<usize> {
        self.services.iter().position(|service| service.name.as_bytes() == name).ok_or(NO_SERVICE)
    }
}

/// A service, as one client is told of it.
#[derive(Clone, Copy)]
struct Shown<'a> {
    engine: &'a Engine,
    watcher: &'a Watcher,
    service: &'a Service,
    /// A client is given the kind of port that it has come through.
    is_tls: bool,
}

fn shown<'a>(
    engine: &'a Engine,
    caller: crate::engine::ClientKey,
) -> impl Iterator<Item = Shown<'a>> {
    let is_tls = engine.sessions.clients[caller].peer.is_tls;
    engine.watcher().into_iter().flat_map(move |watcher| {
        watcher.services.iter().map(move |service| Shown { engine, watcher, service, is_tls })
    })
}

fn describe(
    control: &mut Control,
    mut args: Args,
    write: fn(Shown, &mut Reply) -> Outcome,
) -> Outcome {
    let name = args.next()?;
    let found = shown(control.engine, control.caller).find(|it| it.service.name.as_bytes() == name);
    write(found.ok_or(NO_SERVICE)?, control.reply)
}

impl Shown<'_> {
    fn report(self, node: NodeId) -> Report {
        let mut report = self.watcher.reports.get(&node).cloned().unwrap_or_default();
        self.engine.host.visit(node, &mut |other| report.offset = other.replication.offset());
        Report { port: report.tls_port.filter(|_| self.is_tls).unwrap_or(report.port), ..report }
    }

    fn list(self, nodes: &[NodeId], reply: &mut Reply) -> Outcome {
        reply.array(nodes.len());
        nodes.iter().try_for_each(|&node| self.node(node, reply))
    }

    fn node(self, node: NodeId, reply: &mut Reply) -> Outcome {
        let (service, report) = (self.service, self.report(node));
        let (is_primary, is_peer) = (node == service.primary, service.peers.contains(&node));
        let (name, kind) = match (is_primary, is_peer) {
            (true, _) => (service.name.clone(), "master"),
            (_, true) => (report.run_id.clone(), "sentinel"),
            _ => (format!("{}:{}", report.host, report.port), "slave"),
        };
        let (is_down, is_agreed) =
            (service.down.contains(&node), is_primary && service.is_agreed_down);
        let flags = [
            ("s_down", is_down),
            ("o_down", is_agreed),
            (kind, true),
            ("disconnected", report.silent_since.is_some()),
        ];
        let flags = Vec::from_iter(flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0));
        let silence =
            report.silent_since.map_or(0, |since| (self.engine.now - since).max(0) / 1000);
        let down_for = (silence - service.terms.down_after_millis).max(0);

        let mut fields = Vec::new();
        let mut add =
            |name: &'static str, value: &dyn ToString| fields.push((name, value.to_string()));
        add("name", &name);
        add("ip", &report.host);
        add("port", &report.port);
        add("runid", &report.run_id);
        add("flags", &flags.join(","));
        add("link-pending-commands", &0);
        add("link-refcount", &1);
        ["last-ping-sent", "last-ok-ping-reply", "last-ping-reply"]
            .into_iter()
            .for_each(|it| add(it, &silence));
        is_down.then(|| add("s-down-time", &down_for));
        is_agreed.then(|| add("o-down-time", &down_for));
        add("down-after-milliseconds", &service.terms.down_after_millis);
        if is_peer {
            add("last-hello-message", &silence);
            add("voted-leader", &"?");
            add("voted-leader-epoch", &0);
        } else {
            add("info-refresh", &silence);
            add("role-reported", &if report.primary.is_some() { "slave" } else { "master" });
            add("role-reported-time", &silence);
        }
        if is_primary {
            add("config-epoch", &service.config_epoch);
            add("num-slaves", &service.replicas.len());
            add("num-other-sentinels", &service.peers.len());
            add("quorum", &service.terms.quorum);
            add("failover-timeout", &service.terms.failover_timeout_millis);
            add("parallel-syncs", &service.terms.parallel_syncs);
        } else if !is_peer {
            let primary = report.primary.map(|primary| self.report(primary));
            let is_linked = primary.is_some() && report.link_down_for.is_none();
            add("master-link-down-time", &(report.link_down_for.unwrap_or(0) / 1000));
            add("master-link-status", &if is_linked { "ok" } else { "err" });
            add("master-host", &primary.as_ref().map_or("?", |it| &it.host));
            add("master-port", &primary.map_or(0, |it| it.port));
            add("slave-priority", &report.priority);
            add("slave-repl-offset", &report.offset);
            add("replica-announced", &1);
        }
        reply.map(fields.len());
        fields.into_iter().for_each(|(name, value)| reply.field(name, value));
        Ok(())
    }
}

fn masters(control: &mut Control, _: Args) -> Outcome {
    control.reply.array(shown(control.engine, control.caller).count());
    shown(control.engine, control.caller)
        .try_for_each(|it| it.node(it.service.primary, control.reply))
}

fn replicas(control: &mut Control, args: Args) -> Outcome {
    describe(control, args, |shown, reply| shown.list(&shown.service.replicas, reply))
}

fn address_of_primary(control: &mut Control, args: Args) -> Outcome {
    let found = describe(control, args, |shown, reply| {
        let Report { host, port, .. } = shown.report(shown.service.primary);
        reply.send((host, port.to_string()))
    });
    found.or_else(|_| control.reply.null_array())
}

fn is_down(control: &mut Control, mut args: Args) -> Outcome {
    let (host, port, _epoch) = (args.next()?, args.int()?, args.int()?);
    if args.next()? != b"*" {
        return Err(Error::new("ERR only the sentinels of this deployment can be voted for"));
    }
    let node = control.find_node(host, port.try_into().unwrap_or(0)).ok();
    let is_down = |it: Shown| {
        Some(it.service.primary) == node && it.service.down.contains(&it.service.primary)
    };
    let is_down = shown(control.engine, control.caller).any(is_down);
    control.reply.send((is_down, "*", 0_i64))
}

fn check_quorum(Shown { service, .. }: Shown, reply: &mut Reply) -> Outcome {
    let usable = 1 + service.peers.iter().filter(|peer| !service.down.contains(peer)).count();
    let lacks = [
        (usable < service.terms.quorum, "the specified quorum for this master"),
        (usable <= service.peers.len().div_ceil(2), "the majority and authorize a failover"),
    ];
    let lacking = lacks.into_iter().filter(|lack| lack.0);
    let causes = Vec::from_iter(
        lacking.map(|lack| format!("Not enough available Sentinels to reach {}", lack.1)),
    );
    match causes.is_empty() {
        true => reply.status(&format!(
            "OK {usable} usable Sentinels. Quorum and failover authorization can be reached"
        )),
        false => Err(format!("NOQUORUM {usable} usable Sentinels. {}", causes.join(". ")).into()),
    }
}

/// Makes a change that the deployment has to look at.
fn rearrange<R>(
    control: &mut Control,
    change: impl FnOnce(&mut Watcher) -> Outcome<R>,
) -> Outcome<R> {
    control.engine.outbox.push(Message::Rearranged);
    control.engine.watch_with(change).unwrap_or(Err(NO_SERVICE))
}

fn failover(control: &mut Control, mut args: Args) -> Outcome {
    rearrange(control, |watcher| {
        let place = watcher.place_of(args.next()?)?;
        let service = &watcher.services[place];
        if service.is_ordered_to_fail_over {
            return Err(Error::new("INPROG Failover already in progress"));
        } else if !service.replicas.iter().any(|&replica| watcher.is_candidate(service, replica)) {
            return Err(Error::new("NOGOODSLAVE No suitable replica to promote"));
        }
        watcher.services[place].is_ordered_to_fail_over = true;
        Ok(())
    })?;
    control.reply.ok()
}

fn monitor(control: &mut Control, mut args: Args) -> Outcome {
    const MAX_SERVICES: usize = 256;
    let [name, host, port, quorum] = args.take()?;
    let quorum =
        usize::try_from(quorum.int_or(Error::new("ERR Invalid quorum"))?).ok().filter(|&it| it > 0);
    let quorum = quorum.ok_or(Error::new("ERR Quorum must be 1 or greater."))?;
    let node = control.find_node(
        host,
        port.int_within_or(1..=65_535, Error::new("ERR Invalid port number."))? as u16,
    )?;
    let name = str::from_utf8(name).ok().filter(|name| is_service_name(name));
    let name = name.ok_or(Error::new("ERR a name has only letters, digits, '-', '_' and '.'"))?;
    let mut report = None;
    control
        .engine
        .host
        .visit(node, &mut |other| report = other.watcher().is_none().then(|| other.report()));
    let report = report.ok_or(Error::new("ERR that node is a sentinel, or cannot be reached"))?;
    rearrange(control, |watcher| {
        if watcher.place_of(name.as_bytes()).is_ok() {
            return Err(Error::new("ERR Duplicate master name."));
        } else if watcher.services.len() == MAX_SERVICES {
            return Err(format!("ERR a sentinel watches at most {MAX_SERVICES} primaries").into());
        }
        let service = Service::new(name.into(), Terms { quorum, ..Terms::default() }, node);
        watcher.reports.insert(node, report);
        watcher.announce("+monitor", format!("{} quorum {quorum}", watcher.title(&service, node)));
        watcher.services.push(service);
        Ok(())
    })?;
    control.reply.ok()
}

fn remove(control: &mut Control, mut args: Args) -> Outcome {
    rearrange(control, |watcher| {
        let place = watcher.place_of(args.next()?)?;
        watcher.announce_of("-monitor", place, watcher.services[place].primary);
        watcher.services.remove(place);
        Ok(())
    })?;
    control.reply.ok()
}

/// Forgets replicas and sentinels. Those that answer are found again at once.
fn reset(control: &mut Control, mut args: Args) -> Outcome {
    let pattern = args.next()?;
    let count = rearrange(control, |watcher| {
        let matches =
            |&place: &usize| glob::matches(pattern, watcher.services[place].name.as_bytes());
        let places = Vec::from_iter((0..watcher.services.len()).filter(matches));
        for &place in &places {
            let Service { name, terms, primary, config_epoch, .. } =
                watcher.services[place].clone();
            watcher.services[place] =
                Service { config_epoch, ..Service::new(name, terms, primary) };
            watcher.announce_of("+reset-master", place, primary);
        }
        Ok(places.len())
    })?;
    control.reply.send(count)
}

fn set(control: &mut Control, mut args: Args) -> Outcome {
    rearrange(control, |watcher| {
        let place = watcher.place_of(args.next()?)?;
        while let Some(option) = args.optional() {
            let unknown = || {
                Error::quoting(
                    "ERR Unknown option or number of arguments for SENTINEL SET '",
                    option,
                    "'",
                )
            };
            let [name, value] =
                [option, args.optional().ok_or_else(unknown)?].map(String::from_utf8_lossy);
            // Sentinels need no login to the nodes of their own deployment.
            if ["auth-pass", "auth-user"].iter().any(|it| name.eq_ignore_ascii_case(it)) {
                continue;
            }
            let outcome = watcher.services[place].terms.set(&name, &value).ok_or_else(unknown)?;
            outcome
                .map_err(|_| format!("ERR Invalid argument '{value}' for SENTINEL SET '{name}'"))?;
            let service = &watcher.services[place];
            watcher.announce(
                "+set",
                format!("{} {name} {value}", watcher.title(service, service.primary)),
            );
        }
        Ok(())
    })?;
    control.reply.ok()
}

pub(in crate::engine) fn role(watcher: &Watcher, reply: &mut Reply) -> Outcome {
    reply.array(2);
    reply.put("sentinel");
    reply.list(watcher.services.iter().map(|service| service.name.as_str()))
}

/// The section `sentinel` of `INFO`.
pub(in crate::engine) fn info(engine: &Engine, fields: &mut Fields) {
    let Some(watcher) = engine.watcher() else { return };
    fields.add("sentinel_masters", watcher.services.len());
    fields.add("sentinel_tilt", 0);
    for (number, service) in watcher.services.iter().enumerate() {
        let (name, status) = (&service.name, if service.is_agreed_down { "odown" } else { "ok" });
        let address = watcher.address(service.primary).replace(' ', ":");
        let (replicas, sentinels) = (service.replicas.len(), service.peers.len() + 1);
        fields.add(
            format_args!("master{number}"),
            format_args!("name={name},status={status},address={address},slaves={replicas},sentinels={sentinels}"),
        );
    }
}
