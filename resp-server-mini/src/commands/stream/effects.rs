//! The effects of reading and claiming in a group. Which entries move depends on the time, so
//! each is logged as an `XCLAIM` that spells out its new state.

use crate::commands::Call;
use crate::compat::feature;
use crate::types::stream::{Id, Log, Pending, Progress};

/// What one command has done to one group.
pub(super) struct GroupChanges {
    are_wanted: bool,
    pub(super) is_consumer_new: bool,
    /// Each with the name of its owner.
    claims: Vec<(Id, Pending, Vec<u8>)>,
    movement: Option<Movement>,
}

/// How a group has moved on.
enum Movement {
    To(Progress),
    /// Past so many entries. It is for a group that was set to have read more than it had, and now
    /// counts more entries than were ever added, which `XGROUP SETID` would cap.
    By(usize),
}

impl GroupChanges {
    pub(super) fn new(call: &Call) -> Self {
        let are_wanted = call.db.effects.are_wanted;
        Self { are_wanted, is_consumer_new: false, claims: Vec::new(), movement: None }
    }

    /// Notes the state of a pending entry. Claiming one that has been deleted drops it.
    pub(super) fn claim(&mut self, id: Id, pending: Pending, owner: &[u8]) {
        if self.are_wanted {
            self.claims.push((id, pending, owner.into()));
        }
    }

    /// Notes that the group stands at `progress`, having read `count` new entries.
    pub(super) fn advance(&mut self, progress: Progress, count: usize, log: &Log) {
        let is_capped = progress.entries_read > Some(log.history.entries_added);
        // With no new entry, only the last ID has changed, and any claim carries that.
        if count > 0 || self.claims.is_empty() {
            self.movement =
                Some(if is_capped { Movement::By(count) } else { Movement::To(progress) });
        }
    }

    /// The claims raise the group's last ID to `last_id`.
    pub(super) fn propagate(
        self,
        call: &mut Call,
        [key, group, consumer]: [&[u8]; 3],
        last_id: Id,
    ) {
        for (id, pending, owner) in &self.claims {
            call.db.propagate(|words| {
                words.add("XCLAIM").add(key).add(group).add(owner).int(0).add(id.to_string());
                words.add("TIME").int(pending.delivered_at);
                words.add("RETRYCOUNT").int(pending.deliveries);
                words.all(["FORCE", "JUSTID", "LASTID"]).add(last_id.to_string());
            });
        }
        let has_history = call.has(feature::STREAM_HISTORY);
        match self.movement {
            None => {}
            Some(Movement::To(Progress { last_id, entries_read })) => call.db.propagate(|words| {
                words.all(["XGROUP", "SETID"]).add(key).add(group).add(last_id.to_string());
                if has_history {
                    words.add("ENTRIESREAD").int(entries_read.unwrap_or(-1));
                }
            }),
            Some(Movement::By(0)) => call.db.propagate(|words| {
                words.add("XCLAIM").all([key, group, consumer]).all(["0", "0-0", "LASTID"]);
                words.add(last_id.to_string());
            }),
            Some(Movement::By(count)) => call.db.propagate(|words| {
                words.all(["XREADGROUP", "GROUP"]).all([group, consumer]).all(["NOACK", "COUNT"]);
                words.int(count as i64).add("STREAMS").add(key).add(">");
            }),
        }
        if self.is_consumer_new && !self.claims.iter().any(|(_, _, owner)| owner == consumer) {
            call.db.propagate(|words| {
                words.all(["XGROUP", "CREATECONSUMER"]).all([key, group, consumer]);
            });
        }
    }
}
