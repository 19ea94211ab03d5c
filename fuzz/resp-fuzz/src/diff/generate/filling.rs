//! Commands that give a key something to work on: sizes around those at which Redis changes an
//! encoding, deadlines, and consumer groups with pending entries.

use super::words::Words;
use super::{json, vectors};
use crate::command::{Command, command};
use crate::diff::guard::{LEVEL_KEY, SCATTERED_KEY};

pub(super) fn commands(group: &str, words: &mut Words) -> Vec<Command> {
    let key = match group {
        "sorted-set" if words.one_in(4) => LEVEL_KEY.into(),
        "geo" if words.one_in(3) => SCATTERED_KEY.into(),
        _ => words.key(group),
    };
    let level = key == LEVEL_KEY;
    let len = match words.rng.u32(..40) {
        0 => words.rng.usize(510..=514),
        1 | 2 => words.rng.usize(126..=130),
        _ => words.rng.usize(2..=8),
    };
    let numeric = words.one_in(3);
    let member = |words: &mut Words, index: usize| match (numeric, len > 8) {
        (true, _) => index.to_string().into_bytes(),
        (false, true) => format!("m{index}").into_bytes(),
        (false, false) => words.member(),
    };
    let repeat =
        |name: &str, words: &mut Words, each: &dyn Fn(&mut Words, usize) -> Vec<Vec<u8>>| {
            let mut command = command!(name, key);
            (0..len).for_each(|index| command.0.extend(each(words, index)));
            command
        };
    let mut commands = match key.split(':').next().unwrap_or_default() {
        "list" => vec![repeat("RPUSH", words, &|words, index| vec![member(words, index)])],
        "set" => vec![repeat("SADD", words, &|words, index| vec![member(words, index)])],
        "array" => vec![repeat("ARINSERT", words, &|words, index| vec![member(words, index)])],
        "hll" => vec![repeat("PFADD", words, &|words, _| {
            (0..4).map(|_| words.rng.u16(..).to_string().into_bytes()).collect()
        })],
        "zset" | "lex" => vec![repeat("ZADD", words, &|words, index| {
            let score = if level { 0 } else { words.rng.i32(-3..10) };
            vec![score.to_string().into_bytes(), member(words, index)]
        })],
        "geo" | "places" => vec![repeat("GEOADD", words, &|words, index| {
            vec![words.degrees(13.0).into(), words.degrees(38.0).into(), member(words, index)]
        })],
        "hash" => {
            let fields = |words: &mut Words, index| vec![member(words, index), words.value()];
            let mut commands = vec![repeat("HSET", words, &fields)];
            if words.one_in(2) {
                let (span, a, b) = (words.span(1), words.member(), words.member());
                commands.push(command!("HEXPIRE", key, span, "FIELDS", "2", a, b));
            }
            commands
        }
        "bloom" => vec![repeat("BF.MADD", words, &|words, index| vec![member(words, index)])],
        "json" => vec![command!("JSON.SET", key, "$", json::document(words))],
        "vset" => (0..len.min(8)).map(|_| vectors::addition(&key, words)).collect(),
        "stream" => stream(&key, len.min(130), words),
        _ => vec![command!("SET", key, words.value())],
    };
    if words.one_in(6) {
        commands.insert(0, command!("DEL", key));
    }
    if words.one_in(3) {
        commands.push(command!("EXPIRE", key, words.span(1)));
    }
    commands
}

fn stream(key: &str, len: usize, words: &mut Words) -> Vec<Command> {
    let mut commands: Vec<_> =
        (0..len).map(|_| command!("XADD", key, words.next_id(), "f", words.member())).collect();
    let (group, consumer) = (words.pick("g1 g1 g2"), words.pick("c1 c2"));
    commands.push(command!("XGROUP", "CREATE", key, group, "0"));
    let count = words.pick("1 3 5 100");
    commands.push(command!(
        "XREADGROUP",
        "GROUP",
        group,
        consumer,
        "COUNT",
        count,
        "STREAMS",
        key,
        ">"
    ));
    commands
}
