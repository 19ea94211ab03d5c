//! What a test of a cluster costs: six nodes until they answer, and a whole test of a failover.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bench_report::Sample;
use real_servers::{Kind, RealServer};
use resp_client::Client;
use resp_server_mini::Cluster;

use crate::connection::Connection;
use crate::contender::Contender;
use crate::{Bench, interleave};

/// The key's slot is on the first node.
const KEY: &str = "b";

enum Nodes {
    Ours(Cluster),
    Real(Vec<RealServer>),
}

impl Nodes {
    /// Three primaries with a replica each, once each node has answered.
    fn start(contender: &Contender) -> Result<Self> {
        if !contender.is_ours {
            return start_real().map(Self::Real);
        }
        let cluster = Cluster::start()?;
        cluster
            .nodes()
            .iter()
            .try_for_each(|node| Connection::open(node.addr())?.ask("PING").map(drop))?;
        Ok(Self::Ours(cluster))
    }

    fn url(&self) -> String {
        match self {
            Self::Ours(cluster) => cluster.url(),
            Self::Real(servers) => format!("redis+cluster://{}", servers[1].addr()),
        }
    }

    fn lose_first_primary(&mut self) -> Result<()> {
        match self {
            Self::Ours(cluster) => {
                cluster.primary_of(KEY).stop()?;
                cluster.clock().advance(Duration::from_secs(16));
            }
            Self::Real(servers) => servers[0].kill(),
        }
        Ok(())
    }
}

/// With short timeouts, since it has to wait them out.
fn start_real() -> Result<Vec<RealServer>> {
    let settings = "--cluster-node-timeout 300 --repl-diskless-sync-delay 0 --cluster-replica-validity-factor 0";
    let node = Kind::Redis8.builder().cluster_node().args(settings.split(' '));
    let servers =
        Option::<Vec<_>>::from_iter((0..6).map(|_| node.clone().start())).context("no Redis")?;
    let ask = |address: SocketAddr, command: &str| {
        Connection::open(address)?.ask(command).map(|it| it.to_string())
    };
    let until = |address, command: &str, wanted: &str| {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !ask(address, command).is_ok_and(|reply| reply.contains(wanted)) {
            ensure!(Instant::now() < deadline, "{command} never gave {wanted}");
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    };
    for (epoch, server) in (1..).zip(&servers) {
        ask(server.addr(), &format!("CLUSTER SET-CONFIG-EPOCH {epoch}"))?;
    }
    for (server, slots) in servers.iter().zip(["0 5460", "5461 10922", "10923 16383"]) {
        ask(server.addr(), &format!("CLUSTER ADDSLOTSRANGE {slots}"))?;
    }
    for (number, server) in servers.iter().enumerate() {
        for other in &servers[..number] {
            ask(server.addr(), &format!("CLUSTER MEET 127.0.0.1 {}", other.port()))?;
        }
    }
    for (primary, replica) in servers.iter().zip(&servers[3..]) {
        until(
            replica.addr(),
            &format!("CLUSTER REPLICATE {}", primary.query(["CLUSTER", "MYID"])),
            "OK",
        )?;
    }
    servers[3..].iter().try_for_each(|it| until(it.addr(), "INFO", "master_link_status:up"))?;
    servers.iter().try_for_each(|it| until(it.addr(), "CLUSTER INFO", "cluster_state:ok"))?;
    Ok(servers)
}

/// Starts the nodes, writes through a client, loses the primary, reads the write back, and stops.
fn test_failover(contender: &Contender) -> Result<()> {
    let mut nodes = Nodes::start(contender)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let redis = Client::builder(nodes.url()).timeout(Duration::from_secs(60)).connect().await?;
        redis.set(KEY, 7).await?;
        ensure!(redis.wait(1, Duration::from_secs(60)).await? == 1, "a replica lacks the write");
        nodes.lose_first_primary()?;
        ensure!(redis.get::<u32>(KEY).await? == 7, "the write was lost");
        Ok(())
    })
}

pub fn run(bench: &mut Bench) -> Result<()> {
    let since = |start: Instant| Sample::new(start.elapsed().as_secs_f64() * 1000.0);
    if bench.options.selects("cluster-startup") {
        let samples = interleave(bench.options.rounds(), bench.ours_and_redis(), |contender| {
            let start = Instant::now();
            Nodes::start(contender).map(|_nodes| since(start))
        })?;
        bench.report.push(bench.row("cluster-startup", "ms", &samples).limit(5.0));
    }
    if bench.options.selects("failover-test") {
        let samples = interleave(bench.options.rounds(), bench.ours_and_redis(), |contender| {
            let start = Instant::now();
            test_failover(contender).map(|()| since(start))
        })?;
        bench.report.push(bench.row("failover-test", "ms", &samples).limit(50.0));
    }
    Ok(())
}
