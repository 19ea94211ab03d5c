//! The hash slot of a key in a cluster, and the keys of each slot.

use std::collections::BTreeSet;

use crc::{CRC_16_XMODEM, Crc};

use super::{Database, Keyspace};
use crate::structures::dict::Keyed;

pub(crate) const HASH_SLOTS: u16 = 16_384;

static CHECKSUM: Crc<u16> = Crc::<u16>::new(&CRC_16_XMODEM);

/// Only the part between the first braces counts, unless that is empty.
pub(crate) fn hash_slot(key: &[u8]) -> u16 {
    tagged_slot(key).unwrap_or_else(|| CHECKSUM.checksum(key) % HASH_SLOTS)
}

/// The slot of every key that starts with `prefix`, if that has a whole tag.
pub(crate) fn tagged_slot(prefix: &[u8]) -> Option<u16> {
    let rest = &prefix[prefix.iter().position(|&byte| byte == b'{')? + 1..];
    let tag = &rest[..rest.iter().position(|&byte| byte == b'}')?];
    (!tag.is_empty()).then(|| CHECKSUM.checksum(tag) % HASH_SLOTS)
}

/// Every key behind its slot. It is made when it is first asked, and kept up from then on.
pub(super) type SlotIndex = Option<BTreeSet<(u16, Box<[u8]>)>>;

impl Database {
    #[inline]
    pub(super) fn note_added(&mut self, key: &[u8]) {
        if let Some(index) = &mut self.by_slot {
            index.insert((hash_slot(key), key.into()));
        }
    }

    #[inline]
    pub(super) fn note_removed(&mut self, key: &[u8]) {
        if let Some(index) = &mut self.by_slot {
            index.remove(&(hash_slot(key), key.into()));
        }
    }
}

impl Keyspace {
    /// The keys of database 0 that are in `slot`, in order.
    pub(crate) fn keys_in_slot(&mut self, slot: u16) -> impl Iterator<Item = &[u8]> {
        let Database { keys, by_slot, .. } = &mut self.databases[0];
        let index = by_slot.get_or_insert_with(|| {
            keys.iter().map(|entry| (hash_slot(entry.key()), entry.key().into())).collect()
        });
        index.range((slot, Box::default())..(slot + 1, Box::default())).map(|(_, key)| &**key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_tag_that_is_not_empty_is_hashed() {
        assert_eq!(hash_slot(b"123456789"), 0x31c3);
        for (key, hashed) in [("a{b}c{d}", "b"), ("a{{b}}", "{b")] {
            assert_eq!(hash_slot(key.as_bytes()), hash_slot(hashed.as_bytes()), "{key}");
        }
        assert_ne!(hash_slot(b"a{}{b}"), hash_slot(b"b"));
    }
}
