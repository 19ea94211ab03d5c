//! What is sent, redirected and retried as a unit: one command, or all from `MULTI` to `EXEC`.

use std::slice;
use std::sync::Arc;

use resp_codec::OwnedFrame;
use smallvec::SmallVec;

use super::exchange::Origin;
use crate::error::{Error, Outcome, Result};
use crate::recovery::{Failure, Redirect};
use crate::request::Request;
use crate::topology::{Node, Slot};

/// Where a part belongs.
#[derive(Clone)]
pub(super) enum Home {
    /// With this slot's primary, whichever that is by then. For no slot, with any primary.
    Slot(Option<Slot>),
    /// With this very node. If that leaves, the part ends without a reply.
    Node(Arc<Node>),
}

impl Home {
    pub(super) fn slot(&self) -> Option<Slot> {
        if let Self::Slot(slot) = self { *slot } else { None }
    }
}

/// Where a part goes next, if not home.
#[derive(Clone)]
pub(super) struct Hop {
    pub(super) node: Arc<Node>,
    /// Whether it goes behind `ASKING`, to the node that its slot is moving to.
    pub(super) is_asking: bool,
}

pub(super) struct Part<'a> {
    original: &'a [Request],
    /// What is sent in place of a lone command: its script's source, or what is left of its wait.
    pub(super) rewritten: Option<Box<Request>>,
    pub(super) home: Home,
    pub(super) hop: Option<Hop>,
    /// Its place in its batch.
    pub(super) position: usize,
    pub(super) is_pending: bool,
    /// Whether the latest attempt may have run, and whether any has.
    pub(super) has_just_run: bool,
    may_have_run: bool,
    /// The latest attempt's.
    pub(super) replies: SmallVec<[Result<OwnedFrame>; 1]>,
    pub(super) origin: Option<Origin>,
}

impl<'a> Part<'a> {
    pub(super) fn new(requests: &'a [Request], home: Home) -> Self {
        Self {
            original: requests,
            rewritten: None,
            home,
            hop: None,
            position: 0,
            is_pending: true,
            has_just_run: false,
            may_have_run: false,
            replies: SmallVec::new(),
            origin: None,
        }
    }

    pub(super) fn original(&self) -> &'a [Request] {
        self.original
    }

    pub(super) fn requests(&self) -> &[Request] {
        self.rewritten.as_deref().map_or(self.original, slice::from_ref)
    }

    pub(super) fn is_transaction(&self) -> bool {
        self.original.len() > 1
    }

    pub(super) fn is_asking(&self) -> bool {
        self.hop.as_ref().is_some_and(|hop| hop.is_asking)
    }

    /// The way that the latest attempt took.
    pub(super) fn last_hop(&self) -> Option<Hop> {
        Some(Hop { node: self.origin.as_ref()?.node.clone(), is_asking: self.is_asking() })
    }

    /// Takes the replies of an attempt, and says how it has failed if it has.
    pub(super) fn record(
        &mut self,
        replies: impl Iterator<Item = Result<OwnedFrame>>,
        is_cluster: bool,
    ) -> Option<Failure> {
        self.replies = replies.take(self.original.len()).collect();
        let failure = match self.failure() {
            Some(Failure::Redirect) if !is_cluster || !self.is_redirect_plausible() => {
                Some(Failure::Final)
            }
            failure => failure,
        };
        self.has_just_run = match (failure, self.replies.last()) {
            (_, Some(Err(error))) => error.outcome() != Outcome::NotSent,
            (failure, _) => matches!(failure, None | Some(Failure::Final)),
        };
        if self.may_have_run {
            self.admit_earlier_run(failure);
        }
        self.may_have_run |= self.has_just_run;
        failure
    }

    /// An attempt that was refused or not sent must not hide that an earlier one may have run.
    fn admit_earlier_run(&mut self, failure: Option<Failure>) {
        let has_written = failure.is_some() && !self.original.iter().all(Request::is_read_only);
        self.has_just_run |= has_written;
        for reply in self.replies.iter_mut().filter(|_| has_written) {
            let error = match &*reply {
                Ok(reply) => reply.frame().as_error().map(Error::server),
                Err(error) => Some(error.clone()),
            };
            if let Some(error) = error {
                *reply = Err(error.with_outcome(Outcome::Unknown));
            }
        }
    }

    fn failure(&self) -> Option<Failure> {
        let of_reply = |(request, reply): (&Request, &Result<OwnedFrame>)| match reply {
            Ok(reply) => Some(Failure::of_reply(request, reply.frame().as_error()?)),
            Err(error) => Some(Failure::of_error(error)),
        };
        let mut failures = self.requests().iter().zip(&self.replies).map(of_reply);
        let last = failures.next_back()??;
        match &self.replies[..] {
            [_] | [.., Err(_)] => Some(last),
            // Without MULTI, the commands ran one by one.
            [multi, ..] if error_text(multi).is_some() => {
                let is_refused = |it| !matches!(it, None | Some(Failure::Final));
                let first = failures.next()?;
                if failures.all(is_refused) { first } else { Some(Failure::Final) }
            }
            _ => self.refusal().map(Failure::of_refusal),
        }
    }

    /// The first error that the server gave.
    fn refusal(&self) -> Option<&[u8]> {
        self.replies.iter().find_map(error_text)
    }

    pub(super) fn redirect(&self) -> Option<Redirect<'_>> {
        Redirect::parse(self.refusal()?)
    }

    /// A script may return any error, but a server redirects it only for the slot of its keys.
    fn is_redirect_plausible(&self) -> bool {
        let ([request], Some(redirect)) = (self.original, self.redirect()) else { return true };
        let slot = request.keys().next().map(|key| Slot::of(key).number());
        !request.runs_script() || slot == Some(redirect.slot.into())
    }

    /// Whether a script within this transaction was refused a write, since the server is a replica.
    pub(super) fn has_met_replica_within(&self) -> bool {
        let (Some(Ok(exec)), [_multi, queued @ ..]) = (self.replies.last(), self.original) else {
            return false;
        };
        queued.iter().zip(exec.frame().elements().into_iter().flatten()).any(|(request, reply)| {
            reply.as_error().is_some_and(|it| Failure::of_reply(request, it) == Failure::WrongRole)
        })
    }
}

fn error_text(reply: &Result<OwnedFrame>) -> Option<&[u8]> {
    reply.as_ref().ok()?.frame().as_error()
}
