//! Functions: Lua libraries that the server keeps with its data. All need Redis 7.0.

use bytes::Bytes;

use super::Flush;
use crate::declare::{Counted, Key, Options, Reply};
use crate::types::{FunctionStats, Library};
use crate::{Arg, Args, commands};

commands! {
    /// Calls a function with keys and arguments, for either of which `()` is none. Redis 7.0.
    write(runs_script, since(7, 0))
    fn fcall<T>(function: &str, keys: impl Args, arguments: impl Args) -> T as Reply::of_script {
        "FCALL", function, Counted(Key(keys)), arguments
    }

    /// As [`fcall`], for a function with the flag `no-writes`. Redis 7.0.
    read(runs_script, since(7, 0))
    fn fcall_ro<T>(function: &str, keys: impl Args, arguments: impl Args) -> T as Reply::of_script {
        "FCALL_RO", function, Counted(Key(keys)), arguments
    }

    /// Loads a library, whose first line is `#!lua name=…`, and gives that name. Redis 7.0.
    write(primaries(Same), since(7, 0)) fn function_load(source: impl Arg) -> String {
        "FUNCTION", "LOAD", Options, source
    } => FunctionLoad {
        one Replacing {
            /// Also if there is one of that name.
            fn replace() { "REPLACE" }
        }
    }

    /// Deletes a library, which must exist. Redis 7.0.
    write(primaries(Same), since(7, 0))
    fn function_delete(library: &str) -> () { "FUNCTION", "DELETE", library }

    /// Deletes all libraries. Redis 7.0.
    write(primaries(Same), since(7, 0)) fn function_flush() -> () { "FUNCTION", "FLUSH" } => Flush

    /// Describes the libraries. Redis 7.0.
    read(since(7, 0)) fn function_list() -> Vec<Library> { "FUNCTION", "LIST" } => FunctionList {
        one Pattern {
            /// Only those whose name matches a glob pattern (`LIBRARYNAME`).
            fn matching(pattern: impl Arg) { "LIBRARYNAME", pattern }
        }
        one Source {
            /// Gives their source too.
            fn with_code() { "WITHCODE" }
        }
    }

    /// Gets all libraries in the server's own format, for [`function_restore`]. Redis 7.0.
    read(since(7, 0)) fn function_dump() -> Bytes { "FUNCTION", "DUMP" }

    /// Loads the libraries that [`function_dump`] gave. Redis 7.0.
    write(primaries(Same), since(7, 0)) fn function_restore(dump: impl Arg) -> () {
        "FUNCTION", "RESTORE", dump
    } => FunctionRestore {
        one Policy {
            /// Fails if one of them exists, which is the default.
            fn append() { "APPEND" }
            /// Replaces those that exist.
            fn replace() { "REPLACE" }
            /// Deletes all libraries first.
            fn flush() { "FLUSH" }
        }
    }

    /// Counts the libraries and functions, and names the one that is running. Redis 7.0.
    read(since(7, 0))
    fn function_stats() -> FunctionStats as FunctionStats::read { "FUNCTION", "STATS" }

    /// Stops the running function, if it has not written yet. Send it from another client than the
    /// one that waits for the function. Redis 7.0.
    write(primaries(Any), since(7, 0)) fn function_kill() -> () { "FUNCTION", "KILL" }
}
