//! The sequence of mishaps. It depends on the seed and the options alone, so it names nodes by
//! their roles, and not by where an earlier failover has left them.

use std::fmt;
use std::time::Duration;

use clap::ValueEnum;
use fastrand::Rng;

use crate::arguments::MishapKind as Kind;

pub struct Mishap {
    pub kind: Kind,
    pub victim: Victim,
    /// The quiet time before it.
    pub pause: Duration,
    /// How long it lasts. A primary stays away until a replica has taken over, and then this long.
    pub length: Duration,
    /// Chooses a migration's slots and their new owner.
    pub rng: Rng,
}

#[derive(Clone, Copy)]
pub enum Victim {
    Primary { shard: usize },
    Replica { shard: usize },
    Sentinel { number: usize },
}

pub struct Plan {
    pub rng: Rng,
    pub kinds: Vec<Kind>,
    pub shards: usize,
    pub sentinels: usize,
    pub pace: Duration,
    /// The kinds that have not yet had their turn, so that a short run meets many.
    pub upcoming: Vec<Kind>,
}

impl Iterator for Plan {
    type Item = Mishap;

    fn next(&mut self) -> Option<Mishap> {
        if self.upcoming.is_empty() {
            self.upcoming.clone_from(&self.kinds);
            self.rng.shuffle(&mut self.upcoming);
        }
        let kind = self.upcoming.pop()?;
        let shard = self.rng.u32(..self.shards as u32) as usize;
        let victim = match self.rng.u32(..6) {
            _ if matches!(kind, Kind::Failover | Kind::Migration) => Victim::Primary { shard },
            0 => Victim::Replica { shard },
            1 if self.sentinels > 0 => {
                Victim::Sentinel { number: self.rng.u32(..self.sentinels as u32) as usize }
            }
            _ => Victim::Primary { shard },
        };
        let [pause, length] = [(); 2].map(|()| self.pace.mul_f64(0.5 + self.rng.f64()));
        Some(Mishap { kind, victim, pause, length, rng: self.rng.fork() })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

impl Mishap {
    /// Whom it hits. A migration goes where the program's keys are, which no plan can know.
    pub fn describe_victim(&self, is_cluster: bool) -> String {
        let of = |shard| if is_cluster { format!(" of shard {shard}") } else { String::new() };
        match self.victim {
            _ if self.kind == Kind::Migration => "slots with keys".into(),
            Victim::Primary { shard } => format!("the primary{}", of(shard)),
            Victim::Replica { shard } => format!("the replica{}", of(shard)),
            Victim::Sentinel { number } => format!("sentinel {number}"),
        }
    }
}
