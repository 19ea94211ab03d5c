//! The links between clients and nodes, and the dialing of new ones.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use resp_server_mini::Server;
use tokio::time::{Instant, sleep, sleep_until};

use super::link::{End, Link, Side};
use super::trace::{Trace, lock};

pub(super) struct Network {
    pub(super) nodes: Vec<Server>,
    latency: Duration,
    trace: Arc<Trace>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    links: Vec<Arc<Link>>,
    dialed: usize,
    /// Trouble on the way to a node, which new links meet too, and when it ends.
    troubles: Vec<(usize, Trouble, Instant)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Trouble {
    /// Nothing passes either way, and dialing hangs.
    Outage,
    /// What is on its way to this side is held up.
    Stall(Side),
    Trickle(Side),
}

impl Trouble {
    fn befall(self, link: &Link, until: Instant) {
        match self {
            Self::Outage => {
                [Side::Client, Side::Server].into_iter().for_each(|it| link.stall(it, until))
            }
            Self::Stall(reader) => link.stall(reader, until),
            Self::Trickle(reader) => link.trickle(reader, until),
        }
    }
}

impl Network {
    pub(super) fn new(nodes: Vec<Server>, latency: Duration, trace: Arc<Trace>) -> Self {
        Self { nodes, latency, trace, state: Mutex::default() }
    }

    pub(super) async fn dial(self: Arc<Self>, address: SocketAddr) -> io::Result<End> {
        let node = self.nodes.iter().position(|node| node.addr() == address);
        let node = node.ok_or(io::ErrorKind::HostUnreachable)?;
        sleep(self.latency).await;
        while let Some((_, until)) = self.troubles_of(node).find(|it| it.0 == Trouble::Outage) {
            sleep_until(until).await;
        }
        let link = {
            let mut state = lock(&self.state);
            state.dialed += 1;
            Link::new(state.dialed, node, self.latency, Arc::clone(&self.trace))
        };
        self.troubles_of(node).for_each(|(trouble, until)| trouble.befall(&link, until));
        self.nodes[node].accept(link.end(Side::Server))?;
        let links = &mut lock(&self.state).links;
        links.retain(|link| !link.is_abandoned());
        links.push(Arc::clone(&link));
        Ok(link.end(Side::Client))
    }

    fn troubles_of(&self, node: usize) -> impl Iterator<Item = (Trouble, Instant)> + use<> {
        let (troubles, now) = (lock(&self.state).troubles.clone(), Instant::now());
        let current = troubles.into_iter().filter(move |it| it.0 == node && it.2 > now);
        current.map(|(_, trouble, until)| (trouble, until))
    }

    pub(super) fn trouble(&self, node: usize, trouble: Trouble, until: Instant) {
        lock(&self.state).troubles.push((node, trouble, until));
        self.links_to(node).iter().for_each(|link| trouble.befall(link, until));
    }

    pub(super) fn links_to(&self, node: usize) -> Vec<Arc<Link>> {
        lock(&self.state).links.iter().filter(|link| link.node == node).cloned().collect()
    }

    pub(super) fn links_held_by_clients(&self) -> usize {
        lock(&self.state).links.iter().filter(|link| link.is_held_by_client()).count()
    }
}
