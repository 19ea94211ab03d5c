//! The settings that say who may log in.

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;

use super::Config;
use super::directives::{Directive, directives};
use super::syntax::{Int, OneOf, Parsed, Syntax, Text};
use crate::acl::Dialect;

pub(super) const DIRECTIVES: &[Directive] = directives! {
    Hidden "user" => .logins.declared: UserLine;
    Live "requirepass" => : RequiredPassword;
    Fixed "aclfile" => .logins.file: Text;
    Live "acllog-max-len" => .logins.log_len: Int(0, i64::MAX);
    Live "acl-pubsub-default" => .logins.starts_with_all_channels: OneOf(&[("allchannels", true), ("resetchannels", false)]);
};

#[derive(Clone)]
pub(crate) struct Logins {
    /// What `requirepass` was last set to.
    required_password: String,
    /// The words of each `user` line. What they mean depends on settings that may come later.
    declared: Vec<Vec<String>>,
    /// `aclfile`
    pub(crate) file: Option<PathBuf>,
    /// `acllog-max-len`
    pub(crate) log_len: usize,
    /// `acl-pubsub-default`
    starts_with_all_channels: bool,
}

impl Default for Logins {
    fn default() -> Self {
        let (required_password, declared, file, starts_with_all_channels) = Default::default();
        Self { required_password, declared, file, log_len: 128, starts_with_all_channels }
    }
}

impl fmt::Debug for Logins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Logins").field("file", &self.file).finish_non_exhaustive()
    }
}

impl Config {
    pub(crate) fn dialect(&self) -> Dialect {
        let starts_with_all_channels = self.logins.starts_with_all_channels;
        Dialect { compat: self.encodings.compat, starts_with_all_channels }
    }

    /// Makes the users of the `user` lines.
    pub(super) fn declare_users(&mut self) -> Parsed {
        if self.logins.file.is_some() && !self.logins.declared.is_empty() {
            return Err("users come from `aclfile` or from `user` lines, and not from both".into());
        }
        let (dialect, mut seen) = (self.dialect(), HashSet::new());
        for line in std::mem::take(&mut self.logins.declared) {
            let words = Vec::from_iter(line.iter().map(String::as_bytes));
            self.users
                .declare(&words, &mut seen, dialect)
                .map_err(|cause| format!("user: {cause}"))?;
        }
        Ok(())
    }

    /// Leaves it only the default user, with this password.
    pub(super) fn keep_only_password(&mut self, password: &str) {
        (self.users, self.logins.file) = Default::default();
        let _ = RequiredPassword.parse(password, self);
    }
}

/// The default user's one password, or nothing for none.
struct RequiredPassword;

impl Syntax<Config> for RequiredPassword {
    fn parse(&self, text: &str, config: &mut Config) -> Parsed {
        config.users.require_password(text);
        text.clone_into(&mut config.logins.required_password);
        Ok(())
    }

    fn show(&self, config: &Config) -> String {
        config.logins.required_password.clone()
    }
}

/// A name and its rules.
struct UserLine;

impl Syntax<Vec<Vec<String>>> for UserLine {
    fn parse(&self, text: &str, lines: &mut Vec<Vec<String>>) -> Parsed {
        self.parse_line(&text.split_ascii_whitespace().collect::<Vec<_>>(), lines)
    }

    fn parse_line(&self, words: &[&str], lines: &mut Vec<Vec<String>>) -> Parsed {
        match words {
            [] => return Err("it takes a name and rules".into()),
            [line] if line.contains(' ') => return self.parse(line, lines),
            _ => lines.push(words.iter().map(|&word| word.into()).collect()),
        }
        Ok(())
    }

    fn show(&self, _: &Vec<Vec<String>>) -> String {
        String::new()
    }
}
