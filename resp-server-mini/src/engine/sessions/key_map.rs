//! Something for each of a few keys, across the databases.

use std::collections::BTreeMap;

pub(crate) struct KeyMap<T>(BTreeMap<usize, BTreeMap<Vec<u8>, T>>);

impl<T> Default for KeyMap<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Default> KeyMap<T> {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.values().map(BTreeMap::len).sum()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &T> {
        self.0.values().flat_map(BTreeMap::values)
    }

    pub(crate) fn keys(&self, database: usize) -> Vec<Vec<u8>> {
        self.0.get(&database).into_iter().flat_map(BTreeMap::keys).cloned().collect()
    }

    pub(crate) fn get_mut(&mut self, database: usize, key: &[u8]) -> Option<&mut T> {
        self.0.get_mut(&database)?.get_mut(key)
    }

    pub(crate) fn get_or_add(&mut self, database: usize, key: &[u8]) -> &mut T {
        self.0.entry(database).or_default().entry(key.to_vec()).or_default()
    }

    pub(crate) fn remove(&mut self, database: usize, key: &[u8]) -> Option<T> {
        let keys = self.0.get_mut(&database)?;
        let removed = keys.remove(key);
        if keys.is_empty() {
            self.0.remove(&database);
        }
        removed
    }

    /// Changes a key's item, and removes it if `is_spent` then says so.
    pub(crate) fn remove_if(
        &mut self,
        database: usize,
        key: &[u8],
        is_spent: impl FnOnce(&mut T) -> bool,
    ) {
        if self.get_mut(database, key).is_some_and(is_spent) {
            self.remove(database, key);
        }
    }
}
