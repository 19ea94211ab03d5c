//! The consumer groups of streams.

use std::ops::RangeBounds;
use std::time::{Duration, SystemTime};

use super::XDelete;
use super::empty::{MayBeEmpty, zero_if_idle};
use super::stream::{AllFrom, Streams};
use crate::declare::{AnyInteger, Counted, Key, Maybe, Millis, Options};
use crate::request::integer::Count;
use crate::types::range::ids;
use crate::types::{
    Claimed, ConsumerInfo, Deletion, GroupInfo, Integer, Nack, PendingEntry, PendingSummary,
    StreamEntry, StreamId, StreamPosition, Wait,
};
use crate::{Arg, Args, commands};

commands! {
    /// Creates a group that reads from a position on. One that exists is the error `BUSYGROUP`.
    write fn xgroup_create(key: impl Arg, group: impl Arg, from: impl Into<StreamPosition>) -> () {
        "XGROUP", "CREATE", Key(key), group, from.into()
    } => XGroupCreate {
        one Creation {
            /// Creates the stream too, if it is missing (`MKSTREAM`).
            fn create_stream() { "MKSTREAM" }
        }
        one Progress {
            /// Says how many entries lie before the position, for the group's lag. Redis 7.0.
            fn entries_read(count: impl Maybe<u64>) if count { "ENTRIESREAD", count }
        }
    }

    /// Moves a group to another position.
    write fn xgroup_setid(key: impl Arg, group: impl Arg, from: impl Into<StreamPosition>) -> () {
        "XGROUP", "SETID", Key(key), group, from.into()
    } => XGroupSetId {
        one Progress {
            /// Says how many entries lie before the position, for the group's lag. Redis 7.0.
            fn entries_read(count: impl Maybe<u64>) if count { "ENTRIESREAD", count }
        }
    }

    /// Deletes a group with all that it has pending, and says whether it existed.
    write fn xgroup_destroy(key: impl Arg, group: impl Arg) -> bool {
        "XGROUP", "DESTROY", Key(key), group
    }

    /// Creates a consumer, as reading would, and says whether it is new.
    write fn xgroup_createconsumer(key: impl Arg, group: impl Arg, consumer: impl Arg) -> bool {
        "XGROUP", "CREATECONSUMER", Key(key), group, consumer
    }

    /// Deletes a consumer, and counts its pending entries, which nobody will get again.
    write fn xgroup_delconsumer(key: impl Arg, group: impl Arg, consumer: impl Arg) -> u64 {
        "XGROUP", "DELCONSUMER", Key(key), group, consumer
    }

    /// Takes entries that nobody in the group has had, with each stream's key. They are pending
    /// until [`xack`].
    write fn xreadgroup<K, T>(keys: impl Args, group: impl Arg, consumer: impl Arg)
        -> Vec<(K, Vec<StreamEntry<T>>)> as StreamEntry::read_streams
    {
        "XREADGROUP", ("GROUP", group, consumer), Options, AllFrom(keys, ">")
    } => XReadGroup {
        one Amount {
            /// Takes at most so many entries of each stream. 0 is no limit.
            fn count(count: impl Maybe<AnyInteger>) if count { "COUNT", Count(count.0) }
        }
        one Waiting {
            /// Waits for an entry if there is none.
            fn block(wait: impl Into<Wait>) { "BLOCK", wait.into().millis() }
        }
        one Claiming {
            /// First takes over entries that have been pending this long. Redis 8.4.
            fn claim(min_idle: impl Maybe<Duration>) if min_idle { "CLAIM", Millis(min_idle) }
        }
        one Acknowledging {
            /// Counts the entries as acknowledged at once.
            fn no_ack() { "NOACK" }
        }
    }

    /// Gets again what a consumer has pending behind a position in each stream. The fields of an
    /// entry that was deleted meanwhile are null, so ask for an `Option` if that can happen.
    write fn xreadgroup_pending<K, T>(
        streams: impl IntoIterator<Item = (impl Arg, impl Into<StreamPosition>)>,
        group: impl Arg,
        consumer: impl Arg,
    ) -> Vec<(K, Vec<StreamEntry<T>>)> as StreamEntry::read_streams {
        "XREADGROUP", ("GROUP", group, consumer), Options, Streams(streams)
    } => XReadGroup

    /// Marks entries as done, and counts those that were pending.
    write fn xack(key: impl Arg, group: impl Arg, ids: impl Args) -> u64 as zero_if_idle {
        "XACK", Key(key), group, MayBeEmpty(ids)
    }

    /// Marks entries as done and deletes them, and says what became of each. Redis 8.2.
    write(since(8, 2)) fn xackdel(key: impl Arg, group: impl Arg, ids: impl Args) -> Vec<Deletion> {
        "XACKDEL", Key(key), group, Options, "IDS", Counted(ids)
    } => XDelete

    /// Gives pending entries back, for anyone to claim at once, and counts them. Redis 8.8.
    write(since(8, 8))
    fn xnack(key: impl Arg, group: impl Arg, reason: Nack, ids: impl Args) -> u64 {
        "XNACK", Key(key), group, reason, "IDS", Counted(ids)
    } => XNack {
        one Deliveries {
            /// Sets their count of deliveries (`RETRYCOUNT`).
            fn deliveries(count: impl Maybe<u64>) if count { "RETRYCOUNT", count }
        }
        one Forcing {
            /// Also entries that are not pending.
            fn force() { "FORCE" }
        }
    }

    /// Sums up what a group has pending.
    read fn xpending(key: impl Arg, group: impl Arg) -> PendingSummary as PendingSummary::read {
        "XPENDING", Key(key), group
    }

    /// Lists at most `count` of a group's pending entries in a range of IDs.
    read fn xpending_range(
        key: impl Arg, group: impl Arg, range: impl RangeBounds<StreamId>, count: impl Integer,
    ) -> Vec<PendingEntry> as PendingEntry::read_all {
        "XPENDING", Key(key), group, Options, ids(range), Count(count)
    } => XPending {
        one Age {
            /// Only those that were last delivered at least this long ago.
            fn min_idle(time: impl Maybe<Duration>) if time { "IDLE", Millis(time) }
        }
    }

    /// As [`xpending_range`], for one consumer's entries.
    read fn xpending_of(
        key: impl Arg,
        group: impl Arg,
        consumer: impl Arg,
        range: impl RangeBounds<StreamId>,
        count: impl Integer,
    ) -> Vec<PendingEntry> as PendingEntry::read_all {
        "XPENDING", Key(key), group, Options, ids(range), Count(count), consumer
    } => XPending

    /// Hands a consumer those of the entries that have been pending for `min_idle`, and gives them.
    write fn xclaim<T>(
        key: impl Arg, group: impl Arg, consumer: impl Arg, min_idle: Duration, ids: impl Args,
    ) -> Vec<StreamEntry<T>> as StreamEntry::read_all {
        "XCLAIM", Key(key), group, consumer, Millis(min_idle), ids
    } => XClaim {
        one Age {
            /// As if they were delivered this long ago.
            fn idle(time: impl Maybe<Duration>) if time { "IDLE", Millis(time) }
            /// As if they were delivered at this time.
            fn delivered_at(time: impl Maybe<SystemTime>) if time { "TIME", Millis(time) }
        }
        one Deliveries {
            /// Sets their count of deliveries (`RETRYCOUNT`).
            fn deliveries(count: impl Maybe<u64>) if count { "RETRYCOUNT", count }
        }
        one Forcing {
            /// Also entries that are not pending.
            fn force() { "FORCE" }
        }
        one Progress {
            /// Moves the group forward to this ID.
            fn last_id(id: impl Maybe<StreamId>) if id { "LASTID", id }
        }
        one Detail {
            /// Gives only the IDs, and counts no delivery.
            fn just_ids() [Vec<StreamEntry<()>>] -> Vec<StreamId> { "JUSTID" }
        }
    }

    /// As [`xclaim`], for whatever it finds from the ID `start` on.
    write fn xautoclaim<T>(
        key: impl Arg, group: impl Arg, consumer: impl Arg, min_idle: Duration, start: StreamId,
    ) -> Claimed<StreamEntry<T>> as Claimed::read_entries {
        "XAUTOCLAIM", Key(key), group, consumer, Millis(min_idle), start
    } => XAutoClaim {
        one Amount {
            /// Claims at most so many entries, in place of 100.
            fn count(count: impl Maybe<AnyInteger>) if count { "COUNT", Count(count.0) }
        }
        one Detail {
            /// Gives only the IDs, and counts no delivery.
            fn just_ids() [Claimed<StreamEntry<()>>] -> Claimed<StreamId> as Claimed::read_ids {
                "JUSTID"
            }
        }
    }

    /// Describes a stream's groups.
    read fn xinfo_groups(key: impl Arg) -> Vec<GroupInfo> { "XINFO", "GROUPS", Key(key) }

    /// Describes a group's consumers.
    read fn xinfo_consumers(key: impl Arg, group: impl Arg) -> Vec<ConsumerInfo> {
        "XINFO", "CONSUMERS", Key(key), group
    }
}
