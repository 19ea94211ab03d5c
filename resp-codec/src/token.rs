//! The grammar: one type byte, its line and its payload, as streaming nom parsers.
//!
//! Nothing here recurses or allocates. A parser reads left to right and fails at the first byte
//! that no continuation could mend, so a prefix of the input never gives a different error.

use nom::branch::alt;
use nom::bytes::complete::tag_no_case;
use nom::bytes::streaming::take;
use nom::character::complete::{char, digit1, one_of};
use nom::combinator::{all_consuming, opt, recognize};
use nom::{Needed, Parser};

use crate::shortcut::common_token;
use crate::{Error, ErrorKind, Limits};

/// The smallest piece of RESP: a scalar, or the header of an aggregate.
///
/// Tokens know nothing of nesting; a [`Decoder`](crate::Decoder) checks that they fit together.
///
/// ```
/// use resp_codec::{Limits, Token};
///
/// let input = b"*1\r\n$2\r\nhi\r\n";
/// let limits = Limits::default();
/// assert_eq!(Token::parse(input, limits)?, Some((Token::Array(1), 4)));
/// assert_eq!(Token::parse(&input[4..], limits)?, Some((Token::Bulk(b"hi"), 8)));
/// assert_eq!(Token::parse(&input[4..9], limits)?, None);
/// # Ok::<(), resp_codec::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Token<'a> {
    /// `+`: a status line.
    Simple(&'a [u8]),
    /// `-`: an error line.
    Error(&'a [u8]),
    /// `:`
    Integer(i64),
    /// `$`: a binary-safe string.
    Bulk(&'a [u8]),
    /// `$-1`
    NullBulk,
    /// `*-1`
    NullArray,
    /// `_`
    Null,
    /// `#`
    Boolean(bool),
    /// `,`
    Double(f64),
    /// `(`: an optional sign and ASCII digits.
    BigNumber(&'a [u8]),
    /// `!`: a binary-safe error.
    BlobError(&'a [u8]),
    /// `=`: text to be shown as it is.
    Verbatim {
        /// What the text is, such as `txt` or `mkd`.
        format: [u8; 3],
        /// The text.
        text: &'a [u8],
    },
    /// `*`: this many elements follow.
    Array(usize),
    /// `~`: this many elements follow.
    Set(usize),
    /// `>`: this many elements follow.
    Push(usize),
    /// `%`: this many pairs follow.
    Map(usize),
    /// `|`: this many pairs follow, and then the value that they describe.
    Attribute(usize),
    /// `$?`: chunks follow.
    StreamedString,
    /// `;`: a part of a streamed string. An empty one ends it.
    Chunk(&'a [u8]),
    /// `*?`: elements follow until [`End`](Self::End).
    StreamedArray,
    /// `~?`: elements follow until [`End`](Self::End).
    StreamedSet,
    /// `%?`: pairs follow until [`End`](Self::End).
    StreamedMap,
    /// `.`: the end of a streamed aggregate.
    End,
}

impl<'a> Token<'a> {
    /// Reads the token at the start of `input`, and returns it with its length in bytes, or `None`
    /// if more bytes are needed.
    ///
    /// # Errors
    ///
    /// If the bytes are malformed, or announce more than `limits` allow.
    #[inline]
    pub fn parse(input: &'a [u8], limits: Limits) -> Result<Option<(Self, usize)>, Error> {
        if let Some(found) = common_token(input, 0, &limits) {
            return Ok(Some(found));
        }
        match token(input, &limits) {
            Ok((rest, token)) => Ok(Some((token, input.len() - rest.len()))),
            Err(nom::Err::Incomplete(_)) => Ok(None),
            Err(nom::Err::Error(fault) | nom::Err::Failure(fault)) => Err(fault.within(input)),
        }
    }
}

/// An error whose position is known only as the number of bytes from there to the input's end.
#[derive(Debug)]
pub(crate) struct Fault {
    kind: ErrorKind,
    remaining: usize,
}

impl Fault {
    pub(crate) fn within(&self, input: &[u8]) -> Error {
        Error::new(self.kind, input.len() - self.remaining)
    }
}

// nom's streaming `take` wants this, though it can only be incomplete, never fail.
impl nom::error::ParseError<&[u8]> for Fault {
    fn from_error_kind(input: &[u8], _: nom::error::ErrorKind) -> Self {
        Self { kind: ErrorKind::InvalidBulkLength, remaining: input.len() }
    }

    fn append(_: &[u8], _: nom::error::ErrorKind, other: Self) -> Self {
        other
    }
}

type Parsed<'a, T> = nom::IResult<&'a [u8], T, Fault>;

#[inline]
fn fail<'a, T>(kind: ErrorKind, at: &[u8]) -> Parsed<'a, T> {
    Err(nom::Err::Failure(Fault { kind, remaining: at.len() }))
}

#[inline]
fn incomplete<'a, T>() -> Parsed<'a, T> {
    Err(nom::Err::Incomplete(Needed::new(1)))
}

/// Parses one token. `Needed::Unknown` means that a line is open: no CR or LF has come yet.
pub(crate) fn token<'a>(input: &'a [u8], limits: &Limits) -> Parsed<'a, Token<'a>> {
    let Some((&type_byte, rest)) = input.split_first() else { return incomplete() };
    let line = |input| line(input, limits);
    let blob = |input| blob(input, limits);
    let count = |input| count(input, limits);
    let ends = |token, input| crlf.map(|()| token).parse(input);
    match (type_byte, rest) {
        (b'$' | b'*' | b'%' | b'~' | b'#', []) => incomplete(),
        (b'$', [b'?', rest @ ..]) => ends(Token::StreamedString, rest),
        (b'*', [b'?', rest @ ..]) => ends(Token::StreamedArray, rest),
        (b'~', [b'?', rest @ ..]) => ends(Token::StreamedSet, rest),
        (b'%', [b'?', rest @ ..]) => ends(Token::StreamedMap, rest),
        (b'$', [b'-', ..]) => null(rest, Token::NullBulk, ErrorKind::InvalidBulkLength),
        (b'*', [b'-', ..]) => null(rest, Token::NullArray, ErrorKind::InvalidCount),
        (b'$', _) => blob.map(Token::Bulk).parse(rest),
        (b':', _) => integer.map(Token::Integer).parse(rest),
        (b'_', _) => ends(Token::Null, rest),
        (b'*', _) => count.map(Token::Array).parse(rest),
        (b'%', _) => count.map(Token::Map).parse(rest),
        (b'~', _) => count.map(Token::Set).parse(rest),
        (b'>', _) => count.map(Token::Push).parse(rest),
        (b'|', _) => count.map(Token::Attribute).parse(rest),
        (b'+', _) => line.map(Token::Simple).parse(rest),
        (b'-', _) => line.map(Token::Error).parse(rest),
        (b'!', _) => blob.map(Token::BlobError).parse(rest),
        (b'#', [b't', rest @ ..]) => ends(Token::Boolean(true), rest),
        (b'#', [b'f', rest @ ..]) => ends(Token::Boolean(false), rest),
        (b'#', _) => fail(ErrorKind::InvalidBoolean, rest),
        (b',', _) => {
            let (after, text) = line(rest)?;
            match double(text) {
                Some(number) => Ok((after, Token::Double(number))),
                None => fail(ErrorKind::InvalidDouble, rest),
            }
        }
        (b'(', _) => match line(rest)? {
            (after, text) if is_big_number(text) => Ok((after, Token::BigNumber(text))),
            _ => fail(ErrorKind::InvalidBigNumber, rest),
        },
        (b'=', _) => match blob(rest)? {
            (after, &[a, b, c, b':', ref text @ ..]) => {
                Ok((after, Token::Verbatim { format: [a, b, c], text }))
            }
            _ => fail(ErrorKind::InvalidVerbatim, input),
        },
        // The last chunk has no payload, and so only one line ending.
        (b';', [b'0', b'\r', ..]) => ends(Token::Chunk(&[]), &rest[1..]),
        (b';', _) => blob.map(Token::Chunk).parse(rest),
        (b'.', _) => ends(Token::End, rest),
        _ => fail(ErrorKind::UnknownType(type_byte), input),
    }
}

#[inline(always)]
fn crlf(input: &[u8]) -> Parsed<'_, ()> {
    match input.split_first_chunk() {
        Some((b"\r\n", rest)) => Ok((rest, ())),
        None if b"\r".starts_with(input) => incomplete(),
        _ => fail(ErrorKind::ExpectedCrlf, input),
    }
}

/// Text up to CR LF. Unlike nom's `take_until`, it looks no further than the limit.
#[inline(always)]
pub(crate) fn line<'a>(input: &'a [u8], limits: &Limits) -> Parsed<'a, &'a [u8]> {
    let window = &input[..input.len().min(limits.line_len.saturating_add(1))];
    match find_line_break(window) {
        Some(len) => payload(input, len),
        None if window.len() > limits.line_len => fail(ErrorKind::LineTooLong, input),
        None => Err(nom::Err::Incomplete(Needed::Unknown)),
    }
}

/// The position of the first CR or LF.
#[inline(always)]
pub(crate) fn find_line_break(bytes: &[u8]) -> Option<usize> {
    // Most lines are "OK" or "QUEUED", which end before a vector search has started.
    let is_break = |byte: &u8| matches!(byte, b'\r' | b'\n');
    let Some((head, tail)) = bytes.split_first_chunk::<8>() else {
        return bytes.iter().position(is_break);
    };
    head.iter().position(is_break).or_else(|| Some(8 + memchr::memchr2(b'\r', b'\n', tail)?))
}

/// Digits without a leading zero, which nom's own integers would allow. Stops before the CR.
#[inline(always)]
pub(crate) fn digits(input: &[u8], invalid: ErrorKind) -> Parsed<'_, u64> {
    /// Enough for any `i64`, and too few to overflow a `u64`.
    const MAX_DIGITS: usize = 19;

    // Most lengths have one digit or two.
    match input.first_chunk() {
        Some(&[ones @ b'0'..=b'9', b'\r', _]) => return Ok((&input[1..], u64::from(ones - b'0'))),
        Some(&[tens @ b'1'..=b'9', ones @ b'0'..=b'9', b'\r']) => {
            return Ok((&input[2..], u64::from(tens - b'0') * 10 + u64::from(ones - b'0')));
        }
        _ => {}
    }
    let mut number = match input.first() {
        Some(&digit @ b'0'..=b'9') => u64::from(digit - b'0'),
        Some(_) => return fail(invalid, input),
        None => return incomplete(),
    };
    let mut len = 1;
    loop {
        match input.get(len) {
            Some(b'\r') => return Ok((&input[len..], number)),
            Some(&digit @ b'0'..=b'9') if number != 0 && len < MAX_DIGITS => {
                number = number * 10 + u64::from(digit - b'0');
                len += 1;
            }
            Some(_) => return fail(invalid, input),
            None => return incomplete(),
        }
    }
}

#[inline(always)]
pub(crate) fn integer(input: &[u8]) -> Parsed<'_, i64> {
    let (negative, unsigned) = match input {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, input),
    };
    let (rest, magnitude) = digits(unsigned, ErrorKind::InvalidInteger)?;
    match with_sign(negative, magnitude) {
        Some(number) => crlf(rest).map(|(rest, ())| (rest, number)),
        None => fail(ErrorKind::InvalidInteger, unsigned),
    }
}

/// `None` outside the range of an `i64`, and for minus zero, which Redis refuses.
#[inline(always)]
pub(crate) fn with_sign(negative: bool, magnitude: u64) -> Option<i64> {
    if negative {
        0_i64.checked_sub_unsigned(magnitude).filter(|&number| number != 0)
    } else {
        i64::try_from(magnitude).ok()
    }
}

#[inline(always)]
fn count<'a>(input: &'a [u8], limits: &Limits) -> Parsed<'a, usize> {
    let (rest, count) = digits(input, ErrorKind::InvalidCount)?;
    if count > u64::from(limits.elements) {
        return fail(ErrorKind::TooManyElements { count }, input);
    }
    crlf(rest).map(|(rest, ())| (rest, count as usize))
}

/// A length line, that many bytes, and CR LF.
#[inline(always)]
fn blob<'a>(input: &'a [u8], limits: &Limits) -> Parsed<'a, &'a [u8]> {
    let (rest, len) = digits(input, ErrorKind::InvalidBulkLength)?;
    if len > limits.bulk_len as u64 {
        return fail(ErrorKind::BulkTooLong { len }, input);
    }
    let (rest, ()) = crlf(rest)?;
    payload(rest, len as usize)
}

/// `len` bytes and CR LF.
#[inline(always)]
fn payload(input: &[u8], len: usize) -> Parsed<'_, &[u8]> {
    let (rest, bytes) = take(len).parse(input)?;
    let (rest, ()) = crlf(rest)?;
    Ok((rest, bytes))
}

/// The `-1` that RESP2 has in place of a length.
fn null<'a>(input: &'a [u8], token: Token<'a>, invalid: ErrorKind) -> Parsed<'a, Token<'a>> {
    match input {
        [b'-', b'1', b'\r', ..] => crlf.map(|()| token).parse(&input[2..]),
        [b'-'] | [b'-', b'1'] => incomplete(),
        _ => fail(invalid, input),
    }
}

/// The specification's doubles. nom's `double` would refuse `-inf` and allow `.5`.
fn double(text: &[u8]) -> Option<f64> {
    let sign = || opt(one_of("+-"));
    let finite = (digit1, opt((char('.'), digit1)), opt((one_of("eE"), sign(), digit1)));
    let magnitude = alt((recognize(finite), tag_no_case("inf"), tag_no_case("nan")));
    let checked: nom::IResult<_, _, ()> = all_consuming((sign(), magnitude)).parse(text);
    checked.ok()?;
    str::from_utf8(text).ok()?.parse().ok()
}

pub(crate) fn is_big_number(text: &[u8]) -> bool {
    let checked: nom::IResult<_, _, ()> = all_consuming((opt(one_of("+-")), digit1)).parse(text);
    checked.is_ok()
}
