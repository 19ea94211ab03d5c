//! A path into a JSON document, and the ways in which a reply lists its matches.

use resp_codec::{Kind, Value, from_value};

use super::empty::empty_if_idle;
use crate::declare::{Reply, Request, Slot};
use crate::{Arg, Args, Error, ErrorKind, FromReply, Json, Result};

/// A legacy path, which has no `$`, is refused: its replies have other shapes.
pub(super) struct Path<T>(pub(super) T);

impl<T: AsRef<str>> Arg for Path<T> {
    fn write_arg(&self, slot: Slot<'_>) {
        match self.0.as_ref().as_bytes() {
            path @ ([b'$'] | [b'$', b'.' | b'[', ..]) => slot.put(path),
            _ => slot.reject("a JSON path is `$`, or starts with `$.` or `$[`"),
        }
    }
}

/// Ends a command that has nothing to do without a key.
pub(super) struct NeedsKeys;

impl Args for NeedsKeys {
    fn write_args(self, request: &mut Request) {
        if request.keys().next().is_none() {
            request.make_idle();
        }
    }
}

/// The answers, from a JSON array in a string or from RESP's own. A missing key has none.
pub(super) fn each<T: FromReply>(reply: Reply<'_>) -> Result<Vec<T>> {
    match reply.frame().kind() {
        _ if reply.frame().is_null() => Ok(Vec::new()),
        Kind::Bulk(_) => Ok(reply.parse::<Json<_>>()?.0),
        _ => reply.parse(),
    }
}

/// The answers, from a list in which each is a JSON text or a null.
pub(super) fn each_text<T: FromReply>(reply: Reply<'_>) -> Result<Vec<Option<T>>> {
    Ok(reply.parse::<Vec<Option<Json<T>>>>()?.into_iter().map(|text| text.map(|it| it.0)).collect())
}

pub(super) fn one<T: FromReply>(reply: Reply<'_>) -> Result<T> {
    only(each(reply)?)?.map_or_else(missing, Ok)
}

pub(super) fn one_text<T: FromReply>(reply: Reply<'_>) -> Result<T> {
    only(each_text(reply)?)?.flatten().map_or_else(missing, Ok)
}

/// The one match in each of several documents.
pub(super) fn only_matches<T: FromReply>(reply: Reply<'_>) -> Result<Vec<Option<T>>> {
    let documents: Vec<Option<Json<Vec<T>>>> = empty_if_idle(reply)?;
    documents.into_iter().map(|matches| only(matches.unwrap_or(Json(Vec::new())).0)).collect()
}

/// An index, where -1 means "not found".
#[inline]
pub(super) fn position(reply: Reply<'_>) -> Result<Option<u64>> {
    Ok(one::<Option<i64>>(reply)?.and_then(|index| index.try_into().ok()))
}

/// RESP3 puts one more list around them.
#[inline]
pub(super) fn types(reply: Reply<'_>) -> Result<Vec<String>> {
    let first = reply.elements().ok().and_then(|mut parts| parts.next());
    each(first.filter(|first| first.frame().as_bytes().is_none()).unwrap_or(reply))
}

/// Redis answers a write that has found no place with a null, which is easy to overlook.
#[inline]
pub(super) fn made(reply: Reply<'_>) -> Result<()> {
    let nowhere = || unfit("nothing was written: the path has no parent object, or nests too deep");
    reply.is_present()?.then_some(()).ok_or_else(nowhere)
}

fn only<T>(mut matches: Vec<T>) -> Result<Option<T>> {
    match matches.len() {
        0 | 1 => Ok(matches.pop()),
        count => {
            Err(unfit(&format!("the path has {count} matches; `all` gives an answer for each")))
        }
    }
}

/// What a null gives, which for most types is an error.
fn missing<T: FromReply>() -> Result<T> {
    from_value(&Value::Null).map_err(|_| unfit("the key is missing, or the path has no match"))
}

fn unfit(why: &str) -> Error {
    Error::new(ErrorKind::Mismatch, why.to_owned())
}
