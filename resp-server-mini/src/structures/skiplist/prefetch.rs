//! Loading the nodes that several searches will pass, so that their cache misses overlap.
//!
//! A search alone waits for each node before it knows the next, some thirty times in a large
//! list. Here every search takes one step before any takes another.

use std::marker::PhantomData;

use smallvec::SmallVec;

use super::Skiplist;
use super::node::Node;
use crate::structures::dict::BATCH;

/// A smaller list is likely to be in the cache.
const MIN_LEN: usize = 8192;

/// Searches under way, in lists that are borrowed for `'a`.
pub(crate) struct PathPrefetcher<'a>(SmallVec<[Search; 2 * BATCH]>, PhantomData<&'a Skiplist>);

/// It looks at scores alone, so it ends ahead of the members that have its score.
#[derive(Clone, Copy)]
struct Search {
    score: f64,
    node: Node,
    level: usize,
}

impl<'a> PathPrefetcher<'a> {
    #[inline]
    pub(crate) fn new() -> Self {
        Self(SmallVec::new(), PhantomData)
    }

    /// Adds the searches that it takes to find `member`, and to move it to the score that
    /// `new_score` gives.
    #[inline]
    pub(crate) fn add(
        &mut self,
        list: &'a Skiplist,
        member: &[u8],
        new_score: impl FnOnce() -> Option<f64>,
    ) {
        if list.len() < MIN_LEN {
            return;
        }
        let (old, new) = (list.score(member), new_score());
        if old != new {
            let start = |score| Search { score, node: list.head, level: list.height - 1 };
            self.0.extend(old.into_iter().chain(new).map(start));
        }
    }

    /// Runs the searches to their ends.
    pub(crate) fn finish(&mut self) {
        let mut searches = self.0.as_mut_slice();
        while searches.len() > 1 {
            let mut unfinished = 0;
            for index in 0..searches.len() {
                let next = searches[index].step();
                searches[unfinished] = next.unwrap_or(searches[index]);
                unfinished += usize::from(next.is_some());
            }
            searches = &mut searches[..unfinished];
        }
    }
}

impl Search {
    /// Goes forward or down, and starts loading the node that the next step will look at.
    #[inline]
    fn step(self) -> Option<Self> {
        let ahead = self.node.link(self.level).next;
        let goes_on = ahead.is_some_and(|ahead| ahead.score() < self.score);
        // Which way it goes is a toss of a coin, so a branch would often be mispredicted.
        let node = std::hint::select_unpredictable(goes_on, ahead.unwrap_or(self.node), self.node);
        let level = self.level.checked_sub(usize::from(!goes_on))?;
        if let Some(next) = node.link(level).next {
            next.prefetch_at(level);
        }
        Some(Self { node, level, ..self })
    }
}
