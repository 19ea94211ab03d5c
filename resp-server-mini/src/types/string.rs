//! Strings, in three encodings: `int` and `embstr` lie in the key's entry, and `raw` apart from it.
//!
//! A string that is changed in place, by `APPEND` or `SETBIT` say, becomes `raw`.

use super::{Entry, NewValue, Value};
use crate::structures::element::{Element, canonical_int};
use crate::structures::entry::{MAX_TEXT, Payload};
use crate::structures::raw_string::{RawString, SharedBytes};

pub(crate) const MAX_LEN: usize = 512 << 20;

/// `bytes` in their smallest encoding.
#[inline]
pub(crate) fn encode(bytes: &[u8]) -> NewValue<'_> {
    canonical_int(bytes).map_or_else(|| text(bytes), Payload::Int)
}

/// `bytes` as text, even if they spell an integer.
#[inline]
pub(crate) fn text(bytes: &[u8]) -> NewValue<'_> {
    if bytes.len() <= MAX_TEXT { Payload::Text(bytes) } else { raw(RawString::new(bytes)) }
}

pub(crate) fn raw(string: RawString) -> NewValue<'static> {
    Payload::Object(Value::Raw(string))
}

/// All of a string, on its way into a reply.
#[derive(Clone, Copy)]
pub(crate) enum Whole<'a> {
    Small(Element<'a>),
    Large(&'a SharedBytes),
}

impl Entry {
    /// The value, if it is a string.
    #[inline]
    pub(crate) fn string(&self) -> Option<Element<'_>> {
        match self.payload() {
            Payload::Int(int) => Some(Element::Int(int)),
            Payload::Text(text) => Some(Element::Bytes(text)),
            Payload::Object(Value::Raw(string)) => Some(Element::Bytes(string)),
            Payload::Object(_) => None,
        }
    }

    /// The same, in a form that a reply can share.
    #[inline]
    pub(crate) fn whole_string(&self) -> Option<Whole<'_>> {
        match self.payload() {
            Payload::Int(int) => Some(Whole::Small(Element::Int(int))),
            Payload::Text(text) => Some(Whole::Small(Element::Bytes(text))),
            Payload::Object(Value::Raw(string)) => Some(
                string.shared().map_or_else(|| Whole::Small(Element::Bytes(string)), Whole::Large),
            ),
            Payload::Object(_) => None,
        }
    }

    /// The value, made `raw`, if it is a string.
    pub(crate) fn raw_string_mut(&mut self) -> Option<&mut RawString> {
        if self.object().is_none() {
            let string = RawString::new(&self.string()?.text());
            self.replace(self.deadline(), raw(string));
        }
        if let Value::Raw(string) = self.object_mut()? { Some(string) } else { None }
    }
}
