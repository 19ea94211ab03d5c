use super::*;
use crate::Compat;
use crate::compat::feature;
use crate::structures::heap::Meter;
use crate::structures::heap::Samples;
use crate::structures::packed::Format;

#[test]
fn a_list_is_packed_again_at_half_a_node() {
    let encodings = Encodings { list_max_size: 4, ..Encodings::default() };
    let meter = Meter::started();
    let mut list = List::new(&encodings);
    let mut seen = Vec::new();
    for step in 0..9 {
        if step < 5 {
            list.push(End::Tail, [&b"a"[..]].into_iter(), &encodings);
        } else {
            list.trim(End::Tail, 1, &encodings);
        }
        list.check();
        assert_eq!(meter.bytes(), list.heap_bytes(Samples::ALL));
        seen.push(&list.encoding()[..1]);
    }
    assert_eq!(seen.concat(), "llllqqqll");
}

#[test]
fn nodes_from_a_snapshot_take_the_servers_format_and_size() {
    let modes = [(Compat::Redis8_8, Format::Listpack), (Compat::Redis6_2, Format::Ziplist)];
    for (compat, format) in modes {
        let encodings = Encodings { compat, list_max_size: 4, ..Encodings::default() };
        let nodes = [(Format::Ziplist, 0..3), (Format::Listpack, 3..3), (Format::Listpack, 3..20)]
            .map(|(format, ints)| Packed::from_elements(format, ints.map(Element::Int)));
        let list = List::from_nodes(nodes, &encodings);
        assert!(list.iter(End::Head).eq((0..20).map(Element::Int)));
        assert!(list.nodes().all(|node| node.format() == format && node.len() <= 4));
    }
}

#[test]
fn it_agrees_with_a_vec_through_every_encoding() {
    let mut rng = fastrand::Rng::with_seed(14);
    for compat in [Compat::Redis8_8, Compat::Redis6_2] {
        let encodings = Encodings { compat, list_max_size: 6, ..Encodings::default() };
        let meter = Meter::started();
        let (mut list, mut model) = (List::new(&encodings), Vec::<&[u8]>::new());
        let mut conversions = 0;
        for _ in 0..3000 {
            let [text, pivot] = [(); 2].map(|()| ["1", "01", "a", ""][rng.usize(..4)].as_bytes());
            let first = model.iter().position(|&other| other == pivot);
            let (encoding, len) = (list.encoding(), model.len());
            match rng.u8(..8) {
                0..3 => {
                    list.push(End::Tail, [text].into_iter(), &encodings);
                    model.push(text);
                }
                3 => {
                    assert_eq!(list.insert(End::Head, pivot, text, &encodings), first.is_some());
                    first.inspect(|&index| model.insert(index, text));
                }
                4 if len > 0 => {
                    list.make_room([text], &encodings);
                    list.replace(len / 2, text, &encodings);
                    model[len / 2] = text;
                }
                5 => {
                    let removed = list.remove_equal(End::Head, pivot, 1, &encodings);
                    assert_eq!(removed, first.map(|index| model.remove(index)).iter().len());
                }
                _ => {
                    list.trim(End::Head, 2, &encodings);
                    model.drain(..len.min(2));
                }
            }
            list.check();
            assert!(list.iter(End::Head).eq(model.iter().map(|text| Element::Bytes(text))));
            assert_eq!((list.len(), meter.bytes()), (model.len(), list.heap_bytes(Samples::ALL)));
            conversions += usize::from(list.encoding() != encoding);
        }
        assert_eq!(conversions > 0, compat.has(feature::LISTPACKS));
    }
}
