//! Runs one test body on every kind of server, alone and in a cluster.

use real_servers::Kind;
use resp_client::{Client, Result};
use resp_server_mini::Cluster;

use crate::support::everywhere;
use crate::waiting::until;

/// As `everywhere`, and then on three primaries: ours, and Redis 8.8's if that is installed.
pub fn alone_and_in_clusters(body: impl AsyncFn(Client) -> Result<()>) {
    everywhere(async |redis, _| body(redis).await);
    in_clusters(body);
}

pub fn in_clusters(body: impl AsyncFn(Client) -> Result<()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let run = async {
        println!("in our cluster");
        let ours = Cluster::start().unwrap();
        body(Client::connect(ours.url()).await?).await?;

        println!("in a real cluster");
        let start = || Kind::Redis8.builder().cluster_node().start();
        let [Some(a), Some(b), Some(c)] = [(); 3].map(|()| start()) else { return Ok(()) };
        let mut nodes = Vec::new();
        for (server, slots) in [(&a, 0..=5460), (&b, 5461..=10_922), (&c, 10_923..=16_383)] {
            let node = Client::connect(server.url()).await?;
            node.cluster_addslotsrange([slots]).await?;
            for other in [&a, &b, &c] {
                node.cluster_meet("127.0.0.1", other.port()).await?;
            }
            nodes.push(node);
        }
        for node in &nodes {
            let is_ready =
                async || node.cluster_info().await.unwrap().get("cluster_state") == Some("ok");
            until("the cluster is ready", is_ready).await;
        }
        body(Client::connect(format!("redis+cluster://{}", a.addr())).await?).await
    };
    runtime.block_on(run).unwrap();
}
