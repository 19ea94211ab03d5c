use std::collections::BTreeSet;
use std::ops::RangeBounds;

use super::*;
use crate::Compat;
use crate::structures::heap::Meter;
use crate::structures::heap::Samples;

fn owned<'a>(scored: impl Iterator<Item = Scored<'a>>) -> Vec<(f64, Vec<u8>)> {
    scored.map(|(member, score)| (score, member.to_vec())).collect()
}

#[test]
fn it_agrees_with_a_sorted_vec_through_every_encoding() {
    let scores = [f64::NEG_INFINITY, -1.5, 0.0, 0.1, 3.0, 4e18, 5e18, 1e300, f64::INFINITY];
    let mut seen = BTreeSet::new();
    for seed in 0..30 {
        let compat = if seed % 2 == 0 { Compat::Redis8_8 } else { Compat::Redis6_2 };
        let encodings = Encodings { compat, zset_max_entries: 14, ..Encodings::default() };
        let mut rng = fastrand::Rng::with_seed(seed);
        let meter = Meter::started();
        let (mut set, mut model) = (SortedSet::new(&encodings), owned([].into_iter()));
        for _ in 0..80 {
            let member = format!("{}{}", ["", "m"][rng.usize(..2)], rng.i8(-3..12)).into_bytes();
            let [score, min, max] = [(); 3].map(|()| scores[rng.usize(..scores.len())]);
            let rank = model.iter().position(|(_, other)| *other == member);
            assert_eq!(set.rank(&member), rank.map(|rank| (rank, model[rank].0)));

            let bounds = (Bound::Excluded(min), Bound::Included(max));
            let ranks = set.ranks_by_score(bounds.0, bounds.1);
            let within = model.iter().filter(|(score, _)| bounds.contains(score));
            assert!(owned(set.range(ranks.clone(), true)).iter().eq(within.rev()));

            match rng.u8(..30) {
                0 => {
                    set.remove_range(ranks.clone());
                    model.drain(ranks);
                }
                1..6 => assert_eq!(set.remove(&member), rank.map(|at| model.remove(at)).is_some()),
                _ => {
                    let old = rank.map(|rank| model.remove(rank).0);
                    set.update(&member, &encodings, |seen| (seen == old).then_some(score));
                    let entry = (score, member);
                    model.insert(model.partition_point(|other| *other < entry), entry);
                }
            }
            set.check();
            assert_eq!(owned(set.iter()), model);
            assert_eq!(set.heap_bytes(Samples::ALL), meter.bytes());
            seen.insert(set.encoding());
        }
    }
    assert_eq!(Vec::from_iter(seen), ["listpack", "skiplist", "ziplist"]);
}
