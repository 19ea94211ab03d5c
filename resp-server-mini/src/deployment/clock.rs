//! The one clock that everything in a deployment follows.

use std::cell::Cell;
use std::time::Duration;

/// The end of the year 9999, which leaves sums of times room in 64 bits.
const LATEST: i64 = 253_402_300_799_999_999;

/// Its times are in Unix microseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ClockChange {
    Freeze,
    Resume,
    Advance(i64),
    Set(i64),
    /// Back to its source's time, running.
    Reset,
}

/// Its times are in Unix microseconds.
pub(crate) struct Clock {
    state: Cell<State>,
    /// The time that it follows while it runs.
    source: Box<dyn Fn() -> i64>,
}

#[derive(Clone, Copy, Debug)]
enum State {
    /// It is this far ahead of its source.
    Running(i64),
    Frozen(i64),
}

impl Default for State {
    fn default() -> Self {
        Self::Running(0)
    }
}

impl Clock {
    pub(crate) fn following(source: impl Fn() -> i64 + 'static) -> Self {
        Self { state: Cell::default(), source: Box::new(source) }
    }

    pub(crate) fn now(&self) -> i64 {
        match self.state.get() {
            State::Running(ahead) => ((self.source)() + ahead).max(0),
            State::Frozen(now) => now,
        }
    }

    pub(super) fn change(&self, change: ClockChange) {
        let (now, was_frozen) = (self.now(), matches!(self.state.get(), State::Frozen(_)));
        let (time, is_frozen) = match change {
            ClockChange::Freeze => (now, true),
            ClockChange::Reset => return self.state.set(State::default()),
            ClockChange::Resume => (now, false),
            ClockChange::Advance(micros) => (now.saturating_add(micros), was_frozen),
            ClockChange::Set(time) => (time, was_frozen),
        };
        let time = time.min(LATEST);
        self.state.set(if is_frozen {
            State::Frozen(time)
        } else {
            State::Running(time - (self.source)())
        });
    }

    /// The real time until the clock shows `time`, if it ever will by itself.
    pub(crate) fn time_until(&self, time: i64) -> Option<Duration> {
        let micros = time.saturating_sub(self.now()).max(0).cast_unsigned();
        (micros == 0 || matches!(self.state.get(), State::Running(_)))
            .then(|| Duration::from_micros(micros))
    }
}
