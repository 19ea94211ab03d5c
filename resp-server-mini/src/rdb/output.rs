//! Writing numbers and strings, as [`input`](super::input) reads them. Nothing is compressed.

use std::io::{self, Write};

use crc::{Digest, Table};

use super::CHECKSUM;
use crate::structures::element::Element;

/// How much is gathered for one write to the sink.
const CHUNK: usize = 64 << 10;

/// Passes bytes on a chunk at a time, so a snapshot is never in memory as a whole.
pub(super) struct Output<'a> {
    chunk: Vec<u8>,
    sink: &'a mut dyn Write,
    checksum: Digest<'static, u64, Table<16>>,
    /// How much the sink has taken, or else its first error, after which it is given nothing.
    written: io::Result<u64>,
}

impl<'a> Output<'a> {
    pub(super) fn new(sink: &'a mut dyn Write) -> Self {
        Self { chunk: Vec::new(), sink, checksum: CHECKSUM.digest(), written: Ok(0) }
    }

    #[inline]
    pub(super) fn raw(&mut self, bytes: &[u8]) {
        if self.chunk.len() + bytes.len() > CHUNK {
            self.pass_on_chunk();
        }
        match bytes.len() {
            ..CHUNK => self.chunk.extend_from_slice(bytes),
            _ => self.pass_on(bytes),
        }
    }

    fn pass_on_chunk(&mut self) {
        let mut chunk = std::mem::take(&mut self.chunk);
        self.pass_on(&chunk);
        chunk.clear();
        self.chunk = chunk;
    }

    fn pass_on(&mut self, bytes: &[u8]) {
        if let Ok(len) = self.written {
            self.checksum.update(bytes);
            self.written = self.sink.write_all(bytes).map(|()| len + bytes.len() as u64);
        }
    }

    pub(super) fn byte(&mut self, byte: u8) {
        self.raw(&[byte]);
    }

    /// In Unix milliseconds.
    pub(super) fn time(&mut self, time: i64) {
        self.raw(&time.to_le_bytes());
    }

    pub(super) fn number(&mut self, number: u64) {
        match number {
            0..0x40 => self.byte(number as u8),
            0x40..0x4000 => self.raw(&(0x4000 | number as u16).to_be_bytes()),
            0x4000..=0xffff_ffff => self.marked(0x80, &(number as u32).to_be_bytes()),
            _ => self.marked(0x81, &number.to_be_bytes()),
        }
    }

    pub(super) fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    pub(super) fn string(&mut self, bytes: &[u8]) {
        self.element(Element::Bytes(bytes));
    }

    pub(super) fn element(&mut self, element: Element<'_>) {
        match element.as_int().and_then(|int| i32::try_from(int).ok()) {
            Some(int @ -0x80..0x80) => self.marked(0xc0, &int.to_le_bytes()[..1]),
            Some(int @ -0x8000..0x8000) => self.marked(0xc1, &int.to_le_bytes()[..2]),
            Some(int) => self.marked(0xc2, &int.to_le_bytes()),
            None => {
                let text = element.text();
                self.count(text.len());
                self.raw(&text);
            }
        }
    }

    /// A count, then that many items.
    pub(super) fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        let items = Vec::from_iter(items);
        self.count(items.len());
        items.into_iter().for_each(|item| write(self, item));
    }

    fn marked(&mut self, mark: u8, bytes: &[u8]) {
        self.byte(mark);
        self.raw(bytes);
    }

    /// Adds the checksum of all that was written, and gives the whole length.
    pub(super) fn finish(mut self) -> io::Result<u64> {
        self.pass_on_chunk();
        let (len, checksum) = (self.written?, self.checksum.finalize().to_le_bytes());
        self.sink.write_all(&checksum).map(|()| len + checksum.len() as u64)
    }
}

/// What `write` writes, gathered in memory.
pub(crate) fn in_memory(write: impl FnOnce(&mut dyn Write) -> io::Result<u64>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes).expect("a Vec takes every write");
    bytes
}
