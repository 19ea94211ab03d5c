//! Unions, intersections and differences, each in the encoding that Redis would store it in.

use super::{Set, max_ints};
use crate::sorting::SortRarely;
use crate::structures::element::Element;
use crate::structures::packed::{Format, Packed};
use crate::types::{Collection, Encodings};

pub(crate) fn union(sets: &[&Set], encodings: &Encodings) -> Set {
    Set::from_members(sets.iter().flat_map(|set| set.iter()), encodings)
}

/// The members that all of `sets` have, in the order of the smallest set.
pub(crate) fn common<'a>(sets: &[&'a Set]) -> impl Iterator<Item = Element<'a>> + use<'a> {
    let mut others = sets.to_vec();
    others.order_by_key(|set| set.len());
    let smallest = (!others.is_empty()).then(|| others.remove(0));
    let candidates = smallest.into_iter().flat_map(Set::iter);
    candidates.filter(move |&member| others.iter().all(|set| set.contains(member)))
}

pub(crate) fn intersection(sets: &[&Set], encodings: &Encodings) -> Set {
    let members: Vec<_> = common(sets).collect();
    let fits_an_intset = members.len() <= max_ints(encodings)
        && members.iter().all(|member| member.as_int().is_some());
    let smallest = sets.iter().min_by_key(|set| set.len());
    if fits_an_intset || matches!(smallest, Some(Set::Ints(_))) {
        return Set::from_members(members, encodings);
    }
    let mut result = Set::Packed(Packed::new(Format::Listpack));
    for member in members {
        result.insert(member, encodings);
    }
    result
}

/// The members of `first` that none of `others` has.
pub(crate) fn difference(first: &Set, others: &[&Set], encodings: &Encodings) -> Set {
    // Looking each member up in every other set ends halfway on average.
    let lookups = first.len() * (others.len() + 1) / 2;
    let removals = first.len() + others.iter().map(|set| set.len()).sum::<usize>();
    if lookups <= removals {
        let is_kept = |&member: &Element<'_>| !others.iter().any(|set| set.contains(member));
        return Set::from_members(first.iter().filter(is_kept), encodings);
    }
    let mut result = Set::from_members(first.iter(), encodings);
    for member in others.iter().flat_map(|set| set.iter()) {
        result.remove(member);
    }
    result
}
