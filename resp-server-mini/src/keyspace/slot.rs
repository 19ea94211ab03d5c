//! The place of one key, found once and then read and written with no further lookup.

use super::database::Marks;
use super::{Access, Class, Keyspace, Removal, WrongType};
use crate::structures::dict::{Hash, Place};
use crate::structures::element::Element;
use crate::structures::raw_string::RawString;
use crate::types::{Entry, Kind, NewValue, string};

/// What a write does to a key's deadline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Expiry {
    Keep,
    Never,
    At(i64),
}

/// A key that may or may not exist. Its methods keep the deadline indexes right. The command
/// names its write with [`Self::changed`], unless a method says that it does so itself.
pub(crate) struct Slot<'a> {
    pub(super) keyspace: &'a mut Keyspace,
    pub(super) key: &'a [u8],
    hash: Hash,
    place: Option<Place>,
}

impl<'a> Slot<'a> {
    // A slot that a call returns is copied at once, which stalls the processor. So the functions
    // that make one are inlined, and the search is not.
    #[inline(always)]
    pub(super) fn find(keyspace: &'a mut Keyspace, key: &'a [u8]) -> Self {
        let mut slot = Self::find_even_expired(keyspace, key);
        let database = slot.keyspace.database();
        if database.deadlines.len() + database.element_deadlines.len() > 0 {
            // On a copy, so that the slot itself can stay in registers.
            let mut copy = Slot { keyspace: &mut *slot.keyspace, ..slot };
            copy.expire(usize::MAX);
            slot.place = copy.place;
        }
        slot
    }

    #[inline(always)]
    pub(super) fn find_even_expired(keyspace: &'a mut Keyspace, key: &'a [u8]) -> Self {
        let database = keyspace.database_mut();
        let hash = database.hash(key);
        let place = database.keys.locate(hash, key);
        Self { keyspace, key, hash, place }
    }

    /// Notes a use of the key, for eviction.
    #[inline(always)]
    pub(super) fn used(self) -> Self {
        if let Some(place) = self.place {
            self.keyspace.note_use(place);
        }
        self
    }

    /// Counts a read: a hit or a miss.
    #[inline(always)]
    pub(crate) fn counted(self) -> Self {
        if self.exists() {
            self.keyspace.stats.hits += 1;
        } else {
            self.keyspace.stats.misses += 1;
            self.keyspace.announce(self.key, Class::Miss, "keymiss");
        }
        self
    }

    #[inline]
    pub(crate) fn now(&self) -> i64 {
        self.keyspace.now
    }

    #[inline]
    pub(crate) fn exists(&self) -> bool {
        self.place.is_some()
    }

    #[inline]
    pub(crate) fn entry(&self) -> Option<&Entry> {
        self.place.map(|place| self.keyspace.database().keys.at(place))
    }

    #[inline]
    pub(crate) fn into_entry(self) -> Option<&'a Entry> {
        self.place.map(|place| self.keyspace.database().keys.at(place))
    }

    /// Whoever changes a deadline through this calls [`Self::remark`].
    #[inline]
    pub(super) fn entry_mut(&mut self) -> Option<&mut Entry> {
        self.place.map(|place| self.keyspace.database_mut().keys.at_mut(place))
    }

    #[inline]
    pub(super) fn marks(&self) -> Marks {
        self.entry().map_or_else(Marks::default, Marks::of)
    }

    #[inline]
    pub(super) fn remark(&mut self, before: Marks) {
        let after = self.marks();
        self.keyspace.database_mut().remark(self.hash, before, after);
    }

    #[inline]
    pub(crate) fn string(&self) -> Result<Option<Element<'_>>, WrongType> {
        self.entry().map(|entry| entry.string().ok_or(WrongType)).transpose()
    }

    /// The same, in a form that a reply can share.
    #[inline(always)]
    pub(crate) fn whole_string(&self) -> Result<Option<string::Whole<'_>>, WrongType> {
        self.entry().map(|entry| entry.whole_string().ok_or(WrongType)).transpose()
    }

    /// The string, to change in place, padded with zeros to at least `len`. A missing key is made.
    pub(crate) fn string_mut(&mut self, len: usize) -> Result<&mut RawString, WrongType> {
        if !self.exists() {
            let mut zeros = RawString::with_capacity(len);
            zeros.resize(len);
            self.put(string::raw(zeros), Expiry::Never);
        }
        let string = self.entry_mut().and_then(Entry::raw_string_mut).ok_or(WrongType)?;
        string.resize(len.max(string.len()));
        Ok(string)
    }

    /// An argument as a value. A large one keeps the buffer that it was read into, if it can.
    #[inline]
    pub(crate) fn new_string<'v>(&self, argument: &'v [u8]) -> NewValue<'v> {
        let request = self.keyspace.large_request.as_ref();
        match request.and_then(|request| request.share_most(argument)) {
            Some(bytes) => string::raw(bytes.into()),
            None => string::encode(argument),
        }
    }

    /// Gives the key a value that follows from its old one, as `INCR` does, or makes the key.
    #[inline]
    pub(crate) fn put(&mut self, value: NewValue<'_>, expiry: Expiry) {
        let deadline = |old| match expiry {
            Expiry::Keep => old,
            Expiry::Never => None,
            Expiry::At(deadline) => Some(deadline),
        };
        if let Some(entry) = self.entry_mut() {
            let before = Marks::of(entry);
            entry.replace(deadline(entry.deadline()), value);
            let after = Marks::of(entry);
            self.keyspace.database_mut().remark(self.hash, before, after);
        } else {
            self.create(Entry::new(self.key, deadline(None), value));
            self.announce(Class::New, "new");
        }
    }

    /// Gives the key a whole new value, as `SET` does, or makes the key.
    #[inline]
    pub(crate) fn overwrite(&mut self, value: NewValue<'_>, expiry: Expiry) {
        let old_kind = self.entry().filter(|_| self.keyspace.notices.are_wanted()).map(Entry::kind);
        self.put(value, expiry);
        self.announce_overwriting(old_kind);
    }

    /// Puts a whole entry, which has this key, in place of any other. Gives that one's type, for
    /// [`Self::announce_overwriting`] once the command has reported its own event.
    pub(crate) fn insert(&mut self, entry: Entry) -> Option<Kind> {
        let old_kind = self.take().map(|old| old.kind());
        self.add(entry);
        self.announce(Class::New, "new");
        old_kind
    }

    #[inline]
    pub(crate) fn announce_overwriting(&mut self, old_kind: Option<Kind>) {
        if old_kind.is_some() {
            self.announce(Class::Overwritten, "overwritten");
            if old_kind != self.entry().map(Entry::kind) {
                self.announce(Class::TypeChanged, "type_changed");
            }
        }
    }

    /// Makes the missing key, as one that is used for the first time.
    #[inline]
    pub(super) fn create(&mut self, mut entry: Entry) {
        entry.set_access(self.keyspace.access.fresh(self.now()));
        self.add(entry);
    }

    #[inline]
    pub(super) fn add(&mut self, entry: Entry) {
        let database = self.keyspace.database_mut();
        database.note_added(self.key);
        database.remark(self.hash, Marks::default(), Marks::of(&entry));
        self.place = Some(database.keys.insert_new(self.hash, entry));
    }

    pub(crate) fn set_deadline(&mut self, deadline: Option<i64>) {
        let before = self.marks();
        self.entry_mut().into_iter().for_each(|entry| entry.set_deadline(deadline));
        self.remark(before);
    }

    /// See [`Keyspace::has_passed`].
    pub(crate) fn has_passed(&self, deadline: i64) -> bool {
        self.keyspace.has_passed(deadline)
    }

    /// Sets the key's deadline and reports that. If it has passed, deletes the key, and reports and
    /// propagates that. Says whether the key stays.
    pub(crate) fn expire_at(&mut self, deadline: i64) -> bool {
        if !self.has_passed(deadline) {
            self.set_deadline(Some(deadline));
            self.changed(Class::Generic, "expire");
        } else if self.delete() {
            self.propagate_removal(Removal::Expiry);
        }
        self.exists()
    }

    /// See [`Keyspace::count_change`].
    pub(crate) fn count_change(&mut self) {
        self.keyspace.count_change();
    }

    /// Removes the key's deadline and reports that. Says whether it had one.
    pub(crate) fn persist(&mut self) -> bool {
        let had_deadline = self.entry().and_then(Entry::deadline).is_some();
        if had_deadline {
            self.set_deadline(None);
            self.changed(Class::Generic, "persist");
        }
        had_deadline
    }

    /// Takes the key out of the database.
    pub(crate) fn take(&mut self) -> Option<Entry> {
        let database = self.keyspace.database_mut();
        let entry = database.keys.remove_at(self.place.take()?);
        database.note_removed(self.key);
        database.remark(self.hash, Marks::of(&entry), Marks::default());
        Some(entry)
    }

    /// Deletes the key and reports that. Says whether it existed.
    pub(crate) fn delete(&mut self) -> bool {
        let existed = self.take().is_some();
        if existed {
            self.changed(Class::Generic, "del");
        }
        existed
    }

    /// See [`Keyspace::changed`].
    #[inline]
    pub(crate) fn changed(&mut self, class: Class, event: &'static str) {
        if self.keyspace.access.by_modification {
            let word = Access::used_at(self.now());
            self.entry_mut().into_iter().for_each(|entry| entry.set_access(word));
        }
        self.keyspace.record_change(self.key, class, event);
    }

    /// See [`Keyspace::announce`].
    #[inline]
    pub(crate) fn announce(&mut self, class: Class, event: &'static str) {
        self.keyspace.announce(self.key, class, event);
    }
}
