//! The task that runs a session on its links: it dials, writes, reads and keeps time.

use std::future::poll_fn;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};

use resp_codec::OwnedFrame;

use super::link::Link;
use super::{Blueprint, Locked, State, renewal};
use crate::environment::{Alarm, BoxFuture, lock};
use crate::error::{Error, ErrorKind, Result};
use crate::session::LinkId;

/// After this long without traffic, look whether the server has hung up before writing to it.
const STALE_AFTER: Duration = Duration::from_millis(1);
/// Frames handed over under one hold of the lock.
const DELIVERY: usize = 256;

pub(super) struct Driver {
    courier: Courier,
    active: Option<Link>,
    retired: Vec<Link>,
    /// With whether the client's tasks had moved to their own thread when it began.
    dialing: Option<(BoxFuture<'static, Result<Link>>, bool)>,
    /// Keeps the active link's login from expiring.
    renewal: Option<BoxFuture<'static, ()>>,
    alarm: Alarm,
    /// Whether the next batch has been put off once already.
    is_deferred: bool,
}

/// What the driver does after it has looked at the session.
enum Next {
    Write,
    /// Let the woken callers add their commands, so that one write carries them all.
    AwaitCallers,
    /// Let the runtime poll its sockets.
    AwaitEvents,
    Dial,
    /// Keep only this active link, and these retired ones.
    Keep(Option<LinkId>, Vec<LinkId>),
    SleepUntil(Instant),
    Finish,
}

impl Driver {
    pub(super) fn new(state: Arc<State>) -> Self {
        Self {
            courier: Courier { state, frames: Vec::new(), to_wake: Vec::new() },
            active: None,
            retired: Vec::new(),
            dialing: None,
            renewal: None,
            alarm: Alarm::default(),
            is_deferred: false,
        }
    }

    pub(super) async fn run(mut self) {
        while poll_fn(|cx| self.poll(cx)).await {
            tokio::task::yield_now().await;
        }
    }

    fn blueprint(&self) -> &Arc<Blueprint> {
        &self.courier.state.blueprint
    }

    /// Ready with `true` to be polled again after the runtime's sockets, and `false` to finish.
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<bool> {
        loop {
            if self.dialing.is_some() {
                self.poll_dialing(cx);
            }
            self.renewal.take_if(|renewal| renewal.as_mut().poll(cx).is_ready());
            let now = self.blueprint().shared.env.now();
            // Reading never waits for writing, or two large transfers could block each other.
            let mut has_read = false;
            for link in self.active.iter_mut().chain(&mut self.retired) {
                has_read |= self.courier.read(cx, link, now);
            }
            let Self { courier, active, is_deferred, .. } = self;
            match courier.update(|locked| plan(locked, cx, active.as_mut(), is_deferred, now)) {
                Next::Finish => return Poll::Ready(false),
                Next::AwaitEvents => return Poll::Ready(true),
                Next::AwaitCallers => return yield_to_others(cx),
                Next::Dial => self.start_dialing(),
                Next::Keep(active, retired) => self.keep(active, &retired),
                Next::Write => drop(self.write(cx, now)),
                Next::SleepUntil(due) => {
                    let has_written = self.write(cx, now);
                    if has_read && self.blueprint().policy.is_subscriber {
                        // The subscribers get their turn before the next read fills their inboxes.
                        return yield_to_others(cx);
                    }
                    if !has_read && !has_written {
                        let env = &self.courier.state.blueprint.shared.env;
                        ready!(self.alarm.poll(cx, env, due));
                        let now = env.now();
                        self.courier.update(|locked| locked.session.handle_timeout(now));
                    }
                }
            }
        }
    }

    fn write(&mut self, cx: &mut Context<'_>, now: Instant) -> bool {
        let links = self.active.iter_mut().chain(&mut self.retired);
        links.fold(false, |has_written, link| self.courier.write(cx, link, now) | has_written)
    }

    fn start_dialing(&mut self) {
        let blueprint = self.blueprint().clone();
        let has_moved = blueprint.shared.env.tasks.has_moved();
        self.dialing = Some((Box::pin(async move { blueprint.dial().await }), has_moved));
    }

    #[cold]
    fn poll_dialing(&mut self, cx: &mut Context<'_>) {
        // A socket that is half open cannot follow to another runtime.
        let has_moved = self.blueprint().shared.env.tasks.has_moved();
        if self.dialing.as_ref().is_some_and(|(_, had_moved)| *had_moved != has_moved) {
            self.start_dialing();
        }
        let Some((dialing, _)) = &mut self.dialing else { return };
        let Poll::Ready(dialed) = dialing.as_mut().poll(cx) else { return };
        self.dialing = None;
        let now = self.blueprint().shared.env.now();
        match dialed {
            Ok(mut link) => {
                link.id = self.courier.update(|locked| {
                    (locked.client_id, locked.is_preferred) = (link.client_id, link.is_preferred);
                    locked.session.handle_connected(now)
                });
                self.renewal = renewal::plan(&self.courier.state, &link);
                self.active = Some(link);
            }
            Err(error) => {
                tracing::warn!(%error, "cannot connect");
                self.courier.update(|locked| locked.session.handle_dial_failed(error, now));
            }
        }
        self.courier.state.progress.notify_waiters();
        self.blueprint().shared.state_changes.notify_waiters();
    }

    #[cold]
    fn keep(&mut self, active: Option<LinkId>, retired: &[LinkId]) {
        if let Some(link) = self.active.take_if(|link| Some(link.id) != active) {
            self.retired.push(link);
            self.renewal = None;
            self.blueprint().shared.state_changes.notify_waiters();
            self.blueprint().sink.iter().for_each(|sink| sink.handle_link_lost());
        }
        self.retired.retain(|link| retired.contains(&link.id));
    }
}

/// Also after a panic in a user's callback, so that no caller waits for ever.
impl Drop for Driver {
    fn drop(&mut self) {
        (self.active, self.retired) = (None, Vec::new());
        self.courier.update(|locked| {
            locked.session.abort(&Error::new(ErrorKind::Closed, "the connection's task has ended"));
            locked.has_finished = true;
        });
        self.courier.state.progress.notify_waiters();
    }
}

fn yield_to_others<T>(cx: &Context<'_>) -> Poll<T> {
    cx.waker().wake_by_ref();
    Poll::Pending
}

fn plan(
    Locked { session, driver, .. }: &mut Locked,
    cx: &Context<'_>,
    active: Option<&mut Link>,
    is_deferred: &mut bool,
    now: Instant,
) -> Next {
    if let Some((active, retired)) = session.poll_links() {
        return Next::Keep(active, retired);
    }
    let Some(link) = active.filter(|link| link.outgoing.is_empty() && session.can_transmit())
    else {
        if session.is_finished() {
            return Next::Finish;
        }
        if session.poll_dial(now) {
            return Next::Dial;
        }
        driver.get_or_insert_with(|| cx.waker().clone()).clone_from(cx.waker());
        return Next::SleepUntil(session.poll_timeout());
    };
    if !mem::replace(is_deferred, true) {
        if session.idle_for(now) >= STALE_AFTER {
            return Next::AwaitEvents;
        }
        if session.expects_more() {
            return Next::AwaitCallers;
        }
    }
    *is_deferred = false;
    session.poll_transmit(&mut link.outgoing, now);
    Next::Write
}

/// Carries bytes and frames between a link and the session.
struct Courier {
    state: Arc<State>,
    frames: Vec<OwnedFrame>,
    to_wake: Vec<Waker>,
}

impl Courier {
    /// Reads once, and says whether anything happened.
    fn read(&mut self, cx: &mut Context<'_>, link: &mut Link, now: Instant) -> bool {
        let Poll::Ready(read) = link.poll_read(cx) else { return false };
        if let Err(error) = read.and_then(|()| self.deliver(link, now)) {
            self.update(|locked| locked.session.handle_link_failed(link.id, error, now));
        }
        true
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
            let Some(frame) = link.next_frame()? else { return Ok(false) };
            // In RESP2, a subscriber's pushes are plain arrays.
            if policy.is_subscriber || frame.frame().is_push() {
                sink.iter().for_each(|sink| sink.handle_push(frame.frame()));
                if !policy.is_subscriber {
                    continue;
                }
            }
            self.frames.push(frame);
        }
        Ok(true)
    }

    /// Writes once, and says whether anything happened.
    fn write(&mut self, cx: &mut Context<'_>, link: &mut Link, now: Instant) -> bool {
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

    /// Changes the session, and then wakes the callers whom that concerns.
    fn update<T>(&mut self, change: impl FnOnce(&mut Locked) -> T) -> T {
        let mut locked = lock(&self.state.locked);
        let result = change(&mut locked);
        if !locked.session.wakers().is_empty() {
            mem::swap(locked.session.wakers(), &mut self.to_wake);
            drop(locked);
            self.to_wake.drain(..).for_each(Waker::wake);
            self.to_wake.shrink_to(2 * DELIVERY);
        }
        result
    }
}
