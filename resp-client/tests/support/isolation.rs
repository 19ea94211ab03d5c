//! Tests that need a process to themselves, for its environment or its one `tracing` subscriber.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{env, thread};

const MARKER: &str = "RESP_CLIENT_TEST_IS_ALONE";

/// Whether the calling test has the process to itself.
pub fn is_alone() -> bool {
    env::var_os(MARKER).is_some()
}

/// Runs the calling test again in a process of its own, and fails if it fails there.
pub fn rerun_alone(variables: &[(&str, &Path)]) {
    // The test harness names each thread after its test.
    let name = thread::current().name().unwrap().to_owned();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", &name]).env(MARKER, "1").envs(variables.iter().copied());
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains(" 1 passed"), "{text}{errors}");
}

/// What has been logged at warn level, from any thread.
#[derive(Clone, Default)]
pub struct Warnings(Arc<Mutex<Vec<u8>>>);

impl Warnings {
    /// Starts to collect them. `None` means that the test has been run in another process, and
    /// has passed there.
    pub fn collect_alone() -> Option<Self> {
        if !is_alone() {
            rerun_alone(&[]);
            return None;
        }
        let warnings = Self::default();
        let writer = warnings.clone();
        let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN);
        subscriber.with_writer(move || writer.clone()).init();
        Some(warnings)
    }

    /// Counts those that name `command`, among the ones logged since the last call.
    pub fn take_naming(&self, command: &str) -> usize {
        let text = String::from_utf8(std::mem::take(&mut self.0.lock().unwrap())).unwrap();
        // Shown if the test fails.
        print!("{text}");
        text.lines().filter(|line| line.contains(command)).count()
    }
}

impl Write for Warnings {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
