//! The files of a deployment's nodes.

use resp_codec::Value;
use resp_server_mini::{Cluster, Sentinel, Server};

use super::Folder;
use crate::snapshots::contents::assert_same_data;
use crate::snapshots::data::{Dialect, add_samples};
use crate::support::{Connection, connect, elements, eventually};

#[test]
fn a_replica_writes_its_own_file_from_a_full_sync_and_from_the_stream() {
    let folder = Folder::new();
    let (primary, mut client) = connect(folder.server());
    primary.add_replica().unwrap();
    add_samples(&mut client, Dialect::Redis8);
    primary.add_replica().unwrap();
    let copy = Folder::copied_from(folder.0.path());
    for name in ["appendonly-1.aof", "appendonly-2.aof"] {
        let (_server, mut loaded) = connect(copy.server().config("appendfilename", name));
        assert_same_data(&mut loaded, &mut client);
    }
}

#[test]
fn waitaof_counts_the_replicas_that_have_synced_the_write() {
    let folder = Folder::new();
    let (primary, mut client) =
        connect(folder.server().config("appendfsync", "always").replicas(3));
    let replicas = primary.replicas();
    replicas[0].run(["CONFIG", "SET", "appendonly", "no"]).unwrap();
    replicas[1].hold_replication();
    client.ok("SET k v");
    assert_eq!(elements(&client.ask("WAITAOF 1 2 20")), [1, 1].map(Value::Integer));
    client.send("WAITAOF 1 2 0");
    eventually(|| primary.blocked_clients() == 1);
    replicas[1].release_replication();
    assert_eq!(elements(&client.receive()), [1, 2].map(Value::Integer));
}

#[test]
fn a_cluster_starts_again_from_the_files_of_its_nodes() {
    let folder = Folder::new();
    let builder = Cluster::builder().primaries(3).replicas(1).config("appendonly", "yes");
    let builder = builder.config("dir", folder.0.path().to_string_lossy());
    for expected in [1, 2] {
        let cluster = builder.clone().start().unwrap();
        for key in ["a", "b", "c"] {
            let mut client = Connection::to(cluster.primary_of(key).addr());
            assert_eq!(client.integer(&format!("INCR {key}")), expected);
        }
    }
}

#[test]
fn a_new_start_keeps_what_was_written_after_a_failover() {
    let folder = Folder::new();
    let builder = Sentinel::builder().config("appendonly", "yes");
    let builder = builder.config("dir", folder.0.path().to_string_lossy());
    for expected in [1, 2, 3] {
        let sentinel = builder.clone().start().unwrap();
        let old = sentinel.primary();
        old.stop().unwrap();
        old.fail_over().unwrap();
        assert_eq!(sentinel.run(["INCR", "k"]).unwrap().as_integer(), Some(expected));
        sentinel.stop().unwrap();
    }
}

#[test]
fn a_new_start_of_a_cluster_keeps_the_keys_of_promoted_and_added_nodes() {
    let folder = Folder::new();
    let builder = Cluster::builder().replicas(1).config("appendonly", "yes");
    let builder = builder.config("dir", folder.0.path().to_string_lossy());
    for expected in [1, 2, 3] {
        let cluster = builder.clone().start().unwrap();
        if expected == 1 {
            cluster.migrate_slot_of("b", cluster.add_node().unwrap()).unwrap().finish().unwrap();
            let old = cluster.primary_of("a");
            old.stop().unwrap();
            old.fail_over().unwrap();
        }
        for key in ["a", "b", "c"] {
            assert_eq!(cluster.run(["INCR", key]).unwrap().as_integer(), Some(expected), "{key}");
        }
    }
}

#[test]
fn stored_roles_open_however_they_are_saved_and_refuse_another_layout() {
    let stored = include_str!("fixtures/deployment-1.roles");
    for text in [stored.to_owned(), stored.replace('\n', "\r\n\r\n")] {
        let folder = Folder::new();
        std::fs::write(folder.0.path().join("deployment.roles"), text).unwrap();
        let builder = Cluster::builder().config("dir", folder.0.path().to_string_lossy());
        let cluster = builder.clone().replicas(1).start().unwrap();
        let roles = Vec::from_iter(cluster.nodes().iter().map(Server::is_primary));
        assert_eq!(roles, [false, true, true, true, false, false]);
        let refusal = builder.replicas(2).start().unwrap_err().to_string();
        assert!(refusal.contains("other numbers of nodes"), "{refusal}");
    }
}

#[test]
fn a_primary_that_crashes_comes_back_with_its_data_and_so_do_its_replicas() {
    let folder = Folder::new();
    let primary: Server = folder.server().replicas(1).start().unwrap();
    primary.run(["SET", "k", "v"]).unwrap();
    primary.restart_without_data().unwrap();
    assert_eq!(primary.replicas()[0].run(["GET", "k"]).unwrap(), Value::bulk("v"));
}
