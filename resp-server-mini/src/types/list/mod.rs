//! The list: one listpack while it fits a quicklist's node, and a quicklist from then on, until
//! it is down to half a node. Under Redis 6.2 it is always a quicklist, of ziplists.

#[cfg(test)]
mod tests;

use either::Either;

use super::{Collection, Encodings};
use crate::compat::feature;
use crate::structures::element::Element;
use crate::structures::heap::Boxed;
use crate::structures::heap::Samples;
pub(crate) use crate::structures::linked_list::End;
use crate::structures::packed::Packed;
use crate::structures::quicklist::{Limit, Quicklist};

#[derive(Clone, Debug)]
pub(crate) enum List {
    Packed(Packed),
    Quick(Boxed<Quicklist>),
}

fn limit(encodings: &Encodings) -> Limit {
    Limit::from_setting(encodings.list_max_size)
}

impl List {
    /// A list of `elements`, in the encoding that their size calls for.
    pub(crate) fn from_elements<'a>(
        elements: impl IntoIterator<Item = Element<'a>>,
        encodings: &Encodings,
    ) -> Self {
        Self::build(encodings, |quick| {
            elements.into_iter().for_each(|element| quick.push(End::Tail, &element.text()));
        })
    }

    /// A list of the elements of `nodes`, which may have either format and any size.
    pub(crate) fn from_nodes(
        nodes: impl IntoIterator<Item = Packed>,
        encodings: &Encodings,
    ) -> Self {
        Self::build(encodings, |quick| nodes.into_iter().for_each(|node| quick.push_node(node)))
    }

    fn build(encodings: &Encodings, fill: impl FnOnce(&mut Quicklist)) -> Self {
        let mut quick = Boxed::new(Quicklist::new(encodings.format(), limit(encodings)));
        fill(&mut quick);
        let mut list = Self::Quick(quick);
        list.pack_within(limit(encodings), encodings);
        list
    }

    /// The packed blocks that hold the elements, from head to tail.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Packed> {
        match self {
            Self::Packed(packed) => Either::Left(std::iter::once(packed)),
            Self::Quick(quick) => Either::Right(quick.nodes().iter()),
        }
    }

    /// The elements, starting at the end `from`.
    pub(crate) fn iter(&self, from: End) -> impl Iterator<Item = Element<'_>> {
        let elements = match self {
            Self::Packed(packed) => Either::Left(packed.iter()),
            Self::Quick(quick) => Either::Right(quick.iter()),
        };
        if from == End::Head { Either::Left(elements) } else { Either::Right(elements.rev()) }
    }

    /// The elements from number `index` to the tail.
    pub(crate) fn iter_from(&self, index: usize) -> impl Iterator<Item = Element<'_>> {
        match self {
            Self::Packed(packed) => Either::Left(packed.iter_from(packed.seek(index))),
            Self::Quick(quick) => Either::Right(quick.iter_from(index)),
        }
    }

    /// Adds each of `texts` in turn at `end`.
    #[inline]
    pub(crate) fn push<'a>(
        &mut self,
        end: End,
        texts: impl Iterator<Item = &'a [u8]> + Clone,
        encodings: &Encodings,
    ) {
        self.make_room(texts.clone(), encodings);
        match self {
            Self::Packed(packed) => texts.for_each(|text| packed.push(end, text)),
            Self::Quick(quick) => texts.for_each(|text| quick.push(end, text)),
        }
    }

    /// Adds `text` on one side of the first element that reads `pivot`, if there is one.
    pub(crate) fn insert(
        &mut self,
        side: End,
        pivot: &[u8],
        text: &[u8],
        encodings: &Encodings,
    ) -> bool {
        self.make_room([text], encodings);
        let pivot = Element::of(pivot);
        let Some(index) = self.iter(End::Head).position(|element| element == pivot) else {
            return false;
        };
        match self {
            Self::Packed(packed) => {
                let at = packed.seek(index + usize::from(side == End::Tail));
                packed.insert(at, [Element::Bytes(text)]);
            }
            Self::Quick(quick) => quick.insert(index, side, text),
        }
        true
    }

    /// Replaces element number `index`, which exists. Call [`Self::make_room`] first.
    pub(crate) fn replace(&mut self, index: usize, text: &[u8], encodings: &Encodings) {
        match self {
            Self::Packed(packed) => packed.replace(packed.seek(index), Element::Bytes(text)),
            Self::Quick(quick) => quick.replace(index, text),
        }
        self.shrink(encodings);
    }

    /// Removes up to `count` elements at `end`.
    pub(crate) fn trim(&mut self, end: End, count: usize, encodings: &Encodings) {
        match self {
            Self::Packed(packed) => packed.trim(end, count),
            Self::Quick(quick) => quick.trim(end, count),
        }
        self.shrink(encodings);
    }

    /// Removes the `most` elements nearest to `from` that read `text`, and says how many it found.
    pub(crate) fn remove_equal(
        &mut self,
        from: End,
        text: &[u8],
        most: usize,
        encodings: &Encodings,
    ) -> usize {
        let removed = match self {
            Self::Packed(packed) => packed.remove_equal(from, text, most),
            Self::Quick(quick) => quick.remove_equal(from, text, most),
        };
        if removed > 0 {
            self.shrink(encodings);
        }
        removed
    }

    /// Becomes a quicklist if `texts` would not fit.
    #[inline]
    pub(crate) fn make_room<'a>(
        &mut self,
        texts: impl IntoIterator<Item = &'a [u8]>,
        encodings: &Encodings,
    ) {
        let Self::Packed(packed) = self else { return };
        let size = (packed.len(), packed.as_bytes().len());
        let (count, bytes) =
            texts.into_iter().fold(size, |(count, bytes), text| (count + 1, bytes + text.len()));
        if !limit(encodings).allows(count, bytes) {
            let mut quick = Boxed::new(Quicklist::new(packed.format(), limit(encodings)));
            quick.push_node(packed.clone());
            *self = Self::Quick(quick);
        }
    }

    /// Waiting for half a node keeps a list near the limit from converting back and forth.
    fn shrink(&mut self, encodings: &Encodings) {
        self.pack_within(limit(encodings).halved(), encodings);
    }

    fn pack_within(&mut self, limit: Limit, encodings: &Encodings) {
        if let Self::Quick(quick) = self
            && encodings.compat.has(feature::LISTPACKS)
            && quick.nodes().len() == 1
            && quick.nodes().iter().all(|node| limit.allows(node.len(), node.as_bytes().len()))
            && let Some(node) = quick.pop_node()
        {
            *self = Self::Packed(node);
        }
    }
}

impl Collection for List {
    fn new(encodings: &Encodings) -> Self {
        if encodings.compat.has(feature::LISTPACKS) {
            Self::Packed(Packed::new(encodings.format()))
        } else {
            Self::from_nodes([], encodings)
        }
    }

    #[inline]
    fn len(&self) -> usize {
        match self {
            Self::Packed(packed) => packed.len(),
            Self::Quick(quick) => quick.len(),
        }
    }

    fn encoding(&self) -> &'static str {
        match self {
            Self::Packed(packed) => packed.format().name(),
            Self::Quick(_) => "quicklist",
        }
    }

    fn heap_bytes(&self, samples: Samples) -> usize {
        match self {
            Self::Packed(packed) => packed.heap_bytes(),
            Self::Quick(quick) => Boxed::<Quicklist>::FOOTPRINT + quick.heap_bytes(samples),
        }
    }

    #[cfg(any(test, feature = "internals"))]
    fn check(&self) {
        match self {
            Self::Packed(packed) => packed.check(),
            Self::Quick(quick) => quick.check(),
        }
    }
}
