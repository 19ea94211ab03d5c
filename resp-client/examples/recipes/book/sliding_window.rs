//! A rate limit with a sliding window: no span of that length has more than the limit.

use std::time::Duration;

use futures_util::future::try_join_all;
use resp_client::patterns::RateLimiter;
use resp_client::{Client, Result};

pub async fn demo(redis: &Client, prefix: &str) -> Result<String> {
    let (limiter, key) =
        (RateLimiter::new(redis, 10, Duration::from_secs(60)), &format!("{prefix}ada"));
    let verdicts = try_join_all((0..50).map(|_| limiter.check(key))).await?;
    assert_eq!(verdicts.iter().filter(|verdict| verdict.is_allowed()).count(), 10);
    let last = limiter.check(key).await?;
    Ok(format!("of 50 requests at once, exactly 10 got through; the next was told {last:?}"))
}
