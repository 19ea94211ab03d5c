//! The ways to reach a server: TCP, with or without TLS, and Unix sockets.

use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    /// An IPv6 host has no brackets here.
    Tcp { host: String, port: u16 },
    #[cfg(unix)]
    Unix(std::path::PathBuf),
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(f, "{host}:{port}"),
            #[cfg(unix)]
            Self::Unix(path) => path.display().fmt(f),
        }
    }
}

/// A blocking stream to a server.
pub(crate) trait Stream: Read + Write + Send {
    /// Bounds each read and each write.
    fn set_timeout(&self, timeout: Duration) -> io::Result<()>;

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()>;

    /// Tells the server that nothing more will be sent. Replies can still be read.
    fn finish_sending(&mut self) -> io::Result<()>;
}

macro_rules! stream_for_socket {
    ($socket:ty) => {
        impl Stream for $socket {
            fn set_timeout(&self, timeout: Duration) -> io::Result<()> {
                self.set_read_timeout(Some(timeout))?;
                self.set_write_timeout(Some(timeout))
            }

            fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
                <$socket>::set_nonblocking(self, nonblocking)
            }

            fn finish_sending(&mut self) -> io::Result<()> {
                self.shutdown(Shutdown::Write)
            }
        }
    };
}

stream_for_socket!(TcpStream);
#[cfg(unix)]
stream_for_socket!(std::os::unix::net::UnixStream);

/// Tries each address that `host` resolves to.
pub(crate) fn dial(host: &str, port: u16, timeout: Duration) -> io::Result<TcpStream> {
    let mut stream = Err(ErrorKind::AddrNotAvailable.into());
    for address in (host, port).to_socket_addrs()? {
        stream = stream.or_else(|_| TcpStream::connect_timeout(&address, timeout));
    }
    let stream = stream?;
    stream.set_nodelay(true)?;
    Ok(stream)
}
