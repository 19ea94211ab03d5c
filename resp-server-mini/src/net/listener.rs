//! The sockets that a server listens on.

use std::collections::VecDeque;
use std::fmt::Display;
use std::io;
use std::net::{Ipv4Addr, Shutdown, SocketAddr};
use std::task::{Context, Poll, Waker};

use socket2::SockRef;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::connection::Stream;
use super::{tls, unix};
use crate::config::{Bind, Config};
use crate::engine::Peer;

/// Connections that may wait to be accepted. The system lowers it to its own limit.
const BACKLOG: u32 = 4096;

/// Where a server listens.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Addresses {
    /// With no plain port it is that of TLS, or else has the port 0.
    pub(crate) tcp: SocketAddr,
    pub(crate) tls: Option<SocketAddr>,
}

impl Addresses {
    pub(crate) fn is_plain(self) -> bool {
        self.tcp.port() != 0 && self.tls != Some(self.tcp)
    }

    /// `config`, with the free ports that it asked for filled in.
    pub(super) fn pinned_in(self, mut config: Config) -> Config {
        (config.port, config.tls.port) = (self.tcp.port(), self.tls.map(|tls| tls.port()));
        config
    }
}

pub(super) struct Listeners {
    tcp: Vec<TcpListener>,
    tls: Option<(Vec<TcpListener>, tls::Acceptor)>,
    unix: Option<unix::Listener>,
    /// While the server is stopped, these refuse connections and keep its ports from being given
    /// out as free ones.
    placeholders: Vec<TcpSocket>,
    /// Connections that came through no socket, and how many there have been.
    offered: VecDeque<(Stream, Peer)>,
    offers: u16,
    waker: Waker,
}

impl Listeners {
    pub(super) fn new(waker: Waker) -> Self {
        let (tcp, tls, unix, placeholders, offered, offers) = Default::default();
        Self { tcp, tls, unix, placeholders, offered, offers, waker }
    }

    pub(super) fn open(&mut self, config: &Config) -> io::Result<Addresses> {
        if config.is_in_memory {
            return Ok(Addresses { tcp: SocketAddr::new(config.ip(), config.port), tls: None });
        }
        // Only Linux lets a listener share its port with a placeholder.
        self.placeholders.retain(|_| cfg!(target_os = "linux"));
        let plain = config.has_plain_port.then(|| listen(&config.bind, config.port));
        let tcp = plain.transpose()?.unwrap_or_default();
        let secure = |port| {
            let acceptor = tls::Acceptor::new(&config.tls)?;
            io::Result::Ok((listen(&config.bind, port)?, acceptor))
        };
        let tls = config.tls.port.map(secure).transpose()?;
        let unix = config.unix_socket.as_ref().map(|path| {
            unix::Listener::open(path, config.unix_socket_mode)
                .map_err(|error| cannot_listen(path.display(), &error))
        });
        let secured = tls.as_ref().map(|(listeners, _)| listeners[0].local_addr()).transpose()?;
        let plain = tcp.first().map(TcpListener::local_addr).transpose()?.or(secured);
        let addresses =
            Addresses { tcp: plain.unwrap_or(SocketAddr::new(config.ip(), 0)), tls: secured };
        (self.unix, self.tcp, self.tls) = (unix.transpose()?, tcp, tls);
        self.placeholders.clear();
        self.waker.wake_by_ref();
        Ok(addresses)
    }

    pub(super) fn offer(&mut self, stream: Stream, at: SocketAddr) {
        // `CLIENT KILL` tells clients apart by their addresses.
        self.offers = self.offers.wrapping_add(1);
        let address = SocketAddr::new(Ipv4Addr::LOCALHOST.into(), self.offers).to_string();
        let peer = Peer { address, local_address: at.to_string(), ..Peer::default() };
        self.offered.push_back((stream, peer));
        self.waker.wake_by_ref();
    }

    pub(super) fn close(&mut self) {
        self.offered.clear();
        self.unix = None;
        let tls = self.tls.take().into_iter().flat_map(|(listeners, _)| listeners);
        let addresses: Vec<_> = self.tcp.drain(..).chain(tls).flat_map(stop_listening).collect();
        self.placeholders.extend(addresses.into_iter().flat_map(bound));
    }

    /// A new connection, if one is waiting.
    pub(super) fn accept(&mut self) -> Option<(Stream, Peer)> {
        let context = &mut Context::from_waker(&self.waker);
        if let Some((socket, peer)) = accept(&self.tcp, context) {
            return Some((Box::pin(socket), peer));
        }
        if let Some((listeners, acceptor)) = &self.tls
            && let Some((socket, peer)) = accept(listeners, context)
        {
            return Some((acceptor.accept(socket), Peer { is_tls: true, ..peer }));
        }
        self.offered.pop_front().or_else(|| self.unix.as_ref()?.accept(context))
    }
}

/// At least one listener, all on one port.
fn listen(binds: &[Bind], mut port: u16) -> io::Result<Vec<TcpListener>> {
    let mut listeners = Vec::new();
    for bind in binds {
        let address = SocketAddr::new(bind.ip, port);
        match bound(address).and_then(|socket| socket.listen(BACKLOG)) {
            Ok(listener) => {
                port = listener.local_addr()?.port();
                listeners.push(listener);
            }
            Err(error) if bind.is_optional && error.kind() != io::ErrorKind::AddrInUse => {}
            Err(error) => return Err(cannot_listen(address, &error)),
        }
    }
    if listeners.is_empty() {
        let cause = "this machine has none of the addresses in `bind`";
        return Err(io::Error::new(io::ErrorKind::AddrNotAvailable, cause));
    }
    Ok(listeners)
}

/// Gives the address that it had.
fn stop_listening(listener: TcpListener) -> io::Result<SocketAddr> {
    let address = listener.local_addr();
    // A child process that any thread is starting holds a copy, which would go on listening.
    let _ = SockRef::from(&listener).shutdown(Shutdown::Both);
    address
}

fn cannot_listen(place: impl Display, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot listen on {place}: {error}"))
}

fn accept(listeners: &[TcpListener], context: &mut Context<'_>) -> Option<(TcpStream, Peer)> {
    listeners.iter().find_map(|listener| {
        let Poll::Ready(Ok((socket, address))) = listener.poll_accept(context) else { return None };
        socket.set_nodelay(true).ok()?;
        let local_address = socket.local_addr().ok()?.to_string();
        Some((socket, Peer { address: address.to_string(), local_address, ..Peer::default() }))
    })
}

fn bound(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    if address.is_ipv6() {
        // Or `::` would take the IPv4 port too, and clash with `0.0.0.0`.
        SockRef::from(&socket).set_only_v6(true)?;
    }
    // On Windows this would let two servers share the port.
    socket.set_reuseaddr(!cfg!(windows))?;
    socket.bind(address)?;
    Ok(socket)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_a_closed_listener_neither_takes_connections_nor_keeps_its_port() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let _context = runtime.enter();
        let mut listeners = Listeners::new(Waker::noop().clone());
        let mut config = Config::default();
        config.port = 0;
        let addresses = listeners.open(&config).unwrap();
        let _copy = SockRef::from(&listeners.tcp[0]).try_clone().unwrap();
        listeners.close();
        assert!(std::net::TcpStream::connect(addresses.tcp).is_err());
        listeners.open(&addresses.pinned_in(config)).unwrap();
    }
}
