//! Files that are cut short or damaged.

use std::fs;
use std::io::ErrorKind;

use resp_codec::{Encoder, Protocol, Value};

use super::{Folder, MANIFEST};
use crate::support::connect;

const PART: &str = "appendonly.aof.1.incr.aof";

/// Commands that are parted by `;`, as the file has them.
fn encoded(commands: &str) -> String {
    let mut bytes = Vec::new();
    for command in commands.split(';') {
        Encoder::new(&mut bytes, Protocol::Resp2)
            .request(&Vec::from_iter(command.split_whitespace()));
    }
    String::from_utf8(bytes).expect("text")
}

fn holding(part: &str) -> Folder {
    let folder = Folder::new();
    folder.write(MANIFEST, format!("file {PART} seq 1 type i\n"));
    folder.write(PART, part);
    folder
}

/// The error, once it is known that the files are as they were.
fn refusal(folder: &Folder, settings: &[&str]) -> String {
    let before = folder.files();
    let error = folder.server().args(settings).start().expect_err("the start is refused");
    assert_eq!(folder.files(), before);
    assert!(matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::NotFound), "{error}");
    error.to_string()
}

#[test]
fn a_command_or_transaction_that_is_cut_anywhere_is_dropped_with_a_warning() {
    let whole = encoded("INCR n");
    for tail in
        [encoded("INCRBY n 10"), encoded("MULTI; INCR n; EXEC"), "#TS:1700000000\r\n".into()]
    {
        for len in 1..tail.len() {
            let folder = holding(&format!("{whole}{}", &tail[..len]));
            let (server, mut client) = connect(folder.server());
            let warnings = server.deployment().warnings();
            assert!(warnings[0].contains(&format!("{PART}: at offset {}: ", whole.len())));
            assert_eq!(client.integer("INCR n"), 2);
            let written = fs::read_to_string(folder.path(PART)).unwrap();
            assert_eq!(written, encoded("INCR n; SELECT 0; INCR n"));
        }
    }
}

#[test]
fn a_cut_stops_the_start_if_that_is_asked_for_or_another_part_follows() {
    let folder = holding(&(encoded("INCR n") + "*2\r\n$4\r\nIN"));
    assert!(
        refusal(&folder, &["--aof-load-truncated", "no"]).ends_with("aof-load-truncated is no")
    );
    folder.write(MANIFEST, format!("file {PART} seq 1 type i\nfile next seq 2 type i\n"));
    folder.write("next", "");
    assert!(refusal(&folder, &[]).ends_with("is not the last part"));
}

#[test]
fn other_damage_stops_the_start_with_its_file_and_offset() {
    let whole = encoded("SET k v");
    for (damage, cause) in [
        ("SET k v\r\n".into(), "a command cannot start with 'S'"),
        ("\0\0\0\0".into(), "a command cannot start with '\\x00'"),
        ("*0\r\n".into(), "the command's lengths do not match its words"),
        (whole.replace("v\r\n", "vvv"), ""),
        (whole.replace("$1\r\nv", "$9999\r\nv"), "a length reaches past the commands that follow"),
        (encoded("SAT k v"), "\"SAT\" is not a command of this server"),
        (encoded("SET k"), "\"SET\" has the wrong number of arguments"),
        (encoded("SET k v PXAR 5"), "'set' failed: ERR syntax error"),
        (encoded("SELECT 16"), "'select' failed: ERR DB index is out of range"),
        (encoded("CONFIG SET port 1"), "\"CONFIG\" has no place in an append-only file"),
        (encoded("EXEC"), "EXEC without MULTI"),
    ] {
        let error = refusal(&holding(&format!("{whole}{damage}{whole}")), &[]);
        assert!(error.contains(&format!("{PART}: at offset {}: {cause}", whole.len())), "{error}");
    }
}

#[test]
fn a_damaged_base_a_missing_part_or_a_missing_manifest_stops_the_start() {
    const BASE: &str = "appendonly.aof.1.base.rdb";
    let folder = Folder::new();
    folder.server().start().unwrap().run(["SET", "k", "v"]).unwrap();
    for (name, bytes) in folder.files() {
        fs::remove_file(folder.path(&name)).unwrap();
        assert!(refusal(&folder, &[]).contains(&name));
        if name == BASE || name == MANIFEST {
            folder.write(&name, &bytes[..bytes.len() - 1]);
            assert!(refusal(&folder, &[]).contains(&format!("{name}: at offset ")));
        }
        folder.write(&name, bytes);
    }
}

#[test]
fn a_command_that_fails_on_the_data_is_passed_over_with_a_warning() {
    let folder = holding(&encoded("LSET missing 0 v; SET k v"));
    let (server, mut client) = connect(folder.server());
    assert!(server.deployment().warnings()[0].contains("at offset 0: 'lset' failed"));
    assert_eq!(client.ask("GET k"), Value::bulk("v"));
}

#[test]
fn a_command_that_redis_has_garbled_is_passed_over_as_redis_does() {
    let folder = holding(&encoded("MSETEX 1 k v EX 5 PXAT 32503680000000; SET k v IFNE"));
    assert!(
        folder.server().start().unwrap().deployment().warnings()[0].ends_with("2 failed in all")
    );
}

#[test]
fn loading_saves_no_snapshot_and_counts_no_command() {
    let folder = holding(&encoded("FLUSHALL; SET k v"));
    let (_server, mut client) = connect(folder.server().config("save", "3600 1"));
    assert!(!folder.0.path().join("dump.rdb").exists());
    assert!(!client.ask("INFO commandstats").to_string().contains("cmdstat_set"));
    assert_eq!(client.info("rdb_changes_since_last_save"), 0);
}

#[test]
fn a_debug_loadaof_that_fails_leaves_the_data() {
    let folder = holding(&encoded("SET k v"));
    let (_server, mut client) = connect(folder.server());
    folder.write(PART, "damage");
    assert!(client.error("DEBUG LOADAOF").contains("at offset 0"));
    assert_eq!(client.ask("GET k"), Value::bulk("v"));
}
