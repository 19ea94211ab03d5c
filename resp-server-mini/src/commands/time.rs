//! Arguments that are times: when a key expires, and how long a command blocks.

use super::args::Parse;
use super::{Call, Error, Outcome};
use crate::types::number::LongDouble;

/// How an argument gives a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unit {
    /// Seconds from now.
    Ex,
    /// Milliseconds from now.
    Px,
    /// Unix seconds.
    ExAt,
    /// Unix milliseconds.
    PxAt,
}

impl Unit {
    /// The unit that an option names.
    #[inline]
    pub(crate) fn named(option: &str) -> Option<Self> {
        match option {
            "EX" => Some(Self::Ex),
            "PX" => Some(Self::Px),
            "EXAT" => Some(Self::ExAt),
            "PXAT" => Some(Self::PxAt),
            _ => None,
        }
    }

    /// `amount` in Unix milliseconds, if that fits.
    #[inline]
    pub(crate) fn deadline(self, amount: i64, now: i64) -> Option<i64> {
        match self {
            Self::Ex => amount.checked_mul(1000)?.checked_add(now),
            Self::Px => amount.checked_add(now),
            Self::ExAt => amount.checked_mul(1000),
            Self::PxAt => Some(amount),
        }
    }

    /// The same as Redis 6.2 has it, which notices an overflow only by a change of sign.
    pub(crate) fn wrapping_deadline(self, amount: i64, now: i64) -> Option<i64> {
        let millis =
            amount.wrapping_mul(if matches!(self, Self::Ex | Self::ExAt) { 1000 } else { 1 });
        let deadline =
            millis.wrapping_add(if matches!(self, Self::Ex | Self::Px) { now } else { 0 });
        (if amount < 0 { millis <= 0 } else { deadline >= 0 }).then_some(deadline)
    }

    /// A deadline that has not passed, in this unit and to the nearest.
    pub(crate) fn amount(self, deadline: i64, now: i64) -> i64 {
        let seconds = |millis: i64| millis / 1000 + i64::from(millis % 1000 >= 500);
        match self {
            Self::Ex => seconds(deadline - now),
            Self::Px => deadline - now,
            Self::ExAt => seconds(deadline),
            Self::PxAt => deadline,
        }
    }
}

impl Call<'_> {
    pub(crate) fn invalid_expire_time(&self) -> Error {
        format!("ERR invalid expire time in '{}' command", self.spec.name).into()
    }

    /// The deadline that an option such as `EX` gives. Its amount must be above zero.
    #[inline]
    pub(crate) fn positive_deadline(&self, unit: Unit, amount: &[u8]) -> Outcome<i64> {
        let deadline = Some(amount.int()?).filter(|&amount| amount > 0);
        deadline
            .and_then(|amount| unit.deadline(amount, self.db.now()))
            .ok_or_else(|| self.invalid_expire_time())
    }
}

/// When a wait of `seconds`, which may have a fraction, ends. Zero waits for ever.
pub(crate) fn timeout_in_seconds(seconds: &[u8], now: i64) -> Outcome<Option<i64>> {
    const MALFORMED: Error = Error::new("ERR timeout is not a float or out of range");
    timeout(LongDouble::parse(seconds).ok_or(MALFORMED)?.thousandths(), now)
}

/// When a wait of `millis` ends. Zero waits for ever.
pub(crate) fn timeout_in_millis(millis: &[u8], now: i64) -> Outcome<Option<i64>> {
    timeout(millis.int_or(Error::new("ERR timeout is not an integer or out of range"))?, now)
}

fn timeout(millis: i64, now: i64) -> Outcome<Option<i64>> {
    match millis {
        ..0 => Err(Error::new("ERR timeout is negative")),
        0 => Ok(None),
        _ => millis.checked_add(now).map(Some).ok_or(Error::new("ERR timeout is out of range")),
    }
}
