//! Registers as runs of equal values.
//!
//! ```text
//! 00llllll             1 to 64 zeros
//! 01llllll llllllll    1 to 16,384 zeros
//! 1vvvvvll             1 to 4 registers with a value of 1 to 32
//! ```
//!
//! Raising a register cuts its run in up to three, in O(bytes).

use std::iter;
use std::ops::Range;

use smallvec::SmallVec;

use super::{Corrupt, HEADER};
use crate::structures::raw_string::RawString;

const MAX_SHORT_ZEROS: usize = 64;
const MAX_VALUES: usize = 4;
const MAX_VALUE: u8 = 32;
/// The steps that Redis takes to join runs near a change. More would give other bytes than its.
const JOIN_STEPS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Run {
    Zeros(usize),
    /// A value, and how many registers have it.
    Values(u8, usize),
}

impl Run {
    pub(super) fn len(self) -> usize {
        let (Self::Zeros(len) | Self::Values(_, len)) = self;
        len
    }

    /// Whether it takes two bytes.
    pub(crate) fn is_long(self) -> bool {
        self.len() > MAX_SHORT_ZEROS
    }

    /// The run at `at`, and where the next starts.
    #[inline]
    fn read(bytes: &[u8], at: usize) -> Option<(Self, usize)> {
        let first = *bytes.get(at)?;
        let low = usize::from(first & 0x3f);
        Some(match first >> 6 {
            0 => (Self::Zeros(low + 1), at + 1),
            1 => {
                let second = bytes.get(at + 1).copied().unwrap_or(0);
                (Self::Zeros((low << 8 | usize::from(second)) + 1), bytes.len().min(at + 2))
            }
            _ => (Self::Values((first >> 2 & 0x1f) + 1, low % 4 + 1), at + 1),
        })
    }

    /// An empty run takes no bytes.
    pub(super) fn write(self, out: &mut impl Extend<u8>) {
        let Some(len) = self.len().checked_sub(1) else { return };
        match self {
            Self::Zeros(_) if self.is_long() => out.extend((0x4000 | len as u16).to_be_bytes()),
            Self::Zeros(_) => out.extend([len as u8]),
            Self::Values(value, _) => out.extend([0x80 | (value - 1) << 2 | len as u8]),
        }
    }

    fn with_len(self, len: usize) -> Self {
        match self {
            Self::Zeros(_) => Self::Zeros(len),
            Self::Values(value, _) => Self::Values(value, len),
        }
    }
}

/// Each run, and where its bytes are.
pub(super) fn runs(bytes: &[u8]) -> impl Iterator<Item = (Run, Range<usize>)> {
    let mut at = HEADER;
    iter::from_fn(move || {
        let (run, next) = Run::read(bytes, at)?;
        Some((run, std::mem::replace(&mut at, next)..next))
    })
}

/// Makes a register at least `value`, and says whether it was less. `None` means that it takes the
/// dense encoding to do so.
pub(super) fn raise(
    string: &mut RawString,
    index: usize,
    value: u8,
    max_bytes: usize,
) -> Result<Option<bool>, Corrupt> {
    if value > MAX_VALUE {
        return Ok(None);
    }
    let (previous, at, offset) = seek(string, index);
    let (run, end) = Run::read(string, at).filter(|(run, _)| offset < run.len()).ok_or(Corrupt)?;
    let place = at..end;
    if matches!(run, Run::Values(old, _) if old >= value) {
        return Ok(Some(false));
    }
    let pieces =
        [run.with_len(offset), Run::Values(value, 1), run.with_len(run.len() - offset - 1)];
    let cut = encode(&pieces);
    if cut.len() > place.len() && string.len() + cut.len() - place.len() > max_bytes {
        return Ok(None);
    }
    splice(string, place, &cut);
    join_from(string, previous);
    Ok(Some(true))
}

/// Passes the runs ahead of register `index`. Gives where the last of them starts, where it ends,
/// and how far `index` lies beyond. `PFADD` spends its time here, so it decodes only lengths.
fn seek(bytes: &[u8], mut index: usize) -> (usize, usize, usize) {
    let (mut previous, mut at) = (HEADER, HEADER);
    while at < bytes.len() {
        let first = bytes[at] as usize;
        let (last, width) = match first {
            0x80.. => (first & 3, 1),
            0x40.. if at + 1 < bytes.len() => ((first & 0x3f) << 8 | bytes[at + 1] as usize, 2),
            0x40.. => break,
            _ => (first, 1),
        };
        if index <= last {
            break;
        }
        (index, previous, at) = (index - last - 1, at, at + width);
    }
    (previous, at, index)
}

fn join_from(string: &mut RawString, mut at: usize) {
    for _ in 0..JOIN_STEPS {
        let Some((run, next)) = Run::read(string, at) else { return };
        match (run, Run::read(string, next)) {
            (Run::Values(value, len), Some((Run::Values(other, more), end)))
                if value == other && len + more <= MAX_VALUES =>
            {
                splice(string, at..end, &encode(&[Run::Values(value, len + more)]));
            }
            _ => at = next,
        }
    }
}

fn encode(runs: &[Run]) -> SmallVec<[u8; 8]> {
    let mut bytes = SmallVec::new();
    runs.iter().for_each(|run| run.write(&mut bytes));
    bytes
}

fn splice(string: &mut RawString, range: Range<usize>, bytes: &[u8]) {
    let old_len = string.len();
    let new_len = old_len - range.len() + bytes.len();
    string.resize(old_len.max(new_len));
    string.copy_within(range.end..old_len, range.start + bytes.len());
    string[range.start..][..bytes.len()].copy_from_slice(bytes);
    string.resize(new_len);
}
