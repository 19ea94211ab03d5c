//! Differential testing of two servers.
//!
//! A run is a series of episodes. Each starts from empty servers, sends a few hundred generated
//! steps, and reads back what is stored. The steps depend only on the seed and the command docs.

mod catalog;
mod client_list;
mod cluster;
mod compare;
mod difference;
mod expiry;
mod generate;
mod guard;
mod normalize;
mod prepare;
mod search;
mod session;
mod shrink;
mod state;
mod transcript;
mod version;

use std::time::Duration;

use self::normalize::ErrorDetail;
use self::search::Search;
pub use self::transcript::Transcript;
use crate::connection::DEFAULT_TIMEOUT;
use crate::{Accepted, Error, Report, Target};

/// Sends the same generated commands to two servers, and compares replies and stored state.
///
/// The servers must be empty, must have no other clients, and are left empty. Two clusters are
/// compared on the primaries of one slot: each key is sent with the hash tag `{fuzz}` before it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Diff {
    targets: [Target; 2],
    seed: u64,
    commands: u64,
    groups: Vec<String>,
    skipped: Vec<String>,
    max_version: Option<String>,
    accepted: Accepted,
    max_findings: usize,
    errors: ErrorDetail,
    syntax_source: Option<Target>,
    resp2_only: bool,
    flush: bool,
    timeout: Duration,
    tolerance: Duration,
}

impl Diff {
    /// Compares `second` with `first`, which is the reference. One of them must have
    /// `COMMAND DOCS`, as Redis has since 7.0, unless there is a [third](Self::syntax_from).
    pub fn new(first: impl Into<Target>, second: impl Into<Target>) -> Self {
        Self {
            targets: [first.into(), second.into()],
            seed: 0,
            commands: 100_000,
            groups: Vec::new(),
            skipped: Vec::new(),
            max_version: None,
            accepted: Accepted::default(),
            max_findings: 10,
            errors: ErrorDetail::Text,
            syntax_source: None,
            resp2_only: false,
            flush: false,
            timeout: DEFAULT_TIMEOUT,
            tolerance: Duration::from_millis(50),
        }
    }

    /// Chooses the commands. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// How many commands to send. The default is 100,000.
    pub fn commands(mut self, count: u64) -> Self {
        self.commands = count;
        self
    }

    /// Adds a group of `COMMAND DOCS`, such as `hash`, to those tried. With none, all are.
    pub fn group(mut self, name: impl Into<String>) -> Self {
        self.groups.push(name.into());
        self
    }

    /// Leaves out a command, such as `OBJECT` or `XINFO STREAM`.
    pub fn skip(mut self, command: impl Into<String>) -> Self {
        self.skipped.push(command.into());
        self
    }

    /// Leaves out the commands and options that came after this version of the reference, such as
    /// `7.2`.
    pub fn max_version(mut self, version: impl Into<String>) -> Self {
        self.max_version = Some(version.into());
        self
    }

    /// Counts these findings without reporting them.
    pub fn accept(mut self, accepted: Accepted) -> Self {
        self.accepted = accepted;
        self
    }

    /// Stops at this many distinct findings, or at the first if it is 0. The default is 10.
    pub fn max_findings(mut self, count: usize) -> Self {
        self.max_findings = count.max(1);
        self
    }

    /// Takes any two errors to be equal.
    pub fn ignore_error_text(mut self, ignore: bool) -> Self {
        self.errors = if ignore { ErrorDetail::Nothing } else { ErrorDetail::Text };
        self
    }

    /// Takes two errors to be equal if their codes are, such as `WRONGTYPE`.
    pub fn error_codes_only(mut self) -> Self {
        self.errors = ErrorDetail::Code;
        self
    }

    /// Takes the commands' syntax from a third server, which is only asked for `COMMAND DOCS` and
    /// `COMMAND`. With a later version there, the run checks that both refuse the later options.
    pub fn syntax_from(mut self, server: impl Into<Target>) -> Self {
        self.syntax_source = Some(server.into());
        self
    }

    /// Never switches to RESP3. That is so anyway if a server lacks `HELLO`.
    pub fn resp2_only(mut self, only: bool) -> Self {
        self.resp2_only = only;
        self
    }

    /// Deletes the servers' data, where a run would otherwise refuse to start.
    pub fn flush(mut self, flush: bool) -> Self {
        self.flush = flush;
        self
    }

    /// How long a server may take over a reply. The default is 10 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How early or late a deadline may be met in [`run_expiry`](Self::run_expiry). The default is
    /// 50 milliseconds.
    pub fn tolerance(mut self, tolerance: Duration) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// Searches for differences, and shrinks each.
    ///
    /// # Errors
    ///
    /// If a server cannot be used or holds data, or if a group, a command or the version is
    /// unknown.
    pub fn run(&self) -> Result<Report, Error> {
        self.run_with_progress(|_| {})
    }

    /// Like [`run`](Self::run), and shows `progress` the report so far every few hundred commands.
    /// The servers then still hold what those commands have stored.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_with_progress(&self, progress: impl FnMut(&Report)) -> Result<Report, Error> {
        Search::new(self)?.run(progress)
    }

    /// Tests that keys, hash fields and blocking commands expire on time, on both servers.
    ///
    /// It reports only what the times of requests and replies prove, so a slow machine or network
    /// makes it less sharp, and never wrong.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), and if a server is too slow for any deadline to be observed.
    pub fn run_expiry(&self) -> Result<Report, Error> {
        expiry::run(self)
    }

    /// Runs a transcript, and reports the first difference in its replies.
    ///
    /// # Errors
    ///
    /// If a server cannot be used or holds data, or if the transcript has a command that is never
    /// generated, such as one that administers the server.
    pub fn replay(&self, transcript: &Transcript) -> Result<Report, Error> {
        Search::new(self)?.replay(&transcript.steps)
    }
}
