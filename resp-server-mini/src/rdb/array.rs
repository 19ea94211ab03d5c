//! An array.
//!
//! ```text
//! | count | 0, or 1 and the index last inserted at | (index | form | value) ... |
//! ```

use resp_codec::DoubleText;

use super::error::Result;
use super::input::{Bytes, Input};
use super::output::Output;
use crate::types::array::Array;
use crate::types::{Collection, Encodings};

// The forms of a value. Any can be written as text.
const TEXT: u64 = 0;
const INTEGER: u64 = 1;
const DOUBLE: u64 = 2;
const SHORT_TEXT: u64 = 3;

pub(super) fn write(output: &mut Output, array: &Array) {
    let last_inserted = array.cursor().checked_sub(1);
    output.count(array.len());
    output.list(last_inserted, Output::number);
    for (index, value) in array.all() {
        output.number(index);
        output.number(TEXT);
        output.string(value);
    }
}

pub(super) fn read(input: &mut Input<'_>, encodings: &Encodings) -> Result<Array> {
    let (count, mut array) = (input.number()?, Array::new(encodings));
    match input.number()? {
        0 => {}
        1 => array.seek(index(input)? + 1),
        _ => return Err(input.error("an array's cursor is neither there nor missing")),
    }
    for _ in 0..count {
        let is_new = array.set(index(input)?, &value(input)?, encodings);
        input.require(is_new, "an array has an index twice")?;
    }
    Ok(array)
}

fn index(input: &mut Input<'_>) -> Result<u64> {
    let index = input.number()?;
    input.require(index <= Array::MAX_INDEX, "an array's index is too high").map(|()| index)
}

fn value<'a>(input: &mut Input<'a>) -> Result<Bytes<'a>> {
    let text = match input.number()? {
        TEXT | SHORT_TEXT => return input.string(),
        INTEGER => i64::from_le_bytes(input.array()?).to_string(),
        // Redis keeps a text as a double only if this gives it back.
        DOUBLE => match DoubleText::new(f64::from_le_bytes(input.array()?)).as_str() {
            whole if !whole.contains(['.', 'e']) => format!("{whole}.0"),
            text => text.into(),
        },
        _ => return Err(input.error("an array's value has an unknown form")),
    };
    Ok(text.into_bytes().into())
}
