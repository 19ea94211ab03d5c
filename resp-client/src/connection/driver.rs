//! The task that runs a session on its links: it dials, writes, reads and keeps time.

use std::future::poll_fn;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use super::courier::Courier;
use super::link::Link;
use super::{Blueprint, Locked, State, renewal};
use crate::environment::{Alarm, BoxFuture};
use crate::error::{Error, ErrorKind, Result};
use crate::session::LinkId;

/// After this long without traffic, look whether the server has hung up before writing to it.
const STALE_AFTER: Duration = Duration::from_millis(1);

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
            courier: Courier::new(state),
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
            // It does wait for callers who have yet to be told of their replies.
            let mut may_read_more = self.courier.unwoken() > 0;
            if !may_read_more {
                for link in self.active.iter_mut().chain(&mut self.retired) {
                    may_read_more |= self.courier.read(cx, link, now);
                }
            }
            let Self { courier, active, is_deferred, .. } = self;
            let unwoken = courier.unwoken();
            match courier.update(|it| plan(it, cx, active.as_mut(), is_deferred, unwoken, now)) {
                Next::Finish => return Poll::Ready(false),
                Next::AwaitEvents => return Poll::Ready(true),
                Next::AwaitCallers => return yield_to_others(cx),
                Next::Dial => self.start_dialing(),
                Next::Keep(active, retired) => self.keep(active, &retired),
                Next::Write => {
                    self.write(cx, now);
                    if self.courier.wake_group() {
                        return yield_to_others(cx);
                    }
                }
                Next::SleepUntil(due) => {
                    let has_written = self.write(cx, now);
                    let has_woken = self.courier.wake_group();
                    let is_busy = may_read_more || has_written || self.courier.unwoken() > 0;
                    // Subscribers get their turn before the next read fills their inboxes.
                    if is_busy && (has_woken || self.blueprint().policy.is_subscriber) {
                        return yield_to_others(cx);
                    }
                    if !is_busy {
                        ready!(self.poll_timers(cx, due, now));
                    }
                }
            }
        }
    }

    /// Ready once the session or the link has had something to do at its time.
    fn poll_timers(
        &mut self,
        cx: &mut Context<'_>,
        session_due: Instant,
        now: Instant,
    ) -> Poll<()> {
        let release = self.active.as_mut().and_then(|link| link.poll_load_end(now));
        let env = &self.courier.state.blueprint.shared.env;
        ready!(self.alarm.poll(cx, env, release.map_or(session_due, |it| it.min(session_due))));
        let now = env.now();
        self.courier.update(|locked| locked.session.handle_timeout(now));
        Poll::Ready(())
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
                    locked.sockets.retain(|socket| !socket.is_spent());
                    locked.sockets.push(link.closer.clone());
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
        while self.courier.wake_group() {}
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
    unwoken: usize,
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
        if session.answered_callers() > unwoken {
            return Next::AwaitCallers;
        }
    }
    *is_deferred = false;
    session.poll_transmit(&mut link.outgoing, now);
    Next::Write
}
