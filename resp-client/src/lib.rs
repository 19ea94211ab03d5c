#![doc = include_str!("../README.md")]
//!
//! Start at [`Client`].
#![forbid(unsafe_code)]

mod address;
pub mod blocking;
mod cache;
mod client;
pub mod cmd;
mod command;
mod connection;
pub mod declare;
mod dispatch;
mod environment;
mod error;
#[cfg(feature = "json")]
mod json;
mod pubsub;
mod recovery;
mod reply;
mod request;
mod session;
mod settings;
mod shared;
mod stats;
mod streaming;
#[cfg(feature = "tls")]
mod tls;
mod topology;
mod transaction;
pub mod types;
mod url;

pub use bytes::Bytes;
pub use resp_codec::{Protocol, Value};

pub use self::client::{Builder, Client};
pub use self::command::batch::{Batch, Pipeline};
pub use self::command::{Cmd, Command};
pub use self::environment::{Clock, Environment, TokioClock};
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
#[cfg(feature = "tls")]
pub use self::tls::Tls;
pub use self::transaction::Transaction;

/// The futures that commands and pipelines become when they are awaited.
pub mod futures {
    pub use crate::command::batch::PipelineFuture;
    pub use crate::command::call::CmdFuture;
}

#[cfg(doctest)]
#[doc = include_str!("misuse.md")]
mod misuse {}
