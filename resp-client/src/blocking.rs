//! A client for programs without an async runtime.
//!
//! It has the same commands and options. Where the async client awaits, this one calls `run`.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let server = resp_server_mini::Server::start()?;
//! # let url = server.url();
//! let redis = resp_client::blocking::Client::connect(&url)?;
//! assert!(redis.set("greeting", "hello").nx().run()?);
//! let greeting: String = redis.get("greeting").run()?;
//! assert_eq!(greeting, "hello");
//! # Ok(()) }
//! ```

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::command::executor::{Route, Routed, Sealed};
use crate::command::steps::Decoders;
use crate::environment::OwnRuntime;
use crate::transaction::Watch;
use crate::{
    Args, Batch, Builder, Cmd, Command, Error, ErrorKind, Gap, Message, Pipeline, Result, State,
    Stats,
};

/// The blocking form of [`crate::Client`]. Clones share their connections, and one thread that
/// drives them, so commands from many threads are pipelined too.
#[derive(Clone, Debug)]
pub struct Client {
    inner: crate::Client,
    runtime: Arc<Runtime>,
}

impl Builder {
    /// Connects a client for programs without an async runtime.
    ///
    /// # Errors
    ///
    /// As [`connect`](Self::connect).
    pub fn connect_blocking(self) -> Result<Client> {
        let runtime = Arc::new(Runtime(OwnRuntime::start()?));
        Ok(Client { inner: runtime.block_on(self.connect())?, runtime })
    }
}

impl Client {
    /// Connects with the default settings. For others, see [`Builder::connect_blocking`].
    ///
    /// # Errors
    ///
    /// As [`crate::Client::connect`].
    pub fn connect(url: impl AsRef<str>) -> Result<Self> {
        crate::Client::builder(url).connect_blocking()
    }

    pub(crate) fn as_async(&self) -> &crate::Client {
        &self.inner
    }

    /// Runs a command that was made by a function in [`cmd`](crate::cmd).
    ///
    /// # Errors
    ///
    /// If the command fails.
    pub fn run<C: Command>(&self, command: C) -> Result<C::Reply> {
        self.block_on(self.inner.run(command))
    }

    /// See [`crate::Client::pipeline`].
    pub fn pipeline<B: Batch<M>, M>(&self, commands: B) -> Pipeline<B::Decoders, &Self> {
        Pipeline::new(commands, false, self)
    }

    /// See [`crate::Client::transaction`].
    pub fn transaction<B: Batch<M>, M>(&self, commands: B) -> Pipeline<B::Decoders, &Self> {
        Pipeline::new(commands, true, self)
    }

    /// See [`crate::Client::watch`].
    ///
    /// # Errors
    ///
    /// The closure's, or [`ErrorKind::Conflict`] after too many conflicts.
    pub fn watch<T>(
        &self,
        keys: impl Args,
        attempt: impl FnMut(Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        self.try_watch(keys, attempt)
    }

    /// See [`crate::Client::try_watch`].
    ///
    /// # Errors
    ///
    /// As [`watch`](Self::watch).
    pub fn try_watch<T, E: From<Error>>(
        &self,
        keys: impl Args,
        mut attempt: impl FnMut(Transaction<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut watch = Watch::new(&self.inner, keys);
        loop {
            match attempt(Transaction { inner: self.block_on(watch.begin())?, client: self }) {
                Err(_) if watch.plan_another() => {}
                result => return result,
            }
        }
    }

    /// See [`crate::Client::subscribe`].
    ///
    /// # Errors
    ///
    /// If the server refuses a channel, or does not answer within the client's timeout.
    pub fn subscribe(&self, channels: impl Args) -> Result<Subscription> {
        self.listen(self.inner.subscribe(channels))
    }

    /// See [`crate::Client::psubscribe`].
    ///
    /// # Errors
    ///
    /// As [`subscribe`](Self::subscribe).
    pub fn psubscribe(&self, patterns: impl Args) -> Result<Subscription> {
        self.listen(self.inner.psubscribe(patterns))
    }

    /// See [`crate::Client::ssubscribe`].
    ///
    /// # Errors
    ///
    /// As [`subscribe`](Self::subscribe).
    pub fn ssubscribe(&self, channels: impl Args) -> Result<Subscription> {
        self.listen(self.inner.ssubscribe(channels))
    }

    fn listen(
        &self,
        open: impl Future<Output = Result<crate::Subscription>>,
    ) -> Result<Subscription> {
        Ok(Subscription { inner: self.block_on(open)?, runtime: self.runtime.clone() })
    }

    /// See [`crate::Client::stats`].
    pub fn stats(&self) -> Stats {
        self.inner.stats()
    }

    /// See [`crate::Client::state`].
    pub fn state(&self) -> State {
        self.inner.state()
    }

    /// See [`crate::Client::close`].
    pub fn close(&self) {
        self.block_on(self.inner.close());
    }

    pub(crate) fn block_on<F: IntoFuture>(&self, work: F) -> F::Output {
        self.runtime.block_on(work.into_future())
    }
}

/// The blocking form of [`crate::Transaction`].
#[derive(Debug)]
pub struct Transaction<'a> {
    inner: crate::Transaction,
    client: &'a Client,
}

impl Transaction<'_> {
    /// See [`Client::run`].
    ///
    /// # Errors
    ///
    /// If the command fails.
    pub fn run<C: Command>(&self, command: C) -> Result<C::Reply> {
        self.client.block_on(self.inner.run(command))
    }

    /// See [`crate::Transaction::exec`].
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Conflict`] if a watched key has changed.
    pub fn exec<B: Batch<M>, M>(self, commands: B) -> Result<<B::Decoders as Decoders>::Replies> {
        self.client.block_on(self.inner.exec(commands))
    }
}

/// The blocking form of [`crate::Subscription`], as an iterator.
#[derive(Debug)]
#[must_use = "dropping a subscription unsubscribes"]
pub struct Subscription {
    inner: crate::Subscription,
    runtime: Arc<Runtime>,
}

impl Subscription {
    /// As `next`, but waits no longer than `limit`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Timeout`] if nothing came. The subscription goes on.
    pub fn next_within(&mut self, limit: Duration) -> Result<Option<Result<Message, Gap>>> {
        let shared = self.inner.shared().clone();
        let next = shared.env.until(shared.env.deadline(limit), self.inner.next());
        self.runtime.block_on(next).ok_or_else(|| Error::new(ErrorKind::Timeout, "no message came"))
    }
}

impl Iterator for Subscription {
    type Item = Result<Message, Gap>;

    fn next(&mut self) -> Option<Self::Item> {
        self.runtime.block_on(self.inner.next())
    }
}

/// A blocking handle.
#[doc(hidden)]
pub trait Blocking: Sealed {
    fn parts(&self) -> (&Client, Route<'_>);
}

impl Sealed for Client {}

impl Blocking for Client {
    fn parts(&self) -> (&Client, Route<'_>) {
        (self, self.inner.route())
    }
}

impl Sealed for Transaction<'_> {}

impl Blocking for Transaction<'_> {
    fn parts(&self) -> (&Client, Route<'_>) {
        (self.client, self.inner.route())
    }
}

impl Routed for Route<'_> {
    fn route(&self) -> Route<'_> {
        *self
    }
}

impl<R, H: Blocking> Cmd<R, &H> {
    /// Sends it, and blocks until the reply has come.
    ///
    /// # Errors
    ///
    /// If the command fails.
    pub fn run(self) -> Result<R> {
        let (client, route) = self.on.parts();
        client.block_on(self.bind(&route))
    }
}

impl<D: Decoders> Pipeline<D, &Client> {
    /// Sends it, and blocks until the replies have come.
    ///
    /// # Errors
    ///
    /// The first of the commands' errors.
    pub fn run(self) -> Result<D::Replies> {
        let client = *self.handle();
        client.block_on(self.rebind(|client| &client.inner))
    }
}

/// Unlike tokio's own `block_on`, this one may be called within another runtime.
#[derive(Debug)]
struct Runtime(OwnRuntime);

impl Runtime {
    fn block_on<F: Future>(&self, work: F) -> F::Output {
        thread_local!(static WAKER: Waker = Arc::new(Unpark(thread::current())).into());
        let _context = self.0.handle().enter();
        let mut work = pin!(tokio::task::coop::unconstrained(work));
        loop {
            match WAKER.with(|waker| work.as_mut().poll(&mut Context::from_waker(waker))) {
                Poll::Ready(output) => return output,
                Poll::Pending => thread::park(),
            }
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
