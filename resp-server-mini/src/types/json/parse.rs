//! From text to a tree, through serde_json, whose own limit on nesting is [`super::MAX_DEPTH`].

use std::fmt;

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use serde_core::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Json, Members, Name};
use crate::structures::sds::Sds;

/// A kind of float, to which `FPHA` rounds the numbers in arrays.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Precision {
    BF16,
    F16,
    F32,
    F64,
}

impl Precision {
    /// The finite float of this kind that has these bits, in its fewest digits unless it is whole.
    pub(crate) fn decode(self, bits: u64) -> Option<f64> {
        let exact = self.exact(bits);
        let shorter = (0..9).filter_map(|places| format!("{exact:.places$e}").parse().ok());
        let is_kept = matches!(self, Self::F64) || (exact.fract() == 0.0 && exact.abs() < 1e16);
        let mut spellings = shorter.take_while(|_| !is_kept).chain([exact]);
        spellings.find(|&it| self.encode(it) == bits).filter(|it| it.is_finite())
    }

    pub(crate) fn exact(self, bits: u64) -> f64 {
        fn widened<F: FloatConvert<Double>>(bits: u64) -> u64 {
            F::from_bits(bits.into()).convert(&mut false).value.to_bits() as u64
        }
        f64::from_bits(match self {
            Self::BF16 => widened::<BFloat>(bits),
            Self::F16 => widened::<Half>(bits),
            Self::F32 => widened::<Single>(bits),
            Self::F64 => bits,
        })
    }

    fn encode(self, number: f64) -> u64 {
        fn narrowed<F: Float>(number: f64) -> u64
        where
            Double: FloatConvert<F>,
        {
            Double::from_bits(number.to_bits().into()).convert(&mut false).value.to_bits() as u64
        }
        match self {
            Self::BF16 => narrowed::<BFloat>(number),
            Self::F16 => narrowed::<Half>(number),
            Self::F32 => (number as f32).to_bits().into(),
            Self::F64 => number.to_bits(),
        }
    }
}

impl Json {
    pub(crate) fn parse(text: &[u8], precision: Option<Precision>) -> serde_json::Result<Self> {
        let mut reader = serde_json::Deserializer::from_slice(text);
        let value = ValueReader(precision).deserialize(&mut reader)?;
        reader.end().map(|()| value)
    }
}

#[derive(Clone, Copy)]
struct ValueReader(Option<Precision>);

impl<'de> DeserializeSeed<'de> for ValueReader {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Json, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueReader {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Json, E> {
        Ok(Json::Bool(truth))
    }

    fn visit_i64<E>(self, int: i64) -> Result<Json, E> {
        Ok(Json::Int(int))
    }

    fn visit_u64<E>(self, int: u64) -> Result<Json, E> {
        Ok(Json::unsigned(int))
    }

    fn visit_f64<E>(self, float: f64) -> Result<Json, E> {
        Ok(Json::Float(float))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json, E> {
        Ok(Json::String(Sds::new(text.as_bytes())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Json, A::Error> {
        let (mut items, mut precision) = (Vec::new(), self.0);
        while let Some(mut item) = source.next_element_seed(self)? {
            // Only the numbers that an array starts with are rounded.
            precision = precision.filter(|_| item.as_f64().is_some());
            if let Some((precision, number)) = precision.zip(item.as_f64()) {
                let outside = || de::Error::custom(format!("value out of range for {precision:?}"));
                item = Json::Float(precision.decode(precision.encode(number)).ok_or_else(outside)?);
            }
            items.push(item);
        }
        items.shrink_to_fit();
        Ok(Json::array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Json, A::Error> {
        let mut members = Members::default();
        while let Some(name) = source.next_key_seed(self)? {
            // In a crate that turns serde_json's `arbitrary_precision` on, a number comes as a map.
            let Json::String(name) = name else { return Err(de::Error::custom("a bad name")) };
            if *name == *b"$serde_json::private::Number" && members.is_empty() && numbers_are_maps()
            {
                return number(&source.next_value::<String>()?);
            }
            members.insert(Name(name), source.next_value_seed(self)?);
        }
        Ok(Json::object(members))
    }
}

fn numbers_are_maps() -> bool {
    serde_json::Number::from_u128(u128::MAX).is_some()
}

fn number<E: de::Error>(text: &str) -> Result<Json, E> {
    let float = text.parse().ok().filter(|float: &f64| float.is_finite());
    float.map(Json::Float).ok_or_else(|| E::custom("number out of range"))
}
