//! One server: its shared connection, and those that it lends.

use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::Instant;

use resp_codec::OwnedFrame;

use super::pool::{Lease, Pool};
use super::retry::{Retry, Setback};
use crate::Result;
use crate::connection::{Connection, Health, Replies, Ticket};
use crate::pubsub::Hub;
use crate::race::Race;
use crate::request::Request;
use crate::settings::Settings;
use crate::transport::{Endpoint, Link};

pub(crate) struct Node {
    endpoint: Endpoint,
    settings: Arc<Settings>,
    shared: Connection,
    pool: Arc<Pool>,
    hub: OnceLock<Hub>,
}

impl Node {
    /// Without a `link`, it connects in the background.
    pub(crate) fn new(
        endpoint: Endpoint,
        link: Option<Link>,
        settings: &Arc<Settings>,
    ) -> Arc<Self> {
        let shared = Connection::lasting(endpoint.clone(), link, settings);
        let settings = &Arc::new(settings.for_side_links());
        Arc::new(Self {
            endpoint,
            settings: settings.clone(),
            shared,
            pool: Pool::new(settings),
            hub: OnceLock::new(),
        })
    }

    pub(crate) fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Queues the request on the shared connection, unless it would block that.
    #[inline]
    pub(crate) fn submit(
        &self,
        request: &Request,
        deadline: Instant,
        waker: &Waker,
    ) -> Option<Result<Ticket>> {
        (!request.blocks()).then(|| self.shared.submit(request.wire(), deadline, waker))
    }

    /// Sends the request until it has a final reply. `first` is how an earlier attempt ended.
    pub(crate) async fn send(
        &self,
        request: &Request,
        deadline: Instant,
        first: Option<Result<OwnedFrame>>,
    ) -> Result<OwnedFrame> {
        let mut retry = Retry::new(&self.settings, deadline);
        let mut result = match first {
            Some(result) => result,
            None => self.attempt(request, deadline).await,
        };
        while retry.allows(Setback::of(&result, request.is_repeatable())).await {
            result = Retry::latest(result, self.attempt(request, deadline).await);
        }
        result
    }

    /// As [`Self::send`]. A batch is sent again only as a whole.
    pub(crate) async fn send_all(
        &self,
        requests: &[Request],
        atomic: bool,
        deadline: Instant,
    ) -> Result<Replies> {
        let mut retry = Retry::new(&self.settings, deadline);
        // Within MULTI, blocking commands return at once.
        let blocks = !atomic && requests.iter().any(Request::blocks);
        let mut result = self.attempt_all(requests, blocks, deadline).await;
        while retry.allows(Setback::of_batch(&result, requests, atomic)).await {
            result = Retry::latest(result, self.attempt_all(requests, blocks, deadline).await);
        }
        result
    }

    /// Sends the request once.
    pub(crate) async fn attempt(&self, request: &Request, deadline: Instant) -> Result<OwnedFrame> {
        if !request.blocks() {
            return self.shared.send(request, deadline).await;
        }
        let lease = self.lease(deadline).await?;
        self.pool.unless_closed(lease.send(request, deadline)).await
    }

    /// Sends the requests once, on a leased connection if one of them `blocks`.
    pub(crate) async fn attempt_all<'a>(
        &self,
        requests: impl IntoIterator<Item = &'a Request, IntoIter: Clone>,
        blocks: bool,
        deadline: Instant,
    ) -> Result<Replies> {
        if !blocks {
            return self.shared.send_all(requests, deadline).await;
        }
        let lease = self.lease(deadline).await?;
        self.pool.unless_closed(lease.send_all(requests, deadline)).await
    }

    /// A connection for one caller alone.
    pub(crate) async fn lease(&self, deadline: Instant) -> Result<Lease> {
        self.pool.lease(&self.endpoint, deadline).await
    }

    /// The subscribers' connection, which is made when the first one comes.
    pub(crate) fn hub(&self) -> Hub {
        self.hub.get_or_init(|| Hub::start(self.endpoint.clone(), self.settings.clone())).clone()
    }

    pub(crate) fn health(&self) -> Health {
        self.shared.health()
    }

    /// Sends subscribers away to another node: those of shard channels only if `shards_too`.
    pub(crate) fn evict_subscribers(&self, shards_too: bool) {
        if let Some(hub) = self.hub.get() {
            hub.evict(shards_too);
        }
    }

    /// For a node that has lost its slots, or never had any: if it ails, nobody waits for it.
    pub(crate) fn release_callers(&self) {
        let health = self.health();
        if matches!(health, Health::Slow | Health::Lost) {
            self.shared.recall();
        }
        if let (Health::Lost, Endpoint::Member(_, cuts)) = (health, &self.endpoint) {
            cuts.send_replace(());
        }
    }

    pub(crate) async fn close_all(nodes: Vec<Arc<Self>>) {
        let mut closing = Race::new();
        nodes.iter().for_each(|node| closing.push(node.close()));
        while closing.next().await.is_some() {}
    }

    pub(crate) async fn close(&self) {
        self.pool.close();
        self.shared.close().await;
        self.hub().close().await;
    }
}
