//! Snapshots and `DUMP` payloads.

pub mod contents;
mod damage;
pub mod data;
mod exchange;
mod saving;
pub mod stored;
mod timing;

use std::path::Path;

use resp_server_mini::{Builder, Server};

pub fn in_dir(dir: impl AsRef<Path>) -> Builder {
    Server::builder().config("dir", dir.as_ref().to_string_lossy())
}
