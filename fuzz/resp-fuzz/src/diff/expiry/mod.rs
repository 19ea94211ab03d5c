//! Tests that deadlines are met on time. The clock is the reference here, so both servers are held
//! to it, each by itself.

mod cases;
mod round;

use std::collections::HashMap;
use std::mem::discriminant;
use std::thread;

use fastrand::Rng;

use self::cases::{Case, Kind, Script};
use self::round::Outcome;
use super::Diff;
use super::prepare::Plan;
use crate::cause::Cause;
use crate::{Error, Finding, Report, Target};

/// The shortest span, in milliseconds. Each round that is too slow to observe doubles it.
const FIRST_SPAN: u64 = 400;

/// Enough for spans of half a minute.
const MOST_ROUNDS: u32 = 7;

type Results = Vec<(&'static Case, Script, Outcome)>;

pub(super) fn run(diff: &Diff) -> Result<Report, Error> {
    let plan = Plan::new(diff)?;
    let mut report = Report::new(&diff.accepted);
    let mut cases = Vec::new();
    for case in cases::ALL {
        let Script { setup, probe, .. } = case.script(0, FIRST_SPAN);
        let syntaxes = Vec::from_iter(setup.iter().chain([&probe]).map(|it| plan.usable.find(it)));
        let name = case.subject.split(' ').next().unwrap_or_default();
        let is_chosen = plan.chosen.iter().any(|syntax| syntax.answers_to(name));
        if is_chosen && syntaxes.iter().all(Option::is_some) {
            cases.push(case);
        } else if plan.left_out.iter().any(|lacking| lacking == name) {
            report.left_out.push(case.subject.into());
        }
    }
    let least = FIRST_SPAN.max(diff.tolerance.as_millis().min(u32::MAX.into()) as u64 * 4);
    let span = least + Rng::with_seed(diff.seed).u64(..FIRST_SPAN);
    let results = thread::scope(|scope| {
        let cases = &cases;
        let watch = |target| scope.spawn(move || watch(diff, target, cases.clone(), span));
        let threads = plan.targets.each_ref().map(watch);
        threads.map(|thread| thread.join().unwrap_or_else(|it| std::panic::resume_unwind(it)))
    });
    for (server, results) in ["first", "second"].into_iter().zip(results) {
        for (case, script, outcome) in results? {
            record(&mut report, server, case, &script, &outcome);
        }
    }
    if report.sent == 0 {
        let reason = "no command is left that sets a deadline and that both servers know".into();
        return Err(Error::Options { reason });
    }
    report.findings.truncate(diff.max_findings);
    Ok(report)
}

/// Runs rounds until each case has an outcome. A miss must show twice, since a step of the
/// server's wall clock would look like one.
fn watch(
    diff: &Diff,
    target: &Target,
    mut cases: Vec<&'static Case>,
    mut span: u64,
) -> Result<Results, Error> {
    let (mut results, mut misses) = (Results::new(), HashMap::new());
    for _ in 0..MOST_ROUNDS {
        let outcomes = round::run(diff, target, &cases, span)?;
        if outcomes.iter().any(|(_, outcome)| matches!(outcome, Outcome::Unobserved)) {
            span *= 2;
        }
        for (case, (script, outcome)) in std::mem::take(&mut cases).into_iter().zip(outcomes) {
            let is_settled = match outcome {
                Outcome::OnTime | Outcome::Refused => true,
                Outcome::Unobserved => false,
                Outcome::Early(_) | Outcome::Late(_) => {
                    let miss = discriminant(&outcome);
                    misses.insert(case.subject, miss) == Some(miss)
                }
            };
            if is_settled {
                results.push((case, script, outcome));
            } else {
                cases.push(case);
            }
        }
        if cases.is_empty() {
            return Ok(results);
        }
    }
    Err(target.unusable(format!("it is too slow to observe the deadline of {}", cases[0].subject)))
}

fn record(report: &mut Report, server: &str, case: &Case, script: &Script, outcome: &Outcome) {
    let (what, gone, present) = match case.kind {
        Kind::Key => ("keys expire", "gone", "still there"),
        Kind::Field => ("hash fields expire", "gone", "still there"),
        Kind::Wait => ("blocking commands time out", "over", "still waiting"),
    };
    let (when, seen) = match outcome {
        Outcome::Early(age) => ("early", format!("{gone} within {} ms", age.as_millis())),
        Outcome::Late(age) => ("late", format!("{present} after {} ms", age.as_millis())),
        Outcome::OnTime => return report.sent += 1,
        Outcome::Refused | Outcome::Unobserved => {
            if !report.left_out.iter().any(|subject| subject == case.subject) {
                report.left_out.push(case.subject.into());
            }
            return;
        }
    };
    report.sent += 1;
    let title = format!("{what} {when} on the {server} server");
    let commands = script.setup.iter().chain([&script.probe]);
    let mut evidence: String = commands.map(|command| format!("> {command}\n")).collect();
    evidence += &format!("# due after {} ms, but {seen}\n", script.span);
    let cause = Cause { subject: case.subject.into(), symptom: title.clone(), is_shared: true };
    report.record(&cause, Finding::new(title, evidence, None));
}
