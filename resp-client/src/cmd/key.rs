//! Commands for keys of any type.

use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::empty::{MayBeEmpty, zero_if_idle};
use crate::declare::{Key, Maybe, Millis, Options, Reply};
use crate::request::integer::Count;
use crate::types::{Expiry, Integer, KeyType, Ttl, Wait};
use crate::{Arg, Args, Result, commands};

commands! {
    /// Deletes keys, and counts those that existed.
    write(by_key(Sum))
    fn del(keys: impl Args) -> u64 as zero_if_idle { "DEL", MayBeEmpty(Key(keys)) }

    /// As [`del`], but the server frees the memory in the background.
    write(by_key(Sum))
    fn unlink(keys: impl Args) -> u64 as zero_if_idle { "UNLINK", MayBeEmpty(Key(keys)) }

    /// Says whether a key exists.
    read(cacheable, by_key(Sum)) fn exists(key: impl Arg) -> bool { "EXISTS", Key(key) }

    /// Counts the keys that exist, each as often as it is named.
    read(cacheable, by_key(Sum))
    fn exists_count(keys: impl Args) -> u64 as zero_if_idle { "EXISTS", MayBeEmpty(Key(keys)) }

    /// Marks keys as used just now, and counts those that exist.
    read(primary_only, by_key(Sum))
    fn touch(keys: impl Args) -> u64 as zero_if_idle { "TOUCH", MayBeEmpty(Key(keys)) }

    /// Gets the type of a key's value (`TYPE`).
    read(cacheable) fn key_type(key: impl Arg) -> Option<KeyType> as read_type { "TYPE", Key(key) }

    /// Makes a key expire after a time, and says whether it did. Zero deletes the key.
    write fn expire(key: impl Arg, ttl: Duration) -> bool {
        "PEXPIRE", Key(key), Millis(ttl)
    } => Expire {
        one Condition {
            /// Only if it has no expiry. Redis 7.0.
            fn nx() { "NX" }
            /// Only if it has an expiry. Redis 7.0.
            fn xx() { "XX" }
            /// Only if it has an expiry, and an earlier one. Redis 7.0.
            fn gt() { "GT" }
            /// Only if it has no expiry, or a later one. Redis 7.0.
            fn lt() { "LT" }
            /// Only if it has an expiry, and a later one. Redis 7.0.
            fn xx_lt() { "XX", "LT" }
        }
    }

    /// Makes a key expire at a time, and says whether it did. A time in the past deletes the key.
    write fn expireat(key: impl Arg, time: SystemTime) -> bool {
        "PEXPIREAT", Key(key), Millis(time)
    } => Expire

    /// Removes a key's expiry, and says whether it had one.
    write fn persist(key: impl Arg) -> bool { "PERSIST", Key(key) }

    /// Gets the time that a key has left.
    read fn ttl(key: impl Arg) -> Ttl { "PTTL", Key(key) }

    /// Gets the time at which a key expires. Redis 7.0.
    read(since(7, 0)) fn expiretime(key: impl Arg) -> Expiry { "PEXPIRETIME", Key(key) }

    /// Gets all keys that match a glob pattern. The server does nothing else while it searches.
    read(primaries(Concatenation)) fn keys<T>(pattern: impl Arg) -> T { "KEYS", pattern }

    /// Gets some key, or null from an empty database.
    read(primaries(Any)) fn randomkey<T>() -> T { "RANDOMKEY" }

    /// Renames a key, replacing any that has the new name.
    write fn rename(key: impl Arg, new_name: impl Arg) -> () { "RENAME", Key((key, new_name)) }

    /// Renames a key unless the new name is taken, and says whether it did.
    write fn renamenx(key: impl Arg, new_name: impl Arg) -> bool {
        "RENAMENX", Key((key, new_name))
    }

    /// Copies a value unless the destination exists, and says whether it did.
    write fn copy(source: impl Arg, destination: impl Arg) -> bool {
        "COPY", Key((source, destination))
    } => CopyKey {
        one Database {
            /// Into this database.
            fn db(database: impl Maybe<u32>) if database { "DB", database }
        }
        one Replacing {
            /// Also if the destination exists.
            fn replace() { "REPLACE" }
        }
    }

    /// Moves a key to another database unless it exists there, and says whether it did (`MOVE`).
    write fn move_to_db(key: impl Arg, database: u32) -> bool { "MOVE", Key(key), database }

    /// Gets a value in the server's own format, for [`restore`].
    read fn dump(key: impl Arg) -> Option<Bytes> { "DUMP", Key(key) }

    /// Creates a key from what [`dump`] gave, without an expiry.
    write fn restore(key: impl Arg, dump: impl Arg) -> () {
        "RESTORE", Key(key), 0, dump
    } => Restore {
        one Replacing {
            /// Also if the key exists.
            fn replace() { "REPLACE" }
        }
        one Usage {
            /// As if it had been unused this long, for LRU eviction.
            fn idle_time(time: impl Maybe<Duration>) if time { "IDLETIME", time.as_secs() }
            /// With this access counter, for LFU eviction.
            fn frequency(counter: impl Maybe<u8>) if counter { "FREQ", u16::from(counter) }
        }
    }

    /// As [`restore`], with a key that expires after a time.
    write fn restore_with_ttl(key: impl Arg, dump: impl Arg, ttl: Duration) -> () {
        "RESTORE", Key(key), Millis(ttl.max(Duration::from_millis(1))), dump
    } => Restore

    /// As [`restore`], with a key that expires at a time.
    write fn restore_until(key: impl Arg, dump: impl Arg, time: SystemTime) -> () {
        "RESTORE", Key(key), Millis(time), dump, "ABSTTL"
    } => Restore

    /// Moves keys to another server, and says whether any of them existed. `patience` is how long
    /// that server may be silent.
    write fn migrate(host: &str, port: u16, database: u32, keys: impl Args, patience: Duration)
        -> bool as read_migrated
    {
        "MIGRATE", host, port, "", database, Millis(patience), Options, "KEYS", Key(keys)
    } => Migrate {
        one Copying {
            /// Keeps the keys here too.
            fn copy() { "COPY" }
        }
        one Replacing {
            /// Also if a key exists there.
            fn replace() { "REPLACE" }
        }
        one Login {
            /// Logs in there as the default user.
            fn auth(password: impl Arg) { "AUTH", password }
            /// Logs in there as this user.
            fn auth2(user: impl Arg, password: impl Arg) { "AUTH2", user, password }
        }
    }

    /// Waits until so many replicas have every write of this client that the server has
    /// acknowledged, and counts the replicas that do.
    write(awaits_replication, primaries(Least))
    fn wait(replicas: u32, limit: impl Into<Wait>) -> u32 {
        "WAIT", replicas, limit.into().millis()
    }

    /// As [`wait`], until the writes are on disk: here if `local`, and on so many replicas. Gives
    /// whether they are here, and on how many replicas. Redis 7.2.
    write(awaits_replication, primaries(Least), since(7, 2))
    fn waitaof(local: bool, replicas: u32, limit: impl Into<Wait>) -> (bool, u32) {
        "WAITAOF", local, replicas, limit.into().millis()
    }

    /// Gets the name of the structure that holds a value, such as `listpack`.
    read fn object_encoding(key: impl Arg) -> Option<String> { "OBJECT", "ENCODING", Key(key) }

    /// Gets a key's logarithmic access counter. It needs an LFU eviction policy.
    read(primary_only) fn object_freq(key: impl Arg) -> Option<u8> { "OBJECT", "FREQ", Key(key) }

    /// Gets the time since a key was used, in whole seconds.
    read(primary_only) fn object_idletime(key: impl Arg) -> Option<Duration> as read_seconds {
        "OBJECT", "IDLETIME", Key(key)
    }

    /// Counts the references to a value within the server.
    read fn object_refcount(key: impl Arg) -> Option<u64> { "OBJECT", "REFCOUNT", Key(key) }

    /// Gets the elements of a list, a set or a sorted set in order.
    write fn sort<T>(key: impl Arg) -> T { "SORT", Key(key) } => Sort {
        one Weights {
            /// By the values of other keys, in whose pattern `*` stands for the element.
            fn by(pattern: impl Arg) { "BY", pattern }
        }
        one Window {
            /// Skips `offset` elements, and takes at most `count`.
            fn limit(offset: impl Integer, count: impl Integer) {
                "LIMIT", Count(offset), Count(count)
            }
        }
        one Order {
            /// From the smallest up, which is the default.
            fn asc() { "ASC" }
            /// From the largest down.
            fn desc() { "DESC" }
        }
        one Comparison {
            /// As text, not as numbers.
            fn alpha() { "ALPHA" }
        }
        any {
            /// Gives the value of another key in place of each element, or with `#` the
            /// element. It may be given several times.
            fn get(pattern: impl Arg) { "GET", pattern }
        }
    }

    /// As [`sort`], in the form that only reads. Redis 7.0.
    read(since(7, 0)) fn sort_ro<T>(key: impl Arg) -> T { "SORT_RO", Key(key) } => Sort

    /// As [`sort`], but stores the result as a list and gives its length.
    write fn sort_store(key: impl Arg, destination: impl Arg) -> u64 {
        "SORT", Key(key), "STORE", Key(destination)
    } => Sort
}

#[inline]
fn read_type(reply: Reply<'_>) -> Result<Option<KeyType>> {
    reply.parse().map(KeyType::from_name)
}

#[inline]
fn read_migrated(reply: Reply<'_>) -> Result<bool> {
    Ok(reply.frame().as_bytes() != Some(b"NOKEY"))
}

#[inline]
fn read_seconds(reply: Reply<'_>) -> Result<Option<Duration>> {
    Ok(reply.parse::<Option<u64>>()?.map(Duration::from_secs))
}
