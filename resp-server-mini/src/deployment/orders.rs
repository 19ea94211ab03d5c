//! What a test can have a deployment do, from Rust and through `MINI` alike.

use std::cmp::Reverse;
use std::io;

use super::{ClockChange, Deployment, Node};
use crate::config::Purpose;
use crate::engine::{Engine, NodeId, View};
use crate::keyspace::hash_slot;

/// Something that a test does to a node, and later undoes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Condition {
    Frozen,
    CutOff,
    Held,
}

/// One step in moving the slot of a key.
#[derive(Clone, Debug)]
pub(crate) enum MigrationStep {
    Begin { to: NodeId },
    MoveKey(Vec<u8>),
    Finish,
}

/// The error for an order that cannot be carried out.
pub(crate) fn refuse<T>(cause: impl Into<String>) -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::InvalidInput, cause.into()))
}

fn unreachable(node: NodeId) -> io::Error {
    let cause = format!("node {} is stopped, frozen, cut off or busy", node.0);
    io::Error::new(io::ErrorKind::InvalidInput, cause)
}

impl Deployment {
    pub(crate) fn set_condition(&self, node: &Node, condition: Condition, holds: bool) {
        self.settle();
        match condition {
            Condition::Frozen => node.is_frozen.set(holds && node.is_running.get()),
            Condition::CutOff => node.is_cut_off.set(holds),
            Condition::Held => node.is_held.set(holds),
        }
        self.note_change();
    }

    /// The node that takes the writes to `key`, or outside a cluster all writes.
    pub(crate) fn primary(&self, key: &[u8]) -> io::Result<NodeId> {
        self.settle();
        if self.node(NodeId(0)).config.cluster.is_enabled {
            let unserved = || refuse(format!("no node serves slot {}", hash_slot(key)));
            return self.owner_of(key).map_or_else(unserved, Ok);
        }
        let is_primary =
            |node: &Node| node.config.purpose == Purpose::Data && node.primary.get().is_none();
        let primaries = self.nodes().filter(|node| is_primary(node));
        let own = primaries
            .min_by_key(|node| (!node.is_connected(), Reverse(self.replicas(node.id).len())));
        let found = self.primary_by_sentinels().or(own.map(|node| node.id));
        found.map_or_else(|| refuse("every node is a replica"), Ok)
    }

    /// The nodes that take the writes, or none if no node can tell.
    pub(crate) fn primaries(&self) -> Vec<NodeId> {
        match self.node(NodeId(0)).config.cluster.is_enabled {
            true => self.slot_owners().unwrap_or_default(),
            false => {
                Vec::from_iter(self.primary(&[]).ok().filter(|&id| self.node(id).is_connected()))
            }
        }
    }

    /// The nodes that replicate `primary`, or would if they could reach it.
    pub(crate) fn replicas(&self, primary: NodeId) -> Vec<NodeId> {
        self.nodes()
            .filter(|node| node.primary.get() == Some(primary))
            .map(|node| node.id)
            .collect()
    }

    pub(crate) fn is_primary(&self, node: NodeId) -> bool {
        let node = self.node(node);
        node.config.purpose == Purpose::Data && node.primary.get().is_none()
    }

    /// Of the replicas that can be reached and are fit, the one that has most of the stream.
    pub(super) fn best_replica(
        &self,
        primary: NodeId,
        is_fit: impl Fn(&Engine) -> bool,
    ) -> Option<NodeId> {
        let rank = |id| {
            let node = self.node(id);
            let engine = node.connected().filter(|engine| is_fit(engine))?;
            // Only sentinels go by priority.
            let priority = engine.view().is_none().then_some(engine.config.replication.priority);
            Some((priority, Reverse(engine.replication.offset()), id))
        };
        self.replicas(primary).into_iter().filter_map(rank).min().map(|(.., id)| id)
    }

    /// Promotes a replica, or a primary's best replica, with the data that it has. Gives which.
    pub(crate) fn fail_over(&self, id: NodeId) -> io::Result<NodeId> {
        self.settle();
        let node = self.node(id);
        let (old, new) = match node.primary.get() {
            _ if node.config.purpose != Purpose::Data => return refuse("a sentinel holds no data"),
            Some(primary) => (primary, id),
            None => match self
                .best_replica(id, |it| it.view().is_some() || it.config.replication.priority > 0)
            {
                Some(replica) => (id, replica),
                None => return refuse(format!("node {} has no replica that can take over", id.0)),
            },
        };
        let heir = self.node(new);
        let mut engine = heir.connected().ok_or_else(|| unreachable(new))?;
        if engine.view().is_some() {
            engine.change_view(View::take_over);
        } else {
            let upstream = engine.as_upstream();
            drop(engine);
            if self.is_watched_as_primary(old) {
                // Behind their backs, they would go on naming the old primary.
                if self.fail_over_by_sentinels(old, new, self.clock.now()).is_none() {
                    return refuse(format!("no sentinel of node {} can be reached", old.0));
                }
            } else {
                heir.idle().into_iter().for_each(|mut engine| engine.promote());
                // Nobody else would tell the ones that cannot be reached.
                for other in
                    self.replicas(old).into_iter().chain([old]).filter(|&other| other != new)
                {
                    self.node(other)
                        .idle()
                        .into_iter()
                        .for_each(|mut it| it.follow(upstream.clone()));
                }
            }
        }
        self.note_change();
        Ok(new)
    }

    /// Takes a step with the commands that an operator would use.
    pub(crate) fn migrate(&self, key: &[u8], step: &MigrationStep) -> io::Result<()> {
        if !self.node(NodeId(0)).config.cluster.is_enabled {
            return refuse("only a cluster has slots");
        }
        let (slot, from) = (hash_slot(key), self.primary(key)?);
        let source = self.node(from);
        let target = source
            .connected()
            .ok_or_else(|| unreachable(from))?
            .view()
            .and_then(|view| view.target_of(slot));
        let to = match (step, target) {
            (MigrationStep::Begin { .. }, Some(to)) => {
                return refuse(format!("slot {slot} is on its way to node {} already", to.0));
            }
            (&MigrationStep::Begin { to }, _) if to == from => {
                return refuse(format!("node {} has slot {slot} already", to.0));
            }
            (&MigrationStep::Begin { to }, _) | (_, Some(to)) => to,
            (_, None) => {
                return refuse(format!(
                    "slot {slot} is not migrating. A failover of its primary ends that"
                ));
            }
        };
        if !self.is_primary(to) {
            return refuse(format!(
                "node {} is a replica, and only a primary can take a slot",
                to.0
            ));
        }
        self.node(to).connected().ok_or_else(|| unreachable(to))?;
        let number = slot.to_string();
        let set_slot = |on: NodeId, state: &str, other: NodeId| {
            let name = self.node(other).claim.borrow().as_ref().map(|claim| claim.name.clone());
            let request = ["CLUSTER", "SETSLOT", &number, state, &name.unwrap_or_default()];
            self.run(on, &request.map(str::as_bytes))
        };
        let move_keys = |keys: &[Vec<u8>]| {
            let port = self.node(to).config.port.to_string();
            let opening =
                ["MIGRATE", "localhost", &port, "", "0", "0", "REPLACE", "KEYS"].map(str::as_bytes);
            self.run(
                from,
                &Vec::from_iter(opening.into_iter().chain(keys.iter().map(Vec::as_slice))),
            )
        };
        match step {
            MigrationStep::Begin { .. } => {
                set_slot(to, "IMPORTING", from).and_then(|()| set_slot(from, "MIGRATING", to))
            }
            MigrationStep::MoveKey(key) if hash_slot(key) != slot => {
                refuse(format!("that key is in slot {}, not in slot {slot}", hash_slot(key)))
            }
            MigrationStep::MoveKey(key) => move_keys(std::slice::from_ref(key)),
            MigrationStep::Finish => {
                let keys = source.connected().map(|mut engine| engine.keys_in_slot(slot));
                move_keys(&keys.unwrap_or_default())?;
                set_slot(to, "NODE", to)
            }
        }
    }

    fn run(&self, id: NodeId, request: &[&[u8]]) -> io::Result<()> {
        self.node(id).connected().ok_or_else(|| unreachable(id))?.run_directly(request)?;
        self.settle();
        Ok(())
    }

    /// Undoes all that a test has done to the nodes that run, but for who has which role and slots.
    pub(crate) fn reset(&self) -> io::Result<()> {
        if let Some(busy) = self.nodes().find(|node| node.idle().is_none()) {
            return refuse(format!("node {} is in the middle of a script", busy.id.0));
        }
        for node in self.nodes() {
            [&node.is_frozen, &node.is_cut_off, &node.is_held].iter().for_each(|it| it.set(false));
        }
        self.change_clock(ClockChange::Reset);
        self.nodes().for_each(|node| node.idle().into_iter().for_each(|mut engine| engine.reset()));
        self.note_change();
        Ok(())
    }
}
