//! Bloom filters.

mod chunks;
mod info;
mod items;

use super::prelude::*;
use crate::keyspace::{Keyspace, Writer};
use crate::types::Encodings;
use crate::types::bloom::Bloom;

pub(super) const FAMILY: Family = &[chunks::COMMANDS, info::COMMANDS, items::COMMANDS];

const NOT_FOUND: Error = Error::new("ERR not found");

/// Opens a filter for writing. One that [is new](Writer::is_new) must be replaced to stay.
#[inline]
fn open<'a>(
    db: &'a mut Keyspace,
    key: &'a [u8],
    encodings: &Encodings,
) -> Outcome<Writer<'a, Bloom>> {
    db.touch(key);
    Ok(db.write_or_create(key, encodings)?)
}
