//! Redis's types. Each chooses among the [structures](crate::structures) and converts at the
//! thresholds in [`Encodings`]. They know nothing of commands or replies.

#[cfg(feature = "arrays")]
pub(crate) mod array;
#[cfg(feature = "bloom")]
pub(crate) mod bloom;
mod encodings;
pub(crate) mod geo;
pub(crate) mod hash;
pub(crate) mod hyperloglog;
#[cfg(feature = "json")]
pub(crate) mod json;
pub(crate) mod list;
mod murmur;
pub(crate) mod number;
pub(crate) mod set;
pub(crate) mod sorted_set;
pub(crate) mod stream;
pub(crate) mod string;
mod value;
#[cfg(feature = "vector-sets")]
pub(crate) mod vector_set;

pub(crate) use self::encodings::Encodings;
pub(crate) use self::value::{Entry, Kind, NewValue, Stored, Value};

/// What the keyspace needs of every type but the string.
///
/// A collection lives inside its key's entry, so it is a thin handle that needs no alignment: an
/// enum of `Blob`s and `Boxed`s.
pub(crate) trait Collection: Clone {
    /// Whether a key that is left with no elements is deleted.
    const VANISHES_WHEN_EMPTY: bool = true;

    /// Whether `COPY` takes it. Not every module of Redis can copy its values.
    const CAN_BE_COPIED: bool = true;

    /// An empty one, in its smallest encoding.
    fn new(encodings: &Encodings) -> Self;

    fn len(&self) -> usize;

    /// The encoding's name in `OBJECT ENCODING`.
    fn encoding(&self) -> &'static str;

    /// Exactly the bytes that it has on the counted heap. It may take O(len).
    fn heap_bytes(&self, samples: crate::structures::heap::Samples) -> usize;

    /// The soonest deadline of any element, in Unix milliseconds.
    fn next_deadline(&self) -> Option<i64> {
        None
    }

    /// Removes up to `limit` elements whose deadline is `now` or before, and gives their names.
    fn expire_elements(&mut self, _now: i64, _limit: usize) -> Vec<Vec<u8>> {
        Vec::new()
    }

    /// Panics unless the invariants of its structures hold.
    #[cfg(any(test, feature = "internals"))]
    fn check(&self);
}
