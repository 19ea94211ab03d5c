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
    Command::new("xread", -4, READONLY | BLOCKING, xread).found_keys(find_keys),
    Command::new("xreadgroup", -7, WRITE | BLOCKING, xreadgroup).found_keys(find_keys),
];

fn xread(call: &mut Call, args: Args) -> Outcome {
    let (request, is_modern) = (Request::parse(call, args, false)?, call.is_modern());
    let mut starts = Vec::with_capacity(request.keys.len());
    for (key, id) in request.keys.iter().zip(request.ids) {
        let log = call.db.read::<Stream>(key)?.map(|stream| &stream.log);
        starts.push(read_after(id, log, is_modern)?);
    }
    let mut sections = Sections::open(call.reply);
    for (key, &after) in request.keys.iter().zip(&starts) {
        let Some(stream) = call.db.read::<Stream>(key)? else { continue };
        sections.add(call.reply, key, false, |reply| {
            Ok(stream.log.after(after).take(request.count).map(|entry| reply.put(entry)).count())
        })?;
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
fn read_after(id: &[u8], log: Option<&Log>, is_modern: bool) -> Outcome<Id> {
    match id {
        b"$" => Ok(log.map_or(Id::ZERO, |log| log.history.last_id)),
        b"+" if is_modern => Ok(log.and_then(|log| log.last()?.id.previous()).unwrap_or_default()),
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
    let (mut sections, mut retry_at) = (Sections::open(call.reply), None);
    for (key, after) in request.keys.iter().zip(starts) {
        let mut changes = GroupChanges::new(call);
        let open = OpenGroup::find(call.db.slot(key).counted(), name)?;
        let mut open = open.ok_or_else(|| missing(key))?;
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
    call.block(Wait { wakes_without_key: true, claims, retry_at, ..wait })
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
}

impl Sections {
    fn open(reply: &mut Reply) -> Self {
        Self { place: reply.open_array(), len: 0 }
    }

    /// Adds `key` with the entries that `write` writes and counts, and gives that count.
    fn add(
        &mut self,
        reply: &mut Reply,
        key: &[u8],
        even_if_empty: bool,
        write: impl FnOnce(&mut Reply) -> Outcome<usize>,
    ) -> Outcome<usize> {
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
