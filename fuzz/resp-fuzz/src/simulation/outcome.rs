//! What a search gives: a summary, or a failure with its timeline.

use std::fmt::{self, Display};
use std::ops::AddAssign;
use std::time::Duration;

/// What clean runs have done. Summaries of different seeds add up, in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How many seeds were run.
    pub runs: u64,
    /// The calls that [`check_client`](super::Simulation::check_client) made and judged.
    pub calls: u64,
    /// How many mishaps began.
    pub mishaps: u64,
    /// The time that passed on the simulated clock.
    pub simulated: Duration,
    /// A hash of all bytes on all links, and their times. One build gives one digest for a seed.
    pub digest: u64,
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.runs += other.runs;
        self.calls += other.calls;
        self.mishaps += other.mishaps;
        self.simulated += other.simulated;
        self.digest = self.digest.wrapping_add(other.digest);
    }
}

/// What ended a run.
#[derive(Clone, Debug)]
pub(super) struct Violation {
    /// Shrinking keeps to the same one.
    pub(super) rule: &'static str,
    pub(super) detail: String,
}

impl Violation {
    pub(super) fn new(rule: &'static str, detail: impl Display) -> Self {
        Self { rule, detail: detail.to_string() }
    }
}

/// A seed that fails. It shows as the cause, the setup, and a timeline of the mishaps that matter.
#[derive(Clone)]
pub struct Failure {
    pub(super) seed: u64,
    pub(super) violation: Violation,
    pub(super) setup: String,
    pub(super) timeline: Vec<(Duration, String)>,
}

impl Failure {
    /// With this for [`Simulation::seed`](super::Simulation::seed), the first run fails again.
    pub fn seed(&self) -> u64 {
        self.seed
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "seed {}: {}", self.seed, self.violation.rule)?;
        writeln!(f, "{}", self.setup)?;
        for (time, event) in &self.timeline {
            writeln!(f, "{:>9.3} s  {event}", time.as_secs_f64())?;
        }
        f.write_str(&self.violation.detail)
    }
}

/// As `Display`, since `unwrap` and a test's `?` show this one.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
