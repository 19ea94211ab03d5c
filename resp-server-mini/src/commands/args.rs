//! Reading a command's arguments.

use std::ops::{Deref, RangeInclusive};

use super::{Error, Outcome};
use crate::Compat;
use crate::keyspace::Keyspace;
use crate::structures::element::canonical_int;
use crate::types::number;

/// The arguments that have not been read yet. A handler gets those after the command's name.
///
/// Reading past the end is a syntax error, which is what Redis calls an option with no value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Args<'a>(&'a [&'a [u8]]);

impl<'a> Args<'a> {
    #[inline]
    pub(crate) fn new(args: &'a [&'a [u8]]) -> Self {
        Self(args)
    }

    /// All that are left.
    #[inline]
    pub(crate) fn rest(self) -> &'a [&'a [u8]] {
        self.0
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(crate) fn next(&mut self) -> Outcome<&'a [u8]> {
        self.optional().ok_or(Error::SYNTAX)
    }

    #[inline]
    pub(crate) fn optional(&mut self) -> Option<&'a [u8]> {
        self.0.split_off_first().copied()
    }

    #[inline]
    pub(crate) fn take<const N: usize>(&mut self) -> Outcome<[&'a [u8]; N]> {
        let taken;
        (taken, self.0) = self.0.split_first_chunk().ok_or(Error::SYNTAX)?;
        Ok(*taken)
    }

    /// The next `count`, if there are that many.
    #[inline]
    pub(crate) fn several(&mut self, count: usize) -> Option<&'a [&'a [u8]]> {
        self.0.split_off(..count)
    }

    /// All that are left, two by two, if their number is even.
    #[inline]
    pub(crate) fn pairs(self) -> Option<&'a [[&'a [u8]; 2]]> {
        let (pairs, odd) = self.0.as_chunks();
        odd.is_empty().then_some(pairs)
    }

    #[inline]
    pub(crate) fn int(&mut self) -> Outcome<i64> {
        self.next()?.int()
    }

    /// The next argument, to match against option names in upper case.
    #[inline]
    pub(crate) fn keyword(&mut self) -> Option<Keyword<'a>> {
        self.optional().map(Keyword::new)
    }

    /// Takes the next argument if it is `name`, in any letter case.
    #[inline]
    pub(crate) fn flag(&mut self, name: &str) -> bool {
        let is_next = self.0.first().is_some_and(|next| next.eq_ignore_ascii_case(name.as_bytes()));
        is_next && self.optional().is_some()
    }

    /// A syntax error if any argument is left.
    #[inline]
    pub(crate) fn end(self) -> Outcome {
        if self.is_empty() { Ok(()) } else { Err(Error::SYNTAX) }
    }
}

/// Ways to read one argument, each with Redis's usual error.
pub(crate) trait Parse {
    /// An integer, or `error`.
    fn int_or(&self, error: Error) -> Outcome<i64>;

    fn double(&self, compat: Compat) -> Outcome<f64>;

    #[inline]
    fn int(&self) -> Outcome<i64> {
        self.int_or(Error::NOT_AN_INTEGER)
    }

    fn int_within(&self, range: RangeInclusive<i64>) -> Outcome<i64> {
        let (int, low, high) = (self.int()?, range.start(), range.end());
        let outside = || format!("ERR value is out of range, value must between {low} and {high}");
        if range.contains(&int) { Ok(int) } else { Err(outside().into()) }
    }

    /// An integer within `range`, or `error` whatever else it is.
    fn int_within_or(&self, range: RangeInclusive<i64>, error: Error) -> Outcome<i64> {
        self.int().ok().filter(|int| range.contains(int)).ok_or(error)
    }

    /// How many of something: zero or more.
    fn count(&self) -> Outcome<usize> {
        const NEGATIVE: Error = Error::new("ERR value is out of range, must be positive");
        self.int_within_or(0..=i64::MAX, NEGATIVE).map(|count| count as usize)
    }

    /// What Redis reads into C's `int`.
    fn small_int(&self) -> Outcome<i64> {
        self.int_within(i32::MIN.into()..=i32::MAX.into())
    }

    /// The number of one of `keyspace`'s databases.
    fn database(&self, keyspace: &Keyspace) -> Outcome<usize> {
        let index = usize::try_from(self.small_int()?).ok();
        index.filter(|&index| index < keyspace.databases().len()).ok_or(Error::NO_SUCH_DATABASE)
    }
}

impl Parse for [u8] {
    #[inline]
    fn int_or(&self, error: Error) -> Outcome<i64> {
        canonical_int(self).ok_or(error)
    }

    #[inline]
    fn double(&self, compat: Compat) -> Outcome<f64> {
        number::parse_double_in(compat, self).ok_or(Error::NOT_A_FLOAT)
    }
}

/// An argument that derefs to itself in upper case, or to `""` if it cannot be an option's name.
pub(crate) struct Keyword<'a> {
    pub(crate) sent: &'a [u8],
    upper: [u8; Keyword::LONGEST],
}

impl<'a> Keyword<'a> {
    const LONGEST: usize = 24;

    #[inline]
    pub(crate) fn new(sent: &'a [u8]) -> Self {
        let mut upper = [0; Keyword::LONGEST];
        upper.iter_mut().zip(sent).for_each(|(upper, byte)| *upper = byte.to_ascii_uppercase());
        Self { sent, upper }
    }
}

impl Deref for Keyword<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.upper.get(..self.sent.len()).and_then(|upper| str::from_utf8(upper).ok()).unwrap_or("")
    }
}
