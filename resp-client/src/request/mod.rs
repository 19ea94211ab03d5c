//! A command as RESP, with what routing and retrying must know about it.

pub(crate) mod args;
pub(crate) mod copies;
pub(crate) mod encoded;
pub(crate) mod fields;
pub(crate) mod integer;
pub(crate) mod layout;
mod merge;
pub(crate) mod parts;
mod properties;
mod rewrite;
pub(crate) mod script;
pub(crate) mod wire;

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use resp_codec::{Encoder, Frame, Limits, Output, OwnedFrame, Protocol, Token};
use smallvec::SmallVec;

use self::args::Args;
use self::encoded::SHARED_FROM;
pub use self::merge::Merge;
pub(crate) use self::merge::compose;
use self::parts::Unit;
pub use self::properties::Properties;
pub(crate) use self::properties::Spread;
use self::properties::{
    AWAITS_REPLICATION, CACHEABLE, CLEARS_CACHE, NAMES_ITS_VALUES, PRIMARY_ONLY, READS, RUNS_SCRIPT,
};
use self::script::Source;
use self::wire::Wire;
use crate::address::Address;
use crate::error::{Error, Result};

/// Stands for "never". It is short enough to be added to any `Instant`.
pub(crate) const FOREVER: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);

/// For reading bytes that the client has written itself.
const UNLIMITED: Limits = Limits::replies().max_bulk_len(usize::MAX);

/// Stands for the array's header until the arguments are counted.
const SHORT_HEADER: &[u8] = b"*0\r\n";

/// A command whose arguments are being written. [`Args`] write themselves to it.
#[derive(Clone)]
pub struct Request {
    wire: Wire,
    count: u32,
    /// A bit for each of the first arguments, set if that is a key. The name is bit 0.
    near_keys: u32,
    pub(crate) properties: Properties,
    pub(crate) idempotent: bool,
    /// Whether the argument ahead of the first key is the number of keys.
    counts_keys: bool,
    /// Whether it reads a stream from wherever the stream ends when the request arrives.
    pub(crate) reads_from_end: bool,
    rare: Option<Box<Rare>>,
}

/// What few requests have, kept apart so that the others are small to move.
#[derive(Clone, Default)]
pub(crate) struct Rare {
    /// The positions of the keys that `near_keys` has no bit for, in order.
    far_keys: Vec<u32>,
    /// The large arguments and their positions, in order. `wire` has an empty string for each.
    shared_arguments: Vec<(u32, Bytes)>,
    /// Where options go, if not at the end.
    pub(crate) options: Option<Mark>,
    /// How long the server may hold the reply back.
    wait: Option<Duration>,
    /// The position of the argument that gives `wait`, if that is known.
    wait_argument: Option<(u32, Unit)>,
    pub(crate) timeout: Option<Duration>,
    invalid: Option<Error>,
    /// Whether it has nothing to do, so that it is not sent and has no use for options.
    idle: bool,
    /// The script that it names by hash.
    script: Option<Arc<Source>>,
    amendment: Option<Arc<Amendment>>,
    pub(crate) last_node: Option<LastNode>,
}

/// Where an observed request was last sent. Its copies share this.
pub(crate) type LastNode = Arc<Mutex<Option<Address>>>;

/// Turns the server's reply into the one that the caller's command should have had.
pub(crate) type Amendment = dyn Fn(Frame<'_>) -> Result<OwnedFrame> + Send + Sync;

/// A place between two arguments.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    byte: usize,
    pub(crate) count: u32,
}

/// Writing.
impl Request {
    #[inline]
    pub(crate) fn new() -> Self {
        Self {
            wire: const { Wire::starting_with(SHORT_HEADER) },
            count: 0,
            near_keys: 0,
            properties: Properties::write(),
            idempotent: false,
            counts_keys: false,
            reads_from_end: false,
            rare: None,
        }
    }

    /// A sealed request of the client's own, which may be sent twice.
    pub(crate) fn of(words: impl Args) -> Self {
        let mut request = Self { idempotent: true, ..Self::new() };
        words.write_args(&mut request);
        request.finish();
        request
    }

    /// As [`Self::of`], for one that changes nothing.
    pub(crate) fn reading(words: impl Args) -> Self {
        Self { properties: Properties::read(), ..Self::of(words) }
    }

    /// Makes the command fail before it is sent, since an argument cannot be written.
    #[cold]
    pub fn reject(&mut self, reason: impl fmt::Display) {
        self.rare().invalid.get_or_insert_with(|| Error::invalid(reason));
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, argument: &[u8]) {
        if argument.len() >= SHARED_FROM {
            return self.push_shared(copies::copy(argument));
        }
        Encoder::new(&mut self.wire, Protocol::Resp2).bulk(argument);
        self.count += 1;
    }

    #[inline]
    pub(crate) fn mark(&self) -> Mark {
        Mark { byte: self.wire.len(), count: self.count }
    }

    /// Notes that every `step`th argument since `start` is a key.
    #[inline(always)]
    pub(crate) fn note_keys(&mut self, start: Mark, step: usize) {
        for position in (start.count..self.count).step_by(step) {
            self.note_key(position);
        }
    }

    #[inline(always)]
    fn note_key(&mut self, position: u32) {
        match 1_u32.checked_shl(position) {
            Some(bit) => self.near_keys |= bit,
            None => self.rare().far_keys.push(position),
        }
    }

    /// Takes back the arguments since `start`, none of which is a key.
    pub(crate) fn truncate(&mut self, start: Mark) {
        self.wire.truncate(start.byte);
        self.count = start.count;
        if let Some(rare) = &mut self.rare {
            let kept = rare.shared_arguments.partition_point(|(at, _)| *at < start.count);
            rare.shared_arguments.truncate(kept);
        }
    }

    /// Writes arguments at an earlier place, and gives the place behind them.
    pub(crate) fn insert(&mut self, at: Mark, arguments: impl Args) -> Mark {
        let end = self.mark();
        arguments.write_args(self);
        let (bytes, count) = (self.wire.len() - end.byte, self.count - end.count);
        self.wire.as_mut()[at.byte..].rotate_right(bytes);
        let moved = |position| match position {
            _ if position < at.count => position,
            _ if position < end.count => position + count,
            _ => position - end.count + at.count,
        };
        self.set_keys(self.key_positions().map(moved).collect());
        self.move_arguments(moved);
        Mark { byte: at.byte + bytes, count: at.count + count }
    }

    /// Updates the positions that are noted of arguments other than keys.
    fn move_arguments(&mut self, moved: impl Fn(u32) -> u32) {
        let Some(rare) = &mut self.rare else { return };
        let shared = rare.shared_arguments.iter_mut().map(|(position, _)| position);
        for position in shared.chain(rare.wait_argument.as_mut().map(|(position, _)| position)) {
            *position = moved(*position);
        }
        rare.shared_arguments.sort_by_key(|&(position, _)| position);
    }

    fn set_keys(&mut self, mut positions: SmallVec<[u32; 8]>) {
        positions.sort_unstable();
        positions.dedup();
        self.near_keys = 0;
        self.rare.iter_mut().for_each(|rare| rare.far_keys.clear());
        positions.into_iter().for_each(|position| self.note_key(position));
    }

    /// Keeps a cluster from splitting it or sending it to several nodes.
    fn keep_whole(&mut self) {
        self.properties.spread = Spread::One;
    }

    #[inline]
    pub(crate) fn add_option(&mut self, option: impl Args) {
        match self.rare.as_deref() {
            Some(Rare { idle: true, .. }) => {}
            Some(&Rare { options: Some(at), .. }) => {
                self.rare().options = Some(self.insert(at, option));
            }
            _ => option.write_args(self),
        }
    }

    /// Marks a command that has nothing to do, unless it was rejected.
    #[cold]
    pub(crate) fn make_idle(&mut self) {
        if self.rare().invalid.is_none() {
            let properties =
                if self.is_read_only() { Properties::read() } else { Properties::write() };
            *self = Self { properties, idempotent: true, ..Self::new() };
            self.push(b"PING");
            self.rare().idle = true;
        }
    }

    /// Exchanges the two arguments behind the last key.
    pub(crate) fn swap_behind_keys(&mut self) {
        let last_key = self.key_positions().last().unwrap_or(0);
        let ends = [0, 1, 2].map(|step| {
            Some(self.offset_behind(self.written_arguments().nth(last_key as usize + step)?))
        });
        if let [Some(start), Some(middle), Some(end)] = ends {
            self.wire.as_mut()[start..end].rotate_left(middle - start);
            self.move_arguments(|position| match position.checked_sub(last_key) {
                Some(1) => position + 1,
                Some(2) => position - 1,
                _ => position,
            });
        }
    }

    /// Keeps only the first argument, and puts another name ahead of it and others behind it.
    pub(crate) fn replace_command(&mut self, name: &str, arguments: impl Args) {
        let first = self.arguments().nth(1).unwrap_or_default().to_vec();
        self.truncate(Mark { byte: SHORT_HEADER.len(), count: 0 });
        (name, first, arguments).write_args(self);
    }

    pub(crate) fn amend_reply(
        &mut self,
        amend: impl Fn(Frame<'_>) -> Result<OwnedFrame> + Send + Sync + 'static,
    ) {
        self.rare().amendment = Some(Arc::new(amend));
    }

    pub(crate) fn set_script(&mut self, script: Option<Arc<Source>>) {
        self.rare().script = script;
    }

    pub(crate) fn block_for(&mut self, wait: Duration) {
        self.rare().wait = Some(wait);
    }

    pub(crate) fn rare(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    /// Ends the writing, which must be done once before the request is sent.
    #[inline]
    pub(crate) fn seal(&mut self) -> Result<()> {
        self.finish();
        match self.rare.as_mut().and_then(|rare| rare.invalid.take()) {
            Some(error) => Err(self.blame(error)),
            None => Ok(()),
        }
    }

    #[inline(always)]
    fn finish(&mut self) {
        match self.count {
            0..10 => self.wire.as_mut()[1] = b'0' + self.count as u8,
            _ => self.write_long_header(),
        }
        self.wire.freeze();
    }

    #[inline(never)]
    fn write_long_header(&mut self) {
        let mut digits = itoa::Buffer::new();
        let digits = digits.format(self.count).as_bytes();
        self.wire.append(&digits[1..]);
        let bytes = &mut self.wire.as_mut()[1..];
        bytes.rotate_right(digits.len() - 1);
        bytes[..digits.len()].copy_from_slice(digits);
    }
}

/// Reading.
impl Request {
    /// The name and the arguments.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = &[u8]> {
        let mut shared = self.shared_arguments().iter().peekable();
        (0..).zip(self.written_arguments()).map(move |(position, written)| {
            shared.next_if(|(at, _)| *at == position).map_or(written, |(_, bytes)| bytes)
        })
    }

    /// As [`Self::arguments`], with an empty one in place of each that is shared.
    fn written_arguments(&self) -> impl Iterator<Item = &[u8]> {
        arguments_in(&self.wire)
    }

    /// Where the next argument starts in `wire`, for one of [`Self::written_arguments`].
    fn offset_behind(&self, argument: &[u8]) -> usize {
        argument.as_ptr_range().end.addr() + "\r\n".len() - self.wire.as_ptr().addr()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &[u8]> {
        let (mut arguments, mut next) = (self.arguments(), 0);
        self.key_positions().filter_map(move |position| {
            let skipped = position - std::mem::replace(&mut next, position + 1);
            arguments.nth(skipped as usize)
        })
    }

    fn key_positions(&self) -> impl Iterator<Item = u32> {
        let in_use = u32::BITS - self.near_keys.leading_zeros();
        let near = (0..in_use).filter(|bit| self.near_keys >> bit & 1 == 1);
        near.chain(self.rare.as_ref().map_or(&[][..], |rare| &rare.far_keys).iter().copied())
    }

    pub(crate) fn name(&self) -> &str {
        self.arguments().next().and_then(|name| str::from_utf8(name).ok()).unwrap_or_default()
    }

    fn has_keys(&self) -> bool {
        self.near_keys != 0 || self.rare.as_ref().is_some_and(|rare| !rare.far_keys.is_empty())
    }

    /// The text of the script that it names by hash, if it was made from a `Script`.
    #[inline]
    pub(crate) fn script_source(&self) -> Option<&str> {
        Some(&self.rare.as_ref()?.script.as_ref()?.text)
    }

    #[inline]
    pub(crate) fn amendment(&self) -> Option<&Amendment> {
        self.rare.as_ref()?.amendment.as_deref()
    }

    #[inline]
    pub(crate) fn note_node(&self, node: &Address) {
        if let Some(last) = self.rare.as_ref().and_then(|rare| rare.last_node.as_ref()) {
            *last.lock().unwrap_or_else(PoisonError::into_inner) = Some(node.clone());
        }
    }

    /// Names this command in the error, and the version that has it if the server does not.
    #[cold]
    pub(crate) fn blame(&self, mut error: Error) -> Error {
        if let Some((major, minor)) = self.properties.first_version()
            && error.command().is_none()
            && error.is_unknown_command()
        {
            error = error.with_hint(format_args!("it needs Redis {major}.{minor}"));
        }
        error.in_command(self.name())
    }
}

/// Properties.
impl Request {
    #[inline]
    pub(crate) fn is_read_only(&self) -> bool {
        self.properties.has(READS)
    }

    /// Whether running it twice does no harm. A second wait at a stream's end would skip the
    /// entries that came since the first.
    pub(crate) fn is_repeatable(&self) -> bool {
        self.idempotent || (self.is_read_only() && !(self.reads_from_end && self.blocks()))
    }

    /// Whether a replica may answer it. A blocking read waits for what is newest, so it may not.
    pub(crate) fn suits_replica(&self) -> bool {
        self.is_read_only()
            && !self.properties.has(PRIMARY_ONLY)
            && self.has_keys()
            && !self.blocks()
    }

    /// Whether the reply depends on nothing but the arguments and the values of the keys.
    pub(crate) fn is_cacheable(&self) -> bool {
        self.properties.has(CACHEABLE) && self.is_read_only() && self.has_keys() && !self.blocks()
    }

    pub(crate) fn clears_cache(&self) -> bool {
        self.properties.has(CLEARS_CACHE)
    }

    /// Whether an error in reply may be a script's own.
    pub(crate) fn runs_script(&self) -> bool {
        self.properties.has(RUNS_SCRIPT)
    }

    pub(crate) fn names_its_values(&self) -> bool {
        self.properties.has(NAMES_ITS_VALUES)
    }

    pub(crate) fn awaits_replication(&self) -> bool {
        self.properties.has(AWAITS_REPLICATION)
    }

    #[inline]
    pub(crate) fn spread(&self) -> Spread {
        self.properties.spread
    }

    /// How long the server may hold the reply back. [`FOREVER`] or more is an endless wait.
    #[inline]
    pub(crate) fn wait(&self) -> Option<Duration> {
        self.rare.as_ref()?.wait
    }

    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.rare.as_ref().is_some_and(|rare| rare.idle)
    }

    #[inline]
    pub(crate) fn blocks(&self) -> bool {
        self.wait().is_some()
    }

    /// The time that it may take, if the client's timeout is `default`.
    #[inline]
    pub(crate) fn allowance(&self, default: Duration) -> Duration {
        self.rare.as_ref().map_or(default, |rare| {
            rare.timeout.unwrap_or(default).saturating_add(rare.wait.unwrap_or_default())
        })
    }
}

fn arguments_in(request: &[u8]) -> impl Iterator<Item = &[u8]> {
    let header = request.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    let mut rest = &request[header..];
    std::iter::from_fn(move || {
        let Ok(Some((Token::Bulk(argument), len))) = Token::parse(rest, UNLIMITED) else {
            return None;
        };
        rest = &rest[len..];
        Some(argument)
    })
}

/// An argument as a number.
fn number<N: FromStr>(argument: &[u8]) -> Option<N> {
    str::from_utf8(argument).ok()?.parse().ok()
}

/// Shows no key or value.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(self.name()).field("keys", &self.keys().count()).finish_non_exhaustive()
    }
}
