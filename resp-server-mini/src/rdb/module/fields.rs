//! The fields of a module's value, each of which says what it is.

use super::LETTERS;
use crate::rdb::error::Result;
use crate::rdb::input::{Bytes, Input};
use crate::rdb::output::Output;

#[cfg(any(feature = "bloom", feature = "vector-sets"))]
const UNSIGNED: u64 = 2;
#[cfg(feature = "bloom")]
const DOUBLE: u64 = 4;
const STRING: u64 = 5;

impl Output<'_> {
    /// A whole value, whose fields `write` writes.
    pub(super) fn module_value(&mut self, name: &str, version: u64, write: impl FnOnce(&mut Self)) {
        let code = |letter| LETTERS.iter().take_while(|&&known| known != letter).count() as u64;
        self.number(name.bytes().fold(0, |id, letter| id << 6 | code(letter)) << 10 | version);
        write(self);
        self.number(0);
    }

    pub(super) fn string_field(&mut self, bytes: &[u8]) {
        self.number(STRING);
        self.string(bytes);
    }

    #[cfg(any(feature = "bloom", feature = "vector-sets"))]
    pub(super) fn unsigned_fields(&mut self, numbers: &[u64]) {
        for &number in numbers {
            self.number(UNSIGNED);
            self.number(number);
        }
    }

    #[cfg(feature = "bloom")]
    pub(super) fn double_field(&mut self, double: f64) {
        self.number(DOUBLE);
        self.raw(&double.to_le_bytes());
    }
}

impl<'a> Input<'a> {
    fn field(&mut self, kind: u64) -> Result<&mut Self> {
        let found = self.number()?;
        self.require(found == kind, "a module's value has a field of the wrong kind")?;
        Ok(self)
    }

    pub(super) fn string_field(&mut self) -> Result<Bytes<'a>> {
        self.field(STRING)?.string()
    }

    #[cfg(any(feature = "bloom", feature = "vector-sets"))]
    pub(super) fn unsigned_field(&mut self) -> Result<u64> {
        self.field(UNSIGNED)?.number()
    }

    #[cfg(feature = "bloom")]
    pub(super) fn double_field(&mut self) -> Result<f64> {
        self.field(DOUBLE)?.array().map(f64::from_le_bytes)
    }
}
