//! TLS through the system's library.

use std::io;
use std::net::TcpStream;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use native_tls::{Certificate, HandshakeError, Identity, TlsConnector, TlsStream};

use super::Target;
use crate::Error;
use crate::transport::Stream;

#[derive(Clone, Default)]
pub(super) struct Tls {
    roots: Vec<Certificate>,
    identity: Option<Identity>,
    /// Making one reads the system's roots from disk, so all connections share it.
    connector: Arc<OnceLock<native_tls::Result<TlsConnector>>>,
}

/// For `rediss://`. The server's certificate and name are always verified. On a target without
/// TLS these have no effect.
impl Target {
    /// Trusts the certificates in this PEM text, in place of the system's roots.
    ///
    /// # Errors
    ///
    /// If it holds no certificate, or a damaged one.
    pub fn roots(self, pem: impl AsRef<[u8]>) -> Result<Self, Error> {
        let roots = Certificate::stack_from_pem(pem.as_ref()).ok().filter(|all| !all.is_empty());
        let reason = "the roots hold no PEM certificate, or a damaged one".into();
        let roots = roots.ok_or(Error::Options { reason })?;
        Ok(self.change_tls(|tls| tls.roots.extend(roots)))
    }

    /// Shows the server this certificate chain. Both are PEM text, and the key is PKCS #8.
    ///
    /// # Errors
    ///
    /// If either cannot be read.
    pub fn identity(self, chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Self, Error> {
        let identity = Identity::from_pkcs8(chain.as_ref(), key.as_ref().trim_ascii_start());
        let identity = identity.map_err(|cause| Error::Options {
            reason: format!("invalid client certificate or PKCS #8 key: {cause}"),
        })?;
        Ok(self.change_tls(|tls| tls.identity = Some(identity)))
    }

    fn change_tls(mut self, change: impl FnOnce(&mut Tls)) -> Self {
        if let Some(tls) = &mut self.tls {
            change(tls);
            tls.connector = Arc::default();
        }
        self
    }
}

impl Tls {
    pub fn secure(&self, host: &str, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let connector = self.connector.get_or_init(|| self.build_connector());
        let connector = connector.as_ref().map_err(|error| io::Error::other(error.to_string()))?;
        connector.connect(host, stream).map_err(|error| match error {
            HandshakeError::Failure(cause) => io::Error::other(format!("TLS: {cause}")),
            HandshakeError::WouldBlock(_) => io::Error::other("TLS: no handshake in time"),
        })
    }

    fn build_connector(&self) -> native_tls::Result<TlsConnector> {
        let mut builder = TlsConnector::builder();
        builder.disable_built_in_roots(!self.roots.is_empty());
        for root in &self.roots {
            builder.add_root_certificate(root.clone());
        }
        if let Some(identity) = &self.identity {
            builder.identity(identity.clone());
        }
        builder.build()
    }
}

impl Stream for TlsStream<TcpStream> {
    fn set_timeout(&self, timeout: Duration) -> io::Result<()> {
        self.get_ref().set_timeout(timeout)
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.get_ref().set_nonblocking(nonblocking)
    }

    fn finish_sending(&mut self) -> io::Result<()> {
        self.shutdown()?;
        self.get_mut().finish_sending()
    }
}
