//! A connection's state, without I/O or a clock: `handle_*` takes what happened, and `poll_*` says
//! what to do.
//!
//! A connection sends on one link at a time. A link that is silent, leads to a replica, or is
//! clogged by a reply that nobody wants is *retired*: new calls go to a new link, and the old one
//! stays for as long as a caller waits on it. So no caller's timeout decides another's fate.

mod calls;
mod framing;
mod handshake;
mod in_flight;
mod outgoing;
mod redial;
#[cfg(test)]
mod tests;

use std::mem;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use resp_codec::OwnedFrame;

use self::calls::Calls;
pub(crate) use self::calls::{Answer, CallId, Replies, Terms};
pub(crate) use self::framing::Framer;
pub(crate) use self::handshake::{Greeting, Handshake, Role, field};
use self::in_flight::InFlight;
pub(crate) use self::in_flight::LinkId;
pub(crate) use self::outgoing::Outgoing;
use self::redial::Dialer;
pub(crate) use self::redial::Redial;
use crate::environment::after;
use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::request::Request;
use crate::request::wire::Wire;
use crate::settings::{Login, Settings};
use crate::stats::Counters;

/// Bounds the calls that a stalled server can leave behind, whose callers have all given up.
const MAX_IN_FLIGHT: usize = 8192;
/// After this long, a server that owes a reply is slow, and then lost.
const SLOW_AFTER: Duration = Duration::from_millis(250);
pub(crate) const LOST_AFTER: Duration = Duration::from_secs(1);
/// A client that was pointed at a replica on purpose must not reconnect for every write.
const RECONNECT_INTERVAL: Duration = Duration::from_secs(1);

/// How one kind of connection differs from the others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    pub(crate) redial: Redial,
    /// Whether calls fail when a link is lost or cannot be made, in place of waiting for the next.
    pub(crate) fails_fast: bool,
    pub(crate) on_silence: OnSilence,
    /// Whether most frames are messages, which answer no call.
    pub(crate) is_subscriber: bool,
}

/// What becomes of a link that owes a reply and stays silent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnSilence {
    /// It is retired after a heartbeat.
    Retire,
    /// It is closed after a heartbeat, unless its caller still waits.
    AwaitCaller,
    /// It is closed after a heartbeat, or after this long if that is less.
    Close(Duration),
}

/// How a connection fares, for those who could use another server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Health {
    /// It has just begun to connect.
    New,
    Sound,
    Slow,
    Lost,
}

pub(crate) struct Session {
    policy: Policy,
    heartbeat: Duration,
    max_queued: usize,
    /// How often in a row a login may be refused before callers are told.
    login_attempts: u32,
    counters: Arc<Counters>,
    calls: Calls,
    dialer: Dialer,
    /// The link that new calls are sent on.
    active: Option<InFlight>,
    retired: Vec<InFlight>,
    /// When calls that can be repeated stop waiting on the retired links.
    leave_retired_at: Option<Instant>,
    /// How many links have stopped being the active one.
    links_lost: u64,
    /// Whether the driver has a link to retire or to close.
    have_links_changed: bool,
    created: Instant,
    next_reconnect: Instant,
    /// When a connection that nobody has borrowed is closed.
    expiry: Option<Instant>,
    /// Why there is no link, for the errors of those who wait in vain.
    down: Option<Error>,
    /// Why requests are refused.
    ended: Option<Error>,
}

/// The callers' side.
impl Session {
    pub(crate) fn new(
        policy: Policy,
        settings: &Settings,
        counters: Arc<Counters>,
        seed: u64,
        now: Instant,
    ) -> Self {
        Self {
            policy,
            heartbeat: settings.heartbeat,
            max_queued: settings.max_queued,
            // A token that has just been rotated may be right at the next attempt.
            login_attempts: if matches!(settings.login, Login::Rotating(_)) { 3 } else { 1 },
            counters,
            calls: Calls::new(now),
            dialer: Dialer::new(policy.redial, settings.max_backoff, seed, now),
            active: None,
            retired: Vec::new(),
            leave_retired_at: None,
            links_lost: 0,
            have_links_changed: false,
            created: now,
            next_reconnect: now,
            expiry: None,
            down: None,
            ended: None,
        }
    }

    #[inline]
    pub(crate) fn submit(&mut self, request: &Wire, terms: Terms, waker: &Waker) -> Result<CallId> {
        if self.ended.is_some() || self.calls.waiting >= self.max_queued {
            return Err(self.refusal());
        }
        Ok(self.calls.submit(request, terms, Some(waker)))
    }

    #[cold]
    fn refusal(&self) -> Error {
        let waiting = self.calls.waiting;
        let full = || Error::new(ErrorKind::QueueFull, format!("{waiting} commands wait already"));
        self.ended.clone().unwrap_or_else(full)
    }

    /// Sends a request whose reply nobody wants, unless the last link has been lost.
    pub(crate) fn post(&mut self, request: &Request) {
        if self.down.is_none() && self.ended.is_none() {
            let terms = Terms { replies: 1, deadline: self.created, may_leave_link: false };
            self.calls.submit(request.wire(), terms, None);
        }
    }

    /// Sends an empty line, which a server reads while the link is blocked, and never answers.
    pub(crate) fn post_empty_line(&mut self) {
        let terms = Terms { replies: 0, deadline: self.created, may_leave_link: false };
        self.calls.submit(&Wire::Shared("\r\n".into()), terms, None);
    }

    #[inline]
    pub(crate) fn poll_answer(&mut self, call: CallId, waker: &Waker) -> Poll<Result<Answer>> {
        self.calls.poll_answer(call, waker)
    }

    pub(crate) fn cancel(&mut self, call: CallId) {
        self.calls.cancel(call);
        self.close_unwanted_links();
    }

    /// Moves to a new link, since the server has turned out to be a replica.
    pub(crate) fn reconnect(&mut self, now: Instant) {
        if self.active.is_some() && now >= self.next_reconnect {
            self.next_reconnect = now + RECONNECT_INTERVAL;
            self.retire("the server has become a replica", now);
        }
    }

    pub(crate) fn permit_dial(&mut self) {
        self.dialer.is_permitted = true;
    }

    /// Fails the requests that were not sent yet, so that their callers can try another server.
    pub(crate) fn recall(&mut self, error: &Error) {
        self.calls.fail_unsent(error);
    }

    /// Refuses new requests. The link is closed once nobody waits.
    pub(crate) fn close(&mut self) {
        self.ended.get_or_insert_with(Error::closed);
    }

    /// Fails every call, now and from now on.
    pub(crate) fn abort(&mut self, error: &Error) {
        for link in self.active.take().into_iter().chain(mem::take(&mut self.retired)) {
            link.fail(error, &mut self.calls);
        }
        self.calls.fail_unsent(error);
        self.ended.get_or_insert_with(|| error.clone().with_outcome(Outcome::NotSent));
        self.have_links_changed = true;
    }

    /// Sets or clears the time at which it closes by itself, if it is open and owes no reply.
    /// Says whether it is, and so can be lent.
    pub(crate) fn expire_if_idle(&mut self, expiry: Option<Instant>) -> bool {
        self.expiry = expiry;
        let owes_nothing = self.active.as_ref().is_some_and(|link| link.queue.is_empty());
        owes_nothing && self.ended.is_none() && self.calls.waiting == 0
    }

    pub(crate) fn health(&self, now: Instant) -> Health {
        let Some(link) = &self.active else {
            return match now < self.created + SLOW_AFTER {
                _ if self.down.is_some() || self.ended.is_some() => Health::Lost,
                true => Health::New,
                false => Health::Slow,
            };
        };
        match now.saturating_duration_since(link.last_heard) {
            silence if link.queue.is_empty() || silence < SLOW_AFTER => Health::Sound,
            silence if silence < LOST_AFTER => Health::Slow,
            _ => Health::Lost,
        }
    }

    /// `Ok` while there is a link, or why there is none. `None` until the first attempt has ended.
    pub(crate) fn status(&self) -> Option<Result<()>> {
        match &self.active {
            Some(_) => Some(Ok(())),
            None => self.ended.clone().or_else(|| self.down.clone()).map(Err),
        }
    }

    pub(crate) fn links_lost(&self) -> u64 {
        self.links_lost
    }

    pub(crate) fn last_heard(&self) -> Option<Instant> {
        self.active.as_ref().map(|link| link.last_heard)
    }
}

/// The driver's side: links.
impl Session {
    /// Whether to start dialing now.
    pub(crate) fn poll_dial(&mut self, now: Instant) -> bool {
        self.dial_due().is_some_and(|due| due <= now).then(|| self.dialer.start()).is_some()
    }

    fn dial_due(&self) -> Option<Instant> {
        let has_callers = self.calls.has_unsent();
        let is_needed = self.active.is_none() && (self.ended.is_none() || has_callers);
        is_needed.then(|| self.dialer.due(has_callers))?
    }

    pub(crate) fn handle_connected(&mut self, now: Instant) -> LinkId {
        self.dialer.handle_success(now);
        self.counters.connections.add(1);
        (self.active, self.down) = (Some(InFlight::new(self.dialer.attempts, now)), None);
        // The server answers again. If it was only stalled, the old links are about to as well.
        self.leave_retired_at = (!self.retired.is_empty()).then_some(now + SLOW_AFTER);
        self.dialer.attempts
    }

    pub(crate) fn handle_dial_failed(&mut self, error: Error, now: Instant) {
        self.dialer.handle_failure(&error, now);
        if self.dialer.refusals >= self.login_attempts {
            self.calls.fail_unsent(&error);
        }
        self.go_down(error);
    }

    /// Fails what was sent on the link. What was not sent waits for the next.
    pub(crate) fn handle_link_failed(&mut self, link: LinkId, error: Error, now: Instant) {
        self.have_links_changed = true;
        if let Some(index) = self.retired.iter().position(|it| it.link == link) {
            self.retired.remove(index).fail(&error, &mut self.calls);
        } else if let Some(active) = self.active.take_if(|active| active.link == link) {
            active.fail(&error, &mut self.calls);
            self.lose_active_link(error, now);
        }
    }

    fn retire(&mut self, reason: &str, now: Instant) {
        self.retired.extend(self.active.take());
        self.close_unwanted_links();
        self.lose_active_link(Error::new(ErrorKind::Connection, reason), now);
    }

    fn lose_active_link(&mut self, mut error: Error, now: Instant) {
        tracing::info!(%error, "disconnected");
        self.counters.disconnections.add(1);
        (self.links_lost, self.have_links_changed) = (self.links_lost + 1, true);
        self.dialer.handle_link_lost(now);
        if error.kind() != ErrorKind::Connection {
            error = Error::caused(ErrorKind::Connection, "the connection was given up", error);
        }
        self.go_down(error);
    }

    fn go_down(&mut self, error: Error) {
        if self.dialer.mode == Redial::Never {
            self.abort(&error);
        } else if self.policy.fails_fast {
            self.calls.fail_unsent(&error);
        }
        self.down = Some(error.with_outcome(Outcome::NotSent));
    }

    fn close_unwanted_links(&mut self) {
        while let Some(index) = self.retired.iter().position(|it| !it.is_awaited(&self.calls)) {
            self.retired.remove(index).fail(&Error::closed(), &mut self.calls);
            self.have_links_changed = true;
        }
    }

    /// The active link and the retired ones, if they have changed since the last call.
    #[inline]
    pub(crate) fn poll_links(&mut self) -> Option<(Option<LinkId>, Vec<LinkId>)> {
        mem::take(&mut self.have_links_changed).then(|| {
            let retired = self.retired.iter().map(|it| it.link).collect();
            (self.active.as_ref().map(|it| it.link), retired)
        })
    }

    /// Whether it is closed and nobody waits.
    pub(crate) fn is_finished(&self) -> bool {
        self.ended.is_some() && self.calls.waiting == 0
    }

    /// The callers to wake, once the lock is released.
    #[inline]
    pub(crate) fn wakers(&mut self) -> &mut Vec<Waker> {
        &mut self.calls.to_wake
    }
}

/// The driver's side: bytes.
impl Session {
    pub(crate) fn can_transmit(&self) -> bool {
        let has_room = |link: &InFlight| link.queue.len() < MAX_IN_FLIGHT;
        self.calls.has_unsent() && self.active.as_ref().is_some_and(has_room)
    }

    /// Whether callers have been woken who are likely to bring their next command.
    pub(crate) fn expects_more(&self) -> bool {
        self.calls.answered > 0
    }

    /// How long the active link has been unused.
    pub(crate) fn idle_for(&self, now: Instant) -> Duration {
        let idle = self.active.as_ref().filter(|link| link.queue.is_empty());
        idle.map_or(Duration::ZERO, |link| now.saturating_duration_since(link.last_heard))
    }

    /// Moves the next batch to the active link's `outgoing`. From here on its commands may run.
    pub(crate) fn poll_transmit(&mut self, outgoing: &mut Outgoing, now: Instant) {
        if now >= self.calls.next_sweep {
            self.sweep(now);
        }
        let Some(link) = &mut self.active else { return };
        // Silence counts from when a reply became due.
        if link.queue.is_empty() {
            (link.last_heard, link.front_since) = (now, now);
        }
        let mut commands = 0;
        while outgoing.has_room() && link.queue.len() < MAX_IN_FLIGHT {
            let sent = self.calls.send_next(|request| {
                outgoing.push(request);
                if self.policy.is_subscriber {
                    link.requests.push_back(request.clone());
                }
            });
            match sent {
                None => break,
                Some((call, 0)) => self.calls.finish(call, Ok(Answer::Many(Vec::new()))),
                Some((call, replies)) => {
                    commands += replies;
                    link.queue.push_back(call);
                }
            }
        }
        if commands > 0 {
            self.counters.commands.add(commands);
            self.counters.batches.add(1);
        }
    }

    /// Takes what a read has completed, which may be nothing, and leaves `frames` empty.
    pub(crate) fn handle_frames(
        &mut self,
        link: LinkId,
        frames: &mut Vec<OwnedFrame>,
        now: Instant,
    ) -> Result<()> {
        let is_subscriber = self.policy.is_subscriber;
        let Some((link, calls)) = self.link(link) else {
            frames.clear();
            return Ok(());
        };
        link.last_heard = now;
        if is_subscriber {
            return frames.drain(..).try_for_each(|frame| link.handle_notice(frame, calls));
        }
        link.handle_replies(frames, calls)?;
        self.close_unwanted_links();
        Ok(())
    }

    /// Takes the place of a reply that is past the limits, and is being skipped.
    pub(crate) fn handle_skipped(&mut self, link: LinkId, error: Error) -> Result<()> {
        self.link(link).map_or(Ok(()), |(link, calls)| link.handle_reply(Err(error), calls))
    }

    /// For a read that has ended within a reply. One that nobody wants must not hold up the others.
    pub(crate) fn handle_partial_reply(&mut self, link: LinkId, is_skipped: bool, now: Instant) {
        let is_clogged = self.active.as_ref().is_some_and(|active| {
            let is_abandoned =
                || active.queue.front().is_some_and(|&id| !self.calls.is_awaited(id));
            active.link == link
                && now >= active.front_since + SLOW_AFTER
                && (is_skipped || is_abandoned())
        });
        if is_clogged && self.policy.on_silence == OnSilence::Retire {
            self.retire("a reply that nobody waits for held up the connection", now);
        }
    }

    /// The kernel takes bytes for a dead peer too, but makes room only for one that reads.
    pub(crate) fn handle_write_resumed(&mut self, link: LinkId, now: Instant) {
        if let Some((link, _)) = self.link(link) {
            link.last_heard = now;
        }
    }

    #[inline]
    fn link(&mut self, id: LinkId) -> Option<(&mut InFlight, &mut Calls)> {
        let link = self.active.iter_mut().chain(&mut self.retired).find(|it| it.link == id)?;
        Some((link, &mut self.calls))
    }
}

/// The driver's side: time.
impl Session {
    /// When [`Self::handle_timeout`] or [`Self::poll_dial`] has something to do, at the earliest.
    pub(crate) fn poll_timeout(&self) -> Instant {
        let others = [self.check_due(), self.dial_due(), self.leave_retired_at, self.expiry];
        others.into_iter().flatten().fold(self.calls.next_sweep, Instant::min)
    }

    /// Ends the calls whose deadline has passed, pings, and gives up a silent link.
    pub(crate) fn handle_timeout(&mut self, now: Instant) {
        self.sweep(now);
        if self.expiry.take_if(|expiry| *expiry <= now).is_some() {
            self.close();
        }
        if self.leave_retired_at.take_if(|due| *due <= now).is_some() {
            self.leave_retired_links(now);
        }
        let is_due = self.check_due().is_some_and(|due| due <= now);
        let Some(active) = self.active.as_mut().filter(|_| is_due) else { return };
        let (link, reason) = (active.link, "the server has gone silent");
        if active.queue.is_empty() {
            active.last_heard = now;
            active.queue.shrink_to_fit();
            self.post(&Request::of("PING"));
        } else if self.policy.on_silence == OnSilence::Retire {
            self.retire(reason, now);
        } else {
            self.handle_link_failed(link, Error::new(ErrorKind::Connection, reason), now);
        }
    }

    /// When the active link has been quiet for too long.
    fn check_due(&self) -> Option<Instant> {
        let link = self.active.as_ref()?;
        let limit = match self.policy.on_silence {
            OnSilence::Close(limit) if !link.queue.is_empty() => limit.min(self.heartbeat),
            OnSilence::AwaitCaller if link.is_awaited(&self.calls) => return None,
            _ => self.heartbeat,
        };
        Some(after(link.last_heard, limit))
    }

    fn sweep(&mut self, now: Instant) {
        let late = self.calls.sweep(now, || match self.down.clone() {
            Some(cause) => Error::caused(ErrorKind::Timeout, "timed out", cause),
            None => Error::new(ErrorKind::Timeout, "timed out"),
        });
        self.counters.timeouts.add(late);
        self.close_unwanted_links();
    }

    fn leave_retired_links(&mut self, now: Instant) {
        let error = Error::new(ErrorKind::Connection, "the connection was replaced");
        for link in &self.retired {
            let is_being_answered = now < link.last_heard + SLOW_AFTER;
            for &call in link.queue.iter().skip(is_being_answered.into()) {
                if self.calls.may_leave_link(call) {
                    self.calls.answer(call, Err(error.clone().with_outcome(Outcome::Unknown)));
                }
            }
        }
        self.close_unwanted_links();
    }
}
