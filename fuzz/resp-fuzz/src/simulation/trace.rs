//! What has happened in one run, as a hash and as lines for a person.

use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use super::Summary;

pub(super) struct Trace {
    pub(super) start: Instant,
    /// Whether details become lines too.
    is_detailed: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    hasher: DefaultHasher,
    lines: Vec<(Duration, String)>,
    summary: Summary,
}

impl Trace {
    pub(super) fn new(is_detailed: bool) -> Self {
        Self { start: Instant::now(), is_detailed, state: Mutex::default() }
    }

    pub(super) fn now(&self) -> Duration {
        self.start.elapsed()
    }

    pub(super) fn note(&self, event: impl Display) {
        lock(&self.state).lines.push((self.now(), event.to_string()));
    }

    /// Adds `essence` to the digest. `describe` is called only for a detailed trace.
    pub(super) fn detail(&self, essence: impl Hash, describe: impl FnOnce() -> String) {
        (self.now(), essence).hash(&mut lock(&self.state).hasher);
        if self.is_detailed {
            self.note(format_args!("    {}", describe()));
        }
    }

    pub(super) fn count(&self, counter: fn(&mut Summary) -> &mut u64) {
        *counter(&mut lock(&self.state).summary) += 1;
    }

    pub(super) fn calls(&self) -> u64 {
        lock(&self.state).summary.calls
    }

    pub(super) fn finish(&self) -> (Summary, Vec<(Duration, String)>) {
        let State { hasher, lines, summary } = std::mem::take(&mut *lock(&self.state));
        (Summary { runs: 1, simulated: self.now(), digest: hasher.finish(), ..summary }, lines)
    }
}

/// A run is on one thread. Its locks are there only because tasks must be `Send`.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
