//! A primary, its replicas and the sentinels that watch them.

use std::io;
use std::ops::Deref;
use std::time::Duration;

use super::{Builder, Deployment, Server};
use crate::config::Purpose;

/// A primary with replicas and sentinels within this process, which fails over on the test's
/// clock. It has the methods of a [`Deployment`], and each of its nodes those of a [`Server`].
///
/// ```
/// use std::time::Duration;
///
/// let sentinel = resp_server_mini::Sentinel::start()?;
/// println!("give your client {}", sentinel.url());
///
/// let old = sentinel.primary();
/// old.stop()?;
/// sentinel.clock().advance(Duration::from_secs(31)); // past down-after-milliseconds
/// assert_ne!(sentinel.primary(), old);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sentinel(Deployment);

impl Sentinel {
    /// Starts a primary, a replica and three sentinels, on free loopback ports. They call the
    /// primary `mymaster`.
    pub fn start() -> io::Result<Self> {
        Self::builder().start()
    }

    /// For other numbers or settings. It begins as [`Self::start`] does.
    pub fn builder() -> Builder<Self> {
        Builder::<Self>::new().sentinels(3).replicas(1)
    }

    /// The node that the sentinels now give as the primary.
    ///
    /// # Panics
    ///
    /// If they watch none any more, and every node is a replica.
    #[track_caller]
    pub fn primary(&self) -> Server {
        match self.primary_for(&[]) {
            Ok(primary) => primary,
            Err(cause) => panic!("{cause}"),
        }
    }

    /// The sentinels among the nodes.
    pub fn sentinels(&self) -> Vec<Server> {
        self.find(|net| {
            let nodes = net.deployment.nodes().filter(|it| it.config.purpose == Purpose::Sentinel);
            nodes.map(|node| node.id).collect()
        })
    }
}

impl Deref for Sentinel {
    type Target = Deployment;

    fn deref(&self) -> &Deployment {
        &self.0
    }
}

impl Builder<Sentinel> {
    /// How many sentinels there are. More than half must agree that the primary is down.
    pub fn sentinels(mut self, count: usize) -> Self {
        self.config.layout.sentinels = Some(count);
        self
    }

    /// The sentinels' name for the primary, in place of `mymaster`.
    pub fn service(self, name: &str) -> Self {
        self.config("sentinel", format!("service {name}"))
    }

    /// How long a node is silent before it counts as down, in place of 30 seconds.
    pub fn down_after(mut self, silence: Duration) -> Self {
        self.config.sentinel.terms.down_after_millis =
            silence.as_millis().clamp(1, i32::MAX as u128) as i64;
        self
    }

    /// The password of the sentinels, or with `""` none. By default they have the users and
    /// passwords of the other nodes.
    pub fn sentinel_password(mut self, password: impl Into<String>) -> Self {
        self.config.sentinel.password = Some(password.into());
        self
    }

    /// Starts the nodes. When this returns, the replicas are linked and the sentinels know them.
    ///
    /// # Errors
    ///
    /// Those of a [`Server`]'s start.
    pub fn start(self) -> io::Result<Sentinel> {
        self.spawn().map(|first| Sentinel(first.deployment))
    }
}
