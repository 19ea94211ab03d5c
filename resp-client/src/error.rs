//! Errors that say what went wrong, and what became of the command.

use std::error::Error as StdError;
use std::fmt;
use std::sync::Arc;

use resp_codec::Value;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) type Cause = Box<dyn StdError + Send + Sync>;

/// Why a command or a connection failed.
///
/// [`kind`](Self::kind) gives the cause, and [`outcome`](Self::outcome) whether the command ran.
/// The client puts no key, value or password in the text; the server's own words are kept.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    outcome: Outcome,
    command: Option<Box<str>>,
    message: Box<str>,
    /// What the text has ahead of the message, and behind it.
    context: String,
    hint: String,
    source: Option<Arc<dyn StdError + Send + Sync>>,
    reply: Option<Arc<Value>>,
    /// The stream entry within the reply that did not fit.
    entry: Option<Arc<Value>>,
    deliveries: Option<u64>,
}

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A URL or a setting is wrong.
    Config,
    /// An argument cannot be sent, or the command is not allowed where it was given.
    InvalidCommand,
    /// The connection could not be made, or was lost.
    Connection,
    /// The server sent bytes that are not RESP, are past the limits, or answer nothing.
    Protocol,
    /// The deadline passed.
    Timeout,
    /// Too many commands are waiting already.
    QueueFull,
    /// The client was closed.
    Closed,
    /// The server answered with an error. See [`Error::code`].
    Server,
    /// The reply does not fit the Rust type.
    Mismatch,
    /// A watched key changed before the transaction ran, or a filter was lost while it was filled.
    Conflict,
    /// A subscription may have missed messages. It is made from a [`Gap`](crate::Gap).
    Gap,
    /// The caller's own reader or writer failed, in [`get_into`](crate::Client::get_into) or
    /// [`set_from`](crate::Client::set_from). Its error is the source.
    Io,
}

/// What became of a command that ended in an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// It never left the client, and never will.
    NotSent,
    /// The server refused it. A script that fails keeps the writes that it had made.
    Refused,
    /// It was sent and no reply came, so it may or may not have run.
    Unknown,
    /// It ran, but its reply could not be used. In a pipeline or a transaction: some of it ran.
    Ran,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSent => f.write_str("it was not sent"),
            Self::Refused => f.write_str("it was refused"),
            Self::Unknown => f.write_str("it may have run"),
            Self::Ran => f.write_str("it ran"),
        }
    }
}

impl StdError for Outcome {}

impl Error {
    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the command ran.
    pub fn outcome(&self) -> Outcome {
        self.0.outcome
    }

    /// The first word of the server's error, such as `WRONGTYPE`.
    pub fn code(&self) -> Option<&str> {
        self.server_message()?.split(' ').next()
    }

    /// The server's error as it was sent, starting with its code.
    pub fn server_message(&self) -> Option<&str> {
        (self.0.kind == ErrorKind::Server).then_some(&self.0.message)
    }

    /// The name of the command that failed, such as `GET`.
    pub fn command(&self) -> Option<&str> {
        self.0.command.as_deref()
    }

    /// What the server answered, if the command ran and its reply did not fit the type. A command
    /// that pops has taken its elements by then, and this is where they are.
    ///
    /// If a pipeline or a transaction fails after a part of it ran, this is an array of every
    /// command's reply. A command that failed, or got no reply, has a [`Value::Error`] there.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let server = resp_server_mini::Server::start()?;
    /// # let redis = resp_client::Client::connect(server.url()).await?;
    /// use serde::Deserialize;
    ///
    /// redis.rpush("jobs", ["1", "two", "3"]).await?;
    /// let error = redis.lpop_many::<Vec<u32>>("jobs", 3).await.unwrap_err();
    ///
    /// let popped = Vec::<String>::deserialize(error.reply().expect("it ran"))?;
    /// assert_eq!(popped, ["1", "two", "3"]);
    /// # Ok(()) }
    /// ```
    pub fn reply(&self) -> Option<&Value> {
        self.0.reply.as_deref()
    }

    /// An error about a command that was not sent, until [`with_outcome`](Self::with_outcome) says
    /// otherwise. It is for fakes, and for tests of your own error handling.
    ///
    /// ```
    /// use resp_client::{Error, ErrorKind, Outcome};
    ///
    /// let lost = Error::new(ErrorKind::Timeout, "timed out").with_outcome(Outcome::Unknown);
    /// assert_eq!(lost.outcome(), Outcome::Unknown);
    /// assert_eq!(Error::server("OOM no memory").code(), Some("OOM"));
    /// ```
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string().into();
        let outcome = Outcome::NotSent;
        let (context, hint, source, reply, entry) = Default::default();
        Self(Box::new(Details {
            kind,
            outcome,
            command: None,
            message,
            context,
            hint,
            source,
            reply,
            entry,
            deliveries: None,
        }))
    }

    pub(crate) fn config(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidCommand, message)
    }

    pub(crate) fn closed() -> Self {
        Self::new(ErrorKind::Closed, "the client is closed")
    }

    /// A server's refusal, which starts with its code.
    pub fn server(text: impl AsRef<[u8]>) -> Self {
        Self::new(ErrorKind::Server, String::from_utf8_lossy(text.as_ref()))
            .with_outcome(Outcome::Refused)
    }

    pub(crate) fn mismatch(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Mismatch, message).with_outcome(Outcome::Ran)
    }

    /// The text includes the cause's, since most programs print only the outermost error.
    pub(crate) fn caused(kind: ErrorKind, what: impl fmt::Display, by: impl Into<Cause>) -> Self {
        let cause = by.into();
        let mut error = Self::new(kind, format_args!("{what}: {cause}"));
        error.0.source = Some(cause.into());
        error
    }

    /// Says what became of the command.
    #[must_use]
    pub fn with_outcome(mut self, outcome: Outcome) -> Self {
        self.0.outcome = outcome;
        self
    }

    /// Sets what [`reply`](Self::reply) gives.
    #[must_use]
    pub fn with_reply(mut self, reply: Value) -> Self {
        self.0.reply = Some(reply.into());
        self
    }

    /// Makes it the error of a stream entry, which is its reply until a wider one is given.
    pub(crate) fn in_entry(mut self, id: impl fmt::Display, entry: Value) -> Self {
        if self.0.kind == ErrorKind::Mismatch {
            self.0.message = format!("stream entry {id}: {}", self.0.message).into();
        }
        self.0.entry = Some(entry.into());
        self.0.reply.clone_from(&self.0.entry);
        self
    }

    pub(crate) fn set_deliveries(&mut self, count: u64) {
        self.0.deliveries = Some(count);
    }

    /// With the count of deliveries that a consumer has found out.
    pub(crate) fn entry_value(&self) -> Option<(&Value, Option<u64>)> {
        Some((self.0.entry.as_deref()?, self.0.deliveries))
    }

    /// Names the command, unless one is named already.
    #[cold]
    pub(crate) fn in_command(mut self, name: &str) -> Self {
        self.0.command.get_or_insert_with(|| name.to_ascii_uppercase().into());
        self
    }

    /// Puts what the client was doing ahead of the text. The kind and the code stay.
    #[cold]
    pub(crate) fn with_context(mut self, what: impl fmt::Display) -> Self {
        self.0.context = format!("{what}: {}", self.0.context);
        self
    }

    /// Puts advice behind the text. [`Self::server_message`] stays as the server sent it.
    #[cold]
    pub(crate) fn with_hint(mut self, hint: impl fmt::Display) -> Self {
        self.0.hint = format!("{}; {hint}", self.0.hint);
        self
    }

    /// Whether the server says that it has no such command or subcommand.
    pub(crate) fn is_unknown_command(&self) -> bool {
        let text = self.server_message().unwrap_or_default().to_ascii_lowercase();
        text.starts_with("err unknown command") || text.starts_with("err unknown subcommand")
    }

    pub(crate) fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { kind, outcome, command, message, context, hint, .. } = &*self.0;
        f.write_str(context)?;
        match (command, kind) {
            (None, _) => f.write_str(message),
            (Some(name), ErrorKind::Server | ErrorKind::Mismatch) => write!(f, "{name}: {message}"),
            (Some(name), _) => write!(f, "{name}: {message} ({outcome})"),
        }?;
        f.write_str(hint)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Error({:?}, {:?}, {:?})", self.kind(), self.outcome(), self.to_string())
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

impl From<resp_codec::DeserializeError> for Error {
    #[cold]
    fn from(error: resp_codec::DeserializeError) -> Self {
        error.server_error().map_or_else(|| Self::mismatch(&error), Self::server)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn context_and_hints_change_only_the_text() {
        let error = Error::server(b"WRONGPASS no").in_command("auth");
        let error = error.with_context("logging in").with_hint("ask").with_context("connecting");
        assert_eq!(error.to_string(), "connecting: logging in: AUTH: WRONGPASS no; ask");
        assert_eq!(error.server_message(), Some("WRONGPASS no"));
    }
}
