//! Gets requests to their servers and their replies back, through retries and redirections.
//!
//! A command first takes [`Dispatcher::submit`], which allocates nothing. If that declines, or the
//! attempt ends in any error, the one loop in `delivery` takes over.
//!
//! | File | Job |
//! | --- | --- |
//! | `delivery`, `part` | the loop: send, ask `recovery`, act |
//! | `order` | which parts of a batch may be sent again without changing its order |
//! | `exchange`, `blocked` | one attempt on one node, and watching over one that blocks |
//! | `spread`, `scan` | commands that concern several nodes of a cluster |
//! | `pinned`, `transfer` | the connection of a `watch`, and that of a large string |

mod blocked;
mod delivery;
mod exchange;
mod order;
mod part;
mod pinned;
mod scan;
mod spread;
mod transfer;

use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Instant;
use std::{fmt, slice};

use resp_codec::{OwnedFrame, Value};

use self::delivery::Delivery;
use self::exchange::{Exchange, Lane, Sent};
use self::part::{Home, Part};
pub(crate) use self::pinned::{Pinned, Restart};
use self::scan::Cursors;
pub(crate) use self::scan::Walk;
use crate::address::Address;
use crate::connection::{Sink, Ticket};
use crate::environment::Task;
use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::request::Request;
use crate::session::{Replies, Terms};
use crate::shared::Shared;
use crate::sync::lock;
use crate::topology::{Node, Slot, Span, Starting, Topology};

pub(crate) struct Dispatcher {
    pub(crate) shared: Arc<Shared>,
    pub(crate) topology: Arc<Topology>,
    keeper: Mutex<Option<Task>>,
    cursors: Mutex<Option<Cursors>>,
}

/// How the attempt by [`Dispatcher::submit`] ended.
pub(crate) struct FirstAttempt {
    pub(crate) to: Address,
    pub(crate) reply: Result<OwnedFrame>,
}

impl Dispatcher {
    pub(crate) fn new(shared: Arc<Shared>, topology: Starting) -> Self {
        let (topology, keeper) = topology.start();
        Self { shared, topology, keeper: Mutex::new(keeper), cursors: Mutex::default() }
    }

    /// Queues the request on a shared connection, if that is all it needs.
    #[inline]
    pub(crate) fn submit(
        &self,
        request: &Request,
        deadline: Instant,
        waker: &Waker,
    ) -> Option<Ticket> {
        if request.blocks() {
            return None;
        }
        let slot = match self.topology.is_cluster().then(|| Span::of(request)) {
            None => None,
            Some(Span::One(slot)) if spread::stays_whole(request) => Some(slot),
            Some(_) => return None,
        };
        let turn = self.topology.replica_turn(|| request.suits_replica());
        let terms = Terms { replies: 1, deadline, may_leave_link: request.is_repeatable() };
        let submit = |node: &Arc<Node>| node.commands.submit(request.encoded(), terms, waker).ok();
        self.topology.with_node(slot, turn, submit)?
    }

    /// Gets the request's final reply.
    pub(crate) async fn send(
        &self,
        request: &Request,
        deadline: Instant,
        first: Option<FirstAttempt>,
    ) -> Result<OwnedFrame> {
        let requests = slice::from_ref(request);
        let Some(FirstAttempt { to, reply }) = first else {
            return only(self.send_all(requests, false, deadline).await?);
        };
        let node = self.topology.member(&to);
        let part = Part::new(requests, self.home_of(requests)?);
        let mut delivery = Delivery::new(self, Lane::Shared, deadline, vec![part]);
        delivery.resume(Sent::new(node, reply.map(|reply| vec![Ok(reply)]))).await;
        only(delivery.into_replies())
    }

    /// Gets one reply for each request. If `atomic`, the first is `MULTI` and the last `EXEC`.
    pub(crate) async fn send_all(
        &self,
        requests: &[Request],
        atomic: bool,
        deadline: Instant,
    ) -> Result<Replies> {
        self.discovered(deadline).await?;
        if self.topology.is_cluster() && !atomic {
            return Box::pin(self.spread(requests, deadline)).await;
        }
        let home = self.home_of(requests)?;
        let turn = self.topology.replica_turn(|| requests.iter().all(Request::suits_replica));
        let sent = match self.topology.locate(home.slot(), turn) {
            Ok(node) => {
                let exchange = Exchange {
                    dispatcher: self,
                    lane: Lane::Shared,
                    requests: &Vec::from_iter(requests),
                    is_atomic: atomic,
                    is_first: true,
                    deadline,
                };
                exchange.run(node).await
            }
            Err(error) => Sent::new(None, Err(error)),
        };
        let is_success =
            |it: &Result<OwnedFrame>| it.as_ref().is_ok_and(|it| it.frame().as_error().is_none());
        // An error within the reply to `EXEC` may still teach something.
        if !atomic && sent.replies.as_ref().is_ok_and(|replies| replies.iter().all(is_success)) {
            return sent.replies;
        }
        let size = if atomic { requests.len() } else { 1 };
        let parts = requests.chunks(size).map(|part| Part::new(part, home.clone())).collect();
        let mut delivery = Delivery::new(self, Lane::Shared, deadline, parts);
        delivery.resume(sent).await;
        unless_all_failed(delivery.into_replies())
    }

    /// As [`Self::send_all`], to the node at `address` alone.
    pub(crate) async fn send_to(
        &self,
        address: &Address,
        requests: &[Request],
        deadline: Instant,
    ) -> Result<Replies> {
        self.discovered(deadline).await?;
        let gone = || Error::new(ErrorKind::Connection, format_args!("{address} has left"));
        let node = self.topology.member(address).ok_or_else(gone)?;
        let parts = requests.chunks(1).map(|it| Part::new(it, Home::Node(node.clone()))).collect();
        let mut delivery = Delivery::new(self, Lane::Chosen, deadline, parts);
        delivery.run().await;
        let replies = Some(delivery.into_replies()).filter(|it| it.len() == requests.len());
        unless_all_failed(replies.ok_or_else(|| gone().with_outcome(Outcome::Unknown))?)
    }

    /// Queues a sealed request for its key's primary, once, for a caller who cannot wait.
    pub(crate) fn post(&self, request: &Request) {
        let with_source = request.with_source();
        if let Some(node) = self.topology.primary(request.keys().next().map(Slot::of)) {
            node.commands.update(|session| session.post(with_source.as_ref().unwrap_or(request)));
        }
    }

    /// Sends a `SUBSCRIBE` or its like to `node`, or to where that redirects it. Says whether it
    /// did, which it does not if the node has left.
    pub(crate) async fn subscribe(
        &self,
        request: &Request,
        node: Arc<Node>,
        sink: &(dyn Fn(&Arc<Node>) -> Arc<dyn Sink> + Sync),
        deadline: Instant,
    ) -> Result<bool> {
        let part = Part::new(slice::from_ref(request), Home::Node(node));
        let mut delivery = Delivery::new(self, Lane::Subscriber(sink), deadline, vec![part]);
        delivery.run().await;
        let reply = delivery.into_replies().pop().map(success).transpose()?;
        match reply {
            Some(reply) if reply.frame().elements().is_none() => {
                Err(Error::new(ErrorKind::Protocol, "the reply is no confirmation")
                    .with_outcome(Outcome::Unknown))
            }
            reply => Ok(reply.is_some()),
        }
    }

    /// Waits until some primary is known.
    pub(crate) async fn discovered(&self, deadline: Instant) -> Result<()> {
        self.shared.env.tasks.follow_caller();
        if self.topology.primary(None).is_none() {
            Box::pin(self.topology.discovered(deadline)).await?;
        }
        Ok(())
    }

    /// Where requests belong that must run on one node.
    fn home_of(&self, requests: &[Request]) -> Result<Home> {
        let span = if self.topology.is_cluster() { Span::None.with(requests) } else { Span::None };
        span.single().map(Home::Slot)
    }

    pub(crate) async fn close(&self) {
        self.shared.env.tasks.follow_caller();
        self.topology.close().await;
        let _keeper = lock(&self.keeper).take();
    }
}

impl Drop for Dispatcher {
    fn drop(&mut self) {
        self.shared.state_changes.notify_waiters();
    }
}

impl fmt::Debug for Dispatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.topology.fmt(f)
    }
}

/// The one reply that is due.
pub(crate) fn only(replies: impl IntoIterator<Item = Result<OwnedFrame>>) -> Result<OwnedFrame> {
    let missing = || Error::new(ErrorKind::Protocol, "a reply is missing");
    replies.into_iter().next().ok_or_else(|| missing().with_outcome(Outcome::Unknown))?
}

/// The reply, with the server's refusal as an error.
fn success(reply: Result<OwnedFrame>) -> Result<OwnedFrame> {
    let reply = reply?;
    reply.frame().as_error().map(Error::server).map_or(Ok(reply), Err)
}

/// A batch that got no reply at all fails as a whole.
fn unless_all_failed(replies: Replies) -> Result<Replies> {
    let failed = |reply: &Result<_>| reply.as_ref().is_err_and(|it| it.outcome() != Outcome::Ran);
    match replies.first() {
        Some(Err(error)) if replies.iter().all(failed) => {
            Err(error.clone().with_outcome(outcome_of_all(&replies)))
        }
        _ => Ok(replies),
    }
}

/// Makes the error of one command that of its whole batch, with the replies of what did run.
pub(crate) fn failed_as_a_whole(error: Error, replies: &[Result<OwnedFrame>]) -> Error {
    let error = error.with_outcome(outcome_of_all(replies));
    if replies.iter().flatten().all(|reply| reply.frame().as_error().is_some()) {
        return error;
    }
    let values = replies.iter().map(|reply| match reply {
        Ok(reply) => reply.to_value(),
        Err(error) => Value::error(error.message()),
    });
    error.with_reply(values.collect())
}

/// What became of a batch as a whole, in which something failed.
fn outcome_of_all(replies: &[Result<OwnedFrame>]) -> Outcome {
    let outcomes = replies.iter().map(|reply| match reply {
        Ok(reply) if reply.frame().as_error().is_some() => Outcome::Refused,
        Ok(_) => Outcome::Ran,
        Err(error) => error.outcome(),
    });
    let gravest_first = [Outcome::Unknown, Outcome::Ran, Outcome::Refused];
    let found = gravest_first.into_iter().find(|&it| outcomes.clone().any(|outcome| outcome == it));
    found.unwrap_or(Outcome::NotSent)
}
