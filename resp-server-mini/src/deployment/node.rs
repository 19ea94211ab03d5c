//! One server of a deployment, and what a test has done to it.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use super::links::Link;
use crate::config::Config;
use crate::engine::{Claim, Engine, NodeId};

pub(crate) struct Node {
    pub(crate) id: NodeId,
    /// The settings of its first start, with the ports that it took.
    pub(crate) config: Config,
    /// It is out of its place while it runs.
    engine: Cell<Option<Box<Engine>>>,

    pub(crate) is_running: Cell<bool>,
    /// It does nothing and answers nobody, though its connections stay open.
    pub(crate) is_frozen: Cell<bool>,
    /// Clients reach it, but other nodes do not.
    pub(super) is_cut_off: Cell<bool>,
    /// The replication stream neither leaves it nor reaches it.
    pub(super) is_held: Cell<bool>,

    /// Since when the others have not heard from it, in Unix microseconds.
    pub(super) silent_since: Cell<Option<i64>>,
    /// The node that it replicates, as of its last turn.
    pub(super) primary: Cell<Option<NodeId>>,
    pub(super) link: Cell<Option<Link>>,
    /// What it has last told its cluster.
    pub(super) claim: RefCell<Option<Rc<Claim>>>,
}

/// A node's engine, which goes back to its place when this is dropped.
pub(crate) struct Taken<'a> {
    node: &'a Node,
    engine: Option<Box<Engine>>,
}

impl Node {
    pub(crate) fn new(engine: Engine) -> Self {
        Self {
            id: engine.id,
            config: engine.config.clone(),
            engine: Cell::new(Some(Box::new(engine))),
            is_running: Cell::new(true),
            is_frozen: Cell::default(),
            is_cut_off: Cell::default(),
            is_held: Cell::default(),
            silent_since: Cell::default(),
            primary: Cell::default(),
            link: Cell::default(),
            claim: RefCell::default(),
        }
    }

    /// `None` while it is in the middle of a command, further up the stack.
    #[inline]
    pub(crate) fn engine(&self) -> Option<Taken<'_>> {
        Some(Taken { node: self, engine: Some(self.engine.take()?) })
    }

    /// Its engine, if time passes for it.
    #[inline]
    pub(crate) fn unfrozen(&self) -> Option<Taken<'_>> {
        self.engine().filter(|_| !self.is_frozen.get())
    }

    /// Its engine, unless a script is half way through its changes.
    pub(crate) fn idle(&self) -> Option<Taken<'_>> {
        self.engine().filter(|engine| !engine.is_busy())
    }

    /// Its engine, if it can think about the others.
    pub(super) fn awake(&self) -> Option<Taken<'_>> {
        self.idle().filter(|_| self.is_running.get() && !self.is_frozen.get())
    }

    /// Its engine, if the others can reach it.
    pub(super) fn connected(&self) -> Option<Taken<'_>> {
        self.awake().filter(|_| !self.is_cut_off.get())
    }

    /// Whether the others could reach it at its last turn.
    pub(crate) fn is_connected(&self) -> bool {
        self.silent_since.get().is_none()
    }

    /// Says whether it has lost or regained contact.
    pub(super) fn note_contact(&self, now: i64) -> bool {
        let is_changed = self.connected().is_some() != self.is_connected();
        if is_changed {
            self.silent_since.set(self.is_connected().then_some(now));
        }
        is_changed
    }

    /// Since when two nodes have not heard from each other.
    pub(super) fn apart_since(&self, other: &Self) -> Option<i64> {
        let times = [self, other].map(|node| node.silent_since.get());
        times.into_iter().flatten().min().filter(|_| self.id != other.id)
    }

    /// Puts an engine that is running a script in its place for the time of `work`, and `stand_in`
    /// where that script has it.
    #[cfg(feature = "lua")]
    pub(crate) fn lend(&self, engine: &mut Engine, stand_in: Engine, work: impl FnOnce()) {
        self.engine.set(Some(Box::new(std::mem::replace(engine, stand_in))));
        work();
        *engine = *self.engine.take().expect("whoever takes an engine puts it back");
    }

    /// A word for `MINI NODES`.
    pub(crate) fn state(&self) -> &'static str {
        let states = [
            (!self.is_running.get(), "stopped"),
            (self.is_frozen.get(), "frozen"),
            (self.is_cut_off.get(), "cut-off"),
            (self.is_held.get(), "held"),
        ];
        states.into_iter().find(|state| state.0).map_or("running", |state| state.1)
    }

    pub(super) fn ports(&self) -> [Option<u16>; 4] {
        let claim = self.claim.borrow();
        let announced = claim.as_ref().map(|claim| (claim.port, claim.tls_port)).unzip();
        [Some(self.config.port), self.config.tls.port, announced.0, announced.1.flatten()]
    }

    pub(super) fn hosts(&self) -> Vec<String> {
        let mut hosts = vec![self.config.ip().to_string(), self.config.announced_host()];
        if let Some(claim) = &*self.claim.borrow() {
            hosts.extend(claim.hostname.iter().chain([&claim.ip]).cloned());
        }
        hosts.extend(self.engine().map(|engine| engine.config.announced_host()));
        hosts
    }
}

impl Deref for Taken<'_> {
    type Target = Engine;

    #[inline]
    fn deref(&self) -> &Engine {
        self.engine.as_ref().expect("it is there until the drop")
    }
}

impl DerefMut for Taken<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Engine {
        self.engine.as_mut().expect("it is there until the drop")
    }
}

impl Drop for Taken<'_> {
    #[inline]
    fn drop(&mut self) {
        self.node.engine.set(self.engine.take());
    }
}
