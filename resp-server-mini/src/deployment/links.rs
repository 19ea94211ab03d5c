//! Carrying the replication stream from each primary to its replicas.

use super::{Deployment, Node};
use crate::engine::{Engine, Handover, NodeId};

/// A replica's connection to its primary.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    primary: NodeId,
    /// The id of the client that stands for the replica on the primary, and the other way round.
    on_primary: u64,
    on_replica: u64,
}

impl Deployment {
    pub(super) fn tend_links(&self, now: i64) {
        for replica in self.nodes() {
            if let Some(link) = replica.link.get()
                && !self.carry(&replica, link, now)
            {
                self.break_link(&replica, link, now);
            }
        }
        self.close_dead_ends();
        for node in self.nodes() {
            if node.link.get().is_none() {
                self.link_up(&node);
            }
            self.hand_over(&node, now);
        }
    }

    /// Moves what waits on a link. Says whether the link is still there.
    fn carry(&self, replica: &Node, link: Link, now: i64) -> bool {
        let primary = self.node(link.primary);
        let (Some(mut from), Some(mut to)) = (primary.idle(), replica.idle()) else { return true };
        let ends = (from.sessions.key_of(link.on_primary), to.sessions.key_of(link.on_replica));
        let (Some(outlet), Some(inlet)) = ends else { return false };
        if !primary.is_running.get() || !replica.is_running.get() || to.sessions.is_closing(inlet) {
            return false;
        }
        if let Some(since) = primary.apart_since(replica) {
            from.miss_replica(outlet, since);
            to.miss_primary(since);
            let timeout = to.config.replication.timeout_seconds * 1_000_000;
            if self.is_due(since + timeout, now) {
                from.sessions.close(outlet);
                to.sessions.close(inlet);
            }
            return !from.sessions.is_closing(outlet);
        }
        let is_held = primary.is_held.get() || replica.is_held.get();
        let bytes = if is_held { &[] } else { from.sessions.output(outlet) };
        to.apply_stream(inlet, bytes);
        if let len @ 1.. = bytes.len() {
            from.sent(outlet, len);
        }
        let is_open = !from.sessions.is_closing(outlet);
        if is_open {
            from.acknowledge(outlet, to.replication.offset(), to.synced_offset());
        }
        is_open
    }

    fn break_link(&self, replica: &Node, link: Link, now: i64) {
        replica.engine().into_iter().for_each(|mut engine| engine.miss_primary(now));
        replica.link.set(None);
        let ends = [(link.primary, link.on_primary), (replica.id, link.on_replica)];
        self.dead_ends.borrow_mut().extend(ends);
        self.note_change();
    }

    /// A node that is cut off does not hear that the other end has closed.
    fn close_dead_ends(&self) {
        for (id, client) in self.dead_ends.take() {
            let node = self.node(id);
            match node.idle().filter(|_| node.is_connected() || !node.is_running.get()) {
                Some(mut engine) => engine
                    .sessions
                    .key_of(client)
                    .into_iter()
                    .for_each(|key| engine.disconnect(key)),
                None => self.dead_ends.borrow_mut().push((id, client)),
            }
        }
    }

    /// Connects a replica to its primary, if it has one and can reach it.
    fn link_up(&self, replica: &Node) -> Option<()> {
        let mut to = replica.connected()?;
        let primary = self.node(to.primary()?);
        let mut from =
            primary.connected().filter(|_| !primary.is_held.get() && !replica.is_held.get())?;
        let (outlet, offer) = from.attach_replica(&to)?;
        let inlet = to.attach_primary(&from, offer);
        let (on_primary, on_replica) = (from.sessions.id_of(outlet), to.sessions.id_of(inlet));
        replica.link.set(Some(Link { primary: primary.id, on_primary, on_replica }));
        self.note_change();
        Some(())
    }

    /// Carries out a primary's `FAILOVER`, once a replica has all its writes.
    fn hand_over(&self, node: &Node, now: i64) -> Option<()> {
        let mut primary = node.awake()?;
        let Handover { to, deadline, is_forced } = primary.replication.handover?;
        let is_late = deadline.is_some_and(|deadline| self.is_due(deadline, now));
        let is_ready = |replica: &Engine| {
            replica.replication.offset() == primary.replication.offset() || (is_late && is_forced)
        };
        let mut replicas = to.map_or_else(|| primary.replica_nodes(), |to| vec![to]).into_iter();
        let heir = replicas.find(|&id| {
            node.is_connected() && self.node(id).connected().is_some_and(|it| is_ready(&it))
        });
        match heir.map(|id| self.node(id)) {
            Some(heir) => {
                let mut heir = heir.connected()?;
                heir.promote();
                primary.follow(heir.as_upstream());
            }
            None if is_late => primary.set_handover(None),
            None => {}
        }
        Some(())
    }
}
