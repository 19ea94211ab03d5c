//! The server as its users meet it: through the public interface, sockets and the program.

mod append_only;
mod command_table;
mod control;
mod debug;
mod deployment;
mod effects;
mod insight;
mod limits;
mod monitor;
mod newer_types;
mod profiles;
#[cfg(all(unix, feature = "cli"))]
mod program;
mod refusals;
mod scripts;
mod settings;
mod snapshots;
mod support;
#[cfg(feature = "tls")]
mod tls;
mod tools;
mod transports;
mod users;
