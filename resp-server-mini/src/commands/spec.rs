//! A command's declaration. Dispatch, the arity check, its keys and `COMMAND` all come from it.

use smallvec::SmallVec;

use crate::structures::element::canonical_int;

/// A set of the flags below.
pub(crate) type Flags = u32;

pub(crate) const NONE: Flags = 0;
pub(crate) const WRITE: Flags = 1 << 0;
pub(crate) const READONLY: Flags = 1 << 1;
/// It may grow the data, so it is refused when memory is full.
pub(crate) const DENYOOM: Flags = 1 << 2;
pub(crate) const ADMIN: Flags = 1 << 3;
pub(crate) const PUBSUB: Flags = 1 << 4;
pub(crate) const NOSCRIPT: Flags = 1 << 5;
pub(crate) const BLOCKING: Flags = 1 << 6;
pub(crate) const LOADING: Flags = 1 << 7;
pub(crate) const STALE: Flags = 1 << 8;
pub(crate) const SKIP_MONITOR: Flags = 1 << 9;
pub(crate) const SKIP_SLOWLOG: Flags = 1 << 10;
pub(crate) const FAST: Flags = 1 << 11;
/// It runs before login.
pub(crate) const NO_AUTH: Flags = 1 << 12;
pub(crate) const NO_MANDATORY_KEYS: Flags = 1 << 13;
pub(crate) const NO_ASYNC_LOADING: Flags = 1 << 14;
pub(crate) const NO_MULTI: Flags = 1 << 15;
/// It runs while a script has the server.
pub(crate) const ALLOW_BUSY: Flags = 1 << 16;

/// It may use a slot that is being imported, as if it came behind `ASKING`.
pub(crate) const ASKING: Flags = 1 << 17;

// `COMMAND` does not show the flags from here on.

/// It runs other commands, which give their own effects.
pub(crate) const RUNS_COMMANDS: Flags = 1 << 18;
/// It meets keys that it does not name, so the expiries that it causes are no unit.
pub(crate) const ANY_KEYS: Flags = 1 << 19;
/// A sentinel does not have it. The table sets this.
pub(crate) const DATA_ONLY: Flags = 1 << 20;
pub(crate) const SENTINEL_ONLY: Flags = 1 << 21;
/// Redis 6.2 does not have it.
pub(crate) const MODERN: Flags = 1 << 24;
/// Inside `MULTI` it runs at once.
pub(crate) const UNQUEUED: Flags = 1 << 25;
/// A RESP2 connection may send it while subscribed.
pub(crate) const WHILE_SUBSCRIBED: Flags = 1 << 26;
/// It is not flagged as a write, but waits while writes are paused.
pub(crate) const MAY_WRITE: Flags = 1 << 27;
/// Only Redis 6.2 has it.
pub(crate) const RETIRED: Flags = 1 << 30;
/// In Redis 6.2 it has no options, so its least number of arguments is the only one.
pub(crate) const MODERN_OPTIONS: Flags = 1 << 31;
/// It is this server's own, for tests to steer it with. No fault hits it.
pub(crate) const CONTROL: Flags = 1 << 23;

/// Redis's grouping of commands, in `COMMAND DOCS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Bitmap,
    Cluster,
    Connection,
    Generic,
    Geo,
    Hash,
    HyperLogLog,
    List,
    PubSub,
    Scripting,
    Sentinel,
    Server,
    Set,
    SortedSet,
    Stream,
    String,
    Transactions,
}

pub(crate) struct Family<Handler: 'static> {
    pub(crate) group: Group,
    /// A list for each of the family's files.
    pub(crate) commands: &'static [&'static [Command<Handler>]],
}

pub(crate) struct Command<Handler> {
    pub(crate) spec: Spec,
    pub(crate) handler: Handler,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Spec {
    /// In lower case. A subcommand is `parent|child`; its parent and `HELP` need no declaration.
    pub(crate) name: &'static str,
    /// The number of arguments, the name included. A negative one is a minimum.
    pub(crate) arity: i32,
    pub(crate) flags: Flags,
    pub(crate) keys: Keys,
}

/// Positions in a request, counting its name as 0.
pub(crate) type Positions = SmallVec<[usize; 4]>;

/// Where a request's keys are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Keys {
    /// The first key at a fixed position, or 0 for none.
    pub(crate) first: usize,
    /// The last such key. A negative position counts from the end.
    pub(crate) last: isize,
    pub(crate) step: usize,
    pub(crate) movable: Option<MovableKeys>,
    /// Whether the fixed positions are only shown, and `movable` finds every key.
    pub(crate) is_nominal: bool,
}

/// Keys whose positions depend on other arguments.
#[derive(Clone, Copy, Debug)]
pub(crate) enum MovableKeys {
    /// The argument at `count_at` says how many follow it, `step` apart.
    Counted { count_at: usize, step: usize },
    /// A function of the whole request finds them.
    Found(fn(&[&[u8]]) -> Positions),
}

impl<Handler> Command<Handler> {
    pub(crate) const fn new(
        name: &'static str,
        arity: i32,
        flags: Flags,
        handler: Handler,
    ) -> Self {
        let keys = Keys { first: 0, last: 0, step: 0, movable: None, is_nominal: false };
        Self { spec: Spec { name, arity, flags, keys }, handler }
    }

    /// Its first argument is its one key.
    pub(crate) const fn key(self) -> Self {
        self.keys(1, 1, 1)
    }

    /// See [`Keys`].
    pub(crate) const fn keys(mut self, first: usize, last: isize, step: usize) -> Self {
        self.spec.keys = Keys { first, last, step, ..self.spec.keys };
        self
    }

    /// See [`Keys::is_nominal`].
    pub(crate) const fn nominal_key(mut self, position: usize) -> Self {
        self.spec.keys.is_nominal = true;
        self.keys(position, position.cast_signed(), 1)
    }

    /// See [`MovableKeys::Counted`].
    pub(crate) const fn counted_keys(mut self, count_at: usize, step: usize) -> Self {
        self.spec.keys.movable = Some(MovableKeys::Counted { count_at, step });
        self
    }

    /// See [`MovableKeys::Found`].
    pub(crate) const fn found_keys(mut self, find: fn(&[&[u8]]) -> Positions) -> Self {
        self.spec.keys.movable = Some(MovableKeys::Found(find));
        self
    }
}

impl Spec {
    /// Whether it has any of `flags`.
    #[inline]
    pub(crate) fn is(&self, flags: Flags) -> bool {
        self.flags & flags != 0
    }

    /// Its flags, but with [`LOADING`] and [`STALE`] set if it is refused in those states. So the
    /// demands of several commands add up by `|`.
    #[inline]
    pub(crate) fn demands(&self) -> Flags {
        self.flags ^ (LOADING | STALE | ALLOW_BUSY)
    }

    #[inline]
    pub(crate) fn takes(&self, argument_count: usize, is_modern: bool) -> bool {
        let arity = self.arity.unsigned_abs() as usize;
        let has_options = self.arity < 0 && (is_modern || !self.is(MODERN_OPTIONS));
        argument_count == arity || (has_options && argument_count > arity)
    }

    /// The keys of `request`. A count that is malformed or too large names none.
    pub(crate) fn keys_of<'a>(&self, request: &[&'a [u8]]) -> impl Iterator<Item = &'a [u8]> {
        let Keys { first, last, step, movable, is_nominal } = self.keys;
        let last =
            usize::try_from(last).unwrap_or_else(|_| request.len().saturating_add_signed(last));
        let mut positions = Positions::new();
        if first > 0 && !is_nominal {
            positions.extend((first..=last).step_by(step));
        }
        match movable {
            Some(MovableKeys::Counted { count_at, step }) => {
                let count = request.get(count_at).and_then(|count| canonical_int(count));
                let count = count.and_then(|count| usize::try_from(count).ok()).unwrap_or(0);
                let following = (count_at + 1..request.len()).step_by(step);
                if count <= following.len() {
                    positions.extend(following.take(count));
                }
            }
            Some(MovableKeys::Found(find)) => positions.extend(find(request)),
            None => {}
        }
        positions.into_iter().filter_map(|position| request.get(position).copied())
    }
}
