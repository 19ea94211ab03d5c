//! Following a primary, and taking its place.

use super::Offer;
use crate::commands::Error;
use crate::engine::sessions::{Replies, Sessions};
use crate::engine::{ClientKey, Engine, NodeId, Peer};

const DEMOTED: Error = Error::new(
    "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)",
);

/// What a replica knows of its primary.
#[derive(Clone, Debug)]
pub(crate) struct Upstream {
    pub(crate) node: NodeId,
    pub(in crate::engine) host: String,
    pub(in crate::engine) port: u16,
    /// The id of the client that stands for the primary.
    link: Option<u64>,
    contact: Contact,
}

#[derive(Clone, Copy, Debug)]
enum Contact {
    Never,
    Now,
    /// In Unix microseconds.
    Until(i64),
}

impl Upstream {
    pub(crate) fn new(node: NodeId, host: String, port: u16) -> Self {
        Self { node, host, port, link: None, contact: Contact::Never }
    }

    pub(in crate::engine) fn link(&self, sessions: &Sessions) -> Option<ClientKey> {
        sessions.clients.with_id(self.link?)
    }

    /// The same primary, to a new process.
    pub(in crate::engine) fn unlinked(self) -> Self {
        Self::new(self.node, self.host, self.port)
    }
}

impl Engine {
    /// The node that this one replicates.
    pub(crate) fn primary(&self) -> Option<NodeId> {
        self.replication.upstream.as_ref().map(|upstream| upstream.node)
    }

    /// For how many microseconds a replica has not heard from its primary, if it ever has.
    pub(crate) fn silence_of_primary(&self, now: i64) -> Option<i64> {
        match self.replication.upstream.as_ref()?.contact {
            Contact::Never => None,
            Contact::Now => Some(0),
            Contact::Until(time) => Some((now - time).max(0)),
        }
    }

    /// Notes since when the primary has not answered, unless that is known.
    pub(crate) fn miss_primary(&mut self, since: i64) {
        if let Some(Upstream { contact: contact @ Contact::Now, .. }) =
            &mut self.replication.upstream
        {
            *contact = Contact::Until(since);
        }
    }

    /// This server, as its replicas name it.
    pub(crate) fn as_upstream(&self) -> Upstream {
        Upstream::new(self.id, self.config.announced_host(), self.config.port)
    }

    /// Becomes a replica. The deployment then makes the link.
    pub(crate) fn follow(&mut self, upstream: Upstream) {
        self.entered(|engine| {
            engine.pass_on_effects(true);
            engine.drop_replication_links();
            if engine.replication.upstream.replace(upstream).is_none() {
                for key in engine.sessions.clients.keys() {
                    if engine.unblock(key, Some(DEMOTED)) {
                        engine.sessions.close_after_output(key);
                    }
                }
            }
            engine.set_handover(None);
            engine.review_readers();
        });
    }

    /// Becomes a primary, with the data that it has.
    pub(crate) fn promote(&mut self) {
        if self.replication.upstream.is_some() {
            self.entered(Self::drop_replication_links);
            (self.replication.upstream, self.replication.writer.database) = (None, None);
            self.replication.history.branch(self.names.next());
            self.review_readers();
        }
    }

    /// Its own replicas connect anew, and so learn of the change.
    pub(super) fn drop_replication_links(&mut self) {
        self.drop_replicas();
        if let Some(link) =
            self.replication.upstream.as_ref().and_then(|it| it.link(&self.sessions))
        {
            self.sessions.close(link);
        }
    }

    /// Catches up with a primary, and gives the client that stands for it from now on.
    pub(crate) fn attach_primary(&mut self, primary: &Self, offer: Offer) -> ClientKey {
        let missed = match offer {
            Offer::Snapshot { position, database, bytes } => {
                self.load_snapshot(&bytes)
                    .expect("a node loads what another with its settings saves");
                self.entered(Self::settle);
                self.drop_replicas();
                self.replication.history.keep();
                self.replication.history.restart(position);
                self.replication.writer.database = database;
                Vec::new()
            }
            Offer::Backlog { id, bytes } => {
                if id != self.replication.position().id {
                    self.replication.history.branch(id);
                    self.drop_replicas();
                }
                bytes
            }
        };
        let key = self.connect_node(Peer::between(&primary.config, &self.config));
        let client = &mut self.sessions.clients[key];
        (client.is_primary, client.replies) = (true, Replies::Off);
        client.database = self.replication.writer.database.unwrap_or(0);
        self.replication.upstream.iter_mut().for_each(|it| it.link = Some(client.id));
        self.apply_stream(key, &missed);
        key
    }

    /// Runs whole commands from the primary, and passes them on. With none, it is a sign of life.
    pub(crate) fn apply_stream(&mut self, link: ClientKey, bytes: &[u8]) {
        self.replication.upstream.iter_mut().for_each(|it| it.contact = Contact::Now);
        if !bytes.is_empty() {
            self.replication.feed(bytes, &mut self.sessions);
            self.receive(link, bytes);
            self.replication.writer.database = Some(self.sessions.clients[link].database);
        }
    }
}
