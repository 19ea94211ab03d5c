//! Scripts that go by hash.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use super::Request;
use super::args::Args;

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
    pub(super) text: Cow<'static, str>,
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
