//! The loop of a run: try an episode, and make a finding of each new difference.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use fastrand::Rng;

use super::compare::{Difference, differences};
use super::generate::{DATABASES, episode};
use super::prepare::Plan;
use super::session::{Exchange, Session};
use super::shrink::shrink;
use super::transcript::{Client, Step, Transcript};
use super::{Diff, guard, state};
use crate::command::{Command, command};
use crate::{Error, Finding, Report};

/// Long enough to reach deep states, and short enough to shrink quickly.
const EPISODE_LEN: u64 = 400;

/// How many differences with one signature are shrunk, since they may have different causes.
const SHRINKS_OF_A_KIND: u32 = 4;

/// After this many differences with one signature, its command is no longer generated, so that it
/// does not hide what would come later in an episode.
const RETIRE_AFTER: u32 = 8;

/// Stands in for the timeout while a missing reply is shrunk, since many trials wait it out.
const SHORT_TIMEOUT: Duration = Duration::from_millis(500);

/// Marks a difference that comes of chance or of a race, and so is not shrunk.
const ONCE: &str = ", but not on every run";

pub(super) struct Search<'a> {
    diff: &'a Diff,
    plan: Plan,
    session: Session,
    report: Report,
    sightings: HashMap<String, u32>,
    reported: HashSet<String>,
}

impl<'a> Search<'a> {
    pub fn new(diff: &'a Diff) -> Result<Self, Error> {
        Ok(Self {
            diff,
            plan: Plan::new(diff)?,
            session: Session::new(&diff.targets, diff.timeout),
            report: Report::default(),
            sightings: HashMap::new(),
            reported: HashSet::new(),
        })
    }

    pub fn run(mut self, mut progress: impl FnMut(&Report)) -> Result<Report, Error> {
        if self.plan.chosen.is_empty() {
            let reason = "no command is left that is chosen and that both servers know".into();
            return Err(Error::Options { reason });
        }
        self.report.left_out = std::mem::take(&mut self.plan.left_out);
        let mut seeds = Rng::with_seed(self.diff.seed);
        self.session.reset()?;
        while self.report.sent < self.diff.commands && !self.is_done() {
            let len = EPISODE_LEN.min(self.diff.commands - self.report.sent);
            let steps = episode(&self.plan, seeds.fork(), len as usize);
            self.report.sent += steps.len() as u64;
            let outcome = self.try_episode(steps.clone()).map(|()| progress(&self.report));
            if let Err(error) = outcome.and_then(|()| self.session.reset()) {
                if self.report.findings.is_empty() {
                    self.record(format!("a server stopped serving: {error}"), steps, String::new());
                }
                break;
            }
        }
        Ok(self.report)
    }

    pub fn replay(mut self, steps: &[Step]) -> Result<Report, Error> {
        if let Some(step) = steps.iter().find(|step| !self.may_send(&step.command)) {
            let reason = format!("will not replay `{}`, which is never generated", step.command);
            return Err(Error::Options { reason });
        }
        self.report.sent = steps.len() as u64;
        for lockstep in [true, false] {
            self.session.set_lockstep(lockstep);
            if let Some(difference) = self.trial(steps)?.first() {
                self.record_difference(steps[..difference.sent].to_vec(), difference, "");
                break;
            }
        }
        match self.session.reset() {
            Err(error) if self.report.findings.is_empty() => Err(error),
            _ => Ok(self.report),
        }
    }

    fn may_send(&self, command: &Command) -> bool {
        let runs_own_script = || match guard::forwarded(command) {
            Some(inner) => inner.0.is_empty() || self.may_send(&inner),
            None => false,
        };
        self.plan
            .documented
            .find(command)
            .is_some_and(|syntax| syntax.group != "scripting" || runs_own_script())
    }

    fn is_done(&self) -> bool {
        self.report.findings.len() >= self.diff.max_findings || self.plan.chosen.is_empty()
    }

    fn try_episode(&mut self, mut steps: Vec<Step>) -> Result<(), Error> {
        let mut exchanges = self.session.run(&steps, 0)?;
        if exchanges.iter().all(|exchange| exchange.replies.iter().all(Result::is_ok)) {
            self.read_state(&mut steps, &mut exchanges)?;
        }
        let differences = self.compare(&steps, &exchanges);
        if let Some(failure) = differences.last().filter(|last| last.is_failure()) {
            self.investigate_failure(&steps, failure);
            return Ok(());
        }
        for difference in differences {
            self.investigate(&steps, &difference);
            let syntax = self.plan.documented.find(&steps[difference.step].command);
            let data_may_differ = syntax.is_none_or(|s| s.writes) && !difference.both_refused();
            if data_may_differ || self.is_done() {
                break;
            }
        }
        Ok(())
    }

    /// Adds the steps that read everything stored, each round chosen by the one before.
    fn read_state(&mut self, steps: &mut Vec<Step>, all: &mut Vec<Exchange>) -> Result<(), Error> {
        let databases =
            if self.plan.usable.has("select") { &DATABASES[..] } else { &DATABASES[..1] };
        for database in databases {
            let mut reads = vec![command!("SELECT", database)];
            reads.extend(state::survey());
            while !reads.is_empty() {
                let from = steps.len();
                let usable = reads.drain(..).filter(|read| self.plan.usable.find(read).is_some());
                steps.extend(usable.map(|command| Step { on: Client::Check, command }));
                for exchange in self.session.run(steps, from)? {
                    if let [Ok(reply), Ok(_)] = &exchange.replies {
                        reads.extend(state::follow(&steps[exchange.step].command, reply));
                    }
                    all.push(exchange);
                }
            }
        }
        Ok(())
    }

    /// A crash, a hang or bytes that are not RESP. Its command is not generated again.
    fn investigate_failure(&mut self, steps: &[Step], failure: &Difference) {
        self.session.set_timeout(SHORT_TIMEOUT.min(self.diff.timeout));
        let shrunk = [true, false].into_iter().find_map(|lockstep| {
            self.session.set_lockstep(lockstep);
            self.shrunk(steps, failure, |_, found| found.is_failure())
        });
        self.session.set_lockstep(false);
        self.session.set_timeout(self.diff.timeout);
        let (steps, failure) =
            shrunk.unwrap_or_else(|| (steps[..failure.sent].to_vec(), failure.clone()));
        self.retire(&steps[failure.step].command);
        if self.reported.insert(failure.signature(&steps)) {
            self.record_difference(steps, &failure, "");
        }
    }

    fn investigate(&mut self, steps: &[Step], difference: &Difference) {
        let signature = difference.signature(steps);
        let sightings = self.sightings.get(&signature).map_or(1, |earlier| earlier + 1);
        if sightings == RETIRE_AFTER {
            self.retire(&steps[difference.step].command);
        }
        if sightings <= SHRINKS_OF_A_KIND {
            let is_same = |steps: &[Step], found: &Difference| found.signature(steps) == signature;
            match self.shrunk(steps, difference, is_same) {
                Some((steps, shown)) if self.reported.insert(self.cause(&steps, &shown)) => {
                    self.record_difference(steps, &shown, "");
                }
                None if self.reported.insert(format!("{ONCE} {signature}")) => {
                    self.record_difference(steps[..difference.sent].to_vec(), difference, ONCE);
                }
                _ => {}
            }
        }
        self.sightings.insert(signature, sightings);
    }

    fn retire(&mut self, command: &Command) {
        let syntax = self.plan.documented.find(command);
        self.plan.chosen.retain(|chosen| syntax.is_none_or(|syntax| syntax.name != chosen.name));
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

    /// Tells findings apart: by their errors, or else by the last write before a read.
    fn cause(&self, steps: &[Step], difference: &Difference) -> String {
        let mut syntaxes = steps[..=difference.step].iter().rev().filter_map(|step| {
            self.plan.documented.find(&step.command).filter(|syntax| syntax.writes)
        });
        let refused = difference.replies.iter().flatten().any(|reply| reply.as_error().is_some());
        let write = syntaxes.next().filter(|_| !refused).map_or("", |syntax| &syntax.name);
        format!("{write} {}", difference.signature(steps))
    }

    fn trial(&mut self, steps: &[Step]) -> Result<Vec<Difference>, Error> {
        self.session.reset()?;
        let exchanges = self.session.run(steps, 0)?;
        Ok(self.compare(steps, &exchanges))
    }

    fn compare(&self, steps: &[Step], exchanges: &[Exchange]) -> Vec<Difference> {
        differences(steps, exchanges, self.session.elapsed(), self.diff.ignore_error_text)
    }

    fn record_difference(&mut self, steps: Vec<Step>, difference: &Difference, remark: &str) {
        let command = &steps[difference.step].command;
        let name = self.plan.documented.find(command).map_or_else(|| command.name(), |s| s.title());
        let title = match difference.replies.iter().find_map(|reply| reply.as_ref().err()) {
            Some(failure) => format!("{name}: {failure}"),
            None => format!("the replies to {name} differ{remark}"),
        };
        let mut comment = difference.describe();
        if difference.step + 1 < steps.len() {
            comment.insert_str(0, &format!("to command {}, {name}:\n", difference.step + 1));
        }
        self.record(title, steps, comment);
    }

    fn record(&mut self, title: String, steps: Vec<Step>, comment: String) {
        let transcript = Transcript { steps, comment };
        let evidence = transcript.summary();
        self.report.findings.push(Finding { title, evidence, transcript: Some(transcript) });
    }
}
