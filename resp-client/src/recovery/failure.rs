//! The one place that sorts errors.

use crate::error::{Error, ErrorKind, Outcome};
use crate::request::Request;

/// Why an attempt failed, as far as that bears on the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// There was no link to send it on.
    NotSent,
    /// The link broke after it was sent.
    Interrupted,
    TimedOut,
    /// The server is not ready, and will be by itself: `LOADING`, `BUSY`, `CLUSTERDOWN`.
    Passing,
    /// `MOVED` or `ASK`.
    Redirect,
    /// The server is a replica, or has just become one.
    WrongRole,
    /// The server lacks a script whose source is at hand.
    UnknownScript,
    /// Trouble that a caller should hear of at once, though it may pass: `OOM`, a full queue.
    Degraded,
    /// The server has refused a new connection's login or settings.
    LoginRefused,
    /// No wait can mend it.
    Final,
}

/// How servers word the refusals that they give before they start a script. A script's own error
/// may have any code, so the code alone does not show that nothing ran.
const REFUSALS_OF_SCRIPTS: [&str; 12] = [
    "is loading the dataset in memory",
    "is busy running a script.",
    "is busy running a module command.",
    "Link with MASTER is down",
    "Multiple keys request during rehashing of slot",
    "Slot is being trimmed",
    "The cluster is down",
    "Hash slot not served",
    "Can not run script with write flag on readonly replica",
    "No matching script",
    "Not enough good replicas to write.",
    // This one comes at a script's first write, so none has happened.
    READ_ONLY,
];
const READ_ONLY: &str = "You can't write against a read only replica";

impl Failure {
    pub(crate) fn of_error(error: &Error) -> Self {
        let is_unsent = error.outcome() == Outcome::NotSent;
        match error.kind() {
            ErrorKind::Connection if is_unsent => Self::NotSent,
            ErrorKind::Connection => Self::Interrupted,
            ErrorKind::Timeout => Self::TimedOut,
            ErrorKind::QueueFull => Self::Degraded,
            // A reply that ran and is too large will be as large again.
            ErrorKind::Protocol if error.outcome() != Outcome::Ran => Self::Degraded,
            ErrorKind::Server => match Self::of_refusal(error.message().as_bytes()) {
                Self::Final if is_unsent => Self::LoginRefused,
                failure => failure,
            },
            _ => Self::Final,
        }
    }

    /// For the error with which a server has answered `request`.
    pub(crate) fn of_reply(request: &Request, text: &[u8]) -> Self {
        if !request.runs_script() {
            return Self::of_refusal(text);
        }
        let text = String::from_utf8_lossy(text);
        let holds = |words: &str| {
            let source = request.script_source().map(str::as_bytes);
            let mut parts = request.arguments().chain(source);
            parts.any(|part| part.windows(words.len()).any(|it| it == words.as_bytes()))
        };
        let words = REFUSALS_OF_SCRIPTS.into_iter().find(|words| text.contains(words));
        match (Self::of_refusal(text.as_bytes()), words) {
            (Self::Redirect, _) if !holds(&text) => Self::Redirect,
            (_, None) => Self::Final,
            (_, Some(words)) if holds(words) => Self::Final,
            // Redis 6.2 wraps it in `ERR Error running script`.
            (_, Some(READ_ONLY)) => Self::WrongRole,
            _ if text.starts_with("NOSCRIPT") && request.script_source().is_some() => {
                Self::UnknownScript
            }
            (failure, _) => failure,
        }
    }

    /// For an error that is known to be the server's own.
    pub(crate) fn of_refusal(text: &[u8]) -> Self {
        let text = without_abort(text);
        match text.split(|&byte| byte == b' ').next().unwrap_or_default() {
            b"LOADING" | b"BUSY" | b"MASTERDOWN" | b"TRYAGAIN" | b"CLUSTERDOWN" => Self::Passing,
            b"ERR" if text.starts_with(b"ERR max number of clients") => Self::Passing,
            b"MOVED" | b"ASK" if Redirect::parse(text).is_some() => Self::Redirect,
            b"READONLY" => Self::WrongRole,
            // As opposed to `CLIENT UNBLOCK`, by which someone wants the wait to end.
            b"UNBLOCKED" if text.starts_with(b"UNBLOCKED force unblock") => Self::WrongRole,
            b"OOM" | b"MISCONF" | b"NOREPLICAS" | b"UNBLOCKED" => Self::Degraded,
            _ => Self::Final,
        }
    }
}

/// The reason, if `EXEC` itself was refused.
fn without_abort(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"EXECABORT Transaction discarded because of: ").unwrap_or(text)
}

/// A node's word that another one serves a slot.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Redirect<'a> {
    /// `MOVED`, as opposed to `ASK`, which holds only for the keys that have gone ahead.
    pub(crate) is_permanent: bool,
    pub(crate) slot: u16,
    pub(crate) host: &'a str,
    pub(crate) port: u16,
}

impl<'a> Redirect<'a> {
    pub(crate) fn parse(text: &'a [u8]) -> Option<Self> {
        let (code, rest) = str::from_utf8(without_abort(text)).ok()?.split_once(' ')?;
        let (slot, address) = rest.split_once(' ')?;
        let (host, port) = address.rsplit_once(':')?;
        let (slot, port) = (slot.parse().ok().filter(|&slot| slot < 16384)?, port.parse().ok()?);
        let redirect = Self { is_permanent: code == "MOVED", slot, host, port };
        matches!(code, "MOVED" | "ASK").then_some(redirect)
    }
}
