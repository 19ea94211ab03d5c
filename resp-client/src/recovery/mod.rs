//! What to do about a failure, as pure functions.
//!
//! [`Failure`] sorts every error into a class, and [`decide`] says what follows. Commands, batches,
//! `watch`, feeds, subscriptions and reconnections all ask here, so they agree on what passes.

mod failure;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub(crate) use self::failure::{Failure, Redirect};
use crate::request::{FOREVER, Request};

/// A request that itself breaks the link, or a replica that stays one, is given up after so many.
const FEW_RETRIES: u32 = 3;
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

/// What may be done with a call whose reply was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// It must not run twice.
    Write,
    /// It only reads, or its caller has said that it may run twice.
    Repeatable,
    /// A feed or a subscription, which goes on through anything that a wait can mend.
    Ongoing,
}

impl Class {
    pub(crate) fn of<'a>(requests: impl IntoIterator<Item = &'a Request>) -> Self {
        match requests.into_iter().all(Request::is_repeatable) {
            true => Self::Repeatable,
            false => Self::Write,
        }
    }
}

/// What of the client's settings bears on recovery.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub(crate) max_backoff: Duration,
    /// Whether sentinels or a cluster will name another primary.
    pub(crate) fails_over: bool,
    /// Whether callers would rather fail than wait for a server.
    pub(crate) fails_fast: bool,
}

/// A call's failed attempts so far.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Attempts {
    all: u32,
    interrupted: u32,
    wrong_role: u32,
}

impl Attempts {
    /// Counts one attempt, whose parts have failed in these ways.
    pub(crate) fn record(&mut self, failures: &[Failure]) {
        self.all = self.all.saturating_add(1);
        self.interrupted += u32::from(failures.contains(&Failure::Interrupted));
        self.wrong_role += u32::from(failures.contains(&Failure::WrongRole));
    }

    pub(crate) fn are_none(self) -> bool {
        self.all == 0
    }
}

/// What follows a failure. A duration is the longest pause before the next attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    GiveUp,
    /// Send it to whichever server is its primary by then.
    Wait(Duration),
    /// Send it where the error says.
    Redirect(Duration),
    /// As `Wait`, on a new connection, since the address may lead elsewhere now.
    Reconnect(Duration),
    /// Send the script's source in place of its hash.
    SendSource,
}

impl Action {
    /// `None` if there is no next attempt.
    pub(crate) fn pause(self) -> Option<Duration> {
        match self {
            Self::GiveUp => None,
            Self::Wait(pause) | Self::Redirect(pause) | Self::Reconnect(pause) => Some(pause),
            Self::SendSource => Some(Duration::ZERO),
        }
    }
}

/// What to do about `failure`, which `attempts` does not count yet.
pub(crate) fn decide(
    rules: Rules,
    class: Class,
    attempts: Attempts,
    failure: Failure,
    time_left: Duration,
) -> Action {
    let pause = |failures| backoff(failures, rules.max_backoff).min(time_left / 2);
    let (wait, is_ongoing) = (Action::Wait(pause(attempts.all)), class == Class::Ongoing);
    let is_hasty = rules.fails_fast && !is_ongoing;
    let action = match failure {
        Failure::Final => Action::GiveUp,
        // The second attempt finds the server that has taken over, if the client knows of one.
        Failure::NotSent if is_hasty && attempts.all > 0 => Action::GiveUp,
        // A key that is on its way to another node soon arrives.
        Failure::Passing if is_hasty && attempts.all >= FEW_RETRIES => Action::GiveUp,
        Failure::NotSent | Failure::Passing => wait,
        Failure::WrongRole
            if is_ongoing || rules.fails_over || attempts.wrong_role < FEW_RETRIES =>
        {
            Action::Reconnect(pause(attempts.all))
        }
        _ if is_ongoing => wait,
        // `MOVED` and then `ASK` is an ordinary way to a key, and no reason to pause.
        Failure::Redirect => Action::Redirect(pause(attempts.all.saturating_sub(1))),
        Failure::UnknownScript => Action::SendSource,
        Failure::Interrupted
            if class == Class::Repeatable && attempts.interrupted < FEW_RETRIES =>
        {
            wait
        }
        Failure::Interrupted
        | Failure::WrongRole
        | Failure::TimedOut
        | Failure::Degraded
        | Failure::LoginRefused => Action::GiveUp,
    };
    // An attempt at the last moment would turn a clear refusal into an unknown outcome.
    let needed = if attempts.all > 1 { SHORTEST_PAUSE } else { Duration::ZERO };
    if time_left > needed { action } else { Action::GiveUp }
}

/// The pause after so many earlier failures: none at first, and then doubling up to `longest`.
pub(crate) fn backoff(failures: u32, longest: Duration) -> Duration {
    let Some(doublings) = failures.checked_sub(1) else { return Duration::ZERO };
    let pause = SHORTEST_PAUSE.saturating_mul(2_u32.saturating_pow(doublings));
    pause.min(longest.clamp(SHORTEST_PAUSE, FOREVER))
}
