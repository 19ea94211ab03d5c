//! Files that a release has written keep opening. Never change one: add another beside it.
//!
//! Each holds a key of every type and encoding, and its `.txt` lists them.

use std::fs;
use std::path::{Path, PathBuf};

use real_servers::Kind;
use resp_codec::Value;
use resp_server_mini::{Compat, Server};

use super::contents::Contents;
use crate::support::{Connection, connect};

const FILES: [(&str, Compat, Kind); 5] = [
    ("version-14", Compat::Redis8_8, Kind::Redis8),
    ("version-12", Compat::Redis7_4, Kind::Redis7_4),
    ("version-11", Compat::Redis7_2, Kind::Redis7_2),
    ("version-9", Compat::Redis6_2, Kind::Redis6),
    ("version-80", Compat::Valkey9_1, Kind::Valkey9),
];

pub fn fixture(name: &str, extension: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/server/snapshots/fixtures");
    folder.join(name).with_extension(extension)
}

fn listed(name: &str) -> Contents {
    let list = fs::read_to_string(fixture(name, "txt")).expect("the list");
    Contents(list.lines().map(String::from).collect())
}

#[test]
fn each_file_opens_with_all_that_it_held() {
    for (name, compat, _) in FILES {
        let builder = Server::builder().compat(compat).load_dump(fixture(name, "rdb"));
        let (_server, mut connection) = connect(builder);
        Contents::of(&mut connection).assert_same(&listed(name));
    }
}

#[test]
fn real_redis_agrees_about_what_each_file_holds() {
    for (name, _, kind) in FILES {
        let dump = fs::read(fixture(name, "rdb")).unwrap();
        let Some(redis) = kind.builder().file("dump.rdb", dump).start() else { continue };
        // Valkey embeds longer strings than Redis does.
        let unlike = if kind == Kind::Valkey9 { &["encoding"][..] } else { &[] };
        Contents::of(&mut Connection::to(redis.addr()))
            .without(unlike)
            .assert_same(&listed(name).without(unlike));
    }
}

#[test]
fn what_was_loaded_goes_on_working() {
    let (_server, mut server) = connect(Server::builder().load_dump(fixture("version-14", "rdb")));
    assert_eq!(server.integer("FCALL two 0"), 2);
    assert_eq!(server.integer("PFCOUNT hyperloglog"), 3);
    assert_eq!(server.ask("XADD receipts IDMP p m2 * a 2"), Value::bulk("32503680000000-2"));
    assert_eq!(server.integer("XACK stream workers 1-1 1-2 9-9"), 2);
}

#[test]
fn it_still_writes_the_versions_that_the_manual_names() {
    let headers = ["REDIS0014", "REDIS0012", "REDIS0011", "REDIS0009", "VALKEY080"];
    for ((_, compat, _), header) in FILES.into_iter().zip(headers) {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("saved");
        Server::builder().compat(compat).start().unwrap().save_dump(&path).unwrap();
        assert!(fs::read(path).unwrap().starts_with(header.as_bytes()));
    }
}
