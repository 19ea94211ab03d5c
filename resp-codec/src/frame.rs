//! Views of a decoded frame: the input's bytes, read through the tape.

use std::fmt;
use std::iter::FusedIterator;

use bytes::Bytes;

use crate::tape::{JOINED_HEADER, Node, Tag};
use crate::{Quoted, Value};

/// A decoded value that borrows the input and the decoder. Its children are frames too.
///
/// It displays as redis-cli would show it.
///
/// ```
/// use resp_codec::{Decoder, Kind};
///
/// let mut decoder = Decoder::new();
/// let frame = decoder.decode(b"%1\r\n+visits\r\n:7\r\n")?.expect("a whole frame");
/// let Kind::Map(mut pairs) = frame.kind() else { panic!("not a map") };
/// let (key, value) = pairs.next().expect("one pair");
/// assert_eq!(key.as_str(), Some("visits"));
/// assert_eq!(value.as_integer(), Some(7));
/// # Ok::<(), resp_codec::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    input: &'a [u8],
    /// Starts with this frame's node, and may go on past its last descendant.
    nodes: &'a [Node],
    joined: &'a [u8],
}

/// What a [`Frame`] holds.
///
/// Spellings with one meaning are one variant here: the three nulls, the two kinds of error, and
/// streamed and counted forms. [`Frame::wire_bytes`] has the spelling.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Kind<'a> {
    /// `_`, `$-1` or `*-1`.
    Null,
    /// A status line such as `OK`. It need not be UTF-8.
    Simple(&'a [u8]),
    /// An error line or a blob error, starting with its code. It need not be UTF-8.
    Error(&'a [u8]),
    /// A signed 64-bit integer.
    Integer(i64),
    /// A binary-safe string.
    Bulk(&'a [u8]),
    /// True or false.
    Boolean(bool),
    /// A floating-point number, which may be infinite or NaN.
    Double(f64),
    /// An integer of any size, as an optional sign and ASCII digits.
    BigNumber(&'a [u8]),
    /// Text to be shown as it is.
    Verbatim {
        /// What the text is, such as `txt` or `mkd`.
        format: [u8; 3],
        /// The text.
        text: &'a [u8],
    },
    /// A sequence.
    Array(Elements<'a>),
    /// A set, in the order sent.
    Set(Elements<'a>),
    /// Data that the server sent unasked.
    Push(Elements<'a>),
    /// A map with keys of any type, in the order sent.
    Map(Pairs<'a>),
}

impl<'a> Frame<'a> {
    #[inline]
    pub(crate) fn new(input: &'a [u8], nodes: &'a [Node], joined: &'a [u8]) -> Self {
        Self { input, nodes, joined }
    }

    /// The number of input bytes that this frame takes, with its attributes.
    #[inline]
    pub fn wire_len(self) -> usize {
        self.node().end - self.node().start
    }

    /// The frame as it was sent, with its attributes: what a proxy forwards.
    #[inline]
    pub fn wire_bytes(self) -> &'a [u8] {
        &self.input[self.node().start..self.node().end]
    }

    /// The type and content. Attributes are passed over; see [`attributes`](Self::attributes).
    #[inline(always)]
    pub fn kind(self) -> Kind<'a> {
        let frame = self.bare();
        let node = frame.node();
        match node.tag {
            Tag::Simple => Kind::Simple(frame.payload()),
            Tag::Error | Tag::BlobError => Kind::Error(frame.payload()),
            Tag::Bulk => Kind::Bulk(frame.payload()),
            Tag::Joined => Kind::Bulk(frame.joined_payload()),
            Tag::BigNumber => Kind::BigNumber(frame.payload()),
            Tag::Verbatim => Kind::Verbatim { format: frame.format(), text: frame.payload() },
            Tag::Integer => Kind::Integer(node.data.cast_signed()),
            Tag::Double => Kind::Double(f64::from_bits(node.data)),
            Tag::Boolean => Kind::Boolean(node.data != 0),
            Tag::Null | Tag::NullArray => Kind::Null,
            Tag::Array => Kind::Array(frame.children(1)),
            Tag::Set => Kind::Set(frame.children(1)),
            Tag::Push => Kind::Push(frame.children(1)),
            Tag::Map | Tag::Attribute => Kind::Map(Pairs(frame.children(2))),
        }
    }

    /// The attributes sent ahead of this value, in order. Usually there are none.
    pub fn attributes(self) -> impl Iterator<Item = (Frame<'a>, Frame<'a>)> {
        std::iter::successors(self.split_attributes(), |(_, value)| value.split_attributes())
            .flat_map(|(pairs, _)| pairs)
    }

    /// Whether this is a null, in any spelling.
    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self.bare().node().tag, Tag::Null | Tag::NullArray)
    }

    /// Whether this is a push rather than a reply.
    #[inline]
    pub fn is_push(self) -> bool {
        self.bare().node().tag == Tag::Push
    }

    /// The content of a simple, bulk or verbatim string.
    #[inline]
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        match self.kind() {
            Kind::Simple(text) | Kind::Bulk(text) | Kind::Verbatim { text, .. } => Some(text),
            _ => None,
        }
    }

    /// The content of a simple, bulk or verbatim string, if it is UTF-8.
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    /// The value of an integer.
    #[inline]
    pub fn as_integer(self) -> Option<i64> {
        if let Kind::Integer(number) = self.kind() { Some(number) } else { None }
    }

    /// The text of an error.
    #[inline]
    pub fn as_error(self) -> Option<&'a [u8]> {
        let frame = self.bare();
        matches!(frame.node().tag, Tag::Error | Tag::BlobError).then(|| frame.payload())
    }

    /// The children of any aggregate. A map gives keys and values in turn, as it would in RESP2.
    #[inline]
    pub fn elements(self) -> Option<Elements<'a>> {
        match self.kind() {
            Kind::Array(all) | Kind::Set(all) | Kind::Push(all) | Kind::Map(Pairs(all)) => {
                Some(all)
            }
            _ => None,
        }
    }

    /// Builds a tree with a copy of each string, which keeps no buffer alive.
    pub fn to_value(self) -> Value {
        self.build(&Bytes::copy_from_slice)
    }

    /// Builds a tree whose strings share `buffer`, which should hold the decoder's input.
    ///
    /// Strings that lie outside it are copied. See also [`Value::detach`].
    pub fn to_value_sharing(self, buffer: &Bytes) -> Value {
        self.build(&|part| share(buffer, part))
    }

    /// Copies the bytes and the tape, so that the frame outlives the input and the decoder.
    pub fn to_owned_frame(self) -> OwnedFrame {
        let bytes = Bytes::copy_from_slice(self.wire_bytes());
        let nodes = &self.nodes[..self.node().extent()];
        let base = self.node().start;
        let mut joined = Vec::new();
        let mut rebase = |index: usize| {
            let mut node = nodes[index];
            if node.tag == Tag::Joined {
                let text = Self { nodes: &nodes[index..], ..self }.joined_payload();
                node.data = joined.len() as u64;
                joined.extend_from_slice(&text.len().to_ne_bytes());
                joined.extend_from_slice(text);
            }
            Node { start: node.start - base, end: node.end - base, ..node }
        };
        if nodes.len() == 1 && self.node().tag != Tag::Joined {
            return OwnedFrame::single(bytes, rebase(0));
        }
        let nodes = (0..nodes.len()).map(rebase).collect();
        OwnedFrame::from_tape(bytes, nodes, joined.into())
    }

    /// Recurses as deep as the frame, which [`Limits`](crate::Limits) bounds.
    fn build(self, own: &impl Fn(&[u8]) -> Bytes) -> Value {
        let list = |elements: Elements<'_>| elements.map(|element| element.build(own)).collect();
        let map = |pairs: Pairs<'_>| pairs.map(|(k, v)| (k.build(own), v.build(own))).collect();
        if let Some((pairs, value)) = self.split_attributes() {
            return Value::Attributed { attributes: map(pairs), value: Box::new(value.build(own)) };
        }
        match self.kind() {
            Kind::Null if self.node().tag == Tag::NullArray => Value::NullArray,
            Kind::Null => Value::Null,
            Kind::Simple(text) => Value::Simple(own(text)),
            Kind::Error(text) if self.node().tag == Tag::BlobError => Value::BlobError(own(text)),
            Kind::Error(text) => Value::Error(own(text)),
            Kind::Integer(number) => Value::Integer(number),
            Kind::Bulk(bytes) => Value::Bulk(own(bytes)),
            Kind::Boolean(truth) => Value::Boolean(truth),
            Kind::Double(number) => Value::Double(number),
            Kind::BigNumber(digits) => Value::BigNumber(own(digits)),
            Kind::Verbatim { format, text } => Value::Verbatim { format, text: own(text) },
            Kind::Array(elements) => Value::Array(list(elements)),
            Kind::Set(elements) => Value::Set(list(elements)),
            Kind::Push(elements) => Value::Push(list(elements)),
            Kind::Map(pairs) => Value::Map(map(pairs)),
        }
    }

    /// The text of an integer or a double, as it was sent.
    #[inline]
    pub(crate) fn number_text(self) -> &'a [u8] {
        let node = self.bare().node();
        &self.input[node.start + 1..node.end - 2]
    }

    #[inline]
    fn node(self) -> &'a Node {
        &self.nodes[0]
    }

    /// The value without its attributes.
    #[inline]
    fn bare(self) -> Self {
        let is_attributed = self.node().tag == Tag::Attribute;
        Self { nodes: if is_attributed { skip_attributes(self.nodes) } else { self.nodes }, ..self }
    }

    /// The first attribute map, and what follows it.
    fn split_attributes(self) -> Option<(Pairs<'a>, Self)> {
        (self.node().tag == Tag::Attribute).then(|| {
            let pairs = self.children(2);
            let mut past = pairs.clone();
            past.by_ref().for_each(drop);
            (Pairs(pairs), past.next)
        })
    }

    #[inline]
    fn children(self, per_count: usize) -> Elements<'a> {
        let next = Self { nodes: &self.nodes[1..], ..self };
        Elements { next, remaining: self.node().count as usize * per_count }
    }

    #[inline]
    fn payload(self) -> &'a [u8] {
        let end = self.node().end - 2;
        &self.input[end - self.node().data as usize..end]
    }

    #[inline]
    fn format(self) -> [u8; 3] {
        let colon = self.node().end - 2 - self.node().data as usize - 1;
        [self.input[colon - 3], self.input[colon - 2], self.input[colon - 1]]
    }

    #[inline]
    fn joined_payload(self) -> &'a [u8] {
        let stored = self.joined[self.node().data as usize..].split_first_chunk::<JOINED_HEADER>();
        stored.map_or(&[], |(len, rest)| &rest[..usize::from_ne_bytes(*len)])
    }
}

/// Takes no whole [`Frame`], which would make every caller keep its own in memory.
#[cold]
fn skip_attributes(nodes: &[Node]) -> &[Node] {
    let mut frame = Frame::new(&[], nodes, &[]);
    while let Some((_, value)) = frame.split_attributes() {
        frame = value;
    }
    frame.nodes
}

/// `part` as a slice of `buffer` if it lies there, and else as a copy.
#[inline]
fn share(buffer: &Bytes, part: &[u8]) -> Bytes {
    let (outer, inner) = (buffer.as_ptr_range(), part.as_ptr_range());
    if outer.start <= inner.start && inner.end <= outer.end {
        buffer.slice_ref(part)
    } else {
        Bytes::copy_from_slice(part)
    }
}

/// Shows the frame's bytes.
impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frame({})", Quoted::new(self.wire_bytes()))
    }
}

/// The children of an aggregate [`Frame`].
#[derive(Clone)]
pub struct Elements<'a> {
    /// Not a valid frame once `remaining` is zero.
    next: Frame<'a>,
    remaining: usize,
}

impl<'a> Iterator for Elements<'a> {
    type Item = Frame<'a>;

    #[inline]
    fn next(&mut self) -> Option<Frame<'a>> {
        self.remaining = self.remaining.checked_sub(1)?;
        let frame = self.next;
        self.next.nodes = &frame.nodes[frame.node().extent()..];
        Some(frame)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for Elements<'_> {}
impl FusedIterator for Elements<'_> {}

impl fmt::Debug for Elements<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

/// The keys and values of a map [`Frame`].
#[derive(Clone, Debug)]
pub struct Pairs<'a>(pub(crate) Elements<'a>);

impl<'a> Iterator for Pairs<'a> {
    type Item = (Frame<'a>, Frame<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some((self.0.next()?, self.0.next()?))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.remaining / 2, Some(self.0.remaining / 2))
    }
}

impl ExactSizeIterator for Pairs<'_> {}
impl FusedIterator for Pairs<'_> {}

/// A frame that owns its bytes and its tape, so that one task can decode it and another read it.
///
/// It comes from [`Decoder::decode_owned`](crate::Decoder::decode_owned), which shares the read
/// buffer, or from [`Frame::to_owned_frame`], which copies.
#[derive(Clone)]
pub struct OwnedFrame {
    bytes: Bytes,
    tape: OwnedTape,
}

/// A whole word tells the variants apart, and so an `Option` or a `Result` of the frame. A tag of
/// one byte would make each move copy odd pieces, which stalls the processor.
#[derive(Clone)]
#[repr(u64)]
enum OwnedTape {
    /// Most replies are scalars, and need no allocation.
    Single(Node),
    Many {
        nodes: Box<[Node]>,
        joined: Box<[u8]>,
    },
}

impl OwnedFrame {
    #[inline(always)]
    pub(crate) fn single(bytes: Bytes, node: Node) -> Self {
        Self { bytes, tape: OwnedTape::Single(node) }
    }

    #[inline(always)]
    pub(crate) fn from_tape(bytes: Bytes, nodes: Box<[Node]>, joined: Box<[u8]>) -> Self {
        Self { bytes, tape: OwnedTape::Many { nodes, joined } }
    }

    /// A view of the frame. Nothing is parsed again.
    #[inline]
    pub fn frame(&self) -> Frame<'_> {
        match &self.tape {
            OwnedTape::Single(node) => Frame::new(&self.bytes, std::slice::from_ref(node), &[]),
            OwnedTape::Many { nodes, joined } => Frame::new(&self.bytes, nodes, joined),
        }
    }

    /// The frame as it was sent.
    #[inline]
    pub fn wire_bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// Turns a string borrowed from this frame into `Bytes` without a copy. Any other is copied.
    #[inline]
    pub fn share(&self, part: &[u8]) -> Bytes {
        share(&self.bytes, part)
    }

    /// Builds a tree whose strings share this frame's bytes.
    pub fn to_value(&self) -> Value {
        self.frame().to_value_sharing(&self.bytes)
    }
}

impl fmt::Debug for OwnedFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "OwnedFrame({})", Quoted::new(&self.bytes))
    }
}
