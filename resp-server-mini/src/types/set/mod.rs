//! The set: an intset while it has only integers, a listpack while it is small, else a dict.
//!
//! A set that has left an encoding never goes back to it. Redis 6.2 has no packed sets.

mod algebra;
#[cfg(test)]
mod tests;

use either::Either;

pub(crate) use self::algebra::{common, difference, intersection, union};
use super::{Collection, Encodings};
use crate::compat::feature;
use crate::structures::dict::{Dict, Keyed};
use crate::structures::element::Element;
use crate::structures::heap::Boxed;
use crate::structures::heap::Samples;
use crate::structures::intset::Intset;
use crate::structures::member::Member;
use crate::structures::packed::{Format, Packed};

#[derive(Clone, Debug)]
pub(crate) enum Set {
    Ints(Intset),
    Packed(Packed),
    Table(Boxed<Dict<Member>>),
}

impl Set {
    /// An empty set, in the encoding that suits `count` members like `first`.
    pub(crate) fn expecting(first: Element<'_>, count: usize, encodings: &Encodings) -> Self {
        match first.as_int() {
            Some(_)
                if count <= max_ints(encodings) || !encodings.compat.has(feature::LISTPACKS) =>
            {
                Self::new(encodings)
            }
            _ if count <= max_packed(encodings) => Self::Packed(Packed::new(Format::Listpack)),
            _ => Self::Table(Boxed::new(Dict::new(encodings.seed))),
        }
    }

    /// Adds `members` one by one to an empty set. Those that repeat count once.
    pub(crate) fn from_members<'a>(
        members: impl IntoIterator<Item = Element<'a>>,
        encodings: &Encodings,
    ) -> Self {
        let mut set = Self::new(encodings);
        for member in members {
            set.insert(member, encodings);
        }
        set
    }

    /// Converts now if `count` members that are about to be added could not fit by themselves.
    pub(crate) fn reserve(&mut self, count: usize, encodings: &Encodings) {
        let room = match self {
            Self::Ints(_) if encodings.compat.has(feature::LISTPACKS) => max_ints(encodings),
            Self::Packed(_) => max_packed(encodings),
            _ => return,
        };
        if count > room {
            self.convert_to_table(encodings);
        }
    }

    #[inline]
    pub(crate) fn contains(&self, member: Element<'_>) -> bool {
        match self {
            Self::Ints(ints) => member.as_int().is_some_and(|int| ints.contains(int)),
            Self::Packed(packed) => packed.find(&member.text(), 1).is_some(),
            Self::Table(table) => table.get(&member.text()).is_some(),
        }
    }

    /// Says whether `member` is new.
    #[inline]
    pub(crate) fn insert(&mut self, member: Element<'_>, encodings: &Encodings) -> bool {
        let text = member.text();
        match self {
            Self::Table(table) => {
                let hash = table.hash(&text);
                let is_new = table.locate(hash, &text).is_none();
                if is_new {
                    table.insert_new(hash, Member::new(&text));
                }
                return is_new;
            }
            Self::Packed(packed) if packed.find(&text, 1).is_some() => return false,
            Self::Packed(packed) if has_room(packed, &text, encodings) => {
                packed.extend([member]);
                return true;
            }
            Self::Packed(_) => self.convert_to_table(encodings),
            Self::Ints(ints) => match member.as_int() {
                Some(int) if ints.len() < max_ints(encodings) => return ints.insert(int),
                Some(int) if ints.contains(int) => return false,
                None if can_pack(ints, encodings) => {
                    *self = Self::Packed(Packed::from_elements(Format::Listpack, self.iter()));
                }
                _ => self.convert_to_table(encodings),
            },
        }
        self.insert(member, encodings)
    }

    /// Says whether `member` was there.
    pub(crate) fn remove(&mut self, member: Element<'_>) -> bool {
        match self {
            Self::Ints(ints) => member.as_int().is_some_and(|int| ints.remove(int)),
            Self::Packed(packed) => {
                packed.find(&member.text(), 1).map(|at| packed.remove(at, 1)).is_some()
            }
            Self::Table(table) => table.remove(&member.text()).is_some(),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Element<'_>> {
        match self {
            Self::Ints(ints) => Either::Left(Either::Left(ints.iter().map(Element::Int))),
            Self::Packed(packed) => Either::Left(Either::Right(packed.iter())),
            Self::Table(table) => {
                Either::Right(table.iter().map(|item| Element::Bytes(item.key())))
            }
        }
    }

    /// Visits some members and gives the next cursor. A compact set is visited all at once.
    pub(crate) fn scan<'a>(&'a self, cursor: u64, mut visit: impl FnMut(Element<'a>)) -> u64 {
        if let Self::Table(table) = self {
            return table.scan(cursor, |item| visit(Element::Bytes(item.key())));
        }
        self.iter().for_each(visit);
        0
    }

    /// Any member of a set that is not empty.
    pub(crate) fn random(&self, rng: &mut fastrand::Rng) -> Element<'_> {
        match self {
            Self::Ints(ints) => Element::Int(ints.at(rng.usize(..ints.len()))),
            Self::Packed(packed) => packed.get(packed.seek(rng.usize(..packed.len()))),
            Self::Table(table) => Element::Bytes(table.random(rng).expect("it has a member").key()),
        }
    }

    /// Removes `count` random members, fewer than there are, and shows them to `visit`.
    pub(crate) fn pop_random(
        &mut self,
        count: usize,
        rng: &mut fastrand::Rng,
        encodings: &Encodings,
        mut visit: impl FnMut(Element<'_>),
    ) {
        let staying = self.len() - count;
        if staying * 5 > count {
            let mut member = Vec::new();
            for _ in 0..count {
                member.clear();
                member.extend_from_slice(&self.random(rng).text());
                self.remove(Element::Bytes(&member));
                visit(Element::Bytes(&member));
            }
            return;
        }
        // So few stay that Redis builds a new set of them, which may be compact again.
        let mut rest = match self {
            Self::Table(_) | Self::Packed(_) if encodings.compat.has(feature::LISTPACKS) => {
                Self::Packed(Packed::new(Format::Listpack))
            }
            _ => Self::new(encodings),
        };
        for (member, left) in self.iter().zip((1..=self.len()).rev()) {
            if rng.usize(..left) < staying - rest.len() {
                rest.insert(member, encodings);
            } else {
                visit(member);
            }
        }
        *self = rest;
    }

    fn convert_to_table(&mut self, encodings: &Encodings) {
        let mut table = Dict::with_capacity(encodings.seed, self.len());
        for member in self.iter() {
            table.insert(Member::new(&member.text()));
        }
        *self = Self::Table(Boxed::new(table));
    }
}

fn max_ints(encodings: &Encodings) -> usize {
    encodings.set_max_intset_entries.min(Intset::MAX_LEN)
}

fn max_packed(encodings: &Encodings) -> usize {
    if encodings.compat.has(feature::LISTPACKS) { encodings.set_max_entries } else { 0 }
}

fn has_room(packed: &Packed, member: &[u8], encodings: &Encodings) -> bool {
    packed.len() < max_packed(encodings)
        && member.len() <= encodings.set_max_value
        && packed.can_grow(member.len())
}

/// Whether `ints` fit a listpack, with room for one more member.
fn can_pack(ints: &Intset, encodings: &Encodings) -> bool {
    let mut extremes = ints.iter().take(1).chain(ints.iter().next_back());
    ints.len() < max_packed(encodings)
        && extremes.all(|int| Element::Int(int).text().len() <= encodings.set_max_value)
}

impl Collection for Set {
    fn new(_: &Encodings) -> Self {
        Self::Ints(Intset::new())
    }

    #[inline]
    fn len(&self) -> usize {
        match self {
            Self::Ints(ints) => ints.len(),
            Self::Packed(packed) => packed.len(),
            Self::Table(table) => table.len(),
        }
    }

    fn encoding(&self) -> &'static str {
        match self {
            Self::Ints(_) => "intset",
            Self::Packed(packed) => packed.format().name(),
            Self::Table(_) => "hashtable",
        }
    }

    fn heap_bytes(&self, samples: Samples) -> usize {
        match self {
            Self::Ints(ints) => ints.heap_bytes(),
            Self::Packed(packed) => packed.heap_bytes(),
            Self::Table(table) => {
                let members = samples.total(table.len(), table.iter().map(Member::heap_bytes));
                Boxed::<Dict<Member>>::FOOTPRINT + table.heap_bytes(samples) + members
            }
        }
    }

    #[cfg(any(test, feature = "internals"))]
    fn check(&self) {
        match self {
            Self::Ints(ints) => ints.check(),
            Self::Table(table) => table.check(),
            Self::Packed(packed) => {
                packed.check();
                let members = packed.iter().map(Element::to_vec);
                assert_eq!(members.collect::<std::collections::BTreeSet<_>>().len(), packed.len());
            }
        }
    }
}
