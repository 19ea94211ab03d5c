//! Any of Rust's integer types as an index, a count or an amount.

use super::args::{Arg, Slot};

/// An integer of any type. It cannot be implemented elsewhere.
///
/// A bare literal is an `i32` here, so write a larger one as `5_000_000_000_i64`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an integer that a command takes",
    note = "give any integer type, by value"
)]
pub trait Integer: Copy + Primitive {}

pub trait Primitive {
    fn write_digits(self, slot: Slot<'_>);

    /// The nearest number that Redis takes.
    fn clamped(self) -> i64;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Integer for $type {}

        impl Primitive for $type {
            #[inline]
            fn write_digits(self, slot: Slot<'_>) {
                slot.put(itoa::Buffer::new().format(self));
            }

            #[inline]
            fn clamped(self) -> i64 {
                i64::try_from(self).unwrap_or(if self > 0 { i64::MAX } else { i64::MIN })
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

/// An integer as it is. Unlike a `u8` by itself, it is an argument.
pub(crate) struct Digits<N>(pub(crate) N);

/// A number of items. To Redis a negative one often means something else, so that is refused.
pub(crate) struct Count<N>(pub(crate) N);

/// A number of items with a minus sign, by which Redis means "with repeats" or "from the tail".
pub(crate) struct Negated<N>(pub(crate) N);

impl<N: Integer> Arg for Digits<N> {
    #[inline]
    fn write_arg(&self, slot: Slot<'_>) {
        self.0.write_digits(slot);
    }
}

impl<N: Integer> Arg for Count<N> {
    fn write_arg(&self, slot: Slot<'_>) {
        write_count(self.0.clamped(), 1, slot);
    }
}

impl<N: Integer> Arg for Negated<N> {
    fn write_arg(&self, slot: Slot<'_>) {
        write_count(self.0.clamped(), -1, slot);
    }
}

fn write_count(count: i64, sign: i64, slot: Slot<'_>) {
    match count {
        ..0 => slot.reject("a count is negative"),
        _ => (sign * count).write_arg(slot),
    }
}
