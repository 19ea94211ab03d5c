//! Files that go from real Redis to us, and the other way.

use std::fs;

use real_servers::Kind;
use resp_server_mini::Compat;

use super::{Folder, rewrite};
use crate::snapshots::contents::assert_same_data;
use crate::snapshots::data::{Dialect, add_samples};
use crate::support::{Connection, connect};

const ON: [&str; 4] = ["--appendonly", "yes", "--appendfsync", "always"];

#[test]
fn real_redis_starts_from_our_file_before_and_after_a_rewrite() {
    let folder = Folder::new();
    let (_server, mut client) = connect(folder.server());
    add_samples(&mut client, Dialect::Redis8);
    for _ in 0..2 {
        let copy = Folder::copied_from(folder.0.path());
        let redis = Kind::Redis8.builder().args(ON).args(["--dir".as_ref(), copy.0.path()]);
        let Some(redis) = redis.start() else { return };
        assert_same_data(&mut Connection::to(redis.addr()), &mut client);
        rewrite(&mut client);
    }
}

#[test]
fn ours_starts_from_the_file_of_redis_8_with_either_kind_of_base() {
    for has_snapshot in ["yes", "no"] {
        let settings = ["--aof-use-rdb-preamble", has_snapshot, "--aof-timestamp-enabled", "yes"];
        let Some(mut redis) = Kind::Redis8.builder().args(ON).args(settings).start() else {
            return;
        };
        add_samples(&mut Connection::to(redis.addr()), Dialect::Redis8);
        for _ in 0..2 {
            // Its file leaves out a few changes, so it is what it loads that counts.
            redis.restart();
            let (mut real, copy) = (Connection::to(redis.addr()), Folder::copied_from(redis.dir()));
            let (server, mut ours) = connect(copy.server());
            assert_same_data(&mut ours, &mut real);
            assert_eq!(server.deployment().warnings(), [""; 0]);
            rewrite(&mut real);
            real.integer("INCR behind-the-base");
        }
    }
}

#[test]
fn ours_starts_from_the_single_file_of_redis_6_and_goes_on_in_parts() {
    for has_snapshot in ["yes", "no"] {
        let redis = Kind::Redis6.builder().args(ON).args(["--aof-use-rdb-preamble", has_snapshot]);
        let Some(mut redis) = redis.start() else { return };
        add_samples(&mut Connection::to(redis.addr()), Dialect::Redis6);
        for _ in 0..2 {
            redis.restart();
            let (mut real, folder) = (Connection::to(redis.addr()), Folder::new());
            let single = folder.0.path().join("appendonly.aof");
            fs::copy(redis.dir().join("appendonly.aof"), &single).unwrap();
            for _ in 0..2 {
                let (_server, mut ours) = connect(folder.server().compat(Compat::Redis6_2));
                assert_same_data(&mut ours, &mut real);
                // From now on the parts win.
                fs::write(&single, "damage").unwrap();
            }
            rewrite(&mut real);
            real.integer("INCR behind-the-base");
        }
    }
}
