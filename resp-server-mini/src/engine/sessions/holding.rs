//! Clients whose next request has to wait: for `CLIENT PAUSE` to end, or for a fault's delay.
//!
//! The request stays in the client's input, and is decoded again when the client is released.

use std::collections::BTreeSet;
use std::mem;

use super::client::Activity;
use super::{ClientKey, Sessions};
use crate::engine::table::Command;
use crate::registry::{CONTROL, MAY_WRITE, WRITE};

/// The end of a stall that the clock never reaches. Such a client is sent nothing more.
pub(crate) const FOR_EVER: i64 = i64::MAX;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pause {
    /// In Unix microseconds.
    pub(crate) until: i64,
    pub(crate) holds_reads: bool,
}

#[derive(Default)]
pub(crate) struct Holds {
    pause: Option<Pause>,
    /// Writes wait, so that a replica can catch up and take over.
    pub(crate) is_handing_over: bool,
    /// In order of arrival.
    paused: Vec<ClientKey>,
    /// By the time of their release.
    stalled: BTreeSet<(i64, ClientKey)>,
}

impl Holds {
    /// A pause promises that the data stays as it is.
    #[inline]
    pub(crate) fn is_paused(&self) -> bool {
        self.pause.is_some() || self.is_handing_over
    }

    pub(crate) fn next_deadline(&self) -> Option<i64> {
        let stalled = self.stalled.first().map(|&(until, _)| until);
        stalled.into_iter().chain(self.pause.map(|pause| pause.until)).min()
    }
}

impl Sessions {
    /// A pause never shortens or loosens the one that is in force.
    pub(crate) fn pause(&mut self, new: Pause) {
        let old = self.holds.pause.unwrap_or(new);
        let (until, holds_reads) = (old.until.max(new.until), old.holds_reads || new.holds_reads);
        self.holds.pause = Some(Pause { until, holds_reads });
    }

    pub(crate) fn unpause(&mut self) {
        self.holds.pause = None;
        self.release_paused();
    }

    pub(crate) fn hold_writes(&mut self, are_held: bool) {
        self.holds.is_handing_over = are_held;
        self.release_paused();
    }

    /// Ends the pause, and closes the clients that a fault holds.
    pub(crate) fn release_all(&mut self) {
        self.unpause();
        self.holds.stalled.clone().into_iter().for_each(|(_, key)| self.close(key));
    }

    /// Those that still have to wait are held again.
    fn release_paused(&mut self) {
        mem::take(&mut self.holds.paused).into_iter().for_each(|key| self.release(key));
    }

    /// Holds a client if `command` has to wait for the pause to end, and says so.
    #[inline]
    pub(crate) fn hold_if_paused(&mut self, key: ClientKey, command: &Command) -> bool {
        let client = &mut self.clients[key];
        if !self.holds.is_paused() || client.is_primary || client.is_replica() {
            return false;
        }
        let (flags, holds_reads) =
            (client.demands(command), self.holds.pause.is_some_and(|it| it.holds_reads));
        // The control command may be the only thing that can move the clock to the pause's end.
        let is_held = (holds_reads && flags & CONTROL == 0) || flags & (WRITE | MAY_WRITE) != 0;
        if is_held {
            (client.activity, client.was_held) = (Activity::Paused, true);
            self.holds.paused.push(key);
        }
        is_held
    }

    /// Holds a client until a time in Unix microseconds.
    pub(crate) fn stall(&mut self, key: ClientKey, until: i64) {
        let client = &mut self.clients[key];
        (client.activity, client.was_held) = (Activity::Stalled { until }, true);
        self.holds.stalled.insert((until, key));
    }

    /// Whether a client's socket should be read. A stalled one fills up, as a hung server's would.
    #[inline]
    pub(crate) fn is_reading(&self, key: ClientKey) -> bool {
        !matches!(self.clients[key].activity, Activity::Stalled { .. })
    }

    pub(crate) fn release_due(&mut self) {
        if self.holds.pause.is_some_and(|pause| pause.until <= self.now) {
            self.unpause();
        }
        while let Some(&(until, key)) = self.holds.stalled.first()
            && until <= self.now
        {
            self.holds.stalled.pop_first();
            self.release(key);
        }
    }

    pub(crate) fn forget_hold(&mut self, key: ClientKey) {
        match self.clients[key].activity {
            Activity::Paused => self.holds.paused.retain(|&held| held != key),
            Activity::Stalled { until } => drop(self.holds.stalled.remove(&(until, key))),
            _ => {}
        }
    }
}
