//! Arguments that say what they are to the command: keys, counts, times.

use std::time::{Duration, SystemTime};

use super::args::{Arg, Args, Slot};
use super::{FOREVER, Request};

/// Marks arguments as keys, by which a command is routed.
#[derive(Clone, Copy, Debug)]
pub struct Key<A>(pub A);

impl<A: Args> Args for Key<A> {
    #[inline(always)]
    fn write_args(self, request: &mut Request) {
        let start = request.mark();
        self.0.write_args(request);
        request.note_keys(start, 1);
    }
}

/// Marks the first of each two arguments as a key, as in `MSET`.
#[derive(Clone, Copy, Debug)]
pub struct KeyPairs<A>(pub A);

impl<A: Args> Args for KeyPairs<A> {
    fn write_args(self, request: &mut Request) {
        let start = request.mark();
        self.0.write_args(request);
        request.note_keys(start, 2);
    }
}

/// Puts the number of arguments ahead of them, as `numkeys` in `LMPOP`.
#[derive(Clone, Copy, Debug)]
pub struct Counted<A>(pub A);

impl<A: Args> Args for Counted<A> {
    fn write_args(self, request: &mut Request) {
        write_counted(request, self.0, 1);
    }
}

/// Puts the number of pairs ahead of them, as `numkeys` in `MSETEX`.
#[derive(Clone, Copy, Debug)]
pub struct CountedPairs<A>(pub A);

impl<A: Args> Args for CountedPairs<A> {
    fn write_args(self, request: &mut Request) {
        write_counted(request, self.0, 2);
    }
}

fn write_counted(request: &mut Request, arguments: impl Args, per_item: u32) {
    let start = request.mark();
    arguments.write_args(request);
    let first_key = request.key_positions().next();
    request.counts_keys |= first_key == Some(start.count);
    request.insert(start, (request.mark().count - start.count) / per_item);
}

/// Part of an option that concerns all of the keys together, as `NX` does in `MSETEX`. A cluster
/// then does not split the command, so its keys must share a slot.
#[derive(Clone, Copy, Debug)]
pub struct OneSlot;

impl Args for OneSlot {
    fn write_args(self, request: &mut Request) {
        request.keep_whole();
    }
}

/// Where a command's options go, if not at its end.
#[derive(Clone, Copy, Debug)]
pub struct Options;

impl Args for Options {
    fn write_args(self, request: &mut Request) {
        request.rare().options = Some(request.mark());
    }
}

/// A `Duration`, or a `SystemTime` since 1970, in milliseconds. It is rounded up, so never to zero.
#[derive(Clone, Copy, Debug)]
pub struct Millis<T>(pub T);

pub(crate) fn whole_millis(duration: Duration) -> u128 {
    duration.as_nanos().div_ceil(1_000_000)
}

impl Arg for Millis<Duration> {
    #[inline]
    fn write_arg(&self, slot: Slot<'_>) {
        whole_millis(self.0).write_arg(slot);
    }
}

impl Arg for Millis<SystemTime> {
    fn write_arg(&self, slot: Slot<'_>) {
        // To some commands zero means "never", so the distant past is 1.
        let since_1970 = self.0.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        whole_millis(since_1970).max(1).write_arg(slot);
    }
}

/// How long a blocking command waits: a `Duration`, or [`Wait::FOREVER`].
///
/// Redis reads zero as "for ever". Here `Duration::ZERO` is the shortest wait that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait(Duration);

impl Wait {
    /// Until there is something to return, or the future is dropped.
    pub const FOREVER: Self = Self(Duration::MAX);

    /// As an argument in seconds. It makes the command a blocking one.
    pub fn seconds(self) -> impl Args {
        Blocking(self, Unit::Seconds)
    }

    /// As an argument in milliseconds. It makes the command a blocking one.
    pub fn millis(self) -> impl Args {
        Blocking(self, Unit::Millis)
    }

    pub(crate) fn duration(self) -> Duration {
        self.0
    }

    pub(super) fn spelled(self, unit: Unit) -> String {
        match (whole_millis(self.0).max(1), unit) {
            _ if self.0 >= FOREVER => "0".into(),
            (millis, Unit::Millis) => millis.to_string(),
            // Redis 6.2 truncates, and would read 0.001 as zero.
            (1, _) => "0.0011".into(),
            (millis, _) if millis % 1000 == 0 => (millis / 1000).to_string(),
            (millis, _) => format!("{}.{:03}", millis / 1000, millis % 1000),
        }
    }
}

impl From<Duration> for Wait {
    fn from(duration: Duration) -> Self {
        Self(duration)
    }
}

/// What a blocking command counts its wait in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Seconds,
    Millis,
}

struct Blocking(Wait, Unit);

impl Args for Blocking {
    fn write_args(self, request: &mut Request) {
        let Self(wait, unit) = self;
        request.block_for(wait.0);
        request.rare().wait_argument = Some((request.mark().count, unit));
        wait.spelled(unit).write_args(request);
    }
}
