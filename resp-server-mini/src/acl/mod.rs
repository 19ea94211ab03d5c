//! Users and their rights, with no knowledge of connections.
//!
//! A [`User`] has passwords and one or more [`Selector`]s. A request is allowed if any one selector
//! allows all of it: its database, its command, its keys and its channels.

mod commands;
mod file;
mod request;
mod selector;
mod user;

use std::collections::BTreeMap;
use std::fmt;

pub(crate) use self::request::{Denial, Reason, Request};
pub(crate) use self::selector::Selector;
pub(crate) use self::user::{BadRule, User};
use crate::Compat;

pub(crate) const DEFAULT_USER: &str = "default";

/// What decides the meaning of a rule.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    pub(crate) compat: Compat,
    /// `acl-pubsub-default`
    pub(crate) starts_with_all_channels: bool,
}

/// It always has the default user.
#[derive(Clone)]
pub(crate) struct Users {
    pub(crate) by_name: BTreeMap<String, User>,
}

impl Users {
    pub(crate) fn named(&self, name: &[u8]) -> Option<(&String, &User)> {
        self.by_name.get_key_value(str::from_utf8(name).ok()?)
    }

    pub(crate) fn default_user(&self) -> &User {
        &self.by_name[DEFAULT_USER]
    }

    /// Gives the default user this one password, or with an empty one lets anybody in.
    pub(crate) fn require_password(&mut self, password: &str) {
        self.by_name.entry(DEFAULT_USER.into()).and_modify(|user| user.require_password(password));
    }

    /// Whether a client may run commands without logging in.
    pub(crate) fn are_optional(&self) -> bool {
        self.default_user().is_on && self.default_user().takes_any_password
    }

    /// Each user as a line of an ACL file.
    pub(crate) fn lines(&self, compat: Compat) -> impl ExactSizeIterator<Item = Vec<u8>> {
        let line = move |(name, user): (&String, &User)| {
            [format!("user {name} ").into_bytes(), user.rules(compat).join(&b' ')].concat()
        };
        self.by_name.iter().map(line)
    }
}

pub(crate) fn user_name(name: &[u8]) -> Result<&str, &'static str> {
    let name = str::from_utf8(name).map_err(|_| "Usernames must be UTF-8")?;
    match has_space(name.as_bytes()) {
        true => Err("Usernames can't contain spaces or null characters"),
        false => Ok(name),
    }
}

/// Whether a text would break a line of an ACL file apart.
fn has_space(text: &[u8]) -> bool {
    text.iter().any(|byte| matches!(byte, 0 | b' ' | b'\t'..=b'\r'))
}

impl Default for Users {
    fn default() -> Self {
        Self { by_name: [(DEFAULT_USER.into(), User::with_everything())].into() }
    }
}

impl fmt::Debug for Users {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.by_name.keys()).finish()
    }
}
