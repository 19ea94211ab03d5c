//! A deployment under the control of `MINI`.

use resp_server_mini::{Builder, Deployment, Server};

use super::{get, seconds};
use crate::support::{Connection, elements, text};

/// With a client of its control port.
fn start(builder: Builder, args: &str) -> (Deployment, Connection) {
    let builder = builder.config("enable-control-command", "yes").args(args.split_whitespace());
    let deployment = builder.start().unwrap().deployment().clone();
    let control = Connection::to(deployment.control_addr().unwrap());
    (deployment, control)
}

fn roles_and_states(control: &mut Connection) -> Vec<String> {
    let show = |node| format!("{} {}", text(&elements(node)[1]), text(&elements(node)[2]));
    elements(&control.ask("MINI NODES")).iter().map(show).collect()
}

#[test]
fn it_fails_a_cluster_over_and_moves_a_slot() {
    let (cluster, mut control) = start(Server::builder(), "--cluster 3 --replicas 1");
    let address = |node: usize| cluster.node(node).addr().to_string();
    control.ok("MINI NODE 0 RUN SET b 1");
    assert_eq!(text(&control.ask("MINI PRIMARY b")), address(0));
    control.ok(&format!("MINI NODE {} STOP", address(0)));
    control.integer("MINI CLOCK ADVANCE 16000");
    assert_eq!(text(&control.ask("MINI PRIMARY b")), address(3));
    control.ok("MINI NODE 0 RESTART WITHOUT-DATA");
    assert_eq!(text(&control.ask("MINI NODE 3 FAIL-OVER")), address(0));

    assert_eq!(text(&control.ask("MINI ADD-NODE")), address(6));
    assert_eq!(text(&control.ask("MINI NODE 6 ADD-REPLICA")), address(7));
    control.ok("MINI MIGRATE BEGIN b 6");
    control.ok("MINI MIGRATE KEY b");
    assert!(control.error("MINI RUN GET b").starts_with("ASK 3300"));
    control.ok("MINI MIGRATE FINISH b");
    assert_eq!(get(&cluster.node(7), "b").as_deref(), Some("1"));
}

#[test]
fn it_sets_and_lifts_each_condition_and_one_reset_lifts_them_all() {
    let (_deployment, mut control) = start(Server::builder(), "--replicas 2 --sentinels 1");
    let running = ["primary running", "replica running", "replica running", "sentinel running"];
    for undo in ["NODE 0 THAW,NODE 1 REJOIN,NODE 2 RELEASE-REPLICATION,NODE 3 RESTART", "RESET"] {
        for order in ["0 FREEZE", "1 CUT-OFF", "2 HOLD-REPLICATION", "3 STOP"] {
            control.ok(&format!("MINI NODE {order}"));
        }
        assert_eq!(
            roles_and_states(&mut control),
            ["primary frozen", "replica cut-off", "replica held", "sentinel stopped"]
        );
        undo.split(',').for_each(|order| control.ok(&format!("MINI {order}")));
        assert_eq!(roles_and_states(&mut control), running);
    }
}

#[test]
fn a_lone_server_answers_before_it_stops_or_freezes_itself() {
    let (deployment, mut control) = start(Server::builder(), "");
    let connect = || Connection::to(deployment.node(0).addr());
    let mut client = connect();
    assert_eq!(text(&client.ask("MINI CONTROL")), deployment.control_addr().unwrap().to_string());
    client.ok("SET k 1");
    client.ok("MINI STOP");
    assert_eq!(client.rest(), "");
    control.ok("MINI RESTART");

    let mut client = connect();
    client.ok("MINI FREEZE");
    client.send("GET k");
    assert_eq!((control.integer("MINI BLOCKED"), client.is_quiet()), (0, true));
    control.ok("MINI THAW");
    assert_eq!(client.receive().as_str(), Some("1"));
    client.ok("MINI RESTART WITHOUT-DATA");
    assert!(client.rest().is_empty() && connect().ask("GET k").is_null());
}

#[test]
fn it_gives_the_log_and_keeps_dumps_within_dir() {
    let folder = tempfile::tempdir().unwrap();
    let builder = Server::builder().config("dir", folder.path().to_str().unwrap());
    let (deployment, mut control) = start(builder, "--log-commands 9");
    Connection::to(deployment.node(0).addr()).ok("SET k 'a b'");
    assert_eq!(text(&elements(&control.ask("MINI LOG"))[0]), r#"SET k "a b""#);
    control.ok("MINI SAVE-DUMP fixture.rdb");
    control.ok("MINI RESET");
    control.ok("MINI LOAD-DUMP fixture.rdb");
    assert_eq!(get(&deployment.node(0), "k").as_deref(), Some("a b"));
    for name in ["../outside.rdb", "redis.conf"] {
        assert!(
            control
                .error(&format!("MINI SAVE-DUMP {name}"))
                .contains("must end in .rdb, and have no folder")
        );
    }
}

#[test]
fn one_reset_clears_data_clock_faults_and_log() {
    let (deployment, _) = start(Server::builder(), "--replicas 1 --log-commands 9");
    let (server, mut client) = (deployment.node(0), Connection::to(deployment.node(0).addr()));
    client.ok("SET k 1");
    let sha = client.ask("SCRIPT LOAD 'return 1'");
    client.integer("MINI CLOCK ADVANCE 3600000");
    client.integer("MINI FAULT READ-ONLY");
    client.ok("CLIENT PAUSE 100000");
    client.ok("MINI RESET");

    assert_eq!((server.take_log().len(), get(&deployment.node(1), "k")), (0, None));
    let soon = std::time::UNIX_EPOCH.elapsed().unwrap() + seconds(600);
    client.ok(&format!("SET k 2 EXAT {}", soon.as_secs()));
    assert_eq!(get(&deployment.node(1), "k").as_deref(), Some("2"));
    assert!(client.error(&format!("EVALSHA {} 0", text(&sha))).starts_with("NOSCRIPT"));
}

#[test]
fn a_new_client_gets_through_its_handshake_to_clear_any_fault() {
    let (deployment, _) = start(Server::builder(), "--requirepass secret");
    let connect = || {
        let mut client = Connection::to(deployment.node(0).addr());
        assert!(client.ask("HELLO 3 AUTH default secret").as_error().is_none());
        ["CLIENT SETINFO LIB-NAME test", "SELECT 1"].into_iter().for_each(|it| client.ok(it));
        client
    };
    for fault in ["SILENCE", "CLOSE-BEFORE-RUNNING", "ERROR 'ERR no'", "DELAY 100000"] {
        let id = connect().integer(&format!("MINI FAULT {fault}"));
        connect().send("PING");
        deployment.clock().advance(seconds(0));
        assert_eq!(connect().integer(&format!("MINI HITS {id}")), 1);
        connect().ok("MINI CLEAR");
    }
}

#[test]
fn an_impossible_order_is_refused_with_its_cause() {
    let (_deployment, mut control) = start(Server::builder(), "");
    for (order, cause) in [
        ("NODE 1 STOP", "there is no node '1'"),
        ("NODE 127.0.0.1:1 STOP", "there is no node '127.0.0.1:1'"),
        ("NODE 0 EXPLODE", "unknown subcommand or wrong number of arguments for 'EXPLODE'"),
        ("RESTART SOMEHOW", "wrong number of arguments for 'RESTART'"),
        ("FAIL-OVER", "node 0 has no replica"),
        ("MIGRATE FINISH b", "only a cluster has slots"),
        ("LOG", "--log-commands"),
        ("SAVE-DUMP a.rdb", "no `dir`"),
        ("RUN MINI STOP", "needs a connection"),
    ] {
        let error = control.error(&format!("MINI {order}"));
        assert!(error.contains(cause), "{order}: {error}");
    }
    assert!(control.error("GET k").starts_with("ERR unknown command"));
}
