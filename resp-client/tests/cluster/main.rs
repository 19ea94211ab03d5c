//! The client against our cluster, and then one of real processes. Unless a test says otherwise,
//! it has three Redis 8.8 primaries with a replica each.

#![expect(clippy::unwrap_used, reason = "a helper that fails is a test that fails")]

#[path = "../support/failover.rs"]
mod failover;
mod failures;
#[path = "../support/feeds.rs"]
mod feeds;
mod half_moved;
#[path = "../support/hosts.rs"]
mod hosts;
#[path = "../support/isolation.rs"]
mod isolation;
mod keyspace;
mod nodes;
#[path = "../support/proxy.rs"]
mod proxy;
mod recovery;
mod replicas;
mod resharding;
mod rig;
mod rights;
mod routing;
#[path = "../support/runtimes.rs"]
mod runtimes;
mod scans;
mod scripts;
#[path = "../support/states.rs"]
mod states;
#[cfg(feature = "tls")]
mod tls;
#[path = "../support/waiting.rs"]
mod waiting;
mod whole_cluster;
