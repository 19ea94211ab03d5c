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
mod hooks;
#[cfg(feature = "json")]
mod json;
pub mod patterns;
mod pubsub;
mod recovery;
#[cfg(feature = "redis-rs")]
mod redis_rs;
mod reply;
mod request;
mod session;
mod settings;
mod shared;
mod stats;
mod streaming;
mod sync;
#[cfg(any(feature = "tls", feature = "rustls"))]
mod tls;
mod topology;
mod transaction;
pub mod types;
mod url;

pub use bytes::Bytes;
pub use resp_codec::{Protocol, Value};

pub use self::address::Address;
pub use self::client::{Builder, Client, Node, SetFrom, StateChanges};
pub use self::cmd::methods::Commands;
pub use self::command::batch::Pipeline;
pub use self::command::steps::Batch;
pub use self::command::{Cmd, Command};
pub use self::environment::{Clock, Environment, TokioClock};
pub use self::error::{Error, ErrorKind, Outcome, Result};
pub use self::hooks::{Completion, Replica};
#[cfg(feature = "json")]
pub use self::json::Json;
pub use self::pubsub::{Gap, Message, Monitor, Monitored, Subscription};
#[cfg(feature = "redis-rs")]
pub use self::redis_rs::RedisRs;
pub use self::reply::FromReply;
pub use self::request::args::{Arg, Args, Each};
pub use self::request::script::Script;
pub use self::settings::Credentials;
pub use self::stats::Stats;
pub use self::streaming::{Consumer, Follower, Scan};
#[cfg(any(feature = "tls", feature = "rustls"))]
pub use self::tls::Tls;
pub use self::topology::State;
pub use self::transaction::Transaction;

/// The futures that commands and pipelines become when they are awaited.
pub mod futures {
    pub use crate::command::batch::PipelineFuture;
    pub use crate::command::call::CmdFuture;
}

#[cfg(doctest)]
#[doc = include_str!("misuse.md")]
mod misuse {}
