//! The bitmap commands. A bitmap is a string, and bit 0 is the highest bit of its first byte.

mod bitfield;
mod bitop;
mod bits;

use super::prelude::*;

pub(super) const FAMILY: Family = &[bitfield::COMMANDS, bitop::COMMANDS, bits::COMMANDS];

const BAD_OFFSET: Error = Error::new("ERR bit offset is not an integer or out of range");

/// The bit at `index` times `width`, which must lie within the longest string.
fn bit_offset(call: &Call, index: &[u8], width: u32) -> Outcome<usize> {
    let offset = index.int_or(BAD_OFFSET)?.checked_mul(width.into());
    let offset = offset.and_then(|offset| usize::try_from(offset).ok());
    offset.filter(|offset| offset / 8 < call.max_string_len).ok_or(BAD_OFFSET)
}

/// Bits past the end are zero.
fn bit(bytes: &[u8], offset: usize) -> bool {
    bytes.get(offset / 8).is_some_and(|byte| byte & 0x80 >> (offset % 8) != 0)
}

fn set_bit(bytes: &mut [u8], offset: usize, bit: bool) {
    let (byte, mask) = (&mut bytes[offset / 8], 0x80 >> (offset % 8));
    *byte = if bit { *byte | mask } else { *byte & !mask };
}
