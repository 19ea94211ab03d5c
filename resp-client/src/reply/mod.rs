//! Replies as Rust values, straight from the decoder's tape.

use std::any::{Any, TypeId};

use bytes::Bytes;
use resp_codec::{Frame, OwnedFrame, Value, from_frame, from_value};
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// A shorter string is copied, so that it does not keep a whole read buffer alive.
const SHARED_FROM: usize = 1024;

/// A type that a reply can be read into: whatever serde can deserialize.
///
/// RESP2 and RESP3 give the same value, by the rules of [`resp_codec::from_frame`]. A number that
/// does not fit is an error, and so is a missing value unless the type is an `Option`. [`Value`]
/// takes any reply. [`Bytes`] of 1 KiB and more share the read buffer, alone or in an `Option` or
/// a `Vec`.
pub trait FromReply: DeserializeOwned + 'static {}

impl<T: DeserializeOwned + 'static> FromReply for T {}

/// Reads a reply that is not an error.
pub(crate) type Decode<R> = fn(Reply<'_>) -> Result<R>;

/// A reply or a part of one, for commands whose declaration reads it with a function of its own.
#[derive(Clone, Copy, Debug)]
pub struct Reply<'a> {
    whole: &'a OwnedFrame,
    frame: Frame<'a>,
}

impl<'a> Reply<'a> {
    #[inline]
    pub(crate) fn new(whole: &'a OwnedFrame) -> Self {
        Self { whole, frame: whole.frame() }
    }

    /// Reads it with `decode`, unless it is an error.
    #[inline]
    pub(crate) fn decode<R>(self, decode: Decode<R>) -> Result<R> {
        match self.frame.as_error() {
            Some(text) => Err(Error::server(text)),
            None => decode(self),
        }
    }

    /// The reply as it came.
    pub fn frame(self) -> Frame<'a> {
        self.frame
    }

    /// The parts of an aggregate. A map gives keys and values in turn.
    ///
    /// # Errors
    ///
    /// If it is no aggregate.
    pub fn elements(self) -> Result<impl ExactSizeIterator<Item = Self>> {
        let elements = self.frame.elements().ok_or_else(|| Error::mismatch("expected an array"))?;
        Ok(elements.map(move |frame| Self { frame, ..self }))
    }

    /// One of [`elements`](Self::elements), which must be there.
    pub(crate) fn part(self, index: usize) -> Result<Self> {
        self.elements()?.nth(index).ok_or_else(|| Error::mismatch("an array is too short"))
    }

    /// Reads it as any type.
    ///
    /// # Errors
    ///
    /// If it does not fit.
    #[inline]
    pub fn parse<T: FromReply>(self) -> Result<T> {
        // serde would be slower for these types, or copy them. All tests but one compile away.
        let direct = shortcut(|| self.bytes())
            .or_else(|| shortcut(|| self.optional(Self::bytes)))
            .or_else(|| shortcut(|| self.list(Self::bytes)))
            .or_else(|| shortcut(|| self.list(|item| item.optional(Self::bytes))))
            .or_else(|| shortcut(|| self.vec()))
            .or_else(|| shortcut(|| self.optional(Self::vec)))
            .or_else(|| shortcut(|| self.list(Self::vec)))
            .or_else(|| shortcut(|| self.string()))
            .or_else(|| shortcut(|| self.optional(Self::string)))
            .or_else(|| shortcut(|| self.list(Self::string)))
            .or_else(|| shortcut(|| Some(self.frame.to_value())));
        direct.map_or_else(|| Ok(from_frame(self.frame)?), Ok)
    }

    /// Reads an empty aggregate as `None` if the type is an `Option`, since that is how Redis
    /// answers for a missing hash. Otherwise as [`parse`](Self::parse).
    ///
    /// # Errors
    ///
    /// If it does not fit.
    pub fn none_if_empty<T: FromReply>(self) -> Result<T> {
        let is_empty = self.frame.elements().is_some_and(|elements| elements.len() == 0);
        let takes_null = is_empty && TypeId::of::<T>() != TypeId::of::<Value>();
        let none = takes_null.then(|| from_value(&Value::Null).ok()).flatten();
        none.map_or_else(|| self.parse(), Ok)
    }

    /// Whether it is anything but null, which is how `SET` with a condition answers.
    ///
    /// # Errors
    ///
    /// Never. It has the signature that a declaration needs.
    pub fn is_present(self) -> Result<bool> {
        Ok(!self.frame.is_null())
    }

    #[inline]
    pub(crate) fn bytes(self) -> Option<Bytes> {
        let bytes = self.frame.as_bytes()?;
        let shared = bytes.len() >= SHARED_FROM;
        Some(if shared { self.whole.share(bytes) } else { Bytes::copy_from_slice(bytes) })
    }

    #[inline]
    fn vec(self) -> Option<Vec<u8>> {
        self.frame.as_bytes().map(<[u8]>::to_vec)
    }

    #[inline]
    fn string(self) -> Option<String> {
        // The copy is aligned, so it is checked a word at a time.
        String::from_utf8(self.vec()?).ok()
    }

    #[inline]
    fn optional<T>(self, read: impl Fn(Self) -> Option<T>) -> Option<Option<T>> {
        if self.frame.is_null() { Some(None) } else { read(self).map(Some) }
    }

    #[inline]
    fn list<T>(self, read: impl Fn(Self) -> Option<T>) -> Option<Vec<T>> {
        let elements = self.frame.elements()?;
        let mut list = Vec::with_capacity(elements.len());
        for frame in elements {
            list.push(read(Self { frame, ..self })?);
        }
        Some(list)
    }
}

/// What `read` gives, if `T` is the type that it reads.
#[inline(always)]
fn shortcut<T: 'static, Known: 'static>(read: impl FnOnce() -> Option<Known>) -> Option<T> {
    let mut value: Option<T> = None;
    let place = (&mut value as &mut dyn Any).downcast_mut()?;
    *place = read();
    value
}
