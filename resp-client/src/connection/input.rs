//! A link's read buffers.
//!
//! Replies are cut out of the buffer and share it. Small ones come in chunks, and a large one gets
//! a buffer to itself. While a load lasts, each buffer serves again once its replies have been
//! dropped: the allocator would return it to the system, and then pay for every page anew.

use std::collections::VecDeque;
use std::mem;

use bytes::BytesMut;
use resp_codec::{ErrorKind, Limits, Token};

/// A chunk starts at the first size, and doubles up to the second while reads fill it.
const SMALLEST_CHUNK: usize = 2 << 10;
const LARGEST_CHUNK: usize = 64 << 10;
/// A length that a server has announced is believed up to so many times the bytes that have come.
const TRUST: usize = 32;
/// The most that is kept for later replies.
const SPARE_BYTES: usize = 16 << 20;
const SPARE_BUFFERS: usize = 32;

pub(super) struct Input {
    /// What has been read, and is not yet part of a whole frame.
    pub(super) bytes: BytesMut,
    /// The size of the buffer that `bytes` lies in.
    size: usize,
    chunk_size: usize,
    /// Earlier buffers with their sizes, oldest first. Replies may still share them.
    spares: VecDeque<(usize, BytesMut)>,
    /// Whether one has been added since this was last cleared.
    pub(super) has_new_spare: bool,
}

impl Input {
    pub(super) fn new() -> Self {
        let (bytes, spares) = Default::default();
        Self { bytes, size: 0, chunk_size: SMALLEST_CHUNK, spares, has_new_spare: false }
    }

    /// Makes room behind `bytes`, and says how much of it the next read may fill.
    #[inline]
    pub(super) fn make_room(&mut self) -> usize {
        if self.bytes.is_empty() && self.bytes.try_reclaim(self.chunk_size) {
            return self.bytes.capacity();
        }
        self.make_room_within_frame()
    }

    fn make_room_within_frame(&mut self) -> usize {
        let (len, capacity) = (self.bytes.len(), self.bytes.capacity());
        let whole = string_len(&self.bytes).filter(|&whole| whole > len);
        if let Some(whole) = whole.filter(|&whole| whole > LARGEST_CHUNK) {
            // What lies behind the string has to be copied, but shows how long the next one is.
            let wanted = whole.saturating_add(SMALLEST_CHUNK);
            if len == capacity || self.size <= LARGEST_CHUNK {
                let believed = len.saturating_mul(TRUST).clamp(LARGEST_CHUNK + 1, wanted);
                self.grow_to(believed, wanted);
            }
            return self.bytes.capacity().min(wanted) - len;
        }
        if capacity - len < self.chunk_size / 2 && whole.is_none_or(|whole| whole > capacity) {
            let size = whole.unwrap_or(2 * len).next_power_of_two().max(self.chunk_size);
            self.grow_to(size, size);
        }
        LARGEST_CHUNK.min(self.bytes.capacity() - len)
    }

    /// Gives the frame room for `size` bytes in all, or for `wanted` if a spare buffer has that.
    fn grow_to(&mut self, size: usize, wanted: usize) {
        let more = size - self.bytes.len();
        if self.bytes.try_reclaim(more) {
            return;
        }
        if let Some(spare) = self.take_spare(wanted) {
            self.move_to(spare);
        } else if self.size > LARGEST_CHUNK {
            // It holds this frame alone, so the allocator can grow it in place.
            self.bytes.reserve(more);
            self.size = self.bytes.capacity();
        } else {
            self.move_to((size, BytesMut::with_capacity(size)));
        }
    }

    /// A reply keeps its whole buffer alive, so that may be only a little larger than it needs.
    fn take_spare(&mut self, wanted: usize) -> Option<(usize, BytesMut)> {
        let fits = wanted..=if wanted > LARGEST_CHUNK { wanted.saturating_mul(2) } else { wanted };
        // The newest is the likeliest to be in the processor's cache.
        let mut spares = self.spares.iter_mut();
        let index = spares.rposition(|(size, it)| fits.contains(size) && it.try_reclaim(*size))?;
        self.spares.remove(index)
    }

    fn move_to(&mut self, (size, mut buffer): (usize, BytesMut)) {
        buffer.extend_from_slice(&self.bytes);
        self.bytes.clear();
        let old = (mem::replace(&mut self.size, size), mem::replace(&mut self.bytes, buffer));
        if (LARGEST_CHUNK..=SPARE_BYTES).contains(&old.0) {
            self.spares.push_back(old);
            self.has_new_spare = true;
            while self.spares.len() > SPARE_BUFFERS
                || self.spares.iter().map(|(size, _)| size).sum::<usize>() > SPARE_BYTES
            {
                self.spares.pop_front();
            }
        }
    }

    #[inline]
    pub(super) fn note_read(&mut self, len: usize) {
        if len >= self.chunk_size / 2 {
            self.chunk_size = LARGEST_CHUNK.min(self.chunk_size * 2);
        }
    }

    /// Leaves a large buffer to the frame that was cut out of it.
    #[inline(always)]
    pub(super) fn note_frame(&mut self) {
        if self.size > LARGEST_CHUNK {
            self.leave_large_buffer();
        }
    }

    fn leave_large_buffer(&mut self) {
        // What is left of a large reply after a push was cut out of it must not be copied.
        if self.bytes.len() <= LARGEST_CHUNK {
            let new = || (LARGEST_CHUNK, BytesMut::with_capacity(LARGEST_CHUNK));
            let chunk = self.take_spare(LARGEST_CHUNK).unwrap_or_else(new);
            self.move_to(chunk);
        }
    }

    pub(super) fn free_spares(&mut self) {
        self.spares = VecDeque::new();
    }
}

/// The length of the frame that `bytes` start, if that is one string and has said so.
fn string_len(bytes: &[u8]) -> Option<usize> {
    let refusal = Token::parse(bytes, Limits::replies().max_bulk_len(0)).err()?;
    let ErrorKind::BulkTooLong { len } = refusal.kind() else { return None };
    let header = bytes.iter().take(32).position(|&byte| byte == b'\n')? + 1;
    usize::try_from(len).ok()?.checked_add(header + "\r\n".len())
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use resp_codec::{Decoder, OwnedFrame};

    use super::*;

    /// Reads all of `wire`, in pieces of at most the sizes that `cut` gives.
    fn read(
        input: &mut Input,
        mut wire: &[u8],
        mut cut: impl FnMut() -> usize,
        mut take: impl FnMut(OwnedFrame),
    ) {
        let mut decoder = Decoder::new();
        while !wire.is_empty() {
            let room = input.make_room();
            assert!(0 < room && room <= input.bytes.capacity() - input.bytes.len());
            let piece = wire.split_off(..room.min(cut()).min(wire.len())).unwrap();
            input.bytes.extend_from_slice(piece);
            input.note_read(piece.len());
            while let Some(frame) = decoder.decode_owned(&mut input.bytes).unwrap() {
                input.note_frame();
                take(frame);
            }
        }
    }

    fn string(len: usize, byte: u8) -> Vec<u8> {
        [format!("${len}\r\n").as_bytes(), &vec![byte; len], b"\r\n"].concat()
    }

    #[test]
    fn replies_of_any_size_stay_whole_while_their_buffers_serve_again() {
        let (mut random, mut input) = (Rng::with_seed(1), Input::new());
        let mut reply = |number: u8| {
            let about = [9, 1000, 16 << 10, 40_000, LARGEST_CHUNK, 300_000][random.usize(..6)];
            let one = string(about + random.usize(..12) - 9, number);
            if random.u8(..4) == 0 { [b"*3\r\n", &one.repeat(3)[..]].concat() } else { one }
        };
        let replies = Vec::from_iter((0..=255).map(&mut reply));
        for (longest_read, held) in [(5000, 0), (100_000, 1), (usize::MAX, 0), (usize::MAX, 7)] {
            let (mut frames, mut expected) = (VecDeque::new(), replies.iter());
            let mut check = |it: OwnedFrame| assert!(it.wire_bytes() == expected.next().unwrap());
            let cut = || random.usize(1..=longest_read);
            read(&mut input, &replies.concat(), cut, |frame| {
                frames.push_back(frame);
                frames.drain(..frames.len().saturating_sub(held)).for_each(&mut check);
            });
            frames.into_iter().for_each(check);
            assert!(expected.next().is_none());
        }
    }

    #[test]
    fn a_length_that_is_only_announced_takes_little_memory() {
        let mut input = Input::new();
        read(&mut input, &string(5_000_000, 0)[..10_000], || usize::MAX, |_| panic!());
        assert!(input.size <= TRUST * 10_000, "{} bytes", input.size);
    }

    #[test]
    fn the_spare_buffers_have_a_bound() {
        let (mut input, mut held) = (Input::new(), Vec::new());
        read(&mut input, &string(3 << 20, 0).repeat(12), || usize::MAX, |frame| held.push(frame));
        let kept: usize = input.spares.iter().map(|(size, _)| size).sum();
        assert!(held.len() == 12 && (SPARE_BYTES / 2..=SPARE_BYTES).contains(&kept), "{kept}");
    }
}
