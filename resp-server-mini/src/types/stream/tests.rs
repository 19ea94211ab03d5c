use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;
use crate::structures::heap::Meter;
use crate::structures::heap::Samples;
use crate::structures::radix::Order;

/// Near others, so that IDs meet, and with a `seq` that is often below that of a node's base.
fn id_near(rng: &mut Rng, id: Id) -> Id {
    Id { ms: id.ms.saturating_sub(rng.u64(..30)), seq: rng.u64(..2) }
}

fn random_fields(rng: &mut Rng) -> Vec<Pair<'static>> {
    const TEXTS: [&[u8]; 6] = [b"a", b"7", b"", b"-300", b"007", &[b'x'; 130]];
    (0..rng.usize(1..3)).map(|_| [TEXTS[rng.usize(..2)], TEXTS[rng.usize(..6)]]).collect()
}

fn check(stream: &Stream, meter: &Meter) {
    stream.check();
    assert_eq!(meter.bytes(), stream.heap_bytes(Samples::ALL));
}

#[test]
fn the_log_agrees_with_a_btree() {
    let mut rng = Rng::with_seed(1);
    let encodings = Encodings {
        stream_node_max_entries: 5,
        stream_node_max_bytes: 400,
        ..Encodings::default()
    };
    let meter = Meter::started();
    let (mut stream, mut model) = (Stream::new(&encodings), BTreeMap::new());
    for _ in 0..1500 {
        let (last, len) = (stream.log.history.last_id, model.len());
        let id = id_near(&mut rng, last);
        match rng.u32(..20) {
            0..12 => {
                let id = Id { ms: last.ms + rng.u64(..2), seq: 0 }.max(last.next().expect("room"));
                let fields = random_fields(&mut rng);
                stream.log.append(id, &fields, &encodings);
                model.insert(id, fields);
            }
            12..19 => assert_eq!(stream.log.delete(id), model.remove(&id).is_some()),
            _ => {
                let (threshold, due) = match (rng.bool(), rng.usize(..40)) {
                    (true, most) => (Threshold::MaxLen(most), len.saturating_sub(most)),
                    (false, _) => (Threshold::MinId(id), model.range(..id).count()),
                };
                let trim = Trim { threshold, is_approximate: rng.bool(), limit: usize::MAX };
                let gone = stream.trim(trim, References::Keep);
                let spared =
                    if trim.is_approximate { encodings.stream_node_max_entries } else { 0 };
                assert!((due.saturating_sub(spared)..=due).contains(&gone));
                (0..gone).for_each(|_| _ = model.pop_first());
            }
        }
        check(&stream, &meter);

        let other = id_near(&mut rng, last);
        let ids = id.min(other)..=id.max(other);
        let found = |order| {
            let entries = stream.log.range(ids.clone(), order);
            entries.map(|it| (it.id, it.fields().map(|text| text.to_vec()).collect::<Vec<_>>()))
        };
        let expected = model.range(ids.clone()).map(|(&id, fields)| {
            (id, fields.as_flattened().iter().map(|text| text.to_vec()).collect::<Vec<_>>())
        });
        assert!(found(Order::Ascending).eq(expected.clone()));
        assert!(found(Order::Descending).eq(expected.rev()));
        assert_eq!(stream.len(), model.len());
    }
}

#[test]
fn pending_entries_agree_with_a_list_in_order_of_assignment() {
    let mut rng = Rng::with_seed(2);
    let meter = Meter::started();
    let mut stream = Stream::new(&Encodings::default());
    stream.add_group(b"g", Progress { last_id: Id::ZERO, entries_read: None });
    let handle = stream.groups.find(b"g").expect("the group");
    let mut model: Vec<(Id, Pending)> = Vec::new();
    for deliveries in 0..1500 {
        let (group, name) = (&mut stream.groups[handle], [rng.u8(..4)]);
        let (id, len) = (id_near(&mut rng, Id { ms: 270, seq: 0 }), model.len());
        let (consumer, _) = group.enrol(&name, 0);
        if rng.u32(..40) == 0 {
            model.retain(|(_, pending)| pending.owner != Some(consumer));
            assert_eq!(group.dismiss(&name), Some(len - model.len()));
        } else {
            model.retain(|&(other, _)| other != id);
            let (owner, delivered_at) = match rng.u32(..8) {
                0 => (None, 0),
                _ => (Some(consumer), rng.i64(0..9)),
            };
            if rng.u32(..4) == 0 {
                assert_eq!(group.acknowledge(id), model.len() < len);
            } else {
                group.assign(id, Pending { owner, delivered_at, deliveries });
                model.push((id, Pending { owner, delivered_at, deliveries }));
            }
        }
        let mut expected = model.clone();
        expected.sort_by_key(|(_, pending)| (pending.owner.is_some(), pending.delivered_at));
        assert!(group.longest_idle().eq(expected.iter().copied()));
        expected.sort_by_key(|&(id, _)| id);
        assert!(group.pending_from(Id::ZERO).eq(expected));
        check(&stream, &meter);
    }
}

#[test]
fn receipts_agree_with_a_list_in_order_of_arrival() {
    let mut rng = Rng::with_seed(3);
    let encodings =
        Encodings { stream_idmp_duration: 2, stream_idmp_max_size: 3, ..Encodings::default() };
    let meter = Meter::started();
    let (mut stream, mut now) = (Stream::new(&encodings), 0);
    let mut model: Vec<(u8, u8, Id)> = Vec::new();
    for seq in 0..1500 {
        now += 100 * rng.u64(..4);
        stream.receipts.expire(now.cast_signed());
        model.retain(|(.., id)| now < id.ms + 2000);

        let (producer, message, id) = (rng.u8(..4), rng.u8(..6), Id { ms: now, seq });
        let known = model.iter().find(|it| (it.0, it.1) == (producer, message)).map(|it| it.2);
        assert_eq!(stream.receipts.get(&[producer], &[message]), known);
        stream.receipts.record(&[producer], &[message], id);
        model.extend(known.is_none().then_some((producer, message, id)));
        let own: Vec<_> = (0..model.len()).filter(|&index| model[index].0 == producer).collect();
        if own.len() > 3 {
            model.remove(own[0]);
        }
        assert_eq!(stream.receipts.len(), model.len());
        check(&stream, &meter);
    }
}
