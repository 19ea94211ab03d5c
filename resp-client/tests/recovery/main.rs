//! One server that refuses, stalls, restarts or sits behind a proxy, and what callers see of it.

#![expect(clippy::unwrap_used, reason = "a helper that fails is a test that fails")]

mod blocked_calls;
mod busy;
#[path = "../support/feeds.rs"]
mod feeds;
#[path = "../support/isolation.rs"]
mod isolation;
mod large_values;
mod logins;
mod monitoring;
mod neighbours;
mod other_runtimes;
#[path = "../support/proxy.rs"]
mod proxy;
mod readers;
mod replication;
mod rights;
mod rotation;
#[path = "../support/runtimes.rs"]
mod runtimes;
mod scans;
mod scripts;
mod silent_links;
#[path = "../support/states.rs"]
mod states;
#[cfg(all(feature = "tls", target_os = "linux"))]
mod tls;
#[path = "../support/waiting.rs"]
mod waiting;

use std::net::TcpListener;
use std::time::Duration;

use real_servers::{Kind, RealServer};
use resp_client::{Builder, Client};

use self::waiting::{PATIENCE, until};

const HEARTBEAT: Duration = Duration::from_millis(300);
/// A timeout that never passes, so that only the client's noticing a fault can end a call.
const TEN_MINUTES: Duration = Duration::from_secs(600);

/// Starts each real server that is installed, one at a time.
fn each_server() -> impl Iterator<Item = RealServer> {
    // The name is shown if the test fails.
    Kind::MAIN.into_iter().filter_map(Kind::start).inspect(|it| println!("on {}", it.kind()))
}

async fn connect(url: String) -> Client {
    Client::builder(url).timeout(PATIENCE).connect().await.unwrap()
}

/// Settings under which a silent link is noticed soon, and no call times out.
fn watchful(url: String) -> Builder {
    Client::builder(url).heartbeat(HEARTBEAT).timeout(TEN_MINUTES)
}

/// Makes a server the replica of a primary that never answers, so that it keeps its data.
fn demote(server: &RealServer) -> TcpListener {
    let primary = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = primary.local_addr().unwrap().port().to_string();
    assert_eq!(server.query(["REPLICAOF", "127.0.0.1", &port]), "OK");
    primary
}

async fn blocked_clients(observer: &Client) -> usize {
    observer.info().section("clients").await.unwrap().parse("blocked_clients").unwrap()
}

async fn until_blocked(observer: &Client, clients: usize) {
    until("the calls block", async || blocked_clients(observer).await == clients).await;
}
