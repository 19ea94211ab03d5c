//! Parts of a server's reports that must not fail the whole reply when they are odd.

use bytes::Bytes;
use serde::{Deserialize, Deserializer};

/// A name that some client chose, which need not be UTF-8.
#[derive(Default, Deserialize)]
#[serde(from = "Bytes")]
pub(crate) struct Lossy(pub(crate) String);

impl From<Bytes> for Lossy {
    fn from(bytes: Bytes) -> Self {
        Self(String::from_utf8_lossy(&bytes).into_owned())
    }
}

pub(super) fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(Lossy::deserialize(deserializer)?.0)
}

/// A count that the server may not know. Valkey's `lag` can be negative then.
pub(super) fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    Ok(Option::<i128>::deserialize(deserializer)?.and_then(|count| count.try_into().ok()))
}
