//! A running cluster.

use std::borrow::Borrow;
use std::io;
use std::ops::Deref;
use std::sync::Arc;

use super::{Builder, Deployment, Server};
use crate::deployment::{MigrationStep, refuse};

/// A Redis Cluster within this process, which fails over on the test's clock. It has the methods
/// of a [`Deployment`], and each of its nodes those of a [`Server`].
///
/// ```
/// use std::time::Duration;
///
/// let cluster = resp_server_mini::Cluster::builder().primaries(3).replicas(1).start()?;
/// println!("give your client {}", cluster.url());
/// cluster.run(["SET", "cart:7", "tea"])?;
///
/// let old = cluster.primary_of("cart:7");
/// old.stop()?;
/// cluster.clock().advance(Duration::from_secs(16)); // past the node timeout
/// assert_ne!(cluster.primary_of("cart:7"), old);
/// assert_eq!(cluster.run(["GET", "cart:7"])?.as_str(), Some("tea"));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cluster(Deployment);

impl Cluster {
    /// Starts three primaries with a replica each, on free loopback ports.
    pub fn start() -> io::Result<Self> {
        Self::builder().replicas(1).start()
    }

    /// For another cluster. It begins with three primaries and no replicas.
    pub fn builder() -> Builder<Self> {
        Builder::<Self>::new().primaries(3)
    }

    /// The node that now serves a key.
    ///
    /// # Panics
    ///
    /// If its slot has been taken from every node, as by `CLUSTER DELSLOTS`.
    #[track_caller]
    pub fn primary_of(&self, key: impl AsRef<[u8]>) -> Server {
        match self.primary_for(key.as_ref()) {
            Ok(primary) => primary,
            Err(cause) => panic!("{cause}"),
        }
    }

    /// Starts another primary, which has no slots until one migrates to it.
    ///
    /// # Errors
    ///
    /// If it cannot listen, there are 256 nodes, or no node can be reached.
    pub fn add_node(&self) -> io::Result<Server> {
        self.find_one(|net| {
            let sponsor = net.deployment.nodes().find(|node| node.is_connected());
            net.add_node(sponsor.map(|node| node.id).unwrap_or_default())
        })
    }

    /// Starts to move the slot of a key to another primary. Until the migration is finished,
    /// clients get `ASK` for keys that have moved or are new, and `TRYAGAIN` for a mix.
    ///
    /// ```
    /// let cluster = resp_server_mini::Cluster::start()?;
    /// cluster.run(["MSET", "{cart}7", "tea", "{cart}8", "jam"])?;
    /// let (old, new) = (cluster.primary_of("{cart}"), cluster.add_node()?);
    ///
    /// let moving = cluster.migrate_slot_of("{cart}", &new)?;
    /// moving.move_key("{cart}7")?;
    /// assert!(old.run(["GET", "{cart}7"]).unwrap_err().to_string().starts_with("ASK"));
    /// moving.finish()?;
    /// assert_eq!(cluster.primary_of("{cart}8"), new);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `to` is a replica or has the slot, the slot is moving already, or either node cannot be
    /// reached.
    pub fn migrate_slot_of(
        &self,
        key: impl AsRef<[u8]>,
        to: impl Borrow<Server>,
    ) -> io::Result<Migration> {
        let to = to.borrow();
        if !Arc::ptr_eq(&to.deployment.0, &self.0.0) {
            return refuse("that node belongs to another deployment");
        }
        let migration = Migration { deployment: self.0.clone(), key: key.as_ref().into() };
        migration.step(MigrationStep::Begin { to: to.id }).map(|()| migration)
    }
}

impl Deref for Cluster {
    type Target = Deployment;

    fn deref(&self) -> &Deployment {
        &self.0
    }
}

impl Builder<Cluster> {
    /// How many primaries share the slots, evenly.
    pub fn primaries(mut self, count: usize) -> Self {
        self.config.layout.shards = Some(count);
        self
    }

    /// Starts the cluster. When this returns, every node knows every other, and serves.
    ///
    /// # Errors
    ///
    /// Those of a [`Server`]'s start.
    pub fn start(self) -> io::Result<Cluster> {
        self.spawn().map(|first| Cluster(first.deployment))
    }
}

/// A slot on its way to another primary. Dropping this leaves it half moved.
#[derive(Debug)]
pub struct Migration {
    deployment: Deployment,
    /// A key of the slot.
    key: Vec<u8>,
}

impl Migration {
    /// Moves one key of the slot, if it exists.
    ///
    /// # Errors
    ///
    /// If it is in another slot, either node cannot be reached, or one has failed over.
    pub fn move_key(&self, key: impl AsRef<[u8]>) -> io::Result<()> {
        self.step(MigrationStep::MoveKey(key.as_ref().into()))
    }

    /// Moves the remaining keys, and gives the slot to its new owner.
    ///
    /// # Errors
    ///
    /// If either node cannot be reached, or one has failed over.
    pub fn finish(&self) -> io::Result<()> {
        self.step(MigrationStep::Finish)
    }

    fn step(&self, step: MigrationStep) -> io::Result<()> {
        let key = self.key.clone();
        self.deployment.0.order(move |net| net.deployment.migrate(&key, &step))
    }
}
