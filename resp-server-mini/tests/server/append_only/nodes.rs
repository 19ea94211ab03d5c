//! The files of a deployment's nodes.

use resp_codec::Value;
use resp_server_mini::{Cluster, Server};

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
fn a_primary_that_crashes_comes_back_with_its_data_and_so_do_its_replicas() {
    let folder = Folder::new();
    let primary: Server = folder.server().replicas(1).start().unwrap();
    primary.run(["SET", "k", "v"]).unwrap();
    primary.restart_without_data().unwrap();
    assert_eq!(primary.replicas()[0].run(["GET", "k"]).unwrap(), Value::bulk("v"));
}
