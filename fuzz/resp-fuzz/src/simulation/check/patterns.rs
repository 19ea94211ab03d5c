//! The promises of `resp_client::patterns`. Scripts are slow, so a run checks at most one pattern.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::{join_all, try_join, try_join_all};
use resp_client::patterns::{self, CacheAside, Job, Lock, Queue, RateLimiter, replace_hash};
use tokio::time::{sleep, sleep_until};

use super::{Check, END, Verdict, ensure};
use crate::simulation::millis;
use crate::simulation::mishap::Kind;
use crate::simulation::outcome::Violation;

/// One time that the lock was held.
#[derive(Debug)]
struct Tenure {
    asked: Duration,
    granted: Duration,
    ended: Duration,
    token: u64,
}

impl Check<'_> {
    pub(super) async fn use_a_pattern(&self) -> Verdict {
        match self.random(400).u8(..10) {
            0 => self.take_turns().await,
            1 => self.limit_a_rate().await,
            2 => self.cache_aside().await,
            3 => self.work_off_a_queue().await,
            4 => self.replace_a_hash().await,
            _ => Ok(()),
        }
    }

    /// Whether the nodes may have lost a write that they had acknowledged.
    fn may_lose_writes(&self) -> bool {
        use Kind::*;
        self.may_hide_keys()
            || self.meets(|it| matches!(it, Freeze | Restart | Partition | HoldReplication))
    }

    /// The result of a call, which may be an error only until all has recovered.
    async fn attempt<T>(
        &self,
        name: &'static str,
        call: impl IntoFuture<Output = resp_client::Result<T>>,
    ) -> Verdict<Option<T>> {
        let start = self.now();
        match call.await {
            Ok(output) => Ok(Some(output)),
            Err(error) => self.complain(&mut self.begin(name), start, &error).map(|()| None),
        }
    }

    async fn take_turns(&self) -> Verdict {
        let lock = Lock::new(&self.redis, "{a}lock").ttl(millis(3000));
        let contend = async |rival: u64| {
            let (mut random, mut tenures) = (self.random(410 + rival), Vec::new());
            while self.now() < END {
                self.rest(&mut random, 2).await;
                let asked = self.now();
                let acquired = self.attempt("A lock", lock.acquire(millis(500))).await?;
                let Some(guard) = acquired.flatten() else { continue };
                let (granted, token) = (self.now(), guard.fencing_token());
                let is_kept = guard.while_held(sleep(millis(random.u64(..4000)))).await.is_some();
                let tenure = Tenure { asked, granted, ended: self.now(), token };
                ensure(
                    is_kept || asked < self.recovered_at(),
                    "a lock is lost for no reason",
                    || format!("{tenure:?}"),
                )?;
                tenures.push(tenure);
                if random.bool() {
                    self.attempt("A release", guard.release()).await?;
                }
            }
            Ok::<_, Violation>(tenures)
        };
        let tenures =
            Vec::from_iter(try_join_all((0..3).map(contend)).await?.into_iter().flatten());
        for (one, other) in tenures.iter().flat_map(|one| tenures.iter().map(move |it| (one, it))) {
            let story = || format!("{one:?}\n{other:?}");
            let is_later = one.granted < other.asked;
            ensure(!is_later || one.token < other.token, "a fencing token does not grow", story)?;
            let overlaps =
                one.granted < other.granted && other.granted < one.ended.min(other.ended);
            ensure(!overlaps || self.may_lose_writes(), "a lock has two owners", story)?;
        }
        Ok(())
    }

    async fn limit_a_rate(&self) -> Verdict {
        const LIMIT: usize = 3;
        let (window, mut random, mut allowed) = (millis(2500), self.random(420), Vec::new());
        let limiter = RateLimiter::new(&self.redis, LIMIT as u32, window);
        let check = async || {
            let start = self.now();
            let verdict = self.attempt("A rate limit", limiter.check("{b}limit")).await?;
            Ok::<_, Violation>(verdict.map(|verdict| (start, self.now(), verdict)))
        };
        while self.now() < END {
            self.rest(&mut random, 2).await;
            let burst = try_join_all((0..random.u8(1..5)).map(|_| check())).await?;
            let mut checks = Vec::from_iter(burst.into_iter().flatten());
            if let Some(&(start, _, patterns::Verdict::Denied { retry_after })) = checks.last()
                && start > self.recovered_at()
            {
                sleep(retry_after).await;
                checks.extend(check().await?);
                let is_allowed = checks.last().is_some_and(|it| it.2.is_allowed());
                ensure(is_allowed, "a retry is denied at the time given", || {
                    format!("{checks:?}")
                })?;
            }
            allowed.extend(checks.into_iter().filter(|it| it.2.is_allowed()));
        }
        let within = |from| allowed.iter().filter(move |it| it.0 >= from && it.1 < from + window);
        let excess = allowed.iter().find(|it| within(it.0).count() > LIMIT);
        ensure(excess.is_none() || self.may_lose_writes(), "a rate limit is exceeded", || {
            format!("in the window from {excess:?}")
        })
    }

    async fn cache_aside(&self) -> Verdict {
        let (cache, key) = (CacheAside::new(&self.redis, millis(600_000)), "{c}cached");
        // The database's version, the last one whose invalidation has succeeded, and the loads.
        let (version, announced, loads) = (Cell::new(0_u32), Cell::new(0), Cell::new(0));
        let read = async |load_time: Duration| {
            let (start, oldest) = (self.now(), announced.get());
            let load = async {
                let loaded = version.get();
                loads.set(loads.get() + 1);
                sleep(load_time).await;
                Ok(Some(loaded))
            };
            let value = self.attempt("A cached read", cache.get_or_load(key, load)).await?;
            Ok::<_, Violation>(value.filter(|it| *it < Some(oldest)).map(|it| (start, it, oldest)))
        };
        let write = async || {
            let new = version.replace(version.get() + 1) + 1;
            let done = self.attempt("An invalidation", cache.invalidate(key)).await?;
            Ok::<_, Violation>(done.map(|()| announced.set(new)))
        };
        let go_on = async |is_writer: bool| {
            let (mut random, mut stale) = (self.random(430 + u64::from(is_writer)), None);
            while self.now() < END {
                self.rest(&mut random, 2).await;
                if is_writer {
                    sleep(millis(random.u64(..300))).await;
                    write().await?;
                }
                stale = stale.or(read(millis(random.u64(..300))).await?);
            }
            Ok::<_, Violation>(stale)
        };
        let stale = try_join_all([true, false].map(go_on)).await?.into_iter().flatten().next();
        ensure(
            stale.is_none() || self.may_lose_writes(),
            "an invalidated value is served",
            || format!("the read's start, its version and the oldest allowed: {stale:?}"),
        )?;
        write().await?;
        loads.set(0);
        join_all((0..4).map(|_| read(millis(50)))).await;
        ensure(loads.get() == 1, "a hot key has several loaders", || format!("{}", loads.get()))
    }

    async fn work_off_a_queue(&self) -> Verdict {
        let queue = Queue::new(&self.redis, "{d}jobs").concurrency(2).lease(millis(2000));
        let (queue, done) = (queue.retry_delay(millis(50)), RefCell::new(BTreeMap::new()));
        let push = async {
            let (mut random, mut pushed) = (self.random(440), Vec::new());
            for job in 0_u64.. {
                let (start, delay) = (self.now(), millis(random.u64(..2) * 300));
                if start > self.recovered_at() + millis(1000) {
                    break;
                }
                let id = match delay {
                    Duration::ZERO => self.attempt("A push", queue.push(&job)).await?,
                    _ => self.attempt("A push", queue.push_in(&job, delay)).await?,
                };
                pushed.extend(id.map(|id| (job, id, start + delay)));
                self.rest(&mut random, 2).await;
            }
            Ok(pushed)
        };
        let handle = |job: Job<u64>| {
            let (done, start) = (&done, self.now());
            async move {
                sleep(millis(job.data % 4 * 50)).await;
                if job.data.is_multiple_of(3) && job.deliveries == 1 {
                    return Err("not yet");
                }
                done.borrow_mut().entry(job.data).or_insert(start);
                Ok(())
            }
        };
        let work = async {
            let ended =
                queue.work(sleep_until(self.stage.trace.start + END + millis(2000)), handle).await;
            ended.map_err(|error| Violation::new("a queue's worker ends", error))
        };
        let (pushed, ()) = try_join(push, work).await?;
        let dead =
            self.attempt("Dead letters", queue.dead_letters(1000)).await?.unwrap_or_default();
        let dead = BTreeSet::from_iter(dead.into_iter().map(|letter| letter.id));
        for (job, id, due) in pushed {
            let (started, story) =
                (done.borrow().get(&job).copied(), || format!("job {job}, due at {due:?}"));
            let is_excused =
                due < self.recovered_at() && (dead.contains(&id) || self.may_lose_writes());
            ensure(started.is_some() || is_excused, "a job is lost", story)?;
            ensure(started.is_none_or(|started| started >= due), "a job starts early", story)?;
        }
        Ok(())
    }

    async fn replace_a_hash(&self) -> Verdict {
        let (key, mut random) = ("{a}record", self.random(450));
        let record = |version: u32| BTreeMap::from_iter((version % 3..4).map(|it| (it, version)));
        for version in (0..).take_while(|_| self.now() < END) {
            self.rest(&mut random, 1).await;
            self.attempt("A replacement", self.redis.run(replace_hash(key, record(version))))
                .await?;
            let read =
                self.attempt("HGETALL", self.redis.hgetall::<BTreeMap<u32, u32>>(key)).await?;
            let is_whole = read.iter().all(|it| it.values().all(|version| *it == record(*version)));
            ensure(is_whole, "a hash mixes two versions", || format!("{read:?}"))?;
        }
        Ok(())
    }
}
