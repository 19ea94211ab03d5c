//! What can be done to a reply.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use fastrand::Rng;
use resp_codec::{Protocol, Value};

use crate::Error;
use crate::reply::wire_bytes;

/// Deep enough to overflow the stack of a parser that recurses without a limit.
const DEEP_NESTING: usize = 200_000;

/// Something that a server does to a reply. It displays as its name, and parses from it.
///
/// A client must give the right result after a [legal](Self::is_legal) one. After any other it
/// should give an error, and must not crash, hang or hand a reply to the wrong caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Surprise {
    /// The reply comes in up to 17 pieces.
    Split,
    /// The reply comes up to 100 ms late.
    Delay,
    /// RESP3: an `invalidate` push comes first.
    Push,
    /// RESP3: the reply, or one of its elements, has an attribute.
    Attribute,
    /// RESP3: a string comes in chunks, or an aggregate without a count.
    Streamed,
    /// The connection closes in place of the reply. The command has run.
    Close,
    /// The connection closes in the middle of the reply.
    Truncate,
    /// The reply stops in the middle, and the connection stays open and silent.
    Stall,
    /// The reply starts with a byte that is no type.
    UnknownType,
    /// An integer, a length or a count is malformed or out of range.
    BadNumber,
    /// A string is longer than it says.
    BadLength,
    /// A vast length or count is announced, and the connection closes.
    HugeLength,
    /// Arrays nest 200,000 deep, and the connection closes.
    DeepNesting,
}

/// The bytes that stand for a reply, and how they are sent.
#[derive(Default)]
pub(super) struct Delivery {
    pub delay: Duration,
    pub bytes: Vec<u8>,
    pub cuts: Vec<usize>,
    pub then: Then,
}

#[derive(Default)]
pub(super) enum Then {
    #[default]
    GoOn,
    Close,
    FallSilent,
}

impl Surprise {
    pub(super) const COUNT: usize = 13;

    const NAMES: [(Self, &str); Self::COUNT] = [
        (Self::Split, "split"),
        (Self::Delay, "delay"),
        (Self::Push, "push"),
        (Self::Attribute, "attribute"),
        (Self::Streamed, "streamed"),
        (Self::Close, "close"),
        (Self::Truncate, "truncate"),
        (Self::Stall, "stall"),
        (Self::UnknownType, "unknown-type"),
        (Self::BadNumber, "bad-number"),
        (Self::BadLength, "bad-length"),
        (Self::HugeLength, "huge-length"),
        (Self::DeepNesting, "deep-nesting"),
    ];

    /// Every surprise.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::NAMES.into_iter().map(|(surprise, _)| surprise)
    }

    /// Whether the protocol allows it.
    pub fn is_legal(self) -> bool {
        matches!(self, Self::Split | Self::Delay | Self::Push | Self::Attribute | Self::Streamed)
    }

    pub(super) fn suits(self, reply: &Value, protocol: Protocol) -> bool {
        let can_stream =
            matches!(reply, Value::Bulk(_) | Value::Array(_) | Value::Set(_) | Value::Map(_));
        match self {
            Self::Push | Self::Attribute => protocol == Protocol::Resp3,
            Self::Streamed => protocol == Protocol::Resp3 && can_stream,
            _ => true,
        }
    }

    /// `wire` is `reply` as the real server sent it.
    pub(super) fn apply(self, reply: Value, wire: &[u8], rng: &mut Rng) -> Delivery {
        let send =
            |bytes: &[u8], then| Delivery { bytes: bytes.to_vec(), then, ..Delivery::default() };
        let part = &wire[..rng.usize(1..wire.len())];
        match self {
            Self::Split => {
                let count = if rng.bool() { 1 } else { 16 };
                let mut cuts: Vec<_> = (0..count).map(|_| rng.usize(1..wire.len())).collect();
                cuts.sort_unstable();
                cuts.dedup();
                Delivery { cuts, ..send(wire, Then::GoOn) }
            }
            Self::Delay => Delivery {
                delay: Duration::from_millis(rng.u64(1..=100)),
                ..send(wire, Then::GoOn)
            },
            Self::Push => {
                let keys = Value::Array(vec![Value::bulk("resp-fuzz")]);
                let push = wire_bytes(&Value::Push(vec![Value::bulk("invalidate"), keys]));
                send(&[&push, wire].concat(), Then::GoOn)
            }
            Self::Attribute => send(&wire_bytes(&with_attribute(reply, rng)), Then::GoOn),
            Self::Streamed => send(&streamed(&reply, rng), Then::GoOn),
            Self::Close => send(b"", Then::Close),
            Self::Truncate => send(part, Then::Close),
            Self::Stall => send(part, Then::FallSilent),
            Self::UnknownType => send(&[b"@", &wire[1..]].concat(), Then::GoOn),
            Self::BadNumber => {
                let lines = [":12x", ":", ":9223372036854775808000", "$x", "$-2", "*-2", "*1.5"];
                send(format!("{}\r\n", lines[rng.usize(..lines.len())]).as_bytes(), Then::GoOn)
            }
            Self::BadLength => send(b"$3\r\ntoo long\r\n", Then::GoOn),
            Self::HugeLength => {
                let lines = ["$9223372036854775807", "*9223372036854775807", "*4294967295"];
                send(format!("{}\r\n", lines[rng.usize(..lines.len())]).as_bytes(), Then::Close)
            }
            Self::DeepNesting => send(&b"*1\r\n".repeat(DEEP_NESTING), Then::Close),
        }
    }
}

fn with_attribute(mut reply: Value, rng: &mut Rng) -> Value {
    let described = match &mut reply {
        Value::Array(elements) if !elements.is_empty() && rng.bool() => {
            let index = rng.usize(..elements.len());
            &mut elements[index]
        }
        whole => whole,
    };
    let attributes = vec![(Value::simple("popularity"), Value::Double(0.5))];
    *described = Value::Attributed { attributes, value: Box::new(std::mem::take(described)) };
    reply
}

fn streamed(reply: &Value, rng: &mut Rng) -> Vec<u8> {
    if let Value::Bulk(text) = reply {
        let mut bytes = b"$?\r\n".to_vec();
        for chunk in text.chunks(rng.usize(text.len() / 8..=text.len()).max(1)) {
            bytes.extend([format!(";{}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        }
        return [&bytes[..], b";0\r\n"].concat();
    }
    let counted = wire_bytes(reply);
    let header_len = counted.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    [&counted[..1], b"?\r\n", &counted[header_len..], b".\r\n"].concat()
}

impl fmt::Display for Surprise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].1)
    }
}

impl FromStr for Surprise {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.trim().to_lowercase().replace('_', "-");
        Self::all().find(|surprise| surprise.to_string() == name).ok_or_else(|| {
            let names = Self::NAMES.map(|(_, name)| name).join(", ");
            Error::Options { reason: format!("the surprise {text:?} is not one of {names}") }
        })
    }
}
