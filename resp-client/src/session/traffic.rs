//! The driver's side of a session: the requests to write, and the replies that were read.

use std::time::{Duration, Instant};

use resp_codec::OwnedFrame;

use super::calls::Calls;
use super::in_flight::InFlight;
use super::{Answer, LinkId, OnSilence, Outgoing, SLOW_AFTER, Session};
use crate::error::{Error, Result};

/// Bounds the calls that a stalled server can leave behind, whose callers have all given up.
pub(super) const MAX_IN_FLIGHT: usize = 8192;

impl Session {
    pub(crate) fn can_transmit(&self) -> bool {
        let has_room = |link: &InFlight| link.queue.len() < MAX_IN_FLIGHT;
        self.calls.has_unsent() && self.active.as_ref().is_some_and(has_room)
    }

    /// The callers who have an answer to collect, and are then likely to bring their next command.
    pub(crate) fn answered_callers(&self) -> usize {
        self.calls.answered
    }

    pub(crate) fn callers(&self) -> usize {
        self.calls.answered + self.calls.waiting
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
                    link.requests.push_back(request.to_bytes());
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
