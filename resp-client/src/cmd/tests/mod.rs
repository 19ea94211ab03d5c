//! Holds the declarations against what Redis 8.8 says of its own commands.

mod catalog;
mod cluster;
mod properties;

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use real_servers::Kind;
use serde::Deserialize;

use crate::blocking::Client;
use crate::declare::Request;

/// Whether the features of the newer types are on, so that the catalog has their commands.
const HAS_NEWER_TYPES: bool = cfg!(all(
    feature = "arrays",
    feature = "bloom",
    feature = "documents",
    feature = "vector-sets"
));

/// The commands that are left out on purpose, beside the deprecated ones and `HELP`.
const ABSENT: &[(&str, &str)] = &[
    ("expire expireat expiretime ttl hexpire hexpireat hexpiretime httl", "sent in milliseconds"),
    ("multi exec discard watch unwatch", "`transaction` and `watch`"),
    ("subscribe psubscribe ssubscribe unsubscribe punsubscribe sunsubscribe", "`Subscription`"),
    ("eval eval_ro", "sent when a server lacks a `Script`"),
    ("script|debug", "it takes over the connection"),
    ("pfdebug pfselftest xidmprecord debug lolwut", "internal to Redis, or for fun"),
    ("monitor", "`Monitor`"),
    (
        "auth hello select reset client|setname readonly readwrite asking",
        "the `Builder`'s to choose",
    ),
    (
        "client|caching client|tracking client|trackinginfo client|getredir client|reply \
        client|no-evict client|no-touch client|setinfo client|capa client|import-source",
        "modes of the connection that all callers share",
    ),
    (
        "sync psync replconf restore-asking cluster|syncslots trimslots",
        "servers send them each other",
    ),
    ("shutdown", "its success is a lost connection, which no reply type can say"),
    ("hotkeys|get hotkeys|reset hotkeys|start hotkeys|stop", "a profiler that redis-cli drives"),
    ("json.forget json.resp bf.debug", "another name, another form of `json_get`, and internal"),
    ("clusterscan", "`scan` covers a cluster of any version"),
];

/// Options that no declaration sends, by command.
const UNSENT: &[(&str, &str, &str)] = &[
    ("set getex msetex increx hgetex hsetex", "EX EXAT", "sent in milliseconds"),
    ("geodist geosearch geosearchstore", "M KM FT MI", "a `Distance` is in metres"),
    ("bitcount bitpos", "BYTE", "the default"),
    ("cluster|reset cluster|slot-stats", "SOFT DESC", "the default"),
    ("client|kill client|pause client|unblock", "YES ALL TIMEOUT", "the default"),
    ("client|kill", "SLAVE", "the old word for REPLICA"),
    ("argrep vadd", "OR Q8", "the default"),
    ("vadd vsim", "VALUES", "a vector is sent as FP32"),
    ("bf.info", "CAPACITY SIZE FILTERS ITEMS EXPANSION", "the whole reply is small"),
    ("json.get", "INDENT NEWLINE SPACE", "the text is read into a type"),
    (
        "json.get json.arrpop json.set json.merge",
        "FORMAT STRING STRINGS EXPAND EXPAND1 JSON BSON",
        "likewise",
    ),
    ("lcs", "WITHMATCHLEN", "a run is a range, which has its length"),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Doc {
    group: String,
    since: String,
    doc_flags: Vec<String>,
    token: Option<String>,
    arguments: Vec<Doc>,
    subcommands: BTreeMap<String, Doc>,
}

impl Doc {
    fn tokens(&self) -> BTreeSet<&str> {
        self.arguments.iter().flat_map(Self::tokens).chain(self.token.as_deref()).collect()
    }
}

struct Oracle {
    redis: Client,
    /// By names such as `get` and `xgroup|create`.
    docs: BTreeMap<String, Doc>,
    _server: Box<dyn Any>,
}

impl Oracle {
    fn start(kind: Kind) -> Option<Self> {
        let server = kind.start()?;
        Some(Self::at(&server.url(), Box::new(server)))
    }

    fn at(url: &str, server: Box<dyn Any>) -> Self {
        let redis = Client::connect(url).unwrap();
        let all: BTreeMap<String, Doc> = redis.raw("COMMAND DOCS").run().unwrap();
        let leaves = |(name, doc): (String, Doc)| match doc.subcommands.len() {
            0 => [(name.to_lowercase(), doc)].into(),
            _ => doc.subcommands,
        };
        Self { redis, docs: all.into_iter().flat_map(leaves).collect(), _server: server }
    }

    /// The command's name in the docs, and its other words.
    fn split<'a>(&self, request: &'a Request) -> (String, Vec<&'a str>) {
        let words = Vec::from_iter(request.arguments().map(|word| str::from_utf8(word).unwrap()));
        let length = if self.docs.contains_key(&words[0].to_lowercase()) { 1 } else { 2 };
        (words[..length].join("|").to_lowercase(), words[length..].to_vec())
    }
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

#[test]
fn every_command_and_option_is_declared_and_none_is_made_up() {
    let Some(redis) = Oracle::start(Kind::Redis8) else { return };
    assert_covers(&redis, &catalog::all());
    let Some(mut valkey) = Oracle::start(Kind::Valkey9) else { return };
    valkey.docs.retain(|name, _| !redis.docs.contains_key(name));
    assert_covers(&valkey, &catalog::valkey());
}

/// The packaged Redis lacks these, and our server's own tests hold its `COMMAND DOCS` to theirs.
#[test]
fn so_is_every_one_of_json_and_bloom_filters() {
    let server = resp_server_mini::Server::start().unwrap();
    let mut ours = Oracle::at(&server.url(), Box::new(server));
    ours.docs.retain(|name, _| name.contains('.'));
    // Its `COMMAND DOCS` has no subcommands.
    ours.docs.get_mut("json.debug").unwrap().token = Some("MEMORY".into());
    assert_covers(&ours, &catalog::modules());
}

fn assert_covers(oracle: &Oracle, catalog: &[(&str, Request)]) {
    let mut sent = BTreeMap::<_, BTreeSet<_>>::new();
    for (_, request) in catalog {
        let (name, words) = oracle.split(request);
        sent.entry(name).or_default().extend(words);
    }
    let mut faults = Vec::new();
    for (name, words) in &sent {
        let tokens = oracle.docs[name].tokens();
        let keywords = words.iter().filter(|word| word.starts_with(char::is_uppercase));
        let made_up = keywords.filter(|word| !tokens.contains(*word));
        faults.extend(made_up.map(|word| format!("{name} has no {word}")));
    }
    let is_built = |doc: &Doc| HAS_NEWER_TYPES || !lists("array module", &doc.group);
    for (name, doc) in oracle.docs.iter().filter(|(_, doc)| is_built(doc)) {
        let is_excused = ABSENT.iter().any(|(names, _)| lists(names, name))
            || name.ends_with("|help")
            || doc.doc_flags.iter().any(|flag| flag == "deprecated");
        let Some(words) = sent.get(name) else {
            faults.extend((!is_excused).then(|| format!("{name} is missing")));
            continue;
        };
        let is_unsent = |token| UNSENT.iter().any(|it| lists(it.0, name) && lists(it.1, token));
        let missing = doc.tokens().into_iter().filter(|it| !words.contains(it) && !is_unsent(it));
        faults.extend(missing.map(|token| format!("{name} lacks {token}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn each_command_reads_blocks_and_has_keys_as_redis_says() {
    type Info = (String, i64, Vec<String>, (), (), (), (), (), (), ());
    let Some(oracle) = Oracle::start(Kind::Redis8) else { return };
    let mut faults = Vec::new();
    for (call, request) in catalog::all() {
        let (name, words) = oracle.split(&request);
        let [(_, _, flags, ..)]: [Info; 1] =
            oracle.redis.raw("COMMAND INFO").arg(&name).run().unwrap();
        let has = |flag| flags.iter().any(|it| it == flag);
        let keys = Vec::from_iter(request.keys().map(|key| str::from_utf8(key).unwrap()));
        // Redis flags only commands on keys, and takes shard channels for no keys.
        let reads = if has("readonly") || has("write") || name.contains("eval") || name == "fcall" {
            has("readonly")
        } else {
            request.is_read_only()
        };
        let blocks = has("blocking") && (!name.starts_with("xread") || words.contains(&"BLOCK"));
        let lookup = oracle.redis.raw("COMMAND GETKEYS").arg(crate::Each(request.arguments()));
        let mut expected: Vec<String> = lookup.run().unwrap_or_default();
        if name == "spublish" {
            expected.extend(words.iter().filter(|it| it.starts_with('k')).map(|&it| it.into()));
        }
        expected.sort();
        if (request.is_read_only(), request.blocks()) != (reads, blocks) || keys != expected {
            faults.push(format!("{call}: {flags:?}, with the keys {expected:?}"));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn any_number_of_keys_is_known_behind_their_count() {
    use crate::Command;

    for count in 1..70 {
        let keys = Vec::from_iter((0..count).map(|key| format!("k{key}")));
        let request = super::sintercard(&keys).limit(1).into_cmd().request;
        assert!(request.keys().eq(keys.iter().map(String::as_bytes)), "{count} keys");
    }
}

#[test]
fn every_declaration_is_in_the_catalog_and_is_run_by_a_test() {
    let text_of = |folder| {
        let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
        String::from_iter(files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok()))
    };
    let (declarations, tests) = (text_of("src/cmd"), text_of("tests/commands"));
    let catalog = include_str!("catalog.rs").to_owned();
    fn words(text: &str) -> BTreeSet<&str> {
        text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect()
    }
    let mut declared = BTreeSet::from_iter(declarations.split("///").filter_map(|after_comment| {
        // The line behind a comment, and the next if the properties fill that one.
        let (_, code) = after_comment.split_once('\n')?;
        let starts = ["    read", "    write", "            fn "];
        let (_, name) =
            starts.iter().find(|it| code.starts_with(**it)).and(code.split_once("fn "))?;
        name.split(['(', '<']).next()
    }));
    // This method of `Commands` is indented like an option.
    declared.remove("run");
    assert!(declared.contains("xadd") && declared.contains("keep_ttl"));
    for (place, text) in [("the catalog", &catalog), ("tests/commands", &tests)] {
        let missing = Vec::from_iter(declared.difference(&words(text)).copied());
        assert!(missing.is_empty(), "{place} lacks {missing:?}");
    }
}
