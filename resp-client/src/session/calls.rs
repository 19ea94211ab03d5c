//! Who waits on a connection, for what, and until when.
//!
//! A call has one entry from `submit` until both its caller and the queues are done with it.
//! Replies are matched by order alone, so a call that was sent keeps its entry even when its caller
//! has left.

use std::collections::VecDeque;
use std::mem;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use resp_codec::OwnedFrame;
use slab::Slab;

use crate::environment::after;
use crate::error::{Error, Outcome, Result};
use crate::request::FOREVER;
use crate::request::wire::Wire;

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

/// What a caller asks of a connection, beside sending its bytes.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) replies: usize,
    pub(crate) deadline: Instant,
    /// Whether it would rather be sent again than wait on a link that has been replaced.
    pub(crate) may_leave_link: bool,
}

struct Call {
    caller: Caller,
    /// Until it is sent or given up.
    request: Option<Wire>,
    replies: usize,
    deadline: Instant,
    may_leave_link: bool,
    /// Whether `unsent` or a link holds its ID.
    is_queued: bool,
}

enum Caller {
    Waiting(Waker),
    Answered(Result<Answer>),
    Gone,
}

pub(super) struct Calls {
    entries: Slab<Call>,
    unsent: VecDeque<CallId>,
    /// Those of `unsent` that were given up.
    withdrawn: usize,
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
        Self { entries, unsent, withdrawn: 0, waiting: 0, answered: 0, next_sweep, to_wake }
    }

    /// Without a `waker`, nobody waits for the reply.
    #[inline]
    pub(super) fn submit(&mut self, request: &Wire, terms: Terms, waker: Option<&Waker>) -> CallId {
        let Terms { replies, deadline, may_leave_link } = terms;
        let caller = waker.map_or(Caller::Gone, |waker| Caller::Waiting(waker.clone()));
        let request = Some(request.clone());
        let call = Call { caller, request, replies, deadline, may_leave_link, is_queued: true };
        let id = self.entries.insert(call);
        self.unsent.push_back(id);
        if waker.is_some() {
            self.waiting += 1;
            self.next_sweep = self.next_sweep.min(deadline);
        }
        id
    }

    #[inline]
    pub(super) fn poll_answer(&mut self, id: CallId, waker: &Waker) -> Poll<Result<Answer>> {
        if let Caller::Waiting(known) = &mut self.entries[id].caller {
            known.clone_from(waker);
            return Poll::Pending;
        }
        self.leave(id).map_or(Poll::Pending, Poll::Ready)
    }

    pub(super) fn cancel(&mut self, id: CallId) {
        self.withdraw(id);
        self.leave(id);
        self.purge_withdrawn();
    }

    #[inline]
    pub(super) fn has_unsent(&self) -> bool {
        self.unsent.len() > self.withdrawn
    }

    /// Hands the oldest unsent request to `send`, and gives its ID and its number of replies.
    #[inline]
    pub(super) fn send_next(&mut self, send: impl FnOnce(&Wire)) -> Option<(CallId, usize)> {
        loop {
            let id = self.unsent.pop_front()?;
            let call = &mut self.entries[id];
            if let Some(request) = &call.request {
                send(request);
                call.request = None;
                return Some((id, call.replies));
            }
            self.withdrawn -= 1;
            self.dequeue(id);
        }
    }

    #[inline]
    pub(super) fn replies_due(&self, id: CallId) -> usize {
        self.entries[id].replies
    }

    pub(super) fn is_awaited(&self, id: CallId) -> bool {
        matches!(self.entries[id].caller, Caller::Waiting(_))
    }

    pub(super) fn may_leave_link(&self, id: CallId) -> bool {
        self.entries[id].may_leave_link
    }

    /// Gives the answer to the caller, if it still waits.
    #[inline]
    pub(super) fn answer(&mut self, id: CallId, answer: Result<Answer>) {
        let caller = &mut self.entries[id].caller;
        if matches!(caller, Caller::Waiting(_))
            && let Caller::Waiting(waker) = mem::replace(caller, Caller::Answered(answer))
        {
            self.to_wake.push(waker);
            self.waiting -= 1;
            self.answered += 1;
        }
    }

    /// As [`Self::answer`], for a call that has left its queue.
    #[inline]
    pub(super) fn finish(&mut self, id: CallId, answer: Result<Answer>) {
        self.answer(id, answer);
        self.dequeue(id);
    }

    pub(super) fn fail_unsent(&mut self, error: &Error) {
        for id in mem::take(&mut self.unsent) {
            self.entries[id].request = None;
            self.finish(id, Err(error.clone().with_outcome(Outcome::NotSent)));
        }
        self.withdrawn = 0;
    }

    /// Fails the calls whose deadline has passed, and counts them.
    pub(super) fn sweep(&mut self, now: Instant, timeout: impl Fn() -> Error) -> usize {
        let (mut earliest, mut late) = (after(now, FOREVER), Vec::new());
        for (id, call) in &self.entries {
            match call.caller {
                Caller::Waiting(_) if call.deadline <= now => late.push(id),
                Caller::Waiting(_) => earliest = earliest.min(call.deadline),
                _ => {}
            }
        }
        let rest = SWEEP_INTERVAL * (1 + self.entries.len() as u32 / 16_384);
        self.next_sweep = earliest.max(now + rest);
        for &id in &late {
            let outcome = self.withdraw(id);
            self.answer(id, Err(timeout().with_outcome(outcome)));
        }
        self.purge_withdrawn();
        if self.entries.capacity() > RETAINED.max(self.entries.len() * 4) {
            self.entries.shrink_to_fit();
            self.unsent.shrink_to_fit();
        }
        late.len()
    }

    #[inline]
    fn leave(&mut self, id: CallId) -> Option<Result<Answer>> {
        let call = &mut self.entries[id];
        let caller = mem::replace(&mut call.caller, Caller::Gone);
        if !call.is_queued {
            self.entries.remove(id);
        }
        match caller {
            Caller::Answered(answer) => {
                self.answered -= 1;
                return Some(answer);
            }
            Caller::Waiting(_) => self.waiting -= 1,
            Caller::Gone => {}
        }
        None
    }

    /// Makes sure that the request is not sent from now on, and says what became of it.
    fn withdraw(&mut self, id: CallId) -> Outcome {
        if self.entries[id].request.take().is_none() {
            return Outcome::Unknown;
        }
        self.withdrawn += 1;
        Outcome::NotSent
    }

    /// Keeps `unsent` within twice the calls that are still wanted, while nothing can be sent.
    fn purge_withdrawn(&mut self) {
        if self.withdrawn * 2 <= self.unsent.len() {
            return;
        }
        for id in mem::take(&mut self.unsent) {
            match self.entries[id].request {
                Some(_) => self.unsent.push_back(id),
                None => self.dequeue(id),
            }
        }
        self.withdrawn = 0;
    }

    #[inline]
    fn dequeue(&mut self, id: CallId) {
        let call = &mut self.entries[id];
        call.is_queued = false;
        if matches!(call.caller, Caller::Gone) {
            self.entries.remove(id);
        }
    }

    #[cfg(test)]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }
}
