//! Sets.

use super::empty::{MayBeEmpty, empty_if_idle, zero_if_idle};
use crate::declare::{Counted, Key, Maybe};
use crate::request::integer::{Count, Negated};
use crate::types::Integer;
use crate::{Arg, Args, commands};

commands! {
    /// Adds members, and counts the new ones.
    write fn sadd(key: impl Arg, members: impl Args) -> u64 as zero_if_idle {
        "SADD", Key(key), MayBeEmpty(members)
    }

    /// Removes members, and counts those that were there.
    write fn srem(key: impl Arg, members: impl Args) -> u64 as zero_if_idle {
        "SREM", Key(key), MayBeEmpty(members)
    }

    /// Counts the members.
    read(cacheable) fn scard(key: impl Arg) -> u64 { "SCARD", Key(key) }

    /// Gets all members, into a set or a `Vec`.
    read(cacheable) fn smembers<T>(key: impl Arg) -> T { "SMEMBERS", Key(key) }

    /// Says whether this is a member.
    read(cacheable)
    fn sismember(key: impl Arg, member: impl Arg) -> bool { "SISMEMBER", Key(key), member }

    /// Says of each whether it is a member.
    read(cacheable) fn smismember(key: impl Arg, members: impl Args) -> Vec<bool> as empty_if_idle {
        "SMISMEMBER", Key(key), MayBeEmpty(members)
    }

    /// Moves a member to another set, and says whether the source had it.
    write fn smove(source: impl Arg, destination: impl Arg, member: impl Arg) -> bool {
        "SMOVE", Key((source, destination)), member
    }

    /// Takes a random member. Ask for an `Option` if the set may be empty.
    write fn spop<T>(key: impl Arg) -> T { "SPOP", Key(key) }

    /// Takes at most `count` random members.
    write fn spop_many<T>(key: impl Arg, count: impl Integer) -> T {
        "SPOP", Key(key), Count(count)
    }

    /// Gets a random member. Ask for an `Option` if the set may be empty.
    read fn srandmember<T>(key: impl Arg) -> T { "SRANDMEMBER", Key(key) }

    /// Gets at most `count` different random members.
    read fn srandmember_many<T>(key: impl Arg, count: impl Integer) -> T {
        "SRANDMEMBER", Key(key), Count(count)
    }

    /// Gets `count` random members, of which some may be the same.
    read fn srandmember_repeating<T>(key: impl Arg, count: impl Integer) -> T {
        "SRANDMEMBER", Key(key), Negated(count)
    }

    /// Gets the members that are in all of the sets.
    read(cacheable) fn sinter<T>(keys: impl Args) -> T { "SINTER", Key(keys) }

    /// Gets the members that are in any of the sets.
    read(cacheable) fn sunion<T>(keys: impl Args) -> T { "SUNION", Key(keys) }

    /// Gets the members of the first set that are in none of the others.
    read(cacheable) fn sdiff<T>(keys: impl Args) -> T { "SDIFF", Key(keys) }

    /// As [`sinter`], but stores the result and gives its size.
    write fn sinterstore(destination: impl Arg, keys: impl Args) -> u64 {
        "SINTERSTORE", Key((destination, keys))
    }

    /// As [`sunion`], but stores the result and gives its size.
    write fn sunionstore(destination: impl Arg, keys: impl Args) -> u64 {
        "SUNIONSTORE", Key((destination, keys))
    }

    /// As [`sdiff`], but stores the result and gives its size.
    write fn sdiffstore(destination: impl Arg, keys: impl Args) -> u64 {
        "SDIFFSTORE", Key((destination, keys))
    }

    /// Counts the members that are in all of the sets. Redis 7.0.
    read(cacheable, since(7, 0))
    fn sintercard(keys: impl Args) -> u64 { "SINTERCARD", Counted(Key(keys)) } => InterCard {
        one Bound {
            /// Stops counting at this number. 0 is no limit.
            fn limit(limit: impl Maybe<u64>) if limit { "LIMIT", limit }
        }
    }
}
