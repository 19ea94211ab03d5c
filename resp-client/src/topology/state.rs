//! Whether the client is connected, as one word.

use super::Topology;
use crate::session::Session;
use crate::sync::lock;

/// Whether a client has its connections to the primaries, from [`Client::state`](crate::Client::state).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum State {
    /// Its first attempt to connect has not ended.
    Connecting,
    /// It has a connection to every primary.
    Connected,
    /// It has connections to some of a cluster's primaries, and has lost others.
    Degraded,
    /// It has no connection, and keeps trying to make one.
    Disconnected,
    /// It was closed.
    Closed,
}

impl Topology {
    pub(crate) fn state(&self) -> State {
        let map = self.map();
        let statuses =
            Vec::from_iter(map.primaries().map(|it| it.commands.inspect(Session::status)));
        let is_any_up = statuses.iter().flatten().any(Result::is_ok);
        let is_any_down = statuses.iter().flatten().any(Result::is_err);
        match (is_any_up, is_any_down) {
            _ if map.is_closed => State::Closed,
            (true, true) => State::Degraded,
            (false, true) => State::Disconnected,
            // A primary that a failover or a redirection has just named is not lost.
            (true, false) => State::Connected,
            _ if map.is_empty() && lock(&self.last_error).is_some() => State::Disconnected,
            _ => State::Connecting,
        }
    }

    /// For each primary, its ID and how many links it has lost. These show an outage that has
    /// already ended.
    pub(crate) fn losses(&self) -> Vec<(u64, u64)> {
        self.map().primaries().map(|it| (it.id, it.commands.inspect(Session::links_lost))).collect()
    }
}
