//! Keys and fields that have expired where nothing may be removed: on a replica, and in a pause.

use std::time::Duration;

use resp_codec::Value;
use resp_server_mini::Server;

use crate::support::{Connection, elements, eventually, frozen};

const MINUTE: Duration = Duration::from_secs(60);

/// A primary and a replica on a frozen clock, each with a client.
fn pair() -> [(Server, Connection); 2] {
    let (primary, writer) = frozen(Server::builder().config("enable-debug-command", "yes"));
    let replica = primary.add_replica().expect("a replica");
    let reader = Connection::to(replica.addr());
    [(primary, writer), (replica, reader)]
}

/// Four keys, of which a minute leaves `small` and `large` with one field each.
fn add_expiring(client: &mut Connection) {
    client.ok("SET key v EX 10");
    client.ask("HSETEX emptied EX 10 FIELDS 1 a 1");
    for (key, value) in [("small", "v".into()), ("large", "v".repeat(100))] {
        client.ask(&format!("HSET {key} stays {value}"));
        client.ask(&format!("HSETEX {key} EX 10 FIELDS 2 a 1 b 2"));
    }
}

fn assert_hidden(client: &mut Connection) {
    for _ in 0..2 {
        assert_eq!(client.ask("GET key"), Value::Null);
        assert_eq!(client.integer("TTL key"), -2);
        assert_eq!(client.integer("EXISTS key emptied key"), 0);
        assert_eq!(client.ask("EVAL_RO \"return redis.call('GET', 'key')\" 0"), Value::Null);
        assert!(!client.ask("SCAN 0").to_string().contains("key"));
        assert!(matches!(client.ask("RANDOMKEY").as_str(), Some("small" | "large")));
        for key in ["small", "large"] {
            assert_eq!(
                client.ask(&format!("HKEYS {key}")),
                Value::Array(vec![Value::bulk("stays")])
            );
        }
        assert_eq!((client.integer("DBSIZE"), client.info("expired_keys")), (4, 0));
    }
}

#[test]
fn a_replica_hides_what_has_expired_until_its_primary_removes_it() {
    let [(primary, mut writer), (_, mut reader)] = pair();
    add_expiring(&mut writer);
    primary.hold_replication();
    primary.clock().advance(MINUTE);
    assert_hidden(&mut reader);
    primary.release_replication();
    assert_eq!(reader.integer("DBSIZE"), 2);
}

#[test]
fn a_pause_hides_what_has_expired_until_it_ends() {
    let (server, mut client) = frozen(Server::builder());
    add_expiring(&mut client);
    client.ok("CLIENT PAUSE 100000 WRITE");
    server.clock().advance(MINUTE);
    assert_hidden(&mut client);
    server.clock().advance(MINUTE);
    assert_eq!(client.integer("DBSIZE"), 2);
}

#[test]
fn writes_that_come_late_from_the_primary_meet_what_has_expired_meanwhile() {
    let [(primary, mut writer), (_, mut reader)] = pair();
    writer.ok("SET old 1 EX 10");
    writer.ask("HSETEX hash EX 10 FIELDS 1 old 1");
    primary.hold_replication();
    for command in [
        "INCR old",
        "PERSIST old",
        "SET new 1 EX 10",
        "EXPIRE new 20",
        "INCR new",
        "PERSIST new",
        "HSETEX hash EX 10 FIELDS 1 new 1",
        "HEXPIRE hash 20 FIELDS 1 new",
        "HINCRBY hash old 1",
        "HINCRBY hash new 1",
        "HPERSIST hash FIELDS 2 old new",
    ] {
        assert_eq!(writer.ask(command).as_error(), None);
    }
    primary.clock().advance(MINUTE);
    assert_eq!(reader.integer("EXISTS old hash"), 0);
    primary.release_replication();
    for command in ["MGET old new", "HMGET hash old new"] {
        assert_eq!(elements(&reader.ask(command)), [Value::bulk("2"), Value::bulk("2")]);
    }
}

#[test]
fn a_snapshot_from_the_primary_keeps_its_expired_keys() {
    let (primary, mut writer) = frozen(Server::builder().config("enable-debug-command", "yes"));
    writer.ok("DEBUG SET-ACTIVE-EXPIRE 0");
    add_expiring(&mut writer);
    primary.clock().advance(MINUTE);
    let replica = primary.add_replica().unwrap();
    assert_hidden(&mut Connection::to(replica.addr()));
}

#[test]
fn a_reload_on_the_primary_drops_no_key_behind_its_replicas_back() {
    let [(primary, mut writer), (_, mut reader)] = pair();
    writer.ok("DEBUG SET-ACTIVE-EXPIRE 0");
    writer.ok("SET key v EX 10");
    primary.clock().advance(MINUTE);
    writer.ok("DEBUG RELOAD");
    assert_eq!(writer.integer("RPUSH key a"), 1);
    assert_eq!(reader.integer("LLEN key"), 1);
}

#[test]
fn a_writable_replicas_own_write_removes_what_has_expired() {
    let [(primary, _), (_, mut client)] = pair();
    client.ok("CONFIG SET replica-read-only no");
    client.ok("SET own 5 EX 10");
    primary.clock().advance(MINUTE);
    assert_eq!(client.integer("DBSIZE"), 1);
    assert_eq!((client.integer("INCR own"), client.integer("TTL own")), (1, -1));
}

#[test]
fn a_promoted_replica_removes_what_it_had_hidden() {
    let [(primary, mut writer), (_, mut client)] = pair();
    add_expiring(&mut writer);
    primary.hold_replication();
    primary.clock().advance(MINUTE);
    client.ok("REPLICAOF NO ONE");
    eventually(|| client.integer("DBSIZE") == 2);
}

#[test]
fn a_watched_key_that_expires_on_a_replica_aborts_the_transaction() {
    let [(primary, mut writer), (_, mut reader)] = pair();
    writer.ok("SET key v EX 10");
    primary.hold_replication();
    for expected in [Value::NullArray, Value::Array(vec![Value::Integer(1)])] {
        reader.ok("WATCH key");
        primary.clock().advance(MINUTE);
        reader.ok("MULTI");
        reader.ask("DBSIZE");
        assert_eq!(reader.ask("EXEC"), expected);
    }
}

#[test]
fn a_full_sync_serves_waiters_breaks_watches_and_invalidates_caches() {
    let (old, new) = (Server::start().unwrap(), tempfile::NamedTempFile::new().unwrap());
    old.run(["XADD", "stream", "1-1", "f", "v"]).unwrap();
    old.run(["SET", "watched", "v"]).unwrap();
    old.save_dump(&new).unwrap();

    let [(primary, _), (replica, mut watcher)] = pair();
    let [mut waiter, mut tracker] = [(); 2].map(|()| Connection::to(replica.addr()));
    waiter.send("XREAD BLOCK 0 STREAMS stream 0");
    eventually(|| replica.blocked_clients() == 1);
    watcher.ok("WATCH watched");
    tracker.ask("HELLO 3");
    tracker.ok("CLIENT TRACKING ON");
    tracker.ask("GET watched");

    primary.load_dump(&new).unwrap();
    assert!(waiter.receive().to_string().contains("1-1"));
    assert_eq!(elements(&tracker.receive()), [Value::bulk("invalidate"), Value::Null]);
    watcher.ok("MULTI");
    assert_eq!(watcher.ask("EXEC"), Value::NullArray);
}
