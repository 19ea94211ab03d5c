//! Each kind of server starts in each role, and is gone when it should be.

use std::net::TcpStream;

use real_servers::Kind;

#[test]
fn each_kind_is_the_version_that_it_names() {
    let versions = [
        "redis_version:8.8.",
        "redis_version:7.4.",
        "redis_version:7.2.",
        "redis_version:6.2.",
        "valkey_version:9.1.",
    ];
    for (kind, version) in Kind::ALL.into_iter().zip(versions) {
        let Some(server) = kind.start() else { continue };
        let info = server.query(["INFO", "server"]);
        assert!(info.contains(version), "{info}");
        assert!(info.contains(&format!("process_id:{}\r", server.pid())), "{info}");
    }
}

#[test]
fn a_restart_keeps_the_port_and_the_snapshot_and_a_drop_leaves_nothing() {
    let Some(mut server) = Kind::Redis8.start() else { return };
    let (addr, dir) = (server.addr(), server.dir().to_owned());
    server.query(["SET", "saved", "1"]);
    server.query(["SAVE"]);
    server.query(["SET", "unsaved", "1"]);

    server.restart();
    assert_eq!(server.addr(), addr);
    assert_eq!(server.query(["KEYS", "*"]), "saved");

    drop(server);
    assert!(TcpStream::connect(addr).is_err());
    assert!(!dir.exists());
}

#[test]
fn each_kind_runs_as_a_cluster_node_and_as_a_sentinel() {
    for kind in Kind::ALL {
        let Some(node) = kind.builder().cluster_node().start() else { continue };
        assert!(node.query(["CLUSTER", "INFO"]).contains("cluster_known_nodes:1"));

        let primary = kind.start().unwrap();
        let config = format!("sentinel monitor main 127.0.0.1 {} 1", primary.port());
        let mut sentinel = kind.builder().sentinel(&config).start().unwrap();
        sentinel.restart();
        let address = sentinel.query(["SENTINEL", "get-master-addr-by-name", "main"]);
        assert_eq!(address, format!("127.0.0.1\n{}", primary.port()));
    }
}

#[test]
fn a_refused_argument_is_a_panic_that_shows_the_log() {
    let start = || Kind::Redis8.builder().args(["--no-such-directive", "1"]).start();
    match std::panic::catch_unwind(start) {
        Ok(server) => assert!(server.is_none()),
        Err(panic) => assert!(panic.downcast::<String>().unwrap().contains("no-such-directive")),
    }
}
