//! A rate limit with a sliding window, kept as a sorted set of the allowed requests by their times.

use std::time::Duration;

use super::{keepable, unique_id};
use crate::declare::Millis;
use crate::{Arg, Client, Result, Script};

/// It may run twice: a request that it has counted is allowed again.
static CHECK: Script = Script::new(concat!(
    now!(),
    "local limit, window, request = tonumber(ARGV[1]), ARGV[2] * 1000, ARGV[3]
     redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', digits(now - window))
     local count = redis.call('ZCARD', KEYS[1])
     if redis.call('ZSCORE', KEYS[1], request) then return {1, math.max(limit - count, 0)} end
     if count >= limit then
         local place = digits(count - limit)
         local next_to_leave = redis.call('ZRANGE', KEYS[1], place, place, 'WITHSCORES')[2]
         return {0, (next_to_leave or now) + window - now}
     end
     redis.call('ZADD', KEYS[1], digits(now), request)
     redis.call('PEXPIRE', KEYS[1], digits(ARGV[2] + 1))
     return {1, limit - count - 1}"
));

/// Allows each key so many requests in any span of one window's length, and says when to retry.
///
/// A key takes memory for each request that was allowed within the last window.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// use std::time::Duration;
///
/// use resp_client::patterns::{RateLimiter, Verdict};
///
/// let limiter = RateLimiter::new(&redis, 1, Duration::from_secs(60));
/// assert_eq!(limiter.check("logins:ada").await?, Verdict::Allowed { remaining: 0 });
/// let Verdict::Denied { retry_after } = limiter.check("logins:ada").await? else { panic!() };
/// assert!(retry_after <= Duration::from_secs(60));
/// # Ok(()) }
/// ```
///
/// # In a failover
///
/// The requests that the new primary lacks are not counted, so as many more get through.
#[derive(Clone, Debug)]
pub struct RateLimiter {
    redis: Client,
    limit: u32,
    window: Duration,
}

/// What a [`RateLimiter`] has decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "a request that is denied must not go on"]
pub enum Verdict {
    /// The request may go on, and is counted.
    Allowed {
        /// How many more would be allowed right now.
        remaining: u32,
    },
    /// It may not, and is not counted.
    Denied {
        /// When there is next room for one, as for the HTTP header `Retry-After`.
        retry_after: Duration,
    },
}

impl Verdict {
    /// Whether the request may go on.
    pub fn is_allowed(self) -> bool {
        matches!(self, Self::Allowed { .. })
    }
}

impl RateLimiter {
    /// For `limit` requests in each `window`.
    pub fn new(redis: &Client, limit: u32, window: Duration) -> Self {
        Self { redis: redis.clone(), limit, window: keepable(window) }
    }

    /// Decides on one request. It is counted once, even if the client has to ask again.
    ///
    /// # Errors
    ///
    /// If the server cannot be asked. Whether to let the request through is then your choice.
    pub fn check(&self, key: impl Arg) -> impl Future<Output = Result<Verdict>> + Send {
        let arguments = (self.limit, Millis(self.window), unique_id(&self.redis));
        let check = self.redis.eval::<(bool, u64)>(&CHECK, key, arguments).idempotent();
        async {
            Ok(match check.await? {
                (true, remaining) => Verdict::Allowed { remaining: remaining as u32 },
                (false, micros) => Verdict::Denied { retry_after: Duration::from_micros(micros) },
            })
        }
    }
}
