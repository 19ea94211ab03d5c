//! How serde walks aggregates: sequences, map entries, enum variants and the bytes of a string.

use serde::Deserializer;
use serde::de::{DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

use super::DeserializeError as Error;
use super::de::{Reader, children, delegate};
use super::value::WIRE_FORM;
use crate::tree::{Shape, Tree};

/// The elements of a list or a tuple.
pub(super) struct Sequence<C> {
    rest: C,
    index: usize,
    pairing: Pairing,
}

/// When a pair in the Rust type takes two elements of the sequence, not one that holds both.
#[derive(Clone, Copy, PartialEq)]
enum Pairing {
    Never,
    /// In an array, which may be flat or nested.
    IfScalar,
    /// In a map.
    Always,
}

impl<'de, T: Tree<'de>, C: ExactSizeIterator<Item = T>> Sequence<C> {
    #[inline]
    pub(super) fn list(rest: C, is_map: bool) -> Self {
        Self { rest, index: 0, pairing: if is_map { Pairing::Always } else { Pairing::IfScalar } }
    }

    #[inline]
    pub(super) fn tuple(rest: C) -> Self {
        Self { rest, index: 0, pairing: Pairing::Never }
    }

    #[inline]
    pub(super) fn visit<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Error> {
        let value = visitor.visit_seq(&mut self)?;
        match self.rest.len() {
            0 => Ok(value),
            extra => Err(Error::expected(&"no more elements", extra).at_index(self.index)),
        }
    }
}

impl<'de, T: Tree<'de>, C: ExactSizeIterator<Item = T>> SeqAccess<'de> for Sequence<C> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(tree) = self.rest.next() else { return Ok(None) };
        let index = self.index;
        self.index += 1;
        match seed.deserialize(Element { tree, sequence: self }) {
            Ok(element) => Ok(Some(element)),
            Err(error) => Err(error.at_index(index).within(tree)),
        }
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

/// One element, which takes its successor too if a pair is wanted and the sequence is flat.
struct Element<'s, T, C> {
    tree: T,
    sequence: &'s mut Sequence<C>,
}

impl<T, C> Element<'_, T, C> {
    #[inline]
    fn alone(self) -> Reader<T> {
        Reader(self.tree)
    }
}

impl<'de, T: Tree<'de>, C: ExactSizeIterator<Item = T>> Deserializer<'de> for Element<'_, T, C> {
    type Error = Error;

    delegate!(Self::alone);

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        let flat = match self.sequence.pairing {
            Pairing::Never => false,
            Pairing::IfScalar => children(self.tree).is_none(),
            Pairing::Always => self.sequence.rest.len() % 2 == 1,
        };
        if !flat || len != 2 {
            return self.alone().deserialize_tuple(len, visitor);
        }
        match self.sequence.rest.next() {
            Some(second) => Sequence::tuple([self.tree, second].into_iter()).visit(visitor),
            None => Err(Error::mismatch(&visitor, self.tree)),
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
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.tree.shape() {
            Shape::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == WIRE_FORM {
            return self.alone().deserialize_newtype_struct(name, visitor);
        }
        visitor.visit_newtype_struct(self)
    }
}

/// The entries of a map, a flat array or an array of pairs.
pub(super) struct Entries<T, C> {
    rest: C,
    nested: bool,
    index: usize,
    /// The entry whose key has been read, and its value not yet.
    current: Option<(T, T)>,
}

impl<'de, T: Tree<'de>, C: ExactSizeIterator<Item = T> + Clone> Entries<T, C> {
    /// `None` if the elements do not pair up.
    #[inline]
    pub(super) fn new(rest: C, is_map: bool) -> Option<Self> {
        let is_pair = |tree: T| matches!(tree.shape(), Shape::Array(pair) if pair.len() == 2);
        let nested = !is_map && rest.clone().all(is_pair);
        (nested || rest.len().is_multiple_of(2)).then_some(Self {
            rest,
            nested,
            index: 0,
            current: None,
        })
    }

    #[inline]
    fn next_pair(&mut self) -> Option<(T, T)> {
        let first = self.rest.next()?;
        if self.nested {
            let mut pair = children(first)?;
            return Some((pair.next()?, pair.next()?));
        }
        Some((first, self.rest.next()?))
    }
}

impl<'de, T: Tree<'de>, C: ExactSizeIterator<Item = T> + Clone> MapAccess<'de> for Entries<T, C> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.current = self.next_pair();
        let Some((key, _)) = self.current else { return Ok(None) };
        self.index += 1;
        seed.deserialize(Reader(key)).map(Some).map_err(|error| error.at_key(key, self.index - 1))
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let Some((key, value)) = self.current.take() else {
            return Err(serde::de::Error::custom("a map's value was asked for before its key"));
        };
        seed.deserialize(Reader(value)).map_err(|error| error.at_key(key, self.index - 1))
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(if self.nested { self.rest.len() } else { self.rest.len() / 2 })
    }
}

/// An enum's variant: a name alone, or a name with content.
pub(super) struct Variant<T> {
    pub(super) name: T,
    pub(super) content: Option<T>,
}

impl<'de, T: Tree<'de>> Variant<T> {
    fn read<R>(self, read: impl FnOnce(Reader<T>) -> Result<R, Error>) -> Result<R, Error> {
        let content = self
            .content
            .ok_or_else(|| Error::expected(&"a variant's content", "its name alone"))?;
        read(Reader(content)).map_err(|error| error.at_key(self.name, 0))
    }
}

impl<'de, T: Tree<'de>> EnumAccess<'de> for Variant<T> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(Reader(self.name))?, self))
    }
}

impl<'de, T: Tree<'de>> VariantAccess<'de> for Variant<T> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        match self.content.filter(|content| !matches!(content.shape(), Shape::Null)) {
            None => Ok(()),
            Some(content) => Err(Error::mismatch(&"no content", content).at_key(self.name, 0)),
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        self.read(|content| seed.deserialize(content))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        self.read(|content| content.deserialize_tuple(len, visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.read(|content| content.deserialize_map(visitor))
    }
}

/// A string as a sequence of `u8`, and of nothing else: `"12"` is no `Vec<i64>`.
pub(super) struct ByteSequence<'s, T> {
    rest: std::slice::Iter<'s, u8>,
    empty: bool,
    string: T,
}

impl<'s, 'de, T: Tree<'de>> ByteSequence<'s, T> {
    #[inline]
    pub(super) fn visit<V: Visitor<'de>>(
        bytes: &'s [u8],
        string: T,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_seq(Self { rest: bytes.iter(), empty: bytes.is_empty(), string })
    }
}

impl<'de, T: Tree<'de>> SeqAccess<'de> for ByteSequence<'_, T> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let element = match self.rest.next() {
            Some(&byte) => seed.deserialize(Byte(byte)).map(Some),
            // The element type is tried even so, lest an empty string pass for a list of anything.
            None if self.empty => seed.deserialize(Byte(1)).map(|_| None),
            None => Ok(None),
        };
        element.map_err(|_| Error::mismatch(&"an array", self.string))
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

struct Byte(u8);

impl<'de> Deserializer<'de> for Byte {
    type Error = Error;

    #[inline]
    fn deserialize_u8<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u8(self.0)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        Err(Error::expected(&visitor, "a byte"))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
