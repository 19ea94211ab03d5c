//! The stream: a log of entries, the groups that read it, and the receipts of its producers.

mod group;
mod id;
mod log;
mod node;
mod progress;
mod receipts;
#[cfg(test)]
mod tests;

use std::ops::{Deref, DerefMut};

pub(crate) use self::group::{ConsumerParts, Group, GroupParts, Pending};
pub(crate) use self::id::Id;
pub(crate) use self::log::{History, Log, MAX_ENTRY_BYTES, Threshold, Trim};
pub(crate) use self::node::{Entry, Pair};
pub(crate) use self::progress::Progress;
pub(crate) use self::receipts::{Receipts, Retention};
use super::{Collection, Encodings};
use crate::structures::heap::Boxed;
use crate::structures::heap::Samples;
use crate::structures::roster::Roster;

/// Derefs to its parts.
#[derive(Clone)]
pub(crate) struct Stream(Boxed<Parts>);

/// They are fields, so that they can be borrowed together.
#[derive(Clone)]
pub(crate) struct Parts {
    pub(crate) log: Log,
    pub(crate) groups: Roster<Group>,
    pub(crate) receipts: Receipts,
}

/// Why untrusted parts do not make a stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Corrupt(pub(crate) &'static str);

/// What deleting an entry does about the groups that still need it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum References {
    /// It stays pending in them.
    #[default]
    Keep,
    /// It is no longer pending in any.
    Delete,
    /// It is not deleted.
    Respect,
}

impl References {
    /// Says whether the entry `id` may go.
    fn release(self, id: Id, groups: &mut Roster<Group>) -> bool {
        if self == Self::Delete {
            groups.for_each_mut(|group| _ = group.acknowledge(id));
        }
        self != Self::Respect || !groups.iter().any(|(_, group)| group.needs(id))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Deletion {
    Done,
    Missing,
    StillNeeded,
}

impl Parts {
    pub(crate) fn delete(&mut self, id: Id, references: References) -> Deletion {
        if !references.release(id, &mut self.groups) {
            Deletion::StillNeeded
        } else if self.log.delete(id) {
            Deletion::Done
        } else {
            Deletion::Missing
        }
    }

    /// Deletes old entries, and says how many.
    pub(crate) fn trim(&mut self, trim: Trim, references: References) -> usize {
        let may_go = |id| references.release(id, &mut self.groups);
        self.log.trim(trim, (references != References::Keep).then_some(may_go))
    }

    /// The new group, unless the name is taken.
    pub(crate) fn add_group(&mut self, name: &[u8], progress: Progress) -> Option<&mut Group> {
        let seed = self.groups.seed();
        let (group, is_new) = self.groups.find_or_add(name, || Group::new(progress, seed));
        is_new.then(|| &mut self.groups[group])
    }

    /// Adds a group from untrusted parts.
    pub(crate) fn load_group(&mut self, parts: &GroupParts) -> Result<(), Corrupt> {
        let group = self.add_group(&parts.name, parts.progress);
        group.ok_or(Corrupt("a stream has two groups of one name"))?.load(parts)
    }
}

impl Deref for Stream {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl DerefMut for Stream {
    fn deref_mut(&mut self) -> &mut Parts {
        &mut self.0
    }
}

impl Collection for Stream {
    const VANISHES_WHEN_EMPTY: bool = false;

    fn new(encodings: &Encodings) -> Self {
        let retention = Retention {
            seconds: encodings.stream_idmp_duration as i64,
            per_producer: encodings.stream_idmp_max_size as i64,
        };
        Self(Boxed::new(Parts {
            log: Log::default(),
            groups: Roster::new(encodings.seed),
            receipts: Receipts::new(retention, encodings.seed),
        }))
    }

    fn len(&self) -> usize {
        self.log.len()
    }

    fn encoding(&self) -> &'static str {
        "stream"
    }

    fn heap_bytes(&self, samples: Samples) -> usize {
        let groups = self.groups.heap_bytes(Group::heap_bytes);
        Boxed::<Parts>::FOOTPRINT
            + self.log.heap_bytes(samples)
            + groups
            + self.receipts.heap_bytes()
    }

    #[cfg(any(test, feature = "internals"))]
    fn check(&self) {
        self.log.check();
        self.groups.iter().for_each(|(_, group)| group.check());
        self.receipts.check();
    }
}
