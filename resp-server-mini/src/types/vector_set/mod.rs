//! A vector set: named vectors, searched by the angle between them.
//!
//! The vectors lie end to end in one block, and a search reads them all. So it is exact, and gives
//! the same result every time, where Redis walks a random graph.

pub(crate) mod filter;
pub(crate) mod graph;
mod projection;
mod quantization;

use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Bound;
use std::rc::Rc;

pub(crate) use self::projection::Projection;
pub(crate) use self::quantization::{Encoded, Quantization, Scale};
use super::{Collection, Encodings};
use crate::structures::counted::Counted;
use crate::structures::heap::{Boxed, Charge, Samples};
use crate::structures::sds::Sds;

pub(crate) const MAX_DIMENSIONS: usize = 65_536;
/// Of [`Shape::links`].
pub(crate) const LINKS: std::ops::RangeInclusive<i64> = 4..=4096;

/// About what a name takes besides its letters: its counts, and its share of a node of the index.
const NAME_OVERHEAD: usize = 48;

#[derive(Clone)]
pub(crate) struct VectorSet(Boxed<Parts>);

#[derive(Clone)]
struct Parts {
    shape: Shape,
    /// An encoded vector for each of `members`.
    codes: Counted<Vec<u8>>,
    members: Counted<Vec<Member>>,
    positions: BTreeMap<Rc<[u8]>, usize>,
    names: Charge,
    with_attributes: usize,
    ever_added: u64,
}

/// What the first `VADD` fixes.
#[derive(Clone)]
pub(crate) struct Shape {
    /// As stored, after any projection.
    pub(crate) dimensions: usize,
    pub(crate) quantization: Quantization,
    /// `M`: how many neighbours Redis would link a member to.
    pub(crate) links: usize,
    pub(crate) projection: Option<Projection>,
}

#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) name: Rc<[u8]>,
    pub(crate) attributes: Option<Sds>,
    scale: Scale,
}

/// A member that a search has found. The nearer is the lesser, and then the one whose name is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Neighbour<'a> {
    /// The bits of a float that is not negative are in its order.
    distance_bits: u32,
    pub(crate) name: &'a [u8],
    pub(crate) position: usize,
}

impl Neighbour<'_> {
    /// From 0 for the same direction to 2 for the opposite one.
    pub(crate) fn distance(self) -> f32 {
        f32::from_bits(self.distance_bits)
    }

    /// From 1 to 0.
    pub(crate) fn score(self) -> f64 {
        1.0 - f64::from(self.distance()) / 2.0
    }
}

impl VectorSet {
    pub(crate) fn with_shape(shape: Shape) -> Self {
        Self(Boxed::new(Parts {
            shape,
            codes: Counted::default(),
            members: Counted::default(),
            positions: BTreeMap::new(),
            names: Charge::default(),
            with_attributes: 0,
            ever_added: 0,
        }))
    }

    pub(crate) fn shape(&self) -> &Shape {
        &self.0.shape
    }

    pub(crate) fn members(&self) -> &[Member] {
        &self.0.members
    }

    pub(crate) fn with_attributes(&self) -> usize {
        self.0.with_attributes
    }

    pub(crate) fn ever_added(&self) -> u64 {
        self.0.ever_added
    }

    pub(crate) fn position(&self, name: &[u8]) -> Option<usize> {
        self.0.positions.get(name).copied()
    }

    /// The names from `start` on, in their order.
    pub(crate) fn names_from(&self, start: Bound<&[u8]>) -> impl Iterator<Item = &[u8]> {
        self.0.positions.range::<[u8], _>((start, Bound::Unbounded)).map(|(name, _)| &**name)
    }

    /// The bytes of one encoded vector.
    pub(crate) fn stride(&self) -> usize {
        self.shape().quantization.encoded_len(self.shape().dimensions)
    }

    #[inline]
    pub(crate) fn vector(&self, position: usize) -> Encoded<&[u8]> {
        let (stride, scale) = (self.stride(), self.members()[position].scale);
        Encoded { code: &self.0.codes[position * stride..][..stride], scale }
    }

    /// Near to the vector that was given, or its projection.
    pub(crate) fn decoded(&self, position: usize) -> Vec<f32> {
        self.shape().quantization.decode(self.vector(position), self.shape().dimensions)
    }

    /// Gives the member's position, and whether it is new. One that is not keeps its attributes.
    pub(crate) fn insert(&mut self, name: &[u8], vector: Encoded<&[u8]>) -> (usize, bool) {
        let (stride, old) = (self.stride(), self.position(name));
        let parts = &mut *self.0;
        parts.ever_added += 1;
        if let Some(position) = old {
            parts.codes[position * stride..][..stride].copy_from_slice(vector.code);
            parts.members[position].scale = vector.scale;
            return (position, false);
        }
        let (name, position) = (Rc::<[u8]>::from(name), parts.members.len());
        parts.names.set(parts.names.bytes() + NAME_OVERHEAD + name.len());
        parts.positions.insert(name.clone(), position);
        parts.codes.edit(|codes| codes.extend_from_slice(vector.code));
        parts.members.edit(|all| all.push(Member { name, attributes: None, scale: vector.scale }));
        (position, true)
    }

    pub(crate) fn set_attributes(&mut self, position: usize, text: Option<&[u8]>) {
        let old = std::mem::replace(&mut self.0.members[position].attributes, text.map(Sds::new));
        self.0.with_attributes += usize::from(text.is_some());
        self.0.with_attributes -= usize::from(old.is_some());
    }

    /// The last member takes its position.
    pub(crate) fn remove(&mut self, name: &[u8]) -> bool {
        let Some(position) = self.0.positions.remove(name) else { return false };
        self.set_attributes(position, None);
        let (stride, parts) = (self.stride(), &mut *self.0);
        parts.names.set(parts.names.bytes() - NAME_OVERHEAD - name.len());
        parts.members.swap_remove(position);
        if let Some(moved) = parts.members.get(position) {
            parts.positions.insert(moved.name.clone(), position);
        }
        let end = parts.members.len() * stride;
        parts.codes.copy_within(end.., position * stride);
        parts.codes.truncate(end);
        if parts.members.len() < parts.members.capacity() / 4 {
            parts.members.edit(Vec::shrink_to_fit);
            parts.codes.edit(Vec::shrink_to_fit);
        }
        true
    }

    #[inline]
    pub(crate) fn neighbour(&self, query: Encoded<&[u8]>, position: usize) -> Neighbour<'_> {
        let Shape { quantization, dimensions, .. } = *self.shape();
        let distance = quantization.distance(query, self.vector(position), dimensions);
        Neighbour {
            distance_bits: distance.to_bits(),
            name: &self.members()[position].name,
            position,
        }
    }

    /// The `count` nearest of the members that `admits` takes, nearest first. It is asked only
    /// about those that are near enough.
    pub(crate) fn nearest(
        &self,
        query: Encoded<&[u8]>,
        count: usize,
        admits: impl Fn(Neighbour) -> bool,
    ) -> Vec<Neighbour<'_>> {
        let mut best = BinaryHeap::new();
        for found in (0..self.len()).map(|position| self.neighbour(query, position)) {
            let is_full = best.len() >= count;
            if (!is_full || best.peek().is_some_and(|worst| found < *worst)) && admits(found) {
                best.push(found);
                if is_full {
                    best.pop();
                }
            }
        }
        best.into_sorted_vec()
    }
}

impl Collection for VectorSet {
    const CAN_BE_COPIED: bool = false;

    /// It has no dimension, and is only there to be replaced.
    fn new(_: &Encodings) -> Self {
        let quantization = Quantization::Int8;
        Self::with_shape(Shape { dimensions: 0, quantization, links: 0, projection: None })
    }

    fn len(&self) -> usize {
        self.members().len()
    }

    fn encoding(&self) -> &'static str {
        "raw"
    }

    fn heap_bytes(&self, samples: Samples) -> usize {
        let Parts { shape, codes, members, names, .. } = &*self.0;
        let attributes = members.iter().map(|it| it.attributes.as_ref().map_or(0, Sds::heap_bytes));
        Boxed::<Parts>::FOOTPRINT
            + shape.projection.as_ref().map_or(0, |it| it.matrix.heap_bytes())
            + codes.heap_bytes()
            + members.heap_bytes()
            + names.bytes()
            + samples.total(members.len(), attributes)
    }

    #[cfg(any(test, feature = "internals"))]
    fn check(&self) {
        let Parts { codes, members, positions, with_attributes, .. } = &*self.0;
        assert!(codes.len() == members.len() * self.stride() && positions.len() == members.len());
        assert!(positions.iter().all(|(name, &position)| members[position].name == *name));
        assert_eq!(*with_attributes, members.iter().filter(|it| it.attributes.is_some()).count());
    }
}
