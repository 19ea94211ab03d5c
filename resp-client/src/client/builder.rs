//! Choosing a client's settings.

use std::sync::Arc;
use std::time::Duration;

use resp_codec::Protocol;

use super::Client;
use crate::address::Target;
use crate::cache::Cache;
use crate::connection::Sink;
use crate::environment::Environment;
use crate::error::{Cause, Error, Result};
use crate::hooks::{Completion, Replica};
use crate::settings::{Credentials, Login, Settings};
use crate::shared::Shared;
use crate::topology::Starting;
use crate::url;

/// The settings of a [`Client`] that has not connected yet. They win over the URL's.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let url = server.url();
/// use std::time::Duration;
///
/// let redis = resp_client::Client::builder(&url)
///     .name("checkout")
///     .timeout(Duration::from_secs(2))
///     .connect()
///     .await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    target: Result<Target>,
    settings: Settings,
}

impl Builder {
    pub(crate) fn new(url: &str) -> Self {
        let mut settings = Settings::default();
        Self { target: url::parse(url, &mut settings), settings }
    }

    /// Logs in with these credentials.
    pub fn credentials(mut self, credentials: Credentials) -> Self {
        self.settings.login = Login::Fixed(credentials);
        self
    }

    /// Calls `fetch` before each new connection, for passwords and tokens that rotate. For one that
    /// is [`valid_for`](Credentials::valid_for) a time, it is called again before that ends, and
    /// the open connection logs in anew. Each connection asks by itself, so keep a costly token.
    pub fn credentials_from<F, E>(mut self, fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Credentials, E>> + Send + 'static,
        E: Into<Cause>,
    {
        self.settings.login = Login::Rotating(Arc::new(move || {
            let fetching = fetch();
            Box::pin(async { fetching.await.map_err(Into::into) })
        }));
        self
    }

    /// Logs in to the sentinels with these, and not with those for the servers that they watch.
    pub fn sentinel_credentials(mut self, credentials: Credentials) -> Self {
        self.settings.sentinel_login = Login::Fixed(credentials);
        self
    }

    /// With a cluster or sentinels, sends reads of keys to a replica while one answers.
    ///
    /// A replica may lag, so a read may miss even this client's own last write. Transactions, and
    /// pipelines that write, stay on the primary.
    pub fn read_from_replicas(mut self) -> Self {
        self.settings.replica_reads = true;
        self
    }

    /// As [`read_from_replicas`](Self::read_from_replicas), and uses the replicas for which `rule`
    /// holds while one of them answers. It is asked once for each connection to a replica.
    pub fn prefer_replicas(
        mut self,
        rule: impl Fn(&Replica<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.settings.hooks.prefers_replica = Some(Arc::new(rule));
        self.read_from_replicas()
    }

    /// Fails a call at once while its server is known to be down or not ready, in place of waiting
    /// out the timeout. That suits a cache, which has another source to turn to.
    ///
    /// A connection that has only just been lost gets one attempt to come back first. The client
    /// goes on reconnecting in the background.
    pub fn fail_fast(mut self) -> Self {
        self.settings.fails_fast = true;
        self
    }

    /// Calls `hook` whenever a command has ended, also for each one in a pipeline. It runs on the
    /// caller's task, so it should be as quick as recording a metric is.
    pub fn on_command(mut self, hook: impl Fn(&Completion<'_>) + Send + Sync + 'static) -> Self {
        self.settings.hooks.on_command = Some(Arc::new(hook));
        self
    }

    /// Keeps the replies to reads such as `GET` and `HGETALL` in up to `max_bytes` of memory, until
    /// their keys expire or the server says that they have changed. It needs RESP3.
    ///
    /// The client sees its own writes at once, and another's as soon as the invalidation arrives.
    /// Pipelines, transactions and raw commands always go to the server.
    pub fn cache(mut self, max_bytes: usize) -> Self {
        self.settings.cache = Some(max_bytes);
        self
    }

    /// How long the [cache](Self::cache) keeps a reply at most. That bounds how stale it can be
    /// when a server fails to announce a change, as for `SWAPDB` or a slot that moves. The default
    /// is 10 seconds.
    pub fn cache_max_age(mut self, age: Duration) -> Self {
        self.settings.cache_max_age = age;
        self
    }

    /// Selects this database. The default is 0.
    pub fn database(mut self, database: u32) -> Self {
        self.settings.database = database;
        self
    }

    /// Names the connections in `CLIENT LIST`. The server allows no spaces.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.settings.name = Some(name.into());
        self
    }

    /// The protocol to ask for. The default is RESP3, and RESP2 from a server that lacks it.
    pub fn protocol(mut self, protocol: Protocol) -> Self {
        self.settings.protocol = protocol;
        self
    }

    /// How long a command may take in all: waiting in the queue, reconnecting and retrying count.
    /// A blocking command gets its own wait on top. The default is 10 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// How long one attempt to connect and log in may take. The default is 5 seconds.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.settings.connect_timeout = timeout;
        self
    }

    /// Pings a connection that has been quiet this long, and replaces it if it stays silent as
    /// long again. The default is 10 seconds, and `Duration::MAX` turns it off.
    pub fn heartbeat(mut self, interval: Duration) -> Self {
        self.settings.heartbeat = interval;
        self
    }

    /// The longest pause between attempts to reconnect or retry. The first attempt is made at
    /// once, and the pauses double from 10 ms, with jitter. The default is 1 second, and 200 ms
    /// with a cluster or sentinels, where a replica may take over at any moment.
    pub fn max_backoff(mut self, pause: Duration) -> Self {
        self.settings.max_backoff = pause;
        self
    }

    /// The most commands and pipelines that may wait on one connection. More fail at once, with
    /// [`ErrorKind::QueueFull`](crate::ErrorKind::QueueFull). The default is 1,048,576.
    pub fn max_queued(mut self, calls: usize) -> Self {
        self.settings.max_queued = calls;
        self
    }

    /// The most connections to one server for blocking commands, and as many again for `WATCH`.
    /// They are made when needed; further callers wait for one within the timeout. The defaults
    /// are 4,096 and 64.
    pub fn max_leases(mut self, connections: usize) -> Self {
        self.settings.max_leases = Some(connections);
        self
    }

    /// How often [`Client::watch`] runs its closure before it gives up. The default is 32.
    pub fn watch_attempts(mut self, attempts: u32) -> Self {
        self.settings.watch_attempts = attempts;
        self
    }

    /// The memory for the unread messages of one subscription. Further ones are dropped, and
    /// counted in a [`Gap`](crate::Gap). The default is 32 MiB.
    pub fn subscription_buffer(mut self, bytes: usize) -> Self {
        self.settings.subscription_buffer = bytes;
        self
    }

    /// The longest string in a reply. A longer one fails its own command alone. The default is
    /// 512 MiB, as is the server's.
    pub fn max_bulk_len(mut self, bytes: usize) -> Self {
        self.settings.limits = self.settings.limits.max_bulk_len(bytes);
        self
    }

    /// Uses TLS with these roots and this identity, whatever the URL's scheme.
    #[cfg(any(feature = "tls", feature = "rustls"))]
    pub fn tls(mut self, tls: crate::Tls) -> Self {
        self.settings.tls = Some(tls);
        self
    }

    /// Runs the client on another network, clock or seed, as in a simulation.
    pub fn environment(mut self, environment: Environment) -> Self {
        self.settings.environment = environment;
        self
    }

    /// Connects and logs in.
    ///
    /// # Errors
    ///
    /// If a setting is wrong, the server cannot be reached or it refuses the login. Only later
    /// connections are tried more than once.
    pub async fn connect(self) -> Result<Client> {
        let (shared, mut topology, cache) = self.start()?;
        Box::pin(topology.connect()).await?;
        Ok(Client::new(shared, topology, cache))
    }

    /// Makes a client that connects in the background, for programs that must start while the
    /// server is down. Commands wait for the connection within their deadline, and fail at once
    /// if the server refuses the login.
    ///
    /// # Errors
    ///
    /// If a setting is wrong.
    pub fn connect_lazily(self) -> Result<Client> {
        let (shared, topology, cache) = self.start()?;
        Ok(Client::new(shared, topology, cache))
    }

    fn start(self) -> Result<(Arc<Shared>, Starting, Option<Arc<Cache>>)> {
        let (target, settings) = self.check()?;
        let cache = settings.cache.map(|max_bytes| Arc::new(Cache::new(max_bytes)));
        let shared = Shared::new(settings)?;
        let sink = cache.clone().map(|cache| cache as Arc<dyn Sink>);
        Ok((shared.clone(), Starting::new(target, shared, sink), cache))
    }

    fn check(self) -> Result<(Target, Settings)> {
        let (target, settings) = (self.target?, self.settings);
        let zeros = [
            ("timeout", settings.timeout.is_zero()),
            ("connect_timeout", settings.connect_timeout.is_zero()),
            ("heartbeat", settings.heartbeat.is_zero()),
            ("cache", settings.cache == Some(0)),
            ("cache_max_age", settings.cache_max_age.is_zero()),
            ("max_queued", settings.max_queued == 0),
            ("max_leases", settings.max_leases == Some(0)),
            ("subscription_buffer", settings.subscription_buffer == 0),
            ("watch_attempts", settings.watch_attempts == 0),
        ];
        if let Some((name, _)) = zeros.iter().find(|(_, is_zero)| *is_zero) {
            return Err(Error::config(format_args!("{name} must be more than zero")));
        }
        if settings.replica_reads && matches!(target, Target::Server(_)) {
            return Err(Error::config(
                "read_from_replicas needs a cluster or sentinels in the URL",
            ));
        }
        if !matches!(
            (&target, &settings.sentinel_login),
            (Target::Sentinel(..), _) | (_, Login::None)
        ) {
            return Err(Error::config("a login for sentinels needs a redis+sentinel:// URL"));
        }
        if settings.cache.is_some() && settings.protocol == Protocol::Resp2 {
            return Err(Error::config("the cache needs RESP3"));
        }
        // The client does without a name that a server refuses, so a wrong one must be caught here.
        if settings.name.as_ref().is_some_and(|name| !name.bytes().all(|it| it.is_ascii_graphic()))
        {
            return Err(Error::config("the name must be ASCII, without spaces or line breaks"));
        }
        Ok((target, settings))
    }
}
