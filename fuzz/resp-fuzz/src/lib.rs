#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod accepted;
mod cause;
mod command;
mod connection;
mod diff;
mod endpoint;
mod error;
mod explain;
mod probe;
mod reply;
mod report;
mod serve;
#[cfg(feature = "simulation")]
pub mod simulation;
mod transport;

pub use accepted::Accepted;
pub use diff::{Diff, Transcript};
pub use endpoint::Target;
pub use error::Error;
pub use explain::Explanation;
pub use probe::Probe;
pub use report::{Finding, Report};
pub use serve::{Event, Serve, Serving, Summary, Surprise};
