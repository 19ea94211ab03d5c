//! Directives that `CONFIG` knows only because tools read and set them. They change nothing.

use super::syntax::{INT_MAX, Int, OneOf, Parsed, Syntax, YesNo};

pub(crate) struct Inert {
    pub(crate) name: &'static str,
    /// Redis's default.
    pub(crate) default: &'static str,
    values: Values,
}

enum Values {
    YesNo,
    Count,
    Text,
    Words(&'static [(&'static str, ())]),
    /// Only the default, since any other value promises this missing feature.
    Lacking(&'static str),
}

const fn inert(name: &'static str, default: &'static str, values: Values) -> Inert {
    Inert { name, default, values }
}

const REPLICATION: Values =
    Values::Lacking("way to dial out. For replicas of its own, set `replicas`");

pub(crate) const INERT: &[Inert] = &[
    inert("activerehashing", "yes", Values::YesNo),
    inert("hz", "10", Values::Count),
    inert("lazyfree-lazy-user-del", "no", Values::YesNo),
    inert("lazyfree-lazy-user-flush", "no", Values::YesNo),
    inert("list-compress-depth", "0", Values::Count),
    inert(
        "sanitize-dump-payload",
        "no",
        Values::Words(&[("no", ()), ("yes", ()), ("clients", ())]),
    ),
    inert("tcp-keepalive", "300", Values::Count),
    // Links within a deployment need no login, and a snapshot goes out at once.
    inert("masterauth", "", Values::Text),
    inert("masteruser", "", Values::Text),
    inert("repl-diskless-sync", "yes", Values::YesNo),
    inert("repl-diskless-sync-delay", "5", Values::Count),
    inert("replicaof", "", REPLICATION),
    inert("slaveof", "", REPLICATION),
];

impl Inert {
    /// Whether every value that it takes is true of this server.
    pub(super) fn is_honoured(&self) -> bool {
        matches!(self.values, Values::Lacking(_))
    }

    pub(super) fn normalize(&self, text: &str) -> String {
        if matches!(self.values, Values::Text) { text.into() } else { text.to_ascii_lowercase() }
    }

    pub(super) fn check(&self, text: &str) -> Parsed {
        let means_default = |text: &str| {
            text.eq_ignore_ascii_case(self.default)
                || (self.default.is_empty() && text.eq_ignore_ascii_case("no one"))
        };
        match self.values {
            Values::YesNo => YesNo.parse(text, &mut false),
            Values::Count => Int(0, INT_MAX).parse(text, &mut 0_i64),
            Values::Text => Ok(()),
            Values::Words(words) => OneOf(words).parse(text, &mut ()),
            Values::Lacking(_) if means_default(text) => Ok(()),
            Values::Lacking(feature) => Err(format!("this server has no {feature}")),
        }
    }
}
