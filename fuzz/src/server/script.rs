//! Commands from several clients as text, so that a finding can be read and keeps its meaning.
//!
//! | Line | Meaning |
//! | --- | --- |
//! | `> SET k "a b"` | A command. `2> …` comes from a second client. |
//! | `2x` | The second client disconnects. |
//! | `@ 50` | Lets 50 milliseconds pass. |
//! | `= [7.2]` | The engine has that profile. |
//!
//! Any other line is passed over, so the server's transcripts are scripts too.

use fastrand::Rng;
use resp_codec::{Quoted, split_line};

use super::session::CLIENTS;
use super::session::{PROFILES, profile_name};
use super::vocabulary::{KEYS, VOCABULARY};
use crate::generate::pick;
use resp_server_mini::Compat;

pub(super) type Words = Vec<Vec<u8>>;

const MAX_LINES: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Line {
    Send { client: usize, words: Words },
    Leave { client: usize },
    Wait { millis: u32 },
    Profile(Compat),
}

impl Line {
    fn parse(line: &[u8]) -> Option<Self> {
        let (client, rest) = match line {
            [digit @ b'1'..=b'9', rest @ ..] => (usize::from(digit - b'1') % CLIENTS, rest),
            _ => (0, line),
        };
        match rest {
            [b'>', command @ ..] | [b'~' | b'?', b'>', command @ ..] => {
                let words = split_line(command).ok().filter(|words| !words.is_empty())?;
                Some(Self::Send { client, words })
            }
            [b'@', b' ', millis @ ..] => {
                Some(Self::Wait { millis: str::from_utf8(millis).ok()?.parse().ok()? })
            }
            b"x" => Some(Self::Leave { client }),
            _ => {
                let is_named =
                    |(name, _): &(&str, _)| rest.starts_with(format!("= [{name}]").as_bytes());
                PROFILES.into_iter().find(is_named).map(|(_, compat)| Self::Profile(compat))
            }
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Send { client, words } => format!("{}> {}\n", client + 1, quoted(words)),
            Self::Leave { client } => format!("{}x\n", client + 1),
            Self::Wait { millis } => format!("@ {millis}\n"),
            Self::Profile(compat) => format!("= [{}]\n", profile_name(*compat)),
        }
    }

    pub(super) fn words(&self) -> Option<&Words> {
        if let Self::Send { words, .. } = self { Some(words) } else { None }
    }
}

pub(super) fn parse(text: &[u8]) -> Vec<Line> {
    text.split(|&byte| byte == b'\n').filter_map(Line::parse).collect()
}

pub(super) fn quoted(words: &Words) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"'\\".contains(byte);
    let spell = |word: &Vec<u8>| match !word.is_empty() && word.iter().all(is_plain) {
        true => String::from_utf8_lossy(word).into_owned(),
        false => Quoted::new(word).to_string(),
    };
    words.iter().map(spell).collect::<Vec<_>>().join(" ")
}

pub(crate) fn generate(rng: &mut Rng) -> Vec<u8> {
    let mut lines = VOCABULARY.passage(rng, MAX_LINES / 2).to_vec();
    (0..rng.usize(..12)).for_each(|_| edit_lines(rng, &mut lines));
    text(&lines)
}

pub(crate) fn edit(rng: &mut Rng, input: &[u8]) -> Vec<u8> {
    let mut lines = parse(input);
    (0..rng.usize(1..4)).for_each(|_| edit_lines(rng, &mut lines));
    text(&lines)
}

fn text(lines: &[Line]) -> Vec<u8> {
    lines.iter().take(MAX_LINES).map(Line::text).collect::<String>().into_bytes()
}

fn edit_lines(rng: &mut Rng, lines: &mut Vec<Line>) {
    let (at, client) = (rng.usize(..=lines.len()), rng.usize(..CLIENTS));
    let first_key = |line: &Line| line.words()?.get(1).cloned();
    let near_key = lines[..at].iter().rev().skip(rng.usize(..3)).find_map(first_key);
    let key = near_key.unwrap_or_else(|| pick(rng, KEYS).as_bytes().to_vec());
    let inserted = match (rng.u8(..32), lines.get_mut(at)) {
        (0..12, Some(Line::Send { words, .. })) => return edit_words(rng, words, key),
        (12, Some(Line::Send { client: sender, .. })) => return *sender = client,
        (13 | 14, Some(_)) => return drop(lines.drain(at..lines.len().min(at + rng.usize(1..5)))),
        (15 | 16, Some(_)) => vec![pick(rng, lines).clone()],
        (17, _) => vec![Line::Wait { millis: *pick(rng, &[1, 50, 1000, 100_000, u32::MAX]) }],
        (18, _) => vec![if rng.bool() {
            Line::Leave { client }
        } else {
            Line::Profile(pick(rng, &PROFILES).1)
        }],
        (19..22, _) => VOCABULARY.setting(rng, client),
        (22, Some(line)) => nested(rng, line),
        (23..26, _) => VOCABULARY.passage(rng, 8).to_vec(),
        _ => {
            let neighbour = lines[..at].iter().rev().find_map(Line::words);
            let mut words = VOCABULARY.command(rng, neighbour);
            if let Some(first) = words.get_mut(1).filter(|word| word.len() <= 3) {
                *first = key;
            }
            vec![Line::Send { client: if rng.bool() { 0 } else { client }, words }]
        }
    };
    lines.splice(at..at, inserted);
}

/// The same command in a transaction or from a script.
fn nested(rng: &mut Rng, line: &Line) -> Vec<Line> {
    let Line::Send { client, words } = line else { return Vec::new() };
    let send = |start: &[&str], rest: &[Vec<u8>]| {
        let start = start.iter().map(|word| word.as_bytes().to_vec());
        Line::Send { client: *client, words: start.chain(rest.iter().cloned()).collect() }
    };
    let code = format!("redis.setresp({}) return redis.pcall(unpack(ARGV))", rng.u8(2..=3));
    match rng.bool() {
        true => vec![send(&["MULTI"], &[]), line.clone(), send(&["EXEC"], &[])],
        false => vec![send(&["EVAL", &code, "0"], words)],
    }
}

fn edit_words(rng: &mut Rng, words: &mut Words, key: Vec<u8>) {
    let at = rng.usize(1..=words.len());
    match (rng.u8(..10), words.get(at)) {
        (0, Some(_)) => drop(words.remove(at)),
        (1, Some(_)) => words[at] = key,
        (2 | 3, _) => {
            let other = VOCABULARY.namesake(rng, &words[0]);
            words.truncate(at);
            words.extend_from_slice(&other[rng.usize(1..=other.len())..]);
        }
        (4, Some(_)) => {
            // More members or pairs, enough to outgrow a packed encoding.
            let unit = words[at.max(words.len().saturating_sub(2))..].to_vec();
            for number in 0..*pick(rng, &[1, 4, 20, 140]) {
                let numbered = |word: &Vec<u8>| {
                    [&word[..word.len().min(4)], number.to_string().as_bytes()].concat()
                };
                words.extend(unit.iter().map(numbered));
            }
        }
        (5.., Some(old)) => words[at] = VOCABULARY.word_like(rng, old),
        _ => words.insert(at, VOCABULARY.word_like(rng, &key)),
    }
}
