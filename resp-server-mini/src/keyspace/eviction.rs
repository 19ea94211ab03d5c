//! Choosing the key that goes when memory is full.
//!
//! Keeping all keys in order of use would cost two pointers each. Instead every eviction looks at
//! `maxmemory-samples` more keys, and takes the worst that has been seen, from a small pool.
//!
//! The samples come from a cursor that sweeps the table, so no key hides for long and a bucket's
//! keys cost one lookup. Only if some keys are exempt are they drawn at random, by their deadlines.

use super::{Access, Class, Database, Keyspace, Removal};
use crate::structures::dict::{Hash, Keyed};
use crate::types::Entry;

const POOL_SIZE: usize = 32;

/// A database's number, and a key in it.
type Victim = (usize, Vec<u8>);

/// `maxmemory-policy`
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Policy {
    NoEviction,
    AllKeys(Order),
    /// Only keys that have a deadline.
    Volatile(Order),
}

/// Which key goes first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    LeastRecentlyUsed,
    LeastRecentlyModified,
    LeastFrequentlyUsed,
    SoonestDeadline,
    Random,
}

impl Policy {
    pub(crate) const NAMES: &[(&str, Self)] = &[
        ("volatile-lru", Self::Volatile(Order::LeastRecentlyUsed)),
        ("volatile-lfu", Self::Volatile(Order::LeastFrequentlyUsed)),
        ("volatile-random", Self::Volatile(Order::Random)),
        ("volatile-ttl", Self::Volatile(Order::SoonestDeadline)),
        ("volatile-lrm", Self::Volatile(Order::LeastRecentlyModified)),
        ("allkeys-lru", Self::AllKeys(Order::LeastRecentlyUsed)),
        ("allkeys-lfu", Self::AllKeys(Order::LeastFrequentlyUsed)),
        ("allkeys-random", Self::AllKeys(Order::Random)),
        ("allkeys-lrm", Self::AllKeys(Order::LeastRecentlyModified)),
        ("noeviction", Self::NoEviction),
    ];

    fn order(self) -> Option<Order> {
        match self {
            Self::NoEviction => None,
            Self::AllKeys(order) | Self::Volatile(order) => Some(order),
        }
    }

    pub(crate) fn is_by_modification(self) -> bool {
        self.order() == Some(Order::LeastRecentlyModified)
    }

    pub(crate) fn is_by_frequency(self) -> bool {
        self.order() == Some(Order::LeastFrequentlyUsed)
    }
}

/// A key that may go, named so that no copy of it is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// The lowest goes first.
    rank: i64,
    database: usize,
    hash: Hash,
    /// Its access word when it was sampled. If that has changed, the key has been used since.
    access: u32,
}

/// What one eviction leaves for the next.
#[derive(Debug)]
pub(super) struct Evictor {
    /// The best first.
    pool: Vec<Candidate>,
    /// The policy that ranked the pool.
    policy: Policy,
    rng: fastrand::Rng,
}

impl Evictor {
    pub(super) fn new(seed: u64) -> Self {
        Self { pool: Vec::new(), policy: Policy::NoEviction, rng: fastrand::Rng::with_seed(seed) }
    }

    fn offer(pool: &mut Vec<Candidate>, candidate: Candidate) {
        if let Err(position @ ..POOL_SIZE) = pool.binary_search(&candidate) {
            pool.truncate(POOL_SIZE - 1);
            pool.insert(position, candidate);
        }
    }
}

impl Database {
    /// How many of its keys `policy` may evict.
    fn evictable(&self, policy: Policy) -> usize {
        match policy {
            Policy::NoEviction => 0,
            Policy::AllKeys(_) => self.keys.len(),
            Policy::Volatile(_) => self.deadlines.len(),
        }
    }

    fn random_evictable(&self, policy: Policy, rng: &mut fastrand::Rng) -> Option<&Entry> {
        match policy {
            Policy::Volatile(_) => self.marked(self.deadlines.random(rng)?),
            _ => self.keys.random(rng),
        }
    }

    /// Visits about `count` keys that `policy` may evict.
    fn sample(
        &mut self,
        policy: Policy,
        count: usize,
        rng: &mut fastrand::Rng,
        mut visit: impl FnMut(&Entry, Hash),
    ) {
        let mut visit = |entry: &Entry| visit(entry, self.keys.hash(entry.key()));
        let mut left = count.min(self.evictable(policy));
        if self.evictable(policy) < self.keys.len() {
            return (0..left).filter_map(|_| self.random_evictable(policy, rng)).for_each(visit);
        }
        while left > 0 {
            self.eviction_cursor = self.keys.scan(self.eviction_cursor, |entry| {
                left = left.saturating_sub(1);
                visit(entry);
            });
        }
    }
}

impl Keyspace {
    /// Frees something: what has expired if there is any, or else the key that `policy` chooses.
    /// Says whether there was anything to free.
    pub(crate) fn evict(&mut self, policy: Policy, samples: usize) -> bool {
        let Some(order) = policy.order() else { return false };
        if self.next_deadline().is_some_and(|deadline| deadline <= self.now) {
            self.expire_due(1);
            return true;
        }
        let victim = match order {
            Order::Random => self.random_victim(policy),
            Order::SoonestDeadline => self.soonest_victim(),
            _ => self.least_used_victim(policy, samples),
        };
        let Some((database, key)) = victim else { return false };
        self.stats.evicted_keys += 1;
        self.within(database, |keyspace| {
            let mut slot = keyspace.quiet_slot(&key);
            slot.take();
            slot.changed(Class::Evicted, "evicted");
            let name = keyspace.effects.lazy_free.command(Removal::Eviction);
            keyspace.propagate_own(1, |words| _ = words.add(name).add(&key));
        });
        true
    }

    /// Each key is equally likely, whatever its database.
    fn random_victim(&mut self, policy: Policy) -> Option<Victim> {
        let rng = &mut self.evictor.rng;
        let total = self.databases.iter().map(|database| database.evictable(policy)).sum();
        let mut position = rng.choice(0..total)?;
        let index = self.databases.iter().position(|database| {
            position.checked_sub(database.evictable(policy)).map(|rest| position = rest).is_none()
        })?;
        Some((index, self.databases[index].random_evictable(policy, rng)?.key().into()))
    }

    fn soonest_victim(&self) -> Option<Victim> {
        let firsts = self.databases.iter().zip(0..);
        let (mark, index) = firsts
            .filter_map(|(database, index)| Some((database.deadlines.first()?, index)))
            .min()?;
        Some((index, self.databases[index].marked(mark)?.key().into()))
    }

    fn least_used_victim(&mut self, policy: Policy, samples: usize) -> Option<Victim> {
        let Self { databases, access, evictor, now, .. } = self;
        let Evictor { pool, rng, .. } = evictor;
        if std::mem::replace(&mut evictor.policy, policy) != policy {
            pool.clear();
        }
        // If every candidate turns out to be stale, the next round has only fresh ones.
        loop {
            for (index, database) in databases.iter_mut().enumerate() {
                database.sample(policy, samples, rng, |entry, hash| {
                    let rank = match policy.is_by_frequency() {
                        true => access.frequency(entry, *now).into(),
                        false => *now - Access::idle_millis(entry, *now),
                    };
                    let access = entry.access();
                    Evictor::offer(pool, Candidate { rank, database: index, hash, access });
                });
            }
            if pool.is_empty() {
                return None;
            }
            while !pool.is_empty() {
                let Candidate { database, hash, access, .. } = pool.remove(0);
                let keys = &databases[database].keys;
                let is_candidate = |entry: &Entry| {
                    entry.access() == access
                        && keys.hash(entry.key()) == hash
                        && (entry.deadline().is_some() || matches!(policy, Policy::AllKeys(_)))
                };
                if let Some(entry) = keys.find(hash, is_candidate) {
                    return Some((database, entry.key().into()));
                }
            }
        }
    }
}
