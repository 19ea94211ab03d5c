//! Bloom filters, which remember items in a few bits each. A filter never forgets one, but takes a
//! small share of strangers for known.

use bytes::Bytes;

use super::empty::{MayBeEmpty, empty_if_idle};
use crate::declare::{AnyInteger, Key, Maybe, Options, Reply};
use crate::request::integer::Count;
use crate::types::{BloomInfo, Integer};
use crate::{Arg, Args, Result, commands};

commands! {
    /// Makes an empty filter that takes about `error_rate` of the strangers for known, however far
    /// it grows past `capacity`. It fails if the key exists.
    write fn bf_reserve(key: impl Arg, error_rate: f64, capacity: impl Integer) -> () {
        "BF.RESERVE", Key(key), error_rate, Count(capacity)
    } => BfReserve {
        one Growth {
            /// How many times larger each new layer is than the last. The default is 2.
            fn expansion(factor: impl Maybe<AnyInteger>) if factor { "EXPANSION", Count(factor.0) }
            /// A full filter refuses new items, and takes less memory.
            fn non_scaling() { "NONSCALING" }
        }
    }

    /// Adds an item, and says whether it was certainly new. A missing filter is made for 100 items
    /// and an error rate of 1%, unless the server's settings say otherwise.
    write fn bf_add(key: impl Arg, item: impl Arg) -> bool { "BF.ADD", Key(key), item }

    /// As [`bf_add`], for each of several items.
    write fn bf_madd(key: impl Arg, items: impl Args) -> Vec<bool> as empty_if_idle {
        "BF.MADD", Key(key), MayBeEmpty(items)
    }

    /// As [`bf_madd`], with options for a filter that is missing.
    write fn bf_insert(key: impl Arg, items: impl Args) -> Vec<bool> as empty_if_idle {
        "BF.INSERT", Key(key), Options, "ITEMS", MayBeEmpty(items)
    } => BfInsert {
        one Size {
            /// Makes it for so many items.
            fn capacity(count: impl Maybe<AnyInteger>) if count { "CAPACITY", Count(count.0) }
            /// Fails, and makes none.
            fn no_create() { "NOCREATE" }
        }
        one Accuracy {
            /// Makes it with this error rate.
            fn error_rate(rate: f64) { "ERROR", rate }
        }
        one Growth {
            /// Makes each new layer so many times larger than the last.
            fn expansion(factor: impl Maybe<AnyInteger>) if factor { "EXPANSION", Count(factor.0) }
            /// Makes one that refuses new items once it is full.
            fn non_scaling() { "NONSCALING" }
        }
    }

    /// Says whether the item may have been added. A missing filter has none.
    read(cacheable) fn bf_exists(key: impl Arg, item: impl Arg) -> bool {
        "BF.EXISTS", Key(key), item
    }

    /// As [`bf_exists`], for each of several items.
    read(cacheable) fn bf_mexists(key: impl Arg, items: impl Args) -> Vec<bool> as empty_if_idle {
        "BF.MEXISTS", Key(key), MayBeEmpty(items)
    }

    /// Counts the items that were taken as new.
    read(cacheable) fn bf_card(key: impl Arg) -> u64 { "BF.CARD", Key(key) }

    /// Describes a filter, which must exist.
    read fn bf_info(key: impl Arg) -> BloomInfo { "BF.INFO", Key(key) }

    /// Gets the piece of a filter that follows the one with this number, with its own number.
    /// Start from 0. Behind the last there is none.
    read fn bf_scandump(key: impl Arg, after: u64) -> Option<(u64, Bytes)> as read_piece {
        "BF.SCANDUMP", Key(key), after
    }

    /// Takes a piece from [`bf_scandump`]. The first makes the filter.
    write fn bf_loadchunk(key: impl Arg, number: u64, piece: &[u8]) -> () {
        "BF.LOADCHUNK", Key(key), number, piece
    }
}

#[inline]
fn read_piece(reply: Reply<'_>) -> Result<Option<(u64, Bytes)>> {
    Ok(Some(reply.parse::<(u64, Bytes)>()?).filter(|(number, _)| *number > 0))
}
