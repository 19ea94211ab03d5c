use super::*;
use crate::structures::heap::Meter;
use crate::structures::heap::Samples;

type Model = Vec<(f64, Vec<u8>)>;

fn listed(list: &Skiplist, ranks: Range<usize>, is_reversed: bool) -> Model {
    list.range(ranks, is_reversed).map(|(member, score)| (score, member.to_vec())).collect()
}

fn filled(seed: u64, len: u32) -> Skiplist {
    let mut list = Skiplist::new(seed);
    for n in 0..len {
        list.update(format!("member:{n:09}").as_bytes(), |_| Some(n.into()));
    }
    list
}

fn heights(list: &Skiplist) -> Vec<usize> {
    iter::successors(list.head.next(), |node| node.next()).map(Node::height).collect()
}

#[test]
fn prefetching_the_paths_to_any_scores_ends_and_changes_nothing() {
    let list = filled(1, 10_000);
    let before = listed(&list, 0..list.len(), false);
    let mut paths = PathPrefetcher::new();
    for score in [f64::NEG_INFINITY, -1.0, 0.0, 17.5, 9999.0, f64::INFINITY, f64::NAN] {
        paths.add(&list, b"member:000005000", || Some(score));
        paths.add(&list, b"missing", || Some(score));
    }
    paths.finish();
    list.check();
    assert_eq!(listed(&list, 0..list.len(), false), before);
}

#[test]
fn it_agrees_with_a_sorted_vec() {
    for seed in 0..6 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let meter = Meter::started();
        let (mut list, mut model) = (Skiplist::new(seed), Model::new());
        for step in 0..700 {
            let name = rng.u8(..150);
            let member = vec![name; usize::from(name % 5) * 70];
            let scores = [f64::NEG_INFINITY, -0.0, 0.0, f64::INFINITY, rng.i8(..).into()];
            let score = scores[rng.usize(..12).min(4)];
            let start = rng.usize(..=model.len());
            let ranks = start..rng.usize(start..=model.len().min(start + 8));
            let rank = model.iter().position(|(_, other)| *other == member);
            assert_eq!(list.rank(&member), rank.map(|rank| (rank, model[rank].0)));

            match rng.u8(..if step < 500 { 20 } else { 4 }) {
                0 => {
                    list.remove_range(ranks.clone());
                    model.drain(ranks);
                }
                1 | 2 => {
                    assert_eq!(list.remove(&member), rank.map(|rank| model.remove(rank)).is_some());
                }
                _ => {
                    let old = rank.map(|rank| model.remove(rank).0);
                    list.update(&member, |seen| (seen == old).then_some(score));
                    let entry = (score, member);
                    model.insert(model.partition_point(|other| *other < entry), entry);
                }
            }

            list.check();
            assert_eq!(meter.bytes(), list.heap_bytes(Samples::ALL));
            assert_eq!(listed(&list, 0..list.len(), false), model);
            let ranks = start.min(model.len())..rng.usize(start.min(model.len())..=model.len());
            assert!(listed(&list, ranks.clone(), true).iter().eq(model[ranks].iter().rev()));
            let below = model.partition_point(|(other, _)| *other < score);
            assert_eq!(list.count_while(|_, other| other < score), below);
        }
        drop(list);
        assert_eq!(meter.bytes(), 0);
    }
}

#[test]
fn heights_follow_from_the_seed_and_thin_out_by_four() {
    let first = heights(&filled(1, 4000));
    assert_eq!(first, heights(&filled(1, 4000)));
    assert_ne!(first, heights(&filled(2, 4000)));
    let above = |level| first.iter().filter(|&&height| height > level).count();
    assert!((900..1100).contains(&above(1)) && (200..300).contains(&above(2)));
}

#[test]
fn a_sixteen_byte_member_costs_under_64_bytes() {
    let list = filled(3, 5000);
    assert!(list.heap_bytes(Samples::ALL) < 5000 * 64, "{}", list.heap_bytes(Samples::ALL));
}

#[test]
fn a_copy_outlives_its_original() {
    let copy = filled(4, 200).clone();
    copy.check();
    assert_eq!(listed(&copy, 0..200, false), listed(&filled(5, 200), 0..200, false));
}
