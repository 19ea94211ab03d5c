//! All that a server holds, as text that can be compared with another's.

use std::time::SystemTime;

use resp_codec::{Quoted, Value};

use crate::support::{Connection, elements, text};

/// A line for each library, and for each fact about a key.
pub struct Contents(pub Vec<String>);

impl Contents {
    pub fn of(connection: &mut Connection) -> Self {
        let libraries = connection.ask("FUNCTION LIST WITHCODE");
        let code = |library| format!("library {}", spelled(elements(library).last()));
        let mut lines: Vec<_> = libraries.as_slice().unwrap_or(&[]).iter().map(code).collect();
        for_each_key(connection, |connection, database, key| {
            let facts = facts(connection, key);
            lines.extend(facts.iter().map(|fact| format!("{database} {key} {fact}")));
        });
        // Redis gives an empty stream this first ID once it has come from a version 9 file.
        let highest_id = format!("{0}-{0}", u64::MAX);
        lines.iter_mut().for_each(|line| *line = line.replace(&highest_id, "0-0"));
        lines.sort();
        Self(lines)
    }

    /// Without the facts, or the fields of a stream, that have these names.
    pub fn without(mut self, names: &[&str]) -> Self {
        for name in names {
            self.0.retain(|line| !line.contains(&format!(" {name}: ")));
            for line in &mut self.0 {
                while let Some((ahead, behind)) = line.split_once(&format!("\"{name}\" ")) {
                    *line = ahead.to_owned() + behind.split_once(' ').map_or("", |(_, rest)| rest);
                }
            }
        }
        self
    }

    /// Without what a server that repeats another's commands notes by its own clock and layout.
    pub fn repeatable(self) -> Self {
        self.without(&["encoding", "seen-time", "active-time", "radix-tree-keys"])
    }

    #[track_caller]
    pub fn assert_same(&self, expected: &Self) {
        assert!(expected.0.len() > 50, "the sample data is missing");
        self.0.iter().zip(&expected.0).for_each(|(line, expected)| assert_eq!(line, expected));
        assert_eq!(self.0.len(), expected.0.len());
    }
}

/// Checks a replica, or a server that has loaded an append-only file.
#[track_caller]
pub fn assert_same_data(copy: &mut Connection, original: &mut Connection) {
    Contents::of(copy).repeatable().assert_same(&Contents::of(original).repeatable());
}

/// Gives each key quoted for an inline command, with its database selected.
pub fn for_each_key(connection: &mut Connection, mut visit: impl FnMut(&mut Connection, u8, &str)) {
    for database in (0..16).rev() {
        connection.ok(&format!("SELECT {database}"));
        let mut keys: Vec<_> =
            elements(&connection.ask("KEYS *")).iter().map(spelled_one).collect();
        keys.sort();
        keys.iter().for_each(|key| visit(connection, database, key));
    }
}

fn facts(connection: &mut Connection, key: &str) -> Vec<String> {
    let mut facts =
        Vec::from_iter(deadline(connection, key).map(|time| format!("expires: {time}")));
    let mut ask = |command: String| connection.ask(&command);
    facts.push(format!("encoding: {}", text(&ask(format!("OBJECT ENCODING {key}")))));
    let kind = ask(format!("TYPE {key}"));
    let mut add = |name: &str, values: &[Value]| facts.push(format!("{name}: {}", spelled(values)));
    match text(&kind) {
        "string" => add("string", &[ask(format!("GET {key}"))]),
        "list" => add("list", elements(&ask(format!("LRANGE {key} 0 -1")))),
        "zset" => {
            let pairs = ask(format!("ZRANGE {key} 0 -1 WITHSCORES"));
            // Versions spell a score differently.
            let score = |score| format!("{:?}", text(score).parse::<f64>().expect("a score"));
            let pairs = elements(&pairs).chunks(2);
            let pairs = pairs.flat_map(|pair| [pair[0].clone(), Value::bulk(score(&pair[1]))]);
            add("zset", &Vec::from_iter(pairs));
        }
        "set" => {
            elements(&ask(format!("SMEMBERS {key}"))).chunks(1).for_each(|it| add("member", it))
        }
        "hash" => {
            for pair in elements(&ask(format!("HGETALL {key}"))).chunks(2) {
                let deadline = ask(format!("HPEXPIRETIME {key} FIELDS 1 {}", spelled(&pair[..1])));
                add("field", &[pair, deadline.as_slice().unwrap_or(&[])].concat());
            }
        }
        "stream" => {
            for pair in elements(&ask(format!("XINFO STREAM {key} FULL COUNT 0"))).chunks(2) {
                // It counts the nodes of an index, which no snapshot holds.
                if text(&pair[0]) != "radix-tree-nodes" {
                    add(text(&pair[0]), &pair[1..]);
                }
            }
        }
        other => panic!("{key} is a {other}"),
    }
    facts
}

/// In Unix milliseconds. Redis 6.2 only says how long is left, so there it is rounded.
pub fn deadline(connection: &mut Connection, key: &str) -> Option<i64> {
    let left = Some(connection.integer(&format!("PTTL {key}"))).filter(|&left| left >= 0)?;
    let now = SystemTime::UNIX_EPOCH.elapsed().expect("the time").as_millis() as i64;
    let rounded = (now + left + 500_000) / 1_000_000 * 1_000_000;
    Some(connection.ask(&format!("PEXPIRETIME {key}")).as_integer().unwrap_or(rounded))
}

fn spelled<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    values.into_iter().map(spelled_one).collect::<Vec<_>>().join(" ")
}

fn spelled_one(value: &Value) -> String {
    match value {
        Value::Bulk(bytes) => Quoted::new(bytes).to_string(),
        Value::Integer(int) => int.to_string(),
        Value::Array(values) => format!("[{}]", spelled(values)),
        Value::Null => "nil".into(),
        other => panic!("unexpected: {other}"),
    }
}
