use std::fmt;

use crate::accepted::LABEL;
use crate::cause::Cause;
use crate::{Accepted, Transcript};

/// The outcome of a run. It displays as its findings and a line of totals.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Report {
    pub(crate) sent: u64,
    pub(crate) findings: Vec<Finding>,
    pub(crate) left_out: Vec<String>,
    pub(crate) dropped: Vec<String>,
    accepted: Accepted,
    /// How often each line of `accepted` has covered a difference.
    accepted_counts: Vec<u64>,
}

impl Report {
    /// How many commands or requests were tried, apart from those that check state or shrink.
    pub fn sent(&self) -> u64 {
        self.sent
    }

    /// The distinct faults, in the order found.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The chosen commands that were not tried, because a server does not know them.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// The commands that were no longer sent once they had hung, crashed or kept differing.
    pub fn dropped(&self) -> &[String] {
        &self.dropped
    }

    /// Each line of the [`Accepted`] findings, and how many differences it has covered.
    pub fn accepted(&self) -> impl Iterator<Item = (&str, u64)> {
        self.accepted.lines.iter().map(String::as_str).zip(self.accepted_counts.iter().copied())
    }

    pub(crate) fn new(accepted: &Accepted) -> Self {
        let accepted_counts = vec![0; accepted.lines.len()];
        Self { accepted: accepted.clone(), accepted_counts, ..Self::default() }
    }

    /// Counts `cause` as accepted, if it is.
    pub(crate) fn count_accepted(&mut self, cause: &Cause) -> bool {
        let line = self.accepted.find(&cause.signature());
        line.inspect(|&line| self.accepted_counts[line] += 1).is_some()
    }

    /// Counts `cause` toward its finding, if it has one yet.
    pub(crate) fn count_known(&mut self, cause: &Cause) -> bool {
        let (key, signature) = (cause.key(), cause.signature());
        let Some(finding) = self.findings.iter_mut().find(|finding| finding.key == key) else {
            return false;
        };
        finding.count += 1;
        if let Err(place) = finding.signatures.binary_search(&signature) {
            finding.signatures.insert(place, signature);
        }
        true
    }

    /// Counts one sighting. Only the first of a cause that is not accepted becomes a finding.
    pub(crate) fn record(&mut self, cause: &Cause, finding: Finding) {
        if !self.count_accepted(cause) && !self.count_known(cause) {
            let signatures = vec![cause.signature()];
            self.findings.push(Finding { key: cause.key(), signatures, ..finding });
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, finding) in self.findings.iter().enumerate() {
            writeln!(f, "Finding {}: {finding}", index + 1)?;
        }
        if !self.left_out.is_empty() {
            writeln!(f, "Left out, as a server lacks them: {}", self.left_out.join(", "))?;
        }
        if !self.dropped.is_empty() {
            writeln!(f, "Dropped during the run: {}", self.dropped.join(", "))?;
        }
        write!(f, "Sent: {}. Findings: {}.", self.sent, self.findings.len())?;
        if !self.accepted_counts.is_empty() {
            let used = self.accepted_counts.iter().filter(|&&count| count > 0).count();
            let (total, lines) =
                (self.accepted_counts.iter().sum::<u64>(), self.accepted_counts.len());
            write!(f, " Accepted: {total}, by {used} of {lines} lines.")?;
        }
        Ok(())
    }
}

/// One cause of faults. It displays as its title, the evidence of its first sighting, and its
/// signatures.
#[derive(Clone, Debug)]
pub struct Finding {
    title: String,
    evidence: String,
    transcript: Option<Transcript>,
    count: u64,
    /// The [`Cause::key`] that all its sightings share.
    key: String,
    signatures: Vec<String>,
}

impl Finding {
    pub(crate) fn new(title: String, evidence: String, transcript: Option<Transcript>) -> Self {
        Self { title, evidence, transcript, count: 1, key: String::new(), signatures: Vec::new() }
    }

    /// What went wrong, in one line.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// What was sent and what came back, for people to read.
    pub fn evidence(&self) -> &str {
        &self.evidence
    }

    /// How many times it was seen.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// A line for each command or case in which it showed, such as `GET: bulk string vs simple
    /// string`. They do not depend on the seed, and are what [`Accepted`] lists.
    pub fn signatures(&self) -> &[String] {
        &self.signatures
    }

    /// The commands that show a difference, for [`Diff::replay`](crate::Diff::replay).
    pub fn transcript(&self) -> Option<&Transcript> {
        self.transcript.as_ref()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            1 => writeln!(f, "{}", self.title)?,
            count => writeln!(f, "{} (seen {count} times)", self.title)?,
        }
        self.evidence.lines().try_for_each(|line| writeln!(f, "  {line}"))?;
        self.signatures.iter().try_for_each(|signature| writeln!(f, "  {LABEL} {signature}"))
    }
}
