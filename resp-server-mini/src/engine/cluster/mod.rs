//! Cluster mode: what a node believes about the slots, and what follows from that for its clients.
//!
//! Each node has a [`View`] of its own, and says what it is and owns in a [`Claim`]. The deployment
//! hands each new claim to the nodes that it can reach, and tells them who has stopped answering.

mod arrange;
mod describe;
mod owners;
mod routing;
mod view;

use std::rc::Rc;

pub(super) use self::arrange::COMMANDS as ARRANGE;
pub(super) use self::describe::COMMANDS as DESCRIBE;
pub(super) use self::routing::{COMMANDS as ROUTING, is_about_slots};
pub(crate) use self::view::{Claim, Health, Takeover, Urgency, View};
use super::commands::Control;
use super::sessions::{Activity, Scope};
use super::{Engine, NodeId, Upstream};
use crate::commands::{Error, Outcome};
use crate::keyspace::hash_slot;

impl Control<'_> {
    fn view(&mut self) -> Outcome<&mut View> {
        let disabled = Error::new("ERR This instance has cluster support disabled");
        self.engine.cluster.as_deref_mut().ok_or(disabled)
    }

    /// Refuses what a cluster's node cannot do, since it has one database.
    pub(super) fn check_standalone(&self) -> Outcome {
        let refusal =
            || format!("ERR {} is not allowed in cluster mode", self.spec.name.to_uppercase());
        self.engine.cluster.as_ref().map_or(Ok(()), |_| Err(refusal().into()))
    }
}

impl Engine {
    pub(crate) fn view(&self) -> Option<&View> {
        self.cluster.as_deref()
    }

    /// Changes the node's view, and does what follows from the change.
    pub(crate) fn change_view(&mut self, change: impl FnOnce(&mut View)) {
        let Some(view) = &mut self.cluster else { return };
        change(view);
        self.entered(Self::review_cluster);
    }

    /// What the node has to tell the others, if anything.
    pub(crate) fn take_claim(&mut self) -> Option<Rc<Claim>> {
        self.cluster.as_mut()?.take_claim()
    }

    pub(super) fn review_cluster(&mut self) {
        let Some(view) = &mut self.cluster else { return };
        view.review(&self.config);
        let primary = view.me().primary.and_then(|node| view.claim(node));
        let upstream = primary.map(|it| Upstream::new(it.node, it.ip.clone(), it.port));
        let lost_slots = std::mem::take(&mut view.lost_slots);
        match upstream {
            Some(upstream) if self.primary() != Some(upstream.node) => {
                self.follow(upstream);
                self.end_shard_subscriptions(|_, _| true);
            }
            Some(_) => {}
            None => {
                self.promote();
                lost_slots.into_iter().for_each(|slot| self.drop_keys_of(slot));
            }
        }
        self.end_shard_subscriptions(|view, slot| !view.is_in_my_shard(slot));
        self.redirect_waiters();
    }

    pub(crate) fn keys_in_slot(&mut self, slot: u16) -> Vec<Vec<u8>> {
        self.keyspace.keys_in_slot(slot).map(<[u8]>::to_vec).collect()
    }

    fn drop_keys_of(&mut self, slot: u16) {
        for key in self.keys_in_slot(slot) {
            self.keyspace.quiet_slot(&key).delete();
            self.keyspace.propagate_own(1, |words| _ = words.add("DEL").add(&key));
        }
        self.pass_on_notices();
        self.pass_on_effects(false);
    }

    /// Sends away the subscribers of the slots that `is_gone` picks, who then ask where those are.
    fn end_shard_subscriptions(&mut self, is_gone: fn(&View, u16) -> bool) {
        let Some(view) = &self.cluster else { return };
        let channels = self.sessions.pubsub.of(Scope::Shard).iter();
        let foreign = channels.filter(|(name, _)| is_gone(view, hash_slot(name)));
        for (name, clients) in
            Vec::from_iter(foreign.map(|(name, all)| (name.clone(), all.clone())))
        {
            for key in clients {
                self.sessions.unsubscribe(key, Scope::Shard, &name);
                let left = self.sessions.clients[key].subscriptions.count(Scope::Shard);
                self.sessions.deliver(key, |reply| {
                    reply.encoder().push(3);
                    reply.field("sunsubscribe", &name);
                    reply.put(left);
                });
            }
        }
    }

    /// Ends the waits for keys that nobody will write here.
    fn redirect_waiters(&mut self) {
        for key in self.sessions.clients.keys() {
            let client = &self.sessions.clients[key];
            if let (Some(view), Activity::Blocked(blocked)) = (&self.cluster, &client.activity)
                && let Some(name) = blocked.wait.keys.first()
                && let Err(refusal) = view.check_wait(hash_slot(name), client, blocked.command)
            {
                let error = refusal.for_client(view, &self.config, client);
                self.unblock(key, Some(error));
            }
        }
    }

    /// The keys that belong to another node, as after loading a file from before a resharding.
    pub(crate) fn foreign_keys(&self) -> Vec<(NodeId, Vec<u8>)> {
        use crate::structures::dict::Keyed;
        let keys = self.keyspace.databases()[0].keys().iter().map(Keyed::key);
        let owner = |key: &[u8]| self.view()?.owner(hash_slot(key)).filter(|&node| node != self.id);
        keys.filter_map(|key| Some((owner(key)?, key.to_vec()))).collect()
    }

    /// Hands a key to its owner, which keeps its own if it has one.
    pub(crate) fn hand_over_key(&mut self, key: &[u8], owner: &mut Self) {
        let Some(request) = self.entered(|engine| engine.restoration(key, false)) else { return };
        let _ = owner.run_directly(&Vec::from_iter(request.iter().map(Vec::as_slice)));
        self.entered(|engine| engine.keyspace.within(0, |db| db.quiet_slot(key).delete()));
    }
}
