//! Errors that say what was expected, what came and where, without quoting stored data.

use std::fmt::{self, Display};

use serde::de::{Expected, Unexpected};

use super::retype::{Clue, Wanted};
use crate::display::Readable;
use crate::tree::{Shape, Tree};

/// The most bytes of a key that a path shows.
const KEY_SHOWN: usize = 40;
/// The most characters kept of a message that a type's own `Deserialize` wrote.
const MESSAGE_SHOWN: usize = 200;

/// A frame or value does not fit a Rust type.
///
/// The text gives the type and size of what came, never its content. It does quote the start of
/// map keys, an error from the server, and whatever a hand-written `Deserialize` chose to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeserializeError(Box<Mismatch>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Mismatch {
    message: String,
    path: String,
    server_error: Option<Box<[u8]>>,
    clue: Option<Clue>,
}

impl DeserializeError {
    /// Where the mismatch is, such as `items[2].price`. Empty if it is the whole value.
    pub fn path(&self) -> &str {
        self.0.path.strip_prefix('.').unwrap_or(&self.0.path)
    }

    /// The text of the error that stood where a value was expected, if that was the cause.
    pub fn server_error(&self) -> Option<&[u8]> {
        self.0.server_error.as_deref()
    }

    fn new(message: String) -> Self {
        Self(Box::new(Mismatch { message, path: String::new(), server_error: None, clue: None }))
    }

    #[cold]
    pub(super) fn expected(expected: &dyn Expected, got: impl Display) -> Self {
        Self::new(format!("expected {expected}, got {got}"))
    }

    #[cold]
    pub(super) fn mismatch<'a>(expected: &dyn Expected, got: impl Tree<'a>) -> Self {
        let mut error = Self::expected(expected, describe(got));
        if let Shape::Error(text) = got.shape() {
            error.0.server_error = Some(text.into());
        }
        error
    }

    pub(super) fn clue(&self) -> Option<&Clue> {
        self.0.clue.as_ref()
    }

    /// Notes what `part` would have to be, unless a part within it is to blame.
    #[cold]
    pub(super) fn wanting<'a>(mut self, wanted: Wanted, part: impl Tree<'a>) -> Self {
        if self.clue().is_none_or(Clue::lacks_place) {
            self.0.clue = Some(Clue::new(wanted, Some(&part.wire())));
        }
        self
    }

    /// Notes in which element an untagged enum has failed.
    #[cold]
    pub(super) fn within<'a>(self, element: impl Tree<'a>) -> Self {
        if self.clue().is_some() { self.wanting(Wanted::Unknown, element) } else { self }
    }

    #[cold]
    pub(super) fn at_index(mut self, index: usize) -> Self {
        self.0.path.insert_str(0, &format!("[{index}]"));
        self
    }

    /// Names the map entry by its key if that is a scalar, and else by its position.
    #[cold]
    pub(super) fn at_key<'a>(mut self, key: impl Tree<'a>, index: usize) -> Self {
        let Some(text) = super::de::text(key) else { return self.at_index(index) };
        let (shown, cut) = text.split_at(text.len().min(KEY_SHOWN));
        let ellipsis = if cut.is_empty() { "" } else { "..." };
        self.0.path.insert_str(0, &format!(".{}{ellipsis}", shown.escape_ascii()));
        self
    }
}

pub(super) fn describe<'a>(tree: impl Tree<'a>) -> String {
    match tree.shape() {
        Shape::Null => "null".into(),
        Shape::Error(text) => format!("the error {}", Readable(text)),
        Shape::Simple(text) | Shape::Bulk(text) | Shape::Verbatim(text) => string(text.len()),
        Shape::Integer(_) => "an integer".into(),
        Shape::Boolean(_) => "a boolean".into(),
        Shape::Double(_) => "a double".into(),
        Shape::BigNumber(_) => "a big number".into(),
        Shape::Array(children) => counted("an array", children.len(), "element"),
        Shape::Set(children) => counted("a set", children.len(), "element"),
        Shape::Push(children) => counted("a push", children.len(), "element"),
        Shape::Map(children) => counted("a map", children.len() / 2, "pair"),
    }
}

fn string(len: usize) -> String {
    counted("a string", len, "byte")
}

fn counted(what: &str, count: usize, unit: &str) -> String {
    format!("{what} of {count} {unit}{}", if count == 1 { "" } else { "s" })
}

/// serde's own wording would quote the value.
fn describe_unexpected(got: Unexpected<'_>) -> String {
    match got {
        Unexpected::Bool(_) => "a boolean".into(),
        Unexpected::Signed(_) | Unexpected::Unsigned(_) => "an integer".into(),
        Unexpected::Float(_) => "a double".into(),
        Unexpected::Char(character) => string(character.len_utf8()),
        Unexpected::Str(text) => string(text.len()),
        Unexpected::Bytes(bytes) => string(bytes.len()),
        Unexpected::Unit => "null".into(),
        other => other.to_string(),
    }
}

impl serde::de::Error for DeserializeError {
    fn custom<T: Display>(message: T) -> Self {
        let mut message = message.to_string();
        if let Some((end, _)) = message.char_indices().nth(MESSAGE_SHOWN) {
            message.replace_range(end.., "...");
        }
        let is_untagged = message.starts_with("data did not match any variant");
        let mut error = Self::new(message);
        error.0.clue = is_untagged.then(|| Clue::new(Wanted::Unknown, None));
        error
    }

    fn invalid_type(got: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let mut error = Self::expected(expected, describe_unexpected(got));
        // serde buffers a borrowed string as it is, so this still points into the frame.
        let string = match got {
            Unexpected::Str(text) => Some(text.as_bytes()),
            Unexpected::Bytes(bytes) => Some(bytes),
            _ => None,
        };
        error.0.clue = string.map(|string| Clue::new(Wanted::of(expected), Some(string)));
        error
    }

    fn invalid_value(got: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::expected(expected, format_args!("{} with another value", describe_unexpected(got)))
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        let names = format!("one of `{}`", expected.join("`, `"));
        Self::expected(&names.as_str(), string(variant.len()))
    }

    /// The path names the field.
    fn unknown_field(_: &str, expected: &'static [&'static str]) -> Self {
        let names = format!("one of the fields `{}`", expected.join("`, `"));
        Self::expected(&names.as_str(), "another")
    }
}

impl Display for DeserializeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        if !self.path().is_empty() {
            write!(f, " (at {})", self.path())?;
        }
        Ok(())
    }
}

impl std::error::Error for DeserializeError {}

/// A Rust value could not be converted to RESP.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SerializeError(String);

impl Display for SerializeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SerializeError {}

impl serde::ser::Error for SerializeError {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }
}
