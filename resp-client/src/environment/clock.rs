//! Deadlines and pauses.
//!
//! tokio's clock jumps ahead whenever a test has paused it and the runtime is idle, as it is while
//! a reply is on its way. So the default timers come from a thread that all clients share.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures_timer::Delay;
use futures_util::StreamExt;
use futures_util::future::Either;
use futures_util::stream::FuturesUnordered;

use super::{BoxFuture, Env, unless};
use crate::request::FOREVER;

/// A source of time, for [`Environment::clock`](crate::Environment::clock).
pub trait Clock: Send + Sync + 'static {
    /// The time, which never goes back.
    fn now(&self) -> Instant;

    /// Ends once [`now`](Self::now) has reached `deadline`.
    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn Future<Output = ()> + Send>>;
}

/// The clock of the tokio runtime, which `tokio::time::pause` and simulators such as turmoil move.
///
/// A paused runtime skips ahead while it waits for a real socket, so use this with a network in
/// memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct TokioClock;

impl Clock for TokioClock {
    fn now(&self) -> Instant {
        tokio::time::Instant::now().into_std()
    }

    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        Box::pin(tokio::time::sleep_until(deadline.into()))
    }
}

/// Adds without overflow: a longer span than [`FOREVER`] counts as that.
#[inline]
pub(crate) fn after(start: Instant, span: Duration) -> Instant {
    start + span.min(FOREVER)
}

/// Between half of `pause` and all of it, so that clients which failed together spread out.
pub(crate) fn jitter(pause: Duration, random: &mut Rng) -> Duration {
    pause.mul_f64(0.5 + random.f64() / 2.0)
}

impl Env {
    #[inline]
    pub(crate) fn now(&self) -> Instant {
        self.supplied.clock.as_ref().map_or_else(Instant::now, |clock| clock.now())
    }

    #[inline]
    pub(crate) fn deadline(&self, span: Duration) -> Instant {
        after(self.now(), span)
    }

    pub(crate) fn time_left(&self, deadline: Instant) -> Duration {
        deadline.saturating_duration_since(self.now())
    }

    pub(crate) async fn sleep_until(&self, deadline: Instant) {
        let mut alarm = Alarm::default();
        poll_fn(|cx| alarm.poll(cx, self, deadline)).await;
    }

    pub(crate) async fn sleep(&self, span: Duration) {
        self.sleep_until(self.deadline(span)).await;
    }

    /// Sleeps for `pause`, with [`jitter`].
    pub(crate) async fn back_off(&self, pause: Duration) {
        if !pause.is_zero() {
            let pause = jitter(pause, &mut self.random());
            self.sleep(pause).await;
        }
    }

    /// The output of `work`, or `None` if the deadline comes first.
    pub(crate) fn until<F: Future>(
        &self,
        deadline: Instant,
        work: F,
    ) -> impl Future<Output = Option<F::Output>> {
        unless(self.sleep_until(deadline), work)
    }

    /// Makes attempts in turn, and gives the first success or every error. The next one starts
    /// after `stagger` while a slow one goes on, so a stalled server costs only a moment, and a
    /// distant one still counts.
    pub(crate) async fn first_success<T, E>(
        &self,
        attempts: Vec<impl Future<Output = Result<T, E>>>,
        stagger: Duration,
    ) -> Result<T, Vec<E>> {
        let (mut running, mut errors) = (FuturesUnordered::new(), Vec::new());
        let mut attempts = attempts.into_iter();
        loop {
            running.extend(attempts.next());
            let patience = if attempts.len() == 0 { FOREVER } else { stagger };
            match self.until(self.deadline(patience), running.next()).await {
                Some(Some(Ok(output))) => return Ok(output),
                Some(Some(Err(error))) => errors.push(error),
                Some(None) => return Err(errors),
                None => {}
            }
        }
    }
}

type Timer = Either<Delay, BoxFuture<'static, ()>>;

/// A timer that is set anew only when it must ring sooner, so a time that keeps moving away is free.
#[derive(Default)]
pub(crate) struct Alarm(Option<(Instant, Timer)>);

impl Alarm {
    /// Ready once `due` has come.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>, env: &Env, due: Instant) -> Poll<()> {
        loop {
            if let Some((_, timer)) = self.0.as_mut().filter(|(set_for, _)| *set_for <= due) {
                ready!(Pin::new(timer).poll(cx));
            }
            self.0 = None;
            let timer = match (env.time_left(due), &env.supplied.clock) {
                (Duration::ZERO, _) => return Poll::Ready(()),
                (_, Some(clock)) => Either::Right(clock.sleep_until(due)),
                (left, None) => Either::Left(Delay::new(left)),
            };
            self.0 = Some((due, timer));
        }
    }
}
