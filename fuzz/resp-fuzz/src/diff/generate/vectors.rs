//! Vectors, their attributes, and filters over those. Each key has a shape of its own, so that most
//! additions fit it.

use super::words::Words;
use crate::command::{Command, command};

/// Adds the arguments of `VADD` or `VSIM` up to the options, and for `VADD` the quantization.
pub(super) fn start(command: &mut Command, words: &mut Words) {
    let key = words.key("vector-set");
    if command.is("vadd") {
        *command = member(&key, words);
        return;
    }
    command.push(key.clone());
    if words.one_in(3) {
        command.0.extend([b"ELE".into(), words.member()]);
    } else {
        vector(command, dimensions(&key), words);
    }
}

pub(super) fn addition(key: &str, words: &mut Words) -> Command {
    let mut command = member(key, words);
    command.0.extend(["SETATTR".into(), attributes(words).into()]);
    command
}

fn dimensions(key: &str) -> usize {
    if key.ends_with('3') { 5 } else { 4 }
}

fn member(key: &str, words: &mut Words) -> Command {
    let mut command = command!("VADD", key);
    if key.ends_with('2') != words.one_in(40) {
        command.0.extend(["REDUCE", "3"].map(Vec::from));
    }
    vector(&mut command, dimensions(key), words);
    command.push(words.member());
    let quantization = match key.chars().next_back() {
        _ if words.one_in(30) => words.pick("Q8 NOQUANT BIN"),
        Some('2') => "NOQUANT",
        Some('3') => "BIN",
        _ => "Q8",
    };
    command.push(quantization);
    command
}

fn vector(command: &mut Command, dimensions: usize, words: &mut Words) {
    let len = dimensions - usize::from(words.one_in(30));
    let parts = Vec::from_iter((0..len).map(|_| f32::from(words.rng.i8(-8..=8)) / 4.0));
    if words.one_in(2) {
        command.0.extend([b"FP32".into(), parts.iter().flat_map(|it| it.to_le_bytes()).collect()]);
    } else {
        command.0.extend([b"VALUES".into(), len.to_string().into()]);
        command.0.extend(parts.iter().map(|part| part.to_string().into()));
    }
}

pub(super) fn attributes(words: &mut Words) -> String {
    if words.one_in(10) {
        return words.pick("{} x [1] ").into();
    }
    let mut value = || words.pick(r#"0 1 2 2.5 -3 "a" "ab" "2" "" true false null [1,"a"] [] {}"#);
    format!(r#"{{"n":{},"s":{}}}"#, value(), value())
}

pub(super) fn filter(words: &mut Words) -> String {
    let operand = words.pick(r#".n .n .n .s .s .x 0 1 2 -3 2.5 "a" 'ab' "2" [1,2] ["a"]"#);
    let operator = words.pick("== == != < <= > >= in in and or && || + - * / % **");
    match words.rng.u32(..20) {
        0 => format!("{operand} {}", words.pick("> ) = true 1")),
        1 => format!("not ({})", filter(words)),
        2 => format!("({}) {operator} {operand}", filter(words)),
        3 => format!("{operand} {} null ", words.pick("== !=")),
        4..12 => format!("{operand} {operator} {}", filter(words)),
        _ => operand.into(),
    }
}
