//! Where servers are.

use std::fmt;
use std::path::PathBuf;

/// Where a server listens. A name is resolved anew for each connection.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Address {
    /// On the network.
    Tcp {
        /// A name or an IP address.
        host: Box<str>,
        /// Its port.
        port: u16,
    },
    /// At a Unix socket.
    Unix(PathBuf),
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(f, "{host}:{port}"),
            Self::Unix(path) => path.display().fmt(f),
        }
    }
}

/// What a URL names.
#[derive(Clone, Debug)]
pub(crate) enum Target {
    Server(Address),
    /// Some of its nodes.
    Cluster(Vec<Address>),
    /// Some of the sentinels, and their name for the service.
    Sentinel(Vec<Address>, String),
}
