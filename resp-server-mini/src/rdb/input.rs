//! Reading the numbers and strings that everything else is made of.
//!
//! ```text
//! number   00xxxxxx   01xxxxxx + 1 byte   0x80 + 4 bytes   0x81 + 8 bytes      big-endian
//! string   its length as a number, then its bytes
//!          0xc0, 0xc1 or 0xc2, then an integer of 1, 2 or 4 bytes              little-endian
//!          0xc3, the compressed and the plain length, then LZF
//! ```

use std::borrow::Cow;

use super::error::{Error, Result};
use super::lzf;
use crate::structures::packed::{Format, Packed};

/// The structures count bytes in 32 bits, and a hash's field holds two strings.
const MAX_STRING_LEN: usize = 2000 << 20;

pub(super) type Bytes<'a> = Cow<'a, [u8]>;

pub(super) struct Input<'a> {
    rest: &'a [u8],
    total_len: usize,
    /// Where the last number or string started.
    last_offset: usize,
}

impl<'a> Input<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, total_len: bytes.len(), last_offset: 0 }
    }

    pub(super) fn offset(&self) -> usize {
        self.total_len - self.rest.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// An error in what was read last.
    pub(super) fn error(&self, cause: impl Into<Cow<'static, str>>) -> Error {
        Error::new(self.last_offset, cause)
    }

    pub(super) fn require(&self, holds: bool, or_else: &'static str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.error(or_else)) }
    }

    fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(len).ok().and_then(|len| self.rest.split_off(..len));
        taken.ok_or_else(|| self.cut_short())
    }

    fn chunk<const N: usize>(&mut self) -> Result<[u8; N]> {
        let chunk;
        (chunk, self.rest) = self.rest.split_first_chunk().ok_or_else(|| self.cut_short())?;
        Ok(*chunk)
    }

    fn cut_short(&self) -> Error {
        self.error(format!("the data is cut short, after {} bytes", self.total_len))
    }

    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.last_offset = self.offset();
        self.chunk()
    }

    pub(super) fn byte(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    /// In Unix milliseconds.
    pub(super) fn time(&mut self) -> Result<i64> {
        self.array().map(i64::from_le_bytes)
    }

    pub(super) fn number(&mut self) -> Result<u64> {
        let first = self.byte()?;
        self.number_from(first)
    }

    fn number_from(&mut self, first: u8) -> Result<u64> {
        Ok(match first {
            0x00..=0x3f => first.into(),
            0x40..=0x7f => u16::from_be_bytes([first & 0x3f, self.chunk::<1>()?[0]]).into(),
            0x80 => u32::from_be_bytes(self.chunk()?).into(),
            0x81 => u64::from_be_bytes(self.chunk()?),
            _ => return Err(self.error(format!("no length starts with {first:#04x}"))),
        })
    }

    pub(super) fn string(&mut self) -> Result<Bytes<'a>> {
        let spelled = |int: i32| Cow::Owned(itoa::Buffer::new().format(int).into());
        Ok(match self.byte()? {
            0xc0 => spelled(i8::from_le_bytes(self.chunk()?).into()),
            0xc1 => spelled(i16::from_le_bytes(self.chunk()?).into()),
            0xc2 => spelled(i32::from_le_bytes(self.chunk()?)),
            0xc3 => Cow::Owned(self.compressed()?),
            first => {
                let len = self.number_from(first)?;
                let bytes = self.take(len)?;
                self.string_len(len)?;
                Cow::Borrowed(bytes)
            }
        })
    }

    fn compressed(&mut self) -> Result<Vec<u8>> {
        let start = self.last_offset;
        let (compressed_len, len) = (self.number()?, self.number()?);
        self.last_offset = start;
        let plain = lzf::decompress(self.take(compressed_len)?, self.string_len(len)?);
        plain.ok_or_else(|| self.error("a compressed string is corrupt"))
    }

    fn string_len(&self, len: u64) -> Result<usize> {
        let len = usize::try_from(len).ok().filter(|&len| len <= MAX_STRING_LEN);
        len.ok_or_else(|| self.error(format!("a string is over {} MiB", MAX_STRING_LEN >> 20)))
    }

    /// A string that holds a listpack or a ziplist.
    pub(super) fn packed(&mut self, format: Format) -> Result<Packed> {
        let packed = Packed::from_bytes(format, &self.string()?);
        packed.ok_or_else(|| self.error(format!("a {} is corrupt", format.name())))
    }

    /// A score that is written as its length in one byte, then its text.
    pub(super) fn score_text(&mut self) -> Result<&'a [u8]> {
        Ok(match self.byte()? {
            253 => b"nan",
            254 => b"inf",
            255 => b"-inf",
            len => self.take(len.into())?,
        })
    }

    /// A count, then that many items. Each takes a byte at least, so a false count soon ends.
    pub(super) fn each(&mut self, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        (0..self.number()?).try_for_each(|_| read(self))
    }

    /// Collects what [`Self::each`] reads.
    pub(super) fn list<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }
}
