//! The latest requests and logins that were denied, for `ACL LOG`.

use std::collections::VecDeque;

use super::dispatch::Origin;
use super::{ClientKey, Engine};
use crate::acl::Reason;

/// A denial is counted into an equal one that is among so many of the latest, and at most so old.
const MERGED_ENTRIES: usize = 10;
const MERGED_MILLIS: i64 = 60_000;
/// A client that has not logged in chooses a name, and must not fill the memory with it.
const MAX_NAME_LEN: usize = 16 << 10;

pub(super) struct Entry {
    pub(super) id: u64,
    pub(super) count: u64,
    pub(super) reason: Reason,
    pub(super) context: &'static str,
    /// The command, key, channel or database.
    pub(super) object: Vec<u8>,
    pub(super) user: Vec<u8>,
    /// A line of `CLIENT LIST`.
    pub(super) client: String,
    /// In Unix milliseconds, as is `updated_at`.
    pub(super) created_at: i64,
    pub(super) updated_at: i64,
}

#[derive(Default)]
pub(super) struct Denials {
    /// The newest first.
    pub(super) entries: VecDeque<Entry>,
    next_id: u64,
}

impl Engine {
    #[cold]
    pub(super) fn log_denial(
        &mut self,
        key: ClientKey,
        reason: Reason,
        origin: Origin,
        object: &[u8],
        user: &[u8],
    ) {
        self.stats.denials[reason as usize] += 1;
        let is_queued = origin.is_nested() || self.sessions.clients[key].transaction.is_some();
        let context = match (origin.is_script(), is_queued) {
            (true, _) => "lua",
            (false, true) => "multi",
            (false, false) => "toplevel",
        };
        let [object, user] =
            [object, user].map(|name| name[..name.len().min(MAX_NAME_LEN)].to_vec());
        let (client, now) = (self.describe(key).trim_end().to_owned(), self.now / 1000);
        let Denials { entries, next_id } = &mut self.denials;
        let equal = entries.iter().take(MERGED_ENTRIES).position(|it| {
            (it.reason, it.context, &it.object, &it.user) == (reason, context, &object, &user)
                && now.abs_diff(it.updated_at) <= MERGED_MILLIS.unsigned_abs()
        });
        let (id, count, created_at) = match equal.and_then(|place| entries.remove(place)) {
            Some(earlier) => (earlier.id, earlier.count + 1, earlier.created_at),
            None => (std::mem::replace(next_id, *next_id + 1), 1, now),
        };
        let updated_at = now;
        entries.push_front(Entry {
            id,
            count,
            reason,
            context,
            object,
            user,
            client,
            created_at,
            updated_at,
        });
        entries.truncate(self.config.logins.log_len);
    }
}
