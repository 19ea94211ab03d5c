//! Deadlines and pauses, on the real clock.
//!
//! tokio's clock jumps ahead whenever a test has paused it and the runtime is idle, as it is while
//! a reply is on its way. So these timers come from a thread that all clients share.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures_timer::Delay;

pub(crate) use crate::request::FOREVER;

#[inline]
pub(crate) fn after(start: Instant, span: Duration) -> Instant {
    start + span.min(FOREVER)
}

/// The output of `work`, or `None` if the deadline comes first.
pub(crate) async fn until<F: Future>(deadline: Instant, work: F) -> Option<F::Output> {
    let (mut work, mut alarm) = (pin!(work), Alarm::default());
    poll_fn(|cx| match work.as_mut().poll(cx) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending => alarm.poll(cx, deadline).map(|()| None),
    })
    .await
}

pub(crate) async fn sleep(span: Duration) {
    Delay::new(span).await;
}

/// A timer that is set anew only when it must ring sooner, so a time that keeps moving away is free.
#[derive(Default)]
pub(crate) struct Alarm(Option<(Instant, Delay)>);

impl Alarm {
    /// Ready once `due` has come.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>, due: Instant) -> Poll<()> {
        loop {
            if let Some((_, delay)) = self.0.as_mut().filter(|(set_for, _)| *set_for <= due) {
                std::task::ready!(Pin::new(delay).poll(cx));
            }
            self.0 = None;
            match due.checked_duration_since(Instant::now()) {
                Some(left) if !left.is_zero() => self.0 = Some((due, Delay::new(left))),
                _ => return Poll::Ready(()),
            }
        }
    }
}

/// Pauses between attempts: none before the first, then doubling, with jitter.
#[derive(Clone)]
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    const SHORTEST: Duration = Duration::from_millis(10);

    pub(crate) fn new(longest: Duration) -> Self {
        Self { next: Duration::ZERO, longest: longest.clamp(Self::SHORTEST, FOREVER) }
    }

    /// Starts over, unless the link made at `start` ended so soon that it counts as a failure.
    pub(crate) fn reset_if_lasted(&mut self, start: Instant) {
        if start.elapsed() >= Self::SHORTEST * 10 {
            self.next = Duration::ZERO;
        }
    }

    pub(crate) async fn pause(&mut self) {
        let pause = self.next.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.next = (self.next * 2).clamp(Self::SHORTEST, self.longest);
        if !pause.is_zero() {
            Delay::new(pause).await;
        }
    }

    /// Pauses, and says whether there is time left for another attempt.
    pub(crate) async fn pause_within(&mut self, deadline: Instant) -> bool {
        until(deadline, self.pause()).await.is_some() && Instant::now() < deadline
    }
}
