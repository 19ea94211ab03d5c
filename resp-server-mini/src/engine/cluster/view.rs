//! What one node believes about its cluster. Of two claims to a slot, the higher epoch wins.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::owners::Owners;
use crate::config::Config;
use crate::engine::NodeId;
use crate::keyspace::HASH_SLOTS;

/// What a node says of itself.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Claim {
    pub(crate) node: NodeId,
    /// What `CLUSTER MYID` gives.
    pub(crate) name: String,
    pub(super) shard: String,
    pub(crate) ip: String,
    pub(crate) hostname: Option<String>,
    pub(crate) port: u16,
    pub(crate) tls_port: Option<u16>,
    /// As it is announced, or 0 for the usual one. Nothing listens there.
    pub(crate) bus_port: u16,
    pub(crate) primary: Option<NodeId>,
    pub(super) epoch: u64,
    /// In order.
    pub(super) slots: Vec<RangeInclusive<u16>>,
}

impl Claim {
    fn includes(&self, slot: u16) -> bool {
        let after = self.slots.partition_point(|range| *range.end() < slot);
        self.slots.get(after).is_some_and(|range| range.contains(&slot))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Health {
    Online,
    /// It has stopped answering, but not for the node timeout yet.
    Silent,
    /// This node has waited for the node timeout.
    Suspected,
    /// So have most primaries.
    Failed,
}

pub(super) struct Member {
    pub(super) claim: Rc<Claim>,
    pub(super) health: Health,
    /// How many slots this view gives it, whatever it claims.
    pub(super) slots: usize,
}

/// A `CLUSTER FAILOVER` that is under way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Takeover {
    pub(crate) urgency: Urgency,
    /// In Unix microseconds.
    pub(crate) deadline: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Urgency {
    /// The primary holds back writes until the replica has caught up.
    Orderly,
    /// `FORCE`: it needs only most primaries.
    Forced,
}

pub(crate) struct View {
    me: NodeId,
    pub(super) members: BTreeMap<NodeId, Member>,
    owners: Owners,
    pub(super) current_epoch: u64,
    pub(super) migrating: BTreeMap<u16, NodeId>,
    pub(super) importing: BTreeMap<u16, NodeId>,
    pub(crate) takeover: Option<Takeover>,
    /// Slots that a higher claim has taken, whose keys are to go.
    pub(super) lost_slots: Vec<u16>,
    /// The names of the nodes that it has been told to forget.
    pub(super) forgotten: Vec<String>,
    /// Whether it serves keys.
    pub(super) is_ok: bool,
    follows_last_slot: bool,
    /// Whether its own claim has to be made anew.
    has_news: bool,
}

impl View {
    /// A primary with no slots, which knows no other node.
    pub(in crate::engine) fn new(
        node: NodeId,
        [name, shard]: [String; 2],
        config: &Config,
    ) -> Self {
        let (ip, hostname, port, tls_port, bus_port, primary, epoch, slots) = Default::default();
        let claim = Claim {
            node,
            name,
            shard,
            ip,
            hostname,
            port,
            tls_port,
            bus_port,
            primary,
            epoch,
            slots,
        };
        let mut view = Self {
            me: node,
            members: BTreeMap::new(),
            owners: Owners::new(),
            current_epoch: 0,
            migrating: BTreeMap::new(),
            importing: BTreeMap::new(),
            takeover: None,
            lost_slots: Vec::new(),
            forgotten: Vec::new(),
            is_ok: false,
            follows_last_slot: true,
            has_news: true,
        };
        view.add_member(&Rc::new(claim));
        view.review(config);
        view
    }

    pub(crate) fn me(&self) -> &Rc<Claim> {
        &self.members[&self.me].claim
    }

    pub(super) fn change_me(&mut self) -> &mut Claim {
        self.has_news = true;
        Rc::make_mut(&mut self.members.get_mut(&self.me).expect("a view has its own node").claim)
    }

    pub(crate) fn claim(&self, node: NodeId) -> Option<&Claim> {
        Some(&self.members.get(&node)?.claim)
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.members.keys().copied()
    }

    #[inline]
    pub(crate) fn owner(&self, slot: u16) -> Option<NodeId> {
        self.owners.get(slot)
    }

    /// Where this node is moving a slot to.
    pub(crate) fn target_of(&self, slot: u16) -> Option<NodeId> {
        self.migrating.get(&slot).copied()
    }

    /// The primary whose data this node has.
    fn shard_primary(&self) -> NodeId {
        self.me().primary.unwrap_or(self.me)
    }

    pub(super) fn is_in_my_shard(&self, slot: u16) -> bool {
        self.owner(slot) == Some(self.shard_primary())
    }

    pub(crate) fn has_slots(&self, node: NodeId) -> bool {
        self.members.get(&node).is_some_and(|member| member.slots > 0)
    }

    pub(crate) fn health(&self, node: NodeId) -> Option<Health> {
        Some(self.members.get(&node)?.health)
    }

    pub(crate) fn set_health(&mut self, node: NodeId, health: Health) {
        self.members.get_mut(&node).into_iter().for_each(|member| member.health = health);
    }

    /// Whether `is_counted` holds for more than half of the primaries that have slots.
    pub(crate) fn is_majority(&self, is_counted: impl Fn(NodeId) -> bool) -> bool {
        let voters = self.nodes().filter(|&node| self.has_slots(node));
        let (yes, all) =
            voters.fold((0, 0), |(yes, all), it| (yes + usize::from(is_counted(it)), all + 1));
        yes > all / 2
    }

    /// The runs of slots that have one owner, in order.
    pub(super) fn ranges(&self) -> impl Iterator<Item = (RangeInclusive<u16>, NodeId)> {
        self.owners.runs(0..=HASH_SLOTS - 1).filter_map(|(range, owner)| Some((range, owner?)))
    }

    pub(crate) fn assign(&mut self, slots: RangeInclusive<u16>, owner: Option<NodeId>) {
        for (run, old) in self.owners.runs(slots.clone()) {
            self.has_news |= old != owner && [old, owner].contains(&Some(self.me));
            if let Some(old) = old.and_then(|old| self.members.get_mut(&old)) {
                old.slots -= run.len();
            }
        }
        if let Some(new) = owner.and_then(|new| self.members.get_mut(&new)) {
            new.slots += slots.len();
        }
        self.owners.set(slots, owner);
    }

    /// Gives all of one node's slots to another, or to none.
    pub(super) fn reassign(&mut self, from: NodeId, to: Option<NodeId>) {
        if self.has_slots(from) {
            let ranges = Vec::from_iter(self.ranges().filter(|&(_, owner)| owner == from));
            ranges.into_iter().for_each(|(range, _)| self.assign(range, to));
        }
    }

    /// Takes an epoch above every other.
    pub(super) fn bump_epoch(&mut self) {
        self.set_epoch(self.current_epoch + 1);
    }

    pub(crate) fn set_epoch(&mut self, epoch: u64) {
        (self.change_me().epoch, self.current_epoch) = (epoch, self.current_epoch.max(epoch));
    }

    /// Becomes a replica.
    pub(crate) fn follow(&mut self, primary: NodeId) {
        let Some(shard) = self.claim(primary).map(|claim| claim.shard.clone()) else { return };
        self.reassign(self.me, None);
        Vec::from_iter(self.importing.keys().copied())
            .into_iter()
            .for_each(|it| self.stabilize(it));
        (self.migrating, self.takeover, self.lost_slots) = Default::default();
        let me = self.change_me();
        (me.primary, me.shard) = (Some(primary), shard);
    }

    /// Takes the place of its primary.
    pub(crate) fn take_over(&mut self) {
        if let Some(primary) = self.change_me().primary.take() {
            self.reassign(primary, Some(self.me));
            self.bump_epoch();
        }
        self.takeover = None;
    }

    /// Gets to know a node. Its slots follow once its claim is heard.
    pub(crate) fn add_member(&mut self, claim: &Rc<Claim>) {
        self.members.entry(claim.node).or_insert_with(|| {
            let claim = Rc::new(Claim { slots: Vec::new(), ..Claim::clone(claim) });
            Member { claim, health: Health::Online, slots: 0 }
        });
    }

    /// A node forgets neither itself nor its primary.
    pub(crate) fn forget(&mut self, node: NodeId) {
        if ![self.me, self.shard_primary()].contains(&node) {
            self.reassign(node, None);
            self.migrating.retain(|_, other| *other != node);
            self.importing.retain(|_, other| *other != node);
            self.forgotten.extend(self.members.remove(&node).map(|it| it.claim.name.clone()));
        }
    }

    /// Ends a slot's migration here. Claims that the import has kept out are heard again.
    pub(super) fn stabilize(&mut self, slot: u16) {
        self.migrating.remove(&slot);
        if self.importing.remove(&slot).is_some() {
            for member in self.members.values_mut() {
                member.claim = Rc::new(Claim::clone(&member.claim));
            }
            self.has_news = true;
        }
    }

    /// Whether this is news from a node that it knows.
    pub(crate) fn is_news(&self, claim: &Rc<Claim>) -> bool {
        let known = self.members.get(&claim.node).filter(|_| claim.node != self.me);
        known.is_some_and(|it| !Rc::ptr_eq(&it.claim, claim) && it.claim.name == claim.name)
    }

    /// Takes in [news](Self::is_news). A primary's must be heard ahead of a replica's, or a slot
    /// would be given up before it is seen to have been won.
    pub(crate) fn hear(&mut self, claim: &Rc<Claim>) {
        let Some(member) = self.members.get_mut(&claim.node) else { return };
        member.claim = Rc::clone(claim);
        self.current_epoch = self.current_epoch.max(claim.epoch);
        if let Some(primary) = claim.primary {
            // After a failover, its heir also gets the slots that this node is importing.
            let heir = self.claim(primary).filter(|it| it.shard == claim.shard).map(|it| it.node);
            self.reassign(claim.node, heir);
            if self.me().primary == Some(claim.node) && primary != self.me {
                self.follow(primary);
            }
            return;
        }
        let (mine, mut has_lost) = (self.shard_primary(), false);
        let claimed = claim.slots.iter().flat_map(|range| self.owners.runs(range.clone()));
        for (run, owner) in Vec::from_iter(claimed.filter(|it| it.1 != Some(claim.node))) {
            if owner.is_none() && self.importing.is_empty() {
                self.assign(run, Some(claim.node));
                continue;
            }
            let won = Vec::from_iter(run.filter(|&slot| self.wins(claim, slot)));
            has_lost |= !won.is_empty() && owner == Some(mine);
            if owner == Some(self.me) {
                self.lost_slots.extend(&won);
            }
            self.migrating.retain(|slot, _| won.binary_search(slot).is_err());
            for run in won.chunk_by(|slot, next| slot + 1 == *next) {
                self.assign(run[0]..=run[run.len() - 1], Some(claim.node));
            }
        }
        let me = self.me();
        if has_lost && !self.has_slots(mine) && (self.follows_last_slot || me.shard == claim.shard)
        {
            self.follow(claim.node);
        } else if me.primary.is_none() && me.epoch == claim.epoch && me.name < claim.name {
            self.bump_epoch();
        }
    }

    fn wins(&self, claim: &Claim, slot: u16) -> bool {
        let is_beaten = |rival: &Claim| {
            rival.epoch < claim.epoch || (rival.node != self.me && !rival.includes(slot))
        };
        // A slot that is being imported is for the operator to assign.
        !self.importing.contains_key(&slot)
            && self.owner(slot).and_then(|owner| self.claim(owner)).is_none_or(is_beaten)
    }

    pub(super) fn take_claim(&mut self) -> Option<Rc<Claim>> {
        self.has_news.then(|| {
            let own = self.ranges().filter(|&(_, owner)| owner == self.me);
            self.change_me().slots = Vec::from_iter(own.map(|(range, _)| range));
            self.has_news = false;
            Rc::clone(self.me())
        })
    }

    /// Takes in the settings, and decides whether the node serves keys.
    pub(super) fn review(&mut self, config: &Config) {
        let settings = &config.cluster;
        let or = |announced: u16, own: u16| if announced == 0 { own } else { announced };
        let address = (
            settings.announced_ip.clone().unwrap_or_else(|| config.ip().to_string()),
            settings.announced_hostname.clone(),
            or(settings.announced_port, config.port),
            config.tls.port.map(|port| or(settings.announced_tls_port, port)),
            or(settings.announced_bus_port, settings.bus_port),
        );
        let me = self.me();
        if address != (me.ip.clone(), me.hostname.clone(), me.port, me.tls_port, me.bus_port) {
            let me = self.change_me();
            (me.ip, me.hostname, me.port, me.tls_port, me.bus_port) = address;
        }
        self.follows_last_slot = settings.follows_last_slot;
        let served = self.members.values().filter(|member| member.health != Health::Failed);
        let is_covered =
            served.map(|member| member.slots).sum::<usize>() == usize::from(HASH_SLOTS);
        self.is_ok = (is_covered || !settings.needs_full_coverage)
            && self.is_majority(|node| self.health(node) < Some(Health::Suspected));
    }
}
