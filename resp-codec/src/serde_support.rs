//! serde in both directions.

mod access;
mod de;
mod error;
mod lua;
mod retype;
mod ser;
mod value;

pub use error::{DeserializeError, SerializeError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Encoder, Frame, Output, Value};

/// Converts a frame to a Rust type, straight from the tape, borrowing strings if the type does.
///
/// A reply gives the same Rust value in RESP2 and RESP3:
///
/// | Type | From |
/// | --- | --- |
/// | integers, floats | a number, a boolean, or a string that spells a number; out of range is an error |
/// | `bool` | a boolean, 0 or 1, or the strings `0`, `1`, `false` and `true` |
/// | `String`, `&str`, `Vec<u8>`, `&[u8]`, `Bytes` | any string, or the text of a number |
/// | `Uuid` | its text, or its 16 bytes |
/// | `Option` | `None` from any null |
/// | `()` | anything but an error |
/// | sequences | any aggregate; a map gives its keys and values in turn |
/// | tuples | an aggregate of that length |
/// | maps, structs, sequences of pairs | a map, a flat array of keys and values, or an array of pairs |
/// | enums | a string naming a unit variant, or one pair of a variant's name and its content |
/// | [`Value`] | anything, errors too, with its strings copied |
///
/// Attributes are passed over. Two things do depend on the protocol. An array that consists of
/// two-element arrays is read as pairs, even if it is a RESP2 map with such keys and values. And
/// `#[serde(flatten)]` and `#[serde(untagged)]` give no hint of the type wanted, so they see each
/// value as the type that was sent. [`from_frame_lenient`] makes up for that.
///
/// [`Frame`] and `&Value` are themselves [`Deserializer`](serde::Deserializer)s.
///
/// ```
/// #[derive(Debug, PartialEq, serde::Deserialize)]
/// struct User<'a> {
///     name: &'a str,
///     age: u8,
/// }
///
/// let mut decoder = resp_codec::Decoder::new();
/// let reply = b"*4\r\n$4\r\nname\r\n$3\r\nAda\r\n$3\r\nage\r\n$2\r\n36\r\n";
/// let frame = decoder.decode(reply)?.expect("a whole frame");
/// assert_eq!(resp_codec::from_frame::<User>(frame)?, User { name: "Ada", age: 36 });
///
/// let error = resp_codec::from_frame::<Vec<(&str, u8)>>(frame).unwrap_err();
/// assert_eq!(error.to_string(), "expected u8, got a string of 3 bytes (at [0][1])");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If the frame does not fit the type, or holds an error where the type needs a value.
#[inline]
pub fn from_frame<'a, T: Deserialize<'a>>(frame: Frame<'a>) -> Result<T, DeserializeError> {
    T::deserialize(de::Reader(frame))
}

/// As [`from_frame`], and also reads text into the types that give no hint of what they want.
///
/// A hash or a stream entry holds only strings. If a tagged or untagged enum, or a flattened
/// struct, fails on one of them, the frame is read again with that string as the number, boolean or
/// bytes that it spells. Likewise a flat array becomes a map, and an empty string within an
/// aggregate an empty list. A frame that [`from_frame`] can read costs no more here.
///
/// Text does not say which type it was, so the first variant of an untagged enum that fits wins.
/// serde has no 128-bit integers within such types, in any format.
///
/// ```
/// #[derive(Debug, PartialEq, serde::Deserialize)]
/// #[serde(tag = "type")]
/// enum Event {
///     Paid { cents: u32 },
/// }
///
/// let mut decoder = resp_codec::Decoder::new();
/// let reply = b"*4\r\n$4\r\ntype\r\n$4\r\nPaid\r\n$5\r\ncents\r\n$2\r\n99\r\n";
/// let frame = decoder.decode(reply)?.expect("a whole frame");
/// assert!(resp_codec::from_frame::<Event>(frame).is_err());
/// assert_eq!(resp_codec::from_frame_lenient::<Event>(frame)?, Event::Paid { cents: 99 });
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// As [`from_frame`]. A frame is read at most 129 times, so a long list of such values must be
/// converted one element at a time.
#[inline]
pub fn from_frame_lenient<T: DeserializeOwned>(frame: Frame<'_>) -> Result<T, DeserializeError> {
    with_retries(frame, |frame| from_frame(frame))
}

/// As [`from_frame_lenient`], for what a Lua script returned. Redis sends Lua's `false` as null, so
/// here a `bool` takes null.
///
/// # Errors
///
/// As [`from_frame_lenient`].
pub fn from_script_frame<T: DeserializeOwned>(frame: Frame<'_>) -> Result<T, DeserializeError> {
    with_retries(frame, |frame| T::deserialize(de::Reader(lua::FromLua(frame))))
}

#[inline]
fn with_retries<T>(
    frame: Frame<'_>,
    read: impl Fn(Frame<'_>) -> Result<T, DeserializeError>,
) -> Result<T, DeserializeError> {
    read(frame).or_else(|error| {
        let mut value = None;
        let error =
            retype::retry(frame, error, &mut |frame| read(frame).map(|it| value = Some(it)));
        value.ok_or(error)
    })
}

/// Converts a value to a Rust type, by the rules of [`from_frame`].
///
/// # Errors
///
/// If the value does not fit the type, or holds an error where the type needs a value.
pub fn from_value<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T, DeserializeError> {
    T::deserialize(de::Reader(value))
}

/// Converts a Rust value to the [`Value`] from which [`from_value`] reads it back.
///
/// Strings and bytes become bulk strings, structs become maps, and an integer too large for an
/// `i64` becomes a big number. `None` and `()` become null, so `Some(None)` reads back as `None`.
///
/// # Errors
///
/// If the value's `Serialize` fails, or it nests deeper than
/// [`Limits::DEPTH_CEILING`](crate::Limits::DEPTH_CEILING).
pub fn to_value<T: Serialize + ?Sized>(value: &T) -> Result<Value, SerializeError> {
    value.serialize(ser::Builder::default())
}

impl<B: Output> Encoder<'_, B> {
    /// Writes a Rust value as [`to_value`] converts it.
    ///
    /// It builds that tree first, since RESP needs lengths ahead that serde may not know.
    ///
    /// # Errors
    ///
    /// As [`to_value`]. Nothing is written then.
    pub fn serialize<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), SerializeError> {
        to_value(value).map(|value| self.value(&value))
    }
}

impl Value {
    /// Converts it to a Rust type, by the rules of [`from_frame_lenient`].
    ///
    /// ```
    /// use resp_codec::Value;
    ///
    /// let reply = Value::Array(vec![Value::bulk("tea"), Value::bulk("3")]);
    /// assert_eq!(reply.parse::<(String, u32)>()?, ("tea".into(), 3));
    /// # Ok::<(), resp_codec::DeserializeError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If it does not fit the type, or holds an error where the type needs a value.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, DeserializeError> {
        from_value(self).or_else(|error| {
            // Only a frame can be read again with other types.
            let (mut bytes, mut decoder) = (Vec::new(), crate::Decoder::new());
            Encoder::new(&mut bytes, crate::Protocol::Resp3).value(self);
            decoder.decode(&bytes).ok().flatten().map_or(Err(error), from_frame_lenient)
        })
    }
}
