//! Starts a cluster, and does to it what an operator would.

use std::time::{Duration, Instant};

use real_servers::Kind;
use resp_client::{Args, Builder, Client, Value};
use resp_server_mini::Cluster;
use tempfile::TempDir;

use crate::failover::{is_primary, statistic};
use crate::hosts::{Host, Identity, Node, equip};
use crate::waiting::{PATIENCE, until};

/// For each shard, a hash tag whose slot it starts with.
pub const TAGS: [&str; 3] = ["{b}", "{c}", "{a}"];
const SLOTS: [(u16, u16); 3] = [(0, 5460), (5461, 10922), (10923, 16383)];
const SETTINGS: [&str; 4] =
    ["--cluster-node-timeout", "600000", "--cluster-allow-replica-migration", "no"];

/// What a cluster is made of.
pub struct Setup {
    pub host: Host,
    pub replicas: bool,
    /// With one, the nodes offer clients TLS. Real ones also use it among themselves.
    pub tls: Option<Identity>,
}

/// Nodes 0 to 2 are the primaries, and 3 to 5 their replicas if it has any.
pub struct Rig {
    setup: Setup,
    pub servers: Vec<Node>,
    /// A client for each node alone.
    pub nodes: Vec<Client>,
    ids: Vec<String>,
    ours: Option<(Cluster, TempDir)>,
}

impl Rig {
    /// It starts no failover by itself until [`Self::be_watchful`].
    pub async fn start(host: Host) -> Self {
        Self::of(Setup { host, replicas: true, tls: None }).await
    }

    pub async fn without_replicas(host: Host) -> Self {
        Self::of(Setup { host, replicas: false, tls: None }).await
    }

    pub async fn of(setup: Setup) -> Self {
        let (servers, nodes, ids, ours) = Default::default();
        let mut rig = Self { setup, servers, nodes, ids, ours };
        let Host::Ours(compat) = rig.setup.host else {
            rig.form_real_cluster().await;
            return rig;
        };
        let folder = TempDir::new().unwrap();
        let builder = Cluster::builder().compat(compat).replicas(rig.setup.replicas.into());
        let builder = equip(builder.args(SETTINGS), &folder, rig.setup.tls.as_ref());
        let cluster = builder.start().unwrap();
        for server in cluster.nodes() {
            rig.adopt(Node::Ours(server)).await;
        }
        Self { ours: Some((cluster, folder)), ..rig }
    }

    async fn form_real_cluster(&mut self) {
        for epoch in 1..=if self.setup.replicas { 6 } else { 3 } {
            let node = self.add_node().await;
            self.tell(node, "CLUSTER SET-CONFIG-EPOCH", epoch).await;
        }
        for (node, (first, last)) in SLOTS.into_iter().enumerate() {
            self.tell(node, "CLUSTER ADDSLOTS", Vec::from_iter(first..=last)).await;
        }
        self.introduce().await;
        if !self.setup.replicas {
            return;
        }
        for primary in 0..3 {
            self.tell(primary + 3, "CLUSTER REPLICATE", &self.ids[primary]).await;
        }
        if self.setup.host == Host::Real(Kind::Redis6) {
            // It cannot be told to gossip faster, but meeting again spreads the news.
            self.introduce().await;
        }
        for node in &self.nodes {
            until("every node lists every replica", async || {
                let slots: Vec<Vec<Value>> = node.raw("CLUSTER SLOTS").await.unwrap();
                slots.iter().all(|slots| slots.len() == 4)
            })
            .await;
        }
    }

    /// Starts a node that has no slots, and gives its number. It may need [`Self::introduce`].
    pub async fn add_node(&mut self) -> usize {
        let Host::Real(kind) = self.setup.host else {
            let server = self.ours.as_ref().unwrap().0.add_node().unwrap();
            return self.adopt(Node::Ours(server)).await;
        };
        let mut builder = kind.builder().cluster_node().args(SETTINGS);
        if kind != Kind::Redis6 {
            builder = builder.args(["--cluster-ping-interval", "200"]);
            builder = builder.args(["--enable-debug-command", "yes"]);
        }
        if let Some((certificate, key)) = self.setup.tls.clone() {
            builder = builder.tls(certificate, key).args(["--tls-ca-cert-file", "tls.crt"]);
            builder = builder.args(["--tls-cluster", "yes", "--tls-replication", "yes"]);
        }
        let builder = builder.args(["--repl-diskless-sync-delay", "0"]);
        let server = builder.args(["--repl-ping-replica-period", "1"]).start().unwrap();
        self.adopt(Node::Real(server)).await
    }

    async fn adopt(&mut self, server: Node) -> usize {
        let node = Client::builder(server.url()).timeout(PATIENCE).connect().await.unwrap();
        self.ids.push(node.raw("CLUSTER MYID").await.unwrap());
        self.servers.push(server);
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub async fn introduce(&self) {
        for node in 0..self.nodes.len() {
            for other in 0..node {
                self.tell(node, "CLUSTER MEET", self.peer_address(other)).await;
            }
        }
        for node in &self.nodes {
            until("the nodes know each other and are ready", async || {
                let info: String = node.raw("CLUSTER INFO").await.unwrap();
                let known: String = node.raw("CLUSTER NODES").await.unwrap();
                info.contains("cluster_state:ok") && self.ids.iter().all(|id| known.contains(id))
            })
            .await;
        }
    }

    /// Where the other nodes reach this one.
    fn peer_address(&self, node: usize) -> (&'static str, u16) {
        let server = &self.servers[node];
        ("127.0.0.1", if self.setup.tls.is_some() { server.tls_port() } else { server.port() })
    }

    /// A client's settings, with one node as the only seed.
    pub fn builder(&self) -> Builder {
        Client::builder(format!("redis+cluster://{}", self.servers[0].addr())).timeout(PATIENCE)
    }

    pub async fn connect(&self) -> Client {
        self.builder().connect().await.unwrap()
    }

    pub async fn tell(&self, node: usize, command: &str, arguments: impl Args) {
        self.nodes[node].raw::<Value>(command).arg(arguments).await.unwrap();
    }

    pub async fn configure(&self, name: &str, value: &str) {
        for node in 0..self.nodes.len() {
            self.tell(node, "CONFIG SET", (name, value)).await;
        }
    }

    pub async fn be_watchful(&self) {
        self.configure("cluster-replica-validity-factor", "0").await;
        self.configure("cluster-node-timeout", "2000").await;
    }

    /// Has a shard's replica and primary change places, and waits until every node knows.
    pub async fn fail_over(&self, shard: usize) {
        let (old, new) = (&self.nodes[shard], &self.nodes[shard + 3]);
        // A replica gives up an attempt that takes five seconds.
        let mut last_attempt = None::<Instant>;
        until("the replica is promoted", async || {
            if last_attempt.is_none_or(|time| time.elapsed() > Duration::from_secs(6)) {
                last_attempt = Some(Instant::now());
                self.tell(shard + 3, "CLUSTER FAILOVER", ()).await;
            }
            is_primary(new).await && !is_primary(old).await
        })
        .await;
        if self.setup.host == Host::Real(Kind::Redis6) {
            // It would hold back writes and scripts for ten seconds, even as a replica.
            old.client_unpause().await.unwrap();
        }
        let is_promoted =
            |line: &str| line.starts_with(&self.ids[shard + 3]) && line.contains("master");
        for node in &self.nodes {
            let known = async || node.raw::<String>("CLUSTER NODES").await.unwrap();
            until("every node knows", async || known().await.lines().any(is_promoted)).await;
        }
    }

    /// The sum over all nodes of a figure in `INFO`.
    pub async fn total(&self, field: &str) -> u64 {
        let mut total = 0;
        for node in &self.nodes {
            total += statistic(node, field).await;
        }
        total
    }

    /// How often the nodes have answered with this error.
    pub async fn refusals(&self, code: &str) -> u64 {
        self.total(&format!("errorstat_{code}:count=")).await
    }

    pub async fn slot(&self, key: &str) -> u16 {
        self.nodes[0].raw("CLUSTER KEYSLOT").arg(key).await.unwrap()
    }

    /// Starts to move the slot of `key`.
    pub async fn migration(&self, key: &str, from: usize, to: usize) -> Migration<'_> {
        let slot = self.slot(key).await;
        self.tell(to, "CLUSTER SETSLOT", (slot, "IMPORTING", &self.ids[from])).await;
        self.tell(from, "CLUSTER SETSLOT", (slot, "MIGRATING", &self.ids[to])).await;
        Migration { rig: self, slot, from, to }
    }
}

pub struct Migration<'a> {
    rig: &'a Rig,
    slot: u16,
    from: usize,
    to: usize,
}

impl Migration<'_> {
    pub async fn carry(&self, key: &str) {
        let to = self.rig.peer_address(self.to);
        self.rig.tell(self.from, "MIGRATE", (to, key, 0, PATIENCE.as_millis())).await;
    }

    /// Moves the other keys one by one, and hands the slot over.
    pub async fn finish(self) {
        let Self { rig, slot, from, to } = self;
        let list = || rig.nodes[from].raw::<Vec<String>>("CLUSTER GETKEYSINSLOT").arg((slot, 1));
        while let Some(key) = list().await.unwrap().pop() {
            self.carry(&key).await;
        }
        // With the newest epoch, so that no older claim to the slot can win.
        let epoch = async |node: &Client| {
            let info: String = node.raw("CLUSTER INFO").await.unwrap();
            info.lines().find(|line| line.starts_with("cluster_current_epoch")).map(str::to_owned)
        };
        for node in &rig.nodes {
            until("the epochs agree", async || epoch(node).await == epoch(&rig.nodes[to]).await)
                .await;
        }
        for node in [to, from].into_iter().chain(0..3) {
            rig.tell(node, "CLUSTER SETSLOT", (slot, "NODE", &rig.ids[to])).await;
        }
    }
}
