//! The future of one command.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Instant;
use std::{fmt, slice};

use resp_codec::OwnedFrame;

use super::executor::{Route, Routed};
use super::observation::{Form, Observation};
use super::{Cmd, idle};
use crate::connection::Ticket;
use crate::dispatch::FirstAttempt;
use crate::error::{Error, Result};
use crate::reply::{Decode, Reply};
use crate::request::Request;
use crate::session::{Answer, Mailbox};

/// A command under way. It is queued when first polled, and dropping it is always safe.
#[must_use = "a command does nothing until it is awaited"]
pub struct CmdFuture<'a, R> {
    route: Route<'a>,
    request: Request,
    decode: Decode<R>,
    stage: Stage<'a>,
    observation: Option<Box<Observation>>,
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
        CmdFuture { route: on.route(), request, decode, stage: Stage::New, observation: None }
    }
}

impl<R> Future for CmdFuture<'_, R> {
    type Output = Result<R>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<R>> {
        let Self { route, request, decode, stage, observation } = self.get_mut();
        let mut mailbox = None;
        let reply = ready!(stage.poll(cx, *route, request, observation, &mut mailbox));
        let result = reply.and_then(|reply| Reply::decode_whole(reply, request, *decode));
        let result = result.map_err(|error| fail(*route, request, error));
        if let Some(observation) = observation.take() {
            observation.end([result.as_ref().err().cloned()]);
        }
        Poll::Ready(result)
    }
}

impl<'a> Stage<'a> {
    /// Not generic, so that it is compiled once. The reply is left in `mailbox`.
    fn poll<'m>(
        &mut self,
        cx: &mut Context<'_>,
        route: Route<'a>,
        request: &mut Request,
        observation: &mut Option<Box<Observation>>,
        mailbox: &'m mut Mailbox,
    ) -> Poll<Result<&'m OwnedFrame>> {
        let outcome = ready!(self.advance(cx, route, request, observation, mailbox));
        *self = Self::Done;
        Poll::Ready(outcome.and_then(|()| match mailbox {
            Some(Ok(Answer::One(reply))) => Ok(&*reply),
            _ => Err(Error::invalid("polled after it had ended")),
        }))
    }

    #[inline(always)]
    fn advance(
        &mut self,
        cx: &mut Context<'_>,
        route: Route<'a>,
        request: &mut Request,
        observation: &mut Option<Box<Observation>>,
        mailbox: &mut Mailbox,
    ) -> Poll<Result<()>> {
        let reply = loop {
            let (deadline, first) = match self {
                Self::New => {
                    request.seal()?;
                    if request.is_idle() {
                        break idle::reply()?;
                    }
                    let shared = route.shared();
                    *observation =
                        Observation::begin(shared, slice::from_mut(request), Form::Command);
                    let deadline = shared.env.deadline(request.allowance(shared.settings.timeout));
                    if let Some(ticket) = route.submit(request, deadline, cx.waker()) {
                        request.note_node(ticket.address());
                        shared.env.tasks.follow_caller();
                        *self = Self::Queued(ticket, deadline);
                        return Poll::Pending;
                    }
                    (deadline, None)
                }
                Self::Queued(ticket, deadline) => {
                    ready!(ticket.poll_answer(cx, mailbox));
                    let Some(answer) = mailbox.take_if(|answer| !is_success(answer)) else {
                        return Poll::Ready(Ok(()));
                    };
                    let (to, reply) = (ticket.address().clone(), answer.and_then(Answer::only));
                    (*deadline, Some(FirstAttempt { to, reply }))
                }
                Self::Detour(detour) => break ready!(detour.as_mut().poll(cx))?,
                Self::Done => return Poll::Ready(Ok(())),
            };
            self.take_detour(route, request, deadline, first);
        };
        *mailbox = Some(Ok(Answer::One(reply)));
        Poll::Ready(Ok(()))
    }

    /// Out of line, so that its large future takes no room in the stack frame of every poll.
    #[inline(never)]
    fn take_detour(
        &mut self,
        route: Route<'a>,
        request: &Request,
        deadline: Instant,
        first: Option<FirstAttempt>,
    ) {
        *self = Self::Detour(Box::pin(route.send(request.clone(), deadline, first)));
    }
}

#[inline]
fn is_success(answer: &Result<Answer>) -> bool {
    matches!(answer, Ok(Answer::One(reply)) if reply.frame().as_error().is_none())
}

#[cold]
pub(crate) fn fail(route: Route<'_>, request: &Request, error: Error) -> Error {
    route.shared().counters.errors.add(1);
    request.blame(error)
}

impl<R> fmt::Debug for CmdFuture<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.request.fmt(f)
    }
}
