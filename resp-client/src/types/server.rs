//! What the server says about itself and its connections.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::lenient::Lossy;
use super::time;
use crate::declare::{Reply, Slot};
use crate::{Arg, Result};

/// The named values of `INFO` or `CLIENT INFO`. Which there are depends on the server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Info(BTreeMap<String, String>);

impl Info {
    /// A value as text.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// A value as a number or the like, if it is there and is one.
    pub fn parse<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    /// All names with their values, in the order of the names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Paths and the names of errors need not be UTF-8.
    #[inline]
    pub(crate) fn read(reply: Reply<'_>) -> Result<Self> {
        Ok(Self::split(reply.parse::<Lossy>()?.0.lines(), ':'))
    }

    #[inline]
    pub(crate) fn of_client(line: &str) -> Self {
        Self::split(line.split_ascii_whitespace(), '=')
    }

    fn split<'a>(fields: impl Iterator<Item = &'a str>, separator: char) -> Self {
        fields.filter_map(|field| field.split_once(separator)).collect()
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Info {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// What a connection is to the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClientKind {
    /// None of the others.
    Normal,
    /// A subscriber.
    PubSub,
    /// A replica of this server.
    Replica,
    /// The primary of this server.
    Primary,
}

impl Arg for ClientKind {
    fn write_arg(&self, slot: Slot<'_>) {
        slot.put(match self {
            Self::Normal => "NORMAL",
            Self::PubSub => "PUBSUB",
            Self::Replica => "REPLICA",
            Self::Primary => "MASTER",
        });
    }
}

/// An entry of the slow log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SlowCommand {
    /// A number that grows with each entry.
    pub id: u64,
    /// When it ran, in whole seconds.
    pub time: SystemTime,
    /// How long it ran.
    pub duration: Duration,
    /// Its name and arguments, which the server may have shortened.
    pub arguments: Vec<Bytes>,
    /// Where it came from, as `ip:port`, or nothing if the server does not say.
    pub client_addr: String,
    /// The name of that connection, or nothing.
    pub client_name: String,
}

impl Default for SlowCommand {
    fn default() -> Self {
        let (id, duration, arguments, client_addr, client_name) = Default::default();
        Self { id, time: SystemTime::UNIX_EPOCH, duration, arguments, client_addr, client_name }
    }
}

impl SlowCommand {
    #[inline]
    pub(crate) fn read_all(reply: Reply<'_>) -> Result<Vec<Self>> {
        reply.elements()?.map(Self::read).collect()
    }

    /// Redis Enterprise leaves out the client, and may put the command's complexity ahead of its
    /// arguments. Later versions may add parts at the end.
    #[inline]
    fn read(entry: Reply<'_>) -> Result<Self> {
        let at = if entry.part(3)?.frame().elements().is_some() { 3 } else { 4 };
        let text = |index| entry.optional_part::<Lossy>(index).map(|it| it.unwrap_or_default().0);
        Ok(Self {
            id: entry.part(0)?.parse()?,
            time: time::since_1970(Duration::from_secs(entry.part(1)?.parse()?))?,
            duration: Duration::from_micros(entry.part(2)?.parse()?),
            arguments: entry.part(at)?.parse()?,
            client_addr: text(at + 1)?,
            client_name: text(at + 2)?,
        })
    }
}
