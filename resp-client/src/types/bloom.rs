//! What a Bloom filter says of itself.

use super::record::record;

/// The reply of [`bf_info`](crate::cmd::bf_info).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BloomInfo {
    /// How many items it takes before it has to grow.
    pub capacity: u64,
    /// The memory that it takes.
    pub bytes: u64,
    /// One more than the times that it has grown.
    pub layers: u64,
    /// How many items it has taken as new.
    pub items: u64,
    /// How many times larger each layer is than the last, if it may grow.
    pub expansion: Option<u32>,
}

record!(BloomInfo {
    capacity: "Capacity",
    bytes: "Size",
    layers: "Number of filters",
    items: "Number of items inserted",
    expansion: "Expansion rate",
});
