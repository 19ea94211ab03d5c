//! `daemonize yes`: the program starts itself again in the background, and ends once that listens.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, ExitCode, Stdio};

use super::NAME;

/// Tells the second process that it is the one to serve.
const MARK: &str = "RESP_SERVER_MINI_IS_DAEMON";

pub(super) fn is_this_process() -> bool {
    env::var_os(MARK).is_some()
}

/// Gives the daemon `input`, and passes its output on up to the line that starts with `last`.
pub(super) fn start(input: &[u8], last: &str) -> io::Result<ExitCode> {
    // It must not keep the caller's own pipes, whose end the caller may be waiting for.
    let (output, writer) = io::pipe()?;
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).env(MARK, "1");
    command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
    // Ctrl-C in the terminal is not meant for it.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut daemon = command.spawn()?;
    drop(command);
    daemon.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(input))?;

    for line in BufReader::new(output).lines() {
        let line = line?;
        let _ = match line.starts_with(NAME) {
            true => writeln!(io::stderr(), "{line}"),
            false => writeln!(io::stdout(), "{line}"),
        };
        if line.starts_with(last) {
            return Ok(ExitCode::SUCCESS);
        }
    }
    daemon.wait().map(|_| ExitCode::FAILURE)
}
