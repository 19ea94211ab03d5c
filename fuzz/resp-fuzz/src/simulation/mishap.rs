//! The things that go wrong, and how each is brought about and undone.

use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use resp_server_mini::{Cluster, Fault, Server, Value};
use tokio::time::{Instant, sleep, sleep_until};

use super::link::Side;
use super::network::Trouble;
use super::plan::Topology;
use super::world::{Nodes, Stage};
use super::{millis, pick};

/// The longest that a mishap lasts.
pub(super) const LONGEST: Duration = Duration::from_secs(12);

#[derive(Clone, Copy, Debug)]
pub(super) struct Mishap {
    pub(super) kind: Kind,
    node: usize,
    pub(super) start: Duration,
    pub(super) duration: Duration,
    /// Decides its details, such as which links it hits.
    seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    ResetLinks,
    SwallowLinks,
    Network(Trouble),
    LoseRequest,
    LoseReply,
    Busy,
    Loading,
    FlushScripts,
    Freeze,
    Restart,
    FailOver,
    MoveSlot,
    RestartEmpty,
    HoldReplication,
    Partition,
}

impl Kind {
    fn all(topology: Topology, loses_writes: bool) -> Vec<Self> {
        use Kind::*;
        let mut kinds = vec![ResetLinks, SwallowLinks, Network(Trouble::Outage), LoseRequest];
        kinds.extend([LoseReply, LoseReply, Busy, Loading, FlushScripts, Freeze, Restart]);
        for side in [Side::Client, Side::Server] {
            kinds.extend([Trouble::Stall(side), Trouble::Trickle(side)].map(Network));
        }
        let has_replicas = topology != Topology::Standalone;
        kinds.extend([FailOver; 3].iter().filter(|_| has_replicas));
        kinds.extend([MoveSlot; 6].iter().filter(|_| topology == Topology::Cluster));
        kinds.extend(loses_writes.then_some(RestartEmpty));
        kinds.extend([HoldReplication, Partition].iter().filter(|_| loses_writes && has_replicas));
        kinds
    }

    /// Whether it can change which node is a primary, or what data a node has.
    pub(super) fn upsets_nodes(self) -> bool {
        use Kind::*;
        matches!(self, Freeze | Restart | FailOver | RestartEmpty | Partition)
    }
}

impl Mishap {
    /// At least one, in the order of their starts.
    pub(super) fn some(
        random: &mut Rng,
        at_most: usize,
        topology: Topology,
        span: Duration,
        loses_writes: bool,
    ) -> Vec<Self> {
        // A run that leaves out half of the kinds tries the others together more often.
        let all = Kind::all(topology, loses_writes);
        let mut kinds = Vec::from_iter(all.iter().copied().filter(|_| random.bool()));
        kinds.push(pick(random, &all));
        let (mut mishaps, (data_nodes, nodes)) = (Vec::<Self>::new(), topology.nodes());
        for _ in 0..random.usize(1..=at_most) {
            let kind = pick(random, &kinds);
            let needs_data = matches!(kind, Kind::FailOver | Kind::Busy | Kind::Loading);
            let among = pick(random, &[data_nodes.div_ceil(3), data_nodes, nodes]);
            // The rarest faults need a second mishap while the client recovers from the first.
            let start = match mishaps.last().filter(|_| random.u8(..3) == 0) {
                Some(last) => span.min(last.start + millis(random.u64(..60))),
                None => millis(random.u64(..=span.as_millis() as u64)),
            };
            let longest = pick(random, &[millis(30), millis(1000), LONGEST, LONGEST]);
            mishaps.push(Self {
                kind,
                node: random.usize(..if needs_data { among.min(data_nodes) } else { among }),
                start,
                duration: millis(random.u64(1..=longest.as_millis() as u64)),
                seed: random.u64(..),
            });
        }
        mishaps.sort_by_key(|mishap| mishap.start);
        mishaps
    }

    /// Waits for its start, and ends when it has been undone.
    pub(super) async fn play(self, stage: &Stage) {
        sleep_until(stage.trace.start + self.start).await;
        stage.trace.count(|summary| &mut summary.mishaps);
        let (node, until) = (&stage.network.nodes[self.node], Instant::now() + self.duration);
        let mut random = Rng::with_seed(self.seed);
        if !matches!(self.kind, Kind::FailOver | Kind::MoveSlot) {
            stage.trace.note(self);
        }
        match self.kind {
            Kind::ResetLinks | Kind::SwallowLinks => {
                let hits_all = random.bool();
                for link in stage.network.links_to(self.node) {
                    match self.kind {
                        _ if !hits_all && random.bool() => {}
                        Kind::ResetLinks => link.reset(),
                        _ => link.swallow(),
                    }
                }
            }
            Kind::Network(trouble) => {
                stage.network.trouble(self.node, trouble, until);
                sleep_until(until).await;
            }
            Kind::LoseRequest | Kind::LoseReply | Kind::Busy | Kind::Loading => {
                let injection = node.inject(self.fault(&mut random));
                sleep_until(until).await;
                injection.remove();
            }
            Kind::FlushScripts => drop(node.run(["SCRIPT", "FLUSH"])),
            Kind::Freeze => {
                node.freeze();
                self.stay_down(stage).await;
                node.thaw();
            }
            Kind::Restart | Kind::RestartEmpty => {
                let keeps_data = self.kind == Kind::Restart;
                node.stop().expect("a node with no files stops");
                self.stay_down(stage).await;
                let restart =
                    if keeps_data { Server::restart } else { Server::restart_without_data };
                restart(node).expect("a node with no files and no sockets starts");
            }
            Kind::HoldReplication => {
                node.hold_replication();
                sleep_until(until).await;
                node.release_replication();
            }
            Kind::Partition => {
                node.cut_off();
                sleep_until(until).await;
                node.rejoin();
            }
            Kind::FailOver => {
                if let Ok(heir) = node.fail_over() {
                    stage
                        .trace
                        .note(format_args!("a failover promotes node {}", stage.number_of(&heir)));
                }
            }
            Kind::MoveSlot => {
                if let Nodes::Cluster(cluster) = &stage.nodes {
                    self.move_slot(stage, cluster, &mut random).await;
                }
            }
        }
    }

    fn fault(self, random: &mut Rng) -> Fault {
        let once = match self.kind {
            Kind::Busy => return Fault::busy(),
            Kind::Loading => return Fault::loading(),
            Kind::LoseRequest => Fault::close_before_running(),
            _ => Fault::cut_reply(pick(random, &[0, 0, 1, 3, 20])),
        };
        once.skip(pick(random, &[0, 0, 1, 2, 5, 9])).times(1)
    }

    async fn stay_down(self, stage: &Stage) {
        stage.down.borrow_mut().push(self.node);
        sleep(self.duration).await;
        let mut down = stage.down.borrow_mut();
        down.iter().position(|node| *node == self.node).map(|place| down.remove(place));
    }

    /// Moves a slot that has keys away from its node, a few keys at a time.
    async fn move_slot(self, stage: &Stage, cluster: &Cluster, random: &mut Rng) -> Option<()> {
        let text = |value: &Value| value.as_str().map(String::from);
        let key = text(&stage.network.nodes[self.node].run(["RANDOMKEY"]).ok()?)?;
        let from = cluster.primary_of(&key);
        let others = stage.network.nodes.iter().filter(|node| node.is_primary() && **node != from);
        let to = random.choice(Vec::from_iter(others))?;
        let migration = cluster.migrate_slot_of(&key, to).ok()?;
        let slot = from.run(["CLUSTER", "KEYSLOT", &key]).ok()?.as_integer()?.to_string();
        let numbers = [&from, to].map(|node| stage.number_of(node));
        stage.trace.note(format_args!(
            "the slot of `{key}` starts to move from node {} to node {}",
            numbers[0], numbers[1]
        ));
        for _ in 0..2 {
            let keys = from.run(["CLUSTER", "GETKEYSINSLOT", &slot, "100"]).ok();
            let keys = keys.iter().filter_map(Value::as_slice).flatten().filter_map(text);
            keys.filter(|_| random.bool()).for_each(|key| drop(migration.move_key(key)));
            sleep(self.duration / 2).await;
        }
        if cluster.primary_of(&key) == from && migration.finish().is_ok() {
            stage.trace.note(format_args!("the slot of `{key}` has moved"));
        } else {
            stage.stuck_slots.borrow_mut().push(StuckSlot { key, slot, to: to.clone() });
            stage.has_hidden_keys.set(true);
        }
        Some(())
    }
}

/// A migration that could not be finished, since one of its nodes was down or had failed over.
pub(super) struct StuckSlot {
    key: String,
    slot: String,
    to: Server,
}

impl StuckSlot {
    /// Does what an operator would, once all nodes are back: starts the migration over.
    pub(super) fn repair(self, stage: &Stage) {
        let (Nodes::Cluster(cluster), nodes) = (&stage.nodes, &stage.network.nodes) else { return };
        nodes.iter().for_each(|node| drop(node.run(["CLUSTER", "SETSLOT", &self.slot, "STABLE"])));
        let to = nodes.iter().find(|node| node.replicas().contains(&self.to)).unwrap_or(&self.to);
        let _ = cluster.migrate_slot_of(&self.key, to).and_then(|migration| migration.finish());
        stage.trace.note(format_args!("the slot of `{}` is repaired", self.key));
    }
}

impl fmt::Display for Mishap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, lasts) = match self.kind {
            Kind::ResetLinks => ("has connections reset", false),
            Kind::SwallowLinks => ("has connections go silent for good", false),
            Kind::Network(Trouble::Outage) => ("cannot be reached by clients", true),
            Kind::Network(Trouble::Stall(Side::Client)) => ("has its replies held up", true),
            Kind::Network(Trouble::Stall(Side::Server)) => ("has its requests held up", true),
            Kind::Network(Trouble::Trickle(Side::Client)) => ("has its replies trickle", true),
            Kind::Network(Trouble::Trickle(Side::Server)) => ("has its requests trickle", true),
            Kind::LoseRequest => ("will close a connection before it runs a command", false),
            Kind::LoseReply => ("will run a command, and close the connection on its reply", false),
            Kind::Busy => ("answers BUSY", true),
            Kind::Loading => ("answers LOADING", true),
            Kind::FlushScripts => ("forgets its scripts", false),
            Kind::Freeze => ("is frozen", true),
            Kind::Restart => ("is stopped", true),
            Kind::RestartEmpty => ("loses its data, and is stopped", true),
            Kind::FailOver => ("fails over", false),
            Kind::MoveSlot => ("gives away a slot", true),
            Kind::HoldReplication => ("has its replication held up", true),
            Kind::Partition => ("is cut off from the other nodes", true),
        };
        write!(f, "node {} {what}", self.node)?;
        if lasts { write!(f, " for {:?}", self.duration) } else { Ok(()) }
    }
}
