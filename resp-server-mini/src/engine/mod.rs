//! The server without its sockets: requests and the time go in, and bytes come out.
//!
//! The engine does no I/O and reads no clock or random source. Its driver tells it of connections,
//! bytes and the time, then asks which clients have output, and when to call [`Engine::tick`].
//! What it needs in the middle of a command it asks of its [`Host`].

mod blocking;
mod commands;
mod dispatch;
mod faults;
mod host;
mod input;
mod login;
mod memory;
mod notify;
mod prefetch;
#[cfg_attr(not(feature = "lua"), path = "no_scripting.rs")]
mod scripting;
mod sessions;
mod slow_log;
mod snapshots;
mod stats;
mod steering;
mod table;

use std::rc::Rc;

use self::faults::FaultInjector;
pub(crate) use self::host::{ClockChange, Disk, Host};
use self::scripting::Scripting;
use self::sessions::{Activity, Sessions};
pub(crate) use self::sessions::{ClientKey, Peer};
use self::slow_log::SlowLog;
use self::snapshots::Saves;
use self::stats::Stats;
use crate::commands::Error;
use crate::config::Config;
use crate::keyspace::Keyspace;

/// Keys and fields that one tick expires in each database: about a millisecond of work.
const EXPIRED_PER_TICK: usize = 2000;

pub(crate) struct Engine {
    config: Config,
    host: Rc<dyn Host>,
    keyspace: Keyspace,
    rng: fastrand::Rng,
    /// In Unix microseconds.
    now: i64,
    pub(crate) sessions: Sessions,
    slow_log: SlowLog,
    faults: FaultInjector,
    /// The database that commands from outside any connection have selected.
    direct_database: usize,
    scripting: Scripting,
    stats: Stats,
    saves: Saves,
    /// The stopwatch when the last command ended. One reading ends a command and starts the next.
    lap: u64,
    is_rehashing: bool,
    /// False after `DEBUG SET-ACTIVE-EXPIRE 0`.
    expires_actively: bool,
    was_out_of_memory: bool,
    /// In Unix microseconds.
    started_at: i64,
}

impl Engine {
    /// `now` is in Unix microseconds.
    pub(crate) fn new(config: Config, host: Rc<dyn Host>, now: i64) -> Self {
        let seed = config.encodings.seed;
        let mut engine = Self {
            keyspace: Keyspace::new(config.databases, seed),
            rng: fastrand::Rng::with_seed(seed),
            now,
            sessions: Sessions::default(),
            slow_log: SlowLog::default(),
            faults: FaultInjector::default(),
            direct_database: 0,
            scripting: Scripting::default(),
            stats: Stats::new(),
            saves: Saves::default(),
            lap: 0,
            is_rehashing: false,
            expires_actively: true,
            was_out_of_memory: false,
            started_at: now,
            config,
            host,
        };
        engine.set_time(now);
        engine.saves.last = engine.moment();
        engine.apply_config();
        engine
    }

    /// Passes the settings on to the parts that keep a copy, at the start and after `CONFIG SET`.
    fn apply_config(&mut self) {
        let access = &mut self.keyspace.access;
        access.by_frequency = self.config.eviction_policy.is_by_frequency();
        access.by_modification = self.config.eviction_policy.is_by_modification();
        access.log_factor = self.config.lfu_log_factor;
        access.decay_minutes = self.config.lfu_decay_minutes;
        self.sessions.limits = self.config.clients;
        self.sessions.limit_tracked_keys();
        self.review_interest();
    }

    /// `now` is in Unix microseconds.
    #[inline]
    pub(crate) fn set_time(&mut self, now: i64) {
        if !self.scripting.is_running() {
            (self.now, self.sessions.now) = (now, now);
            self.keyspace.set_time(now / 1000);
        }
    }

    /// Asks the host for the time, for when the one that the driver gave has gone stale.
    #[cold]
    fn read_clock(&mut self) {
        self.set_time(self.host.now().unwrap_or(self.now));
    }

    /// Adds a client. One that is refused gets its error and is closed like any other.
    pub(crate) fn connect(&mut self, peer: Peer) -> ClientKey {
        let key = self.sessions.clients.add(peer, &self.config.users, self.now);
        let has_room = self.sessions.clients.len() <= self.config.clients.max;
        let room = has_room.then_some(()).ok_or(Error::new("ERR max number of clients reached"));
        if let Err(refusal) = room.and_then(|()| self.check_protected_mode(key)) {
            self.sessions.traffic.rejected_connections += 1;
            self.sessions.dismiss(key, &refusal);
        } else {
            self.sessions.traffic.connections += 1;
        }
        key
    }

    /// Forgets a client whose connection has ended. Its key may be given out again.
    pub(crate) fn disconnect(&mut self, key: ClientKey) {
        self.sessions.close(key);
        match self.sessions.clients[key].activity {
            Activity::Running => self.sessions.clients[key].is_disconnected = true,
            _ => self.sessions.clients.remove(key),
        }
    }

    /// Does what the time calls for: timeouts, a bounded amount of expiry, and resizing.
    pub(crate) fn tick(&mut self) {
        if self.scripting.is_running() {
            return;
        }
        self.entered(|engine| {
            engine.time_out_waiters();
            engine.sessions.release_due();
            if engine.is_expiring() {
                engine.keyspace.expire_due(EXPIRED_PER_TICK);
            }
            engine.settle();
            // How far a resize has got decides the order of the keys.
            engine.is_rehashing = !engine.config.is_seeded && engine.keyspace.rehash();
        });
    }

    /// Does everything that is due, however long that takes. It is for after the time has jumped.
    pub(crate) fn catch_up(&mut self) {
        while self.next_tick().is_some_and(|time| time <= self.now) {
            self.tick();
        }
        self.sessions.check_clients();
        self.check_saves();
    }

    /// When [`Self::tick`] next has work, in Unix microseconds.
    pub(crate) fn next_tick(&self) -> Option<i64> {
        if self.scripting.is_running() {
            return None;
        }
        let expiry = self.keyspace.next_deadline().filter(|_| self.is_expiring());
        let expiry = expiry.map(|millis| millis.saturating_mul(1000));
        let rehash = self.is_rehashing.then_some(self.now + 1000);
        [expiry, self.sessions.waiters.next_deadline(), self.sessions.holds.next_deadline(), rehash]
            .into_iter()
            .flatten()
            .min()
    }

    /// A pause promises that the data stays as it is.
    fn is_expiring(&self) -> bool {
        self.expires_actively && self.sessions.holds.pause.is_none()
    }

    /// Wraps every way in that may touch keys: counts the memory, and lets clients go on that
    /// `work` has freed.
    #[inline]
    fn entered<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let is_outermost = self.keyspace.memory.start();
        self.lap = self.host.stopwatch();
        let result = work(self);
        if is_outermost {
            while let Some(key) = self.sessions.runnable.pop_front() {
                self.run_input(key, &[]);
            }
            self.sessions.broadcast_invalidations();
            self.keyspace.memory.stop();
            self.stats.peak_memory = self.stats.peak_memory.max(self.keyspace.memory.bytes());
        }
        result
    }

    /// Panics unless every structure's invariants hold and the memory count is right.
    #[cfg(any(test, feature = "internals"))]
    pub(crate) fn check(&self) {
        self.keyspace.check();
    }
}
