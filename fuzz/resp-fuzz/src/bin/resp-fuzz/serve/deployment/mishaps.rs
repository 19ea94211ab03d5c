//! Brings one mishap about, and then mends it, so that the next starts from sound nodes.

use std::collections::BTreeMap;
use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use resp_server_mini::{Cluster, Server};

use super::nodes::Nodes;
use super::plan::{Mishap, Victim};
use crate::arguments::MishapKind as Kind;

pub const POLL: Duration = Duration::from_millis(10);

/// Beyond the node timeout, far more than a failover takes on a busy machine.
const LONGEST_FAILOVER: Duration = Duration::from_secs(30);

/// How many slots with keys one migration moves.
const MOST_SLOTS: usize = 16;

pub struct Stage<'a> {
    pub nodes: &'a Nodes,
    pub node_timeout: Duration,
    /// Closes when the run is over.
    pub end: Receiver<()>,
}

impl Stage<'_> {
    /// Waits, and returns whether the run goes on.
    pub fn wait(&self, time: Duration) -> bool {
        self.end.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
    }

    /// `log` is told what happens, step by step. Returns whether anything did.
    pub fn play(&self, mishap: &mut Mishap, log: &dyn Fn(String)) -> Result<bool> {
        let node = self.nodes.find(mishap.victim);
        let address = node.addr();
        match mishap.kind {
            Kind::Failover => {
                let successor = node.fail_over()?;
                self.demote(&node, &successor)?;
                log(format!("{address} hands over to {}", successor.addr()));
            }
            Kind::Restart => {
                node.restart()?;
                log(format!("{address} restarts with its data"));
            }
            Kind::Crash => self.outage(mishap, log, "stops", Server::stop, Server::restart)?,
            Kind::Freeze => {
                let (freeze, thaw) = (infallible(Server::freeze), infallible(Server::thaw));
                self.outage(mishap, log, "freezes", freeze, thaw)?;
            }
            Kind::Partition => {
                let (cut, rejoin) = (infallible(Server::cut_off), infallible(Server::rejoin));
                self.outage(mishap, log, "is cut off from the other nodes", cut, rejoin)?;
            }
            Kind::Migration => {
                if let (Nodes::Cluster { cluster, .. }, Victim::Primary { shard }) =
                    (self.nodes, mishap.victim)
                {
                    return self.migrate(cluster, shard, mishap, log);
                }
            }
        }
        Ok(true)
    }

    fn outage(
        &self,
        mishap: &Mishap,
        log: &dyn Fn(String),
        what: &str,
        begin: impl Fn(&Server) -> io::Result<()>,
        mend: impl Fn(&Server) -> io::Result<()>,
    ) -> Result<()> {
        let node = self.nodes.find(mishap.victim);
        let successor = match mishap.victim {
            Victim::Primary { shard } => Some(self.nodes.find(Victim::Replica { shard })),
            _ => None,
        };
        begin(&node)?;
        log(format!("{} {what}", node.addr()));
        if let Some(successor) = &successor {
            let start = Instant::now();
            while !successor.is_primary() {
                let is_overdue = start.elapsed() > self.node_timeout * 4 + LONGEST_FAILOVER;
                ensure!(!is_overdue, "{} has not taken over", successor.addr());
                if !self.wait(POLL) {
                    return Ok(());
                }
            }
            log(format!("{} takes over", successor.addr()));
        }
        if self.wait(mishap.length) {
            mend(&node)?;
            successor.map_or(Ok(()), |successor| self.demote(&node, &successor))?;
            log(format!("{} is back", node.addr()));
        }
        Ok(())
    }

    /// Does at once what sentinels do to an old primary after 10 seconds, which would slow the pace.
    fn demote(&self, old: &Server, new: &Server) -> io::Result<()> {
        if matches!(self.nodes, Nodes::Sentinel(_)) && old.is_primary() {
            old.run(["REPLICAOF", &new.addr().ip().to_string(), &new.addr().port().to_string()])?;
            old.drop_connections();
        }
        Ok(())
    }

    /// Leaves some slots half moved for a time. An empty slot would test nothing, so they come from
    /// the first shard that has keys, counting from the planned one.
    fn migrate(
        &self,
        cluster: &Cluster,
        planned: usize,
        mishap: &mut Mishap,
        log: &dyn Fn(String),
    ) -> Result<bool> {
        let shards = self.nodes.shards();
        let primary = |shard| self.nodes.find(Victim::Primary { shard: shard % shards });
        for shard in planned..planned + shards {
            let from = primary(shard);
            let mut slots = keys_by_slot(&from)?;
            if slots.is_empty() {
                continue;
            }
            let to = primary(shard + mishap.rng.usize(1..shards));
            mishap.rng.shuffle(&mut slots);
            slots.truncate(MOST_SLOTS);
            let mut migrations = Vec::new();
            for keys in &slots {
                let migration = cluster.migrate_slot_of(&keys[0], &to)?;
                keys.iter().step_by(2).try_for_each(|key| migration.move_key(key))?;
                migrations.push(migration);
            }
            let (count, plural) = (slots.len(), if slots.len() == 1 { "" } else { "s" });
            log(format!("{} starts to move {count} slot{plural} to {}", from.addr(), to.addr()));
            if self.wait(mishap.length) {
                migrations.iter().try_for_each(|migration| migration.finish())?;
                log("the move is finished".into());
            }
            return Ok(true);
        }
        log("no slot has a key to move".into());
        Ok(false)
    }
}

/// Some of a primary's keys, in a list for each slot.
fn keys_by_slot(primary: &Server) -> io::Result<Vec<Vec<Vec<u8>>>> {
    let scan = primary.run(["SCAN", "0", "COUNT", "200"])?;
    let keys = scan.as_slice().and_then(|parts| parts.get(1)?.as_slice()).unwrap_or_default();
    let mut slots = BTreeMap::<_, Vec<_>>::new();
    for key in keys.iter().filter_map(|key| key.as_bytes()) {
        let slot = primary.run([&b"CLUSTER"[..], b"KEYSLOT", key])?.as_integer();
        slots.entry(slot).or_default().push(key.to_vec());
    }
    Ok(slots.into_values().collect())
}

fn infallible(action: fn(&Server)) -> impl Fn(&Server) -> io::Result<()> {
    move |node| {
        action(node);
        Ok(())
    }
}
