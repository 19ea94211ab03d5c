//! A standard collection whose memory is counted.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};

use super::heap::Charge;

/// The bytes of a collection's own blocks, without what its items point to.
pub(crate) trait Footprint {
    fn footprint(&self) -> usize;
}

impl<T> Footprint for Vec<T> {
    fn footprint(&self) -> usize {
        self.capacity() * size_of::<T>()
    }
}

impl<T> Footprint for VecDeque<T> {
    fn footprint(&self) -> usize {
        self.capacity() * size_of::<T>()
    }
}

/// Its items may be changed in place. Whatever can change its capacity goes through [`Self::edit`].
#[derive(Debug, Default)]
pub(crate) struct Counted<T> {
    collection: T,
    charge: Charge,
}

impl<T: Footprint> Counted<T> {
    pub(crate) fn new(collection: T) -> Self {
        let mut counted = Self { collection, charge: Charge::default() };
        counted.edit(|_| {});
        counted
    }

    #[inline]
    pub(crate) fn edit<R>(&mut self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.collection);
        self.charge.set(self.collection.footprint());
        result
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        debug_assert_eq!(self.charge.bytes(), self.collection.footprint());
        self.charge.bytes()
    }
}

impl<T: Footprint + Clone> Clone for Counted<T> {
    fn clone(&self) -> Self {
        Self::new(self.collection.clone())
    }
}

impl<T> Deref for Counted<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.collection
    }
}

impl<T> DerefMut for Counted<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.collection
    }
}
