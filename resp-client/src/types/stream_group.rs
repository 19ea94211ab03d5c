//! Consumer groups, and what they have pending.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::lenient::{self, Lossy};
use super::record::record;
use super::stream::present;
use super::{StreamEntry, StreamId, time};
use crate::declare::{Reply, Slot};
use crate::{Arg, FromReply, Result};

/// What a group has delivered that is not acknowledged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingSummary {
    /// The number of entries.
    pub count: u64,
    /// From the lowest to the highest of their IDs.
    pub ids: Option<RangeInclusive<StreamId>>,
    /// Each consumer that has some, with their number.
    pub consumers: Vec<(String, u64)>,
}

impl PendingSummary {
    #[inline]
    pub(crate) fn read(reply: Reply<'_>) -> Result<Self> {
        let (first, last) = (reply.optional_part(1)?, reply.optional_part(2)?);
        let consumers: Vec<(Lossy, u64)> = reply.optional_part(3)?.unwrap_or_default();
        Ok(Self {
            count: reply.part(0)?.parse()?,
            ids: first.zip(last).map(|(first, last)| first..=last),
            consumers: consumers.into_iter().map(|(name, count)| (name.0, count)).collect(),
        })
    }
}

/// An entry that is delivered and not acknowledged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingEntry {
    /// Its ID.
    pub id: StreamId,
    /// Who has it. It is empty for one that was given back.
    pub consumer: String,
    /// The time since its last delivery, or `None` for one that was given back.
    pub idle: Option<Duration>,
    /// How often it was delivered.
    pub deliveries: u64,
}

impl PendingEntry {
    #[inline]
    pub(crate) fn read_all(reply: Reply<'_>) -> Result<Vec<Self>> {
        reply.elements()?.map(Self::read).collect()
    }

    #[inline]
    fn read(entry: Reply<'_>) -> Result<Self> {
        Ok(Self {
            id: entry.part(0)?.parse()?,
            consumer: entry.part(1)?.parse::<Lossy>()?.0,
            idle: time::optional_millis(Some(entry.part(2)?.parse()?)),
            deliveries: entry.part(3)?.parse()?,
        })
    }
}

/// What one `XAUTOCLAIM` found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claimed<E> {
    /// Where to go on, unless it has looked at everything.
    pub next: Option<StreamId>,
    /// The entries, or their IDs.
    pub entries: Vec<E>,
    /// Entries that were pending but deleted, and are pending no more. Redis 7.0.
    pub deleted: Vec<StreamId>,
}

impl<T: FromReply> Claimed<StreamEntry<T>> {
    #[inline]
    pub(crate) fn read_entries(reply: Reply<'_>) -> Result<Self> {
        Self::new(reply, StreamEntry::read_all(reply.part(1)?)?)
    }
}

impl Claimed<StreamId> {
    #[inline]
    pub(crate) fn read_ids(reply: Reply<'_>) -> Result<Self> {
        Self::new(reply, present(reply.part(1)?)?.map(Reply::parse).collect::<Result<_>>()?)
    }
}

impl<E> Claimed<E> {
    #[inline]
    fn new(reply: Reply<'_>, entries: Vec<E>) -> Result<Self> {
        Ok(Self {
            next: Some(reply.part(0)?.parse()?).filter(|&id| id != StreamId::MIN),
            entries,
            deleted: reply.optional_part(2)?.unwrap_or_default(),
        })
    }
}

/// Why a consumer gives an entry back, which decides its count of deliveries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Nack {
    /// It was not tried, so this delivery does not count.
    Silent,
    /// It was tried and failed, so this delivery counts.
    Fail,
    /// It can never succeed, so the count becomes the highest there is.
    Fatal,
}

impl Arg for Nack {
    fn write_arg(&self, slot: Slot<'_>) {
        slot.put(match self {
            Self::Silent => "SILENT",
            Self::Fail => "FAIL",
            Self::Fatal => "FATAL",
        });
    }
}

/// What `XINFO GROUPS` tells of a group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupInfo {
    /// Its name.
    pub name: String,
    /// The number of consumers.
    pub consumers: u64,
    /// The number of entries that are delivered and not acknowledged.
    pub pending: u64,
    /// The ID behind which it reads on.
    pub last_delivered_id: StreamId,
    /// The number of entries up to that ID, if the server knows. Redis 7.0.
    pub entries_read: Option<u64>,
    /// The number of entries still to be delivered, if the server knows. Redis 7.0.
    pub lag: Option<u64>,
}

record!(GroupInfo {
    name: "name" => lenient::text,
    consumers: "consumers",
    pending: "pending",
    last_delivered_id: "last-delivered-id",
    entries_read: "entries-read" => lenient::count,
    lag: "lag" => lenient::count,
});

/// What `XINFO CONSUMERS` tells of a consumer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConsumerInfo {
    /// Its name.
    pub name: String,
    /// The number of entries that it has not acknowledged.
    pub pending: u64,
    /// The time since it last asked for entries.
    pub idle: Duration,
    /// The time since it last got any, if it ever did. Redis 7.2.
    pub inactive: Option<Duration>,
}

record!(ConsumerInfo {
    name: "name" => lenient::text,
    pending: "pending",
    idle: "idle" => time::millis,
    inactive: "inactive" => time::optional_millis,
});
