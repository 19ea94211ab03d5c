//! A client that asks for too much is refused, dropped or held back, and the others go on.

use std::time::Duration;

use resp_codec::Value;
use resp_server_mini::{Fault, Server};

use crate::support::{Connection, connect, eventually};

const MIB: usize = 1 << 20;
const INPUT_DROPS: &str = "client_query_buffer_limit_disconnections";
const OUTPUT_DROPS: &str = "client_output_buffer_limit_disconnections";

/// A server with one setting and a key `large` of 1 MiB, a client to misbehave, and another.
fn start(name: &str, value: &str) -> (Server, Connection, Connection) {
    let server = Server::builder().config(name, value).start().expect("a server");
    let [mut greedy, mut other] = [server.addr(); 2].map(Connection::to);
    greedy.ok("CLIENT SETNAME greedy");
    other.integer(&format!("SETRANGE large {} x", MIB - 1));
    (server, greedy, other)
}

/// Asks `INFO` until a field has reached `value`.
fn await_info(client: &mut Connection, field: &str, value: usize) {
    assert!((0..100_000).any(|_| client.info(field) >= value), "{field} stays below {value}");
}

#[test]
fn a_client_over_maxclients_is_told_so_until_another_leaves() {
    let (server, _greedy, mut other) = start("maxclients", "2");
    assert_eq!(Connection::to(server.addr()).rest(), "-ERR max number of clients reached\r\n");
    assert_eq!(other.info("rejected_connections"), 1);

    other.send("QUIT");
    assert_eq!(other.rest(), "+OK\r\n");
    assert_eq!(Connection::to(server.addr()).info("connected_clients"), 2);
}

#[test]
fn the_query_buffer_limit_counts_unfinished_waiting_and_queued_requests() {
    let filler = "x".repeat(1000);
    let many = format!("ECHO {filler}\r\n").repeat(1100);
    for requests in [
        format!("*2\r\n$4\r\nECHO\r\n$2000000\r\n{}", filler.repeat(1100)),
        format!("BLPOP nothing 0\r\n{many}"),
        format!("MULTI\r\n{many}"),
    ] {
        let (_server, mut greedy, mut other) = start("client-query-buffer-limit", "1mb");
        greedy.send_until_closed(&requests);
        assert!(!greedy.rest().contains(&filler));
        assert_eq!(other.info(INPUT_DROPS), 1);
    }
}

#[test]
fn a_pipeline_longer_than_the_query_buffer_limit_runs() {
    let (_server, mut greedy, _other) = start("client-query-buffer-limit", "1mb");
    greedy.send(&format!("APPEND log {}\r\n", "x".repeat(1000)).repeat(3000));
    (1..=3000).for_each(|count| assert_eq!(greedy.receive().as_integer(), Some(count * 1000)));
}

#[test]
fn a_client_that_does_not_read_is_held_back_and_loses_nothing() {
    const READS: usize = 150;
    let (_server, mut greedy, mut other) = start("client-output-buffer-limit", "normal 0 0 0");
    greedy.send(&("GET large\r\n".repeat(READS) + "SET finished yes"));
    await_info(&mut other, "keyspace_hits", 64);
    assert_eq!(other.ask("GET finished"), Value::Null);
    assert!(other.info("keyspace_hits") < READS);

    (0..READS).for_each(|_| assert_eq!(greedy.receive().as_bytes().map(<[u8]>::len), Some(MIB)));
    assert_eq!(greedy.receive(), Value::simple("OK"));
}

#[test]
fn a_client_over_its_hard_output_limit_is_dropped() {
    let (_server, mut greedy, mut other) = start("client-output-buffer-limit", "normal 2mb 0 0");
    greedy.send(&"GET large\r\n".repeat(40));
    await_info(&mut other, OUTPUT_DROPS, 1);
    assert!(greedy.rest().len() < 40 * MIB);
    assert_eq!(other.info(OUTPUT_DROPS), 1);
}

#[test]
fn a_client_is_dropped_once_it_has_been_over_its_soft_output_limit_for_long_enough() {
    let (server, mut greedy, mut other) = start("client-output-buffer-limit", "normal 0 1mb 60");
    server.clock().freeze();
    greedy.send(&"GET large\r\n".repeat(40));
    await_info(&mut other, "keyspace_hits", 40);
    server.clock().advance(Duration::from_secs(60));
    assert_eq!(other.info(OUTPUT_DROPS), 0);
    server.clock().advance(Duration::from_secs(1));
    assert_eq!(other.info(OUTPUT_DROPS), 1);
    assert!(greedy.rest().len() < 40 * MIB);
}

#[test]
fn a_subscriber_that_does_not_read_is_dropped_and_the_publisher_goes_on() {
    let (_server, mut greedy, mut other) = start("client-output-buffer-limit", "pubsub 1mb 0 0");
    greedy.ask("SUBSCRIBE news");
    let publish = format!("PUBLISH news {}", "x".repeat(60_000));
    assert!((0..1000).any(|_| other.integer(&publish) == 0));
    assert_eq!(other.info(OUTPUT_DROPS), 1);
}

#[test]
fn the_idle_timeout_spares_clients_that_wait_or_listen() {
    let (server, idle, mut subscriber) = start("timeout", "10");
    let mut waiter = Connection::to(server.addr());
    subscriber.ask("SUBSCRIBE news");
    waiter.ask("PING\r\nBLPOP jobs 0");
    server.clock().advance(Duration::from_secs(11));
    assert_eq!(idle.rest(), "");
    assert_eq!(Connection::to(server.addr()).info("connected_clients"), 3);
}

#[test]
fn the_time_that_a_client_is_held_for_is_not_idle_time() {
    let minute = Duration::from_secs(60);
    let (server, mut delayed, mut paused) = start("timeout", "10");
    server.clock().freeze();
    server.inject(Fault::delay(minute).client_name("greedy"));
    paused.ok("CLIENT PAUSE 60000");
    delayed.send("INCR first");
    paused.send("INCR second");
    server.clock().advance(minute);
    assert_eq!([delayed.receive(), paused.receive()], [Value::Integer(1), Value::Integer(1)]);
}

#[test]
fn the_idle_timeout_drops_a_client_that_does_not_read_even_if_it_has_quit() {
    for requests in ["GET large\r\n".repeat(100), "GET large\r\n".repeat(40) + "QUIT"] {
        let (server, mut greedy, _) = start("timeout", "10");
        greedy.send(&requests);
        server.run(["CONFIG", "SET", "maxclients", "1"]).unwrap();
        // Its socket may still take a little, which counts as reading.
        eventually(|| {
            server.clock().advance(Duration::from_secs(11));
            Connection::to(server.addr()).ask("PING") == Value::simple("PONG")
        });
    }
}

#[test]
fn a_short_request_with_a_huge_number_is_answered_at_once() {
    const HUGE: i64 = i64::MAX / 2;
    let server = Server::start().unwrap();
    let mut client = Connection::to(server.addr());
    for setup in ["SADD set a", "HSET hash a 1", "ZADD zset 1 a", "RPUSH list a", "XADD log 1 a 1"]
    {
        assert!(client.ask(setup).as_error().is_none(), "{setup}");
    }
    for request in [
        "SETRANGE new # x",
        "SETBIT new # 1",
        "BITFIELD new SET u8 # 1",
        "SRANDMEMBER set -#",
        "HRANDFIELD hash -#",
        "ZRANDMEMBER zset -#",
        "ZUNION # zset",
        "SINTERCARD # set",
        "LMPOP # list LEFT",
        "HTTL hash FIELDS # a",
        "MSETEX # a b",
        "EVAL 'return 1' # a",
    ] {
        client.error(&request.replace('#', &HUGE.to_string()));
    }
    for request in [
        "SRANDMEMBER set #",
        "HRANDFIELD hash #",
        "ZRANGE zset 0 1 BYSCORE LIMIT 0 #",
        "LRANGE list -# #",
        "LPOS list a COUNT #",
        "SORT list ALPHA LIMIT 0 #",
        "XRANGE log - + COUNT #",
        "SPOP set #",
        "LPOP list #",
    ] {
        let reply = client.ask(&request.replace('#', &HUGE.to_string()));
        assert_eq!(reply.as_slice().map(<[Value]>::len), Some(1), "{request}: {reply}");
    }
}

#[test]
fn a_write_behind_many_unread_replies_runs_though_its_client_has_gone() {
    let (server, mut client) = connect(Server::builder());
    client.integer("SETRANGE large 10000000 x");
    client.send(&format!("{}SET last 1", "GET large\r\n".repeat(10)));
    assert!(server.run(["GET", "last"]).unwrap().is_null());
    drop(client);
    eventually(|| !server.run(["GET", "last"]).unwrap().is_null());
}
