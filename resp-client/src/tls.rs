//! TLS through the system's library.

use std::sync::Arc;
use std::{fmt, io};

use native_tls::{Certificate, Identity};
use tokio::sync::OnceCell;
use tokio_native_tls::{TlsConnector, TlsStream};

use crate::environment::{Env, Stream};
use crate::error::{Error, ErrorKind, Result};

/// Whom to trust over TLS, and who to be. The server's certificate and name are always verified.
#[derive(Clone, Default)]
#[must_use]
pub struct Tls {
    roots: Vec<Certificate>,
    identity: Option<Identity>,
    server_name: Option<String>,
    /// Making one reads the system's roots from disk, so all connections and clones share it.
    connector: Arc<OnceCell<TlsConnector>>,
}

impl Tls {
    /// Trusts the system's roots, as `rediss://` does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Trusts the certificates in this PEM text, in place of the system's roots.
    ///
    /// # Errors
    ///
    /// If it holds no certificate, or a damaged one.
    pub fn roots(mut self, pem: impl AsRef<[u8]>) -> Result<Self> {
        let roots = Certificate::stack_from_pem(pem.as_ref())
            .map_err(|cause| Error::caused(ErrorKind::Config, "invalid root certificate", cause))?;
        if roots.is_empty() {
            return Err(Error::config("the roots hold no PEM certificate"));
        }
        self.roots.extend(roots);
        Ok(Self { connector: Arc::default(), ..self })
    }

    /// Shows the server this certificate chain. Both are PEM text, and the key is PKCS #8.
    ///
    /// # Errors
    ///
    /// If either cannot be read.
    pub fn identity(mut self, chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Self> {
        let identity = Identity::from_pkcs8(chain.as_ref(), key.as_ref().trim_ascii_start());
        self.identity = Some(identity.map_err(|cause| {
            Error::caused(ErrorKind::Config, "invalid client certificate or PKCS #8 key", cause)
        })?);
        Ok(Self { connector: Arc::default(), ..self })
    }

    /// Expects this name in the server's certificate, in place of the host that is connected to.
    pub fn server_name(mut self, name: impl Into<String>) -> Self {
        self.server_name = Some(name.into());
        self
    }

    pub(crate) async fn secure<S: Stream>(
        &self,
        env: &Env,
        host: &str,
        stream: S,
    ) -> io::Result<TlsStream<S>> {
        let name = self.server_name.as_deref().unwrap_or(host);
        let connector = self.connector.get_or_try_init(|| self.build_connector(env)).await?;
        connector.connect(name, stream).await.map_err(io::Error::other)
    }

    async fn build_connector(&self, env: &Env) -> io::Result<TlsConnector> {
        let mut builder = native_tls::TlsConnector::builder();
        builder.disable_built_in_roots(!self.roots.is_empty());
        for root in &self.roots {
            builder.add_root_certificate(root.clone());
        }
        if let Some(identity) = &self.identity {
            builder.identity(identity.clone());
        }
        let connector = env.run_blocking(move || builder.build()).await?;
        connector.map(TlsConnector::from).map_err(io::Error::other)
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").field("server_name", &self.server_name).finish_non_exhaustive()
    }
}
