//! The stream commands.

mod add;
mod claim;
mod delete;
mod effects;
mod group;
mod idempotence;
mod ids;
mod info;
mod pending;
mod range;
mod read;
mod trim;

use super::prelude::*;
use crate::keyspace::{Slot, Writer};
use crate::structures::roster::Handle;
use crate::types::stream::{self, Log, Parts, Stream};

pub(super) const FAMILY: Family = &[
    add::COMMANDS,
    claim::COMMANDS,
    delete::COMMANDS,
    group::COMMANDS,
    idempotence::COMMANDS,
    info::COMMANDS,
    pending::COMMANDS,
    range::COMMANDS,
    read::COMMANDS,
    trim::COMMANDS,
];

/// A stream that is open for writing, and one of its groups.
struct OpenGroup<'a> {
    stream: Writer<'a, Stream>,
    group: Handle,
}

impl<'a> OpenGroup<'a> {
    /// None if the key or the group is missing.
    fn find(slot: Slot<'a>, name: &[u8]) -> Outcome<Option<Self>> {
        let stream = Writer::<Stream>::open(slot)?;
        Ok(stream.and_then(|stream| Some(Self { group: stream.groups.find(name)?, stream })))
    }

    fn parts(&mut self) -> (&Log, &mut stream::Group) {
        let Parts { log, groups, .. } = &mut **self.stream;
        (log, &mut groups[self.group])
    }

    /// The consumer called `name`, and whether it had to be made.
    fn enrol(&mut self, name: &[u8], now: i64) -> (Handle, bool) {
        let (consumer, is_new) = self.parts().1.enrol(name, now);
        if is_new {
            self.stream.amended("xgroup-createconsumer");
        }
        (consumer, is_new)
    }

    /// The same, for a consumer that is trying to read or to claim.
    fn attend(&mut self, name: &[u8], now: i64) -> (Handle, bool) {
        let (consumer, is_new) = self.enrol(name, now);
        self.parts().1.consumer_mut(consumer).seen_at = now;
        (consumer, is_new)
    }
}

fn no_key_or_group(key: &[u8], group: &[u8]) -> Error {
    Error::quoting("NOGROUP No such key '", key, "' or consumer group '").and_quoting(group, "'")
}

fn no_group(key: &[u8], group: &[u8]) -> Error {
    let start = Error::quoting("NOGROUP No such consumer group '", group, "' for key name '");
    start.and_quoting(key, "'")
}

/// A `COUNT` for which zero or less means no limit.
fn limit(count: i64) -> usize {
    usize::try_from(count).ok().filter(|&count| count > 0).unwrap_or(usize::MAX)
}
