//! Vector sets, which find the members whose vectors point most nearly the same way as a given one.

use crate::declare::{AnyInteger, Key, Maybe, Slot};
use crate::request::integer::{Count, Negated};
use crate::types::range::members;
use crate::types::{Integer, LexRange, VectorMatch};
use crate::{Arg, commands};

commands! {
    /// Adds a member or replaces its vector, and says whether it is new. The first fixes the set's
    /// dimensions, quantization and `m`, and every later one must give the same.
    write(since(8, 0)) fn vadd(key: impl Arg, member: impl Arg, vector: &[f32]) -> bool {
        "VADD", Key(key), "FP32", Floats(vector), member
    } => VAdd {
        one Quantization {
            /// Keeps all four bytes of each part, where by default one is kept (`NOQUANT`).
            fn full_precision() { "NOQUANT" }
            /// Keeps only each part's sign (`BIN`).
            fn binary() { "BIN" }
        }
        one Attributes {
            /// Sets the JSON object that filters look at, such as `Json(&details)` (`SETATTR`).
            fn attributes(json: impl Arg) { "SETATTR", json }
        }
        one Links {
            /// To how many neighbours Redis links each member. The default is 16.
            fn m(links: impl Maybe<AnyInteger>) if links { "M", Count(links.0) }
        }
        one Effort {
            /// How hard Redis looks for those. The default is 200.
            fn ef(effort: impl Maybe<AnyInteger>) if effort { "EF", Count(effort.0) }
        }
        one Thread {
            /// Has Redis look for them on another thread.
            fn cas() { "CAS" }
        }
    }

    /// As [`vadd`], but keeps only a projection of the vector to fewer dimensions (`REDUCE`).
    write(since(8, 0))
    fn vadd_reduced(key: impl Arg, member: impl Arg, vector: &[f32], dimensions: impl Integer) -> bool {
        "VADD", Key(key), "REDUCE", Count(dimensions), "FP32", Floats(vector), member
    } => VAdd

    /// Gets the ten members that are nearest to a vector, the nearest first. Redis may miss one.
    read(since(8, 0)) fn vsim<T>(key: impl Arg, vector: &[f32]) -> T {
        "VSIM", Key(key), "FP32", Floats(vector)
    } => VSim {
        one Amount {
            /// At most so many.
            fn count(count: impl Maybe<AnyInteger>) if count { "COUNT", Count(count.0) }
        }
        one Nearness {
            /// Only those whose score is within this of 1.
            fn epsilon(epsilon: f64) { "EPSILON", epsilon }
        }
        one Filter {
            /// Only those whose attributes pass an expression, such as `.year >= 2000`.
            fn filter(expression: &str) { "FILTER", expression }
        }
        one FilterEffort {
            /// How many members Redis tries the filter on. The default is 100 times the count.
            fn filter_ef(effort: impl Maybe<AnyInteger>) if effort { "FILTER-EF", Count(effort.0) }
        }
        one Effort {
            /// How hard Redis looks.
            fn ef(effort: impl Maybe<AnyInteger>) if effort { "EF", Count(effort.0) }
            /// Looks at every member, and so misses none (`TRUTH`).
            fn exact() { "TRUTH" }
        }
        one Thread {
            /// Has Redis search on its main thread.
            fn no_thread() { "NOTHREAD" }
        }
        one Detail {
            /// Gives each member with its score: from 1 for the same direction to 0 for the opposite.
            fn with_scores<M>() [Vec<M>] -> Vec<(M, f64)> { "WITHSCORES" }
            /// Gives each member with its score and its attributes. Redis 8.0.3.
            fn with_details<M, A>() [Vec<M>] -> Vec<VectorMatch<M, A>> as VectorMatch::read_all {
                "WITHSCORES", "WITHATTRIBS"
            }
        }
    }

    /// As [`vsim`], around a member, which must exist and is itself the nearest.
    read(since(8, 0)) fn vsim_around<T>(key: impl Arg, member: impl Arg) -> T {
        "VSIM", Key(key), "ELE", member
    } => VSim

    /// Removes a member, and says whether it was there.
    write(since(8, 0)) fn vrem(key: impl Arg, member: impl Arg) -> bool { "VREM", Key(key), member }

    /// Sets a member's attributes, and says whether it exists. An empty text clears them.
    write(since(8, 0)) fn vsetattr(key: impl Arg, member: impl Arg, json: impl Arg) -> bool {
        "VSETATTR", Key(key), member, json
    }

    /// Gets a member's attributes, such as into `Option<Json<T>>`.
    read(cacheable, since(8, 0)) fn vgetattr<T>(key: impl Arg, member: impl Arg) -> T {
        "VGETATTR", Key(key), member
    }

    /// Gets a member's vector, as nearly as it is kept.
    read(cacheable, since(8, 0)) fn vemb(key: impl Arg, member: impl Arg) -> Option<Vec<f32>> {
        "VEMB", Key(key), member
    } => VEmb {
        last {
            /// Gives the quantization's name, the stored bytes, the length, and for `int8` the range.
            fn stored<T>() -> T { "RAW" }
        }
    }

    /// Says whether the set has a member.
    read(cacheable, since(8, 2)) fn vismember(key: impl Arg, member: impl Arg) -> bool {
        "VISMEMBER", Key(key), member
    }

    /// Gets the members in a range of names, such as `..` or `"a".."b"`, in their order.
    read(cacheable, since(8, 4)) fn vrange<T>(key: impl Arg, range: impl LexRange) -> T {
        "VRANGE", Key(key), members(range)
    } => VRange {
        one Amount {
            /// At most so many.
            fn count(count: impl Maybe<AnyInteger>) if count { Count(count.0) }
        }
    }

    /// Gets a random member.
    read(since(8, 0)) fn vrandmember<T>(key: impl Arg) -> T { "VRANDMEMBER", Key(key) }

    /// Gets at most `count` different random members.
    read(since(8, 0)) fn vrandmember_many<T>(key: impl Arg, count: impl Integer) -> T {
        "VRANDMEMBER", Key(key), Count(count)
    }

    /// Gets `count` random members, of which some may be the same.
    read(since(8, 0)) fn vrandmember_repeating<T>(key: impl Arg, count: impl Integer) -> T {
        "VRANDMEMBER", Key(key), Negated(count)
    }

    /// Gets the members that one is linked to in each layer of the graph, if it exists.
    read(since(8, 0)) fn vlinks<M>(key: impl Arg, member: impl Arg) -> Option<Vec<Vec<M>>> {
        "VLINKS", Key(key), member
    } => VLinks {
        one Detail {
            /// Gives each with its score.
            fn with_scores<M>() [Option<Vec<Vec<M>>>] -> Option<Vec<Vec<(M, f64)>>> { "WITHSCORES" }
        }
    }

    /// Counts the members.
    read(cacheable, since(8, 0)) fn vcard(key: impl Arg) -> u64 { "VCARD", Key(key) }

    /// Gets the dimensions of the stored vectors. The set must exist.
    read(cacheable, since(8, 0)) fn vdim(key: impl Arg) -> usize { "VDIM", Key(key) }

    /// Describes a set, as a map or a struct.
    read(since(8, 0)) fn vinfo<T>(key: impl Arg) -> T { "VINFO", Key(key) }
}

/// A vector as `FP32` takes it.
struct Floats<'a>(&'a [f32]);

impl Arg for Floats<'_> {
    fn write_arg(&self, slot: Slot<'_>) {
        // Redis would store it, and every distance to it would be NaN.
        if self.0.iter().any(|part| !part.is_finite()) {
            return slot.reject("a vector has a part that is not finite");
        }
        slot.put(Vec::from_iter(self.0.iter().map(|part| part.to_le_bytes())).as_flattened());
    }
}
