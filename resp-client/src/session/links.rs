//! The driver's side of a session: when to dial, and what follows when a link comes or goes.

use std::mem;
use std::task::Waker;
use std::time::Instant;

use super::in_flight::InFlight;
use super::{LinkId, Redial, SLOW_AFTER, Session};
use crate::error::{Error, ErrorKind, Outcome};

impl Session {
    /// Whether to start dialing now.
    pub(crate) fn poll_dial(&mut self, now: Instant) -> bool {
        self.dial_due().is_some_and(|due| due <= now).then(|| self.dialer.start()).is_some()
    }

    pub(super) fn dial_due(&self) -> Option<Instant> {
        let has_callers = self.calls.has_unsent();
        let is_needed = self.active.is_none() && (self.ended.is_none() || has_callers);
        is_needed.then(|| self.dialer.due(has_callers))?
    }

    pub(crate) fn handle_connected(&mut self, now: Instant) -> LinkId {
        self.dialer.handle_success(now);
        self.counters.connections.add(1);
        (self.active, self.down) = (Some(InFlight::new(self.dialer.attempts, now)), None);
        self.is_refusing = false;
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
        self.handle_outage();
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

    pub(super) fn retire(&mut self, reason: &str, now: Instant) {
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

    pub(super) fn close_unwanted_links(&mut self) {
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
