//! A running server.

use std::net::SocketAddr;
use std::path::Path;
use std::{fmt, io};

use resp_codec::{Decoder, Value};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::deployment::Condition;
use crate::engine::{Engine, NodeId};
use crate::net::Addresses;
use crate::{Builder, Clock, Deployment, Executed, Fault, Injection, Received};

/// A Redis server on a thread of its own, or one node of a [`Deployment`]. Dropping the last handle
/// to it and to its deployment stops it.
///
/// It needs no async runtime, and does not mind one. Two handles are equal if they are of one node.
#[derive(Clone)]
pub struct Server {
    pub(super) deployment: Deployment,
    pub(super) id: NodeId,
    pub(super) addresses: Addresses,
}

impl Server {
    /// Starts an empty server on a free loopback port.
    pub fn start() -> io::Result<Self> {
        Self::builder().start()
    }

    /// For a server with other settings.
    pub fn builder() -> Builder {
        Builder::new()
    }

    /// The address to connect to.
    pub fn addr(&self) -> SocketAddr {
        self.addresses.tcp
    }

    /// The address as a URL, such as `redis://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        match self.addresses.is_plain() {
            true => format!("redis://{}", self.addr()),
            false => {
                let addresses = self.addresses;
                self.deployment.0.order(move |net| net.url_of(addresses))
            }
        }
    }

    /// The address for TLS, if the server has been given a certificate.
    pub fn tls_addr(&self) -> Option<SocketAddr> {
        self.addresses.tls
    }

    /// Serves a client over any stream, such as one half of `tokio::io::duplex`.
    ///
    /// # Errors
    ///
    /// [`io::ErrorKind::ConnectionRefused`] if the server is stopped.
    pub fn accept(&self, stream: impl AsyncRead + AsyncWrite + Send + 'static) -> io::Result<()> {
        let id = self.id;
        self.deployment.0.order(move |net| net.offer(id, Box::pin(stream)))
    }

    /// Runs a command with no client, and gives its RESP3 reply.
    ///
    /// It needs no password, and no fault, pause or log sees it. A blocking command times out at
    /// once. `SELECT` holds for later calls.
    ///
    /// ```
    /// let server = resp_server_mini::Server::start()?;
    /// server.run(["RPUSH", "jobs", "a", "b"])?;
    /// assert_eq!(server.run(["LPOP", "jobs"])?.as_str(), Some("a"));
    /// assert!(server.run(["INCR", "jobs"]).unwrap_err().to_string().starts_with("WRONGTYPE"));
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The command's error reply. Commands that only a connection has a use for, such as `MULTI`
    /// and `SUBSCRIBE`, are refused.
    pub fn run(&self, command: impl IntoIterator<Item = impl AsRef<[u8]>>) -> io::Result<Value> {
        let words: Vec<Vec<u8>> = command.into_iter().map(|word| word.as_ref().into()).collect();
        let reply = self.order(move |engine| {
            engine.run_directly(&words.iter().map(Vec::as_slice).collect::<Vec<_>>())
        })?;
        let mut decoder = Decoder::new();
        let frame = decoder.decode(&reply).map_err(io::Error::other)?;
        let frame = frame.ok_or(io::ErrorKind::UnexpectedEof)?;
        match frame.as_error() {
            Some(text) => Err(crate::commands::Error::from(text.to_vec()).into()),
            None => Ok(frame.to_value()),
        }
    }

    /// Replaces all keys and function libraries with those of an RDB file, such as Redis or Valkey
    /// saves. Clients stay connected.
    ///
    /// # Errors
    ///
    /// The system's error if the file cannot be read, or [`io::ErrorKind::InvalidData`], with the
    /// offset and the cause, if it is corrupt or holds a type that this server lacks. The data is
    /// then as it was.
    pub fn load_dump(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref().to_owned();
        self.order(move |engine| engine.load_dump(&path))
    }

    /// Writes all keys and function libraries to an RDB file.
    ///
    /// # Errors
    ///
    /// The system's error if it cannot be written. No file is left half written.
    pub fn save_dump(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref().to_owned();
        self.order(move |engine| engine.save_dump(&path))
    }

    /// The server's time, to freeze or to move.
    pub fn clock(&self) -> Clock<'_> {
        self.deployment.clock()
    }

    /// Puts a fault in force. Where several match a command, the earliest one hits it.
    ///
    /// # Panics
    ///
    /// If it names a command that the server does not have, or 10,000 faults are in force.
    #[track_caller]
    pub fn inject(&self, fault: Fault) -> Injection {
        match self.order(|engine| engine.faults.inject(fault)) {
            Ok(injection) => injection,
            Err(refusal) => panic!("{}", io::Error::from(refusal)),
        }
    }

    /// Removes every fault. What they have done to connections stays.
    pub fn clear_faults(&self) {
        self.order(|engine| engine.faults.clear());
    }

    /// Closes every client's connection, and drops the replies that it has not been sent.
    pub fn drop_connections(&self) {
        self.order(|engine| engine.sessions.close_all(None));
    }

    /// How many clients wait in a blocking command. A test can poll it before it moves the clock.
    pub fn blocked_clients(&self) -> usize {
        self.order(|engine| engine.sessions.blocked_clients())
    }

    /// Takes the commands that clients have sent since the last call, the oldest first.
    ///
    /// ```
    /// use std::io::Write;
    ///
    /// let server = resp_server_mini::Server::builder().log_commands(1000).start()?;
    /// let mut client = std::net::TcpStream::connect(server.addr())?;
    /// client.write_all(b"set greeting 'hello there'\r\n")?;
    /// assert_eq!(server.take_log(), [r#"SET greeting "hello there""#]);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Unless the server was started with [`Builder::log_commands`].
    #[track_caller]
    pub fn take_log(&self) -> Vec<Received> {
        let log = self.order(|engine| engine.take_log());
        log.expect("the log is off: start the server with `Builder::log_commands`")
    }

    /// Shows `observer` every command that the server runs from now on, with its reply.
    ///
    /// Unlike the log it leaves out what was refused, is only queued or still blocks. What a replica
    /// has from its primary is left out too. `observer` replaces an earlier one, lasts through
    /// restarts until [`Deployment::reset`], and must not call the deployment's handles.
    ///
    /// ```
    /// let server = resp_server_mini::Server::start()?;
    /// let (replies, seen) = std::sync::mpsc::channel();
    /// server.observe(move |command| drop(replies.send(command.reply.to_vec())));
    /// server.run(["INCR", "visits"])?;
    /// assert_eq!(seen.recv().unwrap(), b":1\r\n");
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn observe(&self, observer: impl FnMut(Executed<'_>) + Send + 'static) {
        self.order(|engine| engine.faults.observer = Some(Box::new(observer)));
    }

    /// Stops the server as the `SHUTDOWN` command does, and waits for that. It saves first if it
    /// has `save` rules. Until a restart its port refuses connections, and these methods still
    /// work on its data.
    ///
    /// # Errors
    ///
    /// If the save fails. The server then goes on.
    pub fn stop(&self) -> io::Result<()> {
        self.deployment.0.stop(self.id, true)
    }

    /// Stops it as `SHUTDOWN` would, with the options that `choose` finds in its settings.
    #[cfg(all(unix, feature = "cli"))]
    pub(crate) fn shut_down(
        &self,
        choose: impl FnOnce(&crate::config::Config) -> crate::config::Shutdown + Send + 'static,
    ) -> io::Result<()> {
        self.deployment.0.order_node(self.id, |engine, net| {
            match net.deployment.node(engine.id).is_running.get() {
                true => engine.shut_down(choose(&engine.config)).map_err(io::Error::from),
                false => Ok(()),
            }
        })?;
        self.deployment.0.stop(self.id, false)
    }

    /// Starts the server again on the same port, with its keys and function libraries. One that
    /// is running is stopped first, without saving.
    ///
    /// Like a new process it has no cached scripts, and the settings and users of its first start.
    /// Its role, its slots, the clock, the faults and the log carry on.
    ///
    /// # Errors
    ///
    /// The system's error if it cannot listen, or `BUSY` if the server had stopped already and
    /// another thread is running a script on it.
    pub fn restart(&self) -> io::Result<()> {
        self.start_again(true)
    }

    /// Like [`Self::restart`], but what was in memory is lost, as after a crash. The server is
    /// empty, unless its settings name a snapshot or an append-only file to load.
    ///
    /// # Errors
    ///
    /// Those of [`Builder::start`].
    pub fn restart_without_data(&self) -> io::Result<()> {
        self.start_again(false)
    }

    /// Blocks until a client's `SHUTDOWN`, or another thread, has stopped the server.
    pub fn wait(&self) {
        self.deployment.0.wait(Some(self.id));
    }

    fn start_again(&self, keeps_data: bool) -> io::Result<()> {
        self.deployment.0.stop(self.id, false)?;
        self.deployment.0.order_node(self.id, move |engine, net| net.restart(engine, keeps_data))
    }

    fn order<T: Send + 'static>(&self, work: impl FnOnce(&mut Engine) -> T + Send + 'static) -> T {
        self.deployment.0.order_node(self.id, |engine, _| work(engine))
    }
}

/// As a node among others.
impl Server {
    /// The nodes that it was started with, and any that were added.
    pub fn deployment(&self) -> &Deployment {
        &self.deployment
    }

    /// Whether it takes itself for a primary. One that a failover has passed by still does.
    pub fn is_primary(&self) -> bool {
        let id = self.id;
        self.deployment.0.order(move |net| net.deployment.is_primary(id))
    }

    /// The nodes that replicate it, or would if they could reach it.
    pub fn replicas(&self) -> Vec<Self> {
        let id = self.id;
        self.deployment.find(move |net| net.deployment.replicas(id))
    }

    /// Starts another node as its replica. A write is on every replica before its reply is sent,
    /// unless a test holds it back.
    ///
    /// ```
    /// let primary = resp_server_mini::Server::start()?;
    /// let replica = primary.add_replica()?;
    ///
    /// primary.hold_replication();
    /// primary.run(["SET", "order:1", "paid"])?;
    /// assert_eq!(primary.fail_over()?, replica);
    /// assert!(replica.run(["GET", "order:1"])?.is_null()); // acknowledged, and lost
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the replica cannot listen, there are 256 nodes, or this one cannot be reached.
    pub fn add_replica(&self) -> io::Result<Self> {
        let id = self.id;
        self.deployment.find_one(move |net| net.add_replica(id))
    }

    /// Fails over at once, and gives the new primary: this node if it is a replica, or else its
    /// most recent replica. The old primary becomes a replica as soon as it hears of that.
    ///
    /// # Errors
    ///
    /// If no such replica can be reached, or none of the sentinels that watch the primary.
    pub fn fail_over(&self) -> io::Result<Self> {
        let id = self.id;
        self.deployment.find_one(move |net| net.deployment.fail_over(id))
    }

    /// Has it do nothing until [`Self::thaw`], like a process after `SIGSTOP`. Connections can
    /// still be opened, and stay open, but get no answer.
    pub fn freeze(&self) {
        self.set(Condition::Frozen, true);
    }

    /// Lets it go on, with all that was sent to it meanwhile.
    pub fn thaw(&self) {
        self.set(Condition::Frozen, false);
    }

    /// Cuts it off from the other nodes until [`Self::rejoin`]. Clients still reach it, so a primary
    /// takes writes that a failover will lose.
    pub fn cut_off(&self) {
        self.set(Condition::CutOff, true);
    }

    /// Lets it reach the other nodes again.
    pub fn rejoin(&self) {
        self.set(Condition::CutOff, false);
    }

    /// Keeps writes from passing to it or from it until [`Self::release_replication`]. The links
    /// stay up, so the replicas only lag.
    pub fn hold_replication(&self) {
        self.set(Condition::Held, true);
    }

    /// Lets the replicas catch up.
    pub fn release_replication(&self) {
        self.set(Condition::Held, false);
    }

    fn set(&self, condition: Condition, holds: bool) {
        let id = self.id;
        self.deployment.0.order(move |net| {
            net.deployment.set_condition(&net.deployment.node(id), condition, holds)
        });
    }
}

impl PartialEq for Server {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::sync::Arc::ptr_eq(&self.deployment.0, &other.deployment.0)
    }
}

impl Eq for Server {}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("node", &self.id.0).field("addr", &self.addr()).finish()
    }
}
