//! The program that stands in for redis-server. Not part of the public API.

mod daemon;
mod log;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{self, ExitCode};
use std::time::Duration;
use std::{env, fs, thread};

use self::log::Log;
use crate::config::{Config, Guard};
use crate::{Deployment, Server};

const NAME: &str = env!("CARGO_PKG_NAME");
/// Tools that start Redis wait for these words.
const READY: &str = "Ready to accept connections";
const CONTROL: &str = "Control: ";
/// A little more than the largest file of settings.
const MAX_INPUT: u64 = 5 << 20;
const HELP: &str = "\
A Redis server for integration tests.

Usage: resp-server-mini [FILE] [--DIRECTIVE VALUE...]...

FILE is a redis.conf, or - for the standard input. Any of its directives can follow as an
option, and wins over the file. The commonest:

      --port PORT          6379 by default. 0 takes a free one. Further nodes count up
      --bind ADDRESS...    127.0.0.1 by default
      --compat VERSION     6.2, 7.2, 7.4, 8.8 or valkey-9.1. 8.8 by default
      --seed NUMBER        Makes every random choice the same in each run
      --requirepass TEXT   The password
      --aclfile FILE       The users and their rights. See also --user
      --maxmemory SIZE     Such as 300mb. See also --maxmemory-policy
      --dir FOLDER         Where dump.rdb is loaded from and saved to
      --appendonly yes     Keeps every write in an append-only file, in --dir
      --cluster N          Starts a Redis Cluster of N primaries
      --sentinels N        Starts N sentinels, which call the primary mymaster
      --replicas N         Gives each primary N replicas
      --enable-control-command yes
                           Lets clients move the clock, inject faults and fail over, with MINI
      --daemonize yes      Returns once it listens. See also --pidfile and --logfile
  -h, --help               Prints this
  -v, --version            Prints the version

The first line of output is the URL for clients. SIGINT and SIGTERM stop every node, and
SHUTDOWN stops one.
";

/// Runs the program, with the arguments of the process.
pub fn main() -> ExitCode {
    let args = Vec::from_iter(env::args_os().skip(1));
    let is_asked = |flags: &[&str]| args.iter().any(|sent| flags.iter().any(|flag| sent == flag));
    let mut log = Log::default();
    let outcome = if is_asked(&["-h", "--help"]) {
        write!(io::stdout(), "{HELP}").map(|()| ExitCode::SUCCESS)
    } else if is_asked(&["-v", "-V", "--version"]) {
        writeln!(io::stdout(), "{NAME} {}", env!("CARGO_PKG_VERSION")).map(|()| ExitCode::SUCCESS)
    } else {
        serve(args, &mut log)
    };
    outcome.inspect_err(|error| log.complain("error", error)).unwrap_or(ExitCode::FAILURE)
}

fn serve(args: Vec<OsString>, log: &mut Log) -> io::Result<ExitCode> {
    // It is kept, since a daemon needs it a second time.
    let mut input = Vec::new();
    if args.first().is_some_and(|first| first == "-") {
        io::stdin().take(MAX_INPUT).read_to_end(&mut input)?;
    }
    let builder = Server::builder().port(6379).load(|loader, config| {
        (loader.is_for_program, config.snapshots.dir) = (true, Some(".".into()));
        loader.arguments(config, args, &input[..])
    });
    let config = builder.config.clone();
    if config.process.is_daemon && !daemon::is_this_process() {
        let has_control = config.control_command != Guard::Nobody;
        return daemon::start(&input, if has_control { CONTROL } else { READY });
    }
    if let Some(path) = &config.process.log_file {
        *log = Log::to_file(&config.path_in_dir(path))?;
    }
    config.process.parent.into_iter().for_each(end_with_parent);
    builder.warnings().for_each(|warning| log.complain("warning", warning));
    // The usual limit of 1,024 open files is far below `maxclients`.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        log.complain("warning", format_args!("cannot raise the limit on open files: {error}"));
    }
    let deployment = builder.start()?.deployment().clone();
    deployment.warnings().iter().for_each(|warning| log.complain("warning", warning));
    with_pid_file(&config, log, || until_stopped(&deployment, log, || announce(&deployment, log)))?;
    log.note("Stopped");
    Ok(ExitCode::SUCCESS)
}

fn announce(deployment: &Deployment, log: &Log) {
    let control = deployment.control_addr().map(|address| format!("{CONTROL}redis://{address}\n"));
    let lines = format!("{}\n{READY}\n{}", deployment.url(), control.unwrap_or_default());
    lines.lines().for_each(|line| log.note(line));
    // Serving goes on if nobody reads them.
    let _ = io::stdout().write_all(lines.as_bytes());
}

/// As in Redis, the server runs even if the file cannot be written.
fn with_pid_file<R>(config: &Config, log: &Log, work: impl FnOnce() -> R) -> R {
    let write = |path: &Path| {
        let complain = |error: &io::Error| {
            log.complain("warning", format_args!("pidfile: {}: {error}", path.display()));
        };
        fs::write(path, format!("{}\n", process::id())).inspect_err(complain).is_ok()
    };
    let path = config.process.pid_file.as_ref().map(|path| config.path_in_dir(path));
    let written = path.filter(|path| write(path));
    let result = work();
    written.into_iter().for_each(|path| _ = fs::remove_file(path));
    result
}

/// Ends the process once `parent` has gone, however that came about. The end of the standard input
/// shows it on any system. On Unix a fork of the parent can hold that open, so it is not enough.
fn end_with_parent(parent: usize) {
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(0)
    });
    thread::spawn(move || {
        while !is_orphan(parent) {
            thread::sleep(Duration::from_millis(50));
        }
        process::exit(0)
    });
}

#[cfg(unix)]
fn is_orphan(parent: usize) -> bool {
    std::os::unix::process::parent_id() as usize != parent
}

#[cfg(not(unix))]
fn is_orphan(_: usize) -> bool {
    false
}

/// Calls `announce` once a signal would shut the server down, and waits for its stop.
#[cfg(unix)]
fn until_stopped(deployment: &Deployment, log: &Log, announce: impl FnOnce()) -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let watch = signals.handle();
    thread::scope(|scope| {
        scope.spawn(|| {
            for signal in &mut signals {
                for node in deployment.nodes() {
                    let stopped = node.shut_down(move |config| match signal {
                        SIGINT => config.process.on_interrupt,
                        _ => config.process.on_terminate,
                    });
                    stopped.unwrap_or_else(|error| log.complain("error", error));
                }
            }
        });
        announce();
        deployment.wait();
        watch.close();
    });
    Ok(())
}

#[cfg(not(unix))]
fn until_stopped(deployment: &Deployment, _: &Log, announce: impl FnOnce()) -> io::Result<()> {
    announce();
    deployment.wait();
    Ok(())
}
