//! Which server gets a request, and what follows when it fails.
//!
//! A command first takes [`Router::submit`], which allocates nothing. If that declines, or the
//! attempt ends in any error, [`Router::send`] takes over as a boxed future and sees it through.

mod cluster;
mod node;
mod pinned;
mod pool;
mod retry;

use std::fmt;
use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use resp_codec::OwnedFrame;

use self::cluster::{Cluster, Span};
pub(crate) use self::node::Node;
pub(crate) use self::pinned::Pinned;
use crate::cache::Cache;
use crate::connection::{Health, Replies, Ticket};
use crate::race::{Boxed, Task};
use crate::request::Request;
use crate::settings::Settings;
use crate::transport::{Address, Endpoint, Link, Sentinels};
use crate::{Error, ErrorKind, Result};

/// What a URL names.
#[derive(Clone, Debug)]
pub(crate) enum Target {
    Server(Address),
    /// Some of its nodes.
    Cluster(Vec<Address>),
    /// Some of the sentinels, and their name for the service.
    Sentinel(Vec<Address>, String),
}

pub(crate) enum Router {
    Standalone(Arc<Node>),
    Sentinel {
        primary: Arc<Node>,
        replica: Option<Arc<Node>>,
        follower: Task,
    },
    Cluster {
        cluster: Arc<Cluster>,
        keeper: Task,
    },
    /// One of the others, behind the client-side cache.
    Cached(Box<Self>, Arc<Cache>),
}

impl Router {
    pub(crate) async fn connect(target: Target, settings: &Arc<Settings>) -> Result<Self> {
        let router = match target {
            Target::Server(address) => {
                let link = address.dial(settings).await?;
                Self::Standalone(Node::new(Endpoint::Server(address), Some(link), settings))
            }
            Target::Cluster(seeds) => Self::cluster(Cluster::discover(seeds, settings).await?),
            Target::Sentinel(seeds, service) => {
                let sentinels = Sentinels::new(seeds, service, settings);
                let link = Endpoint::Primary(sentinels.clone()).dial(settings).await?;
                Self::sentinel(sentinels, Some(link), settings)
            }
        };
        Ok(router.behind_cache(settings))
    }

    pub(crate) fn lazy(target: Target, settings: &Arc<Settings>) -> Self {
        let router = match target {
            Target::Server(address) => {
                Self::Standalone(Node::new(Endpoint::Server(address), None, settings))
            }
            Target::Cluster(seeds) => Self::cluster(Cluster::new(seeds, settings)),
            Target::Sentinel(seeds, service) => {
                Self::sentinel(Sentinels::new(seeds, service, settings), None, settings)
            }
        };
        router.behind_cache(settings)
    }

    fn cluster(cluster: Arc<Cluster>) -> Self {
        Self::Cluster { keeper: Task::spawn(cluster.clone().keep()), cluster }
    }

    fn sentinel(sentinels: Arc<Sentinels>, link: Option<Link>, settings: &Arc<Settings>) -> Self {
        let replica = || Node::new(Endpoint::Replica(sentinels.clone()), None, settings);
        Self::Sentinel {
            primary: Node::new(Endpoint::Primary(sentinels.clone()), link, settings),
            replica: settings.replica_reads.then(replica),
            follower: Task::spawn(sentinels.follow(settings.for_side_links())),
        }
    }

    fn behind_cache(self, settings: &Settings) -> Self {
        match settings.cache.clone() {
            Some(cache) => Self::Cached(Box::new(self), cache),
            None => self,
        }
    }

    /// Queues the request on a shared connection, if that is all it needs.
    #[inline]
    pub(crate) fn submit(
        &self,
        request: &Request,
        deadline: Instant,
        waker: &Waker,
    ) -> Option<Result<Ticket>> {
        match self {
            Self::Standalone(node) => node.submit(request, deadline, waker),
            Self::Sentinel { primary, replica, .. } => {
                choose(primary, replica, [request]).submit(request, deadline, waker)
            }
            Self::Cluster { cluster, .. } => cluster.submit(request, deadline, waker),
            Self::Cached(..) => None,
        }
    }

    /// Gets the request's final reply. `first` is how the attempt by [`Self::submit`] ended.
    pub(crate) async fn send(
        &self,
        request: &Request,
        deadline: Instant,
        first: Option<Result<OwnedFrame>>,
    ) -> Result<OwnedFrame> {
        let node = match self {
            Self::Standalone(node) => node,
            Self::Sentinel { primary, replica, .. } => choose(primary, replica, [request]),
            Self::Cluster { cluster, .. } => {
                return Box::pin(cluster.send(request, deadline, first)).await;
            }
            Self::Cached(router, cache) => return cache.send(router, request, deadline).await,
        };
        node.send(request, deadline, first).await
    }

    /// Gets one reply for each request. If `atomic`, the first is `MULTI` and the last `EXEC`.
    pub(crate) async fn send_all(
        &self,
        requests: &[Request],
        atomic: bool,
        deadline: Instant,
    ) -> Result<Replies> {
        let node = match self {
            Self::Standalone(node) => node,
            Self::Sentinel { primary, replica, .. } => choose(primary, replica, requests),
            Self::Cluster { cluster, .. } => {
                return Box::pin(cluster.send_all(requests, atomic, deadline)).await;
            }
            Self::Cached(router, cache) => {
                return cache.send_all(router, requests, atomic, deadline).await;
            }
        };
        node.send_all(requests, atomic, deadline).await
    }

    /// The primary that holds the request's keys.
    pub(crate) async fn node_for(&self, request: &Request, deadline: Instant) -> Result<Arc<Node>> {
        let mut router = self;
        loop {
            match router {
                Self::Standalone(node) | Self::Sentinel { primary: node, .. } => {
                    return Ok(node.clone());
                }
                Self::Cluster { cluster, .. } => return cluster.node_for(request, deadline).await,
                Self::Cached(inner, _) => router = inner,
            }
        }
    }

    /// A connection to that primary, for one caller alone.
    pub(crate) async fn pin(&self, request: &Request, deadline: Instant) -> Result<Pinned> {
        let lease = self.node_for(request, deadline).await?.lease(deadline).await?;
        let slot = || Span::of(request).single().ok().flatten();
        let shard = self.as_cluster().and_then(|cluster| Some((cluster.clone(), slot()?)));
        let cache = if let Self::Cached(_, cache) = self { Some(cache.clone()) } else { None };
        Ok(Pinned { lease, shard, cache, conflict: Arc::default() })
    }

    pub(crate) fn is_cluster(&self) -> bool {
        self.as_cluster().is_some()
    }

    /// Whether [`Self::node_for`] may soon give a node that does not fail like this.
    pub(crate) fn may_reroute(&self, error: &Error) -> bool {
        self.as_cluster().is_some_and(|cluster| match error.server_message() {
            Some(text) => cluster.heed(text.as_bytes(), None).is_some(),
            None => error.kind() == ErrorKind::Connection,
        })
    }

    fn as_cluster(&self) -> Option<&Arc<Cluster>> {
        match self {
            Self::Cluster { cluster, .. } => Some(cluster),
            Self::Cached(router, _) => router.as_cluster(),
            _ => None,
        }
    }

    pub(crate) fn close(&self) -> Boxed<'_, ()> {
        Box::pin(async move {
            match self {
                Self::Standalone(node) => node.close().await,
                Self::Sentinel { primary, replica, follower } => {
                    Node::close_all([primary].into_iter().chain(replica).cloned().collect()).await;
                    follower.stop();
                }
                Self::Cluster { cluster, keeper } => {
                    cluster.close().await;
                    keeper.stop();
                }
                Self::Cached(router, cache) => {
                    cache.close();
                    router.close().await;
                }
            }
        })
    }
}

fn choose<'n, 'r>(
    primary: &'n Arc<Node>,
    replica: &'n Option<Arc<Node>>,
    requests: impl IntoIterator<Item = &'r Request>,
) -> &'n Arc<Node> {
    let suits = |replica: &&Arc<Node>| {
        requests.into_iter().all(Request::suits_replica) && replica.health() == Health::Sound
    };
    replica.as_ref().filter(suits).unwrap_or(primary)
}

impl fmt::Debug for Router {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Standalone(node) | Self::Sentinel { primary: node, .. } => {
                write!(f, "{}", node.endpoint())
            }
            Self::Cluster { cluster, .. } => cluster.fmt(f),
            Self::Cached(router, _) => router.fmt(f),
        }
    }
}
