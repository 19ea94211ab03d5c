//! A lock, with a fencing token for the store that it guards.

use std::cell::Cell;

use futures_util::future::try_join_all;
use resp_client::patterns::Lock;
use resp_client::types::Wait;
use resp_client::{Client, Result};

pub async fn demo(redis: &Client, prefix: &str) -> Result<String> {
    let (lock, last_token) = (Lock::new(redis, format!("{prefix}lock")), Cell::new(0));
    let take_a_turn = async || {
        let guard = lock.acquire(Wait::FOREVER).await?.expect("it waits for ever");
        // A real store would refuse a write with a lower token than it has seen.
        let write = async { last_token.replace(guard.fencing_token()) < guard.fencing_token() };
        assert_eq!(guard.while_held(write).await, Some(true));
        guard.release().await
    };
    try_join_all((0..20).map(|_| take_a_turn())).await?;
    Ok("20 rivals took turns, each with a higher token than the last".into())
}
