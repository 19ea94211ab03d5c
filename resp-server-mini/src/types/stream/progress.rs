//! How far a group has read, and how far behind that leaves it.
//!
//! Both are counts of entries that may be gone, so a deletion in the middle can make them unknown.

use super::{History, Id, Log};
use crate::Compat;
use crate::compat::feature;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Progress {
    /// Of the last entry delivered.
    pub(crate) last_id: Id,
    /// How many entries had been added up to that one.
    pub(crate) entries_read: Option<i64>,
}

impl Progress {
    /// Moves on to `id`, the next entry of `log`.
    pub(crate) fn advance(&mut self, id: Id, log: &Log) {
        let is_unbroken = self.last_id >= log.first_id() && !log.has_gap_from(self.last_id);
        match self.entries_read {
            Some(read) if is_unbroken => self.entries_read = Some(read.wrapping_add(1)),
            _ => self.entries_read = log.added_up_to(id),
        }
        self.last_id = id;
    }

    /// How many entries are still to be delivered.
    pub(crate) fn lag(&self, log: &Log, compat: Compat) -> Option<i64> {
        let History { max_deleted_id, entries_added, .. } = log.history;
        let knows_trimming = compat.has(feature::LAG_AFTER_TRIMMING);
        if entries_added == 0 || (knows_trimming && log.len() == 0) {
            return Some(0);
        } else if knows_trimming && self.last_id.max(max_deleted_id) < log.first_id() {
            return Some(log.len() as i64);
        }
        let read = self.entries_read.filter(|_| log.len() == 0 || !log.has_gap_from(self.last_id));
        Some(entries_added.wrapping_sub(read.or_else(|| log.added_up_to(self.last_id))?))
    }
}

impl Log {
    /// Whether an entry at or above `id` has been deleted.
    fn has_gap_from(&self, id: Id) -> bool {
        self.history.max_deleted_id != Id::ZERO && id <= self.history.max_deleted_id
    }

    /// How many entries had been added up to `id`, if that can be told without counting.
    pub(crate) fn added_up_to(&self, id: Id) -> Option<i64> {
        let History { last_id, max_deleted_id, entries_added } = self.history;
        if entries_added == 0 || (self.len() == 0 && id <= last_id) {
            Some(entries_added)
        } else if id > last_id || (id != Id::ZERO && id < max_deleted_id) {
            None
        } else if id == last_id {
            Some(entries_added)
        } else if id <= self.first_id() && !self.has_gap_from(self.first_id()) {
            let trimmed = entries_added.wrapping_sub(self.len() as i64);
            Some(trimmed.wrapping_add((id == self.first_id()).into()))
        } else {
            None
        }
    }
}
