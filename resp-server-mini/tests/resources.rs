//! What servers take from their process. It is one test, since its counts are the whole process's.

use std::alloc::System;
use std::io::{Read, Write};
use std::net::TcpStream;

use resp_server_mini::internals::Harness;
use resp_server_mini::{Compat, Server};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[test]
fn servers_take_only_what_they_need_and_leave_nothing_behind() {
    // The first server builds the command table, which is shared and stays.
    drop(busy_server());
    a_get_allocates_nothing();
    a_large_value_is_held_once_and_its_buffers_are_given_back();
    saving_takes_a_small_part_of_the_memory_that_the_file_would();
    two_hundred_servers_run_side_by_side();
    a_thousand_starts_and_drops_leave_no_thread_socket_or_memory();
}

/// A server with data and a script, and a client that is blocked on it.
fn busy_server() -> (Server, TcpStream) {
    let server = Server::start().expect("a server");
    let mut client = TcpStream::connect(server.addr()).expect("a connection");
    let commands = "SETRANGE big 300000 x\r\nRPUSH list a\r\nEVAL 'return 7' 0\r\nBLPOP none 0\r\n";
    client.write_all(commands.as_bytes()).expect("the server reads");
    let mut replies = [0; 17];
    client.read_exact(&mut replies).expect("replies");
    assert_eq!(&replies, b":300001\r\n:1\r\n:7\r\n");
    (server, client)
}

fn a_get_allocates_nothing() {
    let mut engine = Harness::new(Compat::Redis8_8, 0);
    let (client, mut replies) = (engine.connect(), Vec::new());
    engine.send(client, b"MSET a text b 12345\r\n");
    let gets = ["a", "b", "c"].map(|key| format!("*2\r\n$3\r\nGET\r\n$1\r\n{key}\r\n")).concat();
    let pipeline = gets.repeat(100);
    let mut allocations = || {
        let region = Region::new(ALLOCATOR);
        replies.clear();
        engine.send(client, pipeline.as_bytes());
        engine.receive(client, &mut replies);
        region.change().allocations + region.change().reallocations
    };
    assert!(allocations() > 0, "the buffers grow at first");
    assert_eq!(allocations(), 0);
    assert!(replies.ends_with(b"$4\r\ntext\r\n$5\r\n12345\r\n$-1\r\n"));
}

fn a_large_value_is_held_once_and_its_buffers_are_given_back() {
    const LEN: usize = 32 << 20;
    let mut engine = Harness::new(Compat::Redis8_8, 0);
    let (client, mut replies) = (engine.connect(), Vec::with_capacity(3 * LEN));
    let set = format!("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n${LEN}\r\n{}\r\n", "v".repeat(LEN));
    let region = Region::new(ALLOCATOR);
    set.as_bytes().chunks(64 << 10).for_each(|read| engine.send(client, read));
    engine.send(client, b"GET k\r\nGET k\r\nDEL k\r\n");
    engine.receive(client, &mut replies);
    assert!(replies.len() > 2 * LEN);

    // The read buffer doubles as it grows, to at most twice the value. A copy would come on top.
    let change = region.change();
    let in_use = change.bytes_allocated - change.bytes_deallocated;
    assert!(change.bytes_allocated < 2 * LEN + (1 << 20) && in_use < 1 << 20, "{change:?}");
}

fn saving_takes_a_small_part_of_the_memory_that_the_file_would() {
    let folder = tempfile::tempdir().expect("a folder");
    let builder = || Server::builder().config("dir", folder.path().to_string_lossy());
    let server = builder().start().expect("a server");
    let fill = "for n = 1, 20000 do redis.call('SET', n, ('v'):rep(400)) end";
    server.run(["EVAL", fill, "0"]).expect("small values");
    server.run(["SETRANGE", "large", "8000000", "v"]).expect("a large value");
    for command in ["SAVE", "BGSAVE"] {
        let region = Region::new(ALLOCATOR);
        server.run([command]).expect("a save");
        let taken = region.change().bytes_allocated;
        assert!(taken < 1 << 20, "{command} took {taken} bytes");
    }
    server.run(["SET", "later", "v"]).expect("a write");
    drop(server);
    let size = std::fs::metadata(folder.path().join("dump.rdb")).expect("a snapshot").len();
    assert!(size > 16_000_000);
    let keys = builder().start().expect("a server").run(["DBSIZE"]).expect("a count");
    assert_eq!(keys.as_integer(), Some(20_001), "the keys at the moment of BGSAVE");
}

fn two_hundred_servers_run_side_by_side() {
    // Each takes about seven file descriptors with its client.
    rlimit::increase_nofile_limit(4096).expect("the limit");
    let servers: Vec<_> = (0..200).map(|_| busy_server()).collect();
    for (server, _) in &servers {
        assert_eq!(server.run(["LLEN", "list"]).expect("a length").as_integer(), Some(1));
    }
}

fn a_thousand_starts_and_drops_leave_no_thread_socket_or_memory() {
    // Only Linux lists these. Elsewhere a leak of a thousand would run into the system's limits.
    let count =
        |what: &str| std::fs::read_dir(format!("/proc/self/{what}")).map_or(0, Iterator::count);
    let (threads, descriptors, region) = (count("task"), count("fd"), Region::new(ALLOCATOR));
    (0..1000).for_each(|_| drop(busy_server()));
    let change = region.change();
    assert_eq!(change.bytes_allocated, change.bytes_deallocated);
    assert_eq!(count("fd"), descriptors);
    // The last thread may be listed for a moment after it has been joined.
    assert!(count("task") <= threads + 1);
}
