//! The commands that may be generated, as a server's `COMMAND DOCS` and `COMMAND` describe them.

use std::collections::BTreeMap;

use resp_codec::Value;

use super::version::Version;
use crate::command::Command;
use crate::reply::{elements, field, pairs, text};

/// The groups whose commands only touch data. Any that a server adds to them is taken.
const DATA_GROUPS: &str = "array bitmap bloom generic geo hash hyperloglog json list pubsub set \
    sorted-set stream string transactions vector-set";

/// All that is taken from the other groups, which mostly administer the server.
const OTHER_COMMANDS: &str = "dbsize echo eval eval_ro flushall flushdb hello ping select swapdb \
    client|getname client|setname";

/// These dial out, wait for replicas, or are internal to replication.
const NEVER: &str = "migrate wait waitaof xidmprecord";

/// The syntax of commands, by a name such as `get` or `xinfo|stream`.
#[derive(Clone, Debug, Default)]
pub(super) struct Catalog(pub BTreeMap<String, Syntax>);

#[derive(Clone, Debug)]
pub(super) struct Syntax {
    pub name: String,
    pub group: String,
    pub arguments: Vec<Argument>,
    pub writes: bool,
    pub since: Version,
}

#[derive(Clone, Debug)]
pub(super) struct Argument {
    pub name: String,
    /// `key`, `integer`, `oneof`, `block` and so on.
    pub kind: String,
    pub token: Option<String>,
    pub optional: bool,
    pub multiple: bool,
    pub repeats_token: bool,
    pub children: Vec<Argument>,
    pub since: Version,
}

impl Catalog {
    pub fn new(docs: &Value, table: &Value) -> Self {
        let mut flags = BTreeMap::new();
        for row in elements(table) {
            let subcommands = elements(row).get(9).map_or(&[][..], elements);
            for row in subcommands.iter().chain([row]) {
                if let [name, _, row_flags, ..] = elements(row) {
                    flags.insert(text(name).to_lowercase(), row_flags);
                }
            }
        }
        let mut catalog = BTreeMap::new();
        for (name, doc) in pairs(docs) {
            for (name, doc) in field(doc, "subcommands").map_or_else(|| vec![(name, doc)], pairs) {
                let name = text(name).to_lowercase();
                let has = |flag| flags.get(&name).is_some_and(|flags| contains(flags, flag));
                let group = group(&name, doc);
                let wanted = listed(DATA_GROUPS, &group) || listed(OTHER_COMMANDS, &name);
                let arguments = arguments(doc);
                let dials = arguments.iter().any(|argument| argument.name == "host");
                let barred = has("admin") || dials || listed(NEVER, &name);
                if wanted && !barred && !name.ends_with("|help") {
                    let writes = !has("readonly");
                    let since = since(doc);
                    catalog.insert(name.clone(), Syntax { name, group, arguments, writes, since });
                }
            }
        }
        Self(catalog)
    }

    pub fn find(&self, command: &Command) -> Option<&Syntax> {
        let name = command.name();
        self.0.get(&name).or_else(|| {
            let subcommand = String::from_utf8_lossy(command.word(1)).to_lowercase();
            self.0.get(&format!("{name}|{subcommand}"))
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }
}

impl Syntax {
    /// The command with no arguments.
    pub fn bare(&self) -> Command {
        Command(self.name.split('|').map(|word| word.to_uppercase().into_bytes()).collect())
    }

    /// The command as it was in `version`, if it existed.
    pub fn as_of(&self, version: Version) -> Option<Self> {
        fn prune(command: &str, arguments: &mut Vec<Argument>, version: Version) {
            arguments.retain_mut(|argument| {
                let is_leaf = argument.children.is_empty();
                prune(command, &mut argument.children, version);
                version.has(command, argument) && (is_leaf || !argument.children.is_empty())
            });
        }
        let mut syntax = self.clone();
        prune(&self.name, &mut syntax.arguments, version);
        (self.since <= version).then_some(syntax)
    }

    /// How many keywords it takes.
    pub fn tokens(&self) -> usize {
        fn count(arguments: &[Argument]) -> usize {
            arguments
                .iter()
                .map(|one| usize::from(one.token.is_some()) + count(&one.children))
                .sum()
        }
        count(&self.arguments)
    }

    /// The name as people write it, such as `XINFO STREAM`.
    pub fn title(&self) -> String {
        self.bare().to_string()
    }

    /// Whether a user's `name` means this command, its container or its group.
    pub fn answers_to(&self, name: &str) -> bool {
        let name = name.trim().to_lowercase().replace(' ', "|");
        self.name == name || self.name.split('|').next() == Some(&name)
    }
}

/// Redis puts the commands of all modules into one group. Those that are known here get their own.
fn group(name: &str, doc: &Value) -> String {
    match field(doc, "module").map(text) {
        Some("vectorset") => "vector-set".into(),
        Some(_) if name.starts_with("json.") => "json".into(),
        Some(_) if name.starts_with("bf.") => "bloom".into(),
        _ => field(doc, "group").map_or("", text).replace('_', "-"),
    }
}

fn arguments(doc: &Value) -> Vec<Argument> {
    let parse = |doc| {
        let has = |flag| field(doc, "flags").is_some_and(|flags| contains(flags, flag));
        Argument {
            name: field(doc, "name").map_or("", text).to_lowercase(),
            kind: field(doc, "type").map_or("", text).to_owned(),
            token: field(doc, "token").map(|token| text(token).to_owned()),
            optional: has("optional"),
            multiple: has("multiple"),
            repeats_token: has("multiple_token"),
            children: arguments(doc),
            since: since(doc),
        }
    };
    field(doc, "arguments").map_or(&[][..], elements).iter().map(parse).collect()
}

fn since(doc: &Value) -> Version {
    field(doc, "since").and_then(|since| text(since).parse().ok()).unwrap_or_default()
}

/// Whether `word` is among the space-separated `words`.
pub(super) fn listed(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

fn contains(flags: &Value, flag: &str) -> bool {
    elements(flags).iter().any(|element| text(element) == flag)
}
