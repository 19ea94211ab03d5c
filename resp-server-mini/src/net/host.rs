//! The world as one node's engine sees it.

use std::cell::Cell;
use std::rc::Weak;
use std::time::{Duration, Instant};

use super::Net;
use super::files::Files;
use crate::engine::{Disk, Engine, Host, NodeId, ProcessUsage};

/// How long the other nodes go unserved while one sleeps.
const NAP: Duration = Duration::from_millis(1);

pub(super) struct NodeHost {
    id: NodeId,
    net: Weak<Net>,
    files: Files,
    /// On the runtime's clock, which a simulation pauses.
    started_at: tokio::time::Instant,
    /// The node's sockets are to be closed at the end of this turn.
    pub(super) is_stopping: Cell<bool>,
}

impl NodeHost {
    pub(super) fn new(id: NodeId, net: Weak<Net>) -> Self {
        let (files, is_stopping) = Default::default();
        Self { id, net, files, started_at: tokio::time::Instant::now(), is_stopping }
    }

    fn is_ending(&self) -> bool {
        self.is_stopping.get() || self.net.upgrade().is_none_or(|net| net.ready.is_abandoned())
    }
}

impl Host for NodeHost {
    fn stopwatch(&self) -> u64 {
        self.started_at.elapsed().as_micros() as u64
    }

    fn sleep(&self, duration: Duration) {
        let start = Instant::now();
        while let Some(left) = duration.checked_sub(start.elapsed()).filter(|_| !self.is_ending()) {
            std::thread::sleep(left.min(NAP));
            self.net.upgrade().into_iter().for_each(|net| net.serve_others());
        }
    }

    fn stop(&self) {
        self.is_stopping.set(true);
    }

    #[cfg(feature = "lua")]
    fn is_stopping(&self) -> bool {
        self.is_ending()
    }

    #[cfg(feature = "lua")]
    fn take_turn(&self, engine: Option<&mut Engine>) {
        let Some(net) = self.net.upgrade() else { return };
        let Some(engine) = engine else { return net.serve_others() };
        let station = net.station(self.id);
        let stand_in = Engine::new(self.id, Default::default(), station.host.clone(), 0);
        station.node.lend(engine, stand_in, || {
            net.turn_without_waiting();
            net.obey();
        });
    }

    fn now(&self) -> Option<i64> {
        Some(self.net.upgrade()?.deployment.clock.now())
    }

    fn disk(&self) -> Option<&dyn Disk> {
        Some(&self.files)
    }

    fn process_id(&self) -> u32 {
        std::process::id()
    }

    fn process_usage(&self) -> Option<ProcessUsage> {
        // A simulation must go the same way on every run.
        self.net
            .upgrade()
            .filter(|net| !net.config.is_in_memory)
            .and_then(|_| super::process::usage())
    }

    fn find_node(&self, host: &str, port: u16) -> Option<NodeId> {
        self.net.upgrade()?.deployment.find(host, port)
    }

    fn visit(&self, node: NodeId, work: &mut dyn FnMut(&mut Engine)) {
        if let Some(net) = self.net.upgrade() {
            net.deployment.visit(&net.station(self.id).node, node, work);
        }
    }
}
