//! What a command can be awaited on.

use std::slice;
use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use resp_codec::OwnedFrame;

use crate::address::Address;
use crate::cache::Cache;
use crate::connection::Ticket;
use crate::dispatch::{Dispatcher, FirstAttempt, Pinned, only};
use crate::error::Result;
use crate::request::Request;
use crate::session::Replies;
use crate::shared::Shared;

/// A handle that has commands as methods: [`Client`](crate::Client),
/// [`Transaction`](crate::Transaction), their [blocking](crate::blocking) forms, and
/// [`Node`](crate::Node). It cannot be implemented elsewhere.
pub trait Handle: Sealed {}

pub trait Sealed {}

impl<T: Routed> Sealed for T {}
impl<T: Sealed> Handle for T {}

/// An async handle.
pub trait Routed: Sync {
    /// Where its commands go.
    fn route(&self) -> Route<'_>;
}

/// A client's dispatcher, behind its cache if it has one.
pub(crate) struct Executor {
    pub(crate) dispatcher: Arc<Dispatcher>,
    pub(crate) cache: Option<Arc<Cache>>,
}

/// A client's connections, or some of them.
#[derive(Clone, Copy)]
#[expect(missing_debug_implementations, reason = "public only to seal a trait")]
pub struct Route<'a> {
    pub(crate) executor: &'a Executor,
    pub(crate) scope: Scope<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    All,
    /// The one that a `watch` holds.
    Pinned(&'a Pinned),
    /// Those to one node.
    Node(&'a Address),
}

impl<'a> Route<'a> {
    #[inline]
    pub(crate) fn shared(self) -> &'a Arc<Shared> {
        &self.executor.dispatcher.shared
    }

    #[inline]
    pub(super) fn submit(self, request: &Request, due: Instant, waker: &Waker) -> Option<Ticket> {
        let is_plain = matches!(self.scope, Scope::All) && self.executor.cache.is_none();
        is_plain.then(|| self.executor.dispatcher.submit(request, due, waker))?
    }

    pub(super) async fn send(
        self,
        request: Request,
        deadline: Instant,
        first: Option<FirstAttempt>,
    ) -> Result<OwnedFrame> {
        let Executor { dispatcher, cache } = self.executor;
        match cache.as_ref().filter(|_| matches!(self.scope, Scope::All) && request.is_cacheable())
        {
            Some(cache) => cache.read(dispatcher, &request, deadline).await,
            None if first.is_some() => Box::pin(dispatcher.send(&request, deadline, first)).await,
            None => {
                only(Box::pin(self.send_all(slice::from_ref(&request), false, deadline)).await?)
            }
        }
    }

    /// A batch is never answered from the cache.
    pub(super) async fn send_all(
        self,
        requests: &[Request],
        atomic: bool,
        deadline: Instant,
    ) -> Result<Replies> {
        let Executor { dispatcher, cache } = self.executor;
        let _writing = cache.as_ref().map(|cache| cache.writing(requests));
        match self.scope {
            Scope::Node(address) => Box::pin(dispatcher.send_to(address, requests, deadline)).await,
            Scope::All => dispatcher.send_all(requests, atomic, deadline).await,
            Scope::Pinned(pinned) => {
                Box::pin(dispatcher.send_pinned(pinned, requests, deadline)).await
            }
        }
    }
}
