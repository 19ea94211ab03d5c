//! Removing what has expired: lazily when a key is looked for, and actively, soonest first.

use super::{Class, Database, Keyspace, Removal, Slot};
use crate::structures::dict::Keyed;
use crate::types::hash::{Hash, TakenField};
use crate::types::{Collection, Entry, Stored};

/// What becomes of the keys and fields that a command finds past their deadlines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Expired {
    Removed,
    /// They are taken out for the command, and put back by [`Keyspace::unhide`]. That is for reads
    /// on a replica or during a pause, which must leave the data as it is.
    Hidden,
    /// They count as live. That is for a command from a primary or from the append-only file: it
    /// met them alive when it first ran, and a later one removes them.
    Kept,
}

/// What has been taken out for the running command.
pub(super) enum Hidden {
    Key { database: usize, entry: Entry },
    Fields { database: usize, key: Vec<u8>, fields: Vec<TakenField> },
}

impl Slot<'_> {
    /// Removes the key if it has expired, or else up to `limit` of its elements that have. Says
    /// how many things went.
    #[inline(never)]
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
        match self.keyspace.expired {
            Expired::Removed => {}
            Expired::Hidden => return self.hide_key(),
            Expired::Kept => return 0,
        }
        self.take();
        self.keyspace.stats.expired_keys += 1;
        self.changed(Class::Expired, "expired");
        let name = self.keyspace.effects.lazy_free.command(Removal::Expiry);
        self.keyspace.propagate_own(1, |words| _ = words.add(name).add(self.key));
        1
    }

    #[cold]
    fn expire_elements(&mut self, limit: usize) -> usize {
        match self.keyspace.expired {
            Expired::Removed => {}
            Expired::Hidden => return self.hide_fields(),
            Expired::Kept => return 0,
        }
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
        self.keyspace.own_changes += 1 + u64::from(left == 0);
        for name in &names {
            self.keyspace.propagate_own(0, |words| _ = words.add("HDEL").add(self.key).add(name));
        }
        expired
    }

    fn hide_key(&mut self) -> usize {
        let (database, entry) = (self.keyspace.selected, self.take());
        self.keyspace.hidden.extend(entry.map(|entry| Hidden::Key { database, entry }));
        1
    }

    fn hide_fields(&mut self) -> usize {
        let now = self.now();
        let taken = self.edit_hash(|hash| (hash.take_expired(now), hash.len()));
        let Some((fields, left)) = taken else { return 0 };
        let (database, key, count) = (self.keyspace.selected, self.key.to_vec(), fields.len());
        self.keyspace.hidden.push(Hidden::Fields { database, key, fields });
        if left == 0 {
            self.hide_key();
        }
        count
    }

    fn edit_hash<R>(&mut self, edit: impl FnOnce(&mut Hash) -> R) -> Option<R> {
        let before = self.marks();
        let result = edit(Hash::from_value_mut(self.entry_mut()?.object_mut()?)?);
        self.remark(before);
        Some(result)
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
    /// Whether the running command is to treat `deadline` as over.
    #[inline]
    pub(crate) fn has_passed(&self, deadline: i64) -> bool {
        deadline <= self.now && self.expired != Expired::Kept
    }

    /// Puts back what [`Expired::Hidden`] has taken out.
    #[inline]
    pub(crate) fn unhide(&mut self) {
        while let Some(hidden) = self.hidden.pop() {
            self.put_back(hidden);
        }
    }

    #[cold]
    fn put_back(&mut self, hidden: Hidden) {
        match hidden {
            Hidden::Key { database, entry } => self.within(database, |keyspace| {
                Slot::find_even_expired(keyspace, &Vec::from(entry.key())).add(entry);
            }),
            Hidden::Fields { database, key, fields } => self.within(database, |keyspace| {
                Slot::find_even_expired(keyspace, &key).edit_hash(|hash| hash.put_back(&fields));
            }),
        }
    }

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
