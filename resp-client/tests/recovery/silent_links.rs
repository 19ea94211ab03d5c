//! Links that a proxy swallows: they stay open, and nothing gets through.

use std::fmt::Debug;
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use real_servers::Kind;
use resp_client::types::Wait;
use resp_client::{Client, Outcome, Protocol, Result, cmd};

use crate::feeds::Feeds;
use crate::proxy::Proxy;
use crate::waiting::{promptly, soon};
use crate::{HEARTBEAT, connect, until_blocked, watchful};

async fn until_a_call_succeeds(redis: &Client) {
    soon("a call succeeds", async || redis.exists("key").timeout(HEARTBEAT).await.is_ok()).await;
}

#[tokio::test]
async fn a_dropped_call_with_a_long_timeout_does_not_keep_a_silent_link_in_use() {
    let Some(server) = Kind::Redis8.start() else { return };
    let proxy = Proxy::start(server.addr());
    let redis = watchful(proxy.url()).connect().await.unwrap();
    proxy.swallow();
    tokio::time::timeout(HEARTBEAT / 3, redis.incr("lost")).await.unwrap_err();
    until_a_call_succeeds(&redis).await;
    assert!(!redis.exists("lost").await.unwrap());
}

#[tokio::test]
async fn new_calls_leave_a_silent_link_on_which_a_patient_caller_still_waits() {
    let Some(server) = Kind::Redis8.start() else { return };
    let proxy = Proxy::start(server.addr());
    let redis = watchful(proxy.url()).connect().await.unwrap();
    proxy.swallow();
    let mut patient = pin!(redis.transaction([cmd::incr("lost")]).into_future());
    tokio::time::timeout(HEARTBEAT / 3, &mut patient).await.unwrap_err();
    until_a_call_succeeds(&redis).await;

    assert!((&mut patient).now_or_never().is_none());
    proxy.cut();
    let error = promptly("the patient caller learns", patient).await.unwrap_err();
    assert_eq!(error.outcome(), Outcome::Unknown);
}

/// Has `fault` hit the link of an endless `call` on the list `jobs`.
async fn assert_loss_is_noticed<T: Debug>(
    kind: Kind,
    protocol: Protocol,
    fault: fn(&Proxy),
    call: impl AsyncFn(&Client) -> Result<T>,
) {
    let Some(server) = kind.start() else { return };
    println!("on {kind}");
    let (proxy, other) = (Proxy::start(server.addr()), connect(server.url()).await);
    let redis = watchful(proxy.url()).protocol(protocol).connect().await.unwrap();
    let (result, ()) = tokio::join!(promptly("the loss is noticed", call(&redis)), async {
        until_blocked(&other, 1).await;
        fault(&proxy);
    });
    assert_eq!(result.unwrap_err().outcome(), Outcome::Unknown);

    // If the server still has the lost connection, that takes the first job.
    other.rpush("jobs", ["first", "second"]).await.unwrap();
    promptly("the next call is served", call(&redis)).await.unwrap();
}

async fn pop(redis: &Client) -> Result<Option<(String, String)>> {
    redis.blpop("jobs", Wait::FOREVER).await
}

#[tokio::test]
async fn an_endless_pop_ends_when_a_proxy_has_closed_only_the_servers_side() {
    for kind in Kind::MAIN {
        assert_loss_is_noticed(kind, Protocol::Resp3, Proxy::swallow_and_close_upstream, pop).await;
    }
}

#[tokio::test]
async fn an_endless_pop_ends_when_a_proxy_swallows_its_link_and_closes_neither_side() {
    for kind in Kind::MAIN {
        assert_loss_is_noticed(kind, Protocol::Resp3, Proxy::swallow, pop).await;
    }
}

#[tokio::test]
async fn a_pipeline_with_an_endless_pop_ends_when_a_proxy_swallows_its_link() {
    let call = async |redis: &Client| {
        let pop = cmd::brpop::<String, String>("jobs", Wait::FOREVER);
        redis.pipeline((cmd::incr("polls"), pop)).await
    };
    assert_loss_is_noticed(Kind::Redis8, Protocol::Resp2, Proxy::swallow, call).await;
}

#[tokio::test]
async fn feeds_leave_a_swallowed_link_long_before_their_timeout() {
    let Some(server) = Kind::Redis8.start() else { return };
    let (proxy, other) = (Proxy::start(server.addr()), connect(server.url()).await);
    let feeds = Feeds::start(&watchful(proxy.url()).connect().await.unwrap(), "jobs");
    until_blocked(&other, 2).await;
    proxy.swallow();
    feeds.deliver(&other, "after").await;
}

#[tokio::test]
async fn endless_pops_on_sound_links_last_many_heartbeats() {
    let Some(server) = Kind::Redis8.start() else { return };
    // The second user may not ask the server about its connections.
    server.query(["ACL", "SETUSER", "worker", "on", ">secret", "~*", "+@all", "-client"]);
    let urls = [server.url(), format!("redis://worker:secret@{}", server.addr())];
    let (heartbeat, other) = (Duration::from_millis(700), connect(server.url()).await);
    let mut pops = Vec::new();
    for url in urls {
        let redis = watchful(url).heartbeat(heartbeat).connect().await.unwrap();
        pops.push(tokio::spawn(async move { pop(&redis).await }));
        until_blocked(&other, pops.len()).await;
    }
    tokio::time::sleep(heartbeat * 7).await;
    other.rpush("jobs", ["job", "job"]).await.unwrap();
    for pop in pops {
        assert_eq!(promptly("it is served", pop).await.unwrap().unwrap().unwrap().1, "job");
    }
}
