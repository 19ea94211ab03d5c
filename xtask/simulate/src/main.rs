//! `cargo xtask simulate`: the client under mishaps, seed after seed.

use std::io::{self, Write};
use std::num::NonZero;
use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use clap::Parser;
use resp_fuzz::simulation::{Failure, Simulation, Summary};

/// With the system's, a tenth of a run goes to allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How many seeds a thread takes at a time.
const BATCH: u64 = 25;

/// Checks the client in simulated deployments. The last line is a digest of all that happened.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask simulate")]
struct Args {
    /// The first run's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to run
    #[arg(long, default_value = "1000")]
    runs: NonZero<u64>,
    /// How many threads share them [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
    /// Show all bytes on all links in a failure's timeline
    #[arg(long)]
    trace: bool,
}

#[derive(Default)]
struct Progress {
    /// How many seeds have been given to threads.
    taken: u64,
    summary: Summary,
    failures: Vec<Failure>,
}

fn main() -> ExitCode {
    let (args, start) = (Args::parse(), Instant::now());
    let jobs = args.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let progress = Mutex::default();
    thread::scope(|scope| (0..jobs).for_each(|_| _ = scope.spawn(|| work(&args, &progress))));
    let Progress { summary, failures, .. } = progress.into_inner().expect("no thread has panicked");

    // Batches are taken in order and all end, so this is the same with any number of threads.
    if let Some(failure) = failures.iter().min_by_key(|it| it.seed().wrapping_sub(args.seed)) {
        let again = format!("Again: cargo xtask simulate --runs 1 --seed {}", failure.seed());
        // A long trace is often piped to a program that reads only its start.
        let _ = writeln!(io::stdout(), "{failure}\n\n{again}");
        return ExitCode::FAILURE;
    }
    let Summary { runs, calls, mishaps, simulated, digest, .. } = summary;
    let rate = runs as f64 / start.elapsed().as_secs_f64() / jobs as f64;
    println!(
        "{runs} runs are clean, with {mishaps} mishaps, at {rate:.0} runs a second and thread"
    );
    println!(
        "a run has {} calls in {} simulated seconds",
        calls / runs,
        simulated.as_secs() / runs
    );
    println!("{digest:016x}");
    ExitCode::SUCCESS
}

fn work(args: &Args, progress: &Mutex<Progress>) {
    let lock = || progress.lock().expect("no thread has panicked");
    loop {
        let simulation = {
            let mut progress = lock();
            let runs = BATCH.min(args.runs.get() - progress.taken);
            if runs == 0 || !progress.failures.is_empty() {
                return;
            }
            let seed = args.seed.wrapping_add(progress.taken);
            progress.taken += runs;
            Simulation::new().seed(seed).runs(runs)
        };
        match if args.trace { simulation.trace() } else { simulation }.check_client() {
            Ok(summary) => lock().summary += summary,
            Err(failure) => lock().failures.push(failure),
        }
    }
}
