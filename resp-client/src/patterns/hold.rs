//! Something that the server grants for a time, and that a background task keeps renewing.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use crate::environment::{Task, unless};
use crate::sync::lock;
use crate::{Client, Cmd, Command, ErrorKind};

/// It is made before the server is asked, so that it also gives back what a call has been granted
/// whose future was dropped, or whose reply was lost.
pub(super) struct Hold {
    term: Arc<Term>,
    /// Sent when this is dropped.
    pub(super) release: Option<Cmd<bool>>,
    renewal: Option<Task>,
}

struct Term {
    redis: Client,
    /// Until when the server is sure to honour it. Once that has passed, it is never moved again.
    end: Mutex<Option<Instant>>,
    ended: Notify,
}

#[derive(Clone, Copy)]
struct Pace {
    ttl: Duration,
    /// How long it counts as held after a renewal was sent.
    sure_for: Duration,
}

impl Hold {
    pub(super) fn new(redis: &Client, release: Option<Cmd<bool>>) -> Self {
        let term = Term { redis: redis.clone(), end: Mutex::default(), ended: Notify::new() };
        Self { term: Arc::new(term), release, renewal: None }
    }

    pub(super) fn redis(&self) -> &Client {
        &self.term.redis
    }

    /// Starts to renew what was granted for `ttl`, by a command that was sent at `asked`. It counts
    /// as lost once the server may have let it go.
    pub(super) fn keep(
        &mut self,
        asked: Instant,
        ttl: Duration,
        renew: impl Command<Reply = bool>,
    ) {
        // The server's clock may run a little faster than ours.
        self.start(asked, Pace { ttl, sure_for: ttl - ttl / 100 }, renew.into_cmd());
    }

    /// As [`Self::keep`], and goes on through any outage, until the server says that it is lost.
    #[cfg(feature = "json")]
    pub(super) fn keep_until_refused(
        &mut self,
        asked: Instant,
        ttl: Duration,
        renew: impl Command<Reply = bool>,
    ) {
        self.start(asked, Pace { ttl, sure_for: crate::request::FOREVER }, renew.into_cmd());
    }

    fn start(&mut self, asked: Instant, pace: Pace, renew: Cmd<bool>) {
        *lock(&self.term.end) = Some(asked + pace.sure_for);
        let work = self.term.clone().renew(asked, pace, renew.idempotent().timeout(pace.ttl / 3));
        self.renewal = Some(self.redis().shared().env.tasks.spawn(work));
    }

    pub(super) fn is_held(&self) -> bool {
        self.term.end().is_some()
    }

    /// It keeps its own time, so it ends even if the renewing task gets no turn.
    pub(super) async fn lost(&self) {
        loop {
            let ended = self.term.ended.notified();
            let Some(end) = self.term.end() else { return };
            unless(ended, self.redis().shared().env.sleep_until(end)).await;
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.renewal = None;
        if let Some(mut release) = self.release.take()
            && release.request.seal().is_ok()
        {
            self.redis().dispatcher().post(&release.request);
        }
    }
}

impl Term {
    fn end(&self) -> Option<Instant> {
        let mut end = lock(&self.end);
        *end = end.filter(|end| self.redis.shared().env.now() < *end);
        *end
    }

    async fn renew(self: Arc<Self>, asked: Instant, pace: Pace, command: Cmd<bool>) {
        let Pace { ttl, sure_for } = pace;
        let (env, mut due) = (&self.redis.shared().env, asked + ttl / 3);
        loop {
            env.sleep_until(due).await;
            let (Some(end), asked) = (self.end(), env.now()) else { break };
            due = match env.until(end, self.redis.run(command.clone()).into_future()).await {
                Some(Ok(true)) if self.end().is_some() => {
                    lock(&self.end).iter_mut().for_each(|end| *end = asked + sure_for);
                    asked + ttl / 3
                }
                Some(Err(error)) if error.kind() != ErrorKind::Closed => asked + ttl / 10,
                _ => break,
            };
        }
        *lock(&self.end) = None;
        self.ended.notify_waiters();
    }
}
