//! Commands by name, and the guard that keeps them from harming the shared connection.

use std::time::Duration;

use crate::blocking::Blocking;
use crate::command::executor::Routed;
use crate::declare::Key;
use crate::futures::CmdFuture;
use crate::request::Request;
use crate::{Args, Cmd, Command, Each, FromReply, Result};

/// Starts any command by its name, such as `"LOLWUT"` or `"CONFIG GET"`.
///
/// One of Redis's that blocks gets a connection of its own. One that would change the shared
/// connection, such as `SELECT` or `MULTI`, is refused with the name of what to use instead.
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
    Raw(Cmd::write(Each(name.split_ascii_whitespace()), |reply| reply.parse()))
}

crate::__command!(@handles {
    /// Starts any command by its name. See [`cmd::raw`](raw()).
    pub fn raw<T: FromReply>(&self, name: &str) -> Raw<T, &Self> {
        Raw(raw(name).0.bind(self))
    }
});

/// The arguments of [`raw()`].
#[must_use = "a command does nothing until it is awaited or run"]
#[derive(Debug)]
pub struct Raw<R, On = ()>(Cmd<R, On>);

impl<R, On> Raw<R, On> {
    /// Adds one or more arguments.
    pub fn arg(self, arguments: impl Args) -> Self {
        Self(self.0.option(arguments))
    }

    /// Adds one or more arguments that are keys, by which the command is routed.
    pub fn key(self, keys: impl Args) -> Self {
        self.arg(Key(keys))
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
        match inspect(&self.0.request) {
            Hazard::None => {}
            Hazard::Blocks(wait) => self.0.request.block_for(wait),
            Hazard::Refused(reason) => self.0.request.reject(reason),
        }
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

enum Hazard {
    None,
    Blocks(Duration),
    Refused(&'static str),
}

fn inspect(request: &Request) -> Hazard {
    const SECONDS: f64 = 1.0;
    const MILLIS: f64 = 0.001;
    let argument = |index| request.arguments().nth(index);
    let second_is = |names: &[&str]| {
        argument(1)
            .is_some_and(|it| names.iter().any(|name| it.eq_ignore_ascii_case(name.as_bytes())))
    };
    match &*request.name().to_ascii_uppercase() {
        "" => Hazard::Refused("a command needs a name"),
        "BLPOP" | "BRPOP" | "BRPOPLPUSH" | "BLMOVE" | "BZPOPMIN" | "BZPOPMAX" => {
            blocks(request.arguments().last(), SECONDS)
        }
        "BLMPOP" | "BZMPOP" => blocks(argument(1), SECONDS),
        "XREAD" | "XREADGROUP" => {
            block_option(request).map_or(Hazard::None, |wait| blocks(Some(wait), MILLIS))
        }
        "WAIT" | "WAITAOF" => blocks(request.arguments().last(), MILLIS),
        "MULTI" | "EXEC" | "DISCARD" => Hazard::Refused("use `Client::transaction`"),
        "WATCH" | "UNWATCH" => Hazard::Refused("use `Client::watch`"),
        "SUBSCRIBE" | "PSUBSCRIBE" | "SSUBSCRIBE" | "UNSUBSCRIBE" | "PUNSUBSCRIBE"
        | "SUNSUBSCRIBE" => Hazard::Refused("use `Client::subscribe` and its kin"),
        "SELECT" | "AUTH" => Hazard::Refused("set this in the URL or the `Builder`"),
        "HELLO" if argument(1).is_some() => Hazard::Refused("set this in the URL or the `Builder`"),
        "CLIENT" if second_is(&["SETNAME"]) => Hazard::Refused("use `Builder::name`"),
        "CLIENT" if second_is(&["REPLY", "TRACKING", "CACHING"]) => SHARED,
        "SCRIPT" if second_is(&["DEBUG"]) => SHARED,
        "RESET" | "QUIT" | "MONITOR" | "SYNC" | "PSYNC" | "REPLCONF" | "READONLY" | "READWRITE"
        | "ASKING" => SHARED,
        _ => Hazard::None,
    }
}

const SHARED: Hazard = Hazard::Refused("it would change a connection that other callers share");

/// The value of `BLOCK` in `XREAD` or `XREADGROUP`, where a group or a key may have that name too.
fn block_option(request: &Request) -> Option<&[u8]> {
    let mut arguments = request.arguments().skip(1);
    loop {
        match &*arguments.next()?.to_ascii_uppercase() {
            b"BLOCK" => return arguments.next(),
            b"STREAMS" => return None,
            b"GROUP" => drop(arguments.nth(1)),
            _ => {}
        }
    }
}

/// The server refuses a timeout that is no number, so such a command does not block.
fn blocks(timeout: Option<&[u8]>, unit: f64) -> Hazard {
    let number = timeout.and_then(|text| str::from_utf8(text).ok()?.parse::<f64>().ok());
    Hazard::Blocks(match number {
        Some(0.0) => Duration::MAX,
        number => Duration::try_from_secs_f64(number.unwrap_or(0.0) * unit).unwrap_or_default(),
    })
}
