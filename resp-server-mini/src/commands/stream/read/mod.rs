//! Reading what is new in several streams, at once or when there is some.

mod delivery;
mod request;

use self::delivery::Delivery;
use self::request::{Request, find_keys};
use super::effects::GroupChanges;
use super::{OpenGroup, ids, no_key_or_group};
use crate::commands::prelude::*;
use crate::commands::reply::OpenArray;
use crate::commands::{Reply, Wait};
use crate::types::Kind;
use crate::types::stream::{Id, Log, Stream};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("xread", xread).found_keys(find_keys),
    Command::new("xreadgroup", xreadgroup).found_keys(find_keys),
];

fn xread(call: &mut Call, args: Args) -> Outcome {
    let (request, compat) = (Request::parse(call, args, false)?, call.encodings.compat);
    let mut starts = Vec::with_capacity(request.keys.len());
    for (key, id) in request.keys.iter().zip(request.ids) {
        let is_read = !call.passes_over(key);
        let stream = if is_read { call.db.read::<Stream>(key)? } else { None };
        starts.push(read_after(id, stream.map(|stream| &stream.log), compat)?);
    }
    let mut sections = Sections::open(call);
    for (key, &after) in request.keys.iter().zip(&starts) {
        if call.passes_over(key) {
            continue;
        }
        let Some(stream) = call.db.read::<Stream>(key)? else { continue };
        // Redis 6.2 answers a waiter even if the entry that woke it was trimmed at once.
        let even_if_empty = sections.is_single && stream.log.history.last_id > after;
        sections.add(call.reply, key, even_if_empty, |reply| {
            Ok(stream.log.after(after).take(request.count).map(|entry| reply.put(entry)).count())
        })?;
        // Of a key that is named twice, only the first ID counts.
        if sections.is_single {
            break;
        }
    }
    if sections.close(call.reply) {
        return Ok(());
    } else if !request.blocks {
        return call.reply.null_array();
    }
    // `$` has to go on meaning what it meant when the wait began.
    let ids = request.ids.iter().zip(starts).map(|(&id, after)| match id {
        b"$" => after.to_string().into_bytes(),
        _ => id.to_vec(),
    });
    let others = args.rest()[..args.len() - request.ids.len()].iter().map(|sent| sent.to_vec());
    let arguments = Some(others.chain(ids).collect());
    call.block(Wait { arguments, ..Wait::new(request.keys, Kind::Stream, request.deadline) })
}

/// The ID that `XREAD` reads above.
fn read_after(id: &[u8], log: Option<&Log>, compat: Compat) -> Outcome<Id> {
    match id {
        b"$" => Ok(log.map_or(Id::ZERO, |log| log.history.last_id)),
        b"+" if compat.has(feature::READ_LAST_ENTRY) => {
            let last = match compat.has(feature::LAST_ENTRY_BY_ID) {
                true => log.map(|log| log.history.last_id),
                false => log.and_then(Log::last).map(|entry| entry.id),
            };
            Ok(last.and_then(Id::previous).unwrap_or_default())
        }
        b">" => Err(Error::new(
            "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> \
             <consumer> option.",
        )),
        _ => ids::exact(id),
    }
}

fn xreadgroup(call: &mut Call, args: Args) -> Outcome {
    const NO_GROUP: Error = Error::new("ERR Missing GROUP option for XREADGROUP");
    let (mut request, now) = (Request::parse(call, args, true)?, call.db.now());
    let [name, reader] = request.member.ok_or(NO_GROUP)?;
    let missing =
        |key| no_key_or_group(key, name).and_quoting(b"", " in XREADGROUP with GROUP option");
    let mut starts = Vec::with_capacity(request.keys.len());
    for (key, id) in request.keys.iter().zip(request.ids) {
        OpenGroup::find(call.db.slot(key).counted(), name)?.ok_or_else(|| missing(key))?;
        starts.push(history_after(id)?);
    }
    let is_eager = call.has(feature::EAGER_CONSUMERS);
    let (mut sections, mut retry_at) = (Sections::open(call), None);
    for (key, after) in request.keys.iter().zip(starts) {
        let mut changes = GroupChanges::new(call);
        let open = OpenGroup::find(call.db.slot(key).counted(), name)?;
        let mut open = open.ok_or_else(|| missing(key))?;
        let (log, group) = open.parts();
        if !is_eager && after.is_none() && log.after(group.progress.last_id).next().is_none() {
            continue;
        }
        let consumer;
        (consumer, changes.is_consumer_new) = open.attend(reader, now);
        // In Redis a read of history turns `CLAIM` off for the keys behind it too.
        request.min_idle = request.min_idle.filter(|_| after.is_none());
        let (log, group) = open.parts();
        let last_id = group.progress.last_id;
        let mut delivery =
            Delivery { request: &request, log, group, consumer, now, changes: &mut changes };
        let count = sections.add(call.reply, key, after.is_some(), |reply| match after {
            Some(after) => Ok(delivery.repeat(reply, after)),
            None => delivery.advance(reply),
        });
        if count == Ok(0) {
            retry_at = retry_at.into_iter().chain(delivery.next_claim()).min();
        }
        open.stream.count_changes(usize::from(count != Ok(0)));
        drop(open);
        changes.propagate(call, [key, name, reader], last_id);
        count?;
    }
    // A read of deleted entries counts as a change, but has nothing to repeat.
    call.db.propagate_nothing_else();
    if sections.close(call.reply) {
        return Ok(());
    } else if !request.blocks {
        return call.reply.null_array();
    }
    let wait = Wait::new(request.keys, Kind::Stream, request.deadline);
    let claims = request.min_idle.is_some();
    let wakes_without_key = call.has(feature::WAITERS_NOTICE_DELETION);
    call.block(Wait { wakes_without_key, claims, retry_at, ..wait })
}

/// The ID above which `XREADGROUP` reads the consumer's history, or none for new entries.
fn history_after(id: &[u8]) -> Outcome<Option<Id>> {
    match *id {
        [b'>'] => Ok(None),
        [sign @ (b'$' | b'+')] => Err(format!(
            "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the \
             history of this consumer by specifying a proper ID, or use the > ID to get new \
             messages. The {0} ID would just return an empty result set.",
            char::from(sign)
        )
        .into()),
        // In Redis the highest ID is another spelling of `>`.
        _ => Ok(Some(ids::exact(id)?).filter(|&id| id != Id::MAX)),
    }
}

/// A reply of keys and their entries: a map, or in RESP2 an array of pairs.
struct Sections {
    place: OpenArray,
    len: usize,
    /// It takes no key behind the first.
    is_single: bool,
}

impl Sections {
    fn open(call: &mut Call) -> Self {
        let is_single = call.woken_by.is_some() && !call.has(feature::WAITERS_READ_ALL_KEYS);
        Self { place: call.reply.open_array(), len: 0, is_single }
    }

    /// Adds `key` with the entries that `write` writes and counts, and gives that count.
    fn add(
        &mut self,
        reply: &mut Reply,
        key: &[u8],
        even_if_empty: bool,
        write: impl FnOnce(&mut Reply) -> Outcome<usize>,
    ) -> Outcome<usize> {
        if self.is_single && self.len > 0 {
            return Ok(0);
        }
        let start = reply.bytes().len();
        if !reply.is_resp3() {
            reply.array(2);
        }
        reply.put(key);
        let entries = reply.open_array();
        let count = write(reply)?;
        reply.close_array(entries, count);
        if count > 0 || even_if_empty {
            self.len += 1;
        } else {
            reply.truncate(start);
        }
        Ok(count)
    }

    /// Says whether there is a reply. If not, nothing has been written.
    fn close(self, reply: &mut Reply) -> bool {
        match self.len {
            0 => return false,
            len if reply.is_resp3() => reply.close_map(self.place, len),
            len => reply.close_array(self.place, len),
        }
        true
    }
}
