//! A connection in memory that behaves as TCP does, and can be made to fail as TCP does.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep_until};

use super::millis;
use super::trace::{Trace, lock};

/// How many bytes a trickling link delivers at a time, and how often.
const TRICKLE: (usize, Duration) = (7, Duration::from_millis(5));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Client,
    Server,
}

impl Side {
    fn other(self) -> Self {
        if self == Self::Client { Self::Server } else { Self::Client }
    }
}

pub(super) struct Link {
    pub(super) node: usize,
    number: usize,
    /// Of a round trip. Replies take all of it, which costs half the timers.
    latency: Duration,
    trace: Arc<Trace>,
    /// By the side that reads it.
    pipes: Mutex<[Pipe; 2]>,
}

/// One direction of a link.
#[derive(Default)]
struct Pipe {
    /// Each with its time of arrival. An empty one is the end of the stream.
    packets: VecDeque<(Instant, Vec<u8>)>,
    stalled_until: Option<Instant>,
    trickles_until: Option<Instant>,
    /// Nothing ever arrives, not even the end.
    is_swallowed: bool,
    is_reset: bool,
    has_no_reader: bool,
    reader: Option<Waker>,
}

impl Pipe {
    fn wake(&mut self) {
        self.reader.take().into_iter().for_each(Waker::wake);
    }
}

impl Link {
    pub(super) fn new(
        number: usize,
        node: usize,
        latency: Duration,
        trace: Arc<Trace>,
    ) -> Arc<Self> {
        Arc::new(Self { node, number, latency, trace, pipes: Mutex::default() })
    }

    pub(super) fn end(self: &Arc<Self>, side: Side) -> End {
        End { link: Arc::clone(self), side, timer: Box::pin(sleep_until(Instant::now())) }
    }

    pub(super) fn is_held_by_client(&self) -> bool {
        !lock(&self.pipes)[Side::Client as usize].has_no_reader
    }

    pub(super) fn is_abandoned(&self) -> bool {
        lock(&self.pipes).iter().all(|pipe| pipe.has_no_reader)
    }

    fn change(&self, reader: Side, change: impl FnOnce(&mut Pipe)) {
        let pipe = &mut lock(&self.pipes)[reader as usize];
        change(pipe);
        pipe.wake();
    }

    /// Both sides learn at once that it is broken. What was on its way is lost.
    pub(super) fn reset(&self) {
        for side in [Side::Client, Side::Server] {
            self.change(side, |pipe| pipe.is_reset = true);
        }
    }

    pub(super) fn swallow(&self) {
        for side in [Side::Client, Side::Server] {
            self.change(side, |pipe| pipe.is_swallowed = true);
        }
    }

    /// What is on its way to `reader` arrives no sooner than `until`.
    pub(super) fn stall(&self, reader: Side, until: Instant) {
        self.change(reader, |pipe| pipe.stalled_until = pipe.stalled_until.max(Some(until)));
    }

    pub(super) fn trickle(&self, reader: Side, until: Instant) {
        self.change(reader, |pipe| pipe.trickles_until = Some(until));
    }

    fn send(&self, from: Side, bytes: &[u8]) {
        self.trace.detail((self.number, from, bytes), || {
            let (number, node) = (self.number, self.node);
            let arrow = if from == Side::Client { "->" } else { "<-" };
            let text = bytes.escape_ascii().to_string().replace(r"\r\n", " ");
            format!(
                "link {number} {arrow} node {node}: {}",
                if bytes.is_empty() { "(closed)" } else { &text }
            )
        });
        let arrival = Instant::now() + if from == Side::Server { self.latency } else { millis(0) };
        self.change(from.other(), |pipe| pipe.packets.push_back((arrival, bytes.into())));
    }
}

/// One side's stream.
pub(super) struct End {
    link: Arc<Link>,
    side: Side,
    timer: Pin<Box<Sleep>>,
}

impl AsyncRead for End {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { link, side, timer } = self.get_mut();
        let pipe = &mut lock(&link.pipes)[*side as usize];
        pipe.reader.get_or_insert_with(|| context.waker().clone()).clone_from(context.waker());
        if pipe.is_swallowed {
            return Poll::Pending;
        } else if pipe.is_reset {
            return Poll::Ready(Err(io::ErrorKind::ConnectionReset.into()));
        }
        let Some((arrival, bytes)) = pipe.packets.front_mut() else { return Poll::Pending };
        let (due, now) =
            (pipe.stalled_until.map_or(*arrival, |it| it.max(*arrival)), Instant::now());
        if due > now {
            timer.as_mut().reset(due);
            ready!(timer.as_mut().poll(context));
        }
        let mut len = bytes.len().min(buffer.remaining());
        if pipe.trickles_until.is_some_and(|until| now + TRICKLE.1 + millis(1) < until) {
            (len, pipe.stalled_until) = (len.min(TRICKLE.0), Some(now + TRICKLE.1));
        }
        buffer.put_slice(&bytes[..len]);
        bytes.drain(..len);
        if bytes.is_empty() && len > 0 {
            pipe.packets.pop_front();
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for End {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let is_broken = |pipe: &Pipe| pipe.is_reset && !pipe.is_swallowed;
        if is_broken(&lock(&self.link.pipes)[self.side as usize]) {
            return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
        } else if !bytes.is_empty() {
            self.link.send(self.side, bytes);
        }
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.link.send(self.side, &[]);
        Poll::Ready(Ok(()))
    }
}

impl Drop for End {
    fn drop(&mut self) {
        self.link.change(self.side, |pipe| pipe.has_no_reader = true);
        self.link.send(self.side, &[]);
    }
}
