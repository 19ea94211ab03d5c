//! The shapes that a pipeline's commands can be given in, and the reading of replies into the same.

use resp_codec::OwnedFrame;

use super::Command;
use crate::error::{Error, Result};
use crate::reply::{Decode, Reply};
use crate::request::Request;
use crate::request::args::{Each, for_tuples};
use crate::stats::Counter;

/// Commands to send together: a tuple of up to 12, or any iterator of commands or of such tuples.
///
/// In a tuple, [`Each`] of an iterator of commands stands for them all, and gives a `Vec`.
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

/// The replies that are still to be read, with their commands.
#[derive(Debug)]
pub struct Answers<'a, I> {
    pub(super) requests: std::slice::Iter<'a, Request>,
    pub(super) replies: I,
    /// Counts the failures that are given to the caller one by one.
    pub(super) errors: &'a Counter,
}

/// A pipeline's reply to one command, or an element of the reply to `EXEC`.
pub trait Answer<'a> {
    fn read<R>(self, request: &'a Request, decode: Decode<R>) -> Result<R>;
}

impl<'a> Answer<'a> for &'a Result<OwnedFrame> {
    #[inline(always)]
    fn read<R>(self, request: &'a Request, decode: Decode<R>) -> Result<R> {
        Reply::decode_whole(self.as_ref().map_err(Error::clone)?, request, decode)
    }
}

impl<'a> Answer<'a> for Reply<'a> {
    fn read<R>(self, request: &'a Request, decode: Decode<R>) -> Result<R> {
        self.decode(request, decode)
    }
}

pub trait Source<'a>: Iterator<Item: Answer<'a>> {}

impl<'a, I: Iterator<Item: Answer<'a>>> Source<'a> for I {}

impl<'a, I: Source<'a>> Answers<'a, I> {
    #[inline]
    fn read<R>(&mut self, decode: Decode<R>) -> Result<R> {
        let (Some(request), Some(reply)) = (self.requests.next(), self.replies.next()) else {
            return Err(Error::mismatch("there are fewer replies than commands"));
        };
        reply.read(request, decode).map_err(|error| request.blame(error))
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
pub struct Separately<D>(pub(super) D);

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

impl<R> Decoders for Decoder<R> {
    type Replies = R;
    type Results = Result<R>;

    #[inline]
    fn replies<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Result<R> {
        answers.read(self.0)
    }

    #[inline]
    fn results<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Result<R> {
        answers.read(self.0).inspect_err(|_| answers.errors.add(1))
    }
}

/// One element of a tuple: a command, or [`Each`] of an iterator of commands.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a free command",
    note = "write `cmd::get(key)` here, not `client.get(key)`; wrap an iterator in `Each`"
)]
pub trait Step {
    type Decoders: Decoders;

    fn add(self, requests: &mut Vec<Request>) -> Self::Decoders;
}

impl<C: Command> Step for C {
    type Decoders = Decoder<C::Reply>;

    #[inline]
    fn add(self, requests: &mut Vec<Request>) -> Self::Decoders {
        let command = self.into_cmd();
        requests.push(command.request);
        Decoder(command.decode)
    }
}

impl<C: Command, I: IntoIterator<Item = C>> Step for Each<I> {
    type Decoders = Vec<Decoder<C::Reply>>;

    fn add(self, requests: &mut Vec<Request>) -> Self::Decoders {
        let commands = self.0.into_iter();
        requests.reserve(commands.size_hint().0 + 1);
        commands.map(|command| command.add(requests)).collect()
    }
}

#[derive(Debug)]
pub enum FromIterator {}

impl<C: Command, I: IntoIterator<Item = C>> Batch<FromIterator> for I {
    type Decoders = Vec<Decoder<C::Reply>>;

    fn split(self, requests: &mut Vec<Request>) -> Self::Decoders {
        Each(self).add(requests)
    }
}

#[derive(Debug)]
pub enum FromTuple {}

macro_rules! tuple {
    ($($type:ident $index:tt)*) => {
        impl<$($type: Step),*> Batch<FromTuple> for ($($type,)*) {
            type Decoders = ($($type::Decoders,)*);

            fn split(self, requests: &mut Vec<Request>) -> Self::Decoders {
                ($(self.$index.add(requests),)*)
            }
        }

        impl<$($type: Decoders),*> Decoders for ($($type,)*) {
            type Replies = ($($type::Replies,)*);
            type Results = ($($type::Results,)*);

            fn replies<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Result<Self::Replies> {
                Ok(($(self.$index.replies(answers)?,)*))
            }

            fn results<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Self::Results {
                ($(self.$index.results(answers),)*)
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
        let mut replies = Vec::with_capacity(self.len());
        for decoders in self {
            replies.push(decoders.replies(answers)?);
        }
        Ok(replies)
    }

    fn results<'a>(self, answers: &mut Answers<'a, impl Source<'a>>) -> Self::Results {
        self.into_iter().map(|decoders| decoders.results(answers)).collect()
    }
}
