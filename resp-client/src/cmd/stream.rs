//! Streams: adding, reading and trimming.

use std::ops::RangeBounds;
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::empty::{MayBeEmpty, zero_if_idle};
use crate::declare::{AnyInteger, Counted, Fields, Key, Maybe, Options, Request};
use crate::request::integer::Count;
use crate::request::parts::whole_millis;
use crate::types::range::ids;
use crate::types::{Deletion, StreamEntry, StreamId, StreamInfo, StreamPosition, Trim, Wait};
use crate::{Arg, Args, Each, commands};

commands! {
    /// Adds an entry from a struct, a map, a list of pairs or one pair, and gives its ID.
    write fn xadd(key: impl Arg, fields: impl Serialize) -> StreamId {
        "XADD", Key(key), Options, "*", Fields(fields)
    } => XAdd {
        one Creation {
            /// Only if the stream exists (`NOMKSTREAM`).
            fn if_exists() -> Option<StreamId> { "NOMKSTREAM" }
        }
        one Trimming {
            /// Then removes old entries.
            fn trim(trim: impl Maybe<Trim>) if trim { trim }
        }
        one References {
            /// Trimmed entries stay pending in their groups, which is the default. Redis 8.2.
            fn keep_pending() { "KEEPREF" }
            /// Trimmed entries are no longer pending in any group. Redis 8.2.
            fn drop_pending() { "DELREF" }
            /// Trims only what every group has read and acknowledged. Redis 8.2.
            fn only_acked() { "ACKED" }
        }
        one Deduplication {
            /// If the producer added this message lately, adds nothing and gives that entry's ID.
            /// That makes it safe to mark as [`idempotent`](Self::idempotent). Redis 8.6.
            fn dedup(producer: impl Arg, message: impl Arg) { "IDMP", producer, message }
            /// As [`dedup`](Self::dedup), where equal fields make the same message. Redis 8.6.
            fn dedup_by_content(producer: impl Arg) { "IDMPAUTO", producer }
        }
    }

    /// As [`xadd`], with this ID, which must be above all that the stream has had.
    write fn xadd_with_id(key: impl Arg, id: StreamId, fields: impl Serialize) -> StreamId {
        "XADD", Key(key), Options, id, Fields(fields)
    } => XAdd

    /// As [`xadd`], with the next ID in this time's millisecond. Redis 7.0.
    write fn xadd_at(key: impl Arg, time: SystemTime, fields: impl Serialize) -> StreamId {
        "XADD", Key(key), Options, format!("{}-*", StreamId::from(time).millis()), Fields(fields)
    } => XAdd

    /// Counts the entries.
    read fn xlen(key: impl Arg) -> u64 { "XLEN", Key(key) }

    /// Gets the entries in a range of IDs, each with its fields as a struct, a map or pairs.
    read fn xrange<T>(key: impl Arg, range: impl RangeBounds<StreamId>) -> Vec<StreamEntry<T>>
        as StreamEntry::read_all
    {
        "XRANGE", Key(key), ids(range)
    } => XRange {
        one Amount {
            /// Gets at most so many entries.
            fn count(count: impl Maybe<AnyInteger>) if count { "COUNT", Count(count.0) }
        }
    }

    /// As [`xrange`], from the newest down. The range is still written from low to high.
    read fn xrevrange<T>(key: impl Arg, range: impl RangeBounds<StreamId>) -> Vec<StreamEntry<T>>
        as StreamEntry::read_all
    {
        "XREVRANGE", Key(key), Each(ids(range).into_iter().rev())
    } => XRange

    /// Gets what each stream has behind a position, with its key. Those with nothing are left out.
    read fn xread<K, T>(streams: impl IntoIterator<Item = (impl Arg, impl Into<StreamPosition>)>)
        -> Vec<(K, Vec<StreamEntry<T>>)> as StreamEntry::read_streams
    {
        "XREAD", Options, Streams(streams)
    } => XRead {
        one Amount {
            /// Gets at most so many entries of each stream. 0 is no limit.
            fn count(count: impl Maybe<AnyInteger>) if count { "COUNT", Count(count.0) }
        }
        one Waiting {
            /// Waits for an entry if there is none.
            fn block(wait: impl Into<Wait>) { "BLOCK", wait.into().millis() }
        }
    }

    /// As [`xread`], for the newest entry of each stream. Redis 7.4.
    read fn xread_last<K, T>(keys: impl Args)
        -> Vec<(K, Vec<StreamEntry<T>>)> as StreamEntry::read_streams
    {
        "XREAD", Options, AllFrom(keys, "+")
    } => XRead

    /// Deletes entries, and counts those that existed.
    write fn xdel(key: impl Arg, ids: impl Args) -> u64 as zero_if_idle {
        "XDEL", Key(key), MayBeEmpty(ids)
    }

    /// Deletes entries, and says what became of each. Redis 8.2.
    write(since(8, 2)) fn xdelex(key: impl Arg, ids: impl Args) -> Vec<Deletion> {
        "XDELEX", Key(key), Options, "IDS", Counted(ids)
    } => XDelete {
        one References {
            /// The entries stay pending in their groups, which is the default. Redis 8.2.
            fn keep_pending() { "KEEPREF" }
            /// The entries are no longer pending in any group. Redis 8.2.
            fn drop_pending() { "DELREF" }
            /// Deletes only what every group has read and acknowledged. Redis 8.2.
            fn only_acked() { "ACKED" }
        }
    }

    /// Removes old entries, and counts them.
    write fn xtrim(key: impl Arg, trim: Trim) -> u64 { "XTRIM", Key(key), trim } => XDelete

    /// Sets the ID above which new entries must be.
    write fn xsetid(key: impl Arg, last_id: StreamId) -> () {
        "XSETID", Key(key), last_id
    } => XSetId {
        one Added {
            /// Sets the number of entries that it has ever had. Redis 7.0.
            fn entries_added(count: impl Maybe<u64>) if count { "ENTRIESADDED", count }
        }
        one Deleted {
            /// Sets the highest ID that was deleted. Redis 7.0.
            fn max_deleted_id(id: impl Maybe<StreamId>) if id { "MAXDELETEDID", id }
        }
    }

    /// Sets how much a stream remembers for [`XAdd::dedup`]. Redis 8.6.
    write(since(8, 6)) fn xcfgset(key: impl Arg) -> () { "XCFGSET", Key(key) } => XCfgSet {
        one Age {
            /// Remembers a message this long, rounded up to seconds.
            fn dedup_window(time: impl Maybe<Duration>) if time {
                "IDMP-DURATION", whole_millis(time).div_ceil(1000)
            }
        }
        one Size {
            /// Remembers so many messages of each producer.
            fn dedup_capacity(messages: impl Maybe<u64>) if messages { "IDMP-MAXSIZE", messages }
        }
    }

    /// Describes a stream.
    read fn xinfo_stream(key: impl Arg) -> StreamInfo { "XINFO", "STREAM", Key(key) }

    /// Describes a stream with its first 10 entries, its groups and what they have pending. Ask for
    /// a struct with the fields of interest, in `kebab-case`.
    read fn xinfo_stream_full<T>(key: impl Arg) -> T {
        "XINFO", "STREAM", Key(key), "FULL"
    } => XRange
}

/// `STREAMS`, then the keys, then their positions.
pub(super) struct Streams<I>(pub(super) I);

impl<K: Arg, P: Into<StreamPosition>, I: IntoIterator<Item = (K, P)>> Args for Streams<I> {
    fn write_args(self, request: &mut Request) {
        let (keys, positions): (Vec<K>, Vec<StreamPosition>) =
            self.0.into_iter().map(|(key, from)| (key, from.into())).unzip();
        request.reads_from_end = positions.contains(&StreamPosition::End);
        ("STREAMS", Key(keys), positions).write_args(request);
    }
}

/// As [`Streams`], with one position for all.
pub(super) struct AllFrom<A>(pub(super) A, pub(super) &'static str);

impl<A: Args> Args for AllFrom<A> {
    fn write_args(self, request: &mut Request) {
        request.reads_from_end = self.1 == "+";
        "STREAMS".write_args(request);
        let start = request.mark().count;
        Key(self.0).write_args(request);
        (start..request.mark().count).map(|_| self.1).write_args(request);
    }
}
