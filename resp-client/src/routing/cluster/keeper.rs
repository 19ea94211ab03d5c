//! The task that keeps the map true. Nobody else asks for the layout, so there is no stampede.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Cluster;
use super::layout::{Stretch, read_layout};
use super::map::{Member, Role};
use crate::connection::Health;
use crate::race::{Boxed, first_success};
use crate::request::Request;
use crate::transport::Address;
use crate::{Error, ErrorKind, Outcome, Result, clock};

/// How often the connections' health is looked at, which takes no I/O.
const ROUNDS: Duration = Duration::from_millis(250);
/// The shortest time between two refreshes. Jitter adds up to as much again.
const REST: Duration = Duration::from_millis(100);
/// The longest. It shows new replicas, and slots that moved without being used.
const ROUTINE: Duration = Duration::from_secs(10);

impl Cluster {
    /// Runs for ever.
    pub(in crate::routing) async fn keep(self: Arc<Self>) {
        let mut routine = Instant::now() + ROUTINE;
        loop {
            let doubted = self.is_troubled()
                || clock::until(Instant::now() + ROUNDS, self.doubt.notified()).await.is_some();
            let is_routine = Instant::now() >= routine;
            if is_routine {
                routine = Instant::now() + ROUTINE;
            }
            if !doubted && !is_routine {
                self.tend(false);
                continue;
            }
            let look = self.refresh().await;
            let mut rest = REST.mul_f64(1.0 + fastrand::f64());
            if let Err(error) = &look {
                tracing::warn!(%error, "cannot refresh the map of slots");
                // That took a question to every known node.
                rest *= 4;
            }
            self.last_look.send_modify(|last| *last = look);
            self.tend(is_routine);
            clock::sleep(rest).await;
        }
    }

    /// Whether a failover may be under way. A dead node sends no `MOVED`, so only asking tells.
    fn is_troubled(&self) -> bool {
        let map = self.map();
        let ails = |member: &Member| !matches!(member.node.health(), Health::Sound | Health::New);
        map.is_empty() || map.members().any(|(member, role)| role == Role::Primary && ails(member))
    }

    /// Sets free whoever waits on a node and need not, and forgets nodes that have no use.
    fn tend(&self, is_routine: bool) {
        let mut useless = Vec::new();
        for (Member { address, node }, role) in self.map().members() {
            let (is_lost, is_primary) = (node.health() == Health::Lost, role == Role::Primary);
            if is_lost || !is_primary {
                node.evict_subscribers(!is_primary);
            }
            if !is_primary {
                node.release_callers();
            }
            if role == Role::None && (is_lost || is_routine) {
                useless.push(address.clone());
            }
        }
        useless.iter().for_each(|address| self.map_mut().forget(address));
    }

    /// Takes the layout from some node: a random one that answers, so that clients spread out.
    pub(super) async fn refresh(&self) -> Result<()> {
        let (mut sound, mut others) = (Vec::new(), self.seeds.clone());
        for (member, _) in self.map().members() {
            match member.node.health() {
                Health::Sound => sound.push(member.clone()),
                _ => others.push(member.address.clone()),
            }
        }
        others.extend_from_slice(&self.map().reserves);
        others.sort();
        others.dedup();
        fastrand::shuffle(&mut sound);
        fastrand::shuffle(&mut others);

        let connected = sound.iter().map(|member| self.ask(&member.address, Some(member)));
        let attempts = connected.chain(others.iter().map(|address| self.ask(address, None)));
        let layout = first_success(attempts.collect()).await.map_err(most_telling)?;
        let mut map = self.map_mut();
        if !self.is_closed() {
            map.install(&layout);
        }
        Ok(())
    }

    fn ask<'a>(
        &'a self,
        address: &'a Address,
        member: Option<&'a Member>,
    ) -> Boxed<'a, Result<Vec<Stretch>>> {
        Box::pin(async move {
            let question = Request::of(("CLUSTER", "SLOTS"));
            let deadline = clock::after(Instant::now(), self.settings.connect_timeout);
            let reply = match member {
                Some(member) => member.node.attempt(&question, deadline).await?,
                None => {
                    let mut link = address.dial(&self.settings.for_side_links()).await?;
                    address.answer_by(deadline, link.exchange(question.wire())).await?
                }
            };
            read_layout(reply.frame(), address)
        })
    }
}

/// A server's refusal says more than another one's silence.
fn most_telling(errors: Vec<Error>) -> Error {
    let error = errors.into_iter().min_by_key(|error| error.kind() == ErrorKind::Connection);
    error.unwrap_or_else(|| Error::config("no node is known")).with_outcome(Outcome::NotSent)
}
