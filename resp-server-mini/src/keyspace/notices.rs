//! What happened to which key, queued for the engine to pass on after each command.

use std::ops::Range;

use crate::types::Kind;

/// Room kept between commands. A larger burst gives its memory back.
const RETAINED: usize = 1024;

/// A class of keyspace events, whose value is its letter in `notify-keyspace-events`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Class {
    Generic = b'g',
    String = b'$',
    List = b'l',
    Set = b's',
    Hash = b'h',
    SortedSet = b'z',
    Stream = b't',
    #[cfg(feature = "arrays")]
    Array = b'a',
    #[cfg(feature = "json")]
    Module = b'd',
    Expired = b'x',
    Evicted = b'e',
    Miss = b'm',
    New = b'n',
    Overwritten = b'o',
    TypeChanged = b'c',
    /// No letter selects it. It is for a write that has no keyspace event, or only to wake waiters.
    Silent = 0,
    /// Nor does any select this, which says that a stream's pending entries changed.
    Claimable = 1,
}

impl From<Kind> for Class {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::String => Self::String,
            Kind::List => Self::List,
            Kind::Hash => Self::Hash,
            Kind::Set => Self::Set,
            Kind::SortedSet => Self::SortedSet,
            Kind::Stream => Self::Stream,
            #[cfg(feature = "arrays")]
            Kind::Array => Self::Array,
            #[cfg(feature = "bloom")]
            Kind::Bloom => Self::Silent,
            #[cfg(feature = "json")]
            Kind::Json => Self::Module,
            #[cfg(feature = "vector-sets")]
            Kind::VectorSet => Self::Silent,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Notice<Key> {
    pub(crate) database: usize,
    pub(crate) key: Key,
    pub(crate) class: Class,
    pub(crate) event: &'static str,
    /// Whether the key's value or deadline changed. If not, it is only a keyspace event.
    pub(crate) is_write: bool,
}

impl<Key> Notice<Key> {
    /// A write that adds nothing and leaves the key in place wakes nobody. That shows: a group's
    /// reader that ran again would remake its consumer, or get what `XGROUP SETID` went back over.
    pub(crate) fn wakes_waiters(&self) -> bool {
        self.class == Class::Silent
            || (self.is_write && !matches!(self.event, "expire" | "persist" | "xdel" | "xtrim"))
    }

    fn with_key<Other>(&self, key: Other) -> Notice<Other> {
        let Self { database, class, event, is_write, .. } = *self;
        Notice { database, key, class, event, is_write }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Notices {
    are_wanted: bool,
    queue: Vec<Notice<Range<usize>>>,
    /// The fields that notices name, each behind its notice's place in the queue.
    fields: Vec<(usize, Range<usize>)>,
    /// The text of the keys and the fields.
    keys: Vec<u8>,
}

impl Notices {
    /// While nobody wants them, notices cost one branch.
    #[inline]
    pub(crate) fn set_wanted(&mut self, are_wanted: bool) {
        self.are_wanted = are_wanted;
    }

    #[inline]
    pub(super) fn are_wanted(&self) -> bool {
        self.are_wanted
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    #[inline]
    pub(super) fn push(&mut self, notice: Notice<&[u8]>) {
        if self.are_wanted {
            let start = self.keys.len();
            self.keys.extend_from_slice(notice.key);
            self.queue.push(notice.with_key(start..self.keys.len()));
        }
    }

    /// Names the fields of a hash that the last notice is about.
    #[inline]
    pub(super) fn add_fields<'a>(&mut self, names: impl Iterator<Item = &'a [u8]>) {
        if self.are_wanted {
            for name in names {
                let start = self.keys.len();
                self.keys.extend_from_slice(name);
                self.fields.push((self.queue.len() - 1, start..self.keys.len()));
            }
        }
    }

    /// The fields that notice number `place` names.
    pub(crate) fn fields(&self, place: usize) -> impl Iterator<Item = &[u8]> + Clone {
        let from_first = &self.fields[self.fields.partition_point(|field| field.0 < place)..];
        let own = from_first.iter().take_while(move |field| field.0 == place);
        own.map(|field| &self.keys[field.1.clone()])
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Notice<&[u8]>> {
        self.queue.iter().map(|notice| notice.with_key(&self.keys[notice.key.clone()]))
    }

    pub(crate) fn clear(&mut self) {
        self.queue.clear();
        self.queue.shrink_to(RETAINED);
        self.fields.clear();
        self.fields.shrink_to(RETAINED);
        self.keys.clear();
        self.keys.shrink_to(RETAINED * 64);
    }
}
