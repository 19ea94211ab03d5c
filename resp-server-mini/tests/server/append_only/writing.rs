//! Turning the file on and off, syncing it and rewriting it.

use std::io::ErrorKind;
use std::time::Duration;
use std::{fs, iter};

use resp_codec::Value;
use resp_server_mini::Server;

use super::{Folder, MANIFEST, await_rewrite, rewrite};
use crate::snapshots::contents::assert_same_data;
use crate::snapshots::data::{Dialect, add_samples};
use crate::snapshots::in_dir;
use crate::support::{Connection, connect, elements, eventually, frozen, text};

/// The reply to a command, from a server that starts on the file as it is now.
fn on_file(folder: &Folder, command: &str) -> Value {
    let copy = Folder::copied_from(folder.0.path());
    let (_server, mut client) = connect(copy.server());
    client.ask(command)
}

#[test]
fn every_acknowledged_write_is_in_the_file_under_each_policy() {
    for policy in ["always", "everysec", "no"] {
        let folder = Folder::new();
        let (_server, mut client) = connect(folder.server().config("appendfsync", policy));
        add_samples(&mut client, Dialect::Redis8);
        let copy = Folder::copied_from(folder.0.path());
        let (_loaded, mut loaded) = connect(copy.server());
        assert_same_data(&mut loaded, &mut client);
    }
}

#[test]
fn without_a_dir_the_file_is_refused() {
    let error = Server::builder().config("appendonly", "yes").start().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(error.to_string().ends_with("started with no `dir`"), "{error}");
    let (_server, mut client) = connect(Server::builder());
    for command in ["CONFIG SET appendonly yes", "BGREWRITEAOF"] {
        assert!(client.error(command).ends_with("started with no `dir`"));
    }
    assert_eq!(client.setting("appendonly"), "no");
}

#[test]
fn turning_it_on_keeps_the_data_of_a_snapshot_and_from_then_on_it_wins() {
    let folder = Folder::new();
    let (server, mut client) = connect(in_dir(&folder.0));
    client.ok("SET count 1");
    client.ok("SAVE");
    drop(server);
    for expected in [2, 3] {
        let (_server, mut client) = connect(folder.server());
        assert_eq!(client.integer("INCR count"), expected);
    }
}

#[test]
fn config_set_starts_and_ends_it_even_within_a_transaction() {
    let folder = Folder::new();
    let (_server, mut client) = connect(in_dir(&folder.0));
    client.integer("INCR count");
    client.ok("CONFIG SET appendonly yes");
    client.integer("INCR count");
    client.ok("CONFIG SET appendonly no");
    client.integer("INCR count");
    assert_eq!(on_file(&folder, "GET count"), Value::bulk("2"));
    for command in ["MULTI", "INCR count", "CONFIG SET appendonly yes", "INCR count", "EXEC"] {
        client.ask(command);
    }
    assert_eq!(on_file(&folder, "GET count"), Value::bulk("5"));
    assert_eq!(folder.names().len(), 3);
}

#[test]
fn a_rewrite_replaces_the_parts_and_loses_no_write_that_comes_meanwhile() {
    let folder = Folder::new();
    let (_server, mut client) = connect(folder.server());
    client.ok("SELECT 2");
    client.send("INCR count\r\nBGREWRITEAOF\r\nINCR count");
    iter::repeat_with(|| client.receive()).take(3).for_each(|it| assert_eq!(it.as_error(), None));
    await_rewrite(&mut client);
    let names = ["appendonly.aof.2.base.rdb", "appendonly.aof.2.incr.aof", MANIFEST];
    assert_eq!(folder.names(), names);
    let size: usize = names[..2].iter().map(|name| folder.files()[*name].len()).sum();
    assert_eq!((client.info("aof_current_size"), client.info("aof_rewrites")), (size, 1));
    client.ok("DEBUG LOADAOF");
    assert_eq!(client.integer("INCR count"), 3);
}

#[test]
fn a_rewrite_waits_for_the_end_of_its_transaction() {
    let folder = Folder::new();
    let (_server, mut client) = connect(folder.server());
    for command in ["MULTI", "INCR count", "BGREWRITEAOF", "INCR count"] {
        client.ask(command);
    }
    assert!(text(&elements(&client.ask("EXEC"))[1]).ends_with("scheduled"));
    await_rewrite(&mut client);
    assert_eq!((client.info("aof_rewrites"), on_file(&folder, "GET count")), (1, Value::bulk("2")));
}

#[test]
fn a_rewrite_with_the_file_off_writes_only_a_base() {
    let folder = Folder::new();
    let (_server, mut client) = connect(in_dir(&folder.0));
    client.ok("SET k v");
    rewrite(&mut client);
    client.ok("SET k later");
    assert_eq!(folder.names(), ["appendonly.aof.1.base.rdb", MANIFEST]);
    assert_eq!(on_file(&folder, "GET k"), Value::bulk("v"));
}

#[test]
fn it_is_rewritten_by_itself_once_it_is_large_and_has_doubled() {
    let folder = Folder::new();
    let (server, mut client) = frozen(folder.server().config("auto-aof-rewrite-min-size", "1000"));
    for (len, rewrites) in [(500, 0), (2000, 1), (1000, 1), (1500, 2)] {
        client.ok(&format!("SET k {}", "v".repeat(len)));
        server.clock().advance(Duration::from_secs(1));
        await_rewrite(&mut client);
        assert_eq!(client.info("aof_rewrites"), rewrites, "after {len} bytes");
    }
}

#[test]
fn a_rewrite_that_fails_leaves_the_file_whole() {
    let folder = Folder::new();
    let (_server, mut client) = connect(folder.server());
    let obstacle = folder.path("appendonly.aof.2.base.rdb");
    fs::create_dir(&obstacle).unwrap();
    client.integer("INCR count");
    rewrite(&mut client);
    assert!(text(&client.ask("INFO persistence")).contains("aof_last_bgrewrite_status:err"));
    client.integer("INCR count");
    fs::remove_dir(obstacle).unwrap();
    assert_eq!(on_file(&folder, "GET count"), Value::bulk("2"));
    rewrite(&mut client);
    assert_eq!((client.info("aof_rewrites_consecutive_failures"), folder.names().len()), (0, 3));
}

#[test]
fn writes_get_misconf_until_the_file_can_be_written_again() {
    let folder = Folder::new();
    let (server, mut client) = connect(folder.server());
    let obstacle = folder.path("appendonly.aof.2.base.rdb");
    fs::create_dir(&obstacle).unwrap();
    client.ok("SET k v");
    client.ok("DEBUG RELOAD");
    assert!(client.error("SET k w").starts_with("MISCONF Errors writing to the AOF file: cannot"));
    assert!(text(&client.ask("INFO persistence")).contains("aof_last_write_status:err"));
    assert_eq!(client.ask("GET k"), Value::bulk("v"));
    assert!(server.stop().is_err());
    fs::remove_dir(obstacle).unwrap();
    eventually(|| client.ask("SET k w").as_error().is_none());
    assert_eq!(on_file(&folder, "GET k"), Value::bulk("w"));
}

#[test]
fn waitaof_returns_once_the_write_is_synced() {
    let folder = Folder::new();
    let (_server, mut client) = connect(folder.server().config("appendfsync", "no"));
    let answer = |local| Value::Array([local, 0].map(Value::Integer).into());
    assert_eq!(client.ask("WAITAOF 1 0 0"), answer(1));
    client.ok("SET k v");
    assert_eq!(client.ask("WAITAOF 1 0 20"), answer(0));
    for policy in ["always", "everysec"] {
        client.ok(&format!("CONFIG SET appendfsync {policy}"));
        client.send("SET k v\r\nWAITAOF 1 0 0");
        assert_eq!([client.receive(), client.receive()][1], answer(1));
    }
}

#[test]
fn waitaof_fails_when_the_file_is_turned_off_meanwhile() {
    let folder = Folder::new();
    let (server, mut client) = connect(folder.server().config("appendfsync", "no"));
    client.ok("SET k v");
    client.send("WAITAOF 1 0 0");
    eventually(|| server.blocked_clients() == 1);
    Connection::to(server.addr()).ok("CONFIG SET appendonly no");
    assert!(client.receive().to_string().contains("appendonly is disabled"));
}

#[test]
fn what_had_not_expired_when_a_command_ran_has_not_when_it_is_loaded() {
    let folder = Folder::new();
    let (server, mut client) = frozen(folder.server());
    client.ok("SET base 1 EX 10");
    rewrite(&mut client);
    for command in ["SET later 1 EX 10", "SET gone 1 EX 10", "INCR base", "INCR later"] {
        client.ask(command);
    }
    client.integer("PERSIST base");
    client.integer("PERSIST later");
    server.stop().unwrap();
    server.clock().advance(Duration::from_secs(60));
    server.restart_without_data().unwrap();
    let values = Connection::to(server.addr()).ask("MGET base later gone");
    assert_eq!(elements(&values), [Value::bulk("2"), Value::bulk("2"), Value::Null]);
}

#[test]
fn a_script_chooses_which_of_its_writes_reach_the_file() {
    let folder = Folder::new();
    let (_server, mut client) = connect(folder.server());
    let script = "for bits = 0, 3 do redis.set_repl(bits) redis.call('RPUSH', 'l', bits) end";
    client.ask(&format!("EVAL \"{script}\" 0"));
    assert_eq!(elements(&on_file(&folder, "LRANGE l 0 -1")), ["1", "3"].map(Value::bulk));
}

#[test]
fn loading_a_dump_a_restart_and_a_reset_leave_the_file_true() {
    let folder = Folder::new();
    let (server, dump) = (folder.server().start().unwrap(), folder.0.path().join("other.rdb"));
    server.run(["SET", "k", "dumped"]).unwrap();
    server.save_dump(&dump).unwrap();
    server.run(["SET", "k", "later"]).unwrap();
    server.load_dump(&dump).unwrap();
    assert_eq!(on_file(&folder, "GET k"), Value::bulk("dumped"));

    server.stop().unwrap();
    server.run(["APPEND", "k", " stopped"]).unwrap();
    assert_eq!(on_file(&folder, "GET k"), Value::bulk("dumped"));
    server.restart().unwrap();
    server.run(["APPEND", "k", " restarted"]).unwrap();
    assert_eq!(on_file(&folder, "GET k"), Value::bulk("dumped stopped restarted"));

    server.deployment().reset().unwrap();
    assert_eq!(on_file(&folder, "DBSIZE"), Value::Integer(0));
}
