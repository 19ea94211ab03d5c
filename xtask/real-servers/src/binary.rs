//! Runs a server's binary, ours or a real one, the same way, so that they can be compared.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

use tempfile::TempDir;

use crate::server::{LOG, START_TIMEOUT};
use crate::{Process, free_port};

/// A running program that takes the arguments of `redis-server`. Dropping it kills it.
#[derive(Debug)]
pub struct ServerBinary {
    process: Process,
    dir: TempDir,
    port: u16,
}

impl ServerBinary {
    /// Runs `program` in a temporary folder, and returns as soon as its port takes a connection.
    pub fn start(program: &Path, args: &[&str]) -> io::Result<Self> {
        Self::start_with_file(program, None, args)
    }

    /// The same, with a redis.conf.
    pub fn start_with_file(program: &Path, file: Option<&Path>, args: &[&str]) -> io::Result<Self> {
        let dir = TempDir::with_prefix("server-binary-")?;
        let log = File::create(dir.path().join(LOG))?;
        let port = free_port();
        let mut command = Command::new(program);
        command.args(file).args(["--bind", "127.0.0.1", "--port", &port.to_string()]).args(args);
        let process =
            Process::spawn(command.current_dir(&dir).stdout(log.try_clone()?).stderr(log))?;

        let mut server = Self { process, dir, port };
        let deadline = Instant::now() + START_TIMEOUT;
        while TcpStream::connect(server.addr()).is_err() {
            if server.exit_status().is_some() || Instant::now() > deadline {
                let (program, log) = (program.display(), server.log()?);
                return Err(io::Error::other(format!("{program} did not start:\n{log}")));
            }
            thread::sleep(Duration::from_micros(200));
        }
        Ok(server)
    }

    /// Where it listens, on loopback.
    pub fn addr(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.port).into()
    }

    /// The process id.
    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    /// How it ended, or `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.exit_status()
    }

    /// What it has printed, once that has `text` in it.
    pub fn log_until(&self, text: &str) -> io::Result<String> {
        let deadline = Instant::now() + START_TIMEOUT;
        while !self.log()?.contains(text) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        self.log()
    }

    /// What it has printed.
    pub fn log(&self) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.dir.path().join(LOG))?).into_owned())
    }
}
