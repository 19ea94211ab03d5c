//! Counters for monitoring.

use std::sync::atomic::{AtomicU64, Ordering};

/// What a client and its clones have done since it connected. From [`Client::stats`](crate::Client::stats).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Commands sent, with repeats and heartbeats.
    pub commands: u64,
    /// Batches that carried them. `commands / batches` is the depth of automatic pipelining.
    pub batches: u64,
    /// Commands and pipelines that were sent again.
    pub retries: u64,
    /// Commands and pipelines whose deadline passed on a connection.
    pub timeouts: u64,
    /// Errors that commands and pipelines gave their callers, of whatever kind.
    pub errors: u64,
    /// How often a connection was lent to a blocking command or a `watch`.
    pub leases: u64,
    /// The connections that are lent now.
    pub leases_in_use: u64,
    /// How often a caller found all of [`max_leases`](crate::Builder::max_leases) in use.
    pub lease_waits: u64,
    /// Connections made, the first one included.
    pub connections: u64,
    /// Connections that broke, went silent or led to a replica.
    pub disconnections: u64,
    /// Reads that the [cache](crate::Builder::cache) answered.
    pub cache_hits: u64,
    /// Reads that it could have answered, and sent to the server.
    pub cache_misses: u64,
    /// The memory that it takes now.
    pub cache_bytes: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Counters {
    pub(crate) commands: Counter,
    pub(crate) batches: Counter,
    pub(crate) retries: Counter,
    pub(crate) timeouts: Counter,
    pub(crate) errors: Counter,
    pub(crate) leases: Counter,
    pub(crate) leases_returned: Counter,
    pub(crate) lease_waits: Counter,
    pub(crate) connections: Counter,
    pub(crate) disconnections: Counter,
}

impl Counters {
    pub(crate) fn read(&self) -> Stats {
        Stats {
            commands: self.commands.get(),
            batches: self.batches.get(),
            retries: self.retries.get(),
            timeouts: self.timeouts.get(),
            errors: self.errors.get(),
            leases: self.leases.get(),
            leases_in_use: self.leases.get().saturating_sub(self.leases_returned.get()),
            lease_waits: self.lease_waits.get(),
            connections: self.connections.get(),
            disconnections: self.disconnections.get(),
            ..Stats::default()
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub(crate) fn add(&self, count: usize) {
        self.0.fetch_add(count as u64, Ordering::Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}
