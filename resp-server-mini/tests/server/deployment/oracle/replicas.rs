use super::{Shape, play};

#[test]
fn a_replica_refuses_and_reports_as_a_real_one() {
    play("replica", Shape::Replicas, |stage| {
        let mut subscriber = stage.subscribe(1, "SUBSCRIBE news");
        stage.ask(0, "SET k 1\nPUBLISH news 1\nWAIT 2 0");
        stage.hear("a subscriber on 1", &mut subscriber);
        stage.ask(
            1,
            r##"GET k
            SET k 2
            WAIT 0 0
            WAITAOF 0 0 0
            FAILOVER
            REPLICAOF 127.0.0.1 $port0
            REPLICAOF 127.0.0.1 port
            EVAL "return redis.call('set','k',2)" 0
            EVAL "#!lua\nreturn 1" 0
            MULTI
            SET k 2
            EXEC
            CONFIG SET replica-read-only no
            SET local 1
            CONFIG SET replica-serve-stale-data no"##,
        );
        stage.ask_fields(
            1,
            "INFO",
            "role master_host master_port master_link_status slave_read_only",
        );
        stage.kill(0);
        stage.until(1, "GET k", "MASTERDOWN");
        stage.ask(
            1,
            r##"PING
            ECHO 1
            EVAL "return 1" 0
            EVAL "#!lua flags=no-writes\nreturn 1" 0
            EVAL "#!lua flags=no-writes,allow-stale\nreturn redis.call('get','k')" 0
            REPLICAOF NO ONE
            INCR k"##,
        );
        stage.ask(2, "GET k\nPSYNC ? -1\nREPLICAOF 127.0.0.1 $port1");
        stage.until(2, "GET k", "2");
        stage.ask_fields(1, "INFO", "role connected_slaves sync_full sync_partial_ok");
    });
}

#[test]
fn a_lagging_replica_counts_as_a_real_one() {
    play("lagging_replica", Shape::Replicas, |stage| {
        stage
            .ask(0, "SET k 0\nWAIT 2 0\nCONFIG SET min-replicas-to-write 2 min-replicas-max-lag 3");
        stage.freeze(2);
        let mut waiter = stage.connect(0);
        waiter.ok("SET k 1");
        assert_eq!(waiter.integer("WAIT 1 0"), 1);
        waiter.send("WAIT 2 200");
        stage.hear("WAIT 2 200", &mut waiter);
        stage.until(0, "SET k 1", "NOREPLICAS");
        stage.ask(0, "GET k\nEVAL \"return redis.call('set','k',2)\" 0\nMULTI\nSET k 2\nEXEC");
        stage.ask_fields(0, "INFO", "connected_slaves min_slaves_good_slaves");
        waiter.send("WAIT 2 0");
        stage.thaw(2);
        stage.hear("WAIT 2 0", &mut waiter);
        stage.until(0, "SET k 1", "OK");
    });
}

#[test]
fn a_primary_hands_over_as_a_real_one() {
    play("handover", Shape::Replicas, |stage| {
        stage.ask(
            0,
            "SET k 0
            WAIT 2 0
            FAILOVER ABORT
            FAILOVER FORCE
            FAILOVER TIMEOUT 0
            FAILOVER TO 127.0.0.1 $port0",
        );
        let mut waiter = stage.block(0, "BLPOP jobs 0");
        stage.freeze(1);
        stage.ask(0, "SET k 1\nFAILOVER TO 127.0.0.1 $port1\nFAILOVER\nREPLICAOF NO ONE\nGET k");
        stage.ask_fields(0, "INFO", "role master_failover_state");
        let mut writer = stage.block(0, "SET k 2");
        stage.thaw(1);
        stage.hear("the writer", &mut writer);
        stage.hear("the waiter", &mut waiter);
        stage.until(1, "INFO", "role:master");
        stage.ask(1, "INCR k");
        stage.until(2, "GET k", "2");
        stage.ask_fields(0, "INFO", "role master_port master_failover_state connected_slaves");
    });
}
