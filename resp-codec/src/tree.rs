//! One way to walk both a [`Frame`] and a [`Value`], so that display and serde are written once.

use crate::{Elements, Frame, Kind, Value};

pub(crate) trait Tree<'a>: Copy {
    type Children: ExactSizeIterator<Item = Self> + Clone;

    /// Whether null reads as `false`, where a `bool` is wanted.
    #[cfg(feature = "serde")]
    const NULL_IS_FALSE: bool = false;

    /// The type and content, past any attributes.
    fn shape(self) -> Shape<'a, Self::Children>;

    /// For an integer or a double, the text that was sent, where that is still known.
    fn spelling(self) -> Option<&'a [u8]>;

    /// The value as RESP, with its attributes.
    #[cfg(feature = "serde")]
    fn wire(self) -> std::borrow::Cow<'a, [u8]>;
}

pub(crate) enum Shape<'a, C> {
    Null,
    Simple(&'a [u8]),
    Error(&'a [u8]),
    Integer(i64),
    Bulk(&'a [u8]),
    Boolean(bool),
    Double(f64),
    BigNumber(&'a [u8]),
    Verbatim(&'a [u8]),
    Array(C),
    Set(C),
    Push(C),
    /// Keys and values in turn.
    Map(C),
}

impl<'a> Tree<'a> for Frame<'a> {
    type Children = Elements<'a>;

    #[inline(always)]
    fn shape(self) -> Shape<'a, Elements<'a>> {
        match self.kind() {
            Kind::Null => Shape::Null,
            Kind::Simple(text) => Shape::Simple(text),
            Kind::Error(text) => Shape::Error(text),
            Kind::Integer(number) => Shape::Integer(number),
            Kind::Bulk(bytes) => Shape::Bulk(bytes),
            Kind::Boolean(truth) => Shape::Boolean(truth),
            Kind::Double(number) => Shape::Double(number),
            Kind::BigNumber(digits) => Shape::BigNumber(digits),
            Kind::Verbatim { text, .. } => Shape::Verbatim(text),
            Kind::Array(elements) => Shape::Array(elements),
            Kind::Set(elements) => Shape::Set(elements),
            Kind::Push(elements) => Shape::Push(elements),
            Kind::Map(pairs) => Shape::Map(pairs.0),
        }
    }

    #[inline]
    fn spelling(self) -> Option<&'a [u8]> {
        Some(self.number_text())
    }

    #[cfg(feature = "serde")]
    fn wire(self) -> std::borrow::Cow<'a, [u8]> {
        self.wire_bytes().into()
    }
}

impl<'a> Tree<'a> for &'a Value {
    type Children = ValueChildren<'a>;

    fn shape(self) -> Shape<'a, ValueChildren<'a>> {
        let list = |elements: &'a [Value]| ValueChildren::List(elements.iter());
        match self {
            Value::Null | Value::NullArray => Shape::Null,
            Value::Simple(text) => Shape::Simple(text),
            Value::Error(text) | Value::BlobError(text) => Shape::Error(text),
            Value::Integer(number) => Shape::Integer(*number),
            Value::Bulk(bytes) => Shape::Bulk(bytes),
            Value::Boolean(truth) => Shape::Boolean(*truth),
            Value::Double(number) => Shape::Double(*number),
            Value::BigNumber(digits) => Shape::BigNumber(digits),
            Value::Verbatim { text, .. } => Shape::Verbatim(text),
            Value::Array(elements) => Shape::Array(list(elements)),
            Value::Set(elements) => Shape::Set(list(elements)),
            Value::Push(elements) => Shape::Push(list(elements)),
            Value::Map(pairs) => Shape::Map(ValueChildren::Pairs(pairs, 0..pairs.len() * 2)),
            Value::Attributed { .. } => self.without_attributes().shape(),
        }
    }

    fn spelling(self) -> Option<&'a [u8]> {
        None
    }

    #[cfg(feature = "serde")]
    fn wire(self) -> std::borrow::Cow<'a, [u8]> {
        let mut wire = Vec::new();
        crate::Encoder::new(&mut wire, crate::Protocol::Resp3).value(self);
        wire.into()
    }
}

#[derive(Clone)]
pub(crate) enum ValueChildren<'a> {
    List(std::slice::Iter<'a, Value>),
    Pairs(&'a [(Value, Value)], std::ops::Range<usize>),
}

impl<'a> Iterator for ValueChildren<'a> {
    type Item = &'a Value;

    fn next(&mut self) -> Option<&'a Value> {
        match self {
            Self::List(elements) => elements.next(),
            Self::Pairs(pairs, indices) => {
                let index = indices.next()?;
                let (key, value) = &pairs[index / 2];
                Some(if index % 2 == 0 { key } else { value })
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Self::List(elements) => elements.size_hint(),
            Self::Pairs(_, indices) => indices.size_hint(),
        }
    }
}

impl ExactSizeIterator for ValueChildren<'_> {}
