//! A struct, a map or pairs as names and values in turn, through serde.

use std::fmt::{self, Display};

use serde::ser::{self, Impossible};
use serde::{Serialize, Serializer};

use super::Request;
use super::args::Args;

/// Names and values from a struct, a map, a list of pairs or one pair, as in `HSET`.
///
/// A value is text, bytes, a number, a `bool`, a unit variant or `Json`. A `None` is left out.
#[derive(Clone, Copy, Debug)]
pub struct Fields<T>(pub T);

impl<T: Serialize> Args for Fields<T> {
    fn write_args(self, request: &mut Request) {
        let mut writer = Writer { request, role: Role::Whole, name_at: None, bytes: Vec::new() };
        match self.0.serialize(&mut writer) {
            Ok(()) if writer.name_at.is_none() => {}
            Ok(()) => request.reject("the last field has no value"),
            Err(Unfit(reason)) => request.reject(reason),
        }
    }
}

#[derive(Debug)]
struct Unfit(String);

impl Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unfit {}

impl ser::Error for Unfit {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }
}

type Written<T = ()> = Result<T, Unfit>;

/// What the next value is to the command.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Whole,
    /// An item of the outer list: a pair, or one half of the only pair.
    Item,
    /// A name or a value.
    Scalar,
    /// Part of a name or a value that is a list of `u8`.
    Byte,
}

struct Writer<'a> {
    request: &'a mut Request,
    role: Role,
    /// Where the name starts whose value comes next.
    name_at: Option<super::Mark>,
    bytes: Vec<u8>,
}

impl<'a> Writer<'a> {
    fn scalar(&mut self, value: impl Args) -> Written {
        if matches!(self.role, Role::Whole | Role::Byte) {
            return Err(self.unfit());
        }
        self.name_at = self.name_at.is_none().then(|| self.request.mark());
        value.write_args(self.request);
        Ok(())
    }

    fn unfit(&self) -> Unfit {
        Unfit(match self.role {
            Role::Whole => "fields must be a struct, a map or pairs".into(),
            _ => "a value must be text, bytes or a number; wrap anything else in `Json`".into(),
        })
    }

    fn list(&mut self, is_pair: bool) -> Written<Parts<'_, 'a>> {
        let inner = match self.role {
            Role::Whole => Role::Item,
            Role::Item if is_pair && self.name_at.is_none() => Role::Scalar,
            Role::Item | Role::Scalar => Role::Byte,
            Role::Byte => return Err(self.unfit()),
        };
        Ok(Parts { writer: self, inner })
    }

    fn record(&mut self) -> Written<Parts<'_, 'a>> {
        match self.role {
            Role::Whole => Ok(Parts { writer: self, inner: Role::Scalar }),
            _ => Err(self.unfit()),
        }
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty))*) => {$(
        fn $method(self, value: $type) -> Written {
            self.scalar(value)
        }
    )*};
}

type Name = &'static str;
type Never = Impossible<(), Unfit>;

impl<'w, 'a> Serializer for &'w mut Writer<'a> {
    type Ok = ();
    type Error = Unfit;
    type SerializeSeq = Parts<'w, 'a>;
    type SerializeTuple = Parts<'w, 'a>;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Parts<'w, 'a>;
    type SerializeStruct = Parts<'w, 'a>;
    type SerializeStructVariant = Never;

    scalars! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_f32(f32)
        serialize_f64(f64) serialize_i128(i128) serialize_u128(u128)
    }

    fn serialize_u8(self, byte: u8) -> Written {
        if self.role != Role::Byte {
            return self.scalar(u16::from(byte));
        }
        self.bytes.push(byte);
        Ok(())
    }

    fn serialize_none(self) -> Written {
        let name_at = self.name_at.take().filter(|_| self.role != Role::Byte);
        name_at.map(|name_at| self.request.truncate(name_at)).ok_or_else(|| self.unfit())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        // A string reads back as a list of plain bytes, and of nothing that wraps them.
        if self.role == Role::Byte { Err(self.unfit()) } else { value.serialize(self) }
    }

    fn serialize_unit(self) -> Written {
        self.scalar("")
    }

    fn serialize_unit_struct(self, _: Name) -> Written {
        self.scalar("")
    }

    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Written {
        self.scalar(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Written {
        self.serialize_some(value)
    }

    fn serialize_newtype_variant<T>(self, _: Name, _: u32, _: Name, _: &T) -> Written
    where
        T: Serialize + ?Sized,
    {
        Err(self.unfit())
    }

    fn serialize_seq(self, _: Option<usize>) -> Written<Parts<'w, 'a>> {
        self.list(false)
    }

    fn serialize_tuple(self, len: usize) -> Written<Parts<'w, 'a>> {
        self.list(len == 2)
    }

    fn serialize_tuple_struct(self, _: Name, _: usize) -> Written<Never> {
        Err(self.unfit())
    }

    fn serialize_tuple_variant(self, _: Name, _: u32, _: Name, _: usize) -> Written<Never> {
        Err(self.unfit())
    }

    fn serialize_map(self, _: Option<usize>) -> Written<Parts<'w, 'a>> {
        self.record()
    }

    fn serialize_struct(self, _: Name, _: usize) -> Written<Parts<'w, 'a>> {
        self.record()
    }

    fn serialize_struct_variant(self, _: Name, _: u32, _: Name, _: usize) -> Written<Never> {
        Err(self.unfit())
    }
}

/// The inside of a list, a map or a struct.
struct Parts<'w, 'a> {
    writer: &'w mut Writer<'a>,
    inner: Role,
}

impl Parts<'_, '_> {
    fn add<T: Serialize + ?Sized>(&mut self, part: &T) -> Written {
        let outer = std::mem::replace(&mut self.writer.role, self.inner);
        part.serialize(&mut *self.writer)?;
        self.writer.role = outer;
        Ok(())
    }

    fn finish(self) -> Written {
        if self.inner != Role::Byte {
            return Ok(());
        }
        let bytes = std::mem::take(&mut self.writer.bytes);
        self.writer.scalar(bytes)
    }
}

macro_rules! containers {
    ($($trait:ident: $($method:ident)*;)*) => {$(
        impl ser::$trait for Parts<'_, '_> {
            type Ok = ();
            type Error = Unfit;

            $(fn $method<T: Serialize + ?Sized>(&mut self, part: &T) -> Written {
                self.add(part)
            })*

            fn end(self) -> Written {
                self.finish()
            }
        }
    )*};
}

containers! {
    SerializeSeq: serialize_element;
    SerializeTuple: serialize_element;
    SerializeMap: serialize_key serialize_value;
}

impl ser::SerializeStruct for Parts<'_, '_> {
    type Ok = ();
    type Error = Unfit;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: Name, value: &T) -> Written {
        self.add(name)?;
        self.add(value).map_err(|Unfit(reason)| Unfit(format!("field `{name}`: {reason}")))
    }

    fn end(self) -> Written {
        self.finish()
    }
}
