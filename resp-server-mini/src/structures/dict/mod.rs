//! The hash table behind the keyspace and large hashes, sets and sorted sets.
//!
//! Items are thin handles that hold their own keys. They lie in chains of [buckets](bucket), in
//! one of [two tables](tables). The table doubles at eight items a bucket and shrinks below one.
//! Each operation that may change the dict moves one chain to the new table, and idle time moves
//! more, so no operation waits for a whole resize.

mod bucket;
mod prefetch;
mod tables;
#[cfg(test)]
mod tests;

use crate::structures::heap::Samples;
use std::fmt;
use std::hash::{BuildHasher, Hasher};

use self::bucket::Bucket;
pub(crate) use self::prefetch::{BATCH, Prefetcher};
use self::tables::Tables;

/// Items a bucket at which the table doubles. A little over what one holds: a second bucket for
/// some chains costs less memory than a table that is half empty.
const MAX_LOAD: usize = 8;
/// Bounds the buckets that one step of a scan visits while the table shrinks.
const MAX_SHRINK: usize = 8;
/// Empty buckets that one step of a resize passes over.
const MAX_EMPTY_VISITS: usize = 10;
/// Chains are almost never longer than this.
const LONG_CHAIN: usize = 2 * MAX_LOAD;

/// An item of a dict. It is the size of a pointer, and its key does not change while it is in one.
pub(crate) trait Keyed {
    fn key(&self) -> &[u8];

    /// Starts loading the memory that holds the key.
    fn prefetch(&self);
}

/// A key's hash under one dict's seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Hash(u64);

impl Hash {
    #[inline]
    pub(crate) fn of(seed: u64, key: &[u8]) -> Self {
        let mut hasher = foldhash::quality::FixedState::with_seed(seed).build_hasher();
        hasher.write(key);
        Self(hasher.finish())
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    fn tag(self) -> u8 {
        (self.0 >> 56) as u8
    }
}

/// Where an item is, until the dict next changes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    hash: Hash,
    position: usize,
}

pub(crate) struct Dict<T> {
    tables: Tables<T>,
    len: usize,
    seed: u64,
}

impl<T: Keyed> Dict<T> {
    /// Allocates nothing. The seed decides the order of the items.
    pub(crate) const fn new(seed: u64) -> Self {
        Self { tables: Tables::empty(), len: 0, seed }
    }

    pub(crate) fn with_capacity(seed: u64, capacity: usize) -> Self {
        let size = capacity.div_ceil(MAX_LOAD).next_power_of_two();
        Self { tables: Tables::with_size(size), len: 0, seed }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn hash(&self, key: &[u8]) -> Hash {
        Hash::of(self.seed, key)
    }

    #[inline]
    pub(crate) fn get(&self, key: &[u8]) -> Option<&T> {
        self.find(self.hash(key), |item| item.key() == key)
    }

    /// An item that may have `hash` and that `is_match` accepts.
    #[inline]
    pub(crate) fn find(&self, hash: Hash, is_match: impl FnMut(&T) -> bool) -> Option<&T> {
        self.tables.chain(hash.index())?.find(hash.tag(), is_match)
    }

    /// Adds `item`, and gives back the one that had its key.
    pub(crate) fn insert(&mut self, item: T) -> Option<T> {
        let hash = self.hash(item.key());
        match self.locate(hash, item.key()) {
            Some(place) => Some(std::mem::replace(self.at_mut(place), item)),
            None => {
                self.insert_new(hash, item);
                None
            }
        }
    }

    pub(crate) fn remove(&mut self, key: &[u8]) -> Option<T> {
        self.locate(self.hash(key), key).map(|place| self.remove_at(place))
    }

    /// Finds `key`, whose hash is `hash`, for [`Self::at_mut`] or [`Self::remove_at`].
    #[inline(always)]
    pub(crate) fn locate(&mut self, hash: Hash, key: &[u8]) -> Option<Place> {
        Some(Place { hash, position: self.position(hash, key)? })
    }

    /// Unlike a place, this is returned in registers.
    #[inline(never)]
    fn position(&mut self, hash: Hash, key: &[u8]) -> Option<usize> {
        if self.is_resizing() {
            self.rehash_step();
        }
        self.tables.chain(hash.index())?.position(hash.tag(), |item| item.key() == key)
    }

    #[inline]
    pub(crate) fn at(&self, place: Place) -> &T {
        let chain = self.tables.chain(place.hash.index());
        chain.expect("a dict with an item has a table").at(place.position)
    }

    #[inline]
    pub(crate) fn at_mut(&mut self, place: Place) -> &mut T {
        self.chain_mut(place.hash).at_mut(place.position).1
    }

    /// Adds an item whose key [`Self::locate`] did not find.
    #[inline]
    pub(crate) fn insert_new(&mut self, hash: Hash, item: T) -> Place {
        match self.tables.sizes() {
            (0, _) => self.tables = Tables::with_size(1),
            (size, 0) if self.len >= size * MAX_LOAD => self.tables.start_resize(size * 2),
            _ => {}
        }
        self.len += 1;
        Place { hash, position: self.chain_mut(hash).push(hash.tag(), item) }
    }

    pub(crate) fn remove_at(&mut self, place: Place) -> T {
        let item = self.chain_mut(place.hash).swap_remove(place.position);
        self.len -= 1;
        match self.tables.sizes() {
            _ if self.len == 0 => self.tables = Tables::empty(),
            (size, 0) if self.len < size => {
                let fitting = self.len.div_ceil(MAX_LOAD / 2).next_power_of_two();
                self.tables.start_resize(fitting.max(size / MAX_SHRINK));
            }
            _ => {}
        }
        item
    }

    #[inline]
    fn chain_mut(&mut self, hash: Hash) -> &mut Bucket<T> {
        self.tables.chain_mut(hash.index()).expect("a dict with an item has a table")
    }

    #[inline]
    pub(crate) fn is_resizing(&self) -> bool {
        self.tables.sizes().1 > 0
    }

    /// Moves one chain to the new table, if a resize is under way.
    pub(crate) fn rehash_step(&mut self) {
        for _ in 0..MAX_EMPTY_VISITS {
            if !self.is_resizing() {
                return;
            }
            let mut chain = self.tables.advance();
            if !chain.is_empty() {
                chain.iter().for_each(T::prefetch);
                return chain.drain(|item| {
                    let hash = self.hash(item.key());
                    self.chain_mut(hash).push(hash.tag(), item);
                });
            }
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.tables.chains().flat_map(Bucket::iter)
    }

    /// Visits a few items and gives the next cursor. A scan starts and ends at cursor 0.
    ///
    /// An item that is there from start to end is visited, however the dict is resized between
    /// calls; it may be visited twice if the dict shrinks. That holds because the cursor counts
    /// with its bits reversed: the buckets that one bucket splits into are next to each other.
    pub(crate) fn scan<'a>(&'a self, mut cursor: u64, mut visit: impl FnMut(&'a T)) -> u64 {
        let (old, new) = self.tables.sizes();
        if old == 0 {
            return 0;
        }
        let mut visit_bucket = |first: usize, size: usize, cursor: u64| {
            let chain = self.tables.numbered(first + (cursor as usize & (size - 1)));
            chain.into_iter().flat_map(Bucket::iter).for_each(&mut visit);
        };
        let next = |cursor: u64, size: usize| {
            (cursor | !(size as u64 - 1)).reverse_bits().wrapping_add(1).reverse_bits()
        };
        if new == 0 {
            visit_bucket(0, old, cursor);
            return next(cursor, old);
        }
        let ((small_first, small), (large_first, large)) =
            if old < new { ((0, old), (old, new)) } else { ((old, new), (0, old)) };
        visit_bucket(small_first, small, cursor);
        loop {
            visit_bucket(large_first, large, cursor);
            cursor = next(cursor, large);
            if cursor as usize & (large - small) == 0 {
                return cursor;
            }
        }
    }

    /// Each item is equally likely, but for those of a rare chain over [`LONG_CHAIN`].
    pub(crate) fn random(&self, rng: &mut fastrand::Rng) -> Option<&T> {
        let (old, new) = self.tables.sizes();
        (self.len > 0).then(|| {
            loop {
                let Some(chain) = self.tables.numbered(rng.usize(..old + new)) else { continue };
                let positions = chain.iter().count().max(LONG_CHAIN.min(self.len));
                if let Some(item) = chain.iter().nth(rng.usize(..positions)) {
                    break item;
                }
            }
        })
    }

    /// The size of the tables and chains, without what the items point to. It takes O(size).
    pub(crate) fn heap_bytes(&self, samples: Samples) -> usize {
        let (old, new) = self.tables.sizes();
        let overflow = samples.total(old + new, self.tables.chains().map(Bucket::overflow));
        (old + new + overflow) * size_of::<Bucket<T>>()
    }

    /// Panics unless every item is where its hash leads, once.
    #[cfg(any(test, feature = "internals"))]
    pub(crate) fn check(&self) {
        assert_eq!(self.iter().count(), self.len);
        for item in self.iter() {
            assert!(self.get(item.key()).is_some_and(|found| std::ptr::eq(found, item)));
        }
    }
}

impl<T: Keyed + Clone> Clone for Dict<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::with_capacity(self.seed, self.len);
        for item in self.iter() {
            copy.insert_new(self.hash(item.key()), item.clone());
        }
        copy
    }
}

impl<T> fmt::Debug for Dict<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dict").field("len", &self.len).field("sizes", &self.tables.sizes()).finish()
    }
}
