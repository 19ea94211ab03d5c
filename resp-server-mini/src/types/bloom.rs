//! A scalable Bloom filter (Almeida et al., 2007): a chain of plain filters, or layers.
//!
//! Items go into the last layer. Once that is full, a new one takes `expansion` times as many at
//! half the error rate. The first has half of the promised rate, so all add up to less than that.
//! Sizes and hashes are those of RedisBloom, so that each can open the other's filters.

use super::{Collection, Encodings, murmur};
use crate::structures::counted::Counted;
use crate::structures::heap::{Boxed, Samples};

/// The most bytes in one layer, which a snapshot must hold as one string.
pub(crate) const MAX_LAYER_BYTES: u64 = if crate::IS_FUZZED { 1 << 16 } else { 2000 << 20 };

/// The square of the logarithm of 2, to as many digits as RedisBloom's sizes depend on.
const LN_2_SQUARED: f64 = 0.480_453_013_918_201;

#[derive(Clone)]
pub(crate) struct Bloom(Boxed<Chain>);

#[derive(Clone)]
struct Chain {
    layers: Counted<Vec<Layer>>,
    growth: Growth,
}

#[derive(Clone, Copy)]
pub(crate) struct Growth {
    pub(crate) expansion: u32,
    pub(crate) is_allowed: bool,
}

#[derive(Clone)]
pub(crate) struct Layer {
    pub(crate) bits: Counted<Vec<u8>>,
    pub(crate) capacity: u64,
    pub(crate) error_rate: f64,
    pub(crate) hashes: u32,
    /// How many items it has taken.
    pub(crate) len: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Refusal {
    /// It is at its capacity, and may not grow.
    Full,
    /// A new layer would be over [`MAX_LAYER_BYTES`].
    TooLarge,
}

/// The two hashes from which all of an item's bits follow (Kirsch and Mitzenmacher, 2006).
#[derive(Clone, Copy)]
struct Hashes(u64, u64);

impl Hashes {
    #[inline]
    fn of(item: &[u8]) -> Self {
        let first = murmur::hash_64a(item, 0xc6a4_a793_5bd1_e995);
        Self(first, murmur::hash_64a(item, first))
    }
}

impl Bloom {
    pub(crate) fn reserve(capacity: u64, error_rate: f64, growth: Growth) -> Result<Self, Refusal> {
        let first_rate = if growth.is_allowed { error_rate / 2.0 } else { error_rate };
        Ok(Self::of_valid(vec![Layer::new(capacity, first_rate)?], growth))
    }

    /// The filter that someone has stored, if it is one.
    pub(crate) fn from_layers(layers: Vec<Layer>, growth: Growth) -> Option<Self> {
        /// What the least error rate that a double can hold calls for.
        const MAX_HASHES: u32 = 1075;
        let is_sound = |layer: &Layer| {
            !layer.bits.is_empty()
                && (1..=MAX_HASHES).contains(&layer.hashes)
                && (layer.len <= layer.capacity && (1..1 << 48).contains(&layer.capacity))
                && (0.0 < layer.error_rate && layer.error_rate < 1.0)
        };
        let can_grow = !growth.is_allowed || growth.expansion > 0;
        // Each layer halves the rate, so there are no more of them than it has bits.
        let is_chain = (1..=MAX_HASHES as usize).contains(&layers.len());
        (is_chain && can_grow && layers.iter().all(is_sound))
            .then(|| Self::of_valid(layers, growth))
    }

    fn of_valid(layers: Vec<Layer>, growth: Growth) -> Self {
        Self(Boxed::new(Chain { layers: Counted::new(layers), growth }))
    }

    pub(crate) fn layers(&self) -> &[Layer] {
        &self.0.layers
    }

    pub(crate) fn growth(&self) -> Growth {
        self.0.growth
    }

    /// The layer and the place in it of a byte, when the layers' bytes are counted end to end.
    pub(crate) fn locate(&self, mut offset: usize) -> Option<(usize, usize)> {
        for (index, layer) in self.layers().iter().enumerate() {
            match offset.checked_sub(layer.bits.len()) {
                Some(beyond) => offset = beyond,
                None => return Some((index, offset)),
            }
        }
        None
    }

    pub(crate) fn bits_mut(&mut self, layer: usize) -> &mut [u8] {
        &mut self.0.layers[layer].bits
    }

    pub(crate) fn may_contain(&self, item: &[u8]) -> bool {
        self.has(Hashes::of(item))
    }

    #[inline]
    fn has(&self, hashes: Hashes) -> bool {
        self.layers()
            .iter()
            .rev()
            .any(|layer| layer.places(hashes).all(|(byte, mask)| layer.bits[byte] & mask != 0))
    }

    /// Says whether the item was certainly new.
    #[inline]
    pub(crate) fn add(&mut self, item: &[u8]) -> Result<bool, Refusal> {
        let hashes = Hashes::of(item);
        if self.has(hashes) {
            return Ok(false);
        }
        let Chain { layers, growth } = &mut *self.0;
        if let Some(full) = layers.last().filter(|last| last.len >= last.capacity) {
            if !growth.is_allowed {
                return Err(Refusal::Full);
            }
            let capacity = full.capacity.saturating_mul(growth.expansion.into());
            let next = Layer::new(capacity, full.error_rate / 2.0)?;
            layers.edit(|layers| layers.push(next));
        }
        let last = layers.last_mut().ok_or(Refusal::Full)?;
        last.places(hashes).for_each(|(byte, mask)| last.bits[byte] |= mask);
        last.len += 1;
        Ok(true)
    }
}

impl Layer {
    fn new(capacity: u64, error_rate: f64) -> Result<Self, Refusal> {
        let bits_per_item = bits_per_item(error_rate);
        let words = ((capacity as f64 * bits_per_item) as u64).max(1).div_ceil(64);
        if words > MAX_LAYER_BYTES / 8 {
            return Err(Refusal::TooLarge);
        }
        let hashes = (bits_per_item * LN_2_SQUARED.sqrt()).ceil() as u32;
        let bits = Counted::new(vec![0; words as usize * 8]);
        Ok(Self { bits, capacity, error_rate, hashes, len: 0 })
    }

    pub(crate) fn bit_count(&self) -> u64 {
        self.bits.len() as u64 * 8
    }

    pub(crate) fn bits_per_item(&self) -> f64 {
        bits_per_item(self.error_rate)
    }

    /// The byte and the mask of each of an item's bits.
    #[inline]
    fn places(&self, Hashes(start, step): Hashes) -> impl Iterator<Item = (usize, u8)> + use<> {
        let count = self.bit_count();
        (0..self.hashes.into()).map(move |nth| {
            let bit = start.wrapping_add(step.wrapping_mul(nth)) % count;
            ((bit / 8) as usize, 1 << (bit % 8))
        })
    }
}

fn bits_per_item(error_rate: f64) -> f64 {
    -error_rate.ln() / LN_2_SQUARED
}

impl Collection for Bloom {
    const VANISHES_WHEN_EMPTY: bool = false;
    const CAN_BE_COPIED: bool = false;

    /// It has no layer, and is only there to be replaced.
    fn new(_: &Encodings) -> Self {
        Self::of_valid(Vec::new(), Growth { expansion: 0, is_allowed: false })
    }

    fn len(&self) -> usize {
        self.layers().iter().map(|layer| layer.len as usize).sum()
    }

    fn encoding(&self) -> &'static str {
        "raw"
    }

    fn heap_bytes(&self, _: Samples) -> usize {
        let bits: usize = self.layers().iter().map(|layer| layer.bits.heap_bytes()).sum();
        Boxed::<Chain>::FOOTPRINT + self.0.layers.heap_bytes() + bits
    }

    #[cfg(any(test, feature = "internals"))]
    fn check(&self) {
        assert!(!self.layers().is_empty());
        assert!(self.layers().iter().all(|layer| layer.len <= layer.capacity));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_item_is_lost_and_strangers_pass_at_the_promised_rate_however_it_has_grown() {
        const ITEMS: u64 = 20_000;
        const STRANGERS: u32 = 100_000;
        for (capacity, expansion) in [(ITEMS, 0), (ITEMS, 2), (1000, 2), (500, 4), (4000, 1)] {
            for rate in [0.1, 0.01, 0.001] {
                let growth = Growth { expansion, is_allowed: expansion > 0 };
                let mut filter = Bloom::reserve(capacity, rate, growth).unwrap();
                let items = || (0..ITEMS).map(|number| format!("item {number}"));
                items().for_each(|item| _ = filter.add(item.as_bytes()).unwrap());
                assert!(items().all(|item| filter.may_contain(item.as_bytes())));

                let passes =
                    |number: &u32| filter.may_contain(format!("other {number}").as_bytes());
                let (passed, expected) =
                    ((0..STRANGERS).filter(passes).count(), rate * f64::from(STRANGERS));
                // Three standard deviations of the count.
                let bound = expected + 3.0 * expected.sqrt();
                assert!(passed as f64 <= bound, "{passed} at {rate}, {capacity}, {expansion}");
            }
        }
    }
}
