//! The one loop that sends, asks `recovery`, and acts.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::Dispatcher;
use super::exchange::{Exchange, Lane, Sent};
use super::order::{self, Footprint};
use super::part::{Home, Hop, Part};
use crate::connection::Lease;
use crate::environment::{BoxFuture, unless};
use crate::error::{Error, ErrorKind, Result};
use crate::recovery::{Action, Attempts, Class, Failure, decide};
use crate::request::Request;
use crate::session::Replies;
use crate::topology::Node;

static ASKING: LazyLock<Request> = LazyLock::new(|| Request::of("ASKING"));

/// Parts on their way, in their order.
pub(super) struct Delivery<'a> {
    dispatcher: &'a Dispatcher,
    lane: Lane<'a>,
    deadline: Instant,
    attempts: Attempts,
    pub(super) parts: Vec<Part<'a>>,
    /// On [`Lane::Watch`], the connection of the latest attempt.
    pub(super) lease: Option<Lease>,
    /// On [`Lane::Pinned`], the failure that only a new `WATCH` can get past.
    pub(super) setback: Option<Failure>,
}

/// The parts that go to one node in one piece, by their indexes.
struct Group {
    node: Result<Arc<Node>>,
    indexes: Vec<usize>,
}

impl<'a> Delivery<'a> {
    pub(super) fn new(
        dispatcher: &'a Dispatcher,
        lane: Lane<'a>,
        deadline: Instant,
        parts: Vec<Part<'a>>,
    ) -> Self {
        let (attempts, lease, setback) = Default::default();
        Self { dispatcher, lane, deadline, attempts, parts, lease, setback }
    }

    /// Goes on from an attempt that has been made of all parts together.
    pub(super) fn resume(&mut self, first: Sent) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let indexes = (0..self.parts.len()).collect();
            if self.recover(vec![(indexes, first)]).await {
                self.run().await;
            }
        })
    }

    /// Sends until every part has its final replies. It is boxed so that the callers' futures are
    /// small, and the compiler proves them `Send` quickly.
    pub(super) fn run(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            loop {
                let attempts = self.group().into_iter().map(|group| self.send(group));
                let results = join_all(Vec::from_iter(attempts)).await;
                if !self.recover(results).await {
                    return;
                }
            }
        })
    }

    pub(super) fn has_retried(&self) -> bool {
        !self.attempts.are_none()
    }

    pub(super) fn into_replies(self) -> Replies {
        self.parts.into_iter().flat_map(|part| part.replies).collect()
    }

    /// Sorts the pending parts by node. One that must follow a part for another node stays back.
    fn group(&mut self) -> Vec<Group> {
        let topology = &self.dispatcher.topology;
        let mut groups: Vec<(Group, Footprint<'a>)> = Vec::new();
        let mut held = Footprint::new(topology.is_cluster());
        for (index, part) in self.parts.iter_mut().enumerate().filter(|(_, it)| it.is_pending) {
            let node = match (&part.hop, &part.home) {
                (Some(hop), _) => Ok(hop.node.clone()),
                (_, Home::Slot(slot)) => topology.locate(*slot, None),
                (_, Home::Node(node)) if topology.has_member(node) => Ok(node.clone()),
                (_, Home::Node(_)) => {
                    part.replies.clear();
                    part.is_pending = false;
                    continue;
                }
            };
            let id = |node: &Result<Arc<Node>>| node.as_ref().ok().map(|node| node.id);
            let own = groups.iter().position(|(group, _)| id(&group.node) == id(&node));
            let mut others = groups.iter().enumerate().filter(|(place, _)| Some(*place) != own);
            if held.overlaps(part) || others.any(|(_, (_, footprint))| footprint.overlaps(part)) {
                held.add(part);
                continue;
            }
            let own = own.unwrap_or_else(|| {
                let footprint = Footprint::new(topology.is_cluster());
                groups.push((Group { node, indexes: Vec::new() }, footprint));
                groups.len() - 1
            });
            groups[own].0.indexes.push(index);
            // At first all parts go to one node, so there is nothing to compare.
            if !self.attempts.are_none() {
                groups[own].1.add(part);
            }
        }
        groups.into_iter().map(|(group, _)| group).collect()
    }

    async fn send(&self, Group { node, indexes }: Group) -> (Vec<usize>, Sent) {
        let node = match node {
            Ok(node) => node,
            Err(error) => return (indexes, Sent::new(None, Err(error))),
        };
        let (mut requests, mut is_atomic) = (Vec::with_capacity(indexes.len()), false);
        for &index in &indexes {
            let part = &self.parts[index];
            requests.extend(part.is_asking().then(|| &*ASKING));
            requests.extend(part.requests());
            is_atomic |= part.is_transaction();
        }
        let exchange = Exchange {
            dispatcher: self.dispatcher,
            lane: self.lane,
            requests: &requests,
            is_atomic,
            is_first: self.attempts.are_none(),
            deadline: self.deadline,
        };
        (indexes, exchange.run(node).await)
    }

    /// Takes the results of an attempt. Says whether there is another, and pauses first if so.
    async fn recover(&mut self, results: Vec<(Vec<usize>, Sent)>) -> bool {
        let Dispatcher { shared, topology, .. } = self.dispatcher;
        let (mut failures, mut pause) = (Vec::new(), Duration::ZERO);
        for (indexes, sent) in results {
            pause = pause.max(self.review(&indexes, sent, &mut failures));
        }
        if self.parts.len() > 1 && self.parts.iter().any(|part| part.is_pending) {
            order::settle(&mut self.parts, topology.is_cluster());
        }
        let is_pending = self.parts.iter().any(|part| part.is_pending);
        if !is_pending || shared.env.time_left(self.deadline).is_zero() {
            return false;
        }
        self.lease = None;
        if !failures.is_empty() {
            self.attempts.record(&failures);
            shared.counters.retries.add(usize::from(failures != [Failure::UnknownScript]));
        }
        unless(topology.changed(), shared.env.back_off(pause)).await;
        self.shorten_waits();
        true
    }

    /// Gives each part of a group its replies and its next step, and returns the longest pause.
    fn review(&mut self, indexes: &[usize], sent: Sent, failures: &mut Vec<Failure>) -> Duration {
        let Dispatcher { shared, topology, .. } = self.dispatcher;
        let Sent { origin, replies, lease } = sent;
        self.lease = lease;
        // What was sent together is repeated together or not at all, if its replies are lost.
        let requests = indexes.iter().flat_map(|&index| self.parts[index].original());
        let class = match self.lane {
            // A new attempt may write something else, so even an idempotent write must not have run.
            Lane::Pinned(_) if !requests.clone().all(Request::is_read_only) => Class::Write,
            _ => Class::of(requests),
        };
        let mut replies: Box<dyn Iterator<Item = _>> = match replies {
            Ok(replies) => Box::new(replies.into_iter()),
            Err(error) => Box::new(std::iter::repeat(Err(error))),
        };
        let time_left = shared.env.time_left(self.deadline);
        let (mut pause, mut has_met_replica) = (Duration::ZERO, false);
        for &index in indexes {
            let part = &mut self.parts[index];
            let skipped = usize::from(part.is_asking());
            let failure = part.record(replies.by_ref().skip(skipped), topology.is_cluster());
            (part.is_pending, part.origin) = (false, origin.clone());
            let Some(failure) = failure else {
                has_met_replica |= part.is_transaction() && part.has_met_replica_within();
                continue;
            };
            let action = match (self.lane, failure) {
                (Lane::Chosen, Failure::Redirect | Failure::WrongRole) => Action::GiveUp,
                _ => decide(topology.rules(), class, self.attempts, failure, time_left),
            };
            match action {
                Action::GiveUp if failure == Failure::NotSent && !shared.settings.fails_fast => {
                    time_out(part)
                }
                Action::GiveUp => {}
                Action::Wait(_) => {
                    part.hop = None;
                    topology.doubt();
                }
                Action::Reconnect(_) => (part.hop, has_met_replica) = (None, true),
                Action::Redirect(_) => {
                    part.hop =
                        part.redirect().zip(origin.as_ref()).and_then(|(redirect, origin)| {
                            let node = topology.follow(&redirect, origin.node.address())?;
                            Some(Hop { node, is_asking: !redirect.is_permanent })
                        });
                }
                Action::SendSource => {
                    part.rewritten = part.original()[0].with_source().map(Box::new)
                }
            }
            let Some(own_pause) = action.pause() else { continue };
            if matches!(self.lane, Lane::Pinned(_)) && action != Action::SendSource {
                self.setback = Some(failure);
                continue;
            }
            (part.is_pending, pause) = (true, pause.max(own_pause));
            if !failures.contains(&failure) {
                failures.push(failure);
            }
        }
        if let Some(origin) = origin.filter(|_| has_met_replica) {
            topology.handle_wrong_role(&origin.node);
        }
        pause
    }

    /// A blocking command that is sent again gets only what is left of its wait.
    fn shorten_waits(&mut self) {
        let shared = &self.dispatcher.shared;
        for part in self.parts.iter_mut().filter(|part| part.is_pending) {
            let [request] = part.original() else { continue };
            let Some(wait) = request.wait() else { continue };
            let for_the_reply = request.allowance(shared.settings.timeout).saturating_sub(wait);
            let left = shared.env.time_left(self.deadline).saturating_sub(for_the_reply);
            part.rewritten = request.with_wait(left.min(wait)).map(Box::new);
        }
    }
}

/// A call that found no link for all of its time has timed out, wherever it has waited.
fn time_out(part: &mut Part<'_>) {
    for error in part.replies.iter_mut().filter_map(|reply| reply.as_mut().err()) {
        let timeout = Error::caused(ErrorKind::Timeout, "timed out", error.clone());
        *error = timeout.with_outcome(error.outcome());
    }
}
