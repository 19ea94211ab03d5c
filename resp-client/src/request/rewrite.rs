//! Other forms of a sealed request: with fewer keys, a shorter wait, or a script's source.

use std::time::Duration;

use super::args::{Args, Each};
use super::parts::{Key, Wait};
use super::{FOREVER, Request, arguments_in, number};

impl Request {
    /// A sealed request with other words, and with the properties of this one.
    pub(crate) fn reworded(&self, words: impl Args) -> Self {
        Self { properties: self.properties, idempotent: self.idempotent, ..Self::of(words) }
    }

    /// A copy that blocks for `wait`. It is `None` if this request waits for ever, or if it is not
    /// known which argument is the timeout.
    pub(crate) fn with_wait(&self, wait: Duration) -> Option<Self> {
        let rare = self.rare.as_ref().filter(|rare| rare.wait.is_some_and(|it| it < FOREVER))?;
        let (position, unit) = rare.wait_argument?;
        let position = position as usize;
        let before = Each(self.arguments().take(position));
        let after = Each(self.arguments().skip(position + 1));
        let mut copy = self.with_words((before, Wait::from(wait).spelled(unit), after));
        copy.block_for(wait);
        Some(copy)
    }

    /// The `EVAL` or `EVAL_RO` form of a request that names a [`Script`](super::script::Script) by
    /// its hash.
    pub(crate) fn with_source(&self) -> Option<Self> {
        let name = if self.is_read_only() { "EVAL_RO" } else { "EVAL" };
        let mut copy =
            self.with_words((name, self.script_source()?, Each(self.arguments().skip(2))));
        copy.set_script(None);
        Some(copy)
    }

    /// For each group of indexes into [`keys`](Self::keys), the command for just those keys.
    ///
    /// A key takes the arguments up to the next key along, and the last key as many as the one
    /// before it. The rest is in every part.
    pub(crate) fn split(&self, groups: &[Vec<usize>]) -> Vec<Self> {
        let arguments = Vec::from_iter(self.arguments());
        let mut bounds = Vec::from_iter(self.key_positions().map(|position| position as usize));
        let [.., previous, last] = bounds[..] else { return vec![self.clone(); groups.len()] };
        let keys = bounds.len();
        bounds.push((last + (last - previous)).min(arguments.len()));
        let (mut head, tail) = (&arguments[..bounds[0]], &arguments[bounds[keys]..]);

        // `Counted` counts arguments, and `CountedPairs` pairs.
        let mut count_per_key = None;
        if let (true, [rest @ .., count]) = (self.counts_keys, head) {
            (head, count_per_key) = (rest, number::<usize>(count).map(|count| count / keys));
        }
        let part = |group: &Vec<usize>| {
            let count = count_per_key.map(|each| each * group.len());
            let shares = group.iter().map(|&key| {
                (Key(arguments[bounds[key]]), &arguments[bounds[key] + 1..bounds[key + 1]])
            });
            let part = self.reworded((head, count.into_iter(), shares, tail));
            Self { counts_keys: self.counts_keys, ..part }
        };
        groups.iter().map(part).collect()
    }

    /// The bytes ahead of an empty third argument's header, and those from its end on.
    pub(crate) fn around_value(&self) -> (Vec<u8>, Vec<u8>) {
        let bytes = self.to_bytes();
        let value = arguments_in(&bytes).nth(2).unwrap_or_default();
        let (head, tail) = bytes.split_at(value.as_ptr().addr() - bytes.as_ptr().addr());
        (head[..head.len() - "$0\r\n".len()].to_vec(), tail.to_vec())
    }

    /// A sealed copy with as many words as this one has, so that its keys keep their places.
    fn with_words(&self, words: impl Args) -> Self {
        let other = Self::of(words);
        let shared_arguments = other.shared_arguments().to_vec();
        let mut copy = Self { wire: other.wire, rare: self.rare.clone(), ..*self };
        copy.rare().shared_arguments = shared_arguments;
        copy
    }
}
