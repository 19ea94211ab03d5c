//! `redis-cli --cluster` against our cluster.

use std::process::Command;

use real_servers::Kind;
use resp_server_mini::{Cluster, Server};

use super::field;

/// What it prints, given that it succeeds.
fn manage(args: &str) -> Option<String> {
    let mut command = Command::new(Kind::Redis8.require()?.cli());
    let output = command
        .arg("--cluster")
        .args(args.split(' '))
        .arg("--cluster-yes")
        .output()
        .expect("redis-cli");
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !printed.contains("[ERR]"), "{args}: {output:?}");
    Some(printed.into())
}

fn id(node: &Server) -> String {
    node.run(["CLUSTER", "MYID"]).unwrap().as_str().unwrap().into()
}

#[test]
fn redis_cli_checks_reshards_and_fixes() {
    let cluster = Cluster::start().unwrap();
    let (first, last) = (cluster.node(0), cluster.node(2));
    let keys = Vec::from_iter((0..2000).map(|number| format!("key:{number}")));
    keys.iter().for_each(|key| _ = cluster.run(["SET", key, key]).unwrap());
    let Some(report) = manage(&format!("check {}", first.addr())) else { return };
    assert!(
        report.contains("[OK] All 16384 slots covered")
            && report.contains("2000 keys in 3 masters"),
        "{report}"
    );

    let (from, to) = (id(&first), id(&last));
    manage(&format!(
        "reshard {} --cluster-from {from} --cluster-to {to} --cluster-slots 200",
        first.addr()
    ));
    cluster.migrate_slot_of("key:7", cluster.add_node().unwrap()).unwrap();
    manage(&format!("fix {}", first.addr()));
    assert!(manage(&format!("check {}", last.addr())).unwrap().contains("[0-199]"));
    assert!(keys.iter().all(|key| cluster.run(["GET", key]).unwrap().as_str() == Some(key)));
}

#[test]
fn redis_cli_removes_nodes_and_creates_a_cluster_anew() {
    let cluster = Cluster::builder().replicas(1).start().unwrap();
    let (first, replica) = (cluster.node(0), cluster.node(5));
    let Some(_) = manage(&format!("del-node {} {}", first.addr(), id(&replica))) else { return };
    assert_eq!([&first, &replica].map(|node| field(node, "cluster_known_nodes")), ["5", "1"]);

    cluster
        .nodes()
        .iter()
        .rev()
        .for_each(|node| _ = node.run(["CLUSTER", "RESET", "HARD"]).unwrap());
    let addresses = Vec::from_iter(cluster.nodes().iter().map(|node| node.addr().to_string()));
    manage(&format!("create {} --cluster-replicas 1", addresses.join(" ")));
    cluster.run(["SET", "b", "1"]).unwrap();
    assert_eq!(
        super::get(&cluster.primary_of("b").fail_over().unwrap(), "b").as_deref(),
        Some("1")
    );
}
