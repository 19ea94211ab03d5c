//! What one subscription has received and not yet read.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use bytes::Bytes;
use resp_codec::{Value, from_value};

use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::reply::FromReply;
use crate::sync::lock;

/// The room for items that an empty inbox keeps.
const RETAINED: usize = 64;

/// A published message. `Debug` leaves out its content.
#[derive(Clone, PartialEq, Eq)]
pub struct Message {
    pub(super) channel: Bytes,
    pub(super) pattern: Option<Bytes>,
    pub(super) payload: Bytes,
}

impl Message {
    /// One that was published to `channel`, for fakes and tests.
    pub fn new(channel: impl Into<Bytes>, payload: impl Into<Bytes>) -> Self {
        Self { channel: channel.into(), pattern: None, payload: payload.into() }
    }

    /// The channel that it was published to.
    pub fn channel(&self) -> &Bytes {
        &self.channel
    }

    /// The pattern that the channel matched, if the subscription is to patterns.
    pub fn pattern(&self) -> Option<&Bytes> {
        self.pattern.as_ref()
    }

    /// The content.
    pub fn payload(&self) -> &Bytes {
        &self.payload
    }

    /// The content as a `String`, a number, `Json` or the like.
    ///
    /// # Errors
    ///
    /// If it does not fit the type.
    pub fn parse<T: FromReply>(&self) -> Result<T> {
        Ok(from_value(&Value::Bulk(self.payload.clone()))?)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.channel.len() + self.payload.len()
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Message").field("len", &self.payload.len()).finish_non_exhaustive()
    }
}

/// The place in a [`Subscription`](crate::Subscription) where messages are or may be missing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gap {
    /// So many were dropped, since the [buffer](crate::Builder::subscription_buffer) was full.
    Lagged(u64),
    /// The connection was lost or the servers have changed, and the subscription is in force again.
    Reconnected,
    /// The server ended the subscription to this channel or pattern.
    Unsubscribed(Bytes),
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lagged(count) => {
                write!(f, "{count} messages were dropped because the subscriber fell behind")
            }
            Self::Reconnected => f.write_str("messages may have been missed while reconnecting"),
            Self::Unsubscribed(_) => f.write_str("the server ended a subscription"),
        }
    }
}

impl std::error::Error for Gap {}

impl From<Gap> for Error {
    fn from(gap: Gap) -> Self {
        Self::new(ErrorKind::Gap, gap).with_outcome(Outcome::Ran)
    }
}

pub(super) type InboxId = u64;

pub(super) struct Inbox {
    pub(super) id: InboxId,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    items: VecDeque<Result<Message, Gap>>,
    size: usize,
    limit: usize,
    closed: bool,
    reader: Option<Waker>,
    /// Its topics that are not in force. One gap stands for all that come back together.
    interruptions: usize,
    owes_gap: bool,
}

impl Queue {
    fn report(&mut self, gap: Gap) {
        let item = Err(gap);
        self.items.extend((self.items.back() != Some(&item)).then_some(item));
    }

    fn settle_gap(&mut self) {
        if std::mem::take(&mut self.owes_gap) {
            self.report(Gap::Reconnected);
        }
    }
}

impl Inbox {
    pub(super) fn new(id: InboxId, limit: usize) -> Arc<Self> {
        Arc::new(Self { id, queue: Mutex::new(Queue { limit, ..Queue::default() }) })
    }

    /// A message of any size fits while the inbox is not full.
    pub(super) fn deliver(&self, message: &Message) {
        self.change(|queue| {
            queue.settle_gap();
            match queue.items.back_mut() {
                _ if queue.size < queue.limit => {
                    queue.size += message.size();
                    queue.items.push_back(Ok(message.clone()));
                }
                Some(Err(Gap::Lagged(count))) => *count += 1,
                _ => queue.items.push_back(Err(Gap::Lagged(1))),
            }
        });
    }

    pub(super) fn report(&self, gap: Gap) {
        self.change(|queue| queue.report(gap));
    }

    pub(super) fn begin_interruption(&self) {
        lock(&self.queue).interruptions += 1;
    }

    /// Puts a gap ahead of the next message, or where the last interruption ends if that is sooner.
    pub(super) fn owe_gap(&self) {
        lock(&self.queue).owes_gap = true;
    }

    pub(super) fn end_interruption(&self) {
        self.change(|queue| {
            queue.interruptions -= 1;
            if queue.interruptions == 0 {
                queue.settle_gap();
            }
        });
    }

    pub(super) fn close(&self) {
        self.change(|queue| queue.closed = true);
    }

    pub(super) fn poll_next(&self, waker: &Waker) -> Poll<Option<Result<Message, Gap>>> {
        let mut queue = lock(&self.queue);
        let item = queue.items.pop_front();
        match &item {
            Some(Ok(message)) => queue.size -= message.size(),
            None if !queue.closed => {
                queue.items.shrink_to(RETAINED);
                queue.reader = Some(waker.clone());
                return Poll::Pending;
            }
            _ => {}
        }
        Poll::Ready(item)
    }

    fn change(&self, change: impl FnOnce(&mut Queue)) {
        let mut queue = lock(&self.queue);
        change(&mut queue);
        if let Some(reader) = queue.reader.take() {
            drop(queue);
            reader.wake();
        }
    }
}
