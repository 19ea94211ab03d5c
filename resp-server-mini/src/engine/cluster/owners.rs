//! Which node has each slot. One slot is looked up in an array, and many are walked by their runs.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::engine::NodeId;
use crate::keyspace::HASH_SLOTS;

pub(super) struct Owners {
    by_slot: Vec<Option<NodeId>>,
    /// The slots whose next one has another owner.
    ends: BTreeSet<u16>,
}

impl Owners {
    pub(super) fn new() -> Self {
        Self { by_slot: vec![None; HASH_SLOTS.into()], ends: BTreeSet::new() }
    }

    #[inline]
    pub(super) fn get(&self, slot: u16) -> Option<NodeId> {
        self.by_slot[usize::from(slot)]
    }

    /// `slots`, cut into the longest runs that have one owner or none.
    pub(super) fn runs(
        &self,
        slots: RangeInclusive<u16>,
    ) -> impl Iterator<Item = (RangeInclusive<u16>, Option<NodeId>)> {
        let (mut next, last) = slots.into_inner();
        let ends = self.ends.range(next..last).copied().chain([last]);
        ends.map(move |end| (std::mem::replace(&mut next, end + 1)..=end, self.get(end)))
    }

    pub(super) fn set(&mut self, slots: RangeInclusive<u16>, owner: Option<NodeId>) {
        let (first, last) = slots.into_inner();
        self.by_slot[first.into()..=last.into()].fill(owner);
        while let Some(&end) = self.ends.range(first.saturating_sub(1)..=last).next() {
            self.ends.remove(&end);
        }
        for end in first.checked_sub(1).into_iter().chain([last]) {
            if end + 1 < HASH_SLOTS && self.get(end) != self.get(end + 1) {
                self.ends.insert(end);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runs_are_those_of_the_array() {
        let (mut owners, mut random) = (Owners::new(), fastrand::Rng::with_seed(1));
        for _ in 0..200 {
            let near_an_end = |it: u16| if it < 6 { it } else { HASH_SLOTS + 5 - it };
            let [one, other] = [(); 2].map(|()| near_an_end(random.u16(..12)));
            owners.set(one.min(other)..=one.max(other), random.u16(..3).checked_sub(1).map(NodeId));
            let runs = owners.runs(0..=HASH_SLOTS - 1).map(|(run, owner)| (run.len(), owner));
            assert!(runs.eq(owners.by_slot.chunk_by(PartialEq::eq).map(|it| (it.len(), it[0]))));
        }
    }
}
