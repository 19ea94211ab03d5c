//! A connection's bookkeeping, without I/O or a clock: who waits for what, and until when.
//!
//! A call has one slot from `submit` until both its caller and the queues are done with it. Replies
//! are matched by the order of `in_flight` alone, so a call that was sent keeps its place there even
//! when its caller has left.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use resp_codec::OwnedFrame;
use slab::Slab;

use super::Replies;
use crate::clock::{FOREVER, after};
use crate::request::Request;
use crate::request::wire::Wire;
use crate::settings::Settings;
use crate::transport::Outgoing;
use crate::{Error, ErrorKind, Outcome, Result};

/// Bounds the calls that a stalled server can leave behind, whose callers have all given up.
pub(super) const MAX_IN_FLIGHT: usize = 8192;
/// The search for passed deadlines visits every slot, so it runs no more often than this for
/// each 16,384 of them.
const SWEEP_INTERVAL: Duration = Duration::from_millis(2);
/// The slots that an idle connection keeps.
const RETAINED_SLOTS: usize = 512;
/// A client that was pointed at a replica on purpose must not reconnect for every write.
const REDIAL_INTERVAL: Duration = Duration::from_secs(1);
/// After this much silence, a server that owes a reply is slow, and then lost.
const SLOW_AFTER: Duration = Duration::from_millis(250);
const LOST_AFTER: Duration = Duration::from_secs(1);

/// How a connection fares, for those who could use another server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Health {
    /// It has just begun to connect.
    New,
    Sound,
    Slow,
    Lost,
}

pub(super) enum Answer {
    One(OwnedFrame),
    Many(Replies),
}

struct Slot {
    caller: Caller,
    /// Until it is sent or given up.
    request: Option<Wire>,
    replies_due: usize,
    deadline: Instant,
    /// Whether `unsent` or `in_flight` holds its index.
    queued: bool,
}

enum Caller {
    Waiting(Waker),
    Answered(Result<Answer>),
    Gone,
}

pub(super) struct State {
    settings: Arc<Settings>,
    slots: Slab<Slot>,
    unsent: VecDeque<usize>,
    in_flight: VecDeque<usize>,
    /// The replies so far to the pipeline at the front of `in_flight`.
    partial: Replies,
    /// Callers that wait, and callers that have an answer to collect.
    waiting: usize,
    answered: usize,
    /// Entries of `unsent` that were given up.
    withdrawn: usize,
    /// No waiting caller's deadline is much before this.
    next_sweep: Instant,
    /// When bytes last came, or a write that had stalled went on.
    last_heard: Instant,
    /// Set by `READONLY`: send no more, and reconnect when all replies are in.
    draining: bool,
    next_redial: Instant,
    /// Why there is no link, for the errors of those who wait in vain.
    down: Option<Error>,
    /// Whether the last link broke, or the last attempt to make one failed.
    failed: bool,
    /// Why requests are refused.
    ended: Option<Error>,
    /// The driver, while it sleeps.
    pub(super) driver: Option<Waker>,
    /// Callers to wake once the lock is released.
    pub(super) to_wake: Vec<Waker>,
}

/// The callers' side.
impl State {
    pub(super) fn new(settings: &Arc<Settings>, now: Instant) -> Self {
        Self {
            settings: settings.clone(),
            slots: Slab::new(),
            unsent: VecDeque::new(),
            in_flight: VecDeque::new(),
            partial: Vec::new(),
            waiting: 0,
            answered: 0,
            withdrawn: 0,
            next_sweep: after(now, FOREVER),
            last_heard: now,
            draining: false,
            next_redial: now,
            down: None,
            failed: false,
            ended: None,
            driver: None,
            to_wake: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn submit(
        &mut self,
        request: &Wire,
        replies_due: usize,
        deadline: Instant,
        waker: &Waker,
    ) -> Result<usize> {
        if self.ended.is_some() || self.waiting >= self.settings.max_queued {
            return Err(self.refusal());
        }
        let (caller, request) = (Caller::Waiting(waker.clone()), Some(request.clone()));
        let slot = self.slots.insert(Slot { caller, request, replies_due, deadline, queued: true });
        self.unsent.push_back(slot);
        self.waiting += 1;
        self.next_sweep = self.next_sweep.min(deadline);
        Ok(slot)
    }

    #[cold]
    fn refusal(&self) -> Error {
        self.ended.clone().unwrap_or_else(|| {
            Error::new(ErrorKind::QueueFull, format_args!("{} commands wait already", self.waiting))
        })
    }

    #[inline]
    pub(super) fn poll_answer(&mut self, slot: usize, waker: &Waker) -> Poll<Result<Answer>> {
        if let Caller::Waiting(known) = &mut self.slots[slot].caller {
            known.clone_from(waker);
            return Poll::Pending;
        }
        self.leave(slot).map_or(Poll::Pending, Poll::Ready)
    }

    pub(super) fn cancel(&mut self, slot: usize) {
        self.withdraw(slot);
        self.leave(slot);
        self.purge_withdrawn();
    }

    pub(super) fn close(&mut self) {
        self.ended.get_or_insert_with(Error::closed);
    }

    pub(super) fn is_idle(&self) -> bool {
        self.ended.is_none() && !self.draining && self.in_flight.is_empty() && self.waiting == 0
    }

    pub(super) fn health(&self, now: Instant) -> Health {
        let silence = now.saturating_duration_since(self.last_heard);
        match (self.down.is_some(), self.in_flight.is_empty()) {
            _ if self.failed => Health::Lost,
            (true, _) if silence < SLOW_AFTER => Health::New,
            (false, idle) if idle || silence < SLOW_AFTER => Health::Sound,
            (false, _) if silence >= LOST_AFTER => Health::Lost,
            _ => Health::Slow,
        }
    }

    pub(super) fn recall(&mut self) {
        self.fail_unsent(&Error::new(ErrorKind::Connection, "the server does not answer"));
    }

    #[inline]
    fn leave(&mut self, index: usize) -> Option<Result<Answer>> {
        let slot = &mut self.slots[index];
        let caller = mem::replace(&mut slot.caller, Caller::Gone);
        if !slot.queued {
            self.slots.remove(index);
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
    fn withdraw(&mut self, slot: usize) -> Outcome {
        if self.slots[slot].request.take().is_none() {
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
        for slot in mem::take(&mut self.unsent) {
            match self.slots[slot].request {
                Some(_) => self.unsent.push_back(slot),
                None => self.dequeue(slot),
            }
        }
        self.withdrawn = 0;
    }
}

/// The driver's side.
impl State {
    pub(super) fn has_unsent(&self) -> bool {
        !self.unsent.is_empty() && !self.draining && self.in_flight.len() < MAX_IN_FLIGHT
    }

    /// Whether callers have been woken who are likely to bring their next command.
    pub(super) fn expects_more(&self) -> bool {
        self.answered > 0
    }

    /// How long the link has been unused.
    pub(super) fn idle_for(&self, now: Instant) -> Duration {
        if self.in_flight.is_empty() { now - self.last_heard } else { Duration::ZERO }
    }

    /// Whether it is closed and nobody waits.
    pub(super) fn is_finished(&self) -> bool {
        self.ended.is_some() && self.waiting == 0
    }

    /// Moves the next batch to `outgoing`. From here on its commands may run.
    pub(super) fn poll_transmit(&mut self, outgoing: &mut Outgoing, now: Instant) {
        if now >= self.next_sweep {
            self.sweep(now);
        }
        // Silence counts from when a reply became due.
        if self.in_flight.is_empty() {
            self.last_heard = now;
        }
        let mut commands = 0;
        while outgoing.has_room() && self.has_unsent() {
            let Some(index) = self.unsent.pop_front() else { break };
            let slot = &mut self.slots[index];
            if let Some(request) = &slot.request {
                outgoing.push(request);
                slot.request = None;
                commands += slot.replies_due;
                self.in_flight.push_back(index);
            } else {
                self.withdrawn -= 1;
                self.dequeue(index);
            }
        }
        if commands > 0 {
            self.settings.counters.commands.add(commands);
            self.settings.counters.batches.add(1);
        }
    }

    pub(super) fn handle_activity(&mut self, now: Instant) {
        self.last_heard = now;
    }

    /// Takes the frames in their order, and leaves `frames` empty.
    pub(super) fn handle_frames(&mut self, frames: &mut Vec<OwnedFrame>) -> Result<()> {
        // Most reads during a pipeline bring nothing but plain replies to it, which move as one.
        let due = self.in_flight.front().map_or(0, |&index| self.slots[index].replies_due);
        let is_plain = |frame: &OwnedFrame| !frame.frame().is_push() && !is_read_only(frame);
        let mut frames = frames.drain(..);
        let ahead_of_last = due.saturating_sub(self.partial.len() + 1);
        let run =
            frames.as_slice().iter().take(ahead_of_last).take_while(|it| is_plain(it)).count();
        if run > 0 {
            self.partial.reserve_exact(due - self.partial.len());
            self.partial.extend(frames.by_ref().take(run).map(Ok));
        }
        frames.try_for_each(|frame| self.handle_frame(frame))
    }

    #[inline]
    fn handle_frame(&mut self, frame: OwnedFrame) -> Result<()> {
        if frame.frame().is_push() {
            self.settings.cache.iter().for_each(|cache| cache.handle_push(frame.frame()));
            return Ok(());
        }
        let Some(&index) = self.in_flight.front() else { return Err(unasked(&frame)) };
        if is_read_only(&frame) && self.last_heard >= self.next_redial {
            (self.draining, self.next_redial) = (true, self.last_heard + REDIAL_INTERVAL);
        }
        let due = self.slots[index].replies_due;
        let answer = if due == 1 {
            Answer::One(frame)
        } else {
            self.partial.reserve_exact(due - self.partial.len());
            self.partial.push(Ok(frame));
            if self.partial.len() < due {
                return Ok(());
            }
            Answer::Many(mem::take(&mut self.partial))
        };
        self.in_flight.pop_front();
        self.answer(index, Ok(answer));
        self.dequeue(index);
        Ok(())
    }

    /// An error if the link has served its last request and should be replaced.
    pub(super) fn check_drained(&self) -> Result<()> {
        if self.draining && self.in_flight.is_empty() {
            return Err(Error::new(ErrorKind::Connection, "the server has become a replica"));
        }
        Ok(())
    }

    /// When [`Self::handle_timeout`] has something to do, at the earliest.
    pub(super) fn poll_timeout(&self) -> Instant {
        if self.down.is_some() { self.next_sweep } else { self.next_sweep.min(self.next_check()) }
    }

    /// Ends the calls whose deadline has passed, and pings. An error means that the link is dead.
    pub(super) fn handle_timeout(&mut self, now: Instant) -> Result<()> {
        self.sweep(now);
        if self.down.is_some() || now < self.next_check() {
            return Ok(());
        }
        if !self.in_flight.is_empty() {
            return Err(Error::new(ErrorKind::Connection, "the server has gone silent"));
        }
        self.last_heard = now;
        let (request, deadline) = (Some(Request::of("PING").wire().clone()), now);
        let ping = Slot { caller: Caller::Gone, request, replies_due: 1, deadline, queued: true };
        self.unsent.push_back(self.slots.insert(ping));
        Ok(())
    }

    /// Silence is no fault while the oldest call may still take its time.
    fn next_check(&self) -> Instant {
        let quiet = after(self.last_heard, self.settings.heartbeat);
        self.in_flight.front().map_or(quiet, |&oldest| quiet.max(self.slots[oldest].deadline))
    }

    pub(super) fn handle_connected(&mut self, now: Instant) {
        (self.down, self.failed, self.last_heard) = (None, false, now);
    }

    pub(super) fn handle_first_dial(&mut self, reason: Error) {
        self.down = Some(reason);
    }

    /// Fails what was sent. The rest waits for the next link.
    pub(super) fn handle_disconnected(&mut self, error: Error) {
        for index in mem::take(&mut self.in_flight) {
            self.answer(index, Err(error.clone().with_outcome(Outcome::Unknown)));
            self.dequeue(index);
        }
        (self.partial, self.draining, self.down) = (Vec::new(), false, Some(error));
        self.failed = true;
    }

    /// Fails every call, now and from now on.
    pub(super) fn handle_end(&mut self, error: Error) {
        let error = error.with_outcome(Outcome::NotSent);
        self.handle_disconnected(error.clone());
        self.fail_unsent(&error);
        self.ended.get_or_insert(error);
    }

    fn fail_unsent(&mut self, error: &Error) {
        for index in mem::take(&mut self.unsent) {
            self.slots[index].request = None;
            self.answer(index, Err(error.clone()));
            self.dequeue(index);
        }
        self.withdrawn = 0;
    }

    fn sweep(&mut self, now: Instant) {
        let (mut earliest, mut late) = (after(now, FOREVER), Vec::new());
        for (index, slot) in &self.slots {
            match slot.caller {
                Caller::Waiting(_) if slot.deadline <= now => late.push(index),
                Caller::Waiting(_) => earliest = earliest.min(slot.deadline),
                _ => {}
            }
        }
        self.next_sweep =
            earliest.max(now + SWEEP_INTERVAL * (1 + self.slots.len() as u32 / 16_384));
        self.settings.counters.timeouts.add(late.len());
        for index in late {
            let error = match self.down.clone() {
                Some(cause) => Error::caused(ErrorKind::Timeout, "timed out", cause),
                None => Error::new(ErrorKind::Timeout, "timed out"),
            };
            let outcome = self.withdraw(index);
            self.answer(index, Err(error.with_outcome(outcome)));
        }
        self.purge_withdrawn();
        if self.slots.capacity() > RETAINED_SLOTS.max(self.slots.len() * 4) {
            self.slots.shrink_to_fit();
            self.unsent.shrink_to_fit();
            self.in_flight.shrink_to_fit();
        }
    }

    /// Gives the answer to the caller, if it still waits.
    #[inline]
    fn answer(&mut self, index: usize, answer: Result<Answer>) {
        let caller = &mut self.slots[index].caller;
        if matches!(caller, Caller::Waiting(_))
            && let Caller::Waiting(waker) = mem::replace(caller, Caller::Answered(answer))
        {
            self.to_wake.push(waker);
            self.waiting -= 1;
            self.answered += 1;
        }
    }

    #[inline]
    fn dequeue(&mut self, index: usize) {
        let slot = &mut self.slots[index];
        slot.queued = false;
        if matches!(slot.caller, Caller::Gone) {
            self.slots.remove(index);
        }
    }

    #[cfg(test)]
    pub(super) fn slots_in_use(&self) -> usize {
        self.slots.len()
    }
}

#[inline]
fn is_read_only(frame: &OwnedFrame) -> bool {
    frame.wire_bytes().starts_with(b"-READONLY")
}

#[cold]
fn unasked(frame: &OwnedFrame) -> Error {
    let what = "the server sent a reply that nobody asked for";
    match frame.frame().as_error() {
        Some(text) => Error::caused(ErrorKind::Protocol, what, Error::server(text)),
        None => Error::new(ErrorKind::Protocol, what),
    }
}
