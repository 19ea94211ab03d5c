//! Which slots of a cluster a scan has seen whole.
//!
//! A pass over a node returns every key that stays there from its start to its end. While a slot
//! moves, keys only go from its old owner to its new one. So a slot is covered by a pass during
//! which nothing of it has left, or else by a later pass over the node that it was moving to.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::address::Address;
use crate::topology::{Node, NodeView, Slot, SlotRange, Topology};

#[derive(Clone)]
pub(super) struct Coverage {
    /// For each slot, whether a key of it may not have been returned yet.
    pub(super) is_open: Arc<[bool]>,
    /// For open slots whose old owner has been seen, the node that has the rest of their keys.
    pub(super) forwarded: BTreeMap<Slot, Address>,
}

#[derive(Clone)]
pub(super) struct Pass {
    pub(super) node: Arc<Node>,
    /// The node's epoch at the start, if that is known.
    pub(super) epoch: Option<u64>,
    /// For each slot, whether the node had all of its unseen keys at the start.
    pub(super) has_slot: Arc<[bool]>,
}

impl Coverage {
    /// With the slots of these ranges open.
    pub(super) fn new<'a>(ranges: impl IntoIterator<Item = &'a SlotRange>) -> Self {
        let mut is_open = vec![false; Slot::COUNT];
        ranges.into_iter().for_each(|range| is_open[range.slots.clone()].fill(true));
        Self { is_open: is_open.into(), forwarded: BTreeMap::new() }
    }

    pub(super) fn is_complete(&self) -> bool {
        !self.is_open.contains(&true)
    }

    /// The node of the first open slot. Those that are forwarded come last, so that one pass over
    /// their new owner serves for all.
    pub(super) fn next_node(&self, topology: &Topology) -> Option<Arc<Node>> {
        let is_plain =
            |slot: &Slot| self.is_open[slot.number()] && !self.forwarded.contains_key(slot);
        if let Some(slot) = Slot::all().find(is_plain) {
            return topology.primary(Some(slot)).or_else(|| topology.primary(None));
        }
        // A member is taken in whatever role it has by now, and its own word sends the scan on.
        let address = self.forwarded.values().next()?;
        topology.member(address).or_else(|| topology.primary_at(address))
    }

    /// Forgets where keys were said to be, since that node has left.
    pub(super) fn forget(&mut self, address: &Address) {
        self.forwarded.retain(|_, it| it != address);
    }

    pub(super) fn begin_pass(&self, node: Arc<Node>, view: &NodeView) -> Pass {
        let owners = owners(view);
        let has_slot = Slot::all().map(|slot| {
            let is_expected = || self.forwarded.get(&slot) == Some(node.address());
            owners[slot.number()] == Some(&view.myself)
                || (view.importing.contains(&slot) && is_expected())
        });
        Pass { epoch: Some(view.epoch), has_slot: has_slot.collect(), node }
    }

    /// Takes what the node says when the pass has ended.
    pub(super) fn end_pass(&mut self, pass: &Pass, view: &NodeView, topology: &Topology) {
        let (owners, mut is_open) = (owners(view), self.is_open.to_vec());
        // With a new epoch, it may have lost a slot and got it back.
        let has_kept_slots = pass.epoch.is_none_or(|epoch| epoch == view.epoch);
        for slot in Slot::all().filter(|slot| self.is_open[slot.number()]) {
            let (owner, had_slot) = (owners[slot.number()], pass.has_slot[slot.number()]);
            let has_slot = owner == Some(&view.myself) || view.importing.contains(&slot);
            let was_expected = || match self.forwarded.get(&slot) {
                Some(address) => address == pass.node.address(),
                None => topology.primary(Some(slot)).is_some_and(|it| it.id == pass.node.id),
            };
            let next = match view.migrating.get(&slot) {
                Some(target) if had_slot => Some(target),
                _ if had_slot && has_slot && has_kept_slots => None,
                _ if owner.is_none() => None,
                _ if had_slot && has_slot || owner == Some(&view.myself) => continue,
                _ if had_slot || was_expected() => owner,
                _ => continue,
            };
            is_open[slot.number()] = next.is_some();
            match next {
                Some(address) => self.forwarded.insert(slot, address.clone()),
                None => self.forwarded.remove(&slot),
            };
        }
        self.is_open = is_open.into();
    }
}

fn owners(view: &NodeView) -> Vec<Option<&Address>> {
    let mut owners = vec![None; Slot::COUNT];
    view.layout.iter().for_each(|range| owners[range.slots.clone()].fill(Some(&range.primary)));
    owners
}
