//! Every range of indexes over short values, against what the range means in Rust.

use std::ops::{Bound, Range};

use resp_client::types::StreamId;
use resp_client::{Value, cmd};

use crate::support::everywhere;

type Bounds = (Bound<i64>, Bound<i64>);

fn ranges(indexes: &[i64]) -> Vec<Bounds> {
    let each = indexes.iter().flat_map(|&index| [Bound::Included(index), Bound::Excluded(index)]);
    let bounds = Vec::from_iter(each.chain([Bound::Unbounded]));
    bounds.iter().flat_map(|&start| bounds.iter().map(move |&end| (start, end))).collect()
}

/// The places that a range covers among `len` items.
fn covered((start, end): Bounds, len: usize) -> Range<usize> {
    let place = |index: i64, behind: i128| {
        let place = i128::from(index) + if index < 0 { len as i128 } else { 0 } + behind;
        place.clamp(0, len as i128) as usize
    };
    let start = match start {
        Bound::Included(index) => place(index, 0),
        Bound::Excluded(index) => place(index, 1),
        Bound::Unbounded => 0,
    };
    match end {
        Bound::Included(index) => start..place(index, 1).max(start),
        Bound::Excluded(index) => start..place(index, 0).max(start),
        Bound::Unbounded => start..len,
    }
}

fn bits(bytes: &[u8]) -> Vec<bool> {
    bytes.iter().flat_map(|byte| (0..8).map(move |bit| byte << bit & 0x80 != 0)).collect()
}

/// How many of these bits are set, and where the first set one and the first clear one are.
fn survey(bits: &[bool], places: Range<usize>) -> (u64, Option<u64>, Option<u64>) {
    let first = |bit| places.clone().find(|&place| bits[place] == bit).map(|place| place as u64);
    (bits[places.clone()].iter().filter(|&&bit| bit).count() as u64, first(true), first(false))
}

const INDEXES: &[i64] = &[i64::MIN, -4, -3, -2, -1, 0, 1, 3, i64::MAX];

#[test]
fn a_range_of_a_string_covers_no_more_than_it_says() {
    everywhere(async |redis, target| {
        for text in [&b"x"[..], b"\xffy", b"\xf0yz"] {
            redis.set("k", text).await?;
            let all = ranges(INDEXES);
            let commands = all.iter().map(|&range| {
                let first = |bit| cmd::bitpos("k", bit).bytes(range);
                let count = cmd::bitcount("k").bytes(range);
                (cmd::getrange::<Vec<u8>>("k", range), count, first(true), first(false))
            });
            for (range, (bytes, count, set, clear)) in
                all.iter().zip(redis.pipeline(commands).await?)
            {
                let places = covered(*range, text.len());
                assert_eq!(bytes, text[places.clone()], "{range:?} of {text:?}");
                let expected = survey(&bits(text), places.start * 8..places.end * 8);
                assert_eq!((count, set, clear), expected, "{range:?} of {text:?}");
            }
            if !target.since(7, 0) {
                continue;
            }
            let all = ranges(&[-30, -17, -16, -9, -8, -2, -1, 0, 3, 30]);
            let commands = all.iter().map(|&range| {
                let first = |bit| cmd::bitpos("k", bit).bits(range);
                (cmd::bitcount("k").bits(range), first(true), first(false))
            });
            for (range, found) in all.iter().zip(redis.transaction(commands).await?) {
                let expected = survey(&bits(text), covered(*range, text.len() * 8));
                assert_eq!(found, expected, "{range:?} of {text:?}");
            }
        }
        assert_eq!(redis.getrange::<()>("k", ..-1).untyped().await?, Value::bulk(b"\xf0y"));
        assert_eq!(redis.bitpos("missing", false).bytes(0..0).await?, None);
        Ok(())
    });
}

#[test]
fn a_range_of_a_collection_covers_no_more_than_it_says() {
    everywhere(async |redis, _| {
        let (items, all) = ([0_u32, 1], ranges(INDEXES));
        let commands = all.iter().map(|&range| {
            (
                cmd::del(["list", "set"]),
                cmd::rpush("list", items),
                cmd::zadd("set", items.map(|item| (item, item))),
                cmd::lrange::<Vec<u32>>("list", range),
                cmd::zrange::<Vec<u32>>("set", range),
                cmd::zrangestore("copy", "set", range),
                cmd::zremrangebyrank("set", range),
                cmd::ltrim("list", range),
                cmd::llen("list"),
            )
        });
        for (range, replies) in all.iter().zip(redis.pipeline(commands).await?) {
            let (.., list, set, stored, removed, (), kept) = replies;
            let expected = &items[covered(*range, items.len())];
            assert_eq!([list, set], [expected; 2], "{range:?}");
            assert_eq!([stored, removed, kept], [expected.len() as u64; 3], "{range:?}");
        }
        Ok(())
    });
}

#[test]
fn a_range_beyond_the_first_or_last_stream_id_is_empty() {
    everywhere(async |redis, _| {
        redis.xadd("s", ("f", 1)).await?;
        let above_all = (Bound::Excluded(StreamId::MAX), Bound::Unbounded);
        assert_eq!(redis.xrange::<()>("s", ..StreamId::MIN).await?, []);
        assert_eq!(redis.xrevrange::<()>("s", above_all).await?, []);
        Ok(())
    });
}
