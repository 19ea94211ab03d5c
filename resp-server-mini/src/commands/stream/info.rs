//! `XINFO`.

use super::{limit, no_group};
use crate::commands::Reply;
use crate::commands::prelude::*;
use crate::compat::Profiles;
use crate::keyspace::Writer;
use crate::structures::radix::Order;
use crate::types::stream::{Group, Id, Log, Stream};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("xinfo", malformed),
    Command::new("xinfo|consumers", consumers),
    Command::new("xinfo|groups", groups),
    Command::new("xinfo|stream", stream),
];

/// How many entries and pending entries `FULL` lists, unless it is told.
const DEFAULT_COUNT: i64 = 10;

/// How many fields a feature adds to a map: `count`, or none in a profile that lacks it.
fn fields_for(reply: &Reply, feature: Profiles, count: usize) -> usize {
    if reply.compat.has(feature) { count } else { 0 }
}

/// Redis 6.2 looks for the key before it finds a fault in the subcommand.
fn malformed(call: &mut Call, args: Args) -> Outcome {
    if let [_, key, ..] = args.rest() {
        call.db.read::<Stream>(key)?;
    }
    Err(Error::bad_subcommand(call.request))
}

fn consumers(call: &mut Call, mut args: Args) -> Outcome {
    let ([key, name], now) = (args.take()?, call.db.now());
    let has_activity = call.has(feature::CONSUMER_ACTIVITY);
    let stream = call.db.read::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    let group = stream.groups.get(name).ok_or_else(|| no_group(key, name))?;
    let (reply, since) = (&mut *call.reply, |time| now.saturating_sub(time).max(0));
    reply.array(group.consumers().len());
    for (name, consumer) in group.consumers().sorted() {
        reply.map(3 + usize::from(has_activity));
        reply.field("name", name);
        reply.field("pending", consumer.pending_len());
        reply.field("idle", since(consumer.seen_at));
        if has_activity {
            reply.field("inactive", consumer.active_at.map_or(-1, since));
        }
    }
    Ok(())
}

fn groups(call: &mut Call, mut args: Args) -> Outcome {
    let reply = &mut *call.reply;
    let stream = call.db.read::<Stream>(args.next()?)?.ok_or(Error::NO_SUCH_KEY)?;
    reply.array(stream.groups.len());
    for (name, group) in stream.groups.sorted() {
        reply.map(4 + fields_for(reply, feature::STREAM_HISTORY, 2));
        reply.field("name", name);
        reply.field("consumers", group.consumers().len());
        reply.field("pending", group.pending_len());
        put_progress(reply, group, &stream.log);
    }
    Ok(())
}

fn stream(call: &mut Call, mut args: Args) -> Outcome {
    let (now, reply) = (call.db.now(), &mut *call.reply);
    let slot = call.db.slot(args.next()?).counted();
    let mut stream = Writer::<Stream>::open(slot)?.ok_or(Error::NO_SUCH_KEY)?;
    let is_full = args.flag("FULL");
    let count = if is_full && args.len() == 2 && args.flag("COUNT") { args.int()? } else { -1 };
    let count = limit(if count < 0 { DEFAULT_COUNT } else { count });
    args.end().map_err(|_| Error::bad_subcommand(call.request))?;
    stream.receipts.expire(now);

    let log = &stream.log;
    let later = fields_for(reply, feature::STREAM_HISTORY, 3)
        + fields_for(reply, feature::IDEMPOTENT_PRODUCERS, 6);
    reply.map(later + if is_full { 6 } else { 7 });
    put_counts(reply, &stream);
    if is_full {
        reply.put("entries");
        reply.put_all(log.range(Id::ZERO..=Id::MAX, Order::Ascending).take(count));
        reply.put("groups");
        reply.array(stream.groups.len());
        for (name, group) in stream.groups.sorted() {
            let releases = fields_for(reply, feature::RELEASED_ENTRIES, 1);
            reply.map(5 + fields_for(reply, feature::STREAM_HISTORY, 2) + releases);
            reply.field("name", name);
            put_progress(reply, group, log);
            put_pending(reply, group, count);
            put_consumers(reply, group, count);
        }
    } else {
        reply.field("groups", stream.groups.len());
        reply.field("first-entry", log.first());
        reply.field("last-entry", log.last());
    }
    Ok(())
}

fn put_counts(reply: &mut Reply, stream: &Stream) {
    let (log, receipts) = (&stream.log, &stream.receipts);
    let (keys, nodes) = log.index_size();
    reply.field("length", log.len());
    reply.field("radix-tree-keys", keys);
    reply.field("radix-tree-nodes", nodes);
    reply.field("last-generated-id", log.history.last_id);
    if reply.compat.has(feature::STREAM_HISTORY) {
        reply.field("max-deleted-entry-id", log.history.max_deleted_id);
        reply.field("entries-added", log.history.entries_added);
        reply.field("recorded-first-entry-id", log.first_id());
    }
    if reply.compat.has(feature::IDEMPOTENT_PRODUCERS) {
        reply.field("idmp-duration", receipts.retention().seconds);
        reply.field("idmp-maxsize", receipts.retention().per_producer);
        reply.field("pids-tracked", receipts.producers().len());
        reply.field("iids-tracked", receipts.len());
        reply.field("iids-added", receipts.added);
        reply.field("iids-duplicates", receipts.duplicates);
    }
}

fn put_progress(reply: &mut Reply, group: &Group, log: &Log) {
    reply.field("last-delivered-id", group.progress.last_id);
    if reply.compat.has(feature::STREAM_HISTORY) {
        reply.field("entries-read", group.progress.entries_read);
        reply.field("lag", group.progress.lag(log, reply.compat));
    }
}

fn put_pending(reply: &mut Reply, group: &Group, count: usize) {
    reply.field("pel-count", group.pending_len());
    if reply.compat.has(feature::RELEASED_ENTRIES) {
        reply.field("nacked-count", group.released().count());
    }
    reply.put("pending");
    let pending = group.pending_from(Id::ZERO).take(count);
    reply.put_all(
        pending.map(|(id, it)| (id, group.owner_name(it), it.delivered_at, it.deliveries)),
    );
}

fn put_consumers(reply: &mut Reply, group: &Group, count: usize) {
    reply.put("consumers");
    reply.array(group.consumers().len());
    for (name, consumer) in group.consumers().sorted() {
        reply.map(4 + fields_for(reply, feature::CONSUMER_ACTIVITY, 1));
        reply.field("name", name);
        reply.field("seen-time", consumer.seen_at);
        if reply.compat.has(feature::CONSUMER_ACTIVITY) {
            reply.field("active-time", consumer.active_at.unwrap_or(-1));
        }
        reply.field("pel-count", consumer.pending_len());
        reply.put("pending");
        let pending = group.owned_from(consumer, Id::ZERO).take(count);
        reply.put_all(pending.map(|(id, it)| (id, it.delivered_at, it.deliveries)));
    }
}
