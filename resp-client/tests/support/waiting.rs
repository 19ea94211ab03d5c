//! Waiting for what other processes do in their own time.

#![allow(dead_code, reason = "each test target uses a part of it")]

use std::time::{Duration, Instant};

/// Only a fault takes this long, however busy the machine is.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `condition` holds, and gives the time at which it was seen to.
pub async fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) -> Instant {
    let start = Instant::now();
    while !condition().await {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    Instant::now()
}

/// The limit for what the client should do at once, or within a few short heartbeats. It is well
/// below [`PATIENCE`], so a call that only ends with its timeout exceeds it.
pub const PROMPT: Duration = Duration::from_secs(20);

/// Awaits `work`, and fails the test if that takes longer than [`PROMPT`].
pub async fn promptly<T>(what: &str, work: impl IntoFuture<Output = T>) -> T {
    let result = tokio::time::timeout(PROMPT, work).await;
    result.unwrap_or_else(|_| panic!("waited in vain until {what}"))
}

/// As [`until`], within [`PROMPT`].
pub async fn soon(what: &str, condition: impl AsyncFnMut() -> bool) {
    promptly(what, until(what, condition)).await;
}
