//! The tokens that make up most replies, read in fewer steps than the grammar takes.
//!
//! A function here gives a token only if it is whole, well-formed and within the limits. It has no
//! errors to build, so its result stays in registers. The grammar in [`token`](crate::token) judges
//! all that it passes over, and a property test holds the two equal.
//!
//! The next token cannot be read until this one's end is known, so speed depends on the steps from
//! a length's digits to that end. An offset takes fewer of them than a slice of the rest does.

use crate::token::{integer, line};
use crate::{Limits, Token};

/// A token, and the offset of its end.
type Found<'a> = Option<(Token<'a>, usize)>;

/// The token at `start`.
#[inline(always)]
pub(crate) fn common_token<'a>(input: &'a [u8], start: usize, limits: &Limits) -> Found<'a> {
    let head = input.get(start..)?;
    let (&type_byte, rest) = head.split_first()?;
    let end = |rest: &[u8]| input.len() - rest.len();
    let aggregate = |header: fn(usize) -> Token<'a>| {
        let (count, line_len) = length_line(head)?;
        (count <= limits.elements as usize).then(|| (header(count), start + line_len))
    };
    match type_byte {
        b'$' if rest.starts_with(b"-1\r\n") => Some((Token::NullBulk, start + 5)),
        b'$' => payload(input, start, length_line(head)?, limits),
        b':' => integer(rest).ok().map(|(rest, number)| (Token::Integer(number), end(rest))),
        b'+' if rest.starts_with(b"OK\r\n") && limits.line_len >= 2 => {
            Some((Token::Simple(&rest[..2]), start + 5))
        }
        b'+' => line(rest, limits).ok().map(|(rest, text)| (Token::Simple(text), end(rest))),
        b'*' => aggregate(Token::Array),
        b'%' => aggregate(Token::Map),
        b'>' => aggregate(Token::Push),
        b'_' if rest.starts_with(b"\r\n") => Some((Token::Null, start + 3)),
        _ => None,
    }
}

/// The bulk string at `start`. It checks the bounds of the whole length line at once, and so passes
/// over a tiny string at the end of the input.
#[inline(always)]
pub(crate) fn bulk<'a>(input: &'a [u8], start: usize, limits: &Limits) -> Found<'a> {
    match input.get(start..)?.first_chunk::<{ MAX_DIGITS + 3 }>()? {
        head @ [b'$', ..] => payload(input, start, length_line(head)?, limits),
        _ => None,
    }
}

#[inline(always)]
fn payload<'a>(
    input: &'a [u8],
    start: usize,
    (len, line_len): (usize, usize),
    limits: &Limits,
) -> Found<'a> {
    let end = start + line_len + 2 + len;
    let (bytes, crlf) = input.get(start + line_len..end)?.split_last_chunk()?;
    (len <= limits.bulk_len && crlf == b"\r\n").then_some((Token::Bulk(bytes), end))
}

/// Behind a longer length comes so much that the grammar's time does not count.
const MAX_DIGITS: usize = 5;

/// The number behind the type byte, and the length of the whole line.
#[inline(always)]
pub(crate) fn length_line(head: &[u8]) -> Option<(usize, usize)> {
    let mut number = 0;
    for at in 1..MAX_DIGITS + 1 {
        let digit = usize::from(*head.get(at)?).wrapping_sub(usize::from(b'0'));
        if digit > 9 {
            return None;
        }
        number = number * 10 + digit;
        if head.get(at + 1..at + 3)? == b"\r\n" {
            return Some((number, at + 3));
        }
        // A leading zero.
        if at == 1 && digit == 0 {
            return None;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::token::token;

    /// A token that is often well-formed, and else wrong in one place or cut short.
    fn nearly_a_token(random: &mut fastrand::Rng) -> Vec<u8> {
        let digits = random.u32(..=MAX_DIGITS as u32 + 1);
        let number = random.usize(..10_usize.pow(digits).min(120_000));
        let mut wire = match random.u8(..8) {
            0..3 => format!("${number}\r\n{}\r\n", "a".repeat(number)),
            3 => format!("{}{number}\r\n", random.choice(["*", "%", ">", "*0", "$0"]).unwrap()),
            4 => format!(":{}\r\n", random.i64(..) >> random.u8(..64)),
            5 => format!("+{}\r\n", "K".repeat(number % 20)),
            _ => random.choice(["+OK\r\n", "$-1\r\n", "_\r\n", "$00\r\n\r\n"]).unwrap().into(),
        }
        .into_bytes();
        let near_an_edge = random.usize(..wire.len().min(9));
        let at = if random.bool() { near_an_edge } else { wire.len() - 1 - near_an_edge };
        match random.u8(..6) {
            0 => wire[at] = *random.choice(b"\r\n$*+-/019:?\0\xb0").unwrap(),
            1 => wire.truncate(at),
            2 => _ = wire.remove(at),
            _ => {}
        }
        wire.extend(b"\r\n:1\r\n\r\n".iter().take(random.usize(..16).saturating_sub(7)));
        wire
    }

    #[test]
    fn a_shortcut_gives_the_grammars_token_or_none() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut taken = [0; 2];
        for _ in 0..50_000 {
            let start = random.usize(..3);
            let input = [&b"$1"[..start], &nearly_a_token(&mut random)].concat();
            let limits = match random.usize(..24) {
                12.. => Limits::default(),
                low => Limits::default().max_bulk_len(low).max_elements(low).max_line_len(low),
            };
            let parsed = token(&input[start..], &limits).ok();
            let expected = parsed.map(|(rest, token)| (token, input.len() - rest.len()));
            for (shortcut, taken) in [common_token, bulk].iter().zip(&mut taken) {
                if let Some(found) = shortcut(&input, start, &limits) {
                    assert_eq!(Some(found), expected, "{}", input.escape_ascii());
                    *taken += 1;
                }
            }
        }
        assert!(taken.iter().all(|&count| count > 5000), "{taken:?}");
    }
}
