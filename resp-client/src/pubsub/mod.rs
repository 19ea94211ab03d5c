//! Subscriptions. Those of one client share one connection to each server, apart from commands.

mod hub;
mod inbox;
mod roaming;
mod topics;

use std::collections::HashSet;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_core::Stream;
use tokio::sync::oneshot;

use self::hub::Control;
pub(crate) use self::hub::Hub;
use self::inbox::Inbox;
pub use self::inbox::{Gap, Message};
use self::roaming::Roaming;
use self::topics::{Kind, Topic};
use crate::clock::Backoff;
use crate::declare::Key;
use crate::request::Request;
use crate::{Args, Client, Error, ErrorKind, Result, clock};

impl Client {
    /// Subscribes to channels. When this returns, the server has confirmed them.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let server = resp_server_mini::Server::start()?;
    /// # let redis = resp_client::Client::connect(server.url()).await?;
    /// let mut news = redis.subscribe("news").await?;
    /// redis.publish("news", "hello").await?;
    /// while let Some(item) = news.next().await {
    ///     match item {
    ///         Ok(message) => assert_eq!(message.payload(), "hello"),
    ///         Err(gap) => eprintln!("time to catch up: {gap}"),
    ///     }
    /// #   break;
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If the server refuses a channel, or does not answer within the client's timeout.
    pub fn subscribe(&self, channels: impl Args) -> impl Future<Output = Result<Subscription>> {
        Subscription::open(self, Kind::Channel, Kind::Channel.request(channels))
    }

    /// Subscribes to all channels that match these glob patterns.
    ///
    /// # Errors
    ///
    /// As [`subscribe`](Self::subscribe).
    pub fn psubscribe(&self, patterns: impl Args) -> impl Future<Output = Result<Subscription>> {
        Subscription::open(self, Kind::Pattern, Kind::Pattern.request(patterns))
    }

    /// Subscribes to shard channels, which in a cluster must share a slot. Redis 7.0.
    ///
    /// # Errors
    ///
    /// As [`subscribe`](Self::subscribe).
    pub fn ssubscribe(&self, channels: impl Args) -> impl Future<Output = Result<Subscription>> {
        Subscription::open(self, Kind::Shard, Kind::Shard.request(channels))
    }
}

/// A [`Stream`] of the messages on some channels or patterns. Dropping it unsubscribes.
///
/// It outlasts reconnections. Wherever messages may be missing it yields a [`Gap`] and goes on. It
/// ends when it has no channel left, or the client is closed.
#[must_use = "dropping a subscription unsubscribes"]
pub struct Subscription {
    hub: Hub,
    inbox: Arc<Inbox>,
    kind: Kind,
    names: HashSet<Bytes>,
    timeout: Duration,
    /// In a cluster.
    roaming: Option<Roaming>,
}

impl Subscription {
    /// It takes the names encoded, so that its future is `Send` whatever they came from.
    async fn open(client: &Client, kind: Kind, request: Result<Request>) -> Result<Self> {
        let request = request?;
        let deadline = clock::after(Instant::now(), client.settings().timeout);
        let mut backoff = Backoff::new(client.settings().max_backoff);
        loop {
            match Self::open_once(client, kind, &request, deadline).await {
                Err(error)
                    if client.router().may_reroute(&error)
                        && backoff.pause_within(deadline).await => {}
                result => return result.map_err(|error| request.blame(error)),
            }
        }
    }

    async fn open_once(
        client: &Client,
        kind: Kind,
        request: &Request,
        due: Instant,
    ) -> Result<Self> {
        let hub = client.router().node_for(request, due).await?.hub();
        let (settings, roaming) = (client.settings(), Roaming::new(client));
        let (inbox, names) = (Inbox::new(settings.subscription_buffer), HashSet::new());
        let mut subscription = Self { hub, inbox, kind, names, timeout: settings.timeout, roaming };
        subscription.join(request, due).await.map(|()| subscription)
    }

    /// The next message or gap. Cancelling this loses nothing.
    pub async fn next(&mut self) -> Option<Result<Message, Gap>> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
    }

    /// Subscribes to more channels, or to more patterns if it is to patterns.
    ///
    /// # Errors
    ///
    /// As [`Client::subscribe`]. None of the new names is kept then.
    pub async fn add(&mut self, names: impl Args) -> Result<()> {
        let request = self.kind.request(names)?;
        let deadline = clock::after(Instant::now(), self.timeout);
        self.make_room_for(&request, deadline).await.map_err(|error| request.blame(error))?;
        self.join(&request, deadline).await
    }

    /// Unsubscribes from some of its names. Their messages that have arrived are still yielded.
    pub fn remove(&mut self, names: impl Args) {
        let mut request = Request::new();
        names.write_args(&mut request);
        self.leave(request.arguments().map(Bytes::copy_from_slice).collect());
    }

    async fn join(&mut self, request: &Request, deadline: Instant) -> Result<()> {
        let (mut new, mut confirmations) = (Vec::new(), Vec::new());
        for name in request.arguments().skip(1).map(Bytes::copy_from_slice) {
            let (confirm, confirmation) = oneshot::channel();
            let topic = Topic { kind: self.kind, name: name.clone() };
            self.hub.tell(Control::Join(topic, self.inbox.clone(), confirm));
            confirmations.push(confirmation);
            new.extend(self.names.insert(name.clone()).then_some(name));
        }
        let confirmed = clock::until(deadline, async {
            for confirmation in confirmations {
                confirmation.await.map_err(|_| Error::closed())??;
            }
            Ok(())
        });
        let result =
            confirmed.await.unwrap_or_else(|| Err(Error::new(ErrorKind::Timeout, "timed out")));
        result.map_err(|error| request.blame(error)).inspect_err(|_| self.leave(new))
    }

    fn leave(&mut self, names: Vec<Bytes>) {
        for name in names.into_iter().filter(|name| self.names.remove(name)) {
            self.hub.tell(Control::Leave(Topic { kind: self.kind, name }, self.inbox.clone()));
        }
    }
}

impl Kind {
    fn request(self, names: impl Args) -> Result<Request> {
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
        let item = loop {
            ready!(self.poll_move(cx));
            match self.inbox.poll_next(cx.waker()) {
                Poll::Pending if self.names.is_empty() => break None,
                Poll::Ready(Some(Err(Gap::Unsubscribed(_)))) if self.start_move() => {}
                item => break ready!(item),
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
