use std::collections::BTreeMap;

use super::*;
use crate::structures::heap::Meter;
use crate::structures::heap::Samples;

#[test]
fn a_small_hash_is_one_block() {
    let (encodings, meter) = (Encodings::default(), Meter::started());
    let mut hash = Hash::new(&encodings);
    for name in [b"a", b"b", b"c"] {
        hash.set(name, b"value", &encodings);
    }
    // A header and an end of 7 bytes, and 3 + 7 for each field, rounded up.
    assert_eq!((meter.bytes(), align_of::<Hash>()), (40, 1));
}

#[test]
fn fields_and_deadlines_agree_with_a_map() {
    let mut rng = fastrand::Rng::with_seed(12);
    for (hash_max_entries, last_encoding) in [(512, "listpackex"), (12, "hashtable")] {
        let encodings = Encodings { hash_max_entries, ..Encodings::default() };
        let meter = Meter::started();
        let mut hash = Hash::new(&encodings);
        let mut model = BTreeMap::<Vec<u8>, (Vec<u8>, Option<i64>)>::new();
        for now in 1..3000 {
            let name = format!("{}{}", ["", "f"][rng.usize(..2)], rng.u8(..20)).into_bytes();
            match rng.u8(..10) {
                0..5 => {
                    let value = vec![rng.alphanumeric() as u8; rng.usize(..9)];
                    assert_eq!(hash.set(&name, &value, &encodings), !model.contains_key(&name));
                    model.entry(name).or_default().0 = value;
                }
                5 => assert_eq!(hash.remove(&name), model.remove(&name).is_some()),
                6..9 => {
                    let deadline = (rng.u8(..4) > 0).then(|| now / 8 * 8 + 8 * rng.i64(1..9));
                    hash.set_deadline(&name, deadline, &encodings);
                    model.entry(name).and_modify(|field| field.1 = deadline);
                }
                _ => {
                    let before = model.len();
                    model.retain(|_, field| field.1.is_none_or(|deadline| deadline > now));
                    let due = before - model.len();
                    assert_eq!(hash.expire_elements(now, 1).len(), due.min(1));
                    assert_eq!(hash.expire_elements(now, usize::MAX).len(), due.saturating_sub(1));
                }
            }
            hash.check();
            assert_eq!((hash.len(), hash.heap_bytes(Samples::ALL)), (model.len(), meter.bytes()));
            assert_eq!(hash.next_deadline(), model.values().filter_map(|field| field.1).min());
            for (name, (value, deadline)) in &model {
                let found = hash.get(name).unwrap();
                assert_eq!((found.value, found.deadline), (Element::Bytes(value), *deadline));
            }
        }
        assert_eq!(hash.encoding(), last_encoding);
    }
}

#[test]
fn items_that_repeat_a_name_make_no_hash() {
    let items = [Element::Int(1), Element::Bytes(b"1")].map(|name| Item::of_pair([name, name]));
    assert!(Hash::from_items(items, &Encodings::default()).is_none());
}
