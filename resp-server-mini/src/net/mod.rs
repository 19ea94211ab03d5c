//! Sockets, timers and the clock, on tokio, around one [`Engine`].
//!
//! One thread does everything, in turns: wait until something is ready, read from every ready
//! connection and run its requests, then write each client's replies in one go.
//!
//! Connections are polled by this loop and are not tasks, and the engine runs between calls to the
//! runtime. So a long script can take turns from inside the engine, to let `SCRIPT KILL` through.

mod clock;
mod connection;
mod files;
mod host;
mod listener;
mod orders;
mod ready;
mod remote;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
mod tls;
#[cfg_attr(not(unix), path = "no_unix.rs")]
mod unix;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;
use tokio::time::Sleep;

pub(crate) use self::clock::Clock;
use self::connection::{Connection, Progress};
use self::files::Files;
pub(crate) use self::listener::Addresses;
use self::listener::Listeners;
use self::orders::{Order, Orders};
use self::ready::{Ready, Token};
pub(crate) use self::remote::Remote;
use crate::engine::{ClientKey, Engine};

/// The most that one connection is read in one turn.
const READ_SIZE: usize = 64 << 10;
const HOUSEKEEPING_PERIOD: Duration = Duration::from_millis(100);

/// No cell is borrowed while the engine runs, since the engine may come back in.
pub(crate) struct Net {
    pub(crate) clock: Clock,
    ready: Arc<Ready>,
    orders: Orders,
    listeners: RefCell<Listeners>,
    /// By client key.
    connections: RefCell<Vec<Option<Connection>>>,
    timer: RefCell<Pin<Box<Sleep>>>,
    timer_waker: Waker,
    next_housekeeping: Cell<Instant>,
    read_buffer: Cell<Vec<u8>>,
    /// A read was so long that more is likely to follow it.
    has_read_much: Cell<bool>,
    /// What is left of this turn. A turn that is taken inside it goes on with them.
    tokens: RefCell<VecDeque<Token>>,
    files: Files,
    started_at: Instant,
    /// The sockets are to be closed at the end of this turn.
    is_stopping: Cell<bool>,
    // Last, since the sockets above are registered with it.
    runtime: Runtime,
}

impl Net {
    fn new(ready: Arc<Ready>, orders: mpsc::Receiver<Order>) -> io::Result<Rc<Self>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let _context = runtime.enter();
        let started_at = Instant::now();
        Ok(Rc::new(Self {
            clock: Clock::default(),
            listeners: RefCell::new(Listeners::new(ready.waker(Token::Listeners))),
            connections: RefCell::default(),
            timer: RefCell::new(Box::pin(tokio::time::sleep(Duration::ZERO))),
            timer_waker: ready.waker(Token::Timer),
            next_housekeeping: Cell::new(started_at),
            read_buffer: Cell::default(),
            has_read_much: Cell::new(false),
            tokens: RefCell::default(),
            files: Files::default(),
            is_stopping: Cell::new(false),
            ready,
            orders: Orders::new(orders),
            started_at,
            runtime,
        }))
    }

    /// Takes turns until the server is dropped. A stopped one still takes orders.
    fn run(&self, engine: &mut Engine) {
        self.ready.push(Token::Timer);
        while !self.ready.is_abandoned() {
            self.runtime.block_on(self.ready.wait());
            self.turn(engine);
            self.obey(engine);
            if self.is_stopping.take() {
                self.close_sockets(engine);
            }
        }
    }

    pub(crate) fn drop_connections(&self, engine: &mut Engine) {
        let slots = self.connections.borrow().len();
        (0..slots).for_each(|slot| self.end(engine, ClientKey(slot)));
    }

    fn turn_without_waiting(&self, engine: &mut Engine) {
        self.runtime.block_on(tokio::task::yield_now());
        self.turn(engine);
    }

    fn turn(&self, engine: &mut Engine) {
        self.ready.take_into(&mut self.tokens.borrow_mut());
        for token in std::iter::from_fn(|| self.tokens.borrow_mut().pop_front()) {
            engine.set_time(self.clock.now());
            match token {
                Token::Connection(key) => self.serve(engine, key),
                // A newcomer could write behind the last save.
                Token::Listeners if self.is_stopping.get() => {}
                Token::Listeners => self.accept(engine),
                Token::Timer => self.keep_time(engine),
                Token::Orders => {}
            }
        }
        self.flush_all(engine);
        self.set_timer(engine);
    }

    fn flush_all(&self, engine: &mut Engine) {
        while let Some(key) = engine.sessions.poll_flushable() {
            self.flush(engine, key);
        }
    }

    fn accept(&self, engine: &mut Engine) {
        while let Some((stream, peer)) = self.listeners.borrow_mut().accept() {
            let key = engine.connect(peer);
            let mut connections = self.connections.borrow_mut();
            if connections.len() <= key.0 {
                connections.resize_with(key.0 + 1, || None);
            }
            connections[key.0] =
                Some(Connection::new(stream, self.ready.waker(Token::Connection(key))));
            self.ready.push(Token::Connection(key));
        }
    }

    fn with_connection<R>(
        &self,
        key: ClientKey,
        work: impl FnOnce(&mut Connection) -> R,
    ) -> Option<R> {
        self.connections.borrow_mut().get_mut(key.0)?.as_mut().map(work)
    }

    fn serve(&self, engine: &mut Engine, key: ClientKey) {
        let mut buffer = self.read_buffer.take();
        buffer.resize(READ_SIZE, 0);
        let read = |connection: &mut Connection| match engine.sessions.is_reading(key) {
            true => connection.read(&mut buffer),
            false => connection.postpone_reading(),
        };
        match self.with_connection(key, read) {
            Some(Progress::Moved(len)) => {
                self.has_read_much.set(self.has_read_much.get() || len >= READ_SIZE / 4);
                engine.receive(key, &buffer[..len]);
            }
            Some(Progress::Ended) => {
                // It may have closed only its own half.
                self.flush(engine, key);
                self.end(engine, key);
            }
            Some(Progress::Waiting) | None => {}
        }
        if self.with_connection(key, |connection| connection.is_writing()) == Some(true) {
            self.flush(engine, key);
        }
        self.read_buffer.set(buffer);
    }

    fn flush(&self, engine: &mut Engine, key: ClientKey) {
        self.with_connection(key, |connection| {
            engine.sessions.is_reading(key).then(|| connection.resume_reading())
        });
        loop {
            match self
                .with_connection(key, |connection| connection.write(engine.sessions.output(key)))
            {
                Some(Progress::Moved(0)) if engine.sessions.is_finished(key) => {
                    return self.end(engine, key);
                }
                Some(Progress::Moved(0) | Progress::Waiting) | None => return,
                Some(Progress::Moved(len)) => {
                    if let Some(gap) = engine.sent(key, len) {
                        self.with_connection(key, |connection| connection.rest_from_writing(gap));
                    }
                }
                Some(Progress::Ended) => return self.end(engine, key),
            }
        }
    }

    fn end(&self, engine: &mut Engine, key: ClientKey) {
        if self.connections.borrow_mut()[key.0].take().is_some() {
            engine.disconnect(key);
        }
    }

    fn keep_time(&self, engine: &mut Engine) {
        engine.tick();
        let now = Instant::now();
        if now >= self.next_housekeeping.get() {
            self.next_housekeeping.set(now + HOUSEKEEPING_PERIOD);
            engine.sessions.check_clients();
            engine.check_saves();
            // Accepting may have failed for want of file descriptors.
            self.ready.push(Token::Listeners);
        }
    }

    fn set_timer(&self, engine: &Engine) {
        let mut wake_at = self.next_housekeeping.get();
        match engine.next_tick().and_then(|time| self.clock.time_until(time)) {
            Some(Duration::ZERO) => return self.ready.push(Token::Timer),
            Some(wait) => wake_at = wake_at.min(Instant::now() + wait.min(HOUSEKEEPING_PERIOD)),
            None => {}
        }
        // Moving a timer costs more than waking early, and a timer is only good to a millisecond.
        let mut timer = self.timer.borrow_mut();
        if timer.is_elapsed() || wake_at + Duration::from_millis(1) < timer.deadline().into_std() {
            timer.as_mut().reset(wake_at.into());
        }
        if timer.as_mut().poll(&mut Context::from_waker(&self.timer_waker)).is_ready() {
            self.ready.push(Token::Timer);
        }
    }
}
