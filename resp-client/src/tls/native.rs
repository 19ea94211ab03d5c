//! TLS through the system's library.

use std::io;
use std::sync::Arc;

use native_tls::{Certificate, Identity};
use tokio::sync::OnceCell;
use tokio_native_tls::{TlsConnector, TlsStream};

use crate::environment::{Env, Stream};
use crate::error::Cause;

#[derive(Clone, Default)]
pub(super) struct Trust {
    roots: Vec<Certificate>,
    identity: Option<Identity>,
    /// Making one reads the system's roots from disk, so all connections and clones share it.
    connector: Arc<OnceCell<TlsConnector>>,
}

impl Trust {
    pub(super) fn add_roots(&mut self, pem: &[u8]) -> Result<usize, Cause> {
        let roots = Certificate::stack_from_pem(pem)?;
        self.roots.extend_from_slice(&roots);
        self.connector = Arc::default();
        Ok(roots.len())
    }

    pub(super) fn set_identity(&mut self, chain: &[u8], key: &[u8]) -> Result<(), Cause> {
        (self.identity, self.connector) = (Some(Identity::from_pkcs8(chain, key)?), Arc::default());
        Ok(())
    }

    pub(super) async fn connect<S: Stream>(
        &self,
        env: &Env,
        name: &str,
        stream: S,
    ) -> io::Result<TlsStream<S>> {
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
