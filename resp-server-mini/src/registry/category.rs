//! The categories by which a user's rules name commands.

use crate::Compat;

/// In the order that Redis shows them.
const NAMES: [&str; 24] = [
    "keyspace",
    "read",
    "write",
    "set",
    "sortedset",
    "list",
    "hash",
    "string",
    "array",
    "bitmap",
    "hyperloglog",
    "geo",
    "stream",
    "pubsub",
    "admin",
    "fast",
    "slow",
    "blocking",
    "dangerous",
    "connection",
    "transaction",
    "scripting",
    "json",
    "bloom",
];

/// A bit for each of [`NAMES`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Categories(pub(super) u32);

impl Categories {
    /// `@keyspace`, `@read` and `@write`.
    pub(crate) const OF_DATA: Self = Self(0b111);

    /// Those that any command of a profile is in.
    pub(crate) fn of(compat: Compat) -> Self {
        Self(super::of(compat).iter().fold(0, |all, spec| all | spec.categories.0))
    }

    /// The one that has `name` in any letter case.
    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        let bit = NAMES.iter().position(|known| known.as_bytes().eq_ignore_ascii_case(name))?;
        Some(Self(1 << bit))
    }

    /// The same, if a profile has it.
    pub(crate) fn named_in(compat: Compat, name: &[u8]) -> Option<Self> {
        Self::named(name).filter(|category| category.meets(Self::of(compat)))
    }

    pub(crate) fn meets(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }

    pub(crate) fn names(self) -> Vec<&'static str> {
        (0..NAMES.len()).filter(|bit| self.0 >> bit & 1 == 1).map(|bit| NAMES[bit]).collect()
    }
}
