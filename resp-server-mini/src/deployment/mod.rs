//! Some nodes, one clock, and the links between them. It does no I/O.
//!
//! A deployment is a test double within one thread. In place of gossip and elections it looks at
//! all its nodes after each turn, and does what real servers would have agreed on by that time on
//! its clock. Messages between nodes take no time. A lone server is a deployment of one node.

mod clock;
mod cluster;
mod links;
mod node;
mod orders;
mod sentinel;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem;
use std::net::IpAddr;
use std::rc::Rc;

pub(crate) use self::clock::{Clock, ClockChange};
pub(crate) use self::node::Node;
pub(crate) use self::orders::{Condition, MigrationStep, refuse};
use crate::engine::{Engine, Message, NodeId};

/// How many timeouts one jump of the clock stops at. Sentinels that find no replica to promote
/// would try for ever.
const MAX_STOPS: usize = 1000;

/// A `MINI` request, whose client waits.
pub(crate) struct Order {
    pub(crate) node: NodeId,
    pub(crate) client: u64,
    pub(crate) request: Vec<Vec<u8>>,
}

/// No cell is borrowed while an engine runs, since a long script takes turns from inside it.
pub(crate) struct Deployment {
    pub(crate) clock: Clock,
    nodes: RefCell<Vec<Rc<Node>>>,
    pub(crate) orders: RefCell<VecDeque<Order>>,
    /// The ends of broken links that their nodes have yet to notice, by client id.
    dead_ends: RefCell<Vec<(NodeId, u64)>>,
    /// Whether anything but the data has changed since the nodes were last looked over.
    is_changed: Cell<bool>,
    /// When a timeout next ends, in Unix microseconds.
    next_check: Cell<Option<i64>>,
}

impl Deployment {
    pub(crate) fn new(clock: Clock) -> Self {
        let (nodes, orders, dead_ends, is_changed, next_check) = Default::default();
        Self { clock, nodes, orders, dead_ends, is_changed, next_check }
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.borrow().len()
    }

    pub(crate) fn node(&self, id: NodeId) -> Rc<Node> {
        Rc::clone(&self.nodes.borrow()[usize::from(id.0)])
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = Rc<Node>> + Clone {
        (0..self.len()).map(|number| self.node(NodeId(number as u16)))
    }

    pub(crate) fn add(&self, node: Rc<Node>) {
        self.nodes.borrow_mut().push(node);
        self.note_change();
    }

    pub(crate) fn note_change(&self) {
        self.is_changed.set(true);
    }

    /// The node that listens on `port`, if `host` is one of its names.
    pub(crate) fn find(&self, host: &str, port: u16) -> Option<NodeId> {
        let is_loopback = host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let node = self.nodes().find(|node| node.ports().contains(&Some(port)))?;
        (is_loopback || node.hosts().iter().any(|own| own.eq_ignore_ascii_case(host)))
            .then_some(node.id)
    }

    /// Calls `work` with the engine of `to`, if `from` can reach that now.
    pub(crate) fn visit(&self, from: &Node, to: NodeId, work: &mut dyn FnMut(&mut Engine)) {
        let to = self.node(to);
        if let Some(mut engine) = to.connected().filter(|_| !from.is_cut_off.get()) {
            engine.set_time(self.clock.now());
            work(&mut engine);
        }
    }

    /// When [`Self::settle`] or a node's tick next has work, in Unix microseconds.
    pub(crate) fn next_tick(&self) -> Option<i64> {
        let ticks = self.nodes().filter_map(|node| node.unfrozen()?.next_tick());
        ticks.chain(self.next_check.get()).min()
    }

    fn check_at(&self, time: i64) {
        self.next_check.set(Some(self.next_check.get().map_or(time, |next| next.min(time))));
    }

    /// Whether `time` has come. If not, the nodes are looked over again then.
    fn is_due(&self, time: i64, now: i64) -> bool {
        if time > now {
            self.check_at(time);
        }
        time <= now
    }

    /// Changes the clock, and does everything that has fallen due, in the order of its times.
    pub(crate) fn change_clock(&self, change: ClockChange) {
        self.settle();
        self.clock.change(change);
        let end = self.clock.now();
        let stops = std::iter::from_fn(|| self.next_check.get().filter(|&time| time < end));
        for now in stops.take(MAX_STOPS).chain([end]) {
            for node in self.nodes() {
                if let Some(mut engine) = node.unfrozen() {
                    engine.set_time(now);
                    engine.catch_up();
                }
            }
            self.settle_at(now);
        }
    }

    /// Carries what the nodes have for each other, and does all that follows. Says whether any
    /// had run since the last call.
    pub(crate) fn settle(&self) -> bool {
        let is_quiet = |node: Rc<Node>| node.engine().is_some_and(|engine| !engine.has_run);
        if !self.is_changed.get() && self.next_check.get().is_none() && self.nodes().all(is_quiet) {
            return false;
        }
        self.settle_at(self.clock.now())
    }

    fn settle_at(&self, now: i64) -> bool {
        let mut has_run = false;
        loop {
            let is_stirred = self.nodes().fold(false, |any, node| self.collect(&node, now) | any);
            let is_due = self.next_check.get().is_some_and(|time| time <= now);
            let is_changed = self.is_changed.take() || is_due;
            if !is_stirred && !is_changed {
                return has_run;
            }
            has_run = true;
            if is_changed {
                self.next_check.set(None);
            }
            self.tend_links(now);
            self.tend_cluster(is_changed, now);
            if is_changed {
                self.tend_sentinels(now);
            }
        }
    }

    /// Notes whether a node can be reached, and delivers its messages. Says whether it had run.
    pub(crate) fn collect(&self, node: &Node, now: i64) -> bool {
        if node.note_contact(now) {
            self.note_change();
        }
        let Some(mut engine) = node.engine() else { return false };
        if !node.is_frozen.get() {
            engine.set_time(now);
        }
        let (has_run, messages) = (mem::take(&mut engine.has_run), mem::take(&mut engine.outbox));
        if node.primary.replace(engine.primary()) != engine.primary() {
            self.note_change();
        }
        drop(engine);
        for message in messages {
            match message {
                Message::Published { is_sharded, channel, message } => {
                    self.relay(node, is_sharded, &channel, &message);
                }
                Message::Rearranged => self.note_change(),
                Message::Meet(other) => self.introduce(node.id, other),
                Message::Forget(other) => self.forget(node, other),
                Message::Order { client, request } => {
                    self.orders.borrow_mut().push_back(Order { node: node.id, client, request });
                }
            }
        }
        has_run
    }
}
