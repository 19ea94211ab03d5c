//! A cluster's scan as one number, for callers who keep the cursor themselves.
//!
//! The client keeps each [`Walk`] under the number that it has given out. While the cluster is at
//! rest the number also says it all, so that another client can go on from it: the low 48 bits are
//! the node's own cursor, and the high 16 that node's place plus a checksum of the layout. A number
//! that is neither known nor fits the layout starts the scan over, which misses nothing.

use std::num::NonZeroUsize;
use std::time::Instant;

use lru::LruCache;
use resp_codec::{Encoder, OwnedFrame, Protocol};

use super::Walk;
use super::coverage::{Coverage, Holding, Pass};
use super::slot_map::SlotMap;
use crate::address::Address;
use crate::dispatch::Dispatcher;
use crate::error::{Error, Result};
use crate::reply::Reply;
use crate::request::args::Each;
use crate::request::{Request, compose};
use crate::sync::lock;
use crate::topology::{SlotRange, crc16};

/// Redis uses 14 of them for the slot, and the rest for the buckets of that slot's table.
const NODE_BITS: u32 = 48;
const NODE_MASK: u64 = (1 << NODE_BITS) - 1;
/// The scans that may be under way at once while slots move.
const KEPT: NonZeroUsize = NonZeroUsize::new(256).expect("it is not zero");

pub(in crate::dispatch) type Cursors = LruCache<u64, Walk>;

impl Dispatcher {
    /// One step of a scan whose cursor is the request's first argument.
    pub(in crate::dispatch) async fn scan_by_number(
        &self,
        request: &Request,
        deadline: Instant,
    ) -> Result<OwnedFrame> {
        let number =
            request.arguments().nth(1).and_then(|it| str::from_utf8(it).ok()?.parse().ok());
        let number: u64 = number.ok_or_else(|| Error::invalid("the cursor must be a number"))?;
        let kept = lock(&self.cursors).as_mut().and_then(|kept| kept.get(&number).cloned());
        let mut walk = kept.or_else(|| self.decode(number)).unwrap_or_default();
        let page = |cursor: u64| {
            Ok(request.reworded((request.name(), cursor, Each(request.arguments().skip(2)))))
        };
        let reply = self.scan(&mut walk, &page, deadline).await?;
        let items = Reply::new(&reply).part(1)?.frame();
        let next = self.give_out(number, walk);
        compose(|output| {
            let mut encoder = Encoder::new(&mut *output, Protocol::Resp3);
            encoder.array(2);
            encoder.bulk(itoa::Buffer::new().format(next).as_bytes());
            output.extend_from_slice(items.wire_bytes());
            Some(())
        })
    }

    fn give_out(&self, used: u64, walk: Walk) -> u64 {
        let number = match walk.is_done {
            true => 0,
            false => {
                self.encode(&walk).unwrap_or_else(|| self.shared.env.random().u64(1..=NODE_MASK))
            }
        };
        let mut kept = lock(&self.cursors);
        let kept = kept.get_or_insert_with(|| LruCache::new(KEPT));
        kept.pop(&used);
        if !walk.is_done {
            kept.put(number, walk);
        }
        number
    }

    /// The number that stands for this walk, or for one with more left to do.
    fn encode(&self, walk: &Walk) -> Option<u64> {
        let coverage = walk.coverage.as_ref().filter(|it| it.first_forward().is_none())?;
        let ranges = self.topology.ranges();
        let (first_open, _) = coverage.open.runs().next()?;
        let owner = &ranges.iter().find(|range| range.slots.contains(&first_open))?.primary;
        let primaries = primaries(&ranges);
        let place = primaries.iter().position(|&it| it == owner)?;
        let mut behind = ranges.iter().filter(|it| primaries[..place].contains(&&it.primary));
        let fits = walk.cursor <= NODE_MASK
            && walk.pass.as_ref().is_none_or(|pass| pass.node.address() == owner)
            && behind.all(|range| !coverage.open.has_any_of(range));
        fits.then(|| (checksum(&ranges) + place as u64) << NODE_BITS | walk.cursor)
    }

    fn decode(&self, number: u64) -> Option<Walk> {
        let ranges = self.topology.ranges();
        let place = (number >> NODE_BITS).checked_sub(checksum(&ranges))? as usize;
        let primaries = primaries(&ranges);
        let (node, left) = (self.topology.member(primaries.get(place)?)?, &primaries[place..]);
        let slots = SlotMap::of_ranges(ranges.iter().filter(|it| it.primary == *left[0]), |_| {
            Holding::Owns
        });
        let pass = Pass { node, epoch: None, slots };
        let coverage = Coverage::new(ranges.iter().filter(|it| left.contains(&&it.primary)));
        let (cursor, coverage) = (number & NODE_MASK, Some(coverage));
        Some(Walk { cursor, coverage, pass: Some(pass), ..Walk::default() })
    }
}

/// In the order of their first slots.
fn primaries(ranges: &[SlotRange]) -> Vec<&Address> {
    let mut primaries = Vec::new();
    for range in ranges {
        if !primaries.contains(&&range.primary) {
            primaries.push(&range.primary);
        }
    }
    primaries
}

/// It is never zero, and leaves room for the place of any primary.
fn checksum(ranges: &[SlotRange]) -> u64 {
    let layout = ranges.iter().map(|range| format!("{} {}", range.slots.start(), range.primary));
    u64::from(crc16(String::from_iter(layout).as_bytes()) >> 1) + 1
}
