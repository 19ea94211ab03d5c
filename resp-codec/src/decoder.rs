//! The reply decoder: a loop over tokens with an explicit stack, which records a tape.
//!
//! It keeps its place between calls, so each byte is looked at a bounded number of times however
//! the input is cut.

use bytes::BytesMut;
use nom::Needed;

use crate::shortcut::{bulk, common_token};
use crate::tape::{JOINED_HEADER, Node, RETAINED_BYTES, Tag, recycle, trim_for_idling};
use crate::token::{find_line_break, token};
use crate::{Error, ErrorKind, Frame, Limits, OwnedFrame, Token};

/// Decodes RESP2 and RESP3 frames from bytes that arrive in pieces.
///
/// ```
/// use resp_codec::Decoder;
///
/// let mut decoder = Decoder::new();
/// let mut buffer = b"*2\r\n:1\r\n:".to_vec();
/// assert!(decoder.decode(&buffer)?.is_none());
///
/// buffer.extend_from_slice(b"2\r\n+next");
/// let frame = decoder.decode(&buffer)?.expect("a whole frame");
/// assert_eq!(frame.to_string(), "1) (integer) 1\n2) (integer) 2");
/// let used = frame.wire_len();
/// buffer.drain(..used);
/// # Ok::<(), resp_codec::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Decoder {
    limits: Limits,
    nodes: Vec<Node>,
    /// The chunks of streamed strings, put together.
    joined: Vec<u8>,
    /// The aggregates that are still open, outermost first.
    open: Vec<Open>,
    /// The values that the innermost of them still takes. Outside any, the one that is the frame.
    due: u64,
    /// Whether the last node is a streamed string that has not ended.
    in_string: bool,
    /// Where the next token starts. Zero between frames.
    position: usize,
    /// If that token is an unfinished line, how far it is known to have no CR or LF. Else zero.
    scanned: usize,
}

/// An aggregate whose end has not come yet.
#[derive(Clone, Copy, Debug)]
struct Open {
    node: usize,
    /// What its parent had due, this aggregate included.
    outer_due: u64,
    /// A streamed aggregate starts with one value more due than the limit allows, and must end
    /// before that comes.
    streamed: bool,
}

impl Decoder {
    /// A decoder with the [default limits](Limits::replies).
    pub fn new() -> Self {
        Self::default()
    }

    /// A decoder with the given limits.
    pub fn with_limits(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// Forgets a partly decoded frame, as when the connection is replaced, and frees the tape.
    pub fn reset(&mut self) {
        *self = Self::with_limits(self.limits);
    }

    /// Decodes the frame that starts at the first byte of `input`.
    ///
    /// After a frame, drop [`Frame::wire_len`] bytes and call again. After `None`, call again with
    /// the same bytes and more behind them; they may have moved in memory.
    ///
    /// # Errors
    ///
    /// If the bytes are not RESP or exceed the limits. The decoder is then as good as new.
    #[inline(always)]
    pub fn decode<'a>(&'a mut self, input: &'a [u8]) -> Result<Option<Frame<'a>>, Error> {
        if let Some(node) = self.lone_scalar(input) {
            self.nodes.push(node);
        } else if !self.advance(input)? {
            return Ok(None);
        }
        Ok(Some(Frame::new(input, &self.nodes, &self.joined)))
    }

    /// Decodes a frame and splits its bytes off `input`, for use on another task or thread.
    ///
    /// The bytes are not copied. A scalar costs no allocation, and an aggregate one, for its tape.
    ///
    /// # Errors
    ///
    /// As [`decode`](Self::decode). The input is left as it was.
    #[inline(always)]
    pub fn decode_owned(&mut self, input: &mut BytesMut) -> Result<Option<OwnedFrame>, Error> {
        if let Some(node) = self.lone_scalar(input) {
            return Ok(Some(OwnedFrame::single(input.split_to(node.end).freeze(), node)));
        }
        if !self.advance(input)? {
            return Ok(None);
        }
        let bytes = input.split_to(self.nodes[0].end).freeze();
        Ok(Some(if self.nodes.len() == 1 && self.joined.is_empty() {
            OwnedFrame::single(bytes, self.nodes[0])
        } else {
            let (nodes, joined) = self.hand_over_tape();
            OwnedFrame::from_tape(bytes, nodes, joined)
        }))
    }

    /// A small tape is copied, so that its buffers serve again.
    fn hand_over_tape(&mut self) -> (Box<[Node]>, Box<[u8]>) {
        if size_of_val(self.nodes.as_slice()) + self.joined.len() > RETAINED_BYTES {
            (std::mem::take(&mut self.nodes).into(), std::mem::take(&mut self.joined).into())
        } else {
            (self.nodes[..].into(), self.joined[..].into())
        }
    }

    #[inline(always)]
    fn is_between_frames(&self) -> bool {
        self.position == 0 && self.scanned == 0
    }

    /// Starts a new tape, unless a frame is under way. Most replies are one scalar, which needs
    /// neither the loop nor the stack, and is given here.
    #[inline(always)]
    fn lone_scalar(&mut self, input: &[u8]) -> Option<Node> {
        if !self.is_between_frames() {
            return None;
        }
        recycle(&mut self.nodes);
        recycle(&mut self.joined);
        let (token, len) = common_token(input, 0, &self.limits)?;
        Node::scalar(token, 0, len)
    }

    /// Extends the tape as far as `input` goes, and says whether it now holds a whole frame.
    #[inline(always)]
    fn advance(&mut self, input: &[u8]) -> Result<bool, Error> {
        if self.is_between_frames() {
            if input.is_empty() {
                trim_for_idling(&mut self.nodes);
                trim_for_idling(&mut self.joined);
                return Ok(false);
            }
            self.due = 1;
        }
        self.resume(input)
    }

    fn resume(&mut self, input: &[u8]) -> Result<bool, Error> {
        if self.scanned != 0 && self.line_is_still_open(input) {
            return Ok(false);
        }
        let outcome = self.read_tokens(input);
        match outcome {
            Ok(true) => self.position = 0,
            Ok(false) => {}
            Err(_) => self.reset(),
        }
        outcome
    }

    /// Looks only at the new bytes of an unfinished line, so that a long one is not scanned anew.
    #[cold]
    fn line_is_still_open(&mut self, input: &[u8]) -> bool {
        let open = input.get(self.scanned..).is_some_and(|new| {
            input.len() - self.position - 1 <= self.limits.line_len
                && find_line_break(new).is_none()
        });
        self.scanned = if open { input.len() } else { 0 };
        open
    }

    #[inline(always)]
    fn read_tokens(&mut self, input: &[u8]) -> Result<bool, Error> {
        while self.position < input.len() {
            if !self.in_string && self.read_common_tokens(input)? {
                return Ok(true);
            }
            let start = self.position;
            let Some(token) = self.read_any_token(input)? else { break };
            self.record(token, start, self.position).map_err(|kind| Error::new(kind, start))?;
            if self.due == 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The hot loop, which keeps its place and its count in registers. Says whether the frame is
    /// complete.
    #[inline(always)]
    fn read_common_tokens(&mut self, input: &[u8]) -> Result<bool, Error> {
        let (limits, mut start, mut due) = (self.limits, self.position, self.due);
        loop {
            // Most values are bulk strings that end no aggregate. This loop has no call in it, not
            // even one to grow the tape, so it need not save its registers.
            while due > 1
                && self.nodes.len() < self.nodes.capacity()
                && let Some((token, end)) = bulk(input, start, &limits)
                && let Some(node) = Node::scalar(token, start, end)
            {
                self.nodes.push(node);
                (start, due) = (end, due - 1);
            }
            let Some((token, end)) = common_token(input, start, &limits) else { break };
            let header = |tag, count| Node::header(tag, count, start, end);
            let counted = match token {
                Token::Array(len) => self.begin(header(Tag::Array, len), due),
                Token::Map(pairs) => self.begin(header(Tag::Map, pairs), due),
                Token::Push(len) => self.begin(header(Tag::Push, len), due),
                _ => self.add_scalar(token, start, end, due),
            };
            (start, due) = (end, counted.map_err(|kind| Error::new(kind, start))?);
            if due == 0 {
                return Ok(true);
            }
        }
        (self.position, self.due) = (start, due);
        Ok(false)
    }

    fn read_any_token<'a>(&mut self, input: &'a [u8]) -> Result<Option<Token<'a>>, Error> {
        let rest = &input[self.position..];
        if self.in_string && rest.first().is_some_and(|&byte| byte != b';') {
            return Err(Error::new(ErrorKind::ExpectedChunk, self.position));
        }
        match token(rest, &self.limits) {
            Ok((after, token)) => {
                self.position = input.len() - after.len();
                Ok(Some(token))
            }
            Err(nom::Err::Incomplete(needed)) => {
                self.scanned = if needed == Needed::Unknown { input.len() } else { 0 };
                Ok(None)
            }
            Err(nom::Err::Error(fault) | nom::Err::Failure(fault)) => Err(fault.within(input)),
        }
    }

    /// Puts any token on the tape.
    fn record(&mut self, token: Token<'_>, start: usize, end: usize) -> Result<(), ErrorKind> {
        let header = |tag, count| Node::header(tag, count, start, end);
        self.due = match token {
            Token::Array(len) => self.begin(header(Tag::Array, len), self.due),
            Token::Set(len) => self.begin(header(Tag::Set, len), self.due),
            Token::Push(len) => self.begin(header(Tag::Push, len), self.due),
            Token::Map(pairs) => self.begin(header(Tag::Map, pairs), self.due),
            Token::Attribute(pairs) => self.begin(header(Tag::Attribute, pairs), self.due),
            Token::StreamedArray => self.begin_streamed(header(Tag::Array, 0)),
            Token::StreamedSet => self.begin_streamed(header(Tag::Set, 0)),
            Token::StreamedMap => self.begin_streamed(header(Tag::Map, 0)),
            Token::End => self.end_streamed(end),
            Token::StreamedString => Ok(self.begin_string(header(Tag::Joined, 0))),
            Token::Chunk(bytes) => self.add_chunk(bytes, end),
            _ => self.add_scalar(token, start, end, self.due),
        }?;
        Ok(())
    }
}

/// The number of values due after a token. Zero means that the frame is complete.
type Due = Result<u64, ErrorKind>;

/// Nesting.
impl Decoder {
    #[inline(always)]
    fn add_scalar(&mut self, token: Token<'_>, start: usize, end: usize, due: u64) -> Due {
        if let Some(node) = Node::scalar(token, start, end) {
            self.nodes.push(node);
        }
        self.count_value(due, end)
    }

    #[inline(always)]
    fn begin(&mut self, header: Node, due: u64) -> Due {
        self.enter(header, due, false)?;
        match header.tag.values_for(header.count) {
            0 => self.close_filled(header.end),
            values => Ok(values),
        }
    }

    #[inline(always)]
    fn enter(&mut self, header: Node, outer_due: u64, streamed: bool) -> Result<(), ErrorKind> {
        if self.open.len() >= self.limits.depth {
            return Err(ErrorKind::TooDeep);
        }
        self.open.push(Open { node: self.nodes.len(), outer_due, streamed });
        self.nodes.push(header);
        Ok(())
    }

    #[inline(always)]
    fn count_value(&mut self, due: u64, end: usize) -> Due {
        if due > 1 { Ok(due - 1) } else { self.close_filled(end) }
    }

    /// Closes the innermost aggregate, which has all its values, and each that this fills in turn.
    #[inline(always)]
    fn close_filled(&mut self, end: usize) -> Due {
        while let Some(Open { node, outer_due, streamed }) = self.open.pop() {
            if streamed {
                let count = u64::from(self.limits.elements) + 1;
                return Err(ErrorKind::TooManyElements { count });
            }
            self.close(node, end);
            if outer_due > 1 {
                return Ok(outer_due - 1);
            }
        }
        Ok(0)
    }

    #[inline(always)]
    fn close(&mut self, index: usize, end: usize) {
        let extent = self.nodes.len() - index;
        let node = &mut self.nodes[index];
        (node.end, node.data) = (end, extent as u64);
    }
}

/// Streamed types, which the specification has and Redis itself never sends.
impl Decoder {
    fn begin_streamed(&mut self, header: Node) -> Due {
        self.enter(header, self.due, true)?;
        Ok(self.one_too_many(header.tag))
    }

    fn end_streamed(&mut self, end: usize) -> Due {
        let open = self.open.pop().filter(|open| open.streamed).ok_or(ErrorKind::UnexpectedEnd)?;
        let tag = self.nodes[open.node].tag;
        let values = self.one_too_many(tag) - self.due;
        if !values.is_multiple_of(tag.values_for(1)) {
            return Err(ErrorKind::UnexpectedEnd);
        }
        self.nodes[open.node].count = (values / tag.values_for(1)) as u32;
        self.close(open.node, end);
        self.count_value(open.outer_due, end)
    }

    fn one_too_many(&self, tag: Tag) -> u64 {
        tag.values_for(self.limits.elements) + 1
    }

    fn begin_string(&mut self, header: Node) -> u64 {
        self.nodes.push(Node { data: self.joined.len() as u64, ..header });
        self.joined.extend_from_slice(&[0; JOINED_HEADER]);
        self.in_string = true;
        self.due
    }

    fn add_chunk(&mut self, bytes: &[u8], end: usize) -> Due {
        let node =
            self.nodes.last_mut().filter(|_| self.in_string).ok_or(ErrorKind::UnexpectedChunk)?;
        let header = node.data as usize;
        let len = self.joined.len() - header - JOINED_HEADER + bytes.len();
        if len > self.limits.bulk_len {
            return Err(ErrorKind::BulkTooLong { len: len as u64 });
        }
        if !bytes.is_empty() {
            self.joined.extend_from_slice(bytes);
            return Ok(self.due);
        }
        self.joined[header..][..JOINED_HEADER].copy_from_slice(&len.to_ne_bytes());
        node.end = end;
        self.in_string = false;
        self.count_value(self.due, end)
    }
}
