//! Working off a queue.
//!
//! A worker takes a job with a script, and waits with a plain `XREAD`, which takes nothing. So a
//! wait can be dropped at any time, and a stop strands no job.

use std::fmt::Display;
use std::future::pending;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::{join_all, select};
use tokio::sync::{Mutex, Notify};

use super::{Job, Queue, parse_job, scripts};
use crate::declare::Millis;
use crate::environment::unless;
use crate::patterns::hold::Hold;
use crate::recovery::{Failure, backoff};
use crate::types::StreamId;
use crate::{Error, ErrorKind, FromReply, Result, cmd};

/// How often an idle worker looks for jobs that have come due, or whose worker has died.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(3600);
/// How a server says that the key or the user's rights are wrong. Redis 6.2 wraps every error
/// within a script in words of its own, so the code alone does not tell.
const LASTING: [&str; 4] = ["WRONGTYPE", "NOPERM", "permissions", "user executing the script"];

/// The stream entry and its count of deliveries; the job's ID, its own count, and its JSON.
type Taken = (StreamId, u64, String, u64, Bytes);

#[derive(Default)]
struct Stop {
    is_set: AtomicBool,
    signal: Notify,
}

impl Stop {
    fn set(&self) {
        self.is_set.store(true, Ordering::Relaxed);
        self.signal.notify_waiters();
    }

    fn is_set(&self) -> bool {
        self.is_set.load(Ordering::Relaxed)
    }

    async fn wait(&self) {
        let signal = self.signal.notified();
        if !self.is_set() {
            signal.await;
        }
    }
}

impl<T: FromReply> Queue<T> {
    /// Gives jobs to `handler` until `stop` ends, and then finishes those that it has asked for.
    ///
    /// It goes on through outages and failovers. If this future is dropped or `handler` panics,
    /// the running jobs go to other workers once their [`lease`](Self::lease) has ended.
    ///
    /// # Errors
    ///
    /// One that no wait can mend, such as a closed client or a key of another type.
    pub async fn work<E: Display, F: Future<Output = Result<(), E>>>(
        &self,
        stop: impl IntoFuture,
        handler: impl Fn(Job<T>) -> F,
    ) -> Result<()> {
        let (signal, stop) = (stop.into_future(), Stop::default());
        let relay = async {
            signal.await;
            stop.set();
            pending().await
        };
        let idle = Mutex::default();
        let workers = (0..self.policy.concurrency).map(|_| self.work_alone(&stop, &idle, &handler));
        let (results, _) =
            select(pin!(relay), join_all(Vec::from_iter(workers))).await.factor_first();
        results.into_iter().collect()
    }

    async fn work_alone<E: Display, F: Future<Output = Result<(), E>>>(
        &self,
        stop: &Stop,
        idle: &Mutex<()>,
        handler: &impl Fn(Job<T>) -> F,
    ) -> Result<()> {
        let mut failures = 0;
        while !stop.is_set() {
            let step = match self.next_job(stop, idle).await {
                Ok(Some((taken, asked))) => self.run(taken, asked, handler).await,
                no_job => no_job.map(drop),
            };
            match step {
                Ok(()) => failures = 0,
                Err(error) if is_lasting(&error) => {
                    stop.set();
                    return Err(error);
                }
                Err(error) => {
                    _ = unless(stop.wait(), self.pause_after(&error, &mut failures)).await
                }
            }
        }
        Ok(())
    }

    async fn pause_after(&self, error: &Error, failures: &mut u32) {
        tracing::warn!(kind = ?error.kind(), code = error.code(), "a queue's worker will try again");
        let shared = self.redis.shared();
        *failures = failures.saturating_add(1);
        shared.env.back_off(backoff(*failures, shared.settings.max_backoff)).await;
    }

    /// With the time at which it was asked for. `None` after a stop.
    ///
    /// Of the workers that find nothing, only the one that holds `idle` goes on looking. So an empty
    /// queue costs one connection, however many there are.
    async fn next_job(&self, stop: &Stop, idle: &Mutex<()>) -> Result<Option<(Taken, Instant)>> {
        let (redis, keys, mut turn) = (&self.redis, (&self.ready, &self.delayed), None);
        while !stop.is_set() {
            let asked = redis.shared().env.now();
            let take = redis.eval(&scripts::TAKE, keys, Millis(self.policy.lease));
            let (taken, until_due, last): (Option<Taken>, Option<u64>, StreamId) = take.await?;
            if let Some(taken) = taken {
                return Ok(Some((taken, asked)));
            }
            turn = turn.or_else(|| idle.try_lock().ok());
            if turn.is_none() {
                turn = Some(idle.lock().await);
                continue;
            }
            let wait = until_due.map_or(LONGEST_WAIT, Duration::from_micros);
            let wait = wait.min(LONGEST_WAIT).min(self.policy.lease);
            let news = redis.xread::<(), ()>([(&self.ready, last)]).count(1).block(wait);
            unless(stop.wait(), news.into_future()).await.transpose()?;
        }
        Ok(None)
    }

    async fn run<E: Display, F: Future<Output = Result<(), E>>>(
        &self,
        (entry, count, id, deliveries, text): Taken,
        asked: Instant,
        handler: &impl Fn(Job<T>) -> F,
    ) -> Result<()> {
        let (redis, policy) = (&self.redis, self.policy);
        let mut hold = Hold::new(redis, None);
        hold.keep_until_refused(
            asked,
            policy.lease,
            cmd::eval(&scripts::RENEW, &self.ready, (entry, count)),
        );

        let outcome = if deliveries > policy.max_deliveries {
            Err("its worker died or lost its connection".into())
        } else {
            let started =
                parse_job(&text).map(|data| handler(Job { id: id.clone(), deliveries, data }));
            match started {
                Ok(running) => running.await.map_err(|error| error.to_string()),
                Err(unfit) => Err(unfit.to_string()),
            }
        };
        let job = (entry, count, &id, deliveries.min(policy.max_deliveries), &text);
        let settle = match outcome {
            Ok(()) => redis.eval(&scripts::FINISH, &self.ready, entry),
            Err(reason) if deliveries >= policy.max_deliveries => {
                redis.eval(&scripts::GIVE_UP, (&self.ready, &self.dead), (job, reason))
            }
            Err(_) => {
                let doubled = policy.retry_delay.saturating_mul(1 << (deliveries - 1).min(30));
                let delay = doubled.min(LONGEST_RETRY_DELAY.max(policy.retry_delay));
                redis.eval(&scripts::RETRY, (&self.ready, &self.delayed), (job, Millis(delay)))
            }
        };
        // Were this given up at once, a job that has succeeded would run again.
        let (env, mut failures) = (&redis.shared().env, 0);
        let deadline = env.deadline(policy.lease);
        loop {
            match settle.clone().idempotent().await {
                Err(error) if !is_lasting(&error) && env.now() < deadline => {
                    self.pause_after(&error, &mut failures).await;
                }
                settled => return settled,
            }
        }
    }
}

/// Whether no wait can mend it.
fn is_lasting(error: &Error) -> bool {
    match error.kind() {
        ErrorKind::Server => LASTING.iter().any(|words| error.message().contains(words)),
        _ => Failure::of_error(error) == Failure::Final,
    }
}
