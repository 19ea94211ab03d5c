//! The typed commands, against our server and the real ones, in RESP2 and RESP3.
#![allow(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

mod admin;
mod arguments;
#[cfg(feature = "arrays")]
mod arrays;
mod batches;
mod bitmaps;
#[cfg(feature = "bloom")]
mod bloom;
mod consumers;
#[cfg(feature = "documents")]
mod documents;
mod fields;
mod generic;
mod geo;
mod hashes;
mod keys;
mod lists;
mod odd_replies;
mod options;
mod pubsub;
mod ranges;
#[cfg(feature = "json")]
mod recipes;
mod scans;
mod scripts;
mod server;
mod sets;
mod sorted_sets;
mod streams;
mod strings;
#[path = "../support/mod.rs"]
mod support;
mod unfit;
mod values;
#[cfg(feature = "vector-sets")]
mod vector_sets;
#[path = "../support/waiting.rs"]
mod waiting;
