//! What becomes of a difference: it is accepted, counted toward a known cause, or shrunk into a
//! new finding.

use std::time::Duration;

use super::Search;
use crate::cause::Cause;
use crate::command::Command;
use crate::diff::catalog::Syntax;
use crate::diff::difference::{Difference, OTHER_CONTENT};
use crate::diff::guard;
use crate::diff::shrink::shrink;
use crate::diff::transcript::{Client, Step, Transcript};
use crate::{Error, Finding};

/// How many replies of one command with other content are shrunk, since each may be the work of
/// another write.
const SHRINKS_OF_A_KIND: u32 = 4;

/// After a cause has cut this many episodes short, its command is no longer generated, so that it
/// does not hide what would come later in them.
const DROP_AFTER: u32 = 8;

/// Stands in for the timeout while a missing reply is shrunk, since many trials wait it out.
const SHORT_TIMEOUT: Duration = Duration::from_millis(500);

/// Marks a difference that comes of chance or of a race, and so is not shrunk.
const ONCE: &str = ", but not on every run";

/// The symptom of a write whose own reply is right.
const OTHER_DATA: &str = "other stored data";

/// What to do with the rest of an episode.
pub(super) enum Verdict {
    GoOn,
    /// The servers' data may differ from here on.
    Stop,
    /// The same, but the step is of no interest, so the episode can do without it.
    RunWithout,
}

pub(super) struct History {
    shrinks: u32,
    latest: Cause,
}

impl Search<'_> {
    pub(super) fn judge(&mut self, steps: &[Step], difference: &Difference) -> Verdict {
        let command = &steps[difference.step].command;
        let may_write = self.plan.documented.find(command).is_none_or(|syntax| syntax.writes);
        if difference.is_unknown_command() && self.leave_out(command) {
            // Within a transaction, even an unknown read undoes the writes.
            return Verdict::RunWithout;
        }
        // Likewise, any command that only one server refuses to queue.
        let splits_data =
            (may_write || difference.is_queued_on_one()) && !difference.had_same_effect();
        if self.count_accepted(steps, difference) {
            return if splits_data { Verdict::RunWithout } else { Verdict::GoOn };
        }
        let cause = self.investigate(steps, difference);
        if !splits_data && cause.symptom != OTHER_DATA {
            return Verdict::GoOn;
        }
        let cuts = self.cuts.entry(cause.clone()).or_default();
        *cuts += 1;
        if *cuts == DROP_AFTER {
            self.drop_command(&cause);
        }
        Verdict::Stop
    }

    /// A crash, a hang or bytes that are not RESP. Its command is not generated again.
    pub(super) fn judge_failure(&mut self, steps: &[Step], failure: &Difference) {
        let patience = SHORT_TIMEOUT.max(self.session.slowest_reply() * 2);
        self.session.set_timeout(patience.min(self.diff.timeout));
        let shrunk = [true, false].into_iter().find_map(|lockstep| {
            self.session.set_lockstep(lockstep);
            self.shrunk(steps, failure, |_, found| found.failure().is_some())
        });
        self.session.set_lockstep(false);
        self.session.set_timeout(self.diff.timeout);
        let (steps, failure) =
            shrunk.unwrap_or_else(|| (steps[..failure.sent].to_vec(), failure.clone()));
        let cause = self.first_sight(&steps, &failure);
        self.drop_command(&cause);
        self.record(&cause, steps, &failure, "");
    }

    /// Counts the difference as accepted, if it is. What is accepted of a command is also accepted
    /// when a script runs it.
    pub(super) fn count_accepted(&mut self, steps: &[Step], difference: &Difference) -> bool {
        let cause = self.first_sight(steps, difference);
        let inner = guard::forwarded(&steps[difference.step].command);
        let inner = inner.map(|inner| Cause { subject: self.title(&inner), ..cause.clone() });
        [cause].iter().chain(&inner).any(|cause| self.report.count_accepted(cause))
    }

    /// Counts a difference toward its cause, and shrinks it if that is the only way to find it.
    fn investigate(&mut self, steps: &[Step], difference: &Difference) -> Cause {
        let seen = self.first_sight(steps, difference);
        let needed = if seen.symptom == OTHER_CONTENT { SHRINKS_OF_A_KIND } else { 1 };
        let history = self.histories.get(&seen);
        let shrinks = history.map_or(0, |history| history.shrinks);
        let presumed = match history {
            Some(history) => (shrinks >= needed).then(|| history.latest.clone()),
            None => seen.is_shared.then(|| seen.clone()),
        };
        // Nothing is accepted on a presumption, since only a reported cause is known.
        if let Some(cause) = presumed.filter(|cause| self.report.count_known(cause)) {
            return cause;
        }
        let command = &steps[difference.step].command;
        let (name, symptom) = (command.name(), difference.symptom(command));
        let is_same = |steps: &[Step], found: &Difference| {
            let command = &steps[found.step].command;
            command.name() == name && found.symptom(command) == symptom
        };
        let (cause, steps, shown, remark) = match self.shrunk(steps, difference, is_same) {
            Some((steps, shown)) => (self.blame(&steps, &shown), steps, shown, ""),
            None => (seen.clone(), steps[..difference.sent].to_vec(), difference.clone(), ONCE),
        };
        self.record(&cause, steps, &shown, remark);
        self.histories.insert(seen, History { shrinks: shrinks + 1, latest: cause.clone() });
        cause
    }

    /// The cause as the replies alone show it.
    fn first_sight(&self, steps: &[Step], difference: &Difference) -> Cause {
        let command = &steps[difference.step].command;
        let (symptom, is_shared) = difference.symptom(command);
        Cause { subject: self.title(command), symptom, is_shared }
    }

    /// The cause of a shrunk difference. If the stored data differs before its command runs, that
    /// is the write after which it first does.
    pub(super) fn blame(&mut self, steps: &[Step], difference: &Difference) -> Cause {
        let seen = self.first_sight(steps, difference);
        if difference.failure().is_some() || difference.has_same_content {
            return seen;
        }
        let mut write = None;
        for len in 1..=difference.step {
            let syntax = self.plan.documented.find(&steps[len - 1].command);
            let Some(syntax) = syntax.filter(|syntax| syntax.writes) else { continue };
            // `EXEC` only carries out what was queued.
            write = if syntax.name == "exec" { write } else { Some(syntax.title()) };
            if let Some(subject) = write.clone().filter(|_| self.leaves_other_data(&steps[..len])) {
                // If empty servers differ too, the read is at fault.
                if self.leaves_other_data(&[]) {
                    break;
                }
                return Cause { subject, symptom: OTHER_DATA.into(), is_shared: false };
            }
        }
        seen
    }

    fn leaves_other_data(&mut self, steps: &[Step]) -> bool {
        let mut all = steps.to_vec();
        let differences = self.session.reset().and_then(|()| self.run_and_read_state(&mut all));
        differences.unwrap_or_default().iter().any(|found| {
            let cause = self.first_sight(&all, found);
            found.step >= steps.len() && cause.symptom == OTHER_CONTENT && !self.is_faulty(&cause)
        })
    }

    /// Whether a read is already known to give other content for the same data.
    fn is_faulty(&self, read: &Cause) -> bool {
        let signature = read.signature();
        self.diff.accepted.find(&signature).is_some()
            || self.report.findings.iter().any(|it| it.signatures().contains(&signature))
    }

    /// The fewest steps that show the same difference, or `None` if it does not show again.
    fn shrunk(
        &mut self,
        steps: &[Step],
        difference: &Difference,
        is_same: impl Fn(&[Step], &Difference) -> bool,
    ) -> Option<(Vec<Step>, Difference)> {
        // A step's companions may follow it, so the rest is left for the shrinker to remove.
        let end = (difference.sent..steps.len()).find(|&end| guard::admits(&steps[..end]));
        let steps = &steps[..end.unwrap_or(steps.len())];
        let mut shows = |steps: &[Step]| {
            self.trial(steps).ok()?.into_iter().find(|found| is_same(steps, found))
        };
        let mut shown = shows(steps)?;
        let steps =
            shrink(steps.to_vec(), |steps| shows(steps).map(|found| shown = found).is_some());
        Some((steps, shown))
    }

    /// Stops sending a command that a server turns out to lack. Returns whether it is a known one.
    fn leave_out(&mut self, command: &Command) -> bool {
        let inner = guard::forwarded(command);
        let Some(syntax) = self.plan.documented.find(inner.as_ref().unwrap_or(command)) else {
            return false;
        };
        let (name, title) = (syntax.name.clone(), syntax.title());
        // One that only scripts lack is a fault of scripting, unless a direct call fails too.
        if inner.is_some() && self.plan.usable.has(&name) && !self.is_unknown(inner) {
            return false;
        }
        if self.plan.remove(&name) {
            self.report.left_out.push(title);
        }
        true
    }

    fn is_unknown(&mut self, command: Option<Command>) -> bool {
        let steps = Vec::from_iter(command.map(|command| Step { on: Client::A, command }));
        guard::admits(&steps)
            && self.trial(&steps).unwrap_or_default().iter().any(Difference::is_unknown_command)
    }

    fn drop_command(&mut self, cause: &Cause) {
        if self.plan.remove(&cause.subject.to_lowercase().replace(' ', "|")) {
            self.report.dropped.push(cause.subject.clone());
        }
    }

    fn title(&self, command: &Command) -> String {
        self.plan
            .documented
            .find(command)
            .map_or_else(|| command.name().to_uppercase(), Syntax::title)
    }

    pub(super) fn record(
        &mut self,
        cause: &Cause,
        steps: Vec<Step>,
        difference: &Difference,
        remark: &str,
    ) {
        let name = self.title(&steps[difference.step].command);
        let title = match difference.failure() {
            Some(failure) => format!("{name}: {failure}"),
            None => format!("the replies to {name} differ{remark}"),
        };
        let mut comment = difference.describe();
        if difference.step + 1 < steps.len() {
            comment.insert_str(0, &format!("to command {}, {name}:\n", difference.step + 1));
        }
        self.report.record(cause, finding(title, Transcript { steps, comment }));
    }

    /// This one cannot be accepted, since the run ends with it.
    pub(super) fn record_outage(&mut self, error: &Error, steps: Vec<Step>) {
        let transcript = Transcript { steps, comment: String::new() };
        self.report
            .findings
            .push(finding(format!("a server stopped serving: {error}"), transcript));
    }
}

fn finding(title: String, transcript: Transcript) -> Finding {
    Finding::new(title, transcript.summary(), Some(transcript))
}
