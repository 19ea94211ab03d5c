//! The server without its sockets: requests and the time go in, and bytes come out.
//!
//! The engine does no I/O and reads no clock or random source. Its driver tells it of connections,
//! bytes and the time, then asks which clients have output, and when to call [`Engine::tick`].
//! What it needs in the middle of a command it asks of its [`Host`].

mod admission;
mod append_only;
mod blocking;
mod cluster;
mod command_logs;
mod commands;
mod denials;
mod dispatch;
mod effects;
mod faults;
mod host;
mod input;
mod latency;
mod login;
mod memory;
mod names;
mod notify;
mod prefetch;
mod replication;
mod rights;
#[cfg_attr(not(feature = "lua"), path = "no_scripting.rs")]
mod scripting;
mod sentinel;
mod sessions;
mod snapshots;
mod stats;
mod steering;
mod table;

use std::rc::Rc;

use self::append_only::AppendOnly;
pub(crate) use self::cluster::{Claim, Health, Urgency, View};
use self::command_logs::CommandLog;
use self::denials::Denials;
use self::faults::FaultInjector;
pub(crate) use self::host::{Appender, Contents, Disk, Host, Message, NodeId, ProcessUsage};
use self::latency::Spikes;
use self::names::Names;
use self::replication::Replication;
pub(crate) use self::replication::{Handover, Upstream};
use self::scripting::Scripting;
pub(crate) use self::sentinel::{Service, Watcher};
use self::sessions::{Activity, Sessions};
pub(crate) use self::sessions::{ClientKey, Peer};
use self::snapshots::Saves;
use self::stats::Stats;
use self::steering::Direct;
use crate::commands::Error;
use crate::config::{Config, Purpose};
use crate::keyspace::Keyspace;

/// Keys and fields that one tick expires in each database: about a millisecond of work.
const EXPIRED_PER_TICK: usize = 2000;

pub(crate) struct Engine {
    pub(crate) id: NodeId,
    pub(crate) config: Config,
    host: Rc<dyn Host>,
    /// In Unix microseconds.
    now: i64,
    rng: fastrand::Rng,

    keyspace: Keyspace,
    pub(crate) sessions: Sessions,
    pub(crate) replication: Replication,
    cluster: Option<Box<View>>,
    sentinel: Option<Box<Watcher>>,
    scripting: Scripting,
    saves: Saves,
    append_only: AppendOnly,
    pub(crate) faults: FaultInjector,
    /// One for each [`Measure`](command_logs::Measure).
    command_logs: [CommandLog; 3],
    spikes: Spikes,
    denials: Denials,
    stats: Stats,
    direct: Direct,

    pub(crate) outbox: Vec<Message>,
    /// Whether anything has run since the deployment last cleared this.
    pub(crate) has_run: bool,
    /// Whether a call to [`Self::entered`] is under way.
    is_entered: bool,
    /// The stopwatch when the last command ended. One reading ends a command and starts the next.
    lap: u64,
    is_rehashing: bool,
    /// False after `DEBUG SET-ACTIVE-EXPIRE 0`.
    expires_actively: bool,
    was_out_of_memory: bool,

    names: Names,
    run_id: String,
    /// In Unix microseconds.
    started_at: i64,
}

impl Engine {
    /// `now` is in Unix microseconds.
    pub(crate) fn new(id: NodeId, config: Config, host: Rc<dyn Host>, now: i64) -> Self {
        let seed = config.encodings.seed;
        let mut lasting = Names::new(seed);
        let view = || Box::new(View::new(id, [lasting.next(), lasting.next()], &config));
        let mut engine = Self {
            id,
            now,
            rng: fastrand::Rng::with_seed(seed),
            keyspace: Keyspace::new(config.databases, seed),
            sessions: Sessions::default(),
            replication: Replication::new(String::new()),
            cluster: config.cluster.is_enabled.then(view),
            sentinel: (config.purpose == Purpose::Sentinel).then(Box::default),
            scripting: Scripting::default(),
            saves: Saves::default(),
            append_only: AppendOnly::default(),
            faults: FaultInjector::default(),
            command_logs: Default::default(),
            spikes: Spikes::default(),
            denials: Denials::default(),
            stats: Stats::new(&config),
            direct: Direct::default(),
            outbox: Vec::new(),
            has_run: true,
            is_entered: false,
            lap: 0,
            is_rehashing: false,
            expires_actively: true,
            was_out_of_memory: false,
            names: Names::new(seed),
            run_id: String::new(),
            started_at: now,
            config,
            host,
        };
        engine.rename(Names::new(seed ^ now.cast_unsigned()));
        engine.set_time(now);
        engine.saves.last = engine.moment();
        engine
    }

    /// Gives a new process its names.
    fn rename(&mut self, mut names: Names) {
        (self.run_id, self.replication) = (names.next(), Replication::new(names.next()));
        self.names = names;
        self.apply_config();
    }

    fn mode_name(&self) -> &'static str {
        match self.config.purpose {
            Purpose::Sentinel => "sentinel",
            _ if self.cluster.is_some() => "cluster",
            _ => "standalone",
        }
    }

    /// Whether a script has the server.
    pub(crate) fn is_busy(&self) -> bool {
        self.scripting.is_running()
    }

    /// Passes the settings on to the parts that keep a copy, at the start and after `CONFIG SET`.
    fn apply_config(&mut self) {
        let access = &mut self.keyspace.access;
        access.by_frequency = self.config.eviction_policy.is_by_frequency();
        access.by_modification = self.config.eviction_policy.is_by_modification();
        access.log_factor = self.config.lfu_log_factor;
        access.decay_minutes = self.config.lfu_decay_minutes;
        self.keyspace.effects.lazy_free = self.config.lazy_free;
        self.replication.set_backlog_size(self.config.replication.backlog_size);
        self.sessions.limits = self.config.clients;
        self.sessions.limit_tracked_keys();
        self.review_readers();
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

    /// Adds another node of the deployment as a client, which has every right.
    fn connect_node(&mut self, peer: Peer) -> ClientKey {
        let key = self.sessions.clients.add(peer, &self.config.users, self.now);
        self.trust(key);
        self.sessions.clients[key].is_unfaulted = true;
        key
    }

    /// Forgets a client that has closed its connection, once what it had sent has run.
    pub(crate) fn hang_up(&mut self, key: ClientKey) {
        self.run_backlog(key);
        self.disconnect(key);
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
                engine.pass_on_effects(false);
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
        self.keep_house();
    }

    /// Does what is due about ten times a second.
    pub(crate) fn keep_house(&mut self) {
        self.sessions.check_clients();
        self.sessions.evict_clients(self.config.clients.total_memory.bytes(self.config.max_memory));
        self.stats.sample(&self.sessions.traffic, self.host.stopwatch());
        self.check_saves();
        self.check_rewrites();
        self.ping_replicas();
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

    /// A replica leaves that to its primary.
    fn is_expiring(&self) -> bool {
        self.expires_actively && !self.sessions.holds.is_paused() && self.primary().is_none()
    }

    /// Does something in which other engines may run, whose memory is not this one's.
    fn aside<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.keyspace.memory.stop();
        let result = work(self);
        self.keyspace.memory.start();
        result
    }

    /// Wraps every way in that may touch keys: counts the memory, and lets clients go on that
    /// `work` has freed.
    #[inline]
    fn entered<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let is_outermost = !std::mem::replace(&mut self.is_entered, true);
        let starts_meter = self.keyspace.memory.start();
        self.has_run = true;
        self.lap = self.host.stopwatch();
        let result = work(self);
        if is_outermost {
            while let Some(key) = self.sessions.runnable.pop_front() {
                self.run_input(key, &[]);
            }
            self.sessions.broadcast_invalidations();
            self.pass_on_effects(false);
            self.is_entered = false;
        }
        if starts_meter {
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
