//! Choosing the settings of a server, or of every node of a deployment.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use super::{Deployment, Server};
use crate::Compat;
use crate::config::syntax::Parsed;
use crate::config::{Config, Loader};
use crate::engine::NodeId;
use crate::net::Remote;

/// The settings of a [`Server`], a [`Cluster`](crate::Cluster) or a [`Sentinel`](crate::Sentinel)
/// that has not started yet. Every node gets them.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder<T = Server> {
    pub(crate) config: Config,
    loader: Loader,
    /// The first setting that was refused, and why.
    loaded: Parsed,
    starts: PhantomData<fn() -> T>,
}

impl<T> Builder<T> {
    pub(super) fn new() -> Self {
        let mut config = Config::default();
        config.port = 0;
        config.encodings.seed = RandomState::new().hash_one(());
        Self { config, loader: Loader::default(), loaded: Ok(()), starts: PhantomData }
    }

    /// Listens on this port, and further nodes on those above it. By default, or with 0, each takes
    /// a free one.
    pub fn port(mut self, port: u16) -> Self {
        (self.config.port, self.config.has_plain_port) = (port, true);
        self
    }

    /// Gives each primary so many replicas.
    pub fn replicas(mut self, count: usize) -> Self {
        self.config.layout.replicas = count;
        self
    }

    /// Stands in for this version of Redis.
    pub fn compat(mut self, compat: Compat) -> Self {
        self.config.encodings.compat = compat;
        self
    }

    /// Makes every random choice the same in each run: `SPOP`, `RANDOMKEY`, eviction, and the
    /// order of keys and of hashed members. By default each server has a seed of its own.
    pub fn seed(mut self, seed: u64) -> Self {
        self.config.set_seed(seed);
        self
    }

    /// Runs as a task of the current tokio runtime, on that runtime's clock, with no thread and no
    /// socket. With a paused clock and a [seed](Self::seed) it then does the same on every run.
    ///
    /// Clients reach it through [`Server::accept`]. Its ports are only names, from 6379 up, and its
    /// clock starts on 1 January 2026. A script takes no time on that clock, so it must end by
    /// itself. The runtime must be a current-thread one, and handles panic on any other thread.
    pub fn in_memory(mut self) -> Self {
        self.config.is_in_memory = true;
        self
    }

    /// Starts with the contents of an RDB file, which is only read. See [`Server::load_dump`].
    ///
    /// For a snapshot that is loaded if it is there, and saved to, set the directive `dir`.
    pub fn load_dump(mut self, path: impl AsRef<Path>) -> Self {
        self.config.snapshots.initial = Some(path.as_ref().to_owned());
        self
    }

    /// Keeps the last `capacity` commands that clients send, up to 64 MiB of them, for
    /// [`Server::take_log`].
    pub fn log_commands(mut self, capacity: usize) -> Self {
        self.config.logged_commands = capacity;
        self
    }

    /// Also listens for TLS, on a free port: see [`Server::tls_addr`]. The files are a PEM
    /// certificate chain and its PKCS #8 key. Clients are not asked for certificates.
    #[cfg(feature = "tls")]
    pub fn tls(mut self, certificate: impl AsRef<Path>, key: impl AsRef<Path>) -> Self {
        self.config.tls = crate::config::Tls {
            port: Some(0),
            certificate: Some(certificate.as_ref().into()),
            key: Some(key.as_ref().into()),
            client_certificates: crate::config::ClientCertificates::Unwanted,
            ..self.config.tls
        };
        self
    }

    /// Sets any directive of redis.conf, with its value written as for `CONFIG SET`.
    ///
    /// ```
    /// let cache = resp_server_mini::Server::builder()
    ///     .config("maxmemory", "10mb")
    ///     .config("maxmemory-policy", "allkeys-lru")
    ///     .start()?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn config(self, name: &str, value: impl AsRef<str>) -> Self {
        self.load(|loader, config| loader.set(config, name, value.as_ref()))
    }

    /// Reads a redis.conf. Later settings win over earlier ones, so a [`Self::port`] of 0 behind it
    /// takes a free port whatever the file says.
    pub fn config_file(self, path: impl AsRef<Path>) -> Self {
        self.load(|loader, config| loader.file(config, path.as_ref()))
    }

    /// Takes the arguments of redis-server, such as `["redis.conf", "--maxmemory", "10mb"]`.
    pub fn args(self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.load(|loader, config| {
            loader.arguments(config, args.into_iter().map(Into::into).collect(), io::stdin())
        })
    }

    /// A sentence for each directive so far that Redis has and that has no effect here.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.loader.warning().into_iter()
    }

    pub(crate) fn load(mut self, load: impl FnOnce(&mut Loader, &mut Config) -> Parsed) -> Self {
        self.loaded = self.loaded.and_then(|()| load(&mut self.loader, &mut self.config));
        self.loader.review(&self.config);
        self
    }

    /// Starts every node, and gives the first.
    pub(super) fn spawn(mut self) -> io::Result<Server> {
        if self.config.is_in_memory && self.config.port == 0 {
            self.config.port = Config::default().port;
        }
        let checked = self.loaded.and_then(|()| self.config.finish());
        let checked = checked.and_then(|()| self.config.check_layout());
        checked.map_err(|cause| io::Error::new(io::ErrorKind::InvalidInput, cause))?;
        let id = NodeId::default();
        let (remote, addresses) =
            Remote::spawn(self.config, |net| net.addresses(NodeId::default()))?;
        Ok(Server { deployment: Deployment(Arc::new(remote)), id, addresses })
    }
}

impl Builder<Server> {
    /// Starts the server. When this returns, it accepts connections.
    ///
    /// # Errors
    ///
    /// [`io::ErrorKind::InvalidInput`] if a setting was refused or the nodes cannot be, with the
    /// cause, or the system's error if the server cannot listen. A snapshot that cannot be loaded gives the
    /// errors of [`Server::load_dump`].
    pub fn start(self) -> io::Result<Server> {
        self.spawn()
    }
}
