//! The task that keeps the map true. Nobody else asks for the layout, so there is no stampede.

use std::sync::Arc;
use std::time::Duration;

use super::sentinel::Sentinels;
use super::{Topology, cluster};
use crate::address::Address;
use crate::error::{Outcome, Result};
use crate::session::{Health, Session};
use crate::sync::lock;

/// How often the connections' health is looked at, which takes no I/O.
const ROUNDS: Duration = Duration::from_millis(250);
/// The shortest time between two refreshes. Jitter adds up to as much again.
const REST: Duration = Duration::from_millis(100);
/// The longest. It shows new replicas, and slots that moved without being used.
const ROUTINE: Duration = Duration::from_secs(10);
/// The longest while no sentinel's events can be heard.
const DEAF_ROUTINE: Duration = Duration::from_millis(500);
/// How long one server has to answer before the next is asked as well. Redis's guidelines for
/// Sentinel clients say a few hundred milliseconds.
pub(super) const STAGGER: Duration = Duration::from_millis(200);

/// Who knows the layout.
pub(super) enum Discovery {
    /// With the nodes that the URL names.
    Cluster(Vec<Address>),
    Sentinel(Sentinels),
}

impl Discovery {
    pub(super) async fn refresh(&mut self, topology: &Topology) -> Result<()> {
        let refreshed = match self {
            Self::Cluster(seeds) => cluster::refresh(topology, seeds).await,
            Self::Sentinel(sentinels) => sentinels.refresh(topology).await,
        };
        refreshed.map_err(|error| error.with_outcome(Outcome::NotSent))
    }

    /// Runs for ever.
    pub(super) async fn keep(mut self, topology: Arc<Topology>) {
        let env = &topology.shared.env;
        let (mut last_routine, mut lost) = (env.now(), Vec::new());
        loop {
            let is_doubted = topology.is_troubled()
                || env.until(env.deadline(ROUNDS), topology.doubt.notified()).await.is_some();
            let is_deaf = matches!(&self, Self::Sentinel(sentinels) if !sentinels.are_heard());
            let is_routine =
                env.now() >= last_routine + if is_deaf { DEAF_ROUTINE } else { ROUTINE };
            if is_routine {
                last_routine = env.now();
            }
            let mut rest = Duration::ZERO;
            if is_doubted || is_routine {
                let error = self.refresh(&topology).await.err();
                // A cluster's failure took a question to every known node.
                rest = if error.is_some() && topology.is_cluster() { REST * 8 } else { REST * 2 };
                if let (None, Some(error)) = (&*lock(&topology.last_error), &error) {
                    tracing::warn!(%error, "cannot find out where the primaries are");
                }
                let has_failed = error.is_some();
                *lock(&topology.last_error) = error;
                if has_failed && topology.map().is_empty() {
                    topology.notify();
                } else if has_failed && topology.shared.settings.fails_fast {
                    // Without a sentinel's word, a lost connection is not even dialed.
                    topology
                        .primaries()
                        .iter()
                        .for_each(|it| it.commands.update(Session::handle_outage));
                }
            }
            if topology.map_mut().tidy(is_routine) {
                topology.announce_change();
            }
            // Subscriptions that could be on any primary leave one that is lost.
            let primaries = topology.primaries().into_iter();
            let now_lost = primaries.filter(|it| it.health() == Health::Lost).map(|it| it.id);
            let now_lost = Vec::from_iter(now_lost);
            if lost != now_lost {
                lost = now_lost;
                topology.notify();
            }
            env.back_off(rest).await;
        }
    }
}

impl Topology {
    /// Whether a failover may be under way. A dead node sends no `MOVED`, so only asking tells.
    fn is_troubled(&self) -> bool {
        let map = self.map();
        map.is_empty()
            || map.primaries().any(|it| matches!(it.health(), Health::Slow | Health::Lost))
    }
}
