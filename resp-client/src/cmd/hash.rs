//! Hashes, and the expiry of their fields.

use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::empty::{MayBeEmpty, by_name_unless_idle, zero_if_idle};
use crate::declare::{Counted, CountedPairs, Fields, Key, Maybe, Millis, Options, Reply};
use crate::request::integer::{Count, Digits, Negated};
use crate::types::{Expiry, ExpiryChange, Integer, Ttl};
use crate::{Arg, Args, commands};

commands! {
    /// Sets fields from a struct, a map, a list of pairs or one pair, and counts the new ones.
    /// A field that is `None` is left as it is.
    write fn hset(key: impl Arg, fields: impl Serialize) -> u64 as zero_if_idle {
        "HSET", Key(key), MayBeEmpty(Fields(fields))
    }

    /// Sets a field unless it exists, and says whether it did.
    write fn hsetnx(key: impl Arg, field: impl Arg, value: impl Arg) -> bool {
        "HSETNX", Key(key), field, value
    }

    /// Sets fields and their expiry, and says whether it did. Redis 8.0.
    write(since(8, 0)) fn hsetex(key: impl Arg, fields: impl Serialize) -> bool {
        "HSETEX", Key(key), Options, "FIELDS", CountedPairs(Fields(fields))
    } => HSetEx {
        one Condition {
            /// Only if none of the fields exists.
            fn nx() { "FNX" }
            /// Only if all of the fields exist.
            fn xx() { "FXX" }
        }
        one Expiry {
            /// They expire after this time.
            fn ttl(ttl: impl Maybe<Duration>) if ttl { "PX", Millis(ttl) }
            /// They expire at this time.
            fn expire_at(time: impl Maybe<SystemTime>) if time { "PXAT", Millis(time) }
            /// Each keeps the expiry that it has.
            fn keep_ttl() { "KEEPTTL" }
        }
    }

    /// Gets a field's value. Ask for an `Option` if it may be missing.
    read(cacheable) fn hget<T>(key: impl Arg, field: impl Arg) -> T { "HGET", Key(key), field }

    /// Gets the values of fields: in their order into a `Vec<Option<_>>` or a tuple, or under their
    /// names into a struct, a map or pairs.
    read(cacheable, names_its_values)
    fn hmget<T>(key: impl Arg, fields: impl Args) -> T as by_name_unless_idle {
        "HMGET", Key(key), MayBeEmpty(fields)
    }

    /// Gets all fields, as a struct, a map or pairs. A missing key gives `None` to an `Option`.
    read(cacheable)
    fn hgetall<T>(key: impl Arg) -> T as Reply::none_if_empty { "HGETALL", Key(key) }

    /// As [`hmget`], and deletes the fields. Redis 8.0.
    write(names_its_values, since(8, 0))
    fn hgetdel<T>(key: impl Arg, fields: impl Args) -> T as Reply::by_name {
        "HGETDEL", Key(key), "FIELDS", Counted(fields)
    }

    /// As [`hmget`], and changes the fields' expiry. Redis 8.0.
    write(names_its_values, since(8, 0))
    fn hgetex<T>(key: impl Arg, fields: impl Args) -> T as Reply::by_name {
        "HGETEX", Key(key), Options, "FIELDS", Counted(fields)
    } => HGetEx {
        one Expiry {
            /// They expire after this time.
            fn ttl(ttl: impl Maybe<Duration>) if ttl { "PX", Millis(ttl) }
            /// They expire at this time.
            fn expire_at(time: impl Maybe<SystemTime>) if time { "PXAT", Millis(time) }
            /// They never expire.
            fn persist() { "PERSIST" }
        }
    }

    /// Deletes fields, and counts those that existed.
    write fn hdel(key: impl Arg, fields: impl Args) -> u64 as zero_if_idle {
        "HDEL", Key(key), MayBeEmpty(fields)
    }

    /// Says whether a field exists.
    read(cacheable)
    fn hexists(key: impl Arg, field: impl Arg) -> bool { "HEXISTS", Key(key), field }

    /// Counts the fields.
    read(cacheable) fn hlen(key: impl Arg) -> u64 { "HLEN", Key(key) }

    /// Gets the length of a field's value in bytes, which is 0 for a missing one.
    read(cacheable) fn hstrlen(key: impl Arg, field: impl Arg) -> u64 { "HSTRLEN", Key(key), field }

    /// Gets the names of all fields.
    read(cacheable) fn hkeys<T>(key: impl Arg) -> T { "HKEYS", Key(key) }

    /// Gets the values of all fields.
    read(cacheable) fn hvals<T>(key: impl Arg) -> T { "HVALS", Key(key) }

    /// Adds an integer to a field, and gives the result. A missing field counts as 0.
    write fn hincrby(key: impl Arg, field: impl Arg, amount: impl Integer) -> i64 {
        "HINCRBY", Key(key), field, Digits(amount)
    }

    /// Adds a floating-point number to a field, and gives the result.
    write fn hincrbyfloat(key: impl Arg, field: impl Arg, amount: f64) -> f64 {
        "HINCRBYFLOAT", Key(key), field, amount
    }

    /// Gets the name of a random field, or null for a missing key.
    read fn hrandfield<T>(key: impl Arg) -> T { "HRANDFIELD", Key(key) }

    /// Gets the names of at most `count` different random fields.
    read fn hrandfield_many<T>(key: impl Arg, count: impl Integer) -> T {
        "HRANDFIELD", Key(key), Count(count)
    } => HRandField {
        last {
            /// Gives each name with its value.
            fn with_values<F, V>() [Vec<F>] -> Vec<(F, V)> { "WITHVALUES" }
        }
    }

    /// Gets the names of `count` random fields, of which some may be the same.
    read fn hrandfield_repeating<T>(key: impl Arg, count: impl Integer) -> T {
        "HRANDFIELD", Key(key), Negated(count)
    } => HRandField

    /// Makes fields expire after a time, and says what became of each. Redis 7.4.
    write(since(7, 4))
    fn hexpire(key: impl Arg, fields: impl Args, ttl: Duration) -> Vec<ExpiryChange> {
        "HPEXPIRE", Key(key), Millis(ttl), Options, "FIELDS", Counted(fields)
    } => HExpire {
        one Condition {
            /// Only those that have no expiry.
            fn nx() { "NX" }
            /// Only those that have an expiry.
            fn xx() { "XX" }
            /// Only those that have an expiry, and an earlier one.
            fn gt() { "GT" }
            /// Only those that have no expiry, or a later one.
            fn lt() { "LT" }
        }
    }

    /// Makes fields expire at a time, and says what became of each. Redis 7.4.
    write(since(7, 4))
    fn hexpireat(key: impl Arg, fields: impl Args, time: SystemTime) -> Vec<ExpiryChange> {
        "HPEXPIREAT", Key(key), Millis(time), Options, "FIELDS", Counted(fields)
    } => HExpire

    /// Removes the expiry of fields, and says what became of each. Redis 7.4.
    write(since(7, 4)) fn hpersist(key: impl Arg, fields: impl Args) -> Vec<ExpiryChange> {
        "HPERSIST", Key(key), "FIELDS", Counted(fields)
    }

    /// Gets the time that each field has left. Redis 7.4.
    read(since(7, 4)) fn httl(key: impl Arg, fields: impl Args) -> Vec<Ttl> {
        "HPTTL", Key(key), "FIELDS", Counted(fields)
    }

    /// Gets the time at which each field expires. Redis 7.4.
    read(since(7, 4)) fn hexpiretime(key: impl Arg, fields: impl Args) -> Vec<Expiry> {
        "HPEXPIRETIME", Key(key), "FIELDS", Counted(fields)
    }
}
