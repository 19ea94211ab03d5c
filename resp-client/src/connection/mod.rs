//! A connection to one address. Shared, leased, subscribers' and sentinels' connections are all this.
//!
//! Callers and the driver task meet in a [`Session`] behind one lock. A caller leaves its request
//! there and later takes the reply; the driver moves whole batches in and out.

mod courier;
mod dial;
mod driver;
mod input;
mod link;
mod pool;
mod renewal;
mod transfer;

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker, ready};
use std::time::Instant;

use resp_codec::{Frame, OwnedFrame};
use tokio::sync::Notify;

use self::driver::Driver;
pub(crate) use self::pool::{Lease, Pool};
pub(crate) use self::transfer::Transfer;
use crate::address::Address;
use crate::environment::{Closer, Task};
use crate::error::{Error, Result};
use crate::request::Request;
use crate::request::encoded::Encoded;
use crate::session::{Answer, CallId, Greeting, Health, Mailbox, Policy, Replies, Session, Terms};
use crate::shared::Shared;
use crate::sync::lock;

/// Takes what a server says unasked. It is called without any lock of the connection's.
pub(crate) trait Sink: Send + Sync {
    fn handle_push(&self, push: Frame<'_>);

    /// From now on, the server tells this connection nothing that was asked for on the lost link.
    fn handle_link_lost(&self);
}

/// All that it takes to open a connection of one kind.
#[derive(Clone)]
pub(crate) struct Blueprint {
    pub(crate) shared: Arc<Shared>,
    pub(crate) address: Address,
    pub(crate) greeting: Greeting,
    pub(crate) policy: Policy,
    pub(crate) sink: Option<Arc<dyn Sink>>,
    /// Whether it shows in the client's statistics. Those for the client's own questions do not.
    pub(crate) is_counted: bool,
}

/// Dropping the last clone and the last [`Ticket`] closes its sockets at once.
#[derive(Clone)]
pub(crate) struct Connection(Arc<Inner>);

struct Inner {
    state: Arc<State>,
    _driver: Task,
}

/// The driver may be in mid-poll on another thread, and would close its sockets only after that.
/// Until then the server could hand a job to a blocking command that nobody waits for.
impl Drop for Inner {
    fn drop(&mut self) {
        let sockets = std::mem::take(&mut lock(&self.state.locked).sockets);
        sockets.iter().for_each(Closer::close);
    }
}

struct State {
    blueprint: Arc<Blueprint>,
    locked: Mutex<Locked>,
    /// Notified when an attempt to connect has ended, and when the driver has.
    progress: Notify,
}

struct Locked {
    session: Session,
    /// The driver, while it sleeps.
    driver: Option<Waker>,
    /// Those of the active link and the retired ones.
    sockets: Vec<Closer>,
    client_id: Option<i64>,
    is_preferred: bool,
    has_finished: bool,
}

impl Connection {
    /// It connects in the background.
    pub(crate) fn open(blueprint: impl Into<Arc<Blueprint>>) -> Self {
        let blueprint = blueprint.into();
        let shared = blueprint.shared.clone();
        let counters = if blueprint.is_counted { shared.counters.clone() } else { Arc::default() };
        let (seed, now) = (shared.env.random().u64(..), shared.env.now());
        let session = Session::new(blueprint.policy, &shared.settings, counters, seed, now);
        let locked = Locked {
            session,
            driver: None,
            sockets: Vec::new(),
            client_id: None,
            is_preferred: false,
            has_finished: false,
        };
        let state =
            Arc::new(State { blueprint, locked: Mutex::new(locked), progress: Notify::new() });
        let driver = shared.env.tasks.spawn(Driver::new(state.clone()).run());
        Self(Arc::new(Inner { state, _driver: driver }))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn address(&self) -> &Address {
        &self.0.state.blueprint.address
    }

    /// Queues a request. `waker` is woken when the ticket is ready.
    #[inline(always)]
    pub(crate) fn submit(
        &self,
        request: Encoded<'_>,
        terms: Terms,
        waker: &Waker,
    ) -> Result<Ticket> {
        let mut locked = lock(&self.0.state.locked);
        let call = locked.session.submit(request, terms, waker)?;
        wake_driver(locked);
        Ok(Ticket { connection: self.clone(), call })
    }

    /// Sends requests back to back, once, with nobody else's between them.
    pub(crate) async fn send(&self, requests: Encoded<'_>, terms: Terms) -> Result<Replies> {
        Ok(match self.submit(requests, terms, Waker::noop())?.answer().await? {
            Answer::One(reply) => vec![Ok(reply)],
            Answer::Many(replies) => replies,
        })
    }

    /// Asks a question of the client's own, once. The server's refusal is an error.
    pub(crate) async fn ask(&self, question: &Request, deadline: Instant) -> Result<OwnedFrame> {
        let terms = Terms { replies: 1, deadline, may_leave_link: true };
        let reply =
            self.submit(question.encoded(), terms, Waker::noop())?.answer().await?.only()?;
        match reply.frame().as_error() {
            Some(text) => Err(question.blame(Error::server(text))),
            None => Ok(reply),
        }
    }

    #[cold]
    fn cancel(&self, call: CallId) {
        self.update(|session| session.cancel(call));
    }

    /// Changes the session, and lets the driver see that.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut Session) -> T) -> T {
        let mut locked = lock(&self.0.state.locked);
        let result = change(&mut locked.session);
        wake_driver(locked);
        result
    }

    pub(crate) fn inspect<T>(&self, read: impl FnOnce(&Session) -> T) -> T {
        read(&lock(&self.0.state.locked).session)
    }

    pub(crate) fn health(&self) -> Health {
        let now = self.0.state.blueprint.shared.env.now();
        self.inspect(|session| session.health(now))
    }

    /// What the server calls the latest link, if it has said so.
    pub(crate) fn client_id(&self) -> Option<i64> {
        lock(&self.0.state.locked).client_id
    }

    /// Whether the user's rule prefers the replica at the end of the latest link.
    pub(crate) fn is_preferred(&self) -> bool {
        lock(&self.0.state.locked).is_preferred
    }

    /// Waits until the first attempt to connect has ended.
    pub(crate) async fn connected(&self) -> Result<()> {
        self.wait_for(|locked| locked.session.status()).await
    }

    /// Refuses new requests, and waits until those under way have ended and the socket is closed.
    pub(crate) async fn close(&self) {
        self.update(Session::close);
        self.wait_for(|locked| locked.has_finished.then_some(())).await;
    }

    async fn wait_for<T>(&self, check: impl Fn(&Locked) -> Option<T>) -> T {
        loop {
            let progress = self.0.state.progress.notified();
            if let Some(found) = check(&lock(&self.0.state.locked)) {
                return found;
            }
            progress.await;
        }
    }
}

#[inline(always)]
fn wake_driver(mut locked: MutexGuard<'_, Locked>) {
    let driver = locked.driver.take();
    drop(locked);
    if let Some(driver) = driver {
        driver.wake();
    }
}

/// The claim to one request's reply. Dropping it cancels the request, or discards the reply.
pub(crate) struct Ticket {
    connection: Connection,
    /// Not an `Option`, so that a ticket is returned in two registers.
    call: CallId,
}

const COLLECTED: CallId = CallId::MAX;

impl Ticket {
    pub(crate) fn address(&self) -> &Address {
        self.connection.address()
    }

    /// Ready once the answer is in `mailbox`, which must be empty.
    #[inline]
    pub(crate) fn poll_answer(&mut self, cx: &mut Context<'_>, mailbox: &mut Mailbox) -> Poll<()> {
        let state = &self.connection.0.state;
        let poll = lock(&state.locked).session.poll_answer(self.call, cx.waker(), mailbox);
        match poll {
            Poll::Ready(()) => self.call = COLLECTED,
            Poll::Pending => state.blueprint.shared.env.tasks.follow_caller(),
        }
        poll
    }

    async fn answer(mut self) -> Result<Answer> {
        answer_by(|cx, mailbox| self.poll_answer(cx, mailbox)).await
    }
}

impl Drop for Ticket {
    #[inline]
    fn drop(&mut self) {
        if self.call != COLLECTED {
            self.connection.cancel(self.call);
        }
    }
}

/// Waits until `poll` has filled a mailbox.
async fn answer_by(
    mut poll: impl FnMut(&mut Context<'_>, &mut Mailbox) -> Poll<()>,
) -> Result<Answer> {
    poll_fn(|cx| {
        let mut mailbox = None;
        ready!(poll(cx, &mut mailbox));
        mailbox.map_or(Poll::Pending, Poll::Ready)
    })
    .await
}
