//! A command's arguments, as the registry's `syntax` line gives them.
//!
//! | Text | Meaning |
//! | --- | --- |
//! | `NX` | A keyword: a word with no letter in lower case |
//! | `value`, `count:int` | A string, or an `int`, `double`, `time` or `pattern` |
//! | `source:key`, `destination:key1` | A key. A digit names its key specification, if that is not the first. |
//! | `(a b)`, `(a \| b)` | All of these, or one of them |
//! | `[a b]`, `[a \| b]` | The same, but optional |
//! | `EX=seconds:int` | A keyword, and then the argument |
//! | `a...`, `GET=a...+` | It may be repeated, or repeated along with its keyword |

#[derive(Debug, Default)]
pub(crate) struct Argument {
    /// Empty for a keyword or a group.
    pub(crate) name: &'static str,
    /// As `COMMAND DOCS` calls it.
    pub(crate) kind: &'static str,
    pub(crate) key_spec: Option<usize>,
    pub(crate) token: Option<&'static str>,
    pub(crate) is_optional: bool,
    pub(crate) is_repeated: bool,
    pub(crate) repeats_token: bool,
    pub(crate) children: Vec<Argument>,
}

const DELIMITERS: [char; 6] = [' ', '(', ')', '[', ']', '.'];

pub(super) fn has_token(syntax: &str, token: &str) -> bool {
    let mut words = syntax.split(|letter| letter == '=' || DELIMITERS.contains(&letter));
    !token.is_empty() && words.any(|word| word == token)
}

pub(crate) fn arguments(mut syntax: &'static str) -> Vec<Argument> {
    sequence(&mut syntax)
}

fn sequence(text: &mut &'static str) -> Vec<Argument> {
    let mut arguments = Vec::new();
    loop {
        *text = text.trim_start();
        if text.is_empty() || text.starts_with([')', ']', '|']) {
            return arguments;
        }
        arguments.push(argument(text));
    }
}

fn skip(text: &mut &'static str, prefix: &str) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

fn argument(text: &mut &'static str) -> Argument {
    let word = text.split(DELIMITERS).next().unwrap_or_default();
    let mut argument = match word.split_once('=').filter(|(token, _)| !token.is_empty()) {
        Some((token, _)) => {
            *text = &text[token.len() + 1..];
            return Argument { token: Some(token), ..argument(text) };
        }
        None if skip(text, "(") => group(text, false),
        None if skip(text, "[") => Argument { is_optional: true, ..group(text, true) },
        None => {
            *text = &text[word.len()..];
            leaf(word)
        }
    };
    argument.is_repeated |= skip(text, "...");
    argument.repeats_token |= skip(text, "+");
    argument
}

/// Reads up to and including the closing bracket. Square ones make no group of one argument.
fn group(text: &mut &'static str, is_square: bool) -> Argument {
    let of = |kind, children| Argument { kind, children, ..Argument::default() };
    let unwrapped = |mut all: Vec<Argument>| match all.len() {
        1 => all.remove(0),
        _ => of("block", all),
    };
    let mut choices = vec![sequence(text)];
    while skip(text, "|") {
        choices.push(sequence(text));
    }
    assert!(skip(text, if is_square { "]" } else { ")" }), "a bracket is not closed");
    match choices.len() {
        1 if is_square => unwrapped(choices.remove(0)),
        1 => of("block", choices.remove(0)),
        _ => of("oneof", choices.into_iter().map(unwrapped).collect()),
    }
}

fn leaf(word: &'static str) -> Argument {
    if !word.contains(|letter: char| letter.is_ascii_lowercase()) {
        let token = Some(word.trim_matches('"'));
        return Argument { kind: "pure-token", token, ..Argument::default() };
    }
    let (name, kind) = word.rsplit_once(':').unwrap_or_default();
    let (kind, index) = kind.split_at(kind.trim_end_matches(char::is_numeric).len());
    let (name, kind) = match kind {
        "int" => (name, "integer"),
        "time" => (name, "unix-time"),
        "double" | "pattern" | "key" => (name, kind),
        _ => (word, "string"),
    };
    let key_spec = index.parse().ok().or((kind == "key").then_some(0));
    Argument { name, kind, key_spec, ..Argument::default() }
}

impl Argument {
    /// A name for `COMMAND DOCS`, which gives one to keywords and groups too.
    pub(crate) fn label(&self) -> String {
        match (self.token, self.children.first()) {
            _ if !self.name.is_empty() => self.name.into(),
            (Some(token), _) => token.to_lowercase(),
            (None, first) => {
                format!("{}-{}", first.map(Self::label).unwrap_or_default(), self.kind)
            }
        }
    }
}
