//! `rename-command`

use std::collections::HashMap;

use super::syntax::{Parsed, Syntax};
use crate::{Compat, registry};

#[derive(Clone, Debug, Default)]
pub(crate) struct Renames {
    /// The old and the new name of each line. What they mean depends on `compat`, which may come
    /// later.
    lines: Vec<[String; 2]>,
    /// The names that have changed their meaning, in lower case, each with the command that it now
    /// stands for.
    meanings: HashMap<Vec<u8>, Option<&'static str>>,
}

impl Renames {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.meanings.is_empty()
    }

    /// The name that the command had which a client now calls `name`. `None` if that is taken away.
    pub(crate) fn original<'a>(&self, name: &'a [u8]) -> Option<&'a [u8]> {
        let meaning = (!self.is_empty()).then(|| self.meanings.get(&name.to_ascii_lowercase()));
        meaning.flatten().map_or(Some(name), |original| original.map(str::as_bytes))
    }

    /// Whether a command can still be called, by any name.
    pub(crate) fn keeps(&self, original: &str) -> bool {
        !self.meanings.contains_key(original.as_bytes())
            || self.meanings.values().any(|meaning| *meaning == Some(original))
    }

    /// Applies the lines, in order.
    pub(super) fn resolve(&mut self, compat: Compat) -> Parsed {
        for [old, new] in std::mem::take(&mut self.lines) {
            let command = |name: &str| {
                let spec = registry::find(compat, self.original(name.as_bytes())?)?;
                spec.parent_name().is_none().then_some(spec.name)
            };
            let unknown = || format!("rename-command: there is no command {old:?}");
            let original = command(&old).ok_or_else(unknown)?;
            // The new name may be a secret.
            if command(&new).is_some_and(|other| other != original) {
                return Err(format!("rename-command: the new name of {old:?} is taken"));
            }
            self.meanings.insert(old.to_ascii_lowercase().into(), None);
            if !new.is_empty() {
                self.meanings.insert(new.to_ascii_lowercase().into(), Some(original));
            }
        }
        Ok(())
    }
}

pub(super) struct RenameLine;

impl Syntax<Renames> for RenameLine {
    fn parse(&self, text: &str, renames: &mut Renames) -> Parsed {
        let words = resp_codec::split_line(text.as_bytes()).map_err(|_| "unbalanced quotes")?;
        let words = Vec::from_iter(words.iter().map(|word| String::from_utf8_lossy(word).into()));
        let line = words.try_into().map_err(|_| "it takes a command and its new name, or \"\"")?;
        renames.lines.push(line);
        Ok(())
    }

    fn parse_line(&self, words: &[&str], renames: &mut Renames) -> Parsed {
        match *words {
            [old, new] => renames.lines.push([old.into(), new.into()]),
            _ => self.parse(&words.join(" "), renames)?,
        }
        Ok(())
    }

    fn show(&self, _: &Renames) -> String {
        String::new()
    }
}
