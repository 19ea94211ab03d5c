//! A JSON document: one string. In version 3 that is its text, and in version 4 it is CBOR.

use super::cbor;
use crate::rdb::error::Result;
use crate::rdb::input::Input;
use crate::rdb::output::Output;
use crate::structures::heap::Boxed;
use crate::types::json::{Document, Json};
use crate::types::{NewValue, Stored};

pub(super) const NAME: &str = "ReJSON-RL";

const AS_TEXT: u64 = 3;
const AS_CBOR: u64 = 4;

pub(in crate::rdb) fn write(output: &mut Output, document: &Document) {
    let mut bytes = Vec::new();
    cbor::write(&document.0, &mut bytes);
    output.module_value(NAME, AS_CBOR, |output| output.string_field(&bytes));
}

pub(super) fn read(input: &mut Input<'_>, version: u64) -> Result<Option<NewValue<'static>>> {
    let root = match version {
        AS_TEXT => Json::parse(&input.string_field()?, None).ok(),
        AS_CBOR => cbor::read(&input.string_field()?),
        _ => {
            return Err(input.error(format!("version {version} of JSON's layout is not supported")));
        }
    };
    let root = root.ok_or_else(|| input.error("a JSON document is corrupt"))?;
    Ok(Some(Document(Boxed::new(root)).into_value()))
}
