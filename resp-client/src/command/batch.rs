//! Pipelines and transactions: several commands in, and as many typed replies out.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::executor::{Route, Routed};
use super::idle;
use super::observation::{Form, Observation};
use super::steps::{Answers, Batch, Decoders, Separately};
use crate::dispatch::failed_as_a_whole;
use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::reply::Reply;
use crate::request::Request;
use crate::session::Replies;
use crate::stats::{Counter, Counters};

/// Commands that go out in one piece. Awaiting it gives their replies, or the first error.
#[must_use = "a pipeline does nothing until it is awaited"]
pub struct Pipeline<D, On> {
    plan: Plan,
    decoders: D,
    on: On,
}

pub(crate) struct Plan {
    /// Between `MULTI` and `EXEC` if `atomic`.
    requests: Vec<Request>,
    atomic: bool,
    timeout: Option<Duration>,
}

impl<D, On> Pipeline<D, On> {
    pub(crate) fn new<M>(commands: impl Batch<M, Decoders = D>, atomic: bool, on: On) -> Self {
        let bracket = |name| atomic.then(|| Request::of(name));
        let mut requests = Vec::from_iter(bracket("MULTI"));
        let decoders = commands.split(&mut requests);
        requests.extend(bracket("EXEC"));
        Self { plan: Plan { requests, atomic, timeout: None }, decoders, on }
    }

    /// Gives a `Result` for each command, so that one error does not hide the other replies.
    pub fn each(self) -> Pipeline<Separately<D>, On> {
        Pipeline { plan: self.plan, decoders: Separately(self.decoders), on: self.on }
    }

    /// Sets the time that the whole may take, in place of the client's timeout.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.plan.timeout = Some(timeout);
        self
    }

    /// Allows sending all of it again when the connection breaks before the replies.
    pub fn idempotent(mut self) -> Self {
        self.plan.requests.iter_mut().for_each(|request| request.idempotent = true);
        self
    }

    pub(crate) fn rebind<New>(self, on: impl FnOnce(On) -> New) -> Pipeline<D, New> {
        Pipeline { plan: self.plan, decoders: self.decoders, on: on(self.on) }
    }

    pub(crate) fn into_parts(self) -> (Plan, D) {
        (self.plan, self.decoders)
    }

    pub(crate) fn handle(&self) -> &On {
        &self.on
    }
}

impl Plan {
    fn commands(&self) -> std::ops::Range<usize> {
        usize::from(self.atomic)..self.requests.len() - usize::from(self.atomic)
    }

    pub(crate) async fn send(mut self, route: Route<'_>) -> Result<Sent> {
        let counters = &route.shared().counters;
        let replies = self.exchange(route).await.inspect_err(|_| counters.errors.add(1))?;
        Ok((self, replies, counters.clone()))
    }

    async fn exchange(&mut self, route: Route<'_>) -> Result<Replies> {
        let default = self.timeout.unwrap_or(route.shared().settings.timeout);
        let (mut allowance, mut has_idle) = (default, false);
        let commands = self.commands();
        for request in &mut self.requests[commands.clone()] {
            request.seal()?;
            has_idle |= request.is_idle();
            let own = request.allowance(default);
            if own > default && !(self.atomic && request.blocks()) {
                allowance = allowance.saturating_add(own - default);
            }
        }
        let deadline = route.shared().env.deadline(allowance);
        let (name, form) = match self.atomic {
            true => ("transaction", Form::Transaction),
            false => ("pipeline", Form::Pipeline),
        };
        let observation = Observation::begin(route.shared(), &mut self.requests[commands], form);
        let (requests, atomic) = (&self.requests[..], self.atomic);
        let replies = match has_idle {
            true => Box::pin(idle::send_the_others(route, requests, atomic, deadline)).await,
            false => route.send_all(requests, atomic, deadline).await,
        };
        if let Some(observation) = observation {
            observation.end(self.errors(replies.as_ref()));
        }
        replies.map_err(|error| error.in_command(name))
    }

    /// For each command that was sent, its error if it has one.
    #[cold]
    fn errors(&self, replies: Result<&Replies, &Error>) -> Vec<Option<Error>> {
        let refusal = |reply: Reply<'_>| reply.frame().as_error().map(Error::server);
        let each = replies.map_err(Error::clone).and_then(|replies| {
            let own = |it: &Result<_>| {
                it.as_ref().map_or_else(|it| Some(it.clone()), |it| refusal(Reply::new(it)))
            };
            Ok(match self.atomic {
                true => self.executed(replies)?.elements()?.map(refusal).collect(),
                false => replies.iter().map(own).collect(),
            })
        });
        let each = each.unwrap_or_else(|error| vec![Some(error); self.requests.len()]);
        let all = self.requests[self.commands()].iter().zip(each);
        all.filter(|(request, _)| !request.is_idle()).map(|(_, error)| error).collect()
    }

    fn decode<D: Decoders>(
        &self,
        decoders: D,
        replies: &Replies,
        errors: &Counter,
    ) -> Result<D::Replies> {
        let requests = &self.requests[self.commands()];
        if !self.atomic {
            return decoders
                .replies(&mut Answers {
                    requests: requests.iter(),
                    replies: replies.iter(),
                    errors,
                })
                .map_err(|error| failed_as_a_whole(error, replies));
        }
        let executed = self.executed(replies)?;
        let answers =
            &mut Answers { requests: requests.iter(), replies: executed.elements()?, errors };
        let ran = |error: Error| error.with_outcome(Outcome::Ran).with_reply(executed.to_value());
        decoders.replies(answers).map_err(ran)
    }

    /// The reply to `EXEC`, if the transaction ran.
    fn executed<'a>(&self, replies: &'a Replies) -> Result<Reply<'a>> {
        let mut last = None;
        for (request, reply) in self.requests.iter().zip(replies) {
            let reply = Reply::new(reply.as_ref().map_err(Error::clone)?);
            // A command that was refused when queued explains more than EXECABORT does.
            if let Some(text) = reply.frame().as_error() {
                let error = request.blame(Error::server(text));
                // Without MULTI, the commands ran one by one.
                let alone = replies.get(self.commands()).filter(|_| last.is_none());
                return Err(match alone {
                    Some(replies) => failed_as_a_whole(error, replies),
                    None => error,
                });
            }
            last = Some(reply);
        }
        last.filter(|exec| !exec.frame().is_null()).ok_or_else(|| {
            let error = Error::new(ErrorKind::Conflict, "a watched key was changed");
            error.with_outcome(Outcome::Refused).in_command("EXEC")
        })
    }
}

/// With the counters of its client.
type Sent = (Plan, Replies, Arc<Counters>);
type Sending<'a> = Pin<Box<dyn Future<Output = Result<Sent>> + Send + 'a>>;

/// A pipeline or a transaction under way. Dropping it is always safe.
#[must_use = "a pipeline does nothing until it is awaited"]
pub struct PipelineFuture<'a, D>(Option<(Sending<'a>, D)>);

impl<'a, D> PipelineFuture<'a, D> {
    pub(crate) fn new(sending: Sending<'a>, decoders: D) -> Self {
        Self(Some((sending, decoders)))
    }
}

impl<'a, D: Decoders, H: Routed> IntoFuture for Pipeline<D, &'a H> {
    type Output = Result<D::Replies>;
    type IntoFuture = PipelineFuture<'a, D>;

    fn into_future(self) -> Self::IntoFuture {
        PipelineFuture::new(Box::pin(self.plan.send(self.on.route())), self.decoders)
    }
}

impl<D: Decoders> Future for PipelineFuture<'_, D> {
    type Output = Result<D::Replies>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let ended = || Error::invalid("polled after it had ended");
        let sent = ready!(self.0.as_mut().ok_or_else(ended)?.0.as_mut().poll(cx));
        let (_, decoders) = self.0.take().ok_or_else(ended)?;
        let (plan, replies, counters) = sent?;
        let errors = &counters.errors;
        Poll::Ready(plan.decode(decoders, &replies, errors).inspect_err(|_| errors.add(1)))
    }
}

impl<D, On> fmt::Debug for Pipeline<D, On> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(&self.plan.requests).finish()
    }
}

impl<D> fmt::Debug for PipelineFuture<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PipelineFuture").finish_non_exhaustive()
    }
}
