use std::str::FromStr;

use super::catalog::{Argument, listed};
use crate::Error;

/// A release of Redis, as `COMMAND DOCS` gives it in `since`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version([u32; 3]);

/// Options for which Redis 8.8's docs give no `since`: commands, keywords, and their release.
const UNDATED: [(&str, &str, Version); 4] = [
    ("zrank zrevrank", "WITHSCORE", Version([7, 2, 0])),
    ("bitop", "DIFF DIFF1 ANDOR ONE", Version([8, 2, 0])),
    ("xadd xtrim", "KEEPREF DELREF ACKED", Version([8, 2, 0])),
    ("xreadgroup", "CLAIM", Version([8, 4, 0])),
];

impl Version {
    pub const LATEST: Self = Self([u32::MAX; 3]);

    /// Whether this release has an argument of `command`.
    pub fn has(self, command: &str, argument: &Argument) -> bool {
        let token = argument.token.as_deref().unwrap_or_default();
        let is_later = |(commands, tokens, since): &(&str, &str, Self)| {
            *since > self && listed(commands, command) && listed(tokens, token)
        };
        argument.since <= self && !UNDATED.iter().any(is_later)
    }
}

impl FromStr for Version {
    type Err = Error;

    /// A part that is left off counts as the highest, so that `7.2` covers 7.2.4.
    fn from_str(text: &str) -> Result<Self, Error> {
        let bad = || Error::Options { reason: format!("{text:?} is no version, such as 7.2") };
        let mut version = [u32::MAX; 3];
        for (index, part) in text.trim().trim_start_matches(['v', 'V']).split('.').enumerate() {
            *version.get_mut(index).ok_or_else(bad)? = part.parse().map_err(|_| bad())?;
        }
        Ok(Self(version))
    }
}
