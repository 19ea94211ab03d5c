//! Tests how one server reads requests.

mod cases;
mod expectation;
mod verdict;

use std::collections::HashSet;
use std::time::Duration;

use fastrand::Rng;

use self::cases::Case;
use self::verdict::{FENCE, Fault, check_health, try_case};
use crate::command::{clip, command, excerpt};
use crate::connection::DEFAULT_TIMEOUT;
use crate::{Accepted, Error, Finding, Report, Target};

/// Sends a server malformed, split and oversized requests, and holds it to what Redis 8.8 does.
///
/// The only commands that it needs are `PING` and `ECHO`. It stores and deletes nothing. The
/// primaries of a cluster get the cases in turn.
#[derive(Clone, Debug)]
#[must_use]
pub struct Probe {
    target: Target,
    seed: u64,
    cases: u64,
    accepted: Accepted,
    max_findings: usize,
    ignore_error_text: bool,
    allow_data: bool,
    timeout: Duration,
}

impl Probe {
    /// Tests `server`.
    pub fn new(server: impl Into<Target>) -> Self {
        Self {
            target: server.into(),
            seed: 0,
            cases: 2000,
            accepted: Accepted::default(),
            max_findings: 10,
            ignore_error_text: false,
            allow_data: false,
            timeout: DEFAULT_TIMEOUT,
        }
    }

    /// Chooses the mutations and the cuts. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// How many cases to send, each on a connection of its own. The default is 2,000.
    pub fn cases(mut self, count: u64) -> Self {
        self.cases = count;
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

    /// Takes any error as a refusal, whatever its words.
    pub fn ignore_error_text(mut self, ignore: bool) -> Self {
        self.ignore_error_text = ignore;
        self
    }

    /// Goes on although the server holds data, which a crash would lose.
    pub fn allow_data(mut self, allow: bool) -> Self {
        self.allow_data = allow;
        self
    }

    /// How long the server may take over a reply. The default is 10 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sends the cases.
    ///
    /// # Errors
    ///
    /// If the server cannot be used or holds data.
    pub fn run(&self) -> Result<Report, Error> {
        self.run_with_progress(|_| {})
    }

    /// Like [`run`](Self::run), and shows `progress` the report so far after each case.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_with_progress(&self, mut progress: impl FnMut(&Report)) -> Result<Report, Error> {
        let mut nodes = Vec::new();
        for node in self.target.primaries(self.timeout)? {
            if !self.allow_data {
                node.require_empty(self.timeout)?;
            }
            let mut bystander = node.connect(self.timeout)?;
            node.require(&mut bystander, &command!("ECHO", FENCE))?;
            nodes.push((node, bystander));
        }
        let (mut report, mut spent) = (Report::new(&self.accepted), HashSet::new());
        let turns = (0..nodes.len()).cycle();
        for ((case, _), turn) in cases::all(Rng::with_seed(self.seed)).zip(0..self.cases).zip(turns)
        {
            if spent.contains(&case.label) {
                continue;
            }
            report.sent += 1;
            let (node, bystander) = &mut nodes[turn];
            let faults = node.connect(self.timeout).map(|mut connection| {
                try_case(&case, &mut connection, bystander, self.ignore_error_text)
            });
            let health = check_health(bystander);
            let faults = match health.and(faults.map_err(|error| Fault::crash(&error))) {
                Ok(faults) => faults,
                Err(outage) => {
                    // This one cannot be accepted, since the run ends with it.
                    report.findings.push(case.finding(&outage));
                    progress(&report);
                    break;
                }
            };
            for fault in faults {
                report.record(&fault.cause(&case), case.finding(&fault));
                // A fault that shows whole would show in pieces too, and each hang takes long.
                if fault.is_hang() || (!case.is_generated && !fault.is_wrong_type()) {
                    spent.insert(case.label);
                }
            }
            progress(&report);
            if report.findings.len() >= self.max_findings {
                break;
            }
        }
        Ok(report)
    }
}

impl Case {
    fn finding(&self, fault: &Fault) -> Finding {
        let evidence = format!("sent: {}\n{}\n", self.describe(), fault.detail);
        Finding::new(format!("{}: {}", fault.kind, self.label), evidence, None)
    }

    fn describe(&self) -> String {
        match self.cuts.as_slice() {
            [] => excerpt(&self.bytes),
            cuts => clip(&format!("{}, cut at {cuts:?}", excerpt(&self.bytes))),
        }
    }
}
