//! Taking on replicas, and keeping count of what they have.

use super::Position;
use crate::commands::{Error, Outcome};
use crate::engine::effects::encode_request;
use crate::engine::sessions::{Replica, Replies};
use crate::engine::{ClientKey, Engine, NodeId, Peer};

/// What a new replica needs to catch up.
pub(crate) enum Offer {
    Snapshot { position: Position, database: Option<usize>, bytes: Vec<u8> },
    Backlog { id: String, bytes: Vec<u8> },
}

/// A primary holds back writes until a replica has caught up, and then changes places with it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handover {
    /// With none, the first that catches up.
    pub(crate) to: Option<NodeId>,
    /// In Unix microseconds.
    pub(crate) deadline: Option<i64>,
    /// Whether it goes ahead at the deadline, or is given up.
    pub(crate) is_forced: bool,
}

impl Engine {
    /// Makes a client a replica, which from now on is sent the stream and no replies.
    pub(super) fn enlist(&mut self, key: ClientKey, from: Option<&Position>) -> Outcome<Offer> {
        if self.replication.is_linked(&self.sessions) == Some(false) {
            return Err(Error::new("NOMASTERLINK Can't SYNC while not connected with my master"));
        }
        self.pass_on_effects(false);
        let replication = &mut self.replication;
        let offer = match from.and_then(|from| replication.history.since(from)) {
            Some(bytes) => {
                replication.syncs.partial += 1;
                Offer::Backlog { id: replication.position().id.clone(), bytes }
            }
            None => {
                replication.syncs.partial_refused += u64::from(from.is_some());
                replication.syncs.full += 1;
                replication.history.keep();
                if replication.upstream.is_none() {
                    replication.writer.database = None;
                }
                let (position, database) =
                    (replication.position().clone(), replication.writer.database);
                Offer::Snapshot { position, database, bytes: self.snapshot_for_replica(database) }
            }
        };
        let (Offer::Snapshot { bytes, .. } | Offer::Backlog { bytes, .. }) = &offer;
        let client = &mut self.sessions.clients[key];
        let replica = client.replica.get_or_insert_default();
        (replica.allowance, replica.silent_since) = (bytes.len(), Some(self.now));
        (replica.is_online, client.replies) = (true, Replies::Off);
        self.sessions.replicas.push(key);
        self.review_readers();
        Ok(offer)
    }

    /// Takes another node of the deployment as a replica.
    pub(crate) fn attach_replica(&mut self, node: &Self) -> Option<(ClientKey, Offer)> {
        self.replication.is_linked(&self.sessions).unwrap_or(true).then_some(())?;
        let key = self.connect_node(Peer::between(&node.config, &self.config));
        let (host, port) = (Some(node.config.announced_host()), node.config.port);
        let replica = Replica { node: Some(node.id), host, port, ..Replica::default() };
        self.sessions.clients[key].replica = Some(Box::new(replica));
        let from = Some(node.replication.position()).filter(|_| node.replication.history.is_kept());
        Some((key, self.entered(|engine| engine.enlist(key, from)).ok()?))
    }

    /// Notes how much of the stream a replica has applied, and how much it has on its disk.
    pub(crate) fn acknowledge(&mut self, key: ClientKey, applied: u64, synced: Option<u64>) {
        let Some(replica) = &mut self.sessions.clients[key].replica else { return };
        replica.silent_since = replica.node.is_none().then_some(self.now);
        if (replica.applied, replica.synced) != (Some(applied), synced) {
            (replica.applied, replica.synced) = (Some(applied), synced);
            self.entered(Self::serve_ack_waiters);
        }
    }

    /// Notes since when a node of the deployment has not answered.
    pub(crate) fn miss_replica(&mut self, key: ClientKey, since: i64) {
        self.sessions.clients[key].replica.iter_mut().for_each(|it| it.silent_since = Some(since));
    }

    pub(super) fn replicas(&self) -> impl Iterator<Item = &Replica> {
        self.sessions.replicas.iter().flat_map(|&key| self.sessions.clients[key].replica.as_deref())
    }

    /// The nodes of the deployment that replicate this one now.
    pub(crate) fn replica_nodes(&self) -> Vec<NodeId> {
        self.replicas().filter_map(|replica| replica.node).collect()
    }

    /// How many replicas have answered lately, if `min-replicas-to-write` asks for any.
    #[inline]
    pub(super) fn good_replicas(&self) -> Option<usize> {
        let settings = &self.config.replication;
        let is_good =
            |replica: &&Replica| replica.lag_seconds(self.now) <= settings.max_lag_seconds;
        (settings.min_replicas > 0 && settings.max_lag_seconds > 0)
            .then(|| self.replicas().filter(is_good).count())
    }

    #[inline]
    pub(in crate::engine) fn lacks_replicas(&self) -> bool {
        let wanted = self.config.replication.min_replicas;
        wanted > 0 && self.good_replicas().is_some_and(|good| good < wanted)
    }

    /// Sends replicas outside the deployment a request. Those inside answer unasked.
    pub(super) fn tell_outside_replicas(&mut self, request: &[&str]) {
        let has_any = self.replicas().any(|replica| replica.node.is_none());
        // A pause promises that the offset stands still.
        if has_any && self.replication.upstream.is_none() && !self.sessions.holds.is_paused() {
            let mut bytes = Vec::new();
            encode_request(request, &mut bytes);
            self.replication.feed(&bytes, &mut self.sessions);
        }
    }

    /// A real replica gives up a primary that stays silent, by its own clock.
    pub(in crate::engine) fn ping_replicas(&mut self) {
        let (now, period) = (self.host.stopwatch(), self.config.replication.ping_seconds);
        if self.sessions.replicas.is_empty() {
            self.replication.last_ping = now;
        } else if now - self.replication.last_ping >= period * 1_000_000 {
            self.replication.last_ping = now;
            self.tell_outside_replicas(&["ping"]);
        }
    }

    /// Starts, changes or ends a handover, and with it the pause of writes.
    pub(crate) fn set_handover(&mut self, handover: Option<Handover>) {
        self.replication.handover = handover;
        self.hold_writes(handover.is_some());
    }

    /// Holds back writes, so that a replica can catch up and take over.
    pub(crate) fn hold_writes(&mut self, are_held: bool) {
        if self.sessions.holds.is_handing_over != are_held {
            self.entered(|engine| engine.sessions.hold_writes(are_held));
        }
    }

    /// Has every replica start from a snapshot, since the data has been replaced.
    pub(in crate::engine) fn start_new_history(&mut self) {
        let position = Position { id: self.names.next(), offset: self.replication.offset() };
        self.replication.history.restart(position);
        self.drop_replication_links();
    }

    pub(super) fn drop_replicas(&mut self) {
        self.sessions.replicas.clone().into_iter().for_each(|key| self.sessions.close(key));
    }
}
