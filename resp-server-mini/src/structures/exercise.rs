//! Drives each structure that uses `unsafe` beside a plain model, as a fuzzer's bytes direct.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::ptr::NonNull;
use std::slice;

use fastrand::Rng;

use super::blob::Blob;
use super::dict::{Dict, Keyed};
use super::entry::{Entry, MAX_TEXT, Payload};
use super::heap::Samples;
use super::heap::{Boxed, Meter};
use super::linked_list::{End, LinkedList};
use super::member::Member;
use super::sds::Sds;
use super::skiplist::Skiplist;
use super::slab;

/// The first byte picks a structure, and the rest are operations on it. Panics if the structure
/// leaves its model, breaks an invariant, or miscounts its memory.
pub fn exercise_structures(input: &[u8]) {
    let exercises = [sds, blob, entry, linked_list, dict, skiplist, slab];
    let (mut choices, mut meter) = (Choices(input), Meter::default());
    meter.start();
    exercises[choices.below(exercises.len())](&mut choices, &meter);
    assert_eq!(meter.bytes(), 0, "what was dropped is still counted");
}

struct Choices<'a>(&'a [u8]);

impl Choices<'_> {
    /// One of `count` operations, until the bytes run out.
    fn operation(&mut self, count: u8) -> Option<u8> {
        self.0.split_off_first().map(|byte| byte % count)
    }

    fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or_default()
    }

    fn below(&mut self, end: usize) -> usize {
        let high = if end > 256 { self.byte() } else { 0 };
        usize::from(u16::from_be_bytes([high, self.byte()])) % end
    }

    fn range(&mut self, len: usize) -> Range<usize> {
        let start = self.below(len + 1);
        start..start + self.below(len - start + 1)
    }

    fn end(&mut self) -> End {
        [End::Head, End::Tail][self.below(2)]
    }

    /// Short, or on either side of 255 bytes, where a length needs a second byte.
    fn text(&mut self) -> Vec<u8> {
        let (len, fill) = (usize::from(self.byte()), self.byte());
        vec![fill; if len < 200 { len % 50 } else { len + 28 }]
    }

    /// Up to 64 neighbouring names, so that a few bytes can fill or empty a table.
    fn names(&mut self) -> impl Iterator<Item = Vec<u8>> + use<> {
        let (first, count) = (self.below(256) * 2, self.below(64));
        (first..=first + count).map(|n| format!("{n:0$}", [0, 7, 254, 255, 3][n % 5]).into_bytes())
    }
}

fn sds(choices: &mut Choices, meter: &Meter) {
    let (mut sds, mut model) = (Sds::with_capacity(choices.below(300)), Vec::new());
    while let Some(operation) = choices.operation(4) {
        match operation {
            0 => {
                let text = choices.text();
                sds.extend(&text);
                model.extend(text);
            }
            1 => {
                let len = choices.below(5000);
                sds.resize(len);
                model.resize(len, 0);
            }
            2 => {
                let (range, fill) = (choices.range(model.len()), choices.byte());
                sds[range.clone()].fill(fill);
                model[range].fill(fill);
            }
            _ => sds = sds.clone(),
        }
        assert_eq!((&sds[..], meter.bytes()), (&model[..], sds.heap_bytes()));
    }
}

fn blob(choices: &mut Choices, meter: &Meter) {
    let (mut blob, mut model) = (Blob::new(b""), Vec::new());
    while let Some(operation) = choices.operation(4) {
        let range = choices.range(model.len());
        let in_blob = range.start + Blob::PREFIX..range.end + Blob::PREFIX;
        match operation {
            0 => blob = blob.clone(),
            1 => {
                blob.slice_mut(in_blob).reverse();
                model[range].reverse();
            }
            _ => {
                let (first, second) = (choices.text(), choices.text());
                blob.splice(in_blob, &[&first, &second]);
                model.splice(range, [first, second].concat());
            }
        }
        assert_eq!(&blob.as_bytes()[Blob::PREFIX..], model);
        assert_eq!(meter.bytes(), blob.heap_bytes());
    }
}

fn entry(choices: &mut Choices, meter: &Meter) {
    let (mut key, mut deadline, mut access) = (choices.text(), None, 0);
    let (texts, mut model) = ([b't'; MAX_TEXT], Payload::Int(0));
    let mut entry = Entry::<Boxed<u64>>::new(&key, deadline, Payload::Int(0));
    entry.set_access(access);
    while let Some(operation) = choices.operation(6) {
        let number = i64::from(choices.byte().cast_signed()) << choices.below(64);
        match operation {
            0 => {
                key = choices.text();
                entry = entry.renamed(&key);
            }
            1 => {
                deadline = (number > 0).then_some(number);
                entry.set_deadline(deadline);
            }
            2 => {
                access = choices.byte().into();
                entry.set_access(access);
            }
            _ => {
                let (text, object) = (&texts[..choices.below(MAX_TEXT + 1)], number.unsigned_abs());
                let payload;
                (model, payload) = match operation {
                    3 => (Payload::Int(number), Payload::Int(number)),
                    4 => (Payload::Text(text), Payload::Text(text)),
                    _ => (Payload::Object(object), Payload::Object(Boxed::new(object))),
                };
                deadline = (number > 0).then_some(number);
                entry.replace(deadline, payload);
            }
        }
        let (found, boxed) = match entry.payload() {
            Payload::Int(int) => (Payload::Int(int), 0),
            Payload::Text(text) => (Payload::Text(text), 0),
            Payload::Object(object) => (Payload::Object(**object), Boxed::<u64>::FOOTPRINT),
        };
        assert_eq!((entry.key(), entry.deadline(), found), (&key[..], deadline, model));
        assert_eq!((entry.access(), meter.bytes()), (access, entry.heap_bytes() + boxed));
    }
}

fn linked_list(choices: &mut Choices, meter: &Meter) {
    let (mut list, mut model) = (LinkedList::new(), VecDeque::new());
    while let Some(operation) = choices.operation(6) {
        let (end, value, steps) = (choices.end(), choices.byte(), choices.below(model.len() + 1));
        let mut cursor = list.cursor(End::Head);
        (0..steps).for_each(|_| cursor.step(End::Tail));
        match operation {
            0 | 1 => {
                cursor.insert(end, Boxed::new(value));
                // A step for each node leads outside the list, whose neighbours are the two ends.
                model.insert((steps + end as usize) % (model.len() + 1), value);
            }
            2 => assert_eq!(cursor.remove(end).map(|value| *value), model.remove(steps)),
            3 => {
                list.push(end, Boxed::new(value));
                model.insert(model.len() * end as usize, value);
            }
            4 => {
                let popped = if end == End::Head { model.pop_front() } else { model.pop_back() };
                assert_eq!(list.pop(end).map(|value| *value), popped);
            }
            _ => list = list.clone(),
        }
        assert!(list.iter().map(|value| &**value).eq(&model));
        assert!(list.iter().rev().map(|value| &**value).eq(model.iter().rev()));
        assert_eq!(meter.bytes(), list.heap_bytes() + Boxed::<u8>::FOOTPRINT * model.len());
    }
}

fn dict(choices: &mut Choices, meter: &Meter) {
    let seed = choices.byte().into();
    let (mut dict, mut model) = (Dict::with_capacity(seed, choices.below(100)), BTreeSet::new());
    while let Some(operation) = choices.operation(7) {
        match operation {
            0 | 1 => choices.names().for_each(|name| {
                assert_eq!(dict.insert(Member::new(&name)).is_none(), model.insert(name));
            }),
            2 | 3 => choices.names().for_each(|name| {
                assert_eq!(dict.remove(&name).is_some(), model.remove(&name));
            }),
            4 => dict.rehash_step(),
            5 => dict = dict.clone(),
            _ => {
                let (mut seen, mut cursor) = (BTreeSet::new(), None);
                while cursor != Some(0) {
                    let visit = |member: &Member| _ = seen.insert(member.key().to_vec());
                    cursor = Some(dict.scan(cursor.unwrap_or(0), visit));
                    dict.rehash_step();
                }
                assert_eq!(seen, model);
            }
        }
        dict.check();
        let drawn = dict.random(&mut Rng::with_seed(choices.byte().into()));
        assert!(drawn.map_or(model.is_empty(), |member| model.contains(member.key())));
        let members: usize = dict.iter().map(Member::heap_bytes).sum();
        assert_eq!(
            (dict.len(), meter.bytes()),
            (model.len(), dict.heap_bytes(Samples::ALL) + members)
        );
    }
}

fn skiplist(choices: &mut Choices, meter: &Meter) {
    let mut list = Skiplist::new(choices.byte().into());
    let mut model: Vec<(f64, Vec<u8>)> = Vec::new();
    while let Some(operation) = choices.operation(5) {
        let score = match choices.byte().cast_signed() {
            i8::MIN => f64::NEG_INFINITY,
            i8::MAX => f64::INFINITY,
            score => f64::from(score % 8),
        };
        match operation {
            0 => list = list.clone(),
            1 => {
                let ranks = choices.range(model.len());
                list.remove_range(ranks.clone());
                model.drain(ranks);
            }
            _ => choices.names().take(16).for_each(|name| {
                let rank = model.iter().position(|(_, other)| *other == name);
                let old = rank.map(|rank| model.remove(rank).0);
                assert_eq!(list.rank(&name), rank.zip(old));
                if operation == 2 {
                    assert_eq!(list.remove(&name), old.is_some());
                } else {
                    list.update(&name, |seen| (seen == old).then_some(score));
                    let item = (score, name);
                    model.insert(model.partition_point(|other| *other < item), item);
                }
            }),
        }
        list.check();
        let ranks = choices.range(model.len());
        let expected = || model[ranks.clone()].iter().map(|(score, name)| (&name[..], *score));
        assert!(list.range(ranks.clone(), false).eq(expected()));
        assert!(list.range(ranks.clone(), true).eq(expected().rev()));
        let below = model.partition_point(|(other, _)| *other < score);
        assert_eq!(list.count_while(|_, other| other < score), below);
        assert_eq!((list.len(), meter.bytes()), (model.len(), list.heap_bytes(Samples::ALL)));
    }
}

/// Under a fuzzer the other structures bypass the slab, so that a sanitizer sees each of their
/// blocks. Here it sees the slab's segments, and the blocks' contents show any overlap.
fn slab(choices: &mut Choices, _: &Meter) {
    const MAX_HELD: usize = 5000;
    let give_back = |(block, size, fill): (NonNull<u8>, usize, u8)| {
        // SAFETY: the block was taken with this size and filled, and has left `held`.
        unsafe {
            assert!(
                slice::from_raw_parts(block.as_ptr(), size) == &[fill; slab::MAX_BLOCK][..size]
            );
            slab::give_back(block, size);
        }
    };
    let mut held = Vec::new();
    while let Some(operation) = choices.operation(3) {
        if operation == 0 || held.len() > MAX_HELD {
            let range = choices.range(held.len());
            held.drain(range).for_each(give_back);
            continue;
        }
        let size = slab::STEP * (1 + choices.below(slab::MAX_BLOCK / slab::STEP));
        for fill in 0..=choices.byte() {
            let block = slab::take(size);
            // SAFETY: the block has `size` bytes.
            unsafe { block.write_bytes(fill, size) };
            held.push((block, size, fill));
        }
    }
    held.into_iter().for_each(give_back);
}
