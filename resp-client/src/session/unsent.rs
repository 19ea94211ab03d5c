//! The requests that wait to be sent, in their order.

use std::collections::VecDeque;
use std::mem;

use bytes::{Buf, BytesMut};
use slab::Slab;

use super::CallId;
use crate::request::encoded::{Encoded, Pieces};

/// A call's claim to its place in the queue. Without one, that place is passed over.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Short,
    Long(usize),
}

#[derive(Default)]
pub(super) struct Unsent {
    /// Each call with its number of bytes in `short`, also if it has been withdrawn.
    order: VecDeque<(CallId, usize)>,
    short: BytesMut,
    /// Apart, so that a withdrawn one is freed at once.
    long: Slab<Pieces>,
    /// How many have not been withdrawn.
    wanted: usize,
}

impl Unsent {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.wanted == 0
    }

    #[inline(always)]
    pub(super) fn push(&mut self, call: CallId, request: Encoded<'_>) -> Place {
        let (place, bytes) = match request {
            Encoded::Short(bytes) => (Place::Short, bytes),
            Encoded::Long(pieces) => (Place::Long(self.long.insert(pieces)), &[][..]),
        };
        self.short.extend_from_slice(bytes);
        self.order.push_back((call, bytes.len()));
        self.wanted += 1;
        place
    }

    #[inline]
    pub(super) fn front(&self) -> Option<CallId> {
        self.order.front().map(|&(call, _)| call)
    }

    /// Takes out the oldest call, whose place is given, and hands its request to `send`.
    #[inline(always)]
    pub(super) fn pop(&mut self, place: Option<Place>, send: impl FnOnce(&Encoded<'_>)) {
        let Some((_, len)) = self.order.pop_front() else { return };
        match place {
            Some(Place::Short) => send(&Encoded::Short(&self.short[..len])),
            Some(Place::Long(key)) => send(&Encoded::Long(self.long.remove(key))),
            None => {}
        }
        self.wanted -= usize::from(place.is_some());
        self.short.advance(len);
    }

    pub(super) fn withdraw(&mut self, place: Place) {
        self.wanted -= 1;
        if let Place::Long(key) = place {
            self.long.remove(key);
        }
    }

    pub(super) fn is_mostly_withdrawn(&self) -> bool {
        self.order.len() > self.wanted * 2
    }

    /// Keeps the calls that still have their place, and no more memory than they need.
    pub(super) fn compact(&mut self, mut has_place: impl FnMut(CallId) -> bool) {
        let old = mem::take(&mut self.short);
        let mut rest = &old[..];
        for (call, len) in mem::take(&mut self.order) {
            if has_place(call) {
                self.short.extend_from_slice(&rest[..len]);
                self.order.push_back((call, len));
            }
            rest.advance(len);
        }
        self.long.shrink_to_fit();
    }
}
