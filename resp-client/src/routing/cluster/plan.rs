//! One command as parts that each have one node, and their replies as one.
//!
//! What is split or sent everywhere, and how the replies add up, follows the tips in `COMMAND`.

use std::collections::BTreeMap;
use std::slice;

use bytes::BytesMut;
use resp_codec::{Encoder, OwnedFrame, Protocol};

use super::delivery::Delivery;
use super::scan::Walk;
use super::{Cluster, Slot, Span, only};
use crate::command::batch::outcome_of_all;
use crate::request::{Merge, Request, Spread};
use crate::{Error, Result};

pub(super) enum Plan<'a> {
    Whole(&'a Request, Option<Slot>),
    /// By slot, since a node takes no keys of two slots even if it serves both.
    Split(&'a Request, Vec<(Slot, Request)>, Vec<Vec<usize>>, Merge),
    /// To each of these slots' primaries.
    Everywhere(&'a Request, Vec<Slot>, Merge),
    Scan(Box<Walk>),
}

impl<'a> Plan<'a> {
    pub(super) fn new(request: &'a Request, cluster: &Cluster) -> Result<Self> {
        let span = Span::of(request);
        if let Span::One(slot) = span {
            return Ok(Self::Whole(request, Some(slot)));
        }
        let merge = match request.spread() {
            Spread::ByKey(merge) if span != Span::None => return Ok(split(request, merge)),
            Spread::One | Spread::ByKey(_) => {
                return span.single().map(|slot| Self::Whole(request, slot));
            }
            Spread::Cursor => {
                return Walk::new(request, &cluster.map()).map(Box::new).map(Self::Scan);
            }
            Spread::Primaries(merge) | Spread::AllNodes(merge) => merge,
            Spread::Refused => {
                let advice = "it would change one node alone; connect to each with a redis:// URL";
                return Err(Error::invalid(advice));
            }
        };
        let mut slots: Vec<_> = cluster.map().primaries().into_values().collect();
        // So that RANDOMKEY favours no node.
        fastrand::shuffle(&mut slots);
        Ok(Self::Everywhere(request, slots, merge))
    }

    pub(super) fn load<'d>(&'d self, delivery: &mut Delivery<'d>) {
        let mut add = |request, slot| delivery.add(slice::from_ref(request), slot);
        match self {
            Self::Whole(request, slot) => add(*request, *slot),
            Self::Split(_, parts, ..) => {
                parts.iter().for_each(|(slot, part)| add(part, Some(*slot)))
            }
            Self::Everywhere(request, slots, _) => {
                slots.iter().for_each(|slot| add(request, Some(*slot)));
            }
            Self::Scan(walk) => add(&walk.request, Some(walk.slot)),
        }
    }

    /// Takes the replies to its parts, and gives the command's.
    pub(super) fn merge(
        &self,
        replies: &mut impl Iterator<Item = Result<OwnedFrame>>,
        cluster: &Cluster,
    ) -> Result<OwnedFrame> {
        let (request, count, groups, merge) = match self {
            Self::Whole(..) => return only(replies),
            Self::Scan(walk) => return walk.page(only(replies)?, &cluster.map()),
            Self::Split(request, parts, groups, merge) => {
                (request, parts.len(), &groups[..], merge)
            }
            Self::Everywhere(request, slots, merge) => (request, slots.len(), &[][..], merge),
        };
        let parts: Vec<_> = replies.take(count).collect();
        let is_found = |it: &&OwnedFrame| !it.frame().is_null() && it.frame().as_error().is_none();
        if let (true, Some(found)) = (merge.takes_any(), parts.iter().flatten().find(is_found)) {
            return Ok(found.clone());
        }
        let frames = parts.iter().map(|part| {
            let frame = part.as_ref().map_err(Error::clone)?.frame();
            frame.as_error().map_or(Ok(frame), |text| Err(Error::server(text)))
        });
        let frames: Result<Vec<_>> = frames.collect();
        let frames = frames.map_err(|error| error.with_outcome(outcome_of_all(&parts)))?;
        merge.apply(request, &frames, groups)
    }
}

fn split(request: &Request, merge: Merge) -> Plan<'_> {
    let mut shares = BTreeMap::<_, Vec<_>>::new();
    for (index, key) in request.keys().enumerate() {
        shares.entry(Slot::of(key)).or_default().push(index);
    }
    let (slots, groups): (Vec<_>, Vec<_>) = shares.into_iter().unzip();
    Plan::Split(request, slots.into_iter().zip(request.split(&groups)).collect(), groups, merge)
}

pub(super) fn encoder(output: &mut BytesMut) -> Encoder<'_, BytesMut> {
    Encoder::new(output, Protocol::Resp3)
}
