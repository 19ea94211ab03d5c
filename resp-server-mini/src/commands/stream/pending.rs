//! Listing, acknowledging and releasing the entries that a group has delivered.

use either::Either;

use super::{OpenGroup, ids, no_key_or_group};
use crate::commands::Reply;
use crate::commands::prelude::*;
use crate::types::stream::{Group, Id, Pending, Stream};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("xack", xack), Command::new("xnack", xnack), Command::new("xpending", xpending)];

fn xack(call: &mut Call, mut args: Args) -> Outcome {
    let [key, group] = args.take()?;
    let Some(mut open) = OpenGroup::find(call.db.slot(key).counted(), group)? else {
        return call.reply.send(0_i64);
    };
    let (_, group) = open.parts();
    let count = ids::all_exact(args.rest())?.iter().filter(|&&id| group.acknowledge(id)).count();
    open.stream.count_changes(count);
    call.reply.send(count)
}

struct Release<'a> {
    targets: &'a [&'a [u8]],
    /// The new number of deliveries, if it does not follow from the old one.
    deliveries: Option<i64>,
    /// Whether the last delivery is not to count.
    is_silent: bool,
    is_forced: bool,
}

impl<'a> Release<'a> {
    fn parse(mut args: Args<'a>) -> Outcome<Self> {
        const BAD_COUNT: Error = Error::new("ERR numids must be a positive integer");
        const TOO_FEW: Error = Error::new("ERR number of IDs doesn't match numids");
        let (is_silent, mut deliveries) = match args.keyword().as_deref() {
            Some("SILENT") => (true, None),
            Some("FAIL") => (false, None),
            Some("FATAL") => (false, Some(i64::MAX)),
            _ => return Err(Error::new("ERR mode must be SILENT, FAIL, or FATAL")),
        };
        let (mut targets, mut is_forced) = (None, false);
        while let Some(option) = args.keyword() {
            match &*option {
                "IDS" if !args.is_empty() => {
                    let count = args.next()?.int_within_or(1..=i32::MAX.into(), BAD_COUNT)?;
                    targets = Some(args.several(count as usize).ok_or(TOO_FEW)?);
                }
                "RETRYCOUNT" if !args.is_empty() => match args.int()? {
                    ..0 => return Err(Error::new("ERR Invalid RETRYCOUNT value, must be >= 0")),
                    count => deliveries = Some(count),
                },
                "FORCE" => is_forced = true,
                _ => {
                    return Err(Error::quoting(
                        "ERR Unrecognized XNACK option '",
                        option.sent,
                        "'",
                    ));
                }
            }
        }
        let targets = targets.ok_or(Error::new("ERR syntax error, expected IDS keyword"))?;
        Ok(Self { targets, deliveries, is_silent, is_forced })
    }
}

fn xnack(call: &mut Call, mut args: Args) -> Outcome {
    let [key, name] = args.take()?;
    let open = OpenGroup::find(call.db.slot(key), name)?;
    let mut open = open.ok_or_else(|| no_key_or_group(key, name))?;
    let Release { targets, deliveries, is_silent, is_forced } = Release::parse(args)?;
    let (log, group) = open.parts();
    let mut count = 0_usize;
    for id in ids::all_exact(targets)? {
        let so_far = match group.pending(id) {
            Some(pending) => (pending.deliveries - i64::from(is_silent)).max(0),
            None if is_forced && log.get(id).is_some() => 0,
            None => continue,
        };
        let deliveries = deliveries.unwrap_or(so_far);
        group.assign(id, Pending { owner: None, delivered_at: 0, deliveries });
        count += 1;
    }
    open.stream.count_changes(count);
    if count > 0 {
        open.stream.wake_waiters();
    }
    call.reply.send(count)
}

/// Which pending entries to list.
struct Query<'a> {
    min_idle: i64,
    start: Id,
    end: Id,
    count: usize,
    consumer: Option<&'a [u8]>,
}

impl<'a> Query<'a> {
    /// Like Redis, it passes over up to two arguments behind the consumer.
    fn parse(mut args: Args<'a>) -> Outcome<Self> {
        if !(3..=6).contains(&args.len()) {
            return Err(Error::SYNTAX);
        }
        let min_idle = if args.flag("IDLE") { args.int()? } else { 0 };
        let ([start, end], count) = (args.take()?, args.int()?.max(0) as usize);
        let (start, end) = (ids::start(start)?, ids::end(end)?);
        Ok(Self { min_idle, start, end, count, consumer: args.optional() })
    }

    fn list(&self, reply: &mut Reply, group: &Group, now: i64) {
        let candidates = match self.consumer.map(|name| group.consumers().get(name)) {
            None => Either::Left(group.pending_from(self.start)),
            Some(Some(consumer)) => Either::Right(group.owned_from(consumer, self.start)),
            Some(None) => return reply.array(0),
        };
        let within = candidates.take_while(|&(id, _)| id <= self.end);
        let found = within.filter(|(_, pending)| pending.is_idle_for(self.min_idle, now));
        reply.put_all(found.take(self.count).map(|(id, pending)| {
            let idle = pending.owner.map_or(-1, |_| pending.idle(now));
            (id, group.owner_name(pending), idle, pending.deliveries)
        }));
    }
}

fn xpending(call: &mut Call, mut args: Args) -> Outcome {
    let ([key, name], now) = (args.take()?, call.db.now());
    let query = (!args.is_empty()).then(|| Query::parse(args)).transpose()?;
    let group = call.db.read::<Stream>(key)?.and_then(|stream| stream.groups.get(name));
    let group = group.ok_or_else(|| no_key_or_group(key, name))?;
    if let Some(query) = query {
        query.list(call.reply, group, now);
        return Ok(());
    }
    let (lowest, highest) = group.pending_span().unzip();
    call.reply.array(4);
    call.reply.put(group.pending_len());
    call.reply.put(lowest);
    call.reply.put(highest);
    if lowest.is_none() {
        return call.reply.null_array();
    }
    let owners = group.consumers().sorted().into_iter().filter(|(_, it)| it.pending_len() > 0);
    call.reply.put_all(owners.map(|(name, it)| (name, Element::Int(it.pending_len() as i64))));
    Ok(())
}
