//! What one stream gives a consumer in `XREADGROUP`.

use super::request::Request;
use crate::commands::Reply;
use crate::commands::prelude::*;
use crate::commands::stream::effects::GroupChanges;
use crate::commands::stream::ids::put_id_and_fields;
use crate::structures::roster::Handle;
use crate::types::stream::{Entry, Group, Id, Log, Pending};

pub(super) struct Delivery<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) log: &'a Log,
    pub(super) group: &'a mut Group,
    pub(super) consumer: Handle,
    pub(super) now: i64,
    pub(super) changes: &'a mut GroupChanges,
}

impl Delivery<'_> {
    /// Writes the consumer's own pending entries above `after`, and says how many.
    pub(super) fn repeat(&mut self, reply: &mut Reply, after: Id) -> usize {
        let consumer = &self.group.consumers()[self.consumer];
        let owned = after.next().into_iter().flat_map(|id| self.group.owned_from(consumer, id));
        let owned: Vec<_> = owned.take(self.request.count).collect();
        for &(id, pending) in &owned {
            if let Some(entry) = self.log.get(id) {
                reply.put(entry);
                self.assign(id, pending.deliveries);
            } else {
                reply.array(2);
                reply.put(id);
                reply.encoder().null_array();
            }
        }
        owned.len()
    }

    /// Writes the entries that can be claimed and then new ones, and says how many.
    pub(super) fn advance(&mut self, reply: &mut Reply) -> Outcome<usize> {
        let (log, mut progress) = (self.log, self.group.progress);
        let claimed = self.claim(reply);
        let (mut count, mut is_active) = (claimed, claimed > 0);
        for entry in log.after(progress.last_id).take(self.request.count - count) {
            progress.advance(entry.id, log);
            if !self.request.is_unacknowledged {
                self.assign(entry.id, 0);
                is_active = true;
            }
            match self.request.min_idle {
                Some(_) => put_with_history(reply, entry, 0, 0),
                None => reply.put(entry),
            }
            count += 1;
        }
        // Entries that the reply cannot carry are still to be delivered.
        reply.make_room(0)?;
        if count > claimed {
            self.group.progress = progress;
            self.changes.advance(progress, count - claimed, log);
        }
        if is_active {
            self.group.consumer_mut(self.consumer).active_at = Some(self.now);
        }
        Ok(count)
    }

    fn claim(&mut self, reply: &mut Reply) -> usize {
        // Not even an entry that `XNACK` released has been idle since before 1970.
        let Some(min_idle) = self.request.min_idle.filter(|&it| it <= self.now) else { return 0 };
        let (log, now) = (self.log, self.now);
        let idle = self.group.longest_idle().take_while(|(_, it)| it.is_idle_for(min_idle, now));
        let present = idle.filter_map(|(id, pending)| Some((log.get(id)?, pending)));
        let claimed: Vec<_> = present.take(self.request.count).collect();
        let count = claimed.len();
        for (entry, pending) in claimed {
            self.assign(entry.id, pending.deliveries);
            put_with_history(reply, entry, pending.idle(now), pending.deliveries);
        }
        count
    }

    /// When the next entry can be claimed, if none can be now.
    pub(super) fn next_claim(&self) -> Option<i64> {
        let min_idle = self.request.min_idle?;
        let mut pending = self.group.longest_idle().map(|(_, pending)| pending);
        pending.find(|it| !it.is_idle_for(min_idle, self.now))?.delivered_at.checked_add(min_idle)
    }

    fn assign(&mut self, id: Id, deliveries_so_far: i64) {
        let (owner, deliveries) = (Some(self.consumer), deliveries_so_far.saturating_add(1));
        let pending = Pending { owner, delivered_at: self.now, deliveries };
        self.group.assign(id, pending);
        self.changes.claim(id, pending, self.group.owner_name(pending));
    }
}

fn put_with_history(reply: &mut Reply, entry: Entry<'_>, idle: i64, deliveries: i64) {
    reply.array(4);
    put_id_and_fields(reply, entry);
    reply.put(idle);
    reply.put(deliveries);
}
