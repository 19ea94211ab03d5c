//! Who listens to one topic, and whether the servers have confirmed it.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::{Notify, oneshot};

use super::inbox::{Gap, Inbox, InboxId, Message};
use super::topic::{Topic, is_event};
use crate::error::{Error, Result};
use crate::topology::{Node, NodeId};

pub(super) type Confirm = oneshot::Sender<Result<()>>;

pub(super) struct Audience {
    topic: Topic,
    listeners: BTreeMap<InboxId, Listener>,
    /// The nodes that it should be heard on. Messages that every node gets count only from the first.
    wanted: Vec<NodeId>,
    /// The nodes that have confirmed it on their present links.
    sources: Vec<Arc<Node>>,
    is_in_force: bool,
    /// Whether a request for this audience has been confirmed, and not just one for an earlier one.
    pub(super) has_own_confirmation: bool,
    /// Why the last attempt to subscribe timed out.
    pub(super) last_error: Option<Error>,
    /// Tells the topic's task that the sources are not the wanted ones.
    pub(super) sources_changed: Arc<Notify>,
}

struct Listener {
    inbox: Arc<Inbox>,
    /// Those who wait for the topic's first confirmation.
    confirms: Vec<Confirm>,
    /// Whether the inbox counts this topic among those that it waits for.
    is_interrupted: bool,
}

impl Listener {
    fn is_new(&self) -> bool {
        !self.confirms.is_empty()
    }

    fn end_interruption(&mut self) {
        if std::mem::take(&mut self.is_interrupted) {
            self.inbox.end_interruption();
        }
    }

    fn confirm(&mut self, result: &Result<()>) {
        // A caller who has left says so itself.
        self.confirms.drain(..).for_each(|confirm| drop(confirm.send(result.clone())));
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.end_interruption();
    }
}

/// Listeners.
impl Audience {
    pub(super) fn new(topic: Topic, sources_changed: Arc<Notify>) -> Self {
        Self {
            topic,
            listeners: BTreeMap::new(),
            wanted: Vec::new(),
            sources: Vec::new(),
            is_in_force: false,
            has_own_confirmation: false,
            last_error: None,
            sources_changed,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.listeners.is_empty()
    }

    pub(super) fn join(&mut self, inbox: &Arc<Inbox>, confirm: Confirm) {
        let new = || Listener { inbox: inbox.clone(), confirms: Vec::new(), is_interrupted: false };
        let listener = self.listeners.entry(inbox.id).or_insert_with(new);
        // One that has the topic already hears of its return by a gap.
        if self.is_in_force || listener.is_interrupted {
            drop(confirm.send(Ok(())));
        } else {
            listener.confirms.push(confirm);
        }
    }

    pub(super) fn leave(&mut self, inbox: &Inbox) {
        self.listeners.remove(&inbox.id);
    }

    /// Sends away those who wait for a first confirmation.
    pub(super) fn refuse_newcomers(&mut self, error: &Error) {
        self.listeners.retain(|_, listener| {
            let was_new = listener.is_new();
            listener.confirm(&Err(error.clone()));
            !was_new
        });
    }

    /// Tells every listener that the server has ended the subscription.
    pub(super) fn dismiss(&mut self) {
        for listener in std::mem::take(&mut self.listeners).values() {
            listener.inbox.report(Gap::Unsubscribed(self.topic.name.clone()));
        }
    }

    pub(super) fn close(&mut self) {
        self.listeners.values().for_each(|listener| listener.inbox.close());
    }

    pub(super) fn deliver(&self, from: NodeId, channel: &[u8], message: impl FnOnce() -> Message) {
        let counts = self.wanted.first() == Some(&from)
            || (is_event(channel) && self.wanted.contains(&from));
        if counts && self.has_source(from) {
            let message = message();
            let listeners = self.listeners.values().filter(|listener| !listener.is_new());
            listeners.for_each(|listener| listener.inbox.deliver(&message));
        }
    }
}

/// Nodes.
impl Audience {
    pub(super) fn lead(&self) -> Option<NodeId> {
        self.wanted.first().copied()
    }

    /// Leaves the nodes that are not among `wanted`, and gives those that are still to be asked.
    pub(super) fn place(&mut self, mut wanted: Vec<Arc<Node>>) -> Vec<Arc<Node>> {
        let lead = self.lead();
        self.wanted = wanted.iter().map(|node| node.id).collect();
        self.sources.retain(|node| {
            let stays = self.wanted.contains(&node.id);
            if !stays {
                node.unsubscribe(&self.topic.unsubscribe());
            }
            stays
        });
        wanted.retain(|node| !self.has_source(node.id));
        if lead != self.lead() || !wanted.is_empty() {
            self.interrupt();
        }
        self.resume_if_complete();
        wanted
    }

    pub(super) fn handle_confirmed(&mut self, node: &Arc<Node>) {
        if !self.has_source(node.id) {
            self.sources.push(node.clone());
        }
        if !self.wanted.contains(&node.id) {
            return self.sources_changed.notify_one();
        }
        // This node's messages may come before the other nodes are back.
        let interrupted = self.listeners.values().filter(|listener| listener.is_interrupted);
        interrupted.for_each(|listener| listener.inbox.owe_gap());
        self.resume_if_complete();
    }

    pub(super) fn handle_lost(&mut self, node: NodeId) {
        if self.has_source(node) {
            self.sources.retain(|source| source.id != node);
            self.interrupt();
            self.sources_changed.notify_one();
        }
    }

    pub(super) fn has_source(&self, node: NodeId) -> bool {
        self.sources.iter().any(|source| source.id == node)
    }

    fn interrupt(&mut self) {
        if std::mem::take(&mut self.is_in_force) {
            for listener in self.listeners.values_mut() {
                listener.is_interrupted = true;
                listener.inbox.begin_interruption();
            }
        }
    }

    fn resume_if_complete(&mut self) {
        if self.is_in_force || !self.wanted.iter().all(|&id| self.has_source(id)) {
            return;
        }
        (self.is_in_force, self.last_error) = (true, None);
        for listener in self.listeners.values_mut() {
            if listener.is_interrupted {
                listener.inbox.owe_gap();
            }
            listener.end_interruption();
            listener.confirm(&Ok(()));
        }
    }
}

impl Drop for Audience {
    fn drop(&mut self) {
        self.sources.iter().for_each(|node| node.unsubscribe(&self.topic.unsubscribe()));
    }
}
