//! Refusals that pass, and the calls, subscriptions and feeds that outlast them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use real_servers::{Kind, RealServer};
use resp_client::{Client, Gap, Protocol, cmd};

use crate::feeds::Feeds;
use crate::proxy::Proxy;
use crate::states::Refusing;
use crate::waiting::{promptly, soon};
use crate::{connect, demote, each_server, until_blocked};

/// A deadline that a refusal is meant to outlast.
const DEADLINE: Duration = Duration::from_secs(1);

async fn impatient(url: String) -> Client {
    Client::builder(url).timeout(DEADLINE).connect().await.unwrap()
}

/// A proxy, and a flag that it raises when the server answers `BUSY`.
fn watch_for_busy(server: &RealServer) -> (Proxy, Arc<AtomicBool>) {
    let refused = Arc::new(AtomicBool::new(false));
    let flag = refused.clone();
    let proxy = Proxy::rewriting(server.addr(), move |_, bytes| {
        flag.fetch_or(bytes.windows(5).any(|it| it == b"-BUSY"), Ordering::SeqCst);
        bytes.to_vec()
    });
    (proxy, refused)
}

#[tokio::test]
async fn calls_wait_for_a_busy_server_and_run_once() {
    for server in each_server() {
        let (proxy, refused) = watch_for_busy(&server);
        let redis = connect(proxy.url()).await;
        let busy = Refusing::busy(server.addr(), None).await;
        let (alone, piped, atomic, watched, ()) = tokio::join!(
            redis.incr("a"),
            redis.pipeline(["b", "b"].map(cmd::incr)),
            redis.transaction(["c", "c"].map(cmd::incr)),
            redis.watch("d", async |tx| tx.exec([cmd::incr("d")]).await),
            async {
                soon("a call is refused", async || refused.load(Ordering::SeqCst)).await;
                busy.end();
            },
        );
        assert_eq!((alone.unwrap(), piped.unwrap()), (1, vec![1, 2]));
        assert_eq!((atomic.unwrap(), watched.unwrap()), (vec![1, 2], vec![1]));
    }
}

async fn assert_subscriptions_outlast_busy(kind: Kind, protocol: Protocol, path: &str) {
    let Some(server) = kind.start() else { return };
    let ((proxy, refused), other) = (watch_for_busy(&server), connect(server.url()).await);
    let builder = Client::builder(proxy.url() + path).protocol(protocol).timeout(DEADLINE * 2);
    let redis = builder.connect().await.unwrap();
    let subscriptions =
        [redis.subscribe("news").await.unwrap(), redis.psubscribe("n*").await.unwrap()];

    let busy = Refusing::busy(server.addr(), None).await;
    proxy.cut();
    soon("the client is refused", async || refused.load(Ordering::SeqCst)).await;
    // A subscription has no deadline, so it must outlast that of a call.
    tokio::time::sleep(DEADLINE * 2 + DEADLINE / 4).await;
    busy.end();

    for mut subscription in subscriptions {
        let gap = promptly("it is renewed", subscription.next()).await;
        assert_eq!(gap, Some(Err(Gap::Reconnected)));
        other.publish("news", "again").await.unwrap();
        let message = promptly("it hears again", subscription.next()).await;
        assert_eq!(message.unwrap().unwrap().payload(), "again");
    }
}

#[tokio::test]
async fn a_subscriber_that_reconnects_to_a_busy_server_is_renewed() {
    assert_subscriptions_outlast_busy(Kind::Redis8, Protocol::Resp3, "").await;
}

#[tokio::test]
async fn a_resp2_subscriber_that_reconnects_to_a_busy_valkey_is_renewed() {
    assert_subscriptions_outlast_busy(Kind::Valkey9, Protocol::Resp2, "").await;
}

#[tokio::test]
async fn a_named_subscriber_that_reconnects_to_a_busy_server_is_renewed() {
    assert_subscriptions_outlast_busy(Kind::Redis8, Protocol::Resp3, "/0?name=app").await;
}

async fn assert_feeds_outlast(code: &str, refuse: impl AsyncFn(&RealServer) -> Refusing) {
    let server = Kind::Redis8.builder().args(["--enable-debug-command", "yes"]).start();
    let Some(server) = server else { return };
    let (redis, other) = (impatient(server.url()).await, connect(server.url()).await);
    let refusing = refuse(&server).await;
    let feeds = Feeds::start(&redis, "jobs");
    feeds.report(code).await;
    refusing.end();
    feeds.deliver(&other, "after").await;
}

#[tokio::test]
async fn feeds_report_a_server_that_stays_busy_and_go_on() {
    assert_feeds_outlast("BUSY", async |server| Refusing::busy(server.addr(), None).await).await;
}

#[tokio::test]
async fn feeds_report_a_server_that_keeps_loading_and_go_on() {
    assert_feeds_outlast("LOADING", async |server| Refusing::loading(server.addr(), None).await)
        .await;
}

#[tokio::test]
async fn feeds_yield_no_error_for_a_refusal_that_ends_within_their_deadline() {
    let Some(server) = Kind::Redis8.start() else { return };
    let (proxy, refused) = watch_for_busy(&server);
    let redis = connect(proxy.url()).await;
    let busy = Refusing::busy(server.addr(), None).await;
    let feeds = Feeds::start(&redis, "jobs");
    soon("a feed is refused", async || refused.load(Ordering::SeqCst)).await;
    busy.end();
    feeds.deliver(&redis, "after").await;
    assert!(feeds.errors().is_empty(), "{:?}", feeds.errors());
}

#[tokio::test]
async fn feeds_go_on_after_a_demotion_has_unblocked_them() {
    for server in each_server() {
        let (redis, other) = (impatient(server.url()).await, connect(server.url()).await);
        let feeds = Feeds::start(&redis, "jobs");
        feeds.deliver(&other, "before").await;
        until_blocked(&other, 2).await;
        let _primary = demote(&server);
        // Time for the consumer to meet `READONLY` as well.
        tokio::time::sleep(DEADLINE / 2).await;
        server.query(["REPLICAOF", "NO", "ONE"]);
        feeds.deliver(&other, "after").await;
    }
}

#[tokio::test]
async fn a_consumer_creates_its_group_again_after_an_empty_restart() {
    for mut server in each_server() {
        let redis = connect(server.url()).await;
        let feeds = Feeds::start(&redis, "jobs");
        feeds.deliver(&redis, "before").await;
        server.restart();
        feeds.deliver(&connect(server.url()).await, "after").await;
    }
}

#[tokio::test]
async fn a_waiting_consumer_creates_its_group_again_when_that_or_the_stream_is_deleted() {
    let Some(server) = Kind::Redis8.start() else { return };
    let (redis, other) = (connect(server.url()).await, connect(server.url()).await);
    let feeds = Feeds::start(&redis, "jobs");
    for deletion in ["XGROUP DESTROY jobs workers", "DEL jobs"] {
        until_blocked(&other, 2).await;
        assert_eq!(server.query(deletion.split(' ')), "1");
        feeds.deliver(&other, deletion).await;
    }
}
