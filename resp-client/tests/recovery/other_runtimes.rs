//! A client that is used from another runtime than the one that made it.

use std::time::Duration;

use real_servers::Kind;
use resp_client::{Client, ErrorKind, cmd};

use crate::runtimes::{FirstRuntime, Inherited};
use crate::waiting::{PATIENCE, promptly};

#[tokio::test]
async fn a_client_works_on_after_its_first_runtime_is_dropped() {
    let Some(server) = Kind::Redis8.start() else { return };
    let builder = Client::builder(server.url()).timeout(PATIENCE);
    Inherited::connect(builder, FirstRuntime::Dropped).await.assert_works().await;
}

#[tokio::test]
async fn a_client_works_on_while_its_first_runtime_idles() {
    let Some(server) = Kind::Redis8.start() else { return };
    let builder = Client::builder(server.url()).timeout(PATIENCE);
    Inherited::connect(builder, FirstRuntime::Idle).await.assert_works().await;
}

#[tokio::test]
async fn deadlines_fire_while_the_first_runtime_idles() {
    let Some(server) = Kind::Redis8.start() else { return };
    let inherited = Inherited::connect(Client::builder(server.url()), FirstRuntime::Idle).await;
    let (redis, limit) = (&inherited.redis, Duration::from_millis(200));
    server.freeze();
    let errors = promptly("every call times out", async {
        [
            redis.incr("count").timeout(limit).await.unwrap_err(),
            redis.pipeline([cmd::incr("count")]).timeout(limit).await.unwrap_err(),
            redis.blpop::<String, String>("jobs", limit).timeout(limit).await.unwrap_err(),
        ]
    });
    assert_eq!(errors.await.map(|error| error.kind()), [ErrorKind::Timeout; 3]);
}

#[tokio::test]
async fn the_cache_learns_of_changes_while_the_first_runtime_idles() {
    let Some(server) = Kind::Redis8.start() else { return };
    let builder = Client::builder(server.url()).timeout(PATIENCE).cache(1 << 20);
    let inherited = Inherited::connect(builder, FirstRuntime::Idle).await;
    let read = async || promptly("a read ends", inherited.redis.get::<u32>("count")).await.unwrap();
    assert_eq!(read().await, 1);
    server.query(["SET", "count", "2"]);
    // The invalidation precedes this reply.
    promptly("a ping ends", inherited.redis.ping()).await.unwrap();
    assert_eq!(read().await, 2);
}
