//! A server's clients and all that they have joined: channels, watches, waits and tracking.
//!
//! Nothing here runs a command or changes a key.

mod client;
mod holding;
mod key_map;
mod monitors;
mod output;
mod pubsub;
mod tracking;
mod waiters;
mod watch;

use std::collections::VecDeque;

use self::client::Clients;
pub(crate) use self::client::{Activity, Client, ClientKey, Peer, Replica, Replies};
use self::holding::Holds;
pub(crate) use self::holding::{FOR_EVER, Pause};
pub(crate) use self::monitors::redacted;
pub(crate) use self::output::{BACKLOG, RETAINED};
use self::pubsub::PubSub;
pub(crate) use self::pubsub::Scope;
use self::tracking::Trackers;
pub(crate) use self::tracking::{Mode, Tracking};
pub(crate) use self::waiters::Blocked;
use self::waiters::Waiters;
use self::watch::Watches;
use crate::config::ClientLimits;
use crate::sorting::SortRarely;

#[derive(Default)]
pub(crate) struct Sessions {
    /// In Unix microseconds.
    pub(super) now: i64,
    /// A copy of the settings.
    pub(super) limits: ClientLimits,
    pub(super) clients: Clients,
    /// Clients that were held up and can go on with their input.
    pub(super) runnable: VecDeque<ClientKey>,
    pub(super) waiters: Waiters,
    pub(super) watches: Watches,
    pub(super) pubsub: PubSub,
    pub(super) trackers: Trackers,
    pub(super) monitors: Vec<ClientKey>,
    /// The clients that are sent the replication stream.
    pub(super) replicas: Vec<ClientKey>,
    pub(super) holds: Holds,
    pub(super) traffic: Traffic,
}

/// Counts for `INFO`.
#[derive(Debug, Default)]
pub(super) struct Traffic {
    pub(super) connections: u64,
    pub(super) rejected_connections: u64,
    pub(super) evicted_clients: u64,
    pub(super) input_limit_disconnections: u64,
    pub(super) output_limit_disconnections: u64,
    pub(super) input_bytes: u64,
    pub(super) output_bytes: u64,
}

impl Sessions {
    /// Lets a client that was held up go on with its input.
    pub(super) fn release(&mut self, key: ClientKey) {
        let client = &mut self.clients[key];
        (client.activity, client.last_active) = (Activity::Idle, self.now);
        self.runnable.push_back(key);
    }

    /// Takes a client out of everything that it has joined.
    pub(super) fn withdraw(&mut self, key: ClientKey) {
        self.stop_waiting(key);
        self.discard_transaction(key);
        self.unsubscribe_silently(key);
        self.stop_tracking(key);
        self.stop_monitoring(key);
        self.forget_hold(key);
        self.replicas.retain(|&replica| replica != key);
    }

    /// Drops clients that have been idle, or have not read, for too long. It takes O(clients), and
    /// is due about ten times a second.
    pub(crate) fn check_clients(&mut self) {
        let timeout = self.limits.idle_seconds.saturating_mul(1_000_000);
        for key in self.clients.keys_with_closing() {
            let client = &self.clients[key];
            let idle = self.now - client.last_active;
            if timeout > 0 && idle > timeout.cast_signed() && !client.may_idle() {
                self.close(key);
            }
            self.enforce_output_limit(key);
        }
    }

    /// Closes the clients whose buffers are largest, until those of all fit into `limit` bytes.
    pub(crate) fn evict_clients(&mut self, limit: usize) {
        /// Redis takes a smaller limit for this one, so that a typo does not shut everybody out.
        const LEAST_LIMIT: usize = 128 << 10;
        if limit == 0 {
            return;
        }
        let mut keys = self.clients.keys();
        keys.retain(|&key| !self.clients[key].is_replica() && !self.clients[key].is_primary);
        keys.order_by_key(|&key| std::cmp::Reverse(self.clients[key].buffered_bytes()));
        let mut total: usize = keys.iter().map(|&key| self.clients[key].buffered_bytes()).sum();
        for key in keys {
            if total > limit.max(LEAST_LIMIT) && !self.clients[key].no_evict {
                total -= self.clients[key].buffered_bytes();
                self.traffic.evicted_clients += 1;
                self.close(key);
            }
        }
    }

    #[cfg(feature = "internals")]
    pub(crate) fn is_waiting(&self, key: ClientKey) -> bool {
        !matches!(self.clients[key].activity, Activity::Idle)
    }

    /// How many clients wait in a blocking command.
    pub(crate) fn blocked_clients(&self) -> usize {
        let is_blocked = |&key: &_| matches!(self.clients[key].activity, Activity::Blocked(_));
        self.clients.keys().into_iter().filter(is_blocked).count()
    }

    pub(super) fn discard_transaction(&mut self, key: ClientKey) {
        self.clients[key].transaction = None;
        self.unwatch(key);
    }

    /// Closes every client but the one with the id `spared`, and says how many. Other nodes are none.
    pub(crate) fn close_all(&mut self, spared: Option<u64>) -> usize {
        let mut keys = self.clients.keys();
        keys.retain(|&key| {
            let client = &self.clients[key];
            let is_node =
                client.is_primary || client.replica.as_ref().is_some_and(|it| it.node.is_some());
            !is_node && Some(client.id) != spared
        });
        keys.iter().for_each(|&key| self.close(key));
        keys.len()
    }

    pub(crate) fn id_of(&self, key: ClientKey) -> u64 {
        self.clients[key].id
    }

    /// The client that has this id, even if it is closing.
    pub(crate) fn key_of(&self, id: u64) -> Option<ClientKey> {
        self.clients.by_id.get(&id).copied()
    }

    pub(crate) fn flush_later(&mut self, key: ClientKey) {
        self.clients.flush_later(key);
    }

    pub(crate) fn is_closing(&self, key: ClientKey) -> bool {
        self.clients[key].is_closing
    }

    /// Whether any client has to hear of writes.
    pub(super) fn awaits_writes(&self) -> bool {
        !self.watches.is_empty() || !self.waiters.is_empty() || !self.trackers.clients.is_empty()
    }

    #[inline]
    pub(super) fn enforce_input_limit(&mut self, key: ClientKey) {
        let client = &self.clients[key];
        let queued = client.transaction.as_ref().map_or(0, |transaction| transaction.bytes);
        if client.input.len() + queued > self.limits.query_buffer && !client.is_closing {
            self.traffic.input_limit_disconnections += 1;
            self.close(key);
        }
    }
}
