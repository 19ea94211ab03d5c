//! How many nodes a deployment starts with, and the settings that each gets.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::Path;

use super::Config;
use super::syntax::Parsed;

pub(crate) const MAX_NODES: usize = 256;

/// Redis has none of these directives.
#[derive(Clone, Default)]
pub(crate) struct Layout {
    /// `cluster`: how many primaries share the slots.
    pub(crate) shards: Option<usize>,
    /// `replicas`, of each primary.
    pub(crate) replicas: usize,
    /// `sentinels`
    pub(crate) sentinels: Option<usize>,
    /// `control-port`, or 0 for a free one.
    pub(crate) control_port: u16,
    /// `control-password`. Without it the control port has the users of the other nodes.
    pub(crate) control_password: Option<String>,
}

/// What a node is there for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Purpose {
    #[default]
    Data,
    Sentinel,
    /// It only takes `MINI`, and stays up whatever a test does to the others.
    Control,
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { shards, replicas, sentinels, .. } = self;
        f.debug_tuple("Layout").field(shards).field(replicas).field(sentinels).finish()
    }
}

impl Layout {
    pub(crate) fn primaries(&self) -> usize {
        self.shards.unwrap_or(1)
    }

    /// They come first: the primaries, then a replica of each, then a second, and so on.
    pub(crate) fn data_nodes(&self) -> usize {
        self.primaries().saturating_mul(self.replicas.saturating_add(1))
    }

    pub(crate) fn nodes(&self) -> usize {
        self.data_nodes().saturating_add(self.sentinels.unwrap_or(0))
    }
}

impl Config {
    /// Refuses a deployment that cannot be.
    pub(crate) fn check_layout(&self) -> Parsed {
        if self.is_in_memory && (self.tls.port.is_some() || self.unix_socket.is_some()) {
            return Err("a deployment in memory has neither TLS nor a Unix socket".into());
        }
        let (layout, nodes) = (&self.layout, self.layout.nodes());
        let is_cluster = layout.shards.is_some() || self.cluster.is_enabled;
        let fits = |first: u16| first == 0 || usize::from(first) + nodes <= 1 << 16;
        Err(if layout.shards == Some(0) {
            "a cluster needs at least one primary".into()
        } else if layout.sentinels == Some(0) {
            "there must be at least one sentinel".into()
        } else if layout.sentinels.is_none() && self.sentinel != Default::default() {
            "`sentinel` has no effect without `sentinels` and their number".into()
        } else if self.sentinel.terms.quorum > layout.sentinels.unwrap_or(0) {
            "the quorum is larger than the number of sentinels".into()
        } else if is_cluster && layout.sentinels.is_some() {
            "sentinels do not watch a cluster, which fails over by itself".into()
        } else if is_cluster && layout.shards.is_none() && layout.replicas > 0 {
            "with `cluster-enabled`, `replicas` needs `cluster` and the number of primaries".into()
        } else if !self.has_plain_port && self.tls.port.is_none() && (is_cluster || nodes > 1) {
            "nodes name each other by their ports, so `port 0` needs `tls-port`".into()
        } else if nodes > MAX_NODES {
            format!("that makes {nodes} nodes, and a deployment has at most {MAX_NODES}")
        } else if !fits(self.port) || !fits(self.tls.port.unwrap_or(0)) {
            format!("{nodes} nodes need ports beyond 65535; start from a lower port")
        } else if nodes > 1 && self.cluster.announced_port | self.cluster.announced_tls_port != 0 {
            "several nodes cannot announce the same port".into()
        } else {
            return Ok(());
        })
    }

    /// The settings of the node with this number, which shares no port, file or seed with another.
    pub(crate) fn for_node(&self, number: usize, purpose: Purpose) -> Self {
        let mut config = Self { purpose, ..self.clone() };
        config.cluster.is_enabled |= self.layout.shards.is_some();
        if config.cluster.is_enabled {
            config.databases = 1;
        }
        let port = |first: u16| match (first, purpose) {
            (0, _) | (_, Purpose::Control) => 0,
            _ => first.checked_add(number as u16).unwrap_or(0),
        };
        (config.port, config.tls.port) = (port(self.port), self.tls.port.map(port));
        config.encodings.seed = self.encodings.seed.wrapping_add((number as u64) << 32);
        // A shard must not load a lone server's file, and then save only its own share over it.
        if number > 0 || self.layout.shards.is_some() {
            config.snapshots.file_name = numbered(&self.snapshots.file_name, number);
            config.append_only.file_name = numbered(&self.append_only.file_name, number);
        }
        if number > 0 {
            let name = |path: &Path| numbered(&path.to_string_lossy(), number).into();
            config.unix_socket = self.unix_socket.as_deref().map(name);
        }
        if number >= self.layout.primaries() {
            config.snapshots.initial = None;
        }
        if purpose != Purpose::Data {
            config.logins.file = self.logins.file.as_ref().map(|file| self.path_in_dir(file));
            (config.snapshots.dir, config.cluster.is_enabled) = (None, false);
            config.append_only.is_enabled = false;
        }
        let own_password = match purpose {
            Purpose::Data => &None,
            Purpose::Sentinel => &self.sentinel.password,
            Purpose::Control => &self.layout.control_password,
        };
        own_password.iter().for_each(|password| config.keep_only_password(password));
        // They would overwrite each other's changes.
        if self.layout.nodes() > 1 || number > 0 {
            config.file = None;
        }
        if purpose == Purpose::Control {
            (config.port, config.unix_socket) = (self.layout.control_port, None);
            (config.has_plain_port, config.renames) = (true, Default::default());
        }
        config
    }

    /// Where the server is reached. One on every interface is reached through loopback.
    pub(crate) fn ip(&self) -> IpAddr {
        match self.bind.iter().find(|bind| !bind.is_optional).unwrap_or(&self.bind[0]).ip {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        }
    }

    /// The host that primaries and sentinels give for it.
    pub(crate) fn announced_host(&self) -> String {
        self.replication.announced_host.clone().unwrap_or_else(|| self.ip().to_string())
    }
}

/// `dump.rdb` becomes `dump-2.rdb`.
fn numbered(name: &str, number: usize) -> String {
    let extension = Path::new(name).extension().map_or(0, |extension| extension.len() + 1);
    let (stem, extension) = name.split_at(name.len() - extension);
    format!("{stem}-{number}{extension}")
}
