//! Removing what has expired: lazily when a key is looked for, and actively, soonest first.

use super::{Class, Database, Keyspace, Slot};
use crate::structures::dict::Keyed;
use crate::types::Entry;

impl Slot<'_> {
    /// Removes the key if it has expired, or else up to `limit` of its elements that have. Says
    /// how many things went.
    #[inline]
    pub(super) fn expire(&mut self, limit: usize) -> usize {
        let now = self.now();
        match self.entry() {
            Some(entry) if entry.has_expired(now) => self.expire_key(),
            Some(entry) if entry.element_deadline().is_some_and(|deadline| deadline <= now) => {
                self.expire_elements(limit)
            }
            _ => 0,
        }
    }

    #[cold]
    fn expire_key(&mut self) -> usize {
        self.take();
        self.keyspace.stats.expired_keys += 1;
        self.changed(Class::Expired, "expired");
        self.keyspace.propagate_own(1, |words| _ = words.add("DEL").add(self.key));
        1
    }

    #[cold]
    fn expire_elements(&mut self, limit: usize) -> usize {
        let (now, before) = (self.now(), self.marks());
        let Some(value) = self.entry_mut().and_then(Entry::object_mut) else { return 0 };
        let (names, left) = value.expire_elements(now, limit);
        let expired = names.len();
        self.remark(before);
        self.keyspace.stats.expired_fields += expired as u64;
        self.changed(Class::Hash, "hexpired");
        self.keyspace.notices.add_fields(names.iter().map(Vec::as_slice));
        if left == 0 {
            self.delete();
        }
        expired
    }
}

impl Entry {
    #[inline]
    pub(crate) fn has_expired(&self, now: i64) -> bool {
        self.deadline().is_some_and(|deadline| deadline <= now)
    }
}

impl Database {
    fn next_deadline(&self) -> Option<i64> {
        [&self.deadlines, &self.element_deadlines]
            .into_iter()
            .filter_map(|index| Some(index.first()?.deadline))
            .min()
    }

    /// The key that has the soonest deadline, of its own or of an element.
    fn next_due(&self) -> Option<&Entry> {
        let soonest = self.next_deadline()?;
        match self.deadlines.first().filter(|mark| mark.deadline == soonest) {
            Some(mark) => self.marked(mark),
            None => self.element_marked(self.element_deadlines.first()?),
        }
    }
}

impl Keyspace {
    /// When the next key or element expires.
    pub(crate) fn next_deadline(&self) -> Option<i64> {
        self.databases.iter().filter_map(Database::next_deadline).min()
    }

    /// Removes up to `limit` expired keys and elements from each database.
    pub(crate) fn expire_due(&mut self, limit: usize) {
        for index in 0..self.databases.len() {
            self.within(index, |keyspace| keyspace.expire_due_in_selected(limit));
        }
    }

    /// Removes up to `limit` expired keys and elements from the selected database.
    pub(crate) fn expire_due_in_selected(&mut self, mut limit: usize) {
        let mut key = Vec::new();
        while limit > 0
            && self.database().next_deadline().is_some_and(|deadline| deadline <= self.now)
        {
            let Some(entry) = self.database().next_due() else { return };
            entry.key().clone_into(&mut key);
            limit = limit.saturating_sub(Slot::find_even_expired(self, &key).expire(limit).max(1));
        }
    }
}
