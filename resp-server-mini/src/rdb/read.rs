//! Reading a value, in any encoding that Redis or Valkey writes.

use std::borrow::Cow;

use super::error::{Error, Result};
use super::input::{Bytes, Input};
use super::stream::{self, Layout};
use super::{Version, module, tag};
use crate::Compat;
use crate::compat::feature;
use crate::sorting::SortRarely;
use crate::structures::element::Element;
use crate::structures::intset::Intset;
use crate::structures::packed::Format::{self, Listpack, Ziplist};
use crate::structures::packed::Packed;
use crate::types::hash::{Hash, Item};
use crate::types::list::List;
use crate::types::set::Set;
use crate::types::sorted_set::{Scored, SortedSet};
use crate::types::{Collection, Encodings, Entry, NewValue, Stored, number, string};

/// Redis keeps a field's deadline in 48 bits, which last until the year 10889.
const MAX_FIELD_DEADLINE: i64 = (1 << 48) - 1;

/// The value of type `tag` under `key`, with no deadline. An empty collection gives none.
pub(super) fn value(
    input: &mut Input<'_>,
    tag: u8,
    key: &[u8],
    version: Version,
    encodings: &Encodings,
) -> Result<Option<Entry>> {
    if tag == tag::STRING {
        return Ok(Some(Entry::new(key, None, string::encode(&input.string()?))));
    }
    let collection = Reader { start: input.offset(), input, encodings }.collection(tag, version)?;
    Ok(collection.map(|collection| Entry::new(key, None, collection)))
}

fn stored<T: Stored>(collection: T) -> Option<NewValue<'static>> {
    (collection.len() > 0 || !T::VANISHES_WHEN_EMPTY).then(|| collection.into_value())
}

struct Reader<'r, 'a> {
    input: &'r mut Input<'a>,
    encodings: &'r Encodings,
    /// The value's offset.
    start: usize,
}

impl<'a> Reader<'_, 'a> {
    fn error(&self, cause: impl Into<Cow<'static, str>>) -> Error {
        Error::new(self.start, cause)
    }

    fn collection(&mut self, tag: u8, version: Version) -> Result<Option<NewValue<'static>>> {
        let compat = self.encodings.compat;
        let is_valkey = version == Version::VALKEY_9;
        Ok(match tag {
            tag::LIST => stored(self.plain_list()?),
            tag::LIST_ZIPLIST => stored(List::from_nodes([self.ziplist_node()?], self.encodings)),
            tag::LIST_OF_ZIPLISTS => stored(self.list(Self::ziplist_node)?),
            tag::LIST_OF_NODES => stored(self.list(Self::marked_node)?),

            tag::SET => stored(self.plain_set()?),
            tag::SET_INTSET => stored(self.intset()?),
            tag::SET_LISTPACK => stored(self.packed_set()?),

            tag::SORTED_SET => stored(self.plain_sorted_set(binary_score)?),
            tag::SORTED_SET_OF_TEXT => stored(self.plain_sorted_set(text_score)?),
            tag::SORTED_SET_ZIPLIST => stored(self.packed_sorted_set(Ziplist)?),
            tag::SORTED_SET_LISTPACK => stored(self.packed_sorted_set(Listpack)?),

            tag::HASH => stored(self.plain_hash(field)?),
            tag::HASH_ZIPLIST => stored(self.packed_hash(Ziplist)?),
            tag::HASH_LISTPACK => stored(self.packed_hash(Listpack)?),
            tag::VALKEY_HASH_WITH_DEADLINES if is_valkey => {
                stored(self.plain_hash(|input| valkey_field(input, compat))?)
            }
            tag::HASH_WITH_DEADLINES if !is_valkey => {
                let soonest = self.input.time()?;
                stored(self.plain_hash(|input| redis_field(input, soonest))?)
            }
            tag::HASH_LISTPACK_WITH_DEADLINES if !is_valkey => stored(self.packed_triples()?),

            tag::STREAM | tag::STREAM_WITH_HISTORY | tag::STREAM_WITH_ACTIVITY => {
                stored(stream::read(self.input, Layout(tag), self.encodings)?)
            }
            tag::STREAM_WITH_RECEIPTS | tag::STREAM_WITH_RELEASES if !is_valkey => {
                stored(stream::read(self.input, Layout(tag), self.encodings)?)
            }

            tag::MODULE => module::read(self.input, compat)?,
            #[cfg(feature = "arrays")]
            tag::ARRAY if !is_valkey && compat.has(feature::ARRAYS) => {
                stored(super::array::read(self.input, self.encodings)?)
            }
            tag::ARRAY if !is_valkey => return Err(self.error("the array type is not supported")),
            _ => return Err(self.error(format!("value type {tag} is not supported"))),
        })
    }

    fn list(&mut self, node: fn(&mut Self) -> Result<Packed>) -> Result<List> {
        let count = self.input.number()?;
        let nodes = (0..count).map(|_| node(self)).collect::<Result<Vec<_>>>()?;
        Ok(List::from_nodes(nodes, self.encodings))
    }

    fn ziplist_node(&mut self) -> Result<Packed> {
        self.input.packed(Ziplist)
    }

    fn marked_node(&mut self) -> Result<Packed> {
        match self.input.number()? {
            tag::PACKED_NODE => self.input.packed(Listpack),
            tag::PLAIN_NODE => {
                Ok(Packed::from_elements(Listpack, [Element::Bytes(&self.input.string()?)]))
            }
            _ => Err(self.input.error("a list's node is neither plain nor packed")),
        }
    }

    fn plain_list(&mut self) -> Result<List> {
        let elements = self.input.list(Input::string)?;
        Ok(List::from_elements(elements.iter().map(|text| Element::Bytes(text)), self.encodings))
    }

    fn plain_set(&mut self) -> Result<Set> {
        let members = self.input.list(Input::string)?;
        self.set(Set::new(self.encodings), members.iter().map(|text| Element::Bytes(text)))
    }

    fn intset(&mut self) -> Result<Set> {
        let ints = Intset::from_bytes(&self.input.string()?).map_err(|cause| self.error(cause))?;
        if ints.len() <= self.encodings.set_max_intset_entries {
            return Ok(Set::Ints(ints));
        }
        self.set(Set::new(self.encodings), ints.iter().map(Element::Int))
    }

    fn packed_set(&mut self) -> Result<Set> {
        let members = self.input.packed(Listpack)?;
        // As in Redis, it does not go back to being an intset.
        let empty = Set::expecting(Element::Bytes(b""), members.len(), self.encodings);
        self.set(empty, members.iter())
    }

    fn set<'e>(&self, mut set: Set, mut members: impl Iterator<Item = Element<'e>>) -> Result<Set> {
        let are_distinct = members.all(|member| set.insert(member, self.encodings));
        are_distinct.then_some(set).ok_or_else(|| self.error("a set has a member twice"))
    }

    fn plain_sorted_set(&mut self, score: fn(&mut Input<'_>) -> Result<f64>) -> Result<SortedSet> {
        let scored = self.input.list(|input| Ok((input.string()?, score(input)?)))?;
        self.sorted_set(scored.iter().map(|(text, score)| (Element::Bytes(text), *score)).collect())
    }

    fn packed_sorted_set(&mut self, format: Format) -> Result<SortedSet> {
        let pairs = self.groups(format, 2)?;
        let scored = pairs.iter().groups().map(|[member, score]| match score {
            Element::Int(int) => (member, int as f64),
            Element::Bytes(text) => (member, parse_score(text)),
        });
        self.sorted_set(scored.collect())
    }

    fn sorted_set(&self, scored: Vec<Scored<'_>>) -> Result<SortedSet> {
        if scored.iter().any(|(_, score)| score.is_nan()) {
            return Err(self.error("a sorted set has a score that is not a number"));
        }
        let count = scored.len();
        // A skiplist counts a member once, and a packed set is small.
        let set = SortedSet::from_scored(scored, self.encodings);
        let repeats = matches!(&set, SortedSet::Packed(pairs) if has_repeats(pairs, 2));
        if repeats || set.len() != count {
            return Err(self.error("a sorted set has a member twice"));
        }
        Ok(set)
    }

    fn plain_hash(
        &mut self,
        read: impl FnMut(&mut Input<'a>) -> Result<Field<'a>>,
    ) -> Result<Hash> {
        let fields = self.input.list(read)?;
        self.hash(fields.iter().map(|(name, value, deadline)| Item {
            name: Element::Bytes(name),
            value: Element::Bytes(value),
            deadline: *deadline,
        }))
    }

    fn packed_hash(&mut self, format: Format) -> Result<Hash> {
        let pairs = self.groups(format, 2)?;
        if self.stays_packed(&pairs, 2) {
            return Ok(Hash::Pairs(pairs.into_format(self.encodings.format())));
        }
        self.hash(pairs.iter().groups().map(Item::of_pair))
    }

    fn packed_triples(&mut self) -> Result<Hash> {
        // The triples themselves say which deadline is the soonest.
        self.input.time()?;
        let triples = self.groups(Listpack, 3)?;
        let is_deadline = |element| matches!(element, Element::Int(0..=MAX_FIELD_DEADLINE));
        let items = || triples.iter().groups().map(Item::of_triple);
        if !triples.iter().skip(2).step_by(3).all(is_deadline)
            || !items().is_sorted_by_key(|item| item.deadline.unwrap_or(i64::MAX))
        {
            return Err(self.error("a hash's deadlines are out of range or out of order"));
        }
        if self.encodings.compat.has(feature::PACKED_FIELD_EXPIRY) && self.stays_packed(&triples, 3)
        {
            return Ok(Hash::Triples(triples));
        }
        self.hash(items())
    }

    /// Whether a hash is valid and small enough to be kept as it came.
    fn stays_packed(&self, hash: &Packed, stride: usize) -> bool {
        hash.len() / stride <= self.encodings.hash_max_entries
            && hash.can_grow(0)
            && !has_repeats(hash, stride)
    }

    fn hash<'e>(&self, items: impl Iterator<Item = Item<'e>>) -> Result<Hash> {
        match Hash::from_items(items, self.encodings) {
            Some(hash)
                if hash.next_deadline().is_some()
                    && !self.encodings.compat.has(feature::FIELD_EXPIRY) =>
            {
                Err(self.error("a hash's fields have deadlines, which Redis lacks before 7.4"))
            }
            hash => hash.ok_or_else(|| self.error("a hash has a field twice")),
        }
    }

    /// Packed elements that come `stride` at a time.
    fn groups(&mut self, format: Format, stride: usize) -> Result<Packed> {
        let packed = self.input.packed(format)?;
        self.input.require(packed.len() % stride == 0, "a packed value lacks an element")?;
        Ok(packed)
    }
}

/// Whether two of the groups of `stride` elements start with the same one.
fn has_repeats(packed: &Packed, stride: usize) -> bool {
    let mut names: Vec<_> = packed.iter().step_by(stride).map(Element::text).collect();
    names.order_by(|left, right| (**left).cmp(right));
    names.windows(2).any(|pair| *pair[0] == *pair[1])
}

fn parse_score(text: &[u8]) -> f64 {
    number::parse_double(text).unwrap_or(f64::NAN)
}

fn text_score(input: &mut Input<'_>) -> Result<f64> {
    input.score_text().map(parse_score)
}

fn binary_score(input: &mut Input<'_>) -> Result<f64> {
    input.array().map(f64::from_le_bytes)
}

/// A hash field's name, value and deadline.
type Field<'a> = (Bytes<'a>, Bytes<'a>, Option<i64>);

fn field<'a>(input: &mut Input<'a>) -> Result<Field<'a>> {
    Ok((input.string()?, input.string()?, None))
}

fn redis_field<'a>(input: &mut Input<'a>, soonest: i64) -> Result<Field<'a>> {
    let deadline =
        input.number()?.checked_sub(1).map(|after| soonest.saturating_add_unsigned(after));
    let is_valid = deadline.is_none_or(|deadline| (0..=MAX_FIELD_DEADLINE).contains(&deadline));
    input.require(is_valid, "a field's deadline is out of range")?;
    Ok((input.string()?, input.string()?, deadline.filter(|&deadline| deadline > 0)))
}

fn valkey_field<'a>(input: &mut Input<'a>, compat: Compat) -> Result<Field<'a>> {
    let (name, value, deadline) = (input.string()?, input.string()?, input.time()?);
    input.require(deadline >= -1, "a field's deadline is out of range")?;
    let last =
        if compat.has(feature::VALKEY_FIELD_COMMANDS) { i64::MAX } else { MAX_FIELD_DEADLINE };
    Ok((name, value, (deadline != -1).then(|| deadline.clamp(1, last))))
}
