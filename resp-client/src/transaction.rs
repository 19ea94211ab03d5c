//! Optimistic transactions: `WATCH`, reads, then `MULTI` and `EXEC`.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::client::Client;
use crate::command::batch::{Pipeline, PipelineFuture};
use crate::command::executor::{Route, Routed, Scope};
use crate::command::steps::Batch;
use crate::command::{Cmd, Command};
use crate::dispatch::{Pinned, Restart};
use crate::error::{Error, Result};
use crate::recovery::{Attempts, Class, backoff, decide};
use crate::request::Request;
use crate::request::args::Args;
use crate::request::parts::Key;
use crate::sync::lock;

/// Rivals that collide must spread out, but a conflict is no outage.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// One attempt of [`Client::watch`]: a connection of its own, on which the keys are watched.
///
/// Its command methods run at once, to read. The writes go to [`exec`](Self::exec).
pub struct Transaction {
    client: Client,
    pinned: Pinned,
}

impl Client {
    /// Watches `keys`, and runs `attempt` again whenever one of them changed before its
    /// [`exec`](Transaction::exec). To give up, return without calling that. For errors of
    /// your own, see [`try_watch`](Self::try_watch).
    ///
    /// It also runs again after a failover, a lost connection or a slot's move, as long as `exec`
    /// cannot have run.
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
    /// The closure's, or [`Conflict`](crate::ErrorKind::Conflict) after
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
                    Err(_) if watch.plan_another() => {}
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
    /// Before the next attempt.
    pause: Duration,
    conflicts: u32,
    /// The failures in a row that were no conflict, and when the client's timeout ends for them.
    setbacks: Option<(Attempts, Instant)>,
    /// That of the latest attempt.
    restart: Arc<Mutex<Option<Restart>>>,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(client: &'a Client, keys: impl Args) -> Self {
        let mut request = Request::new();
        ("WATCH", Key(keys)).write_args(&mut request);
        request.idempotent = true;
        let request = request.seal().map(|()| Arc::new(request));
        let (pause, conflicts, setbacks, restart) = Default::default();
        Self { client, request, pause, conflicts, setbacks, restart }
    }

    pub(crate) async fn begin(&mut self) -> Result<Transaction> {
        let (request, shared) = (self.request.clone()?, self.client.shared());
        shared.env.back_off(self.pause).await;
        let deadline = shared.env.deadline(shared.settings.timeout);
        let pinned = Box::pin(self.client.dispatcher().pin(&request, deadline)).await;
        let pinned = pinned.map_err(|error| request.blame(error))?;
        self.restart = pinned.restart.clone();
        Ok(Transaction { client: self.client.clone(), pinned })
    }

    /// Says whether an attempt that has failed is followed by another. The closure's error does
    /// not tell: it may come from another `watch`, after this one's writes.
    pub(crate) fn plan_another(&mut self) -> bool {
        let shared = self.client.shared();
        let pause = match *lock(&self.restart) {
            None => None,
            Some(Restart::Conflict) => {
                (self.conflicts, self.setbacks) = (self.conflicts + 1, None);
                let has_attempts = self.conflicts < shared.settings.watch_attempts;
                has_attempts.then(|| backoff(self.conflicts, LONGEST_PAUSE))
            }
            Some(Restart::Setback(failure)) => {
                let first = || (Attempts::default(), shared.env.deadline(shared.settings.timeout));
                let (attempts, deadline) = self.setbacks.get_or_insert_with(first);
                let (rules, left) =
                    (self.client.dispatcher().topology.rules(), shared.env.time_left(*deadline));
                let action = decide(rules, Class::Repeatable, *attempts, failure, left);
                attempts.record(&[failure]);
                action.pause()
            }
        };
        pause.map(|pause| self.pause = pause).is_some()
    }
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
    /// [`Conflict`](crate::ErrorKind::Conflict) if one has. Pass that on with `?`, and the closure runs again.
    pub fn exec<B: Batch<M>, M>(self, commands: B) -> PipelineFuture<'static, B::Decoders> {
        let (plan, decoders) = Pipeline::new(commands, true, ()).into_parts();
        let sending = async move {
            *lock(&self.pinned.restart) = None;
            let sent = plan.send(self.route()).await?;
            let exec = sent.1.last().and_then(|exec| exec.as_ref().ok());
            if exec.is_some_and(|exec| exec.frame().is_null()) {
                *lock(&self.pinned.restart) = Some(Restart::Conflict);
            }
            Ok(sent)
        };
        PipelineFuture::new(Box::pin(sending), decoders)
    }
}

impl Routed for Transaction {
    fn route(&self) -> Route<'_> {
        Route { scope: Scope::Pinned(&self.pinned), ..self.client.route() }
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").finish_non_exhaustive()
    }
}
