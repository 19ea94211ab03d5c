//! Commands as values: their arguments, their reply types and their futures.

pub(crate) mod batch;
pub(crate) mod call;
pub(crate) mod executor;
mod idle;
pub(crate) mod observation;
pub(crate) mod options;
pub(crate) mod steps;

use std::fmt;
use std::time::Duration;

use crate::reply::Decode;
use crate::request::{Properties, Request};
use crate::{Args, FromReply, Value};

/// A command whose reply is an `R`.
///
/// [`Command::into_cmd`] makes one of any command from [`cmd`](crate::cmd), so this is the type to
/// store or return. It goes into a pipeline, or to [`Client::run`](crate::Client::run). That ties
/// it to a handle, which is then `On`, and it can be awaited. It has its arguments encoded already,
/// and borrows none of them.
#[must_use = "a command does nothing until it is awaited or run"]
pub struct Cmd<R, On = ()> {
    pub(crate) request: Request,
    pub(crate) decode: Decode<R>,
    pub(crate) on: On,
}

/// A [`Cmd`], or a builder of one with options, that is not tied to a handle.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a free command",
    note = "write `cmd::get(key)` here, not `client.get(key)`"
)]
pub trait Command {
    /// What the reply is read into.
    type Reply;

    /// Ends the choice of options. Commands with one reply type then have one type.
    fn into_cmd(self) -> Cmd<Self::Reply>;
}

impl<R> Command for Cmd<R> {
    type Reply = R;

    #[inline]
    fn into_cmd(self) -> Self {
        self
    }
}

impl<R, On> Cmd<R, On> {
    /// Sets the time that it may take, in place of the client's timeout. A blocking command still
    /// gets its own wait on top.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.request.rare().timeout = Some(timeout);
        self
    }

    /// Allows sending it again when the connection breaks before its reply. Without this, only
    /// commands that read are repeated.
    pub fn idempotent(mut self) -> Self {
        self.request.idempotent = true;
        self
    }

    /// Gives the reply as the server sent it, so that any commands fit into one `Vec`.
    pub fn untyped(self) -> Cmd<Value, On> {
        self.read_as()
    }

    /// Reads the reply into a type of your choice, such as scores into integers.
    pub fn read_as<T: FromReply>(self) -> Cmd<T, On> {
        self.returning(|reply| reply.parse())
    }
}

impl<R> Cmd<R> {
    /// Keeps a read away from replicas, which may lag.
    pub(crate) fn on_primary(mut self) -> Self {
        self.request.properties = self.request.properties.primary_only();
        self
    }
}

/// What [`commands!`](crate::commands) expands to.
#[doc(hidden)]
impl<R> Cmd<R> {
    #[inline(always)]
    pub fn new(properties: Properties, arguments: impl Args, decode: Decode<R>) -> Self {
        let mut command = Self { request: Request::new(), decode, on: () };
        command.request.properties = properties;
        arguments.write_args(&mut command.request);
        command
    }
}

#[doc(hidden)]
impl<R, On> Cmd<R, On> {
    #[inline(always)]
    pub fn bind<New>(self, on: New) -> Cmd<R, New> {
        Cmd { request: self.request, decode: self.decode, on }
    }

    #[inline(always)]
    pub fn option(mut self, option: impl Args) -> Self {
        self.request.add_option(option);
        self
    }

    #[inline(always)]
    pub fn returning<New>(self, decode: Decode<New>) -> Cmd<New, On> {
        Cmd { request: self.request, decode, on: self.on }
    }
}

impl<R, On: Clone> Clone for Cmd<R, On> {
    fn clone(&self) -> Self {
        Self { request: self.request.clone(), decode: self.decode, on: self.on.clone() }
    }
}

/// Shows no key or value.
impl<R, On> fmt::Debug for Cmd<R, On> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.request.fmt(f)
    }
}
