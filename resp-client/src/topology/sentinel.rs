//! Finding a service's servers through its sentinels, by Redis's guidelines for Sentinel clients.
//!
//! The primary's shared connection dials only after a sentinel has named it anew, and every link
//! checks the server's role. Listening to a sentinel's events only makes the question come sooner.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use resp_codec::{Frame, Protocol};
use tokio::sync::Notify;

use super::Topology;
use super::keeper::STAGGER;
use super::layout::SlotRange;
use super::node::{self, Node};
use crate::address::Address;
use crate::connection::{Blueprint, Connection, Sink};
use crate::error::{Error, ErrorKind, Result};
use crate::recovery::Failure;
use crate::reply::Reply;
use crate::request::Request;
use crate::session::{Health, OnSilence, Role, Session};
use crate::shared::Shared;

/// The sentinel that leads a failover announces the promotion long before the switch.
const EVENTS: [&str; 6] =
    ["+switch-master", "+promoted-slave", "+slave", "+sdown", "-sdown", "+sentinel"];

pub(super) struct Sentinels {
    service: String,
    seeds: Vec<Address>,
    /// The seeds and the sentinels that were last reported. The last one to answer is first.
    known: Vec<Address>,
    /// The connection to that one's events.
    listener: Option<(Connection, Arc<Events>)>,
}

/// What one sentinel has said.
struct Report {
    sentinel: Address,
    primary: Arc<Node>,
    replicas: Vec<Address>,
    peers: Vec<Address>,
}

/// Why a sentinel was of no use, from the least telling reason to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Unreachable,
    UnknownService,
    Refused,
    Primary,
}

impl Sentinels {
    pub(super) fn new(seeds: Vec<Address>, service: String) -> Self {
        Self { service, known: seeds.clone(), seeds, listener: None }
    }

    pub(super) fn are_heard(&self) -> bool {
        self.listener.as_ref().is_some_and(|(_, events)| events.are_heard.load(Ordering::Relaxed))
    }

    /// Asks one sentinel after another, until one names a primary that says so too.
    pub(super) async fn refresh(&mut self, topology: &Topology) -> Result<()> {
        let attempts = self.known.iter().map(|sentinel| self.consult(topology, sentinel)).collect();
        let report = topology.shared.env.first_success(attempts, STAGGER).await;
        let Report { sentinel, primary, replicas, peers } = report.map_err(|errors| {
            let most_telling = errors.into_iter().max_by_key(|(reason, _)| *reason);
            most_telling.unwrap_or_else(|| self.unknown_service()).1
        })?;
        if topology.primary(None).is_none_or(|known| known.id != primary.id) {
            tracing::info!(service = self.service, primary = %primary.address(), "found the primary");
            topology.map_mut().admit(primary.clone());
        }
        topology.install(&[SlotRange::everything(primary.address().clone(), replicas)]);

        self.listen(topology, &sentinel);
        self.known = vec![sentinel];
        for address in self.seeds.iter().cloned().chain(peers) {
            if !self.known.contains(&address) {
                self.known.push(address);
            }
        }
        Ok(())
    }

    async fn consult(
        &self,
        topology: &Topology,
        sentinel: &Address,
    ) -> Result<Report, (Reason, Error)> {
        let shared = &topology.shared;
        let connection = Connection::open(blueprint(shared, sentinel));
        let named = async {
            connection.connected().await?;
            let question = Request::of(("SENTINEL", "GET-MASTER-ADDR-BY-NAME", &self.service));
            Reply::new(&connection.ask(&question, patience(shared)).await?).parse::<Option<_>>()
        };
        let (host, port) = named.await.map_err(blame)?.ok_or_else(|| self.unknown_service())?;
        let primary = verify(topology, Address::Tcp { host, port }).await;
        let primary = primary.map_err(|error| (Reason::Primary, error))?;
        let replicas = match shared.settings.replica_reads {
            true => self.list(shared, &connection, "SENTINEL REPLICAS").await.map_err(blame)?,
            false => Vec::new(),
        };
        let peers = self.list(shared, &connection, "SENTINEL SENTINELS").await.map_err(blame)?;
        Ok(Report { sentinel: sentinel.clone(), primary, replicas, peers })
    }

    /// The instances of a kind that are in good health. A user may not be allowed to ask.
    async fn list(
        &self,
        shared: &Shared,
        sentinel: &Connection,
        command: &'static str,
    ) -> Result<Vec<Address>> {
        let question = Request::of((Vec::from_iter(command.split(' ')), &self.service));
        let instances: Vec<Vec<(String, String)>> =
            match sentinel.ask(&question, patience(shared)).await {
                Err(error) if Failure::of_error(&error) == Failure::Final => {
                    shared.do_without(command);
                    Vec::new()
                }
                reply => Reply::new(&reply?).parse()?,
            };
        let mut healthy: Vec<_> = instances.iter().filter_map(|it| if_healthy(it)).collect();
        healthy.sort();
        Ok(healthy)
    }

    fn listen(&mut self, topology: &Topology, sentinel: &Address) {
        if let Some((connection, _)) = &self.listener
            && connection.address() == sentinel
            && connection.health() != Health::Lost
        {
            return;
        }
        let events = Arc::new(Events { doubt: topology.doubt.clone(), are_heard: false.into() });
        let mut blueprint = blueprint(&topology.shared, sentinel);
        blueprint.policy.is_subscriber = true;
        blueprint.policy.on_silence = OnSilence::Close(Duration::MAX);
        let connection = Connection::open(Blueprint { sink: Some(events.clone()), ..blueprint });
        for event in EVENTS {
            connection.update(|session| session.post(&Request::of(("SUBSCRIBE", event))));
        }
        self.listener = Some((connection, events));
    }

    fn unknown_service(&self) -> (Reason, Error) {
        let text = format!("no sentinel knows the service `{}`", self.service);
        (Reason::UnknownService, Error::new(ErrorKind::Connection, text))
    }
}

/// The node for the primary that a sentinel has named, if it can be used.
async fn verify(topology: &Topology, address: Address) -> Result<Arc<Node>> {
    let node = match topology.primary(None).filter(|known| *known.address() == address) {
        Some(known) => known,
        None => topology.map().factory.make(&address, Role::Primary),
    };
    node.commands.update(Session::permit_dial);
    // For a known one that is down this fails at once, so that the next sentinel is asked.
    node.commands.connected().await.map(|()| node)
}

fn blueprint(shared: &Arc<Shared>, sentinel: &Address) -> Blueprint {
    let mut blueprint = node::single_use(shared, sentinel);
    let greeting = &mut blueprint.greeting;
    (greeting.login, greeting.database) = (shared.settings.sentinel_login.clone(), 0);
    greeting.protocol = Protocol::Resp2;
    blueprint
}

fn patience(shared: &Shared) -> Instant {
    shared.env.deadline(shared.settings.connect_timeout)
}

fn blame(error: Error) -> (Reason, Error) {
    match error.kind() {
        ErrorKind::Server => (Reason::Refused, error.with_context("a sentinel refused")),
        _ => {
            let what = "no sentinel can be reached";
            (Reason::Unreachable, Error::caused(ErrorKind::Connection, what, error))
        }
    }
}

/// Reads an entry of `SENTINEL REPLICAS` or `SENTINEL SENTINELS`.
fn if_healthy(instance: &[(String, String)]) -> Option<Address> {
    let field = |name| instance.iter().find(|(it, _)| it == name).map(|(_, value)| value.as_str());
    let is_down = field("flags")?.split(',').any(|flag| matches!(flag, "s_down" | "disconnected"));
    let address = Address::Tcp { host: field("ip")?.into(), port: field("port")?.parse().ok()? };
    (!is_down && matches!(field("master-link-status"), None | Some("ok"))).then_some(address)
}

struct Events {
    doubt: Arc<Notify>,
    are_heard: AtomicBool,
}

impl Sink for Events {
    /// A confirmation counts as an event, since one may have been missed before it.
    fn handle_push(&self, push: Frame<'_>) {
        if push.elements().is_some_and(|parts| parts.len() == 3) {
            self.are_heard.store(true, Ordering::Relaxed);
            self.doubt.notify_one();
        }
    }

    fn handle_link_lost(&self) {
        self.are_heard.store(false, Ordering::Relaxed);
        self.doubt.notify_one();
    }
}
