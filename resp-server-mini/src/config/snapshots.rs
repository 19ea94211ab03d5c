//! Where snapshots are kept, and when they are saved.

use std::path::{Path, PathBuf};

use super::syntax::{Parsed, Syntax};

#[derive(Clone, Debug)]
pub(crate) struct Snapshots {
    /// `dir`. With none, which is the library's default, nothing is loaded or saved.
    pub(crate) dir: Option<PathBuf>,
    /// `dbfilename`
    pub(crate) file_name: String,
    /// `save`. None by default, where Redis has three.
    pub(crate) rules: Vec<SaveRule>,
    /// `stop-writes-on-bgsave-error`
    pub(crate) stop_writes_on_error: bool,
    /// A file to start from, in place of the one in `dir`.
    pub(crate) initial: Option<PathBuf>,
}

/// A save is due once both have gone by since the last one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SaveRule {
    pub(crate) seconds: u64,
    pub(crate) changes: u64,
}

impl Snapshots {
    pub(crate) fn path(&self) -> Option<PathBuf> {
        self.dir.as_ref().map(|dir| dir.join(&self.file_name))
    }

    /// A snapshot that a client names. It can name no other file, here or elsewhere.
    pub(crate) fn in_dir(&self, name: &str) -> Parsed<PathBuf> {
        if !name.ends_with(".rdb") || FileName("").parse(name, &mut String::new()).is_err() {
            return Err("the name must end in .rdb, and have no folder in it".into());
        }
        Ok(self.dir.as_ref().ok_or("this server was started with no `dir`")?.join(name))
    }

    /// Whether it saves without being told to: by a rule, at `FLUSHALL` and at shutdown.
    pub(crate) fn are_automatic(&self) -> bool {
        self.dir.is_some() && !self.rules.is_empty()
    }
}

impl Default for Snapshots {
    fn default() -> Self {
        Self {
            dir: None,
            file_name: "dump.rdb".into(),
            rules: Vec::new(),
            stop_writes_on_error: true,
            initial: None,
        }
    }
}

/// A name with no folder in it, for the directive that it names.
pub(super) struct FileName(pub(super) &'static str);

impl Syntax<String> for FileName {
    fn parse(&self, text: &str, value: &mut String) -> Parsed {
        if Path::new(text).file_name().is_none_or(|name| name != text) {
            return Err(format!("{} can't be a path, just a filename", self.0));
        }
        text.clone_into(value);
        Ok(())
    }

    fn show(&self, value: &String) -> String {
        value.clone()
    }
}

/// Seconds and changes, any number of times.
pub(super) struct SaveRules;

impl Syntax<Vec<SaveRule>> for SaveRules {
    fn parse(&self, text: &str, rules: &mut Vec<SaveRule>) -> Parsed {
        let rule = |pair: &[&str]| {
            let seconds = pair[0].parse().ok().filter(|&seconds| seconds > 0)?;
            Some(SaveRule { seconds, changes: pair.get(1)?.parse().ok()? })
        };
        let words: Vec<&str> = text.split_whitespace().collect();
        *rules =
            words.chunks(2).map(rule).collect::<Option<_>>().ok_or("Invalid save parameters")?;
        Ok(())
    }

    fn show(&self, rules: &Vec<SaveRule>) -> String {
        let show = |rule: &SaveRule| format!("{} {}", rule.seconds, rule.changes);
        rules.iter().map(show).collect::<Vec<_>>().join(" ")
    }

    /// Each line adds to the ones before it, and an empty one clears them.
    fn parse_line(&self, words: &[&str], rules: &mut Vec<SaveRule>) -> Parsed {
        let mut added = Vec::new();
        self.parse(&words.join(" "), &mut added)?;
        if added.is_empty() {
            rules.clear();
        }
        rules.append(&mut added);
        Ok(())
    }
}
