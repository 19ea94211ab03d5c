//! The hash, in three encodings. It moves down this list and never back:
//!
//! - `listpack` or `ziplist`: name, value, name, value, in order of arrival.
//! - `listpackex`, once a deadline is asked for: name, value, deadline, with the soonest first and
//!   those without one, marked 0, last.
//! - `hashtable`, past `hash-max-listpack-entries` or `-value`: a [`Table`].

mod table;
#[cfg(test)]
mod tests;

use either::Either;

use self::table::Table;
use super::{Collection, Encodings};
use crate::compat::feature;
use crate::structures::dict::Keyed;
use crate::structures::element::Element;
use crate::structures::field::Field;
use crate::structures::heap::Boxed;
use crate::structures::heap::Samples;
use crate::structures::packed::Packed;

const NO_DEADLINE: Element<'_> = Element::Int(0);

#[derive(Clone, Debug)]
pub(crate) enum Hash {
    Pairs(Packed),
    Triples(Packed),
    Table(Boxed<Table>),
}

/// One field, whatever the encoding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Item<'a> {
    pub(crate) name: Element<'a>,
    pub(crate) value: Element<'a>,
    /// In Unix milliseconds, above 0.
    pub(crate) deadline: Option<i64>,
}

/// A field that is out of its hash for a while.
pub(crate) struct TakenField {
    name: Vec<u8>,
    value: Vec<u8>,
    deadline: i64,
}

impl<'a> Item<'a> {
    #[inline]
    pub(crate) fn of_pair([name, value]: [Element<'a>; 2]) -> Self {
        Self { name, value, deadline: None }
    }

    #[inline]
    pub(crate) fn of_triple([name, value, deadline]: [Element<'a>; 3]) -> Self {
        Self { name, value, deadline: deadline.as_int().filter(|&deadline| deadline != 0) }
    }

    #[inline]
    fn of_field(field: &'a Field) -> Self {
        let (name, value) = (Element::Bytes(field.key()), Element::Bytes(field.value()));
        Self { name, value, deadline: field.deadline() }
    }
}

impl Hash {
    /// A hash of `items`, in the encoding that they call for, unless a name comes twice.
    pub(crate) fn from_items<'a>(
        items: impl IntoIterator<Item = Item<'a>>,
        encodings: &Encodings,
    ) -> Option<Self> {
        let mut hash = Self::new(encodings);
        for Item { name, value, deadline } in items {
            let (name, value) = (name.text(), value.text());
            hash.make_room([&*name, &*value], encodings);
            hash.set(&name, &value, encodings).then_some(())?;
            if deadline.is_some() {
                hash.set_deadline(&name, deadline, encodings);
            }
        }
        Some(hash)
    }

    #[inline]
    pub(crate) fn get(&self, name: &[u8]) -> Option<Item<'_>> {
        match self {
            Self::Pairs(packed) => {
                packed.iter_from(packed.find(name, 2)?).groups().next().map(Item::of_pair)
            }
            Self::Triples(packed) => {
                packed.iter_from(packed.find(name, 3)?).groups().next().map(Item::of_triple)
            }
            Self::Table(table) => table.fields().get(name).map(Item::of_field),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Item<'_>> {
        match self {
            Self::Pairs(packed) => Either::Left(packed.iter().groups().map(Item::of_pair)),
            Self::Triples(packed) => {
                Either::Right(Either::Left(packed.iter().groups().map(Item::of_triple)))
            }
            Self::Table(table) => {
                Either::Right(Either::Right(table.fields().iter().map(Item::of_field)))
            }
        }
    }

    /// Visits some fields and gives the next cursor. A packed hash is visited whole.
    pub(crate) fn scan<'a>(&'a self, cursor: u64, mut visit: impl FnMut(Item<'a>)) -> u64 {
        if let Self::Table(table) = self {
            return table.fields().scan(cursor, |field| visit(Item::of_field(field)));
        }
        self.iter().for_each(visit);
        0
    }

    /// O(1) for a table, and O(len) for a packed hash.
    pub(crate) fn random(&self, rng: &mut fastrand::Rng) -> Option<Item<'_>> {
        match self {
            Self::Table(table) => table.fields().random(rng).map(Item::of_field),
            _ => self.iter().nth(rng.usize(..self.len().max(1))),
        }
    }

    /// Becomes a table if names and values, given in turn, are too many or too long to be packed.
    #[inline]
    pub(crate) fn make_room<'a>(
        &mut self,
        texts: impl IntoIterator<Item = &'a [u8]>,
        encodings: &Encodings,
    ) {
        let (Self::Pairs(packed) | Self::Triples(packed)) = self else { return };
        let (count, bytes, longest) = texts.into_iter().fold((0, 0, 0), |sums, text| {
            (sums.0 + 1, sums.1 + text.len(), text.len().max(sums.2))
        });
        let are_many =
            count / 2 > encodings.hash_max_entries && encodings.compat.has(feature::LISTPACKS);
        if are_many || longest > encodings.hash_max_value || !packed.can_grow(bytes) {
            self.become_table(encodings);
        }
    }

    /// Says whether the field is new. One that is not keeps its deadline. Call
    /// [`Self::make_room`] first.
    #[inline]
    pub(crate) fn set(&mut self, name: &[u8], value: &[u8], encodings: &Encodings) -> bool {
        let (packed, stride) = match self {
            Self::Pairs(packed) => (packed, 2),
            Self::Triples(packed) => (packed, 3),
            Self::Table(table) => return table.set(name, value),
        };
        let found = packed.find(name, stride);
        let new = [Element::Bytes(name), Element::Bytes(value), NO_DEADLINE];
        match found {
            Some(at) => packed.replace(packed.skip(at, 1), new[1]),
            None => packed.extend(new.into_iter().take(stride)),
        }
        if self.len() > encodings.hash_max_entries {
            self.become_table(encodings);
        }
        found.is_none()
    }

    pub(crate) fn remove(&mut self, name: &[u8]) -> bool {
        let (packed, stride) = match self {
            Self::Pairs(packed) => (packed, 2),
            Self::Triples(packed) => (packed, 3),
            Self::Table(table) => return table.remove(name),
        };
        packed.find(name, stride).map(|at| packed.remove(at, stride)).is_some()
    }

    /// Takes the packed encoding that has room for deadlines, if the profile has that.
    pub(crate) fn allow_deadlines(&mut self, encodings: &Encodings) {
        if let Self::Pairs(packed) = self
            && encodings.compat.has(feature::PACKED_FIELD_EXPIRY)
        {
            let triples =
                packed.iter().groups().flat_map(|[name, value]| [name, value, NO_DEADLINE]);
            *self = Self::Triples(Packed::from_elements(packed.format(), triples));
        }
    }

    /// Sets or clears the deadline of a field, if there is that field.
    pub(crate) fn set_deadline(
        &mut self,
        name: &[u8],
        deadline: Option<i64>,
        encodings: &Encodings,
    ) {
        if deadline.is_some() {
            self.allow_deadlines(encodings);
        }
        if deadline.is_some() && matches!(self, Self::Pairs(_)) {
            self.become_table(encodings);
        }
        match self {
            Self::Pairs(_) => {}
            Self::Triples(packed) => move_triple(packed, name, deadline),
            Self::Table(table) => table.set_deadline(name, deadline),
        }
    }

    /// Takes out the fields that have expired, the soonest first.
    pub(crate) fn take_expired(&mut self, now: i64) -> Vec<TakenField> {
        let mut taken = Vec::new();
        while let Some(Item { name, value, deadline: Some(deadline) }) = self.soonest()
            && deadline <= now
        {
            let field = TakenField { name: name.to_vec(), value: value.to_vec(), deadline };
            self.remove(&field.name);
            taken.push(field);
        }
        taken
    }

    /// Undoes [`Self::take_expired`].
    pub(crate) fn put_back(&mut self, fields: &[TakenField]) {
        for TakenField { name, value, deadline } in fields.iter().rev() {
            match self {
                Self::Pairs(_) => {}
                Self::Triples(packed) => {
                    let triple =
                        [Element::Bytes(name), Element::Bytes(value), Element::Int(*deadline)];
                    packed.insert(packed.start(), triple);
                }
                Self::Table(table) => {
                    table.set(name, value);
                    table.set_deadline(name, Some(*deadline));
                }
            }
        }
    }

    /// The field with the soonest deadline, if any has one.
    fn soonest(&self) -> Option<Item<'_>> {
        match self {
            Self::Table(table) => table.soonest().map(Item::of_field),
            _ => self.iter().next(),
        }
    }

    fn become_table(&mut self, encodings: &Encodings) {
        let mut table = Boxed::new(Table::with_capacity(encodings.seed, self.len()));
        for Item { name, value, deadline } in self.iter() {
            table.set(&name.text(), &value.text());
            if deadline.is_some() {
                table.set_deadline(&name.text(), deadline);
            }
        }
        *self = Self::Table(table);
    }
}

/// Gives a field a new deadline, and the place that goes with it.
fn move_triple(packed: &mut Packed, name: &[u8], deadline: Option<i64>) {
    let Some(at) = packed.find(name, 3) else { return };
    let Some(old) = packed.iter_from(at).groups().next().map(Item::of_triple) else { return };
    if old.deadline.is_none() && deadline.is_none() {
        return;
    }
    let value = old.value.to_vec();
    packed.remove(at, 3);
    let at = deadline.map_or(packed.end(), |new| packed.seek(3 * count_before(packed, new)));
    let deadline = deadline.map_or(NO_DEADLINE, Element::Int);
    packed.insert(at, [Element::Bytes(name), Element::Bytes(&value), deadline]);
}

/// How many triples have a deadline before `time`.
fn count_before(packed: &Packed, time: i64) -> usize {
    let deadlines = packed.iter().groups().map_while(|triple| Item::of_triple(triple).deadline);
    deadlines.take_while(|&deadline| deadline < time).count()
}

impl Collection for Hash {
    fn new(encodings: &Encodings) -> Self {
        Self::Pairs(Packed::new(encodings.format()))
    }

    #[inline]
    fn len(&self) -> usize {
        match self {
            Self::Pairs(packed) => packed.len() / 2,
            Self::Triples(packed) => packed.len() / 3,
            Self::Table(table) => table.fields().len(),
        }
    }

    fn encoding(&self) -> &'static str {
        match self {
            Self::Pairs(packed) => packed.format().name(),
            Self::Triples(_) => "listpackex",
            Self::Table(_) => "hashtable",
        }
    }

    fn heap_bytes(&self, samples: Samples) -> usize {
        match self {
            Self::Pairs(packed) | Self::Triples(packed) => packed.heap_bytes(),
            Self::Table(table) => Boxed::<Table>::FOOTPRINT + table.heap_bytes(samples),
        }
    }

    #[inline]
    fn next_deadline(&self) -> Option<i64> {
        match self {
            Self::Pairs(_) => None,
            Self::Triples(packed) => Item::of_triple(packed.iter().groups().next()?).deadline,
            Self::Table(table) => table.next_deadline(),
        }
    }

    fn expire_elements(&mut self, now: i64, limit: usize) -> Vec<Vec<u8>> {
        match self {
            Self::Pairs(_) => Vec::new(),
            Self::Triples(packed) => {
                let due = count_before(packed, now.saturating_add(1)).min(limit);
                let names = packed.iter().step_by(3).take(due).map(Element::to_vec).collect();
                packed.remove(packed.start(), 3 * due);
                names
            }
            Self::Table(table) => {
                let mut removed = Vec::new();
                while removed.len() < limit
                    && table.next_deadline().is_some_and(|deadline| deadline <= now)
                    && let Some(name) = table.soonest().map(|field| field.key().to_vec())
                {
                    table.remove(&name);
                    removed.push(name);
                }
                removed
            }
        }
    }

    #[cfg(any(test, feature = "internals"))]
    fn check(&self) {
        let (packed, stride) = match self {
            Self::Pairs(packed) => (packed, 2),
            Self::Triples(packed) => (packed, 3),
            Self::Table(table) => return table.check(),
        };
        packed.check();
        let names: std::collections::HashSet<_> =
            self.iter().map(|item| item.name.to_vec()).collect();
        assert_eq!(packed.len(), stride * names.len());
        assert!(self.iter().is_sorted_by_key(|item| item.deadline.unwrap_or(i64::MAX)));
    }
}
