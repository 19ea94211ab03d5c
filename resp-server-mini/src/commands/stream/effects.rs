//! The effects of reading and claiming in a group. Which entries move depends on the time, so
//! each is logged as an `XCLAIM` that spells out its new state.

use crate::commands::Call;
use crate::types::stream::{Id, Pending, Progress};

/// What one command has done to one group.
pub(super) struct GroupChanges {
    are_wanted: bool,
    pub(super) is_consumer_new: bool,
    /// Each with the name of its owner.
    claims: Vec<(Id, Pending, Vec<u8>)>,
    /// Where the group now stands, unless the claims carry all that has changed about that.
    pub(super) progress: Option<Progress>,
}

impl GroupChanges {
    pub(super) fn new(call: &Call) -> Self {
        let are_wanted = call.db.effects.are_wanted;
        Self { are_wanted, is_consumer_new: false, claims: Vec::new(), progress: None }
    }

    /// Notes the state of a pending entry. Claiming one that has been deleted drops it.
    pub(super) fn claim(&mut self, id: Id, pending: Pending, owner: &[u8]) {
        if self.are_wanted {
            self.claims.push((id, pending, owner.into()));
        }
    }

    pub(super) fn has_claims(&self) -> bool {
        !self.claims.is_empty()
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
        if let Some(Progress { last_id, entries_read }) = self.progress {
            let is_modern = call.is_modern();
            call.db.propagate(|words| {
                words.all(["XGROUP", "SETID"]).add(key).add(group).add(last_id.to_string());
                if is_modern {
                    words.add("ENTRIESREAD").int(entries_read.unwrap_or(-1));
                }
            });
        }
        if self.is_consumer_new && !self.claims.iter().any(|(_, _, owner)| owner == consumer) {
            call.db.propagate(|words| {
                words.all(["XGROUP", "CREATECONSUMER"]).all([key, group, consumer]);
            });
        }
    }
}
