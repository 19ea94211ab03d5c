//! Sockets and timers, on tokio, around one [`Deployment`].
//!
//! One thread does everything, in turns: wait until something is ready, read from every ready
//! connection and run its requests, let the deployment carry what its nodes have for each other,
//! then write each client's replies in one go. So a write is on the replicas before its reply leaves.
//!
//! Connections are polled by this loop and are not tasks, and engines run between calls to the
//! runtime. So a long script can take turns from inside its engine, which lets `SCRIPT KILL`
//! through and keeps the other nodes going.

mod connection;
mod files;
mod host;
mod in_memory;
mod lifecycle;
mod listener;
mod mini;
mod orders;
mod process;
mod ready;
mod remote;
mod roles;
mod station;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
mod tls;
#[cfg_attr(not(unix), path = "no_unix.rs")]
mod unix;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::sync::{Arc, mpsc};
use std::task::{Context, Waker};
use std::time::{Duration, SystemTime};

use tokio::runtime::Runtime;
use tokio::time::{Instant, Sleep};

pub(crate) use self::listener::Addresses;
use self::orders::{Order, Orders};
use self::ready::{Ready, Token};
pub(crate) use self::remote::Remote;
use self::roles::Roles;
use self::station::Station;
use crate::config::Config;
use crate::deployment::{Clock, Deployment};
use crate::engine::NodeId;

/// The most that one connection is read in one turn.
const READ_SIZE: usize = 64 << 10;
/// As Redis's default `hz`.
const HOUSEKEEPING_PERIOD: Duration = Duration::from_millis(100);
/// A simulation spends most of its time idle, and all that housekeeping looks at is set in seconds.
const HOUSEKEEPING_PERIOD_IN_MEMORY: Duration = Duration::from_secs(1);
/// The node behind the control port, which is no part of the deployment.
const CONTROL: NodeId = NodeId(u16::MAX);

/// When a deployment in memory starts, in Unix microseconds: 1 January 2026. It is fixed so that
/// stream IDs and expiry times are the same in each run.
const IN_MEMORY_EPOCH: i64 = 1_767_225_600_000_000;

/// No cell is borrowed while an engine runs, since the engine may come back in.
pub(crate) struct Net {
    pub(crate) deployment: Deployment,
    /// What each node's settings are made from.
    config: Config,
    roles: Roles,
    /// By node.
    stations: RefCell<Vec<Rc<Station>>>,
    control: OnceCell<Rc<Station>>,
    this: Weak<Self>,
    ready: Arc<Ready>,
    orders: Orders,
    timer: RefCell<Pin<Box<Sleep>>>,
    timer_waker: Waker,
    next_housekeeping: Cell<Instant>,
    read_buffer: Cell<Vec<u8>>,
    /// A read was so long that more is likely to follow it.
    has_read_much: Cell<bool>,
    /// What is left of this turn. A turn that is taken inside it goes on with them.
    tokens: RefCell<VecDeque<Token>>,
    /// `None` in memory. It is last, since the sockets above are registered with it.
    runtime: Option<Runtime>,
}

impl Net {
    fn new(
        config: Config,
        ready: Arc<Ready>,
        orders: mpsc::Receiver<Order>,
        runtime: Option<Runtime>,
    ) -> Rc<Self> {
        let start = Instant::now();
        let clock = match config.is_in_memory {
            true => Clock::following(move || IN_MEMORY_EPOCH + start.elapsed().as_micros() as i64),
            false => Clock::following(system_time),
        };
        Rc::new_cyclic(|this| Self {
            deployment: Deployment::new(clock),
            roles: Roles::new(&config),
            config,
            stations: RefCell::default(),
            control: OnceCell::new(),
            this: this.clone(),
            timer: RefCell::new(Box::pin(tokio::time::sleep(Duration::ZERO))),
            timer_waker: ready.waker(Token::Timer),
            next_housekeeping: Cell::new(Instant::now()),
            read_buffer: Cell::default(),
            has_read_much: Cell::new(false),
            tokens: RefCell::default(),
            ready,
            orders: Orders::new(orders),
            runtime,
        })
    }

    fn station(&self, id: NodeId) -> Rc<Station> {
        match self.control.get().filter(|_| id == CONTROL) {
            Some(control) => Rc::clone(control),
            None => Rc::clone(&self.stations.borrow()[usize::from(id.0)]),
        }
    }

    fn stations(&self) -> impl Iterator<Item = Rc<Station>> {
        let count = self.stations.borrow().len();
        (0..count)
            .map(|number| self.station(NodeId(number as u16)))
            .chain(self.control.get().cloned())
    }

    /// Takes turns until the last handle is dropped. Stopped nodes still take orders.
    fn run(&self) {
        self.ready.push(Token::Timer);
        while !self.ready.is_abandoned() {
            self.block_on(self.ready.wait());
            self.turn();
            self.obey();
        }
    }

    /// Lets its own runtime look at the sockets until `event`. In memory there are none.
    fn block_on(&self, event: impl Future<Output = ()>) {
        if let Some(runtime) = &self.runtime {
            runtime.block_on(event);
        }
    }

    fn turn_without_waiting(&self) {
        self.block_on(tokio::task::yield_now());
        self.turn();
    }

    /// Takes a turn from inside one node's command.
    fn serve_others(&self) {
        if self.stations().nth(1).is_some() {
            self.turn_without_waiting();
            self.obey();
        }
    }

    fn turn(&self) {
        self.ready.take_into(&mut self.tokens.borrow_mut());
        for token in std::iter::from_fn(|| self.tokens.borrow_mut().pop_front()) {
            match token {
                Token::Connection(id, _) | Token::Listeners(id) => {
                    self.serve(&self.station(id), token)
                }
                Token::Timer => self.keep_time(),
                Token::Orders => {}
            }
        }
        self.finish_turn();
        self.set_timer();
    }

    fn serve(&self, station: &Station, token: Token) {
        let Some(mut engine) = station.node.unfrozen() else {
            station.postponed.borrow_mut().insert(token);
            return;
        };
        engine.set_time(self.deployment.clock.now());
        match token {
            Token::Connection(_, key) => {
                let mut buffer = self.read_buffer.take();
                buffer.resize(READ_SIZE, 0);
                let len = station.serve(&mut engine, key, &mut buffer);
                self.has_read_much.set(self.has_read_much.get() || len >= READ_SIZE / 4);
                self.read_buffer.set(buffer);
                if station.is_writing(key) {
                    engine.sessions.flush_later(key);
                }
            }
            // A newcomer could write behind the last save.
            _ if station.host.is_stopping.get() => {}
            _ => station.accept(&mut engine),
        }
    }

    /// Does all that follows from what has run, and sends the replies.
    fn finish_turn(&self) {
        loop {
            self.deployment.settle();
            if self.roles.are_stored() && self.deployment.len() > 1 {
                // A disk that takes no file also fails the saves, which clients are told of.
                let _ = self.roles.store(self.deployment.primaries());
            }
            if let Some(control) = self.control.get() {
                self.deployment.collect(&control.node, self.deployment.clock.now());
            }
            let order = self.deployment.orders.borrow_mut().pop_front();
            if let Some(order) = order {
                self.obey_mini(order);
                continue;
            }
            // Sending can let a client go on that had too many replies waiting.
            if !self.stations().fold(false, |any, station| self.flush(&station) | any) {
                return;
            }
        }
    }

    /// Says whether that has given the deployment more to do.
    fn flush(&self, station: &Station) -> bool {
        let Some(mut engine) = station.node.unfrozen() else { return false };
        station.flush_all(&mut engine);
        if !station.postponed.borrow().is_empty() {
            station.postponed.take().into_iter().for_each(|token| self.ready.push(token));
        }
        if station.host.is_stopping.get() && !engine.is_busy() {
            self.close(station, &mut engine);
            return true;
        }
        engine.has_run
    }

    fn housekeeping_period(&self) -> Duration {
        if self.config.is_in_memory { HOUSEKEEPING_PERIOD_IN_MEMORY } else { HOUSEKEEPING_PERIOD }
    }

    fn keep_time(&self) {
        let now = Instant::now();
        let keeps_house = now >= self.next_housekeeping.get();
        if keeps_house {
            self.next_housekeeping.set(now + self.housekeeping_period());
        }
        for station in self.stations() {
            let Some(mut engine) = station.node.unfrozen() else { continue };
            engine.set_time(self.deployment.clock.now());
            engine.tick();
            if keeps_house {
                engine.keep_house();
            }
            if keeps_house && !self.config.is_in_memory {
                // Accepting may have failed for want of file descriptors.
                self.ready.push(Token::Listeners(station.node.id));
            }
        }
    }

    fn set_timer(&self) {
        let mut wake_at = self.next_housekeeping.get();
        match self.deployment.next_tick().and_then(|time| self.deployment.clock.time_until(time)) {
            Some(Duration::ZERO) => return self.ready.push(Token::Timer),
            Some(wait) => {
                wake_at = wake_at.min(Instant::now() + wait.min(self.housekeeping_period()));
            }
            None => {}
        }
        // Moving a timer costs more than waking early, and a timer is only good to a millisecond.
        let mut timer = self.timer.borrow_mut();
        if timer.is_elapsed() || wake_at + Duration::from_millis(1) < timer.deadline() {
            timer.as_mut().reset(wake_at);
        }
        if timer.as_mut().poll(&mut Context::from_waker(&self.timer_waker)).is_ready() {
            self.ready.push(Token::Timer);
        }
    }
}

/// In Unix microseconds.
fn system_time() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as i64)
}
