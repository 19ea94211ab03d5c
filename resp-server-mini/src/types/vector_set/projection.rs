//! `REDUCE`: fewer dimensions, each a weighted sum of all that are given.

use crate::structures::counted::Counted;

const MAX_WEIGHTS: usize = if crate::IS_FUZZED { 1 << 16 } else { 1 << 27 };

#[derive(Clone)]
pub(crate) struct Projection {
    pub(crate) input_dimensions: usize,
    /// A row for each dimension that is kept.
    pub(crate) matrix: Counted<Vec<f32>>,
}

impl Projection {
    /// The first rows of a Hadamard matrix, as in Redis 8.8, unless they would take over 512 MiB.
    pub(crate) fn new(input_dimensions: usize, dimensions: usize) -> Option<Self> {
        let len = input_dimensions.checked_mul(dimensions).filter(|&len| len <= MAX_WEIGHTS)?;
        let weight = 1.0 / (input_dimensions as f32).sqrt();
        let is_even = |at: usize| {
            ((at / input_dimensions) & (at % input_dimensions)).count_ones().is_multiple_of(2)
        };
        let weights = (0..len).map(|at| if is_even(at) { weight } else { -weight });
        Some(Self { input_dimensions, matrix: Counted::new(weights.collect()) })
    }

    pub(crate) fn apply(&self, vector: &[f32]) -> Vec<f32> {
        let rows = self.matrix.chunks(self.input_dimensions);
        rows.map(|row| row.iter().zip(vector).fold(0.0, |sum, (weight, part)| sum + weight * part))
            .collect()
    }
}
