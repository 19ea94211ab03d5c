//! The settings of the program as a process. The library has no use for them.

use std::path::PathBuf;

use super::syntax::{Parsed, Syntax};

#[derive(Clone, Debug, Default)]
pub(crate) struct Process {
    /// `daemonize`
    pub(crate) is_daemon: bool,
    /// `pidfile`
    pub(crate) pid_file: Option<PathBuf>,
    /// `logfile`
    pub(crate) log_file: Option<PathBuf>,
    /// `parent-pid`, which Redis lacks.
    pub(crate) parent: Option<usize>,
    /// `shutdown-on-sigint`
    pub(crate) on_interrupt: Shutdown,
    /// `shutdown-on-sigterm`
    pub(crate) on_terminate: Shutdown,
}

impl Process {
    pub(super) const DIRECTIVES: [&str; 6] = [
        "daemonize",
        "pidfile",
        "logfile",
        "parent-pid",
        "shutdown-on-sigint",
        "shutdown-on-sigterm",
    ];
}

/// The options of a `SHUTDOWN`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Shutdown {
    pub(crate) save: bool,
    pub(crate) no_save: bool,
    /// It only skips the wait for replicas, which have everything at once.
    pub(crate) now: bool,
    /// A failure to save does not keep the server up.
    pub(crate) force: bool,
}

pub(super) struct ShutdownWords;

impl Syntax<Shutdown> for ShutdownWords {
    fn parse(&self, text: &str, value: &mut Shutdown) -> Parsed {
        *value = Shutdown::default();
        for word in text.to_ascii_lowercase().split(' ').filter(|&word| word != "default") {
            *match word {
                "save" => &mut value.save,
                "nosave" => &mut value.no_save,
                "now" => &mut value.now,
                "force" => &mut value.force,
                _ => return Err(
                    "argument(s) must be one of the following: default, save, nosave, now, force"
                        .into(),
                ),
            } = true;
        }
        match value.save && value.no_save {
            true => Err("shutdown options SAVE and NOSAVE can't be used simultaneously".into()),
            false => Ok(()),
        }
    }

    fn show(&self, &Shutdown { save, no_save, now, force }: &Shutdown) -> String {
        let words = [(save, "save"), (no_save, "nosave"), (now, "now"), (force, "force")];
        let words =
            Vec::from_iter(words.into_iter().filter_map(|(is_set, word)| is_set.then_some(word)));
        if words.is_empty() { "default".into() } else { words.join(" ") }
    }

    fn parse_line(&self, words: &[&str], value: &mut Shutdown) -> Parsed {
        self.parse(&words.join(" "), value)
    }
}
