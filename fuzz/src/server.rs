//! Targets for the server. They use its engine alone, which has no files and no sockets.

pub(crate) mod append_only;
pub(crate) mod config;
pub(crate) mod engine;
pub(crate) mod queries;
pub(crate) mod script;
mod session;
pub(crate) mod snapshot;
mod vocabulary;
