//! When a connection without a link tries to make one.

use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::environment::jitter;
use crate::error::Error;
use crate::recovery::{Failure, backoff};

/// A link that ends sooner than this counts as a failed attempt.
const SHORT_LIVED: Duration = Duration::from_millis(100);
/// After a refused login, a caller waits no longer than this for the server's next word.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Redial {
    Always,
    /// While a request waits to be sent.
    OnDemand,
    /// Each attempt needs a permit, which says that the sentinels still name this server.
    WhenPermitted,
    /// The connection ends with its first link, since its user relies on the server's state for it.
    Never,
}

pub(super) struct Dialer {
    pub(super) mode: Redial,
    max_backoff: Duration,
    random: Rng,
    pub(super) is_permitted: bool,
    is_dialing: bool,
    /// The attempts that have ended.
    pub(super) attempts: u64,
    /// Failed attempts in a row, and how many of the last ones the server refused.
    failures: u32,
    pub(super) refusals: u32,
    last_attempt: Instant,
    next_attempt: Instant,
}

impl Dialer {
    pub(super) fn new(mode: Redial, max_backoff: Duration, seed: u64, now: Instant) -> Self {
        Self {
            mode,
            max_backoff,
            random: Rng::with_seed(seed),
            is_permitted: true,
            is_dialing: false,
            attempts: 0,
            failures: 0,
            refusals: 0,
            last_attempt: now,
            next_attempt: now,
        }
    }

    /// When to start the next attempt, if one is wanted.
    pub(super) fn due(&self, has_callers: bool) -> Option<Instant> {
        let is_wanted = match self.mode {
            Redial::Always | Redial::Never => true,
            Redial::OnDemand => has_callers,
            Redial::WhenPermitted => self.is_permitted,
        };
        let due = match has_callers && self.refusals > 0 {
            true => self.next_attempt.min(self.last_attempt + PAUSE_AFTER_REFUSAL),
            false => self.next_attempt,
        };
        (is_wanted && !self.is_dialing).then_some(due)
    }

    pub(super) fn start(&mut self) {
        self.is_dialing = true;
    }

    pub(super) fn handle_success(&mut self, now: Instant) {
        self.end_attempt(now);
        self.refusals = 0;
    }

    pub(super) fn handle_failure(&mut self, error: &Error, now: Instant) {
        self.end_attempt(now);
        let is_refusal = matches!(Failure::of_error(error), Failure::LoginRefused | Failure::Final);
        self.refusals = if is_refusal { self.refusals.saturating_add(1) } else { 0 };
        // Only a lost link is dialed again at once. A `connect` that fails must not try twice.
        self.failures = self.failures.max(1);
        self.pause(now);
    }

    pub(super) fn handle_link_lost(&mut self, now: Instant) {
        if now >= self.last_attempt + SHORT_LIVED {
            self.failures = 0;
        }
        self.pause(now);
    }

    fn end_attempt(&mut self, now: Instant) {
        (self.is_dialing, self.last_attempt) = (false, now);
        self.attempts += 1;
    }

    fn pause(&mut self, now: Instant) {
        let pause = backoff(self.failures, self.max_backoff);
        self.next_attempt = now + jitter(pause, &mut self.random);
        (self.failures, self.is_permitted) = (self.failures.saturating_add(1), false);
    }
}
