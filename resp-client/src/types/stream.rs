//! Stream entries, and how they are removed.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use bytes::Bytes;
use resp_codec::{Kind, from_value};
use serde::{Deserialize, Deserializer, de};

use super::StreamId;
use super::record::record;
use crate::declare::{Reply, Request};
use crate::{Args, Error, FromReply, Result};

/// An entry of a stream, whose fields are read into a struct, a map or pairs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamEntry<T> {
    /// Its ID.
    pub id: StreamId,
    /// Its fields.
    pub fields: T,
    /// How long it had been pending. Only [`claim`](crate::cmd::XReadGroup::claim) tells this.
    pub idle: Option<Duration>,
    /// How often it was delivered before. A [`Consumer`](crate::Consumer) and `claim` tell this.
    pub deliveries: Option<u64>,
}

impl<T> StreamEntry<T> {
    /// An entry as a plain read gives it, for fakes and tests.
    pub fn new(id: StreamId, fields: T) -> Self {
        Self { id, fields, idle: None, deliveries: None }
    }
}

/// Each entry is read by itself, so that an error can say which one did not fit.
impl<T: FromReply> StreamEntry<T> {
    pub(crate) fn read(entry: Reply<'_>) -> Result<Self> {
        let id = entry.part(0)?.parse()?;
        Ok(Self {
            id,
            fields: entry.part(1)?.parse().map_err(|error| error.in_entry(id, entry.to_value()))?,
            idle: entry.optional_part(2)?.map(Duration::from_millis),
            deliveries: entry.optional_part(3)?,
        })
    }

    pub(crate) fn read_all(list: Reply<'_>) -> Result<Vec<Self>> {
        present(list)?.map(Self::read).collect()
    }

    pub(crate) fn read_streams<K: FromReply>(reply: Reply<'_>) -> Result<Vec<(K, Vec<Self>)>> {
        let read = |(key, entries): (Reply<'_>, _)| Ok((key.parse()?, Self::read_all(entries)?));
        by_stream(reply)?.into_iter().map(read).collect()
    }
}

/// The elements of a list. An empty list may come as null, and so does a deleted entry that is
/// claimed in Redis 6.2.
pub(super) fn present(list: Reply<'_>) -> Result<impl Iterator<Item = Reply<'_>>> {
    let elements = (!list.frame().is_null()).then(|| list.elements()).transpose()?;
    Ok(elements.into_iter().flatten().filter(|element| !element.frame().is_null()))
}

/// The keys in a reply to `XREAD`, each with its entries. RESP3 has a map, and RESP2 pairs.
#[inline]
pub(crate) fn by_stream(reply: Reply<'_>) -> Result<Vec<(Reply<'_>, Reply<'_>)>> {
    if let Kind::Map(_) = reply.frame().kind() {
        let mut parts = reply.elements()?;
        return Ok(std::iter::from_fn(|| parts.next().zip(parts.next())).collect());
    }
    present(reply)?.map(|pair| Ok((pair.part(0)?, pair.part(1)?))).collect()
}

impl Error {
    /// The stream entry whose fields did not fit the type, if that is the cause. With its ID, a
    /// consumer can acknowledge it or set it aside. A deleted entry has no fields.
    #[inline]
    pub fn stream_entry(&self) -> Option<StreamEntry<Vec<(Bytes, Bytes)>>> {
        let (entry, counted) = self.entry_value()?;
        let StreamEntry::<Option<_>> { id, fields, idle, deliveries } = from_value(entry).ok()?;
        let (fields, deliveries) = (fields.unwrap_or_default(), deliveries.or(counted));
        Some(StreamEntry { id, fields, idle, deliveries })
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for StreamEntry<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(EntryParts(PhantomData))
    }
}

struct EntryParts<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for EntryParts<T> {
    type Value = StreamEntry<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a stream entry")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut parts: A) -> Result<Self::Value, A::Error> {
        let missing = |index| de::Error::invalid_length(index, &self);
        let entry = StreamEntry {
            id: parts.next_element()?.ok_or_else(|| missing(0))?,
            fields: parts.next_element()?.ok_or_else(|| missing(1))?,
            idle: parts.next_element()?.map(Duration::from_millis),
            deliveries: parts.next_element()?,
        };
        // Later versions may add parts at the end.
        while parts.next_element::<de::IgnoredAny>()?.is_some() {}
        Ok(entry)
    }
}

/// Which of a stream's oldest entries to remove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Trim {
    keep: Keep,
    approximate: bool,
    limit: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Keep {
    Newest(u64),
    From(StreamId),
}

impl Trim {
    /// All but the newest `entries`.
    pub fn max_len(entries: u64) -> Self {
        Self { keep: Keep::Newest(entries), approximate: false, limit: None }
    }

    /// All below an ID, or from before a `SystemTime`.
    pub fn min_id(id: impl Into<StreamId>) -> Self {
        Self { keep: Keep::From(id.into()), approximate: false, limit: None }
    }

    /// Lets the server keep some more, where that saves work (`~`).
    pub fn approximate(self) -> Self {
        Self { approximate: true, ..self }
    }

    /// As [`approximate`](Self::approximate), and removes at most so many. 0 is no limit.
    pub fn limit(self, entries: u64) -> Self {
        Self { limit: Some(entries), ..self.approximate() }
    }
}

impl Args for Trim {
    fn write_args(self, request: &mut Request) {
        let precision = if self.approximate { "~" } else { "=" };
        match self.keep {
            Keep::Newest(entries) => ("MAXLEN", precision, entries).write_args(request),
            Keep::From(id) => ("MINID", precision, id).write_args(request),
        }
        self.limit.map(|entries| ("LIMIT", entries)).into_iter().write_args(request);
    }
}

/// What became of an entry that was to be deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Deletion {
    /// It does not exist, or was not pending where it had to be.
    Missing,
    /// It was deleted.
    Deleted,
    /// It stays, since a group has not read or not acknowledged it.
    Kept,
}

impl<'de> Deserialize<'de> for Deletion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match i64::deserialize(deserializer)? {
            -1 => Ok(Self::Missing),
            1 => Ok(Self::Deleted),
            2 => Ok(Self::Kept),
            _ => Err(de::Error::custom("expected the code -1, 1 or 2")),
        }
    }
}

/// What `XINFO STREAM` tells.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamInfo {
    /// The number of entries.
    pub length: u64,
    /// The number of groups.
    pub groups: u64,
    /// The highest ID that it has had.
    pub last_generated_id: StreamId,
    /// The highest ID that was deleted, trimming aside. Redis 7.0.
    pub max_deleted_entry_id: Option<StreamId>,
    /// The number of entries that it has ever had. Redis 7.0.
    pub entries_added: Option<u64>,
    /// The oldest entry.
    pub first_entry: Option<StreamEntry<Vec<(Bytes, Bytes)>>>,
    /// The newest entry.
    pub last_entry: Option<StreamEntry<Vec<(Bytes, Bytes)>>>,
}

record!(StreamInfo {
    length: "length",
    groups: "groups",
    last_generated_id: "last-generated-id",
    max_deleted_entry_id: "max-deleted-entry-id",
    entries_added: "entries-added",
    first_entry: "first-entry",
    last_entry: "last-entry",
});
