//! A redis.conf is refused with the line at fault, or else gives an engine that works.

use std::sync::LazyLock;

use fastrand::Rng;
use resp_codec::{Quoted, Value};
use resp_server_mini::Compat;
use resp_server_mini::internals::Harness;

use super::session::Session;
use super::vocabulary::any_number;
use crate::generate::{damage, pick};

/// Commands that depend on one setting or another.
const COMMANDS: &str = "CONFIG GET *;ACL LIST;SET a 1 PX 5;GET a;RPUSH l a b;HSET h a 1;SADD s 1 a;\
    ZADD z 1 a;XADD x IDMP p i * a 1;PFADD p a;OBJECT FREQ l;SLOWLOG GET;INFO";

/// Lines of kinds that `CONFIG GET` does not show.
const OTHER_LINES: &[&str] = &[
    "# a comment",
    "\u{feff}compat 6.2",
    "include other.conf",
    "user reader on >secret ~* &* +@all",
    "user app on >secret %R~app:* &news +@read -get +select|1 (+set ~log)",
    "user default off nopass resetpass",
    "bind 127.0.0.1 -::1",
    "save 60 1 5 100",
    "maxmemory 1kb",
    "notify-keyspace-events 'KEA'",
    "client-output-buffer-limit pubsub 1mb 1k 1",
    "rename-command GET B",
];

static DEFAULTS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let settings = Session::new(Compat::Redis8_8).ask(0, &["CONFIG", "GET", "*"]);
    settings.as_slice().expect("names and values").to_vec()
});

pub(crate) fn read(input: &[u8]) {
    match Harness::configured(input) {
        // Users and new names are judged once the profile is known, and an error names those.
        Err(error) => {
            let is_placed =
                ["text:", "user", "rename-command:"].iter().any(|it| error.starts_with(it));
            assert!(is_placed || input.contains(&0), "{error}");
        }
        Ok(harness) => {
            let mut session = Session::over(harness, Compat::Redis8_8);
            for line in COMMANDS.split(';') {
                session.ask(0, &line.split(' ').collect::<Vec<_>>());
            }
            session.advance(100_000);
        }
    }
}

pub(crate) fn generate(rng: &mut Rng) -> Vec<u8> {
    let mut text = Vec::new();
    for _ in 0..rng.usize(1..5) {
        let pair = &DEFAULTS[rng.usize(..DEFAULTS.len() / 2) * 2..];
        let [name, value] = [0, 1].map(|index| pair[index].as_bytes().unwrap_or_default());
        text.extend(match rng.u8(..5) {
            0 => pick(rng, OTHER_LINES).as_bytes().to_vec(),
            1 => [name, b" ", &any_number(rng)].concat(),
            2 => [name, b" ", Quoted::new(value).to_string().as_bytes()].concat(),
            _ => [name, b" ", value].concat(),
        });
        text.extend(pick(rng, &["\n", "\r\n"]).bytes());
    }
    damage(rng, &mut text);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_cannot_include_a_file() {
        let empty = tempfile::NamedTempFile::new().unwrap();
        let text = format!("include {}", Quoted::new(empty.path().as_os_str().as_encoded_bytes()));
        let refusal = Harness::configured(text.as_bytes()).unwrap_err();
        assert!(refusal.starts_with("text:1: include: over 16 files deep"), "{refusal}");
    }
}
