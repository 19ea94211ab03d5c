//! Every command as a function, for pipelines and transactions, and the builders of their options.
//!
//! A command has Redis's name. Times are `Duration` and `SystemTime` and are sent in milliseconds,
//! so [`expire`] is also `PEXPIRE`. What Redis has deprecated is an option of its successor.
//!
//! A builder's type parameters after the first two record which options were chosen, and a later
//! release may add one. To store or return a command, make it a [`Cmd`](crate::Cmd) with
//! [`Command::into_cmd`](crate::Command::into_cmd).

mod bitmap;
mod connection;
mod empty;
mod function;
mod geo;
mod hash;
mod hyperloglog;
mod key;
mod list;
mod macros;
mod pubsub;
mod raw;
mod read;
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

pub use self::bitmap::*;
pub use self::connection::*;
pub use self::function::*;
pub use self::geo::*;
pub use self::hash::*;
pub use self::hyperloglog::*;
pub use self::key::*;
pub use self::list::*;
pub use self::pubsub::*;
pub use self::raw::*;
pub use self::scan::*;
pub use self::script::*;
pub use self::server::*;
pub use self::set::*;
pub use self::sorted_set::*;
pub use self::stream::*;
pub use self::stream_group::*;
pub use self::string::*;
