//! The settings of arrays and Bloom filters.

use super::directives::{Directive, directives};
use super::syntax::{Int, Parsed, Syntax};
use crate::types::{Encodings, number};

pub(super) const DIRECTIVES: &[Directive] = directives! {
    Live "array-slice-size" => .encodings.array_slice_size: SliceSize;
    Live "array-sparse-kmax" => .encodings.array_max_sparse: Int(0, 256);
    Live "array-sparse-kmin" => .encodings.array_min_dense: Int(0, 256);
    Live "bf-error-rate" => .encodings.bloom_error_rate: ErrorRate;
    Live "bf-expansion-factor" => .encodings.bloom_expansion: Int(0, Encodings::MAX_BLOOM_EXPANSION);
    Live "bf-initial-size" => .encodings.bloom_capacity: Int(1, Encodings::MAX_BLOOM_CAPACITY);
};

struct SliceSize;

impl Syntax<usize> for SliceSize {
    fn parse(&self, text: &str, size: &mut usize) -> Parsed {
        Int(256, 65_536).parse(text, size)?;
        size.is_power_of_two().then_some(()).ok_or("array-slice-size must be a power of two".into())
    }

    fn show(&self, size: &usize) -> String {
        size.to_string()
    }
}

struct ErrorRate;

impl Syntax<f64> for ErrorRate {
    fn parse(&self, text: &str, rate: &mut f64) -> Parsed {
        let given = number::parse_double(text.as_bytes()).filter(|&it| 0.0 < it && it < 1.0);
        *rate = given.ok_or("it must be above 0 and below 1")?.min(Encodings::MAX_BLOOM_ERROR_RATE);
        Ok(())
    }

    fn show(&self, rate: &f64) -> String {
        rate.to_string()
    }
}
