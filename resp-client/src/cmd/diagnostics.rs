//! What a server tells of its memory, its latency and its commands.

use std::time::{Duration, SystemTime};

use crate::declare::{AnyInteger, Key, Maybe};
use crate::request::integer::Count;
use crate::types::{Integer, LatencyEvent, SlowCommand};
use crate::{Arg, Args, commands};

commands! {
    /// Gets the bytes that a key and its value take.
    read fn memory_usage(key: impl Arg) -> Option<u64> {
        "MEMORY", "USAGE", Key(key)
    } => MemoryUsage {
        one Sampling {
            /// Estimates from so many elements, in place of 5. 0 is all of them.
            fn samples(count: impl Maybe<AnyInteger>) if count { "SAMPLES", Count(count.0) }
        }
    }

    /// Gets what the server's memory is used for, as a map or a struct.
    read fn memory_stats<T>() -> T { "MEMORY", "STATS" }

    /// Gets the server's advice on its memory.
    read fn memory_doctor() -> String { "MEMORY", "DOCTOR" }

    /// Gets the allocator's own report.
    read fn memory_malloc_stats() -> String { "MEMORY", "MALLOC-STATS" }

    /// Has the allocator give free pages back to the system.
    write(primaries(Same)) fn memory_purge() -> () { "MEMORY", "PURGE" }

    /// Gets at most `count` of the latest slow commands, the newest first.
    read(all_nodes(Newest))
    fn slowlog_get(count: impl Integer) -> Vec<SlowCommand> as SlowCommand::read_all {
        "SLOWLOG", "GET", Count(count)
    }

    /// Counts the slow commands that are kept.
    read(all_nodes(Sum)) fn slowlog_len() -> u64 { "SLOWLOG", "LEN" }

    /// Forgets the slow commands.
    write(all_nodes(Same)) fn slowlog_reset() -> () { "SLOWLOG", "RESET" }

    /// Gets the kinds of event that took longer than `latency-monitor-threshold`.
    read fn latency_latest() -> Vec<LatencyEvent> as LatencyEvent::read_all { "LATENCY", "LATEST" }

    /// Gets when one kind of event did, and for how long.
    read fn latency_history(event: &str) -> Vec<(SystemTime, Duration)> as LatencyEvent::read_history {
        "LATENCY", "HISTORY", event
    }

    /// Gets that history as a chart in text.
    read fn latency_graph(event: &str) -> String { "LATENCY", "GRAPH", event }

    /// Gets the server's advice on its latency.
    read fn latency_doctor() -> String { "LATENCY", "DOCTOR" }

    /// Gets a map from these commands, or with `()` from all, to how long they take. Redis 7.0.
    read(since(7, 0))
    fn latency_histogram<T>(commands: impl Args) -> T { "LATENCY", "HISTOGRAM", commands }

    /// Forgets these kinds of event, or with `()` all, and counts those that it had.
    write(all_nodes(Sum)) fn latency_reset(events: impl Args) -> u64 { "LATENCY", "RESET", events }

    /// Counts the commands that the server has.
    read fn command_count() -> u64 { "COMMAND", "COUNT" }

    /// Gets their names. Redis 7.0.
    read(since(7, 0)) fn command_list() -> Vec<String> { "COMMAND", "LIST" } => CommandList {
        one Filter {
            /// Only those that match a glob pattern.
            fn matching(pattern: &str) { "FILTERBY", "PATTERN", pattern }
            /// Only those in an ACL category.
            fn category(name: &str) { "FILTERBY", "ACLCAT", name }
            /// Only those of a module.
            fn module(name: &str) { "FILTERBY", "MODULE", name }
        }
    }

    /// Gets the arity, the flags and the places of the keys of each of these commands.
    read fn command_info<T>(names: impl Args) -> T { "COMMAND", "INFO", names }

    /// Gets a map from these commands, or with `()` from all, to their documentation. Redis 7.0.
    read(since(7, 0)) fn command_docs<T>(names: impl Args) -> T { "COMMAND", "DOCS", names }

    /// Gets the keys among the words of a command.
    read fn command_getkeys<T>(command: impl Args) -> T { "COMMAND", "GETKEYS", command }

    /// Gets those keys, each with a list of what the command does to it. Redis 7.0.
    read(since(7, 0)) fn command_getkeysandflags<K>(command: impl Args) -> Vec<(K, Vec<String>)> {
        "COMMAND", "GETKEYSANDFLAGS", command
    }
}
