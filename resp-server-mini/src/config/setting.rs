//! Finding a setting by its name, to read or to change.

use super::directives::{Access, DIRECTIVES, Directive};
use super::inert::{INERT, Inert};
use super::syntax::Parsed;
use super::{Config, listening, users};

#[derive(Clone, Copy)]
pub(crate) enum Setting {
    Effective(&'static Directive),
    Inert(&'static Inert),
}

impl Setting {
    /// Each setting, once under each of its names.
    pub(crate) fn all() -> impl Iterator<Item = (&'static str, Self)> {
        let effective = [DIRECTIVES, listening::DIRECTIVES, users::DIRECTIVES]
            .into_iter()
            .flatten()
            .flat_map(|directive| {
                directive.names.iter().map(move |&name| (name, Self::Effective(directive)))
            });
        effective.chain(INERT.iter().map(|inert| (inert.name, Self::Inert(inert))))
    }

    /// The one that has `name` in any letter case.
    pub(crate) fn named(name: &[u8]) -> Option<(&'static str, Self)> {
        Self::all().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name))
    }

    pub(crate) fn access(self) -> Access {
        match self {
            Self::Effective(directive) => directive.access,
            Self::Inert(_) => Access::Live,
        }
    }

    pub(crate) fn get(self, config: &Config) -> String {
        match self {
            Self::Effective(directive) => (directive.get)(config),
            Self::Inert(inert) => {
                config.inert.get(inert.name).map_or(inert.default, String::as_str).into()
            }
        }
    }

    /// On an error `config` may be partly changed.
    pub(crate) fn set(self, config: &mut Config, text: &str) -> Parsed {
        match self {
            Self::Effective(directive) => (directive.set)(config, text),
            Self::Inert(inert) => {
                inert.check(text)?;
                if !inert.is_honoured() {
                    config.inert.insert(inert.name, inert.normalize(text));
                }
                Ok(())
            }
        }
    }
}
