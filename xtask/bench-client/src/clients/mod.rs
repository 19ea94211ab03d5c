//! Each client behind one interface, used as its own documentation advises for speed.

mod fred;
mod ours;
mod redis_rs;
mod rustis;

use std::net::SocketAddr;
use std::ops::Deref;

use anyhow::Result;
use resp_client::Bytes;
use serde::{Deserialize, Serialize};

/// A client under test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Contender {
    /// Ours.
    RespClient,
    /// The crate `redis`.
    RedisRs,
    /// The crate `fred`.
    Fred,
    /// The crate `rustis`.
    Rustis,
}

impl Contender {
    /// Ours, then the peers.
    pub const ALL: [Self; 4] = [Self::RespClient, Self::RedisRs, Self::Fred, Self::Rustis];

    /// Its name in tables.
    pub fn name(self) -> &'static str {
        ["resp-client", "redis-rs", "fred", "rustis"][self as usize]
    }

    /// Does the job with the type that this client has for such a target.
    pub fn perform<J: Job>(self, target: Target, job: J) -> Result<J::Output> {
        match (self, target) {
            (Self::RespClient, _) => job.run::<resp_client::Client>(),
            (Self::RedisRs, Target::Cluster(_)) => job.run::<redis_rs::Cluster>(),
            (Self::RedisRs, _) => job.run::<redis_rs::Standalone>(),
            (Self::Fred, _) => job.run::<::fred::clients::Client>(),
            (Self::Rustis, _) => job.run::<::rustis::client::Client>(),
        }
    }
}

/// What a client connects to.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub enum Target {
    /// One server.
    Plain(SocketAddr),
    /// One server, through OpenSSL, which trusts the file that `SSL_CERT_FILE` names.
    Tls(SocketAddr),
    /// The cluster that has this node.
    Cluster(SocketAddr),
}

impl Target {
    /// Clients differ in the scheme that they take for a cluster.
    fn url(self, cluster_scheme: &str) -> String {
        match self {
            Self::Plain(address) => format!("redis://{address}"),
            Self::Tls(address) => format!("rediss://{address}"),
            Self::Cluster(address) => format!("{cluster_scheme}://{address}"),
        }
    }
}

/// Work that any client can do.
pub trait Job {
    /// What it measures.
    type Output;

    /// Does it.
    fn run<C: Handle>(self) -> Result<Self::Output>;
}

/// The future of a call.
pub trait Reply<T>: Future<Output = Result<T>> + Send {}

impl<T, F: Future<Output = Result<T>> + Send> Reply<T> for F {}

/// A cloneable handle to one connection, or to one for each node.
pub trait Handle: Clone + Send + 'static {
    /// The type that this client reads bytes into at the least cost.
    type Blob: Deref<Target = [u8]> + Send;

    /// Connects.
    fn open(target: Target) -> impl Future<Output = Result<Self>>;
    /// `SET` of bytes that the client may share.
    fn set_bytes(&mut self, key: &'static str, value: &Bytes) -> impl Reply<()> {
        self.set_slice(key, value)
    }
    /// `SET` of bytes that the client only borrows.
    fn set_slice(&mut self, key: &'static str, value: &[u8]) -> impl Reply<()>;
    /// `GET` at the least cost.
    fn get_bytes(&mut self, key: &'static str) -> impl Reply<Self::Blob>;
    /// `GET` into a vector of the caller's own.
    fn get_vec(&mut self, key: &'static str) -> impl Reply<Vec<u8>>;
    /// A pipeline of `GET`s.
    fn get_many(&mut self, key: &'static str, count: usize) -> impl Reply<Vec<String>>;
    /// `LRANGE` of a whole list.
    fn list(&mut self, key: &'static str) -> impl Reply<Vec<String>>;
}
