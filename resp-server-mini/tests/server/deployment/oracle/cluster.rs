//! The keys `b` and `f` are on node 0, in the slots 3300 and 3168; `c` is on 1, and `a` on 2.

use super::{Shape, Stage, play};

fn configure(stage: &Stage, setting: &str) {
    (0..6).for_each(|node| assert_eq!(stage.tell(node, &format!("CONFIG SET {setting}")), "+OK"));
}

/// Waits until each of `nodes` sends `b` to a node.
fn until_b_is_on(stage: &Stage, owner: usize, nodes: &[usize]) {
    for &node in nodes {
        stage.until(node, "GET b", &format!("MOVED 3300 127.0.0.1:$port{owner}"));
    }
}

/// Sets `b`, and waits until its replica has it.
fn write_b(stage: &mut Stage) {
    stage.ask(0, "SET b 1\nWAIT 1 0");
}

#[test]
fn requests_are_routed_and_refused_as_in_a_real_cluster() {
    play("routing", Shape::Cluster, |stage| {
        write_b(stage);
        stage.ask_nodes(0);
        stage.ask_shards(4);
        stage.ask_fields(
            3,
            "CLUSTER INFO",
            "cluster_state cluster_slots_ok cluster_known_nodes cluster_size",
        );
        stage.ask_fields(
            3,
            "INFO",
            "redis_mode role master_port master_link_status cluster_enabled",
        );
        stage.ask(
            0,
            r##"CLUSTER SLOTS
            CLUSTER KEYSLOT {user:7}:cart
            CLUSTER COUNTKEYSINSLOT 3300
            CLUSTER GETKEYSINSLOT 3300 5
            GET a
            MGET b f
            MSET {b}1 1 {b}2 2
            SELECT 0
            SELECT 1
            SWAPDB 0 1
            MOVE b 1
            COPY b {b}3 DB 1
            SORT {b}list BY weight*
            SORT {b}list BY {b}* GET # GET name*
            SORT {b}list BY {b}* GET #
            SORT {b}list BY nosort GET {b}name
            SORT {b}list GET name
            REPLICAOF NO ONE
            FAILOVER
            MULTI
            GET b
            GET f
            EXEC
            MULTI
            GET a
            EXEC
            EVAL "return redis.call('get','a')" 0
            EVAL "return redis.call('mget','b','f')" 0
            EVAL "redis.call('get','b') return redis.call('get','f')" 0
            EVAL "#!lua\nreturn redis.call('get','f')" 1 b
            EVAL "#!lua flags=allow-cross-slot-keys\nreturn redis.call('get','f')" 1 b
            EVAL "#!lua flags=no-cluster\nreturn 1" 0
            SSUBSCRIBE a
            SPUBLISH a 1"##,
        );
        stage.ask(
            3,
            r##"GET b
            FLUSHALL
            READONLY
            GET b
            GET a
            SET b 2
            EVAL "return redis.call('get','b')" 1 b
            EVAL "return redis.call('set','b',2)" 1 b
            EVAL "#!lua\nreturn 1" 1 b
            EVAL "#!lua flags=no-writes\nreturn 1" 1 b
            READWRITE
            GET b"##,
        );
    });
}

#[test]
fn impossible_orders_get_a_real_cluster_s_errors() {
    play("orders", Shape::Cluster, |stage| {
        write_b(stage);
        stage.ask(
            0,
            "CLUSTER ADDSLOTS 1
            CLUSTER ADDSLOTS 16384
            CLUSTER DELSLOTS 1 1
            CLUSTER ADDSLOTSRANGE 1 2 3
            CLUSTER DELSLOTSRANGE 5 2
            CLUSTER COUNTKEYSINSLOT 16384
            CLUSTER GETKEYSINSLOT 1 -1
            CLUSTER SETSLOT 1 SOMEHOW
            CLUSTER SETSLOT 1 IMPORTING $id1
            CLUSTER SETSLOT 9000 MIGRATING $id1
            CLUSTER SETSLOT 1 MIGRATING nobody
            CLUSTER SETSLOT 1 MIGRATING $id4
            CLUSTER SETSLOT 1 NODE nobody
            CLUSTER SETSLOT 3300 NODE $id1
            CLUSTER FAILOVER
            CLUSTER FAILOVER SOON
            CLUSTER FORGET $id0
            CLUSTER FORGET nobody
            CLUSTER REPLICATE $id0
            CLUSTER REPLICATE $id1
            CLUSTER REPLICATE $id4
            CLUSTER REPLICAS $id4
            CLUSTER SET-CONFIG-EPOCH 9
            CLUSTER MEET 127.0.0.1 port
            CLUSTER RESET
            CLUSTER FLUSHSLOTS
            CLUSTER COUNT-FAILURE-REPORTS $id1
            CLUSTER DELSLOTS 3168
            GET f
            CLUSTER DELSLOTS 3168
            CLUSTER ADDSLOTS 3168",
        );
        stage.ask(3, "CLUSTER SETSLOT 1 STABLE\nCLUSTER FORGET $id0");
    });
}

#[test]
fn host_names_are_announced_as_in_a_real_cluster() {
    play("host_names", Shape::Cluster, |stage| {
        stage.ask(2, "CONFIG SET cluster-announce-hostname two.test");
        stage.until(0, "CLUSTER NODES", "two.test");
        stage.ask_nodes(0);
        for kind in ["ip", "hostname", "unknown-endpoint"] {
            stage.ask(
                0,
                &format!(
                    "CONFIG SET cluster-preferred-endpoint-type {kind}\nGET a\nGET c\nCLUSTER SLOTS"
                ),
            );
            stage.ask_shards(0);
        }
    });
}

#[test]
fn messages_reach_the_same_subscribers_as_in_a_real_cluster() {
    play("messages", Shape::Cluster, |stage| {
        let mut plain = stage.subscribe(5, "PSUBSCRIBE n*");
        let mut sharded = [0, 3].map(|node| stage.subscribe(node, "SSUBSCRIBE b"));
        stage.ask(0, "PUBLISH news 1\nSPUBLISH b 2");
        stage.hear("a subscriber on 5", &mut plain);
        sharded.iter_mut().for_each(|it| stage.hear("a shard's subscriber", it));
        stage.ask(3, "SPUBLISH b 3");
        sharded.iter_mut().for_each(|it| stage.hear("a shard's subscriber", it));
    });
}

#[test]
fn a_slot_moves_as_in_a_real_cluster() {
    play("resharding", Shape::Cluster, |stage| {
        stage.ask(0, "MSET {b}1 1 {b}2 2\nRPUSH {b}3 x\nEXPIRE {b}3 1000");
        let mut waiter = stage.block(0, "BLPOP {b}jobs 0");
        let mut subscribers = [0, 3].map(|node| stage.subscribe(node, "SSUBSCRIBE {b}news"));
        stage.ask(1, "CLUSTER SETSLOT 3300 IMPORTING $id0");
        stage.ask(
            0,
            r#"CLUSTER SETSLOT 3300 MIGRATING $id1
            MIGRATE 127.0.0.1 $port1 {b}none 0 60000
            MIGRATE 127.0.0.1 $port2 {b}1 0 60000
            MIGRATE 127.0.0.1 $port1 {b}2 0 60000 AUTH2 nobody secret COPY
            MIGRATE 127.0.0.1 $port1 {b}2 1 60000
            MIGRATE 127.0.0.1 $port1 {b}1 0 60000 KEYS {b}2
            MIGRATE 127.0.0.1 $port1 {b}1 0 60000 COPY
            MIGRATE 127.0.0.1 $port1 {b}1 0 60000
            MIGRATE 127.0.0.1 $port1 {b}1 0 60000 REPLACE
            GET {b}1
            GET {b}2
            SET {b}new 1
            MGET {b}1 {b}2
            SPUBLISH {b}other 1
            MULTI
            GET {b}2
            GET {b}1
            EXEC
            EVAL "return redis.call('get','{b}1')" 1 {b}2
            EVAL "return redis.call('mget','{b}1','{b}2')" 1 {b}2"#,
        );
        stage.ask_nodes(0);
        stage.ask_nodes(1);
        stage.ask(
            1,
            "GET {b}1
            ASKING
            GET {b}1
            GET {b}1
            ASKING
            MGET {b}1 {b}2
            ASKING
            MULTI
            GET {b}1
            GET {b}1
            EXEC
            GET {b}1",
        );
        stage.ask(
            0,
            "MIGRATE 127.0.0.1 $port1 '' 0 60000 REPLACE KEYS {b}2 {b}3\nCLUSTER COUNTKEYSINSLOT 3300",
        );
        // With the newest epoch, so that no older claim can win.
        stage.until(1, "CLUSTER BUMPEPOCH", "STILL");
        stage.ask(1, "CLUSTER SETSLOT 3300 NODE $id1\nMGET {b}1 {b}2\nPERSIST {b}3");
        stage.hear("the waiter", &mut waiter);
        subscribers.iter_mut().for_each(|it| stage.hear("a subscriber", it));
        until_b_is_on(stage, 1, &[0, 2, 3]);
        stage.ask(0, "CLUSTER SETSLOT 3300 NODE $id1\nCLUSTER SLOTS");
        stage.ask_nodes(0);
    });
}

#[test]
fn an_orderly_failover_looks_as_in_a_real_cluster() {
    play("orderly_failover", Shape::Cluster, |stage| {
        write_b(stage);
        let mut waiter = stage.block(0, "BLPOP {b}jobs 0");
        let mut subscriber = stage.subscribe(0, "SSUBSCRIBE {b}news");
        stage.ask(3, "CLUSTER FAILOVER");
        stage.hear("the waiter", &mut waiter);
        stage.hear("the waiter", &mut waiter);
        until_b_is_on(stage, 3, &[0, 1]);
        stage.ask(3, "INCR b\nWAIT 1 0");
        stage.hear("the subscriber", &mut subscriber);
        stage.ask(0, "READONLY\nGET b");
        stage.ask_nodes(0);
        stage.ask_fields(3, "INFO", "role connected_slaves sync_full sync_partial_ok");
    });
}

#[test]
fn forced_failovers_look_as_in_a_real_cluster() {
    for (name, scenario) in [("forced_failover", forced as fn(&mut Stage)), ("takeover", takeover)]
    {
        play(name, Shape::Cluster, scenario);
    }

    fn forced(stage: &mut Stage) {
        write_b(stage);
        stage.freeze(0);
        stage.ask(3, "CLUSTER FAILOVER FORCE");
        until_b_is_on(stage, 3, &[1]);
        stage.ask(3, "INCR b");
        stage.thaw(0);
        until_b_is_on(stage, 3, &[0]);
        stage.ask_nodes(0);
    }

    fn takeover(stage: &mut Stage) {
        write_b(stage);
        [0, 1].into_iter().for_each(|node| stage.freeze(node));
        stage.ask(3, "CLUSTER FAILOVER TAKEOVER\nINCR b");
        [0, 1].into_iter().for_each(|node| stage.thaw(node));
        until_b_is_on(stage, 3, &[0, 1]);
        stage.ask_nodes(0);
    }
}

#[test]
fn a_dead_primary_is_replaced_as_in_a_real_cluster() {
    play("dead_primary", Shape::Cluster, |stage| {
        write_b(stage);
        configure(stage, "cluster-node-timeout 3000 cluster-replica-validity-factor 0");
        stage.kill(0);
        stage.ask(1, "GET b");
        until_b_is_on(stage, 3, &[1, 2]);
        stage.until(3, "GET b", "\"1\"");
        stage.ask_nodes(1);
        stage.ask(1, "CLUSTER SLOTS");
        stage.ask_shards(1);
        stage.restart(0);
        until_b_is_on(stage, 3, &[0]);
        stage.until(0, "INFO", "master_link_status:up");
        stage.ask(0, "READONLY\nGET b");
    });
}

#[test]
fn a_dead_shard_takes_the_cluster_down_as_a_real_one() {
    play("dead_shard", Shape::Cluster, |stage| {
        stage.ask(1, "SET c 1");
        let mut waiter = stage.block(1, "BLPOP {c}jobs 0");
        configure(stage, "cluster-node-timeout 3000");
        [3, 0].into_iter().for_each(|node| stage.kill(node));
        stage.hear("a waiter on 1", &mut waiter);
        stage.ask_fields(1, "CLUSTER INFO", "cluster_state cluster_slots_ok cluster_slots_fail");
        stage.ask(
            1,
            r#"GET c
            GET b
            PING
            SPUBLISH c 1
            EVAL "return redis.call('get','c')" 0
            CONFIG SET cluster-allow-reads-when-down yes
            GET c
            SET c 2
            CONFIG SET cluster-require-full-coverage no"#,
        );
        stage.until(1, "SET c 2", "OK");
        stage.ask(1, "GET b");
        stage.restart(0);
        stage.until(2, "CLUSTER INFO", "cluster_state:ok");
        stage.ask(2, "GET b");
    });
}

#[test]
fn a_primary_in_the_minority_stops_serving_as_a_real_one() {
    play("minority", Shape::Cluster, |stage| {
        configure(stage, "cluster-node-timeout 3000");
        [1, 2].into_iter().for_each(|node| stage.kill(node));
        stage.ask(0, "SET b 1");
        stage.until(0, "SET b 1", "CLUSTERDOWN");
        stage.until_all(|| stage.tell(0, "CLUSTER NODES").matches("fail?").count() == 2);
        stage.ask_nodes(0);
        stage.ask(4, "CLUSTER FAILOVER");
    });
}
