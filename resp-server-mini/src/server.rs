//! A running server.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;

use resp_codec::{Decoder, Value};

use crate::net::{Addresses, Remote};
use crate::{Builder, Clock, Fault, Injection, Received};

/// A Redis server on a thread of its own. Dropping it stops it.
///
/// It needs no async runtime, and does not mind one.
#[derive(Debug)]
pub struct Server {
    pub(crate) remote: Remote,
    pub(crate) addresses: Addresses,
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
        reachable(self.addresses.tcp)
    }

    /// The address as a URL, such as `redis://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        format!("redis://{}", self.addr())
    }

    /// The address for TLS, if the server has been given a certificate.
    pub fn tls_addr(&self) -> Option<SocketAddr> {
        self.addresses.tls.map(reachable)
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
        let reply = self.remote.order(move |engine, _| {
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
        self.remote.order(move |engine, _| engine.load_dump(&path))
    }

    /// Writes all keys and function libraries to an RDB file.
    ///
    /// # Errors
    ///
    /// The system's error if it cannot be written. No file is left half written.
    pub fn save_dump(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref().to_owned();
        self.remote.order(move |engine, _| engine.save_dump(&path))
    }

    /// The server's time, to freeze or to move.
    pub fn clock(&self) -> Clock<'_> {
        Clock(&self.remote)
    }

    /// Puts a fault in force. Where several match a command, the earliest one hits it.
    ///
    /// # Panics
    ///
    /// If it names a command that the server does not have, or 10,000 faults are in force.
    #[track_caller]
    pub fn inject(&self, fault: Fault) -> Injection {
        match self.remote.order(|engine, _| engine.inject(fault)) {
            Ok(injection) => injection,
            Err(refusal) => panic!("{}", io::Error::from(refusal)),
        }
    }

    /// Removes every fault. What they have done to connections stays.
    pub fn clear_faults(&self) {
        self.remote.order(|engine, _| engine.clear_faults());
    }

    /// Closes every connection, and drops the replies that it has not been sent.
    pub fn drop_connections(&self) {
        self.remote.order(|engine, net| net.drop_connections(engine));
    }

    /// How many clients wait in a blocking command. A test can poll it before it moves the clock.
    pub fn blocked_clients(&self) -> usize {
        self.remote.order(|engine, _| engine.sessions.blocked_clients())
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
        let log = self.remote.order(|engine, _| engine.take_log());
        log.expect("the log is off: start the server with `Builder::log_commands`")
    }

    /// Stops the server as the `SHUTDOWN` command does, and waits for that. It saves first if it
    /// has `save` rules. Until a restart its port refuses connections, and these methods still
    /// work on its data.
    ///
    /// # Errors
    ///
    /// If the save fails. The server then goes on.
    pub fn stop(&self) -> io::Result<()> {
        self.remote.stop_by(|engine, _| Ok(engine.shut_down()?))
    }

    /// Starts the server again on the same port, with its keys and function libraries. One that
    /// is running is stopped first, without saving.
    ///
    /// Like a new process it has no cached scripts, and the settings and users of its first start.
    /// The clock, the faults and the log carry on.
    ///
    /// # Errors
    ///
    /// The system's error if it cannot listen, or `BUSY` if the server had stopped already and
    /// another thread is running a script on it.
    pub fn restart(&self) -> io::Result<()> {
        self.remote.restart(true)
    }

    /// Like [`Self::restart`], but what was in memory is lost, as after a crash. The server is
    /// empty, unless its settings name a snapshot to load.
    ///
    /// # Errors
    ///
    /// Those of [`Builder::start`].
    pub fn restart_without_data(&self) -> io::Result<()> {
        self.remote.restart(false)
    }

    /// Blocks until a client's `SHUTDOWN`, or another thread, has stopped the server.
    pub fn wait(&self) {
        let _ = self.remote.stop_by(|_, _| Ok(()));
    }
}

/// A server on every interface is reached through loopback.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    address
}
