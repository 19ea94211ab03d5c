#![doc = include_str!("../README.md")]
//!
//! Start at [`Client`].
#![forbid(unsafe_code)]

pub mod blocking;
mod builder;
mod cache;
mod client;
mod clock;
pub mod cmd;
mod command;
mod connection;
pub mod declare;
mod error;
#[cfg(feature = "json")]
mod json;
mod pubsub;
mod race;
mod reply;
mod request;
mod routing;
mod settings;
mod stats;
mod streaming;
mod transaction;
mod transport;
pub mod types;
mod url;

pub use bytes::Bytes;
pub use resp_codec::{Protocol, Value};

pub use self::builder::Builder;
pub use self::client::Client;
pub use self::command::batch::{Batch, Pipeline};
pub use self::command::{Cmd, Command};
pub use self::error::{Error, ErrorKind, Outcome, Result};
#[cfg(feature = "json")]
pub use self::json::Json;
pub use self::pubsub::{Gap, Message, Subscription};
pub use self::reply::FromReply;
pub use self::request::args::{Arg, Args, Each};
pub use self::request::script::Script;
pub use self::settings::Credentials;
pub use self::stats::Stats;
pub use self::streaming::{Consumer, Follower, Scan};
pub use self::transaction::Transaction;
#[cfg(feature = "tls")]
pub use self::transport::Tls;

/// The futures that commands and pipelines become when they are awaited.
pub mod futures {
    pub use crate::command::batch::PipelineFuture;
    pub use crate::command::call::CmdFuture;
}

#[cfg(doctest)]
#[doc = include_str!("misuse.md")]
mod misuse {}
