use std::collections::BTreeSet;

use super::*;
use crate::Compat;
use crate::structures::heap::Meter;
use crate::structures::heap::Samples;

#[test]
fn it_agrees_with_a_set_through_every_encoding() {
    for (compat, expected) in [
        (Compat::Redis8_8, &["hashtable", "intset", "listpack"][..]),
        (Compat::Redis6_2, &["hashtable", "intset"]),
    ] {
        let limits = Encodings { set_max_intset_entries: 20, ..Encodings::default() };
        let encodings = Encodings { compat, set_max_entries: 12, ..limits };
        let mut seen = BTreeSet::new();
        for seed in 0..40 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let meter = Meter::started();
            let (mut set, mut model) = (Set::new(&encodings), BTreeSet::new());
            for _ in 0..80 {
                let text =
                    format!("{}{}", if rng.u8(..20) == 0 { "0" } else { "" }, rng.i8(-20..20));
                let member = Element::Bytes(text.as_bytes());
                assert_eq!(set.contains(member), model.contains(text.as_bytes()));
                match rng.u8(..30) {
                    0 if model.len() > 1 => {
                        let count = rng.usize(1..model.len());
                        let staying = model.len() - count;
                        set.pop_random(count, &mut rng, &encodings, |popped| {
                            assert!(model.remove(&popped.to_vec()));
                        });
                        assert_eq!(set.len(), staying);
                    }
                    ..8 => assert_eq!(set.remove(member), model.remove(text.as_bytes())),
                    _ => assert_eq!(set.insert(member, &encodings), model.insert(member.to_vec())),
                }
                set.check();
                assert_eq!(set.iter().map(Element::to_vec).collect::<BTreeSet<_>>(), model);
                assert_eq!((set.len(), set.heap_bytes(Samples::ALL)), (model.len(), meter.bytes()));
                seen.insert(set.encoding());
            }
        }
        assert_eq!(Vec::from_iter(seen), expected);
    }
}
