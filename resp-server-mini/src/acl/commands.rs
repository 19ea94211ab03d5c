//! The rules about commands, such as `+@read` and `-config|set`. The last one that covers a command
//! decides.

use crate::Compat;
use crate::compat::feature;
use crate::registry::{self, Categories, Spec};

const UNKNOWN: &str = "Unknown command or category name in ACL";

#[derive(Clone, Debug, Default)]
pub(super) struct CommandRules {
    /// What holds where no rule does: `+@all` or `-@all`.
    starts_with_all: bool,
    rules: Vec<Rule>,
}

#[derive(Clone, Debug)]
struct Rule {
    allows: bool,
    /// As it was given, without its sign and in lower case.
    text: Vec<u8>,
    target: Target,
}

#[derive(Clone, Debug)]
enum Target {
    Category(Categories),
    /// A command with its subcommands, or one subcommand.
    Named(&'static str),
    /// A command whose first argument is the rest of the rule's text, as in `+select|0`.
    FirstArgument(&'static str),
}

impl CommandRules {
    pub(super) fn all_or_none(starts_with_all: bool) -> Self {
        Self { starts_with_all, rules: Vec::new() }
    }

    pub(super) fn allow_all(&self) -> bool {
        self.starts_with_all && self.rules.iter().all(|rule| rule.allows)
    }

    pub(super) fn allow(&self, spec: &Spec, request: &[&[u8]]) -> bool {
        let last = self.rules.iter().rfind(|rule| rule.covers(spec, request));
        last.map_or(self.starts_with_all, |rule| rule.allows)
    }

    /// `text` is a rule without its sign.
    pub(super) fn add(
        &mut self,
        allows: bool,
        text: &[u8],
        compat: Compat,
    ) -> Result<(), &'static str> {
        let text = text.to_ascii_lowercase();
        let target = Target::parse(&text, allows, compat)?;
        let is_outdated =
            |rule: &Rule| matches!(rule.text.strip_prefix(&*text), Some([] | [b'|', ..]));
        self.rules.retain(|rule| !is_outdated(rule));
        self.rules.push(Rule { allows, text, target });
        Ok(())
    }

    pub(super) fn describe(&self) -> Vec<Vec<u8>> {
        let signed = |allows: bool, text: &[u8]| [if allows { b"+" } else { b"-" }, text].concat();
        let rules = self.rules.iter().map(|rule| signed(rule.allows, &rule.text));
        [signed(self.starts_with_all, b"@all")].into_iter().chain(rules).collect()
    }
}

impl Rule {
    fn covers(&self, spec: &Spec, request: &[&[u8]]) -> bool {
        let is_named = |name| spec.name == name || spec.parent_name() == Some(name);
        match self.target {
            Target::Category(category) => {
                category.meets(spec.categories) || category.meets(spec.parent_categories)
            }
            Target::Named(name) => is_named(name),
            Target::FirstArgument(name) => {
                let wanted = &self.text[name.len() + 1..];
                is_named(name)
                    && request.get(1).is_some_and(|sent| sent.eq_ignore_ascii_case(wanted))
            }
        }
    }
}

impl Target {
    fn parse(text: &[u8], allows: bool, compat: Compat) -> Result<Self, &'static str> {
        if let Some(category) = text.strip_prefix(b"@") {
            return Categories::named_in(compat, category).map(Self::Category).ok_or(UNKNOWN);
        }
        let knows_subcommands = compat.has(feature::SUBCOMMANDS);
        let find = |name| {
            registry::find(compat, name)
                .filter(|it| knows_subcommands || it.parent_name().is_none())
        };
        if let Some(spec) = find(text) {
            return Ok(Self::Named(spec.name));
        }
        let bar = text.iter().rposition(|&byte| byte == b'|').filter(|_| allows).ok_or(UNKNOWN)?;
        let spec = find(&text[..bar]).ok_or(UNKNOWN)?;
        let is_parent =
            || registry::of(compat).iter().any(|it| it.parent_name() == Some(spec.name));
        if spec.parent_name().is_some() {
            Err("Allowing first-arg of a subcommand is not supported")
        } else if bar + 1 == text.len() || super::has_space(text) {
            Err("Syntax error")
        } else if knows_subcommands && is_parent() {
            Err(UNKNOWN)
        } else {
            Ok(Self::FirstArgument(spec.name))
        }
    }
}
