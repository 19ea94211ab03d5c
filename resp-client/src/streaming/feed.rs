//! The commands behind a follower or a consumer, and how it gets over a lost reply.

use std::marker::PhantomData;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::entry_batch::Batch;
use super::{Handle, Page, Source};
use crate::clock::{self, Backoff};
use crate::declare::Request;
use crate::reply::Decode;
use crate::types::{StreamEntry, StreamId, StreamPosition};
use crate::{Args, Client, Cmd, Command, Error, ErrorKind, FromReply, Result, cmd};

/// A wait that ends now and then notices a server that has gone silent.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// Keeps a consumer that claims at once from spinning.
const SHORTEST_WAIT: Duration = Duration::from_millis(10);

pub(super) struct Feed<T> {
    client: Client,
    /// The key, and for a consumer the group's name and its own.
    names: Result<[Bytes; 3]>,
    in_group: bool,
    pub(super) batch: u64,
    pub(super) create_from: Option<StreamPosition>,
    /// Behind the last entry that came. A group hands out new entries in order, so whatever a
    /// consumer has pending behind this never arrived.
    position: StreamPosition,
    has_all_pending: bool,
    sweep: Option<Sweep>,
    health: Health,
    fields: PhantomData<fn() -> T>,
}

enum Health {
    Fine,
    Interrupted(Backoff),
    Ended,
}

/// The search for entries to claim.
#[derive(Clone, Copy)]
struct Sweep {
    min_idle: Duration,
    start: StreamId,
    due: Instant,
}

impl<T: FromReply + Send> Source for Feed<T> {
    type Item = StreamEntry<T>;

    async fn fetch(&mut self) -> Option<Page<Self::Item>> {
        match &mut self.health {
            Health::Fine => {}
            Health::Interrupted(backoff) => backoff.pause().await,
            Health::Ended => return None,
        }
        let page = if self.in_group { self.consume().await } else { self.follow().await };
        match page.as_ref().map_err(Error::kind) {
            Ok(_) => self.health = Health::Fine,
            Err(ErrorKind::Connection | ErrorKind::Timeout | ErrorKind::QueueFull) => {
                self.has_all_pending = false;
                if let Health::Fine = self.health {
                    let longest = self.client.settings().max_backoff;
                    self.health = Health::Interrupted(Backoff::new(longest));
                }
            }
            Err(_) => self.health = Health::Ended,
        }
        Some(page.unwrap_or_else(|error| vec![Err(error)]))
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
            position: StreamPosition::Start,
            has_all_pending: false,
            sweep: None,
            health: Health::Fine,
            fields: PhantomData,
        }
    }

    pub(super) fn claim(&mut self, min_idle: Duration) {
        self.sweep = Some(Sweep { min_idle, start: StreamId::MIN, due: Instant::now() });
    }

    async fn follow(&mut self) -> Result<Page<StreamEntry<T>>> {
        let [key, ..] = self.names.clone()?;
        // Sending `$` each time would miss what is added between two commands.
        if self.position == StreamPosition::End {
            let newest = self.client.xrevrange::<()>(&key, ..).count(1).await?;
            self.position = newest.first().map_or(StreamId::MIN, |entry| entry.id).into();
        }
        let read = cmd::xread::<(), ()>([(&key, self.position)]).count(self.batch);
        let batch = self.run(read.block(LONGEST_WAIT), Batch::of_stream).await?;
        Ok(self.advance(batch))
    }

    async fn consume(&mut self) -> Result<Page<StreamEntry<T>>> {
        let [key, group, consumer] = &self.names.clone()?;
        if let Some(from) = self.create_from {
            match self.client.xgroup_create(key, group, from).create_stream().idempotent().await {
                Err(error) if error.code() != Some("BUSYGROUP") => return Err(error),
                _ => self.create_from = None,
            }
        }
        if !self.has_all_pending {
            let read = cmd::xreadgroup_pending::<(), ()>([(key, self.position)], group, consumer);
            let batch = self.run(read.count(self.batch), Batch::of_stream).await?;
            if !batch.deleted.is_empty() {
                self.client.xack(key, group, &batch.deleted).idempotent().await?;
            }
            self.has_all_pending = batch.last.is_none();
            return Ok(self.advance(batch));
        }
        let wait = self.sweep.map_or(LONGEST_WAIT, |sweep| sweep.min_idle);
        let wait = wait.clamp(SHORTEST_WAIT, LONGEST_WAIT);
        if let Some(sweep) = self.sweep.filter(|sweep| sweep.due <= Instant::now()) {
            let claim = cmd::xautoclaim::<()>(key, group, consumer, sweep.min_idle, sweep.start);
            let (start, batch) = self.run(claim.count(self.batch), Batch::of_claim).await?;
            let is_through = start == StreamId::MIN;
            let due = if is_through { clock::after(Instant::now(), wait) } else { sweep.due };
            self.sweep = Some(Sweep { start, due, ..sweep });
            return Ok(batch.entries);
        }
        let read = cmd::xreadgroup::<(), ()>(key, group, consumer).count(self.batch);
        let batch = self.run(read.block(wait), Batch::of_stream).await?;
        Ok(self.advance(batch))
    }

    fn run<R>(&self, command: impl Command, decode: Decode<R>) -> Cmd<R, &Client> {
        self.client.run(command).returning(decode)
    }

    fn advance(&mut self, batch: Batch<T>) -> Page<StreamEntry<T>> {
        self.position = batch.last.map_or(self.position, StreamPosition::After);
        batch.entries
    }
}
