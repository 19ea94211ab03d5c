//! The cache's entries, without I/O or a clock. The one that was used longest ago makes room.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use lru::LruCache;
use resp_codec::{Frame, OwnedFrame};

use crate::request::Request;
use crate::stats::Stats;

/// What the containers and the allocator take for an entry and for each of its keys, and what the
/// decoder notes for each element of a reply. A test holds these to the memory really in use.
const PER_ENTRY: usize = 256;
const PER_KEY: usize = 128;
const PER_ELEMENT: usize = 32;

type Blob = Arc<[u8]>;

pub(super) struct Store {
    /// By the request's bytes.
    entries: LruCache<Blob, Entry>,
    /// Each key with each request that reads it.
    readers: BTreeSet<(Blob, Blob)>,
    bytes: usize,
    max_bytes: usize,
    last_place: Place,
    hits: u64,
    misses: u64,
}

/// Tells an entry from earlier and later ones for the same request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Place(u64);

struct Entry {
    place: Place,
    keys: Box<[Blob]>,
    /// With the time at which it expires. `None` while it is on its way.
    reply: Option<(OwnedFrame, Instant)>,
    bytes: usize,
}

pub(super) enum Lookup {
    Hit(OwnedFrame),
    /// With the place for the reply, if there is room for one.
    Miss(Option<Place>),
}

impl Store {
    pub(super) fn new(max_bytes: usize) -> Self {
        let (entries, readers) = (LruCache::unbounded(), BTreeSet::new());
        Self { entries, readers, bytes: 0, max_bytes, last_place: Place(0), hits: 0, misses: 0 }
    }

    pub(super) fn look_up(&mut self, request: &Request, now: Instant) -> Lookup {
        let name = &*request.to_bytes();
        let place = match self.entries.get(name) {
            Some(Entry { reply: Some((reply, expiry)), .. }) if now < *expiry => {
                self.hits += 1;
                return Lookup::Hit(reply.clone());
            }
            Some(Entry { reply: None, place, .. }) => Some(*place),
            _ => {
                self.remove(name);
                self.reserve(name, request)
            }
        };
        self.misses += 1;
        Lookup::Miss(place)
    }

    /// Keeps a copy of the reply, if its place is still there and it fits.
    pub(super) fn fill(&mut self, request: &Request, place: Place, reply: Frame<'_>, end: Instant) {
        let name = &*request.to_bytes();
        let is_ours = |entry: &&mut Entry| entry.place == place && entry.reply.is_none();
        let Some(entry) = self.entries.get_mut(name).filter(is_ours) else { return };
        let bytes = reply.wire_len() + elements(reply) * PER_ELEMENT;
        if entry.bytes + bytes > self.max_bytes {
            return self.remove(name);
        }
        // The original would keep its whole read buffer alive.
        entry.reply = Some((reply.to_owned_frame(), end));
        entry.bytes += bytes;
        self.grow(bytes);
    }

    pub(super) fn invalidate(&mut self, key: &[u8]) {
        let first = (Blob::from(key), Blob::default());
        while let Some((_, name)) = self.readers.range(&first..).next().filter(|it| *it.0 == *key) {
            self.remove(&name.clone());
        }
    }

    pub(super) fn clear(&mut self) {
        (self.entries, self.readers, self.bytes) = (LruCache::unbounded(), BTreeSet::new(), 0);
    }

    pub(super) fn close(&mut self) {
        self.clear();
        self.max_bytes = 0;
    }

    pub(super) fn report(&self, stats: &mut Stats) {
        (stats.cache_hits, stats.cache_misses) = (self.hits, self.misses);
        stats.cache_bytes = self.bytes as u64;
    }

    fn reserve(&mut self, name: &[u8], request: &Request) -> Option<Place> {
        let key_bytes: usize = request.keys().map(|key| PER_KEY + key.len()).sum();
        let bytes = PER_ENTRY + name.len() + key_bytes;
        if bytes > self.max_bytes {
            return None;
        }
        let name = Blob::from(name);
        let keys: Box<[Blob]> = request.keys().map(Blob::from).collect();
        self.readers.extend(keys.iter().map(|key| (key.clone(), name.clone())));
        self.last_place.0 += 1;
        self.entries.put(name, Entry { place: self.last_place, keys, reply: None, bytes });
        self.grow(bytes);
        Some(self.last_place)
    }

    fn grow(&mut self, bytes: usize) {
        self.bytes += bytes;
        while self.bytes > self.max_bytes
            && let Some((name, _)) = self.entries.peek_lru()
        {
            self.remove(&name.clone());
        }
    }

    fn remove(&mut self, name: &[u8]) {
        let Some((name, entry)) = self.entries.pop_entry(name) else { return };
        self.bytes -= entry.bytes;
        for key in entry.keys {
            self.readers.remove(&(key, name.clone()));
        }
    }
}

/// The elements at every depth, with the reply itself.
fn elements(reply: Frame<'_>) -> usize {
    let (mut count, mut open) = (1, Vec::from_iter(reply.elements()));
    while let Some(elements) = open.pop() {
        count += elements.len();
        open.extend(elements.filter_map(Frame::elements));
    }
    count
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use resp_codec::Decoder;

    use super::*;
    use crate::request::parts::Key;

    const TTL: Duration = Duration::from_secs(60);

    fn mget(keys: &[&str]) -> Request {
        Request::reading(("MGET", Key(keys)))
    }

    fn miss(store: &mut Store, request: &Request, now: Instant) -> Place {
        let Lookup::Miss(Some(place)) = store.look_up(request, now) else { panic!("no miss") };
        place
    }

    fn fill(store: &mut Store, request: &Request, place: Place, reply: &str, now: Instant) {
        let mut decoder = Decoder::new();
        store.fill(request, place, decoder.decode(reply.as_bytes()).unwrap().unwrap(), now + TTL);
    }

    fn load(store: &mut Store, request: &Request, reply: &str, now: Instant) {
        let place = miss(store, request, now);
        fill(store, request, place, reply, now);
    }

    fn holds(store: &mut Store, request: &Request, now: Instant) -> bool {
        matches!(store.look_up(request, now), Lookup::Hit(_))
    }

    #[test]
    fn a_reply_that_was_overtaken_fills_nothing_even_if_a_new_read_waits() {
        let events: [fn(&mut Store); 2] = [|store| store.invalidate(b"b"), Store::clear];
        for overtake in events {
            let (mut store, request, now) = (Store::new(4096), mget(&["a", "b"]), Instant::now());
            let old = miss(&mut store, &request, now);
            overtake(&mut store);
            let new = miss(&mut store, &request, now);
            fill(&mut store, &request, old, "+old\r\n", now);
            assert!(!holds(&mut store, &request, now));
            fill(&mut store, &request, new, "+new\r\n", now);
            assert!(holds(&mut store, &request, now));
        }
    }

    #[test]
    fn an_invalidation_takes_every_reader_of_its_key_and_no_other() {
        let (mut store, now) = (Store::new(4096), Instant::now());
        let requests = [mget(&["a"]), mget(&["b", "a", "a"]), mget(&["ab"]), mget(&[""])];
        requests.iter().for_each(|request| load(&mut store, request, "_\r\n", now));
        store.invalidate(b"a");
        assert_eq!(store.readers.len(), 2);
        assert_eq!(requests.map(|it| holds(&mut store, &it, now)), [false, false, true, true]);
    }

    #[test]
    fn an_entry_ends_at_its_time() {
        let (mut store, request, now) = (Store::new(4096), mget(&["a"]), Instant::now());
        load(&mut store, &request, "_\r\n", now);
        assert!(holds(&mut store, &request, now + TTL - Duration::from_nanos(1)));
        assert!(!holds(&mut store, &request, now + TTL));
    }

    #[test]
    fn the_least_recently_used_makes_room_but_not_for_what_cannot_fit() {
        let (mut store, now) = (Store::new(1400), Instant::now());
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|key| mget(&[key]));
        load(&mut store, &a, "_\r\n", now);
        load(&mut store, &b, "_\r\n", now);
        load(&mut store, &c, &format!("+{}\r\n", "x".repeat(1400)), now);
        assert!(holds(&mut store, &b, now) && holds(&mut store, &a, now));
        load(&mut store, &d, &format!("+{}\r\n", "x".repeat(400)), now);
        assert_eq!([a, d, b].map(|it| holds(&mut store, &it, now)), [true, true, false]);
    }

    #[test]
    fn the_memory_in_use_stays_within_the_bound() {
        const BOUND: usize = 256 << 10;
        let list = format!("*100\r\n{}", "*2\r\n:1\r\n_\r\n".repeat(100));
        for (reply, keys) in [("_\r\n", 1), ("_\r\n", 20), (&list, 1)] {
            let (mut store, now) = (Store::new(BOUND), Instant::now());
            let used = allocation_counter::measure(|| {
                for index in 0..2000 {
                    let names: Vec<_> = (0..keys).map(|key| format!("{index}:{key}")).collect();
                    let request = Request::reading(("MGET", Key(names)));
                    load(&mut store, &request, reply, now);
                    assert!(holds(&mut store, &request, now));
                }
            });
            let used = used.bytes_current as usize;
            assert!((BOUND / 2..=BOUND).contains(&used), "{used} bytes with {keys} keys");
        }
    }
}
