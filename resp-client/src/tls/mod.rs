//! TLS, through the system's library or through rustls.

#[cfg(feature = "tls")]
mod native;
#[cfg(feature = "rustls")]
mod rustls;

use std::{fmt, io};

use crate::environment::{Env, Stream};
use crate::error::{Cause, Error, ErrorKind, Result};

/// Whom to trust over TLS, and who to be. The server's certificate and name are always verified.
#[derive(Clone, Default)]
#[must_use]
pub struct Tls {
    library: Library,
    server_name: Option<String>,
}

#[derive(Clone)]
enum Library {
    #[cfg(feature = "tls")]
    Native(native::Trust),
    #[cfg(feature = "rustls")]
    Rustls(rustls::Trust),
}

/// Runs the same code for whichever library is in use.
macro_rules! in_either {
    ($library:expr, |$trust:ident| $work:expr) => {
        match $library {
            #[cfg(feature = "tls")]
            Library::Native($trust) => $work,
            #[cfg(feature = "rustls")]
            Library::Rustls($trust) => $work,
        }
    };
}

impl Default for Library {
    /// Another crate that turns on `rustls` must not change what a user of `tls` gets.
    fn default() -> Self {
        #[cfg(feature = "tls")]
        return Self::Native(native::Trust::default());
        #[cfg(not(feature = "tls"))]
        Self::Rustls(rustls::Trust::default())
    }
}

impl Tls {
    /// Trusts the system's roots, as `rediss://` does. It uses the system's library if the feature
    /// `tls` is on, and rustls otherwise.
    pub fn new() -> Self {
        Self::default()
    }

    /// As [`new`](Self::new), with rustls even if the feature `tls` is on too. Its cryptography is
    /// the process's default provider, or else ring.
    #[cfg(feature = "rustls")]
    pub fn rustls() -> Self {
        Self { library: Library::Rustls(rustls::Trust::default()), server_name: None }
    }

    /// Trusts the certificates in this PEM text, in place of the system's roots.
    ///
    /// # Errors
    ///
    /// If it holds no certificate, or a damaged one.
    pub fn roots(mut self, pem: impl AsRef<[u8]>) -> Result<Self> {
        let added = in_either!(&mut self.library, |trust| trust.add_roots(pem.as_ref()));
        match added.map_err(|cause| invalid("root certificate", cause))? {
            0 => Err(Error::config("the roots hold no PEM certificate")),
            _ => Ok(self),
        }
    }

    /// Shows the server this certificate chain. Both are PEM text, and the key is PKCS #8. rustls
    /// also takes PKCS #1 and SEC1.
    ///
    /// # Errors
    ///
    /// If either cannot be read.
    pub fn identity(mut self, chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Self> {
        let (chain, key) = (chain.as_ref(), key.as_ref().trim_ascii_start());
        let set = in_either!(&mut self.library, |trust| trust.set_identity(chain, key));
        set.map(|()| self).map_err(|cause| invalid("client certificate or PKCS #8 key", cause))
    }

    /// Expects this name in the server's certificate, in place of the host that is connected to.
    pub fn server_name(mut self, name: impl Into<String>) -> Self {
        self.server_name = Some(name.into());
        self
    }

    pub(crate) async fn secure(
        &self,
        env: &Env,
        host: &str,
        stream: Box<dyn Stream>,
    ) -> io::Result<Box<dyn Stream>> {
        let name = self.server_name.as_deref().unwrap_or(host);
        in_either!(&self.library, |trust| Ok(Box::new(trust.connect(env, name, stream).await?)))
    }
}

fn invalid(what: &str, cause: Cause) -> Error {
    Error::caused(ErrorKind::Config, format_args!("invalid {what}"), cause)
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").field("server_name", &self.server_name).finish_non_exhaustive()
    }
}
