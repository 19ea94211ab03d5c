//! `MONITOR` and `SLOWLOG`, beside real Redis.

use std::net::SocketAddr;

use real_servers::Kind;
use resp_server_mini::Server;

use crate::support::{Connection, elements, text};

/// Runs `session` against both servers, and expects the same outcome.
fn check_as_in_redis(session: fn(SocketAddr) -> Vec<String>, expected_len: usize) {
    let ours = session(Server::start().expect("a server").addr());
    assert_eq!(ours.len(), expected_len);
    if let Some(real) = Kind::Redis8.start() {
        assert_eq!(ours, session(real.addr()));
    }
}

#[test]
fn a_monitor_sees_commands_in_order_with_no_secrets() {
    let session = |address| {
        let [mut monitor, mut client] = [address; 2].map(Connection::to);
        monitor.ok("MONITOR");
        let commands = [
            "SELECT 2",
            "MULTI",
            r#"set a "b\r\n\xff""#,
            "EXEC",
            "CONFIG GET port",
            "GET",
            "EVAL \"return redis.call('get', 'a')\" 0",
            "AUTH default secret",
            "HELLO 2 AUTH default secret SETNAME me",
        ];
        commands.into_iter().for_each(|command| drop(client.ask(command)));
        let without_time_and_port = |_| {
            let line = monitor.receive();
            let (source, words) = text(&line).split_once(" [").unwrap().1.split_once(']').unwrap();
            format!("{}{words}", source.split(':').next().unwrap())
        };
        let mut lines = Vec::from_iter((0..8).map(without_time_and_port));
        lines.push(monitor.error("GET a"));
        lines
    };
    check_as_in_redis(session, 9);
}

#[test]
fn the_slow_log_shortens_commands_and_hides_secrets() {
    let session = |address| {
        let mut client = Connection::to(address);
        client.ok("CONFIG SET slowlog-log-slower-than 0 slowlog-max-len 4");
        client.ask(&format!("SADD set {}", "x ".repeat(40)));
        client.ask(&format!("ECHO {}", "y".repeat(129)));
        client.ask("CONFIG SET requirepass ''");
        client.ask("ACL SETUSER app >secret");
        let log = client.ask("SLOWLOG GET -1");
        elements(&log).iter().map(|entry| elements(entry)[3].to_string()).collect()
    };
    check_as_in_redis(session, 4);
}
