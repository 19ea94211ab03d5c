//! `cargo xtask conformance`: Valkey's own tests, as a judge of our server.

mod outcome;
mod units;

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use real_servers::{Process, free_port, target_dir};
use tempfile::TempDir;

use self::outcome::Outcome;
use self::units::{UNITS, Unit};
use crate::servers::{Choice, Subject};
use crate::shell::{Run, command};

/// Leaves out the tests that need `DEBUG` or a snapshot, and the slow ones.
const TAGS: &str = "-needs:debug -needs:save -slow";
/// These name a primary that the suite has not started. A real server would dial it, whoever
/// listens there, and ours refuses.
const DIALING_OUT: [&str; 2] =
    ["MULTI / EXEC with REPLICAOF", "exec with read commands and stale replica state change"];
/// The suite's own listener takes the first free one of this many ports below `--baseport`.
const SUITE_PORTS: u16 = 32;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A checkout of Valkey 8.0.1, which is only read
    checkout: PathBuf,
    /// The units to run, such as type/hash [default: all]
    #[arg(value_parser = Unit::named)]
    units: Vec<Unit>,
    #[command(flatten)]
    server: Choice,
    /// Run only the test of this name, or those that match a regular expression after a `/`
    #[arg(long, value_name = "TEST")]
    only: Vec<String>,
    /// Leave out a test, named as for --only
    #[arg(long, value_name = "TEST")]
    skip: Vec<String>,
    /// End a unit when one test has taken this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    test_timeout: u64,
    /// End a unit when it has taken this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    unit_timeout: u64,
}

/// Prints the table and the failures. Fails if a unit passes fewer tests than on real servers,
/// beyond those that are excused.
pub fn run(args: &Args) -> Result<()> {
    let suite = Suite::prepare(args)?;
    let units = if args.units.is_empty() { &UNITS[..] } else { &args.units };

    println!("{:<22}{:>8}{:>8}{:>14}", suite.subject.name, "passed", "failed", "real servers");
    let mut results = Vec::new();
    for unit in units {
        let outcome = suite.run(unit)?;
        print_row(unit.name, outcome.passed, outcome.failed.len(), unit.real_passes);
        results.push((unit, outcome));
    }
    print_row(
        "total",
        results.iter().map(|(_, outcome)| outcome.passed).sum(),
        results.iter().map(|(_, outcome)| outcome.failed.len()).sum(),
        units.iter().map(|unit| unit.real_passes).sum(),
    );

    println!();
    for (Unit { name, .. }, outcome) in &results {
        outcome.failed.iter().for_each(|test| println!("failed   {name}: {test}"));
        outcome.interruptions.iter().for_each(|cause| println!("cut off  {name}: {cause}"));
    }
    println!("logs: {}", suite.logs.display());

    if args.only.is_empty() && args.skip.is_empty() {
        let short = results
            .iter()
            .filter(|(unit, outcome)| outcome.passed + unit.excused < unit.real_passes);
        let short: Vec<_> = short.map(|(unit, _)| unit.name).collect();
        ensure!(short.is_empty(), "real servers pass more tests in {}", short.join(", "));
    } else {
        ensure!(
            results.iter().all(|(_, outcome)| outcome.is_clean()),
            "a chosen test did not pass"
        );
        ensure!(results.iter().any(|(_, outcome)| outcome.passed > 0), "no test was chosen");
    }
    Ok(())
}

/// Lets the suite in `copy` start `program` as its own server.
fn stand_in_for_valkey(copy: &Path, program: &Path) -> Result<()> {
    // The suite waits for these words of Valkey's log.
    let script = "#!/bin/sh\necho \" PID: $$ Server initialized\"\nexec \"$0-real\" \"$@\"\n";
    fs::create_dir(copy.join("src"))?;
    fs::write(copy.join("src/valkey-server"), script)?;
    command("chmod", "+x src/valkey-server").current_dir(copy).read()?;
    command("ln", "-s").arg(program).arg("src/valkey-server-real").current_dir(copy).read()?;

    // The first would write outside the copy, and Redis lacks the others.
    let unwanted = ["pidfile", "enable-debug-assert", "hide-user-data-from-log"];
    let path = copy.join("tests/assets/default.conf");
    let settings = fs::read_to_string(&path)?;
    let kept = settings
        .split_inclusive('\n')
        .filter(|line| !unwanted.iter().any(|it| line.starts_with(it)));
    Ok(fs::write(path, String::from_iter(kept))?)
}

fn print_row(name: &str, passed: usize, failed: usize, real_passes: usize) {
    println!("{name:<22}{passed:>8}{failed:>8}{real_passes:>14}");
}

struct Suite<'a> {
    args: &'a Args,
    subject: Subject,
    /// The suite writes in its own folder, so each run has a copy.
    copy: TempDir,
    logs: PathBuf,
}

impl<'a> Suite<'a> {
    fn prepare(args: &'a Args) -> Result<Self> {
        let tests = path::absolute(args.checkout.join("tests"))?;
        ensure!(
            tests.join("support/valkey.tcl").is_file(),
            "{} is not a checkout of Valkey: it has no tests/support/valkey.tcl",
            args.checkout.display()
        );
        let copy = TempDir::with_prefix("conformance-")?;
        command("cp", "-R").arg(tests).arg(copy.path()).read()?;

        let subject = args.server.prepare()?;
        stand_in_for_valkey(copy.path(), &subject.program)?;
        let logs = target_dir().join("conformance").join(subject.name);
        fs::create_dir_all(&logs)?;
        Ok(Self { args, subject, copy, logs })
    }

    /// Runs one unit against a fresh server.
    fn run(&self, unit: &Unit) -> Result<Outcome> {
        let log_path = self.logs.join(unit.name.replace('/', "-")).with_extension("log");
        let options =
            if unit.needs_valkey && self.subject.is_ours() { "--compat valkey-9.1" } else { "" };
        let mut server =
            (!unit.starts_servers).then(|| self.subject.start_with(options)).transpose()?;
        let port = server.as_ref().map(|server| server.addr().port());
        let mut tests = self.spawn(unit, port, File::create(&log_path)?)?;

        let limit = Duration::from_secs(self.args.unit_timeout);
        let finished = tests.wait_for(limit).is_some();

        let mut outcome = Outcome::from_log(&String::from_utf8_lossy(&fs::read(&log_path)?));
        if !finished {
            outcome.interruptions.push(format!("not done after {limit:?}"));
        }
        if let Some(server) = &mut server {
            outcome
                .interruptions
                .extend(server.exit_status().map(|it| format!("the server ended ({it})")));
            fs::write(log_path.with_extension("server.log"), server.log()?)?;
        }
        Ok(outcome)
    }

    fn spawn(&self, unit: &Unit, port: Option<u16>, log: File) -> Result<Process> {
        let mut tclsh = command("tclsh", "tests/test_helper.tcl --durable --clients 1");
        tclsh
            .args(port.iter().flat_map(|port| {
                ["--host".into(), "127.0.0.1".into(), "--port".into(), port.to_string()]
            }))
            .args(["--tags", TAGS])
            .args(["--single", &format!("unit/{}", unit.name)])
            .args(["--baseport", &(free_port() + SUITE_PORTS).to_string()])
            .args(["--timeout", &self.args.test_timeout.to_string()])
            .args(self.args.only.iter().flat_map(|test| ["--only", test]))
            .args(self.args.skip.iter().flat_map(|test| ["--skiptest", test]))
            .args(DIALING_OUT.iter().flat_map(|test| ["--skiptest", test]))
            .current_dir(&self.copy)
            .env_remove("TERM") // or it colours its output
            .stdout(log.try_clone()?)
            .stderr(log);
        Process::spawn(&mut tclsh).context("cannot run tclsh, which is in Debian's package tcl")
    }
}
