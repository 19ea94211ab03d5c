use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::structures::heap::Samples;
use crate::structures::heap::{Boxed, Meter};

#[derive(Clone)]
struct Item(Boxed<([u8; 4], u32)>);

impl Keyed for Item {
    fn key(&self) -> &[u8] {
        &self.0.0
    }

    fn prefetch(&self) {}
}

fn item(key: u32, value: u32) -> Item {
    Item(Boxed::new((key.to_le_bytes(), value)))
}

fn filled(keys: std::ops::Range<u32>) -> Dict<Item> {
    let mut dict = Dict::new(7);
    keys.for_each(|key| drop(dict.insert(item(key, key))));
    dict
}

#[test]
fn it_agrees_with_a_map_while_it_grows_and_shrinks() {
    for seed in 0..4 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let meter = Meter::started();
        let (mut dict, mut model) = (Dict::new(seed), BTreeMap::new());
        let (mut grew, mut shrank) = (false, false);
        for step in 0..3000 {
            let key = rng.u32(..300);
            let value = |item: Item| item.0.1;
            if rng.u8(..100) < if step % 1500 < 500 { 90 } else { 2 } {
                assert_eq!(dict.insert(item(key, step)).map(value), model.insert(key, step));
            } else {
                assert_eq!(dict.remove(&key.to_le_bytes()).map(value), model.remove(&key));
            }
            dict.check();
            assert_eq!(meter.bytes(), dict.heap_bytes(Samples::ALL) + 8 * model.len());
            let (old, new) = dict.tables.sizes();
            grew |= new > old;
            shrank |= 0 < new && new < old;
        }
        assert!(grew && shrank);
        drop(dict);
        assert_eq!(meter.bytes(), 0);
    }
}

#[test]
fn a_chain_of_many_buckets_keeps_its_items() {
    let colliding =
        (0u32..).filter(|key| Hash::of(7, &key.to_le_bytes()).index().is_multiple_of(64));
    let mut keys: Vec<u32> = colliding.take(60).collect();
    let mut dict = Dict::new(7);
    keys.iter().for_each(|&key| drop(dict.insert(item(key, key))));
    fastrand::Rng::with_seed(1).shuffle(&mut keys);
    for key in keys {
        dict.check();
        assert_eq!(dict.remove(&key.to_le_bytes()).map(|item| item.0.1), Some(key));
    }
    assert_eq!(dict.heap_bytes(Samples::ALL), 0);
}

#[test]
fn a_scan_visits_every_lasting_item_across_growing_and_shrinking() {
    for seed in 0..30 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut dict = filled(0..100);
        let (mut seen, mut cursor, mut end) = (BTreeSet::new(), 0, 100);
        loop {
            cursor = dict.scan(cursor, |item| {
                seen.insert(item.0.1);
            });
            if cursor == 0 {
                break;
            }
            let target = if rng.bool() { rng.u32(100..130) } else { rng.u32(100..1500) };
            (end..target).for_each(|key| drop(dict.insert(item(key, key))));
            (target..end).for_each(|key| drop(dict.remove(&key.to_le_bytes())));
            end = target;
        }
        assert!((0..100).all(|key| seen.contains(&key)), "seed {seed}");
    }
}

#[test]
fn random_items_are_evenly_spread_in_the_middle_of_a_resize() {
    let dict = filled(0..68);
    assert!(dict.is_resizing());
    let mut rng = fastrand::Rng::with_seed(1);
    let mut counts = [0; 68];
    (0..68_000).for_each(|_| counts[dict.random(&mut rng).unwrap().0.1 as usize] += 1);
    assert!(counts.iter().all(|count| (850..1150).contains(count)), "{counts:?}");
}

#[test]
fn the_seed_decides_the_order() {
    let order = |seed| {
        let mut dict = Dict::new(seed);
        (0..100).for_each(|key| drop(dict.insert(item(key, key))));
        dict.iter().map(|item| item.0.1).collect::<Vec<_>>()
    };
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
}
