//! A cluster, or a primary with sentinels, and the roles of its nodes.

use std::io;
use std::time::Duration;

use resp_server_mini::{Builder, Cluster, Deployment, Sentinel, Server};

use super::plan::Victim;
use crate::serve::Place;

pub const SENTINELS: usize = 3;
const SERVICE: &str = "mymaster";

/// Each shard is a primary and one replica. Shard `n` is the nodes `n` and `n + shards`.
pub enum Nodes {
    Cluster { cluster: Cluster, shards: usize },
    Sentinel(Sentinel),
}

impl Nodes {
    /// Starts a cluster of so many shards, or else sentinels. `patience` is how long a node is
    /// silent before it counts as down.
    pub fn start(
        shards: Option<usize>,
        port: u16,
        seed: u64,
        patience: Duration,
    ) -> io::Result<Self> {
        fn common<T>(builder: Builder<T>, port: u16, seed: u64) -> Builder<T> {
            // The number of the last command in a node's log is all that is needed to count them.
            builder.replicas(1).port(port).seed(seed).log_commands(1)
        }
        let millis = patience.as_millis().max(1).to_string();
        let Some(shards) = shards else {
            let builder = common(Sentinel::builder(), port, seed).sentinels(SENTINELS);
            let builder = builder.config("sentinel", format!("failover-timeout {millis}"));
            return builder.service(SERVICE).down_after(patience).start().map(Self::Sentinel);
        };
        let builder = common(Cluster::builder(), port, seed).primaries(shards);
        let cluster = builder.config("cluster-node-timeout", millis).start()?;
        Ok(Self::Cluster { cluster, shards })
    }

    pub fn deployment(&self) -> &Deployment {
        match self {
            Self::Cluster { cluster, .. } => cluster,
            Self::Sentinel(sentinel) => sentinel,
        }
    }

    pub fn shards(&self) -> usize {
        match self {
            Self::Cluster { shards, .. } => *shards,
            Self::Sentinel(_) => 1,
        }
    }

    pub(in crate::serve) fn place(&self) -> Place {
        let (seed, service) = match self {
            Self::Cluster { cluster, .. } => (cluster.node(0), None),
            Self::Sentinel(_) => (self.find(Victim::Sentinel { number: 0 }), Some(SERVICE)),
        };
        Place { url: self.deployment().url(), address: seed.addr().to_string(), service }
    }

    /// The node that has a role, while no mishap is under way.
    pub fn find(&self, victim: Victim) -> Server {
        let node = |number| self.deployment().node(number);
        match victim {
            Victim::Sentinel { number } => node(2 * self.shards() + number),
            Victim::Primary { shard } | Victim::Replica { shard } => {
                let (one, other) = (node(shard), node(shard + self.shards()));
                if one.is_primary() == matches!(victim, Victim::Primary { .. }) {
                    one
                } else {
                    other
                }
            }
        }
    }

    /// The primaries and replicas.
    pub fn with_data(&self) -> Vec<Server> {
        self.deployment().nodes().into_iter().take(2 * self.shards()).collect()
    }
}
