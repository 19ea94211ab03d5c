use super::*;
use crate::structures::heap::Meter;
use crate::structures::heap::Samples;

fn text(rng: &mut fastrand::Rng) -> Vec<u8> {
    match rng.u8(..40) {
        0 => vec![b'x'; 9000],
        1..20 => rng.u8(..6).to_string().into_bytes(),
        _ => vec![rng.u8(b'a'..b'd'); [1, 250, 900][rng.usize(..3)]],
    }
}

fn edit(list: &mut Quicklist, model: &mut Vec<Vec<u8>>, rng: &mut fastrand::Rng) {
    let end = if rng.bool() { End::Head } else { End::Tail };
    let (text, index, count) = (text(rng), rng.usize(..model.len().max(1)), rng.usize(..9));
    let face_the_end = |model: &mut Vec<_>| (end == End::Head).then(|| model.reverse());
    match rng.usize(..12 + model.len() / 20) {
        0..6 if !model.is_empty() => {
            list.insert(index, end, &text);
            model.insert(index + end as usize, text);
        }
        0..9 => {
            list.push(end, &text);
            model.insert(model.len() * end as usize, text);
        }
        9..11 if !model.is_empty() => {
            list.replace(index, &text);
            model[index] = text;
        }
        11 => {
            face_the_end(model);
            let found = (0..count).map_while(|_| {
                model.iter().rposition(|other| *other == text).map(|index| model.remove(index))
            });
            assert_eq!(list.remove_equal(end, &text, count), found.count());
            face_the_end(model);
        }
        _ => {
            list.trim(end, count);
            face_the_end(model);
            model.truncate(model.len().saturating_sub(count));
            face_the_end(model);
        }
    }
}

#[test]
fn edits_agree_with_a_vec() {
    let mut rng = fastrand::Rng::with_seed(9);
    for format in [Format::Listpack, Format::Ziplist] {
        for setting in [1, 5, 128, -1] {
            let meter = Meter::started();
            let mut list = Quicklist::new(format, Limit::from_setting(setting));
            let mut model = Vec::new();
            for _ in 0..1000 {
                edit(&mut list, &mut model, &mut rng);
                list.check();
                let elements = || model.iter().map(|text| Element::Bytes(text));
                let index = rng.usize(..model.len() + 2);
                assert!(list.iter().rev().eq(elements().rev()));
                assert!(list.iter_from(index).eq(elements().skip(index)));
                assert_eq!(
                    (list.len(), meter.bytes()),
                    (model.len(), list.heap_bytes(Samples::ALL))
                );
            }
        }
    }
}

#[test]
fn inserting_in_the_middle_leaves_nodes_half_full() {
    let mut rng = fastrand::Rng::with_seed(10);
    let mut list = Quicklist::new(Format::Listpack, Limit::Count(16));
    list.push(End::Tail, b"a");
    for _ in 1..1600 {
        list.insert(rng.usize(..list.len()), End::Head, b"a");
    }
    assert!(list.nodes().len() <= 200, "{}", list.nodes().len());
}
