//! Name lookup and dialing.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;

use super::{Env, Socket, Transport};

impl Env {
    pub(crate) async fn lookup(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        match (host.parse::<IpAddr>(), &self.supplied.lookup) {
            (Ok(ip), _) => Ok(vec![(ip, port).into()]),
            (_, Some(lookup)) => lookup(host.into(), port).await,
            (_, None) => Ok(tokio::net::lookup_host((host, port)).await?.collect()),
        }
    }

    pub(crate) async fn dial(
        &self,
        address: SocketAddr,
        heartbeat: Duration,
    ) -> io::Result<Socket> {
        if let Some(dial) = &self.supplied.dial {
            return dial(address).await;
        }
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        SockRef::from(&stream).set_tcp_keepalive(&keepalive(heartbeat))?;
        Ok(Socket::new(Transport::Tcp(stream)))
    }

    pub(crate) async fn dial_unix(&self, path: &Path) -> io::Result<Socket> {
        #[cfg(unix)]
        if self.supplied.dial.is_none() {
            let stream = tokio::net::UnixStream::connect(path).await?;
            return Ok(Socket::new(Transport::Unix(stream)));
        }
        Err(io::Error::new(io::ErrorKind::Unsupported, "this environment has no Unix sockets"))
    }
}

/// A connection that sits in a blocking command cannot be pinged, so the kernel probes it, and
/// gives up after three heartbeats.
fn keepalive(heartbeat: Duration) -> TcpKeepalive {
    let quiet = heartbeat.clamp(Duration::from_secs(2), Duration::from_secs(7200));
    let keepalive = TcpKeepalive::new().with_time(quiet);
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    let keepalive = keepalive.with_interval(quiet / 2).with_retries(4);
    keepalive
}
