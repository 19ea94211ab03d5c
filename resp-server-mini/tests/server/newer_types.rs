//! Arrays, Bloom filters, JSON and vector sets, beyond the replies that the transcripts hold.

use std::collections::BTreeSet;
use std::fs;

use real_servers::Kind;
use resp_codec::Value;
use resp_server_mini::{Cluster, Compat, Server};
use tempfile::TempDir;

use crate::snapshots::in_dir;
use crate::snapshots::stored::fixture;
use crate::support::{Connection, connect, elements, eventually, frozen, text};

/// A line that makes a key, and those that read all of it.
type Sample = (&'static str, &'static [&'static str]);

const BUILT_IN: &[Sample] = &[
    (
        r#"ARINSERT array 7 -7 007 1.5 2.0 0.1 3.141592653589793 "" short "a text that is longer"
        ARMSET array 5000 far 18446744073709551614 top"#,
        &["ARSCAN array 0 18446744073709551614", "ARNEXT array"],
    ),
    (
        r#"VADD bytes VALUES 3 1 2 3 a SETATTR '{"n":1}'
        VADD bytes VALUES 3 3 2 -1 b"#,
        &[
            "VEMB bytes a RAW",
            "VEMB bytes b",
            "VGETATTR bytes a",
            "VGETATTR bytes b",
            "VSIM bytes ELE b",
        ],
    ),
    ("VADD bits VALUES 3 1 -2 3 a BIN M 8", &["VEMB bits a RAW"]),
    (
        "VADD reduced REDUCE 2 VALUES 4 1 2 3 4 a NOQUANT",
        &["VEMB reduced a", "VSIM reduced VALUES 4 1 0 0 0"],
    ),
];

const OF_MODULES: &[Sample] = &[
    (
        r#"JSON.SET json $ '{"s":"é\n","n":[null,true,-5000000000,18446744073709551615,0.30000000000000004,1.5],"o":{"e":[]}}'
        JSON.SET json $.packed '[[1,-2],[200],[1,300],[70000],[5000000000],[1.5],[131072.0],[100000.5],[0.1]]'
        JSON.SET json $.rounded [0.1,3.14159265] FPHA FP16"#,
        &["JSON.GET json"],
    ),
    (
        "BF.RESERVE bloom 0.01 2 EXPANSION 3\nBF.MADD bloom a b c d e f g h i j",
        &["BF.DEBUG bloom", "BF.SCANDUMP bloom 0", "BF.SCANDUMP bloom 9", "BF.MEXISTS bloom a j z"],
    ),
];

fn all() -> Vec<Sample> {
    [BUILT_IN, OF_MODULES].concat()
}

fn fill(connection: &mut Connection, samples: &[Sample]) {
    for command in samples.iter().flat_map(|(writes, _)| writes.lines()) {
        assert_eq!(connection.ask(command.trim()).as_error(), None, "{command}");
    }
}

fn contents(connection: &mut Connection, samples: &[Sample]) -> String {
    let reads = samples.iter().flat_map(|(_, reads)| *reads);
    reads.map(|read| format!("{read}\n{}\n", connection.ask(read))).collect()
}

fn expected() -> String {
    fs::read_to_string(fixture("newer-types", "txt")).expect("the list")
}

fn check_exchange(real: real_servers::Builder, samples: &[Sample]) {
    let Some(mut redis) = real.start() else { return };
    let (path, mut theirs) = (redis.dir().join("dump.rdb"), Connection::to(redis.addr()));
    fill(&mut theirs, samples);
    theirs.ok("SAVE");
    let written = contents(&mut theirs, samples);

    let (server, mut ours) = connect(Server::builder().load_dump(&path));
    assert_eq!(contents(&mut ours, samples), written);
    ours.ok("FLUSHALL");
    fill(&mut ours, samples);
    server.save_dump(&path).expect("it saves");
    redis.restart();
    assert_eq!(contents(&mut Connection::to(redis.addr()), samples), written);
}

#[test]
fn snapshots_go_to_and_from_redis() {
    check_exchange(Kind::Redis8.builder(), BUILT_IN);
    real_servers::with_modules().into_iter().for_each(|real| check_exchange(real, OF_MODULES));
}

/// One file is ours, and the other is from Redis 8.8 with RedisJSON and RedisBloom.
#[test]
fn the_stored_files_open_with_all_that_they_held() {
    for name in ["newer-types", "newer-types-from-redis"] {
        let (_server, mut loaded) = connect(Server::builder().load_dump(fixture(name, "rdb")));
        assert_eq!(contents(&mut loaded, &all()), expected(), "{name}");
    }
}

#[test]
fn redis_finds_the_nearest_along_the_links_that_a_snapshot_gives_it() {
    let Some(redis) = Kind::Redis8.start() else { return };
    let (mut rng, (_server, mut ours)) = (fastrand::Rng::with_seed(1), connect(Server::builder()));
    let mut vector = || String::from_iter((0..16).map(|_| format!(" {}", rng.i8(..))));
    for number in 0..1000 {
        ours.integer(&format!("VADD v VALUES 16{} {number}", vector()));
    }
    let (payload, mut theirs) = (ours.ask("DUMP v"), Connection::to(redis.addr()));
    assert_eq!(
        theirs.call(&[b"RESTORE", b"v", b"0", payload.as_bytes().unwrap()]),
        Value::simple("OK")
    );

    let mut shared = 0;
    for _ in 0..50 {
        let search = format!("VSIM v VALUES 16{}", vector());
        let [exact, found] = [&mut ours, &mut theirs].map(|it| it.ask(&search));
        let exact = BTreeSet::from_iter(elements(&exact).iter().map(text));
        shared += elements(&found).iter().filter(|name| exact.contains(text(name))).count();
    }
    assert!(shared >= 490, "{shared} of 500");
    // Its own changes to the graph work too.
    for number in 0..300 {
        assert_eq!(theirs.integer(&format!("VREM v {number}")), 1);
        assert_eq!(theirs.integer(&format!("VADD v VALUES 16{} new{number}", vector())), 1);
    }
    assert_eq!(elements(&theirs.ask("VSIM v ELE 999 COUNT 100")).len(), 100);
}

#[test]
fn replicas_and_the_append_only_file_get_every_write() {
    let dir = TempDir::new().unwrap();
    let start =
        || connect(in_dir(dir.path()).config("appendonly", "yes").config("appendfsync", "always"));
    let (server, mut writer) = start();
    fill(&mut writer, &all());
    // It fails at the second match, and the first stays changed.
    writer.ok(r#"JSON.SET half $ '["",1,9223372036854775807]'"#);
    writer.error("JSON.NUMINCRBY half $[1:] 1");
    drop(server);
    let (_server, mut reader) = start();
    assert_eq!(contents(&mut reader, &all()), expected());
    assert_eq!(reader.ask("JSON.GET half $[1]"), Value::bulk("[2]"));

    let cluster = Cluster::builder().primaries(1).replicas(1).start().unwrap();
    let [mut primary, mut replica] = [0, 1].map(|index| Connection::to(cluster.node(index).addr()));
    fill(&mut primary, &all());
    replica.ok("READONLY");
    eventually(|| contents(&mut replica, &all()) == expected());
}

#[test]
fn the_append_only_file_has_vadd_without_the_option_cas() {
    let dir = TempDir::new().unwrap();
    let builder = in_dir(dir.path()).config("appendonly", "yes").config("appendfsync", "always");
    let (_server, mut writer) = connect(builder);
    assert_eq!(writer.integer("VADD k VALUES 1 1 cas CAS NOQUANT Cas"), 1);
    let file = dir.path().join("appendonlydir/appendonly.aof.1.incr.aof");
    let file = fs::read_to_string(file).unwrap();
    let words = Vec::from_iter(file.lines().filter(|line| !line.starts_with(['*', '$'])));
    assert_eq!(words[2..], ["VADD", "k", "VALUES", "1", "1", "cas", "NOQUANT"]);
}

#[test]
fn their_memory_is_counted_and_given_back_and_they_expire() {
    let (server, mut connection) = frozen(Server::builder());
    let dataset = |connection: &mut Connection| {
        let info = connection.ask("INFO memory");
        let line = text(&info).lines().find_map(|line| line.strip_prefix("used_memory_dataset:"));
        line.unwrap().parse::<i64>().unwrap()
    };
    let long = "x".repeat(50_000);
    for write in [
        format!("ARSET k 9 {long}"),
        format!("JSON.SET k $ '[\"{long}\"]'"),
        format!("VADD k VALUES 1 1 {long}"),
        "BF.RESERVE k 0.01 50000".into(),
    ] {
        let before = dataset(&mut connection);
        assert_eq!(connection.ask(&write).as_error(), None);
        assert!(
            connection.integer("MEMORY USAGE k") > 50_000
                && dataset(&mut connection) > before + 50_000
        );
        connection.integer("PEXPIRE k 5");
        server.clock().advance(std::time::Duration::from_millis(6));
        assert_eq!(connection.integer("EXISTS k"), 0);
        assert!(dataset(&mut connection) < before + 1000);
    }
}

#[test]
fn only_the_profile_of_redis_8_has_them() {
    let names = |connection: &mut Connection| {
        let list = connection.ask("MODULE LIST");
        Vec::from_iter(elements(&list).iter().map(|module| text(&elements(module)[1]).to_owned()))
    };
    let (_server, mut latest) = connect(Server::builder());
    assert_eq!(names(&mut latest), ["bf", "ReJSON", "vectorset"]);
    latest.ok("ACL SETUSER app on ~* +@json -@write");
    latest.ok("ACL DRYRUN app JSON.GET k");
    assert_ne!(latest.ask("ACL DRYRUN app JSON.DEL k"), Value::simple("OK"));
    assert_ne!(latest.ask("ACL DRYRUN app BF.CARD k"), Value::simple("OK"));

    let (_server, mut older) = connect(Server::builder().compat(Compat::Redis7_4));
    assert!(names(&mut older).is_empty());
    for command in ["ARLEN k", "BF.CARD k", "JSON.GET k", "VCARD k"] {
        assert!(older.error(command).starts_with("ERR unknown command"));
    }
}

#[test]
fn a_path_or_a_filter_past_its_limits_is_refused_by_name() {
    let (_server, mut connection) = connect(Server::builder());
    connection.ok(&format!("JSON.SET deep $ {}{}", "[".repeat(127), "]".repeat(127)));
    connection.ok(&format!("JSON.SET wide $ [{}0]", "0,".repeat(20_000)));
    connection.integer("VADD v VALUES 1 1 a SETATTR {}");
    let nested =
        |open: &str, depth: usize, close: &str| open.repeat(depth) + "1" + &close.repeat(depth);
    for (command, cause) in [
        (format!("JSON.GET deep ${}", ".a".repeat(1001)), "1000 steps"),
        (format!("JSON.GET deep $[?{}]", nested("(", 32, ")")), "32 filters"),
        (format!("JSON.GET deep \"$[?{}1]\"", "@=~'a'||".repeat(51)), "50 regular"),
        ("JSON.GET wide $[?($[*]<$[*])]".into(), "20 million steps"),
        (format!("JSON.SET wide $[*] '\"{}\"'", "x".repeat(60_000)), "1 GiB"),
        (format!("VSIM v ELE a FILTER {}", nested("(", 129, ")")), "syntax error in FILTER"),
        ("BF.RESERVE big 1e-300 1000000000".into(), "Insufficient memory"),
    ] {
        let error = connection.error(&command);
        assert!(error.contains(cause), "{error}");
    }
    // What is just within them needs no more stack than the server has.
    let deepest = format!("JSON.GET deep ${}[?{}]", "[0]".repeat(90), nested("@[?", 31, "]"));
    assert_eq!(connection.ask(&deepest).as_error(), None);
    assert_eq!(elements(&connection.ask("JSON.TYPE deep $..*")).len(), 126);
    assert_eq!(connection.ask("COPY deep other"), Value::Integer(1));
    assert!(connection.ask("DUMP deep").as_bytes().is_some());
    assert_eq!(
        elements(&connection.ask(&format!("VSIM v ELE a FILTER {}", nested("(", 128, ")")))).len(),
        1
    );
}
