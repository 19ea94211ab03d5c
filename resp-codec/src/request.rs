//! The request decoder: arrays of bulk strings, and inline commands.
//!
//! It accepts and refuses what Redis 8.8 does, and at the same moment: a bad count or length is
//! judged only once its line has ended. Well-formed lines take a short path that never searches.

use std::fmt;
use std::iter::FusedIterator;
use std::ops::Range;

use crate::quoting::split_into;
use crate::shortcut::length_line;
use crate::tape::{recycle, trim_for_idling};
use crate::token::{digits, with_sign};
use crate::{Error, ErrorKind, Limits, Quoted};

/// Decodes what clients send to a server, from bytes that arrive in pieces.
///
/// Like Redis, it takes the byte after a length's CR, and the two after an argument, to be the
/// line ending without looking at them. Unlike Redis, which stops searching a line at a NUL and so
/// waits for ever, it treats NUL as any other byte.
///
/// ```
/// use resp_codec::RequestDecoder;
///
/// let mut decoder = RequestDecoder::new();
/// let mut input = &b"*2\r\n$3\r\nGET\r\n$1\r\nk\r\nECHO 'a b'\n*1\r\n$4\r\nPI"[..];
/// let mut last_arguments = Vec::new();
/// while let Some(request) = decoder.decode(input)? {
///     last_arguments.extend(request.iter().last().map(<[u8]>::to_vec));
///     input = &input[request.wire_len()..];
/// }
/// assert_eq!(last_arguments, [&b"k"[..], b"a b"]);
/// # Ok::<(), resp_codec::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RequestDecoder {
    limits: Limits,
    /// The arguments so far: in the input, or for an inline request in `unquoted`.
    spans: Vec<Range<usize>>,
    unquoted: Vec<u8>,
    /// Where the next argument starts. Zero until the count is known.
    position: usize,
    /// Arguments still due.
    due: usize,
    /// How far the input has been searched for the end of an unfinished line.
    scanned: usize,
}

/// The two lines that hold a number, and how each is refused.
struct NumberLine {
    marker: u8,
    invalid: ErrorKind,
    too_long: ErrorKind,
}

const COUNT: NumberLine = NumberLine {
    marker: b'*',
    invalid: ErrorKind::InvalidCount,
    too_long: ErrorKind::CountLineTooLong,
};

const LENGTH: NumberLine = NumberLine {
    marker: b'$',
    invalid: ErrorKind::InvalidBulkLength,
    too_long: ErrorKind::LengthLineTooLong,
};

impl RequestDecoder {
    /// A decoder with [Redis's limits](Limits::requests).
    pub fn new() -> Self {
        Self::with_limits(Limits::requests())
    }

    /// A decoder with the given limits.
    pub fn with_limits(limits: Limits) -> Self {
        Self { limits, spans: Vec::new(), unquoted: Vec::new(), position: 0, due: 0, scanned: 0 }
    }

    /// Changes the limits for all that is not decoded yet, as when a client has logged in.
    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
    }

    /// Forgets a partly decoded request, and frees the working memory.
    pub fn reset(&mut self) {
        *self = Self::with_limits(self.limits);
    }

    /// Decodes the request that starts at the first byte of `input`.
    ///
    /// After a request, drop [`Request::wire_len`] bytes and call again. After `None`, call again
    /// with the same bytes and more behind them; they may have moved in memory.
    ///
    /// # Errors
    ///
    /// If the request is malformed or exceeds the limits. The decoder is then as good as new.
    #[inline(always)]
    pub fn decode<'a>(&'a mut self, input: &'a [u8]) -> Result<Option<Request<'a>>, Error> {
        let inline = self.position == 0 && input.first() != Some(&COUNT.marker);
        let outcome = if inline { self.read_inline(input) } else { self.read_array(input) };
        match outcome {
            Ok(Some(wire_len)) => {
                (self.position, self.scanned) = (0, 0);
                let text = if inline { &self.unquoted } else { input };
                Ok(Some(Request { text, spans: &self.spans, wire_len, inline }))
            }
            Ok(None) => Ok(None),
            Err(error) => {
                self.reset();
                Err(error)
            }
        }
    }

    /// Where the arguments of the request just decoded lie in its input, unless it was inline.
    #[cfg(feature = "tokio-util")]
    pub(crate) fn last_spans(&self) -> &[Range<usize>] {
        &self.spans
    }

    /// Returns the request's length once it is whole.
    #[inline]
    fn read_array(&mut self, input: &[u8]) -> Result<Option<usize>, Error> {
        let (mut position, mut due) = (self.position, self.due);
        if position == 0 {
            recycle(&mut self.spans);
            recycle(&mut self.unquoted);
            let Some((count, next)) = self.number_line(input, 0, &COUNT)? else { return Ok(None) };
            let count = count.max(0).cast_unsigned();
            self.check_count(count, 1)?;
            (position, due) = (next, count as usize);
        } else if position > input.len() {
            return Ok(None);
        }
        while due > 0 {
            let Some((len, start)) = self.number_line(input, position, &LENGTH)? else { break };
            let Ok(len) = u64::try_from(len) else {
                return Err(Error::new(ErrorKind::InvalidBulkLength, position + 1));
            };
            if len > self.limits.bulk_len as u64 {
                return Err(Error::new(ErrorKind::BulkTooLong { len }, position + 1));
            }
            if len + 2 > (input.len() - start) as u64 {
                break;
            }
            let end = start + len as usize;
            self.spans.push(start..end);
            (position, due) = (end + 2, due - 1);
        }
        (self.position, self.due) = (position, due);
        Ok((due == 0).then_some(position))
    }

    /// The number on the line at `start`, and where the next line starts.
    #[inline(always)]
    fn number_line(
        &mut self,
        input: &[u8],
        start: usize,
        line: &NumberLine,
    ) -> Result<Option<(i64, usize)>, Error> {
        if let Some(head @ [marker, ..]) = input.get(start..)
            && *marker == line.marker
            && let Some((number, len)) = length_line(head)
            && len - 2 <= self.limits.line_len
        {
            return Ok(Some((number as i64, start + len)));
        }
        self.unusual_number_line(input, start, line)
    }

    /// A line that is unfinished, long, negative or wrong.
    #[cold]
    fn unusual_number_line(
        &mut self,
        input: &[u8],
        start: usize,
        line: &NumberLine,
    ) -> Result<Option<(i64, usize)>, Error> {
        let Some(end) = self.find(b'\r', input, start, line.too_long)? else { return Ok(None) };
        if end + 2 > input.len() {
            return Ok(None);
        }
        if input[start] != line.marker {
            return Err(Error::new(ErrorKind::ExpectedBulk(input[start]), start));
        }
        let text = &input[start + 1..];
        let unsigned = text.strip_prefix(b"-");
        digits(unsigned.unwrap_or(text), line.invalid)
            .ok()
            .and_then(|(_, magnitude)| with_sign(unsigned.is_some(), magnitude))
            .map(|number| Some((number, end + 2)))
            .ok_or(Error::new(line.invalid, start + 1))
    }

    fn read_inline(&mut self, input: &[u8]) -> Result<Option<usize>, Error> {
        recycle(&mut self.spans);
        recycle(&mut self.unquoted);
        if input.is_empty() {
            trim_for_idling(&mut self.spans);
            trim_for_idling(&mut self.unquoted);
            return Ok(None);
        }
        let Some(end) = self.find(b'\n', input, 0, ErrorKind::InlineTooLong)? else {
            return Ok(None);
        };
        // A CR before the LF is white space to the splitter.
        split_into(&input[..end], &mut self.unquoted, &mut self.spans)?;
        Ok(Some(end + 1))
    }

    /// Finds the byte that ends the line at `start`, without searching any byte twice.
    fn find(
        &mut self,
        terminator: u8,
        input: &[u8],
        start: usize,
        too_long: ErrorKind,
    ) -> Result<Option<usize>, Error> {
        let last = start.saturating_add(self.limits.line_len);
        let window = &input[..input.len().min(last.saturating_add(1))];
        let from = self.scanned.max(start).min(window.len());
        let found = memchr::memchr(terminator, &window[from..]).map(|index| from + index);
        if found.is_none() && window.len() > last {
            return Err(Error::new(too_long, start));
        }
        self.scanned = found.unwrap_or(window.len());
        Ok(found)
    }

    #[inline]
    fn check_count(&self, count: u64, offset: usize) -> Result<(), Error> {
        if count > u64::from(self.limits.elements) {
            return Err(Error::new(ErrorKind::TooManyElements { count }, offset));
        }
        Ok(())
    }
}

impl Default for RequestDecoder {
    fn default() -> Self {
        Self::new()
    }
}

/// A command's name and arguments, borrowed from the input and the decoder.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    text: &'a [u8],
    spans: &'a [Range<usize>],
    wire_len: usize,
    inline: bool,
}

impl<'a> Request<'a> {
    /// The number of input bytes that this request takes.
    #[inline]
    pub fn wire_len(&self) -> usize {
        self.wire_len
    }

    /// The number of arguments, counting the command's name.
    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Whether this is a blank line or an array of length 0 or less, to which Redis sends no reply.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// Whether this came as a line of text, which only the line limit bounds. If not, its arguments
    /// are slices of the input.
    #[inline]
    pub fn is_inline(&self) -> bool {
        self.inline
    }

    /// The argument at `index`. The command's name is at 0.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&'a [u8]> {
        self.spans.get(index).map(|span| &self.text[span.clone()])
    }

    /// The arguments, starting with the command's name.
    #[inline]
    pub fn iter(&self) -> Arguments<'a> {
        Arguments { text: self.text, spans: self.spans.iter() }
    }
}

impl<'a> IntoIterator for Request<'a> {
    type Item = &'a [u8];
    type IntoIter = Arguments<'a>;

    #[inline]
    fn into_iter(self) -> Arguments<'a> {
        self.iter()
    }
}

impl<'a> IntoIterator for &Request<'a> {
    type Item = &'a [u8];
    type IntoIter = Arguments<'a>;

    #[inline]
    fn into_iter(self) -> Arguments<'a> {
        self.iter()
    }
}

impl fmt::Debug for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Request").field(&self.iter()).finish()
    }
}

/// The arguments of a [`Request`].
#[derive(Clone)]
pub struct Arguments<'a> {
    text: &'a [u8],
    spans: std::slice::Iter<'a, Range<usize>>,
}

impl<'a> Iterator for Arguments<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.spans.next().map(|span| &self.text[span.clone()])
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<&'a [u8]> {
        self.spans.nth(n).map(|span| &self.text[span.clone()])
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.spans.size_hint()
    }
}

impl DoubleEndedIterator for Arguments<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.spans.next_back().map(|span| &self.text[span.clone()])
    }
}

impl ExactSizeIterator for Arguments<'_> {}
impl FusedIterator for Arguments<'_> {}

impl fmt::Debug for Arguments<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone().map(Quoted::new)).finish()
    }
}
