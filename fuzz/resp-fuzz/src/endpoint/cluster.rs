//! Finding the primaries of a cluster.

use std::ops::RangeInclusive;
use std::time::Duration;

use resp_codec::Value;

use super::Target;
use crate::Error;
use crate::command::command;
use crate::reply::{elements, text};
use crate::transport::Address;

/// Some slots, and the primary that serves them.
type Shard = (RangeInclusive<i64>, Target);

impl Target {
    pub(crate) fn is_cluster(&self) -> bool {
        !self.cluster_seeds.is_empty()
    }

    /// Each primary that has slots, in their order. A lone server is its own.
    pub(crate) fn primaries(&self, timeout: Duration) -> Result<Vec<Self>, Error> {
        let mut primaries: Vec<Self> = Vec::new();
        for (_, primary) in self.shards(timeout)? {
            if primaries.iter().all(|known| known.address != primary.address) {
                primaries.push(primary);
            }
        }
        Ok(primaries)
    }

    pub(crate) fn primary_of(&self, slot: i64, timeout: Duration) -> Result<Self, Error> {
        let shard = self.shards(timeout)?.into_iter().find(|(slots, _)| slots.contains(&slot));
        Ok(shard.ok_or_else(|| self.unusable(format!("no node serves slot {slot}")))?.1)
    }

    /// Asks the seeds in turn, until one answers.
    fn shards(&self, timeout: Duration) -> Result<Vec<Shard>, Error> {
        let Some((first, others)) = self.cluster_seeds.split_first() else {
            return Ok(vec![(0..=i64::MAX, self.clone())]);
        };
        let ask = |seed: &Address| self.node(seed.clone()).ask_for_shards(timeout);
        ask(first).or_else(|error| others.iter().find_map(|seed| ask(seed).ok()).ok_or(error))
    }

    fn ask_for_shards(&self, timeout: Duration) -> Result<Vec<Shard>, Error> {
        let rows = self.require(&mut self.connect(timeout)?, &command!("CLUSTER", "SLOTS"))?;
        let shards: Option<Vec<_>> = elements(&rows).iter().map(|row| self.shard(row)).collect();
        let shards = shards.filter(|shards| !shards.is_empty());
        let mut shards = shards.ok_or_else(|| self.unusable("CLUSTER SLOTS names no primary"))?;
        shards.sort_by_key(|(slots, _)| *slots.start());
        Ok(shards)
    }

    fn shard(&self, row: &Value) -> Option<Shard> {
        let [first, last, primary, ..] = elements(row) else { return None };
        let [host, port, ..] = elements(primary) else { return None };
        let host = match (text(host), &self.address) {
            // The node does not know its own host, and means the one that it was asked at.
            ("", Address::Tcp { host, .. }) => host,
            (host, _) => host,
        };
        let port = port.as_integer()?.try_into().ok()?;
        let primary = self.node(Address::Tcp { host: host.to_owned(), port });
        Some((first.as_integer()?..=last.as_integer()?, primary))
    }

    /// One node, with the cluster's login and TLS.
    fn node(&self, address: Address) -> Self {
        Self { address, cluster_seeds: Vec::new(), ..self.clone() }
    }
}
