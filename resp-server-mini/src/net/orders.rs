//! Carrying out what other threads ask of the deployment, between its turns.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::iter;
use std::sync::mpsc;

use super::Net;
use super::ready::Token;
use crate::engine::NodeId;

/// The turns that an order waits for a client that never stops writing. They read 16 MiB, which is
/// more than the system holds of a write that has returned.
const MAX_TURNS_AHEAD: usize = 256;

pub(super) struct Order {
    /// It waits while this node is in the middle of a command.
    pub(super) needs: Option<NodeId>,
    pub(super) work: Box<dyn FnOnce(&Net) + Send>,
}

pub(super) struct Orders {
    inbox: mpsc::Receiver<Order>,
    /// Those that wait for the sockets to be read. If that starts a long script, they are carried
    /// out from inside it.
    due: RefCell<VecDeque<Order>>,
    /// Dropped once no node runs or is parked.
    end_signals: RefCell<Vec<mpsc::Sender<()>>>,
}

impl Orders {
    pub(super) fn new(inbox: mpsc::Receiver<Order>) -> Self {
        Self { inbox, due: RefCell::default(), end_signals: RefCell::default() }
    }
}

impl Net {
    /// Carries out the orders that have come, behind what clients had sent by then. So a test can
    /// write a command and then move the clock, with no wait between.
    pub(super) fn obey(&self) {
        let Orders { inbox, due, end_signals } = &self.orders;
        due.borrow_mut().extend(inbox.try_iter());
        if !due.borrow().is_empty() {
            self.read_what_was_sent();
            for order in iter::from_fn(|| self.next_order()) {
                (order.work)(self);
            }
            // Those turns may have taken the token of an order that came later.
            self.ready.push(Token::Orders);
        }
        if !end_signals.borrow().is_empty() && self.has_ended() {
            end_signals.take();
        }
    }

    fn next_order(&self) -> Option<Order> {
        let is_free = |id| self.deployment.node(id).engine().is_some();
        let mut due = self.orders.due.borrow_mut();
        let first = due.iter().position(|order| order.needs.is_none_or(is_free))?;
        due.remove(first)
    }

    /// Takes turns until two in a row have read little: one accepts a connection, and the next
    /// reads it.
    fn read_what_was_sent(&self) {
        let mut quiet_turns = 0;
        for _ in 0..MAX_TURNS_AHEAD {
            self.has_read_much.set(false);
            self.turn_without_waiting();
            quiet_turns = if self.has_read_much.get() { 0 } else { quiet_turns + 1 };
            if quiet_turns == 2 {
                break;
            }
        }
    }

    fn has_ended(&self) -> bool {
        self.deployment
            .nodes()
            .all(|node| !node.is_running.get() && !self.station(node.id).is_parked.get())
    }

    /// Keeps `signal` until a node has stopped, or with none until all have.
    pub(super) fn drop_at_stop(&self, node: Option<NodeId>, signal: mpsc::Sender<()>) {
        match node.map(|id| self.station(id)) {
            None => self.orders.end_signals.borrow_mut().push(signal),
            Some(station) if station.node.is_running.get() => {
                station.stop_signals.borrow_mut().push(signal)
            }
            Some(_) => {}
        }
    }
}
