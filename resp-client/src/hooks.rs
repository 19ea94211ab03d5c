//! The functions that a user gives the builder, and what they are shown.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::address::Address;
use crate::error::{Error, Outcome};

/// A command that has ended, for [`Builder::on_command`](crate::Builder::on_command).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Completion<'a> {
    /// Its first word in upper case, such as `GET` or `CONFIG`.
    pub name: &'a str,
    /// The server of its last attempt. `None` if there was no attempt, as when the cache answered,
    /// or if it went to several nodes of a cluster.
    pub node: Option<&'a Address>,
    /// From the start of the call to its end, with any retries. In a pipeline, that of the whole.
    pub duration: Duration,
    /// [`Ran`](Outcome::Ran) for a success, and [`Unknown`](Outcome::Unknown) if its future was
    /// dropped. Otherwise the error's.
    pub outcome: Outcome,
    /// Why it failed. `None` for a success, and if its future was dropped.
    pub error: Option<&'a Error>,
}

/// A replica, for [`Builder::prefer_replicas`](crate::Builder::prefer_replicas).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Replica<'a> {
    /// Where it listens, as its cluster or its sentinels say.
    pub address: &'a Address,
    /// Its setting `availability-zone`, which Valkey has from 8.1 on.
    pub zone: Option<&'a str>,
}

pub(crate) type Observer = dyn Fn(&Completion<'_>) + Send + Sync;
pub(crate) type ReplicaRule = dyn Fn(&Replica<'_>) -> bool + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct Hooks {
    pub(crate) on_command: Option<Arc<Observer>>,
    pub(crate) prefers_replica: Option<Arc<ReplicaRule>>,
}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hooks").finish_non_exhaustive()
    }
}
