//! A Bloom filter as RedisBloom stores it, and as the first piece of `BF.SCANDUMP` describes it.
//!
//! ```text
//! value    | items | layers | options | expansion | layer ... |
//! layer    | capacity | error rate | hashes | bits an item | bits | 0 | the bytes | items |
//!
//! header   | items u64 | layers u32 | options u32 | expansion u32 | layer ... |       little-endian
//! layer    | bytes u64 | bits u64 | items u64 | error rate | bits an item | hashes u32 | capacity u64 | 0 |
//! ```

use crate::rdb::error::Result;
use crate::rdb::input::Input;
use crate::rdb::output::Output;
use crate::structures::counted::Counted;
use crate::types::bloom::{Bloom, Growth, Layer, MAX_LAYER_BYTES};
use crate::types::{Collection, NewValue, Stored};

pub(super) const NAME: &str = "MBbloom--";
const VERSION: u64 = 4;

/// The options of every filter since RedisBloom 2: any number of bits, and hashes of 64.
const USUAL: u64 = 0b101;
const NON_SCALING: u64 = 0b1000;

fn options(filter: &Bloom) -> u64 {
    if filter.growth().is_allowed { USUAL } else { USUAL | NON_SCALING }
}

fn assemble(layers: Vec<Layer>, options: u64, expansion: u64) -> Option<Bloom> {
    let growth = Growth { expansion: expansion.try_into().ok()?, is_allowed: options == USUAL };
    Bloom::from_layers(layers, growth).filter(|_| options & !NON_SCALING == USUAL)
}

pub(in crate::rdb) fn write(output: &mut Output, filter: &Bloom) {
    output.module_value(NAME, VERSION, |output| {
        let (layers, expansion) = (filter.layers(), filter.growth().expansion.into());
        output.unsigned_fields(&[
            filter.len() as u64,
            layers.len() as u64,
            options(filter),
            expansion,
        ]);
        for layer in layers {
            output.unsigned_fields(&[layer.capacity]);
            output.double_field(layer.error_rate);
            output.unsigned_fields(&[layer.hashes.into()]);
            output.double_field(layer.bits_per_item());
            output.unsigned_fields(&[layer.bit_count(), 0]);
            output.string_field(&layer.bits);
            output.unsigned_fields(&[layer.len]);
        }
    });
}

pub(super) fn read(input: &mut Input<'_>, version: u64) -> Result<Option<NewValue<'static>>> {
    input
        .require(version == VERSION, "this version of a Bloom filter's layout is not supported")?;
    let (_items, count) = (input.unsigned_field()?, input.unsigned_field()?);
    let (options, expansion) = (input.unsigned_field()?, input.unsigned_field()?);
    let layers = (0..count).map(|_| read_layer(input)).collect::<Result<_>>()?;
    let filter = assemble(layers, options, expansion);
    Ok(Some(filter.ok_or_else(|| input.error("a Bloom filter is corrupt"))?.into_value()))
}

fn read_layer(input: &mut Input<'_>) -> Result<Layer> {
    let (capacity, error_rate) = (input.unsigned_field()?, input.double_field()?);
    let (hashes, _bits_per_item) = (input.unsigned_field()?, input.double_field()?);
    let (bit_count, rounding) = (input.unsigned_field()?, input.unsigned_field()?);
    let (bits, len) = (Counted::new(input.string_field()?.into_owned()), input.unsigned_field()?);
    let layer = Layer { bits, capacity, error_rate, hashes: hashes.try_into().unwrap_or(0), len };
    input.require(
        (bit_count, rounding) == (layer.bit_count(), 0),
        "a Bloom filter's size is wrong",
    )?;
    Ok(layer)
}

pub(crate) fn header(filter: &Bloom) -> Vec<u8> {
    let mut header = (filter.len() as u64).to_le_bytes().to_vec();
    let numbers = [filter.layers().len() as u32, options(filter) as u32, filter.growth().expansion];
    header.extend(numbers.map(u32::to_le_bytes).as_flattened());
    for layer in filter.layers() {
        header.extend(
            [layer.bits.len() as u64, layer.bit_count(), layer.len]
                .map(u64::to_le_bytes)
                .as_flattened(),
        );
        header
            .extend([layer.error_rate, layer.bits_per_item()].map(f64::to_le_bytes).as_flattened());
        header.extend(layer.hashes.to_le_bytes());
        header.extend(layer.capacity.to_le_bytes());
        header.push(0);
    }
    header
}

/// The filter that a header describes, with none of its bits set yet.
pub(crate) fn from_header(mut header: &[u8]) -> Option<Bloom> {
    let mut next = |width: usize| {
        Some(
            header
                .split_off(..width)?
                .iter()
                .rev()
                .fold(0, |sum, &byte| sum << 8 | u64::from(byte)),
        )
    };
    let (_items, count, options, expansion) = (next(8)?, next(4)?, next(4)?, next(4)?);
    let mut room = MAX_LAYER_BYTES;
    let layer = |_| {
        let (bytes, bit_count, len, error_rate) =
            (next(8)?, next(8)?, next(8)?, f64::from_bits(next(8)?));
        let (_bits_per_item, hashes, capacity, rounding) =
            (next(8)?, next(4)? as u32, next(8)?, next(1)?);
        room = room.checked_sub(bytes)?;
        ((bit_count, rounding) == (bytes * 8, 0)).then_some(())?;
        Some(Layer {
            bits: Counted::new(vec![0; bytes as usize]),
            capacity,
            error_rate,
            hashes,
            len,
        })
    };
    let layers = (0..count).map(layer).collect::<Option<_>>()?;
    assemble(layers, options, expansion).filter(|_| header.is_empty())
}
