//! A primary and its replicas, under a test's control.

use resp_server_mini::{Fault, Server};

use super::{field, get, refusal, seconds};
use crate::support::{Connection, eventually};

fn pair() -> (Server, Server, Connection) {
    let primary =
        Server::builder().replicas(1).config("enable-debug-command", "yes").start().unwrap();
    primary.clock().freeze();
    let (replica, client) = (primary.replicas().remove(0), Connection::to(primary.addr()));
    (primary, replica, client)
}

#[test]
fn a_write_is_on_the_replica_before_its_reply() {
    let (_primary, replica, mut client) = pair();
    let mut reader = Connection::to(replica.addr());
    for count in 1..200 {
        client.integer("INCR count");
        assert_eq!(reader.ask("GET count").as_str(), Some(&*count.to_string()));
    }
}

#[test]
fn a_new_replica_gets_all_databases_and_functions_and_passes_the_stream_on() {
    let (primary, replica, mut client) = pair();
    client.ok("SELECT 3");
    client.ok("SET old 1");
    client.ask("FUNCTION LOAD \"#!lua name=it\\nredis.register_function{function_name='one', callback=function() return 1 end, flags={'no-writes'}}\"");
    let last = replica.add_replica().unwrap();
    client.ok("SET new 2");
    last.run(["SELECT", "3"]).unwrap();
    assert_eq!([get(&last, "old"), get(&last, "new")], [Some("1".into()), Some("2".into())]);
    assert_eq!(last.run(["FCALL", "one", "0"]).unwrap().as_integer(), Some(1));
    assert_eq!(field(&last, "master_repl_offset"), field(&primary, "master_repl_offset"));
}

#[test]
fn wait_counts_only_replicas_that_have_the_caller_s_write() {
    let (primary, replica, mut client) = pair();
    replica.hold_replication();
    client.ok("SET k 1");
    assert_eq!(Connection::to(primary.addr()).integer("WAIT 1 0"), 1);
    client.send("WAIT 1 1000");
    primary.clock().advance(seconds(1));
    assert_eq!((client.receive().as_integer(), get(&replica, "k")), (Some(0), None));

    client.send("WAIT 1 0");
    assert_eq!(primary.blocked_clients(), 1);
    replica.release_replication();
    assert_eq!(client.receive().as_integer(), Some(1));
}

#[test]
fn a_failover_loses_what_was_held_back_on_both_nodes() {
    let (primary, replica, mut client) = pair();
    client.ok("SET kept 1");
    primary.hold_replication();
    client.ok("SET lost 1");
    assert_eq!(replica.fail_over().unwrap(), replica);
    primary.release_replication();
    for node in [&primary, &replica] {
        assert_eq!([get(node, "kept"), get(node, "lost")], [Some("1".into()), None]);
    }
    assert!(client.error("SET k 1").starts_with("READONLY"));
}

#[test]
fn a_link_that_is_cut_times_out_and_resumes_where_it_stopped() {
    let (primary, replica, mut client) = pair();
    replica.cut_off();
    client.ok("SET k 1");
    primary.clock().advance(seconds(59));
    assert_eq!(field(&replica, "master_link_status"), "up");
    primary.clock().advance(seconds(1));
    assert_eq!(
        [field(&replica, "master_link_status"), field(&primary, "connected_slaves")],
        ["down", "0"]
    );
    replica.rejoin();
    assert_eq!(get(&replica, "k").as_deref(), Some("1"));
    assert_eq!([field(&primary, "sync_full"), field(&primary, "sync_partial_ok")], ["1", "1"]);
}

#[test]
fn a_replica_that_has_missed_more_than_the_backlog_starts_over() {
    let (primary, replica, mut client) = pair();
    client.ok("CONFIG SET repl-backlog-size 1kb client-output-buffer-limit 'replica 2kb 0 0'");
    replica.hold_replication();
    client.integer("APPEND k start");
    client.call(&[b"SET", b"k", &[b'x'; 100_000]]);
    assert_eq!(field(&primary, "connected_slaves"), "0");
    replica.release_replication();
    assert_eq!(
        (get(&replica, "k").unwrap().len(), field(&primary, "sync_full")),
        (100_000, "2".into())
    );
}

#[test]
fn a_primary_that_comes_back_empty_empties_its_replica() {
    let (primary, replica, mut client) = pair();
    client.ok("SET k 1");
    replica.restart_without_data().unwrap();
    assert_eq!(get(&replica, "k").as_deref(), Some("1"));
    primary.restart_without_data().unwrap();
    assert_eq!(get(&replica, "k"), None);
}

#[test]
fn faults_passwords_and_dropped_connections_spare_the_link() {
    let primary = Server::builder()
        .replicas(1)
        .config("requirepass", "secret")
        .log_commands(9)
        .start()
        .unwrap();
    let replica = primary.replicas().remove(0);
    replica.inject(Fault::silence());
    replica.drop_connections();
    replica.run(["ACL", "SETUSER", "default", "-@all"]).unwrap();
    primary.run(["SET", "k", "1"]).unwrap();
    assert_eq!((get(&replica, "k").as_deref(), replica.take_log().len()), (Some("1"), 0));
}

#[test]
fn a_frozen_node_answers_nothing_until_it_is_thawed() {
    let (primary, _replica, mut client) = pair();
    primary.freeze();
    let mut late = Connection::to(primary.addr());
    [&mut client, &mut late].into_iter().for_each(|it| it.send("INCR k"));
    assert_eq!(get(&primary, "k"), None);
    assert!(client.is_quiet() && late.is_quiet());
    primary.thaw();
    assert_eq!(
        [client, late].map(|mut it| it.receive().as_integer().unwrap()).iter().sum::<i64>(),
        3
    );
}

#[test]
fn a_node_that_sleeps_or_runs_a_script_holds_up_no_other() {
    for hog in ["DEBUG SLEEP 600", "EVAL 'while true do end' 0"] {
        let (primary, replica, mut client) = pair();
        client.ok("CONFIG SET busy-reply-threshold 0");
        client.send(hog);
        primary.clock().advance(seconds(61));
        assert_eq!(Connection::to(replica.addr()).ask("PING").as_str(), Some("PONG"));
        assert!(client.is_quiet());
    }
}

#[test]
fn two_nodes_can_be_busy_at_once() {
    let (primary, replica, _) = pair();
    let mut hogs = [&primary, &replica].map(|node| Connection::to(node.addr()));
    for (hog, node) in hogs.iter_mut().zip([&primary, &replica]) {
        hog.ok("CONFIG SET busy-reply-threshold 1");
        hog.send("EVAL 'while true do end' 0");
        eventually(|| Connection::to(node.addr()).ask("PING").as_error().is_some());
    }
    [&primary, &replica].into_iter().for_each(|node| Connection::to(node.addr()).ok("SCRIPT KILL"));
    assert!(hogs.iter_mut().all(|hog| hog.receive().as_error().is_some()));
}

#[test]
fn nothing_dials_out() {
    let (primary, replica, mut client) = pair();
    let outside = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = outside.local_addr().unwrap().port();
    client.ok("SET k 1");
    for command in
        [format!("REPLICAOF 127.0.0.1 {port}"), format!("MIGRATE 127.0.0.1 {port} k 0 100")]
    {
        assert!(
            client
                .error(&command)
                .ends_with("is not a node of this deployment, which never dials out")
        );
    }
    outside.set_nonblocking(true).unwrap();
    assert!(outside.accept().is_err());
    replica.stop().unwrap();
    assert_eq!(refusal(primary.fail_over()), "node 0 has no replica that can take over");
}

#[test]
fn an_impossible_deployment_is_refused_with_its_cause() {
    for (args, cause) in [
        ("--cluster 0", "at least one primary"),
        ("--sentinels 0", "at least one sentinel"),
        ("--cluster 3 --sentinels 3", "sentinels do not watch a cluster"),
        ("--cluster 100 --replicas 2", "300 nodes, and a deployment has at most 256"),
        ("--cluster 9223372036854775807 --replicas 9223372036854775807", "at most 256"),
        ("--cluster 3 --port 65534", "beyond 65535"),
        ("--cluster-enabled yes --replicas 1", "needs `cluster`"),
        ("--cluster 3 --cluster-announce-port 7000", "the same port"),
        ("--sentinels 3 --sentinel quorum 4", "quorum is larger"),
        ("--sentinel quorum 2", "without `sentinels`"),
        ("--sentinels 3 --sentinel quorum other 2", "the service is called mymaster"),
        (
            "--sentinels 3 --sentinel monitor main 127.0.0.1 6379 2",
            "only the nodes that start with them",
        ),
        ("--replicas -1", "replicas: argument must be between 0"),
    ] {
        let error = refusal(Server::builder().args(args.split(' ')).start());
        assert!(error.contains(cause), "{args}: {error}");
    }
}
