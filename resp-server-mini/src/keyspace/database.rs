//! One numbered database: its keys, and the indexes of their deadlines.

use super::hash_slots::SlotIndex;
use crate::structures::deadlines::{Deadlines, Mark};
use crate::structures::dict::{Dict, Hash, Keyed};
use crate::types::Entry;

/// Chains moved in one turn of idle time: about 100 microseconds of work.
const IDLE_REHASH_STEPS: usize = 200;

pub(crate) struct Database {
    pub(super) keys: Dict<Entry>,
    /// A mark for each key that has a deadline.
    pub(super) deadlines: Deadlines,
    /// A mark for each key whose elements have deadlines, at the soonest of them.
    pub(super) element_deadlines: Deadlines,
    /// Where the next sample for eviction starts.
    pub(super) eviction_cursor: u64,
    pub(super) by_slot: SlotIndex,
    seed: u64,
}

/// The marks that one key should have.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Marks {
    key: Option<i64>,
    element: Option<i64>,
}

impl Marks {
    #[inline]
    pub(super) fn of(entry: &Entry) -> Self {
        Self { key: entry.deadline(), element: entry.element_deadline() }
    }
}

impl Database {
    pub(super) fn new(seed: u64) -> Self {
        let (deadlines, element_deadlines) = Default::default();
        Self {
            keys: Dict::new(seed),
            deadlines,
            element_deadlines,
            eviction_cursor: 0,
            by_slot: None,
            seed,
        }
    }

    #[inline]
    pub(crate) fn keys(&self) -> &Dict<Entry> {
        &self.keys
    }

    /// Out of line, since every command has a lookup inlined.
    #[inline(never)]
    pub(super) fn hash(&self, key: &[u8]) -> Hash {
        self.keys.hash(key)
    }

    pub(crate) fn deadlines(&self) -> &Deadlines {
        &self.deadlines
    }

    /// The key that has this mark in [`Self::deadlines`].
    pub(crate) fn marked(&self, mark: Mark) -> Option<&Entry> {
        self.keys.find(mark.hash, |entry| {
            entry.deadline() == Some(mark.deadline) && self.has_hash(entry, mark)
        })
    }

    /// The key that has this mark in the index of its elements' deadlines.
    pub(super) fn element_marked(&self, mark: Mark) -> Option<&Entry> {
        self.keys.find(mark.hash, |entry| {
            entry.element_deadline() == Some(mark.deadline) && self.has_hash(entry, mark)
        })
    }

    fn has_hash(&self, entry: &Entry, mark: Mark) -> bool {
        self.keys.hash(entry.key()) == mark.hash
    }

    /// How many keys have elements with deadlines.
    pub(crate) fn keys_with_element_deadlines(&self) -> usize {
        self.element_deadlines.len()
    }

    pub(super) fn clear(&mut self) {
        *self = Self::new(self.seed);
    }

    /// Brings the indexes up to date with a change to the key that has `hash`.
    #[inline]
    pub(super) fn remark(&mut self, hash: Hash, before: Marks, after: Marks) {
        if before != after {
            self.move_marks(hash, before, after);
        }
    }

    fn move_marks(&mut self, hash: Hash, before: Marks, after: Marks) {
        let replace = |index: &mut Deadlines, before: Option<i64>, after: Option<i64>| {
            if before != after {
                before.into_iter().for_each(|deadline| index.remove(Mark { deadline, hash }));
                after.into_iter().for_each(|deadline| index.insert(Mark { deadline, hash }));
            }
        };
        replace(&mut self.deadlines, before.key, after.key);
        replace(&mut self.element_deadlines, before.element, after.element);
    }

    /// Says whether a resize was under way.
    pub(super) fn rehash(&mut self) -> bool {
        let was_resizing = self.keys.is_resizing();
        if was_resizing {
            (0..IDLE_REHASH_STEPS).for_each(|_| self.keys.rehash_step());
        }
        was_resizing
    }

    /// Panics unless the invariants hold. Gives the bytes that the database takes.
    #[cfg(any(test, feature = "internals"))]
    pub(super) fn check(&self) -> usize {
        use crate::structures::heap::Samples;

        self.keys.check();
        self.keys.iter().filter_map(Entry::object).for_each(crate::types::Value::check);
        assert_eq!(self.keys.iter().filter_map(Entry::deadline).count(), self.deadlines.len());
        assert_eq!(
            self.keys.iter().filter_map(Entry::element_deadline).count(),
            self.element_deadlines.len()
        );
        assert!(self.deadlines.iter().all(|mark| self.marked(mark).is_some()));
        assert!(self.element_deadlines.iter().all(|mark| self.element_marked(mark).is_some()));
        let indexes = self.deadlines.heap_bytes() + self.element_deadlines.heap_bytes();
        indexes
            + self.keys.heap_bytes(Samples::ALL)
            + self.keys.iter().map(|entry| entry.memory_usage(Samples::ALL)).sum::<usize>()
    }
}
