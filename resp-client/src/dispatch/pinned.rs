//! The connection of one attempt of `watch`.
//!
//! A watch cannot follow its keys to another connection. So where a command would be retried or
//! redirected, the attempt ends, and says that it should start over.

use std::collections::BTreeSet;
use std::slice;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::delivery::Delivery;
use super::exchange::Lane;
use super::part::{Home, Hop, Part};
use super::{Dispatcher, only, success, unless_all_failed};
use crate::connection::Lease;
use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::recovery::Failure;
use crate::request::Request;
use crate::request::parts::Key;
use crate::session::Replies;
use crate::sync::lock;
use crate::topology::{Slot, Span};

/// Why an attempt should start over.
#[derive(Clone, Copy)]
pub(crate) enum Restart {
    /// A watched key has changed.
    Conflict,
    Setback(Failure),
}

pub(crate) struct Pinned {
    lease: Lease,
    hop: Hop,
    /// In a cluster, that of the watched keys.
    slot: Option<Slot>,
    watch: Arc<Request>,
    pub(crate) restart: Arc<Mutex<Option<Restart>>>,
}

impl Dispatcher {
    /// Sends `WATCH` on a connection for one caller alone.
    pub(crate) async fn pin(&self, watch: &Arc<Request>, deadline: Instant) -> Result<Pinned> {
        let requests = slice::from_ref(&**watch);
        let home = self.home_of(requests)?;
        self.discovered(deadline).await?;
        let (slot, parts) = (home.slot(), vec![Part::new(requests, home)]);
        let mut delivery = Delivery::new(self, Lane::Watch, deadline, parts);
        delivery.run().await;
        let (lease, hop) = (delivery.lease.take(), delivery.parts[0].last_hop());
        success(only(delivery.into_replies()))?;
        let (lease, hop) = lease.zip(hop).ok_or_else(Error::closed)?;
        Ok(Pinned { lease, hop, slot, watch: watch.clone(), restart: Arc::default() })
    }

    /// Sends one command, or all from `MULTI` to `EXEC`.
    pub(crate) async fn send_pinned(
        &self,
        pinned: &Pinned,
        requests: &[Request],
        deadline: Instant,
    ) -> Result<Replies> {
        if let Some(slot) = pinned.slot {
            Span::One(slot).with(requests).single()?;
        }
        if pinned.hop.is_asking && !self.have_all_moved(pinned, requests, deadline).await {
            return Err(pinned.slot_has_moved());
        }
        let mut part = Part::new(requests, Home::Node(pinned.hop.node.clone()));
        part.hop = Some(pinned.hop.clone());
        let mut delivery = Delivery::new(self, Lane::Pinned(&pinned.lease), deadline, vec![part]);
        delivery.run().await;
        match delivery.setback {
            Some(Failure::Redirect) => return Err(pinned.slot_has_moved()),
            Some(failure) => *lock(&pinned.restart) = Some(Restart::Setback(failure)),
            None => {}
        }
        unless_all_failed(delivery.into_replies())
    }

    /// Whether the keys that are not watched have left the slot's old owner too. Behind `ASKING`,
    /// the new one would take a key that has not for missing.
    async fn have_all_moved(&self, pinned: &Pinned, requests: &[Request], due: Instant) -> bool {
        let source = self.topology.primary(pinned.slot);
        let Some(source) = source.filter(|source| source.id != pinned.hop.node.id) else {
            return true;
        };
        let (mut known, mut others) = (BTreeSet::new(), Vec::new());
        known.extend(pinned.watch.keys());
        for request in requests {
            others.extend(request.keys().filter(|key| known.insert(*key)));
        }
        for key in others {
            let reply = source.commands.ask(&Request::of(("EXISTS", Key(key))), due).await;
            if !reply.is_err_and(|error| Failure::of_error(&error) == Failure::Redirect) {
                return false;
            }
        }
        true
    }
}

impl Pinned {
    fn slot_has_moved(&self) -> Error {
        *lock(&self.restart) = Some(Restart::Setback(Failure::Redirect));
        let error =
            Error::new(ErrorKind::Conflict, "the slot of the watched keys is changing hands");
        error.with_outcome(Outcome::Refused)
    }
}
