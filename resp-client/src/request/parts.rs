//! Arguments that say what they are to the command: keys, counts, times.

use std::time::{Duration, SystemTime};

use super::Request;
use super::args::Slot;
use crate::{Arg, Args};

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
    request.insert(start, (request.mark().count - start.count) / per_item);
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
        let spell = |millis| match millis {
            // Redis 6.2 truncates, and would read 0.001 as zero.
            1 => "0.0011".into(),
            _ if millis % 1000 == 0 => (millis / 1000).to_string(),
            _ => format!("{}.{:03}", millis / 1000, millis % 1000),
        };
        Blocking(self.0, self.limit().map_or_else(|| "0".into(), spell))
    }

    /// As an argument in milliseconds. It makes the command a blocking one.
    pub fn millis(self) -> impl Args {
        Blocking(self.0, self.limit().unwrap_or(0))
    }

    fn limit(self) -> Option<u128> {
        (self.0 < crate::clock::FOREVER).then(|| whole_millis(self.0).max(1))
    }
}

impl From<Duration> for Wait {
    fn from(duration: Duration) -> Self {
        Self(duration)
    }
}

struct Blocking<A>(Duration, A);

impl<A: Arg> Args for Blocking<A> {
    fn write_args(self, request: &mut Request) {
        request.block_for(self.0);
        self.1.write_args(request);
    }
}
