//! Items that have a name, and a small handle by which others can refer to them.
//!
//! It is a [radix tree](super::radix) keyed by handle. A handle's upper half is the hash of the
//! name, so the same tree finds an item by either; its lower half tells equal hashes apart.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::dict::Keyed;
use super::heap::Boxed;
use super::member::Member;
use super::radix::{Order, Radix};
use crate::sorting::SortRarely;

const LOWER_HALF: u64 = u32::MAX as u64;

/// Stands for an item until that is removed, in copies of its roster too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle(u64);

#[derive(Clone)]
pub(crate) struct Roster<T> {
    items: Radix<u64, Boxed<(Member, T)>>,
    seed: u64,
}

impl<T> Roster<T> {
    pub(crate) fn new(seed: u64) -> Self {
        Self { items: Radix::default(), seed }
    }

    pub(crate) fn seed(&self) -> u64 {
        self.seed
    }

    pub(crate) fn len(&self) -> usize {
        self.items.len()
    }

    /// The handle of `name`, or else a free one for it.
    fn search(&self, name: &[u8]) -> Result<Handle, Handle> {
        let lowest = xxh3_64_with_seed(name, self.seed) & !LOWER_HALF;
        let mut free = lowest;
        for (handle, item) in self.items.iter_from(lowest, Order::Ascending) {
            if handle > lowest | LOWER_HALF {
                break;
            } else if item.0.key() == name {
                return Ok(Handle(handle));
            }
            free += u64::from(handle == free);
        }
        Err(Handle(free))
    }

    pub(crate) fn find(&self, name: &[u8]) -> Option<Handle> {
        self.search(name).ok()
    }

    /// The handle of `name`, and whether its item had to be made.
    pub(crate) fn find_or_add(&mut self, name: &[u8], make: impl FnOnce() -> T) -> (Handle, bool) {
        match self.search(name) {
            Ok(handle) => (handle, false),
            Err(handle) => {
                self.items.insert(handle.0, Boxed::new((Member::new(name), make())));
                (handle, true)
            }
        }
    }

    pub(crate) fn get(&self, name: &[u8]) -> Option<&T> {
        self.find(name).map(|handle| &self[handle])
    }

    pub(crate) fn name(&self, handle: Handle) -> &[u8] {
        self.item(handle).0.key()
    }

    fn item(&self, handle: Handle) -> &(Member, T) {
        self.items.get(handle.0).expect("the handle of an item")
    }

    pub(crate) fn remove(&mut self, handle: Handle) {
        self.items.remove(handle.0);
    }

    /// In no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&[u8], &T)> {
        self.items.iter().map(|(_, item)| (item.0.key(), &item.1))
    }

    /// In the order of their names.
    pub(crate) fn sorted(&self) -> Vec<(&[u8], &T)> {
        let mut items: Vec<_> = self.iter().collect();
        items.order_by_key(|&(name, _)| name);
        items
    }

    pub(crate) fn for_each_mut(&mut self, mut visit: impl FnMut(&mut T)) {
        self.items.for_each_mut(|item| visit(&mut item.1));
    }

    /// With the bytes that `held` says each item points to.
    pub(crate) fn heap_bytes(&self, held: impl Fn(&T) -> usize) -> usize {
        let items = self.items.iter().map(|(_, item)| item.0.heap_bytes() + held(&item.1));
        self.items.heap_bytes()
            + self.len() * Boxed::<(Member, T)>::FOOTPRINT
            + items.sum::<usize>()
    }
}

impl<T> std::ops::Index<Handle> for Roster<T> {
    type Output = T;

    fn index(&self, handle: Handle) -> &T {
        &self.item(handle).1
    }
}

impl<T> std::ops::IndexMut<Handle> for Roster<T> {
    fn index_mut(&mut self, handle: Handle) -> &mut T {
        &mut self.items.get_mut(handle.0).expect("the handle of an item").1
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn names_with_one_hash_stay_apart() {
        let mut seen = HashMap::new();
        let mut names = (0u32..).map(u32::to_le_bytes);
        let clash =
            |name: [u8; 4]| Some((seen.insert(xxh3_64_with_seed(&name, 0) >> 32, name)?, name));
        let (first, second) = names.find_map(clash).expect("two names with one hash");

        let mut roster = Roster::new(0);
        let (handle, _) = roster.find_or_add(&first, || 1);
        assert!(roster.find_or_add(&second, || 2).1);
        roster.remove(handle);
        assert_eq!((roster.get(&first), roster.get(&second)), (None, Some(&2)));
        roster.find_or_add(&first, || 3);
        assert_eq!((roster.get(&first), roster.get(&second)), (Some(&3), Some(&2)));
    }
}
