//! Who waits on a connection, for what, and until when.
//!
//! A call has one entry from `submit` until both its caller and the queues are done with it.
//! Replies are matched by order alone, so a call that was sent keeps its entry even when its caller
//! has left.

use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use resp_codec::OwnedFrame;
use slab::Slab;

use super::unsent::{Place, Unsent};
use crate::environment::after;
use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::request::FOREVER;
use crate::request::encoded::Encoded;

/// The search for passed deadlines visits every entry, so it runs no more often than this for each
/// 16,384 of them.
const SWEEP_INTERVAL: Duration = Duration::from_millis(2);
/// The entries that an idle connection keeps.
const RETAINED: usize = 512;

/// The replies to a batch, in order. An error that the server sent is still a frame here.
pub(crate) type Replies = Vec<Result<OwnedFrame>>;

pub(crate) type CallId = usize;

pub(crate) enum Answer {
    One(OwnedFrame),
    Many(Replies),
}

impl Answer {
    /// For a request that has one reply.
    pub(crate) fn only(self) -> Result<OwnedFrame> {
        match self {
            Self::One(reply) => Ok(reply),
            Self::Many(_) => Err(Error::new(ErrorKind::Protocol, "several replies came for one")),
        }
    }
}

/// What a caller asks of a connection, beside sending its bytes.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) replies: usize,
    pub(crate) deadline: Instant,
    /// Whether it would rather be sent again than wait on a link that has been replaced.
    pub(crate) may_leave_link: bool,
}

/// Where a call's answer is put. It is filled in place, since returning so large a value through
/// each layer would copy it each time.
pub(crate) type Mailbox = Option<Result<Answer>>;

struct Call {
    /// While its caller waits.
    waker: Option<Waker>,
    /// Until its caller has collected it.
    answer: Mailbox,
    /// Until it is sent or given up.
    place: Option<Place>,
    replies: usize,
    deadline: Instant,
    may_leave_link: bool,
    /// Whether `unsent` or a link holds its ID.
    is_queued: bool,
}

pub(super) struct Calls {
    entries: Slab<Call>,
    unsent: Unsent,
    /// Callers that wait, and callers that have an answer to collect.
    pub(super) waiting: usize,
    pub(super) answered: usize,
    /// No waiting caller's deadline is much before this.
    pub(super) next_sweep: Instant,
    /// Callers to wake once the lock is released.
    pub(super) to_wake: Vec<Waker>,
}

impl Calls {
    pub(super) fn new(now: Instant) -> Self {
        let (entries, unsent, to_wake) = Default::default();
        let next_sweep = after(now, FOREVER);
        Self { entries, unsent, waiting: 0, answered: 0, next_sweep, to_wake }
    }

    /// Without a `waker`, nobody waits for the reply.
    #[inline(always)]
    pub(super) fn submit(
        &mut self,
        request: Encoded<'_>,
        terms: Terms,
        waker: Option<&Waker>,
    ) -> CallId {
        let Terms { replies, deadline, may_leave_link } = terms;
        if waker.is_some() {
            self.waiting += 1;
            self.next_sweep = self.next_sweep.min(deadline);
        }
        let place = Some(self.unsent.push(self.entries.vacant_key(), request));
        let (waker, answer, is_queued) = (waker.cloned(), None, true);
        let call = Call { waker, answer, place, replies, deadline, may_leave_link, is_queued };
        self.entries.insert(call)
    }

    /// Ready once the answer is in `mailbox`, which must be empty.
    #[inline]
    pub(super) fn poll_answer(
        &mut self,
        id: CallId,
        waker: &Waker,
        mailbox: &mut Mailbox,
    ) -> Poll<()> {
        let call = &mut self.entries[id];
        if let Some(known) = &mut call.waker {
            known.clone_from(waker);
            return Poll::Pending;
        }
        if let Some(answer) = call.answer.take() {
            mailbox.get_or_insert(answer);
        }
        self.answered -= 1;
        if !call.is_queued {
            self.entries.remove(id);
        }
        Poll::Ready(())
    }

    pub(super) fn cancel(&mut self, id: CallId) {
        self.withdraw(id);
        let call = &mut self.entries[id];
        self.waiting -= usize::from(call.waker.take().is_some());
        self.answered -= usize::from(call.answer.take().is_some());
        if !call.is_queued {
            self.entries.remove(id);
        }
        // The queue must stay bounded while nothing can be sent.
        if self.unsent.is_mostly_withdrawn() {
            self.compact_unsent();
        }
    }

    #[inline]
    pub(super) fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// Hands the oldest unsent request to `send`, and gives its ID and its number of replies.
    #[inline]
    pub(super) fn send_next(&mut self, send: impl FnOnce(&Encoded<'_>)) -> Option<(CallId, usize)> {
        loop {
            let id = self.unsent.front()?;
            let call = &mut self.entries[id];
            if let Some(place) = call.place.take() {
                self.unsent.pop(Some(place), send);
                return Some((id, call.replies));
            }
            self.unsent.pop(None, |_| {});
            dequeue(&mut self.entries, id);
        }
    }

    #[inline]
    pub(super) fn replies_due(&self, id: CallId) -> usize {
        self.entries[id].replies
    }

    pub(super) fn is_awaited(&self, id: CallId) -> bool {
        self.entries[id].waker.is_some()
    }

    pub(super) fn may_leave_link(&self, id: CallId) -> bool {
        self.entries[id].may_leave_link
    }

    /// Gives the answer to the caller, if it still waits.
    #[inline(always)]
    pub(super) fn answer(&mut self, id: CallId, answer: Result<Answer>) {
        let call = &mut self.entries[id];
        if let Some(waker) = call.waker.take() {
            call.answer.get_or_insert(answer);
            self.to_wake.push(waker);
            self.waiting -= 1;
            self.answered += 1;
        }
    }

    /// As [`Self::answer`], for a call that has left its queue.
    #[inline(always)]
    pub(super) fn finish(&mut self, id: CallId, answer: Result<Answer>) {
        self.answer(id, answer);
        dequeue(&mut self.entries, id);
    }

    pub(super) fn fail_unsent(&mut self, error: &Error) {
        while let Some((id, _)) = self.send_next(|_| {}) {
            self.finish(id, Err(error.clone().with_outcome(Outcome::NotSent)));
        }
    }

    /// Fails the calls whose deadline has passed, and counts them.
    pub(super) fn sweep(&mut self, now: Instant, timeout: impl Fn() -> Error) -> usize {
        let (mut earliest, mut late) = (after(now, FOREVER), Vec::new());
        for (id, call) in self.entries.iter().filter(|(_, call)| call.waker.is_some()) {
            match call.deadline <= now {
                true => late.push(id),
                false => earliest = earliest.min(call.deadline),
            }
        }
        let rest = SWEEP_INTERVAL * (1 + self.entries.len() as u32 / 16_384);
        self.next_sweep = earliest.max(now + rest);
        for &id in &late {
            let outcome = self.withdraw(id);
            self.answer(id, Err(timeout().with_outcome(outcome)));
        }
        let has_burst_ended = self.entries.capacity() > RETAINED.max(self.entries.len() * 4);
        if has_burst_ended || self.unsent.is_mostly_withdrawn() {
            self.compact_unsent();
        }
        if has_burst_ended {
            self.entries.shrink_to_fit();
        }
        late.len()
    }

    /// Makes sure that the request is not sent from now on, and says what became of it.
    fn withdraw(&mut self, id: CallId) -> Outcome {
        let Some(place) = self.entries[id].place.take() else { return Outcome::Unknown };
        self.unsent.withdraw(place);
        Outcome::NotSent
    }

    fn compact_unsent(&mut self) {
        self.unsent.compact(|id| {
            let has_place = self.entries[id].place.is_some();
            if !has_place {
                dequeue(&mut self.entries, id);
            }
            has_place
        });
    }

    #[cfg(test)]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }
}

/// Notes that no queue holds the call any more, and removes it if its caller has left too.
#[inline(always)]
fn dequeue(entries: &mut Slab<Call>, id: CallId) {
    let call = &mut entries[id];
    call.is_queued = false;
    if call.waker.is_none() && call.answer.is_none() {
        entries.remove(id);
    }
}
