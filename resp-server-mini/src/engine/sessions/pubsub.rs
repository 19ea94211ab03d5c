//! Who is subscribed to what, and publishing to them.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use resp_codec::Protocol;

use super::client::Client;
use super::{ClientKey, Sessions};
use crate::glob;

/// The three kinds of subscription.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scope {
    Channel,
    Pattern,
    Shard,
}

impl Scope {
    pub(crate) const ALL: [Self; 3] = [Self::Channel, Self::Pattern, Self::Shard];
}

/// One client's subscriptions.
#[derive(Default)]
pub(crate) struct Subscriptions([BTreeSet<Vec<u8>>; 3]);

impl Subscriptions {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(BTreeSet::is_empty)
    }

    pub(crate) fn of(&self, scope: Scope) -> &BTreeSet<Vec<u8>> {
        &self.0[scope as usize]
    }

    /// The number in a confirmation. Channels and patterns are counted together.
    pub(crate) fn count(&self, scope: Scope) -> usize {
        match scope {
            Scope::Shard => self.of(Scope::Shard).len(),
            _ => self.of(Scope::Channel).len() + self.of(Scope::Pattern).len(),
        }
    }
}

#[derive(Default)]
pub(crate) struct PubSub([BTreeMap<Vec<u8>, BTreeSet<ClientKey>>; 3]);

impl PubSub {
    /// The subscribers of each channel or pattern that has any.
    pub(crate) fn of(&self, scope: Scope) -> &BTreeMap<Vec<u8>, BTreeSet<ClientKey>> {
        &self.0[scope as usize]
    }

    fn leave(&mut self, scope: Scope, name: &[u8], key: ClientKey) {
        let names = &mut self.0[scope as usize];
        if names.get_mut(name).is_some_and(|clients| clients.remove(&key) && clients.is_empty()) {
            names.remove(name);
        }
    }
}

impl Client {
    /// In RESP2 a message looks like a reply, so a subscriber may send only a few commands.
    #[inline]
    pub(crate) fn is_confined_to_pubsub(&self) -> bool {
        self.protocol == Protocol::Resp2 && self.is_subscribed()
    }
}

impl Sessions {
    pub(crate) fn subscribe(&mut self, key: ClientKey, scope: Scope, name: &[u8]) {
        let client = &mut self.clients[key];
        if !client.is_closing && client.subscriptions.0[scope as usize].insert(name.to_vec()) {
            self.pubsub.0[scope as usize].entry(name.to_vec()).or_default().insert(key);
        }
    }

    pub(crate) fn unsubscribe(&mut self, key: ClientKey, scope: Scope, name: &[u8]) {
        self.clients[key].subscriptions.0[scope as usize].remove(name);
        self.pubsub.leave(scope, name, key);
    }

    pub(crate) fn unsubscribe_silently(&mut self, key: ClientKey) {
        for (scope, names) in
            Scope::ALL.into_iter().zip(mem::take(&mut self.clients[key].subscriptions).0)
        {
            names.iter().for_each(|name| self.pubsub.leave(scope, name, key));
        }
    }

    /// Publishes to a channel or a shard channel, and says how many got the message.
    pub(crate) fn publish(&mut self, scope: Scope, channel: &[u8], message: &[u8]) -> usize {
        let kind: &[u8] = if scope == Scope::Shard { b"smessage" } else { b"message" };
        let subscribers = self.pubsub.of(scope).get(channel).cloned().unwrap_or_default();
        let mut receivers = self.push_to_all(subscribers, &[kind, channel, message]);
        if scope == Scope::Channel {
            let patterns = self
                .pubsub
                .of(Scope::Pattern)
                .iter()
                .filter(|(pattern, _)| glob::matches(pattern, channel));
            let patterns: Vec<_> =
                patterns.map(|(pattern, clients)| (pattern.clone(), clients.clone())).collect();
            for (pattern, subscribers) in patterns {
                receivers +=
                    self.push_to_all(subscribers, &[b"pmessage", &pattern, channel, message]);
            }
        }
        receivers
    }

    fn push_to_all(&mut self, subscribers: BTreeSet<ClientKey>, parts: &[&[u8]]) -> usize {
        for &subscriber in &subscribers {
            self.deliver(subscriber, |reply| {
                let mut encoder = reply.encoder();
                encoder.push(parts.len());
                parts.iter().for_each(|part| encoder.bulk(part));
            });
        }
        subscribers.len()
    }
}
