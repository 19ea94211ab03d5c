//! Carries bytes and frames between a link and the session, and wakes the callers.
//!
//! If all callers were woken at once, all their next commands would go out in one write, and the
//! client and the server would take turns to idle. So they are woken in groups, with a write after
//! each: the server works on one group while the client serves another.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use resp_codec::OwnedFrame;

use super::link::Link;
use super::{Blueprint, Locked, State};
use crate::error::Result;
use crate::sync::lock;

/// Frames handed over under one hold of the lock.
const DELIVERY: usize = 256;
/// One for the server, one for the client, and one on its way in each direction.
const GROUPS: usize = 4;
/// With fewer commands in a write, the system calls cost more than the overlap gains.
const SMALLEST_GROUP: usize = 32;

pub(super) struct Courier {
    pub(super) state: Arc<State>,
    frames: Vec<OwnedFrame>,
    /// The callers who have an answer, and do not know it yet.
    to_wake: VecDeque<Waker>,
    /// How many callers the connection had when the last of those was answered.
    callers: usize,
}

impl Courier {
    pub(super) fn new(state: Arc<State>) -> Self {
        Self { state, frames: Vec::new(), to_wake: VecDeque::new(), callers: 0 }
    }

    /// Reads a buffer's worth at most, and says whether the driver must look at the link again.
    pub(super) fn read(&mut self, cx: &mut Context<'_>, link: &mut Link, now: Instant) -> bool {
        let Poll::Ready(read) = link.poll_read(cx) else { return false };
        self.deliver(link, now).and(read).unwrap_or_else(|error| {
            self.update(|locked| locked.session.handle_link_failed(link.id, error, now));
            true
        })
    }

    fn deliver(&mut self, link: &mut Link, now: Instant) -> Result<()> {
        loop {
            let has_more = self.take_frames(link);
            let (mut frames, is_skipping) =
                (mem::take(&mut self.frames), link.framer.is_skipping());
            // A subscriber's reply is a message, which only a gap can stand for.
            let may_skip = is_skipping && !self.state.blueprint.policy.is_subscriber;
            let has_more = self.update(|Locked { session, .. }| {
                session.handle_frames(link.id, &mut frames, now)?;
                match has_more {
                    Err(error) if may_skip => session.handle_skipped(link.id, error).map(|()| true),
                    Ok(false) if link.is_within_frame() => {
                        session.handle_partial_reply(link.id, is_skipping, now);
                        Ok(false)
                    }
                    has_more => has_more,
                }
            })?;
            self.frames = frames;
            if !has_more {
                return Ok(());
            }
        }
    }

    /// Says whether there may be more. The sink gets a push before any caller gets a later reply.
    fn take_frames(&mut self, link: &mut Link) -> Result<bool> {
        let Blueprint { sink, policy, .. } = &*self.state.blueprint;
        while self.frames.len() < DELIVERY {
            if !link.next_frame(&mut self.frames)? {
                return Ok(false);
            }
            // In RESP2, a subscriber's pushes are plain arrays.
            let is_push = |frame: &&OwnedFrame| policy.is_subscriber || frame.frame().is_push();
            if let Some(push) = self.frames.last().filter(is_push) {
                sink.iter().for_each(|sink| sink.handle_push(push.frame()));
                if !policy.is_subscriber {
                    self.frames.pop();
                }
            }
        }
        Ok(true)
    }

    /// Writes once, and says whether anything happened.
    pub(super) fn write(&mut self, cx: &mut Context<'_>, link: &mut Link, now: Instant) -> bool {
        if link.outgoing.is_empty() {
            return false;
        }
        let Poll::Ready(written) = link.poll_write(cx) else {
            link.is_stalled = true;
            return false;
        };
        if let Err(error) = written {
            self.update(|locked| locked.session.handle_link_failed(link.id, error, now));
        } else if mem::take(&mut link.is_stalled) {
            self.update(|locked| locked.session.handle_write_resumed(link.id, now));
        }
        true
    }

    /// Changes the session, and notes the callers whom that concerns.
    pub(super) fn update<T>(&mut self, change: impl FnOnce(&mut Locked) -> T) -> T {
        let mut locked = lock(&self.state.locked);
        let result = change(&mut locked);
        if !locked.session.wakers().is_empty() {
            self.callers = locked.session.callers();
            self.to_wake.extend(locked.session.wakers().drain(..));
            locked.session.wakers().shrink_to(2 * DELIVERY);
        }
        result
    }

    /// How many callers [`Self::wake_group`] has yet to wake.
    pub(super) fn unwoken(&self) -> usize {
        self.to_wake.len()
    }

    /// Wakes some of the answered callers, and says whether there were any.
    pub(super) fn wake_group(&mut self) -> bool {
        let size = SMALLEST_GROUP.max(self.callers.div_ceil(GROUPS));
        let count = size.min(self.to_wake.len());
        self.to_wake.drain(..count).for_each(Waker::wake);
        if self.to_wake.is_empty() {
            self.to_wake.shrink_to(2 * DELIVERY);
        }
        count > 0
    }
}
