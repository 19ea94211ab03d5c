//! A deployment on the test's own runtime and paused clock.

use std::io::ErrorKind;
use std::sync::mpsc;

use resp_server_mini::{Cluster, Fault, Server};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::time::{Instant, sleep};

use super::{refusal, seconds};

fn connect(server: &Server) -> std::io::Result<DuplexStream> {
    let (ours, theirs) = duplex(4096);
    server.accept(theirs).map(|()| ours)
}

async fn ask(client: &mut DuplexStream, line: &str) -> String {
    client.write_all(format!("{line}\r\n").as_bytes()).await.expect("an open connection");
    let mut reply = Vec::with_capacity(4096);
    client.read_buf(&mut reply).await.expect("a reply");
    String::from_utf8_lossy(&reply).trim_end().into()
}

#[tokio::test(start_paused = true)]
async fn expiry_and_blocking_follow_the_runtimes_clock() {
    let server = Server::builder().in_memory().start().unwrap();
    let (mut client, start) = (connect(&server).unwrap(), Instant::now());
    assert_eq!(ask(&mut client, "XADD events * a b").await, "$15\r\n1767225600000-0");
    assert_eq!(ask(&mut client, "SET k v EX 100").await, "+OK");
    assert_eq!(ask(&mut client, "BLPOP none 60").await, "*-1");
    assert_eq!(start.elapsed().as_secs(), 60);
    assert_eq!(ask(&mut client, "TTL k").await, ":40");
}

#[tokio::test(start_paused = true)]
async fn a_cluster_fails_over_while_the_test_sleeps() {
    let cluster = Cluster::builder().replicas(1).in_memory().start().unwrap();
    assert!(cluster.url().starts_with("redis+cluster://127.0.0.1:6379,127.0.0.1:6380,"));
    let old = cluster.primary_of("k");
    old.stop().unwrap();
    assert_eq!(connect(&old).unwrap_err().kind(), ErrorKind::ConnectionRefused);
    sleep(seconds(16)).await;
    assert_eq!(ask(&mut connect(&cluster.primary_of("k")).unwrap(), "INCR k").await, ":1");
}

#[tokio::test]
async fn an_observer_sees_what_ran_and_not_what_was_refused_or_replicated() {
    let server = Server::builder().replicas(1).start().unwrap();
    let (sender, seen) = mpsc::channel();
    for node in server.deployment().nodes() {
        let sender = sender.clone();
        node.observe(move |it| drop(sender.send((it.request.concat(), it.reply.to_vec()))));
    }
    server.restart().unwrap();
    let mut client = connect(&server).unwrap();
    server.inject(Fault::busy().times(1));
    assert!(ask(&mut client, "HELLO 2").await.contains("proto"));
    assert!(ask(&mut client, "INCR k").await.starts_with("-BUSY Redis is busy running a script."));
    server.inject(Fault::close_before_reply());
    assert_eq!(ask(&mut client, "INCR k").await, "");
    let seen = Vec::from_iter(seen.try_iter().filter(|(request, _)| request.starts_with(b"INCR")));
    assert_eq!(seen, [(b"INCRk".to_vec(), b":1\r\n".to_vec())]);
}

#[test]
fn it_is_refused_without_a_current_thread_runtime_or_with_a_unix_socket() {
    let builder = Server::builder().in_memory();
    assert!(refusal(builder.clone().start()).contains("current-thread runtime"));
    assert!(refusal(builder.config("unixsocket", "redis.sock").start()).contains("Unix socket"));
}
