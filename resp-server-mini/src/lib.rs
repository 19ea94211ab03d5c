#![doc = include_str!("../README.md")]

mod acl;
mod command_log;
mod commands;
mod compat;
mod config;
mod deployment;
mod engine;
mod executed;
mod fault;
mod glob;
mod handles;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod keyspace;
mod net;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod program;
mod rdb;
mod registry;
mod sorting;
mod structures;
mod types;

#[doc(no_inline)]
pub use resp_codec::Value;

pub use self::command_log::Received;
pub use self::compat::Compat;
pub use self::executed::Executed;
pub use self::fault::{Fault, Injection};
pub use self::handles::{Builder, Clock, Cluster, Deployment, Migration, Sentinel, Server};

/// Whether this project's own fuzz targets are being built. They get lower limits on memory, which
/// they can reach many times a second.
const IS_FUZZED: bool = cfg!(all(fuzzing, feature = "internals"));
