//! What a command's declaration says about it, beside its arguments.

use super::merge::Merge;

/// The properties of a command, which decide where it goes and whether it is repeated or cached.
///
/// [`commands!`](crate::commands) starts from [`read`](Self::read) or [`write`](Self::write), and
/// calls the methods that a declaration lists behind that word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Properties {
    /// One bit for each property, since every request carries a copy.
    flags: u8,
    pub(super) spread: Spread,
    /// Major and minor. It is zero for what every supported version has.
    since: (u8, u8),
}

pub(super) const READS: u8 = 1;
pub(super) const CACHEABLE: u8 = 1 << 1;
pub(super) const PRIMARY_ONLY: u8 = 1 << 2;
pub(super) const CLEARS_CACHE: u8 = 1 << 3;
pub(super) const RUNS_SCRIPT: u8 = 1 << 4;
pub(super) const AWAITS_REPLICATION: u8 = 1 << 5;
pub(super) const NAMES_ITS_VALUES: u8 = 1 << 6;

/// Which nodes of a cluster get a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spread {
    /// The node that has its keys' slot, or any primary if it has no keys.
    One,
    /// Each slot gets the command for its own keys.
    ByKey(Merge),
    Primaries(Merge),
    /// The replicas too.
    AllNodes(Merge),
    /// One primary after the other, as its cursor says.
    Cursor,
    /// None, since it would change one node alone.
    Refused,
}

impl Properties {
    /// It may change something, so it goes to a primary and is not repeated.
    pub const fn write() -> Self {
        Self { flags: 0, spread: Spread::One, since: (0, 0) }
    }

    /// It changes nothing, so it may be repeated, and may go to a replica if it has a key.
    pub const fn read() -> Self {
        Self::write().with(READS)
    }

    /// The reply of this read depends only on its arguments and on the values of its keys, so the
    /// client-side cache may keep it.
    pub const fn cacheable(self) -> Self {
        self.with(CACHEABLE)
    }

    /// A replica would answer this read differently, as it would for another server's cursor.
    pub const fn primary_only(self) -> Self {
        self.with(PRIMARY_ONLY)
    }

    /// It changes keys that it does not name, so the client-side cache is emptied.
    pub const fn clears_cache(self) -> Self {
        self.with(CLEARS_CACHE)
    }

    /// It runs a script, which may write and then return any error. An error that only looks like
    /// the server's refusal is therefore no reason to send it again.
    pub const fn runs_script(self) -> Self {
        self.with(RUNS_SCRIPT)
    }

    /// It waits for the earlier writes of its connection to be replicated, as `WAIT` does.
    pub const fn awaits_replication(self) -> Self {
        self.with(AWAITS_REPLICATION)
    }

    /// The first version of Redis that has it. An "unknown command" error then names that version.
    pub const fn since(self, major: u8, minor: u8) -> Self {
        Self { since: (major, minor), ..self }
    }

    /// In a cluster, each slot gets the command for its own keys, as with `MGET`.
    ///
    /// The arguments between one key and the next go with the first of the two, and the last key
    /// takes as many. Those ahead and behind go to every slot, and a
    /// [`Counted`](crate::declare::Counted) number of keys is adjusted.
    pub const fn by_key(self, merge: Merge) -> Self {
        self.spread(Spread::ByKey(merge))
    }

    /// In a cluster, every primary gets it, as with `DBSIZE`.
    pub const fn primaries(self, merge: Merge) -> Self {
        self.spread(Spread::Primaries(merge))
    }

    /// In a cluster, every primary and every replica gets it, as with `SLOWLOG RESET`.
    pub const fn all_nodes(self, merge: Merge) -> Self {
        self.spread(Spread::AllNodes(merge))
    }

    /// In a cluster, it walks over the primaries as `SCAN` does. Its first argument is the cursor,
    /// and its reply is the next cursor and a list.
    pub const fn cursor(self) -> Self {
        self.spread(Spread::Cursor)
    }

    /// It changes one node alone, as `CONFIG SET` does, so in a cluster it runs only on a
    /// [`Node`](crate::Node).
    pub const fn not_in_cluster(self) -> Self {
        self.spread(Spread::Refused)
    }

    /// Tells `raw` to read the reply with `Reply::by_name`, as the declaration does.
    pub(crate) const fn names_its_values(self) -> Self {
        self.with(NAMES_ITS_VALUES)
    }

    const fn spread(self, spread: Spread) -> Self {
        Self { spread, ..self }
    }

    pub(crate) const fn uncached(self) -> Self {
        Self { flags: self.flags & !CACHEABLE, ..self }
    }

    pub(crate) fn first_version(self) -> Option<(u8, u8)> {
        Some(self.since).filter(|version| *version != (0, 0))
    }

    #[inline]
    pub(super) const fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    const fn with(self, flag: u8) -> Self {
        Self { flags: self.flags | flag, ..self }
    }
}
