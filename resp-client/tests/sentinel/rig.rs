//! Starts a primary and a replica with the password `data`, and three sentinels with `watch`.

use std::collections::HashMap;
use std::time::Duration;

use real_servers::Kind;
use resp_client::{Builder, Client, Credentials, cmd};
use resp_server_mini::Sentinel;
use tempfile::TempDir;

use crate::hosts::{Host, Identity, Node, equip};
use crate::waiting::{PATIENCE, until};

pub fn url(seeds: &str, service: &str) -> String {
    format!("redis+sentinel://:data@{seeds}/{service}?sentinel_password=watch")
}

pub struct Rig {
    /// The primary, then the replica.
    pub servers: [Node; 2],
    pub sentinels: Vec<Node>,
    /// A client for each server alone, and for each sentinel.
    pub nodes: [Client; 2],
    pub watchers: Vec<Client>,
    _folder: TempDir,
}

impl Rig {
    /// It starts no failover until [`Self::be_watchful`].
    pub async fn start(host: Host) -> Self {
        Self::start_with(host, None).await
    }

    /// Given an identity, they offer clients TLS. Real ones also use it among themselves.
    pub async fn start_with(host: Host, tls: Option<Identity>) -> Self {
        let folder = TempDir::new().unwrap();
        let mut sentinels = match host {
            Host::Ours(_) => {
                let builder =
                    Sentinel::builder().service("main").down_after(Duration::from_secs(600));
                let builder = builder.config("requirepass", "data").sentinel_password("watch");
                let ours = equip(builder, &folder, tls.as_ref()).start().unwrap();
                ours.nodes().into_iter().map(Node::Ours).collect()
            }
            Host::Real(kind) => start_real(kind, tls).await,
        };
        let servers = [sentinels.remove(0), sentinels.remove(0)];
        let nodes =
            [connect(servers[0].url(), "data").await, connect(servers[1].url(), "data").await];
        let mut watchers = Vec::new();
        for sentinel in &sentinels {
            let watcher = connect(sentinel.url(), "watch").await;
            until("the sentinels know each other and the replica", async || {
                ready(&watcher, "SENTINELS").await == 2 && ready(&watcher, "REPLICAS").await == 1
            })
            .await;
            watchers.push(watcher);
        }
        Self { servers, sentinels, nodes, watchers, _folder: folder }
    }

    /// Has one sentinel take one of the servers for the primary of another service.
    pub async fn monitor(&self, sentinel: usize, service: &str, server: usize) {
        let target = (service, "127.0.0.1", self.servers[server].port(), 9);
        self.watchers[sentinel].raw::<()>("SENTINEL MONITOR").arg(target).await.unwrap();
    }

    pub fn seeds(&self) -> String {
        Vec::from_iter(self.sentinels.iter().map(|it| it.addr().to_string())).join(",")
    }

    pub fn builder(&self) -> Builder {
        Client::builder(url(&self.seeds(), "main")).timeout(PATIENCE)
    }

    pub async fn be_watchful(&self) {
        for watcher in &self.watchers {
            let setting = ("main", "down-after-milliseconds", 2000);
            watcher.raw::<()>("SENTINEL SET").arg(setting).await.unwrap();
        }
    }

    /// Has the sentinels promote the replica once it has every write, and waits until `redis`
    /// has moved to it.
    pub async fn fail_over(&self, redis: &Client) {
        let copied = self.nodes[0].pipeline((cmd::publish("mark", 1), cmd::wait(1, PATIENCE)));
        assert_eq!(copied.await.unwrap().1, 1);
        self.watchers[1].raw::<()>("SENTINEL FAILOVER main").await.unwrap();
        let id = async |client: &Client| {
            client.info().section("server").await.unwrap().get("run_id").unwrap().to_owned()
        };
        let promoted = id(&self.nodes[1]).await;
        until("the client has moved", async || id(redis).await == promoted).await;
    }

    /// Whether the second or the third sentinel gives the replica as the primary.
    pub async fn names_the_replica(&self) -> bool {
        let mut ports = Vec::new();
        for watcher in &self.watchers[1..] {
            let question = watcher.raw::<(String, u16)>("SENTINEL GET-MASTER-ADDR-BY-NAME main");
            ports.push(question.await.unwrap().1);
        }
        ports.contains(&self.servers[1].port())
    }
}

/// The primary, the replica and the sentinels.
async fn start_real(kind: Kind, tls: Option<Identity>) -> Vec<Node> {
    let mut base = kind.builder();
    if let Some((certificate, key)) = tls.clone() {
        base = base.tls(certificate, key);
        base = base.args(["--tls-ca-cert-file", "tls.crt", "--tls-replication", "yes"]);
    }
    let server = base.clone().args(["--requirepass", "data", "--masterauth", "data"]);
    let server = server.args(["--enable-debug-command", "yes", "--repl-diskless-sync-delay", "0"]);
    let primary = server.clone().start().unwrap();
    let port = if tls.is_some() { primary.tls_port() } else { primary.port() }.to_string();
    let replica = server.args(["--replicaof", "127.0.0.1", &port]).start().unwrap();
    let observer = connect(replica.url(), "data").await;
    until("the replica has a copy", async || {
        observer.raw::<String>("INFO replication").await.unwrap().contains("master_link_status:up")
    })
    .await;

    let config = format!(
        "requirepass watch\n\
         sentinel monitor main 127.0.0.1 {port} 2\n\
         sentinel auth-pass main data\n\
         sentinel down-after-milliseconds main 600000\n\
         sentinel failover-timeout main 4000"
    );
    let mut servers = vec![primary, replica];
    for _ in 0..3 {
        let sentinel = base.clone().sentinel(&config).start().unwrap();
        // A busy machine must not make it stand aside for half a minute.
        let watcher = connect(sentinel.url(), "watch").await;
        watcher.raw::<()>("SENTINEL DEBUG").arg(("tilt-trigger", 600_000)).await.unwrap();
        servers.push(sentinel);
    }
    servers.into_iter().map(Node::Real).collect()
}

async fn connect(url: String, password: &str) -> Client {
    let builder = Client::builder(url).credentials(Credentials::password(password));
    builder.timeout(PATIENCE).connect().await.unwrap()
}

/// How many instances of a kind the sentinel is in touch with.
async fn ready(sentinel: &Client, kind: &str) -> usize {
    let all: Vec<HashMap<String, String>> =
        sentinel.raw("SENTINEL").arg((kind, "main")).await.unwrap();
    let is_linked =
        |it: &HashMap<_, String>| it.get("master-link-status").is_none_or(|it| it == "ok");
    all.iter().filter(|it| !it["flags"].contains("disconnected") && is_linked(it)).count()
}
