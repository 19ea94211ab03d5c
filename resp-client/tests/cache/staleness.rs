//! Changes of which no invalidation arrives.

use std::time::Duration;

use real_servers::Kind;
use resp_client::Client;

use crate::proxy::Proxy;
use crate::waiting::until;
use crate::{ROOM, clients, get};

/// The default limit on an entry's age.
const MAX_AGE: Duration = Duration::from_secs(10);

#[tokio::test]
async fn an_entry_lasts_ten_seconds_at_most_however_often_it_is_read() {
    let Some(server) = Kind::Redis8.start() else { return };
    let (cached, other) = clients(server.url()).await;
    other.set("old", 1).await.unwrap();
    server.query(["-n", "1", "SET", "new", "2"]);
    let read = async || (get(&cached, "old").await, get(&cached, "new").await);
    assert_eq!(read().await, (Some(1), None));

    // The server announces nothing for this.
    other.swapdb(0, 1).await.unwrap();
    for _ in 0..10 {
        read().await;
        tokio::time::sleep(MAX_AGE / 10).await;
    }
    assert_eq!(read().await, (None, Some(2)));
}

#[tokio::test]
async fn a_dropped_call_with_a_long_timeout_does_not_keep_the_cache_of_a_silent_link_alive() {
    let Some(server) = Kind::Redis8.start() else { return };
    let (proxy, heartbeat) = (Proxy::start(server.addr()), Duration::from_millis(300));
    let builder = Client::builder(proxy.url()).heartbeat(heartbeat).cache(ROOM);
    let cached = builder.timeout(Duration::from_secs(600)).connect().await.unwrap();
    assert_eq!(get(&cached, "key").await, None);
    proxy.swallow();
    server.query(["SET", "key", "1"]);
    tokio::time::timeout(heartbeat / 3, cached.incr("lost")).await.unwrap_err();

    let is_fresh = async || {
        let value = cached.get::<Option<u32>>("key").timeout(heartbeat).await;
        value.is_ok_and(|value| value == Some(1))
    };
    // Before the entry would have ended from age alone.
    let noticed = tokio::time::timeout(MAX_AGE * 4 / 5, until("it is fresh", is_fresh)).await;
    assert!(noticed.is_ok(), "the cache still serves the old value");
}
