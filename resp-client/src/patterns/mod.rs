//! Common jobs for Redis, done with care for retries, cancellations and failovers.
//!
//! Each works on one server, with sentinels and in a cluster, on Redis 6.2 and later. Each says what
//! a failover can do to it: Redis replicates after it has answered, so a replica that takes over
//! may lack the last writes. Times are the server's, so the clocks of clients need not agree.
//!
//! | For | Use |
//! | --- | --- |
//! | One worker at a time | [`Lock`] |
//! | At most so many requests in a time | [`RateLimiter`] |
//! | Values that are costly to load | `CacheAside`, with the feature `json` |
//! | Jobs that must get done | `Queue`, with the feature `json` |
//! | Saving a struct whole | [`replace_hash`] |

/// Lua that sets `now` to the server's time in microseconds, and defines `digits`. Some servers
/// would spell so large a number with an exponent.
macro_rules! now {
    () => {
        "local time = redis.call('TIME')
         local now = time[1] * 1000000 + time[2]
         local function digits(number) return string.format('%.0f', number) end
        "
    };
}

#[cfg(feature = "json")]
mod cache_aside;
mod hash;
mod hold;
#[cfg(feature = "bloom")]
mod known_keys;
mod lock;
#[cfg(feature = "json")]
mod queue;
mod rate_limiter;

use std::time::Duration;

#[cfg(feature = "json")]
pub use self::cache_aside::CacheAside;
pub use self::hash::replace_hash;
#[cfg(feature = "bloom")]
pub use self::known_keys::KnownKeys;
pub use self::lock::{Lock, LockGuard};
#[cfg(feature = "json")]
pub use self::queue::{Backlog, DeadLetter, Job, Queue};
pub use self::rate_limiter::{RateLimiter, Verdict};
use crate::Client;
use crate::request::FOREVER;

/// The longest pause between two looks at something that another client holds.
const LONGEST_POLL: Duration = Duration::from_millis(100);

/// Tells one owner, request or job from all others.
fn unique_id(redis: &Client) -> String {
    format!("{:032x}", redis.shared().env.random().u128(..))
}

/// Within what a server can keep time to, and what Lua's numbers hold exactly.
fn keepable(time: Duration) -> Duration {
    time.clamp(Duration::from_millis(1), FOREVER)
}
