//! Which slots of a cluster a scan has seen whole.
//!
//! A pass over a node returns every key that stays there from its start to its end. While a slot
//! moves, keys only go from its old owner to its new one. So a slot is covered by a pass during
//! which nothing of it has left, or else by a later pass over the node that it was moving to.

use std::sync::Arc;

use super::slot_map::SlotMap;
use crate::address::Address;
use crate::topology::{Move, Node, NodeView, Slot, SlotRange, Topology};

#[derive(Clone)]
pub(super) struct Coverage {
    /// The slots of which a key may not have been returned yet. One whose old owner has been seen
    /// is forwarded: it names the node that has the rest of its keys.
    pub(super) open: SlotMap<Option<Address>>,
}

#[derive(Clone)]
pub(super) struct Pass {
    pub(super) node: Arc<Node>,
    /// The node's epoch at the start, if that is known.
    pub(super) epoch: Option<u64>,
    /// The slots whose unseen keys the node had all of at the start.
    pub(super) slots: SlotMap<Holding>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holding {
    Owns,
    Imports,
}

impl Coverage {
    /// With the slots of these ranges open.
    pub(super) fn new<'a>(ranges: impl IntoIterator<Item = &'a SlotRange>) -> Self {
        Self { open: SlotMap::of_ranges(ranges, |_| None) }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.open.runs().next().is_none()
    }

    pub(super) fn first_forward(&self) -> Option<&Address> {
        self.open.runs().find_map(|(_, forward)| forward.as_ref())
    }

    /// The node of the first open slot. Those that are forwarded come last, so that one pass over
    /// their new owner serves for all.
    pub(super) fn next_node(&self, topology: &Topology) -> Option<Arc<Node>> {
        if let Some((slot, _)) = self.open.runs().find(|(_, forward)| forward.is_none()) {
            return topology.primary(Slot::new(slot)).or_else(|| topology.primary(None));
        }
        // A member is taken in whatever role it has by now, and its own word sends the scan on.
        let address = self.first_forward()?;
        topology.member(address).or_else(|| topology.primary_at(address))
    }

    /// Forgets where keys were said to be, since that node has left.
    pub(super) fn forget(&mut self, address: &Address) {
        self.open.values_mut().for_each(|forward| _ = forward.take_if(|it| it == address));
    }

    pub(super) fn begin_pass(&self, node: Arc<Node>, view: &NodeView) -> Pass {
        let owners = owners(&view.layout);
        let slots = SlotMap::between(&[owners.edges(), edges_of_moves(view)], |slot| {
            let forward = self.open.get(slot).and_then(Option::as_ref);
            if owners.get(slot) == Some(&&view.myself) {
                return Some(Holding::Owns);
            }
            let is_expected = forward == Some(node.address());
            let is_importing = view.moves.get(&Slot::new(slot)?) == Some(&Move::Importing);
            (is_expected && is_importing).then_some(Holding::Imports)
        });
        Pass { epoch: Some(view.epoch), slots, node }
    }

    /// Takes what the node says when the pass has ended.
    pub(super) fn end_pass(&mut self, pass: &Pass, view: &NodeView, topology: &Topology) {
        let ranges = topology.ranges();
        let (owners, mapped) = (owners(&view.layout), owners(&ranges));
        // With a new epoch, it may have lost a slot and got it back.
        let has_kept_slots = pass.epoch.is_none_or(|epoch| epoch == view.epoch);
        let edges = [
            self.open.edges(),
            pass.slots.edges(),
            edges_of_moves(view),
            owners.edges(),
            mapped.edges(),
        ];
        self.open = SlotMap::between(&edges, |number| {
            let (forward, slot) = (self.open.get(number)?, Slot::new(number)?);
            let (owner, had_slot) = (owners.get(number).copied(), pass.slots.get(number).is_some());
            // A node that imports a slot which it had owned has lost its keys in between.
            let has_slot = owner == Some(&view.myself)
                || (view.moves.get(&slot) == Some(&Move::Importing)
                    && pass.slots.get(number) == Some(&Holding::Imports));
            let was_expected = || match forward {
                Some(address) => address == pass.node.address(),
                None => topology.primary(Some(slot)).is_some_and(|it| it.id == pass.node.id),
            };
            let next = match view.moves.get(&slot) {
                Some(Move::MigratingTo(target)) if had_slot => Some(target),
                _ if had_slot && has_slot && has_kept_slots || owner.is_none() => return None,
                _ if had_slot && has_slot || owner == Some(&view.myself) => forward.as_ref(),
                _ if had_slot || was_expected() => owner,
                _ => forward.as_ref(),
            };
            Some(next.cloned())
        });
    }
}

fn owners(layout: &[SlotRange]) -> SlotMap<&Address> {
    SlotMap::of_ranges(layout, |range| &range.primary)
}

fn edges_of_moves(view: &NodeView) -> Vec<usize> {
    let mut edges = Vec::new();
    for slot in view.moves.keys() {
        edges.extend([slot.number(), slot.number() + 1]);
    }
    edges
}
