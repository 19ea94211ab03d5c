//! Asking a server whether a client is blocked, which its own connection cannot show.

use crate::command::command;
use crate::connection::Connection;

/// The IDs of the blocked clients, or `None` if the server does not say which they are.
pub(super) fn blocked_clients(connection: &mut Connection) -> Option<Vec<i64>> {
    let list = connection.call(&command!("CLIENT", "LIST")).ok()?;
    let mut blocked = Vec::new();
    for line in list.as_str().filter(|list| !list.is_empty())?.lines() {
        let field = |name| line.split(' ').find_map(|field| field.strip_prefix(name));
        if field("flags=")?.contains('b') {
            blocked.push(field("id=")?.parse().ok()?);
        }
    }
    Some(blocked)
}
