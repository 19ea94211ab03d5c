//! Reading and writing a stream. Each layout adds to the one before it.
//!
//! ```text
//! stream     | node ... | length | last ID | first ID, highest deleted ID, entries added (2) |
//!            | group ... | receipts (4) |
//! node       | base ID as a string | listpack |
//! group      | name | last ID | entries read (2) | pending ... | consumer ... | raw ID ... (5) |
//! pending    | raw ID | time of delivery | deliveries |
//! consumer   | name | time seen | time active (3) | raw ID ... |
//! receipts   | seconds kept | most for a producer | producer ... | added | duplicates |
//! producer   | name | (message, ID) ... |
//! ```
//!
//! A count goes ahead of each `...`. An ID is two numbers, and a raw ID is 16 big-endian bytes.

use super::error::{Error, Result};
use super::input::Input;
use super::output::Output;
use super::tag;
use crate::Compat;
use crate::compat::feature;
use crate::types::stream::{
    ConsumerParts, Corrupt, Group, GroupParts, History, Id, Log, Progress, Receipts, Retention,
    Stream,
};
use crate::types::{Collection, Encodings};

/// Stands for a time or a count that is not known.
const UNKNOWN: i64 = -1;

/// A later layout has a higher tag.
#[derive(Clone, Copy)]
pub(super) struct Layout(pub(super) u8);

impl Layout {
    pub(super) fn written_by(compat: Compat) -> Self {
        Self(if compat.has(feature::RELEASED_ENTRIES) {
            tag::STREAM_WITH_RELEASES
        } else if compat.has(feature::CONSUMER_ACTIVITY) {
            tag::STREAM_WITH_ACTIVITY
        } else {
            tag::STREAM
        })
    }

    fn has(self, tag: u8) -> bool {
        self.0 >= tag
    }
}

pub(super) fn read(input: &mut Input<'_>, layout: Layout, encodings: &Encodings) -> Result<Stream> {
    let mut stream = Stream::new(encodings);
    read_log(input, layout, &mut stream.log)?;
    input.each(|input| {
        let offset = input.offset();
        let group = read_group(input, layout, &stream.log)?;
        if !group.released.is_empty() && !encodings.compat.has(feature::RELEASED_ENTRIES) {
            return Err(Error::new(
                offset,
                "a group has released entries, which only Redis 8.8 has",
            ));
        }
        stream.load_group(&group).map_err(at(offset))
    })?;
    if layout.has(tag::STREAM_WITH_RECEIPTS) {
        read_receipts(input, &mut stream.receipts)?;
    }
    Ok(stream)
}

fn read_log(input: &mut Input<'_>, layout: Layout, log: &mut Log) -> Result<()> {
    input.each(|input| {
        let offset = input.offset();
        let base = <[u8; 16]>::try_from(&*input.string()?);
        let base = base.map_err(|_| input.error("a stream's node has no ID"))?;
        log.load_node(u128::from_be_bytes(base).into(), &input.string()?).map_err(at(offset))
    })?;
    let (offset, len, last_id) = (input.offset(), input.number()?, read_id(input)?);
    let (max_deleted_id, added) = if layout.has(tag::STREAM_WITH_HISTORY) {
        // The entries themselves say which one is the first.
        read_id(input)?;
        (read_id(input)?, input.number()?)
    } else {
        (Id::ZERO, len)
    };
    let history = History { last_id, max_deleted_id, entries_added: added.cast_signed() };
    log.load_history(len, history).map_err(at(offset))
}

fn read_group(input: &mut Input<'_>, layout: Layout, log: &Log) -> Result<GroupParts> {
    let (name, last_id) = (input.string()?.into_owned(), read_id(input)?);
    let entries_read = if layout.has(tag::STREAM_WITH_HISTORY) {
        known(input.number()?.cast_signed())
    } else {
        log.added_up_to(last_id)
    };
    let pending = input.list(|input| Ok((read_raw_id(input)?, input.time()?, input.number()?)))?;
    let consumers = input.list(|input| read_consumer(input, layout))?;
    let released =
        if layout.has(tag::STREAM_WITH_RELEASES) { input.list(read_raw_id)? } else { Vec::new() };
    let progress = Progress { last_id, entries_read };
    Ok(GroupParts { name, progress, pending, consumers, released })
}

fn read_consumer(input: &mut Input<'_>, layout: Layout) -> Result<ConsumerParts> {
    let (name, seen_at) = (input.string()?.into_owned(), input.time()?);
    let active_at = if layout.has(tag::STREAM_WITH_ACTIVITY) { input.time()? } else { seen_at };
    let pending = input.list(read_raw_id)?;
    Ok(ConsumerParts { name, seen_at, active_at: known(active_at), pending })
}

fn read_receipts(input: &mut Input<'_>, receipts: &mut Receipts) -> Result<()> {
    let offset = input.offset();
    let (seconds, per_producer) = (input.number()?.cast_signed(), input.number()?.cast_signed());
    receipts.set_retention(Retention { seconds, per_producer }).map_err(at(offset))?;
    input.each(|input| {
        let producer = input.string()?;
        let messages = input.list(|input| Ok((input.string()?, read_id(input)?)))?;
        messages.iter().for_each(|(message, id)| receipts.record(&producer, message, *id));
        Ok(())
    })?;
    (receipts.added, receipts.duplicates) = (input.number()?, input.number()?);
    Ok(())
}

fn read_id(input: &mut Input<'_>) -> Result<Id> {
    Ok(Id { ms: input.number()?, seq: input.number()? })
}

fn read_raw_id(input: &mut Input<'_>) -> Result<Id> {
    Ok(u128::from_be_bytes(input.array()?).into())
}

fn known(number: i64) -> Option<i64> {
    (number != UNKNOWN).then_some(number)
}

fn at(offset: usize) -> impl FnOnce(Corrupt) -> Error {
    move |Corrupt(cause)| Error::new(offset, cause)
}

pub(super) fn write(output: &mut Output, stream: &Stream, layout: Layout) {
    write_log(output, &stream.log, layout);
    output.list(stream.groups.sorted(), |output, (name, group)| {
        output.string(name);
        write_group(output, group, layout);
    });
    if layout.has(tag::STREAM_WITH_RECEIPTS) {
        write_receipts(output, &stream.receipts);
    }
}

fn write_log(output: &mut Output, log: &Log, layout: Layout) {
    output.list(log.nodes(), |output, (base, listpack)| {
        output.string(&u128::from(base).to_be_bytes());
        output.string(listpack);
    });
    output.count(log.len());
    write_id(output, log.history.last_id);
    if layout.has(tag::STREAM_WITH_HISTORY) {
        write_id(output, log.first_id());
        write_id(output, log.history.max_deleted_id);
        output.number(log.history.entries_added.cast_unsigned());
    }
}

fn write_group(output: &mut Output, group: &Group, layout: Layout) {
    write_id(output, group.progress.last_id);
    if layout.has(tag::STREAM_WITH_HISTORY) {
        output.number(group.progress.entries_read.unwrap_or(UNKNOWN).cast_unsigned());
    }
    output.list(group.pending_from(Id::ZERO), |output, (id, pending)| {
        write_raw_id(output, id);
        output.time(pending.delivered_at);
        output.number(pending.deliveries.cast_unsigned());
    });
    output.list(group.consumers().sorted(), |output, (name, consumer)| {
        output.string(name);
        output.time(consumer.seen_at);
        if layout.has(tag::STREAM_WITH_ACTIVITY) {
            output.time(consumer.active_at.unwrap_or(UNKNOWN));
        }
        output.list(consumer.pending_from(Id::ZERO), write_raw_id);
    });
    if layout.has(tag::STREAM_WITH_RELEASES) {
        output.list(group.released(), write_raw_id);
    }
}

fn write_receipts(output: &mut Output, receipts: &Receipts) {
    let Retention { seconds, per_producer } = receipts.retention();
    output.number(seconds.cast_unsigned());
    output.number(per_producer.cast_unsigned());
    output.list(receipts.producers().sorted(), |output, (name, producer)| {
        output.string(name);
        output.list(producer.receipts(), |output, (message, id)| {
            output.string(message);
            write_id(output, id);
        });
    });
    output.number(receipts.added);
    output.number(receipts.duplicates);
}

fn write_id(output: &mut Output, id: Id) {
    output.number(id.ms);
    output.number(id.seq);
}

fn write_raw_id(output: &mut Output, id: Id) {
    output.raw(&u128::from(id).to_be_bytes());
}
