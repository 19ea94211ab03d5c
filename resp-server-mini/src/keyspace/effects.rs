//! The effect log: each write as the commands that repeat it on a replica or from a file.
//!
//! A command that has changed something is its own effect. One whose outcome depends on chance or
//! on the time gives another with [`Keyspace::propagate`], as `SPOP` gives `SREM`. While nobody
//! reads the log, it costs a branch.

use resp_codec::{Encoder, Protocol};

use super::{Keyspace, Slot};
use crate::structures::element::Element;

/// Room kept between commands. A larger burst gives its memory back.
const RETAINED: usize = 64 << 10;

/// The most elements in one effect, so that no reader meets a command too large to take.
const BATCH: usize = 1024;

/// Why a key is removed, where the request does not say how.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Removal {
    Expiry,
    Eviction,
    /// A command removes it along the way.
    Incidental,
}

/// The removals that are logged as `UNLINK`, and not as `DEL`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LazyFree {
    /// `lazyfree-lazy-expire`
    pub(crate) expiry: bool,
    /// `lazyfree-lazy-eviction`
    pub(crate) eviction: bool,
    /// `lazyfree-lazy-server-del`
    pub(crate) incidental: bool,
}

impl LazyFree {
    pub(super) fn command(self, removal: Removal) -> &'static str {
        let is_lazy = match removal {
            Removal::Expiry => self.expiry,
            Removal::Eviction => self.eviction,
            Removal::Incidental => self.incidental,
        };
        if is_lazy { "UNLINK" } else { "DEL" }
    }
}

/// Who gets an effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Readers {
    pub(crate) replicas: bool,
    pub(crate) file: bool,
}

impl Readers {
    pub(crate) const ALL: Self = Self { replicas: true, file: true };
}

/// One command of the log.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effect<'a> {
    pub(crate) database: usize,
    pub(crate) readers: Readers,
    count: usize,
    arguments: &'a [u8],
}

impl Effect<'_> {
    /// Adds it as a request.
    pub(crate) fn encode(&self, into: &mut Vec<u8>) {
        Encoder::new(into, Protocol::Resp2).array(self.count);
        into.extend_from_slice(self.arguments);
    }
}

/// The arguments of an effect that is being written.
pub(crate) struct Words<'a> {
    bytes: &'a mut Vec<u8>,
    count: usize,
}

impl Words<'_> {
    pub(crate) fn add(&mut self, word: impl AsRef<[u8]>) -> &mut Self {
        Encoder::new(self.bytes, Protocol::Resp2).bulk(word.as_ref());
        self.count += 1;
        self
    }

    pub(crate) fn int(&mut self, int: i64) -> &mut Self {
        self.add(&*Element::Int(int).text())
    }

    pub(crate) fn all(&mut self, words: impl IntoIterator<Item: AsRef<[u8]>>) -> &mut Self {
        words.into_iter().fold(self, |all, word| all.add(word))
    }
}

/// The effects that have not been passed on yet.
#[derive(Debug)]
pub(crate) struct Effects {
    pub(crate) are_wanted: bool,
    /// A script can narrow this.
    pub(crate) readers: Readers,
    /// Whether the running command has given an effect in place of its request.
    pub(crate) is_rewritten: bool,
    pub(crate) lazy_free: LazyFree,
    /// Each with where its arguments end.
    queue: Vec<(Effect<'static>, usize)>,
    bytes: Vec<u8>,
}

impl Default for Effects {
    fn default() -> Self {
        let (are_wanted, is_rewritten, lazy_free, queue, bytes) = Default::default();
        Self { are_wanted, readers: Readers::ALL, is_rewritten, lazy_free, queue, bytes }
    }
}

impl Effects {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    #[inline]
    pub(crate) fn add(
        &mut self,
        database: usize,
        readers: Readers,
        write: impl FnOnce(&mut Words),
    ) {
        if self.are_wanted {
            self.push(database, readers, write);
        }
    }

    // Out of line, so that a handler holds only the branch above.
    #[inline(never)]
    fn push(&mut self, database: usize, readers: Readers, write: impl FnOnce(&mut Words)) {
        let mut words = Words { bytes: &mut self.bytes, count: 0 };
        write(&mut words);
        let effect = Effect { database, readers, count: words.count, arguments: &[] };
        self.queue.push((effect, self.bytes.len()));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Effect<'_>> + Clone {
        self.queue.iter().scan(0, |start, &(effect, end)| {
            Some(Effect { arguments: &self.bytes[std::mem::replace(start, end)..end], ..effect })
        })
    }

    pub(crate) fn clear(&mut self) {
        self.queue.clear();
        self.queue.shrink_to(RETAINED / 64);
        self.bytes.clear();
        self.bytes.shrink_to(RETAINED);
    }
}

impl Keyspace {
    /// Logs a command in place of the one that is running. It may be called more than once.
    #[inline]
    pub(crate) fn propagate(&mut self, write: impl FnOnce(&mut Words)) {
        if self.effects.are_wanted {
            self.effects.is_rewritten = true;
            self.effects.push(self.selected, self.effects.readers, write);
        }
    }

    /// Keeps the running command's request out of the log, even if it has given no other effect.
    pub(crate) fn propagate_nothing_else(&mut self) {
        self.effects.is_rewritten = self.effects.are_wanted;
    }

    /// Logs `name key element…`, as several commands if there are many elements.
    pub(crate) fn propagate_elements(&mut self, name: &str, key: &[u8], elements: &[Vec<u8>]) {
        for batch in elements.chunks(BATCH) {
            self.propagate(|words| _ = words.add(name).add(key).all(batch));
        }
    }

    /// Logs that the running command has removed `key`.
    pub(crate) fn propagate_removal(&mut self, key: &[u8], removal: Removal) {
        let name = self.effects.lazy_free.command(removal);
        self.propagate(|words| _ = words.add(name).add(key));
    }

    /// Logs a change of the server's own, such as an expiry, which no command is to answer for.
    pub(crate) fn propagate_own(&mut self, changes: u64, write: impl FnOnce(&mut Words)) {
        self.own_changes += changes;
        self.effects.add(self.selected, Readers::ALL, write);
    }

    /// How many changes commands have made since the start.
    #[inline]
    pub(crate) fn changes_by_commands(&self) -> u64 {
        self.changes.wrapping_sub(self.own_changes)
    }
}

impl Slot<'_> {
    /// Logs `name key`, and then what `write` adds. See [`Keyspace::propagate`].
    #[inline]
    pub(crate) fn propagate(&mut self, name: &str, write: impl FnOnce(&mut Words)) {
        self.keyspace.propagate(|words| write(words.add(name).add(self.key)));
    }

    /// See [`Keyspace::propagate_removal`].
    pub(crate) fn propagate_removal(&mut self, removal: Removal) {
        self.keyspace.propagate_removal(self.key, removal);
    }
}
