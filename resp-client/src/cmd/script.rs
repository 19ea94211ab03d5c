//! Lua scripts.

use crate::declare::{Counted, Key, Reply};
use crate::request::script::ByHash;
use crate::{Args, Script, commands};

commands! {
    /// Runs a script with `KEYS` and `ARGV`, for either of which `()` is none.
    ///
    /// Lua's `false` is `false` to a `bool`, and `None` to an `Option`.
    ///
    /// It goes by its hash, and is loaded where it is not known. A pipeline or a transaction sends
    /// each of its scripts' source once, so that its commands keep their order.
    write(runs_script)
    fn eval<T>(script: &Script, keys: impl Args, arguments: impl Args) -> T as Reply::of_script {
        "EVALSHA", ByHash(script), Counted(Key(keys)), arguments
    }

    /// As [`eval`], for a script that only reads, which the server enforces. Redis 7.0.
    read(runs_script, since(7, 0))
    fn eval_ro<T>(script: &Script, keys: impl Args, arguments: impl Args) -> T as Reply::of_script {
        "EVALSHA_RO", ByHash(script), Counted(Key(keys)), arguments
    }

    /// Runs a script of which only the hash is at hand. It fails if the server does not have it.
    write(runs_script)
    fn evalsha<T>(sha1: &str, keys: impl Args, arguments: impl Args) -> T as Reply::of_script {
        "EVALSHA", sha1, Counted(Key(keys)), arguments
    }

    /// As [`evalsha`], for a script that only reads. Redis 7.0.
    read(runs_script, primary_only, since(7, 0))
    fn evalsha_ro<T>(sha1: &str, keys: impl Args, arguments: impl Args) -> T as Reply::of_script {
        "EVALSHA_RO", sha1, Counted(Key(keys)), arguments
    }

    /// Compiles and keeps a script without running it, and gives its hash.
    write(primaries(Same))
    fn script_load(script: &Script) -> String { "SCRIPT", "LOAD", script.source() }

    /// Says for each hash whether the server has that script.
    read(primaries(Least))
    fn script_exists(sha1s: impl Args) -> Vec<bool> { "SCRIPT", "EXISTS", sha1s }

    /// Makes the server forget all scripts.
    write(primaries(Same)) fn script_flush() -> () { "SCRIPT", "FLUSH" } => Flush {
        one Mode {
            /// Frees the memory after the reply (`ASYNC`).
            fn in_background() { "ASYNC" }
            /// Frees the memory before the reply (`SYNC`).
            fn in_foreground() { "SYNC" }
        }
    }

    /// Stops the running script, if it has not written yet. Send it from another client than the
    /// one that waits for the script.
    write(primaries(Any)) fn script_kill() -> () { "SCRIPT", "KILL" }
}
