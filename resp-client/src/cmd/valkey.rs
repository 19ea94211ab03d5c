//! The commands that only Valkey has.

use std::ops::RangeInclusive;

use super::Flush;
use super::cluster::ends;
use crate::declare::Key;
use crate::request::integer::Count;
use crate::types::{CommandLog, Integer};
use crate::{Arg, commands};

commands! {
    /// Deletes a key if it has this value, and says whether it did. Valkey 9.0.
    write fn delifeq(key: impl Arg, value: impl Arg) -> bool { "DELIFEQ", Key(key), value }

    /// Gets the source of the script with this hash. Valkey 8.0.
    read(primaries(Any)) fn script_show(sha1: &str) -> String { "SCRIPT", "SHOW", sha1 }

    /// Gets at most `count` of a log's latest entries, the newest first. Each is a list as in the
    /// slow log, whose third part is microseconds or bytes. Valkey 8.1.
    read(all_nodes(Newest)) fn commandlog_get<T>(log: CommandLog, count: impl Integer) -> T {
        "COMMANDLOG", "GET", Count(count), log
    }

    /// Counts a log's entries. Valkey 8.1.
    read(all_nodes(Sum)) fn commandlog_len(log: CommandLog) -> u64 { "COMMANDLOG", "LEN", log }

    /// Empties a log. Valkey 8.1.
    write(all_nodes(Same)) fn commandlog_reset(log: CommandLog) -> () { "COMMANDLOG", "RESET", log }

    /// Deletes the node's keys in a slot. Valkey 9.0.
    write(clears_cache, not_in_cluster)
    fn cluster_flushslot(slot: u16) -> () { "CLUSTER", "FLUSHSLOT", slot } => Flush

    /// Has the node start to send these slots with their keys to the one with this ID. Valkey 9.0.
    write(not_in_cluster)
    fn cluster_migrateslots(slots: impl IntoIterator<Item = RangeInclusive<u16>>, id: &str) -> () {
        "CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", ends(slots), "NODE", id
    }

    /// Gets the node's recent moves of slots, as a list of maps or structs. Valkey 9.0.
    read fn cluster_getslotmigrations<T>() -> T { "CLUSTER", "GETSLOTMIGRATIONS" }

    /// Gives up the moves of slots that the node is sending. Valkey 9.0.
    write(not_in_cluster) fn cluster_cancelslotmigrations() -> () { "CLUSTER", "CANCELSLOTMIGRATIONS" }
}
