//! Each command's effects, against those that real Redis sends to a replica.
//!
//! A table has a case to each paragraph, which starts on empty databases with active expiry off.
//! Each line is a command, or else:
//!
//! - `& command` blocks on a connection of its own.
//! - `EXPIRE-ALL` waits until active expiry has emptied the database.
//! - `command => effects` is a command whose effects from Redis leave a replica with other data.

use std::net::SocketAddr;
use std::time::SystemTime;

use real_servers::Kind;
use resp_codec::Value;
use resp_server_mini::{Compat, Server};

use crate::support::{Connection, elements, eventually};

const SETTINGS: [&str; 4] = ["--enable-debug-command", "yes", "--repl-ping-replica-period", "3600"];

/// A server, and its replication stream.
struct Tap {
    address: SocketAddr,
    stream: Connection,
    marker: Connection,
}

impl Tap {
    fn on(address: SocketAddr) -> Self {
        let mut stream = Connection::to(address);
        stream.send("SYNC");
        let mut heading = Vec::new();
        while !heading.ends_with(b"\r\n") {
            heading.extend(stream.receive_bytes(1));
        }
        let len = str::from_utf8(&heading).expect("a length").trim()[1..].parse();
        stream.receive_bytes(len.expect("a length"));
        Self { address, stream, marker: Connection::to(address) }
    }

    /// The effects since the last call.
    fn effects(&mut self) -> String {
        self.marker.ask("PUBLISH mark mark");
        let effects = std::iter::repeat_with(|| spelled(&self.stream.receive()));
        Vec::from_iter(effects.take_while(|effect| effect != "PUBLISH mark mark")).join("; ")
    }

    /// The effects of each line.
    fn run(&mut self, case: &str) -> Vec<String> {
        let (mut client, mut waiters) = (Connection::to(self.address), Vec::new());
        client.ok("FLUSHALL");
        client.ok("DEBUG SET-ACTIVE-EXPIRE 0");
        self.effects();
        let mut run_line = |line: &str| {
            if let Some(command) = line.strip_prefix("& ") {
                waiters.push(Connection::to(self.address));
                waiters.last_mut().expect("the waiter").send(command);
                eventually(|| client.info("blocked_clients") == 1);
            } else if line == "EXPIRE-ALL" {
                client.ok("DEBUG SET-ACTIVE-EXPIRE 1");
                eventually(|| client.integer("DBSIZE") == 0);
            } else if !line.starts_with('#') {
                client.ask(line.split(" => ").next().unwrap_or(line));
            }
            self.effects()
        };
        case.lines().map(&mut run_line).collect()
    }
}

/// With the name in upper case, times counted from now, and random members left out.
fn spelled(effect: &Value) -> String {
    let word = |word: &Value| word.as_bytes().expect("a word").escape_ascii().to_string();
    let mut words = Vec::from_iter(elements(effect).iter().map(word).map(relative));
    words[0].make_ascii_uppercase();
    if words[0] == "SREM" && words[1] == "random" {
        words[2..].fill("?".into());
    }
    words.join(" ")
}

/// A time or a stream's ID that is near the present, to the nearest 1,000 seconds.
fn relative(word: String) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().expect("the time").as_millis() as i64;
    let millis = word.split('-').next().and_then(|millis| millis.parse::<i64>().ok());
    match millis.map(|millis| (millis - now + 500_000).div_euclid(1_000_000)) {
        Some(thousands @ 0..10) => format!("now+{}", thousands * 1000),
        _ => word,
    }
}

fn check(table: &str) {
    let redis = Kind::Redis8.builder().args(SETTINGS).args(["--repl-diskless-sync", "no"]);
    let Some(redis) = redis.start() else { return };
    let ours = Server::builder().args(SETTINGS).start().expect("the server starts");
    let (mut ours, mut redis) = (Tap::on(ours.addr()), Tap::on(redis.addr()));
    let mut differences = Vec::new();
    for case in table.split("\n\n") {
        for ((line, ours), real) in case.lines().zip(ours.run(case)).zip(redis.run(case)) {
            let given = line.split_once(" => ").map(|(_, effects)| effects);
            assert_ne!(given, Some(&*real), "Redis agrees about {line}");
            if ours != given.unwrap_or(&real) {
                differences.push(format!("{line}\n  ours:  {ours}\n  Redis: {real}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn keys_strings_transactions_and_scripts_have_the_effects_that_redis_gives() {
    check(include_str!("keys.txt"));
}

#[test]
fn collections_have_the_effects_that_redis_gives() {
    check(include_str!("collections.txt"));
}

#[test]
fn streams_have_the_effects_that_redis_gives() {
    check(include_str!("streams.txt"));
}

#[test]
fn under_compat_6_2_effects_use_nothing_that_came_later() {
    let ours = Server::builder().compat(Compat::Redis6_2).args(SETTINGS).start().unwrap();
    let case = "HINCRBYFLOAT h f 1.5
        XGROUP CREATE s g 0 MKSTREAM
        XADD s 1-1 f v
        XREADGROUP GROUP g c NOACK STREAMS s >";
    let effects = Tap::on(ours.addr()).run(case);
    assert_eq!(effects[0], "HSET h f 1.5");
    assert_eq!(effects[3], "MULTI; XGROUP SETID s g 1-1; XGROUP CREATECONSUMER s g c; EXEC");
}
