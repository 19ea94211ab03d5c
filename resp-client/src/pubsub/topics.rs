//! Who listens to what on a subscribers' connection, without I/O.
//!
//! Each request names one topic, so it has one answer: a confirmation or an error. The server may
//! also send the confirmation of an `UNSUBSCRIBE` unasked, so that counts as an answer only if it is
//! the one due, and a `PING` behind each such request takes up any confusion between the two.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use resp_codec::Frame;
use tokio::sync::oneshot;

use super::inbox::{Gap, Inbox, Message};
use crate::request::Request;
use crate::transport::Outgoing;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Channel,
    Pattern,
    Shard,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Channel, Self::Pattern, Self::Shard];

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

pub(super) type Confirm = oneshot::Sender<Result<()>>;

struct Audience {
    /// Tells this subscription to the topic from an earlier one, whose answer may still come.
    serial: u64,
    confirmed: bool,
    inboxes: HashMap<usize, Arc<Inbox>>,
    /// Inboxes that wait for their first confirmation.
    newcomers: Vec<(usize, Confirm)>,
}

impl Audience {
    fn veterans(&self) -> impl Iterator<Item = &Arc<Inbox>> {
        let is_new = |id| self.newcomers.iter().any(|(newcomer, _)| *newcomer == id);
        self.inboxes.values().filter(move |inbox| !is_new(inbox.id()))
    }
}

enum Ask {
    Subscribe(Topic, u64),
    Unsubscribe(Topic),
    Ping,
    /// A `PING` behind the subscriptions that a new link restores.
    Restored,
}

#[derive(Default)]
pub(super) struct Topics {
    audiences: [HashMap<Bytes, Audience>; 3],
    serial: u64,
    connected: bool,
    unsent: VecDeque<Ask>,
    unanswered: VecDeque<Ask>,
    /// Those to tell of the gap when their topics are restored.
    interrupted: HashMap<usize, Arc<Inbox>>,
}

impl Topics {
    pub(super) fn is_empty(&self) -> bool {
        self.audiences.iter().all(HashMap::is_empty)
    }

    pub(super) fn join(&mut self, topic: Topic, inbox: Arc<Inbox>, confirm: Confirm) {
        let audiences = &mut self.audiences[topic.kind as usize];
        let audience = audiences.entry(topic.name.clone()).or_insert_with(|| {
            self.serial += 1;
            self.unsent.extend(self.connected.then_some(Ask::Subscribe(topic, self.serial)));
            let (inboxes, newcomers) = Default::default();
            Audience { serial: self.serial, confirmed: false, inboxes, newcomers }
        });
        if audience.confirmed {
            // The caller may have left, and then says so itself.
            let _ = confirm.send(Ok(()));
        } else {
            audience.newcomers.push((inbox.id(), confirm));
        }
        audience.inboxes.insert(inbox.id(), inbox);
    }

    pub(super) fn leave(&mut self, topic: Topic, inbox: &Arc<Inbox>) {
        let audiences = &mut self.audiences[topic.kind as usize];
        let Some(audience) = audiences.get_mut(&topic.name) else { return };
        audience.inboxes.remove(&inbox.id());
        audience.newcomers.retain(|(id, _)| *id != inbox.id());
        if audience.inboxes.is_empty() {
            audiences.remove(&topic.name);
            audiences.shrink_to(audiences.len() * 4);
            if self.connected {
                self.unsent.extend([Ask::Unsubscribe(topic), Ask::Ping]);
            }
        }
    }

    pub(super) fn evict(&mut self, shards_too: bool) {
        for kind in Kind::ALL.into_iter().filter(|kind| shards_too || *kind != Kind::Shard) {
            for (name, mut audience) in std::mem::take(&mut self.audiences[kind as usize]) {
                for (id, confirm) in audience.newcomers {
                    audience.inboxes.remove(&id);
                    let error = Error::new(ErrorKind::Connection, "the node is out of service");
                    let _ = confirm.send(Err(error));
                }
                let gap = Gap::Unsubscribed(name.clone());
                for (id, inbox) in audience.inboxes {
                    self.interrupted.remove(&id);
                    inbox.report(gap.clone());
                }
                if self.connected {
                    self.unsent.extend([Ask::Unsubscribe(Topic { kind, name }), Ask::Ping]);
                }
            }
        }
    }

    pub(super) fn ping(&mut self) {
        self.unsent.push_back(Ask::Ping);
    }

    pub(super) fn handle_connected(&mut self) {
        self.connected = true;
        for (kind, audiences) in Kind::ALL.into_iter().zip(&self.audiences) {
            self.unsent.extend(audiences.iter().map(|(name, audience)| {
                Ask::Subscribe(Topic { kind, name: name.clone() }, audience.serial)
            }));
        }
        self.unsent.push_back(Ask::Restored);
    }

    pub(super) fn handle_disconnected(&mut self) {
        (self.connected, self.unsent, self.unanswered) = Default::default();
        for audience in self.audiences.iter_mut().flat_map(HashMap::values_mut) {
            audience.confirmed = false;
            self.interrupted.extend(audience.veterans().map(|inbox| (inbox.id(), inbox.clone())));
        }
    }

    pub(super) fn poll_transmit(&mut self, outgoing: &mut Outgoing) {
        while outgoing.has_room()
            && let Some(ask) = self.unsent.pop_front()
        {
            let request = match &ask {
                Ask::Subscribe(topic, _) => Request::of((topic.kind.subscribe(), &topic.name)),
                Ask::Unsubscribe(topic) => Request::of((topic.kind.unsubscribe(), &topic.name)),
                Ask::Ping | Ask::Restored => Request::of("PING"),
            };
            outgoing.push(request.wire());
            self.unanswered.push_back(ask);
        }
    }

    pub(super) fn handle_frame(&mut self, frame: Frame<'_>) {
        if let Some(text) = frame.as_error() {
            return self.answer(Err(Error::server(text)));
        }
        let mut parts = frame.elements().into_iter().flatten().map(Frame::as_bytes);
        let [what, name, second, third] =
            [(); 4].map(|()| parts.next().flatten().unwrap_or_default());
        match what {
            b"message" => self.deliver(Kind::Channel, name, None, second),
            b"smessage" => self.deliver(Kind::Shard, name, None, second),
            b"pmessage" => self.deliver(Kind::Pattern, name, Some(second), third),
            b"subscribe" | b"psubscribe" | b"ssubscribe" => {
                self.answer_if(|due| matches!(due, Ask::Subscribe(topic, _) if topic.name == name));
            }
            b"unsubscribe" => self.unsubscribed(Kind::Channel, name),
            b"punsubscribe" => self.unsubscribed(Kind::Pattern, name),
            b"sunsubscribe" => self.unsubscribed(Kind::Shard, name),
            _ => drop(
                self.answer_if(|due| !frame.is_push() && matches!(due, Ask::Ping | Ask::Restored)),
            ),
        }
    }

    fn deliver(&self, kind: Kind, name: &[u8], matched: Option<&[u8]>, payload: &[u8]) {
        let Some((name, audience)) = self.audiences[kind as usize].get_key_value(name) else {
            return;
        };
        let message = Message {
            channel: matched.map_or_else(|| name.clone(), Bytes::copy_from_slice),
            pattern: matched.map(|_| name.clone()),
            // A copy, so that the size of an inbox is the memory that it holds.
            payload: Bytes::copy_from_slice(payload),
        };
        if audience.confirmed {
            audience.inboxes.values().for_each(|inbox| inbox.deliver(&message));
        }
    }

    fn unsubscribed(&mut self, kind: Kind, name: &[u8]) {
        let topic = Topic { kind, name: Bytes::copy_from_slice(name) };
        let asked = self.answer_if(|due| matches!(due, Ask::Unsubscribe(due) if *due == topic));
        if !asked && self.audience(&topic).is_some_and(|audience| audience.confirmed) {
            self.dismiss(&topic);
        }
    }

    fn answer_if(&mut self, is_due: impl FnOnce(&Ask) -> bool) -> bool {
        self.unanswered.front().is_some_and(is_due).then(|| self.answer(Ok(()))).is_some()
    }

    fn answer(&mut self, answer: Result<()>) {
        match self.unanswered.pop_front() {
            Some(Ask::Subscribe(topic, serial)) => {
                let Some(audience) = self.audience(&topic).filter(|it| it.serial == serial) else {
                    return;
                };
                audience.confirmed = true;
                for (id, confirm) in std::mem::take(&mut audience.newcomers) {
                    if answer.is_err() {
                        audience.inboxes.remove(&id);
                    }
                    let _ = confirm.send(answer.clone());
                }
                if answer.is_err() {
                    self.dismiss(&topic);
                }
            }
            Some(Ask::Restored) => {
                let interrupted = std::mem::take(&mut self.interrupted);
                interrupted.values().for_each(|inbox| inbox.report(Gap::Reconnected));
            }
            _ => {}
        }
    }

    fn dismiss(&mut self, topic: &Topic) {
        let audience = self.audiences[topic.kind as usize].remove(&topic.name);
        for inbox in audience.iter().flat_map(|audience| audience.inboxes.values()) {
            inbox.report(Gap::Unsubscribed(topic.name.clone()));
        }
    }

    fn audience(&mut self, topic: &Topic) -> Option<&mut Audience> {
        self.audiences[topic.kind as usize].get_mut(&topic.name)
    }
}

impl Drop for Topics {
    fn drop(&mut self) {
        let audiences = self.audiences.iter().flat_map(HashMap::values);
        audiences.flat_map(|audience| audience.inboxes.values()).for_each(|inbox| inbox.close());
    }
}
