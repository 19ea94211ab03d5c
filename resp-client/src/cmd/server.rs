//! The server as a whole: its databases, settings, snapshots, statistics and users.

use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::Flush;
use crate::declare::{AnyInteger, Fields, Key, Maybe, Reply};
use crate::request::integer::Count;
use crate::types::{Info, Integer, SlowCommand, time};
use crate::{Arg, Args, Result, commands};

commands! {
    /// Counts the database's keys.
    read(primaries(Sum)) fn dbsize() -> u64 { "DBSIZE" }

    /// Deletes all keys of the database.
    write(clears_cache, primaries(Same)) fn flushdb() -> () { "FLUSHDB" } => Flush

    /// Deletes all keys of all databases.
    write(clears_cache, primaries(Same)) fn flushall() -> () { "FLUSHALL" } => Flush

    /// Exchanges the contents of two databases.
    write(clears_cache) fn swapdb(first: u32, second: u32) -> () { "SWAPDB", first, second }

    /// Gets the server's time.
    read fn time() -> SystemTime as read_time { "TIME" }

    /// Gets the server's statistics.
    read fn info() -> Info as Info::read { "INFO" } => InfoSections {
        any {
            /// Only this section, such as `memory`, or `all`. Several need Redis 7.0.
            fn section(name: &str) { name }
        }
    }

    /// Gets the settings that match glob patterns, as a map, pairs or a struct. Several patterns
    /// need Redis 7.0.
    read fn config_get<T>(patterns: impl Args) -> T { "CONFIG", "GET", patterns }

    /// Changes settings, from one pair, or with Redis 7.0 from a map or a list of pairs.
    write(not_in_cluster)
    fn config_set(settings: impl Serialize) -> () { "CONFIG", "SET", Fields(settings) }

    /// Sets the counters of [`info()`] to zero.
    write(not_in_cluster) fn config_resetstat() -> () { "CONFIG", "RESETSTAT" }

    /// Writes the settings to the server's configuration file.
    write(not_in_cluster) fn config_rewrite() -> () { "CONFIG", "REWRITE" }

    /// Gets the bytes that a key and its value take.
    read fn memory_usage(key: impl Arg) -> Option<u64> {
        "MEMORY", "USAGE", Key(key)
    } => MemoryUsage {
        one Sampling {
            /// Estimates from so many elements, in place of 5. 0 is all of them.
            fn samples(count: impl Maybe<AnyInteger>) if count { "SAMPLES", Count(count.0) }
        }
    }

    /// Writes a snapshot. The server does nothing else meanwhile.
    write fn save() -> () { "SAVE" }

    /// Starts to write a snapshot in the background.
    write fn bgsave() -> () { "BGSAVE" } => BgSave {
        one Timing {
            /// Starts later if other background work is in the way, in place of failing.
            fn schedule() { "SCHEDULE" }
        }
    }

    /// Gets the time of the last snapshot, in whole seconds.
    read fn lastsave() -> SystemTime as read_unix_seconds { "LASTSAVE" }

    /// Gets at most `count` of the latest slow commands, the newest first.
    read(all_nodes(Newest))
    fn slowlog_get(count: impl Integer) -> Vec<SlowCommand> as SlowCommand::read_all {
        "SLOWLOG", "GET", Count(count)
    }

    /// Counts the slow commands that are kept.
    read(all_nodes(Sum)) fn slowlog_len() -> u64 { "SLOWLOG", "LEN" }

    /// Forgets the slow commands.
    write(all_nodes(Same)) fn slowlog_reset() -> () { "SLOWLOG", "RESET" }

    /// Gets the name of the user that the client is logged in as.
    read fn acl_whoami() -> String { "ACL", "WHOAMI" }

    /// Gets the names of all users.
    read fn acl_users() -> Vec<String> { "ACL", "USERS" }

    /// Creates or changes a user, by rules such as `on`, `>password`, `~*` and `+@all`.
    write(not_in_cluster)
    fn acl_setuser(name: &str, rules: impl Args) -> () { "ACL", "SETUSER", name, rules }

    /// Deletes users and closes their connections, and counts those that existed.
    write(not_in_cluster) fn acl_deluser(names: impl Args) -> u64 { "ACL", "DELUSER", names }
}

fn read_time(reply: Reply<'_>) -> Result<SystemTime> {
    let (seconds, micros) = reply.parse()?;
    time::since_1970(Duration::from_secs(seconds).saturating_add(Duration::from_micros(micros)))
}

fn read_unix_seconds(reply: Reply<'_>) -> Result<SystemTime> {
    time::since_1970(Duration::from_secs(reply.parse()?))
}
