//! A cluster's nodes and slots. With a cluster's client, run those that change a node on a
//! [`Node`](crate::Node).

use std::ops::RangeInclusive;

use crate::declare::Maybe;
use crate::request::integer::Count;
use crate::types::{ClusterNode, Info, Integer, SlotState};
use crate::{Arg, Args, Each, commands};

commands! {
    /// Gets the cluster's state and counts, as one node sees them.
    read fn cluster_info() -> Info as Info::read { "CLUSTER", "INFO" }

    /// Gets all nodes, as one node sees them.
    read fn cluster_nodes() -> Vec<ClusterNode> as ClusterNode::read_all { "CLUSTER", "NODES" }

    /// Gets the replicas of the primary with this ID.
    read fn cluster_replicas(id: &str) -> Vec<ClusterNode> as ClusterNode::read_all {
        "CLUSTER", "REPLICAS", id
    }

    /// Gets each shard's `slots` and `nodes`, as a list of maps or structs. Redis 7.0.
    read(since(7, 0)) fn cluster_shards<T>() -> T { "CLUSTER", "SHARDS" }

    /// Gets the node's links to the others, as a list of maps or structs. Redis 7.0.
    read(since(7, 0)) fn cluster_links<T>() -> T { "CLUSTER", "LINKS" }

    /// Gets the node's ID.
    read fn cluster_myid() -> String { "CLUSTER", "MYID" }

    /// Gets the ID of the node's shard. Redis 7.2.
    read(since(7, 2)) fn cluster_myshardid() -> String { "CLUSTER", "MYSHARDID" }

    /// Counts the nodes that say that the one with this ID is down.
    read fn cluster_count_failure_reports(id: &str) -> u64 { "CLUSTER", "COUNT-FAILURE-REPORTS", id }

    /// Gets a key's slot.
    read fn cluster_keyslot(key: impl Arg) -> u16 { "CLUSTER", "KEYSLOT", key }

    /// Counts a slot's keys.
    read(primaries(Sum))
    fn cluster_countkeysinslot(slot: u16) -> u64 { "CLUSTER", "COUNTKEYSINSLOT", slot }

    /// Gets a slot's keys, at most `count` from each node that has some.
    read(primaries(Concatenation)) fn cluster_getkeysinslot<T>(slot: u16, count: impl Integer) -> T {
        "CLUSTER", "GETKEYSINSLOT", slot, Count(count)
    }

    /// Gets pairs of a slot and its figures, for these slots. Redis 8.2, Valkey 8.0.
    read(primaries(Concatenation), since(8, 2))
    fn cluster_slot_stats<T>(slots: RangeInclusive<u16>) -> T {
        "CLUSTER", "SLOT-STATS", "SLOTSRANGE", slots.into_inner()
    }

    /// As [`cluster_slot_stats`], for each node's 16 highest by a figure such as `key-count`.
    read(primaries(Concatenation), since(8, 2)) fn cluster_slot_stats_by<T>(figure: &str) -> T {
        "CLUSTER", "SLOT-STATS", "ORDERBY", figure
    } => SlotStatsBy {
        one Limit {
            /// So many from each node.
            fn limit(slots: impl Maybe<u16>) if slots { "LIMIT", slots }
        }
        one Order {
            /// The lowest instead.
            fn asc() { "ASC" }
        }
    }

    /// Introduces the node at an address to the cluster.
    write fn cluster_meet(ip: &str, port: u16) -> () { "CLUSTER", "MEET", ip, port } => ClusterMeet {
        one Bus {
            /// Its port for other nodes, if that is not 10,000 higher.
            fn bus_port(port: impl Maybe<u16>) if port { port }
        }
    }

    /// Has the node forget another.
    write(not_in_cluster) fn cluster_forget(id: &str) -> () { "CLUSTER", "FORGET", id }

    /// Makes the node a replica of the primary with this ID.
    write(not_in_cluster) fn cluster_replicate(id: &str) -> () { "CLUSTER", "REPLICATE", id }

    /// Has a replica start to take its primary's place, once it has all of that one's writes.
    write(not_in_cluster) fn cluster_failover() -> () { "CLUSTER", "FAILOVER" } => ClusterFailover {
        one Urgency {
            /// Without waiting for the primary.
            fn force() { "FORCE" }
            /// Without the votes of the other primaries, too.
            fn takeover() { "TAKEOVER" }
        }
    }

    /// Gives the node slots that nobody has.
    write(not_in_cluster) fn cluster_addslots(slots: impl IntoIterator<Item = u16>) -> () {
        "CLUSTER", "ADDSLOTS", Each(slots)
    }

    /// As [`cluster_addslots`], by ranges. Redis 7.0.
    write(not_in_cluster, since(7, 0))
    fn cluster_addslotsrange(slots: impl IntoIterator<Item = RangeInclusive<u16>>) -> () {
        "CLUSTER", "ADDSLOTSRANGE", ends(slots)
    }

    /// Has the node forget who has these slots.
    write(not_in_cluster) fn cluster_delslots(slots: impl IntoIterator<Item = u16>) -> () {
        "CLUSTER", "DELSLOTS", Each(slots)
    }

    /// As [`cluster_delslots`], by ranges. Redis 7.0.
    write(not_in_cluster, since(7, 0))
    fn cluster_delslotsrange(slots: impl IntoIterator<Item = RangeInclusive<u16>>) -> () {
        "CLUSTER", "DELSLOTSRANGE", ends(slots)
    }

    /// Has a node without keys give up all its slots.
    write(not_in_cluster) fn cluster_flushslots() -> () { "CLUSTER", "FLUSHSLOTS" }

    /// Takes one step of a slot's move.
    write(not_in_cluster)
    fn cluster_setslot(slot: u16, state: SlotState<'_>) -> () { "CLUSTER", "SETSLOT", slot, state }

    /// Has the node start to fetch these slots with their keys, and gives the task's ID. Redis 8.4.
    write(not_in_cluster, since(8, 4))
    fn cluster_migration_import(slots: impl IntoIterator<Item = RangeInclusive<u16>>) -> String {
        "CLUSTER", "MIGRATION", "IMPORT", ends(slots)
    }

    /// Gets the node's tasks that move slots, as a list of maps or structs. Redis 8.4.
    write(not_in_cluster, since(8, 4))
    fn cluster_migration_status<T>() -> T { "CLUSTER", "MIGRATION", "STATUS", "ALL" }

    /// Gives up the task with this ID, and says whether there was one. Redis 8.4.
    write(not_in_cluster, since(8, 4))
    fn cluster_migration_cancel(id: &str) -> bool { "CLUSTER", "MIGRATION", "CANCEL", "ID", id }

    /// Has a node without keys forget all others and its slots.
    write(not_in_cluster) fn cluster_reset() -> () { "CLUSTER", "RESET" } => ClusterReset {
        one Depth {
            /// It also takes a new ID, and forgets its epochs.
            fn hard() { "HARD" }
        }
    }

    /// Gives the node an epoch above all others, unless it has one.
    write(not_in_cluster) fn cluster_bumpepoch() -> () { "CLUSTER", "BUMPEPOCH" }

    /// Gives a new node its first epoch.
    write(not_in_cluster)
    fn cluster_set_config_epoch(epoch: u64) -> () { "CLUSTER", "SET-CONFIG-EPOCH", epoch }

    /// Writes the node's view of the cluster to its file.
    write(not_in_cluster) fn cluster_saveconfig() -> () { "CLUSTER", "SAVECONFIG" }
}

pub(super) fn ends(slots: impl IntoIterator<Item = RangeInclusive<u16>>) -> impl Args {
    slots.into_iter().map(RangeInclusive::into_inner)
}
