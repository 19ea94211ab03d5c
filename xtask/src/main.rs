//! The workspace's tests, checks and benchmarks. Run `cargo xtask --help`.

mod api;
mod bench;
mod ci;
mod conformance;
mod fuzz;
mod interop;
mod languages;
mod package;
mod servers;
mod shell;
mod test;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// The workspace's tests, checks and benchmarks
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run all tests, after installing the real servers that they need
    Test,
    /// Run what CI runs: format, lints, docs, the API listings, each feature alone, the tests and the packages
    Ci,
    /// Rewrite the listings of the public APIs
    Api,
    /// Compare speed and memory with the peers
    Bench(bench::Args),
    /// Run Valkey's Tcl tests against our server
    Conformance(conformance::Args),
    /// Run other clients, job queues and a cache backend against our server
    Interop(interop::Args),
    /// Build the server's wheel and its npm package
    Package(package::Args),
    /// Take the replies in the server's transcripts anew from real Redis
    Record {
        /// Transcripts, by path or by name [default: all]
        files: Vec<std::path::PathBuf>,
    },
    /// Run the fuzz targets under libFuzzer
    Fuzz(fuzz::Args),
    /// Check the client in simulated deployments, seed after seed
    #[command(disable_help_flag = true)]
    Simulate {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<String>,
    },
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Test => test::run(),
        Task::Ci => ci::run(),
        Task::Api => api::write(),
        Task::Bench(args) => bench::run(&args),
        Task::Conformance(args) => conformance::run(&args),
        Task::Interop(args) => interop::run(&args),
        Task::Package(args) => package::run(&args),
        Task::Record { files } => test::record(&files),
        Task::Fuzz(args) => fuzz::run(&args),
        Task::Simulate { args } => return simulate(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Adds no line of its own, so that the digest or the failing seed comes last.
fn simulate(args: &[String]) -> ExitCode {
    let status = shell::cargo("run --package simulate --profile simulate --").args(args).status();
    match status.inspect_err(|error| eprintln!("error: cannot run cargo: {error}")) {
        Ok(status) if status.success() => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}
