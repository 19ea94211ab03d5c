//! Replies as Rust values, straight from the decoder's tape.

mod named;

use std::any::{Any, TypeId};

use bytes::Bytes;
use resp_codec::{Frame, OwnedFrame, Value, from_frame_lenient, from_script_frame, from_value};
use serde::de::DeserializeOwned;

use crate::error::{Error, Outcome, Result};
use crate::request::{Amendment, Request};

/// A shorter string is copied, so that it does not keep a whole read buffer alive.
const SHARED_FROM: usize = 1024;

/// A type that a reply can be read into: whatever serde can deserialize.
///
/// RESP2 and RESP3 give the same value, by the rules of [`resp_codec::from_frame`] and
/// [`resp_codec::from_frame_lenient`]. A number that does not fit is an error, and so is a missing
/// value unless the type is an `Option`. [`Value`] takes any reply. [`Bytes`] of 1 KiB and more
/// share the read buffer, alone or in an `Option` or a `Vec`.
pub trait FromReply: DeserializeOwned + 'static {}

impl<T: DeserializeOwned + 'static> FromReply for T {}

/// Reads a reply that is not an error.
pub(crate) type Decode<R> = fn(Reply<'_>) -> Result<R>;

/// A reply or a part of one, for commands whose declaration reads it with a function of its own.
#[derive(Clone, Copy, Debug)]
pub struct Reply<'a> {
    whole: &'a OwnedFrame,
    frame: Frame<'a>,
    /// What it answers, once it is being decoded.
    request: Option<&'a Request>,
}

impl<'a> Reply<'a> {
    #[inline]
    pub(crate) fn new(whole: &'a OwnedFrame) -> Self {
        Self { whole, frame: whole.frame(), request: None }
    }

    /// As [`Self::decode`] of the whole frame. The rare cases make a `Reply` of their own, since
    /// sharing one would have the common case copy it.
    #[inline(always)]
    pub(crate) fn decode_whole<R>(
        whole: &'a OwnedFrame,
        request: &'a Request,
        decode: Decode<R>,
    ) -> Result<R> {
        if whole.frame().as_error().is_some() || request.amendment().is_some() {
            return Self::new(whole).decode(request, decode);
        }
        let reply = Self { whole, frame: whole.frame(), request: Some(request) };
        decode(reply).map_err(|error| Self::new(whole).unfit(error))
    }

    /// Reads the reply to `request` with `decode`, unless it is an error.
    pub(crate) fn decode<R>(self, request: &'a Request, decode: Decode<R>) -> Result<R> {
        if let Some(text) = self.frame.as_error() {
            return Err(Error::server(text));
        }
        match request.amendment() {
            None => Self { request: Some(request), ..self }.decode_as_it_is(decode),
            Some(amend) => self.decode_amended(amend, decode),
        }
    }

    fn decode_as_it_is<R>(self, decode: Decode<R>) -> Result<R> {
        decode(self).map_err(|error| self.unfit(error))
    }

    #[cold]
    fn decode_amended<R>(self, amend: &Amendment, decode: Decode<R>) -> Result<R> {
        let amended = amend(self.frame).map_err(|error| self.unfit(error))?;
        Reply::new(&amended).decode_as_it_is(decode)
    }

    /// The command has run, even if the cause is a server's error within its reply.
    #[cold]
    fn unfit(self, error: Error) -> Error {
        error.with_outcome(Outcome::Ran).with_reply(self.to_value())
    }

    pub(crate) fn to_value(self) -> Value {
        self.frame.to_value_sharing(self.whole.wire_bytes())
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

    /// One of [`elements`](Self::elements), which older servers may not send.
    pub(crate) fn optional_part<T: FromReply>(self, index: usize) -> Result<Option<T>> {
        self.elements()?.nth(index).map_or(Ok(None), Self::parse)
    }

    /// Reads it as any type.
    ///
    /// # Errors
    ///
    /// If it does not fit.
    #[inline]
    pub fn parse<T: FromReply>(self) -> Result<T> {
        self.direct()
            .map_or_else(|| from_frame_lenient(self.frame).map_err(|it| self.unfit(it.into())), Ok)
    }

    /// As [`parse`](Self::parse), for what a script returned. Lua's `false` comes as null, so here
    /// a `bool` takes null.
    ///
    /// # Errors
    ///
    /// If it does not fit.
    pub fn of_script<T: FromReply>(self) -> Result<T> {
        self.direct()
            .map_or_else(|| from_script_frame(self.frame).map_err(|it| self.unfit(it.into())), Ok)
    }

    /// Reads the reply to a raw command as that command's declaration would.
    pub(crate) fn of_raw<T: FromReply>(self) -> Result<T> {
        match self.request {
            Some(request) if request.runs_script() => self.of_script(),
            Some(request) if request.names_its_values() => self.by_name(),
            _ => self.parse(),
        }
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

    /// Reads the types that serde would be slower for, or would copy.
    #[inline]
    fn direct<T: FromReply>(self) -> Option<T> {
        let mut value: Option<T> = None;
        let place = &mut value as &mut dyn Any;
        // All tests but one compile away. A closure here would be compiled anew for every `T`.
        let _ = fill(place, self, Self::bytes)
            || fill(place, self, Self::optional_bytes)
            || fill(place, self, Self::list_of_bytes)
            || fill(place, self, Self::list_of_optional_bytes)
            || fill(place, self, Self::vec)
            || fill(place, self, Self::optional_vec)
            || fill(place, self, Self::list_of_vecs)
            || fill(place, self, Self::string)
            || fill(place, self, Self::optional_string)
            || fill(place, self, Self::list_of_strings)
            || fill(place, self, Self::value);
        value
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
    fn value(self) -> Option<Value> {
        Some(self.frame.to_value())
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

macro_rules! shortcuts {
    ($($name:ident -> $type:ty = $outer:ident($inner:ident);)*) => {
        impl Reply<'_> {$(
            #[inline]
            fn $name(self) -> Option<$type> {
                self.$outer(Self::$inner)
            }
        )*}
    };
}

shortcuts! {
    optional_bytes -> Option<Bytes> = optional(bytes);
    optional_vec -> Option<Vec<u8>> = optional(vec);
    optional_string -> Option<String> = optional(string);
    list_of_bytes -> Vec<Bytes> = list(bytes);
    list_of_optional_bytes -> Vec<Option<Bytes>> = list(optional_bytes);
    list_of_vecs -> Vec<Vec<u8>> = list(vec);
    list_of_strings -> Vec<String> = list(string);
}

/// Puts what `read` gives in `place` if that is of its type, and says whether it is.
#[cfg_attr(not(debug_assertions), inline(always))]
fn fill<'a, Known: 'static>(
    place: &mut dyn Any,
    reply: Reply<'a>,
    read: impl FnOnce(Reply<'a>) -> Option<Known>,
) -> bool {
    let Some(place) = place.downcast_mut() else { return false };
    *place = read(reply);
    true
}
