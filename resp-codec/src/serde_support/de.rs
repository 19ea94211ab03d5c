//! The deserializer for one value.
//!
//! A scalar converts through its RESP2 text wherever the type wanted is not the type sent. That is
//! what makes the two protocols agree.

use std::fmt::{self, Write};
use std::num::{IntErrorKind, ParseIntError};
use std::ops::Deref;
use std::str::FromStr;

use serde::Deserializer;
use serde::de::{Expected, Visitor};

use super::DeserializeError as Error;
use super::access::{ByteSequence, Entries, Sequence, Variant};
use super::error::describe;
use super::retype::Wanted;
use super::value::WIRE_FORM;
use crate::tree::{Shape, Tree};
use crate::{DoubleText, Frame, Value};

#[derive(Clone, Copy)]
pub(super) struct Reader<T>(pub(super) T);

/// A scalar as RESP2 spells it.
pub(super) enum Text<'a> {
    Borrowed(&'a [u8]),
    /// A number in a [`Value`], whose spelling is gone.
    Spelled(Box<[u8]>),
}

impl Deref for Text<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Spelled(bytes) => bytes,
        }
    }
}

#[inline(always)]
pub(super) fn text<'a>(tree: impl Tree<'a>) -> Option<Text<'a>> {
    let sent = || tree.spelling().map(Text::Borrowed);
    let spelled = |text: &[u8]| Some(Text::Spelled(text.into()));
    match tree.shape() {
        Shape::Bulk(text)
        | Shape::Simple(text)
        | Shape::Verbatim(text)
        | Shape::BigNumber(text) => Some(Text::Borrowed(text)),
        Shape::Boolean(truth) => Some(Text::Borrowed(if truth { b"1" } else { b"0" })),
        Shape::Integer(n) => sent().or_else(|| spelled(itoa::Buffer::new().format(n).as_bytes())),
        Shape::Double(n) => sent().or_else(|| spelled(DoubleText::new(n).as_bytes())),
        _ => None,
    }
}

/// The children of any aggregate.
#[inline(always)]
pub(super) fn children<'a, T: Tree<'a>>(tree: T) -> Option<T::Children> {
    match tree.shape() {
        Shape::Array(all) | Shape::Set(all) | Shape::Push(all) | Shape::Map(all) => Some(all),
        _ => None,
    }
}

impl<'de, T: Tree<'de>> Reader<T> {
    #[inline(always)]
    fn text(self, expected: &dyn Expected) -> Result<Text<'de>, Error> {
        text(self.0).ok_or_else(|| Error::mismatch(expected, self.0))
    }

    #[cold]
    fn unfit(self, expected: &dyn Expected, flaw: &str) -> Error {
        Error::expected(expected, format_args!("{} that is {flaw}", describe(self.0)))
    }

    #[inline]
    fn integer<N>(self, expected: &dyn Expected) -> Result<N, Error>
    where
        N: TryFrom<i64> + FromStr<Err = ParseIntError>,
    {
        let out_of_range = || self.unfit(expected, "out of range");
        if let Shape::Integer(number) = self.0.shape() {
            return N::try_from(number).map_err(|_| out_of_range());
        }
        let text = self.text(expected)?;
        let text = str::from_utf8(&text).unwrap_or_default();
        text.parse().map_err(|error: ParseIntError| match error.kind() {
            IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => out_of_range(),
            // To an unsigned type, a minus sign is a bad digit.
            _ if text.parse::<i128>().is_ok() => out_of_range(),
            _ => Error::mismatch(expected, self.0),
        })
    }

    #[inline]
    fn float<N: FromStr + Into<f64> + Copy>(self, expected: &dyn Expected) -> Result<N, Error> {
        let text = self.text(expected)?;
        let number = str::from_utf8(&text).ok().and_then(|text| text.parse::<N>().ok());
        let number = number.ok_or_else(|| Error::mismatch(expected, self.0))?;
        if number.into().is_infinite() && text.iter().any(u8::is_ascii_digit) {
            return Err(self.unfit(expected, "out of range"));
        }
        Ok(number)
    }

    fn is_map(self) -> bool {
        matches!(self.0.shape(), Shape::Map(_))
    }
}

/// A `Uuid` asks for text, but its visitor also takes the 16 bytes that other clients store.
fn is_raw_uuid(bytes: &[u8], expected: &dyn Expected) -> bool {
    /// Searches what is written to it, without allocating.
    struct Mentions(bool);

    impl Write for Mentions {
        fn write_str(&mut self, words: &str) -> fmt::Result {
            self.0 |= words.contains("UUID");
            Ok(())
        }
    }

    let mut mentions = Mentions(false);
    bytes.len() == 16 && write!(mentions, "{expected}").is_ok() && mentions.0
}

macro_rules! integers {
    ($($method:ident => $visit:ident,)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let number = self.integer(&visitor)?;
            visitor.$visit(number)
        }
    )*};
}

/// Defines methods of `Deserializer` as calls of another, which takes only the visitor.
macro_rules! same_as {
    ($($method:ident($($unused:ty),*) => $other:ident,)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, Error> {
            self.$other(visitor)
        }
    )*};
}

impl<'de, T: Tree<'de>> Deserializer<'de> for Reader<T> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.shape() {
            Shape::Null => visitor.visit_unit(),
            Shape::Error(_) => Err(Error::mismatch(&visitor, self.0)),
            Shape::Integer(number) => visitor.visit_i64(number),
            Shape::Boolean(truth) => visitor.visit_bool(truth),
            Shape::Double(number) => visitor.visit_f64(number),
            Shape::BigNumber(digits) => match str::from_utf8(digits).map(str::parse) {
                Ok(Ok(number)) => visitor.visit_u64(number),
                _ => self.deserialize_str(visitor),
            },
            Shape::Simple(text) | Shape::Bulk(text) | Shape::Verbatim(text) => {
                match str::from_utf8(text) {
                    Ok(text) => visitor.visit_borrowed_str(text),
                    Err(_) => visitor.visit_borrowed_bytes(text),
                }
            }
            Shape::Array(_) | Shape::Set(_) | Shape::Push(_) => {
                self.deserialize_seq(visitor).map_err(|error| error.wanting(Wanted::Map, self.0))
            }
            Shape::Map(_) => self.deserialize_map(visitor),
        }
    }

    integers! {
        deserialize_i8 => visit_i8,
        deserialize_i16 => visit_i16,
        deserialize_i32 => visit_i32,
        deserialize_i64 => visit_i64,
        deserialize_i128 => visit_i128,
        deserialize_u8 => visit_u8,
        deserialize_u16 => visit_u16,
        deserialize_u32 => visit_u32,
        deserialize_u64 => visit_u64,
        deserialize_u128 => visit_u128,
    }

    same_as! {
        deserialize_char() => deserialize_str,
        deserialize_string() => deserialize_str,
        deserialize_identifier() => deserialize_str,
        deserialize_byte_buf() => deserialize_bytes,
        deserialize_unit_struct(&'static str) => deserialize_unit,
        deserialize_struct(&'static str, &'static [&'static str]) => deserialize_map,
    }

    #[inline]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let number = self.float(&visitor)?;
        visitor.visit_f32(number)
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let number = match self.0.shape() {
            Shape::Double(number) => number,
            _ => self.float(&visitor)?,
        };
        visitor.visit_f64(number)
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if T::NULL_IS_FALSE && matches!(self.0.shape(), Shape::Null) {
            return visitor.visit_bool(false);
        }
        match &*self.text(&visitor)? {
            b"1" | b"true" => visitor.visit_bool(true),
            b"0" | b"false" => visitor.visit_bool(false),
            _ => Err(self.unfit(&visitor, "neither 0 nor 1")),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text(&visitor)? {
            // The size rules out most types while compiling, so that strings pay nothing.
            Text::Borrowed(bytes)
                if size_of::<V::Value>() == 16 && is_raw_uuid(bytes, &visitor) =>
            {
                visitor.visit_borrowed_bytes(bytes)
            }
            Text::Borrowed(bytes) => match str::from_utf8(bytes) {
                Ok(text) => visitor.visit_borrowed_str(text),
                Err(_) => Err(self.unfit(&visitor, "not UTF-8")),
            },
            Text::Spelled(bytes) => visitor.visit_str(&String::from_utf8_lossy(&bytes)),
        }
    }

    #[inline]
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text(&visitor)? {
            Text::Borrowed(bytes) => visitor.visit_borrowed_bytes(bytes),
            Text::Spelled(bytes) => visitor.visit_bytes(&bytes),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.shape() {
            Shape::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    #[inline]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.shape() {
            Shape::Error(_) => Err(Error::mismatch(&visitor, self.0)),
            _ => visitor.visit_unit(),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == WIRE_FORM {
            return visitor.visit_bytes(&self.0.wire());
        }
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match children(self.0) {
            Some(all) => Sequence::list(all, self.is_map()).visit(visitor),
            None => {
                let text = self.text(&visitor)?;
                ByteSequence::visit(&text, self.0, visitor).map_err(|error| match text.len() {
                    0 => error.wanting(Wanted::List, self.0),
                    _ => error,
                })
            }
        }
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        let exact = |all: &T::Children| all.len() == len;
        // Asked for one member with its score, RESP3 has an array around the pair and RESP2 none.
        let sole = |mut all: T::Children| children(all.next()?).filter(|_| all.len() == 0);
        let all = children(self.0);
        if let Some(all) = all.clone().filter(exact).or_else(|| sole(all?).filter(exact)) {
            return Sequence::tuple(all).visit(visitor);
        }
        match text(self.0) {
            Some(text) if text.len() == len => ByteSequence::visit(&text, self.0, visitor),
            _ => Err(Error::mismatch(&visitor, self.0)),
        }
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(len, visitor)
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match children(self.0).and_then(|all| Entries::new(all, self.is_map())) {
            Some(entries) => visitor.visit_map(entries),
            None => Err(Error::mismatch(&visitor, self.0)),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let variant = match children(self.0).map(|mut all| (all.next(), all.next(), all.len())) {
            Some((Some(name), content @ Some(_), 0)) => Variant { name, content },
            None if text(self.0).is_some() => Variant { name: self.0, content: None },
            _ => return Err(Error::mismatch(&visitor, self.0)),
        };
        visitor.visit_enum(variant)
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }
}

/// Defines methods of `Deserializer` as the same methods of the [`Reader`] that `$reader` makes
/// from `self`: all but the four that can reach a tuple, or with `all`, those too.
macro_rules! delegate {
    (all $reader:expr) => {
        delegate!($reader);
        delegate!($reader; deserialize_option() deserialize_tuple(len: usize)
            deserialize_newtype_struct(name: &'static str)
            deserialize_tuple_struct(name: &'static str, len: usize));
    };
    ($reader:expr) => {
        delegate!($reader; deserialize_any() deserialize_bool() deserialize_char()
            deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
            deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
            deserialize_i128() deserialize_u128() deserialize_f32() deserialize_f64()
            deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
            deserialize_unit() deserialize_unit_struct(name: &'static str)
            deserialize_seq() deserialize_map() deserialize_identifier() deserialize_ignored_any()
            deserialize_struct(name: &'static str, fields: &'static [&'static str])
            deserialize_enum(name: &'static str, variants: &'static [&'static str]));
    };
    ($reader:expr; $($method:ident($($name:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V>(self, $($name: $type,)* visitor: V) -> Result<V::Value, Self::Error>
        where
            V: Visitor<'de>,
        {
            $reader(self).$method($($name,)* visitor)
        }
    )*};
}
pub(super) use delegate;

impl<'de> Deserializer<'de> for Frame<'de> {
    type Error = Error;

    delegate!(all Reader);
}

impl<'de> Deserializer<'de> for &'de Value {
    type Error = Error;

    delegate!(all Reader);
}
