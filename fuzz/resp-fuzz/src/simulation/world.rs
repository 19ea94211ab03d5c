//! One run's deployment and network, as a scenario sees them.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::io;
use std::rc::Rc;
use std::sync::Arc;

use resp_client::{Client, Environment, TokioClock};
use resp_server_mini::{Builder, Cluster, Deployment, Sentinel, Server};
use tokio::sync::watch;

use super::mishap::StuckSlot;
use super::network::Network;
use super::plan::{Plan, Topology};
use super::trace::Trace;

const CACHE_BYTES: usize = 1 << 20;

/// The deployment and the network of one run.
#[derive(Clone)]
pub struct World(pub(super) Rc<Stage>);

pub(super) struct Stage {
    pub(super) plan: Plan,
    pub(super) nodes: Nodes,
    pub(super) network: Arc<Network>,
    pub(super) trace: Arc<Trace>,
    /// Whether every mishap has ended.
    pub(super) is_calm: watch::Sender<bool>,
    /// The nodes that are stopped or frozen, once for each mishap that has made them so.
    pub(super) down: RefCell<Vec<usize>>,
    /// Whether a failover has broken off a migration, which hides the keys that had moved.
    pub(super) has_hidden_keys: Cell<bool>,
    pub(super) stuck_slots: RefCell<Vec<StuckSlot>>,
    clients: Cell<u64>,
}

impl Stage {
    pub(super) fn number_of(&self, node: &Server) -> usize {
        self.network.nodes.iter().take_while(|other| *other != node).count()
    }
}

#[derive(Clone)]
pub(super) enum Nodes {
    Plain(Server),
    Sentinel(Sentinel),
    Cluster(Cluster),
}

impl Nodes {
    fn start(plan: &Plan) -> io::Result<Self> {
        fn configure<T>(builder: Builder<T>, plan: &Plan) -> Builder<T> {
            let builder = builder.in_memory().seed(plan.seed).compat(plan.compat);
            builder.config("notify-keyspace-events", "Eh")
        }
        let timeout = plan.node_timeout.as_millis();
        match plan.topology {
            Topology::Standalone | Topology::Replicated => {
                let replicas = plan.topology.nodes().0 - 1;
                configure(Server::builder(), plan).replicas(replicas).start().map(Self::Plain)
            }
            Topology::Sentinel => configure(Sentinel::builder(), plan)
                .replicas(2)
                .down_after(plan.node_timeout)
                .config("sentinel", "failover-timeout 1000")
                .start()
                .map(Self::Sentinel),
            Topology::Cluster => configure(Cluster::builder(), plan)
                .replicas(1)
                .config("cluster-node-timeout", timeout.to_string())
                .start()
                .map(Self::Cluster),
        }
    }

    fn deployment(&self) -> &Deployment {
        match self {
            Self::Plain(server) => server.deployment(),
            Self::Sentinel(sentinel) => sentinel,
            Self::Cluster(cluster) => cluster,
        }
    }

    pub(super) fn primary_of(&self, key: &str) -> Server {
        match self {
            Self::Plain(first) if first.is_primary() => first.clone(),
            Self::Plain(first) => first.deployment().node(1),
            Self::Sentinel(sentinel) => sentinel.primary(),
            Self::Cluster(cluster) => cluster.primary_of(key),
        }
    }
}

impl World {
    pub(super) fn start(plan: Plan, trace: Arc<Trace>) -> io::Result<Self> {
        let nodes = Nodes::start(&plan)?;
        let network = Network::new(nodes.deployment().nodes(), plan.latency, Arc::clone(&trace));
        let (network, (is_calm, down, has_hidden_keys, stuck_slots, clients)) =
            (network.into(), Default::default());
        Ok(Self(Rc::new(Stage {
            plan,
            nodes,
            network,
            trace,
            is_calm,
            down,
            has_hidden_keys,
            stuck_slots,
            clients,
        })))
    }

    /// This run's seed, for the scenario's own random choices.
    pub fn seed(&self) -> u64 {
        self.0.plan.seed
    }

    /// A builder for another client of the deployment, such as one with your own settings.
    pub fn builder(&self) -> resp_client::Builder {
        let Stage { plan, nodes, network, clients, .. } = &*self.0;
        let url = match plan.topology {
            Topology::Replicated => "redis://primary.test".into(),
            _ => self.deployment().url(),
        };
        let (nodes, network) = (nodes.clone(), Arc::clone(network));
        let environment = Environment::new()
            .lookup(move |_, _| std::future::ready(Ok(vec![nodes.primary_of("").addr()])))
            .dial(move |address| Arc::clone(&network).dial(address))
            .clock(TokioClock)
            .seed(plan.seed ^ (clients.replace(clients.get() + 1) << 48));
        let settings = plan.client;
        let mut builder = Client::builder(url)
            .environment(environment)
            .protocol(settings.protocol)
            .timeout(settings.timeout)
            .heartbeat(settings.heartbeat);
        if let Some(age) = settings.cache_max_age {
            builder = builder.cache(CACHE_BYTES).cache_max_age(age);
        }
        if settings.reads_from_replicas { builder.read_from_replicas() } else { builder }
    }

    /// The nodes. [`Deployment::run`] reads and writes their data with no client and no link.
    pub fn deployment(&self) -> &Deployment {
        self.0.nodes.deployment()
    }

    /// Waits until every mishap has ended, after which the data can be checked.
    pub async fn calm(&self) {
        let _ = self.0.is_calm.subscribe().wait_for(|is_calm| *is_calm).await;
    }

    /// Adds a line to the timeline of a failure.
    pub fn note(&self, event: impl Display) {
        self.0.trace.note(event);
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").field("seed", &self.seed()).finish_non_exhaustive()
    }
}
