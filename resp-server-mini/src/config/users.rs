//! Who may log in: `requirepass`, and the users of `user` lines and `ACL SETUSER`.
//!
//! A user has all commands or none, and likewise for keys and for channels. Any finer rule is
//! refused, since accepting it would let a test pass on a limit that is not there.

use std::collections::BTreeMap;
use std::fmt;

use sha2::{Digest, Sha256};

use super::directives::{Directive, directives};
use super::syntax::{Parsed, Syntax};

pub(super) const DIRECTIVES: &[Directive] = directives! {
    Hidden "user" => .users: UserLine;
    Live "requirepass" => .users: RequiredPassword;
};

pub(crate) const DEFAULT_USER: &str = "default";

#[derive(Clone, Debug, Default)]
pub(crate) struct User {
    pub(crate) is_on: bool,
    pub(crate) takes_any_password: bool,
    /// SHA-256, in hex.
    pub(crate) password_hashes: Vec<String>,
    pub(crate) has_commands: bool,
    pub(crate) has_keys: bool,
    pub(crate) has_channels: bool,
}

#[derive(Clone)]
pub(crate) struct Users {
    /// It always has the default user.
    pub(crate) by_name: BTreeMap<String, User>,
    /// What `requirepass` was last set to, for `CONFIG GET`.
    required_password: String,
}

fn hash(password: &[u8]) -> String {
    format!("{:x}", Sha256::digest(password))
}

impl User {
    pub(crate) fn accepts(&self, password: &[u8]) -> bool {
        self.is_on && (self.takes_any_password || self.password_hashes.contains(&hash(password)))
    }

    pub(crate) fn has_everything(&self) -> bool {
        self.has_commands && self.has_keys && self.has_channels
    }

    /// The error never repeats the rule, which could be a password.
    pub(crate) fn apply(&mut self, rule: &[u8]) -> Result<(), &'static str> {
        match (rule.to_ascii_lowercase().as_slice(), rule) {
            (b"on", _) => self.is_on = true,
            (b"off", _) => self.is_on = false,
            (b"nopass", _) => (self.takes_any_password, self.password_hashes) = (true, Vec::new()),
            (b"resetpass", _) => {
                (self.takes_any_password, self.password_hashes) = (false, Vec::new());
            }
            (b"allcommands" | b"+@all", _) => self.has_commands = true,
            (b"nocommands" | b"-@all", _) => self.has_commands = false,
            (b"allkeys" | b"~*" | b"%rw~*", _) => self.has_keys = true,
            (b"resetkeys", _) => self.has_keys = false,
            (b"allchannels" | b"&*", _) => self.has_channels = true,
            (b"resetchannels", _) => self.has_channels = false,
            (b"reset", _) => *self = Self::default(),
            // Payloads are always checked, and there are no selectors.
            (b"" | b"sanitize-payload" | b"clearselectors", _) => {}
            (_, [b'>', password @ ..]) => self.add_password(hash(password)),
            (_, [b'<', password @ ..]) => self.remove_password(&hash(password))?,
            (_, [b'#', hash @ ..]) => self.add_password(checked_hash(hash)?.into()),
            (_, [b'!', hash @ ..]) => self.remove_password(checked_hash(hash)?)?,
            ([b'+' | b'-' | b'~' | b'%' | b'&' | b'(', ..] | b"skip-sanitize-payload", _) => {
                return Err("this server does not enforce that rule. A user has all commands \
                            (+@all), keys (~*) and channels (&*), or none");
            }
            _ => return Err("Syntax error"),
        }
        Ok(())
    }

    fn add_password(&mut self, hash: String) {
        self.takes_any_password = false;
        if !self.password_hashes.contains(&hash) {
            self.password_hashes.push(hash);
        }
    }

    fn remove_password(&mut self, hash: &str) -> Result<(), &'static str> {
        let place = self.password_hashes.iter().position(|known| known == hash);
        let missing = "The password you are trying to remove from the user does not exist";
        self.password_hashes.remove(place.ok_or(missing)?);
        Ok(())
    }
}

fn checked_hash(text: &[u8]) -> Result<&str, &'static str> {
    let is_hash = |text: &&str| {
        text.len() == 64 && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
    };
    str::from_utf8(text).ok().filter(is_hash).ok_or(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal \
         characters",
    )
}

impl Users {
    pub(crate) fn named(&self, name: &[u8]) -> Option<(&String, &User)> {
        self.by_name.get_key_value(str::from_utf8(name).ok()?)
    }

    pub(crate) fn default_user(&self) -> &User {
        &self.by_name[DEFAULT_USER]
    }

    /// Whether a client may run commands without logging in.
    pub(crate) fn are_optional(&self) -> bool {
        self.default_user().is_on && self.default_user().takes_any_password
    }
}

pub(crate) fn user_name(name: &[u8]) -> Result<&str, &'static str> {
    let name = str::from_utf8(name).map_err(|_| "Usernames must be UTF-8")?;
    match name.contains(|letter: char| letter == '\0' || letter.is_ascii_whitespace()) {
        true => Err("Usernames can't contain spaces or null characters"),
        false => Ok(name),
    }
}

impl Default for Users {
    fn default() -> Self {
        let open = User {
            is_on: true,
            takes_any_password: true,
            password_hashes: Vec::new(),
            has_commands: true,
            has_keys: true,
            has_channels: true,
        };
        Self { by_name: [(DEFAULT_USER.into(), open)].into(), required_password: String::new() }
    }
}

impl fmt::Debug for Users {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.by_name.keys()).finish()
    }
}

/// The default user's one password, or nothing for none.
pub(super) struct RequiredPassword;

impl Syntax<Users> for RequiredPassword {
    fn parse(&self, text: &str, users: &mut Users) -> Parsed {
        let user = users.by_name.entry(DEFAULT_USER.into()).or_default();
        user.takes_any_password = text.is_empty();
        user.password_hashes = Vec::from_iter((!text.is_empty()).then(|| hash(text.as_bytes())));
        text.clone_into(&mut users.required_password);
        Ok(())
    }

    fn show(&self, users: &Users) -> String {
        users.required_password.clone()
    }
}

/// A name and its rules. As in Redis, the user starts from nothing, even the default one.
pub(super) struct UserLine;

impl Syntax<Users> for UserLine {
    fn parse(&self, text: &str, users: &mut Users) -> Parsed {
        self.parse_line(&text.split_ascii_whitespace().collect::<Vec<_>>(), users)
    }

    fn parse_line(&self, words: &[&str], users: &mut Users) -> Parsed {
        let (name, rules) = match words {
            [line] if line.contains(' ') => return self.parse(line, users),
            _ => words.split_first().ok_or("it takes a name and rules")?,
        };
        let mut user = User::default();
        for (rule, number) in rules.iter().zip(1..) {
            user.apply(rule.as_bytes()).map_err(|cause| format!("rule {number}: {cause}"))?;
        }
        users.by_name.insert(user_name(name.as_bytes())?.into(), user);
        Ok(())
    }

    fn show(&self, _: &Users) -> String {
        String::new()
    }
}
