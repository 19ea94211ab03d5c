//! Commands over a list that turns out to be empty, which Redis would refuse for their arity.
//!
//! Such a command is not sent. It gets the reply `PONG`, which none of them has otherwise.

use resp_codec::{Kind, Value, from_value};

use crate::declare::{Reply, Request};
use crate::{Args, FromReply, Result};

/// A command's last part. Without any of these arguments, there is nothing for it to do.
pub(super) struct MayBeEmpty<A>(pub(super) A);

impl<A: Args> Args for MayBeEmpty<A> {
    #[inline(always)]
    fn write_args(self, request: &mut Request) {
        let start = request.mark().count;
        self.0.write_args(request);
        if request.mark().count == start {
            request.make_idle();
        }
    }
}

/// For a count.
pub(super) fn zero_if_idle(reply: Reply<'_>) -> Result<u64> {
    if is_idle(reply) { Ok(0) } else { reply.parse() }
}

/// For a list with one item for each argument.
pub(super) fn empty_if_idle<T: FromReply>(reply: Reply<'_>) -> Result<T> {
    if is_idle(reply) { Ok(from_value(&Value::Array(Vec::new()))?) } else { reply.parse() }
}

/// For a result that an empty list does not have.
#[cfg(feature = "arrays")]
pub(super) fn none_if_idle<T: FromReply>(reply: Reply<'_>) -> Result<Option<T>> {
    if is_idle(reply) { Ok(None) } else { reply.parse() }
}

/// For values that a struct or a map takes under the names that were asked for.
pub(super) fn by_name_unless_idle<T: FromReply>(reply: Reply<'_>) -> Result<T> {
    if is_idle(reply) { empty_if_idle(reply) } else { reply.by_name() }
}

#[inline]
fn is_idle(reply: Reply<'_>) -> bool {
    matches!(reply.frame().kind(), Kind::Simple(b"PONG"))
}
