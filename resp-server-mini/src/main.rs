//! The server as a program that stands in for redis-server.

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use resp_server_mini::{Deployment, Server};

const NAME: &str = env!("CARGO_BIN_NAME");
const HELP: &str = "\
A Redis server for integration tests.

Usage: resp-server-mini [FILE] [--DIRECTIVE VALUE...]...

FILE is a redis.conf, or - for the standard input. Any of its directives can follow as an
option, and wins over the file. The commonest:

      --port PORT          6379 by default. 0 takes a free one. Further nodes count up
      --bind ADDRESS...    127.0.0.1 by default
      --compat 6.2|8.8     The Redis to stand in for, 8.8 by default
      --seed NUMBER        Makes every random choice the same in each run
      --requirepass TEXT   The password
      --maxmemory SIZE     Such as 300mb. See also --maxmemory-policy
      --dir FOLDER         Where dump.rdb is loaded from and saved to
      --appendonly yes     Keeps every write in an append-only file, in --dir
      --cluster N          Starts a Redis Cluster of N primaries
      --sentinels N        Starts N sentinels, which call the primary mymaster
      --replicas N         Gives each primary N replicas
      --enable-control-command yes
                           Lets clients move the clock, inject faults and fail over, with MINI
  -h, --help               Prints this
  -v, --version            Prints the version

The first line of output is the URL for clients. SIGINT and SIGTERM stop every node, and
SHUTDOWN stops one.
";

fn main() -> ExitCode {
    let is_asked =
        |flags: &[&str]| env::args_os().any(|sent| flags.iter().any(|flag| sent == *flag));
    let outcome = if is_asked(&["-h", "--help"]) {
        write!(io::stdout(), "{HELP}")
    } else if is_asked(&["-v", "-V", "--version"]) {
        writeln!(io::stdout(), "{NAME} {}", env!("CARGO_PKG_VERSION"))
    } else {
        serve()
    };
    outcome
        .inspect_err(|error| complain("error", error))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn serve() -> io::Result<()> {
    let builder = Server::builder().port(6379).config("dir", ".").args(env::args_os().skip(1));
    builder.warnings().for_each(|warning| complain("warning", warning));
    // The usual limit of 1,024 open files is far below `maxclients`.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        complain("warning", format_args!("cannot raise the limit on open files: {error}"));
    }
    let deployment = builder.start()?.deployment().clone();
    deployment.warnings().iter().for_each(|warning| complain("warning", warning));
    let control = deployment.control_addr().map(|address| format!("Control: redis://{address}\n"));
    until_stopped(&deployment, || {
        // Tools that start Redis wait for its words. Serving goes on if nobody reads them.
        let (url, control) = (deployment.url(), control.unwrap_or_default());
        let _ = io::stdout()
            .write_all(format!("{url}\nReady to accept connections\n{control}").as_bytes());
    })
}

fn complain(level: &str, message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{NAME}: {level}: {message}");
}

/// Calls `announce` once a signal would shut the server down, and waits for its stop.
#[cfg(unix)]
fn until_stopped(deployment: &Deployment, announce: impl FnOnce()) -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let watch = signals.handle();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for _ in &mut signals {
                deployment.stop().unwrap_or_else(|error| complain("error", error));
            }
        });
        announce();
        deployment.wait();
        watch.close();
    });
    Ok(())
}

#[cfg(not(unix))]
fn until_stopped(deployment: &Deployment, announce: impl FnOnce()) -> io::Result<()> {
    announce();
    deployment.wait();
    Ok(())
}
