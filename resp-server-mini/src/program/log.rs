//! Where the program's messages go: the standard error, and `logfile`.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process;
use std::time::SystemTime;

use super::NAME;

#[derive(Default)]
pub(super) struct Log(Option<File>);

impl Log {
    pub(super) fn to_file(path: &Path) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(path);
        let named = |error: io::Error| {
            io::Error::new(error.kind(), format!("logfile: {}: {error}", path.display()))
        };
        file.map(|file| Self(Some(file))).map_err(named)
    }

    /// Adds a line to the file, behind the process's id and the Unix time.
    pub(super) fn note(&self, message: impl Display) {
        if let Some(mut file) = self.0.as_ref() {
            let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
            let _ = file.write_all(format!("{} {time:.3} {message}\n", process::id()).as_bytes());
        }
    }

    pub(super) fn complain(&self, level: &str, message: impl Display) {
        self.note(format_args!("{level}: {message}"));
        let _ = writeln!(io::stderr(), "{NAME}: {level}: {message}");
    }
}
