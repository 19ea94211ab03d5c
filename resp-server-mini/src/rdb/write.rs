//! Writing a value in the encoding that it has. A packed one goes out as it lies in memory.

use super::output::Output;
use super::stream::{self, Layout};
use super::tag;
use crate::Compat;
use crate::compat::feature;
use crate::structures::element::Element;
use crate::structures::entry::Payload;
use crate::structures::packed::{Format, Packed};
use crate::types::hash::Hash;
use crate::types::list::List;
use crate::types::set::Set;
use crate::types::sorted_set::SortedSet;
use crate::types::{Collection, Entry, Value};

/// Writes the value's type, then `key` if there is one, then the value.
pub(super) fn value(output: &mut Output, entry: &Entry, key: Option<&[u8]>, compat: Compat) {
    let header = Header { output, key };
    match entry.payload() {
        Payload::Int(int) => header.of(tag::STRING).element(Element::Int(int)),
        Payload::Text(text) => header.of(tag::STRING).string(text),
        Payload::Object(Value::Raw(string)) => header.of(tag::STRING).string(string),
        Payload::Object(Value::List(value)) => list(header, value, compat),
        Payload::Object(Value::Hash(value)) => hash(header, value, compat),
        Payload::Object(Value::Set(value)) => set(header, value),
        Payload::Object(Value::SortedSet(value)) => sorted_set(header, value),
        Payload::Object(Value::Stream(value)) => {
            let layout = Layout::written_by(compat);
            stream::write(header.of(layout.0), value, layout);
        }
        #[cfg(feature = "arrays")]
        Payload::Object(Value::Array(value)) => super::array::write(header.of(tag::ARRAY), value),
        #[cfg(feature = "bloom")]
        Payload::Object(Value::Bloom(value)) => {
            super::module::bloom::write(header.of(tag::MODULE), value)
        }
        #[cfg(feature = "json")]
        Payload::Object(Value::Json(value)) => {
            super::module::json::write(header.of(tag::MODULE), value)
        }
        #[cfg(feature = "vector-sets")]
        Payload::Object(Value::VectorSet(value)) => {
            super::module::vector_set::write(header.of(tag::MODULE), value)
        }
    }
}

pub(super) fn library(output: &mut Output, code: &[u8]) {
    output.byte(tag::LIBRARY);
    output.string(code);
}

/// What goes ahead of a value, waiting for its type.
struct Header<'a, 'sink> {
    output: &'a mut Output<'sink>,
    key: Option<&'a [u8]>,
}

impl<'a, 'sink> Header<'a, 'sink> {
    fn of(self, tag: u8) -> &'a mut Output<'sink> {
        self.output.byte(tag);
        self.key.into_iter().for_each(|key| self.output.string(key));
        self.output
    }

    fn packed(self, packed: &Packed, listpack_tag: u8, ziplist_tag: u8) {
        let tag = if packed.format() == Format::Listpack { listpack_tag } else { ziplist_tag };
        self.of(tag).string(packed.as_bytes());
    }
}

fn list(header: Header<'_, '_>, list: &List, compat: Compat) {
    let tag =
        if compat.has(feature::LISTPACKS) { tag::LIST_OF_NODES } else { tag::LIST_OF_ZIPLISTS };
    let output = header.of(tag);
    output.count(list.nodes().count());
    for node in list.nodes() {
        if tag == tag::LIST_OF_NODES {
            output.number(tag::PACKED_NODE);
        }
        output.string(node.as_bytes());
    }
}

fn hash(header: Header<'_, '_>, hash: &Hash, compat: Compat) {
    let soonest = hash.next_deadline();
    match hash {
        Hash::Pairs(pairs) => header.packed(pairs, tag::HASH_LISTPACK, tag::HASH_ZIPLIST),
        _ if soonest.is_some() && compat.has(feature::VALKEY) => {
            let output = header.of(tag::VALKEY_HASH_WITH_DEADLINES);
            output.count(hash.len());
            for item in hash.iter() {
                output.element(item.name);
                output.element(item.value);
                output.time(item.deadline.unwrap_or(-1));
            }
        }
        Hash::Triples(triples) if compat.has(feature::PACKED_FIELD_EXPIRY) => {
            let output = header.of(tag::HASH_LISTPACK_WITH_DEADLINES);
            output.time(soonest.unwrap_or(0));
            output.string(triples.as_bytes());
        }
        _ => {
            let output = header.of(soonest.map_or(tag::HASH, |_| tag::HASH_WITH_DEADLINES));
            soonest.into_iter().for_each(|soonest| output.time(soonest));
            output.count(hash.len());
            for item in hash.iter() {
                if let Some(soonest) = soonest {
                    output.number(item.deadline.map_or(0, |own| own.abs_diff(soonest) + 1));
                }
                output.element(item.name);
                output.element(item.value);
            }
        }
    }
}

fn set(header: Header<'_, '_>, set: &Set) {
    match set {
        Set::Ints(ints) => header.of(tag::SET_INTSET).string(ints.as_bytes()),
        Set::Packed(members) => header.of(tag::SET_LISTPACK).string(members.as_bytes()),
        Set::Table(_) => {
            let output = header.of(tag::SET);
            output.count(set.len());
            set.iter().for_each(|member| output.element(member));
        }
    }
}

fn sorted_set(header: Header<'_, '_>, set: &SortedSet) {
    if let SortedSet::Packed(pairs) = set {
        return header.packed(pairs, tag::SORTED_SET_LISTPACK, tag::SORTED_SET_ZIPLIST);
    }
    let output = header.of(tag::SORTED_SET);
    output.count(set.len());
    // From the highest down, so that whoever reads it adds each member at a skiplist's head.
    for (member, score) in set.range(0..set.len(), true) {
        output.element(member);
        output.raw(&score.to_le_bytes());
    }
}
