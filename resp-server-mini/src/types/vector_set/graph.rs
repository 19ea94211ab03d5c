//! A navigable small world over a set's members (Malkov et al., 2014), made for a snapshot.
//!
//! This server needs no graph, but Redis searches only along the links that a snapshot gives it.
//! Each member in turn is linked to the nearest that a short walk over the earlier ones finds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Neighbour, VectorSet};
use crate::types::Collection;

/// The most links that a member makes of its own.
const MAX_NEW_LINKS: usize = 16;
/// How many of the nearest a walk keeps in view.
const BEAM: usize = 32;

/// The positions that each member is linked to. Links go both ways, and join all members. None has
/// more than twice the set's `M`.
pub(crate) fn links(set: &VectorSet) -> Vec<Vec<usize>> {
    // One link is kept free for the next member, so that every member can be reached.
    let (own, room) = (set.shape().links.min(MAX_NEW_LINKS), 2 * set.shape().links - 1);
    let mut graph = Graph { set, links: vec![Vec::new(); set.len()], seen_by: vec![0; set.len()] };
    for new in 1..set.len() {
        let near = graph.walk_towards(new).into_iter().map(|found| found.position);
        let free = near.filter(|&other| other != new - 1 && graph.links[other].len() < room);
        for other in Vec::from_iter(free.take(own).chain([new - 1])) {
            graph.links[other].push(new);
            graph.links[new].push(other);
        }
    }
    graph.links
}

struct Graph<'a> {
    set: &'a VectorSet,
    links: Vec<Vec<usize>>,
    /// The last member whose walk has met each.
    seen_by: Vec<usize>,
}

impl<'a> Graph<'a> {
    /// Nearest first.
    fn walk_towards(&mut self, target: usize) -> Vec<Neighbour<'a>> {
        let (set, query) = (self.set, self.set.vector(target));
        let start = set.neighbour(query, 0);
        self.seen_by[0] = target;
        let (mut open, mut best) = (BinaryHeap::from([Reverse(start)]), BinaryHeap::from([start]));
        while let Some(Reverse(nearest)) = open.pop()
            && (best.len() < BEAM || best.peek() >= Some(&nearest))
        {
            for &other in &self.links[nearest.position] {
                if std::mem::replace(&mut self.seen_by[other], target) != target {
                    let found = set.neighbour(query, other);
                    open.push(Reverse(found));
                    best.push(found);
                    if best.len() > BEAM {
                        best.pop();
                    }
                }
            }
        }
        best.into_sorted_vec()
    }
}
