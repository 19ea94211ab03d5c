//! TLS through rustls.

use std::io;
use std::sync::Arc;

use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, TrustAnchor};
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use crate::environment::{Env, Stream};
use crate::error::Cause;

#[derive(Clone, Default)]
pub(super) struct Trust {
    roots: Vec<TrustAnchor<'static>>,
    identity: Option<Arc<SingleCertAndKey>>,
    /// Making one reads the system's roots from disk, so all connections and clones share it.
    connector: Arc<OnceCell<TlsConnector>>,
}

impl Trust {
    pub(super) fn add_roots(&mut self, pem: &[u8]) -> Result<usize, Cause> {
        let mut store = RootCertStore::empty();
        for root in CertificateDer::pem_slice_iter(pem) {
            store.add(root?)?;
        }
        self.roots.extend_from_slice(&store.roots);
        self.connector = Arc::default();
        Ok(store.len())
    }

    pub(super) fn set_identity(&mut self, chain: &[u8], key: &[u8]) -> Result<(), Cause> {
        let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>()?;
        let key = CertifiedKey::from_der(chain, PrivateKeyDer::from_pem_slice(key)?, &provider())?;
        (self.identity, self.connector) = (Some(Arc::new(key.into())), Arc::default());
        Ok(())
    }

    pub(super) async fn connect<S: Stream>(
        &self,
        env: &Env,
        name: &str,
        stream: S,
    ) -> io::Result<TlsStream<S>> {
        let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
        let connector = self.connector.get_or_try_init(|| self.build_connector(env)).await?;
        connector.connect(name, stream).await
    }

    async fn build_connector(&self, env: &Env) -> io::Result<TlsConnector> {
        let roots = match self.roots.is_empty() {
            true => env.run_blocking(system_roots).await??,
            false => RootCertStore { roots: self.roots.clone() },
        };
        let builder = ClientConfig::builder_with_provider(provider());
        let builder = builder.with_safe_default_protocol_versions().map_err(io::Error::other)?;
        let builder = builder.with_root_certificates(roots);
        let config = match &self.identity {
            Some(identity) => builder.with_client_cert_resolver(identity.clone()),
            None => builder.with_no_client_auth(),
        };
        Ok(Arc::new(config).into())
    }
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds anywhere in seconds"
)]
fn provider() -> Arc<CryptoProvider> {
    CryptoProvider::get_default().cloned().unwrap_or_else(|| Arc::new(ring::default_provider()))
}

fn system_roots() -> io::Result<RootCertStore> {
    let (found, mut store) = (rustls_native_certs::load_native_certs(), RootCertStore::empty());
    store.add_parsable_certificates(found.certs);
    if store.is_empty() {
        let cause = found.errors.first().map(|it| format!(": {it}")).unwrap_or_default();
        return Err(io::Error::other(format!("the system has no root certificates{cause}")));
    }
    Ok(store)
}
