//! How a vector is stored: its direction, more or less coarsely, and its length apart.

use crate::structures::dot::byte_product;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Quantization {
    /// Four bytes a dimension.
    None,
    /// A byte: 127 stands for the largest part.
    Int8,
    /// A bit: whether the part is above 0. They fill whole words of 64.
    Binary,
}

#[derive(Clone, Copy)]
pub(crate) struct Encoded<Code> {
    pub(crate) code: Code,
    pub(crate) scale: Scale,
}

#[derive(Clone, Copy)]
pub(crate) struct Scale {
    pub(crate) length: f32,
    /// The largest part of the direction, under [`Quantization::Int8`].
    pub(crate) range: f32,
}

impl Encoded<Vec<u8>> {
    pub(crate) fn borrowed(&self) -> Encoded<&[u8]> {
        Encoded { code: &self.code, scale: self.scale }
    }
}

const STEPS: f32 = 127.0;

/// Sums that are kept apart, so that the processor can add to them at once.
const LANES: usize = 16;

impl Quantization {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::None => "f32",
            Self::Int8 => "int8",
            Self::Binary => "bin",
        }
    }

    #[inline]
    pub(crate) fn encoded_len(self, dimensions: usize) -> usize {
        match self {
            Self::None => dimensions * 4,
            Self::Int8 => dimensions,
            Self::Binary => dimensions.div_ceil(64) * 8,
        }
    }

    pub(crate) fn encode(self, vector: &[f32]) -> Encoded<Vec<u8>> {
        let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
        let length = if length == 0.0 { 1.0 } else { length };
        let direction = vector.iter().map(|part| part / length);
        let mut scale = Scale { length, range: 0.0 };
        let code = match self {
            Self::None => direction.flat_map(f32::to_le_bytes).collect(),
            Self::Int8 => {
                scale.range = direction.clone().map(f32::abs).fold(0.0, f32::max);
                let steps = STEPS / scale.range;
                direction.map(|part| ((part * steps).round() as i8).cast_unsigned()).collect()
            }
            Self::Binary => {
                let mut bits = vec![0; self.encoded_len(vector.len())];
                direction
                    .enumerate()
                    .for_each(|(at, it)| bits[at / 8] |= u8::from(it > 0.0) << (at % 8));
                bits
            }
        };
        Encoded { code, scale }
    }

    pub(super) fn decode(
        self,
        Encoded { code, scale }: Encoded<&[u8]>,
        dimensions: usize,
    ) -> Vec<f32> {
        let part = |at: usize| match self {
            Self::None => f32::from_le_bytes(code.as_chunks().0[at]) * scale.length,
            Self::Int8 => f32::from(code[at].cast_signed()) * scale.range / STEPS * scale.length,
            Self::Binary => f32::from(code[at / 8] >> (at % 8) & 1) * 2.0 - 1.0,
        };
        (0..dimensions).map(part).collect()
    }

    /// One less the cosine of the angle. A vector that is not finite is far from every other.
    #[inline]
    pub(super) fn distance(self, a: Encoded<&[u8]>, b: Encoded<&[u8]>, dimensions: usize) -> f32 {
        let distance = match self {
            Self::None => 1.0 - float_product(a.code, b.code),
            Self::Int8 => {
                let unit = (a.scale.range / STEPS) * (b.scale.range / STEPS);
                1.0 - byte_product(a.code, b.code) as f32 * unit
            }
            Self::Binary => opposite_bits(a.code, b.code) as f32 * 2.0 / dimensions as f32,
        };
        if distance.is_nan() { 2.0 } else { distance.clamp(0.0, 2.0).abs() }
    }
}

fn float_product(a: &[u8], b: &[u8]) -> f32 {
    let product = |(a, b): (&[u8; 4], &[u8; 4])| f32::from_le_bytes(*a) * f32::from_le_bytes(*b);
    let [(a_blocks, a_rest), (b_blocks, b_rest)] =
        [a, b].map(|it| it.as_chunks().0.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, pair)| *sum += product(pair));
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(product)).sum()
}

fn opposite_bits(a: &[u8], b: &[u8]) -> u32 {
    let [a, b] = [a, b].map(|it| it.as_chunks().0.iter().copied().map(u64::from_le_bytes));
    a.zip(b).map(|(a, b)| (a ^ b).count_ones()).sum()
}
