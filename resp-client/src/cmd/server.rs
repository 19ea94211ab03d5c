//! The server as a whole: its databases, settings, snapshots and modules.

use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::Flush;
use crate::declare::{Fields, Reply};
use crate::types::{Info, Module, time};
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

    /// Starts to write the append-only file anew, in the background.
    write fn bgrewriteaof() -> () { "BGREWRITEAOF" }

    /// Gets the modules that are loaded.
    read fn module_list() -> Vec<Module> { "MODULE", "LIST" }

    /// Loads a module from a file on the server, with arguments for it.
    write(not_in_cluster)
    fn module_load(path: &str, arguments: impl Args) -> () { "MODULE", "LOAD", path, arguments }

    /// As [`module_load`], with settings. Redis 7.0.
    write(not_in_cluster, since(7, 0))
    fn module_loadex(path: &str) -> () { "MODULE", "LOADEX", path } => ModuleLoadEx {
        any {
            /// Gives one of its settings a value.
            fn config(name: &str, value: impl Arg) { "CONFIG", name, value }
        }
        last {
            /// Its arguments.
            fn args(arguments: impl Args) { "ARGS", arguments }
        }
    }

    /// Unloads a module.
    write(not_in_cluster) fn module_unload(name: &str) -> () { "MODULE", "UNLOAD", name }
}

#[inline]
fn read_time(reply: Reply<'_>) -> Result<SystemTime> {
    let (seconds, micros) = reply.parse()?;
    time::since_1970(Duration::from_secs(seconds).saturating_add(Duration::from_micros(micros)))
}

#[inline]
fn read_unix_seconds(reply: Reply<'_>) -> Result<SystemTime> {
    time::since_1970(Duration::from_secs(reply.parse()?))
}
