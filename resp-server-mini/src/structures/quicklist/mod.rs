//! The quicklist: a [linked list](super::linked_list) of [packed](super::packed) nodes.
//!
//! ```text
//! | a b c d | <--> | e f g | <--> | one element larger than a node | <--> | h i |
//! ```
//!
//! No node is empty, and none grows past the [`Limit`], which bounds the bytes that an edit moves.
//! So pushing and popping are O(1), and reaching an index skips whole nodes from the nearer end.

#[cfg(test)]
mod tests;

use super::element::Element;
use super::linked_list::{Cursor, End, LinkedList};
use super::packed::{Format, Packed};
use crate::structures::heap::Samples;

/// The most bytes in a node whose limit is a count.
const COUNTED_NODE_BYTES: usize = 8192;
/// What an entry is taken to add to its text, to decide whether it fits a node.
const ENTRY_OVERHEAD: usize = 8;

/// How full a node may be.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    Count(usize),
    Bytes(usize),
}

impl Limit {
    /// From `list-max-listpack-size`: a count, or -1 to -5 for 4 to 64 KiB.
    #[inline]
    pub(crate) fn from_setting(size: i64) -> Self {
        match usize::try_from(size) {
            Ok(count) => Self::Count(count.max(1)),
            Err(_) => Self::Bytes(2048 << size.unsigned_abs().min(5)),
        }
    }

    #[inline]
    pub(crate) fn allows(self, count: usize, bytes: usize) -> bool {
        match self {
            Self::Count(most) => count <= most && bytes <= COUNTED_NODE_BYTES,
            Self::Bytes(most) => bytes <= most,
        }
    }

    pub(crate) fn halved(self) -> Self {
        match self {
            Self::Count(most) => Self::Count(most / 2),
            Self::Bytes(most) => Self::Bytes(most / 2),
        }
    }

    #[inline]
    fn has_room(self, node: &Packed, text: &[u8]) -> bool {
        self.allows(node.len() + 1, node.as_bytes().len() + text.len() + ENTRY_OVERHEAD)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Quicklist {
    nodes: LinkedList<Packed>,
    len: usize,
    format: Format,
    limit: Limit,
}

impl Quicklist {
    pub(crate) fn new(format: Format, limit: Limit) -> Self {
        Self { nodes: LinkedList::new(), len: 0, format, limit }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn nodes(&self) -> &LinkedList<Packed> {
        &self.nodes
    }

    /// Adds the elements of `node` at the tail, as a node of their own if the limit allows.
    pub(crate) fn push_node(&mut self, node: Packed) {
        if !self.limit.allows(node.len(), node.as_bytes().len()) {
            node.iter().for_each(|element| self.push(End::Tail, &element.text()));
        } else if !node.is_empty() {
            self.len += node.len();
            self.nodes.push(End::Tail, node.into_format(self.format));
        }
    }

    pub(crate) fn pop_node(&mut self) -> Option<Packed> {
        self.nodes.pop(End::Tail).inspect(|node| self.len -= node.len())
    }

    #[inline]
    pub(crate) fn push(&mut self, end: End, text: &[u8]) {
        self.len += 1;
        let mut cursor = self.nodes.cursor(end);
        match cursor.value() {
            Some(node) if self.limit.has_room(node, text) => node.push(end, text),
            _ => cursor.insert(end, Packed::from_elements(self.format, [Element::Bytes(text)])),
        }
    }

    /// Removes up to `count` elements at `end`.
    pub(crate) fn trim(&mut self, end: End, count: usize) {
        let mut left = count.min(self.len);
        self.len -= left;
        let mut cursor = self.nodes.cursor(end);
        while left > 0
            && let Some(node) = cursor.value()
        {
            if left < node.len() {
                return node.trim(end, left);
            }
            left -= node.len();
            cursor.remove(end.opposite());
        }
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = Element<'_>> {
        self.nodes.iter().flat_map(Packed::iter)
    }

    /// The elements from number `index` on.
    pub(crate) fn iter_from(&self, index: usize) -> impl Iterator<Item = Element<'_>> {
        let (mut nodes, mut first) = (self.nodes.iter(), 0);
        if index > self.len / 2 {
            first = self.len;
            let needed = self.nodes.iter().rev().take_while(|node| {
                let is_needed = first > index;
                first -= if is_needed { node.len() } else { 0 };
                is_needed
            });
            nodes = self.nodes.iter_last(needed.count());
        }
        let mut skip = index - first;
        nodes.flat_map(move |node| {
            let skipped = skip.min(node.len());
            skip -= skipped;
            node.iter_from(node.seek(skipped))
        })
    }

    /// A cursor on the node of element number `index`, and that element's number in the node.
    fn locate(&mut self, index: usize) -> (Cursor<'_, Packed>, usize) {
        let (from, mut distance) = if index <= self.len / 2 {
            (End::Head, index)
        } else {
            (End::Tail, self.len - 1 - index)
        };
        let mut cursor = self.nodes.cursor(from);
        loop {
            let len = cursor.value().expect("an index below the length").len();
            if distance < len {
                return (cursor, if from == End::Head { distance } else { len - 1 - distance });
            }
            distance -= len;
            cursor.step(from.opposite());
        }
    }

    /// Adds `text` on one side of element number `index`, which exists.
    pub(crate) fn insert(&mut self, index: usize, side: End, text: &[u8]) {
        let limit = self.limit;
        let (cursor, index) = self.locate(index);
        insert_at(cursor, index + usize::from(side == End::Tail), text, limit);
        self.len += 1;
    }

    /// Replaces element number `index`, which exists.
    pub(crate) fn replace(&mut self, index: usize, text: &[u8]) {
        let limit = self.limit;
        let (mut cursor, index) = self.locate(index);
        let Some(node) = cursor.value() else { return };
        let at = node.seek(index);
        let kept = node.as_bytes().len() - (node.skip(at, 1) - at);
        if node.len() == 1 || limit.allows(node.len(), kept + text.len() + ENTRY_OVERHEAD) {
            node.replace(at, Element::Bytes(text));
        } else {
            node.remove(at, 1);
            insert_at(cursor, index, text, limit);
        }
    }

    /// Removes the `most` elements nearest to `from` that read `text`, and says how many it found.
    pub(crate) fn remove_equal(&mut self, from: End, text: &[u8], most: usize) -> usize {
        let (mut cursor, mut removed) = (self.nodes.cursor(from), 0);
        while removed < most
            && let Some(node) = cursor.value()
        {
            removed += node.remove_equal(from, text, most - removed);
            if node.is_empty() {
                cursor.remove(from.opposite());
            } else {
                cursor.step(from.opposite());
            }
        }
        self.len -= removed;
        removed
    }

    pub(crate) fn heap_bytes(&self, samples: Samples) -> usize {
        self.nodes.heap_bytes()
            + samples.total(self.nodes.len(), self.nodes.iter().map(Packed::heap_bytes))
    }

    /// Panics unless the nodes are valid, within the limit, and add up to the length.
    #[cfg(any(test, feature = "internals"))]
    pub(crate) fn check(&self) {
        assert_eq!(self.nodes.iter().map(Packed::len).sum::<usize>(), self.len);
        for node in self.nodes.iter() {
            node.check();
            assert!(node.format() == self.format && !node.is_empty());
            // The overhead is an estimate, which a ziplist's wide sizes exceed.
            let bytes = node.as_bytes().len().saturating_sub(4 * node.len());
            assert!(node.len() == 1 || self.limit.allows(node.len(), bytes));
        }
    }
}

/// Makes `text` element number `index` of the cursor's node, or puts it beside that node if it is
/// full, or between its two halves.
fn insert_at(mut cursor: Cursor<'_, Packed>, index: usize, text: &[u8], limit: Limit) {
    let Some(node) = cursor.value() else { return };
    let (at, format) = (node.seek(index), node.format());
    if limit.has_room(node, text) {
        return node.insert(at, [Element::Bytes(text)]);
    }
    let side = if index == 0 { End::Head } else { End::Tail };
    let splits = index != 0 && at != node.end();
    if splits {
        let rest = Packed::from_elements(format, node.iter_from(at));
        node.remove(at, usize::MAX);
        cursor.insert(End::Tail, rest);
    }
    match cursor.neighbour(side) {
        Some(next) if limit.has_room(next, text) => next.push(side.opposite(), text),
        _ => cursor.insert(side, Packed::from_elements(format, [Element::Bytes(text)])),
    }
    if splits {
        // The pieces, at most three, may fit together or with the nodes on either side of them.
        if cursor.neighbour(End::Head).is_some() {
            cursor.step(End::Head);
        }
        for _ in 0..4 {
            if !absorb_next(&mut cursor, limit) && cursor.value().is_some() {
                cursor.step(End::Tail);
            }
        }
    }
}

/// Moves the next node's elements into the cursor's node, if they fit.
fn absorb_next(cursor: &mut Cursor<'_, Packed>, limit: Limit) -> bool {
    let size = |node: &mut Packed| (node.len(), node.as_bytes().len());
    let sizes = cursor.value().map(size).zip(cursor.neighbour(End::Tail).map(size));
    let fits = sizes.is_some_and(|(this, next)| limit.allows(this.0 + next.0, this.1 + next.1));
    if fits {
        cursor.step(End::Tail);
        if let Some((next, node)) = cursor.remove(End::Head).zip(cursor.value()) {
            node.extend(next.iter());
        }
    }
    fits
}

/// A packed sequence as a list: a node, or a whole list that is short.
impl Packed {
    #[inline]
    pub(crate) fn push(&mut self, end: End, text: &[u8]) {
        let at = if end == End::Head { self.start() } else { self.end() };
        self.insert(at, [Element::Bytes(text)]);
    }

    /// Removes up to `count` elements at `end`.
    pub(crate) fn trim(&mut self, end: End, count: usize) {
        let at = if end == End::Head { self.start() } else { self.skip_back(self.end(), count) };
        self.remove(at, count);
    }

    /// Removes the `most` elements nearest to `from` that read `text`, and says how many it found.
    pub(crate) fn remove_equal(&mut self, from: End, text: &[u8], most: usize) -> usize {
        let unwanted = Element::of(text);
        // A queue's worker removes its one job, which is near the end that it names.
        if most == 1 {
            let at = if from == End::Head {
                self.find(text, 1)
            } else {
                let steps = self.iter().rev().position(|element| element == unwanted);
                steps.map(|steps| self.skip_back(self.end(), steps + 1))
            };
            return at.map(|at| self.remove(at, 1)).is_some().into();
        }
        let found = self.iter().filter(|&element| element == unwanted).count();
        let removed = found.min(most);
        if removed > 0 {
            let doomed = if from == End::Head { 0..removed } else { found - removed..found };
            let mut numbers = 0..;
            let mut is_doomed = || numbers.next().is_some_and(|number| doomed.contains(&number));
            let kept = self.iter().filter(|&element| element != unwanted || !is_doomed());
            *self = Self::from_elements(self.format(), kept);
        }
        removed
    }
}
