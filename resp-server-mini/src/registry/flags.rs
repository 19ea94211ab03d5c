//! A command's flags.

use crate::Compat;
use crate::compat::feature;

/// A set of the flags below.
pub(crate) type Flags = u32;

pub(crate) const NONE: Flags = 0;

/// Declares each flag with its name in the registry, in the order that Redis shows them.
macro_rules! flags {
    ($($(#[$attribute:meta])* $flag:ident = $bit:literal $name:literal;)*) => {
        $($(#[$attribute])* pub(crate) const $flag: Flags = 1 << $bit;)*
        pub(super) const NAMES: &[(Flags, &str)] = &[$(($flag, $name)),*];
    };
}

flags! {
    WRITE = 0 "write";
    READONLY = 1 "readonly";
    /// It may grow the data, so it is refused when memory is full.
    DENYOOM = 2 "denyoom";
    MODULE = 3 "module";
    ADMIN = 4 "admin";
    PUBSUB = 5 "pubsub";
    NOSCRIPT = 6 "noscript";
    RANDOM = 7 "random";
    SORT_FOR_SCRIPT = 8 "sort_for_script";
    BLOCKING = 9 "blocking";
    LOADING = 10 "loading";
    STALE = 11 "stale";
    SKIP_MONITOR = 12 "skip_monitor";
    SKIP_SLOWLOG = 13 "skip_slowlog";
    /// It may use a slot that is being imported, as if it came behind `ASKING`.
    ASKING = 14 "asking";
    FAST = 15 "fast";
    /// It runs before login.
    NO_AUTH = 16 "no_auth";
    /// It is not flagged as a write, but waits while writes are paused.
    MAY_WRITE = 17 "may_replicate";
    NO_MANDATORY_KEYS = 18 "no_mandatory_keys";
    NO_ASYNC_LOADING = 19 "no_async_loading";
    NO_MULTI = 20 "no_multi";
    /// It runs while a script has the server.
    ALLOW_BUSY = 21 "allow_busy";
    MOVABLE_KEYS = 22 "movablekeys";

    /// It runs other commands, which give their own effects.
    RUNS_COMMANDS = 23 "runs_commands";
    /// It meets keys that it does not name, so the expiries that it causes are no unit.
    ANY_KEYS = 24 "any_keys";
    /// Inside `MULTI` it runs at once.
    UNQUEUED = 25 "unqueued";
    /// A RESP2 connection may send it while subscribed.
    WHILE_SUBSCRIBED = 26 "while_subscribed";
    /// It is this server's own, for tests to steer it with. No fault hits it.
    CONTROL = 27 "control";
}

// The engine's table sets these.

/// A sentinel does not have it.
pub(crate) const DATA_ONLY: Flags = 1 << 28;
pub(crate) const SENTINEL_ONLY: Flags = 1 << 29;
/// It has no handler.
pub(crate) const LACKING: Flags = 1 << 30;

/// What Redis 6.2 knows of a command without showing it.
pub(super) const UNSHOWN_IN_6_2: Flags =
    BLOCKING | NO_MANDATORY_KEYS | NO_ASYNC_LOADING | NO_MULTI | ALLOW_BUSY;

/// The names that `COMMAND` gives.
pub(crate) fn flag_names(flags: Flags, compat: Compat) -> Vec<&'static str> {
    let hidden = if compat.has(feature::SUBCOMMANDS) { MAY_WRITE } else { UNSHOWN_IN_6_2 };
    let shown = flags & !hidden & (RUNS_COMMANDS - 1);
    let name = |&(flag, name)| match flag {
        SKIP_SLOWLOG if compat.has(feature::VALKEY) => "skip_commandlog",
        _ => name,
    };
    NAMES.iter().filter(|(flag, _)| shown & flag != 0).map(name).collect()
}
