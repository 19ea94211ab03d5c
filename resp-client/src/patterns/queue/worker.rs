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
use tokio::sync::Notify;

use super::{Job, Queue, parse_job, scripts};
use crate::declare::Millis;
use crate::environment::unless;
use crate::patterns::hold::Hold;
use crate::recovery::{Failure, backoff};
use crate::types::StreamId;
use crate::{FromReply, Result, cmd};

/// How often an idle worker looks for jobs that have come due, or whose worker has died.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(3600);
/// So many errors in a row that no wait can mend end a worker. One may be the last gasp of a failover.
const FINAL_ERRORS: u32 = 3;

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
    /// Gives jobs to `handler` until `stop` ends, and then lets those that are running finish.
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
        let workers = (0..self.policy.concurrency).map(|_| self.work_alone(&stop, &handler));
        let (results, _) =
            select(pin!(relay), join_all(Vec::from_iter(workers))).await.factor_first();
        results.into_iter().collect()
    }

    async fn work_alone<E: Display, F: Future<Output = Result<(), E>>>(
        &self,
        stop: &Stop,
        handler: &impl Fn(Job<T>) -> F,
    ) -> Result<()> {
        let (shared, mut failures, mut final_errors) = (self.redis.shared(), 0_u32, 0);
        while !stop.is_set() {
            let Err(error) = self.step(stop, handler).await else {
                (failures, final_errors) = (0, 0);
                continue;
            };
            let is_final = Failure::of_error(&error) == Failure::Final;
            (failures, final_errors) =
                (failures.saturating_add(1), if is_final { final_errors + 1 } else { 0 });
            if final_errors == FINAL_ERRORS {
                stop.set();
                return Err(error);
            }
            tracing::warn!(kind = ?error.kind(), code = error.code(), "a queue's worker will try again");
            unless(
                stop.wait(),
                shared.env.back_off(backoff(failures, shared.settings.max_backoff)),
            )
            .await;
        }
        Ok(())
    }

    /// Runs one job, or waits for one.
    async fn step<E: Display, F: Future<Output = Result<(), E>>>(
        &self,
        stop: &Stop,
        handler: &impl Fn(Job<T>) -> F,
    ) -> Result<()> {
        let (redis, asked) = (&self.redis, self.redis.shared().env.now());
        let take =
            redis.eval(&scripts::TAKE, (&self.ready, &self.delayed), Millis(self.policy.lease));
        let (taken, until_due, last): (Option<Taken>, Option<u64>, StreamId) = take.await?;
        if let Some(taken) = taken {
            return self.run(taken, asked, handler).await;
        }
        let wait = until_due.map_or(LONGEST_WAIT, Duration::from_micros);
        let wait = wait.min(LONGEST_WAIT).min(self.policy.lease);
        let news = redis.xread::<(), ()>([(&self.ready, last)]).count(1).block(wait);
        unless(stop.wait(), news.into_future()).await.transpose().map(drop)
    }

    async fn run<E: Display, F: Future<Output = Result<(), E>>>(
        &self,
        (entry, count, id, deliveries, text): Taken,
        asked: Instant,
        handler: &impl Fn(Job<T>) -> F,
    ) -> Result<()> {
        let (redis, policy) = (&self.redis, self.policy);
        let mut hold = Hold::new(redis, None);
        hold.keep(asked, policy.lease, cmd::eval(&scripts::RENEW, &self.ready, (entry, count)));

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
        settle.idempotent().await
    }
}
