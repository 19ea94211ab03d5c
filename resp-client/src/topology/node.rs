//! One server in one role, and the client's connections to it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use super::Kind;
use crate::address::Address;
use crate::connection::{Blueprint, Connection, Pool, Sink, Transfer};
use crate::error::{Error, Result};
use crate::request::Request;
use crate::session::{Greeting, Health, LOST_AFTER, OnSilence, Policy, Redial, Role, Session};
use crate::shared::Shared;
use crate::sync::lock;

/// The defaults of `max_leases`. A reader waits for long, so each needs a connection. A `watch`
/// soon gives its own back.
const BLOCKING_LEASES: usize = 4096;
const WATCH_LEASES: usize = 64;

const SINGLE_USE: Policy = Policy {
    redial: Redial::Never,
    fails_fast: true,
    on_silence: OnSilence::AwaitCaller,
    is_subscriber: false,
};

pub(crate) type NodeId = u64;

/// A server whose role changes becomes a new node, so no connection has to change its mode.
pub(crate) struct Node {
    pub(crate) id: NodeId,
    pub(crate) role: Role,
    /// The connection that all callers share.
    pub(crate) commands: Connection,
    pub(crate) blocking: Arc<Pool>,
    pub(crate) watching: Arc<Pool>,
    /// For leases. The other connections are variations of it.
    blueprint: Arc<Blueprint>,
    extras: Mutex<Extras>,
    is_in_cluster: bool,
}

/// The connections that are opened when first needed.
#[derive(Default)]
struct Extras {
    subscriber: Option<Connection>,
    prober: Option<Connection>,
    listeners: Vec<Weak<Connection>>,
    ended: Option<Error>,
}

pub(super) struct NodeFactory {
    pub(super) shared: Arc<Shared>,
    pub(super) kind: Kind,
    /// For the shared connections.
    pub(super) sink: Arc<dyn Sink>,
    pub(super) last_id: AtomicU64,
}

impl NodeFactory {
    pub(super) fn make(&self, address: &Address, role: Role) -> Arc<Node> {
        let settings = &self.shared.settings;
        let is_watched = self.kind == Kind::Sentinel;
        let greeting = Greeting { role: is_watched.then_some(role), ..Greeting::new(settings) };
        let serves_reads = role == Role::Primary || settings.replica_reads;
        let (redial, on_silence) = match role {
            Role::Primary if is_watched => (Redial::WhenPermitted, OnSilence::Retire),
            Role::Primary => (Redial::Always, OnSilence::Retire),
            // The primary can answer in its place, so nobody waits for it long.
            Role::Replica if serves_reads => (Redial::Always, OnSilence::Close(LOST_AFTER)),
            Role::Replica => (Redial::OnDemand, OnSilence::Retire),
        };
        let commands = Connection::open(Blueprint {
            greeting: Greeting {
                reads_replica: self.kind == Kind::Cluster && role == Role::Replica && serves_reads,
                needs_zone: role == Role::Replica && settings.hooks.prefers_replica.is_some(),
                tracks_keys: serves_reads && settings.cache.is_some(),
                ..greeting.clone()
            },
            policy: Policy { redial, on_silence, fails_fast: role == Role::Replica, ..SINGLE_USE },
            sink: serves_reads.then(|| self.sink.clone()),
            is_counted: true,
            ..single_use(&self.shared, address)
        });
        let blueprint = Arc::new(Blueprint {
            greeting: Greeting { needs_client_id: true, ..greeting },
            is_counted: true,
            ..single_use(&self.shared, address)
        });
        Arc::new(Node {
            id: self.last_id.fetch_add(1, Ordering::Relaxed),
            role,
            commands,
            blocking: Pool::new(blueprint.clone(), settings.max_leases.unwrap_or(BLOCKING_LEASES)),
            watching: Pool::new(blueprint.clone(), settings.max_leases.unwrap_or(WATCH_LEASES)),
            blueprint,
            extras: Mutex::default(),
            is_in_cluster: self.kind == Kind::Cluster,
        })
    }
}

/// For a connection that is made once, to ask a question of the client's own.
pub(super) fn single_use(shared: &Arc<Shared>, address: &Address) -> Blueprint {
    Blueprint {
        shared: shared.clone(),
        address: address.clone(),
        greeting: Greeting::new(&shared.settings),
        policy: SINGLE_USE,
        sink: None,
        is_counted: false,
    }
}

impl Node {
    pub(crate) fn address(&self) -> &Address {
        self.commands.address()
    }

    pub(crate) fn health(&self) -> Health {
        self.commands.health()
    }

    /// The connection of all subscriptions. `sink` is asked only the first time.
    pub(crate) fn subscriber(&self, sink: impl FnOnce() -> Arc<dyn Sink>) -> Result<Connection> {
        self.extra(
            |extras| &mut extras.subscriber,
            || {
                let mut blueprint = self.on_demand(Duration::MAX);
                blueprint.policy.is_subscriber = true;
                // One that has come back as a replica would repeat its primary's keyspace events.
                if self.is_in_cluster {
                    blueprint.greeting.role = Some(self.role);
                }
                Blueprint { sink: Some(sink()), is_counted: true, ..blueprint }
            },
        )
    }

    /// Sends an `UNSUBSCRIBE` or its like. The session explains the `PING` behind it.
    pub(crate) fn unsubscribe(&self, request: &Request) {
        if let Some(subscriber) = &lock(&self.extras).subscriber {
            subscriber.update(|session| {
                session.post(request);
                session.post(&Request::of("PING"));
            });
        }
    }

    /// A link for one large string.
    pub(crate) async fn transfer(&self, deadline: Instant) -> Result<Transfer> {
        Transfer::open(&self.blueprint, self.blocking.permit(deadline).await?).await
    }

    /// A connection that ends with its first link, and gives `sink` all that the server says.
    pub(crate) fn listener(&self, sink: Arc<dyn Sink>) -> Result<Arc<Connection>> {
        let mut extras = lock(&self.extras);
        extras.ended.clone().map_or(Ok(()), Err)?;
        let on_silence = OnSilence::Close(Duration::MAX);
        let policy = Policy { on_silence, is_subscriber: true, ..SINGLE_USE };
        let blueprint = Blueprint { policy, sink: Some(sink), ..Blueprint::clone(&self.blueprint) };
        let connection = Arc::new(Connection::open(blueprint));
        extras.listeners.retain(|it| it.strong_count() > 0);
        extras.listeners.push(Arc::downgrade(&connection));
        Ok(connection)
    }

    /// A connection for asking about the blocked ones, which no caller's traffic holds up.
    pub(crate) fn prober(&self) -> Result<Connection> {
        let patience = self.blueprint.shared.settings.heartbeat / 2;
        self.extra(|extras| &mut extras.prober, || self.on_demand(patience))
    }

    /// Has the next [`Self::prober`] be a new connection, unless another caller has seen to that.
    pub(crate) fn forget_prober(&self, prober: &Connection) {
        let _old = lock(&self.extras).prober.take_if(|current| current.is(prober));
    }

    fn on_demand(&self, patience: Duration) -> Blueprint {
        let on_silence = OnSilence::Close(patience);
        let mut blueprint = Blueprint::clone(&self.blueprint);
        blueprint.policy = Policy { redial: Redial::OnDemand, on_silence, ..SINGLE_USE };
        (blueprint.greeting.needs_client_id, blueprint.is_counted) = (false, false);
        blueprint
    }

    fn extra(
        &self,
        place: impl FnOnce(&mut Extras) -> &mut Option<Connection>,
        blueprint: impl FnOnce() -> Blueprint,
    ) -> Result<Connection> {
        let mut extras = lock(&self.extras);
        match extras.ended.clone() {
            Some(error) => Err(error),
            None => {
                Ok(place(&mut extras).get_or_insert_with(|| Connection::open(blueprint())).clone())
            }
        }
    }

    /// Moves to new links, which may lead to another server.
    pub(super) fn reconnect(&self) {
        let (reason, now) = ("the server has become a replica", self.blueprint.shared.env.now());
        self.commands.update(|session| session.reconnect(reason, now));
        if let Some(subscriber) = &lock(&self.extras).subscriber {
            subscriber.update(|session| session.reconnect(reason, now));
        }
        self.blocking.renew();
        self.watching.renew();
    }

    /// Fails every call on every connection.
    pub(super) fn abort(&self, error: &Error) {
        let abort = |session: &mut Session| session.abort(error);
        self.commands.update(abort);
        self.watching.end(error, abort);
        self.end_waits(error);
    }

    /// Ends blocking commands and subscriptions, refuses new calls, and gives the connections to
    /// wait for.
    pub(super) fn begin_closing(&self) -> Vec<Connection> {
        self.watching.end(&Error::closed(), Session::close);
        let mut open = self.end_waits(&Error::closed());
        self.commands.update(Session::close);
        open.push(self.commands.clone());
        open
    }

    fn end_waits(&self, error: &Error) -> Vec<Connection> {
        self.blocking.end(error, |session| session.abort(error));
        let mut extras = lock(&self.extras);
        extras.ended.get_or_insert_with(|| error.clone());
        let mut open = Vec::from_iter(extras.subscriber.iter().chain(&extras.prober).cloned());
        open.extend(extras.listeners.iter().filter_map(|it| it.upgrade().as_deref().cloned()));
        open.iter().for_each(|connection| connection.update(|session| session.abort(error)));
        open
    }
}
