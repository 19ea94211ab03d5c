//! The handle's ways to subscribe.

use super::Client;
use crate::error::Result;
use crate::pubsub::{Kind, Subscription};
use crate::request::args::Args;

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
        Subscription::open(self.0.hub.clone(), Kind::Channel, Kind::Channel.request(channels))
    }

    /// Subscribes to all channels that match these glob patterns. In a cluster, keyspace
    /// notifications are heard from every primary, here as with [`subscribe`](Self::subscribe).
    ///
    /// # Errors
    ///
    /// As [`subscribe`](Self::subscribe).
    pub fn psubscribe(&self, patterns: impl Args) -> impl Future<Output = Result<Subscription>> {
        Subscription::open(self.0.hub.clone(), Kind::Pattern, Kind::Pattern.request(patterns))
    }

    /// Subscribes to shard channels, which in a cluster must share a slot. Redis 7.0.
    ///
    /// # Errors
    ///
    /// As [`subscribe`](Self::subscribe).
    pub fn ssubscribe(&self, channels: impl Args) -> impl Future<Output = Result<Subscription>> {
        Subscription::open(self.0.hub.clone(), Kind::Shard, Kind::Shard.request(channels))
    }
}
