//! Redis Cluster.
//!
//! | File | Job |
//! | --- | --- |
//! | `slot`, `layout` | the specification: hashing keys, reading `CLUSTER SLOTS` and redirections |
//! | `map`, `keeper` | what is known of the cluster, and the one task that finds out |
//! | `plan`, `scan` | one command as parts that each have one node, and their replies as one |
//! | `delivery` | getting each part to its node, wherever that turns out to be |

mod delivery;
mod keeper;
mod layout;
mod map;
mod plan;
mod scan;
mod slot;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::task::Waker;
use std::time::Instant;
use std::{fmt, slice};

use resp_codec::OwnedFrame;
use tokio::sync::{Notify, watch};

use self::delivery::{Delivery, Hop};
use self::layout::Refusal;
use self::map::{Map, Member};
use self::plan::Plan;
pub(super) use self::slot::{Slot, Span};
use super::Node;
use crate::connection::{Replies, Ticket};
use crate::request::Request;
use crate::settings::Settings;
use crate::transport::Address;
use crate::{Error, ErrorKind, Outcome, Result, clock};

pub(crate) struct Cluster {
    settings: Arc<Settings>,
    seeds: Vec<Address>,
    map: RwLock<Map>,
    /// Tells the keeper that the map is wrong. However many say so, it looks once.
    doubt: Notify,
    /// How the last look at the cluster ended.
    last_look: watch::Sender<Result<()>>,
    /// It is set under the map's lock, so that no node is enrolled afterwards.
    closed: AtomicBool,
}

impl Cluster {
    pub(super) fn new(seeds: Vec<Address>, settings: &Arc<Settings>) -> Arc<Self> {
        Arc::new(Self {
            settings: settings.clone(),
            seeds,
            map: RwLock::new(Map::new(settings)),
            doubt: Notify::new(),
            last_look: watch::Sender::new(Ok(())),
            closed: AtomicBool::new(false),
        })
    }

    pub(super) async fn discover(
        seeds: Vec<Address>,
        settings: &Arc<Settings>,
    ) -> Result<Arc<Self>> {
        let cluster = Self::new(seeds, settings);
        cluster.refresh().await.map(|()| cluster)
    }

    /// Queues a request whose keys are in one slot.
    pub(super) fn submit(
        &self,
        request: &Request,
        deadline: Instant,
        waker: &Waker,
    ) -> Option<Result<Ticket>> {
        let Span::One(slot) = Span::of(request) else { return None };
        let map = self.map();
        let member = match self.replica_lot([request]) {
            Some(lot) => map.reader(slot, lot),
            None => map.primary(slot),
        };
        member?.node.submit(request, deadline, waker)
    }

    pub(super) async fn send(
        &self,
        request: &Request,
        deadline: Instant,
        first: Option<Result<OwnedFrame>>,
    ) -> Result<OwnedFrame> {
        only(self.spread(slice::from_ref(request), deadline, first).await?)
    }

    pub(super) async fn send_all(
        &self,
        requests: &[Request],
        atomic: bool,
        deadline: Instant,
    ) -> Result<Replies> {
        if !atomic {
            return self.spread(requests, deadline, None).await;
        }
        let slot = Span::None.with(requests).single()?;
        self.await_map(deadline).await?;
        let mut delivery = Delivery::new(self, deadline, None);
        delivery.add(requests, slot);
        let replies = delivery.run(None).await;
        match replies.first() {
            Some(Err(error)) => Err(error.clone()),
            _ => Ok(replies),
        }
    }

    /// Sends each command where it belongs. If one of them cannot be sent, none is.
    async fn spread(
        &self,
        requests: &[Request],
        deadline: Instant,
        first: Option<Result<OwnedFrame>>,
    ) -> Result<Replies> {
        self.await_map(deadline).await?;
        let plan = |request| Plan::new(request, self).map_err(|error| request.blame(error));
        let plans = requests.iter().map(plan).collect::<Result<Vec<_>>>()?;
        let mut delivery = Delivery::new(self, deadline, self.replica_lot(requests));
        plans.iter().for_each(|plan| plan.load(&mut delivery));
        let mut replies = delivery.run(first).await.into_iter();
        Ok(plans.iter().map(|plan| plan.merge(&mut replies, self)).collect())
    }

    pub(super) async fn node_for(&self, request: &Request, deadline: Instant) -> Result<Arc<Node>> {
        let slot = Span::of(request).single()?;
        self.await_map(deadline).await?;
        self.locate(slot, None).map(|member| member.node)
    }

    pub(super) async fn close(&self) {
        let nodes = {
            let map = self.map_mut();
            self.closed.store(true, Ordering::Relaxed);
            map.members().map(|(member, _)| member.node.clone()).collect()
        };
        self.last_look.send_modify(|look| *look = Err(Error::closed()));
        Node::close_all(nodes).await;
    }

    /// Learns from an error of `speaker`'s, or of the slot's primary. `None` if the error is final.
    pub(super) fn heed(&self, text: &[u8], speaker: Option<&Address>) -> Option<Hop> {
        let (slot, place, moved) = match Refusal::read(text)? {
            Refusal::Moved(slot, place) => (slot, place, true),
            Refusal::Ask(slot, place) => (slot, place, false),
            Refusal::Later => return Some(Hop::Primary),
            Refusal::Failover => {
                self.doubt.notify_one();
                return Some(Hop::Primary);
            }
        };
        let mut map = self.map_mut();
        let speaker = speaker.or_else(|| map.primary(slot).map(|owner| &owner.address));
        let address = speaker.or(self.seeds.first()).and_then(|speaker| place.address(speaker));
        let Some(address) = address.filter(|_| !self.is_closed()) else {
            self.doubt.notify_one();
            return Some(Hop::Primary);
        };
        let member = map.enrol(&address);
        // Slots seldom move alone.
        if moved && map.assign(slot, &member) {
            self.doubt.notify_one();
        }
        Some(if moved { Hop::Moved(member) } else { Hop::Asking(member) })
    }

    /// The node for a slot, or for no slot. With a `lot`, it may be a replica.
    fn locate(&self, slot: Option<Slot>, lot: Option<usize>) -> Result<Member> {
        let map = self.map();
        let member = match (slot, lot) {
            (None, _) => map.any(),
            (Some(slot), None) => map.primary(slot),
            (Some(slot), Some(lot)) => map.reader(slot, lot),
        };
        member.cloned().ok_or_else(|| {
            self.doubt.notify_one();
            let slot = slot.map_or(0, Slot::number);
            Error::new(ErrorKind::Connection, format_args!("no node serves slot {slot}"))
        })
    }

    /// What picks among a slot's replicas, if these requests may go to one.
    fn replica_lot<'a>(&self, requests: impl IntoIterator<Item = &'a Request>) -> Option<usize> {
        let allowed =
            self.settings.replica_reads && requests.into_iter().all(Request::suits_replica);
        allowed.then(|| fastrand::usize(..))
    }

    /// Only a client that connects lazily has to wait.
    async fn await_map(&self, deadline: Instant) -> Result<()> {
        if !self.map().is_empty() {
            return Ok(());
        }
        let mut looks = self.last_look.subscribe();
        while self.map().is_empty() {
            if self.is_closed() {
                return Err(Error::closed());
            }
            if clock::until(deadline, looks.changed()).await.is_none() {
                return Err(match looks.borrow().clone() {
                    Ok(()) => Error::new(ErrorKind::Timeout, "timed out while connecting"),
                    Err(cause) => Error::caused(ErrorKind::Timeout, "timed out", cause),
                });
            }
        }
        Ok(())
    }

    fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }

    fn map(&self) -> RwLockReadGuard<'_, Map> {
        self.map.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn map_mut(&self) -> RwLockWriteGuard<'_, Map> {
        self.map.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The one reply that is due.
fn only(replies: impl IntoIterator<Item = Result<OwnedFrame>>) -> Result<OwnedFrame> {
    let missing = || Error::new(ErrorKind::Protocol, "a reply is missing");
    replies.into_iter().next().ok_or_else(|| missing().with_outcome(Outcome::Unknown))?
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.map().primaries().into_keys().map(Address::to_string)).finish()
    }
}
