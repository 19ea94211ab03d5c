//! One attempt: some requests in one piece, on the kind of connection that they need.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_util::future::{Either, select};
use resp_codec::{Frame, OwnedFrame};

use super::{Dispatcher, blocked, spread};
use crate::connection::{Connection, Lease, Sink, Transfer};
use crate::error::{Error, ErrorKind, Result};
use crate::recovery::Failure;
use crate::request::Request;
use crate::request::encoded::{Encoded, Joiner};
use crate::session::{Replies, Session, Terms, field};
use crate::sync::lock;
use crate::topology::Node;

/// What `FUNCTION DUMP` gives for no libraries: the RDB version of Redis 7.0, and a checksum.
const NO_FUNCTIONS: &[u8] = b"\x0a\x00\x5d\x9b\x5c\x40\x0f\x7f\xa2\xda";

/// Which of a node's connections carries the requests.
#[derive(Clone, Copy)]
pub(super) enum Lane<'a> {
    /// The shared one, or a leased one if a command blocks.
    Shared,
    /// As `Shared`, on a node that the caller has chosen, so its word is final.
    Chosen,
    /// A new link for a large string, which is left here for the caller.
    Transfer(&'a Mutex<Option<Transfer>>),
    /// A leased one, which the caller then keeps.
    Watch,
    /// That leased one.
    Pinned(&'a Lease),
    /// With what makes its sink, should it be new.
    Subscriber(&'a (dyn Fn(&Arc<Node>) -> Arc<dyn Sink> + Sync)),
}

/// Which server has answered.
#[derive(Clone)]
pub(super) struct Origin {
    pub(super) node: Arc<Node>,
    /// The links that its shared connection had lost before the attempt.
    links_lost: u64,
}

impl Origin {
    fn of(node: Arc<Node>) -> Self {
        Self { links_lost: node.commands.inspect(Session::links_lost), node }
    }

    /// Whether the same link has carried everything from this attempt to the end of a later one.
    pub(super) fn has_lasted_through(&self, later: &Self) -> bool {
        self.node.id == later.node.id
            && self.links_lost == self.node.commands.inspect(Session::links_lost)
    }
}

/// How an attempt has ended.
pub(super) struct Sent {
    pub(super) origin: Option<Origin>,
    pub(super) replies: Result<Replies>,
    pub(super) lease: Option<Lease>,
}

impl Sent {
    pub(super) fn new(node: Option<Arc<Node>>, replies: Result<Replies>) -> Self {
        Self { origin: node.map(Origin::of), replies, lease: None }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Exchange<'a> {
    pub(super) dispatcher: &'a Dispatcher,
    pub(super) lane: Lane<'a>,
    pub(super) requests: &'a [&'a Request],
    /// Whether they stand within `MULTI`, where no command blocks.
    pub(super) is_atomic: bool,
    pub(super) is_first: bool,
    pub(super) deadline: Instant,
}

impl Exchange<'_> {
    pub(super) async fn run(self, node: Arc<Node>) -> Sent {
        let (origin, mut lease) = (Origin::of(node), None);
        let node = &origin.node;
        let blocks = !self.is_atomic && self.requests.iter().any(|request| request.blocks());
        let is_spread = self.dispatcher.topology.is_cluster() && matches!(self.lane, Lane::Shared);
        for request in self.requests.iter().filter(|it| !is_spread || spread::stays_whole(it)) {
            request.note_node(node.address());
        }
        // A connection of its own would wait to find out what the shared one knows already.
        if self.dispatcher.shared.settings.fails_fast
            && let Some(outage) = node.commands.inspect(Session::outage)
        {
            return Sent { origin: Some(origin), replies: Err(outage), lease };
        }
        let replies = match self.lane {
            Lane::Shared | Lane::Chosen if !blocks => self.send(&node.commands, Vec::new()).await,
            Lane::Pinned(lease) if !blocks => self.send(lease, Vec::new()).await,
            Lane::Transfer(kept) => Box::pin(self.transfer(node, kept)).await,
            Lane::Shared | Lane::Chosen => Box::pin(self.lease_and_block(node)).await,
            Lane::Pinned(lease) => Box::pin(self.block(node, lease)).await,
            Lane::Watch => Box::pin(self.watch(node, &mut lease)).await,
            Lane::Subscriber(sink) => match node.subscriber(|| sink(node)) {
                Ok(connection) => Box::pin(self.send(&connection, Vec::new())).await,
                Err(error) => Err(error),
            },
        };
        Sent { origin: Some(origin), replies, lease }
    }

    async fn transfer(self, node: &Node, kept: &Mutex<Option<Transfer>>) -> Result<Replies> {
        let begin = async {
            let mut transfer = node.transfer(self.deadline).await?;
            let replies = transfer.exchange(self.requests).await?;
            *lock(kept) = Some(transfer);
            Ok(replies)
        };
        let begun = self.dispatcher.shared.env.until(self.deadline, begin).await;
        begun.unwrap_or_else(|| Err(Error::new(ErrorKind::Timeout, "timed out")))
    }

    async fn lease_and_block(self, node: &Node) -> Result<Replies> {
        let lease = node.blocking.lease(self.deadline).await?;
        self.block(node, &lease).await
    }

    async fn block(self, node: &Node, lease: &Lease) -> Result<Replies> {
        // `WAIT` concerns its own connection's writes, up to where its last one has left the
        // replication stream. Restoring no functions is a write that changes nothing and needs no
        // key. Before Redis 7.0, which lacks it, any command serves.
        let mut prelude = Vec::new();
        if self.requests.iter().any(|request| request.awaits_replication()) {
            prelude =
                vec![Request::of("HELLO"), Request::of(("FUNCTION", "RESTORE", NO_FUNCTIONS))];
        }
        let count = prelude.len();
        let sending = std::pin::pin!(self.send(lease, prelude));
        let watching = std::pin::pin!(blocked::until_dead(&self.dispatcher.shared, node, lease));
        let mut replies = match select(sending, watching).await {
            Either::Left((replies, _)) => replies?,
            Either::Right((error, sending)) => {
                lease.update(|session| session.abort(&error));
                sending.await?
            }
        };
        if let [Ok(hello), Ok(restore)] = &Vec::from_iter(replies.drain(..count))[..] {
            self.check_waits(hello, restore, &mut replies);
        }
        Ok(replies)
    }

    /// Fails each `WAIT` that has covered no write, since its count would be too hopeful.
    fn check_waits(self, hello: &OwnedFrame, restore: &OwnedFrame, replies: &mut Replies) {
        let Some(text) = restore.frame().as_error() else { return };
        let version = field(hello.frame(), "version").and_then(Frame::as_str);
        if version.is_some_and(|version| version.starts_with("6.")) {
            return;
        }
        let is_write = |it: &Request| !it.is_read_only() && it.keys().next().is_some();
        let before_any_write =
            self.requests.iter().zip(replies).take_while(|(it, _)| !is_write(it));
        for (_, reply) in before_any_write.filter(|(request, _)| request.awaits_replication()) {
            *reply = match Failure::of_refusal(text) {
                Failure::Passing | Failure::WrongRole => Ok(restore.clone()),
                _ => Err(Error::server(text).with_hint(
                    "by itself it needs FUNCTION RESTORE; in a pipeline behind a write it does not",
                )),
            };
        }
    }

    async fn watch(self, node: &Node, kept: &mut Option<Lease>) -> Result<Replies> {
        let lease = kept.insert(node.watching.lease(self.deadline).await?);
        let mut replies = self.send(lease, vec![Request::of("UNWATCH")]).await?;
        if let Some(text) = replies.remove(0)?.frame().as_error() {
            lease.discard_after_use();
            if Failure::of_refusal(text) == Failure::Final {
                self.dispatcher.shared.do_without("UNWATCH");
            }
        }
        Ok(replies)
    }

    /// The replies to `prelude` come first.
    async fn send(self, connection: &Connection, prelude: Vec<Request>) -> Result<Replies> {
        let terms = Terms {
            replies: prelude.len() + self.requests.len(),
            deadline: self.deadline,
            // Only once, since it may be this very command that keeps the server silent.
            may_leave_link: self.is_first && self.requests.iter().all(|it| it.is_repeatable()),
        };
        match (&prelude[..], self.requests) {
            (_, []) => Ok(Vec::new()),
            ([], [request]) => connection.send(request.encoded(), terms).await,
            _ => connection.send(join(&prelude, self.requests), terms).await,
        }
    }
}

/// The requests in one piece. The first call of each script carries its source, since a server
/// that lacked it would run the later commands first.
fn join(prelude: &[Request], requests: &[&Request]) -> Encoded<'static> {
    let (mut scripts, mut joiner) = (BTreeSet::new(), Joiner::for_requests(requests));
    prelude.iter().for_each(|request| joiner.push(request));
    for &request in requests {
        let is_first_call =
            request.script_source().is_some_and(|source| scripts.insert(source.as_bytes()));
        match is_first_call.then(|| request.with_source()).flatten() {
            Some(with_source) => joiner.push(&with_source),
            None => joiner.push(request),
        }
    }
    joiner.finish()
}
