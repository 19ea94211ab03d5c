//! A channel or a pattern, and the nodes on which it is heard.

use bytes::Bytes;

use crate::request::Request;

/// How the names of keyspace notifications begin. A cluster passes every other message on to all
/// of its nodes, but these stay on the node that has the key.
const EVENT_PREFIXES: [&[u8]; 3] = [b"__keyspace@", b"__keyevent@", b"__subkey"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Channel,
    Pattern,
    Shard,
}

impl Kind {
    pub(super) fn subscribe(self) -> &'static str {
        ["SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE"][self as usize]
    }

    fn unsubscribe(self) -> &'static str {
        ["UNSUBSCRIBE", "PUNSUBSCRIBE", "SUNSUBSCRIBE"][self as usize]
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Topic {
    pub(super) kind: Kind,
    pub(super) name: Bytes,
}

impl Topic {
    pub(super) fn subscribe(&self) -> Request {
        Request::of((self.kind.subscribe(), &self.name))
    }

    pub(super) fn unsubscribe(&self) -> Request {
        Request::of((self.kind.unsubscribe(), &self.name))
    }

    /// Whether it may match a keyspace notification, and so must be heard on every primary.
    pub(super) fn may_hear_events(&self) -> bool {
        let wildcard = self.name.iter().position(|byte| b"*?[\\".contains(byte));
        match (self.kind, wildcard) {
            (Kind::Shard, _) => false,
            (Kind::Pattern, Some(end)) => {
                let start = &self.name[..end];
                is_event(start) || EVENT_PREFIXES.iter().any(|prefix| prefix.starts_with(start))
            }
            _ => is_event(&self.name),
        }
    }
}

pub(super) fn is_event(channel: &[u8]) -> bool {
    EVENT_PREFIXES.iter().any(|prefix| channel.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_that_could_match_an_event_is_heard_everywhere() {
        for (kind, name, expected) in [
            (Kind::Channel, "__keyevent@0__:expired", true),
            (Kind::Channel, "*", false),
            (Kind::Shard, "__keyspace@0__:a", false),
            (Kind::Pattern, "*", true),
            (Kind::Pattern, "__key*__:*", true),
            (Kind::Pattern, "__keyspace@0__:user:?", true),
            (Kind::Pattern, "__subkeyevent@0__:hset", true),
            (Kind::Pattern, "__keys:*", false),
            (Kind::Pattern, "news.*", false),
        ] {
            assert_eq!(Topic { kind, name: name.into() }.may_hear_events(), expected, "{name}");
        }
    }
}
