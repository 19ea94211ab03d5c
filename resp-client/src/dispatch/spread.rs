//! A cluster's commands as parts that each have one node, and their replies as one.
//!
//! Each node's share goes out in one piece and in order. The shares travel independently, and so do
//! their retries: nothing waits for another node.

use std::collections::BTreeMap;
use std::slice;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join_all;
use resp_codec::OwnedFrame;

use super::delivery::Delivery;
use super::exchange::Lane;
use super::part::{Home, Hop, Part};
use super::{Dispatcher, failed_as_a_whole, only};
use crate::error::{Error, Result};
use crate::request::{Merge, Request, Spread};
use crate::session::Replies;
use crate::topology::{Node, Slot, SlotRange, Span};

enum Plan<'a> {
    Whole(&'a Request, Option<Slot>),
    /// By slot, since a node takes no keys of two slots even if it serves both.
    Split {
        request: &'a Request,
        parts: Vec<(Option<Slot>, Request)>,
        keys: Vec<Vec<usize>>,
        merge: Merge,
    },
    Everywhere(&'a Request, Vec<Home>, Merge),
}

/// Whether a request whose keys share a slot is only for that slot's node.
#[inline]
pub(super) fn stays_whole(request: &Request) -> bool {
    matches!(request.spread(), Spread::One | Spread::ByKey(_))
}

impl Dispatcher {
    /// Sends each command where it belongs. If one of them cannot be sent, none is.
    pub(super) async fn spread(&self, requests: &[Request], deadline: Instant) -> Result<Replies> {
        let plan = |request| self.plan(request).map_err(|error| request.blame(error));
        let plans = requests.iter().map(plan).collect::<Result<Vec<_>>>()?;
        let turn = self.topology.replica_turn(|| requests.iter().all(Request::suits_replica));
        let mut replies = Vec::with_capacity(requests.len());
        // A step of a scan takes several exchanges, so it stands between the others.
        for run in plans.split_inclusive(Plan::is_scan) {
            let (scan, others) = match run {
                [others @ .., last @ Plan::Whole(scan, _)] if last.is_scan() => {
                    (Some(scan), others)
                }
                _ => (None, run),
            };
            let (delivered, has_retried) = self.deliver(others, turn, deadline).await;
            for (plan, reply) in others.iter().zip(delivered) {
                // A write that was sent again may have reached its node behind the `WAIT`.
                replies.push(match plan {
                    Plan::Everywhere(wait, ..) if has_retried && wait.awaits_replication() => {
                        only(self.deliver(&[self.plan(wait)?], None, deadline).await.0)
                    }
                    _ => reply,
                });
            }
            if let Some(scan) = scan {
                replies.push(self.scan_by_number(scan, deadline).await);
            }
        }
        Ok(replies)
    }

    fn plan<'a>(&self, request: &'a Request) -> Result<Plan<'a>> {
        let (mut homes, merge): (Vec<_>, _) = match (request.spread(), Span::of(request)) {
            (Spread::ByKey(merge), Span::Many(..)) => return Ok(split(request, merge)),
            (Spread::One | Spread::ByKey(_) | Spread::Cursor, span) => {
                return span.single().map(|slot| Plan::Whole(request, slot));
            }
            (Spread::Refused, _) => {
                let advice =
                    "it would change one node alone; run it on one or all of `Client::nodes`";
                return Err(Error::invalid(advice));
            }
            (Spread::Primaries(merge), _) => {
                // By its slot, a request follows a primary through a failover.
                let ranges = self.topology.ranges();
                let mut ranges = SlotRange::by_primary(&ranges);
                ranges.dedup_by(|one, other| one.primary == other.primary);
                (ranges.iter().map(|it| Home::Slot(Slot::new(*it.slots.start()))).collect(), merge)
            }
            (Spread::AllNodes(merge), _) => {
                (self.topology.members().into_iter().map(Home::Node).collect(), merge)
            }
        };
        self.topology.require_all_nodes()?;
        // So that RANDOMKEY favours no node.
        self.shared.env.random().shuffle(&mut homes);
        Ok(Plan::Everywhere(request, homes, merge))
    }

    /// One reply for each plan, and whether any part was sent again.
    async fn deliver(
        &self,
        plans: &[Plan<'_>],
        turn: Option<usize>,
        deadline: Instant,
    ) -> (Replies, bool) {
        let mut shares: Vec<(Option<Arc<Node>>, Delivery<'_>)> = Vec::new();
        // Each slot is located once, so that parts which share a key share a delivery.
        let (mut share_of, mut count) = (BTreeMap::new(), 0);
        for plan in plans {
            plan.for_each_part(|request, home| {
                let mut share_for = |node: Option<Arc<Node>>| {
                    let id = |node: &Option<Arc<Node>>| node.as_ref().map(|node| node.id);
                    shares.iter().position(|(its, _)| id(its) == id(&node)).unwrap_or_else(|| {
                        shares.push((node, Delivery::new(self, Lane::Shared, deadline, vec![])));
                        shares.len() - 1
                    })
                };
                let share = match &home {
                    Home::Node(node) => share_for(Some(node.clone())),
                    Home::Slot(slot) => *share_of
                        .entry(*slot)
                        .or_insert_with(|| share_for(self.topology.locate(*slot, turn).ok())),
                };
                let (node, delivery) = &mut shares[share];
                let mut part = Part::new(slice::from_ref(request), home);
                (part.position, count) = (count, count + 1);
                part.hop = node.clone().map(|node| Hop { node, is_asking: false });
                delivery.parts.push(part);
            });
        }
        join_all(Vec::from_iter(shares.iter_mut().map(|(_, delivery)| delivery.run()))).await;

        let (mut replies, mut has_retried) = (vec![None; count], false);
        for (_, delivery) in &mut shares {
            has_retried |= delivery.has_retried();
            for part in &mut delivery.parts {
                replies[part.position] = part.replies.pop();
            }
        }
        let mut replies = replies.into_iter();
        (plans.iter().map(|plan| plan.merge(&mut replies)).collect(), has_retried)
    }
}

fn split(request: &Request, merge: Merge) -> Plan<'_> {
    let (mut part_of, mut slots, mut keys) = (BTreeMap::new(), Vec::new(), Vec::new());
    for (index, key) in request.keys().enumerate() {
        let slot = Some(Slot::of(key));
        let part = *part_of.entry(slot).or_insert(slots.len());
        if part == slots.len() {
            slots.push(slot);
            keys.push(Vec::new());
        }
        keys[part].push(index);
    }
    let parts = slots.into_iter().zip(request.split(&keys)).collect();
    Plan::Split { request, parts, keys, merge }
}

impl Plan<'_> {
    fn is_scan(&self) -> bool {
        matches!(self, Self::Whole(request, _) if request.spread() == Spread::Cursor)
    }

    fn for_each_part<'p>(&'p self, mut add: impl FnMut(&'p Request, Home)) {
        match self {
            Self::Whole(request, slot) => add(request, Home::Slot(*slot)),
            Self::Split { parts, .. } => {
                parts.iter().for_each(|(slot, part)| add(part, Home::Slot(*slot)));
            }
            Self::Everywhere(request, homes, _) => {
                homes.iter().for_each(|home| add(request, home.clone()));
            }
        }
    }

    /// Takes the replies to its parts, and gives the command's. A node that has left has none.
    fn merge(
        &self,
        replies: &mut impl Iterator<Item = Option<Result<OwnedFrame>>>,
    ) -> Result<OwnedFrame> {
        let (request, count, keys, merge) = match self {
            Self::Whole(..) => return only(replies.next().flatten()),
            Self::Split { request, parts, keys, merge } => (request, parts.len(), &keys[..], merge),
            Self::Everywhere(request, homes, merge) => (request, homes.len(), &[][..], merge),
        };
        let parts = Vec::from_iter(replies.take(count).flatten());
        let is_found = |it: &&OwnedFrame| !it.frame().is_null() && it.frame().as_error().is_none();
        if let Some(found) = parts.iter().flatten().find(is_found).filter(|_| merge.takes_any()) {
            return Ok(found.clone());
        }
        let frames = parts.iter().map(|part| {
            let frame = part.as_ref().map_err(Error::clone)?.frame();
            frame.as_error().map_or(Ok(frame), |text| Err(Error::server(text)))
        });
        let frames: Result<Vec<_>> = frames.collect();
        let frames = frames.map_err(|error| failed_as_a_whole(error, &parts))?;
        merge.apply(request, &frames, keys)
    }
}
