//! All that the client takes from the outside world: sockets, names, time, randomness and tasks.
//!
//! No other module reads a clock, draws a random number or spawns a task, and none lets the order
//! of a hash table decide anything. So one environment and one seed give one behaviour.

mod clock;
mod network;
mod socket;
mod tasks;

use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fmt, io};

use fastrand::Rng;
use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) use self::clock::{Alarm, after, jitter};
pub use self::clock::{Clock, TokioClock};
use self::socket::Transport;
pub(crate) use self::socket::{Closer, Socket, Stream};
use self::tasks::Tasks;
pub(crate) use self::tasks::{OwnRuntime, Task, unless};
use crate::error::Result;
use crate::sync::lock;

pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

type Dial = dyn Fn(SocketAddr) -> BoxFuture<'static, io::Result<Socket>> + Send + Sync;
type Lookup = dyn Fn(String, u16) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>> + Send + Sync;

/// The network, the clock and the randomness that a client runs on, for
/// [`Builder::environment`](crate::Builder::environment).
///
/// The defaults are tokio's sockets, the system's resolver, the real clock and a random seed.
/// Replace one to go through a tunnel, or all of them to run the client in a simulation: on one
/// thread, it then does the same on every run.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let address = server.addr();
/// use resp_client::{Client, Environment};
///
/// let environment = Environment::new()
///     .lookup(move |_host, _port| async move { Ok(vec![address]) })
///     .dial(tokio::net::TcpStream::connect)
///     .seed(7);
/// let redis = Client::builder("redis://cache.test").environment(environment).connect().await?;
/// assert_eq!(redis.incr("visits").await?, 1);
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Environment {
    dial: Option<Arc<Dial>>,
    lookup: Option<Arc<Lookup>>,
    clock: Option<Arc<dyn Clock>>,
    seed: Option<u64>,
}

impl Environment {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens every connection with `dial`. TLS and the login come on top of the stream that it
    /// gives, and dropping that stream must close it. A `TcpStream` is also shut down then.
    pub fn dial<F, S>(mut self, dial: impl Fn(SocketAddr) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<S>> + Send + 'static,
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        self.dial = Some(Arc::new(move |address| {
            let dialing = dial(address);
            Box::pin(async { Ok(Socket::new(Transport::Supplied(Box::new(dialing.await?)))) })
        }));
        self
    }

    /// Turns a host's name and a port into addresses with `lookup`, before each new connection.
    /// They are tried in their order. A host that is an IP address is not looked up.
    pub fn lookup<F>(mut self, lookup: impl Fn(String, u16) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<Vec<SocketAddr>>> + Send + 'static,
    {
        self.lookup = Some(Arc::new(move |host, port| Box::pin(lookup(host, port))));
        self
    }

    /// Runs deadlines, heartbeats, pauses and the cache's expiry on `clock`. The client's tasks
    /// then stay on the runtime that made it, to which such a clock usually belongs.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.clock = Some(Arc::new(clock));
        self
    }

    /// Fixes the client's random choices: the jitter of its pauses, which node it asks, and the IDs
    /// of its locks and jobs. Clients that share a server need different seeds.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").field("seed", &self.seed).finish_non_exhaustive()
    }
}

/// An [`Environment`] in use by one client.
pub(crate) struct Env {
    supplied: Environment,
    random: Mutex<Rng>,
    pub(crate) tasks: Tasks,
}

impl Env {
    /// Its tasks run on the current runtime.
    pub(crate) fn new(supplied: Environment) -> Result<Self> {
        let tasks = Tasks::new(supplied.clock.is_none())?;
        // A lock's owner is told by a random number, so the seed must differ between machines too.
        let seed = supplied.seed.unwrap_or_else(|| RandomState::new().hash_one(()));
        let random = Mutex::new(Rng::with_seed(seed));
        Ok(Self { supplied, random, tasks })
    }

    pub(crate) fn random(&self) -> MutexGuard<'_, Rng> {
        lock(&self.random)
    }

    /// Runs `work` on a thread where it may block. With a supplied clock it runs in place, since
    /// the moment at which another thread finishes would differ from run to run.
    #[cfg(any(feature = "tls", feature = "rustls"))]
    pub(crate) async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<T> {
        match self.supplied.clock {
            Some(_) => Ok(work()),
            None => Ok(tokio::task::spawn_blocking(work).await?),
        }
    }
}
