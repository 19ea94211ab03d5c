//! `SCAN` over every primary, with all of its state in the cursor.
//!
//! The low 48 bits are one node's own cursor. The high 16 are that node's place among the primaries,
//! plus a checksum of their addresses. After a failover the place is thus out of range, but for a
//! chance of one in 32,768 for each primary, and the scan starts over: it may repeat keys, but must
//! not miss any.

use resp_codec::OwnedFrame;

use super::Slot;
use super::map::Map;
use super::plan::encoder;
use super::slot::CRC;
use crate::request::{Request, compose};
use crate::{Each, Error, Result};

/// Redis uses 14 of them for the slot, and the rest for the buckets of that slot's table.
const NODE_BITS: u32 = 48;
const NODE_MASK: u64 = (1 << NODE_BITS) - 1;

/// One step of a scan.
pub(super) struct Walk {
    /// With the node's own cursor.
    pub(super) request: Request,
    pub(super) slot: Slot,
    base: u64,
    place: u64,
}

impl Walk {
    pub(super) fn new(request: &Request, map: &Map) -> Result<Self> {
        let cursor = request.arguments().nth(1).and_then(number);
        let cursor = cursor.ok_or_else(|| Error::invalid("the cursor must be a number"))?;
        let (base, slots) = survey(map);
        let place = (cursor >> NODE_BITS).checked_sub(base).filter(|it| *it < slots.len() as u64);
        let own = place.map_or(0, |_| cursor & NODE_MASK);
        let place = place.unwrap_or(0);
        let slot = *slots.get(place as usize).ok_or_else(|| Error::invalid("no slot is served"))?;
        let request = request.reworded(("SCAN", own, Each(request.arguments().skip(2))));
        Ok(Self { request, slot, base, place })
    }

    /// The node's reply, with a cursor for the cluster.
    pub(super) fn page(&self, reply: OwnedFrame, map: &Map) -> Result<OwnedFrame> {
        let Some(mut parts) = reply.frame().elements() else { return Ok(reply) };
        let (base, slots) = survey(map);
        compose(|output| {
            let next = match number(parts.next()?.as_bytes()?).filter(|it| *it <= NODE_MASK)? {
                _ if base != self.base => base << NODE_BITS,
                0 if self.place + 1 >= slots.len() as u64 => 0,
                0 => (base + self.place + 1) << NODE_BITS,
                own => (base + self.place) << NODE_BITS | own,
            };
            encoder(output).array(2);
            encoder(output).bulk(itoa::Buffer::new().format(next).as_bytes());
            output.extend_from_slice(parts.next()?.wire_bytes());
            Some(())
        })
    }
}

/// The checksum, which is never zero, and a slot of each primary.
fn survey(map: &Map) -> (u64, Vec<Slot>) {
    let (primaries, mut checksum) = (map.primaries(), CRC.digest());
    primaries.keys().for_each(|address| checksum.update(address.to_string().as_bytes()));
    (u64::from(checksum.finalize() >> 1) + 1, primaries.into_values().collect())
}

fn number(text: &[u8]) -> Option<u64> {
    str::from_utf8(text).ok()?.parse().ok()
}
