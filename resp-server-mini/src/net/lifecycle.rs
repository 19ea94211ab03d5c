//! Starting, adding, stopping and restarting nodes.

use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;

use super::connection::Stream;
use super::host::NodeHost;
use super::listener::Listeners;
use super::ready::Token;
use super::station::Station;
use super::{Addresses, CONTROL, Net};
use crate::config::{Guard, MAX_NODES, Purpose};
use crate::deployment::refuse;
use crate::engine::{Engine, NodeId};

impl Net {
    /// Starts the nodes that the settings ask for, and gives each its role.
    pub(super) fn start(&self) -> io::Result<()> {
        let (layout, deployment) = (&self.config.layout, &self.deployment);
        self.roles.load(&self.config)?;
        let primaries = self.roles.primaries.borrow().clone();
        // A node that was added later comes back if it has become a primary.
        let count =
            primaries.iter().map(|id| usize::from(id.0) + 1).fold(layout.nodes(), usize::max);
        let sentinels = layout.data_nodes()..layout.nodes();
        for number in 0..count {
            self.add(if sentinels.contains(&number) { Purpose::Sentinel } else { Purpose::Data })?;
        }
        match layout.shards {
            Some(_) => deployment.form_cluster(&primaries),
            None => deployment
                .nodes()
                .filter(|node| node.config.purpose == Purpose::Data && node.id != primaries[0])
                .for_each(|node| self.follow(node.id, primaries[0])),
        }
        deployment.form_sentinels(primaries[0]);
        if self.config.control_command != Guard::Nobody {
            let control = self.open(CONTROL, Purpose::Control)?;
            self.control.get_or_init(|| control);
        }
        self.finish_turn();
        Ok(())
    }

    fn open(&self, id: NodeId, purpose: Purpose) -> io::Result<Rc<Station>> {
        let config = self.config.for_node(id.0.into(), purpose);
        let mut listeners = Listeners::new(self.ready.waker(Token::Listeners(id)));
        let config = listeners.open(&config)?.pinned_in(config);
        let host = Rc::new(NodeHost::new(id, self.this.clone()));
        let mut engine = Engine::new(id, config, host.clone(), self.deployment.clock.now());
        engine.load_at_start()?;
        let node = Rc::new(crate::deployment::Node::new(engine));
        Ok(Rc::new(Station::new(node, host, listeners, Arc::clone(&self.ready))))
    }

    fn add(&self, purpose: Purpose) -> io::Result<NodeId> {
        if self.deployment.len() == MAX_NODES {
            return refuse(format!("a deployment has at most {MAX_NODES} nodes"));
        }
        let id = NodeId(self.deployment.len() as u16);
        let station = self.open(id, purpose)?;
        self.deployment.add(Rc::clone(&station.node));
        self.stations.borrow_mut().push(station);
        Ok(id)
    }

    fn follow(&self, replica: NodeId, primary: NodeId) {
        let (replica, primary) = (self.deployment.node(replica), self.deployment.node(primary));
        if let (Some(mut engine), Some(primary)) = (replica.idle(), primary.idle()) {
            match engine.view() {
                Some(_) => engine.change_view(|view| view.follow(primary.id)),
                None => engine.follow(primary.as_upstream()),
            }
        }
        self.deployment.note_change();
    }

    /// Starts an empty primary. In a cluster it has no slots, and `sponsor` introduces it.
    pub(crate) fn add_node(&self, sponsor: NodeId) -> io::Result<NodeId> {
        self.deployment.settle();
        if !self.deployment.node(sponsor).is_connected() {
            return refuse(format!("node {} is stopped, frozen, cut off or busy", sponsor.0));
        }
        let id = self.add(Purpose::Data)?;
        self.deployment.introduce(sponsor, id);
        self.deployment.settle();
        Ok(id)
    }

    pub(crate) fn add_replica(&self, primary: NodeId) -> io::Result<NodeId> {
        let config = &self.deployment.node(primary).config;
        if config.purpose != Purpose::Data {
            return refuse("a sentinel holds no data");
        } else if config.cluster.is_enabled && !self.deployment.is_primary(primary) {
            return refuse("in a cluster only a primary can have replicas");
        }
        let id = self.add_node(primary)?;
        self.follow(id, primary);
        Ok(id)
    }

    pub(crate) fn addresses(&self, id: NodeId) -> Addresses {
        let config = &self.station(id).node.config;
        let at = |port| SocketAddr::new(config.ip(), port);
        Addresses { tcp: at(config.port), tls: config.tls.port.map(at) }
    }

    /// Gives a node a connection that came through no socket of its own.
    pub(crate) fn offer(&self, id: NodeId, stream: Stream) -> io::Result<()> {
        let station = self.station(id);
        if !station.node.is_running.get() {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        station.listeners.borrow_mut().offer(stream, self.addresses(id).tcp);
        Ok(())
    }

    pub(crate) fn control_address(&self) -> Option<SocketAddr> {
        self.control.get().map(|_| self.addresses(CONTROL).tcp)
    }

    /// Of a node's plain port, or with none of its TLS port, or with neither of its Unix socket.
    pub(crate) fn url_of(&self, addresses: Addresses) -> String {
        match self.config.unix_socket.as_ref().filter(|_| addresses.tcp.port() == 0) {
            Some(path) => {
                format!("unix://{}", std::path::absolute(path).as_ref().unwrap_or(path).display())
            }
            None if addresses.is_plain() => format!("redis://{}", addresses.tcp),
            None => format!("rediss://{}", addresses.tcp),
        }
    }

    /// The URL that a client of the whole deployment is given.
    pub(crate) fn url(&self) -> String {
        let list = |purpose: Purpose| {
            let nodes = self.deployment.nodes().filter(|node| node.config.purpose == purpose);
            Vec::from_iter(nodes.map(|node| self.addresses(node.id).tcp.to_string())).join(",")
        };
        let scheme = if self.config.has_plain_port { "redis" } else { "rediss" };
        match &self.config.layout {
            layout if layout.shards.is_some() => {
                format!("{scheme}+cluster://{}", list(Purpose::Data))
            }
            layout if layout.sentinels.is_some() => {
                format!(
                    "{scheme}+sentinel://{}/{}",
                    list(Purpose::Sentinel),
                    self.config.sentinel.service
                )
            }
            _ => self.url_of(self.addresses(NodeId(0))),
        }
    }

    /// Has a node stop at the end of this turn. With `should_save` it does so as on `SHUTDOWN`.
    pub(crate) fn stop(&self, engine: &mut Engine, should_save: bool) -> io::Result<()> {
        let station = self.station(engine.id);
        if station.node.is_running.get() {
            if should_save {
                engine.shut_down(Default::default())?;
            }
            station.host.is_stopping.set(true);
            station.node.is_frozen.set(false);
        }
        station.is_parked.set(false);
        Ok(())
    }

    pub(super) fn close(&self, station: &Station, engine: &mut Engine) {
        station.close(engine);
        station.host.is_stopping.set(false);
        station.node.is_running.set(false);
        self.deployment.note_change();
        station.stop_signals.take();
    }

    /// Starts a stopped node again, with the settings of its first start.
    pub(crate) fn restart(&self, engine: &mut Engine, keeps_data: bool) -> io::Result<()> {
        let station = self.station(engine.id);
        // Another thread may have restarted it since the stop.
        if !station.node.is_running.get() {
            let (config, mut listeners) = (&station.node.config, station.listeners.borrow_mut());
            listeners.open(config)?;
            engine.restart(config.clone(), keeps_data).inspect_err(|_| listeners.close())?;
            station.node.is_running.set(true);
            self.deployment.note_change();
        }
        Ok(())
    }

    /// Starts every stopped node, and leaves nothing of one test for the next.
    pub(crate) fn reset(&self) -> io::Result<()> {
        for node in self.deployment.nodes() {
            node.idle().map_or(Ok(()), |mut engine| self.restart(&mut engine, true))?;
        }
        self.deployment.reset()
    }
}
