//! The client on a network in memory and a paused clock, where every time is exact.

#![expect(clippy::unwrap_used, reason = "a helper that fails is a test that fails")]

mod addresses;
mod network;
mod recovery;
mod replay;
mod time_limits;

use std::time::Duration;

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}
