//! What a handler has to work with.

use super::{Error, Outcome, Reply};
use crate::compat::{Profiles, feature};
use crate::keyspace::{Expired, Keyspace};
use crate::registry::Spec;
use crate::types::{Encodings, Kind};

/// One run of one command. Its parts are fields, so that they can be borrowed together.
pub(crate) struct Call<'a> {
    /// With the caller's database selected.
    pub(crate) db: &'a mut Keyspace,
    pub(crate) reply: &'a mut Reply,
    pub(crate) encodings: &'a Encodings,
    pub(crate) rng: &'a mut fastrand::Rng,
    pub(crate) spec: &'static Spec,
    pub(crate) request: &'a [&'a [u8]],
    /// `proto-max-bulk-len`
    pub(crate) max_string_len: usize,
    /// False inside a transaction or a script.
    pub(crate) may_block: bool,
    /// The key that has made it run again, after it has blocked.
    pub(crate) woken_by: Option<&'a [u8]>,
    /// Whether a script runs it.
    pub(crate) is_scripted: bool,
    pub(crate) is_cluster: bool,
    /// Whether the caller's user may read the keys that a pattern of `SORT` leads to.
    pub(crate) may_read_any_key: bool,
    /// Set by [`Self::block`].
    pub(crate) wait: &'a mut Option<Box<Wait>>,
}

/// Why a command has no reply yet.
///
/// The engine runs the command again, from the top, whenever one of the keys has been written
/// and holds a `kind`. If it blocks again it keeps its place in line and its first deadline.
#[derive(Debug)]
pub(crate) struct Wait {
    pub(crate) keys: Vec<Vec<u8>>,
    pub(crate) kind: Kind,
    /// In Unix milliseconds.
    pub(crate) deadline: Option<i64>,
    /// Writes the reply at the deadline: a null array, unless it is changed.
    pub(crate) time_out: fn(&mut Reply),
    /// Whether to run it again also when a key is deleted or changes type.
    pub(crate) wakes_without_key: bool,
    /// Whether to run it again also when a stream's pending entries change.
    pub(crate) claims: bool,
    /// When to run it again though nothing was written, in Unix milliseconds.
    pub(crate) retry_at: Option<i64>,
    /// The arguments, after the name, to run it with from now on, if not the ones sent.
    pub(crate) arguments: Option<Vec<Vec<u8>>>,
}

impl Wait {
    pub(crate) fn new(keys: &[&[u8]], kind: Kind, deadline: Option<i64>) -> Self {
        let keys = keys.iter().map(|key| key.to_vec()).collect();
        let time_out = |reply: &mut Reply| reply.encoder().null_array();
        Self {
            keys,
            kind,
            deadline,
            time_out,
            wakes_without_key: false,
            claims: false,
            retry_at: None,
            arguments: None,
        }
    }

    /// A wait for replicas or for the disk, which ends by running the command a last time.
    pub(crate) fn for_acks(deadline: Option<i64>) -> Self {
        Self::new(&[], Kind::String, deadline)
    }

    pub(crate) fn is_for_acks(&self) -> bool {
        self.keys.is_empty()
    }
}

impl Call<'_> {
    /// Whether to leave this key alone: Redis 6.2 serves a waiter from the key that has woken it.
    pub(crate) fn passes_over(&self, key: &[u8]) -> bool {
        self.woken_by.is_some_and(|waker| waker != key && !self.has(feature::WAITERS_READ_ALL_KEYS))
    }

    /// Ends the command with no reply yet. Where it may not block, it times out at once.
    pub(crate) fn block(&mut self, wait: Wait) -> Outcome {
        if self.may_block {
            *self.wait = Some(Box::new(wait));
        } else {
            (wait.time_out)(self.reply);
        }
        Ok(())
    }

    /// Whether the profile has a [`feature`](crate::compat::feature).
    #[inline]
    pub(crate) fn has(&self, feature: Profiles) -> bool {
        self.encodings.compat.has(feature)
    }

    /// Whether the request is an effect, from a primary or from the append-only file. Those have
    /// a few forms that no client may send.
    pub(crate) fn is_replayed(&self) -> bool {
        self.db.expired == Expired::Kept
    }

    pub(crate) fn wrong_arity(&self) -> Error {
        Error::arity(&self.spec.title())
    }
}
