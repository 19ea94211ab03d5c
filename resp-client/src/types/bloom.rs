//! What a Bloom filter says of itself.

use serde::Deserialize;

/// The reply of [`bf_info`](crate::cmd::bf_info).
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct BloomInfo {
    /// How many items it takes before it has to grow.
    #[serde(rename = "Capacity")]
    pub capacity: u64,
    /// The memory that it takes.
    #[serde(rename = "Size")]
    pub bytes: u64,
    /// One more than the times that it has grown.
    #[serde(rename = "Number of filters")]
    pub layers: u64,
    /// How many items it has taken as new.
    #[serde(rename = "Number of items inserted")]
    pub items: u64,
    /// How many times larger each layer is than the last, if it may grow.
    #[serde(rename = "Expansion rate")]
    pub expansion: Option<u32>,
}
