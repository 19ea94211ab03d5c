//! The HyperLogLog commands, which work on strings in a certain format.

mod count;
mod debug;

use super::prelude::*;
use crate::keyspace::Slot;
use crate::structures::raw_string::RawString;
use crate::types::Entry;
use crate::types::hyperloglog::{Corrupt, HyperLogLog};

pub(super) const FAMILY: Family = &[count::COMMANDS, debug::COMMANDS];

const MALFORMED: Error = Error::new("WRONGTYPE Key is not a valid HyperLogLog string value.");

impl From<Corrupt> for Error {
    fn from(_: Corrupt) -> Self {
        Self::new("INVALIDOBJ Corrupted HLL object detected")
    }
}

fn read(entry: &Entry) -> Outcome<HyperLogLog<&[u8]>> {
    match entry.string().ok_or(Error::WRONG_TYPE)? {
        Element::Bytes(bytes) => HyperLogLog::read(bytes).ok_or(MALFORMED),
        Element::Int(_) => Err(MALFORMED),
    }
}

/// Opens an existing key to change it in place.
fn edit<'a>(slot: &'a mut Slot) -> Outcome<HyperLogLog<&'a mut RawString>> {
    // A string that is refused keeps its encoding.
    read(slot.entry().ok_or(Error::new("ERR The specified key does not exist"))?)?;
    HyperLogLog::edit(slot.string_mut(0)?).ok_or(MALFORMED)
}
