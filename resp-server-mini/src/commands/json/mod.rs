//! JSON documents.
//!
//! With a `$` path a command answers for each match, with a null for one of the wrong type. With a
//! legacy path it gives one answer, or an error.

mod arrays;
mod edit;
mod get;
mod inspect;
mod scalars;
mod set;

use super::prelude::*;
use crate::keyspace::{Keyspace, Writer};
use crate::types::json::path::{Path, SyntaxError, TooMuchWork};
use crate::types::json::{Document, Json, Precision, TooLong};

pub(super) const FAMILY: Family =
    &[arrays::COMMANDS, get::COMMANDS, inspect::COMMANDS, scalars::COMMANDS, set::COMMANDS];

// Clients look for these words, some of which have no error code.
const WRONG_KEY_TYPE: Error = Error::new("Existing key has wrong Redis type");
const NO_KEY: Error =
    Error::new("ERR could not perform this operation on a key that doesn't exist");
const NO_PATH: Error = Error::new("ERR Path does not exist");
const NO_ARRAY: Error = Error::new("ERR Path does not exist or not an array");
const NOT_A_STRING: Error = Error::new("WRONGTYPE wrong type of path value - expected string");

/// The legacy path of the whole document.
const ROOT: &[u8] = b".";

#[inline]
fn read<'a>(db: &'a mut Keyspace, key: &'a [u8]) -> Outcome<Option<&'a Json>> {
    Ok(db.read::<Document>(key).map_err(|_| WRONG_KEY_TYPE)?.map(|document| &*document.0))
}

fn write<'a>(db: &'a mut Keyspace, key: &'a [u8]) -> Outcome<Option<Writer<'a, Document>>> {
    db.touch(key);
    db.write(key).map_err(|_| WRONG_KEY_TYPE)
}

/// A value to store. Its error has no code.
fn value(text: &[u8], precision: Option<Precision>) -> Outcome<Json> {
    Json::parse(text, precision).map_err(|error| error.to_string().into())
}

/// A value to work with.
fn operand(text: &[u8]) -> Outcome<Json> {
    Json::parse(text, None).map_err(|error| format!("ERR {error}").into())
}

fn integer(text: &[u8]) -> Outcome<i64> {
    text.int_or(Error::new("Couldn't parse as integer"))
}

fn is_legacy(path: &[u8]) -> bool {
    Path::is_legacy(path)
}

impl From<SyntaxError> for Error {
    fn from(SyntaxError(offset, expected): SyntaxError) -> Self {
        format!("Error occurred at position {offset} of the path: expected {expected}").into()
    }
}

impl From<TooMuchWork> for Error {
    fn from(_: TooMuchWork) -> Self {
        Self::new("ERR the path takes more than 20 million steps in this document")
    }
}

impl From<TooLong> for Error {
    fn from(_: TooLong) -> Self {
        Self::new("ERR the text would be longer than proto-max-bulk-len")
    }
}
