//! The types that Redis gets from its modules.
//!
//! ```text
//! | id: nine letters of 6 bits, and a version of 10 | (what follows | a field) ... | 0 |
//! ```

#[cfg(feature = "bloom")]
pub(crate) mod bloom;
#[cfg(feature = "json")]
mod cbor;
#[cfg(any(feature = "bloom", feature = "json", feature = "vector-sets"))]
mod fields;
#[cfg(feature = "json")]
pub(super) mod json;
#[cfg(feature = "vector-sets")]
pub(super) mod vector_set;

use super::error::Result;
use super::input::Input;
use crate::Compat;
use crate::compat::feature;
use crate::types::NewValue;

const LETTERS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/// The name of a type, and the version of its layout.
pub(super) fn id(input: &mut Input<'_>) -> Result<(String, u64)> {
    let id = input.number()?;
    let name = (1..=9).map(|nth| char::from(LETTERS[(id >> (64 - 6 * nth)) as usize % 64]));
    Ok((name.collect(), id % 1024))
}

/// Reads a value that has this version of its type's layout. An empty collection gives none.
type Read = fn(&mut Input<'_>, u64) -> Result<Option<NewValue<'static>>>;

const READERS: &[(&str, Read)] = &[
    #[cfg(feature = "bloom")]
    (bloom::NAME, bloom::read),
    #[cfg(feature = "json")]
    (json::NAME, json::read),
    #[cfg(feature = "vector-sets")]
    (vector_set::NAME, vector_set::read),
];

pub(super) fn read(input: &mut Input<'_>, compat: Compat) -> Result<Option<NewValue<'static>>> {
    let (name, version) = id(input)?;
    let known = READERS.iter().find(|(known, _)| *known == name && compat.has(feature::MODULES));
    let (_, read) =
        known.ok_or_else(|| input.error(format!("the module type {name} is not supported")))?;
    let (value, end) = (read(input, version)?, input.number()?);
    input.require(end == 0, "a module's value has more fields than it should").map(|()| value)
}
