//! JSON documents, and paths into them. Few names are used, so that paths find something.
//!
//! No array starts with a number. RedisJSON 8.8.0 packs those that do, and then prints fewer digits
//! of their floats, misses their items in filters, refuses to clear them, and can crash on a write.

use super::words::Words;

const NAMES: &str = "a a b b c d";

pub(super) fn document(words: &mut Words) -> String {
    let is_object = !words.one_in(4);
    container(words, is_object, 3)
}

fn container(words: &mut Words, is_object: bool, depth: u32) -> String {
    let parts = (0..words.rng.usize(..6)).map(|index| match is_object {
        true => format!("\"{}\":{}", words.pick(NAMES), value(words, depth - 1, true)),
        false => value(words, depth - 1, index > 0),
    });
    let parts = Vec::from_iter(parts).join(",");
    if is_object { format!("{{{parts}}}") } else { format!("[{parts}]") }
}

fn value(words: &mut Words, depth: u32, may_be_number: bool) -> String {
    match words.rng.u32(..if depth > 0 { 12 } else { 7 }) {
        0 if may_be_number => words.pick("1.5 -0.25 2.0 0.1 1e21 1e-7").into(),
        1 | 2 if may_be_number => words.pick("0 1 1 2 3 -1 300 5000000000").into(),
        0..5 => string(words).into(),
        5 | 6 => words.pick("true false null").into(),
        choice => container(words, choice < 9, depth),
    }
}

fn string(words: &mut Words) -> &'static str {
    words.pick(r#""a" "a" "b" "ab" "" "1" "é" "\n\"\u0001""#)
}

/// What goes to the argument `name` of `command`, which is not a path.
pub(super) fn operand(words: &mut Words, command: &str, name: &str) -> String {
    match name {
        _ if words.one_in(25) => words.pick(r#"x { [1, "a 1e400 null 1 "a""#).into(),
        "number" => words.pick("0 1 2 3 -1 0.5 1.5 2.0").into(),
        "json-string" => string(words).into(),
        _ if !command.starts_with("json.arr") && words.one_in(3) => document(words),
        _ => value(words, 2, true),
    }
}

pub(super) fn path(words: &mut Words) -> String {
    let steps: String =
        (0..[0, 1, 1, 1, 1, 2, 2, 3][words.rng.usize(..8)]).map(|_| step(words)).collect();
    match words.rng.u32(..40) {
        0 => format!("${steps}{}", words.pick(". [ [a] [1:2:0] [?(] ] ['a',0]")),
        1..6 if !steps.is_empty() => steps,
        6..9 => steps.strip_prefix('.').unwrap_or(".").into(),
        _ => format!("${steps}"),
    }
}

fn step(words: &mut Words) -> String {
    match words.rng.u32(..20) {
        0..9 => format!(".{}", words.pick(NAMES)),
        9 | 10 => words.pick(r#"['a'] ["b"] ['a','b'] ['c','a'] .['d']"#).into(),
        11 | 12 => {
            words.pick("[0] [0] [1] [-1] [-9] [4] [0,1] [2,0,-1] [1:] [:2] [::2] [-2:-1]").into()
        }
        13 | 14 => words.pick(".* [*]").into(),
        15..18 => words.pick("..a ..b ..* ..[0] ..c").into(),
        _ => format!("[?({})]", filter(words)),
    }
}

fn filter(words: &mut Words) -> String {
    let subject = words.pick("@ @ @.a @.b @['a'] @.a.b @[1] @.* @..a");
    match words.rng.u32(..10) {
        0 => format!("{} {} {}", filter(words), words.pick("&& ||"), filter(words)),
        1 => format!("({})", filter(words)),
        2 => subject.into(),
        3 => format!("{subject}=~{}", words.pick(r#""^a" 'b$' "(?i)A" "(" @.b"#)),
        _ => {
            let other = words.pick(r#"0 1 2 1.5 2.0 -1 "a" 'b' true false null $.a $.b $[1] @.b"#);
            format!("{subject}{}{other}", words.pick("== == != < <= > >="))
        }
    }
}
