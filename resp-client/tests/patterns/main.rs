//! The patterns on our server and on real ones, alone and in a cluster. What takes exact times runs
//! on our server's frozen clock, and what takes a failover in the simulation.
#![allow(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

mod cache_aside;
#[path = "../support/clusters.rs"]
mod clusters;
mod format;
mod hash;
mod lock;
mod queue;
mod rate_limiter;
#[allow(dead_code, reason = "it uses a part")]
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/waiting.rs"]
mod waiting;

use std::time::Duration;

use resp_client::Client;
use resp_server_mini::Server;

const SECOND: Duration = Duration::from_secs(1);

async fn frozen() -> (Server, Client) {
    let server = Server::start().unwrap();
    server.clock().freeze();
    let redis = Client::connect(server.url()).await.unwrap();
    (server, redis)
}

/// A future that is not `Send` cannot be spawned, or awaited in a web handler.
fn sendable<F: Future + Send>(future: F) -> F {
    future
}
