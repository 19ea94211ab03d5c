//! The calls that one link has been given, and the matching of its replies to them.

use std::collections::VecDeque;
use std::mem;
use std::time::Instant;

use resp_codec::{Frame, OwnedFrame};

use super::calls::{Answer, CallId, Calls, Replies};
use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::request::Request;

/// Counts a connection's links from 1.
pub(crate) type LinkId = u64;

pub(super) struct InFlight {
    pub(super) link: LinkId,
    pub(super) queue: VecDeque<CallId>,
    /// The replies so far to the batch at the front of `queue`.
    partial: Replies,
    /// On a subscriber's link, the request of each call in `queue`.
    pub(super) requests: VecDeque<Vec<u8>>,
    /// When bytes last came, or a write that had stalled went on.
    pub(super) last_heard: Instant,
    /// When the call at the front got there.
    pub(super) front_since: Instant,
}

impl InFlight {
    pub(super) fn new(link: LinkId, now: Instant) -> Self {
        let (queue, partial, requests) = Default::default();
        Self { link, queue, partial, requests, last_heard: now, front_since: now }
    }

    pub(super) fn is_awaited(&self, calls: &Calls) -> bool {
        self.queue.iter().any(|&id| calls.is_awaited(id))
    }

    /// Takes replies in their order, and leaves `frames` empty.
    pub(super) fn handle_replies(
        &mut self,
        frames: &mut Vec<OwnedFrame>,
        calls: &mut Calls,
    ) -> Result<()> {
        // Most reads during a pipeline bring nothing but replies to it, which move as one.
        let due = self.queue.front().map_or(0, |&id| calls.replies_due(id));
        let run = due.saturating_sub(self.partial.len() + 1).min(frames.len());
        let mut frames = frames.drain(..);
        if run > 0 {
            self.partial.reserve_exact(due - self.partial.len());
            self.partial.extend(frames.by_ref().take(run).map(Ok));
        }
        frames.try_for_each(|frame| self.handle_reply(Ok(frame), calls))
    }

    /// An error stands for a reply that could not be read.
    #[inline(always)]
    pub(super) fn handle_reply(
        &mut self,
        reply: Result<OwnedFrame>,
        calls: &mut Calls,
    ) -> Result<()> {
        let Some(&id) = self.queue.front() else { return Err(unasked(reply)) };
        let due = calls.replies_due(id);
        let answer = if due == 1 {
            reply.map(Answer::One)
        } else {
            self.partial.reserve_exact(due - self.partial.len());
            self.partial.push(reply);
            if self.partial.len() < due {
                return Ok(());
            }
            Ok(Answer::Many(mem::take(&mut self.partial)))
        };
        self.queue.pop_front();
        self.front_since = self.last_heard;
        calls.finish(id, answer);
        Ok(())
    }

    /// Takes a frame on a subscriber's link, where each request is `PING` or names one topic.
    ///
    /// A server may confirm an `UNSUBSCRIBE` unasked, so a frame is a reply only if it fits the
    /// oldest request. Should such a confirmation cross the client's own request, the `PING` that
    /// follows each `UNSUBSCRIBE` takes up the spare reply.
    pub(super) fn handle_notice(&mut self, frame: OwnedFrame, calls: &mut Calls) -> Result<()> {
        if self.requests.front().is_some_and(|request| answers(frame.frame(), request)) {
            self.requests.pop_front();
            return self.handle_reply(Ok(frame), calls);
        }
        Ok(())
    }

    /// Fails every call. Bytes that are not RESP are the fault of the oldest one's reply alone.
    pub(super) fn fail(self, error: &Error, calls: &mut Calls) {
        let mut error = error.clone();
        for id in self.queue {
            calls.finish(id, Err(error.clone().with_outcome(Outcome::Unknown)));
            if error.kind() == ErrorKind::Protocol {
                error = Error::caused(ErrorKind::Connection, "the connection was given up", error);
            }
        }
    }
}

fn answers(frame: Frame<'_>, request: &[u8]) -> bool {
    // No message looks like these, which answer a login or `MONITOR`.
    if frame.as_error().is_some() || frame.as_str() == Some("OK") {
        return true;
    }
    let mut parts = frame.elements().into_iter().flatten();
    let [kind, name] = [(); 2].map(|()| parts.next().and_then(Frame::as_bytes));
    let echoed = match (kind, name, parts.next()) {
        (Some(kind), Some(name), Some(count)) if count.as_integer().is_some() => {
            Request::of((kind.to_ascii_uppercase(), name))
        }
        (_, _, None) if !frame.is_push() => Request::of("PING"),
        _ => return false,
    };
    echoed.to_bytes() == request
}

#[cold]
fn unasked(reply: Result<OwnedFrame>) -> Error {
    let what = "the server sent a reply that nobody asked for";
    match reply.as_ref().ok().and_then(|reply| reply.frame().as_error()) {
        Some(text) => Error::caused(ErrorKind::Protocol, what, Error::server(text)),
        None => Error::new(ErrorKind::Protocol, what),
    }
}
