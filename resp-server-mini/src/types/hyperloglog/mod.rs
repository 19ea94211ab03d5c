//! HyperLogLog: counts distinct elements in at most 12 KiB, with a standard error of 0.81%.
//!
//! An element's hash picks one of 16,384 registers, which keeps the longest run of zero bits that
//! it has seen. The value is an ordinary string, with the same bytes as in Redis:
//!
//! ```text
//! | "HYLL" | 0 dense, 1 sparse | 3 unused | last count u64, top bit set if stale | registers ... |
//! ```
//!
//! Dense registers have 6 bits each, low bits first. [Sparse](sparse) ones are run-length encoded.
//! Any client can write a string, so nothing here trusts the bytes.

mod estimate;
mod self_test;
mod sparse;

use std::ops::Range;

pub(crate) use self::estimate::estimate;
pub(crate) use self::self_test::self_test;
pub(crate) use self::sparse::Run;
use crate::structures::raw_string::RawString;

/// Redis's, so that a stored HyperLogLog means the same in both.
const HASH_SEED: u64 = 0xadc8_3b19;

const INDEX_BITS: u32 = 14;
pub(crate) const REGISTERS: usize = 1 << INDEX_BITS;

const MAGIC: &[u8] = b"HYLL";
const ENCODING_AT: usize = 4;
const COUNT_AT: Range<usize> = 8..HEADER;
const HEADER: usize = 16;
const DENSE: u8 = 0;
const SPARSE: u8 = 1;
const DENSE_SIZE: usize = HEADER + REGISTERS * 6 / 8;

/// One byte for each register.
pub(crate) type Registers = [u8; REGISTERS];

/// Sparse runs that do not add up to all the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Corrupt;

/// A string whose header is that of a HyperLogLog: a `&[u8]` to read, or a `&mut RawString` to change.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HyperLogLog<B>(B);

/// The bytes of one that has seen nothing.
pub(crate) fn empty() -> Vec<u8> {
    let mut bytes = [MAGIC, &[SPARSE], &[0; 11]].concat();
    Run::Zeros(REGISTERS).write(&mut bytes);
    bytes
}

impl<'a> HyperLogLog<&'a [u8]> {
    pub(crate) fn read(bytes: &'a [u8]) -> Option<Self> {
        let is_whole = match *bytes.strip_prefix(MAGIC)?.first()? {
            DENSE => bytes.len() == DENSE_SIZE,
            SPARSE => bytes.len() >= HEADER,
            _ => false,
        };
        is_whole.then_some(Self(bytes))
    }

    pub(crate) fn is_dense(self) -> bool {
        self.0[ENCODING_AT] == DENSE
    }

    /// The last count, unless a register has changed since.
    pub(crate) fn cached_count(self) -> Option<i64> {
        let count = i64::from_le_bytes(*self.0[COUNT_AT].first_chunk()?);
        (count >= 0).then_some(count)
    }

    /// The runs of a sparse one.
    pub(crate) fn runs(self) -> impl Iterator<Item = Run> {
        sparse::runs(self.0).map(|(run, _)| run)
    }

    /// Raises each of `registers` to this one's.
    pub(crate) fn merge_into(self, registers: &mut Registers) -> Result<(), Corrupt> {
        if self.is_dense() {
            for (four, packed) in registers.chunks_exact_mut(4).zip(self.0[HEADER..].chunks(3)) {
                for (place, register) in four.iter_mut().enumerate() {
                    *register = dense_register(packed, place).max(*register);
                }
            }
            return Ok(());
        }
        let mut rest = &mut registers[..];
        for run in self.runs() {
            let covered = rest.split_off_mut(..run.len()).ok_or(Corrupt)?;
            if let Run::Values(value, _) = run {
                covered.iter_mut().for_each(|register| *register = value.max(*register));
            }
        }
        if rest.is_empty() { Ok(()) } else { Err(Corrupt) }
    }

    pub(crate) fn registers(self) -> Result<Registers, Corrupt> {
        let mut registers = [0; REGISTERS];
        self.merge_into(&mut registers).map(|()| registers)
    }
}

impl<'a> HyperLogLog<&'a mut RawString> {
    pub(crate) fn edit(string: &'a mut RawString) -> Option<Self> {
        HyperLogLog::read(string).is_some().then_some(Self(string))
    }

    pub(crate) fn view(&self) -> HyperLogLog<&[u8]> {
        HyperLogLog(self.0)
    }

    /// Says whether a register changed. A sparse one becomes dense beyond `max_sparse` bytes.
    pub(crate) fn add(&mut self, element: &[u8], max_sparse: usize) -> Result<bool, Corrupt> {
        let hash = super::murmur::hash_64a(element, HASH_SEED);
        let zeros = (hash >> INDEX_BITS).trailing_zeros().min(u64::BITS - INDEX_BITS);
        self.raise(hash as usize % REGISTERS, zeros as u8 + 1, max_sparse)
    }

    /// Makes a register at least `value`, and says whether it was less.
    pub(crate) fn raise(
        &mut self,
        index: usize,
        value: u8,
        max_sparse: usize,
    ) -> Result<bool, Corrupt> {
        let is_raised = if self.view().is_dense() {
            raise_dense(self.0, index, value)
        } else if let Some(is_raised) = sparse::raise(self.0, index, value, max_sparse)? {
            is_raised
        } else {
            self.make_dense()?;
            raise_dense(self.0, index, value)
        };
        if is_raised {
            self.forget_count();
        }
        Ok(is_raised)
    }

    pub(crate) fn make_dense(&mut self) -> Result<(), Corrupt> {
        if self.view().is_dense() {
            return Ok(());
        }
        let mut dense = RawString::with_capacity(DENSE_SIZE);
        dense.extend(&self.0[..HEADER]);
        dense.resize(DENSE_SIZE);
        dense[ENCODING_AT] = DENSE;
        for (index, value) in self.view().registers()?.into_iter().enumerate() {
            raise_dense(&mut dense, index, value);
        }
        *self.0 = dense;
        Ok(())
    }

    pub(crate) fn forget_count(&mut self) {
        self.0[COUNT_AT.end - 1] |= 0x80;
    }

    pub(crate) fn remember_count(&mut self, count: i64) {
        self.0[COUNT_AT].copy_from_slice(&count.to_le_bytes());
    }
}

/// Three bytes hold four registers.
#[inline]
fn dense_register(three: &[u8], place: usize) -> u8 {
    (u32::from_le_bytes([three[0], three[1], three[2], 0]) >> (6 * place)) as u8 & 0x3f
}

#[inline]
fn raise_dense(bytes: &mut [u8], index: usize, value: u8) -> bool {
    let (three, place) = (&mut bytes[HEADER + index / 4 * 3..][..3], index % 4);
    let old = dense_register(three, place);
    if old < value {
        let flips = (u32::from(old ^ value) << (6 * place)).to_le_bytes();
        three.iter_mut().zip(flips).for_each(|(byte, flip)| *byte ^= flip);
    }
    old < value
}
