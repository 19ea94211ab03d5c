//! Scripts that go by hash, and the three ways in which a server comes to have their source.
//!
//! A command alone is sent again with the source if the server lacks it. In a batch that would
//! break the order, so a pipeline has `SCRIPT LOAD` ahead of it, and in a transaction each
//! script's first call carries the source. None of this depends on which server gets the request.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, OnceLock};

use resp_codec::OwnedFrame;

use super::Request;
use super::wire::Wire;
use crate::Args;
use crate::connection::Replies;

/// A Lua script for [`eval`](crate::cmd::eval), which calls it by its hash and loads it as needed.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// use resp_client::Script;
///
/// static ADD_TWICE: Script = Script::new("return redis.call('INCRBY', KEYS[1], 2 * ARGV[1])");
///
/// let total: i64 = redis.eval(&ADD_TWICE, "total", 21).await?;
/// assert_eq!(total, 42);
/// # Ok(()) }
/// ```
///
/// A script that is put together at run time is made with `Script::from(String)`.
#[derive(Clone)]
pub struct Script {
    /// Empty if `source` was set from the start.
    literal: &'static str,
    source: OnceLock<Arc<Source>>,
}

pub(crate) struct Source {
    text: Cow<'static, str>,
    sha1: String,
}

impl Script {
    /// Keep it in a `static`, so that it is hashed once.
    pub const fn new(source: &'static str) -> Self {
        Self { literal: source, source: OnceLock::new() }
    }

    /// The Lua text.
    pub fn source(&self) -> &str {
        &self.hashed().text
    }

    /// The name by which servers know it, in hexadecimal.
    pub fn sha1(&self) -> &str {
        &self.hashed().sha1
    }

    fn hashed(&self) -> &Arc<Source> {
        self.source.get_or_init(|| Source::new(self.literal.into()))
    }
}

impl From<String> for Script {
    fn from(source: String) -> Self {
        Self { literal: "", source: Source::new(source.into()).into() }
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Script").field(&self.sha1()).finish()
    }
}

impl Source {
    fn new(text: Cow<'static, str>) -> Arc<Self> {
        let sha1 = sha1_smol::Sha1::from(text.as_bytes()).digest().to_string();
        Arc::new(Self { text, sha1 })
    }
}

/// A script's hash as an argument. The request keeps the source.
pub(crate) struct ByHash<'a>(pub(crate) &'a Script);

impl Args for ByHash<'_> {
    fn write_args(self, request: &mut Request) {
        request.set_script(Some(self.0.hashed().clone()));
        self.0.sha1().write_args(request);
    }
}

/// What to send in place of a request whose script the server did not have.
pub(crate) fn second_attempt(request: &Request, reply: &OwnedFrame) -> Option<Request> {
    request.script().filter(|_| is_unknown_script(reply)).map(|script| with_source(request, script))
}

/// Lets the first call of each script in a transaction carry the source. Unlike a load ahead of
/// `MULTI`, that leaves no moment for another client's `SCRIPT FLUSH`.
pub(crate) fn embed(requests: &mut [Request]) {
    let mut seen = HashSet::new();
    for request in requests {
        let Some(script) = request.script() else { continue };
        if seen.insert(script.sha1.clone()) {
            *request = with_source(request, script);
        }
        request.set_script(None);
    }
}

fn with_source(request: &Request, script: &Source) -> Request {
    let name = if request.read_only { "EVAL_RO" } else { "EVAL" };
    let mut request = request.with_start(name, &script.text);
    request.set_script(None);
    request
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
        let scripts = requests.filter_map(Request::script).filter(|it| seen.insert(&it.sha1));
        Self(scripts.map(|script| Request::of(("SCRIPT", "LOAD", &script.text))).collect())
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
