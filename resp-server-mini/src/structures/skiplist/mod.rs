//! Members in order of score, with a dict beside them that finds a member's node.
//!
//! ```text
//! level 2   head ------------3------------> c
//! level 1   head ---1---> a -------2------> c -------2------> e
//! level 0   head -------> a <----> b <----> c <----> d <----> e
//! ```
//!
//! A node reaches each further level, up to 32, with a chance of one in four. A link's span counts
//! the ranks that it passes, so a search knows its rank. Equal scores are ordered by the members'
//! bytes, and no score is NaN.
//!
//! A member is stored once, inside its [node]; the dict holds only handles. A score costs O(1), and
//! a change, a rank or the start of a range O(log n) on average.

mod node;
mod prefetch;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;
use std::ops::Range;
use std::{fmt, iter};

use self::node::{Link, Node};
pub(crate) use self::prefetch::PathPrefetcher;
use super::dict::{Dict, Keyed, Prefetcher};
use super::heap;
use crate::structures::heap::Samples;

const MAX_HEIGHT: usize = 32;

/// It owns the head and every node that the head leads to.
pub(crate) struct Skiplist {
    head: Node,
    /// The levels in use, at least 1.
    height: usize,
    dict: Dict<Node>,
    heights: fastrand::Rng,
}

/// The last node before some place at each level, and how many members there are up to that node.
struct Path {
    nodes: [Node; MAX_HEIGHT],
    passed: [u32; MAX_HEIGHT],
}

impl Skiplist {
    /// The seed decides the heights of the nodes and the order of a scan.
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            head: Node::new(MAX_HEIGHT as u8, 0.0, b""),
            height: 1,
            dict: Dict::new(seed),
            heights: fastrand::Rng::with_seed(seed),
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.dict.len()
    }

    #[inline]
    pub(crate) fn score(&self, member: &[u8]) -> Option<f64> {
        self.dict.get(member).map(|node| node.score())
    }

    /// Starts loading what a lookup of `member` will read.
    #[inline]
    pub(crate) fn prefetch<'a>(&'a self, member: &[u8], prefetcher: &mut Prefetcher<'a, Node>) {
        prefetcher.add(&self.dict, member);
    }

    /// How many members come before `member`, and its score.
    pub(crate) fn rank(&self, member: &[u8]) -> Option<(usize, f64)> {
        let score = self.score(member)?;
        Some((self.descend(|node, _| node.precedes(score, member), |_, _, _| {}).1, score))
    }

    /// The length of the run of members at the start that `is_before` accepts.
    pub(crate) fn count_while(&self, mut is_before: impl FnMut(&[u8], f64) -> bool) -> usize {
        self.descend(|node, _| is_before(node.key(), node.score()), |_, _, _| {}).1
    }

    /// Shows `decide` the score of `member`, if it has one, and gives it the score that comes
    /// back. `None` changes nothing.
    pub(crate) fn update(
        &mut self,
        member: &[u8],
        decide: impl FnOnce(Option<f64>) -> Option<f64>,
    ) {
        let hash = self.dict.hash(member);
        let found = self.dict.locate(hash, member).map(|place| *self.dict.at_mut(place));
        let Some(score) = decide(found.map(Node::score)) else { return };
        assert!(!score.is_nan());
        let Some(node) = found else {
            assert!(self.len() < u32::MAX as usize, "spans have 32 bits");
            let node = Node::new(self.random_height(), score, member);
            self.dict.insert_new(hash, node);
            return self.link(node);
        };
        let stays = node.backward().is_none_or(|before| before.precedes(score, member))
            && node.next().is_none_or(|after| !after.precedes(score, member));
        if stays {
            return node.set_score(score);
        }
        self.unlink(&self.path_to(node), node);
        node.set_score(score);
        self.link(node);
    }

    /// Says whether `member` was there.
    pub(crate) fn remove(&mut self, member: &[u8]) -> bool {
        let Some(node) = self.dict.remove(member) else { return false };
        self.unlink(&self.path_to(node), node);
        // SAFETY: neither the dict nor the list leads to the node any more.
        unsafe { node.free() };
        true
    }

    pub(crate) fn remove_range(&mut self, ranks: Range<usize>) {
        let path = self.path(|_, rank| rank < ranks.start);
        for _ in ranks {
            let Some(node) = path.nodes[0].next() else { return };
            self.dict.remove(node.key());
            self.unlink(&path, node);
            // SAFETY: neither the dict nor the list leads to the node, and the path ends before it.
            unsafe { node.free() };
        }
    }

    /// The members with these ranks, from the lowest or from the highest.
    pub(crate) fn range(&self, ranks: Range<usize>, is_reversed: bool) -> Iter<'_> {
        assert!(ranks.end <= self.len());
        let first = if is_reversed { ranks.end.saturating_sub(1) } else { ranks.start };
        let next = Some(self.descend(|_, rank| rank <= first, |_, _, _| {}).0);
        Iter { list: PhantomData, next, left: ranks.len(), is_reversed }
    }

    /// See [`Dict::scan`].
    pub(crate) fn scan<'a>(&'a self, cursor: u64, mut visit: impl FnMut(&'a [u8], f64)) -> u64 {
        self.dict.scan(cursor, |node| visit(node.key(), node.score()))
    }

    pub(crate) fn random(&self, rng: &mut fastrand::Rng) -> Option<(&[u8], f64)> {
        self.dict.random(rng).map(|node| (node.key(), node.score()))
    }

    /// It takes O(n).
    pub(crate) fn heap_bytes(&self, samples: Samples) -> usize {
        let sizes = iter::successors(self.head.next(), |node| node.next())
            .map(|node| heap::footprint(node.size()));
        heap::footprint(self.head.size())
            + self.dict.heap_bytes(samples)
            + samples.total(self.len(), sizes)
    }

    fn random_height(&mut self) -> u8 {
        (1 + self.heights.u64(..).trailing_zeros() / 2).min(MAX_HEIGHT as u32) as u8
    }

    /// Goes as far as `is_before` accepts a node and its rank, and shows `leave` where it steps
    /// down from each level. Gives the last node passed, or the head, and how many were passed.
    #[inline]
    fn descend(
        &self,
        mut is_before: impl FnMut(Node, usize) -> bool,
        mut leave: impl FnMut(usize, Node, usize),
    ) -> (Node, usize) {
        let (mut node, mut passed, mut refused) = (self.head, 0, None);
        for level in (0..self.height).rev() {
            loop {
                let Link { span, next } = node.link(level);
                // A search waits mostly for memory, so load the other way on meanwhile.
                if let Some(below) = node.link(level.saturating_sub(1)).next {
                    below.prefetch();
                }
                match next {
                    Some(ahead)
                        if next != refused && is_before(ahead, passed + span as usize - 1) =>
                    {
                        (node, passed) = (ahead, passed + span as usize);
                    }
                    _ => {
                        refused = next;
                        break;
                    }
                }
            }
            leave(level, node, passed);
        }
        (node, passed)
    }

    #[inline]
    fn path(&self, is_before: impl FnMut(Node, usize) -> bool) -> Path {
        let mut path = Path { nodes: [self.head; MAX_HEIGHT], passed: [0; MAX_HEIGHT] };
        self.descend(is_before, |level, node, passed| {
            (path.nodes[level], path.passed[level]) = (node, passed as u32);
        });
        path
    }

    fn path_to(&self, target: Node) -> Path {
        let (score, member) = (target.score(), target.key());
        self.path(|node, _| node.precedes(score, member))
    }

    fn link(&mut self, node: Node) {
        let path = self.path_to(node);
        self.height = self.height.max(node.height());
        for level in 0..self.height {
            let before = path.nodes[level];
            let Link { span, next } = before.link(level);
            if level < node.height() {
                let between = path.passed[0] - path.passed[level];
                node.set_link(level, Link { span: span.wrapping_sub(between), next });
                before.set_link(level, Link { span: between + 1, next: Some(node) });
            } else {
                before.set_link(level, Link { span: span.wrapping_add(1), next });
            }
        }
        node.set_backward(Some(path.nodes[0]).filter(|&before| before != self.head));
        if let Some(after) = node.next() {
            after.set_backward(Some(node));
        }
    }

    /// `path` ends just before `node`.
    fn unlink(&mut self, path: &Path, node: Node) {
        for level in 0..self.height {
            let before = path.nodes[level];
            let mut link = before.link(level);
            if level < node.height() {
                let onward = node.link(level);
                link = Link { span: link.span.wrapping_add(onward.span), next: onward.next };
            }
            before.set_link(level, Link { span: link.span.wrapping_sub(1), next: link.next });
        }
        if let Some(after) = node.next() {
            after.set_backward(node.backward());
        }
        while self.height > 1 && { self.head.link(self.height - 1).next }.is_none() {
            self.height -= 1;
        }
    }

    /// Panics unless the order, every link and span, and the dict are right.
    #[cfg(any(test, feature = "internals"))]
    pub(crate) fn check(&self) {
        self.dict.check();
        let mut last = [(self.head, 0); MAX_HEIGHT];
        for (node, passed) in iter::successors(self.head.next(), |node| node.next()).zip(1..) {
            assert_eq!(self.dict.get(node.key()), Some(&node));
            assert_eq!(node.backward(), (passed > 1).then_some(last[0].0));
            assert!(node.backward().is_none_or(|before| before.precedes(node.score(), node.key())));
            for (level, (before, passed_before)) in last[..node.height()].iter_mut().enumerate() {
                let Link { span, next } = before.link(level);
                assert_eq!((next, span as usize), (Some(node), passed - *passed_before));
                (*before, *passed_before) = (node, passed);
            }
        }
        assert_eq!(last[0].1, self.len());
        for (level, (node, passed)) in last.into_iter().enumerate() {
            assert_eq!({ node.link(level).next }, None);
            assert!(level == 0 || (level < self.height) == (passed > 0));
        }
    }
}

impl Clone for Skiplist {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.heights.get_seed());
        for (member, score) in self.range(0..self.len(), true) {
            copy.update(member, |_| Some(score));
        }
        copy
    }
}

impl Drop for Skiplist {
    fn drop(&mut self) {
        for node in iter::successors(Some(self.head), |node| node.next()) {
            // SAFETY: `successors` has already read the next node, and dropping the dict does not
            // look at its items.
            unsafe { node.free() };
        }
    }
}

impl fmt::Debug for Skiplist {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Skiplist").field("len", &self.len()).field("height", &self.height).finish()
    }
}

/// Members with their scores.
#[derive(Clone, Debug)]
pub(crate) struct Iter<'a> {
    list: PhantomData<&'a Skiplist>,
    next: Option<Node>,
    left: usize,
    is_reversed: bool,
}

impl<'a> Iterator for Iter<'a> {
    type Item = (&'a [u8], f64);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let node = self.next?;
        self.next = if self.is_reversed { node.backward() } else { node.next() };
        // SAFETY: the list is borrowed for `'a`, so it frees no node.
        Some((unsafe { node.member() }, node.score()))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}
