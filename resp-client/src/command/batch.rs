//! Pipelines and transactions: several commands in, and as many typed replies out.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tracing::Instrument;

use super::executor::{Route, Routed};
use super::{Command, idle};
use crate::dispatch::failed_as_a_whole;
use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::reply::{Decode, Reply};
use crate::request::Request;
use crate::request::args::for_tuples;
use crate::session::Replies;

/// Commands to send together: a tuple of up to 12, or any iterator of commands or of such tuples.
///
/// The items of an iterator have one type. To mix commands freely, make each
/// [`untyped`](crate::Cmd::untyped). `M` only tells the forms apart, and is always inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple or an iterator of commands",
    note = "make the commands with the functions in `cmd`; a tuple of one is written `(command,)`"
)]
pub trait Batch<M> {
    #[doc(hidden)]
    type Decoders: Decoders;

    #[doc(hidden)]
    fn split(self, requests: &mut Vec<Request>) -> Self::Decoders;
}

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

    pub(crate) async fn send(mut self, route: Route<'_>) -> Result<(Self, Replies)> {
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
        let name = if self.atomic { "transaction" } else { "pipeline" };
        let span = tracing::debug_span!("pipeline", commands = commands.len(), self.atomic);
        let (requests, atomic) = (&self.requests[..], self.atomic);
        let replies = match has_idle {
            true => {
                Box::pin(idle::send_the_others(route, requests, atomic, deadline))
                    .instrument(span)
                    .await
            }
            false => route.send_all(requests, atomic, deadline).instrument(span).await,
        };
        replies.map(|replies| (self, replies)).map_err(|error| error.in_command(name))
    }

    fn decode<D: Decoders>(&self, decoders: D, replies: &Replies) -> Result<D::Replies> {
        let requests = &self.requests[self.commands()];
        if !self.atomic {
            let all =
                replies.iter().map(|reply| reply.as_ref().map(Reply::new).map_err(Error::clone));
            return decoders
                .replies(&mut Answers { requests: requests.iter(), replies: all })
                .map_err(|error| failed_as_a_whole(error, replies));
        }
        let executed = self.executed(replies)?;
        let answers =
            &mut Answers { requests: requests.iter(), replies: executed.elements()?.map(Ok) };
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

type Sending<'a> = Pin<Box<dyn Future<Output = Result<(Plan, Replies)>> + Send + 'a>>;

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
        Poll::Ready(sent.and_then(|(plan, replies)| plan.decode(decoders, &replies)))
    }
}

/// The replies that are still to be read, with their commands.
#[derive(Debug)]
pub struct Answers<'a, I> {
    requests: std::slice::Iter<'a, Request>,
    replies: I,
}

pub trait Source<'a>: Iterator<Item = Result<Reply<'a>>> {}

impl<'a, I: Iterator<Item = Result<Reply<'a>>>> Source<'a> for I {}

impl<'a, I: Source<'a>> Answers<'a, I> {
    #[inline]
    fn read<R>(&mut self, decode: Decode<R>) -> Result<R> {
        let (Some(request), Some(reply)) = (self.requests.next(), self.replies.next()) else {
            return Err(Error::mismatch("there are fewer replies than commands"));
        };
        reply.and_then(|reply| reply.decode(request, decode)).map_err(|error| request.blame(error))
    }
}

/// How to read each reply of a batch.
pub trait Decoders: Send + Unpin {
    type Replies;
    type Results;

    fn replies<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Result<Self::Replies>;
    fn results<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Self::Results;
}

#[derive(Debug)]
pub struct Separately<D>(D);

impl<D: Decoders> Decoders for Separately<D> {
    type Replies = D::Results;
    type Results = D::Results;

    fn replies<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Result<D::Results> {
        Ok(self.results(answers))
    }

    fn results<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> D::Results {
        self.0.results(answers)
    }
}

/// One command's decoder. Unlike a function pointer, its type names no lifetime.
#[derive(Debug)]
pub struct Decoder<R>(Decode<R>);

#[inline]
fn add<C: Command>(command: C, requests: &mut Vec<Request>) -> Decoder<C::Reply> {
    let command = command.into_cmd();
    requests.push(command.request);
    Decoder(command.decode)
}

#[derive(Debug)]
pub enum FromIterator {}

impl<C: Command, I: IntoIterator<Item = C>> Batch<FromIterator> for I {
    type Decoders = Vec<Decoder<C::Reply>>;

    fn split(self, requests: &mut Vec<Request>) -> Self::Decoders {
        let commands = self.into_iter();
        requests.reserve(commands.size_hint().0 + 1);
        commands.map(|command| add(command, requests)).collect()
    }
}

impl<R> Decoders for Vec<Decoder<R>> {
    type Replies = Vec<R>;
    type Results = Vec<Result<R>>;

    fn replies<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Result<Vec<R>> {
        let mut replies = Vec::with_capacity(self.len());
        for decoder in self {
            replies.push(answers.read(decoder.0)?);
        }
        Ok(replies)
    }

    fn results<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Self::Results {
        self.into_iter().map(|decoder| answers.read(decoder.0)).collect()
    }
}

#[derive(Debug)]
pub enum FromTuple {}

macro_rules! tuple {
    ($($type:ident $index:tt)*) => {
        impl<$($type: Command),*> Batch<FromTuple> for ($($type,)*) {
            type Decoders = ($(Decoder<$type::Reply>,)*);

            fn split(self, requests: &mut Vec<Request>) -> Self::Decoders {
                ($(add(self.$index, requests),)*)
            }
        }

        impl<$($type),*> Decoders for ($(Decoder<$type>,)*) {
            type Replies = ($($type,)*);
            type Results = ($(Result<$type>,)*);

            fn replies<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Result<Self::Replies> {
                Ok(($(answers.read(self.$index.0)?,)*))
            }

            fn results<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Self::Results {
                ($(answers.read(self.$index.0),)*)
            }
        }
    };
}

for_tuples!(tuple);

#[derive(Debug)]
pub enum FromTuples {}

impl<B: Batch<FromTuple>, I: IntoIterator<Item = B>> Batch<FromTuples> for I {
    type Decoders = Vec<B::Decoders>;

    fn split(self, requests: &mut Vec<Request>) -> Self::Decoders {
        self.into_iter().map(|tuple| tuple.split(requests)).collect()
    }
}

impl<D: Decoders> Decoders for Vec<D> {
    type Replies = Vec<D::Replies>;
    type Results = Vec<D::Results>;

    fn replies<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Result<Self::Replies> {
        self.into_iter().map(|tuple| tuple.replies(answers)).collect()
    }

    fn results<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Self::Results {
        self.into_iter().map(|tuple| tuple.results(answers)).collect()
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
