//! A cluster under a test's control.

use std::time::{Duration, SystemTime};

use resp_server_mini::{Cluster, Server};

use super::{field, get, refusal, seconds};
use crate::support::Connection;

fn frozen() -> Cluster {
    let cluster = Cluster::start().unwrap();
    cluster.clock().freeze();
    cluster
}

#[test]
fn a_failover_of_a_migrating_slots_owner_leaves_the_importing_node_up() {
    let cluster = Cluster::start().unwrap();
    let (from, to) = (cluster.primary_of("a"), cluster.primary_of("b"));
    cluster.migrate_slot_of("a", &to).unwrap();
    let heir = from.fail_over().unwrap();
    assert_eq!(field(&to, "cluster_state"), "ok");
    assert!(Connection::to(to.addr()).error("GET a").ends_with(&heir.addr().to_string()));
}

#[test]
fn a_failover_takes_the_node_timeout_and_half_a_second() {
    let cluster = frozen();
    let (old, other) = (cluster.primary_of("b"), cluster.primary_of("a"));
    cluster.run(["SET", "b", "1"]).unwrap();
    old.stop().unwrap();
    cluster.clock().advance(Duration::from_millis(14_999));
    assert_eq!(field(&other, "cluster_state"), "ok");
    cluster.clock().advance(Duration::from_millis(500));
    assert_eq!((field(&other, "cluster_state"), cluster.primary_of("b")), ("fail".into(), old));
    cluster.clock().advance(Duration::from_millis(1));
    assert_eq!(
        (field(&other, "cluster_state"), cluster.primary_of("b")),
        ("ok".into(), cluster.node(3))
    );
    assert_eq!(get(&cluster.node(3), "b").as_deref(), Some("1"));
}

#[test]
fn a_running_clock_brings_a_failover_about_by_itself() {
    let cluster =
        Cluster::builder().replicas(1).config("cluster-node-timeout", "20").start().unwrap();
    let mut waiter = Connection::to(cluster.primary_of("a").addr());
    waiter.send("BLPOP a 0");
    cluster.node(0).freeze();
    assert!(waiter.receive().as_error().unwrap().starts_with(b"CLUSTERDOWN"));
    crate::support::eventually(|| cluster.primary_of("b") == cluster.node(3));
}

#[test]
fn one_jump_of_the_clock_passes_through_every_timeout_in_order() {
    let cluster = frozen();
    let [mut short, mut long] = [(); 2].map(|()| Connection::to(cluster.primary_of("a").addr()));
    short.send("BLPOP a 10");
    long.send("BLPOP a 20");
    cluster.node(0).stop().unwrap();
    cluster.clock().advance(seconds(86_400));
    assert!(short.receive().is_null() && long.receive().as_error().is_some());
    assert_eq!(cluster.primary_of("b"), cluster.node(3));
}

#[test]
fn a_primary_that_is_cut_off_takes_writes_for_a_while_and_loses_them() {
    let cluster = frozen();
    let old = cluster.primary_of("b");
    let mut client = Connection::to(old.addr());
    old.cut_off();
    client.ok("SET b lost");
    cluster.clock().advance(seconds(16));
    assert!(client.error("GET b").starts_with("CLUSTERDOWN") && old.is_primary());
    old.rejoin();
    assert!(client.error("GET b").starts_with("MOVED") && !old.is_primary());
    assert_eq!([get(&old, "b"), get(&cluster.primary_of("b"), "b")], [None, None]);
}

#[test]
fn the_most_recent_replica_takes_over_and_the_others_follow_it() {
    let cluster = Cluster::builder().replicas(2).start().unwrap();
    let (old, [lagging, recent]) = (cluster.node(0), [3, 6].map(|it| cluster.node(it)));
    lagging.hold_replication();
    cluster.run(["SET", "b", "1"]).unwrap();
    old.stop().unwrap();
    cluster.clock().advance(seconds(16));
    lagging.release_replication();
    old.restart().unwrap();
    assert_eq!((cluster.primary_of("b"), recent.replicas()), (recent, vec![old, lagging.clone()]));
    assert_eq!(get(&lagging, "b").as_deref(), Some("1"));
}

#[test]
fn a_replica_that_is_too_stale_or_unwilling_does_not_take_over() {
    let unfit: [fn(&Cluster); 2] = [
        |cluster| {
            _ = cluster
                .node(3)
                .run(["CONFIG", "SET", "cluster-replica-no-failover", "yes"])
                .unwrap()
        },
        |cluster| {
            cluster.node(3).cut_off();
            cluster.clock().advance(seconds(200));
        },
    ];
    for spoil in unfit {
        let cluster = frozen();
        spoil(&cluster);
        cluster.node(0).stop().unwrap();
        cluster.node(3).rejoin();
        cluster.clock().advance(seconds(60));
        assert_eq!(cluster.primary_of("b"), cluster.node(0));
        assert_eq!(cluster.node(0).fail_over().unwrap(), cluster.node(3));
        assert_eq!(field(&cluster.node(1), "cluster_state"), "ok");
    }
}

#[test]
fn an_orderly_failover_holds_writes_until_the_replica_has_caught_up_or_gives_up() {
    for is_released in [true, false] {
        let cluster = frozen();
        let (mut writer, replica) = (Connection::to(cluster.node(0).addr()), cluster.node(3));
        replica.hold_replication();
        writer.ok("SET b 1");
        Connection::to(replica.addr()).ok("CLUSTER FAILOVER");
        writer.send("SET b 2");
        cluster.clock().advance(seconds(4));
        assert!(writer.is_quiet());
        is_released.then(|| replica.release_replication());
        cluster.clock().advance(seconds(1));
        assert_eq!(
            writer.receive().as_error().is_some_and(|it| it.starts_with(b"MOVED")),
            is_released
        );
        assert_eq!(
            cluster.run(["GET", "b"]).unwrap().as_str(),
            Some(if is_released { "1" } else { "2" })
        );
    }
}

#[test]
fn a_slot_moves_step_by_step_to_a_new_node_and_its_replica() {
    let cluster = Cluster::builder().config("requirepass", "secret").start().unwrap();
    cluster.run(["MSET", "{b}1", "1", "{b}2", "2"]).unwrap();
    let (old, new) = (cluster.primary_of("b"), cluster.add_node().unwrap());
    let replica = new.add_replica().unwrap();

    let moving = cluster.migrate_slot_of("b", &new).unwrap();
    moving.move_key("{b}1").unwrap();
    assert!(refusal(old.run(["MGET", "{b}1", "{b}2"])).starts_with("TRYAGAIN"));
    assert_eq!(refusal(moving.move_key("a")), "that key is in slot 15495, not in slot 3300");
    assert_eq!(
        refusal(cluster.migrate_slot_of("b", cluster.node(1))),
        "slot 3300 is on its way to node 3 already"
    );
    moving.finish().unwrap();

    assert!(refusal(old.run(["GET", "{b}2"])).starts_with("MOVED"));
    assert_eq!(
        (cluster.primary_of("b"), get(&replica, "{b}2").as_deref()),
        (new.clone(), Some("2"))
    );
    assert!(refusal(moving.finish()).starts_with("slot 3300 is not migrating"));
    assert_eq!(refusal(cluster.migrate_slot_of("b", &new)), "node 3 has slot 3300 already");
    assert!(refusal(cluster.migrate_slot_of("b", &replica)).starts_with("node 4 is a replica"));
    assert!(
        refusal(cluster.migrate_slot_of("b", Server::start().unwrap()))
            .ends_with("another deployment")
    );
    old.freeze();
    assert_eq!(
        refusal(cluster.migrate_slot_of("b", &old)),
        "node 0 is stopped, frozen, cut off or busy"
    );
}

#[test]
fn a_seed_and_a_frozen_clock_give_the_same_cluster_on_every_run() {
    let run = || {
        let cluster = Cluster::builder().replicas(2).seed(7).start().unwrap();
        cluster.clock().freeze();
        cluster.clock().set(SystemTime::UNIX_EPOCH + seconds(1 << 30));
        cluster.run(["SADD", "b", "p", "q", "r", "s", "t"]).unwrap();
        cluster.node(0).stop().unwrap();
        cluster.clock().advance(seconds(16));
        let nodes = cluster.node(1).run(["CLUSTER", "NODES"]).unwrap();
        let lines =
            nodes.as_str().unwrap().split_ascii_whitespace().filter(|word| !word.contains('@'));
        (Vec::from_iter(lines.map(String::from)), cluster.run(["SPOP", "b", "3"]).unwrap())
    };
    assert_eq!(run(), run());
}

#[test]
fn a_dump_is_shared_out_and_saved_keys_come_back_after_a_resharding() {
    let folder = tempfile::tempdir().unwrap();
    let (lone, dump) = (Server::start().unwrap(), folder.path().join("dump.rdb"));
    lone.run(["MSET", "a", "1", "b", "2", "c", "3"]).unwrap();
    lone.save_dump(&dump).unwrap();
    let sizes = |cluster: &Cluster| {
        [0, 1, 2].map(|it| cluster.node(it).run(["DBSIZE"]).unwrap().as_integer().unwrap())
    };
    let builder = Cluster::builder()
        .replicas(1)
        .config("dir", folder.path().to_str().unwrap())
        .config("save", "9 9");

    let cluster = builder.clone().load_dump(&dump).start().unwrap();
    assert_eq!(sizes(&cluster), [1, 1, 1]);
    cluster.migrate_slot_of("a", cluster.node(0)).unwrap().finish().unwrap();
    cluster.stop().unwrap();

    let cluster = builder.start().unwrap();
    assert_eq!((sizes(&cluster), get(&cluster.node(5), "a")), ([1, 1, 1], Some("1".into())));
}

#[test]
fn the_largest_cluster_starts_and_fails_over() {
    rlimit::increase_nofile_limit(4096).unwrap();
    let cluster = Cluster::builder().primaries(128).replicas(1).start().unwrap();
    let old = cluster.primary_of("b");
    assert_ne!(old.fail_over().unwrap(), old);
    assert_eq!([field(&old, "cluster_state"), field(&old, "cluster_known_nodes")], ["ok", "256"]);
    assert_eq!(refusal(cluster.add_node()), "a deployment has at most 256 nodes");
}

#[test]
fn a_lone_server_has_cluster_mode_only_if_it_is_turned_on() {
    let error = refusal(Server::start().unwrap().run(["CLUSTER", "INFO"]));
    assert_eq!(error, "ERR This instance has cluster support disabled");
    let server = Server::builder().config("cluster-enabled", "yes").start().unwrap();
    assert!(refusal(server.run(["GET", "b"])).starts_with("CLUSTERDOWN"));
    server.run(["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]).unwrap();
    assert_eq!(get(&server, "b"), None);
}
