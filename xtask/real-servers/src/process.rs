//! Child processes that end with their owner, and ports for them to listen on.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

/// A cluster node also listens this far above its port.
const CLUSTER_BUS_OFFSET: u16 = 10_000;

/// A loopback port that is free now, as is its cluster bus port.
///
/// Both are below the range that the kernel gives to outgoing connections, so none of those takes
/// the port while its server restarts. They are above every slot, so a reply's number is never both.
pub fn free_port() -> u16 {
    let is_free = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
    let random = RandomState::new();
    (0..1000)
        .map(|attempt| 16_400 + (random.hash_one(attempt) % 6_300) as u16)
        .find(|&port| is_free(port) && is_free(port + CLUSTER_BUS_OFFSET))
        .expect("no free port on loopback")
}

/// A child process that is killed on drop, and also when this process ends without dropping it.
#[derive(Debug)]
pub struct Process {
    child: Child,
    /// A shell that kills the child when its stdin, which only we hold, is closed.
    watchdog: Child,
}

impl Process {
    /// Runs `command`, with no standard input.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut child = command.stdin(Stdio::null()).spawn()?;
        let watchdog = Command::new("/bin/sh")
            .args(["-c", r#"read -r _; kill -9 "$0""#, &child.id().to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .inspect_err(|_| end(&mut child))?;
        Ok(Self { child, watchdog })
    }

    /// The process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// How the process ended, or `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().expect("a child can be waited for")?;
        // The id may now be given to another process.
        end(&mut self.watchdog);
        Some(status)
    }

    /// How the process ended, or `None` if it still runs after `limit`.
    pub fn wait_for(&mut self, limit: Duration) -> Option<ExitStatus> {
        let deadline = Instant::now() + limit;
        while self.exit_status().is_none() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(20));
        }
        self.exit_status()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        end(&mut self.watchdog);
        end(&mut self.child);
    }
}

fn end(child: &mut Child) {
    // Either fails only if the child is gone already.
    let _ = child.kill();
    let _ = child.wait();
}
