//! Where a server stands in the replication stream, and the latest bytes of that stream.

use std::collections::VecDeque;
use std::mem;

/// Two servers with the same position have the same data.
#[derive(Clone, Debug)]
pub(crate) struct Position {
    /// Names a line of writes. Each promotion starts a new one.
    pub(crate) id: String,
    pub(crate) offset: u64,
}

pub(super) struct History {
    pub(super) position: Position,
    /// Where this line branched off. A replica that is not past that can go on from here.
    pub(super) parent: Option<Position>,
    /// There is none until the first replica.
    pub(super) backlog: Option<VecDeque<u8>>,
    capacity: usize,
}

impl History {
    pub(super) fn new(id: String) -> Self {
        Self { position: Position { id, offset: 0 }, parent: None, backlog: None, capacity: 0 }
    }

    pub(super) fn is_kept(&self) -> bool {
        self.backlog.is_some()
    }

    pub(super) fn keep(&mut self) {
        self.backlog.get_or_insert_default();
    }

    pub(super) fn resize(&mut self, capacity: usize) {
        self.capacity = capacity;
        self.append(&[]);
    }

    pub(super) fn append(&mut self, bytes: &[u8]) {
        self.position.offset += bytes.len() as u64;
        if let Some(backlog) = &mut self.backlog {
            let kept = &bytes[bytes.len().saturating_sub(self.capacity)..];
            backlog.drain(..(backlog.len() + kept.len()).saturating_sub(self.capacity));
            backlog.extend(kept);
        }
    }

    /// Goes on under a new name.
    pub(super) fn branch(&mut self, id: String) {
        let offset = self.position.offset;
        self.parent = Some(mem::replace(&mut self.position, Position { id, offset }));
    }

    /// Forgets the past, since the data has been replaced.
    pub(super) fn restart(&mut self, position: Position) {
        (self.position, self.parent) = (position, None);
        self.backlog.iter_mut().for_each(VecDeque::clear);
    }

    /// What a replica at `from` has missed, if all of that is still here.
    pub(super) fn since(&self, from: &Position) -> Option<Vec<u8>> {
        let mut lines = [Some(&self.position), self.parent.as_ref()].into_iter().flatten();
        lines.find(|line| line.id == from.id && from.offset <= line.offset)?;
        let (backlog, missed) = (self.backlog.as_ref()?, self.position.offset - from.offset);
        let start = backlog.len().checked_sub(missed.try_into().ok()?)?;
        Some(backlog.range(start..).copied().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_goes_on_only_from_a_shared_past_that_is_still_kept() {
        let mut history = History::new("old".into());
        history.resize(4);
        history.keep();
        history.append(b"abc");
        history.branch("new".into());
        history.append(b"de");
        for (id, offset, missed) in [
            ("old", 3, Some("de")),
            ("old", 1, Some("bcde")),
            ("new", 5, Some("")),
            ("old", 0, None),
            ("old", 4, None),
            ("new", 6, None),
            ("other", 5, None),
        ] {
            let found = history.since(&Position { id: id.into(), offset });
            assert_eq!(found, missed.map(Vec::from), "{id} {offset}");
        }
    }
}
