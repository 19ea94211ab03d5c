//! Sorted sets. A member comes ahead of its score, in arguments as in replies.

use super::empty::{MayBeEmpty, empty_if_idle, zero_if_idle};
use super::{InterCard, MPop};
use crate::declare::{Counted, Key, Options, Reply};
use crate::request::integer::{Count, Negated};
use crate::types::range::{LexRange, Reversed, indexes, members, scores};
use crate::types::score::Exact;
use crate::types::{IndexRange, Integer, Score, ScoreRange, Wait};
use crate::{Arg, Args, Each, commands};

commands! {
    /// Adds members with their scores, or changes the scores, and counts the new members.
    write fn zadd(key: impl Arg, members: impl IntoIterator<Item = (impl Arg, impl Score)>)
        -> u64 as zero_if_idle
    {
        "ZADD", Key(key), Options,
        MayBeEmpty(members.into_iter().map(|(member, score)| (Exact(score), member)))
    } => ZAdd {
        one Condition {
            /// Only adds new members.
            fn nx() { "NX" }
            /// Only changes existing members.
            fn xx() { "XX" }
            /// Adds new members, and only raises scores.
            fn gt() { "GT" }
            /// Adds new members, and only lowers scores.
            fn lt() { "LT" }
            /// Only raises the scores of existing members.
            fn xx_gt() { "XX", "GT" }
            /// Only lowers the scores of existing members.
            fn xx_lt() { "XX", "LT" }
        }
        one Counting {
            /// Also counts the members whose score changed (`CH`).
            fn count_changed() [u64] { "CH" }
        }
    }

    /// As [`zincrby`], with the conditions of [`zadd`]. `None` means that one did not hold.
    write fn zadd_incr(key: impl Arg, member: impl Arg, amount: impl Score) -> Option<f64> {
        "ZADD", Key(key), Options, "INCR", Exact(amount), member
    } => ZAdd

    /// Adds to a member's score, and gives the result. A missing member counts as 0.
    write fn zincrby(key: impl Arg, member: impl Arg, amount: impl Score) -> f64 {
        "ZINCRBY", Key(key), Exact(amount), member
    }

    /// Removes members, and counts those that were there.
    write fn zrem(key: impl Arg, members: impl Args) -> u64 as zero_if_idle {
        "ZREM", Key(key), MayBeEmpty(members)
    }

    /// Counts the members.
    read(cacheable) fn zcard(key: impl Arg) -> u64 { "ZCARD", Key(key) }

    /// Counts the members in a range of scores.
    read(cacheable) fn zcount(key: impl Arg, range: impl ScoreRange) -> u64 {
        "ZCOUNT", Key(key), scores(range)
    }

    /// Counts the members in a range of names, if all have the same score.
    read(cacheable) fn zlexcount(key: impl Arg, range: impl LexRange) -> u64 {
        "ZLEXCOUNT", Key(key), members(range)
    }

    /// Gets a member's score.
    read(cacheable)
    fn zscore(key: impl Arg, member: impl Arg) -> Option<f64> { "ZSCORE", Key(key), member }

    /// Gets the scores of several members, in their order.
    read(cacheable)
    fn zmscore(key: impl Arg, members: impl Args) -> Vec<Option<f64>> as empty_if_idle {
        "ZMSCORE", Key(key), MayBeEmpty(members)
    }

    /// Gets a member's place, from 0 for the lowest score.
    read(cacheable) fn zrank(key: impl Arg, member: impl Arg) -> Option<u64> {
        "ZRANK", Key(key), member
    } => ZRank {
        last {
            /// Gives its score too. Redis 7.2.
            fn with_score() -> Option<(u64, f64)> { "WITHSCORE" }
        }
    }

    /// Gets a member's place, from 0 for the highest score.
    read(cacheable) fn zrevrank(key: impl Arg, member: impl Arg) -> Option<u64> {
        "ZREVRANK", Key(key), member
    } => ZRank

    /// Gets the members in a range of places, such as `0..10`. Negative ones count from the end.
    read(cacheable) fn zrange<T>(key: impl Arg, range: impl IndexRange) -> T {
        "ZRANGE", Key(key), indexes(range)
    } => ZRange {
        one Order {
            /// Counts places from the highest score down.
            fn rev() { "REV" }
        }
        one Scores {
            /// Gives each member with its score.
            fn with_scores<M>() [Vec<M>] -> Vec<(M, f64)> { "WITHSCORES" }
        }
    }

    /// Gets the members in a range of scores, such as `1.5..` or `..=0.0`.
    read(cacheable) fn zrange_by_score<T>(key: impl Arg, range: impl ScoreRange) -> T {
        "ZRANGE", Key(key), scores(range), "BYSCORE"
    } => ZRangeByScore {
        one Order {
            /// From the highest score down. The range is still written from low to high.
            fn rev() { Reversed }
        }
        one Window {
            /// Skips `offset` members, and takes at most `count`.
            fn limit(offset: impl Integer, count: impl Integer) {
                "LIMIT", Count(offset), Count(count)
            }
        }
        one Scores {
            /// Gives each member with its score.
            fn with_scores<M>() [Vec<M>] -> Vec<(M, f64)> { "WITHSCORES" }
        }
    }

    /// Gets the members in a range of names, such as `"a".."b"`, if all have the same score.
    read(cacheable) fn zrange_by_lex<T>(key: impl Arg, range: impl LexRange) -> T {
        "ZRANGE", Key(key), members(range), "BYLEX"
    } => ZRangeByLex {
        one Order {
            /// From the last name down. The range is still written from first to last.
            fn rev() { Reversed }
        }
        one Window {
            /// Skips `offset` members, and takes at most `count`.
            fn limit(offset: impl Integer, count: impl Integer) {
                "LIMIT", Count(offset), Count(count)
            }
        }
    }

    /// As [`zrange`], but stores the result and gives its size.
    write fn zrangestore(destination: impl Arg, key: impl Arg, range: impl IndexRange)
        -> u64
    {
        "ZRANGESTORE", Key((destination, key)), indexes(range)
    } => ZRange

    /// As [`zrange_by_score`], but stores the result and gives its size.
    write fn zrangestore_by_score(
        destination: impl Arg, key: impl Arg, range: impl ScoreRange,
    ) -> u64 {
        "ZRANGESTORE", Key((destination, key)), scores(range), "BYSCORE"
    } => ZRangeByScore

    /// As [`zrange_by_lex`], but stores the result and gives its size.
    write fn zrangestore_by_lex(destination: impl Arg, key: impl Arg, range: impl LexRange) -> u64 {
        "ZRANGESTORE", Key((destination, key)), members(range), "BYLEX"
    } => ZRangeByLex

    /// Removes the members in a range of places, and counts them.
    write fn zremrangebyrank(key: impl Arg, range: impl IndexRange) -> u64 {
        "ZREMRANGEBYRANK", Key(key), indexes(range)
    }

    /// Removes the members in a range of scores, and counts them.
    write fn zremrangebyscore(key: impl Arg, range: impl ScoreRange) -> u64 {
        "ZREMRANGEBYSCORE", Key(key), scores(range)
    }

    /// Removes the members in a range of names, if all have the same score, and counts them.
    write fn zremrangebylex(key: impl Arg, range: impl LexRange) -> u64 {
        "ZREMRANGEBYLEX", Key(key), members(range)
    }

    /// Takes the member with the lowest score.
    write fn zpopmin<M>(key: impl Arg) -> Option<(M, f64)> as Reply::none_if_empty {
        "ZPOPMIN", Key(key)
    }

    /// Takes the member with the highest score.
    write fn zpopmax<M>(key: impl Arg) -> Option<(M, f64)> as Reply::none_if_empty {
        "ZPOPMAX", Key(key)
    }

    /// Takes at most `count` members, from the lowest score up.
    write fn zpopmin_many<M>(key: impl Arg, count: impl Integer) -> Vec<(M, f64)> {
        "ZPOPMIN", Key(key), Count(count)
    }

    /// Takes at most `count` members, from the highest score down.
    write fn zpopmax_many<M>(key: impl Arg, count: impl Integer) -> Vec<(M, f64)> {
        "ZPOPMAX", Key(key), Count(count)
    }

    /// Takes the lowest member of the first set that has one, and gives that set's key with it.
    /// `None` means that the wait ran out.
    write fn bzpopmin<K, M>(keys: impl Args, wait: impl Into<Wait>) -> Option<(K, M, f64)> {
        "BZPOPMIN", Key(keys), wait.into().seconds()
    }

    /// As [`bzpopmin`], for the highest member.
    write fn bzpopmax<K, M>(keys: impl Args, wait: impl Into<Wait>) -> Option<(K, M, f64)> {
        "BZPOPMAX", Key(keys), wait.into().seconds()
    }

    /// Takes the lowest of the first set that is not empty, and gives its key too. Redis 7.0.
    write(since(7, 0)) fn zmpop_min<K, M>(keys: impl Args) -> Option<(K, Vec<(M, f64)>)> {
        "ZMPOP", Counted(Key(keys)), "MIN"
    } => MPop

    /// As [`zmpop_min`], for the highest. Redis 7.0.
    write(since(7, 0)) fn zmpop_max<K, M>(keys: impl Args) -> Option<(K, Vec<(M, f64)>)> {
        "ZMPOP", Counted(Key(keys)), "MAX"
    } => MPop

    /// As [`zmpop_min`], but waits for a member. `None` means that the wait ran out. Redis 7.0.
    write(since(7, 0)) fn bzmpop_min<K, M>(keys: impl Args, wait: impl Into<Wait>)
        -> Option<(K, Vec<(M, f64)>)>
    {
        "BZMPOP", wait.into().seconds(), Counted(Key(keys)), "MIN"
    } => MPop

    /// As [`bzmpop_min`], for the highest. Redis 7.0.
    write(since(7, 0)) fn bzmpop_max<K, M>(keys: impl Args, wait: impl Into<Wait>)
        -> Option<(K, Vec<(M, f64)>)>
    {
        "BZMPOP", wait.into().seconds(), Counted(Key(keys)), "MAX"
    } => MPop

    /// Gets a random member. Ask for an `Option` if the set may be empty.
    read fn zrandmember<T>(key: impl Arg) -> T { "ZRANDMEMBER", Key(key) }

    /// Gets at most `count` different random members.
    read fn zrandmember_many<T>(key: impl Arg, count: impl Integer) -> T {
        "ZRANDMEMBER", Key(key), Count(count)
    } => ZMembers {
        last {
            /// Gives each member with its score.
            fn with_scores<M>() [Vec<M>] -> Vec<(M, f64)> { "WITHSCORES" }
        }
    }

    /// Gets `count` random members, of which some may be the same.
    read fn zrandmember_repeating<T>(key: impl Arg, count: impl Integer) -> T {
        "ZRANDMEMBER", Key(key), Negated(count)
    } => ZMembers

    /// Gets the members of the first set that are in none of the others.
    read(cacheable) fn zdiff<T>(keys: impl Args) -> T { "ZDIFF", Counted(Key(keys)) } => ZMembers

    /// As [`zdiff`], but stores the result and gives its size.
    write fn zdiffstore(destination: impl Arg, keys: impl Args) -> u64 {
        "ZDIFFSTORE", Key(destination), Counted(Key(keys))
    }

    /// Gets the members that are in any of the sets, in the order of their combined scores.
    read(cacheable)
    fn zunion<T>(keys: impl Args) -> T { "ZUNION", Counted(Key(keys)) } => ZCombine {
        one Weights {
            /// Multiplies each set's scores by its factor first.
            fn weights(factors: impl IntoIterator<Item = f64>) { "WEIGHTS", Each(factors) }
        }
        one Aggregate {
            /// Combines a member's scores by adding them, which is the default.
            fn sum() { "AGGREGATE", "SUM" }
            /// Combines a member's scores by taking the lowest.
            fn min() { "AGGREGATE", "MIN" }
            /// Combines a member's scores by taking the highest.
            fn max() { "AGGREGATE", "MAX" }
            /// Scores a member by the number of sets that have it. Redis 8.8.
            fn count_sets() { "AGGREGATE", "COUNT" }
        }
        one Scores {
            /// Gives each member with its score.
            fn with_scores<M>() [Vec<M>] -> Vec<(M, f64)> { "WITHSCORES" }
        }
    }

    /// Gets the members that are in all of the sets, in the order of their combined scores.
    read(cacheable) fn zinter<T>(keys: impl Args) -> T { "ZINTER", Counted(Key(keys)) } => ZCombine

    /// As [`zunion`], but stores the result and gives its size.
    write fn zunionstore(destination: impl Arg, keys: impl Args) -> u64 {
        "ZUNIONSTORE", Key(destination), Counted(Key(keys))
    } => ZCombine

    /// As [`zinter`], but stores the result and gives its size.
    write fn zinterstore(destination: impl Arg, keys: impl Args) -> u64 {
        "ZINTERSTORE", Key(destination), Counted(Key(keys))
    } => ZCombine

    /// Counts the members that are in all of the sets. Redis 7.0.
    read(cacheable, since(7, 0))
    fn zintercard(keys: impl Args) -> u64 { "ZINTERCARD", Counted(Key(keys)) } => InterCard
}
