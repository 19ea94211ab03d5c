//! Subscriptions. Those of one client share one connection to each server, apart from commands.

mod audience;
mod hub;
mod inbox;
mod monitor;
mod topic;

use std::collections::BTreeSet;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_core::Stream;
use tokio::sync::oneshot;

pub(crate) use self::hub::Hub;
use self::inbox::Inbox;
pub use self::inbox::{Gap, Message};
pub use self::monitor::{Monitor, Monitored};
pub(crate) use self::topic::Kind;
use self::topic::Topic;
use crate::error::{Error, Result};
use crate::request::Request;
use crate::request::args::Args;
use crate::request::parts::Key;
use crate::shared::Shared;
use crate::topology::{Slot, Span};

/// A [`Stream`] of the messages on some channels or patterns. Dropping it unsubscribes.
///
/// It outlasts reconnections and failovers. Wherever messages may be missing it yields a [`Gap`] and
/// goes on. It ends when it has no channel left, or the client is closed.
#[must_use = "dropping a subscription unsubscribes"]
pub struct Subscription {
    hub: Arc<Hub>,
    inbox: Arc<Inbox>,
    kind: Kind,
    names: BTreeSet<Bytes>,
}

impl Subscription {
    /// It takes the names encoded, so that its future is `Send` whatever they came from.
    pub(crate) async fn open(hub: Arc<Hub>, kind: Kind, request: Result<Request>) -> Result<Self> {
        let mut subscription = Self { inbox: hub.new_inbox(), hub, kind, names: BTreeSet::new() };
        subscription.join(&request?).await.map(|()| subscription)
    }

    /// The next message or gap. Cancelling this loses nothing.
    pub async fn next(&mut self) -> Option<Result<Message, Gap>> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
    }

    /// Subscribes to more channels, or to more patterns if it is to patterns.
    ///
    /// # Errors
    ///
    /// As [`Client::subscribe`](crate::Client::subscribe). None of the new names is kept then.
    pub async fn add(&mut self, names: impl Args) -> Result<()> {
        let request = self.kind.request(names)?;
        self.join(&request).await
    }

    /// Unsubscribes from some of its names. Their messages that have arrived are still yielded.
    pub fn remove(&mut self, names: impl Args) {
        let mut request = Request::new();
        names.write_args(&mut request);
        self.leave(request.arguments().map(Bytes::copy_from_slice).collect());
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.hub.dispatcher.shared
    }

    async fn join(&mut self, request: &Request) -> Result<()> {
        if self.kind == Kind::Shard && self.hub.dispatcher.topology.is_cluster() {
            let span = self.names.first().map_or(Span::None, |name| Span::One(Slot::of(name)));
            span.with([request]).single().map_err(|error| request.blame(error))?;
        }
        self.shared().env.tasks.follow_caller();
        let deadline = self.shared().env.deadline(self.shared().settings.timeout);
        let (mut new, mut confirmations) = (Vec::new(), Vec::new());
        for name in request.arguments().skip(1).map(Bytes::copy_from_slice) {
            let (confirm, confirmation) = oneshot::channel();
            self.hub.join(Topic { kind: self.kind, name: name.clone() }, &self.inbox, confirm);
            new.extend(self.names.insert(name.clone()).then(|| name.clone()));
            confirmations.push((name, confirmation));
        }
        for (name, confirmation) in confirmations {
            let error = match self.shared().env.until(deadline, confirmation).await {
                Some(Ok(Ok(()))) => continue,
                Some(Ok(Err(error))) => error,
                Some(Err(_)) => Error::closed(),
                None => {
                    let cause = self.hub.update(self.kind, &name, |it| it.last_error.clone());
                    hub::timed_out(cause.flatten())
                }
            };
            self.leave(new);
            return Err(request.blame(error));
        }
        Ok(())
    }

    fn leave(&mut self, names: Vec<Bytes>) {
        for name in names.into_iter().filter(|name| self.names.remove(name)) {
            self.hub.update(self.kind, &name, |audience| audience.leave(&self.inbox));
        }
    }
}

impl Kind {
    pub(crate) fn request(self, names: impl Args) -> Result<Request> {
        let mut request = Request::new();
        match self {
            Self::Shard => (self.subscribe(), Key(names)).write_args(&mut request),
            _ => (self.subscribe(), names).write_args(&mut request),
        }
        if request.mark().count == 1 {
            request.reject("there is nothing to subscribe to");
        }
        request.seal().map(|()| request)
    }
}

impl Stream for Subscription {
    type Item = Result<Message, Gap>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let budget = ready!(tokio::task::coop::poll_proceed(cx));
        let item = match self.inbox.poll_next(cx.waker()) {
            Poll::Ready(item) => item,
            Poll::Pending if self.names.is_empty() => None,
            Poll::Pending => {
                self.shared().env.tasks.follow_caller();
                return Poll::Pending;
            }
        };
        budget.made_progress();
        if let Some(Err(Gap::Unsubscribed(name))) = &item {
            self.leave(vec![name.clone()]);
        }
        Poll::Ready(item)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.leave(self.names.iter().cloned().collect());
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Subscription");
        fields.field("kind", &self.kind).field("names", &self.names.len()).finish_non_exhaustive()
    }
}
