//! The client-side cache: replies that the server has promised to call back.
//!
//! A read takes its place in the store before it is sent, and its reply may fill only that very
//! place. An invalidation or a lost connection removes places whether they are filled or not, so a
//! reply that either of them overtook finds none.

mod store;

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use resp_codec::{Frame, OwnedFrame};

use self::store::{Lookup, Store};
use crate::connection::Sink;
use crate::dispatch::{Dispatcher, only};
use crate::environment::after;
use crate::error::Result;
use crate::request::Request;
use crate::request::parts::Key;
use crate::session::Replies;
use crate::stats::Stats;
use crate::sync::lock;

pub(crate) struct Cache(Mutex<Store>);

impl Cache {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self(Mutex::new(Store::new(max_bytes)))
    }

    /// The reply to a cacheable request, from here or else from the server.
    pub(crate) async fn read(
        &self,
        dispatcher: &Dispatcher,
        request: &Request,
        deadline: Instant,
    ) -> Result<OwnedFrame> {
        let shared = &dispatcher.shared;
        // A task that only ever hits would keep the invalidations from being read.
        shared.env.tasks.follow_caller();
        tokio::task::coop::consume_budget().await;
        let start = shared.env.now();
        let place = match self.store().look_up(request, start) {
            Lookup::Hit(reply) => return Ok(reply),
            Lookup::Miss(place) => place,
        };
        let Some(place) = place else {
            return Box::pin(dispatcher.send(request, deadline, None)).await;
        };

        // The server may take a while to notice that a key has expired, so the client keeps time.
        let ask_ttl = |key| Request::reading(("PTTL", Key(key)));
        let requests: Vec<_> = request.keys().map(ask_ttl).chain([request.clone()]).collect();
        let mut ttls = Box::pin(dispatcher.send_all(&requests, false, deadline)).await?;
        let reply = only(ttls.pop())?;
        if let Some(ttl) = shortest(&ttls).filter(|_| reply.frame().as_error().is_none()) {
            let expiry = after(start, ttl.min(shared.settings.cache_max_age));
            self.store().fill(request, place, reply.frame(), expiry);
        }
        Ok(reply)
    }

    /// Forgets what these requests write when the guard is dropped. The server's invalidation may
    /// come after its reply, or on another connection, and a caller must see its own writes.
    pub(crate) fn writing<'a>(&'a self, requests: &'a [Request]) -> Writing<'a> {
        Writing(self, requests)
    }

    /// Empties it for good.
    pub(crate) fn close(&self) {
        self.store().close();
    }

    pub(crate) fn report(&self, stats: &mut Stats) {
        self.store().report(stats);
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        lock(&self.0)
    }
}

impl Sink for Cache {
    /// Obeys an invalidation. Null in place of the keys stands for all of them.
    fn handle_push(&self, push: Frame<'_>) {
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

    fn handle_link_lost(&self) {
        self.store().clear();
    }
}

pub(crate) struct Writing<'a>(&'a Cache, &'a [Request]);

impl Drop for Writing<'_> {
    fn drop(&mut self) {
        for request in self.1.iter().filter(|request| !request.is_read_only()) {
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
