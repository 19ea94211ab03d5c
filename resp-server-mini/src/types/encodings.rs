//! What decides how a value is encoded.

use crate::Compat;
use crate::compat::feature;
use crate::structures::packed::Format;

/// The thresholds at which a small encoding gives way to a large one. Each is a setting of
/// Redis's, under the name in its comment.
#[derive(Clone, Debug)]
pub(crate) struct Encodings {
    pub(crate) compat: Compat,
    /// For the order of hashed members and the heights of skiplist nodes.
    pub(crate) seed: u64,
    /// `hash-max-listpack-entries`
    pub(crate) hash_max_entries: usize,
    /// `hash-max-listpack-value`
    pub(crate) hash_max_value: usize,
    /// `list-max-listpack-size`: elements in a node, or -1 to -5 for 4 to 64 KiB.
    pub(crate) list_max_size: i64,
    /// `set-max-intset-entries`
    pub(crate) set_max_intset_entries: usize,
    /// `set-max-listpack-entries`
    pub(crate) set_max_entries: usize,
    /// `set-max-listpack-value`
    pub(crate) set_max_value: usize,
    /// `zset-max-listpack-entries`
    pub(crate) zset_max_entries: usize,
    /// `zset-max-listpack-value`
    pub(crate) zset_max_value: usize,
    /// `stream-node-max-entries`
    pub(crate) stream_node_max_entries: usize,
    /// `stream-node-max-bytes`
    pub(crate) stream_node_max_bytes: usize,
    /// `stream-idmp-duration`, in seconds.
    pub(crate) stream_idmp_duration: usize,
    /// `stream-idmp-maxsize`
    pub(crate) stream_idmp_max_size: usize,
    /// `hll-sparse-max-bytes`
    pub(crate) hll_sparse_max_bytes: usize,
    /// `array-slice-size`, a power of two.
    pub(crate) array_slice_size: usize,
    /// `array-sparse-kmax`
    pub(crate) array_max_sparse: usize,
    /// `array-sparse-kmin`
    pub(crate) array_min_dense: usize,
    /// `bf-error-rate`
    pub(crate) bloom_error_rate: f64,
    /// `bf-initial-size`
    pub(crate) bloom_capacity: u64,
    /// `bf-expansion-factor`
    pub(crate) bloom_expansion: u32,
}

impl Encodings {
    pub(crate) const MAX_BLOOM_CAPACITY: i64 = 1 << 30;
    pub(crate) const MAX_BLOOM_EXPANSION: i64 = 1 << 15;
    /// A higher one that is asked for is lowered to this.
    pub(crate) const MAX_BLOOM_ERROR_RATE: f64 = 0.25;

    /// What small collections are packed in.
    #[inline]
    pub(crate) fn format(&self) -> Format {
        if self.compat.has(feature::LISTPACKS) { Format::Listpack } else { Format::Ziplist }
    }
}

impl Default for Encodings {
    /// Redis's own defaults.
    fn default() -> Self {
        Self {
            compat: Compat::default(),
            seed: 0,
            hash_max_entries: 512,
            hash_max_value: 64,
            list_max_size: -2,
            set_max_intset_entries: 512,
            set_max_entries: 128,
            set_max_value: 64,
            zset_max_entries: 128,
            zset_max_value: 64,
            stream_node_max_entries: 100,
            stream_node_max_bytes: 4096,
            stream_idmp_duration: 100,
            stream_idmp_max_size: 100,
            hll_sparse_max_bytes: 3000,
            array_slice_size: 4096,
            array_max_sparse: 10,
            array_min_dense: 5,
            bloom_error_rate: 0.01,
            bloom_capacity: 100,
            bloom_expansion: 2,
        }
    }
}
