//! TLS, through rustls.

use std::fmt::Display;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{fs, io};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::server::danger::ClientCertVerifier;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{self, RootCertStore, ServerConfig, SupportedProtocolVersion, version};
use tokio_rustls::server::TlsStream;
use tokio_rustls::{Accept, TlsAcceptor};

use super::connection::Stream;
use crate::config::{ClientCertificates, Tls};

pub(super) struct Acceptor(TlsAcceptor);

impl Acceptor {
    pub(super) fn new(settings: &Tls) -> io::Result<Self> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(ring::default_provider());
        let identity = SingleCertAndKey::from(identity(settings, &provider)?);
        let config = ServerConfig::builder_with_provider(Arc::clone(&provider))
            .with_protocol_versions(&versions(&settings.protocols)?)
            .map_err(|error| invalid("tls-protocols", error))?
            .with_client_cert_verifier(verifier(settings, provider)?)
            .with_cert_resolver(Arc::new(identity));
        Ok(Self(Arc::new(config).into()))
    }

    pub(super) fn accept(&self, socket: TcpStream) -> Stream {
        Box::pin(Secured::Opening(self.0.accept(socket)))
    }
}

fn invalid(directive: &str, cause: impl Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, format!("{directive}: {cause}"))
}

fn read(directive: &str, path: Option<&Path>) -> io::Result<Vec<u8>> {
    let path = path.ok_or_else(|| invalid("tls-port", format!("it needs {directive}")))?;
    fs::read(path).map_err(|error| {
        io::Error::new(error.kind(), format!("{directive}: {}: {error}", path.display()))
    })
}

fn certificates(directive: &str, path: Option<&Path>) -> io::Result<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, pem::Error> =
        CertificateDer::pem_slice_iter(&read(directive, path)?).collect();
    all.ok()
        .filter(|all| !all.is_empty())
        .ok_or_else(|| invalid(directive, "it has no PEM certificate"))
}

fn identity(settings: &Tls, provider: &CryptoProvider) -> io::Result<CertifiedKey> {
    let chain = certificates("tls-cert-file", settings.certificate.as_deref())?;
    let key = PrivateKeyDer::from_pem_slice(&read("tls-key-file", settings.key.as_deref())?);
    let key = key.map_err(|_| invalid("tls-key-file", "it has no PEM key without a passphrase"))?;
    let key = provider.key_provider.load_private_key(key);
    let identity = CertifiedKey::new(chain, key.map_err(|error| invalid("tls-key-file", error))?);
    // It is for clients to judge a certificate that rustls cannot read, such as one of version 1.
    match identity.keys_match() {
        Err(rustls::Error::InconsistentKeys(rustls::InconsistentKeys::KeyMismatch)) => {
            Err(invalid("tls-key-file", "it is not the key of tls-cert-file"))
        }
        _ => Ok(identity),
    }
}

fn versions(protocols: &str) -> io::Result<Vec<&'static SupportedProtocolVersion>> {
    let protocols = protocols.to_ascii_lowercase();
    let is_wanted = |name| protocols.is_empty() || protocols.split(' ').any(|word| word == name);
    let known = [("tlsv1.2", &version::TLS12), ("tlsv1.3", &version::TLS13)];
    let versions = Vec::from_iter(known.into_iter().filter(|it| is_wanted(it.0)).map(|it| it.1));
    match versions.is_empty() {
        true => Err(invalid("tls-protocols", "this server has only TLSv1.2 and TLSv1.3")),
        false => Ok(versions),
    }
}

fn verifier(
    settings: &Tls,
    provider: Arc<CryptoProvider>,
) -> io::Result<Arc<dyn ClientCertVerifier>> {
    if settings.client_certificates == ClientCertificates::Unwanted {
        return Ok(WebPkiClientVerifier::no_client_auth());
    }
    let mut roots = RootCertStore::empty();
    if let Some(file) = &settings.authority_file {
        roots.add_parsable_certificates(certificates("tls-ca-cert-file", Some(file))?);
    }
    if let Some(folder) = &settings.authority_folder {
        let entries = fs::read_dir(folder).map_err(|error| invalid("tls-ca-cert-dir", error))?;
        // Keys and other files may lie among the certificates.
        let found = entries.flatten().flat_map(|entry| certificates("", Some(&entry.path())));
        roots.add_parsable_certificates(found.flatten());
    }
    let mut verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider);
    if settings.client_certificates == ClientCertificates::Optional {
        verifier = verifier.allow_unauthenticated();
    }
    let advice =
        "give the clients' authority in tls-ca-cert-file or tls-ca-cert-dir, or set it to no";
    verifier.build().map_err(|_| invalid("tls-auth-clients", advice))
}

/// A connection whose first read or write carries out its handshake.
enum Secured {
    Opening(Accept<TcpStream>),
    Open(TlsStream<TcpStream>),
    Failed,
}

impl Secured {
    fn poll_open<T>(
        &mut self,
        context: &mut Context<'_>,
        work: impl FnOnce(Pin<&mut TlsStream<TcpStream>>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if let Self::Opening(handshake) = self {
            *self = ready!(Pin::new(handshake).poll(context)).map_or(Self::Failed, Self::Open);
        }
        match self {
            Self::Open(stream) => work(Pin::new(stream), context),
            _ => Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into())),
        }
    }
}

impl AsyncRead for Secured {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.poll_open(context, |stream, context| stream.poll_read(context, buffer))
    }
}

impl AsyncWrite for Secured {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_open(context, |stream, context| stream.poll_write(context, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        match &mut *self {
            Self::Open(stream) => Pin::new(stream).poll_flush(context),
            _ => Poll::Ready(Ok(())),
        }
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_open(context, AsyncWrite::poll_shutdown)
    }
}
