//! A server that misbehaves, for testing clients.

mod relay;
mod requests;
mod summary;
mod surprise;

use std::collections::HashMap;
use std::fmt;
use std::io::Write;
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use fastrand::Rng;

use self::relay::Relay;
pub use self::summary::Summary;
pub use self::surprise::Surprise;
use crate::connection::DEFAULT_TIMEOUT;
use crate::{Error, Target};

/// Each takes two threads and two sockets.
const MOST_CLIENTS: usize = 256;

/// Stands in front of a sound server, and springs [`Surprise`]s on its replies.
///
/// What happens to a reply depends only on the seed, the connection's number, the reply's number
/// and its content.
#[derive(Clone, Debug)]
#[must_use]
pub struct Serve {
    upstream: Target,
    port: u16,
    seed: u64,
    rate: f64,
    surprises: Vec<Surprise>,
    allow_data: bool,
}

impl Serve {
    /// Takes the true replies from `upstream`, which is a single server on plain TCP.
    pub fn new(upstream: impl Into<Target>) -> Self {
        let surprises = Surprise::all().filter(|surprise| surprise.is_legal()).collect();
        Self {
            upstream: upstream.into(),
            port: 0,
            seed: 0,
            rate: 0.2,
            surprises,
            allow_data: false,
        }
    }

    /// Listens on this port of 127.0.0.1. By default, or with 0, it takes a free one.
    pub fn port(mut self, port: u16) -> Self {
        self.port = port;
        self
    }

    /// Chooses the replies, and what happens to them. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// The share of replies that meet a surprise, from 0 to 1. The default is 0.2.
    pub fn rate(mut self, rate: f64) -> Self {
        self.rate = rate;
        self
    }

    /// The surprises to choose from. The default is the legal ones.
    pub fn surprises(mut self, surprises: impl IntoIterator<Item = Surprise>) -> Self {
        self.surprises = surprises.into_iter().collect();
        self
    }

    /// Goes on although the upstream server holds data, which a confused client may damage.
    pub fn allow_data(mut self, allow: bool) -> Self {
        self.allow_data = allow;
        self
    }

    /// Starts to listen. `log` is called before each surprise, on that connection's thread.
    ///
    /// # Errors
    ///
    /// If the upstream server cannot be used or holds data, the port is taken, or the rate is out
    /// of range.
    pub fn start(self, log: impl Fn(&Event) + Send + Sync + 'static) -> Result<Serving, Error> {
        if !(0.0..=1.0).contains(&self.rate) {
            return Err(Error::Options {
                reason: format!("the rate {} is not from 0 to 1", self.rate),
            });
        }
        self.upstream.connect_socket(DEFAULT_TIMEOUT)?;
        if !self.allow_data {
            self.upstream.require_empty(DEFAULT_TIMEOUT)?;
        }
        let port = self.port;
        let refused =
            |error| Error::Options { reason: format!("cannot listen on port {port}: {error}") };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(refused)?;
        let address = listener.local_addr().map_err(refused)?;
        let clients = Mutex::new(Some(HashMap::new()));
        let shared = Arc::new(Shared {
            options: self,
            log: Box::new(log),
            clients,
            summary: Mutex::default(),
        });
        let acceptor = thread::spawn({
            let shared = Arc::clone(&shared);
            move || shared.accept(&listener)
        });
        Ok(Serving { address, shared, acceptor: Some(acceptor) })
    }
}

/// A running [`Serve`]. Dropping it closes its port and its connections.
#[must_use]
pub struct Serving {
    address: SocketAddr,
    shared: Arc<Shared>,
    acceptor: Option<JoinHandle<()>>,
}

impl Serving {
    /// The address to connect to.
    pub fn addr(&self) -> SocketAddr {
        self.address
    }

    /// The address as a URL, such as `redis://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    /// The counts of connections, replies and surprises so far.
    pub fn summary(&self) -> Summary {
        self.shared.summary().clone()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let clients = self.shared.clients().take().unwrap_or_default();
        for socket in clients.values().flat_map(|sockets| sockets.iter()) {
            let _ = socket.shutdown(Shutdown::Both);
        }
        // Only a connection ends the wait for one.
        if let (Ok(_), Some(acceptor)) = (TcpStream::connect(self.address), self.acceptor.take()) {
            let _ = acceptor.join();
        }
    }
}

impl fmt::Debug for Serving {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Serving").field("address", &self.address).finish_non_exhaustive()
    }
}

/// A surprise that was sprung. It displays as a line of a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    connection: u64,
    reply: u64,
    command: String,
    surprise: Surprise,
    detail: String,
}

impl Event {
    /// The connection, counted from 1.
    pub fn connection(&self) -> u64 {
        self.connection
    }

    /// The reply on that connection, counted from 1.
    pub fn reply(&self) -> u64 {
        self.reply
    }

    /// The command that it answers, such as `GET` or `CLIENT SETINFO`. It is `unasked` for a
    /// published message or another push.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// What happened to it.
    pub fn surprise(&self) -> Surprise {
        self.surprise
    }

    /// What was sent, for people to read.
    pub fn detail(&self) -> &str {
        &self.detail
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { connection, reply, command, surprise, detail } = self;
        write!(f, "connection {connection}, reply {reply} ({command}): {surprise}: {detail}")
    }
}

/// The client's and the upstream socket of each connection, until the server stops.
type Clients = Option<HashMap<u64, Arc<[TcpStream; 2]>>>;

struct Shared {
    options: Serve,
    log: Box<dyn Fn(&Event) + Send + Sync>,
    clients: Mutex<Clients>,
    summary: Mutex<Summary>,
}

impl Shared {
    fn accept(&self, listener: &TcpListener) {
        let mut seeds = Rng::with_seed(self.options.seed);
        thread::scope(|scope| {
            for (number, mut client) in (1..).zip(listener.incoming().flatten()) {
                let rng = seeds.fork();
                let mut clients = self.clients();
                let Some(clients) = clients.as_mut() else { return };
                self.summary().connections += 1;
                let sockets = match self.dial(clients.len()) {
                    Ok(upstream) => Arc::new([client, upstream]),
                    Err(reason) => {
                        let _ = write!(client, "-ERR resp-fuzz: {reason}\r\n");
                        continue;
                    }
                };
                clients.insert(number, Arc::clone(&sockets));
                scope.spawn(move || {
                    let [client, upstream] = &*sockets;
                    // Without this, pieces would be joined again.
                    let _ = client.set_nodelay(true);
                    Relay::new(self, client, number, rng).run(upstream);
                    self.clients().as_mut().map(|clients| clients.remove(&number));
                });
            }
        });
    }

    fn dial(&self, open: usize) -> Result<TcpStream, String> {
        if open >= MOST_CLIENTS {
            return Err(format!("no more than {MOST_CLIENTS} clients at once"));
        }
        self.options.upstream.connect_socket(DEFAULT_TIMEOUT).map_err(|error| error.to_string())
    }

    fn summary(&self) -> MutexGuard<'_, Summary> {
        self.summary.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn clients(&self) -> MutexGuard<'_, Clients> {
        self.clients.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
