//! Where a request may go, and what a reply teaches: for one server, Sentinel and Cluster alike.
//!
//! | File | Job |
//! | --- | --- |
//! | `node`, `map` | a server's connections, and which server has which slots |
//! | `keeper` | the one task that finds that out, by asking the `cluster` or a `sentinel` |
//! | `state` | whether the primaries are connected, for the user |
//! | `slot`, `layout` | the cluster specification: hashing keys, and reading what nodes say |

mod cluster;
mod keeper;
mod layout;
mod map;
mod node;
mod sentinel;
mod slot;
mod state;

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Instant;

use resp_codec::Frame;
use tokio::sync::Notify;
use tokio::sync::futures::Notified;

use self::keeper::Discovery;
pub(crate) use self::layout::{Line, Move, NodeView, SlotRange};
use self::map::Map;
use self::node::NodeFactory;
pub(crate) use self::node::{Node, NodeId};
use self::sentinel::Sentinels;
#[cfg(feature = "redis-rs")]
pub(crate) use self::slot::CROSS_SLOT;
#[cfg(feature = "json")]
pub(crate) use self::slot::companion;
pub(crate) use self::slot::{Slot, Span, crc16};
pub use self::state::State;
use crate::address::{Address, Target};
use crate::connection::Sink;
use crate::environment::Task;
use crate::error::{Error, ErrorKind, Result};
use crate::recovery::{Failure, Redirect, Rules};
use crate::session::Role;
use crate::settings::Settings;
use crate::shared::Shared;
use crate::sync::lock;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Standalone,
    Sentinel,
    Cluster,
}

pub(crate) struct Topology {
    shared: Arc<Shared>,
    kind: Kind,
    /// The only server, which is reached without a lock.
    sole: Option<Arc<Node>>,
    map: RwLock<Map>,
    /// Whoever keeps what the shared connections have read.
    cache: Option<Arc<dyn Sink>>,
    /// Tells the keeper that the map may be wrong. However many say so, it asks once.
    doubt: Arc<Notify>,
    /// Notified when a slot has a new primary, or a primary is lost or back. tokio's `watch` would
    /// wake its waiters in a random order.
    changes: Notify,
    /// Why the last refresh failed.
    last_error: Mutex<Option<Error>>,
    /// Set while the cluster refuses to tell its layout, so that some nodes may be unknown.
    layout_refusal: Mutex<Option<Error>>,
    /// Takes the replicas in turn.
    turn: AtomicUsize,
}

/// A topology whose servers are still to be found.
pub(crate) struct Starting(Arc<Topology>, Option<Discovery>);

impl Starting {
    pub(crate) fn new(target: Target, shared: Arc<Shared>, cache: Option<Arc<dyn Sink>>) -> Self {
        let (kind, address, discovery) = match target {
            Target::Server(address) => (Kind::Standalone, Some(address), None),
            Target::Cluster(seeds) => (Kind::Cluster, None, Some(Discovery::Cluster(seeds))),
            Target::Sentinel(seeds, service) => {
                (Kind::Sentinel, None, Some(Discovery::Sentinel(Sentinels::new(seeds, service))))
            }
        };
        let doubt = Arc::new(Notify::new());
        let sink = Arc::new(Relay { cache: cache.clone(), doubt: doubt.clone() });
        let mut map =
            Map::new(NodeFactory { shared: shared.clone(), kind, sink, last_id: 0.into() });
        if let Some(primary) = address {
            map.install(&[SlotRange::everything(primary, Vec::new())]);
        }
        let (sole, turn) = (map.primary(None).cloned(), shared.env.random().usize(..).into());
        let topology = Topology {
            shared,
            kind,
            sole,
            map: RwLock::new(map),
            cache,
            doubt,
            changes: Notify::new(),
            last_error: Mutex::default(),
            layout_refusal: Mutex::default(),
            turn,
        };
        Self(Arc::new(topology), discovery)
    }

    /// Makes one attempt to reach the servers.
    pub(crate) async fn connect(&mut self) -> Result<()> {
        match (&self.0.sole, &mut self.1) {
            (Some(node), _) => node.commands.connected().await,
            (_, Some(discovery)) => discovery.refresh(&self.0).await,
            _ => Ok(()),
        }
    }

    /// With the task that keeps its map true, if it needs one.
    pub(crate) fn start(self) -> (Arc<Topology>, Option<Task>) {
        let Self(topology, discovery) = self;
        let keeper = discovery.map(|it| topology.shared.env.tasks.spawn(it.keep(topology.clone())));
        (topology, keeper)
    }
}

/// Where requests go.
impl Topology {
    #[inline]
    pub(crate) fn is_cluster(&self) -> bool {
        self.kind == Kind::Cluster
    }

    pub(crate) fn rules(&self) -> Rules {
        let Settings { max_backoff, fails_fast, .. } = self.shared.settings;
        Rules { max_backoff, fails_fast, fails_over: self.kind != Kind::Standalone }
    }

    /// Calls `visit` with the slot's primary, or with one of its replicas if there is a `turn`.
    #[inline]
    pub(crate) fn with_node<T>(
        &self,
        slot: Option<Slot>,
        turn: Option<usize>,
        visit: impl FnOnce(&Arc<Node>) -> T,
    ) -> Option<T> {
        let map = self.sole.is_none().then(|| self.map());
        let node = match (&map, turn) {
            (None, _) => self.sole.as_ref(),
            (Some(map), Some(turn)) => map.reader(slot, turn),
            (Some(map), None) => map.primary(slot),
        };
        node.map(visit)
    }

    pub(crate) fn primary(&self, slot: Option<Slot>) -> Option<Arc<Node>> {
        self.with_node(slot, None, Arc::clone)
    }

    /// As [`Self::with_node`], with an error that says why there is none.
    pub(crate) fn locate(&self, slot: Option<Slot>, turn: Option<usize>) -> Result<Arc<Node>> {
        self.with_node(slot, turn, Arc::clone).ok_or_else(|| {
            self.doubt();
            let slot = slot.map_or(0, Slot::number);
            Error::new(ErrorKind::Connection, format_args!("no node serves slot {slot}"))
        })
    }

    /// What picks among the replicas for a read, if reads go to them.
    #[inline]
    pub(crate) fn replica_turn(&self, suits_replica: impl FnOnce() -> bool) -> Option<usize> {
        let is_allowed = self.shared.settings.replica_reads && suits_replica();
        is_allowed.then(|| self.turn.fetch_add(1, Ordering::Relaxed))
    }

    /// An error if there may be nodes that the client does not know of.
    pub(crate) fn require_all_nodes(&self) -> Result<()> {
        let refusal = lock(&self.layout_refusal).clone();
        refusal.map_or(Ok(()), |refusal| {
            Err(Error::caused(ErrorKind::InvalidCommand, "it needs the list of nodes", refusal))
        })
    }

    pub(crate) fn primaries(&self) -> Vec<Arc<Node>> {
        self.map().primaries().cloned().collect()
    }

    pub(crate) fn confirmed_primaries(&self) -> Vec<Arc<Node>> {
        self.map().confirmed_primaries().cloned().collect()
    }

    pub(crate) fn members(&self) -> Vec<Arc<Node>> {
        self.map().members().cloned().collect()
    }

    pub(crate) fn member(&self, address: &Address) -> Option<Arc<Node>> {
        self.map().member(address).cloned()
    }

    pub(crate) fn primary_of(&self, replica: &Node) -> Option<Arc<Node>> {
        self.map().primary_of(replica).cloned()
    }

    pub(crate) fn has_member(&self, node: &Node) -> bool {
        self.map().member(node.address()).is_some_and(|member| member.id == node.id)
    }

    pub(crate) fn ranges(&self) -> Vec<SlotRange> {
        self.map().ranges()
    }

    /// Ends at the next change after this call, even one before it is first polled.
    pub(crate) fn changed(&self) -> Notified<'_> {
        self.changes.notified()
    }

    /// Waits until some primary is known, which only a client that connects lazily has to.
    pub(crate) async fn discovered(&self, deadline: Instant) -> Result<()> {
        loop {
            let changed = self.changed();
            match &*self.map() {
                map if map.is_closed => return Err(Error::closed()),
                map if !map.is_empty() => return Ok(()),
                _ => {}
            }
            let cause = lock(&self.last_error).clone();
            if let Some(cause) = &cause
                && (self.shared.settings.fails_fast
                    || matches!(Failure::of_error(cause), Failure::LoginRefused | Failure::Final))
            {
                return Err(cause.clone());
            }
            if self.shared.env.until(deadline, changed).await.is_none() {
                return Err(match cause {
                    Some(cause) => Error::caused(ErrorKind::Timeout, "timed out", cause),
                    None => Error::new(ErrorKind::Timeout, "timed out while connecting"),
                });
            }
        }
    }

    pub(crate) async fn close(&self) {
        let nodes = {
            let mut map = self.map_mut();
            map.is_closed = true;
            Vec::from_iter(map.all_nodes().cloned())
        };
        self.notify();
        let mut open = Vec::new();
        nodes.iter().for_each(|node| open.append(&mut node.begin_closing()));
        for connection in open {
            connection.close().await;
        }
    }

    fn map(&self) -> RwLockReadGuard<'_, Map> {
        self.map.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn map_mut(&self) -> RwLockWriteGuard<'_, Map> {
        self.map.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What replies teach.
impl Topology {
    pub(crate) fn doubt(&self) {
        self.doubt.notify_one();
    }

    /// Learns that a node which was taken for a primary has answered as a replica.
    pub(crate) fn handle_wrong_role(&self, node: &Node) {
        self.doubt();
        // A cluster node keeps its address, so only the map can be wrong.
        if !self.is_cluster() && node.role == Role::Primary {
            node.reconnect();
        }
    }

    /// The node that a redirection names, if it has a known address.
    pub(crate) fn follow(&self, redirect: &Redirect<'_>, speaker: &Address) -> Option<Arc<Node>> {
        let address = layout::announced(redirect.host, redirect.port, speaker);
        let Some(node) = address.and_then(|address| self.primary_at(&address)) else {
            self.doubt();
            return None;
        };
        let slot = Slot::new(redirect.slot.into())?;
        if redirect.is_permanent && self.map_mut().assign(slot, &node) {
            self.announce_change();
            // Slots seldom move alone.
            self.doubt();
        }
        Some(node)
    }

    /// The node of a server that is said to be a primary, unless the client is closed.
    pub(crate) fn primary_at(&self, address: &Address) -> Option<Arc<Node>> {
        let mut map = self.map_mut();
        (!map.is_closed).then(|| map.enrol(address, Role::Primary))
    }

    fn install(&self, layout: &[SlotRange]) {
        let mut map = self.map_mut();
        let was_empty = map.is_empty();
        if !map.is_closed && map.install(layout) {
            drop(map);
            if !was_empty {
                tracing::info!("slots have a new primary");
            }
            self.announce_change();
        }
    }

    fn announce_change(&self) {
        // A slot's new owner does not know who has read from the old one.
        self.cache.iter().for_each(|cache| cache.handle_link_lost());
        self.notify();
    }

    fn notify(&self) {
        self.changes.notify_waiters();
        self.shared.state_changes.notify_waiters();
    }
}

impl fmt::Debug for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.map().primaries().map(|it| it.address().to_string())).finish()
    }
}

/// The sink of the shared connections.
struct Relay {
    cache: Option<Arc<dyn Sink>>,
    doubt: Arc<Notify>,
}

impl Sink for Relay {
    fn handle_push(&self, push: Frame<'_>) {
        self.cache.iter().for_each(|cache| cache.handle_push(push));
    }

    fn handle_link_lost(&self) {
        self.cache.iter().for_each(|cache| cache.handle_link_lost());
        self.doubt.notify_one();
    }
}
