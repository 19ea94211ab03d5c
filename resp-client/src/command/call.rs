//! The future of one command.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use resp_codec::OwnedFrame;
use tracing::Span;

use super::executor::{Route, Routed};
use super::{Cmd, idle};
use crate::connection::Ticket;
use crate::dispatch::FirstAttempt;
use crate::error::{Error, Result};
use crate::reply::{Decode, Reply};
use crate::request::Request;

/// A command under way. It is queued when first polled, and dropping it is always safe.
#[must_use = "a command does nothing until it is awaited"]
pub struct CmdFuture<'a, R> {
    route: Route<'a>,
    request: Request,
    decode: Decode<R>,
    stage: Stage<'a>,
    span: Option<Span>,
}

enum Stage<'a> {
    New,
    Queued(Ticket, Instant),
    /// Anything but one successful attempt on a shared connection.
    Detour(Pin<Box<dyn Future<Output = Result<OwnedFrame>> + Send + 'a>>),
    Done,
}

impl<'a, R, H: Routed> IntoFuture for Cmd<R, &'a H> {
    type Output = Result<R>;
    type IntoFuture = CmdFuture<'a, R>;

    #[inline]
    fn into_future(self) -> CmdFuture<'a, R> {
        let Self { request, decode, on } = self;
        CmdFuture { route: on.route(), request, decode, stage: Stage::New, span: None }
    }
}

impl<R> Future for CmdFuture<'_, R> {
    type Output = Result<R>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<R>> {
        let Self { route, request, decode, stage, span } = self.get_mut();
        let reply = ready!(stage.poll(cx, *route, request, span));
        *stage = Stage::Done;
        let result = reply.and_then(|reply| Reply::new(&reply).decode(request, *decode));
        let span = span.take();
        Poll::Ready(result.map_err(|error| report(request.blame(error), span)))
    }
}

impl<'a> Stage<'a> {
    /// Not generic, so that it is compiled once.
    fn poll(
        &mut self,
        cx: &mut Context<'_>,
        route: Route<'a>,
        request: &mut Request,
        span: &mut Option<Span>,
    ) -> Poll<Result<OwnedFrame>> {
        loop {
            let (deadline, first) = match self {
                Self::New => {
                    request.seal()?;
                    if request.is_idle() {
                        return Poll::Ready(idle::reply());
                    }
                    if tracing::span_enabled!(tracing::Level::DEBUG) {
                        *span = Some(tracing::debug_span!("command", name = request.name()));
                    }
                    let shared = route.shared();
                    let deadline = shared.env.deadline(request.allowance(shared.settings.timeout));
                    if let Some(ticket) = route.submit(request, deadline, cx.waker()) {
                        shared.env.tasks.follow_caller();
                        *self = Self::Queued(ticket, deadline);
                        return Poll::Pending;
                    }
                    (deadline, None)
                }
                Self::Queued(ticket, deadline) => match ready!(ticket.poll_reply(cx)) {
                    Ok(reply) if reply.frame().as_error().is_none() => {
                        return Poll::Ready(Ok(reply));
                    }
                    reply => {
                        (*deadline, Some(FirstAttempt { to: ticket.address().clone(), reply }))
                    }
                },
                Self::Detour(detour) => return detour.as_mut().poll(cx),
                Self::Done => return Poll::Ready(Err(Error::invalid("polled after it had ended"))),
            };
            *self = Self::Detour(Box::pin(route.send(request.clone(), deadline, first)));
        }
    }
}

/// Leaves out the text, in which the server may quote an argument.
#[cold]
fn report(error: Error, span: Option<Span>) -> Error {
    if let Some(span) = span {
        let (kind, outcome) = (error.kind(), error.outcome());
        tracing::debug!(parent: &span, ?kind, ?outcome, code = error.code(), "failed");
    }
    error
}

impl<R> fmt::Debug for CmdFuture<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.request.fmt(f)
    }
}
