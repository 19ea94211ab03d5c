//! The client-side cache: replies that the server has promised to call back.
//!
//! A read takes its place in the store before it is sent, and its reply may fill only that very
//! place. An invalidation or a lost connection removes places whether they are filled or not, so a
//! reply that either of them overtook finds none.

mod store;

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use resp_codec::{Frame, OwnedFrame};

use self::store::{Lookup, Store};
use crate::connection::Replies;
use crate::declare::Key;
use crate::race::Boxed;
use crate::request::Request;
use crate::routing::Router;
use crate::{Error, Result, Stats, clock};

pub(crate) struct Cache(Mutex<Store>);

impl Cache {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self(Mutex::new(Store::new(max_bytes)))
    }

    /// As [`Router::send`], unless the reply is here.
    pub(crate) fn send<'a>(
        &'a self,
        router: &'a Router,
        request: &'a Request,
        deadline: Instant,
    ) -> Boxed<'a, Result<OwnedFrame>> {
        Box::pin(async move {
            if !request.is_cacheable() {
                let _writing = self.writing([request]);
                return router.send(request, deadline, None).await;
            }
            // A task that only ever hits would keep the invalidations from being read.
            tokio::task::coop::consume_budget().await;
            let start = Instant::now();
            let place = match self.store().look_up(request, start) {
                Lookup::Hit(reply) => return Ok(reply),
                Lookup::Miss(place) => place,
            };
            let Some(place) = place else { return router.send(request, deadline, None).await };

            // The server may take a while to notice that a key has expired, so the client keeps time.
            let ask_ttl = |key| Request::reading(("PTTL", Key(key)));
            let requests: Vec<_> = request.keys().map(ask_ttl).chain([request.clone()]).collect();
            let mut ttls = router.send_all(&requests, false, deadline).await?;
            let reply = ttls.pop().ok_or_else(|| Error::mismatch("the reply is missing"))??;
            if let Some(ttl) = shortest(&ttls).filter(|_| reply.frame().as_error().is_none()) {
                self.store().fill(request, place, reply.frame(), clock::after(start, ttl));
            }
            Ok(reply)
        })
    }

    /// As [`Router::send_all`]. A batch is never answered from here.
    pub(crate) fn send_all<'a>(
        &'a self,
        router: &'a Router,
        requests: &'a [Request],
        atomic: bool,
        deadline: Instant,
    ) -> Boxed<'a, Result<Replies>> {
        Box::pin(async move {
            let _writing = self.writing(requests);
            router.send_all(requests, atomic, deadline).await
        })
    }

    /// Forgets what these requests write when the guard is dropped. The server's invalidation may
    /// come after its reply, or on another connection, and a caller must see its own writes.
    pub(crate) fn writing<'a, R: IntoIterator<Item = &'a Request>>(
        &self,
        requests: R,
    ) -> Writing<'_, 'a, R::IntoIter> {
        Writing(self, requests.into_iter())
    }

    /// Obeys an invalidation. Null in place of the keys stands for all of them.
    pub(crate) fn handle_push(&self, push: Frame<'_>) {
        let mut parts = push.elements().into_iter().flatten();
        if parts.next().and_then(Frame::as_bytes) != Some(b"invalidate") {
            return;
        }
        let mut store = self.store();
        match parts.next().and_then(Frame::elements) {
            Some(keys) => keys.filter_map(Frame::as_bytes).for_each(|key| store.invalidate(key)),
            None => store.clear(),
        }
    }

    pub(crate) fn clear(&self) {
        self.store().clear();
    }

    /// Empties it for good.
    pub(crate) fn close(&self) {
        self.store().close();
    }

    pub(crate) fn report(&self, stats: &mut Stats) {
        self.store().report(stats);
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Shows no key or value.
impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache").finish_non_exhaustive()
    }
}

pub(crate) struct Writing<'c, 'r, I: Iterator<Item = &'r Request>>(&'c Cache, I);

impl<'r, I: Iterator<Item = &'r Request>> Drop for Writing<'_, 'r, I> {
    fn drop(&mut self) {
        for request in self.1.by_ref().filter(|request| !request.is_read_only()) {
            let mut store = self.0.store();
            request.keys().for_each(|key| store.invalidate(key));
            if request.clears_cache() {
                store.clear();
            }
        }
    }
}

/// The time until the first of the keys expires, by the replies to `PTTL`, if all are numbers.
fn shortest(ttls: &Replies) -> Option<Duration> {
    ttls.iter().try_fold(Duration::MAX, |shortest, reply| {
        let millis = reply.as_ref().ok()?.frame().as_integer()?;
        Some(millis.try_into().map_or(shortest, |it| shortest.min(Duration::from_millis(it))))
    })
}
