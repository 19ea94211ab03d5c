//! The loop of a run: try an episode, and hand each difference on to be judged.

mod triage;

use std::collections::{HashMap, HashSet};

use fastrand::Rng;

use self::triage::{History, Verdict};
use super::compare::differences;
use super::difference::Difference;
use super::generate::{DATABASES, episode};
use super::prepare::Plan;
use super::session::{Exchange, Session};
use super::transcript::{Client, Step};
use super::{Diff, cluster, guard, state};
use crate::cause::Cause;
use crate::command::{Command, command};
use crate::{Error, Report};

/// Long enough to reach deep states, and short enough to shrink quickly.
const EPISODE_LEN: u64 = 400;

/// Bounds how often an episode is run again without a step whose difference is accepted.
const MOST_RERUNS: usize = 16;

pub(super) struct Search<'a> {
    diff: &'a Diff,
    plan: Plan,
    session: Session,
    report: Report,
    /// What shrinking has shown, by how a difference looked at first sight.
    histories: HashMap<Cause, History>,
    /// How many episodes each cause has cut short.
    cuts: HashMap<Cause, u32>,
}

impl<'a> Search<'a> {
    pub fn new(diff: &'a Diff) -> Result<Self, Error> {
        let plan = Plan::new(diff)?;
        Ok(Self {
            diff,
            session: Session::new(&plan, diff.timeout),
            plan,
            report: Report::new(&diff.accepted),
            histories: HashMap::new(),
            cuts: HashMap::new(),
        })
    }

    pub fn run(mut self, mut progress: impl FnMut(&Report)) -> Result<Report, Error> {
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
                    self.record_outage(&error, steps);
                }
                break;
            }
        }
        if self.plan.chosen.is_empty() && self.report.findings.is_empty() {
            let reason = "no command is left that is chosen and that both servers know".into();
            return Err(Error::Options { reason });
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
            let differences = self.trial(steps)?;
            for difference in &differences {
                if self.report.findings.is_empty() && !self.count_accepted(steps, difference) {
                    let steps = &steps[..difference.sent];
                    let cause = self.blame(steps, difference);
                    self.record(&cause, steps.to_vec(), difference, "");
                }
            }
            if !differences.is_empty() {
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

    /// An accepted difference may leave the servers' data apart, and so hide the rest of the
    /// episode. The episode is then run again without that step.
    fn try_episode(&mut self, mut steps: Vec<Step>) -> Result<(), Error> {
        let mut judged = HashSet::new();
        for _ in 0..MOST_RERUNS {
            let Some(index) = self.judge_episode(steps.clone(), &mut judged)? else { break };
            let Some(step) = steps.get_mut(index) else { break };
            step.command = command!(if step.command.is("exec") { "DISCARD" } else { "PING" });
            if !guard::admits(&steps) {
                break;
            }
            self.session.reset()?;
        }
        Ok(())
    }

    /// Runs the steps, and judges each difference whose step is not in `judged`. Returns the step
    /// to leave out, if it is worth another run.
    fn judge_episode(
        &mut self,
        mut steps: Vec<Step>,
        judged: &mut HashSet<usize>,
    ) -> Result<Option<usize>, Error> {
        let differences = self.run_and_read_state(&mut steps)?;
        if let Some(failure) = differences.last().filter(|last| last.failure().is_some()) {
            self.judge_failure(&steps, failure);
            return Ok(None);
        }
        for difference in differences.iter().filter(|it| judged.insert(it.step)) {
            match self.judge(&steps, difference) {
                Verdict::GoOn if !self.is_done() => {}
                Verdict::RunWithout if !self.is_done() => return Ok(Some(difference.step)),
                _ => break,
            }
        }
        Ok(None)
    }

    /// Runs the steps, and adds and runs those that read everything stored.
    fn run_and_read_state(&mut self, steps: &mut Vec<Step>) -> Result<Vec<Difference>, Error> {
        let mut exchanges = self.session.run(steps, 0)?;
        if exchanges.iter().all(|exchange| exchange.replies.iter().all(Result::is_ok)) {
            self.read_state(steps, &mut exchanges)?;
        }
        Ok(self.compare(steps, &exchanges))
    }

    /// Each round of reads is chosen by the replies to the one before.
    fn read_state(&mut self, steps: &mut Vec<Step>, all: &mut Vec<Exchange>) -> Result<(), Error> {
        let has_databases = self.plan.usable.has("select") && !self.plan.is_cluster;
        for database in if has_databases { &DATABASES[..] } else { &DATABASES[..1] } {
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

    fn trial(&mut self, steps: &[Step]) -> Result<Vec<Difference>, Error> {
        self.session.reset()?;
        let exchanges = self.session.run(steps, 0)?;
        Ok(self.compare(steps, &exchanges))
    }

    fn compare(&self, steps: &[Step], exchanges: &[Exchange]) -> Vec<Difference> {
        let strays = |exchange: &Exchange| exchange.replies.iter().any(cluster::is_stray_redirect);
        let end = exchanges.iter().position(strays).filter(|_| self.plan.is_cluster);
        let exchanges = &exchanges[..end.unwrap_or(exchanges.len())];
        differences(steps, exchanges, self.session.elapsed(), self.diff.errors)
    }
}
