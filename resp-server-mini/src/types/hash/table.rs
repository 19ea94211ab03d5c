//! A large hash: a dict of fields, and an index of those that have a deadline.

use crate::structures::deadlines::{Deadlines, Mark};
use crate::structures::dict::{Dict, Keyed};
use crate::structures::field::Field;
use crate::structures::heap::Samples;

#[derive(Clone, Debug)]
pub(crate) struct Table {
    fields: Dict<Field>,
    deadlines: Deadlines,
}

impl Table {
    pub(super) fn with_capacity(seed: u64, capacity: usize) -> Self {
        Self { fields: Dict::with_capacity(seed, capacity), deadlines: Deadlines::default() }
    }

    #[inline]
    pub(crate) fn fields(&self) -> &Dict<Field> {
        &self.fields
    }

    /// Says whether the field is new. One that is not keeps its deadline.
    #[inline]
    pub(super) fn set(&mut self, name: &[u8], value: &[u8]) -> bool {
        let hash = self.fields.hash(name);
        let place = self.fields.locate(hash, name);
        match place {
            Some(place) => self.fields.at_mut(place).set_value(value),
            None => drop(self.fields.insert_new(hash, Field::new(name, value))),
        }
        place.is_none()
    }

    pub(super) fn set_deadline(&mut self, name: &[u8], deadline: Option<i64>) {
        let hash = self.fields.hash(name);
        let Some(place) = self.fields.locate(hash, name) else { return };
        let field = self.fields.at_mut(place);
        if let Some(deadline) = field.deadline() {
            self.deadlines.remove(Mark { deadline, hash });
        }
        if let Some(deadline) = deadline {
            self.deadlines.insert(Mark { deadline, hash });
        }
        field.set_deadline(deadline);
    }

    pub(super) fn remove(&mut self, name: &[u8]) -> bool {
        let Some(field) = self.fields.remove(name) else { return false };
        if let Some(deadline) = field.deadline() {
            self.deadlines.remove(Mark { deadline, hash: self.fields.hash(name) });
        }
        true
    }

    /// The field with the soonest deadline.
    pub(super) fn soonest(&self) -> Option<&Field> {
        let Mark { deadline, hash } = self.deadlines.first()?;
        self.fields.find(hash, |field| {
            field.deadline() == Some(deadline) && self.fields.hash(field.key()) == hash
        })
    }

    #[inline]
    pub(super) fn next_deadline(&self) -> Option<i64> {
        self.deadlines.first().map(|mark| mark.deadline)
    }

    pub(super) fn heap_bytes(&self, samples: Samples) -> usize {
        let fields = samples.total(self.fields.len(), self.fields.iter().map(Field::heap_bytes));
        fields + self.fields.heap_bytes(samples) + self.deadlines.heap_bytes()
    }

    /// Panics unless the index has exactly the fields' deadlines.
    #[cfg(any(test, feature = "internals"))]
    pub(super) fn check(&self) {
        self.fields.check();
        let mark = |field: &Field| {
            Some(Mark { deadline: field.deadline()?, hash: self.fields.hash(field.key()) })
        };
        let mut marks: Vec<_> = self.fields.iter().filter_map(mark).collect();
        marks.sort();
        assert!(self.deadlines.iter().eq(marks));
    }
}
