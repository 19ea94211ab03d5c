//! Cache-aside, with one loader for a hot key.
//!
//! An entry is one string: JSON, nothing for a remembered miss, or the mark of the caller who is
//! loading it. A loader stores only over its own mark. So deleting the key also stops a load that
//! may have read the old value.

use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;

use super::hold::Hold;
#[cfg(feature = "bloom")]
use super::known_keys::KnownKeys;
use super::{LONGEST_POLL, keepable, unique_id};
use crate::declare::Millis;
use crate::recovery::backoff;
use crate::{Arg, Client, Command, Error, FromReply, Json, Result, Script, cmd};

/// No JSON starts like this.
const LOADING: &str = "loading ";

/// It must not run twice: a late copy could put the mark back after an invalidation.
static CLAIM: Script = Script::new(
    "local entry = redis.call('GET', KEYS[1])
     if entry and entry ~= ARGV[3] then return entry end
     redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])",
);
static SET_IF_MARKED: Script = Script::new(
    "return redis.call('GET', KEYS[1]) == ARGV[1]
         and redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) and 1",
);
static UNMARK: Script =
    Script::new("return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])");

/// Keeps values that are costly to load, as JSON.
///
/// - When many callers miss one key, in however many processes, one loads and the others wait.
/// - Times to live vary by a tenth either way, so entries made together do not expire together.
/// - "There is none" is remembered too, so keys that do not exist spare the database.
/// - A load that an [`invalidate`](Self::invalidate) has overtaken is not kept.
/// - An entry that no longer fits the type, as after a new release, is loaded anew.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// use std::time::Duration;
///
/// use resp_client::patterns::CacheAside;
///
/// async fn price_in_database(_item: &str) -> Result<Option<u32>, Box<dyn std::error::Error>> {
///     Ok(Some(300))
/// }
///
/// let prices = CacheAside::new(&redis, Duration::from_secs(600));
/// assert_eq!(prices.get_or_load("price:tea", price_in_database("tea")).await?, Some(300));
///
/// // After the database has a new price:
/// prices.invalidate("price:tea").await?;
/// # Ok(()) }
/// ```
///
/// # In a failover
///
/// An entry that was just invalidated can come back, until it expires. Two callers may load at once.
#[derive(Clone, Debug)]
#[must_use]
pub struct CacheAside {
    redis: Client,
    ttl: Duration,
    miss_ttl: Duration,
    patience: Duration,
    #[cfg(feature = "bloom")]
    known_keys: Option<KnownKeys>,
}

impl CacheAside {
    /// For entries that are kept for about `ttl`.
    pub fn new(redis: &Client, ttl: Duration) -> Self {
        let (ttl, patience) = (keepable(ttl), Duration::from_secs(10));
        Self {
            redis: redis.clone(),
            ttl,
            miss_ttl: ttl.min(Duration::from_secs(30)),
            patience,
            #[cfg(feature = "bloom")]
            known_keys: None,
        }
    }

    /// How long a miss is remembered. The default is 30 seconds, or the `ttl` if that is less.
    pub fn miss_ttl(self, ttl: Duration) -> Self {
        Self { miss_ttl: keepable(ttl), ..self }
    }

    /// How long a caller waits for another's load before it loads by itself. A loader that has died
    /// is replaced after half of that. The default is 10 seconds.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience: keepable(patience), ..self }
    }

    /// Answers "there is none" for keys that the filter rules out, and neither loads nor stores
    /// anything for them. [`invalidate`](Self::invalidate) adds its key to the filter.
    #[cfg(feature = "bloom")]
    pub fn known_keys(self, known: &KnownKeys) -> Self {
        Self { known_keys: Some(known.clone()), ..self }
    }

    /// The cached value, or else the one that `load` finds. `load` is polled only on a miss.
    ///
    /// # Errors
    ///
    /// Those of `load`, which are not cached, and the client's if the cache cannot be read. If it
    /// only cannot be written, the value is loaded and returned all the same.
    pub async fn get_or_load<T: Serialize + FromReply, E: From<Error>>(
        &self,
        key: impl Arg,
        load: impl IntoFuture<Output = Result<Option<T>, E>>,
    ) -> Result<Option<T>, E> {
        let (redis, env) = (&self.redis, &self.redis.shared().env);
        // A replica may not have seen the last invalidation yet.
        let mut entry = redis.run(cmd::get::<Option<Bytes>>(&key).into_cmd().on_primary()).await?;
        #[cfg(feature = "bloom")]
        if let (None, Some(known)) = (&entry, &self.known_keys)
            && !known.may_exist(&key).await?
        {
            return Ok(None);
        }
        let (mark, lease) = (format!("{LOADING}{}", unique_id(redis)), self.patience / 2);
        let (deadline, mut looks) = (env.deadline(self.patience), 0);
        let mut hold = loop {
            let unfit = match entry.as_deref() {
                Some([]) => return Ok(None),
                Some(text) if !text.starts_with(LOADING.as_bytes()) => {
                    match serde_json::from_slice(text) {
                        Ok(value) => return Ok(Some(value)),
                        Err(_) => Some(text),
                    }
                }
                Some(_) if env.time_left(deadline).is_zero() => return load.await,
                _ => None,
            };
            env.back_off(backoff(looks, LONGEST_POLL)).await;
            let mut hold = Hold::new(redis, Some(cmd::eval(&UNMARK, &key, &mark).into_cmd()));
            let asked = env.now();
            let claim = redis.eval(&CLAIM, &key, (&mark, Millis(lease), unfit.into_iter()));
            // A server that is full or read-only must not take the application down with it.
            let Ok(claimed) = claim.await.inspect_err(warn) else { return load.await };
            (entry, looks) = (claimed, looks + 1);
            if entry.is_none() {
                hold.keep_until_refused(
                    asked,
                    lease,
                    cmd::eval(&SET_IF_MARKED, &key, (&mark, &mark, Millis(lease))),
                );
                break hold;
            }
            hold.release = None;
        };

        let value = load.await?;
        let jitter = 0.9 + env.random().f64() / 5.0;
        let store = match &value {
            Some(value) => {
                let arguments = (&mark, Json(value), Millis(self.ttl.mul_f64(jitter)));
                redis.eval::<bool>(&SET_IF_MARKED, &key, arguments)
            }
            None => {
                redis.eval(&SET_IF_MARKED, &key, (&mark, "", Millis(self.miss_ttl.mul_f64(jitter))))
            }
        };
        if store.idempotent().await.inspect_err(warn).is_ok() {
            hold.release = None;
        }
        Ok(value)
    }

    /// Forgets an entry. Call it after the database has the new value.
    ///
    /// # Errors
    ///
    /// If the server cannot be told, so that the old value may still be served.
    pub fn invalidate(&self, key: impl Arg) -> impl Future<Output = Result<()>> + Send {
        #[cfg(feature = "bloom")]
        let add = self.known_keys.as_ref().map(|known| known.insert(&key));
        let delete = self.redis.del(key).idempotent();
        async {
            #[cfg(feature = "bloom")]
            if let Some(add) = add {
                add.await?;
            }
            delete.await.map(drop)
        }
    }
}

fn warn(error: &Error) {
    tracing::warn!(kind = ?error.kind(), code = error.code(), "cannot write to the cache");
}
