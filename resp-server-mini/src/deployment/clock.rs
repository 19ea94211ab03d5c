//! The one clock that everything in a deployment follows.

use std::cell::Cell;
use std::time::{Duration, SystemTime};

/// The end of the year 9999, which leaves sums of times room in 64 bits.
const LATEST: i64 = 253_402_300_799_999_999;

/// Its times are in Unix microseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ClockChange {
    Freeze,
    Resume,
    Advance(i64),
    Set(i64),
    /// Back to the system's time, running.
    Reset,
}

/// Its times are in Unix microseconds.
#[derive(Debug, Default)]
pub(crate) struct Clock(Cell<State>);

#[derive(Clone, Copy, Debug)]
enum State {
    /// It is this far ahead of the system's clock.
    Running(i64),
    Frozen(i64),
}

impl Default for State {
    fn default() -> Self {
        Self::Running(0)
    }
}

fn system_time() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as i64)
}

impl Clock {
    pub(crate) fn now(&self) -> i64 {
        match self.0.get() {
            State::Running(ahead) => (system_time() + ahead).max(0),
            State::Frozen(now) => now,
        }
    }

    pub(super) fn change(&self, change: ClockChange) {
        let (now, was_frozen) = (self.now(), matches!(self.0.get(), State::Frozen(_)));
        let (time, is_frozen) = match change {
            ClockChange::Freeze => (now, true),
            ClockChange::Reset => return self.0.set(State::default()),
            ClockChange::Resume => (now, false),
            ClockChange::Advance(micros) => (now.saturating_add(micros), was_frozen),
            ClockChange::Set(time) => (time, was_frozen),
        };
        let time = time.min(LATEST);
        self.0.set(if is_frozen {
            State::Frozen(time)
        } else {
            State::Running(time - system_time())
        });
    }

    /// The real time until the clock shows `time`, if it ever will by itself.
    pub(crate) fn time_until(&self, time: i64) -> Option<Duration> {
        let micros = time.saturating_sub(self.now()).max(0).cast_unsigned();
        (micros == 0 || matches!(self.0.get(), State::Running(_)))
            .then(|| Duration::from_micros(micros))
    }
}
