//! Users from the lines of an ACL file or of a redis.conf.

use std::collections::HashSet;

use super::{Dialect, User, Users, user_name};
use crate::config::lines;

impl Users {
    /// The users in an ACL file. An error has a line's number, and never a rule, which could be a
    /// password.
    pub(crate) fn from_file(bytes: &[u8], dialect: Dialect) -> Result<Self, String> {
        let (mut users, mut seen) = (Self::default(), HashSet::new());
        for (number, line) in lines(bytes).map_err(|cause| format!(" {cause}"))? {
            let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            match Vec::from_iter(words).split_first() {
                Some((first, words)) if first.eq_ignore_ascii_case(b"user") => {
                    users.declare(words, &mut seen, dialect)
                }
                _ => Err("a line should start with the user keyword".into()),
            }
            .map_err(|cause| format!("{number}: {cause}"))?;
        }
        Ok(users)
    }

    /// Adds a user from its name and its rules. It starts from nothing, even the default one.
    pub(crate) fn declare(
        &mut self,
        words: &[&[u8]],
        seen: &mut HashSet<String>,
        dialect: Dialect,
    ) -> Result<(), String> {
        let (name, rules) = words.split_first().ok_or("a user needs a name")?;
        let name = user_name(name)?;
        if !seen.insert(name.into()) {
            return Err(format!("Duplicate user '{name}' found"));
        }
        let user = User::new(dialect).with_rules(rules, dialect);
        let user = user.map_err(|bad| format!("rule {} of '{name}': {}", bad.number, bad.cause))?;
        self.by_name.insert(name.into(), user);
        Ok(())
    }
}
