//! What dashboards read: `INFO`, `LATENCY`, `COMMANDLOG` and `MEMORY`.

use resp_codec::Value;
use resp_server_mini::{Compat, Server};

use crate::support::{Connection, connect, elements, eventually, field, text};

fn figure(client: &mut Connection, name: &str) -> f64 {
    let info = client.ask("INFO everything");
    let line = text(&info).lines().find_map(|line| line.strip_prefix(name));
    line.and_then(|it| it.split(',').next()?.parse().ok()).expect(name)
}

#[cfg(target_os = "linux")]
#[test]
fn info_gives_what_the_process_has_used() {
    let (_server, mut client) = connect(Server::builder());
    client.integer("SETRANGE large 40000000 x");
    assert!(client.info("used_memory_rss") > 40_000_000);
    assert!(client.info("total_system_memory") > client.info("used_memory_rss"));
    assert!(figure(&mut client, "mem_fragmentation_ratio:") > 0.9);
    let spent = |client: &mut _| figure(client, "used_cpu_user:") + figure(client, "used_cpu_sys:");
    let before = spent(&mut client);
    eventually(|| client.integer("BITCOUNT large") == 4 && spent(&mut client) > before);
    eventually(|| client.info("instantaneous_ops_per_sec") > 0);
}

#[test]
fn a_slow_command_shows_in_the_percentiles_the_histogram_and_the_spikes() {
    let builder = Server::builder().config("enable-debug-command", "yes");
    let (_server, mut client) = connect(builder.config("latency-monitor-threshold", "30"));
    client.ok("DEBUG SLEEP 0.03");
    assert!(figure(&mut client, "latency_percentiles_usec_debug:p50=") >= 30_000.0);
    let histograms = client.ask("LATENCY HISTOGRAM debug");
    let buckets = field(field(&histograms, "debug").unwrap(), "histogram_usec").unwrap();
    assert!(matches!(elements(buckets), [Value::Integer(32_768..), Value::Integer(1)]));
    let latest = client.ask("LATENCY LATEST");
    let [event, _, Value::Integer(30..), Value::Integer(30..)] = elements(&elements(&latest)[0])
    else {
        panic!("{latest}")
    };
    assert_eq!(text(event), "command");
    assert!(text(&client.ask("LATENCY GRAPH command")).contains("###"));
    assert!(text(&client.ask("LATENCY DOCTOR")).starts_with("command: "));
    assert_eq!(client.integer("LATENCY RESET command"), 1);
    assert_eq!(client.ask("LATENCY HISTORY command"), Value::Array(Vec::new()));
}

#[test]
fn valkey_logs_large_requests_and_replies() {
    let builder = Server::builder().compat(Compat::Valkey9_1);
    let (_server, mut client) = connect(builder.config("commandlog-request-larger-than", "100"));
    client.ok(&format!("SET k {}", "v".repeat(100)));
    client.integer("SETRANGE k 2000000 x");
    client.ask("GET k");
    for (log, size) in [("large-request", 128), ("large-reply", 2_000_013)] {
        let entries = client.ask(&format!("COMMANDLOG GET -1 {log}"));
        let [entry] = elements(&entries) else { panic!("{entries}") };
        assert_eq!(elements(entry)[2], Value::Integer(size));
    }
}

#[test]
fn memory_usage_measures_only_as_many_members_as_it_is_told() {
    let (_server, mut client) = connect(Server::builder());
    (0..1000).for_each(|score| _ = client.ask(&format!("ZADD ranks {score} {score}")));
    client.ask(&format!("ZADD ranks inf {}", "x".repeat(60_000)));
    let [few, all] =
        ["", "SAMPLES 0"].map(|it| client.integer(&format!("MEMORY USAGE ranks {it}")));
    assert!((few / 2..few * 2).contains(&(all - 60_000)), "{few} and {all}");
    assert_eq!(client.integer("MEMORY USAGE ranks SAMPLES 5000"), all);
}

#[test]
fn the_client_with_the_largest_buffers_goes_when_all_take_too_much() {
    let (server, mut client) = connect(Server::builder().config("maxmemory-clients", "1mb"));
    let [mut spared, mut greedy] = [server.addr(); 2].map(Connection::to);
    spared.ok("CLIENT NO-EVICT ON");
    for (connection, size) in [(&mut spared, 600_000), (&mut greedy, 500_000)] {
        connection.ok("MULTI");
        connection.call(&[b"ECHO", &vec![0; size]]);
    }
    assert!(greedy.is_closed());
    assert_eq!(client.info("evicted_clients"), 1);
    spared.ok("DISCARD");
}
