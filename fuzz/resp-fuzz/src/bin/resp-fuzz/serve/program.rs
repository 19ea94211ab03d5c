//! Runs the program under test until it ends, the time is up, or the user interrupts.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Place;
use crate::cannot;

const POLL: Duration = Duration::from_millis(10);

pub struct Program<'a> {
    /// With none, clients are started by the user.
    words: &'a [OsString],
    time_limit: Option<Duration>,
    is_interrupted: Arc<AtomicBool>,
}

pub enum Ending {
    Exited(ExitStatus),
    /// The program was still running at the time limit.
    Overdue,
    Interrupted,
    /// There was no program, and the time limit or the user has ended the run.
    Stopped,
}

impl<'a> Program<'a> {
    pub fn new(words: &'a [OsString], time_limit: Option<Duration>) -> Result<Self> {
        let is_interrupted = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            // A second signal ends the process at once.
            signal_hook::flag::register_conditional_shutdown(
                signal,
                2,
                Arc::clone(&is_interrupted),
            )?;
            signal_hook::flag::register(signal, Arc::clone(&is_interrupted))?;
        }
        Ok(Self { words, time_limit, is_interrupted })
    }

    pub(super) fn run(&self, place: &Place) -> Result<Ending> {
        let (start, mut child) = (Instant::now(), self.spawn(place)?);
        loop {
            let status = child.as_mut().map(Child::try_wait).transpose()?.flatten();
            // Ctrl-C reaches the program too, whose end is then no finding.
            let ending = match status {
                _ if self.is_interrupted.load(Ordering::Relaxed) => Ending::Interrupted,
                Some(status) => return Ok(Ending::Exited(status)),
                None if self.time_limit.is_some_and(|it| start.elapsed() >= it) => Ending::Overdue,
                None => {
                    thread::sleep(POLL);
                    continue;
                }
            };
            let Some(mut child) = child else { return Ok(Ending::Stopped) };
            if status.is_none() {
                self.kill(&mut child)?;
            }
            return Ok(ending);
        }
    }

    fn spawn(&self, place: &Place) -> Result<Option<Child>> {
        let Some((program, arguments)) = self.words.split_first() else { return Ok(None) };
        let mut command = Command::new(program);
        command.args(arguments).env("REDIS_URL", &place.url).env("REDIS_ADDR", &place.address);
        command.envs(place.service.map(|service| ("REDIS_SERVICE", service)));
        // In a group of its own, the processes that it starts can be ended with it. Such a group
        // cannot read from the terminal.
        #[cfg(unix)]
        if self.time_limit.is_some() {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
                command.stdin(std::process::Stdio::null());
            }
        }
        command.spawn().map(Some).with_context(|| cannot("run", Path::new(program)))
    }

    fn kill(&self, child: &mut Child) -> Result<()> {
        #[cfg(unix)]
        if self.time_limit.is_some() {
            use rustix::process::{Pid, Signal, kill_process_group};
            // If it has left its group, it is still ended below.
            let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
        }
        child.kill().and_then(|()| child.wait()).context("cannot end the program")?;
        Ok(())
    }
}

impl Ending {
    pub fn is_failure(&self) -> bool {
        match self {
            Self::Exited(status) => !status.success(),
            Self::Overdue => true,
            Self::Interrupted | Self::Stopped => false,
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) if status.success() => f.write_str("The program exited with 0."),
            Self::Exited(status) => write!(f, "The program failed ({status})."),
            Self::Overdue => f.write_str("The program did not end within the time limit."),
            Self::Interrupted => f.write_str("The program was interrupted."),
            Self::Stopped => f.write_str("Serving has ended."),
        }
    }
}
