//! Error replies.

use std::borrow::Cow;

use crate::keyspace::WrongType;

/// How a handler ends. On an error, whatever it wrote to the reply is replaced by that error.
pub(crate) type Outcome<T = ()> = Result<T, Error>;

/// The text of an error reply, starting with its code.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Error(Cow<'static, [u8]>);

impl Error {
    pub(crate) const SYNTAX: Self = Self::new("ERR syntax error");
    pub(crate) const NOT_AN_INTEGER: Self =
        Self::new("ERR value is not an integer or out of range");
    pub(crate) const NOT_A_FLOAT: Self = Self::new("ERR value is not a valid float");
    pub(crate) const NO_SUCH_KEY: Self = Self::new("ERR no such key");
    pub(crate) const NO_SUCH_DATABASE: Self = Self::new("ERR DB index is out of range");
    pub(crate) const OVERFLOW: Self = Self::new("ERR increment or decrement would overflow");
    pub(crate) const NOT_FINITE: Self = Self::new("ERR increment would produce NaN or Infinity");
    pub(crate) const OUT_OF_MEMORY: Self =
        Self::new("OOM command not allowed when used memory > 'maxmemory'.");
    pub(crate) const READ_ONLY: Self =
        Self::new("READONLY You can't write against a read only replica.");
    pub(crate) const WRONG_TYPE: Self =
        Self::new("WRONGTYPE Operation against a key holding the wrong kind of value");

    pub(crate) const fn new(text: &'static str) -> Self {
        Self(Cow::Borrowed(text.as_bytes()))
    }

    /// `before`, then something that the client sent, then `after`. Redis prints such a text as a
    /// C string, so it ends at a NUL.
    pub(crate) fn quoting(before: &str, sent: &[u8], after: &str) -> Self {
        Self::from(before.to_owned()).and_quoting(sent, after)
    }

    /// The same, with this error's text ahead.
    pub(crate) fn and_quoting(self, sent: &[u8], after: &str) -> Self {
        let sent = sent.split(|&byte| byte == 0).next().unwrap_or_default();
        [self.text(), sent, after.as_bytes()].concat().into()
    }

    /// For a subcommand that has more arguments than it takes.
    pub(crate) fn bad_subcommand(request: &[&[u8]]) -> Self {
        let parent = String::from_utf8_lossy(request[0]).to_ascii_uppercase();
        let before = "ERR unknown subcommand or wrong number of arguments for '";
        Self::quoting(before, request[1], &format!("'. Try {parent} HELP."))
    }

    pub(crate) fn arity(command: &str) -> Self {
        format!("ERR wrong number of arguments for '{command}' command").into()
    }

    pub(crate) fn text(&self) -> &[u8] {
        &self.0
    }
}

impl From<Vec<u8>> for Error {
    fn from(text: Vec<u8>) -> Self {
        Self(Cow::Owned(text))
    }
}

impl From<String> for Error {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(String::from_utf8_lossy(error.text()))
    }
}

impl From<WrongType> for Error {
    fn from(_: WrongType) -> Self {
        Self::WRONG_TYPE
    }
}
