//! Moving a subscription to another node of a cluster.
//!
//! A node sends subscribers away when their slot has moved, and the client does so when the node is
//! lost or no longer a primary. The subscription then opens another with its names, and becomes that.

use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Instant;

use bytes::Bytes;

use super::{Gap, Kind, Subscription};
use crate::clock::{self, Backoff};
use crate::race::Boxed;
use crate::request::Request;
use crate::{Client, Each, Error, ErrorKind, Result};

pub(super) struct Roaming {
    client: Client,
    /// The lock is never taken. It keeps a subscription `Sync`.
    moving: Option<Mutex<Boxed<'static, Result<Subscription>>>>,
}

impl Roaming {
    pub(super) fn new(client: &Client) -> Option<Self> {
        client.router().is_cluster().then(|| Self { client: client.clone(), moving: None })
    }
}

impl Subscription {
    /// Says whether it can move.
    pub(super) fn start_move(&mut self) -> bool {
        let roaming = self.roaming.as_mut().filter(|_| !self.names.is_empty());
        let Some(roaming) = roaming else { return false };
        let names = self.names.iter().cloned().collect();
        roaming.moving =
            Some(Mutex::new(Box::pin(reopen(roaming.client.clone(), self.kind, names))));
        true
    }

    /// Ready unless it is between two nodes.
    pub(super) fn poll_move(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(moving) = self.roaming.as_mut().and_then(|it| it.moving.as_mut()) else {
            return Poll::Ready(());
        };
        match ready!(moving.get_mut().unwrap_or_else(PoisonError::into_inner).as_mut().poll(cx)) {
            Ok(mut new) => {
                // Some may have been removed on the way.
                new.leave(new.names.difference(&self.names).cloned().collect());
                new.inbox.report_first(Gap::Reconnected);
                *self = new;
            }
            Err(error) => {
                self.roaming = None;
                if error.kind() != ErrorKind::Closed {
                    tracing::warn!(code = error.code(), "cannot subscribe again");
                    self.names
                        .iter()
                        .for_each(|it| self.inbox.report(Gap::Unsubscribed(it.clone())));
                }
                self.leave(self.names.iter().cloned().collect());
            }
        }
        Poll::Ready(())
    }

    /// Finishes a move, and makes sure that the request's names can live with the others.
    pub(super) async fn make_room_for(&mut self, request: &Request, due: Instant) -> Result<()> {
        let arrived = clock::until(due, std::future::poll_fn(|cx| self.poll_move(cx))).await;
        arrived.ok_or_else(|| Error::new(ErrorKind::Timeout, "timed out"))?;
        let Some(Roaming { client, .. }) = &self.roaming else { return Ok(()) };
        let one = self.names.iter().next();
        let together = self.kind.request((one.into_iter(), Each(request.arguments().skip(1))))?;
        let node = client.router().node_for(&together, due).await?;
        if one.is_none() {
            self.hub = node.hub();
        }
        Ok(())
    }
}

/// Tries for as long as the cluster is out of reach.
async fn reopen(client: Client, kind: Kind, names: Vec<Bytes>) -> Result<Subscription> {
    let mut backoff = Backoff::new(client.settings().max_backoff);
    loop {
        match Subscription::open(&client, kind, kind.request(&names)).await {
            Err(error)
                if error.kind() == ErrorKind::Timeout || client.router().may_reroute(&error) =>
            {
                backoff.pause().await;
            }
            result => return result,
        }
    }
}
