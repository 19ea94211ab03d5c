//! The commands behind a follower or a consumer, and how it gets over a lost reply.

use std::marker::PhantomData;
use std::ops::Bound;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::entry_batch::Batch;
use super::{Handle, Page, Source};
use crate::declare::Request;
use crate::environment::after;
use crate::recovery::{Attempts, Class, Failure, decide};
use crate::reply::Decode;
use crate::request::FOREVER;
use crate::types::{StreamEntry, StreamId, StreamPosition};
use crate::{Args, Client, Cmd, Command, Error, FromReply, Outcome, Result, cmd};

/// A wait that ends now and then notices a server that has gone silent.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// Keeps a consumer that claims at once from spinning.
const SHORTEST_WAIT: Duration = Duration::from_millis(10);
/// How long a request that got no reply may still reach its server. Linux gives up resending after
/// about this time.
const STRAY_LIFETIME: Duration = Duration::from_secs(15 * 60);

pub(super) struct Feed<T> {
    client: Client,
    /// The key, and for a consumer the group's name and its own.
    names: Result<[Bytes; 3]>,
    in_group: bool,
    pub(super) batch: u64,
    pub(super) create_from: Option<StreamPosition>,
    has_group: bool,
    /// Whether the group was to start at the end, so that it has no use for what came before.
    follows_end: bool,
    /// Behind the last entry that came. A group hands out new entries in order, so whatever a
    /// consumer has pending behind this never arrived.
    position: StreamPosition,
    has_all_pending: bool,
    /// Until when a read whose reply was given up may still take entries in this consumer's name.
    strays_until: Option<Instant>,
    sweep: Option<Sweep>,
    attempts: Attempts,
    /// Before the next command. `None` after an error that no wait can mend.
    pause: Option<Duration>,
    fields: PhantomData<fn() -> T>,
}

/// The search for entries to claim.
#[derive(Clone, Copy)]
struct Sweep {
    min_idle: Duration,
    start: StreamId,
    /// `None` is at once.
    due: Option<Instant>,
}

impl<T: FromReply + Send> Source for Feed<T> {
    type Item = StreamEntry<T>;

    async fn fetch(&mut self) -> Option<Page<Self::Item>> {
        self.client.shared().env.back_off(self.pause?).await;
        let page = if self.in_group { self.consume().await } else { self.follow().await };
        let error = match page {
            Ok(page) => {
                (self.attempts, self.pause) = (Attempts::default(), Some(Duration::ZERO));
                return Some(page);
            }
            Err(error) => error,
        };
        let failure = match Failure::of_error(&error) {
            // A restart or a failover has lost the group, and it can be made again.
            _ if self.create_from.is_some() && error.code() == Some("NOGROUP") => {
                self.has_group = false;
                Failure::Passing
            }
            failure => failure,
        };
        let rules = self.client.dispatcher().topology.rules();
        self.pause = decide(rules, Class::Ongoing, self.attempts, failure, FOREVER).pause();
        self.attempts.record(&[failure]);
        self.has_all_pending = false;
        if error.outcome() == Outcome::Unknown {
            self.strays_until = Some(self.client.shared().env.deadline(STRAY_LIFETIME));
        }
        Some(vec![Err(error)])
    }
}

impl<T: FromReply> Feed<T> {
    pub(super) fn alone(
        on: &impl Handle,
        key: impl Args,
        from: StreamPosition,
        batch: u64,
    ) -> Self {
        Self { in_group: false, position: from, ..Self::in_group(on, key, batch) }
    }

    pub(super) fn in_group(on: &impl Handle, names: impl Args, batch: u64) -> Self {
        let mut request = Request::new();
        names.write_args(&mut request);
        let names = request.seal().map_err(|error| Error::invalid(error.message())).map(|()| {
            let mut names = request.arguments().map(Bytes::copy_from_slice);
            std::array::from_fn(|_| names.next().unwrap_or_default())
        });
        Self {
            client: on.client().clone(),
            names,
            in_group: true,
            batch,
            create_from: None,
            has_group: false,
            follows_end: false,
            position: StreamPosition::Start,
            has_all_pending: false,
            strays_until: None,
            sweep: None,
            attempts: Attempts::default(),
            pause: Some(Duration::ZERO),
            fields: PhantomData,
        }
    }

    pub(super) fn claim(&mut self, min_idle: Duration) {
        self.sweep = Some(Sweep { min_idle, start: StreamId::MIN, due: None });
    }

    async fn follow(&mut self) -> Result<Page<StreamEntry<T>>> {
        let [key, ..] = self.names.clone()?;
        // Sending `$` each time would miss what is added between two commands.
        if self.position == StreamPosition::End {
            self.position = self.end_of(&key).await?;
        }
        let read = cmd::xread::<(), ()>([(&key, self.position)]).count(self.batch);
        let batch = self.run(read.block(LONGEST_WAIT), Batch::of_stream).await?;
        Ok(self.advance(batch))
    }

    async fn consume(&mut self) -> Result<Page<StreamEntry<T>>> {
        let [key, group, consumer] = &self.names.clone()?;
        if let Some(mut from) = self.create_from.filter(|_| !self.has_group) {
            // Should the group have to be made again, `$` would skip what was added without it.
            if from == StreamPosition::End {
                from = match self.end_of(key).await {
                    Err(error) if error.code() == Some("NOPERM") => from,
                    end => end?,
                };
                (self.create_from, self.follows_end) = (Some(from), true);
            } else if self.follows_end && self.position != StreamPosition::Start {
                from = self.position;
            }
            match self.client.xgroup_create(key, group, from).create_stream().idempotent().await {
                Err(error) if error.code() != Some("BUSYGROUP") => return Err(error),
                Err(_) => {}
                Ok(()) => self.position = StreamPosition::Start,
            }
            self.has_group = true;
        }
        if !self.has_all_pending {
            let read = cmd::xreadgroup_pending::<(), ()>([(key, self.position)], group, consumer);
            let mut batch = self.run(read.count(self.batch), Batch::of_stream).idempotent().await?;
            if !batch.deleted.is_empty() {
                self.client.xack(key, group, &batch.deleted).idempotent().await?;
            }
            self.count_deliveries(&mut batch.entries).await?;
            self.has_all_pending = batch.last.is_none();
            return Ok(self.advance(batch));
        }
        let wait = self.sweep.map_or(LONGEST_WAIT, |sweep| sweep.min_idle);
        let wait = wait.clamp(SHORTEST_WAIT, LONGEST_WAIT);
        let now = self.client.shared().env.now();
        if let Some(sweep) = self.sweep.filter(|sweep| sweep.due <= Some(now)) {
            let claim = cmd::xautoclaim::<()>(key, group, consumer, sweep.min_idle, sweep.start);
            // What a lost reply has claimed stays pending, and a later sweep finds it.
            let claim = self.run(claim.count(self.batch), Batch::of_claim).idempotent();
            let (start, mut batch) = claim.await?;
            self.count_deliveries(&mut batch.entries).await?;
            let is_through = start == StreamId::MIN;
            let due = if is_through { Some(after(now, wait)) } else { sweep.due };
            self.sweep = Some(Sweep { start, due, ..sweep });
            return Ok(batch.entries);
        }
        let read = cmd::xreadgroup::<(), ()>(key, group, consumer).count(self.batch);
        let mut batch = self.run(read.block(wait), Batch::of_stream).await?;
        batch.entries.iter_mut().for_each(|entry| set_deliveries(entry, 0));
        if self.strays_until > Some(now) && self.has_pending_besides(batch.entries.len()).await? {
            // The batch is pending too, so it comes again in its place among the others.
            self.has_all_pending = false;
            return Ok(Vec::new());
        }
        Ok(self.advance(batch))
    }

    /// Neither `XREADGROUP` nor `XAUTOCLAIM` tells how often an entry was delivered before.
    async fn count_deliveries(&self, entries: &mut Page<StreamEntry<T>>) -> Result<()> {
        let [key, group, _] = self.names.clone()?;
        let ask = |id| on_primary(cmd::xpending_range(&key, &group, id..=id, 1));
        let id_of = |entry: &Result<StreamEntry<T>>| match entry {
            Ok(entry) => Some(entry.id),
            Err(unfit) => unfit.stream_entry().map(|entry| entry.id),
        };
        let questions = Vec::from_iter(entries.iter().map(|it| ask(id_of(it).unwrap_or_default())));
        let answers = match self.client.pipeline(questions).await {
            Err(error) if error.code() == Some("NOPERM") => return Ok(()),
            answers => answers?,
        };
        for (entry, pending) in entries.iter_mut().zip(answers) {
            if let Some(pending) = pending.first() {
                set_deliveries(entry, pending.deliveries.saturating_sub(1));
            }
        }
        Ok(())
    }

    /// Whether more is pending behind the position than the `count` entries that have just come.
    async fn has_pending_besides(&self, count: usize) -> Result<bool> {
        let [key, group, consumer] = self.names.clone()?;
        let start = match self.position {
            StreamPosition::After(id) => Bound::Excluded(id),
            _ => Bound::Unbounded,
        };
        let pending = cmd::xpending_of(key, group, consumer, (start, Bound::Unbounded), count + 1);
        match self.client.run(on_primary(pending)).await {
            Err(error) if error.code() == Some("NOPERM") => Ok(true),
            pending => Ok(pending?.len() > count),
        }
    }

    /// Behind the stream's newest entry. A replica might not have that yet.
    async fn end_of(&self, key: &Bytes) -> Result<StreamPosition> {
        let newest = on_primary(cmd::xrevrange::<()>(key, ..).count(1));
        Ok(self.client.run(newest).await?.first().map_or(StreamId::MIN, |entry| entry.id).into())
    }

    fn run<R>(&self, command: impl Command, decode: Decode<R>) -> Cmd<R, &Client> {
        self.client.run(command).returning(decode)
    }

    fn advance(&mut self, batch: Batch<T>) -> Page<StreamEntry<T>> {
        self.position = batch.last.map_or(self.position, StreamPosition::After);
        batch.entries
    }
}

/// An entry that does not fit its type needs the count most, to be given up in the end.
fn set_deliveries<T>(entry: &mut Result<StreamEntry<T>>, count: u64) {
    match entry {
        Ok(entry) => entry.deliveries = Some(count),
        Err(unfit) => unfit.set_deliveries(count),
    }
}

fn on_primary<C: Command>(command: C) -> Cmd<C::Reply> {
    command.into_cmd().on_primary()
}
