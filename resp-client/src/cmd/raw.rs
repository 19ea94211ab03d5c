//! Commands by name.

use std::time::Duration;

use crate::blocking::Blocking;
use crate::command::executor::Routed;
use crate::declare::Key;
use crate::futures::CmdFuture;
use crate::request::Properties;
use crate::{Args, Cmd, Command, Each, FromReply, Result};

/// Starts any command by its name, such as `"LOLWUT"` or `"CONFIG GET"`.
///
/// One of Redis's own commands is treated as its typed form is: it is routed by its keys, repeated
/// if it only reads, and given a connection of its own if it blocks. Only the client-side cache
/// never answers it. Any other command counts as a write, whose keys [`Raw::key`] must mark.
///
/// One that would change the shared connection, such as `SELECT` or `MULTI`, is refused with the
/// name of what to use instead.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// let length: u64 = redis.raw("APPEND").key("log").arg("started").await?;
/// assert_eq!(length, 7);
/// # Ok(()) }
/// ```
pub fn raw<T: FromReply>(name: &str) -> Raw<T> {
    Raw(Cmd::new(Properties::write(), Each(name.split_ascii_whitespace()), |reply| reply.of_raw()))
}

macro_rules! methods {
    ([$($visibility:tt)*]) => {
        /// Starts any command by its name. See [`cmd::raw`](raw()).
        $($visibility)* fn raw<T: FromReply>(&self, name: &str) -> Raw<T, &Self> {
            Raw(raw(name).0.bind(self))
        }
    };
}
pub(super) use methods;

/// It has no declarations, and so no markers.
pub(super) mod names {}

/// The arguments of [`raw()`].
#[must_use = "a command does nothing until it is awaited or run"]
#[derive(Debug)]
pub struct Raw<R, On = ()>(pub(super) Cmd<R, On>);

impl<R, On> Raw<R, On> {
    /// Adds one or more arguments.
    pub fn arg(self, arguments: impl Args) -> Self {
        Self(self.0.option(arguments))
    }

    /// Adds one or more arguments that are keys, by which the command is routed.
    pub fn key(self, keys: impl Args) -> Self {
        self.arg(Key(keys))
    }

    /// Adds arguments only if `condition` holds.
    pub fn when(self, condition: bool, add: impl FnOnce(Self) -> Self) -> Self {
        if condition { add(self) } else { self }
    }

    /// As [`when`](Self::when), for arguments that need a value.
    pub fn when_some<T>(self, value: Option<T>, add: impl FnOnce(Self, T) -> Self) -> Self {
        if let Some(value) = value { add(self, value) } else { self }
    }

    /// Sets the time that it may take, in place of the client's timeout.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self(self.0.timeout(timeout))
    }

    /// Allows sending it again when the connection breaks before its reply.
    pub fn idempotent(self) -> Self {
        Self(self.0.idempotent())
    }

    /// Says that a module's command may block this long, so that it gets a connection of its own.
    pub fn blocking(mut self, wait: Duration) -> Self {
        self.0.request.block_for(wait);
        self
    }

    fn checked(mut self) -> Cmd<R, On> {
        super::table::classify(&mut self.0.request);
        self.0
    }
}

impl<R, H: Blocking> Raw<R, &H> {
    /// Sends it, and blocks until the reply has come.
    ///
    /// # Errors
    ///
    /// If the command fails.
    pub fn run(self) -> Result<R> {
        self.checked().run()
    }
}

impl<R> Command for Raw<R> {
    type Reply = R;

    fn into_cmd(self) -> Cmd<R> {
        self.checked()
    }
}

impl<'a, R, H: Routed> IntoFuture for Raw<R, &'a H> {
    type Output = Result<R>;
    type IntoFuture = CmdFuture<'a, R>;

    fn into_future(self) -> Self::IntoFuture {
        self.checked().into_future()
    }
}
