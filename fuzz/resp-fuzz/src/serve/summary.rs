use std::fmt;

use super::Surprise;

/// What a [`Serving`](super::Serving) has done so far. It displays as one line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub(super) connections: u64,
    pub(super) replies: u64,
    /// By each surprise's place in [`Surprise::all`].
    pub(super) surprises: [u64; Surprise::COUNT],
}

impl Summary {
    /// How many connections clients have opened.
    pub fn connections(&self) -> u64 {
        self.connections
    }

    /// How many replies have passed, with or without a surprise.
    pub fn replies(&self) -> u64 {
        self.replies
    }

    /// Each surprise that was sprung, and how often. With none, no client was put to the test.
    pub fn surprises(&self) -> impl Iterator<Item = (Surprise, u64)> {
        Surprise::all().zip(self.surprises).filter(|&(_, count)| count > 0)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (connections, replies) = (self.connections, self.replies);
        let total: u64 = self.surprises.iter().sum();
        write!(f, "Connections: {connections}. Replies: {replies}. Surprises: {total}")?;
        let kinds = Vec::from_iter(self.surprises().map(|(kind, count)| format!("{kind} {count}")));
        if total > 0 {
            write!(f, " ({})", kinds.join(", "))?;
        }
        f.write_str(".")
    }
}
