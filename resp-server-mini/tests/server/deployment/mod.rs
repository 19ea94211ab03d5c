//! Replicas, Cluster and Sentinel.

#![expect(clippy::unwrap_used, reason = "a helper that fails is a test that fails")]

mod cluster;
mod in_memory;
mod mini;
mod oracle;
mod replicas;
mod sentinel;
mod tools;

use std::time::Duration;

use resp_server_mini::Server;

use crate::support::{Connection, text};

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn get(server: &Server, key: &str) -> Option<String> {
    server.run(["GET", key]).expect("a reply").as_str().map(Into::into)
}

/// A line of `INFO`, or of `CLUSTER INFO`.
fn field(server: &Server, name: &str) -> String {
    let section = if name.starts_with("cluster_") { "CLUSTER INFO" } else { "INFO" };
    let info = Connection::to(server.addr()).ask(section);
    let value = text(&info).lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    value.expect("the field").into()
}

#[track_caller]
fn refusal<T: std::fmt::Debug>(outcome: std::io::Result<T>) -> String {
    outcome.expect_err("a refusal").to_string()
}
