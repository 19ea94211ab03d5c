//! The driver's side of a session: callers' deadlines, heartbeats, and giving up a silent link.

use std::time::Instant;

use super::{OnSilence, SLOW_AFTER, Session};
use crate::environment::after;
use crate::error::{Error, ErrorKind, Outcome};
use crate::request::Request;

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
            self.handle_outage();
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

    pub(super) fn sweep(&mut self, now: Instant) {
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
