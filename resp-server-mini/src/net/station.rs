//! One node's sockets.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::{Arc, mpsc};

use super::connection::{Connection, Progress};
use super::host::NodeHost;
use super::listener::Listeners;
use super::ready::{Ready, Token};
use crate::deployment::Node;
use crate::engine::{ClientKey, Engine};

pub(super) struct Station {
    pub(super) node: Rc<Node>,
    pub(super) host: Rc<NodeHost>,
    pub(super) listeners: RefCell<Listeners>,
    ready: Arc<Ready>,
    /// By client key.
    connections: RefCell<Vec<Option<Connection>>>,
    /// What became ready while the node could not serve it.
    pub(super) postponed: RefCell<BTreeSet<Token>>,
    /// Dropped behind the sockets, which tells those who wait that the node has stopped.
    pub(super) stop_signals: RefCell<Vec<mpsc::Sender<()>>>,
    /// `MINI` has stopped it, and may start it again, so the program does not end.
    pub(super) is_parked: Cell<bool>,
}

impl Station {
    pub(super) fn new(
        node: Rc<Node>,
        host: Rc<NodeHost>,
        listeners: Listeners,
        ready: Arc<Ready>,
    ) -> Self {
        let (connections, postponed, stop_signals, is_parked) = Default::default();
        let listeners = RefCell::new(listeners);
        Self { node, host, listeners, ready, connections, postponed, stop_signals, is_parked }
    }

    pub(super) fn accept(&self, engine: &mut Engine) {
        while let Some((stream, peer)) = self.listeners.borrow_mut().accept() {
            let key = engine.connect(peer);
            let (token, mut connections) =
                (Token::Connection(self.node.id, key), self.connections.borrow_mut());
            if connections.len() <= key.0 {
                connections.resize_with(key.0 + 1, || None);
            }
            connections[key.0] = Some(Connection::new(stream, self.ready.waker(token)));
            self.ready.push(token);
        }
    }

    fn with_connection<R>(
        &self,
        key: ClientKey,
        work: impl FnOnce(&mut Connection) -> R,
    ) -> Option<R> {
        self.connections.borrow_mut().get_mut(key.0)?.as_mut().map(work)
    }

    /// Reads a connection and runs its requests. Says how many bytes came.
    pub(super) fn serve(&self, engine: &mut Engine, key: ClientKey, buffer: &mut [u8]) -> usize {
        let read = |connection: &mut Connection| match engine.sessions.is_reading(key) {
            true => connection.read(buffer),
            false => connection.postpone_reading(),
        };
        match self.with_connection(key, read) {
            Some(Progress::Moved(len)) => {
                engine.receive(key, &buffer[..len]);
                len
            }
            Some(Progress::Ended) => {
                // It may have closed only its own half.
                self.flush(engine, key);
                self.end(engine, key);
                0
            }
            Some(Progress::Waiting) | None => 0,
        }
    }

    /// Whether a connection has been waiting for room to write.
    pub(super) fn is_writing(&self, key: ClientKey) -> bool {
        self.with_connection(key, |connection| connection.is_writing()) == Some(true)
    }

    pub(super) fn flush_all(&self, engine: &mut Engine) {
        engine.flush_file();
        while let Some(key) = engine.sessions.poll_flushable() {
            self.flush(engine, key);
        }
    }

    fn flush(&self, engine: &mut Engine, key: ClientKey) {
        self.with_connection(key, |connection| {
            engine.sessions.is_reading(key).then(|| connection.resume_reading())
        });
        loop {
            // Sending can let the client go on, and no reply may get ahead of its write.
            engine.flush_file();
            match self.with_connection(key, |it| it.write(engine.sessions.output(key))) {
                Some(Progress::Moved(0)) if engine.sessions.is_finished(key) => {
                    return self.end(engine, key);
                }
                Some(Progress::Moved(0) | Progress::Waiting) | None => return,
                Some(Progress::Moved(len)) => {
                    if let Some(gap) = engine.sent(key, len) {
                        self.with_connection(key, |connection| connection.rest_from_writing(gap));
                    }
                }
                Some(Progress::Ended) => return self.end_behind_input(engine, key),
            }
        }
    }

    /// Ends a connection that cannot be written any more. What it had sent still runs.
    #[cold]
    fn end_behind_input(&self, engine: &mut Engine, key: ClientKey) {
        let mut buffer = vec![0; super::READ_SIZE];
        while let Some(Progress::Moved(len)) = self.with_connection(key, |it| it.read(&mut buffer))
        {
            engine.receive(key, &buffer[..len]);
        }
        self.end(engine, key);
    }

    fn end(&self, engine: &mut Engine, key: ClientKey) {
        let connection = self.connections.borrow_mut().get_mut(key.0).and_then(Option::take);
        if connection.is_some() {
            engine.hang_up(key);
        }
    }

    pub(super) fn close(&self, engine: &mut Engine) {
        self.listeners.borrow_mut().close();
        let connections = self.connections.take().into_iter().enumerate();
        connections
            .filter(|(_, it)| it.is_some())
            .for_each(|(slot, _)| engine.disconnect(ClientKey(slot)));
    }
}
