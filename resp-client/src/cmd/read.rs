//! Ways to read a reply that several families share.

use resp_codec::{Value, from_value};

use crate::declare::Reply;
use crate::{FromReply, Result};

/// For a list of things, of which Redis answers null where there are none.
pub(super) fn empty_if_null<T: FromReply>(reply: Reply<'_>) -> Result<T> {
    if reply.frame().is_null() {
        return Ok(from_value(&Value::Array(Vec::new()))?);
    }
    reply.parse()
}

/// For an index or a length, where -1 means "not found".
#[inline]
pub(super) fn none_if_negative(reply: Reply<'_>) -> Result<Option<u64>> {
    Ok(reply.parse::<i64>()?.try_into().ok())
}
