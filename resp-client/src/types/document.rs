//! How a JSON document's numbers are stored.

use crate::Arg;
use crate::declare::Slot;

/// A kind of float, in which a document keeps its arrays of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FloatKind {
    /// 16 bits, with the range of an `f32` and about two digits.
    Bf16,
    /// 16 bits, with about three digits.
    F16,
    /// An `f32`.
    F32,
    /// An `f64`.
    F64,
}

impl Arg for FloatKind {
    fn write_arg(&self, slot: Slot<'_>) {
        slot.put(["BF16", "FP16", "FP32", "FP64"][*self as usize]);
    }
}
