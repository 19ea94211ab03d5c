//! One user: whether it may log in, with which passwords, and its selectors.

use sha2::{Digest, Sha256};

use super::selector::SYNTAX_ERROR;
use super::{Denial, Dialect, Request, Selector};
use crate::Compat;
use crate::compat::feature;

#[derive(Clone, Debug)]
pub(crate) struct User {
    pub(crate) is_on: bool,
    pub(crate) takes_any_password: bool,
    /// Only kept and shown: every payload is checked in full.
    skips_sanitizing: bool,
    /// SHA-256, in hex.
    pub(crate) password_hashes: Vec<String>,
    /// The first holds the rules that stand outside parentheses.
    pub(crate) selectors: Vec<Selector>,
}

/// Why a list of rules is refused.
#[derive(Debug)]
pub(crate) struct BadRule {
    /// From 1. A selector counts as one.
    pub(crate) number: usize,
    /// It may be a password.
    pub(crate) rule: Vec<u8>,
    pub(crate) cause: &'static str,
}

impl BadRule {
    pub(crate) const UNMATCHED: &str = "Unmatched parenthesis in acl selector";
}

fn hash(password: &[u8]) -> String {
    format!("{:x}", Sha256::digest(password))
}

impl User {
    /// One that may do nothing.
    pub(crate) fn new(dialect: Dialect) -> Self {
        let selectors = vec![Selector::new(dialect)];
        Self { is_on: false, takes_any_password: false, selectors, ..Self::with_everything() }
    }

    pub(super) fn with_everything() -> Self {
        Self {
            is_on: true,
            takes_any_password: true,
            skips_sanitizing: false,
            password_hashes: Vec::new(),
            selectors: vec![Selector::with_everything()],
        }
    }

    pub(crate) fn accepts(&self, password: &[u8]) -> bool {
        self.is_on && (self.takes_any_password || self.password_hashes.contains(&hash(password)))
    }

    pub(crate) fn has_everything(&self) -> bool {
        self.selectors.iter().any(Selector::has_everything)
    }

    pub(crate) fn denial(&self, request: Request) -> Option<Denial> {
        let mut greatest = None;
        for selector in &self.selectors {
            greatest = greatest.max(Some(selector.check(request).err()?));
        }
        greatest
    }

    /// Whether a selector that allows `request` may also read every key.
    pub(crate) fn reads_any_key(&self, request: Request) -> bool {
        self.selectors.iter().any(|it| it.reads_any_key() && it.check(request).is_ok())
    }

    pub(crate) fn allows_channel(&self, name: &[u8], is_pattern: bool) -> bool {
        self.selectors.iter().any(|selector| selector.allows_channel(name, is_pattern))
    }

    /// A selector may be one word of `rules`, or spread over several.
    pub(crate) fn with_rules(mut self, rules: &[&[u8]], dialect: Dialect) -> Result<Self, BadRule> {
        let (mut rest, mut number) = (rules, 0);
        while let [first, ..] = rest {
            number += 1;
            let opens = first.starts_with(b"(") && dialect.compat.has(feature::ACL_SELECTORS);
            let unmatched = || BadRule { number, rule: first.to_vec(), cause: BadRule::UNMATCHED };
            let last = rest.iter().position(|word| !opens || word.ends_with(b")"));
            let words;
            (words, rest) = rest.split_at(last.ok_or_else(unmatched)? + 1);
            let rule = words.join(&b' ');
            self.apply(&rule, dialect).map_err(|cause| BadRule { number, rule, cause })?;
        }
        Ok(self)
    }

    fn apply(&mut self, rule: &[u8], dialect: Dialect) -> Result<(), &'static str> {
        let has_selectors = dialect.compat.has(feature::ACL_SELECTORS);
        match (rule.to_ascii_lowercase().as_slice(), rule) {
            (b"", _) => {}
            (b"on", _) => self.is_on = true,
            (b"off", _) => self.is_on = false,
            (b"nopass", _) => self.require_password(""),
            (b"resetpass", _) => {
                (self.takes_any_password, self.password_hashes) = (false, Vec::new());
            }
            (b"sanitize-payload", _) => self.skips_sanitizing = false,
            (b"skip-sanitize-payload", _) => self.skips_sanitizing = true,
            (b"clearselectors", _) if has_selectors => self.selectors.truncate(1),
            (b"reset", _) => *self = Self::new(dialect),
            (_, [b'>', password @ ..]) => self.add_password(hash(password)),
            (_, [b'<', password @ ..]) => self.remove_password(&hash(password))?,
            (_, [b'#', hash @ ..]) => self.add_password(checked_hash(hash)?.into()),
            (_, [b'!', hash @ ..]) => self.remove_password(checked_hash(hash)?)?,
            (_, [b'(', rules @ .., b')']) if has_selectors => {
                let mut selector = Selector::new(dialect);
                let mut rules = rules.split(|&byte| byte == b' ').filter(|rule| !rule.is_empty());
                rules.try_for_each(|rule| selector.apply(rule, dialect))?;
                self.selectors.push(selector);
            }
            _ => self.selectors.first_mut().ok_or(SYNTAX_ERROR)?.apply(rule, dialect)?,
        }
        Ok(())
    }

    /// The words about the user as a whole.
    pub(crate) fn flags(&self, compat: Compat) -> Vec<&'static str> {
        let sanitizing = match self.skips_sanitizing {
            true => Some("skip-sanitize-payload"),
            false => compat.has(feature::ACL_SELECTORS).then_some("sanitize-payload"),
        };
        let state = if self.is_on { "on" } else { "off" };
        [Some(state), self.takes_any_password.then_some("nopass"), sanitizing]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Rules that make the same user.
    pub(super) fn rules(&self, compat: Compat) -> Vec<Vec<u8>> {
        let mut rules = Vec::from_iter(self.flags(compat).into_iter().map(Vec::from));
        rules.extend(self.password_hashes.iter().map(|hash| format!("#{hash}").into()));
        rules.extend(self.selectors[0].rules(compat));
        let enclosed = |it: &Selector| [b"(", &*it.rules(compat).join(&b' '), b")"].concat();
        rules.extend(self.selectors[1..].iter().map(enclosed));
        rules
    }

    pub(super) fn require_password(&mut self, password: &str) {
        self.takes_any_password = password.is_empty();
        self.password_hashes =
            Vec::from_iter((!password.is_empty()).then(|| hash(password.as_bytes())));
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
