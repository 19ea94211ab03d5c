//! What real servers say of their settings, from `settings.txt`. The tests hold it to them.
//!
//! A line is a name and then words, quoted as for redis-cli.
//!
//! | Word | Meaning |
//! | --- | --- |
//! | `-6.2` | That profile lacks the name. |
//! | `valkey-9.1=yes` | That profile has another default. |
//! | `alias=other` | It is another name of that setting. |
//! | `?8.8` | In that profile `CONFIG GET` shows it only when it is asked for by name. |
//!
//! A setting that has no [directive](super::directives) has these too. It has no effect here.
//!
//! | Word | Meaning |
//! | --- | --- |
//! | `default=10` | Its default. |
//! | `takes=…` | Its values: `0..9`, `size`, `text`, `words`, or choices such as `yes\|no`. |
//! | `fixed` | `CONFIG SET` cannot change it. |
//! | `only=…` | These choices alone are true of this server. Any other would change what a client sees, and is refused. |

use std::sync::LazyLock;

use super::syntax::{Bytes, Int, Parsed, Syntax};
use crate::Compat;

#[derive(Debug, Default)]
pub(crate) struct Entry {
    pub(super) name: String,
    words: Vec<String>,
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let entry = |line: &str| {
        let words = resp_codec::split_line(line.as_bytes()).expect("balanced quotes");
        let mut words = words.iter().map(|word| String::from_utf8_lossy(word).into_owned());
        Entry { name: words.next().expect("a name"), words: words.collect() }
    };
    include_str!("settings.txt").lines().map(entry).collect()
});

pub(super) fn all() -> &'static [Entry] {
    &ENTRIES
}

/// `name` is in lower case.
pub(super) fn find(name: &str) -> Option<&'static Entry> {
    all().binary_search_by_key(&name, |entry| &entry.name).ok().map(|place| &all()[place])
}

impl Entry {
    pub(super) fn value(&self, key: &str) -> Option<&str> {
        self.words.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    pub(super) fn is(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    /// Whether it has a profile's name behind `sign`.
    pub(super) fn marks(&self, sign: char, compat: Compat) -> bool {
        self.words.iter().any(|word| word.strip_prefix(sign) == Some(compat.name()))
    }

    pub(super) fn default_in(&self, compat: Compat) -> &str {
        self.value(compat.name()).or(self.value("default")).unwrap_or_default()
    }

    /// Checks a value, and gives it as `CONFIG GET` would.
    pub(super) fn normalize(&self, text: &str) -> Parsed<String> {
        let is_among = |choices: &str| choices.split('|').any(|it| it.eq_ignore_ascii_case(text));
        if let Some(only) = self.value("only").filter(|only| !is_among(only)) {
            let only = only.replace('|', "\" or \"");
            return Err(format!(
                "clients would see its effect, and this server has only \"{only}\""
            ));
        }
        let takes = self.value("takes").unwrap_or("text");
        let bounds = takes.split_once("..").and_then(|it| it.0.parse().ok().zip(it.1.parse().ok()));
        let mut size = 0;
        match (takes, bounds) {
            ("text" | "words", _) => Ok(text.into()),
            ("size", _) => Bytes(0, u64::MAX).parse(text, &mut size).map(|()| size.to_string()),
            (_, Some((low, high))) => Int(low, high).parse(text, &mut 0_i64).map(|()| text.into()),
            _ if is_among(takes) => Ok(text.to_ascii_lowercase()),
            ("yes|no", _) => Err("argument must be 'yes' or 'no'".into()),
            _ => Err(format!(
                "argument(s) must be one of the following: {}",
                takes.replace('|', ", ")
            )),
        }
    }
}
