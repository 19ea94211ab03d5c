//! What is being written to a link.

use std::collections::VecDeque;
use std::io::IoSlice;

use bytes::{Buf, Bytes};
use smallvec::SmallVec;

use crate::request::encoded::{Encoded, SHARED_FROM};

/// A batch ends once it has copied so many bytes together, or shares so many.
const GATHERED_BYTES: usize = 32 << 10;
const LARGE_BYTES: usize = 256 << 10;
/// The slices that one write is given.
const SLICES: usize = 32;

/// The bytes of one batch: small pieces copied together, and large ones from their own buffers.
#[derive(Default)]
pub(crate) struct Outgoing {
    gathered: Vec<u8>,
    /// How much of `gathered` is written.
    written: usize,
    /// What is left to write of each large piece, with the place in `gathered` where it belongs.
    large: VecDeque<(usize, Bytes)>,
    /// The size of the batch's large pieces, written or not.
    large_bytes: usize,
}

impl Outgoing {
    pub(crate) fn is_empty(&self) -> bool {
        self.gathered.is_empty() && self.large_bytes == 0
    }

    #[inline]
    pub(crate) fn has_room(&self) -> bool {
        self.gathered.len() < GATHERED_BYTES && self.large_bytes < LARGE_BYTES
    }

    /// Adds a request, for which there must be room.
    #[inline]
    pub(crate) fn push(&mut self, request: &Encoded<'_>) {
        match request {
            Encoded::Short(bytes) => self.gathered.extend_from_slice(bytes),
            Encoded::Long(pieces) => pieces.iter().for_each(|piece| self.push_piece(piece)),
        }
    }

    fn push_piece(&mut self, piece: &Bytes) {
        // A pipeline may have any number of pieces, and `gathered` must stay small.
        if piece.len() < SHARED_FROM && self.gathered.len() < GATHERED_BYTES {
            self.gathered.extend_from_slice(piece);
        } else if !piece.is_empty() {
            self.large.push_back((self.gathered.len(), piece.clone()));
            self.large_bytes += piece.len();
        }
    }

    pub(crate) fn has_large_piece(&self) -> bool {
        self.large_bytes > 0
    }

    pub(crate) fn is_written(&self) -> bool {
        self.written == self.gathered.len() && self.large.is_empty()
    }

    /// What is to be written next, in order.
    pub(crate) fn slices(&self) -> SmallVec<[IoSlice<'_>; SLICES]> {
        let mut start = self.written;
        let large = self.large.iter().map(|(place, bytes)| (*place, &bytes[..]));
        let in_turn = large.chain([(self.gathered.len(), &[][..])]).flat_map(|(place, bytes)| {
            [&self.gathered[std::mem::replace(&mut start, place)..place], bytes]
        });
        in_turn.filter(|slice| !slice.is_empty()).take(SLICES).map(IoSlice::new).collect()
    }

    pub(crate) fn advance(&mut self, mut count: usize) {
        while let Some((place, bytes)) = self.large.front_mut()
            && let Some(beyond) = count.checked_sub(*place - self.written)
        {
            self.written = *place;
            if beyond < bytes.len() {
                return bytes.advance(beyond);
            }
            count = beyond - bytes.len();
            self.large.pop_front();
        }
        self.written += count;
    }

    pub(crate) fn clear(&mut self) {
        self.gathered.clear();
        self.large.shrink_to(SLICES);
        (self.written, self.large_bytes) = (0, 0);
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn a_batch_comes_out_whole_and_in_order_however_the_writes_are_cut() {
        let (mut random, mut outgoing) = (Rng::with_seed(1), Outgoing::default());
        for _ in 0..200 {
            let mut piece = |_| {
                let len = [0, 1, 40, SHARED_FROM - 1, SHARED_FROM, 20_000][random.usize(..6)];
                let mut bytes = vec![0; len];
                random.fill(&mut bytes);
                Bytes::from(bytes)
            };
            let pieces = Vec::from_iter((0..60).map(&mut piece));
            outgoing.push(&Encoded::Long(pieces.clone().into()));
            let mut wire = Vec::new();
            while !outgoing.is_written() {
                let offered = Vec::from_iter(outgoing.slices().iter().map(|it| it.to_vec()));
                let whole_slices: usize =
                    offered.iter().take(random.usize(..4)).map(Vec::len).sum();
                let offered = offered.concat();
                let taken = (whole_slices + [0, 1, 30_000][random.usize(..3)]).min(offered.len());
                wire.extend_from_slice(&offered[..taken]);
                outgoing.advance(taken);
            }
            assert!(wire == pieces.concat());
            outgoing.clear();
            assert!(outgoing.is_empty() && outgoing.gathered.capacity() <= 4 * GATHERED_BYTES);
        }
    }
}
