//! Scripts that go by hash, and the three ways in which a server comes to have their source.
//!
//! A command alone is sent again with the source if the server lacks it. In a batch that would
//! break the order, so a pipeline has `SCRIPT LOAD` ahead of it, and in a transaction each
//! script's first call carries the source. None of this depends on which server gets the request.

use std::collections::HashSet;

use resp_codec::OwnedFrame;

use crate::connection::Replies;
use crate::request::Request;
use crate::request::wire::Wire;

/// What to send in place of a request whose script the server did not have.
pub(crate) fn second_attempt(request: &Request, reply: &OwnedFrame) -> Option<Request> {
    is_unknown_script(reply).then(|| request.with_source())?
}

/// Lets the first call of each script in a transaction carry the source. Unlike a load ahead of
/// `MULTI`, that leaves no moment for another client's `SCRIPT FLUSH`.
pub(crate) fn embed(requests: &mut [Request]) {
    let mut seen = HashSet::new();
    for request in requests {
        let Some(source) = request.script_source() else { continue };
        if seen.insert(source.to_owned())
            && let Some(with_source) = request.with_source()
        {
            *request = with_source;
        }
        request.set_script(None);
    }
}

/// More than the code is compared, since a script that has run may return that code itself.
fn is_unknown_script(reply: &OwnedFrame) -> bool {
    reply.frame().as_error().is_some_and(|text| text.starts_with(b"NOSCRIPT No matching script"))
}

/// The `SCRIPT LOAD`s that go ahead of a pipeline: one for each script in it.
pub(crate) struct Loads(Vec<Request>);

impl Loads {
    pub(crate) fn for_batch<'a>(requests: impl Iterator<Item = &'a Request>) -> Self {
        let mut seen = HashSet::new();
        let scripts = requests.filter_map(Request::script_source).filter(|it| seen.insert(*it));
        Self(scripts.map(|script| Request::of(("SCRIPT", "LOAD", script))).collect())
    }

    /// The loads and the requests in one piece, and their number.
    pub(crate) fn join<'a: 'b, 'b>(
        &'b self,
        requests: impl Iterator<Item = &'a Request> + Clone,
    ) -> (Wire, usize) {
        let wires = requests.map(|request| -> &'b Wire { request.wire() });
        Wire::join(self.0.iter().map(Request::wire).chain(wires))
    }

    /// Takes the loads' replies away. Where one failed, its error explains more than `NOSCRIPT`.
    pub(crate) fn strip(&self, mut replies: Replies) -> Replies {
        let failure =
            replies.drain(..self.0.len()).flatten().find(|it| it.frame().as_error().is_some());
        if let Some(failure) = failure {
            let unknown = replies.iter_mut().flatten().filter(|reply| is_unknown_script(reply));
            unknown.for_each(|reply| *reply = failure.clone());
        }
        replies
    }
}
