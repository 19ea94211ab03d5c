//! Data goes between this server and the real ones, in files and in payloads.

use std::fs;

use real_servers::{Kind, RealServer};
use resp_codec::Value;
use resp_server_mini::{Compat, Server};
use tempfile::TempDir;

use super::contents::{Contents, deadline, for_each_key};
use super::data::{Dialect, add_large, add_samples};
use crate::support::{Connection, connect};

/// What Valkey does not show, or keeps another way.
const NOT_IN_VALKEY: &[&str] = &[
    "encoding",
    "idmp-duration",
    "idmp-maxsize",
    "iids-added",
    "iids-duplicates",
    "iids-tracked",
    "nacked-count",
    "pids-tracked",
];

/// A real server that checks in full what it is given.
fn real(kind: Kind, dump: Option<&[u8]>) -> Option<(RealServer, Connection)> {
    let builder = kind.builder().args(["--sanitize-dump-payload", "yes"]);
    let server = dump.into_iter().fold(builder, |it, dump| it.file("dump.rdb", dump)).start()?;
    let connection = Connection::to(server.addr());
    Some((server, connection))
}

/// One that has saved all the data that it can hold, with its lists compressed.
fn filled(kind: Kind, dialect: Dialect) -> Option<(RealServer, Connection)> {
    let (server, mut connection) = real(kind, None)?;
    connection.ok("CONFIG SET list-compress-depth 1");
    add_samples(&mut connection, dialect);
    add_large(&mut connection);
    connection.ok("SAVE");
    Some((server, connection))
}

fn ours_filled(compat: Compat, dialect: Dialect) -> (Server, Connection, Vec<u8>) {
    let (server, mut connection) = connect(Server::builder().compat(compat));
    add_samples(&mut connection, dialect);
    add_large(&mut connection);
    let dir = TempDir::new().expect("a folder");
    server.save_dump(dir.path().join("saved")).expect("it saves");
    (server, connection, fs::read(dir.path().join("saved")).expect("the file"))
}

fn loaded_from(real: &RealServer, compat: Compat) -> Contents {
    let builder = Server::builder().compat(compat).load_dump(real.dir().join("dump.rdb"));
    let (_server, mut connection) = connect(builder);
    Contents::of(&mut connection)
}

/// Copies all keys and libraries as payloads, and gives what `to` then holds.
fn copied(from: &mut Connection, to: &mut Connection) -> Contents {
    for_each_key(from, |from, database, key| {
        let deadline = deadline(from, key).unwrap_or(0).to_string();
        let payload = from.ask(&format!("DUMP {key}"));
        let key = &resp_codec::split_line(key.as_bytes()).expect("a quoted key")[0];
        let payload = payload.as_bytes().expect("a payload");
        to.ok(&format!("SELECT {database}"));
        let reply = to.call(&[b"RESTORE", key, deadline.as_bytes(), payload, b"ABSTTL"]);
        assert_eq!(reply, Value::simple("OK"), "{}", key.escape_ascii());
    });
    if let Value::Bulk(payload) = from.ask("FUNCTION DUMP") {
        assert_eq!(to.call(&[b"FUNCTION", b"RESTORE", &payload]), Value::simple("OK"));
    }
    Contents::of(to)
}

fn copied_to_ours(from: &mut Connection, compat: Compat) -> Contents {
    let (_server, mut connection) = connect(Server::builder().compat(compat));
    copied(from, &mut connection)
}

/// Holds both ways of reading what `writer` has against what `peer` makes of its file.
fn check_reads_like(writer: Kind, dialect: Dialect, peer: Kind, compat: Compat) {
    let Some((writer, mut source)) = filled(writer, dialect) else { return };
    let dump = fs::read(writer.dir().join("dump.rdb")).expect("the file");
    let Some((_peer, mut peer)) = real(peer, Some(&dump)) else { return };
    let unlike = if dialect == Dialect::Valkey9 { NOT_IN_VALKEY } else { &[] };
    let expected = Contents::of(&mut peer).without(unlike);
    loaded_from(&writer, compat).without(unlike).assert_same(&expected);
    copied_to_ours(&mut source, compat).without(unlike).assert_same(&expected);
}

#[test]
fn it_reads_what_redis_8_writes() {
    check_reads_like(Kind::Redis8, Dialect::Redis8, Kind::Redis8, Compat::Redis8_8);
}

#[test]
fn it_reads_what_valkey_9_writes() {
    check_reads_like(Kind::Valkey9, Dialect::Valkey9, Kind::Valkey9, Compat::Redis8_8);
}

#[test]
fn it_reads_what_redis_6_writes_as_redis_8_does() {
    check_reads_like(Kind::Redis6, Dialect::Redis6, Kind::Redis8, Compat::Redis8_8);
}

#[test]
fn under_compat_6_it_reads_what_redis_6_writes_as_that_does() {
    check_reads_like(Kind::Redis6, Dialect::Redis6, Kind::Redis6, Compat::Redis6_2);
}

/// The packed encodings go out as they lie in memory, so this also proves their bytes.
fn check_is_read_by(reader: Kind, compat: Compat, dialect: Dialect) {
    let (_server, mut source, dump) = ours_filled(compat, dialect);
    let expected = Contents::of(&mut source).without(&["encoding"]);
    let Some((_loader, mut loader)) = real(reader, Some(&dump)) else { return };
    Contents::of(&mut loader).without(&["encoding"]).assert_same(&expected);
    let Some((_restorer, mut restorer)) = real(reader, None) else { return };
    copied(&mut source, &mut restorer).without(&["encoding"]).assert_same(&expected);
}

#[test]
fn redis_8_reads_what_it_writes() {
    check_is_read_by(Kind::Redis8, Compat::Redis8_8, Dialect::Redis8);
}

#[test]
fn redis_6_reads_what_it_writes_under_compat_6() {
    check_is_read_by(Kind::Redis6, Compat::Redis6_2, Dialect::Redis6);
}

const LATER_PROFILES: [(Kind, Compat, Dialect); 3] = [
    (Kind::Redis7_2, Compat::Redis7_2, Dialect::Redis7_2),
    (Kind::Redis7_4, Compat::Redis7_4, Dialect::Redis7_4),
    (Kind::Valkey9, Compat::Valkey9_1, Dialect::Valkey9),
];

#[test]
fn redis_7_and_valkey_read_what_their_profiles_write() {
    LATER_PROFILES
        .into_iter()
        .for_each(|(kind, compat, dialect)| check_is_read_by(kind, compat, dialect));
}

#[test]
fn the_profiles_of_redis_7_and_valkey_read_what_those_write() {
    for (kind, compat, dialect) in LATER_PROFILES {
        check_reads_like(kind, dialect, kind, compat);
    }
}

#[test]
fn redis_8_and_valkey_9_read_what_it_writes_under_compat_6() {
    let (_server, mut source, dump) = ours_filled(Compat::Redis6_2, Dialect::Redis6);
    let expected = copied_to_ours(&mut source, Compat::Redis8_8).without(NOT_IN_VALKEY);
    for reader in [Kind::Redis8, Kind::Valkey9] {
        let Some((_loader, mut loader)) = real(reader, Some(&dump)) else { continue };
        Contents::of(&mut loader).without(NOT_IN_VALKEY).assert_same(&expected);
        let Some((_restorer, mut restorer)) = real(reader, None) else { continue };
        copied(&mut source, &mut restorer).without(NOT_IN_VALKEY).assert_same(&expected);
    }
}

#[test]
fn under_compat_6_it_reads_a_later_file_unless_that_has_what_redis_6_lacks() {
    let Some((redis, mut source)) = filled(Kind::Redis8, Dialect::Redis6) else { return };
    let path = redis.dir().join("dump.rdb");
    let (server, mut ours) = connect(Server::builder().compat(Compat::Redis6_2).load_dump(&path));
    assert_eq!(ours.integer("DBSIZE"), source.integer("DBSIZE"));
    assert_eq!(ours.ask("OBJECT ENCODING hash-packed"), Value::bulk("ziplist"));

    let library = r##""#!lua name=l\nredis.register_function('f', function() end)""##;
    let cases = [
        (
            "HEXPIRE hash-packed 1000 FIELDS 1 a",
            "DEL hash-packed",
            "deadlines, which Redis lacks before 7.4",
        ),
        ("XNACK stream workers FAIL IDS 1 3-0", "DEL stream", "entries, which only Redis 8.8 has"),
        (
            &format!("FUNCTION LOAD {library}"),
            "FUNCTION FLUSH",
            "function libraries, which Redis 6.2 lacks",
        ),
    ];
    for (add, remove, what) in cases {
        source.ask(add);
        source.ok("SAVE");
        let error = server.load_dump(&path).unwrap_err().to_string();
        assert!(error.ends_with(what), "{error}");
        source.ask(remove);
    }
}

#[test]
fn a_type_that_a_profile_lacks_is_refused_by_name() {
    let Some((redis, mut source)) = real(Kind::Redis8, None) else { return };
    let cases = [
        ("ARSET k 0 a", "key \"k\": the array type is not supported"),
        ("VADD k VALUES 2 1 1 a", "key \"k\": the module type vectorset is not supported"),
    ];
    for (add, cause) in cases {
        source.ok("FLUSHALL");
        source.integer(add);
        source.ok("SAVE");
        let builder = Server::builder().compat(Compat::Redis7_4);
        let error = builder.load_dump(redis.dir().join("dump.rdb")).start().unwrap_err();
        assert!(error.to_string().ends_with(cause), "{error}");
    }
}

#[test]
fn it_reads_a_cluster_node_and_a_file_with_no_checksum() {
    for kind in Kind::MAIN {
        let builder = kind.builder().cluster_node().args(["--rdbchecksum", "no"]);
        let Some(node) = builder.args(["--cluster-require-full-coverage", "no"]).start() else {
            continue;
        };
        let mut source = Connection::to(node.addr());
        let slot = source.integer("CLUSTER KEYSLOT k");
        source.ok(&format!("CLUSTER ADDSLOTS {slot}"));
        crate::support::eventually(|| source.ask("SET k v") == Value::simple("OK"));
        source.ok("SAVE");
        let (_server, mut ours) = connect(Server::builder().load_dump(node.dir().join("dump.rdb")));
        assert_eq!(ours.ask("GET k"), Value::bulk("v"), "{kind}");
    }
}

#[test]
fn how_a_key_has_been_used_goes_both_ways() {
    let cases = [("allkeys-lru", "IDLETIME", 5000..5100), ("allkeys-lfu", "FREQ", 98..101)];
    for (policy, measure, expected) in cases {
        let Some(mut redis) = Kind::Redis8.builder().args(["--maxmemory-policy", policy]).start()
        else {
            return;
        };
        let mut source = Connection::to(redis.addr());
        let payload = r#""\x00\x01v\x09\x00\x00\x00\x00\x00\x00\x00\x00\x00""#;
        let given = if measure == "FREQ" { 100 } else { 5000 };
        source.ok(&format!("RESTORE k 0 {payload} {measure} {given}"));
        source.ok("SAVE");

        let builder = super::in_dir(redis.dir()).config("maxmemory-policy", policy);
        let (_server, mut ours) = connect(builder);
        ours.ok("SAVE");
        redis.restart();
        for mut connection in [ours, Connection::to(redis.addr())] {
            let found = connection.integer(&format!("OBJECT {measure} k"));
            assert!(expected.contains(&found), "{measure} {found}");
        }
    }
}
