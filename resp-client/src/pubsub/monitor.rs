//! `MONITOR` as a stream.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_util::stream::{BoxStream, Stream, StreamExt, poll_fn};
use resp_codec::{Frame, Kind, split_line};

use super::Hub;
use super::inbox::{Gap, Inbox, Message};
use crate::address::Address;
use crate::connection::Sink;
use crate::error::{Error, ErrorKind, Result};
use crate::request::Request;

/// A `Stream` of the commands that servers run, from [`Client::monitor`](crate::Client::monitor).
///
/// It holds as much as a subscription does, and yields a [`Gap`] if more is unread. When a
/// connection is lost or the client is closed, it yields [`Gap::Unsubscribed`] with that server's address, and ends.
#[must_use = "dropping it ends the monitoring"]
pub struct Monitor(BoxStream<'static, Result<Monitored, Gap>>);

/// A command that a server has run. `Debug` leaves out its arguments.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Monitored {
    /// The server that ran it, as `host:port`.
    pub node: String,
    /// When, by that server's clock.
    pub time: SystemTime,
    /// The database that was selected.
    pub database: u32,
    /// Who sent it: `ip:port`, a Unix socket, or `lua`.
    pub client: String,
    /// Its name and arguments.
    pub arguments: Vec<Bytes>,
}

impl Monitor {
    pub(crate) async fn open(hub: &Hub, nodes: Vec<Address>) -> Result<Self> {
        let (inbox, shared) = (hub.new_inbox(), &hub.dispatcher.shared);
        let (deadline, mut connections) =
            (shared.env.deadline(shared.settings.timeout), Vec::new());
        for address in nodes {
            let gone = || Error::new(ErrorKind::Connection, format_args!("{address} has left"));
            let node = hub.dispatcher.topology.member(&address).ok_or_else(gone)?;
            let sink = Lines { inbox: inbox.clone(), node: address.to_string().into() };
            let connection = node.listener(Arc::new(sink))?;
            connection.ask(&Request::of("MONITOR"), deadline).await?;
            connections.push(connection);
        }
        let lines = poll_fn(move |cx| {
            let line = inbox.poll_next(cx.waker());
            if matches!(line, Poll::Ready(None)) {
                connections.clear();
            }
            line
        });
        let entries =
            lines.map(|line| line.and_then(|it| Monitored::parse(&it).ok_or(Gap::Lagged(1))));
        Ok(Self(Box::pin(entries)))
    }

    /// The next command, as the `Stream` gives it. Dropping the future loses none.
    pub async fn next(&mut self) -> Option<Result<Monitored, Gap>> {
        self.0.next().await
    }
}

impl Monitored {
    /// Reads a line such as `1700000000.000123 [0 127.0.0.1:50000] "GET" "k"`.
    fn parse(line: &Message) -> Option<Self> {
        let (time, rest) = str::from_utf8(line.payload()).ok()?.split_once(" [")?;
        let (seconds, micros) = time.split_once('.')?;
        let (origin, arguments) = rest.split_at(rest.find("] \"")?);
        let (database, client) = origin.split_once(' ')?;
        let since_1970 = Duration::from_secs(seconds.parse().ok()?)
            .checked_add(Duration::from_micros(micros.parse().ok()?))?;
        Some(Self {
            node: String::from_utf8_lossy(line.channel()).into(),
            time: SystemTime::UNIX_EPOCH.checked_add(since_1970)?,
            database: database.parse().ok()?,
            client: client.into(),
            arguments: split_line(&arguments.as_bytes()[1..])
                .ok()?
                .into_iter()
                .map(Bytes::from)
                .collect(),
        })
    }
}

struct Lines {
    inbox: Arc<Inbox>,
    node: Bytes,
}

impl Sink for Lines {
    /// The replies to the connection's own commands are words, while a line starts with its time.
    fn handle_push(&self, push: Frame<'_>) {
        if let Kind::Simple(line @ [b'0'..=b'9', ..]) = push.kind() {
            self.inbox.deliver(&Message::new(self.node.clone(), Bytes::copy_from_slice(line)));
        }
    }

    fn handle_link_lost(&self) {
        self.inbox.report(Gap::Unsubscribed(self.node.clone()));
        self.inbox.close();
    }
}

impl Stream for Monitor {
    type Item = Result<Monitored, Gap>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(cx)
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").finish_non_exhaustive()
    }
}

impl fmt::Debug for Monitored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.arguments.first();
        f.debug_struct("Monitored")
            .field("name", &name)
            .field("client", &self.client)
            .finish_non_exhaustive()
    }
}
