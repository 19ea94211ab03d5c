//! Starts real Redis and Valkey servers on loopback, for tests and benchmarks.
//!
//! ```
//! use real_servers::Kind;
//!
//! // `None` means that the server is not installed, which has been said on stderr.
//! let Some(server) = Kind::Redis8.builder().args(["--maxmemory", "1mb"]).start() else { return };
//! assert_eq!(server.url(), format!("redis://127.0.0.1:{}", server.port()));
//! assert_eq!(server.query(["CONFIG", "GET", "maxmemory"]), "maxmemory\n1048576");
//! ```
//!
//! A server is looked for in `$REAL_SERVERS_DIR/<name>/bin`, in `target/servers/<name>/bin` and on
//! `PATH`, where `<name>` is [`Kind::name`]. `cargo xtask test` installs those that are missing.
//!
//! This is test support: a server that is installed but does not start is a panic, with its log.

mod binary;
mod certificate;
mod install;
mod process;
mod server;

pub use binary::ServerBinary;
pub use certificate::self_signed;
pub use install::{Install, Kind, in_ci, target_dir, with_modules};
pub use process::{Process, free_port};
pub use server::{Builder, RealServer};
