//! The scenario that checks resp-client itself.
//!
//! Several tasks make calls of every kind, while others hold subscriptions, follow a stream, scan,
//! and wait in a blocking command. Every write has a token of its own, and the [`Ledger`] has what
//! the nodes did with each, so the client's word is never taken for anything.

mod calls;
mod ledger;
mod patterns;
mod reads;
mod streams;
mod subscriptions;
mod writes;

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::time::Duration;

use fastrand::Rng;
use futures_util::TryStreamExt;
use futures_util::future::{FutureExt, LocalBoxFuture, select};
use futures_util::stream::FuturesUnordered;
use resp_client::Client;
use resp_server_mini::Server;
use tokio::runtime::Handle;
use tokio::time::{sleep, sleep_until, timeout_at};

use self::calls::Call;
use self::ledger::Ledger;
use super::mishap::{self, Kind};
use super::outcome::Violation;
use super::world::{Stage, World};
use super::{millis, pick};

/// Mishaps begin within this time.
pub(super) const TROUBLED_TIME: Duration = Duration::from_secs(15);
/// How many bits of a plan's `idle_work` mean something.
pub(super) const KINDS_OF_WORK: u32 = calls::KINDS + 9;

/// Every mishap has ended by then.
const CALM: Duration = TROUBLED_TIME.saturating_add(mishap::LONGEST);
/// When new work stops being made.
const END: Duration = Duration::from_secs(65);
/// What was made by the end must have arrived this much later.
const GRACE: Duration = Duration::from_secs(1);
const CALLERS: u64 = 6;
/// Tasks wake together on a beat. Their calls then meet on the links, and share the nodes' turns.
const BEAT_MILLIS: u64 = 1000;
/// Few hash tags, so that a slot that moves has keys in use.
const TAGS: [&str; 4] = ["{a}", "{b}", "{c}", "{d}"];

type Verdict<T = ()> = Result<T, Violation>;

struct Check<'a> {
    stage: &'a Stage,
    redis: Client,
    ledger: Ledger,
    tokens: Cell<usize>,
    /// The calls that are yet to be judged, since a command can reach its node after its call ends.
    calls: RefCell<Vec<Call>>,
}

pub(super) async fn run(world: World) -> Verdict {
    let stage = &*world.0;
    let redis = world.builder().connect_lazily();
    let redis = redis.map_err(|cause| Violation::new("the settings were refused", cause))?;
    let (tokens, calls) = Default::default();
    let check = Check { stage, redis, ledger: Ledger::keep(stage), tokens, calls };

    let mut work = FuturesUnordered::from_iter(
        (0..CALLERS).map(|number| check.make_calls(number).boxed_local()),
    );
    let ongoing: [LocalBoxFuture<'_, Verdict>; 9] = [
        check.hear_channel().boxed_local(),
        check.hear_shard_channel().boxed_local(),
        check.hear_keyspace().boxed_local(),
        check.follow().boxed_local(),
        check.consume().boxed_local(),
        check.wait_for_ever().boxed_local(),
        check.scan().boxed_local(),
        check.read_foreign_writes().boxed_local(),
        check.use_a_pattern().boxed_local(),
    ];
    let kinds = (calls::KINDS..).zip(ongoing);
    work.extend(kinds.filter(|(kind, _)| check.does(*kind)).map(|(_, work)| work));
    work.try_collect::<()>().await?;

    check.calls.take().iter().try_for_each(|call| call.judge(&check))?;
    check.close().await
}

impl Check<'_> {
    fn now(&self) -> Duration {
        self.stage.trace.now()
    }

    fn does(&self, kind_of_work: u32) -> bool {
        self.stage.plan.idle_work & (1 << kind_of_work) == 0
    }

    fn random(&self, purpose: u64) -> Rng {
        Rng::with_seed(self.stage.plan.seed ^ (purpose + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    /// From then on everything must work. The slowest recovery is that of a blocking command on a
    /// silent link, which takes three heartbeats.
    fn recovered_at(&self) -> Duration {
        CALM + 3 * self.stage.plan.client.heartbeat + millis(5000)
    }

    fn meets(&self, is_meant: impl Fn(Kind) -> bool) -> bool {
        self.stage.plan.mishaps.iter().any(|mishap| is_meant(mishap.kind))
    }

    /// Sleeps for up to so many beats, or for longer while nothing goes wrong.
    async fn rest(&self, random: &mut Rng, beats: u64) {
        let now = self.now();
        let is_troubled = self
            .stage
            .plan
            .periods
            .iter()
            .any(|it| it.start <= now + GRACE && now < it.end + GRACE);
        let beats = random.u64(1..=if is_troubled { beats } else { 20 * beats });
        let end = millis((now.as_millis() as u64 / BEAT_MILLIS + beats) * BEAT_MILLIS);
        // Everything is tried once more when it must work.
        let last_tries = [self.recovered_at() + millis(BEAT_MILLIS), END];
        self.pause(random, last_tries.into_iter().filter(|it| *it > now).fold(end, Duration::min))
            .await;
    }

    /// Sleeps until `end`, but wakes just ahead of a mishap so as to be in its way.
    async fn pause(&self, random: &mut Rng, end: Duration) {
        let (now, latency) = (self.now(), self.stage.plan.latency.as_millis() as u64);
        let ahead = millis(random.u64(..=3 * latency));
        let moments = self.stage.plan.periods.iter().map(|it| it.start.saturating_sub(ahead));
        let wake_at = moments.filter(|moment| *moment > now).fold(end, Duration::min);
        sleep_until(self.stage.trace.start + wake_at).await;
    }

    /// Gives up on `work` when all that was made by the end must have arrived.
    async fn before_the_last<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        timeout_at(self.stage.trace.start + END + GRACE, work).await.ok()
    }

    /// Runs a command on the primary of `key` with no client, as another program would. Gives
    /// `None` if that node is down or refuses.
    fn run_on_primary(&self, key: &str, command: &[&str]) -> Option<resp_client::Value> {
        self.reachable_primary(key)?.run(command).ok()
    }

    fn reachable_primary(&self, key: &str) -> Option<Server> {
        let primary = self.stage.nodes.primary_of(key);
        (!self.stage.down.borrow().contains(&self.stage.number_of(&primary))).then_some(primary)
    }

    fn key(random: &mut Rng, name: &str) -> String {
        format!("{}{name}", pick(random, &TAGS))
    }

    async fn close(self) -> Verdict {
        select(pin!(self.redis.close()), pin!(sleep(END))).await;
        sleep(millis(1)).await;
        let links = self.stage.network.links_held_by_clients();
        // The deployment is one task.
        let tasks = Handle::current().metrics().num_alive_tasks() - 1;
        ensure(links + tasks == 0, "something is left after close", || {
            format!("{links} links are open, and {tasks} tasks run")
        })
    }
}

fn ensure(holds: bool, rule: &'static str, detail: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(Violation::new(rule, detail())) }
}
