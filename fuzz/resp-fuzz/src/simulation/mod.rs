//! Runs async code with a real [`Client`] against a whole deployment that keeps going wrong.
//!
//! All of it is on one thread, with links in memory and tokio's paused clock, so a simulated minute
//! takes milliseconds and a seed repeats its run exactly. The seed chooses the topology, the
//! client's settings and the mishaps. A failure comes with the fewest mishaps that still cause it.
//!
//! ```
//! use resp_fuzz::simulation::Simulation;
//!
//! let outcome = Simulation::new().runs(500).run(async |redis, _world| {
//!     // Wrong: the first INCR may have run although its reply was lost.
//!     let count = loop {
//!         if let Ok(count) = redis.incr("orders").await {
//!             break count;
//!         }
//!     };
//!     assert_eq!(count, 1);
//!     Ok(())
//! });
//! println!("{}", outcome.unwrap_err());
//! ```

mod check;
mod link;
mod mishap;
mod network;
mod outcome;
mod plan;
mod run;
mod trace;
mod world;

use std::error::Error;
use std::time::Duration;

use resp_client::Client;

use self::outcome::Violation;
pub use self::outcome::{Failure, Summary};
use self::plan::Plan;
pub use self::plan::Topology;
pub use self::world::World;

/// A search through many seeds.
#[derive(Clone, Debug)]
#[must_use]
pub struct Simulation {
    seed: u64,
    runs: u64,
    topology: Option<Topology>,
    loses_writes: bool,
    is_traced: bool,
}

impl Default for Simulation {
    fn default() -> Self {
        Self { seed: 0, runs: 1000, topology: None, loses_writes: false, is_traced: false }
    }
}

impl Simulation {
    /// 1,000 runs from seed 0, on every topology.
    pub fn new() -> Self {
        Self::default()
    }

    /// The first run's seed. Each further run takes the next number.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// How many seeds are tried.
    pub fn runs(mut self, runs: u64) -> Self {
        self.runs = runs;
        self
    }

    /// Keeps to one topology, such as the one that the code runs on in production.
    pub fn topology(mut self, topology: Topology) -> Self {
        self.topology = Some(topology);
        self
    }

    /// Adds the mishaps whose point is to lose acknowledged writes: a restart without data,
    /// replication that lags, and a primary that is cut off from the other nodes.
    pub fn lose_writes(mut self) -> Self {
        self.loses_writes = true;
        self
    }

    /// Puts every connection, and all bytes that pass over it, into a failure's timeline.
    pub fn trace(mut self) -> Self {
        self.is_traced = true;
        self
    }

    /// Runs `scenario` for each seed: once in peace, to learn how long it takes, and once with
    /// mishaps all through that time.
    ///
    /// For a seed to repeat, `scenario` must take its time from `tokio::time` and its randomness
    /// from [`World::seed`], and use no other thread and no socket. Any test may call this, also an
    /// async one, since the runs have a thread of their own.
    ///
    /// # Errors
    ///
    /// The first seed for which `scenario` returns an error, anything panics, or a simulated hour
    /// passes.
    pub fn run(
        &self,
        scenario: impl AsyncFn(Client, World) -> Result<(), Box<dyn Error>> + Sync,
    ) -> Result<Summary, Failure> {
        let play = async |world: World| {
            let failed = |cause: &dyn Error| Violation::new("the scenario failed", cause);
            let redis = world.builder().connect_lazily().map_err(|cause| failed(&cause))?;
            scenario(redis, world).await.map_err(|cause| failed(&*cause))
        };
        self.search(&play, |seed| {
            let plan = Plan::new(seed, self.topology);
            let peace = run::once(&plan, &play, false);
            match peace.violation {
                None => plan.with_mishaps(peace.summary.simulated, self.loses_writes),
                Some(_) => plan,
            }
        })
    }

    /// Checks resp-client itself: a minute of all that it offers for each seed, with every kind of
    /// mishap, is judged against what the nodes really executed.
    ///
    /// # Errors
    ///
    /// The first seed for which the client breaks one of its promises.
    pub fn check_client(&self) -> Result<Summary, Failure> {
        self.search(&check::run, |seed| {
            let plan = Plan::new(seed, self.topology).with_other_settings();
            plan.with_mishaps(check::TROUBLED_TIME, true)
        })
    }

    fn search(
        &self,
        scenario: &(impl AsyncFn(World) -> Result<(), Violation> + Sync),
        plan_of: impl Fn(u64) -> Plan + Sync,
    ) -> Result<Summary, Failure> {
        run::on_own_thread(|| {
            let mut summary = Summary::default();
            for seed in (0..self.runs).map(|run| self.seed.wrapping_add(run)) {
                let plan = plan_of(seed);
                let run = run::once(&plan, scenario, false);
                if let Some(violation) = run.violation {
                    return Err(run::shrink(plan, violation, scenario, self.is_traced));
                }
                summary += run.summary;
            }
            Ok(summary)
        })
    }
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// One of `choices`, of which there is at least one.
fn pick<T: Copy>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
