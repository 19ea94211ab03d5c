//! Connections that are lent to one caller at a time, for blocking commands and `WATCH`.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use slab::Slab;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Blueprint, Connection};
use crate::error::{Error, ErrorKind, Result};
use crate::session::Session;
use crate::sync::lock;

/// So many idle connections stay open for good. Any more close after a while.
const KEPT_IDLE: usize = 16;
const LINGER: Duration = Duration::from_secs(5);

pub(crate) struct Pool {
    blueprint: Arc<Blueprint>,
    permits: Arc<Semaphore>,
    stock: Mutex<Stock>,
}

#[derive(Default)]
struct Stock {
    /// The one that came back last is at the back.
    idle: VecDeque<Connection>,
    /// With whether it may be lent again.
    lent: Slab<(Connection, bool)>,
    ended: Option<Error>,
}

impl Pool {
    pub(crate) fn new(blueprint: Arc<Blueprint>, limit: usize) -> Arc<Self> {
        let permits = Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS)));
        Arc::new(Self { blueprint, permits, stock: Mutex::default() })
    }

    /// The right to one more connection.
    pub(crate) async fn permit(&self, deadline: Instant) -> Result<OwnedSemaphorePermit> {
        let shared = &self.blueprint.shared;
        // Waiting for a free connection must not use up the command's blocking timeout.
        let deadline = deadline.min(shared.env.deadline(shared.settings.timeout));
        shared.counters.lease_waits.add(usize::from(self.permits.available_permits() == 0));
        let permit = shared.env.until(deadline, self.permits.clone().acquire_owned()).await;
        let permit = permit.ok_or_else(|| {
            Error::new(ErrorKind::Timeout, "timed out while all of `max_leases` were in use")
        })?;
        permit.map_err(|_| lock(&self.stock).ended.clone().unwrap_or_else(Error::closed))
    }

    /// A new connection may still be connecting.
    pub(crate) async fn lease(self: &Arc<Self>, deadline: Instant) -> Result<Lease> {
        let (permit, shared) = (self.permit(deadline).await?, &self.blueprint.shared);
        let mut stock = lock(&self.stock);
        stock.ended.clone().map_or(Ok(()), Err)?;
        let mut idle = std::iter::from_fn(|| stock.idle.pop_back());
        let connection = idle.find(|it| it.update(|session| session.expire_if_idle(None)));
        let connection = connection.unwrap_or_else(|| Connection::open(self.blueprint.clone()));
        let key = stock.lent.insert((connection.clone(), true));
        shared.counters.leases.add(1);
        Ok(Lease { connection, pool: self.clone(), key, _permit: permit })
    }

    /// Lends none of today's connections again.
    pub(crate) fn renew(&self) {
        let mut stock = lock(&self.stock);
        stock.idle.clear();
        stock.lent.iter_mut().for_each(|(_, (_, is_reusable))| *is_reusable = false);
    }

    /// Refuses further callers with `error`, and does `end` to each connection that is lent.
    pub(crate) fn end(&self, error: &Error, end: impl Fn(&mut Session)) {
        let mut stock = lock(&self.stock);
        stock.ended.get_or_insert_with(|| error.clone());
        self.permits.close();
        stock.idle.clear();
        stock.lent.iter().for_each(|(_, (connection, _))| connection.update(&end));
    }
}

/// A lent connection. It goes back only if it owes no reply, and is closed otherwise, which also
/// ends a command that still blocks on it. It may come with keys that its last user watched.
pub(crate) struct Lease {
    connection: Connection,
    pool: Arc<Pool>,
    key: usize,
    _permit: OwnedSemaphorePermit,
}

impl Lease {
    pub(crate) fn discard_after_use(&self) {
        lock(&self.pool.stock).lent[self.key].1 = false;
    }
}

impl Deref for Lease {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.blueprint.shared.counters.leases_returned.add(1);
        let mut stock = lock(&self.pool.stock);
        let (connection, is_reusable) = stock.lent.remove(self.key);
        // Those that have expired lie right behind the ones that are kept.
        let has_ended = |it: &Connection| it.inspect(Session::is_finished);
        while stock.idle.get(KEPT_IDLE).is_some_and(has_ended) {
            stock.idle.remove(KEPT_IDLE);
        }
        let env = &self.pool.blueprint.shared.env;
        let expiry = (stock.idle.len() >= KEPT_IDLE).then(|| env.deadline(LINGER));
        if is_reusable
            && stock.ended.is_none()
            && connection.update(|session| session.expire_if_idle(expiry))
        {
            stock.idle.push_back(connection);
        }
    }
}
