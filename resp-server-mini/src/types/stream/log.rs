//! A stream's entries: nodes under a radix tree of their base IDs.
//!
//! A node's live entries ascend from its base, and lie below the next node's base.

use std::ops::RangeInclusive;

use either::Either;

use super::node::{Entry, Node, Pair};
use super::{Corrupt, Id};
use crate::structures::heap::Samples;
use crate::structures::radix::{Order, Radix};
use crate::types::Encodings;

/// The most that the names and values of one entry may take, and the size at which a node is full
/// whatever the settings say.
pub(crate) const MAX_ENTRY_BYTES: usize = 1 << 30;

#[derive(Clone, Default)]
pub(crate) struct Log {
    nodes: Radix<Id, Node>,
    len: usize,
    first_id: Id,
    pub(crate) history: History,
}

/// What a stream remembers of entries that it may no longer have.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct History {
    /// No live entry is above it, and every new one will be.
    pub(crate) last_id: Id,
    /// Trimming does not count.
    pub(crate) max_deleted_id: Id,
    pub(crate) entries_added: i64,
}

impl History {
    /// `entries_added` is unsigned in Redis, though a reply shows it with a sign.
    pub(crate) fn at_most_added(&self, count: i64) -> i64 {
        count.cast_unsigned().min(self.entries_added.cast_unsigned()).cast_signed()
    }
}

/// How far to trim.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Threshold {
    MaxLen(usize),
    MinId(Id),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Trim {
    pub(crate) threshold: Threshold,
    /// Whether to stop at the first node that cannot go as a whole. As in Redis, it has no effect
    /// when the groups are asked about each entry.
    pub(crate) is_approximate: bool,
    /// It stops at the first node that would take it past this many entries.
    pub(crate) limit: usize,
}

impl Threshold {
    /// Whether the entry `id` is to go, when it is the first of `len`.
    fn condemns(self, id: Id, len: usize) -> bool {
        match self {
            Self::MaxLen(most) => len > most,
            Self::MinId(least) => id < least,
        }
    }
}

impl Log {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Zero if there is no entry.
    pub(crate) fn first_id(&self) -> Id {
        self.first_id
    }

    /// Each node's base ID and listpack, in order.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = (Id, &[u8])> {
        self.nodes.iter().map(|(base, node)| (base, node.packed().as_bytes()))
    }

    /// The numbers of keys and of nodes in the radix tree.
    pub(crate) fn index_size(&self) -> (usize, usize) {
        (self.nodes.len(), self.nodes.node_count())
    }

    pub(crate) fn range(
        &self,
        ids: RangeInclusive<Id>,
        order: Order,
    ) -> impl Iterator<Item = Entry<'_>> {
        let (low, high) = ids.into_inner();
        if order == Order::Ascending {
            let start = self.nodes.seek(low, Order::Descending).map_or(low, |(base, _)| base);
            let nodes = self.nodes.iter_from(start, order);
            let live = nodes.flat_map(|(base, node)| node.entries(base)).filter(Entry::is_live);
            Either::Left(live.skip_while(move |it| it.id < low).take_while(move |it| it.id <= high))
        } else {
            let nodes = self.nodes.iter_from(high, order);
            let live =
                nodes.flat_map(|(base, node)| node.entries(base).rev()).filter(Entry::is_live);
            Either::Right(
                live.skip_while(move |it| it.id > high).take_while(move |it| it.id >= low),
            )
        }
    }

    /// The entries above `id`, in order.
    pub(crate) fn after(&self, id: Id) -> impl Iterator<Item = Entry<'_>> {
        // A reader that has caught up is the usual case, and needs no look into a node.
        let next = id.next().filter(|_| id < self.history.last_id);
        next.into_iter().flat_map(|next| self.range(next..=Id::MAX, Order::Ascending))
    }

    pub(crate) fn get(&self, id: Id) -> Option<Entry<'_>> {
        self.find(id).map(|(_, entry)| entry)
    }

    fn find(&self, id: Id) -> Option<(Id, Entry<'_>)> {
        let (base, node) = self.nodes.seek(id, Order::Descending)?;
        let entry = node.entries(base).find(|entry| entry.is_live() && entry.id >= id)?;
        (entry.id == id).then_some((base, entry))
    }

    pub(crate) fn first(&self) -> Option<Entry<'_>> {
        self.range(Id::ZERO..=Id::MAX, Order::Ascending).next()
    }

    pub(crate) fn last(&self) -> Option<Entry<'_>> {
        self.range(Id::ZERO..=Id::MAX, Order::Descending).next()
    }

    /// Adds an entry whose ID is above the last one, and which is within [`MAX_ENTRY_BYTES`].
    pub(crate) fn append(&mut self, id: Id, fields: &[Pair<'_>], encodings: &Encodings) {
        // `XSETID` may have gone back past nodes that hold only deleted entries.
        while let Some((base, _)) = self.nodes.last().filter(|&(base, _)| base >= id) {
            self.nodes.remove(base);
        }
        let bytes = fields.as_flattened().iter().map(|text| text.len()).sum();
        let open = self.nodes.last().filter(|(_, node)| has_room(node, bytes, encodings));
        let base = open.map_or(id, |(base, _)| base);
        if let Some(node) = self.nodes.get_mut(base) {
            node.push(base, id, fields);
        } else {
            let mut node = Node::new(fields);
            node.push(base, id, fields);
            self.nodes.insert(base, node);
        }
        if self.len == 0 {
            self.first_id = id;
        }
        self.len += 1;
        self.history.last_id = id;
        self.history.entries_added = self.history.entries_added.wrapping_add(1);
    }

    /// Says whether the entry existed.
    pub(crate) fn delete(&mut self, id: Id) -> bool {
        let Some((base, Entry { place, .. })) = self.find(id) else { return false };
        match self.nodes.get_mut(base) {
            Some(node) if node.counts()[0] > 1 => node.delete(&[place]),
            _ => drop(self.nodes.remove(base)),
        }
        self.len -= 1;
        self.history.max_deleted_id = self.history.max_deleted_id.max(id);
        if id == self.first_id {
            self.find_first_id();
        }
        true
    }

    /// Deletes old entries and says how many. If there is a `may_go`, it is asked about each one;
    /// if not, whole nodes are dropped unread.
    pub(super) fn trim(&mut self, trim: Trim, mut may_go: Option<impl FnMut(Id) -> bool>) -> usize {
        let (Trim { threshold, is_approximate, limit }, len_before) = (trim, self.len);
        let mut next = self.nodes.first();
        while let Some((base, node)) = next {
            let [live, _] = node.counts();
            let is_all_condemned = match threshold {
                Threshold::MaxLen(most) if self.len <= most => break,
                Threshold::MaxLen(most) => self.len - live >= most,
                Threshold::MinId(least) => {
                    node.entries(base).next_back().is_none_or(|last| last.id < least)
                }
            };
            let keeps_node = is_approximate && may_go.is_none() && !is_all_condemned;
            if keeps_node || len_before - self.len + live > limit {
                break;
            }
            let mut places = Vec::new();
            let gone = if is_all_condemned && may_go.is_none() {
                live
            } else {
                for entry in node.entries(base).filter(Entry::is_live) {
                    if !threshold.condemns(entry.id, self.len - places.len()) {
                        break;
                    } else if may_go.as_mut().is_none_or(|may_go| may_go(entry.id)) {
                        places.push(entry.place);
                    }
                }
                places.len()
            };
            self.len -= gone;
            if is_all_condemned && gone == live {
                self.nodes.remove(base);
            } else if let Some(node) = self.nodes.get_mut(base).filter(|_| gone > 0) {
                node.delete(&places);
            }
            next = self.nodes.beyond(base, Order::Ascending).filter(|_| is_all_condemned);
        }
        if self.len < len_before {
            self.find_first_id();
        }
        len_before - self.len
    }

    fn find_first_id(&mut self) {
        self.first_id = self.first().map_or(Id::ZERO, |entry| entry.id);
    }

    /// Adds an untrusted node behind the others. The last ID becomes that of the last entry.
    pub(crate) fn load_node(&mut self, base: Id, listpack: &[u8]) -> Result<(), Corrupt> {
        const DISORDER: Corrupt = Corrupt("a stream's IDs are out of order");
        let node = Node::from_bytes(listpack).ok_or(Corrupt("a stream's node is malformed"))?;
        let ids = || node.entries(base).filter(Entry::is_live).map(|entry| entry.id);
        let taken = self.nodes.last().map(|(last_base, _)| last_base.max(self.history.last_id));
        if taken >= Some(base) || !ids().is_sorted_by(|a, b| a < b) || ids().any(|id| id < base) {
            return Err(DISORDER);
        }
        if self.len == 0 {
            self.first_id = ids().next().unwrap_or_default();
        }
        self.history.last_id = ids().next_back().unwrap_or(self.history.last_id);
        self.len += node.counts()[0];
        self.nodes.insert(base, node);
        Ok(())
    }

    /// Takes the untrusted length and history that go with the nodes loaded.
    pub(crate) fn load_history(&mut self, len: u64, history: History) -> Result<(), Corrupt> {
        if len != self.len as u64 {
            return Err(Corrupt("a stream's length is not that of its entries"));
        } else if history.last_id < self.history.last_id {
            return Err(Corrupt("a stream has an entry above its last ID"));
        }
        self.history = history;
        Ok(())
    }

    pub(super) fn heap_bytes(&self, samples: Samples) -> usize {
        let nodes = self.nodes.iter().map(|(_, node)| node.packed().heap_bytes());
        self.nodes.heap_bytes() + samples.total(self.nodes.len(), nodes)
    }

    #[cfg(any(test, feature = "internals"))]
    pub(super) fn check(&self) {
        self.nodes.check();
        let mut copy = Self::default();
        let loaded = self.nodes().try_for_each(|(base, listpack)| copy.load_node(base, listpack));
        assert_eq!(loaded.and_then(|()| copy.load_history(self.len as u64, self.history)), Ok(()));
        assert_eq!(copy.first_id, self.first_id);
    }
}

/// A setting of zero is no limit.
fn has_room(node: &Node, bytes: usize, encodings: &Encodings) -> bool {
    let is_below = |amount, setting| setting == 0 || amount < setting;
    let bytes = node.packed().as_bytes().len() + bytes;
    bytes < MAX_ENTRY_BYTES
        && is_below(bytes, encodings.stream_node_max_bytes)
        && is_below(node.counts().iter().sum(), encodings.stream_node_max_entries)
}
