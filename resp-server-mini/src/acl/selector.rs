//! One set of rules about commands, keys, channels and databases.

use std::collections::BTreeSet;

use super::commands::CommandRules;
use super::{Denial, Dialect, Reason, Request, has_space};
use crate::commands::Parse;
use crate::compat::feature;
use crate::glob;
use crate::registry::NO_AUTH;

pub(super) const SYNTAX_ERROR: &str = "Syntax error";

/// Where a list is `None`, everything is allowed.
#[derive(Clone, Debug)]
pub(crate) struct Selector {
    commands: CommandRules,
    keys: Option<Vec<KeyPattern>>,
    channels: Option<Vec<Vec<u8>>>,
    databases: Option<BTreeSet<usize>>,
}

#[derive(Clone, Debug)]
struct KeyPattern {
    pattern: Vec<u8>,
    reads: bool,
    writes: bool,
}

impl Selector {
    pub(super) fn new(dialect: Dialect) -> Self {
        let channels = (!dialect.starts_with_all_channels).then(Vec::new);
        Self {
            commands: CommandRules::default(),
            keys: Some(Vec::new()),
            channels,
            databases: None,
        }
    }

    pub(super) fn with_everything() -> Self {
        let commands = CommandRules::all_or_none(true);
        Self { commands, keys: None, channels: None, databases: None }
    }

    pub(super) fn has_everything(&self) -> bool {
        self.unlimited() == [true; 3] && self.databases.is_none()
    }

    /// Whether it has all keys, all channels and all commands.
    pub(crate) fn unlimited(&self) -> [bool; 3] {
        [self.keys.is_none(), self.channels.is_none(), self.commands.allow_all()]
    }

    pub(super) fn check(&self, request: Request) -> Result<(), Denial> {
        let Request { spec, words, .. } = request;
        let deny = |reason: Reason, at: Option<usize>| at.map_or(Ok(()), |at| Err(reason.at(at)));
        if let Some(databases) = &self.databases {
            deny(Reason::Database, request.forbidden_database(|index| databases.contains(&index)))?;
        }
        if !spec.is(NO_AUTH) && !self.commands.allow(spec, words) {
            return Err(Reason::Command.at(0));
        }
        if let Some(patterns) = &self.keys {
            let keys = spec.find_keys(words).into_iter().filter(|key| key.usage.is_key());
            let mut forbidden = keys.filter(|key| {
                !patterns.iter().any(|it| {
                    (it.reads || !key.usage.reads())
                        && (it.writes || !key.usage.writes())
                        && glob::matches(&it.pattern, words[key.position])
                })
            });
            deny(Reason::Key, forbidden.next().map(|key| key.position))?;
        }
        let (mut channels, are_patterns) = request.channels();
        deny(Reason::Channel, channels.find(|&at| !self.allows_channel(words[at], are_patterns)))
    }

    /// A pattern is allowed only by the very same one.
    pub(super) fn allows_channel(&self, name: &[u8], is_pattern: bool) -> bool {
        let allows =
            |own: &Vec<u8>| if is_pattern { own == name } else { glob::matches(own, name) };
        self.channels.as_ref().is_none_or(|channels| channels.iter().any(allows))
    }

    pub(super) fn reads_any_key(&self) -> bool {
        self.keys.as_ref().is_none_or(|keys| keys.iter().any(|it| it.reads && it.pattern == b"*"))
    }

    pub(super) fn apply(
        &mut self,
        rule: &[u8],
        Dialect { compat, .. }: Dialect,
    ) -> Result<(), &'static str> {
        let has_databases = compat.has(feature::ACL_DATABASES);
        match (rule.to_ascii_lowercase().as_slice(), rule) {
            (b"allkeys" | b"~*", _) => self.keys = None,
            (b"resetkeys", _) => self.keys = Some(Vec::new()),
            (b"allchannels" | b"&*", _) => self.channels = None,
            (b"resetchannels", _) => self.channels = Some(Vec::new()),
            (b"allcommands" | b"+@all", _) => self.commands = CommandRules::all_or_none(true),
            (b"nocommands" | b"-@all", _) => self.commands = CommandRules::all_or_none(false),
            (b"alldbs", _) if has_databases => self.databases = None,
            (b"resetdbs", _) if has_databases => self.databases = Some(BTreeSet::new()),
            ([b'd', b'b', b'=', list @ ..], _) if has_databases => {
                self.databases =
                    Some(list.split(|&it| it == b',').map(database).collect::<Result<_, _>>()?);
            }
            (_, [b'~', pattern @ ..]) => self.add_keys(b"RW", pattern)?,
            (_, [b'%', rest @ ..]) if compat.has(feature::ACL_SELECTORS) => {
                let mut parts = rest.splitn(2, |&byte| byte == b'~');
                self.add_keys(parts.next().unwrap_or_default(), parts.next().unwrap_or_default())?;
            }
            (_, [b'&', pattern @ ..]) => self.add_channels(pattern)?,
            (_, [sign @ (b'+' | b'-'), rest @ ..]) => {
                self.commands.add(*sign == b'+', rest, compat)?
            }
            _ => return Err(SYNTAX_ERROR),
        }
        Ok(())
    }

    fn add_keys(&mut self, rights: &[u8], pattern: &[u8]) -> Result<(), &'static str> {
        let keys = self.keys.as_mut().ok_or(
            "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does \
             not have any effect. Try 'resetkeys' to start with an empty list of patterns",
        )?;
        let (reads, writes) = match rights.to_ascii_uppercase().as_slice() {
            _ if has_space(pattern) => return Err(SYNTAX_ERROR),
            b"R" => (true, false),
            b"W" => (false, true),
            b"RW" | b"WR" => (true, true),
            _ => return Err(SYNTAX_ERROR),
        };
        match keys.iter_mut().find(|known| known.pattern == pattern) {
            Some(known) => {
                (known.reads, known.writes) = (known.reads | reads, known.writes | writes)
            }
            None => keys.push(KeyPattern { pattern: pattern.into(), reads, writes }),
        }
        Ok(())
    }

    fn add_channels(&mut self, pattern: &[u8]) -> Result<(), &'static str> {
        let channels = self.channels.as_mut().ok_or(
            "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and \
             does not have any effect. Try 'resetchannels' to start with an empty list of channels",
        )?;
        if has_space(pattern) {
            return Err(SYNTAX_ERROR);
        } else if !channels.iter().any(|known| known == pattern) {
            channels.push(pattern.into());
        }
        Ok(())
    }

    pub(crate) fn command_rules(&self) -> Vec<Vec<u8>> {
        self.commands.describe()
    }

    pub(crate) fn key_rules(&self) -> Vec<Vec<u8>> {
        let rule = |key: &KeyPattern| match (key.reads, key.writes) {
            (true, true) => [b"~", &*key.pattern].concat(),
            (true, false) => [b"%R~", &*key.pattern].concat(),
            (false, _) => [b"%W~", &*key.pattern].concat(),
        };
        self.keys.as_ref().map_or(vec![b"~*".into()], |keys| keys.iter().map(rule).collect())
    }

    pub(crate) fn channel_rules(&self) -> Vec<Vec<u8>> {
        let rules = |all: &Vec<Vec<u8>>| all.iter().map(|it| [b"&", &**it].concat()).collect();
        self.channels.as_ref().map_or(vec![b"&*".into()], rules)
    }

    pub(crate) fn database_rule(&self) -> String {
        match &self.databases {
            None => "alldbs".into(),
            Some(none) if none.is_empty() => "resetdbs".into(),
            Some(some) => {
                format!("db={}", Vec::from_iter(some.iter().map(usize::to_string)).join(","))
            }
        }
    }

    /// Rules that make the same selector, whatever `acl-pubsub-default` is.
    pub(super) fn rules(&self, compat: crate::Compat) -> Vec<Vec<u8>> {
        let mut rules = self.key_rules();
        rules.extend(self.channels.as_ref().map(|_| b"resetchannels".into()));
        rules.extend(self.channel_rules());
        rules.extend(compat.has(feature::ACL_DATABASES).then(|| self.database_rule().into()));
        rules.extend(self.command_rules());
        rules
    }
}

fn database(number: &[u8]) -> Result<usize, &'static str> {
    let number = i32::try_from(number.int().map_err(|_| SYNTAX_ERROR)?).ok();
    number.and_then(|it| it.try_into().ok()).ok_or("The provided database ID is out of range")
}
