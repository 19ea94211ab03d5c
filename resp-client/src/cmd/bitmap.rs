//! Strings as rows of bits. Bit 0 is the highest bit of the first byte.

use super::read::none_if_negative;
use super::slice::BitSpan;
use crate::declare::Key;
use crate::request::integer::Digits;
use crate::types::{BitField, BitOp, IndexRange, Integer, Overflow};
use crate::{Arg, Args, commands};

commands! {
    /// Sets a bit, and gives what it was.
    write fn setbit(key: impl Arg, offset: impl Integer, bit: bool) -> bool {
        "SETBIT", Key(key), Digits(offset), bit
    }

    /// Gets a bit. Those past the end are clear.
    read(cacheable) fn getbit(key: impl Arg, offset: impl Integer) -> bool {
        "GETBIT", Key(key), Digits(offset)
    }

    /// Counts the bits that are set.
    read(cacheable) fn bitcount(key: impl Arg) -> u64 { "BITCOUNT", Key(key) } => BitRange {
        one Range {
            /// Only within these bytes. Negative indexes count from the end.
            ///
            /// Redis misreads a range such as `..-2` on a string that is too short for it. So if
            /// the range starts at 0 or below and leaves out the end, the client fetches the bytes
            /// with `GETRANGE` and looks at them itself. For a large bitmap, give a positive end.
            fn bytes(range: impl IndexRange) { BitSpan::Bytes(range) }
            /// As [`bytes`](Self::bytes), for a range of bits. Redis 7.0.
            fn bits(range: impl IndexRange) { BitSpan::Bits(range) }
        }
    }

    /// Finds the first bit with this value. Without a range, the bit behind the end counts as clear.
    read(cacheable) fn bitpos(key: impl Arg, bit: bool) -> Option<u64> as none_if_negative {
        "BITPOS", Key(key), bit
    } => BitRange

    /// Combines strings bit by bit, stores the result and gives its length in bytes.
    write fn bitop(operation: BitOp, destination: impl Arg, keys: impl Args) -> u64 {
        "BITOP", operation, Key((destination, keys))
    }

    /// Reads and changes integers within a string. Each `get`, `set` and `incrby` gives one result,
    /// which is `None` only after [`Overflow::Fail`].
    write fn bitfield(key: impl Arg) -> Vec<Option<i64>> { "BITFIELD", Key(key) } => BitFields {
        any {
            /// Gets an integer.
            fn get(field: BitField) { "GET", field }
            /// Sets an integer, and gives what it was.
            fn set(field: BitField, value: i64) { "SET", field, value }
            /// Adds to an integer, and gives the result.
            fn incrby(field: BitField, amount: impl Integer) { "INCRBY", field, Digits(amount) }
            /// Says what the changes after this do with a value that does not fit.
            fn overflow(overflow: Overflow) { "OVERFLOW", overflow }
        }
    }

    /// Reads integers within a string.
    read(cacheable)
    fn bitfield_ro(key: impl Arg, fields: impl IntoIterator<Item = BitField>) -> Vec<i64> {
        "BITFIELD_RO", Key(key), fields.into_iter().map(|field| ("GET", field))
    }
}
