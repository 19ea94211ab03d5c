//! Sentinel mode: what one sentinel believes, and the events that it publishes.
//!
//! The deployment does the watching and the voting, and keeps these beliefs up to date.

mod commands;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use self::commands::{COMMANDS, info, role};
use super::sessions::Scope;
use super::{Engine, NodeId};
use crate::config::Terms;

#[derive(Clone, Debug, Default)]
pub(crate) struct Watcher {
    /// It grows with each attempt at a failover.
    pub(crate) epoch: u64,
    pub(crate) services: Vec<Service>,
    /// What each node said of itself when it last answered.
    pub(crate) reports: BTreeMap<NodeId, Report>,
    /// The channel and the message of each event that is yet to be published.
    events: Vec<(&'static str, String)>,
}

/// A primary under its name, and all that belongs to it.
#[derive(Clone, Debug)]
pub(crate) struct Service {
    pub(crate) name: String,
    pub(crate) terms: Terms,
    pub(crate) primary: NodeId,
    /// The epoch of the failover that made it the primary.
    pub(crate) config_epoch: u64,
    pub(crate) replicas: Vec<NodeId>,
    /// The other sentinels.
    pub(crate) peers: Vec<NodeId>,
    /// The nodes that this sentinel finds down.
    pub(crate) down: BTreeSet<NodeId>,
    /// Whether a quorum finds the primary down.
    pub(crate) is_agreed_down: bool,
    /// It starts no failover before this, in Unix microseconds.
    pub(crate) next_attempt: i64,
    /// `SENTINEL FAILOVER` has asked for one.
    pub(crate) is_ordered_to_fail_over: bool,
    /// Since when a node has had another role or primary than it should, in Unix microseconds.
    pub(crate) astray_since: BTreeMap<NodeId, i64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Report {
    host: String,
    port: u16,
    tls_port: Option<u16>,
    pub(crate) run_id: String,
    pub(crate) primary: Option<NodeId>,
    /// How long a replica's link had been down, in microseconds.
    link_down_for: Option<i64>,
    pub(crate) priority: u64,
    offset: u64,
    /// In Unix microseconds.
    pub(crate) silent_since: Option<i64>,
}

impl Service {
    pub(crate) fn new(name: String, terms: Terms, primary: NodeId) -> Self {
        Self {
            name,
            terms,
            primary,
            config_epoch: 0,
            replicas: Vec::new(),
            peers: Vec::new(),
            down: BTreeSet::new(),
            is_agreed_down: false,
            next_attempt: 0,
            is_ordered_to_fail_over: false,
            astray_since: BTreeMap::new(),
        }
    }

    pub(crate) fn nodes(&self) -> Vec<NodeId> {
        [self.primary].iter().chain(&self.replicas).chain(&self.peers).copied().collect()
    }
}

impl Watcher {
    /// `host port`, as events have it.
    pub(crate) fn address(&self, node: NodeId) -> String {
        self.reports
            .get(&node)
            .map_or_else(|| "? 0".into(), |it| format!("{} {}", it.host, it.port))
    }

    /// How events name a node.
    pub(crate) fn title(&self, service: &Service, node: NodeId) -> String {
        let (primary, address) =
            (format!("{} {}", service.name, self.address(service.primary)), self.address(node));
        match self.reports.get(&node) {
            _ if node == service.primary => format!("master {primary}"),
            Some(peer) if service.peers.contains(&node) => {
                format!("sentinel {} {address} @ {primary}", peer.run_id)
            }
            _ => format!("slave {} {address} @ {primary}", address.replace(' ', ":")),
        }
    }

    pub(crate) fn announce(&mut self, channel: &'static str, message: String) {
        self.events.push((channel, message));
    }

    /// Announces something about a node of the service at this place.
    pub(crate) fn announce_of(&mut self, channel: &'static str, service: usize, node: NodeId) {
        self.announce(channel, self.title(&self.services[service], node));
    }

    pub(crate) fn raise_epoch(&mut self, epoch: u64) {
        if epoch > self.epoch {
            self.epoch = epoch;
            self.announce("+new-epoch", epoch.to_string());
        }
    }

    /// Takes another node for the primary, and the old one for its replica.
    pub(crate) fn switch(&mut self, place: usize, primary: NodeId, config_epoch: u64) {
        let old = &self.services[place];
        let message =
            format!("{} {} {}", old.name, self.address(old.primary), self.address(primary));
        let replicas = Vec::from_iter(
            old.replicas.iter().chain([&old.primary]).copied().filter(|&it| it != primary),
        );
        let down = old.down.iter().copied().filter(|node| old.peers.contains(node)).collect();
        let fresh = Service::new(old.name.clone(), old.terms, primary);
        self.services[place] = Service {
            config_epoch,
            replicas: replicas.clone(),
            peers: old.peers.clone(),
            down,
            ..fresh
        };
        self.announce("+switch-master", message);
        replicas.into_iter().for_each(|replica| self.announce_of("+slave", place, replica));
    }

    /// Whether a replica could be promoted, for all that this sentinel knows.
    pub(crate) fn is_candidate(&self, service: &Service, replica: NodeId) -> bool {
        let is_fit =
            |it: &Report| it.silent_since.is_none() && it.priority > 0 && it.primary.is_some();
        service.replicas.contains(&replica) && self.reports.get(&replica).is_some_and(is_fit)
    }
}

impl Engine {
    pub(crate) fn watcher(&self) -> Option<&Watcher> {
        self.sentinel.as_deref()
    }

    /// Changes what a sentinel believes, and publishes the events of that.
    pub(crate) fn watch_with<R>(&mut self, change: impl FnOnce(&mut Watcher) -> R) -> Option<R> {
        let watcher = self.sentinel.as_mut()?;
        let result = change(watcher);
        for (channel, message) in std::mem::take(&mut watcher.events) {
            self.sessions.publish(Scope::Channel, channel.as_bytes(), message.as_bytes());
        }
        Some(result)
    }

    /// What a sentinel that asks this node learns.
    pub(crate) fn report(&self) -> Report {
        let is_down = self.replication.is_linked(&self.sessions) == Some(false);
        Report {
            host: self.config.announced_host(),
            port: self.config.port,
            tls_port: self.config.tls.port,
            run_id: self.run_id.clone(),
            primary: self.primary(),
            link_down_for: is_down.then(|| self.silence_of_primary(self.now).unwrap_or(0)),
            priority: self.config.replication.priority,
            offset: self.replication.offset(),
            silent_since: None,
        }
    }
}
