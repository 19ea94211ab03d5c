//! A decoded frame as a flat list: one node for each value, parents before their children.
//!
//! Nodes hold offsets, not pointers, so they stay valid when the read buffer moves or grows.

use crate::Token;

/// One value on the tape.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub(crate) tag: Tag,
    /// An aggregate's elements or pairs.
    pub(crate) count: u32,
    /// The value's bytes in the input, children included, are `start..end`.
    pub(crate) start: usize,
    pub(crate) end: usize,
    /// See [`Tag`].
    pub(crate) data: u64,
}

/// A node's type, which gives the meaning of its `data`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Tag {
    // `data` is the length of the payload, which ends just before the last CR LF.
    Simple,
    Error,
    Bulk,
    BlobError,
    BigNumber,
    /// The payload is the text; the format is in the four bytes before it.
    Verbatim,

    /// A streamed string: `data` is the offset in the side buffer of its length and its bytes.
    Joined,

    // `data` is the bits of the value.
    Integer,
    Double,
    Boolean,
    Null,
    NullArray,

    // `data` is the number of nodes that the value takes, this one included.
    Array,
    Set,
    Push,
    Map,
    /// Its children are the pairs and then the value that they describe.
    Attribute,
}

/// The size of the length that precedes a streamed string in the side buffer.
pub(crate) const JOINED_HEADER: usize = size_of::<usize>();

impl Tag {
    /// How many values follow an aggregate's header that announces `count`.
    #[inline(always)]
    pub(crate) fn values_for(self, count: u32) -> u64 {
        match self {
            Self::Map => u64::from(count) * 2,
            Self::Attribute => u64::from(count) * 2 + 1,
            _ => u64::from(count),
        }
    }
}

impl Node {
    /// `None` unless the token is a whole value.
    #[inline(always)]
    pub(crate) fn scalar(token: Token<'_>, start: usize, end: usize) -> Option<Self> {
        let (tag, data) = match token {
            Token::Simple(text) => (Tag::Simple, text.len() as u64),
            Token::Error(text) => (Tag::Error, text.len() as u64),
            Token::Bulk(bytes) => (Tag::Bulk, bytes.len() as u64),
            Token::BlobError(text) => (Tag::BlobError, text.len() as u64),
            Token::BigNumber(digits) => (Tag::BigNumber, digits.len() as u64),
            Token::Verbatim { text, .. } => (Tag::Verbatim, text.len() as u64),
            Token::Integer(number) => (Tag::Integer, number.cast_unsigned()),
            Token::Double(number) => (Tag::Double, number.to_bits()),
            Token::Boolean(truth) => (Tag::Boolean, truth.into()),
            Token::Null | Token::NullBulk => (Tag::Null, 0),
            Token::NullArray => (Tag::NullArray, 0),
            _ => return None,
        };
        Some(Self { tag, count: 0, start, end, data })
    }

    /// The node of an aggregate that has just opened. The limits keep `count` within 32 bits.
    #[inline(always)]
    pub(crate) fn header(tag: Tag, count: usize, start: usize, end: usize) -> Self {
        Self { tag, count: count as u32, start, end, data: 1 }
    }

    /// How many nodes this value takes on the tape.
    #[inline]
    pub(crate) fn extent(&self) -> usize {
        match self.tag {
            Tag::Array | Tag::Set | Tag::Push | Tag::Map | Tag::Attribute => self.data as usize,
            _ => 1,
        }
    }
}

/// Empties a working buffer, and gives back its memory if the last use needed little of it.
///
/// A run of large frames thus reuses one allocation, and the first small frame after it ends that.
#[inline]
pub(crate) fn recycle<T>(buffer: &mut Vec<T>) {
    if is_oversized(buffer) {
        *buffer = Vec::new();
    }
    buffer.clear();
}

/// Frees an emptied buffer that is too large to hold while the connection is idle.
#[inline]
pub(crate) fn trim_for_idling<T>(buffer: &mut Vec<T>) {
    const RETAINED_WHILE_IDLE: usize = 1 << 20;
    if buffer.capacity() > RETAINED_WHILE_IDLE / size_of::<T>() {
        *buffer = Vec::new();
    }
}

#[inline]
fn is_oversized<T>(buffer: &Vec<T>) -> bool {
    buffer.capacity() > RETAINED_BYTES / size_of::<T>() && buffer.len() < buffer.capacity() / 4
}

/// What a working buffer may keep whatever the traffic: a tape of 2,048 values.
pub(crate) const RETAINED_BYTES: usize = 64 << 10;
