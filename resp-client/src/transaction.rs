//! Optimistic transactions: `WATCH`, reads, then `MULTI` and `EXEC`.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::clock::{self, Backoff};
use crate::command::executor::{Route, Routed};
use crate::declare::Key;
use crate::reply::Reply;
use crate::request::Request;
use crate::routing::Pinned;
use crate::{Args, Batch, Client, Cmd, Command, Error, ErrorKind, Result};

/// Rivals that collide must spread out, but a conflict is no outage.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// One attempt of [`Client::watch`]: a connection of its own, on which the keys are watched.
///
/// Its command methods run at once, to read. The writes go to [`exec`](Self::exec).
pub struct Transaction {
    client: Client,
    lease: Pinned,
}

impl Client {
    /// Watches `keys`, and runs `attempt` again whenever one of them changed before its
    /// [`exec`](Transaction::exec). To give up, return without calling that. For errors of
    /// your own, see [`try_watch`](Self::try_watch).
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let server = resp_server_mini::Server::start()?;
    /// # let redis = resp_client::Client::connect(server.url()).await?;
    /// use resp_client::cmd;
    ///
    /// redis.set("balance", 10).await?;
    /// let paid = redis.watch("balance", async |tx| {
    ///     let balance: i64 = tx.get("balance").await?;
    ///     if balance < 3 {
    ///         return Ok(false);
    ///     }
    ///     tx.exec((cmd::set("balance", balance - 3),)).await?;
    ///     Ok(true)
    /// }).await?;
    /// assert!(paid);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// The closure's, or [`ErrorKind::Conflict`] after
    /// [`watch_attempts`](crate::Builder::watch_attempts) conflicts.
    pub fn watch<T, F: Future<Output = Result<T>>>(
        &self,
        keys: impl Args,
        attempt: impl FnMut(Transaction) -> F,
    ) -> impl Future<Output = Result<T>> {
        self.try_watch(keys, attempt)
    }

    /// As [`watch`](Self::watch), for a closure that fails with an error type of your own.
    ///
    /// # Errors
    ///
    /// As [`watch`](Self::watch).
    pub fn try_watch<T, E: From<Error>, F: Future<Output = Result<T, E>>>(
        &self,
        keys: impl Args,
        mut attempt: impl FnMut(Transaction) -> F,
    ) -> impl Future<Output = Result<T, E>> {
        let mut watch = Watch::new(self, keys);
        async move {
            loop {
                let transaction = watch.begin().await?;
                match attempt(transaction).await {
                    Err(_) if watch.allows_another() => {}
                    result => return result,
                }
            }
        }
    }
}

/// The attempts of one call of `watch`.
pub(crate) struct Watch<'a> {
    client: &'a Client,
    request: Result<Arc<Request>>,
    backoff: Backoff,
    attempts: u32,
    /// That of the latest attempt.
    conflict: Arc<AtomicBool>,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(client: &'a Client, keys: impl Args) -> Self {
        let mut request = Request::new();
        ("WATCH", Key(keys)).write_args(&mut request);
        let request = request.seal().map(|()| Arc::new(request));
        let backoff = Backoff::new(LONGEST_PAUSE);
        Self { client, request, backoff, attempts: 0, conflict: Arc::default() }
    }

    pub(crate) async fn begin(&mut self) -> Result<Transaction> {
        let request = self.request.clone()?;
        self.backoff.pause().await;
        self.attempts += 1;
        let settings = self.client.settings();
        let deadline = clock::after(Instant::now(), settings.timeout);
        let mut backoff = Backoff::new(settings.max_backoff);
        loop {
            match self.lease_and_watch(&request, deadline).await {
                Ok(lease) => {
                    self.conflict = lease.conflict.clone();
                    return Ok(Transaction { client: self.client.clone(), lease });
                }
                Err(error) if is_passing(&error) && backoff.pause_within(deadline).await => {}
                Err(error) => return Err(request.blame(error)),
            }
        }
    }

    async fn lease_and_watch(&self, request: &Request, deadline: Instant) -> Result<Pinned> {
        let lease = self.client.router().pin(request, deadline).await?;
        let mut replies = lease.send_all([&Request::of("UNWATCH"), request], deadline).await?;
        replies.pop().map_or(Ok(()), |watch| Reply::new(&watch?).decode(request, |_| Ok(())))?;
        Ok(lease)
    }

    /// The closure's error does not tell: it may come from another `watch`, after this one's writes.
    pub(crate) fn allows_another(&self) -> bool {
        self.conflict.load(Ordering::Relaxed)
            && self.attempts < self.client.settings().watch_attempts
    }
}

/// `WATCH` itself meets a conflict only while its slot moves.
fn is_passing(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Connection | ErrorKind::Conflict)
}

impl Transaction {
    /// Runs a command that was made by a function in [`cmd`](crate::cmd), at once.
    pub fn run<C: Command>(&self, command: C) -> Cmd<C::Reply, &Self> {
        command.into_cmd().bind(self)
    }

    /// Runs a tuple or an iterator of commands as one, unless a watched key has changed.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Conflict`] if one has. Pass that on with `?`, and the closure runs again.
    pub fn exec<B: Batch<M>, M>(
        self,
        commands: B,
    ) -> impl Future<Output = Result<<B::Decoders as crate::command::batch::Decoders>::Replies>>
    {
        let pipeline = crate::Pipeline::new(commands, true, ());
        async move {
            let result = pipeline.rebind(|()| &self).await;
            let conflict = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Conflict);
            self.lease.conflict.store(conflict, Ordering::Relaxed);
            result
        }
    }
}

impl Routed for Transaction {
    fn route(&self) -> Route<'_> {
        Route { client: &self.client, connection: Some(&self.lease) }
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").finish_non_exhaustive()
    }
}
