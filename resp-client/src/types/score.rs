//! Numbers as the scores of a sorted set.

use crate::Arg;
use crate::declare::Slot;

/// A score: any float or integer. Implement it for a type of your own, such as a timestamp.
///
/// Redis keeps a score as an `f64`, which holds every integer up to 2^53. A larger one that it would
/// round is refused. As the end of a range, it counts as the nearest `f64`.
pub trait Score: Copy {
    /// The nearest `f64`.
    fn to_f64(self) -> f64;

    /// Whether [`to_f64`](Self::to_f64) loses nothing.
    fn is_exact(self) -> bool {
        true
    }
}

macro_rules! scores {
    ($($($type:ty),* => |$number:pat_param| $is_exact:expr;)*) => {$($(
        impl Score for $type {
            #[inline]
            fn to_f64(self) -> f64 {
                self as f64
            }

            #[inline]
            fn is_exact(self) -> bool {
                let $number = self;
                $is_exact
            }
        }
    )*)*};
}

scores! {
    f32, f64, i8, i16, i32, u8, u16, u32 => |_| true;
    i64, isize => |number| fits_mantissa(number.unsigned_abs() as u128);
    u64, usize => |number| fits_mantissa(number as u128);
    i128 => |number| fits_mantissa(number.unsigned_abs());
    u128 => |number| fits_mantissa(number);
}

fn fits_mantissa(magnitude: u128) -> bool {
    magnitude.leading_zeros() + magnitude.trailing_zeros() + f64::MANTISSA_DIGITS >= u128::BITS
}

/// A score as an argument.
pub(crate) struct Exact<S>(pub(crate) S);

impl<S: Score> Arg for Exact<S> {
    #[inline]
    fn write_arg(&self, slot: Slot<'_>) {
        match self.0.is_exact() {
            true => self.0.to_f64().write_arg(slot),
            false => slot.reject("a score is an integer past 2^53, which Redis would round"),
        }
    }
}
