//! All that a seed chooses before its run starts.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use resp_client::Protocol;
use resp_server_mini::Compat;

use super::mishap::Mishap;
use super::{millis, pick};

const MAX_MISHAPS: usize = 12;

/// What the client talks to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// One server.
    Standalone,
    /// A primary and a replica behind a host name that follows the primary, as hosted services have.
    Replicated,
    /// A primary, two replicas and three sentinels.
    Sentinel,
    /// Three primaries with a replica each.
    Cluster,
}

impl Topology {
    /// How many nodes hold data, and how many there are.
    pub(super) fn nodes(self) -> (usize, usize) {
        match self {
            Self::Standalone => (1, 1),
            Self::Replicated => (2, 2),
            Self::Sentinel => (3, 6),
            Self::Cluster => (6, 6),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub(super) seed: u64,
    pub(super) topology: Topology,
    pub(super) compat: Compat,
    /// Of a round trip.
    pub(super) latency: Duration,
    /// From a node's silence until the others give it up.
    pub(super) node_timeout: Duration,
    pub(super) client: Settings,
    pub(super) mishaps: Vec<Mishap>,
    /// When each mishap lasts. Shrinking keeps these, so that the workload stays the same.
    pub(super) periods: Vec<Range<Duration>>,
    /// Kinds of work that shrinking has found to be needless, a bit for each.
    pub(super) idle_work: u32,
    random: Rng,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub(super) protocol: Protocol,
    pub(super) timeout: Duration,
    pub(super) heartbeat: Duration,
    pub(super) cache_max_age: Option<Duration>,
    pub(super) reads_from_replicas: bool,
}

impl Plan {
    /// The client has its default settings, and nothing goes wrong.
    pub(super) fn new(seed: u64, topology: Option<Topology>) -> Self {
        use Topology::{Cluster, Replicated, Sentinel, Standalone};
        let mut random = Rng::with_seed(seed);
        let any =
            pick(&mut random, &[Standalone, Replicated, Sentinel, Sentinel, Cluster, Cluster]);
        Self {
            seed,
            topology: topology.unwrap_or(any),
            compat: Compat::default(),
            latency: millis(pick(&mut random, &[1, 1, 2, 10])),
            node_timeout: millis(pick(&mut random, &[1000, 2000, 5000])),
            client: Settings {
                protocol: Protocol::Resp3,
                timeout: millis(10_000),
                heartbeat: millis(10_000),
                cache_max_age: None,
                reads_from_replicas: false,
            },
            mishaps: Vec::new(),
            periods: Vec::new(),
            // A user's scenario has no kinds of work to leave out.
            idle_work: u32::MAX,
            random,
        }
    }

    /// For the client's own check, with all its kinds of work.
    pub(super) fn with_other_settings(mut self) -> Self {
        self.idle_work = 0;
        let random = &mut self.random;
        self.compat = if random.u8(..5) == 0 { Compat::Redis6_2 } else { Compat::default() };
        let protocol = if random.u8(..3) == 0 { Protocol::Resp2 } else { Protocol::Resp3 };
        let has_cache = protocol == Protocol::Resp3 && random.bool();
        let knows_replicas = matches!(self.topology, Topology::Sentinel | Topology::Cluster);
        self.client = Settings {
            protocol,
            timeout: millis(pick(random, &[500, 2000, 10_000])),
            heartbeat: millis(pick(random, &[1000, 3000, 10_000])),
            cache_max_age: has_cache.then(|| millis(pick(random, &[2000, 10_000]))),
            reads_from_replicas: knows_replicas && random.u8(..3) == 0,
        };
        self
    }

    /// Adds mishaps that begin within `span`.
    pub(super) fn with_mishaps(mut self, span: Duration, loses_writes: bool) -> Self {
        self.mishaps =
            Mishap::some(&mut self.random, MAX_MISHAPS, self.topology, span, loses_writes);
        self.periods = self.mishaps.iter().map(|it| it.start..it.start + it.duration).collect();
        self
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { topology, compat, latency, client, .. } = self;
        let Settings { protocol, timeout, heartbeat, .. } = client;
        write!(f, "{topology:?}, {compat:?}, {protocol:?}, latency {latency:?}")?;
        write!(f, ", timeout {timeout:?}, heartbeat {heartbeat:?}")?;
        client.cache_max_age.map_or(Ok(()), |age| write!(f, ", cache for {age:?}"))?;
        f.write_str(if client.reads_from_replicas { ", reads from replicas" } else { "" })
    }
}
