//! Finding a setting by its name, to read or to change.

use super::catalog::{self, Entry};
use super::directives::{Access, DIRECTIVES, Directive};
use super::syntax::Parsed;
use super::{Config, listening, types, users};
use crate::Compat;

/// A setting, under one of its names.
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    /// In lower case.
    pub(crate) name: &'static str,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Effective(&'static Directive),
    /// It is only kept and shown.
    Inert(&'static Entry),
}

/// The settings whose value is several words of a line.
const OF_WORDS: [&str; 6] = [
    "bind",
    "client-output-buffer-limit",
    "latency-tracking-info-percentiles",
    "save",
    "shutdown-on-sigint",
    "shutdown-on-sigterm",
];

impl Setting {
    /// Each setting of any profile, once under each of its names.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let directives =
            [DIRECTIVES, listening::DIRECTIVES, types::DIRECTIVES, users::DIRECTIVES].into_iter();
        let effective = directives.flatten().flat_map(|directive| {
            directive.names.iter().map(move |name| Self { name, kind: Kind::Effective(directive) })
        });
        // The catalog is read only if the search gets that far.
        let inert = std::iter::once_with(catalog::all).flatten().filter_map(|entry| {
            let main = entry.value("alias").map_or(Some(entry), catalog::find)?;
            main.value("takes").map(|_| Self { name: &entry.name, kind: Kind::Inert(main) })
        });
        effective.chain(inert)
    }

    /// The one that has `name` in any letter case.
    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        Self::all().find(|setting| setting.name.as_bytes().eq_ignore_ascii_case(name))
    }

    /// The name that all its names share.
    pub(crate) fn main_name(self) -> &'static str {
        match self.kind {
            Kind::Effective(directive) => directive.names[0],
            Kind::Inert(entry) => &entry.name,
        }
    }

    /// Whether `CONFIG` knows it by this name. At the start, any profile's names are taken.
    pub(crate) fn is_in(self, compat: Compat) -> bool {
        catalog::find(self.name).is_none_or(|entry| !entry.marks('-', compat))
    }

    /// Whether a pattern of `CONFIG GET` can find it.
    pub(crate) fn is_listed(self, compat: Compat) -> bool {
        catalog::find(self.name).is_none_or(|entry| !entry.marks('?', compat))
    }

    pub(crate) fn access(self) -> Access {
        match self.kind {
            Kind::Effective(directive) => directive.access,
            Kind::Inert(entry) if entry.is("fixed") => Access::Fixed,
            Kind::Inert(_) => Access::Live,
        }
    }

    pub(super) fn is_of_words(self) -> bool {
        match self.kind {
            Kind::Effective(_) => OF_WORDS.contains(&self.name),
            Kind::Inert(entry) => entry.value("takes") == Some("words"),
        }
    }

    /// Whether it has been given a value that would make a difference in a real server, but makes
    /// none here.
    pub(super) fn is_ignored(self, config: &Config) -> bool {
        let Kind::Inert(entry) = self.kind else { return false };
        let is_default = |&(_, compat): &(_, Compat)| entry.default_in(compat) == self.get(config);
        entry.value("only").is_none() && !Compat::NAMES.iter().any(is_default)
    }

    pub(crate) fn get(self, config: &Config) -> String {
        match self.kind {
            Kind::Effective(directive) => (directive.get)(config),
            Kind::Inert(entry) => {
                let default = || entry.default_in(config.encodings.compat).into();
                config.inert.get(&*entry.name).cloned().unwrap_or_else(default)
            }
        }
    }

    /// Takes `text` as `CONFIG SET` does. On an error `config` may be partly changed.
    pub(crate) fn set(self, config: &mut Config, text: &str) -> Parsed {
        config.given.insert(self.main_name());
        config.unwritten.insert(self.main_name());
        self.store(config, text)
    }

    /// Takes the words after the name on a line.
    pub(super) fn set_line(
        self,
        config: &mut Config,
        words: &[&str],
        is_from_file: bool,
    ) -> Parsed {
        config.given.insert(self.main_name());
        config.unwritten.extend((!is_from_file).then_some(self.main_name()));
        match self.kind {
            Kind::Effective(directive) => (directive.set_line)(config, words),
            Kind::Inert(_) if words.len() == 1 || self.is_of_words() => {
                self.store(config, &words.join(" "))
            }
            Kind::Inert(_) => Err(format!("it takes one argument, not {}", words.len())),
        }
    }

    fn store(self, config: &mut Config, text: &str) -> Parsed {
        match self.kind {
            Kind::Effective(directive) => (directive.set)(config, text),
            Kind::Inert(entry) => {
                entry.normalize(text).map(|value| _ = config.inert.insert(&entry.name, value))
            }
        }
    }
}

impl Config {
    /// [`Config::default`] has the defaults of the default profile.
    pub(super) fn take_defaults_of_profile(&mut self) -> Parsed {
        let compat = self.encodings.compat;
        for entry in (compat != Compat::default()).then(catalog::all).unwrap_or_default() {
            if let Some(default) = entry.value(compat.name())
                && let Some(setting) = Setting::named(entry.name.as_bytes())
                && !self.given.contains(setting.main_name())
            {
                setting.store(self, default)?;
            }
        }
        Ok(())
    }
}
