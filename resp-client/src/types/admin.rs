//! What servers say about their roles, their cluster and their latency.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use super::lenient::Lossy;
use super::record::record;
use super::time;
use crate::declare::{Reply, Request, Slot};
use crate::topology::Line;
use crate::{Arg, Args, Error, Result};

/// What `ROLE` tells. An offset counts the bytes of the replication stream.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It takes writes.
    Primary {
        /// How much it has written.
        offset: u64,
        /// Each replica's host and port, and the offset that it has acknowledged.
        replicas: Vec<(String, u16, u64)>,
    },
    /// It copies another server.
    Replica {
        /// That server's host and port.
        primary: (String, u16),
        /// Whether it has its link to that, and has its data.
        is_connected: bool,
        /// How much it has received, while it is connected.
        offset: Option<u64>,
    },
    /// It watches others.
    Sentinel {
        /// The names of its services.
        services: Vec<String>,
    },
}

impl Role {
    #[inline]
    pub(crate) fn read(reply: Reply<'_>) -> Result<Self> {
        let part = |index| reply.part(index);
        match part(0)?.frame().as_str() {
            Some("master") => {
                Ok(Self::Primary { offset: part(1)?.parse()?, replicas: part(2)?.parse()? })
            }
            Some("slave" | "replica") => Ok(Self::Replica {
                primary: (part(1)?.parse()?, part(2)?.parse()?),
                is_connected: part(3)?.frame().as_str() == Some("connected"),
                offset: part(4)?.parse::<i64>()?.try_into().ok(),
            }),
            Some("sentinel") => Ok(Self::Sentinel { services: part(1)?.parse()? }),
            _ => Err(Error::mismatch("expected a role")),
        }
    }
}

/// One line of `CLUSTER NODES`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClusterNode {
    /// Its name in the cluster.
    pub id: String,
    /// Its IP address, which is empty while the node itself does not know it.
    pub ip: String,
    /// Its port for clients.
    pub port: u16,
    /// The host name that it announces.
    pub hostname: Option<String>,
    /// Such as `myself`, `master`, `slave` and `fail`.
    pub flags: Vec<String>,
    /// For a replica, its primary's ID.
    pub primary: Option<String>,
    /// Of two claims to a slot, the one with the higher epoch wins.
    pub epoch: u64,
    /// The slots that it serves.
    pub slots: Vec<RangeInclusive<u16>>,
}

impl ClusterNode {
    /// From one text, or from a list of lines.
    #[inline]
    pub(crate) fn read_all(reply: Reply<'_>) -> Result<Vec<Self>> {
        let texts: Vec<Lossy> = match reply.frame().elements() {
            Some(_) => reply.parse()?,
            None => vec![reply.parse()?],
        };
        texts.iter().flat_map(|text| text.0.lines()).map(Self::read).collect()
    }

    #[inline]
    fn read(line: &str) -> Result<Self> {
        let line = Line::parse(line).ok_or_else(|| Error::mismatch("expected a node's line"))?;
        Ok(Self {
            id: line.id.into(),
            ip: line.ip.into(),
            port: line.port,
            hostname: (!line.hostname.is_empty()).then(|| line.hostname.into()),
            flags: line.flags.split(',').map(String::from).collect(),
            primary: (line.primary != "-").then(|| line.primary.into()),
            epoch: line.epoch,
            slots: line.ranges().map(|it| *it.start() as u16..=*it.end() as u16).collect(),
        })
    }
}

/// A step of a slot's move, with the ID of the other node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SlotState<'a> {
    /// It is coming here from that node.
    Importing(&'a str),
    /// It is leaving for that node.
    Migrating(&'a str),
    /// It is that node's now.
    Node(&'a str),
    /// Its move is given up.
    Stable,
}

impl Args for SlotState<'_> {
    fn write_args(self, request: &mut Request) {
        match self {
            Self::Importing(id) => ("IMPORTING", id).write_args(request),
            Self::Migrating(id) => ("MIGRATING", id).write_args(request),
            Self::Node(id) => ("NODE", id).write_args(request),
            Self::Stable => "STABLE".write_args(request),
        }
    }
}

/// A kind of event that has held a server up.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LatencyEvent {
    /// Such as `command` or `fork`.
    pub name: String,
    /// When it last did, in whole seconds.
    pub time: SystemTime,
    /// For how long it did then.
    pub latest: Duration,
    /// The longest that it ever did.
    pub longest: Duration,
}

impl Default for LatencyEvent {
    fn default() -> Self {
        let (name, latest, longest) = Default::default();
        Self { name, time: SystemTime::UNIX_EPOCH, latest, longest }
    }
}

impl LatencyEvent {
    #[inline]
    pub(crate) fn read_all(reply: Reply<'_>) -> Result<Vec<Self>> {
        let read = |event: Reply<'_>| {
            let (time, latest) = sample(event, 1)?;
            let longest = Duration::from_millis(event.part(3)?.parse()?);
            Ok(Self { name: event.part(0)?.parse()?, time, latest, longest })
        };
        reply.elements()?.map(read).collect()
    }

    #[inline]
    pub(crate) fn read_history(reply: Reply<'_>) -> Result<Vec<(SystemTime, Duration)>> {
        reply.elements()?.map(|it| sample(it, 0)).collect()
    }
}

/// The seconds since 1970 at one place, and the milliseconds at the next.
#[inline]
fn sample(reply: Reply<'_>, at: usize) -> Result<(SystemTime, Duration)> {
    let time = time::since_1970(Duration::from_secs(reply.part(at)?.parse()?))?;
    Ok((time, Duration::from_millis(reply.part(at + 1)?.parse()?)))
}

/// A module that a server has loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Module {
    /// Its name.
    pub name: String,
    /// Its version, as the module numbers it.
    pub version: u64,
}

record!(Module { name: "name", version: "ver" });

/// One of Valkey's logs of commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CommandLog {
    /// Those that took long.
    Slow,
    /// Those that were large.
    LargeRequest,
    /// Those whose reply was large.
    LargeReply,
}

impl Arg for CommandLog {
    fn write_arg(&self, slot: Slot<'_>) {
        slot.put(match self {
            Self::Slow => "SLOW",
            Self::LargeRequest => "LARGE-REQUEST",
            Self::LargeReply => "LARGE-REPLY",
        });
    }
}
