//! The connection of a `WATCH`, on which nothing is retried or redirected.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use resp_codec::OwnedFrame;

use super::cluster::{Cluster, Slot, Span};
use super::pool::Lease;
use crate::cache::Cache;
use crate::connection::Replies;
use crate::request::Request;
use crate::{Error, ErrorKind, Outcome, Result};

pub(crate) struct Pinned {
    pub(super) lease: Lease,
    /// In a cluster, the slot of the watched keys.
    pub(super) shard: Option<(Arc<Cluster>, Slot)>,
    pub(super) cache: Option<Arc<Cache>>,
    /// Whether the attempt that has this connection must start over.
    pub(crate) conflict: Arc<AtomicBool>,
}

impl Pinned {
    pub(crate) async fn send(&self, request: &Request, deadline: Instant) -> Result<OwnedFrame> {
        self.admit([request])?;
        let _writing = self.cache.as_ref().map(|cache| cache.writing([request]));
        self.unless_moved(self.lease.send(request, deadline).await)
    }

    pub(crate) async fn send_all<'a>(
        &self,
        requests: impl IntoIterator<Item = &'a Request, IntoIter: Clone>,
        deadline: Instant,
    ) -> Result<Replies> {
        let requests = requests.into_iter();
        self.admit(requests.clone())?;
        let _writing = self.cache.as_ref().map(|cache| cache.writing(requests.clone()));
        let replies = self.lease.send_all(requests, deadline).await?;
        Ok(replies.into_iter().map(|reply| self.unless_moved(reply)).collect())
    }

    fn admit<'a>(&self, requests: impl IntoIterator<Item = &'a Request>) -> Result<()> {
        let Some((_, watched)) = &self.shard else { return Ok(()) };
        Span::One(*watched).with(requests).single().map(drop)
    }

    /// A watch cannot follow its keys to another node, so the attempt must start over.
    fn unless_moved(&self, reply: Result<OwnedFrame>) -> Result<OwnedFrame> {
        let reply = reply?;
        match (&self.shard, reply.frame().as_error()) {
            (Some((cluster, _)), Some(text)) if cluster.heed(text, None).is_some() => {
                self.conflict.store(true, Ordering::Relaxed);
                let what = "the slot of the watched keys is changing hands";
                let error = Error::caused(ErrorKind::Conflict, what, Error::server(text));
                Err(error.with_outcome(Outcome::Refused))
            }
            _ => Ok(reply),
        }
    }
}
