//! Making one link: name lookup, the socket, TLS and the handshake.

use std::io;
use std::net::SocketAddr;
use std::sync::atomic::Ordering;
use std::time::Duration;

use resp_codec::Protocol;

use super::Blueprint;
use super::link::Link;
use crate::address::Address;
use crate::environment::Socket;
use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::hooks::Replica;
use crate::session::{Framer, Handshake};
use crate::settings::IpVersion;

/// How long one address of a host has to itself, as RFC 8305 recommends.
const ADDRESS_STAGGER: Duration = Duration::from_millis(250);

impl Blueprint {
    /// Connects and logs in, within `connect_timeout`.
    pub(super) async fn dial(&self) -> Result<Link> {
        let env = &self.shared.env;
        let deadline = env.deadline(self.shared.settings.connect_timeout);
        let link = env.until(deadline, self.connect_and_greet()).await;
        link.unwrap_or_else(|| Err(self.cannot_connect(io::ErrorKind::TimedOut.into())))
            .map_err(|error| error.with_outcome(Outcome::NotSent))
    }

    async fn connect_and_greet(&self) -> Result<Link> {
        let Self { shared, greeting, .. } = self;
        let credentials = greeting.login.credentials().await?;
        let mut hangups = 0;
        loop {
            // Some proxies hang up on HELLO. Once may be chance, and must not cost us RESP3.
            let protocol = if hangups < 2 { greeting.protocol } else { Protocol::Resp2 };
            let name = shared.settings.name.as_deref();
            let mut handshake = Handshake::new(greeting, protocol, credentials.as_ref(), name);
            let mut link = self.open_link().await.map_err(|cause| self.cannot_connect(cause))?;
            match greet(&mut link, &mut handshake).await {
                Ok(()) => {
                    handshake.refused.iter().for_each(|command| shared.do_without(command));
                    shared.has_spoken_resp3.fetch_or(handshake.speaks_resp3, Ordering::Relaxed);
                    (link.client_id, link.speaks_resp3) =
                        (handshake.client_id, handshake.speaks_resp3);
                    link.login_lifetime = credentials.as_ref().and_then(|it| it.lifetime);
                    link.is_preferred = self.is_preferred(handshake.zone.as_deref());
                    tracing::debug!(address = %self.address, "connected");
                    return Ok(link);
                }
                Err(error) if error.kind() != ErrorKind::Connection => return Err(error),
                Err(_) if handshake.is_at_hello && self.may_lack_hello() => hangups += 1,
                Err(error) => return Err(error.with_context(&self.address)),
            }
        }
    }

    fn is_preferred(&self, zone: Option<&str>) -> bool {
        let rule = self.shared.settings.hooks.prefers_replica.as_ref();
        let replica = Replica { address: &self.address, zone };
        self.greeting.needs_zone && rule.is_some_and(|rule| rule(&replica))
    }

    fn may_lack_hello(&self) -> bool {
        !self.shared.has_spoken_resp3.load(Ordering::Relaxed)
            && self.shared.settings.cache.is_none()
    }

    async fn open_link(&self) -> io::Result<Link> {
        let (env, settings) = (&self.shared.env, &self.shared.settings);
        let link = |closer, stream| {
            Link::new(stream, closer, Framer::new(settings.limits, self.greeting.tracks_keys))
        };
        let plain = |socket: Socket| link(socket.closer(), Box::new(socket));
        let (host, port) = match &self.address {
            Address::Tcp { host, port } => (&**host, *port),
            #[cfg(any(feature = "tls", feature = "rustls"))]
            Address::Unix(_) if settings.tls.is_some() => {
                return Err(io::Error::other("TLS needs a host name, not a Unix socket"));
            }
            Address::Unix(path) => return env.dial_unix(path).await.map(plain),
        };
        let mut addresses = env.lookup(host, port).await?;
        addresses.retain(|address| is_of_version(address, settings.ip_version));
        let share = settings.connect_timeout / (addresses.len() as u32 + 1);
        let attempts = addresses.into_iter().map(|it| env.dial(it, settings.heartbeat)).collect();
        let socket = env.first_success(attempts, share.min(ADDRESS_STAGGER)).await;
        let socket = socket.map_err(|mut errors| {
            errors.pop().unwrap_or_else(|| io::Error::other("the host has no suitable address"))
        })?;
        #[cfg(any(feature = "tls", feature = "rustls"))]
        if let Some(tls) = &settings.tls {
            return Ok(link(socket.closer(), tls.secure(env, host, Box::new(socket)).await?));
        }
        Ok(plain(socket))
    }

    fn cannot_connect(&self, cause: io::Error) -> Error {
        let what = format_args!("cannot connect to {}", self.address);
        Error::caused(ErrorKind::Connection, what, cause)
    }
}

async fn greet(link: &mut Link, handshake: &mut Handshake<'_>) -> Result<()> {
    while let Some(request) = handshake.poll_request() {
        let reply = link.exchange(&request).await?;
        handshake.handle_reply(&request, reply.frame())?;
    }
    Ok(())
}

fn is_of_version(address: &SocketAddr, version: Option<IpVersion>) -> bool {
    version.is_none_or(|version| address.is_ipv4() == matches!(version, IpVersion::V4))
}
