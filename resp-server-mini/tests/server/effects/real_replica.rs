//! Real Redis, and its tools, as a replica of ours.

use real_servers::{Kind, RealServer};
use resp_codec::Value;
use resp_server_mini::{Compat, Server};

use crate::snapshots::contents::assert_same_data;
use crate::snapshots::data::{Dialect, add_samples};
use crate::support::{Connection, connect, elements, eventually};

fn follow(kind: Kind, primary: &Server, args: &[&str]) -> Option<RealServer> {
    let port = primary.addr().port().to_string();
    let replica = kind.builder().args(["--replicaof", "127.0.0.1", &port]).args(args).start()?;
    eventually(|| replica.query(["INFO", "replication"]).contains("master_link_status:up"));
    Some(replica)
}

#[test]
fn a_real_replica_gets_the_data_from_a_snapshot_and_from_the_stream() {
    for (kind, compat, dialect) in [
        (Kind::Redis8, Compat::Redis8_8, Dialect::Redis8),
        (Kind::Redis6, Compat::Redis6_2, Dialect::Redis6),
    ] {
        let (primary, mut client) = connect(Server::builder().compat(compat));
        let Some(early) = follow(kind, &primary, &[]) else { continue };
        add_samples(&mut client, dialect);
        let Some(late) = follow(kind, &primary, &[]) else { continue };
        assert_eq!(client.integer("WAIT 2 0"), 2);
        for replica in [early, late] {
            assert_same_data(&mut Connection::to(replica.addr()), &mut client);
            assert!(!replica.log().contains("CRITICAL"), "{}", replica.log());
        }
    }
}

#[test]
fn a_real_replica_whose_link_is_killed_goes_on_from_the_backlog() {
    let (primary, mut client) = connect(Server::builder());
    let Some(replica) = follow(Kind::Redis8, &primary, &[]) else { return };
    client.ok("SELECT 3");
    client.integer("INCR count");
    assert_eq!(client.integer("WAIT 1 0"), 1);
    replica.freeze();
    assert_eq!(client.integer("CLIENT KILL TYPE replica"), 1);
    client.integer("INCR count");
    replica.thaw();
    assert_eq!(client.integer("WAIT 1 0"), 1);
    assert_eq!(replica.query(["-n", "3", "GET", "count"]), "2");
    assert_eq!((client.info("sync_full"), client.info("sync_partial_ok")), (1, 1));
}

#[test]
fn wait_and_waitaof_count_a_real_replica_only_once_it_has_the_write() {
    let (primary, mut client) = connect(Server::builder());
    let settings = ["--appendonly", "yes", "--appendfsync", "always"];
    let Some(durable) = follow(Kind::Redis8, &primary, &settings) else { return };
    let Some(_forgetful) = follow(Kind::Redis8, &primary, &[]) else { return };
    durable.freeze();
    client.ok("SET k v");
    assert_eq!(client.integer("WAIT 1 0"), 1);
    assert_eq!(client.integer("WAIT 2 50"), 1);
    assert_eq!(elements(&client.ask("WAITAOF 0 1 50")), [0, 0].map(Value::Integer));
    durable.thaw();
    assert_eq!(client.integer("WAIT 2 0"), 2);
    assert_eq!(elements(&client.ask("WAITAOF 0 1 0")), [0, 1].map(Value::Integer));
}

#[test]
fn redis_cli_fetches_a_snapshot_that_real_redis_loads() {
    let Some(install) = Kind::Redis8.require() else { return };
    let (server, mut client) = connect(Server::builder());
    add_samples(&mut client, Dialect::Redis8);
    let dump = tempfile::NamedTempFile::new().unwrap();
    let mut cli = std::process::Command::new(install.cli());
    cli.args(["-h", "127.0.0.1", "-p", &server.addr().port().to_string(), "--rdb"]);
    let output = cli.arg(dump.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let redis = Kind::Redis8.builder().file("dump.rdb", std::fs::read(dump).unwrap());
    let Some(redis) = redis.start() else { return };
    assert_same_data(&mut Connection::to(redis.addr()), &mut client);
}
