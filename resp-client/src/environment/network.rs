//! Name lookup and sockets.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::runtime::{Handle, Id};

use super::Env;

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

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
    ) -> io::Result<Box<dyn Stream>> {
        if let Some(dial) = &self.supplied.dial {
            return dial(address).await;
        }
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        SockRef::from(&stream).set_tcp_keepalive(&keepalive(heartbeat))?;
        Ok(Socket::boxed(stream, |stream| TcpStream::from_std(stream.into_std()?)))
    }

    pub(crate) async fn dial_unix(&self, path: &Path) -> io::Result<Box<dyn Stream>> {
        #[cfg(unix)]
        if self.supplied.dial.is_none() {
            use tokio::net::UnixStream;
            let stream = UnixStream::connect(path).await?;
            return Ok(Socket::boxed(stream, |stream| UnixStream::from_std(stream.into_std()?)));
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

/// A user's stream may depend on the runtime that made it, so it is dialed anew on another.
pub(super) fn supplied(stream: impl Stream + 'static) -> Box<dyn Stream> {
    Socket::boxed(stream, |_| Err(io::Error::other("the client has moved to another runtime")))
}

/// A stream that follows its task to another runtime. tokio's own hear only from the first.
struct Socket<S> {
    /// `None` if it could not follow.
    stream: Option<S>,
    runtime: Id,
    register_again: fn(S) -> io::Result<S>,
}

impl<S: Stream + 'static> Socket<S> {
    fn boxed(stream: S, register_again: fn(S) -> io::Result<S>) -> Box<dyn Stream> {
        Box::new(Self { stream: Some(stream), runtime: Handle::current().id(), register_again })
    }

    fn stream(&mut self) -> io::Result<Pin<&mut S>> {
        let current = Handle::current().id();
        if std::mem::replace(&mut self.runtime, current) != current {
            self.stream = self.stream.take().map(self.register_again).transpose()?;
        }
        self.stream.as_mut().map(Pin::new).ok_or_else(|| io::ErrorKind::NotConnected.into())
    }
}

impl<S: Stream + 'static> AsyncRead for Socket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.stream()?.poll_read(cx, buffer)
    }
}

impl<S: Stream + 'static> AsyncWrite for Socket<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.stream()?.poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.stream()?.poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.as_ref().is_some_and(S::is_write_vectored)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream()?.poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream()?.poll_shutdown(cx)
    }
}
