//! Which server copies which, outside a cluster.

use std::time::Duration;

use crate::commands;
use crate::declare::{Maybe, Millis};
use crate::types::Role;

commands! {
    /// Gets whether the server is a primary, a replica or a sentinel.
    read fn role() -> Role as Role::read { "ROLE" }

    /// Makes the server a replica of another, whose data replaces its own.
    write(not_in_cluster) fn replicaof(host: &str, port: u16) -> () { "REPLICAOF", host, port }

    /// Makes the server a primary, which keeps its data.
    write(not_in_cluster) fn replicaof_no_one() -> () { "REPLICAOF", "NO", "ONE" }

    /// Has a primary start to change places with a replica, once that has all its writes.
    write(not_in_cluster) fn failover() -> () { "FAILOVER" } => Failover {
        one Heir {
            /// With this replica.
            fn to(host: &str, port: u16) { "TO", host, port }
            /// With this replica, even if it has not caught up within the wait.
            fn force_to(host: &str, port: u16) { "TO", host, port, "FORCE" }
        }
        one Patience {
            /// Waits at most this long for the replica to catch up (`TIMEOUT`).
            fn wait_at_most(time: impl Maybe<Duration>) if time { "TIMEOUT", Millis(time) }
        }
    }

    /// Gives up a [`failover()`] that is under way.
    write(not_in_cluster) fn failover_abort() -> () { "FAILOVER", "ABORT" }
}
