//! The checks behind `PFSELFTEST`.

use fastrand::Rng;

use super::{Corrupt, HyperLogLog, REGISTERS, empty, estimate};
use crate::structures::raw_string::RawString;

/// Redis's default for `hll-sparse-max-bytes`.
const MAX_SPARSE: usize = 3000;
const ELEMENTS: u64 = 100_000;
/// Six standard errors, which a right implementation all but never exceeds.
const TOLERANCE: f64 = 6.0 * 0.0081;

/// Says what is wrong, if anything is.
pub(crate) fn self_test(rng: &mut Rng) -> Result<(), &'static str> {
    let verdict = |passed, failure| match passed {
        Ok(true) => Ok(()),
        Ok(false) => Err(failure),
        Err(Corrupt) => Err("Sparse runs do not cover the registers"),
    };
    verdict(registers_read_back(rng), "A register lost its value")?;
    verdict(counts_are_close(rng), "The encodings disagree, or a count is too far off")
}

fn new_string() -> RawString {
    let mut string = RawString::with_capacity(0);
    string.extend(&empty());
    string
}

fn registers_read_back(rng: &mut Rng) -> Result<bool, Corrupt> {
    let mut string = new_string();
    let (mut counter, mut expected) = (HyperLogLog(&mut string), [0; REGISTERS]);
    for _ in 0..4 * REGISTERS {
        let (index, value) = (rng.usize(..REGISTERS), rng.u8(1..64));
        counter.raise(index, value, MAX_SPARSE)?;
        expected[index] = value.max(expected[index]);
    }
    Ok(counter.view().registers()? == expected)
}

/// Counts the same elements in both encodings, and compares at each power of ten.
fn counts_are_close(rng: &mut Rng) -> Result<bool, Corrupt> {
    let (mut first, mut second, salt) = (new_string(), new_string(), rng.u64(..));
    let (mut sparse, mut dense) = (HyperLogLog(&mut first), HyperLogLog(&mut second));
    dense.make_dense()?;
    for added in 1..=ELEMENTS {
        let element = (added ^ salt).to_le_bytes();
        sparse.add(&element, MAX_SPARSE)?;
        dense.add(&element, MAX_SPARSE)?;
        if added == 10u64.pow(added.ilog10()) {
            let registers = dense.view().registers()?;
            let error = (estimate(&registers) as u64).abs_diff(added);
            // Among a few elements, one or two may well share a register.
            let allowed = (added as f64 * TOLERANCE) as u64 + 2;
            if error > allowed || sparse.view().registers()? != registers {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_self_test_passes() {
        assert_eq!(super::self_test(&mut fastrand::Rng::with_seed(1)), Ok(()));
    }
}
