//! What a cluster's bus would bring about: the spread of claims, failures and failovers.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Deployment, Node};
use crate::engine::{Engine, Health, NodeId, Urgency, View};
use crate::keyspace::{HASH_SLOTS, hash_slot};
use crate::sorting::SortRarely;

/// From a primary's failure to its replica's takeover. Redis waits this long, and up to as long again.
const ELECTION_MICROS: i64 = 500_000;

impl Deployment {
    /// Shares out the slots among some nodes, and makes the rest their replicas in turn.
    pub(crate) fn form_cluster(&self, primaries: &[NodeId]) {
        let (count, owners) = (primaries.len(), primaries.iter().map(|&id| self.node(id)));
        let bound = |shard: usize| ((shard * usize::from(HASH_SLOTS) + count / 2) / count) as u16;
        for (shard, node) in owners.clone().enumerate() {
            node.change_view(|view| {
                view.assign(bound(shard)..=bound(shard + 1) - 1, Some(node.id));
                view.set_epoch(shard as u64 + 1);
            });
        }
        self.exchange_claims(false);
        self.acquaint(&self.nodes().map(|node| node.id).collect());
        let replicas = self.nodes().filter(|node| !primaries.contains(&node.id));
        for (node, &primary) in replicas.zip(primaries.iter().cycle()) {
            node.change_view(|view| view.follow(primary));
        }
        self.exchange_claims(true);
        for node in owners {
            let Some(mut engine) = node.engine() else { continue };
            for (owner, key) in engine.foreign_keys() {
                self.visit(&node, owner, &mut |owner| engine.hand_over_key(&key, owner));
            }
        }
    }

    /// The primary that serves a key, by the word of the nodes that can reach each other.
    pub(crate) fn owner_of(&self, key: &[u8]) -> Option<NodeId> {
        let connected = self.nodes().filter(|node| node.is_connected());
        connected.chain(self.nodes()).find_map(|node| node.engine()?.view()?.owner(hash_slot(key)))
    }

    /// The nodes that have slots, by the same word.
    pub(super) fn slot_owners(&self) -> Option<Vec<NodeId>> {
        self.nodes().filter(|node| node.is_connected()).find_map(|node| {
            let engine = node.engine()?;
            let view = engine.view()?;
            Some(view.nodes().filter(|&id| view.has_slots(id)).collect())
        })
    }

    /// Has all the nodes that either of two knows get to know each other.
    pub(crate) fn introduce(&self, one: NodeId, other: NodeId) {
        let known = |id| Some(Vec::from_iter(self.node(id).connected()?.view()?.nodes()));
        if let (Some(first), Some(second)) = (known(one), known(other)) {
            self.exchange_claims(false);
            self.acquaint(&first.into_iter().chain(second).collect());
        }
    }

    fn acquaint(&self, ids: &BTreeSet<NodeId>) {
        let claims =
            Vec::from_iter(ids.iter().filter_map(|&id| self.node(id).claim.borrow().clone()));
        for &id in ids {
            self.node(id)
                .change_view(|view| claims.iter().for_each(|claim| view.add_member(claim)));
        }
        self.note_change();
    }

    pub(super) fn forget(&self, by: &Node, forgotten: NodeId) {
        self.peers(by).iter().for_each(|peer| peer.change_view(|view| view.forget(forgotten)));
    }

    pub(super) fn relay(&self, from: &Node, is_sharded: bool, channel: &[u8], message: &[u8]) {
        let shard = |node: &Node| node.primary.get().unwrap_or(node.id);
        for peer in self.peers(from).iter().filter(|peer| !is_sharded || shard(peer) == shard(from))
        {
            // A node that is only busy or frozen gets it late, and one that is cut off never.
            if let Some(mut engine) = peer.engine().filter(|_| !peer.is_cut_off.get()) {
                engine.relay(is_sharded, channel, message);
            }
        }
    }

    /// The other nodes of a node's cluster, unless it is cut off from them.
    fn peers(&self, of: &Node) -> Vec<Rc<Node>> {
        let engine = of.engine().filter(|_| !of.is_cut_off.get());
        let ids = engine.iter().filter_map(|engine| engine.view()).flat_map(View::nodes);
        ids.filter(|&id| id != of.id).map(|id| self.node(id)).collect()
    }

    pub(super) fn tend_cluster(&self, is_changed: bool, now: i64) {
        if !is_changed || !self.node(NodeId(0)).config.cluster.is_enabled {
            return;
        }
        self.exchange_claims(true);
        self.nodes().for_each(|node| _ = self.judge_health(&node, now));
        for node in self.nodes() {
            if self.is_to_take_over(&node, now) == Some(true) {
                node.change_view(View::take_over);
                // Ahead of any write that the old primary has held back.
                self.exchange_claims(true);
                self.note_change();
            }
        }
        let is_waiting = |node: &Rc<Node>| {
            let takeover = node.connected().and_then(|engine| engine.view()?.takeover);
            takeover.is_some_and(|takeover| takeover.urgency == Urgency::Orderly)
        };
        let awaited =
            Vec::from_iter(self.nodes().filter(is_waiting).filter_map(|node| node.primary.get()));
        for node in self.nodes() {
            node.awake()
                .into_iter()
                .for_each(|mut engine| engine.hold_writes(awaited.contains(&node.id)));
        }
    }

    /// Collects the new claims of the nodes that can be reached, and has those nodes hear them all.
    pub(super) fn exchange_claims(&self, mut has_news: bool) {
        loop {
            for node in self.nodes() {
                if let Some(claim) = node.connected().and_then(|mut engine| engine.take_claim()) {
                    (*node.claim.borrow_mut(), has_news) = (Some(claim), true);
                }
            }
            if !std::mem::take(&mut has_news) {
                return;
            }
            let mut claims =
                Vec::from_iter(self.nodes().filter_map(|node| node.claim.borrow().clone()));
            claims.order_by_key(|claim| claim.primary.is_some());
            for node in self.nodes() {
                let Some(mut engine) = node.connected() else { continue };
                let is_news = |claim: &&_| engine.view().is_some_and(|view| view.is_news(claim));
                if let news @ [_, ..] = &Vec::from_iter(claims.iter().filter(is_news))[..] {
                    engine.change_view(|view| news.iter().for_each(|claim| view.hear(claim)));
                }
            }
        }
    }

    /// Tells a node which others it would have found dead by now.
    fn judge_health(&self, node: &Node, now: i64) -> Option<()> {
        let mut engine = node.awake()?;
        let (view, timeout) = (engine.view()?, node_timeout(&engine));
        let has_quorum = node.is_connected() && view.is_majority(|id| self.node(id).is_connected());
        let judge = |id: NodeId| {
            let old = view.health(id)?;
            let new = match node.apart_since(&self.node(id)) {
                None => Health::Online,
                Some(since) if !self.is_due(since.saturating_add(timeout), now) => {
                    old.max(Health::Silent)
                }
                Some(_) if has_quorum => Health::Failed,
                Some(_) => old.max(Health::Suspected),
            };
            (new != old).then_some((id, new))
        };
        if let changes @ [_, ..] = &Vec::from_iter(view.nodes().filter_map(judge))[..] {
            engine.change_view(|view| {
                changes.iter().for_each(|&(id, health)| view.set_health(id, health))
            });
        }
        Some(())
    }

    /// Whether a replica has won the right to its primary's slots, by order or by a failure.
    fn is_to_take_over(&self, node: &Node, now: i64) -> Option<bool> {
        let mut engine = node.awake()?;
        let (view, primary) = (engine.view()?, self.node(engine.primary()?));
        let (takeover, has_failed) =
            (view.takeover, view.health(primary.id) == Some(Health::Failed));
        let has_votes = node.is_connected()
            && view.has_slots(primary.id)
            && view.is_majority(|id| self.node(id).is_connected());
        if let Some(takeover) = takeover {
            let has_caught_up = primary
                .connected()
                .is_some_and(|it| it.replication.offset() == engine.replication.offset());
            if self.is_due(takeover.deadline, now) {
                engine.change_view(|view| view.takeover = None);
            } else if has_votes && (has_caught_up || takeover.urgency == Urgency::Forced) {
                return Some(true);
            }
        }
        let due = primary.silent_since.get()?.saturating_add(node_timeout(&engine));
        drop(engine);
        let is_elected =
            has_failed && has_votes && self.is_due(due.saturating_add(ELECTION_MICROS), now);
        Some(
            is_elected
                && self.best_replica(primary.id, |it| is_fit_to_take_over(it, now))
                    == Some(node.id),
        )
    }
}

impl Node {
    pub(super) fn change_view(&self, change: impl FnOnce(&mut View)) {
        if let Some(mut engine) = self.idle() {
            engine.change_view(change);
        }
    }
}

fn node_timeout(engine: &Engine) -> i64 {
    engine.config.cluster.node_timeout_millis.saturating_mul(1000)
}

/// A replica whose data is too old leaves its slots unserved, unless it is told to take over.
fn is_fit_to_take_over(replica: &Engine, now: i64) -> bool {
    let (settings, timeout) = (&replica.config.cluster, node_timeout(replica));
    let period = replica.config.replication.ping_seconds.cast_signed() * 1_000_000;
    let oldest = timeout.saturating_mul(settings.validity_factor + 1).saturating_add(period);
    let is_fresh = replica.silence_of_primary(now).is_some_and(|age| age <= oldest);
    !settings.never_takes_over && (is_fresh || settings.validity_factor == 0)
}
