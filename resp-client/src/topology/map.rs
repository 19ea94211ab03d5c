//! Which node serves each slot, as far as this client knows. Outside a cluster there is one shard.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::layout::SlotRange;
use super::node::{Node, NodeFactory, NodeId};
use super::{Kind, Slot};
use crate::address::Address;
use crate::error::{Error, ErrorKind};
use crate::session::{Health, Role};

/// The entry of a slot that nobody serves. It is past the end of any list of shards.
const UNSERVED: u16 = u16::MAX;
/// How long a cluster node that has lost its role may take to answer what it was sent.
const GRACE: Duration = Duration::from_secs(2);

/// After this, a deposed primary that is named beside its heir is taken to have joined anew.
const DEPOSED_FOR: Duration = Duration::from_secs(60);

pub(super) struct Map {
    pub(super) factory: NodeFactory,
    /// The nodes of `shards`, and guests: primaries without a slot, which `ASK` has named.
    members: BTreeMap<Address, Arc<Node>>,
    /// Nodes that have lost their role, with the time until which they are left alone.
    leaving: Vec<(Instant, Arc<Node>)>,
    deposed: Vec<Deposed>,
    shards: Vec<Shard>,
    /// For each slot of a cluster, its index in `shards`.
    slots: Box<[u16]>,
    /// Where commands without keys start to look for a node. It keeps them in order.
    home: usize,
    pub(super) is_closed: bool,
}

/// A primary whose replica has taken over. A node that was importing a slot from it goes on naming
/// it, while it turns into the heir's replica.
struct Deposed {
    primary: Address,
    heir: Address,
    /// The end of [`DEPOSED_FOR`].
    until: Instant,
}

struct Shard {
    primary: Arc<Node>,
    replicas: Vec<Arc<Node>>,
    /// It may have the same data as another shard: a redirection has named its primary or taken its
    /// last slot, or its primary is deposed.
    is_hearsay: bool,
}

/// Looking up.
impl Map {
    pub(super) fn new(factory: NodeFactory) -> Self {
        let home = factory.shared.env.random().usize(..Slot::COUNT);
        let (members, leaving, deposed, shards, slots) = Default::default();
        Self { factory, members, leaving, deposed, shards, slots, home, is_closed: false }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.shards.is_empty()
    }

    /// For no slot it is always the same one, while that answers.
    #[inline]
    pub(super) fn primary(&self, slot: Option<Slot>) -> Option<&Arc<Node>> {
        match (slot, &self.shards[..]) {
            (Some(_), _) | (_, [] | [_]) => self.shard(slot).map(|shard| &shard.primary),
            (None, shards) => first_sound(shards, self.home, |shard| &shard.primary)
                .or(Some(&shards[self.home % shards.len()].primary)),
        }
    }

    /// A replica that answers, or else the primary.
    pub(super) fn reader(&self, slot: Option<Slot>, turn: usize) -> Option<&Arc<Node>> {
        let shard = self.shard(slot)?;
        if self.factory.shared.settings.hooks.prefers_replica.is_some() {
            let is_usable =
                |it: &&Arc<Node>| it.commands.is_preferred() && it.health() == Health::Sound;
            let preferred = SmallVec::<[_; 4]>::from_iter(shard.replicas.iter().filter(is_usable));
            if let Some(place) = turn.checked_rem(preferred.len()) {
                return Some(preferred[place]);
            }
        }
        Some(first_sound(&shard.replicas, turn, |it| it).unwrap_or(&shard.primary))
    }

    #[inline]
    fn shard(&self, slot: Option<Slot>) -> Option<&Shard> {
        let index = slot.and_then(|slot| self.slots.get(slot.number()));
        self.shards.get(index.map_or(0, |&index| index.into()))
    }

    pub(super) fn member(&self, address: &Address) -> Option<&Arc<Node>> {
        self.members.get(address)
    }

    pub(super) fn members(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.members.values()
    }

    /// The primary of the shard that `node` is a replica in.
    pub(super) fn primary_of(&self, node: &Node) -> Option<&Arc<Node>> {
        let has_it = |shard: &&Shard| shard.replicas.iter().any(|it| it.id == node.id);
        self.shards.iter().find(has_it).map(|shard| &shard.primary)
    }

    /// The members, and those that are leaving.
    pub(super) fn all_nodes(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.members().chain(self.leaving.iter().map(|(_, node)| node))
    }

    pub(super) fn primaries(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.shards.iter().map(|shard| &shard.primary)
    }

    /// Those that a whole layout has named, so that no two of them have the same data.
    pub(super) fn confirmed_primaries(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.shards.iter().filter(|shard| !shard.is_hearsay).map(|shard| &shard.primary)
    }

    /// The primaries and the replicas, without guests.
    fn listed(&self) -> Vec<NodeId> {
        nodes_of(&self.shards).map(|node| node.id).collect()
    }

    /// Each run of slots that a primary of a cluster serves.
    pub(super) fn ranges(&self) -> Vec<SlotRange> {
        let (mut ranges, mut start) = (Vec::new(), 0);
        for run in runs(&self.slots) {
            ranges.extend(self.shards.get(usize::from(run[0])).map(|shard| SlotRange {
                slots: start..=start + run.len() - 1,
                primary: shard.primary.address().clone(),
                replicas: Vec::new(),
            }));
            start += run.len();
        }
        ranges
    }
}

/// Changing.
impl Map {
    /// The node for a server in a role, which starts to connect if it is new.
    pub(super) fn enrol(&mut self, address: &Address, role: Role) -> Arc<Node> {
        let fits = |node: &Arc<Node>| node.address() == address && node.role == role;
        if let Some(member) = self.members.get(address).filter(|member| fits(member)) {
            return member.clone();
        }
        // A node that is behind the times may have told us that it had left.
        let node = match self.leaving.iter().position(|(_, node)| fits(node)) {
            Some(index) => self.leaving.remove(index).1,
            None => self.factory.make(address, role),
        };
        self.admit(node.clone());
        node
    }

    /// Makes a node a member, in place of any other at its address.
    pub(super) fn admit(&mut self, node: Arc<Node>) {
        if let Some(old) = self.members.insert(node.address().clone(), node) {
            self.dismiss(old);
        }
    }

    fn dismiss(&mut self, node: Arc<Node>) {
        let error = replaced();
        if self.factory.kind == Kind::Sentinel && node.role == Role::Primary {
            // Nothing tells such a primary that it was replaced, so it still takes writes.
            return node.abort(&error);
        }
        if node.health() != Health::Sound {
            node.commands.update(|session| session.recall(&error));
        }
        self.leaving.push((self.factory.shared.env.deadline(GRACE), node));
    }

    /// Takes on a whole layout, and says whether a slot has a new primary.
    pub(super) fn install(&mut self, layout: &[SlotRange]) -> bool {
        let count = if self.factory.kind == Kind::Cluster { Slot::COUNT } else { 0 };
        let old_slots = mem::replace(&mut self.slots, vec![UNSERVED; count].into());
        let old_shards = mem::take(&mut self.shards);
        let layout = SlotRange::by_primary(layout);
        let is_primary =
            |address: &Address| layout.binary_search_by(|it| it.primary.cmp(address)).is_ok();
        for shard in &old_shards {
            let heirs = shard.replicas.iter().filter(|it| is_primary(it.address()));
            heirs.for_each(|heir| self.depose(shard.primary.address(), heir.address()));
        }
        let env = &self.factory.shared.env;
        self.deposed.retain(|it| is_primary(&it.heir) && env.now() < it.until);
        for ranges in layout.chunk_by(|one, other| one.primary == other.primary) {
            for range in ranges.iter().filter(|_| count > 0) {
                self.slots[range.slots.clone()].fill(self.shards.len() as u16);
            }
            let replicas = ranges[0].replicas.iter().filter(|it| !is_primary(it));
            let replicas = replicas.map(|address| self.enrol(address, Role::Replica)).collect();
            let primary = self.enrol(&ranges[0].primary, Role::Primary);
            let is_hearsay = self.deposed.iter().any(|it| it.primary == *primary.address());
            self.shards.push(Shard { primary, replicas, is_hearsay });
        }
        let listed = self.listed();
        for node in nodes_of(&old_shards).filter(|node| !listed.contains(&node.id)) {
            if self.member(node.address()).is_some_and(|member| member.id == node.id) {
                self.members.remove(node.address());
                self.dismiss(node.clone());
            }
        }
        let owners = |slots: &[u16], shards: &[Shard]| {
            let indexes = if slots.is_empty() { &[0] } else { slots };
            let owner = |index: u16| Some(shards.get(usize::from(index))?.primary.id);
            Vec::from_iter(runs(indexes).map(|run| (run.len(), owner(run[0]))))
        };
        owners(&old_slots, &old_shards) != owners(&self.slots, &self.shards)
            || old_shards.iter().any(|shard| shard.is_hearsay)
    }

    /// Gives one slot to a primary, and says whether that is news.
    pub(super) fn assign(&mut self, slot: Slot, primary: &Arc<Node>) -> bool {
        let is_promoted = self.promote(primary);
        let known = self.shards.iter().position(|shard| shard.primary.id == primary.id);
        let index = known.unwrap_or(self.shards.len());
        let Some(entry) = self.slots.get_mut(slot.number()).filter(|_| index < Slot::COUNT) else {
            return false;
        };
        if known.is_none() {
            self.shards.push(Shard {
                primary: primary.clone(),
                replicas: Vec::new(),
                is_hearsay: true,
            });
        }
        let former = mem::replace(entry, index as u16);
        // A primary that has lost its last slot becomes a replica of the one that took it.
        if let Some(shard) = self.shards.get_mut(usize::from(former)) {
            shard.is_hearsay |= !self.slots.contains(&former);
        }
        former != index as u16 || is_promoted
    }

    /// A replica that is named as a primary has taken over its whole shard. Were both to count as
    /// primaries, each keyspace event would be heard twice. Says whether `heir` was one.
    fn promote(&mut self, heir: &Arc<Node>) -> bool {
        let is_heir = |node: &Arc<Node>| node.address() == heir.address();
        let Some(index) = self.shards.iter().position(|it| it.replicas.iter().any(is_heir)) else {
            return false;
        };
        let old = mem::replace(&mut self.shards[index].primary, heir.clone());
        self.depose(old.address(), heir.address());
        let demoted = self.enrol(old.address(), Role::Replica);
        let replicas = &mut self.shards[index].replicas;
        replicas.retain(|node| !is_heir(node));
        replicas.push(demoted);
        true
    }

    fn depose(&mut self, primary: &Address, heir: &Address) {
        self.deposed.retain(|it| it.primary != *heir && it.primary != *primary);
        let until = self.factory.shared.env.deadline(DEPOSED_FOR);
        self.deposed.push(Deposed { primary: primary.clone(), heir: heir.clone(), until });
    }

    /// Ends the nodes that have had their time to leave, and says whether there were any. Guests
    /// are sent off when they are lost, or with `is_routine` when nobody uses them.
    pub(super) fn tidy(&mut self, is_routine: bool) -> bool {
        let listed = self.listed();
        let is_unwanted = |node: &&Arc<Node>| {
            let is_unused = is_routine && Arc::strong_count(node) == 1;
            !listed.contains(&node.id) && (is_unused || node.health() == Health::Lost)
        };
        for guest in Vec::from_iter(self.members().filter(is_unwanted).cloned()) {
            self.members.remove(guest.address());
            self.dismiss(guest);
        }
        let (now, before) = (self.factory.shared.env.now(), self.leaving.len());
        self.leaving.retain(|(until, node)| {
            let stays = now < *until && node.health() != Health::Lost;
            if !stays {
                node.abort(&replaced());
            }
            stays
        });
        self.leaving.len() < before
    }
}

/// The longest runs of equal entries. They are few and long, so it compares whole blocks first.
fn runs(mut slots: &[u16]) -> impl Iterator<Item = &[u16]> {
    const BLOCK: usize = 128;
    std::iter::from_fn(move || {
        let block = [*slots.first()?; BLOCK];
        let len = slots.chunks(BLOCK).take_while(|it| **it == block).count() * BLOCK;
        let len = len + slots[len..].iter().take_while(|it| **it == block[0]).count();
        slots.split_off(..len)
    })
}

fn replaced() -> Error {
    Error::new(ErrorKind::Connection, "another server has taken over")
}

fn nodes_of(shards: &[Shard]) -> impl Iterator<Item = &Arc<Node>> {
    shards.iter().flat_map(|shard| shard.replicas.iter().chain([&shard.primary]))
}

/// The first that answers, going round from the place that `turn` picks.
fn first_sound<T>(items: &[T], turn: usize, node: impl Fn(&T) -> &Arc<Node>) -> Option<&Arc<Node>> {
    let (before, after) = items.split_at(turn.checked_rem(items.len())?);
    after.iter().chain(before).map(node).find(|node| node.health() == Health::Sound)
}
