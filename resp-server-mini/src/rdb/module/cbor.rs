//! The CBOR (RFC 8949) in which RedisJSON 8.8 stores a document, with the typed arrays of RFC 8746.

use crate::structures::sds::Sds;
use crate::types::json::{Json, MAX_DEPTH, Members, Name, Precision};

/// RedisJSON's own tag, for an array of bfloat16.
const BFLOATS: u64 = 0x1_0000;

pub(super) fn write(value: &Json, bytes: &mut Vec<u8>) {
    match value {
        Json::Null => bytes.push(7 << 5 | 22),
        Json::Bool(truth) => bytes.push(7 << 5 | (20 + u8::from(*truth))),
        Json::Int(int @ ..0) => write_head(1, (!int).cast_unsigned(), bytes),
        Json::Int(int) => write_head(0, int.cast_unsigned(), bytes),
        Json::Large(int) => write_head(0, *int, bytes),
        Json::Float(float) => bytes.extend([7 << 5 | 27].into_iter().chain(float.to_be_bytes())),
        Json::String(text) => write_text(text, bytes),
        Json::Array(items) => {
            write_head(4, items.len() as u64, bytes);
            items.iter().for_each(|item| write(item, bytes));
        }
        Json::Object(members) => {
            write_head(5, members.len() as u64, bytes);
            for (name, member) in members.iter() {
                write_text(&name.0, bytes);
                write(member, bytes);
            }
        }
    }
}

fn write_head(major: u8, argument: u64, bytes: &mut Vec<u8>) {
    let (code, width) = match argument {
        ..24 => (argument as u8, 0),
        24..0x100 => (24, 1),
        0x100..0x1_0000 => (25, 2),
        0x1_0000..0x1_0000_0000 => (26, 4),
        _ => (27, 8),
    };
    bytes.push(major << 5 | code);
    bytes.extend(&argument.to_be_bytes()[8 - width..]);
}

fn write_text(text: &[u8], bytes: &mut Vec<u8>) {
    write_head(3, text.len() as u64, bytes);
    bytes.extend(text);
}

pub(super) fn read(mut bytes: &[u8]) -> Option<Json> {
    value(&mut bytes, MAX_DEPTH).filter(|_| bytes.is_empty())
}

/// An item's major type, the bytes of its argument, and that argument.
fn head(bytes: &mut &[u8]) -> Option<(u8, usize, u64)> {
    let first = *bytes.split_off_first()?;
    let (width, start) = match first & 31 {
        small @ ..24 => (0, small.into()),
        code @ 24..28 => (1 << (code - 24), 0),
        _ => return None,
    };
    let argument =
        bytes.split_off(..width)?.iter().fold(start, |sum, &byte| sum << 8 | u64::from(byte));
    Some((first >> 5, width, argument))
}

fn string<'a>(bytes: &mut &'a [u8], major: u8) -> Option<&'a [u8]> {
    let (_, _, len) = head(bytes).filter(|head| head.0 == major)?;
    bytes.split_off(..usize::try_from(len).ok()?)
}

fn text<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    string(bytes, 3).filter(|text| str::from_utf8(text).is_ok())
}

fn value(bytes: &mut &[u8], depth_left: usize) -> Option<Json> {
    if bytes.first()? >> 5 == 3 {
        return Some(Json::String(Sds::new(text(bytes)?)));
    }
    let float =
        |precision: Precision, bits| Some(precision.exact(bits)).filter(|it| it.is_finite());
    Some(match head(bytes)? {
        (0, _, int) => Json::unsigned(int),
        (1, _, int) => Json::Int(!i64::try_from(int).ok()?),
        (4..=6, ..) if depth_left == 0 => return None,
        (4, _, len) => {
            Json::array((0..len).map(|_| value(bytes, depth_left - 1)).collect::<Option<_>>()?)
        }
        (5, _, len) => {
            let member = |_| Some((Name::new(text(bytes)?), value(bytes, depth_left - 1)?));
            Json::object((0..len).map(member).collect::<Option<Members>>()?)
        }
        (6, _, tag) => Json::array(typed_array(tag, string(bytes, 2)?)?),
        (7, 0, truth @ (20 | 21)) => Json::Bool(truth == 21),
        (7, 0, 22) => Json::Null,
        (7, 2, bits) => Json::Float(float(Precision::F16, bits)?),
        (7, 4, bits) => Json::Float(float(Precision::F32, bits)?),
        (7, 8, bits) => Json::Float(float(Precision::F64, bits)?),
        _ => return None,
    })
}

/// Its numbers are little-endian. Each float becomes what `JSON.GET` shows of it in Redis.
fn typed_array(tag: u64, bytes: &[u8]) -> Option<Vec<Json>> {
    let (width, precision) = match tag {
        64 | 72 => (1, None),
        69..=71 | 77..=79 => (1 << (tag & 3), None),
        BFLOATS => (2, Some(Precision::BF16)),
        84 => (2, Some(Precision::F16)),
        85 => (4, Some(Precision::F32)),
        86 => (8, Some(Precision::F64)),
        _ => return None,
    };
    let number = |chunk: &[u8]| {
        let bits = chunk.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        let unused = 64 - 8 * width;
        match precision {
            _ if chunk.len() < width => None,
            Some(precision) => precision.decode(bits).map(Json::Float),
            None if tag < 72 => Some(Json::unsigned(bits)),
            None => Some(Json::Int((bits << unused).cast_signed() >> unused)),
        }
    };
    bytes.chunks(width).map(number).collect()
}
