//! A server to test, and the commands with which any run starts.

mod cluster;
mod parse;
#[cfg(feature = "tls")]
mod tls;

use std::net::{SocketAddr, TcpStream};
use std::time::Duration;
use std::{fmt, io};

use resp_codec::Value;

use crate::Error;
use crate::command::{Command, command};
use crate::connection::Connection;
use crate::transport::{Address, Stream, dial};

/// A server to test. It parses from a URL, and displays as its address, without the password.
///
/// | URL | |
/// | --- | --- |
/// | `redis://[[user]:password@]host[:port]`, or `host:port` | TCP |
/// | `rediss://…` | TLS, with the feature `tls` |
/// | `unix://[[user]:password@]/path` | A Unix socket |
/// | `redis+cluster://[[user]:password@]host[:port][,host…]`, `rediss+cluster://…` | A cluster |
#[derive(Clone)]
pub struct Target {
    address: Address,
    /// The nodes to ask for a cluster's primaries. It is empty for a single server.
    cluster_seeds: Vec<Address>,
    login: Option<Command>,
    #[cfg(feature = "tls")]
    tls: Option<tls::Tls>,
}

impl Target {
    fn at(address: Address) -> Self {
        Self {
            address,
            cluster_seeds: Vec::new(),
            login: None,
            #[cfg(feature = "tls")]
            tls: None,
        }
    }

    /// Connects and logs in.
    pub(crate) fn connect(&self, timeout: Duration) -> Result<Connection, Error> {
        let connection = self.open(timeout).and_then(|stream| Connection::new(stream, timeout));
        let mut connection = connection.map_err(|error| self.unusable(error))?;
        self.log_in(&mut connection)?;
        Ok(connection)
    }

    fn open(&self, timeout: Duration) -> io::Result<Box<dyn Stream>> {
        match &self.address {
            Address::Tcp { host, port } => {
                let stream = dial(host, *port, timeout)?;
                #[cfg(feature = "tls")]
                if let Some(tls) = &self.tls {
                    stream.set_timeout(timeout)?;
                    return Ok(Box::new(tls.secure(host, stream)?));
                }
                Ok(Box::new(stream))
            }
            #[cfg(unix)]
            Address::Unix(path) => Ok(Box::new(std::os::unix::net::UnixStream::connect(path)?)),
        }
    }

    /// A logged-in socket with no deadlines, which one thread can read while another writes.
    pub(crate) fn connect_socket(&self, timeout: Duration) -> Result<TcpStream, Error> {
        let is_plain = !self.is_cluster();
        #[cfg(feature = "tls")]
        let is_plain = is_plain && self.tls.is_none();
        let (Address::Tcp { host, port }, true) = (&self.address, is_plain) else {
            return Err(self.unusable("an upstream server must be a single one, on plain TCP"));
        };
        let failed = |error| self.unusable(error);
        let socket = dial(host, *port, timeout).map_err(failed)?;
        let twin = Box::new(socket.try_clone().map_err(failed)?);
        self.log_in(&mut Connection::new(twin, timeout).map_err(failed)?)?;
        socket.set_read_timeout(None).and(socket.set_write_timeout(None)).map_err(failed)?;
        Ok(socket)
    }

    pub(crate) fn log_in(&self, connection: &mut Connection) -> Result<(), Error> {
        self.login.as_ref().map_or(Ok(()), |login| self.require(connection, login).map(drop))
    }

    /// Runs a command whose reply may be an error, but must come.
    pub(crate) fn ask(
        &self,
        connection: &mut Connection,
        command: &Command,
    ) -> Result<Value, Error> {
        let name = command.name().to_uppercase();
        connection.call(command).map_err(|failure| self.unusable(format!("{name}: {failure}")))
    }

    /// Runs a command that must succeed.
    pub(crate) fn require(
        &self,
        connection: &mut Connection,
        command: &Command,
    ) -> Result<Value, Error> {
        let reply = self.ask(connection, command)?;
        if reply.as_error().is_some() {
            return Err(self.unusable(format!("{}: {reply}", command.name().to_uppercase())));
        }
        Ok(reply)
    }

    /// Fails unless the server shows that it has no keys.
    pub(crate) fn require_empty(&self, timeout: Duration) -> Result<(), Error> {
        let connection = &mut self.connect(timeout)?;
        let holds_data = Err(Error::HoldsData { server: self.to_string() });
        if let Some(info) = self.ask(connection, &command!("INFO", "keyspace"))?.as_str()
            && info.contains("# Keyspace")
        {
            let filled = |line: &str| line.contains(":keys=") && !line.contains(":keys=0,");
            return if info.lines().any(filled) { holds_data } else { Ok(()) };
        }
        // Servers that implement a part often lack INFO.
        for next in 1..=MOST_DATABASES {
            let size = self.ask(connection, &command!("DBSIZE"))?;
            match size.as_integer() {
                Some(0) => {}
                Some(_) => return holds_data,
                None => {
                    let advice = "cannot tell whether it holds data (--flush goes on anyway)";
                    return Err(self.unusable(format!("{advice}: DBSIZE: {size}")));
                }
            }
            if self.ask(connection, &command!("SELECT", next.to_string()))?.as_error().is_some() {
                break;
            }
        }
        Ok(())
    }

    pub(crate) fn unusable(&self, reason: impl fmt::Display) -> Error {
        Error::Server { server: self.to_string(), reason: reason.to_string() }
    }
}

/// Ends the search for data in a server that accepts any index.
const MOST_DATABASES: u32 = 1024;

impl From<SocketAddr> for Target {
    fn from(address: SocketAddr) -> Self {
        Self::at(Address::Tcp { host: address.ip().to_string(), port: address.port() })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Target").field("address", &self.to_string()).finish_non_exhaustive()
    }
}
