//! Replies that are a bare list of values, one for each name that the command asked for.

use std::collections::HashSet;
use std::fmt;

use resp_codec::{Encoder, Frame, OwnedFrame, Protocol};
use serde::de::{self, DeserializeSeed, Deserializer, Visitor};

use super::{FromReply, Reply};
use crate::error::{Error, Result};
use crate::request::compose;

impl Reply<'_> {
    /// Reads a list with one value for each of the command's last arguments, as `HMGET` gives.
    ///
    /// A struct, a map or a list of pairs gets each value under that argument as its name. Missing
    /// values are left out, unless the type takes them all as `None`. Any other type gets the
    /// values in their order, as from [`parse`](Self::parse).
    ///
    /// # Errors
    ///
    /// If it does not fit.
    #[inline]
    pub fn by_name<T: FromReply>(self) -> Result<T> {
        match T::deserialize(Probe::Whole) {
            Err(Wants::Names) => self.parse_named(),
            Err(Wants::Anything) => self.parse().or_else(|error| self.parse_named().or(Err(error))),
            _ => self.parse(),
        }
    }

    fn parse_named<T: FromReply>(self) -> Result<T> {
        let named = self.named(|_| true)?;
        Reply::new(&named).parse().or_else(|_| {
            let present = self.named(|value| !value.is_null())?;
            Reply::new(&present).none_if_empty().map_err(|error| self.without_keys(error))
        })
    }

    /// An error says where the mismatch is. For `MGET` that is a key, which no error may show.
    #[cold]
    fn without_keys(self, error: Error) -> Error {
        let last = self.request.and_then(|it| it.arguments().last().zip(it.keys().last()));
        match (last, error.message().split_once(" (at ")) {
            (Some((name, key)), Some((cause, _))) if name == key => Error::mismatch(cause),
            _ => error,
        }
    }

    /// The map of the names and of those values that are to be kept.
    fn named(self, keep: fn(Frame<'_>) -> bool) -> Result<OwnedFrame> {
        let values = Vec::from_iter(self.elements()?.map(Self::frame));
        let arguments = Vec::from_iter(self.request.iter().flat_map(|it| it.arguments()));
        compose(|output| {
            let names = &arguments[arguments.len().checked_sub(values.len())?..];
            // A struct refuses a field that comes twice.
            let mut seen = HashSet::new();
            let pairs = names.iter().zip(values);
            let pairs =
                Vec::from_iter(pairs.filter(|&(&name, value)| keep(value) && seen.insert(name)));
            Encoder::new(output, Protocol::Resp3).map(pairs.len());
            for (name, value) in pairs {
                Encoder::new(output, Protocol::Resp3).bulk(name);
                output.extend_from_slice(value.wire_bytes());
            }
            Some(())
        })
    }
}

/// A deserializer without data. It fails at once, with what the type has asked it for.
#[derive(Clone, Copy)]
enum Probe {
    Whole,
    /// An element of the outer list.
    Element,
}

#[derive(Debug)]
enum Wants {
    Names,
    Values,
    /// The type takes whatever comes, as a tagged enum does.
    Anything,
}

impl fmt::Display for Wants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Wants {}

impl de::Error for Wants {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Values
    }
}

type Probed<'de, V> = Result<<V as Visitor<'de>>::Value, Wants>;

impl<'de> Deserializer<'de> for Probe {
    type Error = Wants;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Probed<'de, V> {
        Err(if let Self::Whole = self { Wants::Anything } else { Wants::Values })
    }

    fn deserialize_map<V: Visitor<'de>>(self, _: V) -> Probed<'de, V> {
        Err(if let Self::Whole = self { Wants::Names } else { Wants::Values })
    }

    fn deserialize_struct<V>(self, _: &str, _: &[&str], visitor: V) -> Probed<'de, V>
    where
        V: Visitor<'de>,
    {
        self.deserialize_map(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Probed<'de, V> {
        if let Self::Whole = self { visitor.visit_seq(Self::Element) } else { Err(Wants::Values) }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, _: V) -> Probed<'de, V> {
        Err(if let (Self::Element, 2) = (self, len) { Wants::Names } else { Wants::Values })
    }

    fn deserialize_tuple_struct<V>(self, _: &str, len: usize, visitor: V) -> Probed<'de, V>
    where
        V: Visitor<'de>,
    {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Probed<'de, V> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Probed<'de, V> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct enum identifier ignored_any
    }
}

impl<'de> de::SeqAccess<'de> for Probe {
    type Error = Wants;

    fn next_element_seed<S>(&mut self, seed: S) -> Result<Option<S::Value>, Wants>
    where
        S: DeserializeSeed<'de>,
    {
        seed.deserialize(*self).and(Err(Wants::Values))
    }
}
