//! The entries in one reply to a follower or a consumer.

use super::Page;
use crate::declare::Reply;
use crate::types::{StreamEntry, StreamId};
use crate::{FromReply, Result};

/// Entries that are read one by one, so that one which does not fit hides no other.
pub(super) struct Batch<T> {
    pub(super) entries: Page<StreamEntry<T>>,
    /// Those that are pending, but no longer in the stream.
    pub(super) deleted: Vec<StreamId>,
    pub(super) last: Option<StreamId>,
}

impl<T: FromReply> Batch<T> {
    /// From `XREAD` or `XREADGROUP` of one stream.
    pub(super) fn of_stream(reply: Reply<'_>) -> Result<Self> {
        match crate::types::by_stream(reply)?.first() {
            Some((_, entries)) => Self::of(entries.elements()?),
            None => Self::of(std::iter::empty()),
        }
    }

    /// From `XAUTOCLAIM`, with where to go on.
    pub(super) fn of_claim(reply: Reply<'_>) -> Result<(StreamId, Self)> {
        let present = reply.part(1)?.elements()?.filter(|entry| !entry.frame().is_null());
        Ok((reply.part(0)?.parse()?, Self::of(present)?))
    }

    fn of<'a>(entries: impl Iterator<Item = Reply<'a>>) -> Result<Self> {
        let mut batch = Self { entries: Vec::new(), deleted: Vec::new(), last: None };
        for entry in entries {
            let id = *batch.last.insert(entry.part(0)?.parse()?);
            if entry.part(1)?.frame().is_null() {
                batch.deleted.push(id);
            } else {
                batch.entries.push(StreamEntry::read(entry));
            }
        }
        Ok(batch)
    }
}
