//! A collection that is open for writing.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::database::Marks;
use super::{Class, Slot, Words, WrongType};
use crate::types::{Encodings, Entry, Stored};

/// Derefs to the collection. The command calls [`Self::changed`] once it has written. When the
/// writer is dropped, a collection that is left empty is deleted and that is reported.
pub(crate) struct Writer<'a, T: Stored> {
    slot: Slot<'a>,
    marks_before: Marks,
    /// The key was made for this writer, and no change has been reported yet.
    is_tentative: bool,
    collection: PhantomData<T>,
}

impl<'a, T: Stored> Writer<'a, T> {
    #[inline]
    pub(crate) fn open(slot: Slot<'a>) -> Result<Option<Self>, WrongType> {
        slot.exists().then(|| Self::new(slot, false)).transpose()
    }

    #[inline(always)]
    pub(super) fn open_or_create(
        mut slot: Slot<'a>,
        encodings: &Encodings,
    ) -> Result<Self, WrongType> {
        let is_missing = !slot.exists();
        if is_missing {
            slot.create(Entry::new(slot.key, None, T::new(encodings).into_value()));
        }
        Self::new(slot, is_missing)
    }

    #[inline(always)]
    fn new(slot: Slot<'a>, is_tentative: bool) -> Result<Self, WrongType> {
        let entry = slot.entry().filter(|entry| entry.kind() == T::KIND).ok_or(WrongType)?;
        Ok(Self { marks_before: Marks::of(entry), slot, is_tentative, collection: PhantomData })
    }

    /// Whether the key was missing until this writer made it.
    pub(crate) fn is_new(&self) -> bool {
        self.is_tentative
    }

    /// Reports a write, under the name that keyspace events give it.
    #[inline]
    pub(crate) fn changed(&mut self, event: &'static str) {
        self.confirm();
        self.slot.changed(T::KIND.into(), event);
    }

    /// Reports a write to `count` elements. Each counts as a change for the `save` rules.
    #[inline]
    pub(crate) fn changed_elements(&mut self, event: &'static str, count: usize) {
        let changes = self.slot.keyspace.changes + count as u64;
        self.changed(event);
        self.slot.keyspace.changes = changes;
    }

    /// Reports a write to these fields of a hash, unless there are none.
    #[inline]
    pub(crate) fn changed_fields<'f>(
        &mut self,
        event: &'static str,
        names: impl IntoIterator<Item = &'f [u8], IntoIter: ExactSizeIterator>,
    ) {
        let names = names.into_iter();
        if names.len() > 0 {
            self.changed_elements(event, names.len());
            self.slot.keyspace.notices.add_fields(names);
        }
    }

    /// Reports a write that breaks no `WATCH` and wakes nobody, such as one to a stream's groups.
    pub(crate) fn amended(&mut self, event: &'static str) {
        self.count_changes(1);
        self.slot.announce(T::KIND.into(), event);
    }

    /// See [`Slot::propagate`].
    #[inline]
    pub(crate) fn propagate(&mut self, name: &str, write: impl FnOnce(&mut Words)) {
        self.slot.propagate(name, write);
    }

    /// Counts writes that matter only to the next snapshot and to the effect log.
    pub(crate) fn count_changes(&mut self, count: usize) {
        self.slot.keyspace.changes += count as u64;
    }

    /// Has the clients that wait for the key run their commands again.
    pub(crate) fn wake_waiters(&mut self) {
        self.slot.announce(Class::Silent, "");
    }

    /// The same, but only for a stream's readers that wait with `CLAIM`.
    pub(crate) fn wake_claimers(&mut self) {
        self.slot.announce(Class::Claimable, "");
    }

    #[inline]
    fn confirm(&mut self) {
        if std::mem::take(&mut self.is_tentative) {
            self.slot.announce(Class::New, "new");
        }
    }
}

impl<T: Stored> Deref for Writer<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.slot.entry().and_then(Entry::collection).expect("the type was checked on opening")
    }
}

impl<T: Stored> DerefMut for Writer<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        let value = self.slot.entry_mut().and_then(Entry::object_mut);
        value.and_then(T::from_value_mut).expect("the type was checked on opening")
    }
}

impl<T: Stored> Drop for Writer<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let Some(entry) = self.slot.entry() else { return };
        let is_empty = T::VANISHES_WHEN_EMPTY && entry.collection().map(T::len) == Some(0);
        if Marks::of(entry) != self.marks_before {
            self.slot.remark(self.marks_before);
        }
        if self.is_tentative {
            self.slot.take();
        } else if is_empty {
            self.slot.delete();
            // The write that emptied it has been counted.
            self.slot.keyspace.changes -= 1;
        }
    }
}
