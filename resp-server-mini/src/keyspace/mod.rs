//! The databases: finding and changing keys, expiry, the memory count and change notices.
//!
//! Every way to a key first removes it, or its fields, if they have expired, so a command never
//! sees what is past its deadline. A deadline is in Unix milliseconds, and has passed once the
//! time is equal to it. A replica must not remove anything by itself: see [`Expired`].

mod access;
mod database;
mod effects;
mod eviction;
mod expiry;
mod hash_slots;
mod notices;
mod slot;
mod writer;

pub(crate) use self::access::Access;
pub(crate) use self::database::Database;
pub(crate) use self::effects::{Effect, Effects, LazyFree, Readers, Removal, Words};
use self::eviction::Evictor;
pub(crate) use self::eviction::Policy;
pub(crate) use self::expiry::Expired;
use self::expiry::Hidden;
pub(crate) use self::hash_slots::{HASH_SLOTS, hash_slot, tagged_slot};
pub(crate) use self::notices::{Class, Notice, Notices};
pub(crate) use self::slot::{Expiry, Slot};
pub(crate) use self::writer::Writer;
use crate::structures::dict::Place;
use crate::structures::element::Element;
use crate::structures::heap::Meter;
use crate::structures::raw_string::SharedBytes;
use crate::types::{Encodings, Entry, Kind, Stored};

/// The key holds a value of another type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WrongType;

/// Counts for `INFO`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stats {
    pub(crate) hits: u64,
    pub(crate) misses: u64,
    pub(crate) expired_keys: u64,
    pub(crate) expired_fields: u64,
    pub(crate) evicted_keys: u64,
}

pub(crate) struct Keyspace {
    databases: Vec<Database>,
    /// The database that keys are looked for in.
    selected: usize,
    now: i64,
    /// How many changes there have been since the start.
    changes: u64,
    /// Those of them that no command made.
    own_changes: u64,
    /// What the running command does about what has expired.
    pub(crate) expired: Expired,
    hidden: Vec<Hidden>,
    evictor: Evictor,
    pub(crate) access: Access,
    pub(crate) notices: Notices,
    pub(crate) effects: Effects,
    pub(crate) stats: Stats,
    pub(crate) memory: Meter,
    /// The request that is running, if it is large and has a buffer of its own.
    pub(crate) large_request: Option<SharedBytes>,
}

impl Keyspace {
    pub(crate) fn new(databases: usize, seed: u64) -> Self {
        Self {
            databases: (0..databases).map(|_| Database::new(seed)).collect(),
            selected: 0,
            now: 0,
            changes: 0,
            own_changes: 0,
            expired: Expired::Removed,
            hidden: Vec::new(),
            effects: Effects::default(),
            evictor: Evictor::new(seed),
            access: Access::new(seed),
            notices: Notices::default(),
            stats: Stats::default(),
            memory: Meter::default(),
            large_request: None,
        }
    }

    /// The time in Unix milliseconds. It stands still during a command, a transaction or a script.
    #[inline]
    pub(crate) fn now(&self) -> i64 {
        self.now
    }

    #[inline]
    pub(crate) fn set_time(&mut self, now: i64) {
        self.now = now;
    }

    pub(crate) fn changes(&self) -> u64 {
        self.changes
    }

    pub(crate) fn databases(&self) -> &[Database] {
        &self.databases
    }

    #[inline]
    pub(crate) fn selected(&self) -> usize {
        self.selected
    }

    #[inline]
    pub(crate) fn select(&mut self, index: usize) {
        self.selected = index;
    }

    /// Runs `work` with another database selected.
    pub(crate) fn within<R>(&mut self, index: usize, work: impl FnOnce(&mut Self) -> R) -> R {
        let selected = std::mem::replace(&mut self.selected, index);
        let result = work(self);
        self.selected = selected;
        result
    }

    /// The selected database as it is, with any keys that have expired and are not yet removed.
    #[inline]
    pub(crate) fn database(&self) -> &Database {
        &self.databases[self.selected]
    }

    #[inline]
    fn database_mut(&mut self) -> &mut Database {
        &mut self.databases[self.selected]
    }

    /// The place of `key`, to write to. It counts as a use of the key.
    #[inline(always)]
    pub(crate) fn slot<'a>(&'a mut self, key: &'a [u8]) -> Slot<'a> {
        Slot::find(self, key).used()
    }

    fn note_use(&mut self, place: Place) {
        self.access.touch(self.databases[self.selected].keys.at_mut(place), self.now);
    }

    /// The place of `key`. It counts as neither a use, a hit nor a miss.
    #[inline]
    pub(crate) fn quiet_slot<'a>(&'a mut self, key: &'a [u8]) -> Slot<'a> {
        Slot::find(self, key)
    }

    /// A key of any database, unless it has expired. It changes nothing.
    pub(crate) fn peek(&self, database: usize, key: &[u8]) -> Option<&Entry> {
        self.databases[database].keys().get(key).filter(|entry| !entry.has_expired(self.now))
    }

    /// Whether database 0 has a key that has not expired. It changes nothing.
    pub(crate) fn is_live(&self, key: &[u8]) -> bool {
        self.peek(0, key).is_some()
    }

    /// Reads a key of any type.
    #[inline]
    pub(crate) fn lookup<'a>(&'a mut self, key: &'a [u8]) -> Option<&'a Entry> {
        self.slot(key).counted().into_entry()
    }

    /// Reads a key without counting that as a use, as `TYPE` and `TTL` do.
    pub(crate) fn inspect<'a>(&'a mut self, key: &'a [u8]) -> Option<&'a Entry> {
        self.quiet_slot(key).counted().into_entry()
    }

    #[inline]
    pub(crate) fn read_string<'a>(
        &'a mut self,
        key: &'a [u8],
    ) -> Result<Option<Element<'a>>, WrongType> {
        self.lookup(key).map(|entry| entry.string().ok_or(WrongType)).transpose()
    }

    #[inline]
    pub(crate) fn read<'a, T: Stored>(
        &'a mut self,
        key: &'a [u8],
    ) -> Result<Option<&'a T>, WrongType> {
        self.lookup(key).map(|entry| entry.collection().ok_or(WrongType)).transpose()
    }

    /// Reads several keys of any type at once. A key may be named twice.
    pub(crate) fn lookup_all(&mut self, keys: &[&[u8]]) -> Vec<Option<&Entry>> {
        for key in keys {
            self.lookup(key);
        }
        keys.iter().map(|key| self.database().keys().get(key)).collect()
    }

    /// Reads several keys at once, as `view` sees them. It stops at the first not of `kinds`.
    pub(crate) fn read_all<'a, T>(
        &'a mut self,
        keys: &[&[u8]],
        kinds: &[Kind],
        view: impl Fn(&'a Entry) -> Option<T>,
    ) -> Result<Vec<Option<T>>, WrongType> {
        for key in keys {
            if self.lookup(key).is_some_and(|entry| !kinds.contains(&entry.kind())) {
                return Err(WrongType);
            }
        }
        Ok(keys.iter().map(|key| self.database().keys().get(key).and_then(&view)).collect())
    }

    /// Opens a collection for writing, if the key exists.
    #[inline]
    pub(crate) fn write<'a, T: Stored>(
        &'a mut self,
        key: &'a [u8],
    ) -> Result<Option<Writer<'a, T>>, WrongType> {
        Writer::open(self.slot(key))
    }

    /// Opens a collection for writing, an empty one if the key is missing. A key made so stays
    /// only if a change is reported.
    #[inline(always)]
    pub(crate) fn write_or_create<'a, T: Stored>(
        &'a mut self,
        key: &'a [u8],
        encodings: &Encodings,
    ) -> Result<Writer<'a, T>, WrongType> {
        Writer::open_or_create(self.slot(key), encodings)
    }

    /// Makes `result` the value of `key` with no deadline, as the `STORE` commands do, and reports
    /// `event`. An empty result deletes the key.
    pub(crate) fn store<T: Stored>(&mut self, key: &[u8], result: T, event: &'static str) {
        let mut slot = self.slot(key);
        if result.len() == 0 {
            slot.delete();
        } else {
            slot.overwrite(result.into_value(), Expiry::Never);
            slot.changed(T::KIND.into(), event);
        }
    }

    /// Reports a write to `key`. This one notice serves `WATCH`, blocked clients, keyspace events
    /// and client tracking.
    #[inline]
    pub(crate) fn changed(&mut self, key: &[u8], class: Class, event: &'static str) {
        Slot::find_even_expired(self, key).changed(class, event);
    }

    #[inline]
    fn record_change(&mut self, key: &[u8], class: Class, event: &'static str) {
        self.changes += 1;
        self.notices.push(Notice { database: self.selected, key, class, event, is_write: true });
    }

    /// Breaks a `WATCH` and a client's cached reply. Redis does so whenever a module has opened a
    /// key for writing, whether or not it then writes.
    #[cfg(any(feature = "bloom", feature = "json", feature = "vector-sets"))]
    pub(crate) fn touch(&mut self, key: &[u8]) {
        let (database, class) = (self.selected, Class::Silent);
        self.notices.push(Notice { database, key, class, event: "", is_write: true });
    }

    /// Has the `save` rules and the effect log count a write that gives no notice.
    pub(crate) fn count_change(&mut self) {
        self.changes += 1;
    }

    /// Reports a keyspace event that by itself breaks no `WATCH`.
    #[inline]
    pub(crate) fn announce(&mut self, key: &[u8], class: Class, event: &'static str) {
        self.notices.push(Notice { database: self.selected, key, class, event, is_write: false });
    }

    /// Empties a database, with no notice for each key.
    pub(crate) fn flush(&mut self, index: usize) {
        self.changes += self.databases[index].keys().len() as u64;
        self.databases[index].clear();
    }

    /// Takes the databases of `other` in place of its own, with no notice for each key. Says how
    /// many keys they have.
    pub(crate) fn adopt(&mut self, other: Self) -> usize {
        self.databases = other.databases;
        let keys = self.databases.iter().map(|database| database.keys().len()).sum();
        self.changes += keys as u64;
        keys
    }

    /// Swaps two databases, with no notice for each key.
    pub(crate) fn swap(&mut self, first: usize, second: usize) {
        self.changes += 1;
        self.databases.swap(first, second);
    }

    /// Spends a bounded time on resizing tables, and says whether more is left.
    pub(crate) fn rehash(&mut self) -> bool {
        self.databases.iter_mut().any(Database::rehash)
    }

    /// Panics unless every structure's invariants hold and the memory count is right.
    #[cfg(any(test, feature = "internals"))]
    pub(crate) fn check(&self) {
        let bytes: usize = self.databases.iter().map(Database::check).sum();
        assert_eq!(bytes, self.memory.bytes(), "the keys' memory against the count");
    }
}
