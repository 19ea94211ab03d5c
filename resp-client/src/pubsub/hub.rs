//! All topics of one client. Each has a task that keeps it subscribed on the right nodes.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use bytes::Bytes;
use futures_util::future::{select, try_join_all};
use resp_codec::Frame;
use tokio::sync::Notify;

use super::audience::{Audience, Confirm};
use super::inbox::{Inbox, Message};
use super::topic::{Kind, Topic};
use crate::connection::Sink;
use crate::dispatch::Dispatcher;
use crate::environment::{Task, unless};
use crate::error::{Error, ErrorKind, Result};
use crate::recovery::{Attempts, Class, Failure, decide};
use crate::request::FOREVER;
use crate::session::Health;
use crate::sync::lock;
use crate::topology::{Node, NodeId, Slot};

pub(crate) struct Hub {
    pub(super) dispatcher: Arc<Dispatcher>,
    /// By kind and name. `None` once the client is closed.
    topics: Mutex<Option<[Topics; 3]>>,
    last_inbox: AtomicU64,
}

type Topics = BTreeMap<Bytes, (Audience, Task)>;

impl Hub {
    pub(crate) fn new(dispatcher: Arc<Dispatcher>) -> Arc<Self> {
        let topics = Mutex::new(Some(Default::default()));
        Arc::new(Self { dispatcher, topics, last_inbox: AtomicU64::new(0) })
    }

    pub(super) fn new_inbox(&self) -> Arc<Inbox> {
        let limit = self.dispatcher.shared.settings.subscription_buffer;
        Inbox::new(self.last_inbox.fetch_add(1, Ordering::Relaxed), limit)
    }

    /// If the client is closed, `confirm` is dropped.
    pub(super) fn join(self: &Arc<Self>, topic: Topic, inbox: &Arc<Inbox>, confirm: Confirm) {
        let mut topics = lock(&self.topics);
        let Some(topics) = topics.as_mut() else { return };
        let entry = topics[topic.kind as usize].entry(topic.name.clone());
        let (audience, _) = entry.or_insert_with(|| {
            let sources_changed = Arc::new(Notify::new());
            let audience = Audience::new(topic.clone(), sources_changed.clone());
            let keeper = Keeper { hub: self.clone(), topic, sources_changed };
            (audience, self.dispatcher.shared.env.tasks.spawn(keeper.run()))
        });
        audience.join(inbox, confirm);
    }

    /// Ends every subscription.
    pub(crate) fn close(&self) {
        let topics = lock(&self.topics).take();
        for (mut audience, _task) in topics.into_iter().flatten().flat_map(Topics::into_values) {
            audience.close();
        }
    }

    /// Changes a topic's audience, if it has one, and ends the topic if that leaves it empty.
    pub(super) fn update<T>(
        &self,
        kind: Kind,
        name: &[u8],
        change: impl FnOnce(&mut Audience) -> T,
    ) -> Option<T> {
        let mut topics = lock(&self.topics);
        let topics = &mut topics.as_mut()?[kind as usize];
        let (audience, _) = topics.get_mut(name)?;
        let result = change(audience);
        if audience.is_empty() {
            topics.remove(name);
        }
        Some(result)
    }
}

/// The task of one topic.
struct Keeper {
    hub: Arc<Hub>,
    topic: Topic,
    sources_changed: Arc<Notify>,
}

impl Keeper {
    async fn run(self) {
        let Dispatcher { shared, topology, .. } = &*self.hub.dispatcher;
        let mut attempts = Attempts::default();
        loop {
            let changed = Box::pin(topology.changed());
            let mut news = select(changed, Box::pin(self.sources_changed.notified()));
            let error = match unless(&mut news, Box::pin(self.subscribe())).await {
                None => continue,
                Some(Ok(())) => {
                    attempts = Attempts::default();
                    news.await;
                    continue;
                }
                Some(Err(error)) => error,
            };
            let failure = Failure::of_error(&error);
            let action = decide(topology.rules(), Class::Ongoing, attempts, failure, FOREVER);
            attempts.record(&[failure]);
            self.update(|audience| {
                // A newcomer has a deadline of its own.
                if failure != Failure::TimedOut {
                    audience.refuse_newcomers(&error);
                }
                if action.pause().is_none() && !audience.is_empty() {
                    tracing::warn!(code = error.code(), "cannot subscribe again");
                    audience.dismiss();
                }
                audience.last_error = Some(error);
            });
            let Some(pause) = action.pause() else { return };
            shared.env.back_off(pause).await;
        }
    }

    /// Subscribes on each node that should have the topic and has not confirmed it.
    async fn subscribe(&self) -> Result<()> {
        let dispatcher = &self.hub.dispatcher;
        let deadline = dispatcher.shared.env.deadline(dispatcher.shared.settings.timeout);
        dispatcher.discovered(deadline).await?;
        let wanted = self.nodes(self.update(|audience| audience.lead()).flatten())?;
        let missing = self.update(|audience| audience.place(wanted)).unwrap_or_default();
        let request = self.topic.subscribe();
        let sink = |node: &Arc<Node>| -> Arc<dyn Sink> {
            Arc::new(Ear {
                hub: Arc::downgrade(&self.hub),
                node: Arc::downgrade(node),
                id: node.id,
            })
        };
        let subscribe = |node| dispatcher.subscribe(&request, node, &sink, deadline);
        if try_join_all(Vec::from_iter(missing.into_iter().map(subscribe))).await?.contains(&true) {
            self.update(|audience| audience.has_own_confirmation = true);
        }
        Ok(())
    }

    /// Where the topic should be heard. `lead` stays first for as long as it can.
    fn nodes(&self, lead: Option<NodeId>) -> Result<Vec<Arc<Node>>> {
        let topology = &self.hub.dispatcher.topology;
        if self.topic.kind == Kind::Shard {
            return Ok(vec![topology.locate(Some(Slot::of(&self.topic.name)), None)?]);
        }
        // A replica repeats its primary's keyspace events, so the two must never both count.
        let mut nodes = topology.confirmed_primaries();
        let find = |id| nodes.iter().find(|it| Some(it.id) == id && it.health() != Health::Lost);
        let usual = topology.locate(None, None)?;
        let lead = find(lead)
            .or(find(Some(usual.id)))
            .or(nodes.iter().find(|it| it.health() == Health::Sound));
        let lead = lead.or(nodes.first()).cloned().unwrap_or(usual);
        let is_everywhere = self.topic.may_hear_events();
        if is_everywhere {
            topology.require_all_nodes()?;
        }
        nodes.retain(|node| is_everywhere && node.id != lead.id);
        nodes.insert(0, lead);
        Ok(nodes)
    }

    /// A later audience of the same topic has a task of its own.
    fn update<T>(&self, change: impl FnOnce(&mut Audience) -> T) -> Option<T> {
        self.hub.update(self.topic.kind, &self.topic.name, |audience| {
            Arc::ptr_eq(&audience.sources_changed, &self.sources_changed).then(|| change(audience))
        })?
    }
}

/// The sink of one node's subscriber connection.
struct Ear {
    hub: Weak<Hub>,
    node: Weak<Node>,
    id: NodeId,
}

impl Sink for Ear {
    fn handle_push(&self, push: Frame<'_>) {
        let Some(hub) = self.hub.upgrade() else { return };
        let mut parts = push.elements().into_iter().flatten().map(Frame::as_bytes);
        let [what, name, second, third] =
            [(); 4].map(|()| parts.next().flatten().unwrap_or_default());
        match what {
            b"message" => self.deliver(&hub, Kind::Channel, name, None, second),
            b"smessage" => self.deliver(&hub, Kind::Shard, name, None, second),
            b"pmessage" => self.deliver(&hub, Kind::Pattern, name, Some(second), third),
            b"subscribe" => self.confirm(&hub, Kind::Channel, name),
            b"ssubscribe" => self.confirm(&hub, Kind::Shard, name),
            b"psubscribe" => self.confirm(&hub, Kind::Pattern, name),
            b"unsubscribe" => self.end(&hub, Kind::Channel, name),
            b"sunsubscribe" => self.end(&hub, Kind::Shard, name),
            b"punsubscribe" => self.end(&hub, Kind::Pattern, name),
            _ => {}
        }
    }

    fn handle_link_lost(&self) {
        let Some(hub) = self.hub.upgrade() else { return };
        for (audience, _) in lock(&hub.topics).iter_mut().flatten().flat_map(Topics::values_mut) {
            audience.handle_lost(self.id);
        }
    }
}

impl Ear {
    fn deliver(&self, hub: &Hub, kind: Kind, name: &[u8], matched: Option<&[u8]>, payload: &[u8]) {
        let topics = lock(&hub.topics);
        let found = topics.as_ref().and_then(|topics| topics[kind as usize].get_key_value(name));
        let Some((name, (audience, _))) = found else { return };
        audience.deliver(self.id, matched.unwrap_or(name), || Message {
            channel: matched.map_or_else(|| name.clone(), Bytes::copy_from_slice),
            pattern: matched.map(|_| name.clone()),
            // A copy, so that the size of an inbox is the memory that it holds.
            payload: Bytes::copy_from_slice(payload),
        });
    }

    fn confirm(&self, hub: &Hub, kind: Kind, name: &[u8]) {
        let Some(node) = self.node.upgrade() else { return };
        let mut topics = lock(&hub.topics);
        match topics.as_mut().and_then(|topics| topics[kind as usize].get_mut(name)) {
            Some((audience, _)) => audience.handle_confirmed(&node),
            // Its audience has left meanwhile. The lock keeps this ahead of a new one's request.
            None => {
                node.unsubscribe(&Topic { kind, name: Bytes::copy_from_slice(name) }.unsubscribe())
            }
        }
    }

    /// The client forgets a source before it unsubscribes, so one that ends here was sent away.
    fn end(&self, hub: &Hub, kind: Kind, name: &[u8]) {
        let topology = &hub.dispatcher.topology;
        hub.update(kind, name, |audience| {
            let is_unasked = audience.has_source(self.id) && audience.has_own_confirmation;
            audience.handle_lost(self.id);
            // A cluster's node does that when the slot has moved, and the next request follows it.
            if is_unasked && !topology.is_cluster() {
                audience.dismiss();
            }
        });
    }
}

/// The error of a caller whose deadline has passed before its topic was confirmed.
pub(super) fn timed_out(cause: Option<Error>) -> Error {
    match cause {
        Some(cause) if cause.kind() == ErrorKind::Timeout => cause,
        Some(cause) => Error::caused(ErrorKind::Timeout, "timed out", cause),
        None => Error::new(ErrorKind::Timeout, "timed out"),
    }
}
