//! An append-only file is refused and left as it is, or else loads, takes a write, and loads again.
//!
//! The input is the manifest, the base and the increment, with [`SEPARATOR`] between them. With no
//! separator it is the single file that Redis kept before 7.0.

use std::path::PathBuf;

use fastrand::Rng;
use resp_codec::Value;
use resp_server_mini::Compat;
use resp_server_mini::internals::{Files, Harness};

use super::session::Session;
use super::{engine, script};
use crate::generate::damage;

const SEPARATOR: &[u8] = b"\n--part--\n";
const SETTINGS: &[u8] = b"appendonly yes\nproto-max-bulk-len 1mb";
const PARTS: [&str; 3] = ["manifest", "1.base.rdb", "1.incr.aof"];

fn path_of(part: &str) -> PathBuf {
    format!("appendonlydir/appendonly.aof.{part}").into()
}

fn start(files: &Files) -> Result<Session, String> {
    Ok(Session::over(Harness::over_files(SETTINGS, files.clone())?, Compat::Redis8_8))
}

pub(crate) fn load(input: &[u8]) {
    let files = Files::default();
    match &split(input)[..] {
        [single] => _ = files.borrow_mut().insert("appendonly.aof".into(), single.to_vec()),
        parts => {
            let named = PARTS.map(path_of).into_iter().zip(parts.iter().map(|it| it.to_vec()));
            files.borrow_mut().extend(named);
        }
    }
    let before = files.borrow().clone();
    let Ok(mut session) = start(&files) else {
        return assert!(*files.borrow() == before, "a refused file was changed");
    };
    assert_eq!(session.ask(0, &["SET", "last write", "1"]), Value::simple("OK"));
    session.finish();
    let mut again = start(&files).expect("what has loaded once loads again");
    assert_eq!(again.ask(0, &["GET", "last write"]), Value::bulk("1"));
}

fn split(mut input: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    while let Some(at) = input.windows(SEPARATOR.len()).position(|it| it == SEPARATOR) {
        parts.push(&input[..at]);
        input = &input[at + SEPARATOR.len()..];
    }
    parts.push(input);
    parts
}

/// What the engine writes for a script, now and then cut short or damaged.
pub(crate) fn generate(rng: &mut Rng) -> Vec<u8> {
    let files = Files::default();
    let mut session = start(&files).expect("there are no files yet");
    engine::play_on(&mut session, &script::parse(&script::generate(rng)));
    let parts = PARTS.map(|part| files.borrow().get(&path_of(part)).cloned().unwrap_or_default());
    let mut input = if rng.u8(..4) == 0 { parts[1..].concat() } else { parts.join(SEPARATOR) };
    input.truncate(input.len().saturating_sub(if rng.bool() { 0 } else { rng.usize(..30) }));
    damage(rng, &mut input);
    input
}
