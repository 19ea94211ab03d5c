//! A Redis stream's entries as they come: all of them, or one consumer's share.

use std::time::Duration;

use super::feed::Feed;
use super::{Pager, streams};
use crate::types::{StreamEntry, StreamPosition};
use crate::{Arg, Client, FromReply, blocking};

/// A consumer's batch counts as delivered while it is being worked off, so it is kept small.
const CONSUMER_BATCH: u64 = 10;
const FOLLOWER_BATCH: u64 = 250;

/// Every entry of a stream from a position on: a `Stream`, or an `Iterator` if a blocking client
/// made it. While it waits, it has a connection of its own.
///
/// An entry that does not fit the type yields an error with its ID. So does trouble that outlasts
/// a command's deadline, such as a failover: the stream then pauses and goes on, and loses no entry.
/// It ends only after an error that no wait can mend, such as `WRONGTYPE` or a closed client.
#[must_use = "it reads nothing until it is asked for entries"]
pub struct Follower<T: FromReply + Send, On = Client> {
    pager: Pager<Feed<T>>,
    on: On,
}

/// A consumer's share of a group's entries, as a [`Follower`] gives them.
///
/// It starts with what the consumer has pending from an earlier run, and goes on with new entries.
/// Each stays pending until it is acknowledged, so each is delivered at least once. So does one that
/// does not fit the type, until you acknowledge what [`Error::stream_entry`](crate::Error::stream_entry) gives.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// use std::time::Duration;
///
/// use resp_client::types::StreamPosition;
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Mail {
///     to: String,
/// }
///
/// redis.xadd("mails", Mail { to: "ada@example.com".into() }).await?;
///
/// let mut mails = redis
///     .consume::<Mail>("mails", "senders", "sender-1")
///     .create_group(StreamPosition::Start)
///     .claim(Duration::from_secs(60));
/// while let Some(entry) = mails.next().await {
///     let entry = entry?;
///     assert_eq!(entry.fields.to, "ada@example.com");
///     redis.xack("mails", "senders", entry.id).await?;
/// #   break;
/// }
/// # Ok(()) }
/// ```
#[must_use = "it reads nothing until it is asked for entries"]
pub struct Consumer<T: FromReply + Send, On = Client> {
    pager: Pager<Feed<T>>,
    on: On,
}

streams!(Follower<T: FromReply> => StreamEntry<T>);
streams!(Consumer<T: FromReply> => StreamEntry<T>);

macro_rules! readers {
    ($($handle:ty),*) => {$(
        impl $handle {
            /// Reads a stream from a position on, and waits for more. `End` is where the stream
            /// ends when the first entry is asked for.
            pub fn follow<T: FromReply + Send>(
                &self,
                key: impl Arg,
                from: impl Into<StreamPosition>,
            ) -> Follower<T, Self> {
                let feed = Feed::alone(self, key, from.into(), FOLLOWER_BATCH);
                Follower { pager: Pager::new(feed), on: self.clone() }
            }

            /// Reads a stream as one consumer of a group, and waits for more.
            pub fn consume<T: FromReply + Send>(
                &self,
                key: impl Arg,
                group: impl Arg,
                consumer: impl Arg,
            ) -> Consumer<T, Self> {
                let feed = Feed::in_group(self, (key, group, consumer), CONSUMER_BATCH);
                Consumer { pager: Pager::new(feed), on: self.clone() }
            }
        }
    )*};
}

readers!(Client, blocking::Client);

impl<T: FromReply + Send, On> Follower<T, On> {
    /// Gets at most so many entries with each command, in place of 250.
    pub fn batch_size(mut self, entries: u64) -> Self {
        self.pager.configure(|feed| feed.batch = entries.max(1));
        self
    }
}

impl<T: FromReply + Send, On> Consumer<T, On> {
    /// Takes at most so many entries with each command, in place of 10.
    pub fn batch_size(mut self, entries: u64) -> Self {
        self.pager.configure(|feed| feed.batch = entries.max(1));
        self
    }

    /// First creates the group at this position, and the stream, unless they exist. It does so
    /// again if the server loses them.
    pub fn create_group(mut self, from: impl Into<StreamPosition>) -> Self {
        self.pager.configure(|feed| feed.create_from = Some(from.into()));
        self
    }

    /// Also takes over entries that have been pending this long, since their consumer has died or
    /// failed. It must be longer than a whole batch takes to work off.
    pub fn claim(mut self, min_idle: Duration) -> Self {
        self.pager.configure(|feed| feed.claim(min_idle));
        self
    }
}
