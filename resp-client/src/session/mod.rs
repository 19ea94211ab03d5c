//! A connection's state, without I/O or a clock: `handle_*` takes what happened, and `poll_*` says
//! what to do.
//!
//! A connection sends on one link at a time. A link that is silent, leads to a replica, or is
//! clogged by a reply that nobody wants is *retired*: new calls go to a new link, and the old one
//! stays for as long as a caller waits on it. So no caller's timeout decides another's fate.
//!
//! | File | Job |
//! | --- | --- |
//! | this one, `calls`, `unsent` | the callers' side: submitting, cancelling and collecting |
//! | `links`, `redial`, `handshake` | making, losing and retiring links |
//! | `traffic`, `outgoing`, `framing`, `in_flight` | requests out, and replies in |
//! | `timers` | deadlines and heartbeats |

mod calls;
mod framing;
mod handshake;
mod in_flight;
mod links;
mod outgoing;
mod redial;
#[cfg(test)]
mod tests;
mod timers;
mod traffic;
mod unsent;

use std::mem;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use self::calls::Calls;
pub(crate) use self::calls::{Answer, CallId, Mailbox, Replies, Terms};
pub(crate) use self::framing::Framer;
pub(crate) use self::handshake::{Greeting, Handshake, Role, field};
use self::in_flight::InFlight;
pub(crate) use self::in_flight::LinkId;
pub(crate) use self::outgoing::Outgoing;
use self::redial::Dialer;
pub(crate) use self::redial::Redial;
use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::request::Request;
use crate::request::encoded::Encoded;
use crate::settings::{Login, Settings};
use crate::stats::Counters;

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
    /// Whether calls are refused once it is known that there will be no link soon, and whether
    /// that is so now.
    refuses_while_down: bool,
    is_refusing: bool,
    /// Why requests are refused for good.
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
            // The others dial only for a caller, who has to wait for that.
            refuses_while_down: settings.fails_fast
                && matches!(policy.redial, Redial::Always | Redial::WhenPermitted),
            is_refusing: false,
            ended: None,
        }
    }

    #[inline(always)]
    pub(crate) fn submit(
        &mut self,
        request: Encoded<'_>,
        terms: Terms,
        waker: &Waker,
    ) -> Result<CallId> {
        if self.ended.is_some() || self.is_refusing || self.calls.waiting >= self.max_queued {
            return Err(self.refusal());
        }
        Ok(self.calls.submit(request, terms, Some(waker)))
    }

    /// Why calls fail at once, while they do.
    pub(crate) fn outage(&self) -> Option<Error> {
        self.down.clone().filter(|_| self.is_refusing)
    }

    #[cold]
    fn refusal(&self) -> Error {
        let waiting = self.calls.waiting;
        let full = || Error::new(ErrorKind::QueueFull, format!("{waiting} commands wait already"));
        self.ended.clone().or_else(|| self.outage()).unwrap_or_else(full)
    }

    /// Sends a request whose reply nobody wants, unless the last link has been lost.
    pub(crate) fn post(&mut self, request: &Request) {
        if self.down.is_none() && self.ended.is_none() {
            let terms = Terms { replies: 1, deadline: self.created, may_leave_link: false };
            self.calls.submit(request.encoded(), terms, None);
        }
    }

    /// Sends an empty line, which a server reads while the link is blocked, and never answers.
    pub(crate) fn post_empty_line(&mut self) {
        let terms = Terms { replies: 0, deadline: self.created, may_leave_link: false };
        self.calls.submit(Encoded::Short(b"\r\n"), terms, None);
    }

    /// Ready once the answer is in `mailbox`, which must be empty. That ends the call.
    #[inline]
    pub(crate) fn poll_answer(
        &mut self,
        call: CallId,
        waker: &Waker,
        mailbox: &mut Mailbox,
    ) -> Poll<()> {
        self.calls.poll_answer(call, waker, mailbox)
    }

    pub(crate) fn cancel(&mut self, call: CallId) {
        self.calls.cancel(call);
        self.close_unwanted_links();
    }

    /// Moves to a new link.
    pub(crate) fn reconnect(&mut self, reason: &str, now: Instant) {
        let Some(active) = self.active.as_ref().filter(|_| now >= self.next_reconnect) else {
            return;
        };
        self.next_reconnect = now + RECONNECT_INTERVAL;
        match self.policy.is_subscriber {
            // A confirmation on a retired link would pass for a subscription that is in force.
            true => {
                self.handle_link_failed(active.link, Error::new(ErrorKind::Connection, reason), now)
            }
            false => self.retire(reason, now),
        }
    }

    /// Learns that no link is to be expected soon, unless there is one.
    pub(crate) fn handle_outage(&mut self) {
        if let Some(error) = self.down.as_ref().filter(|_| self.refuses_while_down) {
            self.calls.fail_unsent(error);
            self.is_refusing = true;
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
