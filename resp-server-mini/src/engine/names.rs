//! The names of 40 hex digits that servers, runs and lines of writes have.

pub(super) struct Names(fastrand::Rng);

impl Names {
    pub(super) fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub(super) fn next(&mut self) -> String {
        (0..40).map(|_| self.0.digit(16)).collect()
    }

    pub(super) fn fork(&mut self) -> Self {
        Self(self.0.fork())
    }
}
