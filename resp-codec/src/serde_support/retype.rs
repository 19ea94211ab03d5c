//! Second attempts, for types that do not say what they want.
//!
//! Redis stores every value as text. A plain struct asks for a `u32`, and gets one from that text.
//! A tagged enum or a flattened struct first buffers whatever comes, and only then finds that its
//! `u32` is a string. serde cannot go back, so the error notes which part did not fit and what was
//! wanted there. That part is rewritten as the type that was wanted, and the frame is read again.

use std::fmt;
use std::ops::Range;

use serde::de::Expected;

use super::DeserializeError as Error;
use crate::{Decoder, DoubleText, Encoder, Frame, Limits, OwnedFrame, Protocol, Token};

/// Each attempt reads the whole frame, so this bounds the work. It is more than the fields of a
/// struct. A flattened map may have more, so the last attempt converts all of the remaining values.
const MOST_ATTEMPTS: usize = 128;

/// The frame has passed its reader's limits already.
const UNLIMITED: Limits =
    Limits::replies().max_depth(usize::MAX).max_bulk_len(usize::MAX).max_line_len(usize::MAX);

/// What an error knows of the part that did not fit.
#[derive(Clone)]
pub(super) struct Clue {
    wanted: Wanted,
    /// The part's addresses in memory, which are only ever compared with those of the frame.
    place: Option<Range<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Boolean,
    Number,
    /// An `f32`, whose text may round differently on the way through an `f64`.
    Single,
    Unit,
    /// The bytes of a string as a list, which for an empty string is an empty list of anything.
    List,
    /// A flat array of names and values as a map.
    Map,
    /// An untagged enum does not tell why its variants failed.
    Unknown,
}

impl Wanted {
    /// By the words of serde's own visitors.
    pub(super) fn of(expected: &dyn Expected) -> Self {
        let words = expected.to_string();
        match words.split(' ').collect::<Vec<_>>()[..] {
            [_, "boolean"] => Self::Boolean,
            ["f32"] => Self::Single,
            ["unit", ..] => Self::Unit,
            [_, "sequence" | "tuple" | "array", ..] => Self::List,
            _ => Self::Number,
        }
    }
}

impl Clue {
    pub(super) fn new(wanted: Wanted, part: Option<&[u8]>) -> Self {
        Self { wanted, place: part.map(addresses) }
    }

    pub(super) fn lacks_place(&self) -> bool {
        self.place.is_none()
    }
}

/// Errors that say the same are equal, wherever their frames were.
impl PartialEq for Clue {
    fn eq(&self, other: &Self) -> bool {
        self.wanted == other.wanted
    }
}

impl Eq for Clue {}

impl fmt::Debug for Clue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clue").finish_non_exhaustive()
    }
}

/// Goes on after `read` has failed on `frame` with `error`. It is not generic, so that it is
/// compiled once: `read` keeps its result.
#[cold]
pub(super) fn retry(
    frame: Frame<'_>,
    mut error: Error,
    read: &mut dyn FnMut(Frame<'_>) -> Result<(), Error>,
) -> Error {
    let mut latest: Option<OwnedFrame> = None;
    for attempt in 1..=MOST_ATTEMPTS {
        let wire = latest.as_ref().map_or(frame, OwnedFrame::frame).wire_bytes();
        let next = error.clue().and_then(|clue| rewrite(wire, clue, attempt == MOST_ATTEMPTS));
        let Some(next) = next else { break };
        match read(latest.insert(next).frame()) {
            Ok(()) => break,
            Err(later) => error = later,
        }
    }
    error
}

/// The frame with the clue's part converted, or `None` if there is nothing to convert.
fn rewrite(wire: &[u8], clue: &Clue, is_last: bool) -> Option<OwnedFrame> {
    let whole = addresses(wire);
    let mut place = clue.place.clone().unwrap_or(whole.clone());
    let (mut output, mut rest, mut is_changed) = (bytes::BytesMut::new(), wire, false);
    while !rest.is_empty() {
        let (token, len) = Token::parse(rest, UNLIMITED).ok()??;
        let (bytes, before) = (&rest[..len], output.len());
        let (here, out) = (addresses(bytes), &mut Encoder::new(&mut output, Protocol::Resp3));
        let is_first = here.contains(&place.start);
        match (token, clue.wanted) {
            (Token::Array(len), Wanted::Map | Wanted::Unknown) if is_first && len % 2 == 0 => {
                out.map(len / 2);
                // Its strings may be right as they are.
                place.end = place.start;
            }
            // Nobody stores a list as a string of its own, but an empty field is written so.
            (Token::Bulk(_), Wanted::List) if here == whole => {}
            (Token::Bulk(text), Wanted::Unknown) if place.contains(&here.start) => guess(text, out),
            (Token::Bulk(text), wanted) if is_first => convert(text, wanted, out),
            (Token::Bulk(text), Wanted::Number | Wanted::Single)
                if is_last && here.start > place.start =>
            {
                guess(text, out);
            }
            _ => {}
        }
        if output.len() == before {
            output.extend_from_slice(bytes);
        } else {
            is_changed = true;
        }
        rest = &rest[len..];
    }
    is_changed.then(|| Decoder::with_limits(UNLIMITED).decode_owned(&mut output).ok()?)?
}

type Out<'a> = Encoder<'a, bytes::BytesMut>;

/// Writes nothing if the text does not spell what is wanted.
fn convert(text: &[u8], wanted: Wanted, out: &mut Out<'_>) {
    let words = str::from_utf8(text).unwrap_or("?");
    match (wanted, words) {
        (Wanted::Boolean, "1" | "true") => out.boolean(true),
        (Wanted::Boolean, "0" | "false") => out.boolean(false),
        (Wanted::Unit, "") => out.null(),
        (Wanted::List, _) => {
            out.array(text.len());
            text.iter().for_each(|&byte| out.integer(byte.into()));
        }
        (Wanted::Single, _) => words.parse::<f32>().into_iter().for_each(|n| out.double(n.into())),
        (Wanted::Number, _) => match (words.parse(), words.parse::<u64>(), words.parse()) {
            (Ok(number), ..) if words != "-0" => out.integer(number),
            (_, Ok(_), _) => out.big_number(text),
            (.., Ok(number)) => out.double(number),
            _ => {}
        },
        _ => {}
    }
}

/// Converts only a number that is spelled as it would be written, so that a type which wanted the
/// string after all still gets the same text.
fn guess(text: &[u8], out: &mut Out<'_>) {
    let words = str::from_utf8(text).unwrap_or_default();
    let is_integer = words.parse::<i64>().is_ok_and(|number| number.to_string() == words);
    if is_integer || words.parse().is_ok_and(|number| DoubleText::new(number).as_bytes() == text) {
        convert(text, Wanted::Number, out);
    }
}

fn addresses(bytes: &[u8]) -> Range<usize> {
    bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len()
}
