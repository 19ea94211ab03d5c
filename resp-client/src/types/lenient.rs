//! Parts of a server's reports that must not fail the whole reply when they are odd.

use bytes::Bytes;
use serde::{Deserialize, Deserializer};

/// A name that some client chose, which need not be UTF-8.
#[derive(Default)]
pub(crate) struct Lossy(pub(crate) String);

impl<'de> Deserialize<'de> for Lossy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Bytes::deserialize(deserializer).map(text).map(Self)
    }
}

pub(super) fn text(bytes: Bytes) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A count that the server may not know. Valkey's `lag` can be negative then.
pub(super) fn count(count: Option<i128>) -> Option<u64> {
    count?.try_into().ok()
}
