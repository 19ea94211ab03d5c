//! Who is watching which key, for `WATCH`.

use std::collections::BTreeSet;
use std::mem;

use super::key_map::KeyMap;
use super::{ClientKey, Sessions};
use crate::keyspace::Keyspace;

pub(crate) type Watches = KeyMap<BTreeSet<ClientKey>>;

/// One client's watches.
#[derive(Default)]
pub(crate) struct Watching {
    pub(crate) keys: Vec<(usize, Vec<u8>)>,
    /// One of them was written, so the next `EXEC` runs nothing.
    pub(crate) is_broken: bool,
    /// When the first of them expires. A replica or a paused server gives no notice of that.
    pub(crate) deadline: Option<i64>,
}

impl Sessions {
    pub(crate) fn watch(&mut self, client: ClientKey, database: usize, key: &[u8]) {
        let watching = &mut self.clients[client].watching;
        if !watching.is_broken && self.watches.get_or_add(database, key).insert(client) {
            watching.keys.push((database, key.to_vec()));
        }
    }

    pub(crate) fn unwatch(&mut self, client: ClientKey) {
        for (database, key) in mem::take(&mut self.clients[client].watching).keys {
            self.watches
                .remove_if(database, &key, |clients| clients.remove(&client) && clients.is_empty());
        }
    }

    pub(crate) fn break_watches(&mut self, database: usize, key: &[u8]) {
        for client in self.watches.remove(database, key).unwrap_or_default() {
            self.unwatch(client);
            self.clients[client].watching.is_broken = true;
        }
    }

    /// Breaks the watches in `database` on keys that exist in one of `sources`. It is called before
    /// a database is emptied or swapped.
    pub(crate) fn break_watches_on_existing(
        &mut self,
        keyspace: &Keyspace,
        database: usize,
        sources: &[usize],
    ) {
        let now = keyspace.now();
        for key in self.watches.keys(database) {
            let entry = |source: usize| keyspace.databases()[source].keys().get(&key);
            let is_own_or_live = |&source: &usize| {
                entry(source).is_some_and(|entry| source == database || !entry.has_expired(now))
            };
            if sources.iter().any(is_own_or_live) {
                self.break_watches(database, &key);
            }
        }
    }
}
