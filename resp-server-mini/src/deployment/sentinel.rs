//! What sentinels would find out and agree on: who is down, and who takes over.

use std::rc::Rc;

use super::{Deployment, Node};
use crate::config::{Purpose, Terms};
use crate::engine::{NodeId, Service, Watcher};

/// How often a real sentinel asks a node for its role, and so how long a wrong one lasts.
const INFO_PERIOD: i64 = 10_000_000;

/// One sentinel's part in watching one service.
#[derive(Clone)]
struct Post {
    node: Rc<Node>,
    place: usize,
}

impl Post {
    fn with<R>(&self, change: impl FnOnce(&mut Watcher) -> R) -> Option<R> {
        self.node.awake()?.watch_with(change)
    }

    fn service(&self) -> Option<Service> {
        self.with(|watcher| watcher.services[self.place].clone())
    }

    fn change(&self, change: impl FnOnce(&mut Service)) {
        self.with(|watcher| change(&mut watcher.services[self.place]));
    }

    fn announce(&self, channels: &[&'static str], node: NodeId) {
        self.with(|watcher| {
            channels.iter().for_each(|it| watcher.announce_of(it, self.place, node))
        });
    }
}

impl Deployment {
    /// Has every sentinel watch the first node.
    pub(crate) fn form_sentinels(&self, primary: NodeId) {
        for node in self.nodes() {
            let (settings, count) =
                (&node.config.sentinel, node.config.layout.sentinels.unwrap_or(0));
            let quorum =
                if settings.terms.quorum == 0 { count / 2 + 1 } else { settings.terms.quorum };
            let service =
                Service::new(settings.service.clone(), Terms { quorum, ..settings.terms }, primary);
            node.awake().and_then(|mut engine| engine.watch_with(|it| it.services.push(service)));
        }
    }

    fn posts(&self) -> Vec<Post> {
        let sentinels = self.nodes().filter(|node| node.config.purpose == Purpose::Sentinel);
        let services = |node: &Node| node.awake().and_then(|it| Some(it.watcher()?.services.len()));
        sentinels
            .flat_map(|node| {
                (0..services(&node).unwrap_or(0))
                    .map(move |place| Post { node: node.clone(), place })
            })
            .collect()
    }

    /// The other sentinels that watch the same service and can be reached from `post`.
    fn colleagues(&self, post: &Post, name: &str) -> Vec<(Post, Service)> {
        let others = self.posts().into_iter().filter(|other| other.node.id != post.node.id);
        let reached = others.filter(|other| post.node.apart_since(&other.node).is_none());
        reached
            .filter_map(|other| {
                Some((other.clone(), other.service().filter(|it| it.name == name)?))
            })
            .collect()
    }

    /// The primary of the latest failover that any sentinel knows of.
    pub(super) fn primary_by_sentinels(&self) -> Option<NodeId> {
        let first_service = |node: Rc<Node>| node.engine()?.watcher()?.services.first().cloned();
        let latest =
            self.nodes().filter_map(first_service).max_by_key(|service| service.config_epoch);
        latest.map(|service| service.primary)
    }

    /// Whether some sentinel, awake or not, has this node as the primary of a service.
    pub(super) fn is_watched_as_primary(&self, id: NodeId) -> bool {
        let watches = |watcher: &Watcher| watcher.services.iter().any(|it| it.primary == id);
        self.nodes().any(|node| node.engine().is_some_and(|it| it.watcher().is_some_and(watches)))
    }

    pub(super) fn tend_sentinels(&self, now: i64) {
        let posts = self.posts();
        posts.iter().for_each(|post| _ = self.survey(post, now));
        posts.iter().for_each(|post| _ = self.agree(post));
        for post in &posts {
            self.try_failover(post, now);
            self.correct_strays(post, now);
        }
    }

    /// Has a sentinel ask all its nodes how they are.
    fn survey(&self, post: &Post, now: i64) -> Option<()> {
        let colleagues = self.colleagues(post, &post.service()?.name);
        for (other, _) in &colleagues {
            self.ask(post, other.node.id);
            if !post.service()?.peers.contains(&other.node.id) {
                post.change(|service| service.peers.push(other.node.id));
                post.announce(&["+sentinel"], other.node.id);
            }
        }
        if let Some((other, theirs)) = colleagues.iter().max_by_key(|(_, it)| it.config_epoch) {
            self.learn(post, other.node.id, theirs);
        }
        let primary = self.node(post.service()?.primary);
        let replicas =
            primary.connected().filter(|_| post.node.is_connected()).map(|it| it.replica_nodes());
        for id in [primary.id].into_iter().chain(replicas.unwrap_or_default()) {
            self.ask(post, id);
            if !post.service()?.nodes().contains(&id) {
                post.change(|service| service.replicas.push(id));
                post.announce(&["+slave"], id);
            }
        }
        let service = post.service()?;
        for id in service.nodes() {
            self.ask(post, id);
            let report =
                post.with(|watcher| watcher.reports.get(&id).cloned())?.unwrap_or_default();
            let expected = (id != service.primary).then_some(service.primary);
            let is_astray = report.silent_since.is_none()
                && report.primary != expected
                && !service.peers.contains(&id);
            let astray_since =
                is_astray.then(|| service.astray_since.get(&id).copied().unwrap_or(now));
            // A primary that has turned into a replica is as good as dead.
            let demoted_since =
                astray_since.filter(|_| id == service.primary).map(|since| since + 2 * INFO_PERIOD);
            let patience = service.terms.down_after_millis * 1000;
            let is_down = report
                .silent_since
                .or(demoted_since)
                .is_some_and(|since| self.is_due(since + patience, now));
            post.change(|service| {
                service.astray_since.retain(|&other, _| other != id);
                service.astray_since.extend(astray_since.map(|since| (id, since)));
                service.down.retain(|&other| other != id);
                service.down.extend(is_down.then_some(id));
            });
            if is_down != service.down.contains(&id) {
                post.announce(&[if is_down { "+sdown" } else { "-sdown" }], id);
            }
        }
        Some(())
    }

    /// Brings a sentinel's report of a node up to date.
    fn ask(&self, post: &Post, id: NodeId) {
        let node = self.node(id);
        let silent_since = post.node.apart_since(&node);
        let fresh =
            node.connected().filter(|_| silent_since.is_none()).map(|engine| engine.report());
        post.with(|watcher| match fresh {
            Some(report) => _ = watcher.reports.insert(id, report),
            None => watcher.reports.entry(id).or_default().silent_since = silent_since,
        });
    }

    /// Takes over another sentinel's primary, if that is from a later failover.
    fn learn(&self, post: &Post, from: NodeId, theirs: &Service) -> Option<()> {
        let own = post.service().filter(|own| own.config_epoch < theirs.config_epoch)?;
        let report = self.node(from).engine()?.watcher()?.reports.get(&theirs.primary).cloned();
        post.with(|watcher| {
            watcher.reports.extend(report.map(|report| (theirs.primary, report)));
            watcher.raise_epoch(theirs.config_epoch);
            watcher.services[post.place].config_epoch = theirs.config_epoch;
            if own.primary != theirs.primary {
                watcher.announce_of("+config-update-from", post.place, from);
                watcher.switch(post.place, theirs.primary, theirs.config_epoch);
            }
        })
    }

    /// Has a sentinel ask the others whether they find the primary down too.
    fn agree(&self, post: &Post) -> Option<()> {
        let own = post.service()?;
        let finds_down = |it: &Service| it.primary == own.primary && it.down.contains(&own.primary);
        let others =
            self.colleagues(post, &own.name).iter().filter(|(_, it)| finds_down(it)).count();
        let is_agreed = finds_down(&own) && others + 1 >= own.terms.quorum;
        post.with(|watcher| {
            let title = watcher.title(&own, own.primary);
            match (
                std::mem::replace(&mut watcher.services[post.place].is_agreed_down, is_agreed),
                is_agreed,
            ) {
                (false, true) => watcher.announce(
                    "+odown",
                    format!("{title} #quorum {}/{}", others + 1, own.terms.quorum),
                ),
                (true, false) => watcher.announce("-odown", title),
                _ => {}
            }
        })
    }

    fn try_failover(&self, post: &Post, now: i64) -> Option<()> {
        let own = post.service()?;
        let is_ordered = own.is_ordered_to_fail_over;
        (is_ordered || (own.is_agreed_down && self.is_due(own.next_attempt, now))).then_some(())?;
        let voters = if is_ordered { Vec::new() } else { self.colleagues(post, &own.name) };
        let epoch = self.campaign(post, &voters, now)?;
        let is_elected = voters.len() + 1 >= own.terms.quorum.max(own.peers.len().div_ceil(2) + 1);
        if !is_elected && !is_ordered {
            post.announce(&["-failover-abort-not-elected"], own.primary);
            return None;
        }
        let watcher = post.with(|watcher| watcher.clone())?;
        let heir = self.best_replica(own.primary, |it| watcher.is_candidate(&own, it.id));
        self.lead_failover(post, heir, epoch)
    }

    /// Starts a new epoch, in which a sentinel and its voters vote for it. Gives that epoch.
    fn campaign(&self, post: &Post, voters: &[(Post, Service)], now: i64) -> Option<u64> {
        let (own, name) = (post.service()?, post.node.awake()?.report().run_id);
        let all = Vec::from_iter([post].into_iter().chain(voters.iter().map(|(voter, _)| voter)));
        let epoch = all.iter().filter_map(|it| it.with(|watcher| watcher.epoch)).max()? + 1;
        let next_attempt = now + 2 * own.terms.failover_timeout_millis * 1000;
        self.check_at(next_attempt);
        for voter in all {
            voter.with(|watcher| {
                watcher.raise_epoch(epoch);
                if voter.node.id == post.node.id {
                    watcher.announce_of("+try-failover", post.place, own.primary);
                }
                watcher.announce("+vote-for-leader", format!("{name} {epoch}"));
                let service = &mut watcher.services[voter.place];
                (service.next_attempt, service.is_ordered_to_fail_over) = (next_attempt, false);
            });
        }
        Some(epoch)
    }

    /// Promotes a replica, points the others at it, and tells the other sentinels.
    fn lead_failover(&self, post: &Post, heir: Option<NodeId>, epoch: u64) -> Option<()> {
        let own = post.service()?;
        post.announce(&["+elected-leader", "+failover-state-select-slave"], own.primary);
        let Some(heir) = heir else {
            post.announce(&["-failover-abort-no-good-slave"], own.primary);
            return None;
        };
        post.announce(
            &[
                "+selected-slave",
                "+failover-state-send-slaveof-noone",
                "+failover-state-wait-promotion",
            ],
            heir,
        );
        self.reconfigure(heir, None)?;
        post.announce(&["+promoted-slave"], heir);
        post.announce(&["+failover-state-reconf-slaves"], own.primary);
        for &replica in own.replicas.iter().filter(|&&replica| replica != heir) {
            if self.reconfigure(replica, Some(heir)).is_some() {
                post.announce(
                    &["+slave-reconf-sent", "+slave-reconf-inprog", "+slave-reconf-done"],
                    replica,
                );
            }
        }
        post.announce(&["+failover-end"], own.primary);
        post.with(|watcher| watcher.switch(post.place, heir, epoch));
        let new = post.service()?;
        self.colleagues(post, &own.name)
            .iter()
            .for_each(|(other, _)| _ = self.learn(other, post.node.id, &new));
        self.note_change();
        Some(())
    }

    /// Gives a node its role, if it can be reached. Its clients are closed, so that they ask anew.
    fn reconfigure(&self, id: NodeId, primary: Option<NodeId>) -> Option<()> {
        let upstream = match primary {
            Some(primary) => Some(self.node(primary).connected()?.as_upstream()),
            None => None,
        };
        let node = self.node(id);
        let mut engine = node.connected()?;
        match upstream {
            Some(upstream) => engine.follow(upstream),
            None => engine.promote(),
        }
        engine.sessions.close_all(None);
        Some(())
    }

    /// Points nodes at the primary that have come back with an old role.
    fn correct_strays(&self, post: &Post, now: i64) -> Option<()> {
        let own = post.service().filter(|own| !own.astray_since.contains_key(&own.primary))?;
        for (&id, &since) in &own.astray_since {
            let (event, patience) = match self.node(id).connected()?.primary() {
                None => ("+convert-to-slave", INFO_PERIOD),
                Some(primary) if primary == own.primary => continue,
                Some(_) => ("+fix-slave-config", own.terms.failover_timeout_millis * 1000),
            };
            if self.is_due(since + patience, now)
                && self.reconfigure(id, Some(own.primary)).is_some()
            {
                post.announce(&[event], id);
            }
        }
        Some(())
    }

    /// Has a sentinel that watches `old` promote `heir` now, and demote `old` with no delay.
    pub(super) fn fail_over_by_sentinels(&self, old: NodeId, heir: NodeId, now: i64) -> Option<()> {
        let watches = |post: &Post| {
            post.node.is_connected() && post.service().is_some_and(|it| it.primary == old)
        };
        let post = self.posts().into_iter().find(watches)?;
        self.lead_failover(&post, Some(heir), self.campaign(&post, &[], now)?)?;
        self.reconfigure(old, Some(heir)).inspect(|()| post.announce(&["+convert-to-slave"], old));
        Some(())
    }
}
