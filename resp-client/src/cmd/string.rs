//! Strings and counters.

use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::empty::{MayBeEmpty, by_name_unless_idle};
use super::slice::Substring;
use crate::declare::{CountedPairs, Fields, Key, KeyPairs, Maybe, Millis, OneSlot, Reply};
use crate::request::integer::Digits;
use crate::types::{CommonRuns, Increment, IndexRange, Integer};
use crate::{Arg, Args, commands};

commands! {
    /// Gets a value. Ask for an `Option` if the key may be missing.
    read(cacheable) fn get<T>(key: impl Arg) -> T { "GET", Key(key) }

    /// Sets a value, and removes any expiry. With a condition, says whether it did.
    write fn set(key: impl Arg, value: impl Arg) -> () { "SET", Key(key), value } => Set {
        one Condition {
            /// Only if the key does not exist.
            fn nx() -> bool as Reply::is_present { "NX" }
            /// Only if the key exists.
            fn xx() -> bool as Reply::is_present { "XX" }
            /// Only if the value is this one now. Redis 8.4, Valkey 8.1.
            fn if_eq(value: impl Arg) -> bool as Reply::is_present { "IFEQ", value }
            /// Only if the value is not this one now. Redis 8.4.
            fn if_ne(value: impl Arg) -> bool as Reply::is_present { "IFNE", value }
            /// Only if the value has this [`digest`] now. Redis 8.4.
            fn if_digest_eq(digest: &str) -> bool as Reply::is_present { "IFDEQ", digest }
            /// Only if the value does not have this [`digest`] now. Redis 8.4.
            fn if_digest_ne(digest: &str) -> bool as Reply::is_present { "IFDNE", digest }
        }
        one Expiry {
            /// Expires after this time.
            fn ttl(ttl: impl Maybe<Duration>) if ttl { "PX", Millis(ttl) }
            /// Expires at this time.
            fn expire_at(time: impl Maybe<SystemTime>) if time { "PXAT", Millis(time) }
            /// Keeps the expiry that the key has.
            fn keep_ttl() { "KEEPTTL" }
        }
        last {
            /// Gives the value that the key had.
            fn get<T>() -> T { "GET" }
        }
    }

    /// Gets a value and deletes its key.
    write fn getdel<T>(key: impl Arg) -> T { "GETDEL", Key(key) }

    /// Gets a value and changes its expiry.
    write fn getex<T>(key: impl Arg) -> T { "GETEX", Key(key) } => GetEx {
        one Expiry {
            /// Expires after this time.
            fn ttl(ttl: impl Maybe<Duration>) if ttl { "PX", Millis(ttl) }
            /// Expires at this time.
            fn expire_at(time: impl Maybe<SystemTime>) if time { "PXAT", Millis(time) }
            /// Never expires.
            fn persist() { "PERSIST" }
        }
    }

    /// Gets the values of several keys: in their order into a `Vec<Option<_>>` or a tuple, or under
    /// their keys into a map, a struct or pairs.
    read(cacheable, by_key(InKeyOrder), names_its_values)
    fn mget<T>(keys: impl Args) -> T as by_name_unless_idle { "MGET", MayBeEmpty(Key(keys)) }

    /// Sets several keys, from a map or a list of pairs.
    write(by_key(Same))
    fn mset(pairs: impl Serialize) -> () { "MSET", MayBeEmpty(KeyPairs(Fields(pairs))) }

    /// Sets several keys if none of them exists, and says whether it did.
    write fn msetnx(pairs: impl Serialize) -> bool { "MSETNX", KeyPairs(Fields(pairs)) }

    /// Sets several keys with one expiry, and says whether it did. Redis 8.4.
    write(by_key(Same), since(8, 4)) fn msetex(pairs: impl Serialize) -> bool {
        "MSETEX", CountedPairs(KeyPairs(Fields(pairs)))
    } => MSetEx {
        one Condition {
            /// Only if none of the keys exists. In a cluster they must share a slot.
            fn nx() { "NX", OneSlot }
            /// Only if all of the keys exist. In a cluster they must share a slot.
            fn xx() { "XX", OneSlot }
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

    /// Deletes a key, perhaps only for a certain value, and says whether it did. Redis 8.4.
    write(since(8, 4)) fn delex(key: impl Arg) -> bool { "DELEX", Key(key) } => DelEx {
        one Condition {
            /// Only if the value is this one.
            fn if_eq(value: impl Arg) { "IFEQ", value }
            /// Only if the value is not this one.
            fn if_ne(value: impl Arg) { "IFNE", value }
            /// Only if the value has this [`digest`].
            fn if_digest_eq(digest: &str) { "IFDEQ", digest }
            /// Only if the value does not have this [`digest`].
            fn if_digest_ne(digest: &str) { "IFDNE", digest }
        }
    }

    /// Gets a hash of a value, in hexadecimal. Redis 8.4.
    read(cacheable, since(8, 4)) fn digest(key: impl Arg) -> Option<String> { "DIGEST", Key(key) }

    /// Adds bytes at the end, and gives the new length.
    write fn append(key: impl Arg, suffix: impl Arg) -> u64 { "APPEND", Key(key), suffix }

    /// Gets the length in bytes, which is 0 for a missing key.
    read(cacheable) fn strlen(key: impl Arg) -> u64 { "STRLEN", Key(key) }

    /// Gets a range of bytes. Negative indexes count from the end.
    read(cacheable) fn getrange<T>(key: impl Arg, bytes: impl IndexRange) -> T {
        "GETRANGE", Key(key), Substring(bytes)
    }

    /// Overwrites bytes from an offset on, padding with zeros, and gives the new length.
    write fn setrange(key: impl Arg, offset: impl Integer, bytes: impl Arg) -> u64 {
        "SETRANGE", Key(key), Digits(offset), bytes
    }

    /// Adds one, and gives the result. A missing key counts as 0.
    write fn incr(key: impl Arg) -> i64 { "INCR", Key(key) }

    /// Adds an integer, and gives the result.
    write fn incrby(key: impl Arg, amount: impl Integer) -> i64 {
        "INCRBY", Key(key), Digits(amount)
    }

    /// Adds a floating-point number, and gives the result.
    write fn incrbyfloat(key: impl Arg, amount: f64) -> f64 { "INCRBYFLOAT", Key(key), amount }

    /// Subtracts one, and gives the result.
    write fn decr(key: impl Arg) -> i64 { "DECR", Key(key) }

    /// Subtracts an integer, and gives the result.
    write fn decrby(key: impl Arg, amount: impl Integer) -> i64 {
        "DECRBY", Key(key), Digits(amount)
    }

    /// Adds one or another amount within bounds, and sets an expiry. Redis 8.8.
    write(since(8, 8)) fn increx(key: impl Arg) -> Increment<i64> as Increment::read {
        "INCREX", Key(key)
    } => IncrEx {
        one Amount {
            /// Adds this integer.
            fn by(amount: impl Integer) { "BYINT", Digits(amount) }
            /// Adds this floating-point number.
            fn by_float(amount: f64) -> Increment<f64> as Increment::read { "BYFLOAT", amount }
        }
        one Lower {
            /// Adds nothing if the result would be less than this.
            fn min(bound: impl Arg) { "LBOUND", bound }
        }
        one Upper {
            /// Adds nothing if the result would be more than this.
            fn max(bound: impl Arg) { "UBOUND", bound }
        }
        one Saturation {
            /// Goes as far as the bound, in place of adding nothing.
            fn saturate() { "SATURATE" }
        }
        one Expiry {
            /// Expires after this time.
            fn ttl(ttl: impl Maybe<Duration>) if ttl { "PX", Millis(ttl) }
            /// Expires at this time.
            fn expire_at(time: impl Maybe<SystemTime>) if time { "PXAT", Millis(time) }
            /// Expires after this time, unless it has an expiry already.
            fn ttl_if_none(ttl: impl Maybe<Duration>) if ttl { "PX", Millis(ttl), "ENX" }
            /// Expires at this time, unless it has an expiry already.
            fn expire_at_if_none(time: impl Maybe<SystemTime>) if time {
                "PXAT", Millis(time), "ENX"
            }
            /// Never expires.
            fn persist() { "PERSIST" }
        }
    }

    /// Gets the longest common subsequence of two strings. Redis 7.0.
    read(cacheable, since(7, 0))
    fn lcs<T>(first: impl Arg, second: impl Arg) -> T { "LCS", Key((first, second)) }

    /// Gets the length of the longest common subsequence of two strings. Redis 7.0.
    read(cacheable, since(7, 0))
    fn lcs_len(first: impl Arg, second: impl Arg) -> u64 { "LCS", Key((first, second)), "LEN" }

    /// Finds where two strings have their longest common subsequence. Redis 7.0.
    read(cacheable, since(7, 0))
    fn lcs_idx(first: impl Arg, second: impl Arg) -> CommonRuns as CommonRuns::read {
        "LCS", Key((first, second)), "IDX"
    } => LcsIdx {
        one Shortest {
            /// Leaves out runs of fewer bytes than this.
            fn min_match_len(bytes: impl Maybe<u64>) if bytes { "MINMATCHLEN", bytes }
        }
    }
}
