//! A job queue on a stream.
//!
//! | Key | Holds |
//! | --- | --- |
//! | the queue's name | A stream of the jobs that are ready or running, which one group reads |
//! | with `:delayed` | A sorted set of those that are due later |
//! | with `:dead` | A stream of those that were given up |
//!
//! A job moves between them only within a script, so it is always in exactly one.

mod scripts;
mod worker;

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use bytes::Bytes;
use resp_codec::Value;
use serde::Serialize;

use super::{keepable, unique_id};
use crate::declare::Millis;
use crate::request::FOREVER;
use crate::topology::companion;
use crate::types::StreamId;
use crate::types::record::record;
use crate::{Client, FromReply, Json, Result, cmd};

/// Jobs of type `T`, which any number of processes push and work off. They are stored as JSON.
///
/// A job is delivered at least once. One whose handler fails is tried again after a pause, and one
/// whose worker dies goes to another. After too many deliveries it becomes a [`DeadLetter`].
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// use resp_client::patterns::{Job, Queue};
///
/// let mails = Queue::<String>::new(&redis, "mails").concurrency(4);
/// mails.push(&"ada@example.com".into()).await?;
///
/// // In a program, this would be `tokio::signal::ctrl_c()`.
/// let stop = tokio::sync::Notify::new();
/// mails.work(stop.notified(), async |job: Job<String>| {
///     println!("mail to {}, delivery {}", job.data, job.deliveries);
///     stop.notify_one();
///     Ok::<(), std::io::Error>(())
/// }).await?;
/// assert_eq!(mails.backlog().await?.queued, 0);
/// # Ok(()) }
/// ```
///
/// # In a failover
///
/// A job that was just pushed can be lost, and one that was just finished can run again. While the
/// queue's slot is moving to another node, jobs can be pushed, but workers wait for the move to end.
#[must_use]
pub struct Queue<T> {
    redis: Client,
    ready: Bytes,
    delayed: Bytes,
    dead: Bytes,
    policy: Policy,
    jobs: PhantomData<fn(T) -> T>,
}

#[derive(Clone, Copy, Debug)]
struct Policy {
    max_deliveries: u64,
    retry_delay: Duration,
    lease: Duration,
    concurrency: usize,
}

/// One delivery of a job.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Job<T> {
    /// What [`Queue::push`] gave. It is the same in each delivery, so a handler can tell a repeat.
    pub id: String,
    /// How often it has been delivered, counting this time.
    pub deliveries: u64,
    /// What was pushed.
    pub data: T,
}

/// A job that was given up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeadLetter {
    /// The job's ID.
    pub id: String,
    /// How often it was delivered.
    pub deliveries: u64,
    /// What was pushed, as JSON.
    pub job: Bytes,
    /// The handler's last error, or what else went wrong.
    pub reason: String,
    entry: StreamId,
}

record!(DeadLetter { id: "id", deliveries: "deliveries", job: "job", reason: "reason"; entry });

/// How many jobs a [`Queue`] has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backlog {
    /// Those that are ready or running.
    pub queued: u64,
    /// Those that wait for their time, or for another try.
    pub delayed: u64,
    /// The dead letters.
    pub dead: u64,
}

/// Settings. They concern only the workers.
impl<T> Queue<T> {
    /// The queue at this key. It has two more keys in the same slot, whose names start with this.
    pub fn new(redis: &Client, name: impl AsRef<[u8]>) -> Self {
        let name = name.as_ref();
        Self {
            redis: redis.clone(),
            ready: Bytes::copy_from_slice(name),
            delayed: companion(name, "delayed").into(),
            dead: companion(name, "dead").into(),
            policy: Policy {
                max_deliveries: 5,
                retry_delay: Duration::from_secs(1),
                lease: Duration::from_secs(30),
                concurrency: 1,
            },
            jobs: PhantomData,
        }
    }

    /// How often a job is delivered before it is given up. The default is 5.
    pub fn max_deliveries(mut self, deliveries: u64) -> Self {
        self.policy.max_deliveries = deliveries.max(1);
        self
    }

    /// The pause after a job's first failure. It doubles with each further one, up to an hour. The
    /// default is 1 second.
    pub fn retry_delay(mut self, delay: Duration) -> Self {
        self.policy.retry_delay = delay.min(FOREVER);
        self
    }

    /// How long a dead worker keeps its job. A live one renews that, so a job may take longer. All
    /// workers should have the same. The default is 30 seconds.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.policy.lease = keepable(lease);
        self
    }

    /// How many jobs one call of [`work`](Self::work) runs at once. The default is 1, and the
    /// most is 65,536.
    pub fn concurrency(mut self, jobs: usize) -> Self {
        self.policy.concurrency = jobs.clamp(1, 1 << 16);
        self
    }
}

impl<T: Serialize> Queue<T> {
    /// Adds a job, and gives its ID.
    ///
    /// # Errors
    ///
    /// The client's, whose [`outcome`](crate::Error::outcome) says whether it may have been added.
    pub fn push(&self, job: &T) -> impl Future<Output = Result<String>> + Send {
        let id = unique_id(&self.redis);
        let fields = ("id", &id, "deliveries", 0, "job", Json(job));
        let add = self.redis.raw::<()>("XADD").key(&self.ready).arg(("*", fields));
        async { add.await.map(|()| id) }
    }

    /// Adds a job that starts no sooner than `delay` from now. An idle worker finds it within a
    /// second of that.
    ///
    /// # Errors
    ///
    /// As [`push`](Self::push).
    pub fn push_in(&self, job: &T, delay: Duration) -> impl Future<Output = Result<String>> + Send {
        let id = unique_id(&self.redis);
        let arguments = (&id, Json(job), Millis(delay.min(FOREVER)));
        let add = self.redis.eval::<()>(&scripts::SCHEDULE, &self.delayed, arguments);
        async { add.await.map(|()| id) }
    }
}

/// Looking after it.
impl<T> Queue<T> {
    /// Counts the jobs.
    ///
    /// # Errors
    ///
    /// If the server cannot be asked.
    pub async fn backlog(&self) -> Result<Backlog> {
        let counts = (cmd::xlen(&self.ready), cmd::zcard(&self.delayed), cmd::xlen(&self.dead));
        let (queued, delayed, dead) = self.redis.transaction(counts).idempotent().await?;
        Ok(Backlog { queued, delayed, dead })
    }

    /// At most `count` of the jobs that were given up, the oldest first. They stay until each is
    /// [revived](Self::revive) or [discarded](Self::discard).
    ///
    /// # Errors
    ///
    /// If the server cannot be asked.
    pub async fn dead_letters(&self, count: u64) -> Result<Vec<DeadLetter>> {
        let entries = self.redis.xrange::<DeadLetter>(&self.dead, ..).count(count).await?;
        Ok(entries.into_iter().map(|it| DeadLetter { entry: it.id, ..it.fields }).collect())
    }

    /// Queues a dead letter's job again with no deliveries counted, unless the letter is gone.
    ///
    /// # Errors
    ///
    /// If the server cannot be told.
    pub async fn revive(&self, letter: &DeadLetter) -> Result<()> {
        let (keys, arguments) =
            ((&self.ready, &self.dead), (letter.entry, &letter.id, &letter.job));
        self.redis.eval(&scripts::REVIVE, keys, arguments).idempotent().await
    }

    /// Deletes a dead letter.
    ///
    /// # Errors
    ///
    /// If the server cannot be told.
    pub async fn discard(&self, letter: &DeadLetter) -> Result<()> {
        self.redis.xdel(&self.dead, letter.entry).idempotent().await.map(drop)
    }
}

impl DeadLetter {
    /// What was pushed.
    ///
    /// # Errors
    ///
    /// If it does not fit the type, which may be why it is here.
    pub fn parse<T: FromReply>(&self) -> Result<T> {
        parse_job(&self.job)
    }
}

fn parse_job<T: FromReply>(text: &Bytes) -> Result<T> {
    Ok(resp_codec::from_value::<Json<T>>(&Value::Bulk(text.clone()))?.0)
}

impl<T> Clone for Queue<T> {
    fn clone(&self) -> Self {
        let [ready, delayed, dead] = [&self.ready, &self.delayed, &self.dead].map(Bytes::clone);
        Self { redis: self.redis.clone(), ready, delayed, dead, ..*self }
    }
}

impl<T> fmt::Debug for Queue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("policy", &self.policy).finish_non_exhaustive()
    }
}
