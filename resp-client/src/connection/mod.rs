//! One connection that many callers share.
//!
//! Callers and the driver task meet in a [`State`] behind one lock. A caller leaves its request in a
//! slot and later takes the reply from it; the driver moves whole batches in and out.

mod driver;
mod state;
#[cfg(test)]
mod tests;

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use resp_codec::OwnedFrame;
use tokio::sync::watch;

use self::driver::Driver;
pub(crate) use self::state::Health;
use self::state::{Answer, State};
use crate::command::script::Loads;
use crate::request::Request;
use crate::request::wire::Wire;
use crate::settings::Settings;
use crate::transport::{Endpoint, Link};
use crate::{Error, ErrorKind, Result};

/// The replies to a batch, in order. An error that the server sent is still a frame here.
pub(crate) type Replies = Vec<Result<OwnedFrame>>;

/// Dropping it disconnects, as soon as no caller waits.
pub(crate) struct Connection {
    shared: Arc<Shared>,
    /// Its sender goes with the driver.
    driver_alive: watch::Receiver<()>,
}

struct Shared(Mutex<State>);

impl Shared {
    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the state in a way that the driver must see.
    #[inline]
    fn tell_driver<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        let (result, driver) = (change(&mut state), state.driver.take());
        drop(state);
        if let Some(driver) = driver {
            driver.wake();
        }
        result
    }
}

impl Connection {
    /// A connection that is made again whenever it is lost, and at first if there is no `link`.
    pub(crate) fn lasting(
        endpoint: Endpoint,
        link: Option<Link>,
        settings: &Arc<Settings>,
    ) -> Self {
        Self::spawn(Some(endpoint), link, settings)
    }

    /// A connection that ends with its link, since its user relies on the server's state for it.
    pub(crate) fn once(link: Link, settings: &Arc<Settings>) -> Self {
        Self::spawn(None, Some(link), settings)
    }

    fn spawn(endpoint: Option<Endpoint>, link: Option<Link>, settings: &Arc<Settings>) -> Self {
        let shared = Arc::new(Shared(Mutex::new(State::new(settings, Instant::now()))));
        let (alive, driver_alive) = watch::channel(());
        tokio::spawn(Driver::new(shared.clone(), settings.clone(), alive).run(endpoint, link));
        Self { shared, driver_alive }
    }

    /// Queues a request. `waker` is woken when the ticket is ready.
    #[inline]
    pub(crate) fn submit(&self, wire: &Wire, deadline: Instant, waker: &Waker) -> Result<Ticket> {
        self.enqueue(wire, 1, deadline, waker)
    }

    /// Sends one sealed request, once.
    pub(crate) async fn send(&self, request: &Request, deadline: Instant) -> Result<OwnedFrame> {
        self.submit(request.wire(), deadline, Waker::noop())?.await
    }

    /// Sends sealed requests back to back, once, with nobody else's between them.
    pub(crate) async fn send_all<'a>(
        &self,
        requests: impl IntoIterator<Item = &'a Request, IntoIter: Clone>,
        deadline: Instant,
    ) -> Result<Replies> {
        let requests = requests.into_iter();
        let loads = Loads::for_batch(requests.clone());
        let (wire, count) = loads.join(requests);
        if count == 0 {
            return Ok(Vec::new());
        }
        let mut ticket = self.enqueue(&wire, count, deadline, Waker::noop())?;
        drop(wire);
        Ok(match std::future::poll_fn(|cx| ticket.poll_answer(cx)).await? {
            Answer::One(reply) => vec![Ok(reply)],
            Answer::Many(replies) => loads.strip(replies),
        })
    }

    #[inline]
    fn enqueue(&self, wire: &Wire, count: usize, due: Instant, waker: &Waker) -> Result<Ticket> {
        let slot = self.shared.tell_driver(|state| state.submit(wire, count, due, waker))?;
        Ok(Ticket { shared: self.shared.clone(), slot: Some(slot) })
    }

    /// Whether it is open and owes no reply, so that it can be lent again.
    pub(crate) fn is_idle(&self) -> bool {
        self.shared.lock().is_idle()
    }

    pub(crate) fn health(&self) -> Health {
        self.shared.lock().health(Instant::now())
    }

    /// Fails the requests that were not sent yet, so that their callers can try another server.
    pub(crate) fn recall(&self) {
        self.shared.tell_driver(State::recall);
    }

    /// Refuses new requests, and waits until those under way have ended and the socket is closed.
    pub(crate) async fn close(&self) {
        self.shared.tell_driver(State::close);
        // Nothing is ever sent, so this ends when the sender is dropped.
        let _ = self.driver_alive.clone().changed().await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.shared.tell_driver(State::close);
    }
}

/// The claim to one request's reply. Dropping it cancels the request, or discards the reply.
pub(crate) struct Ticket {
    shared: Arc<Shared>,
    slot: Option<usize>,
}

impl Ticket {
    #[inline]
    fn poll_answer(&mut self, cx: &mut Context<'_>) -> Poll<Result<Answer>> {
        let Some(slot) = self.slot else { return Poll::Pending };
        let answer = std::task::ready!(self.shared.lock().poll_answer(slot, cx.waker()));
        self.slot = None;
        Poll::Ready(answer)
    }
}

impl Future for Ticket {
    type Output = Result<OwnedFrame>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_answer(cx).map(|answer| match answer? {
            Answer::One(reply) => Ok(reply),
            Answer::Many(_) => Err(Error::new(ErrorKind::Protocol, "several replies came for one")),
        })
    }
}

impl Drop for Ticket {
    #[inline]
    fn drop(&mut self) {
        if let Some(slot) = self.slot {
            self.shared.tell_driver(|state| state.cancel(slot));
        }
    }
}
