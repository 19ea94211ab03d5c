//! What a command can be awaited on.

use std::task::Waker;
use std::time::Instant;

use resp_codec::OwnedFrame;

use crate::command::script;
use crate::connection::{Replies, Ticket};
use crate::request::Request;
use crate::routing::Pinned;
use crate::{Client, Result};

/// A handle that has commands as methods: [`Client`], [`Transaction`](crate::Transaction) and
/// their [blocking](crate::blocking) forms. It cannot be implemented elsewhere.
pub trait Handle: Sealed {}

pub trait Sealed {}

impl<T: Routed> Sealed for T {}
impl<T: Sealed> Handle for T {}

/// An async handle.
pub trait Routed: Sync {
    /// Where its commands go.
    fn route(&self) -> Route<'_>;
}

/// A client's router, or one connection of that client on which nothing is retried.
#[derive(Clone, Copy)]
#[expect(missing_debug_implementations, reason = "public only to seal a trait")]
pub struct Route<'a> {
    pub(crate) client: &'a Client,
    pub(crate) connection: Option<&'a Pinned>,
}

impl Route<'_> {
    #[inline]
    pub(super) fn submit(
        self,
        request: &Request,
        deadline: Instant,
        waker: &Waker,
    ) -> Option<Result<Ticket>> {
        match self.connection {
            None => self.client.router().submit(request, deadline, waker),
            Some(_) => None,
        }
    }

    pub(super) async fn send(
        self,
        request: Request,
        deadline: Instant,
        first: Option<Result<OwnedFrame>>,
    ) -> Result<OwnedFrame> {
        let reply = self.deliver(&request, deadline, first).await?;
        match script::second_attempt(&request, &reply) {
            Some(with_source) => Box::pin(self.deliver(&with_source, deadline, None)).await,
            None => Ok(reply),
        }
    }

    async fn deliver(
        self,
        request: &Request,
        deadline: Instant,
        first: Option<Result<OwnedFrame>>,
    ) -> Result<OwnedFrame> {
        match self.connection {
            None => self.client.router().send(request, deadline, first).await,
            Some(connection) => connection.send(request, deadline).await,
        }
    }

    pub(super) async fn send_all(
        self,
        requests: &[Request],
        atomic: bool,
        deadline: Instant,
    ) -> Result<Replies> {
        match self.connection {
            None => self.client.router().send_all(requests, atomic, deadline).await,
            Some(connection) => connection.send_all(requests, deadline).await,
        }
    }
}
