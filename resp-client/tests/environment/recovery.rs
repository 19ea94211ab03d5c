//! Rare paths that take minutes in real time, against a deployment in memory.

use std::future::ready;
use std::time::Duration;

use resp_client::types::{StreamPosition, Wait};
use resp_client::{Builder, Client, Environment, Protocol, TokioClock};
use resp_server_mini::{Cluster, Deployment, Fault, Server};
use tokio::io::duplex;
use tokio::time::{sleep, timeout};

const MINUTE: Duration = Duration::from_secs(60);

/// Any host name leads to the node that is a primary at the time.
fn builder(url: &str, deployment: &Deployment) -> Builder {
    let (named, dialed) = (deployment.nodes(), deployment.nodes());
    let primaries = move || named.iter().filter(|it| it.is_primary()).map(Server::addr).collect();
    let environment = Environment::new()
        .lookup(move |_, _| ready(Ok(primaries())))
        .dial(move |address| {
            let node = dialed.iter().find(|node| node.addr() == address).expect("a node");
            let (ours, theirs) = duplex(1 << 16);
            ready(node.accept(theirs).map(|()| ours))
        })
        .clock(TokioClock)
        .seed(1);
    Client::builder(url).environment(environment)
}

#[tokio::test(start_paused = true)]
async fn a_consumer_gets_the_entry_that_a_read_took_after_it_had_timed_out() {
    let server = Server::builder().in_memory().start().unwrap();
    let redis = builder(&server.url(), server.deployment()).connect().await.unwrap();
    let consumer = redis.consume::<Vec<(String, String)>>("jobs", "workers", "one");
    let mut consumer = consumer.create_group(StreamPosition::Start);
    server.inject(Fault::delay(MINUTE).command("XREADGROUP").skip(1).times(1));
    assert!(consumer.next().await.unwrap().is_err());
    assert!(timeout(Duration::from_secs(1), consumer.next()).await.is_err());

    // The entry comes while only the late request is there to take it.
    sleep(Duration::from_secs(10)).await;
    let id = redis.xadd("jobs", ("task", "mail")).await.unwrap();
    sleep(MINUTE).await;
    assert_eq!(redis.xpending("jobs", "workers").await.unwrap().count, 1);
    assert_eq!(timeout(MINUTE, consumer.next()).await.unwrap().unwrap().unwrap().id, id);
}

#[tokio::test(start_paused = true)]
async fn a_blocking_command_lives_on_after_its_host_name_has_followed_a_failover() {
    let old = Server::builder().replicas(1).in_memory().start().unwrap();
    let redis = builder("redis://primary.test", old.deployment()).connect().await.unwrap();
    let pop = async || redis.blpop::<String, String>("jobs", MINUTE).await.unwrap();
    assert_eq!(pop().await, None);
    old.fail_over().unwrap();
    assert_eq!(pop().await, None);
}

#[tokio::test(start_paused = true)]
async fn a_link_that_was_opened_to_a_busy_server_is_still_watched_while_it_blocks() {
    let server = Server::builder().in_memory().start().unwrap();
    let builder = builder(&server.url(), server.deployment()).protocol(Protocol::Resp2);
    let redis = builder.connect().await.unwrap();
    server.inject(Fault::busy().command("CLIENT ID").times(1));
    server.inject(Fault::silence().command("BLPOP"));
    let pop = redis.blpop::<String, String>("jobs", Wait::FOREVER);
    let error = timeout(MINUTE, pop).await.unwrap().unwrap_err();
    assert!(error.to_string().contains("gone dead"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_keyspace_event_comes_once_while_only_a_redirection_has_told_of_a_failover() {
    let cluster = Cluster::builder().replicas(1).config("notify-keyspace-events", "E$");
    let cluster = cluster.in_memory().start().unwrap();
    let redis = builder(&cluster.url(), &cluster).connect().await.unwrap();
    let mut events = redis.subscribe("__keyevent@0__:set").await.unwrap();
    for node in cluster.nodes() {
        node.inject(Fault::silence().command("CLUSTER"));
    }
    cluster.primary_of("a").fail_over().unwrap();
    redis.incr("a").await.unwrap();
    sleep(Duration::from_millis(10)).await;

    redis.set("a", 1).await.unwrap();
    let mut messages = 0;
    while let Ok(Some(item)) = timeout(Duration::from_millis(10), events.next()).await {
        messages += u32::from(item.is_ok());
    }
    assert_eq!(messages, 1);
}
