//! A lock with renewal, a fencing token, and a signal when it is lost.
//!
//! It is one hash, with the fields `owner`, `until` and `token`. That outlives its owner by a
//! minute, so that tokens still grow if the server's clock steps back.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;

use super::hold::Hold;
use super::{LONGEST_POLL, keepable, unique_id};
use crate::declare::Millis;
use crate::environment::unless;
use crate::recovery::backoff;
use crate::types::Wait;
use crate::{Client, Command, Result, Script, cmd};

/// It may run twice: the same owner is granted the lock again.
static ACQUIRE: Script = Script::new(concat!(
    now!(),
    "local lock = redis.call('HMGET', KEYS[1], 'owner', 'until', 'token')
     if lock[1] and lock[1] ~= ARGV[1] and tonumber(lock[2]) > now then return false end
     local token = math.max(now, (tonumber(lock[3]) or 0) + 1)
     redis.call('HSET', KEYS[1],
         'owner', ARGV[1], 'until', digits(now + ARGV[2] * 1000), 'token', digits(token))
     redis.call('PEXPIRE', KEYS[1], digits(ARGV[2] + 60000))
     return token"
));
static RENEW: Script = Script::new(concat!(
    now!(),
    "local lock = redis.call('HMGET', KEYS[1], 'owner', 'until')
     if lock[1] ~= ARGV[1] or tonumber(lock[2]) <= now then return false end
     redis.call('HSET', KEYS[1], 'until', digits(now + ARGV[2] * 1000))
     return redis.call('PEXPIRE', KEYS[1], digits(ARGV[2] + 60000))"
));
static RELEASE: Script = Script::new(
    "if redis.call('HGET', KEYS[1], 'owner') ~= ARGV[1] then return false end
     redis.call('HSET', KEYS[1], 'until', 0)
     return redis.call('PEXPIRE', KEYS[1], 60000)",
);

/// A lock that processes share by its key. It is not reentrant, and waiters have no order.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// # async fn write_report(_token: u64) {}
/// use resp_client::patterns::Lock;
///
/// let lock = Lock::new(&redis, "lock:report");
/// if let Some(guard) = lock.try_acquire().await? {
///     assert!(lock.try_acquire().await?.is_none());
///     let finished = guard.while_held(write_report(guard.fencing_token())).await;
///     assert!(finished.is_some());
///     guard.release().await?;
/// }
/// # Ok(()) }
/// ```
///
/// # In a failover
///
/// A new primary that lacks the lock grants it to a second owner. The first learns of that when a
/// renewal reaches the new primary, or when none has succeeded for a whole [`ttl`](Self::ttl). An
/// owner whose process is paused learns late too.
///
/// Where two owners would corrupt data, have the store that holds the data turn away any
/// write whose [fencing token](LockGuard::fencing_token) is lower than one that it has seen.
#[derive(Clone)]
#[must_use]
pub struct Lock {
    redis: Client,
    key: Bytes,
    ttl: Duration,
}

impl Lock {
    /// The lock at this key. It sends nothing yet.
    pub fn new(redis: &Client, key: impl AsRef<[u8]>) -> Self {
        let key = Bytes::copy_from_slice(key.as_ref());
        Self { redis: redis.clone(), key, ttl: Duration::from_secs(30) }
    }

    /// How long it stays locked after its owner has died. The default is 30 seconds.
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { ttl: keepable(ttl), ..self }
    }

    /// Takes it, unless someone else has it.
    ///
    /// # Errors
    ///
    /// If the server does not answer within the client's timeout, or half the `ttl` if that is less.
    pub async fn try_acquire(&self) -> Result<Option<LockGuard>> {
        let Self { redis, key, ttl } = self;
        let (owner, shared) = (&unique_id(redis), redis.shared());
        let mut hold = Hold::new(redis, Some(cmd::eval(&RELEASE, key, owner).into_cmd()));
        let (asked, patience) = (shared.env.now(), shared.settings.timeout.min(*ttl / 2));
        let acquire = redis.eval(&ACQUIRE, key, (owner, Millis(*ttl)));
        let Some(token) = acquire.idempotent().timeout(patience).await? else {
            hold.release = None;
            return Ok(None);
        };
        hold.keep(asked, *ttl, cmd::eval(&RENEW, key, (owner, Millis(*ttl))));
        Ok(Some(LockGuard { hold, token }))
    }

    /// Takes it, or gives `None` if others have had it for all of `wait`.
    ///
    /// # Errors
    ///
    /// As [`try_acquire`](Self::try_acquire).
    pub async fn acquire(&self, wait: impl Into<Wait>) -> Result<Option<LockGuard>> {
        let env = &self.redis.shared().env;
        let (deadline, mut attempts) = (env.deadline(wait.into().duration()), 0_u32);
        loop {
            let guard = self.try_acquire().await?;
            if guard.is_some() || env.time_left(deadline).is_zero() {
                return Ok(guard);
            }
            attempts = attempts.saturating_add(1);
            env.back_off(backoff(attempts, LONGEST_POLL).min(env.time_left(deadline))).await;
        }
    }
}

/// A [`Lock`] that is held, and renewed in the background. Dropping it sends the release once,
/// without waiting. If that does not arrive, as when the program ends, the lock ends with its time
/// to live. [`release`](Self::release) makes sure.
#[must_use = "dropping it releases the lock"]
pub struct LockGuard {
    hold: Hold,
    token: u64,
}

impl LockGuard {
    /// A number that is higher than that of any earlier owner. It is at least the server's time in
    /// microseconds, so that also holds after a failover or a restart has lost the lock, as long as
    /// the servers' clocks differ by less than the failover takes.
    pub fn fencing_token(&self) -> u64 {
        self.token
    }

    /// False for good once a renewal was refused, or none has succeeded within the time to live.
    pub fn is_held(&self) -> bool {
        self.hold.is_held()
    }

    /// Ends as soon as [`is_held`](Self::is_held) turns false.
    pub async fn lost(&self) {
        self.hold.lost().await;
    }

    /// The output of `work`. If the lock is lost first, `work` is dropped and this gives `None`.
    pub async fn while_held<T>(&self, work: impl IntoFuture<Output = T>) -> Option<T> {
        let mut work = std::pin::pin!(work.into_future());
        // After a pause of the process both may be ready, and then the work must not go on.
        let checked = std::future::poll_fn(|cx| match self.is_held() {
            true => work.as_mut().poll(cx).map(Some),
            false => None.into(),
        });
        unless(self.lost(), checked).await.flatten()
    }

    /// Gives it up, and says whether it was held until now.
    ///
    /// # Errors
    ///
    /// If the server cannot be told. The lock then ends with its time to live.
    pub async fn release(mut self) -> Result<bool> {
        let was_held = self.is_held();
        let Some(release) = self.hold.release.clone() else { return Ok(false) };
        let was_owner = self.hold.redis().run(release).idempotent().await?;
        self.hold.release = None;
        Ok(was_held && was_owner)
    }
}

impl fmt::Debug for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lock").field("ttl", &self.ttl).finish_non_exhaustive()
    }
}

impl fmt::Debug for LockGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LockGuard").field("token", &self.token).finish_non_exhaustive()
    }
}
