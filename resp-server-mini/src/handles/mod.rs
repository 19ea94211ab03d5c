//! The public handles, which send orders to a deployment's thread.

mod builder;
mod clock;
mod cluster;
mod deployment;
mod sentinel;
mod server;

pub use self::builder::Builder;
pub use self::clock::Clock;
pub use self::cluster::{Cluster, Migration};
pub use self::deployment::Deployment;
pub use self::sentinel::Sentinel;
pub use self::server::Server;
