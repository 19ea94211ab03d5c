//! Files that a release has written keep opening. Never change one: add another beside it.
//!
//! Each has a key of every type in its base, and commands of every kind behind it. Its `.txt` lists
//! what they come to.

use std::fs;
use std::path::{Path, PathBuf};

use real_servers::Kind;

use super::Folder;
use crate::snapshots::contents::Contents;
use crate::support::{Connection, connect};

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/server/append_only/fixtures/multi-part")
}

fn assert_listed(client: &mut Connection) {
    let list = fs::read_to_string(fixture().with_extension("txt")).expect("the list");
    Contents::of(client)
        .repeatable()
        .assert_same(&Contents(list.lines().map(String::from).collect()));
}

#[test]
fn the_file_opens_with_all_that_it_held() {
    let folder = Folder::copied_from(&fixture());
    let (_server, mut client) = connect(folder.server());
    assert_listed(&mut client);
}

#[test]
fn real_redis_agrees_about_what_the_file_holds() {
    let folder = Folder::copied_from(&fixture());
    let redis =
        Kind::Redis8.builder().args(["--appendonly", "yes", "--dir"]).args([folder.0.path()]);
    let Some(redis) = redis.start() else { return };
    assert_listed(&mut Connection::to(redis.addr()));
}
