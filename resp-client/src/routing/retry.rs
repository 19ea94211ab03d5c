//! When a request may be sent again: only if it did not run, or may run twice.

use std::time::Instant;

use resp_codec::OwnedFrame;

use crate::clock::Backoff;
use crate::connection::Replies;
use crate::request::Request;
use crate::settings::Settings;
use crate::{Error, ErrorKind, Outcome, Result};

/// A failure that another attempt may get past.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Setback {
    /// The request was not sent, or the server is not ready yet.
    Unavailable,
    /// The link broke under a request that may run twice.
    Interrupted,
    /// The server is a replica. The connection is being made anew, and may lead elsewhere.
    Replica,
}

impl Setback {
    #[inline]
    pub(crate) fn of(result: &Result<OwnedFrame>, repeatable: bool) -> Option<Self> {
        match result {
            Ok(reply) => Self::of_refusal(reply.frame().as_error()?),
            Err(error) => Self::of_error(error, repeatable),
        }
    }

    pub(crate) fn of_batch(
        result: &Result<Replies>,
        sent: &[Request],
        atomic: bool,
    ) -> Option<Self> {
        let replies = match result {
            Ok(replies) => replies,
            Err(error) => return Self::of_error(error, sent.iter().all(Request::is_repeatable)),
        };
        let refusal = |reply| Self::of(reply, false);
        let setback = replies.iter().find_map(refusal)?;
        // If MULTI was refused, the commands ran one by one.
        let queued = atomic && replies[0].as_ref().is_ok_and(|it| it.frame().as_error().is_none());
        let harmless = if queued {
            replies.last()?.as_ref().is_ok_and(|exec| exec.frame().as_error().is_some())
        } else {
            replies
                .iter()
                .zip(sent)
                .all(|(reply, it)| it.is_repeatable() || refusal(reply).is_some())
        };
        harmless.then_some(setback)
    }

    fn of_refusal(text: &[u8]) -> Option<Self> {
        match text.split(|&byte| byte == b' ').next()? {
            b"LOADING" | b"MASTERDOWN" => Some(Self::Unavailable),
            b"READONLY" => Some(Self::Replica),
            _ => None,
        }
    }

    pub(crate) fn of_error(error: &Error, repeatable: bool) -> Option<Self> {
        match (error.kind(), error.outcome()) {
            (ErrorKind::Connection, Outcome::NotSent) => Some(Self::Unavailable),
            (ErrorKind::Connection, _) if repeatable => Some(Self::Interrupted),
            _ => None,
        }
    }
}

/// The attempts of one request.
#[derive(Clone)]
pub(crate) struct Retry<'a> {
    settings: &'a Settings,
    deadline: Instant,
    backoff: Backoff,
    spent: u32,
}

impl<'a> Retry<'a> {
    /// A request that itself breaks the link, or a replica that stays one, ends after so many.
    const LIMIT: u32 = 3;

    pub(crate) fn new(settings: &'a Settings, deadline: Instant) -> Self {
        Self { settings, deadline, backoff: Backoff::new(settings.max_backoff), spent: 0 }
    }

    /// Says whether to try again, and pauses first if so.
    pub(crate) async fn allows(&mut self, setback: Option<Setback>) -> bool {
        let Some(setback) = setback else { return false };
        self.spent += u32::from(setback != Setback::Unavailable);
        let again = self.spent <= Self::LIMIT && self.backoff.pause_within(self.deadline).await;
        self.settings.counters.retries.add(again.into());
        again
    }

    /// The result of a new attempt, which must not claim "not sent" if an earlier one may have run.
    pub(crate) fn latest<T>(earlier: Result<T>, new: Result<T>) -> Result<T> {
        match earlier {
            Err(earlier) if earlier.outcome() == Outcome::Unknown => {
                new.map_err(|error| error.with_outcome(Outcome::Unknown))
            }
            _ => new,
        }
    }
}
