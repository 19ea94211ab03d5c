//! The small languages inside commands: paths into JSON, and the filters of vector sets.

use fastrand::Rng;
use resp_server_mini::Compat;

use super::session::Session;
use crate::generate::{damage, pick};

const DOCUMENT: &str = r#"{"a":[1,2.5,"x",[[]],{"a":null}],"b":{"a":{"b":true},"c":"^a"},"":0}"#;

/// The input is a path. `JSON.RESP` and `JSON.TYPE` find the same values, and writes keep the
/// document sound.
pub(crate) fn json_path(path: &[u8]) {
    let mut session = Session::new(Compat::Redis8_8);
    let mut ask = |command: &str, operands: &[&str]| {
        session.ask(0, &["JSON.SET", "k", "$", DOCUMENT]);
        let start = [command.as_bytes(), b"k", path].into_iter();
        session.ask(0, &Vec::from_iter(start.chain(operands.iter().map(|it| it.as_bytes()))))
    };
    if let Some(types) = ask("JSON.TYPE", &[]).as_slice() {
        let values = ask("JSON.RESP", &[]);
        assert_eq!(values.as_slice().map_or(types.len(), <[_]>::len), types.len());
        assert!(ask("JSON.DEL", &[]).as_integer().unwrap_or(0) <= types.len() as i64);
    }
    ask("JSON.GET", &[]);
    ask("JSON.CLEAR", &[]);
    ask("JSON.ARRPOP", &[]);
    ask("JSON.ARRINSERT", &["0", DOCUMENT]);
    ask("JSON.NUMINCRBY", &["1"]);
    ask("JSON.MERGE", &[r#"{"a":null,"b":{"a":[]}}"#]);
    ask("JSON.SET", &[DOCUMENT]);
    session.finish();
}

pub(crate) fn generate_json_path(rng: &mut Rng) -> Vec<u8> {
    const STEPS: &[&str] = &[
        ".a",
        ".b",
        "..a",
        ".*",
        "..*",
        "[0]",
        "[-1]",
        "[1:]",
        "[::2]",
        "[0,0]",
        "['a',\"b\"]",
        "['']",
        "[?(@.a)]",
        "[?(@>1 && @!=$.a[0] || (@=~'x'))]",
        "[?@..*=~$.b.c]",
        "[?(@[?(@==null)])]",
    ];
    let start = *pick(rng, &["$", "$", "$", ""]);
    pieces(rng, start, STEPS)
}

/// The input is a filter. Of the members that have its fields, it or its opposite takes each.
pub(crate) fn vector_filter(filter: &[u8]) {
    let mut session = Session::new(Compat::Redis8_8);
    for (name, attributes) in
        [("full", r#"{"n":2,"s":"ab","l":[1,"a",[]],"z":null}"#), ("odd", "[")]
    {
        session.ask(0, &["VADD", "k", "VALUES", "1", "1", name, "SETATTR", attributes]);
    }
    let mut count = |filter: &[u8]| {
        let found = session.ask(0, &[b"VSIM", &b"k"[..], b"ELE", b"full", b"FILTER", filter]);
        found.as_slice().map(<[_]>::len)
    };
    if let (Some(taken), Some(left)) = (count(filter), count(&[b"not (", filter, b")"].concat())) {
        assert!(taken + left == 2 || (taken + left < 2 && filter.contains(&b'.')));
    }
    session.finish();
}

pub(crate) fn generate_vector_filter(rng: &mut Rng) -> Vec<u8> {
    const PARTS: &[&str] = &[
        " > 1",
        " == 'ab'",
        " in .l",
        " in [2, \"a\",]",
        " ** -2",
        " % 0",
        " and not .z",
        " || (.s + 1e3)",
        " != null",
        " - .missing",
        " in .s",
    ];
    let start = *pick(rng, &[".n", ".s", "1", "!'a\\''", "(.l)"]);
    pieces(rng, start, PARTS)
}

fn pieces(rng: &mut Rng, start: &str, parts: &[&str]) -> Vec<u8> {
    let mut text = Vec::from(start);
    (0..rng.usize(..5)).for_each(|_| text.extend(pick(rng, parts).bytes()));
    damage(rng, &mut text);
    text
}
