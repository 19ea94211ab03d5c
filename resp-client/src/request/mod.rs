//! A command as RESP, with what routing and retrying must know about it.

pub(crate) mod args;
pub(crate) mod fields;
pub(crate) mod integer;
pub(crate) mod parts;
pub(crate) mod script;
pub(crate) mod wire;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use resp_codec::{Encoder, Output, Protocol};
use smallvec::SmallVec;

use self::script::Source;
use self::wire::Wire;
use crate::{Args, Each, Error, Result};

/// Stands for the array's header until the arguments are counted.
const SHORT_HEADER: &[u8] = b"*0\r\n";

/// A command whose arguments are being written. [`Args`] write themselves to it.
#[derive(Clone)]
pub struct Request {
    wire: Wire,
    count: u32,
    /// A bit for each of the first arguments, set if that is a key. The name is bit 0.
    near_keys: u32,
    pub(crate) read_only: bool,
    pub(crate) idempotent: bool,
    rare: Option<Box<Rare>>,
}

/// What few requests have, kept apart so that the others are small to move.
#[derive(Clone, Default)]
pub(crate) struct Rare {
    /// The positions of the keys that `near_keys` has no bit for, in order.
    far_keys: Vec<u32>,
    /// Where options go, if not at the end.
    pub(crate) options: Option<Mark>,
    /// How long the server may hold the reply back.
    wait: Option<Duration>,
    pub(crate) timeout: Option<Duration>,
    invalid: Option<Error>,
    /// Whether `PING` has taken its place, which has no use for its options.
    idle: bool,
    /// The script that it names by hash.
    script: Option<Arc<Source>>,
}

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
        let mut wire = Wire::new();
        wire.append(SHORT_HEADER);
        Self { wire, count: 0, near_keys: 0, read_only: false, idempotent: false, rare: None }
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
        Self { read_only: true, ..Self::of(words) }
    }

    /// A sealed request with other words, which may be repeated if this one may.
    pub(crate) fn reworded(&self, words: impl Args) -> Self {
        Self { read_only: self.read_only, idempotent: self.idempotent, ..Self::of(words) }
    }

    /// Makes the command fail before it is sent, since an argument cannot be written.
    #[cold]
    pub fn reject(&mut self, reason: impl fmt::Display) {
        self.rare().invalid.get_or_insert_with(|| Error::invalid(reason));
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, argument: &[u8]) {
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
    }

    /// Writes arguments at an earlier place, and gives the place behind them.
    pub(crate) fn insert(&mut self, at: Mark, arguments: impl Args) -> Mark {
        let end = self.mark();
        arguments.write_args(self);
        let (bytes, count) = (self.wire.len() - end.byte, self.count - end.count);
        self.wire.as_mut()[at.byte..].rotate_right(bytes);
        let mut keys: SmallVec<[u32; 8]> = self.key_positions().collect();
        for key in keys.iter_mut().filter(|key| **key >= at.count) {
            *key = if *key < end.count { *key + count } else { *key - end.count + at.count };
        }
        keys.sort_unstable();
        self.near_keys = 0;
        self.rare.iter_mut().for_each(|rare| rare.far_keys.clear());
        keys.into_iter().for_each(|position| self.note_key(position));
        Mark { byte: at.byte + bytes, count: at.count + count }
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

    /// Puts `PING` in the place of a command that has nothing to do, unless it was rejected.
    #[cold]
    pub(crate) fn make_idle(&mut self) {
        if self.rare().invalid.is_none() {
            *self = Self { read_only: self.read_only, idempotent: true, ..Self::new() };
            self.push(b"PING");
            self.rare().idle = true;
        }
    }

    /// Exchanges the two arguments behind the last key.
    pub(crate) fn swap_behind_keys(&mut self) {
        let last_key = self.key_positions().last().unwrap_or(0) as usize;
        let end_of = |argument: &[u8]| argument.as_ptr_range().end.addr() + "\r\n".len();
        let ends = [0, 1, 2].map(|step| {
            Some(end_of(self.arguments().nth(last_key + step)?) - self.wire.as_ptr().addr())
        });
        if let [Some(start), Some(middle), Some(end)] = ends {
            self.wire.as_mut()[start..end].rotate_left(middle - start);
        }
    }

    pub(crate) fn set_script(&mut self, script: Option<Arc<Source>>) {
        self.rare().script = script;
    }

    /// A sealed copy with another name and first argument.
    pub(crate) fn with_start(&self, name: &str, first: &str) -> Self {
        let Self { wire, .. } = Self::of((name, first, Each(self.arguments().skip(2))));
        Self { wire, ..self.clone() }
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

    #[inline]
    fn finish(&mut self) {
        match self.count {
            0..10 => self.wire.as_mut()[1] = b'0' + self.count as u8,
            _ => self.write_long_header(),
        }
        self.wire.freeze();
    }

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
    #[inline]
    pub(crate) fn wire(&self) -> &Wire {
        &self.wire
    }

    /// The name and the arguments.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = &[u8]> {
        fn line(bytes: &[u8]) -> Option<(usize, &[u8])> {
            let end = bytes.iter().position(|&byte| byte == b'\r')?;
            Some((str::from_utf8(&bytes[1..end]).ok()?.parse().ok()?, &bytes[end + 2..]))
        }
        let mut rest = line(&self.wire).map_or(&[][..], |(_, rest)| rest);
        std::iter::from_fn(move || {
            let (len, body) = line(rest)?;
            rest = &body[len + 2..];
            Some(&body[..len])
        })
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
        near.chain(self.rare.iter().flat_map(|rare| rare.far_keys.iter().copied()))
    }

    pub(crate) fn name(&self) -> &str {
        self.arguments().next().and_then(|name| str::from_utf8(name).ok()).unwrap_or_default()
    }

    #[inline]
    pub(crate) fn script(&self) -> Option<&Source> {
        self.rare.as_ref()?.script.as_deref()
    }

    /// Names this command in the error.
    #[cold]
    pub(crate) fn blame(&self, error: Error) -> Error {
        error.in_command(self.name())
    }

    pub(crate) fn has_script(&self) -> bool {
        self.script().is_some()
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// Whether running it twice does no harm.
    pub(crate) fn is_repeatable(&self) -> bool {
        self.read_only || self.idempotent
    }

    #[inline]
    pub(crate) fn blocks(&self) -> bool {
        self.rare.as_ref().is_some_and(|rare| rare.wait.is_some())
    }

    /// The time that it may take, if the client's timeout is `default`.
    #[inline]
    pub(crate) fn allowance(&self, default: Duration) -> Duration {
        self.rare.as_ref().map_or(default, |rare| {
            rare.timeout.unwrap_or(default).saturating_add(rare.wait.unwrap_or_default())
        })
    }
}

/// Shows no key or value.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(self.name()).field("keys", &self.keys().count()).finish_non_exhaustive()
    }
}
