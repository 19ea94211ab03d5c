//! What scripts are made from: the server's own transcripts, its list of commands, and edge cases.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use resp_server_mini::Compat;

use super::script::{self, Line, Words};
use super::session::Session;
use crate::generate::pick;

pub(super) static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::gather);

pub(super) const KEYS: &[&str] = &["a", "b", "k", "s"];

const NUMBERS: &str = "0 1 -1 2 -2 3 5 63 64 127 128 255 256 4096 65536 -32769 2147483647 \
    2147483648 -2147483649 4294967295 4294967296 1800000001 1800000000100 281474976710655 \
    9007199254740993 9223372036854775 4611686018427387904 9223372036854775806 \
    9223372036854775807 -9223372036854775807 -9223372036854775808 18446744073709551615 \
    0.5 -0 1e308 -1e308 5e-324 inf -inf nan 180 -180 85.05112878";
const IDS: &str = "0-0 0-1 1-0 1-1 2-0 5-* * $ > + - (1-1 (+ 18446744073709551615-* \
    18446744073709551615-18446744073709551615 0-18446744073709551615 9223372036854775808-0";
const TEXTS: &[&[u8]] = &[b"", b"\r\n", b"\0", b"\xff", b"*", b"[^a-", b"(a", b"[", b"#", b"*->a"];

/// Each changes how the commands after it work. The words after the colon are the choices.
const SETTINGS: &[&str] = &[
    "HELLO: 2 3",
    "SELECT: 0 1",
    "WATCH: a b k s",
    "PSUBSCRIBE: *",
    "CLIENT TRACKING ON: BCAST NOLOOP OPTIN OPTOUT",
    "DEBUG SET-ACTIVE-EXPIRE: 0 1",
    "CONFIG SET notify-keyspace-events: KEA KEAmn",
    "CONFIG SET hash-max-ziplist-entries: 0 2",
    "CONFIG SET zset-max-ziplist-entries: 0 2",
    "CONFIG SET set-max-intset-entries 1 set-max-listpack-entries: 0 2",
    "CONFIG SET list-max-ziplist-size: 0 1 2 3 -1",
    "CONFIG SET stream-node-max-entries: 0 1 2",
    "CONFIG SET array-slice-size 256 array-sparse-kmax: 0 1 10",
    "CONFIG SET hll-sparse-max-bytes: 0 30",
    "CONFIG SET slowlog-log-slower-than: 0",
    "CONFIG SET tracking-table-max-keys: 1",
    "CONFIG SET timeout: 1",
    "CONFIG SET maxmemory 400 maxmemory-policy: noeviction allkeys-lru allkeys-lfu allkeys-random \
     volatile-lru volatile-lfu volatile-random volatile-ttl",
];

pub(super) struct Vocabulary {
    /// For each transcript, and so for each family of commands, its cases.
    families: Vec<Vec<Vec<Line>>>,
    /// For each command's name, the ways in which it is used.
    uses: BTreeMap<Vec<u8>, Vec<Words>>,
}

impl Vocabulary {
    fn gather() -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../resp-server-mini/tests/transcripts/cases");
        let entries = fs::read_dir(folder).expect("the server's transcripts");
        let mut paths: Vec<_> = entries.map(|entry| entry.expect("a transcript").path()).collect();
        paths.sort();
        let cases = |path| {
            let text = fs::read_to_string(path).expect("a transcript");
            // Some scripts loop thousands of times, which takes seconds under a sanitizer.
            let text = text.replace("000 do", " do");
            let cases =
                text.split("\n= ").map(|case| script::parse(format!("= {case}").as_bytes()));
            cases.filter(|lines| !lines.is_empty()).collect::<Vec<_>>()
        };
        let families: Vec<_> = paths.iter().map(cases).collect();

        let mut uses = BTreeMap::<_, Vec<_>>::new();
        let recorded = families.iter().flatten().flatten().filter_map(Line::words).cloned();
        for words in recorded.chain(listed_commands()) {
            uses.entry(words[0].to_ascii_uppercase()).or_default().push(words);
        }
        Self { families, uses }
    }

    /// Up to `max_len` lines from the start of a case, or else from anywhere in it.
    pub(super) fn passage(&self, rng: &mut Rng, max_len: usize) -> &[Line] {
        let family = pick(rng, &self.families);
        let case = pick(rng, family);
        let rest = &case[if rng.bool() { 0 } else { rng.usize(..case.len()) }..];
        &rest[..rest.len().min(max_len)]
    }

    /// Any command, but more often one that starts as `neighbour` does, as in one family.
    pub(super) fn command(&self, rng: &mut Rng, neighbour: Option<&Words>) -> Words {
        let initial = neighbour.and_then(|words| words[0].first()).filter(|_| rng.bool());
        let is_near = |name: &&Vec<u8>| name.first() == initial;
        let mut names: Vec<_> = self.uses.keys().filter(is_near).collect();
        if names.is_empty() {
            names.extend(self.uses.keys());
        }
        let name = pick(rng, &names);
        self.namesake(rng, name)
    }

    /// Some use of the command with this name.
    pub(super) fn namesake(&self, rng: &mut Rng, name: &[u8]) -> Words {
        let uses = self.uses.get(&name.to_ascii_uppercase());
        uses.map_or_else(|| vec![name.to_vec()], |uses| pick(rng, uses).clone())
    }

    pub(super) fn setting(&self, rng: &mut Rng, client: usize) -> Vec<Line> {
        let (start, choices) = pick(rng, SETTINGS).split_once(": ").expect("a colon");
        let words = start.split(' ').map(Vec::from).chain([any_word(rng, choices)]).collect();
        vec![Line::Send { client, words }]
    }

    /// An edge case, most often of the same kind as `old`.
    pub(super) fn word_like(&self, rng: &mut Rng, old: &[u8]) -> Vec<u8> {
        let is_number =
            |word: &[u8]| str::from_utf8(word).is_ok_and(|it| it.parse::<f64>().is_ok());
        let digits = old.windows(2).enumerate().filter(|(_, pair)| pair[1].is_ascii_digit());
        let digit = rng.choice(digits.map(|(at, _)| at + 1).collect::<Vec<_>>());
        match (rng.u8(..12), digit) {
            (0, _) => pick(rng, TEXTS).to_vec(),
            (1, _) => vec![*pick(rng, b"x7"); *pick(rng, &[44, 45, 65, 253, 256, 700])],
            (2, _) => any_word(rng, IDS),
            (3, _) => any_word(rng, NUMBERS),
            _ if is_number(old) => any_word(rng, NUMBERS),
            _ if old.split(|&byte| byte == b'-').all(is_number) => any_word(rng, IDS),
            // A number inside a script.
            (4..9, Some(at)) => [&old[..at], &any_word(rng, NUMBERS), &old[at + 1..]].concat(),
            (4..7, _) => pick(rng, KEYS).as_bytes().to_vec(),
            _ => {
                let words = self.command(rng, None);
                pick(rng, &words).clone()
            }
        }
    }
}

pub(super) fn any_number(rng: &mut Rng) -> Vec<u8> {
    any_word(rng, NUMBERS)
}

fn any_word(rng: &mut Rng, words: &str) -> Vec<u8> {
    pick(rng, &words.split(' ').collect::<Vec<_>>()).as_bytes().to_vec()
}

/// Every command and subcommand that the engine has, so that none depends on a transcript.
fn listed_commands() -> Vec<Words> {
    let list = Session::new(Compat::Redis8_8).ask(0, &["COMMAND", "LIST"]);
    let names = list.as_slice().expect("a list").iter().filter_map(|name| name.as_str());
    let uses = names.flat_map(|name| ["", "|k", "|k|1"].map(|rest| name.to_uppercase() + rest));
    let mut uses: Vec<Words> = uses.map(|line| line.split('|').map(Vec::from).collect()).collect();
    uses.sort();
    uses
}
