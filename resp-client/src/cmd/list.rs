//! Lists. The head is on the left.

use super::read::{empty_if_null, none_if_negative};
use crate::declare::{AnyInteger, Counted, Key, Maybe, Reply, Slot};
use crate::request::integer::{Count, Digits, Negated};
use crate::types::range::indexes;
use crate::types::{End, IndexRange, Integer, Wait};
use crate::{Arg, Args, Result, commands};

commands! {
    /// Adds elements at the head, one after the other, and gives the new length.
    write fn lpush(key: impl Arg, elements: impl Args) -> u64 { "LPUSH", Key(key), elements }

    /// Adds elements at the tail, and gives the new length.
    write fn rpush(key: impl Arg, elements: impl Args) -> u64 { "RPUSH", Key(key), elements }

    /// As [`lpush`], only if the list exists.
    write fn lpushx(key: impl Arg, elements: impl Args) -> u64 { "LPUSHX", Key(key), elements }

    /// As [`rpush`], only if the list exists.
    write fn rpushx(key: impl Arg, elements: impl Args) -> u64 { "RPUSHX", Key(key), elements }

    /// Takes the head. Ask for an `Option` if the list may be empty.
    write fn lpop<T>(key: impl Arg) -> T { "LPOP", Key(key) }

    /// Takes the tail. Ask for an `Option` if the list may be empty.
    write fn rpop<T>(key: impl Arg) -> T { "RPOP", Key(key) }

    /// Takes at most `count` elements from the head.
    write fn lpop_many<T>(key: impl Arg, count: impl Integer) -> T as empty_if_null {
        "LPOP", Key(key), Count(count)
    }

    /// Takes at most `count` elements from the tail, the last one first.
    write fn rpop_many<T>(key: impl Arg, count: impl Integer) -> T as empty_if_null {
        "RPOP", Key(key), Count(count)
    }

    /// Takes the head of the first list that has one, and gives that list's key with it. `None`
    /// means that the wait ran out.
    write fn blpop<K, V>(keys: impl Args, wait: impl Into<Wait>) -> Option<(K, V)> {
        "BLPOP", Key(keys), wait.into().seconds()
    }

    /// As [`blpop`], from the tail.
    write fn brpop<K, V>(keys: impl Args, wait: impl Into<Wait>) -> Option<(K, V)> {
        "BRPOP", Key(keys), wait.into().seconds()
    }

    /// Takes from one end of the first list that is not empty, and gives its key too. Redis 7.0.
    write(since(7, 0)) fn lmpop<K, V>(keys: impl Args, end: End) -> Option<(K, Vec<V>)> {
        "LMPOP", Counted(Key(keys)), end
    } => MPop {
        one Amount {
            /// Takes at most so many, in place of one.
            fn count(count: impl Maybe<AnyInteger>) if count { "COUNT", Count(count.0) }
        }
    }

    /// As [`lmpop`], but waits for an element. `None` means that the wait ran out. Redis 7.0.
    write(since(7, 0))
    fn blmpop<K, V>(keys: impl Args, end: End, wait: impl Into<Wait>) -> Option<(K, Vec<V>)> {
        "BLMPOP", wait.into().seconds(), Counted(Key(keys)), end
    } => MPop

    /// Moves an element from an end of one list to an end of another, and gives it. Ask for an
    /// `Option` if the source may be empty.
    write fn lmove<T>(source: impl Arg, destination: impl Arg, from: End, to: End) -> T {
        "LMOVE", Key((source, destination)), from, to
    }

    /// As [`lmove`], but waits for an element. `None` means that the wait ran out.
    write fn blmove<V>(
        source: impl Arg, destination: impl Arg, from: End, to: End, wait: impl Into<Wait>,
    ) -> Option<V> {
        "BLMOVE", Key((source, destination)), from, to, wait.into().seconds()
    }

    /// Counts the elements.
    read(cacheable) fn llen(key: impl Arg) -> u64 { "LLEN", Key(key) }

    /// Gets the element at an index, or null. Negative indexes count from the tail.
    read(cacheable)
    fn lindex<T>(key: impl Arg, index: impl Integer) -> T { "LINDEX", Key(key), Digits(index) }

    /// Gets a range of elements, such as `..` or `0..10`. Negative indexes count from the tail.
    read(cacheable) fn lrange<T>(key: impl Arg, range: impl IndexRange) -> T {
        "LRANGE", Key(key), indexes(range)
    }

    /// Keeps only a range of elements.
    write fn ltrim(key: impl Arg, range: impl IndexRange) -> () {
        "LTRIM", Key(key), indexes(range)
    }

    /// Replaces the element at an index, which must exist.
    write fn lset(key: impl Arg, index: impl Integer, element: impl Arg) -> () {
        "LSET", Key(key), Digits(index), element
    }

    /// Adds an element ahead of the first `pivot`, if there is one, and gives the new length.
    write fn linsert_before(key: impl Arg, pivot: impl Arg, element: impl Arg)
        -> Option<u64> as read_inserted
    {
        "LINSERT", Key(key), "BEFORE", pivot, element
    }

    /// Adds an element behind the first `pivot`, if there is one, and gives the new length.
    write fn linsert_after(key: impl Arg, pivot: impl Arg, element: impl Arg)
        -> Option<u64> as read_inserted
    {
        "LINSERT", Key(key), "AFTER", pivot, element
    }

    /// Removes every element that equals this one, and counts them.
    write fn lrem(key: impl Arg, element: impl Arg) -> u64 { "LREM", Key(key), 0, element }

    /// As [`lrem`], for at most `count` of them, from one end on. A count of 0 is an error.
    write fn lrem_from(key: impl Arg, element: impl Arg, end: End, count: impl Integer) -> u64 {
        "LREM", Key(key), Removals(end, count), element
    }

    /// Finds the index of an element.
    read(cacheable) fn lpos(key: impl Arg, element: impl Arg) -> Option<u64> {
        "LPOS", Key(key), element
    } => LPos {
        one Start {
            /// Starts with the nth match, from 1. A negative rank searches from the tail.
            fn rank(rank: impl Maybe<AnyInteger>) if rank { "RANK", rank.0 }
        }
        one Effort {
            /// Looks at no more than so many elements.
            fn max_len(elements: impl Maybe<u64>) if elements { "MAXLEN", elements }
        }
        one Amount {
            /// Finds at most so many matches, or with 0 all of them.
            fn count(count: impl Integer) -> Vec<u64> { "COUNT", Count(count) }
        }
    }
}

/// `LREM`'s count, whose sign is the direction.
struct Removals<N>(End, N);

impl<N: Integer> Arg for Removals<N> {
    fn write_arg(&self, slot: Slot<'_>) {
        match (self.0, self.1.clamped()) {
            (_, 0) => slot.reject("a count of 0 would remove every match; use `lrem` for that"),
            (End::Left, count) => Count(count).write_arg(slot),
            (End::Right, count) => Negated(count).write_arg(slot),
        }
    }
}

/// A missing key answers 0, and a missing pivot -1.
#[inline]
fn read_inserted(reply: Reply<'_>) -> Result<Option<u64>> {
    Ok(none_if_negative(reply)?.filter(|&length| length > 0))
}
