//! Values for arguments, chosen by their documented name and type. The pools are small, so that
//! commands collide, and hold the boundaries. A name that is not known here gets a value of its type.

use std::collections::HashSet;

use fastrand::Rng;

use super::{json, vectors};
use crate::diff::catalog::{Argument, Syntax};
use crate::diff::guard::SHORTEST_SPAN;
use crate::diff::normalize::FIXED_DEADLINES;

pub(in crate::diff) const DATABASES: [&str; 2] = ["0", "1"];

/// A command group, the prefix of its keys, and the type that they mostly hold.
const FAMILIES: [(&str, &str, &str); 13] = [
    ("string", "str", "string"),
    ("bitmap", "str", "string"),
    ("list", "list", "list"),
    ("hash", "hash", "hash"),
    ("set", "set", "set"),
    ("sorted-set", "zset", "zset"),
    ("geo", "geo", "zset"),
    ("hyperloglog", "hll", "string"),
    ("stream", "stream", "stream"),
    ("array", "array", "array"),
    ("bloom", "bloom", "MBbloom--"),
    ("json", "json", "ReJSON-RL"),
    ("vector-set", "vset", "vectorset"),
];
const KEYS_OF_A_FAMILY: u32 = 3;

const BOUNDARIES: &str = "127 128 -128 -129 255 256 32767 32768 -32769 2147483647 2147483648 \
    -2147483648 -2147483649 4294967295 4294967296 9007199254740993 4611686018427387904 \
    9223372036854775806 9223372036854775807 -9223372036854775807 -9223372036854775808";
const NOT_INTEGERS: &str = "9223372036854775808 -9223372036854775809 18446744073709551615 \
    18446744073709551616 1.5 +1 01 -0 1e2 0x10 x -";
const DOUBLES: &str = "0.1 0.2 1.5 -2.5 3.0 1e3 1e-7 1e17 1e21 .5 5. -0 inf -inf +inf \
    3.141592653589793 1.7976931348623157e308 -1e308 5e-324 9007199254740993";
const NOT_DOUBLES: &str = "nan 1e400 1e-400 1e5000 0x10 infinity 1,5 1e x -";
const ODD_IDS: &str = "0 0-0 0-1 - + $ > 1-* 1- -1 1-x 5000000000000-0 5000000000000-1 \
    18446744073709551615-18446744073709551615 18446744073709551616 1-18446744073709551615";

/// `DUMP` payloads in format 9: two strings, a list, a set, a hash and a sorted set.
const PAYLOADS: [&[u8]; 6] = [
    b"\x00\x02\x68\x69\x09\x00\x7f\x99\xce\x24\xda\xb7\x78\xa5",
    b"\x00\xc0\x07\x09\x00\xa4\x3f\x19\x6e\xd7\x2d\xad\x23",
    b"\x01\x02\x01\x61\x01\x62\x09\x00\xe2\x5a\xc1\xb2\x81\x85\x79\xf4",
    b"\x02\x02\x01\x31\x01\x32\x09\x00\x70\x42\xbf\x20\x6d\x36\x55\x3a",
    b"\x04\x01\x01\x61\x01\x31\x09\x00\x7e\xc4\x0c\xa4\x6e\xfe\xbe\xa1",
    b"\x05\x01\x01\x61\x00\x00\x00\x00\x00\x00\xf8\x3f\x09\x00\x95\x51\xf9\x43\x10\x6f\x3a\x6b",
];

pub(in crate::diff) fn common_keys() -> impl Iterator<Item = String> {
    let prefixes = FAMILIES[1..].iter().map(|(_, prefix, _)| prefix);
    let numbered = |prefix| (1..=KEYS_OF_A_FAMILY).map(move |n| format!("{prefix}:{n}"));
    prefixes.flat_map(numbered)
}

/// The type that a key is named after.
fn kind_of(key: &str) -> &'static str {
    let family = FAMILIES.iter().find(|(_, prefix, _)| key.split(':').next() == Some(prefix));
    family.map_or("none", |(_, _, kind)| kind)
}

pub(super) struct Words {
    pub rng: Rng,
    spans: HashSet<i64>,
    /// The milliseconds of the latest stream ID.
    stream_time: u64,
    last_key: Option<String>,
}

impl Words {
    pub fn new(rng: Rng) -> Self {
        Self { rng, spans: HashSet::new(), stream_time: 0, last_key: None }
    }

    pub fn argument(&mut self, syntax: &Syntax, argument: &Argument) -> Vec<u8> {
        let (command, group) = (syntax.name.as_str(), syntax.group.as_str());
        let (name, kind) = (argument.name.as_str(), argument.kind.as_str());
        let text = match (group, name) {
            _ if kind == "key" => {
                self.key(if command.starts_with("sort") { "sort" } else { group })
            }
            ("json", "path") => json::path(self),
            ("json", "indent" | "newline" | "space") => self.pick("\t \n __").into(),
            ("json", _) if kind != "integer" => json::operand(self, command, name),
            ("bloom", "error" | "error_rate") => self.pick("0.1 0.01 0.001 0.3 0 1 x").into(),
            ("bloom", "capacity" | "expansion") => self.pick("1 2 3 5 20 100 0 -1 x").into(),
            ("bloom", "iterator") => self.pick("0 0 1 1 2 9 17 145 -1 x").into(),
            ("array", "index" | "start" | "end") if !self.one_in(10) => self.array_index(command),
            ("array", "pattern") if self.one_in(2) => {
                self.pick(r"^a 1. [a-c] ^[^z] a|m. \d+ ^-?[0-9]{2,3} (b|1)+ [[:alpha:]] M").into()
            }
            ("vector-set", "start") => self.pick("- - - [a (a [c (m1 [1 + a [").into(),
            ("vector-set", "end") => self.pick("+ + + [e (e [c (m7 [3 - e (").into(),
            ("vector-set", "attributes" | "json") => vectors::attributes(self),
            ("vector-set", "expression") => vectors::filter(self),
            ("vector-set", "numlinks") => self.pick("16 16 16 16 16 16 8 3 x").into(),
            ("vector-set", "max_distance") => self.pick("0.1234 0.4321 0.7654 2 0 x").into(),
            (_, "serialized-value") => return self.payload(),
            ("generic", "seconds") if command == "restore" => self.integer(),
            ("stream", "milliseconds") | (_, "timeout") => {
                self.pick("0 0 0 0 0 1000000 -1 x").into()
            }
            (_, "ttl") if self.one_in(2) => "0".into(),
            (_, "seconds") => self.span_or_odd(1),
            (_, "milliseconds" | "ttl") => self.span_or_odd(1000),
            (_, "min-idle-time") if !self.one_in(3) => "0".into(),
            (_, "min-idle-time" | "ms") => self.span_or_odd(1000),
            _ if kind == "unix-time" => self.deadline(name.ends_with("milliseconds")),
            (_, "cursor") => self.pick("0 0 0 0 0 0 0 0 1 -1 x").into(),
            (_, "count") if command.ends_with("scan") && !self.one_in(4) => "10000".into(),
            (_, "db" | "destination-db" | "index1" | "index2") | ("connection", "index") => {
                self.pick("0 0 0 0 1 1 1 -1 16 x 4294967296").into()
            }
            (_, "protover") => self.pick("2 3 2 3 1 4 x").into(),
            (_, "type") => self.pick("string list set zset hash stream STRING x").into(),
            (_, "by-pattern" | "get-pattern") => self.pick("# str:* hash:*->a nosort *").into(),
            ("pubsub", "channel" | "shardchannel") => self.pick("c1 c2 news").into(),
            (_, "pattern") => self.pick(r"* * c* ? *1 [a-c]* [^a]* s*:? m1* \a a [ *:[21]").into(),
            _ if name.ends_with("digest") => {
                self.pick("e6c632b61e964e1f 0000000000000000 x").into()
            }
            ("stream", _) if kind == "string" && !matches!(name, "field" | "value") => {
                self.stream_word(command, name)
            }
            ("sorted-set", "min" | "max" | "start" | "stop") => self.bound(command, kind),
            ("sorted-set", "increment" | "weight") => self.double(),
            (_, "lowerbound" | "upperbound") if self.one_in(4) => self.double(),
            (_, "lowerbound" | "upperbound") | ("array", "start" | "end") => self.integer(),
            ("geo", "longitude") => self.coordinate(13.0, "180 -180 181 0 x"),
            ("geo", "latitude") => self.coordinate(38.0, "85.05112878 -85.05112878 86 0 nan"),
            ("geo", "radius" | "width" | "height") => {
                self.pick("0 1 50 100 200 500.5 20000 100000 1e7 -1 x").into()
            }
            ("bitmap", "encoding") => {
                self.pick("u1 u4 u8 u8 i8 i8 i5 u16 i32 u63 i64 u64 i0 I8").into()
            }
            ("bitmap", "offset") if self.one_in(6) => self.pick("#0 #1 #3 #-1 100 1000").into(),
            ("bitmap", "bit" | "value") if !command.starts_with("bitfield") => {
                self.pick("0 1 0 1 0 1 1 2 -1").into()
            }
            _ if kind == "integer" => self.integer(),
            _ if kind == "double" => self.double(),
            (_, "element") if self.one_in(60) => "e".repeat(self.rng.usize(4000..9000)),
            (_, "value") => return self.value(),
            _ => return self.member(),
        };
        text.into_bytes()
    }

    pub fn key(&mut self, group: &str) -> String {
        let group = match group {
            "sort" => self.pick("list set sorted-set"),
            "sorted-set" if self.one_in(12) => "set",
            _ => group,
        };
        let own = FAMILIES.iter().find(|family| family.0 == group).filter(|_| !self.one_in(15));
        let (_, prefix, _) = own.unwrap_or(&FAMILIES[self.rng.usize(..FAMILIES.len())]);
        let number = self.rng.u32(1..=KEYS_OF_A_FAMILY).min(self.rng.u32(1..=KEYS_OF_A_FAMILY));
        self.last_key.insert(format!("{prefix}:{number}")).clone()
    }

    pub fn last_key(&mut self) -> Option<(String, &'static str)> {
        self.last_key.take().map(|key| (key.clone(), kind_of(&key)))
    }

    pub fn member(&mut self) -> Vec<u8> {
        match self.rng.u32(..40) {
            0 => Vec::new(),
            1 => b"z\0\xff\r\n".to_vec(),
            2 => vec![b'x'; self.rng.usize(63..=65)],
            3 => self.pick(BOUNDARIES).into(),
            4 => self.pick(NOT_INTEGERS).into(),
            5..15 => self.pick("1 2 3 0 -1 m1 m7").into(),
            _ => self.pick("a b c d e").into(),
        }
    }

    pub fn value(&mut self) -> Vec<u8> {
        match self.rng.u32(..20) {
            0 => vec![b'v'; [20, 44, 45, 253, 254][self.rng.usize(..5)]],
            1 => (0..self.rng.usize(1..12)).map(|_| self.rng.u8(..)).collect(),
            2 => self.pick("ohmytext mynewtext abcabc").into(),
            3 | 4 => self.double().into(),
            5..9 => self.integer().into(),
            _ => self.member(),
        }
    }

    /// A word for a place where it probably does not belong.
    pub fn odd(&mut self) -> &'static str {
        match self.rng.u32(..8) {
            0 => "",
            1 => [" 1", "1 ", "a b"][self.rng.usize(..3)],
            2 => self.pick(BOUNDARIES),
            3 => self.pick(NOT_INTEGERS),
            4 => self.pick(NOT_DOUBLES),
            _ => self.pick("0 1 -1 2 x NX COUNT LIMIT"),
        }
    }

    fn integer(&mut self) -> String {
        match self.rng.u32(..30) {
            0..3 => self.pick(BOUNDARIES).into(),
            3 => self.pick(NOT_INTEGERS).into(),
            4 | 5 => self.rng.i32(-140..140).to_string(),
            6..12 => self.rng.i32(-4..0).to_string(),
            _ => self.pick("0 0 1 1 1 2 2 3 4 5 7 10").into(),
        }
    }

    /// Mostly low, and otherwise about the ends of a slice and of the whole array.
    fn array_index(&mut self, command: &str) -> String {
        match self.rng.u32(..12) {
            0 => self.rng.u32(4090..4100).to_string(),
            1 => self.pick("18446744073709551613 18446744073709551614 18446744073709551615").into(),
            2..6 if command == "argrep" => self.pick("- +").into(),
            2 => self.rng.u32(..140).to_string(),
            _ => self.rng.u32(..14).to_string(),
        }
    }

    fn double(&mut self) -> String {
        match self.rng.u32(..30) {
            0 => self.pick(NOT_DOUBLES).into(),
            1..11 => self.pick(DOUBLES).into(),
            _ => self.rng.i32(-3..10).to_string(),
        }
    }

    /// One end of a range of a sorted set. `ZRANGE` takes any of the three kinds.
    fn bound(&mut self, command: &str, kind: &str) -> String {
        let by = match kind {
            "integer" => 0,
            "double" => 1,
            _ if command.contains("lex") => 2,
            _ => self.rng.u32(..5) % 3,
        };
        match by {
            0 => self.integer(),
            1 if self.one_in(3) => self.pick("-inf +inf (-inf (inf (").into(),
            1 => format!("{}{}", if self.one_in(3) { "(" } else { "" }, self.double()),
            _ => self.pick("- + - + [a (a [c (c [e (m5 [ ( [1 a").into(),
        }
    }

    /// A span of `per_second` units that the episode has not had, so that no two deadlines tie.
    pub fn span(&mut self, per_second: i64) -> String {
        loop {
            let seconds = self.rng.i64(SHORTEST_SPAN / 1000..100_000) * 1000;
            if self.spans.insert(seconds) {
                return (seconds * per_second).to_string();
            }
        }
    }

    fn span_or_odd(&mut self, per_second: i64) -> String {
        match self.rng.u32(..12) {
            0 => self.pick("0 -1 -100").into(),
            1 => {
                self.pick("9223372036854775807 -9223372036854775808 9223372036854775 1.5 x").into()
            }
            _ => self.span(per_second),
        }
    }

    fn deadline(&mut self, in_milliseconds: bool) -> String {
        let seconds = FIXED_DEADLINES.start + self.rng.i64(0..3);
        match self.rng.u32(..12) {
            0 | 1 => self.pick("0 1 -1 1000000000").into(),
            2 => self.pick("9223372036854775807 9223372036854776 281474976710656 x").into(),
            _ if in_milliseconds => format!("{seconds}{}", self.pick("000 000 001 499 500 999")),
            _ => seconds.to_string(),
        }
    }

    fn coordinate(&mut self, centre: f64, edges: &'static str) -> String {
        if self.one_in(15) { self.pick(edges).into() } else { self.degrees(centre) }
    }

    pub fn degrees(&mut self, centre: f64) -> String {
        format!("{:.5}", centre + self.rng.f64() * 2.0)
    }

    fn stream_word(&mut self, command: &str, name: &str) -> String {
        match name {
            "group" => self.pick("g1 g1 g1 g2").into(),
            "consumer" => self.pick("c1 c2 c3").into(),
            "pid" | "iid" => self.pick("p1 p2").into(),
            "threshold" if self.one_in(2) => self.integer(),
            _ if self.one_in(10) => self.pick(ODD_IDS).into(),
            "id" if command == "xadd" => self.next_id(),
            "id" if command == "xreadgroup" && !self.one_in(3) => ">".into(),
            "id" if command == "xread" && self.one_in(3) => self.pick("$ + 0").into(),
            "start" if self.one_in(2) => "-".into(),
            "end" if self.one_in(2) => "+".into(),
            "start" | "end" if self.one_in(4) => format!("({}", self.old_id()),
            _ => self.old_id(),
        }
    }

    pub fn next_id(&mut self) -> String {
        if self.one_in(5) {
            return format!("{}-*", self.stream_time);
        }
        self.stream_time += 1;
        format!("{}-0", self.stream_time)
    }

    /// An ID that some stream probably has, from near the start or the end.
    fn old_id(&mut self) -> String {
        let latest = self.stream_time + 1;
        let time = match self.rng.u32(..3) {
            0 => self.rng.u64(..=latest.min(8)),
            1 => self.rng.u64(latest.saturating_sub(8)..=latest),
            _ => self.rng.u64(..=latest),
        };
        if self.one_in(4) { time.to_string() } else { format!("{time}-{}", self.pick("0 0 0 0 1")) }
    }

    fn payload(&mut self) -> Vec<u8> {
        let mut payload = PAYLOADS[self.rng.usize(..PAYLOADS.len())].to_vec();
        if self.one_in(8) {
            payload.remove(self.rng.usize(..payload.len()));
        }
        payload
    }

    /// One of the space-separated `words`.
    pub fn pick(&mut self, words: &'static str) -> &'static str {
        let index = self.rng.usize(..words.split(' ').count());
        words.split(' ').nth(index).unwrap_or_default()
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }
}
