//! What a request needs rights to, and why it may be denied.

use std::ops::Range;

use crate::commands::Parse;
use crate::registry::{Categories, Spec};

/// A request that has the right arity.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) words: &'a [&'a [u8]],
    /// The one that is selected.
    pub(crate) database: usize,
    /// How many the server has.
    pub(crate) databases: usize,
}

/// If several selectors deny a request, the greatest denial is the one to tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Denial {
    pub(crate) reason: Reason,
    /// Of the argument at fault, or 0 for the command itself.
    pub(crate) position: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reason {
    Database,
    Command,
    Key,
    Channel,
    /// A wrong password.
    Login,
}

impl Reason {
    pub(crate) fn at(self, position: usize) -> Denial {
        Denial { reason: self, position }
    }
}

impl Request<'_> {
    /// The positions of its channels, and whether they are patterns.
    pub(super) fn channels(self) -> (Range<usize>, bool) {
        match self.spec.name {
            "publish" | "spublish" => (1..2, false),
            "subscribe" | "ssubscribe" => (1..self.words.len(), false),
            "psubscribe" => (1..self.words.len(), true),
            _ => (0..0, false),
        }
    }

    /// The position to blame, if it uses a database that is not allowed. A number that names no
    /// database is left for the command to refuse.
    pub(super) fn forbidden_database(self, is_allowed: impl Fn(usize) -> bool) -> Option<usize> {
        let is_forbidden = |&position: &usize| {
            let index = self.words.get(position).and_then(|word| word.count().ok());
            index.is_some_and(|index| index < self.databases && !is_allowed(index))
        };
        match self.spec.name {
            "select" | "swapdb" => (1..self.words.len()).find(is_forbidden),
            "move" => Some(2).filter(is_forbidden),
            "copy" => (4..self.words.len())
                .filter(|&position| self.words[position - 1].eq_ignore_ascii_case(b"DB"))
                .find(is_forbidden)
                .map(|_| 0),
            "cluster|flushslot" => (!is_allowed(self.database)).then_some(0),
            "flushall" | "cluster|migrateslots" | "cluster|cancelslotmigrations" => Some(0),
            _ => {
                let uses_data =
                    self.spec.has_keys() || self.spec.categories.meets(Categories::OF_DATA);
                (uses_data && !is_allowed(self.database)).then_some(0)
            }
        }
    }
}
