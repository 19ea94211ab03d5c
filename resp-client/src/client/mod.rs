//! The handle.

mod builder;
mod large;
mod nodes;
mod state;
mod subscribe;

use std::fmt;
use std::sync::Arc;

pub use self::builder::Builder;
pub use self::large::SetFrom;
pub use self::nodes::Node;
pub use self::state::StateChanges;
use crate::cache::Cache;
use crate::command::batch::Pipeline;
use crate::command::executor::{Executor, Route, Routed, Scope};
use crate::command::steps::Batch;
use crate::command::{Cmd, Command};
use crate::dispatch::Dispatcher;
use crate::error::Result;
use crate::pubsub::Hub;
use crate::shared::Shared;
use crate::stats::Stats;
use crate::topology::Starting;

/// A handle to a Redis server or cluster. Clone it freely: clones share their connections.
///
/// Commands from concurrent callers go out together over one connection, so there is no pool to
/// set up. Dropping a command's future at any point is safe, and one that was not sent by then
/// never is. A lost connection is made again.
///
/// Its background tasks run on the runtime that made it. If another runtime uses it, as with a
/// `static` client under several tests, they move to a thread of the client's own.
///
/// Each command is a method here, and a function in [`cmd`](crate::cmd) for pipelines. They
/// stand below by family, from [strings](#strings-and-counters), [keys](#keys-and-expiry) and
/// [hashes](#hashes) to [administration](#administration).
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    executor: Executor,
    hub: Arc<Hub>,
}

impl Client {
    /// Connects with the default settings.
    ///
    /// | URL | |
    /// | --- | --- |
    /// | `redis://[[user]:password@]host[:port][/database]` | TCP |
    /// | `rediss://…` | TLS, with the feature `tls` or `rustls` |
    /// | `unix:///path/to/socket` | a Unix socket |
    /// | `redis+cluster://[login@]host:port,host:port…` | a cluster, by some of its nodes |
    /// | `redis+sentinel://[login@]host:port,…/service[/database]` | a primary, by its sentinels |
    ///
    /// Each takes the parameters `db`, `user`, `password`, `name` and `protocol` (2 or 3). The last
    /// two have `rediss+` forms, and sentinels get `sentinel_user` and `sentinel_password`.
    ///
    /// # Errors
    ///
    /// If the URL is wrong, the server cannot be reached or it refuses the login.
    pub async fn connect(url: impl AsRef<str>) -> Result<Self> {
        Self::builder(url).connect().await
    }

    /// For a client with other settings.
    pub fn builder(url: impl AsRef<str>) -> Builder {
        Builder::new(url.as_ref())
    }

    fn new(shared: Arc<Shared>, topology: Starting, cache: Option<Arc<Cache>>) -> Self {
        let dispatcher = Arc::new(Dispatcher::new(shared, topology));
        let hub = Hub::new(dispatcher.clone());
        Self(Arc::new(Inner { executor: Executor { dispatcher, cache }, hub }))
    }

    /// Runs a command that was made by a function in [`cmd`](crate::cmd).
    pub fn run<C: Command>(&self, command: C) -> Cmd<C::Reply, &Self> {
        command.into_cmd().bind(self)
    }

    /// Sends a tuple or an iterator of commands at once, and gives a tuple or a `Vec` of replies.
    ///
    /// They run in order, but another client's commands may run between them.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let server = resp_server_mini::Server::start()?;
    /// # let redis = resp_client::Client::connect(server.url()).await?;
    /// use resp_client::cmd;
    ///
    /// let (hits, taken) = redis.pipeline((cmd::incr("hits"), cmd::set("a", 1).nx())).await?;
    /// assert_eq!((hits, taken), (1, true));
    ///
    /// let values: Vec<Option<u32>> = redis.pipeline(["a", "b"].map(cmd::get)).await?;
    /// assert_eq!(values, [Some(1), None]);
    /// # Ok(()) }
    /// ```
    pub fn pipeline<B: Batch<M>, M>(&self, commands: B) -> Pipeline<B::Decoders, &Self> {
        Pipeline::new(commands, false, self)
    }

    /// As [`pipeline`](Self::pipeline), within `MULTI` and `EXEC`: nothing runs between the
    /// commands. Redis does not undo the others when one of them fails.
    pub fn transaction<B: Batch<M>, M>(&self, commands: B) -> Pipeline<B::Decoders, &Self> {
        Pipeline::new(commands, true, self)
    }

    /// Counters for this client and its clones.
    pub fn stats(&self) -> Stats {
        let mut stats = self.shared().counters.read();
        if let Some(cache) = &self.0.executor.cache {
            cache.report(&mut stats);
        }
        stats
    }

    /// Refuses new commands from every clone, waits for those under way, and disconnects.
    ///
    /// Blocking commands and subscriptions end at once. Dropping the last clone disconnects too.
    pub async fn close(&self) {
        self.0.hub.close();
        self.0.executor.cache.iter().for_each(|cache| cache.close());
        self.dispatcher().close().await;
    }

    pub(crate) fn dispatcher(&self) -> &Dispatcher {
        &self.0.executor.dispatcher
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.dispatcher().shared
    }
}

impl Routed for Client {
    #[inline]
    fn route(&self) -> Route<'_> {
        Route { executor: &self.0.executor, scope: Scope::All }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("to", self.dispatcher()).finish_non_exhaustive()
    }
}
