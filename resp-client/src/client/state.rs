//! The connection's state, and its changes as a stream.

use std::fmt;
use std::pin::{Pin, pin};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};

use futures_util::stream::{BoxStream, Stream, StreamExt, unfold};

use super::Client;
use crate::dispatch::Dispatcher;
use crate::shared::Shared;
use crate::topology::State;

impl Client {
    /// Whether it is connected now, as for a readiness probe. It sends nothing, so a server that
    /// has gone silent shows only after a [heartbeat](crate::Builder::heartbeat).
    pub fn state(&self) -> State {
        self.dispatcher().topology.state()
    }

    /// The present state, and then each change. It ends with [`State::Closed`], when the client is
    /// closed or dropped.
    ///
    /// A reader that is slow sees the latest state, but never misses that a connection was lost.
    pub fn state_changes(&self) -> StateChanges {
        let dispatcher = &self.0.executor.dispatcher;
        let (client, shared) = (Arc::downgrade(dispatcher), dispatcher.shared.clone());
        let watcher = Watcher { client, shared, last: None, losses: dispatcher.topology.losses() };
        StateChanges(Box::pin(unfold(watcher, Watcher::next).fuse()))
    }
}

/// A `Stream` of a client's [`State`], from [`Client::state_changes`].
#[must_use = "it yields nothing until it is asked"]
pub struct StateChanges(BoxStream<'static, State>);

impl StateChanges {
    /// The next state, as the `Stream` gives it. Dropping the future loses none.
    pub async fn next(&mut self) -> Option<State> {
        self.0.next().await
    }
}

impl Stream for StateChanges {
    type Item = State;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<State>> {
        self.0.poll_next_unpin(cx)
    }
}

impl fmt::Debug for StateChanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StateChanges").finish_non_exhaustive()
    }
}

struct Watcher {
    /// Watching a client must not keep its connections open.
    client: Weak<Dispatcher>,
    shared: Arc<Shared>,
    last: Option<State>,
    losses: Vec<(u64, u64)>,
}

impl Watcher {
    async fn next(mut self) -> Option<(State, Self)> {
        let shared = self.shared.clone();
        while self.last != Some(State::Closed) {
            let changed = pin!(shared.state_changes.notified());
            let state = self.look();
            if self.last.replace(state) != Some(state) {
                return Some((state, self));
            }
            changed.await;
        }
        None
    }

    fn look(&mut self) -> State {
        let Some(client) = self.client.upgrade() else { return State::Closed };
        let (losses, state) = (client.topology.losses(), client.topology.state());
        let before = std::mem::replace(&mut self.losses, losses);
        // A primary that has left the map counts as lost.
        let lost = before.iter().filter(|it| !self.losses.contains(it)).count();
        match (self.last, state) {
            (Some(State::Connected), State::Connected) if lost == 0 => state,
            (Some(State::Connected), State::Connected) if lost < before.len() => State::Degraded,
            (Some(State::Connected), State::Connected) => State::Disconnected,
            _ => state,
        }
    }
}
