//! Arrays, which hold strings at any indexes up to `u64::MAX - 1`, and take no room for the gaps.

use super::empty::{MayBeEmpty, empty_if_idle, none_if_idle, zero_if_idle};
use crate::declare::{AnyInteger, Key, Maybe, Request};
use crate::request::integer::Count;
use crate::types::array::ends;
use crate::types::{ArrayOp, ArrayRange, Integer, TextTest};
use crate::{Arg, Args, Each, commands};

commands! {
    /// Sets the indexes from `first` on, and counts those that were empty.
    write(since(8, 8)) fn arset(key: impl Arg, first: u64, values: impl Args) -> u64 as zero_if_idle {
        "ARSET", Key(key), first, MayBeEmpty(values)
    }

    /// Sets each index to its value, and counts those that were empty.
    write(since(8, 8))
    fn armset(key: impl Arg, values: impl IntoIterator<Item = (u64, impl Arg)>) -> u64 as zero_if_idle {
        "ARMSET", Key(key), MayBeEmpty(Each(values))
    }

    /// Writes values from the array's cursor on, and gives the last one's index.
    write(since(8, 8)) fn arinsert(key: impl Arg, values: impl Args) -> u64 {
        "ARINSERT", Key(key), values
    }

    /// As [`arinsert`], in a ring of `size` indexes, where the newest value replaces the oldest.
    write(since(8, 8)) fn arring(key: impl Arg, size: impl Integer, values: impl Args) -> u64 {
        "ARRING", Key(key), Count(size), values
    }

    /// Moves the cursor, and says whether the array exists.
    write(since(8, 8)) fn arseek(key: impl Arg, index: u64) -> bool { "ARSEEK", Key(key), index }

    /// Empties indexes, and counts those that held a value.
    write(since(8, 8))
    fn ardel(key: impl Arg, indexes: impl IntoIterator<Item = u64>) -> u64 as zero_if_idle {
        "ARDEL", Key(key), MayBeEmpty(Each(indexes))
    }

    /// Empties ranges, and counts the values that were in them.
    write(since(8, 8))
    fn ardelrange(key: impl Arg, ranges: impl IntoIterator<Item = impl ArrayRange>) -> u64 as zero_if_idle {
        "ARDELRANGE", Key(key), MayBeEmpty(Each(ranges.into_iter().filter_map(ends)))
    }

    /// Gets the value at an index.
    read(cacheable, since(8, 8)) fn arget<T>(key: impl Arg, index: u64) -> T {
        "ARGET", Key(key), index
    }

    /// Gets the values at these indexes, in their order.
    read(cacheable, since(8, 8))
    fn armget<T>(key: impl Arg, indexes: impl IntoIterator<Item = u64>) -> T as empty_if_idle {
        "ARMGET", Key(key), MayBeEmpty(Each(indexes))
    }

    /// Gets a range of at most a million indexes, with a `None` for each empty one.
    read(cacheable, since(8, 8))
    fn argetrange<T>(key: impl Arg, range: impl ArrayRange) -> T as empty_if_idle {
        "ARGETRANGE", Key(key), Span(range, ())
    }

    /// Gets the values in a range, as pairs of an index and a value.
    read(cacheable, since(8, 8))
    fn arscan<T>(key: impl Arg, range: impl ArrayRange) -> T as empty_if_idle {
        "ARSCAN", Key(key), Span(range, ())
    } => ArScan {
        one Order {
            /// The highest index first.
            fn rev() { Backwards }
        }
        one Amount {
            /// At most so many.
            fn limit(count: impl Maybe<AnyInteger>) if count { "LIMIT", Count(count.0) }
        }
    }

    /// Gets the indexes in a range whose values pass any of the tests.
    read(cacheable, since(8, 8))
    fn argrep(key: impl Arg, range: impl ArrayRange, tests: &[TextTest<'_>]) -> Vec<u64> as empty_if_idle {
        "ARGREP", Key(key), Span(range, Each(tests.iter().copied()))
    } => ArGrep {
        one Order {
            /// The highest index first.
            fn rev() { Backwards }
        }
        one Amount {
            /// At most so many.
            fn limit(count: impl Maybe<AnyInteger>) if count { "LIMIT", Count(count.0) }
        }
        one Logic {
            /// Only those that pass all of the tests (`AND`).
            fn pass_all() { "AND" }
        }
        one Case {
            /// Takes ASCII letters for the same in either case (`NOCASE`).
            fn ignore_case() { "NOCASE" }
        }
        one Detail {
            /// Gives each index with its value.
            fn with_values<V>() -> Vec<(u64, V)> as empty_if_idle { "WITHVALUES" }
        }
    }

    /// Gets the `count` values that were inserted last, the oldest first.
    read(cacheable, since(8, 8)) fn arlastitems<T>(key: impl Arg, count: impl Integer) -> T {
        "ARLASTITEMS", Key(key), Count(count)
    } => ArLastItems {
        one Order {
            /// The newest first.
            fn rev() { "REV" }
        }
    }

    /// Makes one number of those in a range, if there are any.
    read(cacheable, since(8, 8))
    fn arop<T>(key: impl Arg, range: impl ArrayRange, operation: ArrayOp) -> Option<T> as none_if_idle {
        "AROP", Key(key), Span(range, operation)
    }

    /// Counts the indexes in a range that hold a value (`AROP … USED`).
    read(cacheable, since(8, 8))
    fn arop_used(key: impl Arg, range: impl ArrayRange) -> u64 as zero_if_idle {
        "AROP", Key(key), Span(range, "USED")
    }

    /// Counts the indexes in a range that hold this value (`AROP … MATCH`).
    read(cacheable, since(8, 8))
    fn arop_matching(key: impl Arg, range: impl ArrayRange, value: impl Arg) -> u64 as zero_if_idle {
        "AROP", Key(key), Span(range, ("MATCH", value))
    }

    /// Gets one more than the highest index that holds a value.
    read(cacheable, since(8, 8)) fn arlen(key: impl Arg) -> u64 { "ARLEN", Key(key) }

    /// Counts the indexes that hold a value.
    read(cacheable, since(8, 8)) fn arcount(key: impl Arg) -> u64 { "ARCOUNT", Key(key) }

    /// Gets the index at which [`arinsert`] would write, unless the cursor is past the highest.
    read(cacheable, since(8, 8)) fn arnext(key: impl Arg) -> Option<u64> { "ARNEXT", Key(key) }

    /// Describes an array, as a map or a struct.
    read(since(8, 8)) fn arinfo<T>(key: impl Arg) -> T { "ARINFO", Key(key) } => ArInfo {
        one Detail {
            /// With figures about its slices.
            fn full() { "FULL" }
        }
    }
}

/// A command's range and all that follows it. With an empty range the command is not sent.
struct Span<R, A>(R, A);

impl<R: ArrayRange, A: Args> Args for Span<R, A> {
    fn write_args(self, request: &mut Request) {
        match ends(self.0) {
            Some(ends) => (ends, self.1).write_args(request),
            None => request.make_idle(),
        }
    }
}

/// Exchanges the ends of a range, which makes Redis go through it from the top.
struct Backwards;

impl Args for Backwards {
    fn write_args(self, request: &mut Request) {
        request.swap_behind_keys();
    }
}
