//! Client tracking: telling clients that keys which they may have cached have changed.
//!
//! As in Redis, a key is tracked by its name alone, whatever its database.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use resp_codec::Protocol;

use super::{ClientKey, Sessions};
use crate::engine::table::Command;
use crate::registry::{Group, READONLY};

/// One client's options of `CLIENT TRACKING`.
#[derive(Default)]
pub(crate) struct Tracking {
    pub(crate) mode: Mode,
    /// Only in [`Mode::Broadcast`], where there is at least one.
    pub(crate) prefixes: BTreeSet<Vec<u8>>,
    /// The id of the client that gets the messages.
    pub(crate) redirect: Option<u64>,
    pub(crate) is_redirect_broken: bool,
    pub(crate) skips_own_writes: bool,
    /// `CLIENT CACHING` has made an exception of the next command.
    pub(crate) has_exception: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Mode {
    #[default]
    Reads,
    OptIn,
    OptOut,
    Broadcast,
}

#[derive(Default)]
struct Audience {
    clients: BTreeSet<ClientKey>,
    /// The keys that have changed in this batch, each with its writer if it had just one.
    changed: BTreeMap<Vec<u8>, Option<ClientKey>>,
}

#[derive(Default)]
pub(crate) struct Trackers {
    pub(crate) clients: BTreeSet<ClientKey>,
    /// The ids of each key's readers. Some may have gone since.
    readers: BTreeMap<Vec<u8>, BTreeSet<u64>>,
    by_prefix: BTreeMap<Vec<u8>, Audience>,
}

impl Trackers {
    /// For `INFO`: keys, readers of keys, and prefixes.
    pub(crate) fn sizes(&self) -> [usize; 3] {
        [self.readers.len(), self.readers.values().map(BTreeSet::len).sum(), self.by_prefix.len()]
    }
}

impl Sessions {
    pub(crate) fn start_tracking(&mut self, key: ClientKey, tracking: Tracking) {
        for prefix in &tracking.prefixes {
            self.trackers.by_prefix.entry(prefix.clone()).or_default().clients.insert(key);
        }
        self.clients[key].tracking = Some(Box::new(tracking));
        self.trackers.clients.insert(key);
    }

    pub(crate) fn stop_tracking(&mut self, key: ClientKey) {
        let Some(tracking) = self.clients[key].tracking.take() else { return };
        let trackers = &mut self.trackers;
        for prefix in &tracking.prefixes {
            let audience = trackers.by_prefix.get_mut(prefix).map(|found| &mut found.clients);
            if audience.is_some_and(|clients| clients.remove(&key) && clients.is_empty()) {
                trackers.by_prefix.remove(prefix);
            }
        }
        trackers.clients.remove(&key);
        if trackers.clients.is_empty() {
            trackers.readers.clear();
        }
    }

    /// Notes the keys that a command has read. A script's are noted by its own commands.
    pub(crate) fn track_reads(&mut self, key: ClientKey, command: &Command, request: &[&[u8]]) {
        let client = &self.clients[key];
        let is_tracked = client.tracking.as_ref().is_some_and(|tracking| match tracking.mode {
            Mode::Reads => true,
            Mode::OptIn => tracking.has_exception,
            Mode::OptOut => !tracking.has_exception,
            Mode::Broadcast => false,
        });
        if is_tracked && command.spec.is(READONLY) && command.spec.group != Group::Scripting {
            for name in command.spec.keys_of(request) {
                self.trackers.readers.entry(name.to_vec()).or_default().insert(client.id);
            }
            self.limit_tracked_keys();
        }
    }

    /// Ends what `CLIENT CACHING` asked for, once a whole command or transaction has used it.
    #[inline]
    pub(crate) fn end_caching_exception(&mut self, key: ClientKey, command: &Command) {
        let client = &mut self.clients[key];
        if let Some(tracking) = &mut client.tracking {
            tracking.has_exception &=
                client.transaction.is_some() || command.spec.name.starts_with("client|");
        }
    }

    pub(crate) fn limit_tracked_keys(&mut self) {
        while (1..self.trackers.readers.len()).contains(&self.limits.tracked_keys)
            && let Some((name, readers)) = self.trackers.readers.pop_first()
        {
            self.tell_readers(&name, readers, None);
        }
    }

    /// `writer` is `None` for a change of the server's own, such as an expiry.
    pub(crate) fn invalidate(&mut self, name: &[u8], writer: Option<ClientKey>) {
        for (prefix, audience) in &mut self.trackers.by_prefix {
            if name.starts_with(prefix) {
                let sole_writer = audience.changed.entry(name.to_vec()).or_insert(writer);
                sole_writer.take_if(|earlier| Some(*earlier) != writer);
            }
        }
        if let Some(readers) = self.trackers.readers.remove(name) {
            self.tell_readers(name, readers, writer);
        }
    }

    /// For when a database is emptied.
    pub(crate) fn invalidate_everything(&mut self) {
        self.trackers.readers.clear();
        for key in self.trackers.clients.clone() {
            self.send_invalidation(key, None);
        }
    }

    /// Sends one message for each prefix that has changed in this batch of commands.
    #[inline]
    pub(crate) fn broadcast_invalidations(&mut self) {
        let audiences = self.trackers.by_prefix.values_mut();
        let news: Vec<_> = audiences
            .filter(|audience| !audience.changed.is_empty())
            .map(|audience| (audience.clients.clone(), mem::take(&mut audience.changed)))
            .collect();
        for (clients, changed) in news {
            for key in clients {
                let names = changed.iter().filter(|&(_, &writer)| self.hears_of(key, writer));
                let names: Vec<&[u8]> = names.map(|(name, _)| name.as_slice()).collect();
                if !names.is_empty() {
                    self.send_invalidation(key, Some(&names));
                }
            }
        }
    }

    fn tell_readers(&mut self, name: &[u8], readers: BTreeSet<u64>, writer: Option<ClientKey>) {
        for id in readers {
            if let Some(key) = self.clients.with_id(id)
                && self.hears_of(key, writer)
                && self.clients[key].tracking.as_ref().is_some_and(|it| it.mode != Mode::Broadcast)
            {
                self.send_invalidation(key, Some(&[name]));
            }
        }
    }

    fn hears_of(&self, key: ClientKey, writer: Option<ClientKey>) -> bool {
        let tracking = self.clients[key].tracking.as_ref();
        tracking.is_some_and(|tracking| !tracking.skips_own_writes || writer != Some(key))
    }

    /// `None` stands for every key.
    fn send_invalidation(&mut self, key: ClientKey, names: Option<&[&[u8]]>) {
        let redirect = self.clients[key].tracking.as_ref().and_then(|tracking| tracking.redirect);
        let target = match redirect.map(|id| self.clients.with_id(id).ok_or(id)) {
            None => key,
            Some(Ok(target)) => target,
            Some(Err(id)) => return self.report_broken_redirect(key, id),
        };
        let heading: &[&str] = match self.clients[target].protocol {
            Protocol::Resp3 => &["invalidate"],
            _ if redirect.is_some() && self.clients[target].is_subscribed() => {
                &["message", "__redis__:invalidate"]
            }
            // RESP2 has no other way to say it.
            _ => return,
        };
        self.deliver(target, |reply| {
            reply.encoder().push(heading.len() + 1);
            heading.iter().for_each(|&part| reply.put(part));
            let _ = match names {
                Some(names) => reply.list(names.iter().copied()),
                None => reply.null(),
            };
        });
    }

    fn report_broken_redirect(&mut self, key: ClientKey, id: u64) {
        let client = &mut self.clients[key];
        client.tracking.iter_mut().for_each(|tracking| tracking.is_redirect_broken = true);
        if client.protocol == Protocol::Resp3 {
            self.deliver(key, |reply| {
                reply.encoder().push(2);
                reply.field("tracking-redir-broken", id);
            });
        }
    }
}
