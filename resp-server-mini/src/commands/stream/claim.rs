//! Moving pending entries to another consumer.

use super::effects::GroupChanges;
use super::{OpenGroup, ids, no_key_or_group};
use crate::commands::Reply;
use crate::commands::prelude::*;
use crate::structures::roster::Handle;
use crate::types::stream::{Entry, Group, Id, Log, Pending};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("xclaim", xclaim), Command::new("xautoclaim", xautoclaim)];

/// How many pending entries `XAUTOCLAIM` looks at, for each one that it may claim.
const ATTEMPTS: usize = 10;

/// The terms on which entries are claimed.
struct Claim<'a> {
    claimant: &'a [u8],
    changes: GroupChanges,
    now: i64,
    min_idle: i64,
    delivered_at: i64,
    /// The new number of deliveries, if it does not follow from the old one.
    deliveries: Option<i64>,
    is_just_id: bool,
    is_eager: bool,
    /// Redis 7 stopped handing on entries that have been deleted.
    drops_deleted: bool,
}

impl<'a> Claim<'a> {
    fn new(call: &Call, claimant: &'a [u8]) -> Self {
        let (now, drops_deleted) = (call.db.now(), call.has(feature::CLAIMS_DROP_DELETED));
        Self {
            claimant,
            changes: GroupChanges::new(call),
            now,
            min_idle: 0,
            delivered_at: now,
            deliveries: None,
            is_just_id: false,
            is_eager: call.has(feature::EAGER_CONSUMERS),
            drops_deleted,
        }
    }

    /// Gives `consumer` an entry that has been delivered `so_far` times.
    fn transfer(&mut self, group: &mut Group, consumer: Option<Handle>, id: Id, so_far: i64) {
        let consumer = consumer.expect("`attend` has seen that there is something to claim");
        let deliveries =
            self.deliveries.unwrap_or(so_far.saturating_add((!self.is_just_id).into()));
        let pending =
            Pending { owner: Some(consumer), delivered_at: self.delivered_at, deliveries };
        group.assign(id, pending);
        group.consumer_mut(consumer).active_at = Some(self.now);
        self.changes.claim(id, pending, self.claimant);
    }

    /// Drops a pending entry that is no longer in the stream.
    fn drop_deleted(&mut self, group: &mut Group, id: Id) {
        let Some(pending) = group.pending(id) else { return };
        let owner = pending.owner.map_or(self.claimant, |_| group.owner_name(pending));
        self.changes.claim(id, pending, owner);
        group.acknowledge(id);
    }

    /// Redis 6.2 makes the consumer only if it `gets_any` entry.
    fn attend(
        &mut self,
        open: &mut OpenGroup,
        gets_any: impl FnOnce(&Log, &Group) -> bool,
    ) -> Option<Handle> {
        let (log, group) = open.parts();
        if !self.is_eager && !gets_any(log, group) {
            return None;
        }
        let consumer;
        (consumer, self.changes.is_consumer_new) = open.attend(self.claimant, self.now);
        Some(consumer)
    }

    fn put(&self, reply: &mut Reply, id: Id, entry: Option<Entry<'_>>) {
        if self.is_just_id { reply.put(id) } else { reply.put(entry) }
    }
}

fn number(args: &mut Args, what: &str, command: &str) -> Outcome<i64> {
    args.next()?.int().map_err(|_| format!("ERR Invalid {what} argument for {command}").into())
}

fn xclaim(call: &mut Call, mut args: Args) -> Outcome {
    let names @ [key, name, consumer] = args.take()?;
    let mut claim = Claim::new(call, consumer);
    let open = OpenGroup::find(call.db.slot(key).counted(), name)?;
    let mut open = open.ok_or_else(|| no_key_or_group(key, name))?;
    claim.min_idle = number(&mut args, "min-idle-time", "XCLAIM")?;
    let targets: Vec<Id> = args.rest().iter().map_while(|text| ids::exact(text).ok()).collect();
    args.several(targets.len());

    let (now, mut is_forced, mut last_id) = (claim.now, false, Id::ZERO);
    while let Some(option) = args.keyword() {
        let has_value = !args.is_empty();
        let mut value = || number(&mut args, &format!("{} option", &*option), "XCLAIM");
        match &*option {
            "FORCE" => is_forced = true,
            "JUSTID" => claim.is_just_id = true,
            "IDLE" if has_value => claim.delivered_at = now.saturating_sub(value()?),
            "TIME" if has_value => claim.delivered_at = value()?,
            "RETRYCOUNT" if has_value => claim.deliveries = Some(value()?).filter(|&it| it >= 0),
            "LASTID" if has_value => last_id = ids::exact(args.next()?)?,
            _ => return Err(Error::quoting("ERR Unrecognized XCLAIM option '", option.sent, "'")),
        }
    }
    if !(0..=now).contains(&claim.delivered_at) {
        claim.delivered_at = now;
    }

    let min_idle = claim.min_idle;
    let consumer = claim.attend(&mut open, |log, group| {
        let is_forced = |id| is_forced && log.get(id).is_some();
        targets
            .iter()
            .any(|&id| group.pending(id).map_or(is_forced(id), |it| it.is_idle_for(min_idle, now)))
    });
    let (log, group) = open.parts();
    let has_moved = last_id > group.progress.last_id;
    group.progress.last_id = group.progress.last_id.max(last_id);
    let (progress, mut changes) = (group.progress, usize::from(has_moved));
    let (array, mut claimed) = (call.reply.open_array(), 0);
    for id in targets {
        let entry = log.get(id);
        let so_far = match group.pending(id) {
            Some(_) if entry.is_none() && claim.drops_deleted => {
                claim.drop_deleted(group, id);
                changes += 1;
                continue;
            }
            Some(pending) if pending.is_idle_for(claim.min_idle, now) => pending.deliveries,
            None if is_forced && entry.is_some() => 1,
            _ => continue,
        };
        claim.transfer(group, consumer, id, so_far);
        claim.put(call.reply, id, entry);
        claimed += 1;
    }
    call.reply.close_array(array, claimed);
    if has_moved {
        claim.changes.advance(progress, 0, log);
    }
    open.stream.count_changes(changes + claimed);
    // An entry may now be idle sooner than a reader with `CLAIM` expects.
    if claimed > 0 {
        open.stream.wake_claimers();
    }
    drop(open);
    claim.changes.propagate(call, names, progress.last_id);
    Ok(())
}

fn xautoclaim(call: &mut Call, mut args: Args) -> Outcome {
    const BAD_COUNT: Error = Error::new("ERR COUNT must be > 0");
    const MAX_COUNT: i64 = i64::MAX / 16;
    let names @ [key, name, consumer] = args.take()?;
    let mut claim = Claim::new(call, consumer);
    claim.min_idle = number(&mut args, "min-idle-time", "XAUTOCLAIM")?;
    let (start, mut count) = (ids::start(args.next()?)?, 100);
    while let Some(option) = args.keyword() {
        match &*option {
            "COUNT" => count = args.next()?.int_within_or(1..=MAX_COUNT, BAD_COUNT)? as usize,
            "JUSTID" => claim.is_just_id = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    let open = OpenGroup::find(call.db.slot(key).counted(), name)?;
    let mut open = open.ok_or_else(|| no_key_or_group(key, name))?;
    let (min_idle, now, attempts) = (claim.min_idle, claim.now, count.saturating_mul(ATTEMPTS));
    let consumer = claim.attend(&mut open, |_, group| {
        group.pending_from(start).take(attempts).any(|(_, it)| it.is_idle_for(min_idle, now))
    });
    let (log, group) = open.parts();

    let (mut claimed, mut deleted) = (Vec::new(), Vec::new());
    let mut candidates = group.pending_from(start);
    for (id, pending) in candidates.by_ref().take(attempts) {
        let entry = log.get(id);
        if entry.is_none() && claim.drops_deleted {
            deleted.push(id);
        } else if pending.is_idle_for(claim.min_idle, claim.now) {
            claimed.push((id, pending.deliveries, entry));
        }
        if claimed.len() + deleted.len() == count {
            break;
        }
    }
    call.reply.array(2 + usize::from(claim.drops_deleted));
    call.reply.put(candidates.next().map_or(Id::ZERO, |(id, _)| id));
    drop(candidates);

    let changes = claimed.len() + deleted.len();
    call.reply.array(claimed.len());
    // Effects come in the order of the IDs.
    let mut to_drop = deleted.iter().copied().peekable();
    for (id, so_far, entry) in claimed {
        while let Some(earlier) = to_drop.next_if(|&other| other < id) {
            claim.drop_deleted(group, earlier);
        }
        claim.transfer(group, consumer, id, so_far);
        claim.put(call.reply, id, entry);
    }
    to_drop.for_each(|id| claim.drop_deleted(group, id));
    let last_id = group.progress.last_id;
    open.stream.count_changes(changes);
    drop(open);
    claim.changes.propagate(call, names, last_id);
    if claim.drops_deleted { call.reply.list(deleted) } else { Ok(()) }
}
