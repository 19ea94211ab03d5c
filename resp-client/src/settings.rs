//! What the builder and the URL have chosen.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use resp_codec::{Limits, Protocol};

use crate::environment::{BoxFuture, Environment};
use crate::error::{Cause, Error, ErrorKind, Result};
use crate::hooks::Hooks;

/// The builder's methods document each setting and its default.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) login: Login,
    pub(crate) sentinel_login: Login,
    pub(crate) database: u32,
    pub(crate) name: Option<String>,
    pub(crate) protocol: Protocol,
    /// Which of a host name's addresses are tried, if not all.
    pub(crate) ip_version: Option<IpVersion>,
    pub(crate) timeout: Duration,
    pub(crate) connect_timeout: Duration,
    pub(crate) heartbeat: Duration,
    pub(crate) max_backoff: Duration,
    pub(crate) max_queued: usize,
    pub(crate) max_leases: Option<usize>,
    pub(crate) watch_attempts: u32,
    pub(crate) subscription_buffer: usize,
    pub(crate) limits: Limits,
    #[cfg(any(feature = "tls", feature = "rustls"))]
    pub(crate) tls: Option<crate::Tls>,
    pub(crate) replica_reads: bool,
    pub(crate) fails_fast: bool,
    pub(crate) hooks: Hooks,
    /// Its size in bytes.
    pub(crate) cache: Option<usize>,
    pub(crate) cache_max_age: Duration,
    pub(crate) environment: Environment,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            login: Login::None,
            sentinel_login: Login::None,
            database: 0,
            name: None,
            protocol: Protocol::Resp3,
            ip_version: None,
            // Twice the time after which Redis calls a script busy and answers again.
            timeout: Duration::from_secs(10),
            // Room for two lost SYN packets, which Linux repeats after one and three seconds.
            connect_timeout: Duration::from_secs(5),
            // Well below the minute after which load balancers commonly drop an idle flow.
            heartbeat: Duration::from_secs(10),
            max_backoff: Duration::from_secs(1),
            max_queued: 1 << 20,
            max_leases: None,
            watch_attempts: 32,
            // What Redis itself holds for a slow subscriber before it hangs up.
            subscription_buffer: 32 << 20,
            limits: Limits::replies(),
            #[cfg(any(feature = "tls", feature = "rustls"))]
            tls: None,
            replica_reads: false,
            fails_fast: false,
            hooks: Hooks::default(),
            cache: None,
            // As long as a silent server can go unnoticed anyway, and one miss a key is cheap.
            cache_max_age: Duration::from_secs(10),
            environment: Environment::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IpVersion {
    V4,
    V6,
}

/// A password, with or without a user name. `Debug` hides the password.
#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    pub(crate) user: Option<Vec<u8>>,
    pub(crate) password: Vec<u8>,
    pub(crate) lifetime: Option<Duration>,
}

impl Credentials {
    /// For a user of the server's access control list.
    pub fn new(user: impl Into<Vec<u8>>, password: impl Into<Vec<u8>>) -> Self {
        Self { user: Some(user.into()), password: password.into(), lifetime: None }
    }

    /// For a user who needs no password.
    pub(crate) fn user_only(user: impl Into<Vec<u8>>) -> Self {
        Self::new(user, "")
    }

    /// For the default user, as set by `requirepass`.
    pub fn password(password: impl Into<Vec<u8>>) -> Self {
        Self { user: None, password: password.into(), lifetime: None }
    }

    /// Says how much longer a token from [`credentials_from`](crate::Builder::credentials_from)
    /// holds. After about two thirds of that time, each open connection logs in again.
    #[must_use]
    pub fn valid_for(self, lifetime: Duration) -> Self {
        Self { lifetime: Some(lifetime), ..self }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A name without a password may be a password that was put in the wrong place.
        let user = self.user.as_deref().filter(|_| !self.password.is_empty());
        let user = user.map(String::from_utf8_lossy);
        f.debug_struct("Credentials").field("user", &user).finish_non_exhaustive()
    }
}

type Fetch = BoxFuture<'static, Result<Credentials, Cause>>;

#[derive(Clone)]
pub(crate) enum Login {
    None,
    Fixed(Credentials),
    Rotating(Arc<dyn Fn() -> Fetch + Send + Sync>),
}

impl Login {
    pub(crate) async fn credentials(&self) -> Result<Option<Credentials>> {
        match self {
            Self::None => Ok(None),
            Self::Fixed(credentials) => Ok(Some(credentials.clone())),
            Self::Rotating(fetch) => fetch().await.map(Some).map_err(|cause| {
                Error::caused(ErrorKind::Connection, "cannot get credentials", cause)
            }),
        }
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Fixed(credentials) => credentials.fmt(f),
            Self::Rotating(_) => f.write_str("Rotating"),
        }
    }
}
