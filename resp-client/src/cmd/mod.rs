//! Every command as a function, for pipelines and transactions, and the builders of their options.
//!
//! A command has Redis's name. Times are `Duration` and `SystemTime` and are sent in milliseconds,
//! so [`expire`] is also `PEXPIRE`. What Redis has deprecated is an option of its successor.
//!
//! # Options that are given only sometimes
//!
//! An option that takes one time or number also takes an `Option` of it. `when` and `when_some` do
//! the same for any other option.
//!
//! ```
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let server = resp_server_mini::Server::start()?;
//! # let redis = resp_client::Client::connect(server.url()).await?;
//! # use std::time::Duration;
//! let (lifetime, only_if_new) = (Some(Duration::from_secs(60)), false);
//! assert!(redis.set("k", 1).ttl(lifetime).when(only_if_new, |set| set.nx()).await?);
//!
//! let weights: Option<&str> = None;
//! let sorted = redis.sort("ids").when_some(weights, |sort, pattern| sort.by(pattern));
//! let ids: Vec<u64> = sorted.await?;
//! # Ok(()) }
//! ```
//!
//! # Storing a command
//!
//! A later release may give any command more options, which changes the type that it returns. To
//! store or return a command, or to put different ones into one list, make each a
//! [`Cmd`](crate::Cmd) with [`Command::into_cmd`](crate::Command::into_cmd).
//!
//! ```
//! use resp_client::{Cmd, Command, cmd};
//!
//! let steps: Vec<Cmd<i64>> = vec![cmd::incr("a").into_cmd(), cmd::decr("b").into_cmd()];
//! ```

mod acl;
#[cfg(feature = "arrays")]
mod array;
mod bitmap;
#[cfg(feature = "bloom")]
mod bloom;
mod cluster;
mod connection;
mod diagnostics;
mod empty;
mod function;
mod geo;
mod hash;
mod hyperloglog;
#[cfg(feature = "documents")]
mod json;
#[cfg(feature = "documents")]
mod json_path;
mod key;
mod list;
mod macros;
pub(crate) mod methods;
mod pubsub;
mod raw;
mod read;
mod replication;
mod scan;
mod script;
mod server;
mod set;
mod slice;
mod sorted_set;
mod stream;
mod stream_group;
mod string;
mod table;
#[cfg(test)]
mod tests;
mod valkey;
#[cfg(feature = "vector-sets")]
mod vector_set;

pub use self::acl::*;
#[cfg(feature = "arrays")]
pub use self::array::*;
pub use self::bitmap::*;
#[cfg(feature = "bloom")]
pub use self::bloom::*;
pub use self::cluster::*;
pub use self::connection::*;
pub use self::diagnostics::*;
pub use self::function::*;
pub use self::geo::*;
pub use self::hash::*;
pub use self::hyperloglog::*;
#[cfg(feature = "documents")]
pub use self::json::*;
pub use self::key::*;
pub use self::list::*;
pub use self::pubsub::*;
pub use self::raw::*;
pub use self::replication::*;
pub use self::scan::*;
pub use self::script::*;
pub use self::server::*;
pub use self::set::*;
pub use self::sorted_set::*;
pub use self::stream::*;
pub use self::stream_group::*;
pub use self::string::*;
pub use self::valkey::*;
#[cfg(feature = "vector-sets")]
pub use self::vector_set::*;

crate::__command! {
    @builder [
        /// A command that has no options yet.
        ///
        /// `Name` differs for each command and cannot be written down. So no program depends on
        /// this type, and a command can trade it for a builder, which has the same methods.
    ]
    [pub] Plain { one Name {} }
}
