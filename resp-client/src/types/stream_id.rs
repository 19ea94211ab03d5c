//! Places in a stream.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::declare::{Reply, Slot, Widens};
use crate::reply::Decode;
use crate::{Arg, Error};

/// The ID of a stream entry, written `1700000000000-0`: a time, and a number within that time.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId {
    millis: u64,
    sequence: u64,
}

impl StreamId {
    /// `0-0`, which is below every entry.
    pub const MIN: Self = Self::new(0, 0);
    /// The highest ID that there can be.
    pub const MAX: Self = Self::new(u64::MAX, u64::MAX);

    /// From its two parts.
    pub const fn new(millis: u64, sequence: u64) -> Self {
        Self { millis, sequence }
    }

    /// The first part: milliseconds since 1970, if the server chose the ID.
    pub const fn millis(self) -> u64 {
        self.millis
    }

    /// The second part.
    pub const fn sequence(self) -> u64 {
        self.sequence
    }

    /// The first part as a time, if this system has such a time.
    pub fn time(self) -> Option<SystemTime> {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(self.millis))
    }
}

/// The first ID in the time's millisecond.
impl From<SystemTime> for StreamId {
    fn from(time: SystemTime) -> Self {
        let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self::new(since_1970.as_millis().try_into().unwrap_or(u64::MAX), 0)
    }
}

const EXPECTED: &str = "a stream ID such as 1700000000000-0";

/// The second part may be left out, and is then 0.
impl FromStr for StreamId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (millis, sequence) = text.split_once('-').unwrap_or((text, "0"));
        match (millis.parse(), sequence.parse()) {
            (Ok(millis), Ok(sequence)) => Ok(Self { millis, sequence }),
            _ => Err(Error::invalid(format_args!("expected {EXPECTED}"))),
        }
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.millis, self.sequence)
    }
}

impl fmt::Debug for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Arg for StreamId {
    fn write_arg(&self, slot: Slot<'_>) {
        slot.put(self.to_string());
    }
}

/// `XADD` may add nothing with `NOMKSTREAM`, and always adds without it.
impl Widens<StreamId> for Option<StreamId> {
    fn decoder(_: Decode<StreamId>) -> Decode<Self> {
        |reply: Reply<'_>| reply.parse()
    }
}

impl Serialize for StreamId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for StreamId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(IdText)
    }
}

struct IdText;

impl de::Visitor<'_> for IdText {
    type Value = StreamId;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(EXPECTED)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<StreamId, E> {
        text.parse().map_err(E::custom)
    }
}

/// Where reading a stream starts. A [`StreamId`] converts to the position behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StreamPosition {
    /// Ahead of all entries.
    Start,
    /// Behind this ID.
    After(StreamId),
    /// Behind all entries that there are now (`$`).
    End,
}

impl From<StreamId> for StreamPosition {
    fn from(id: StreamId) -> Self {
        Self::After(id)
    }
}

impl Arg for StreamPosition {
    fn write_arg(&self, slot: Slot<'_>) {
        match self {
            Self::Start => slot.put("0"),
            Self::After(id) => id.write_arg(slot),
            Self::End => slot.put("$"),
        }
    }
}
