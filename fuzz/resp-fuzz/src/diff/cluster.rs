//! Comparing clusters. Every key is sent with one hash tag, so that commands with several keys,
//! transactions and blocked clients work as on one server, however the slots are shared out.

use resp_codec::Value;

use super::catalog::listed;
use super::guard;
use crate::command::{Command, command};
use crate::connection::Reply;
use crate::reply::elements;

pub(super) const TAG: &str = "{fuzz}";

/// The slot of every key that starts with [`TAG`].
pub(super) const SLOT: i64 = 13820;

/// How many words of a forwarding script come before the command that it runs.
const SCRIPT_WORDS: usize = 3;

/// Asks which words of `command` are keys. Only a server can tell that of a mangled command.
pub(super) fn key_query(command: &Command) -> Command {
    let mut query = command!("COMMAND", "GETKEYS");
    query.0.extend(guard::forwarded(command).unwrap_or_else(|| command.clone()).0);
    query
}

/// `command` with the tag before each key. `keys` is the reply to its [`key_query`].
pub(super) fn tagged(command: &Command, keys: &Value) -> Command {
    let inner = guard::forwarded(command);
    let name = inner.as_ref().unwrap_or(command).name();
    // Sharded channels have slots too, but do not count as keys.
    let channels = match &*name {
        "spublish" => 1,
        name if listed("ssubscribe sunsubscribe", name) => usize::MAX,
        _ => 0,
    };
    let mut tagged = command.clone();
    let arguments = tagged.0.iter_mut().skip(1 + inner.map_or(0, |_| SCRIPT_WORDS));
    for (index, word) in arguments.enumerate() {
        if index < channels || elements(keys).iter().any(|key| key.as_bytes() == Some(word)) {
            word.splice(..0, TAG.bytes());
        }
    }
    tagged
}

/// Whether a node has sent the client elsewhere for a word that did not get the tag. Which node
/// has that slot is up to each cluster, so from then on their data may differ by right.
pub(super) fn is_stray_redirect(reply: &Reply) -> bool {
    let error = reply.as_ref().ok().and_then(Value::as_error).unwrap_or_default();
    error.starts_with(b"MOVED ") && !error.starts_with(format!("MOVED {SLOT} ").as_bytes())
}
