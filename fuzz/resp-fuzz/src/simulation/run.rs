//! Playing one plan, and shrinking one that fails.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::sync::{Arc, Once};
use std::thread;
use std::time::Duration;

use futures_util::future::{Either, join_all, pending, select};

use super::check::KINDS_OF_WORK;
use super::outcome::{Failure, Summary, Violation};
use super::plan::Plan;
use super::trace::Trace;
use super::world::{Stage, World};

/// A scenario that takes longer on the simulated clock counts as hanging.
const LONGEST_RUN: Duration = Duration::from_secs(3600);
/// As much as a main thread has.
const STACK_SIZE: usize = 8 << 20;

thread_local! {
    /// What has panicked in the current run. It is `None` on threads that run no simulation.
    static PANICS: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

pub(super) struct Run {
    pub(super) violation: Option<Violation>,
    pub(super) summary: Summary,
    timeline: Vec<(Duration, String)>,
}

/// Runs `search` on a thread whose panics are collected and not printed. tokio would otherwise
/// swallow those of tasks, and shrinking would print one many times.
pub(super) fn on_own_thread<T: Send>(search: impl FnOnce() -> T + Send) -> T {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let keep = |all: &RefCell<Option<Vec<_>>>| {
                all.borrow_mut().as_mut().map(|all| all.push(panic.to_string()))
            };
            PANICS.try_with(keep).ok().flatten().unwrap_or_else(|| earlier(panic));
        }));
    });
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("simulation".into()).stack_size(STACK_SIZE);
        let thread = builder.spawn_scoped(scope, search).expect("the system starts a thread");
        thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}

pub(super) fn once(
    plan: &Plan,
    scenario: &impl AsyncFn(World) -> Result<(), Violation>,
    is_traced: bool,
) -> Run {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_time().start_paused(true).build().expect("it needs no I/O");
    let _context = runtime.enter();
    let trace = Arc::new(Trace::new(is_traced));
    let play = async {
        let world = World::start(plan.clone(), Arc::clone(&trace));
        let world = world.map_err(|cause| Violation::new("the deployment did not start", cause))?;
        let scenario = tokio::time::timeout(LONGEST_RUN, scenario(world.clone()));
        let (Either::Left((outcome, _)) | Either::Right((outcome, _))) =
            select(pin!(play_mishaps(&world.0)), pin!(scenario)).await;
        outcome.map_err(|_| {
            Violation::new("the scenario hangs", "it has not ended in a simulated hour")
        })?
    };
    PANICS.set(Some(Vec::new()));
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| runtime.block_on(play)));
    let panic = PANICS.take().into_iter().flatten().next();
    let violation = match (panic, outcome) {
        (Some(message), _) => Some(Violation::new("a panic", message)),
        (None, Err(_)) => Some(Violation::new("a panic", "another panic hook has its message")),
        (None, Ok(outcome)) => outcome.err(),
    };
    let (summary, timeline) = trace.finish();
    Run { violation, summary, timeline }
}

/// Never ends, so its output can be any.
async fn play_mishaps<T>(stage: &Stage) -> T {
    join_all(stage.plan.mishaps.iter().map(|mishap| mishap.play(stage))).await;
    stage.stuck_slots.take().into_iter().for_each(|slot| slot.repair(stage));
    stage.is_calm.send_replace(true);
    pending().await
}

/// Leaves out each mishap and each kind of work without which the same rule is still broken.
pub(super) fn shrink(
    mut plan: Plan,
    violation: Violation,
    scenario: &impl AsyncFn(World) -> Result<(), Violation>,
    is_traced: bool,
) -> Failure {
    let still_fails = |plan: &Plan| {
        once(plan, scenario, false).violation.is_some_and(|it| it.rule == violation.rule)
    };
    while let Some(smaller) = smaller_plans(&plan).into_iter().find(still_fails) {
        plan = smaller;
    }
    let Run { violation: last, timeline, .. } = once(&plan, scenario, is_traced);
    let violation = last.unwrap_or_else(|| {
        let advice = "The seed does not repeat: the scenario depends on something outside of it.";
        Violation::new(violation.rule, format_args!("{}\n{advice}", violation.detail))
    });
    Failure { seed: plan.seed, violation, setup: plan.to_string(), timeline }
}

fn smaller_plans(plan: &Plan) -> Vec<Plan> {
    let changed = |change: &dyn Fn(&mut Plan)| {
        let mut plan = plan.clone();
        change(&mut plan);
        plan
    };
    let calmer = (0..plan.mishaps.len()).map(|at| changed(&|plan| _ = plan.mishaps.remove(at)));
    let busy = (0..KINDS_OF_WORK).map(|kind| 1 << kind).filter(|bit| plan.idle_work & bit == 0);
    calmer.chain(busy.map(|bit| changed(&|plan| plan.idle_work |= bit))).collect()
}
