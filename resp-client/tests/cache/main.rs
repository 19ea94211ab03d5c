//! The client-side cache, on our server and on each real one.

#![expect(clippy::unwrap_used, reason = "a helper that fails is a test that fails")]

mod nested_pushes;
#[path = "../support/proxy.rs"]
mod proxy;
mod staleness;
#[path = "../support/waiting.rs"]
mod waiting;

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use real_servers::Kind;
use resp_client::{Client, ErrorKind, Protocol, cmd};
use resp_server_mini::{Fault, Server};

use self::waiting::{PATIENCE, until};

const ROOM: usize = 64 << 10;

/// A client with a cache, and another without.
async fn clients(url: String) -> (Client, Client) {
    let builder = Client::builder(url).timeout(PATIENCE);
    (builder.clone().cache(ROOM).connect().await.unwrap(), builder.connect().await.unwrap())
}

async fn everywhere(body: impl AsyncFn(Client, Client)) {
    let (ours, real) = (Server::start().unwrap(), Kind::MAIN.map(Kind::start));
    for url in real.iter().flatten().map(|server| server.url()).chain([ours.url()]) {
        println!("on {url}");
        let (cached, other) = clients(url).await;
        body(cached, other).await;
    }
}

/// Returns when the invalidations for all writes so far have arrived, since they precede its reply.
async fn catch_up(cached: &Client) {
    cached.raw::<()>("PING").await.unwrap();
}

async fn get(redis: &Client, key: &str) -> Option<i64> {
    redis.get(key).await.unwrap()
}

#[tokio::test]
async fn a_read_is_answered_from_memory_until_one_of_its_keys_changes() {
    everywhere(async |cached, other| {
        other.set("a", 1).await.unwrap();
        let read = async || {
            let both: (Option<i64>, Option<i64>) = cached.mget(("a", "b")).await.unwrap();
            (get(&cached, "a").await, both.1)
        };
        assert_eq!(read().await, (Some(1), None));
        let sent = cached.stats().commands;
        assert_eq!(read().await, (Some(1), None));
        assert_eq!(cached.get::<String>("a").await.unwrap(), "1");
        assert_eq!((cached.stats().commands, cached.stats().cache_hits), (sent, 3));

        other.set("b", 2).await.unwrap();
        catch_up(&cached).await;
        assert_eq!(read().await, (Some(1), Some(2)));
        assert_eq!((cached.stats().cache_hits, cached.stats().cache_misses), (4, 3));

        other.raw::<()>("FLUSHALL").await.unwrap();
        catch_up(&cached).await;
        assert_eq!(read().await, (None, None));
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn once_an_invalidation_has_arrived_no_reader_gets_the_old_value() {
    const WRITERS: i64 = 3;
    const WRITES: i64 = 100;
    everywhere(async |cached, other| {
        // The highest count whose invalidation is known to have arrived.
        let floor = Arc::new(AtomicI64::new(0));
        let writer = |_| {
            let (cached, other, floor) = (cached.clone(), other.clone(), floor.clone());
            tokio::spawn(async move {
                for _ in 0..WRITES {
                    let count = other.incr("count").await.unwrap();
                    catch_up(&cached).await;
                    floor.fetch_max(count, Ordering::SeqCst);
                }
            })
        };
        let reader = |_| {
            let (cached, floor) = (cached.clone(), floor.clone());
            tokio::spawn(async move {
                let mut least = 0;
                while least < WRITERS * WRITES {
                    least = floor.load(Ordering::SeqCst);
                    let seen = get(&cached, "count").await.unwrap_or(0);
                    assert!(seen >= least, "read {seen} after {least} was announced");
                    tokio::task::yield_now().await;
                }
            })
        };
        for task in join_all((0..6).map(reader).chain((0..WRITERS).map(writer))).await {
            task.unwrap();
        }
        assert!(cached.stats().cache_hits > 0 && cached.stats().cache_misses >= WRITES as u64);
    })
    .await;
}

#[tokio::test]
async fn a_reply_that_an_invalidation_overtook_is_not_kept() {
    everywhere(async |cached, other| {
        other.set("key", 1).await.unwrap();
        let mut slow = pin!(get(&cached, "key"));
        assert!((&mut slow).now_or_never().is_none());
        catch_up(&cached).await;
        other.set("key", 2).await.unwrap();
        catch_up(&cached).await;
        assert_eq!(slow.await, Some(1));
        assert_eq!(get(&cached, "key").await, Some(2));
    })
    .await;
}

#[tokio::test]
async fn a_task_that_only_ever_hits_still_learns_of_a_change() {
    everywhere(async |cached, other| {
        assert_eq!(get(&cached, "flag").await, None);
        tokio::spawn(async move { other.set("flag", 1).await });
        let start = std::time::Instant::now();
        while get(&cached, "flag").await.is_none() {
            assert!(start.elapsed() < PATIENCE);
        }
    })
    .await;
}

#[tokio::test]
async fn a_clients_own_write_drops_the_entry_without_waiting_for_an_invalidation() {
    let server = Server::start().unwrap();
    let (cached, _) = clients(server.url()).await;
    // The server announces nothing for these, since they change nothing.
    let idle = || cmd::del("key");
    let writes: [BoxFuture<'_, _>; 3] = [
        async { cached.run(idle()).await.map(drop) }.boxed(),
        async { cached.pipeline([idle()]).await.map(drop) }.boxed(),
        async { cached.watch("key", |tx| tx.exec([idle()])).await.map(drop) }.boxed(),
    ];
    for write in writes {
        get(&cached, "key").await;
        assert!(cached.stats().cache_bytes > 0);
        write.await.unwrap();
        assert_eq!(cached.stats().cache_bytes, 0);
    }
}

#[tokio::test]
async fn an_entry_ends_with_its_key_even_if_the_server_has_not_noticed() {
    let server = Server::start().unwrap();
    let (cached, other) = clients(server.url()).await;
    server.clock().freeze();
    other.set("short", 1).ttl(Duration::from_millis(1)).await.unwrap();
    other.set("long", 1).ttl(Duration::from_secs(3600)).await.unwrap();
    let misses = async |keys: &[&str]| {
        let before = cached.stats().cache_misses;
        cached.mget::<Vec<i64>>(keys).await.unwrap();
        cached.stats().cache_misses > before
    };
    assert!(misses(&["long"]).await && misses(&["long", "short"]).await);
    until("the entry ends", async || misses(&["long", "short"]).await).await;
    assert!(!misses(&["long"]).await);
}

#[tokio::test]
async fn a_lost_connection_empties_the_cache_and_the_next_one_is_tracked() {
    everywhere(async |cached, other| {
        let id: u64 = cached.raw("CLIENT ID").await.unwrap();
        assert_eq!(get(&cached, "key").await, None);
        other
            .pipeline((cmd::raw::<u32>("CLIENT KILL ID").arg(id), cmd::set("key", 1)))
            .await
            .unwrap();
        until("the loss is noticed", async || cached.stats().connections == 2).await;
        assert_eq!(get(&cached, "key").await, Some(1));

        other.set("key", 2).await.unwrap();
        catch_up(&cached).await;
        assert_eq!(get(&cached, "key").await, Some(2));
        cached.close().await;
        assert_eq!(cached.get::<i64>("key").await.unwrap_err().kind(), ErrorKind::Closed);
    })
    .await;
}

#[tokio::test]
async fn the_heartbeat_empties_the_cache_of_a_silent_server() {
    let server = Server::start().unwrap();
    let builder = Client::builder(server.url()).heartbeat(Duration::from_millis(100));
    let cached = builder.cache(ROOM).connect().await.unwrap();
    until("it is kept", async || {
        get(&cached, "key").await.is_none() && cached.stats().cache_bytes > 0
    })
    .await;
    server.inject(Fault::silence());
    until("it is emptied", async || cached.stats().cache_bytes == 0).await;
}

#[tokio::test]
async fn it_stays_within_its_bytes_and_keeps_what_is_used() {
    let server = Server::start().unwrap();
    let (cached, other) = clients(server.url()).await;
    for (number, len) in (0..200).map(|_| 1000).chain([ROOM]).enumerate() {
        other.set(number, "x".repeat(len)).await.unwrap();
        assert_eq!(cached.get::<String>(number).await.unwrap().len(), len);
        get(&cached, "hot").await;
        assert!(cached.stats().cache_bytes <= ROOM as u64);
    }
    assert_eq!(cached.stats().cache_hits, 200);
}

#[tokio::test]
async fn errors_and_replies_that_change_by_themselves_are_not_kept() {
    let server = Server::start().unwrap();
    let (cached, _) = clients(server.url()).await;
    server.inject(Fault::error("ERR not now").command("GET").times(1));
    assert_eq!(cached.get::<i64>("key").await.unwrap_err().code(), Some("ERR"));
    // Without its key's time to live, a reply is good for one use.
    server.inject(Fault::error("NOPERM no").command("PTTL").times(2));
    for _ in 0..2 {
        assert_eq!(get(&cached, "key").await, None);
    }
    for _ in 0..2 {
        cached.ttl("key").await.unwrap();
        cached.randomkey::<Option<String>>().await.unwrap();
    }
    assert_eq!(cached.stats().cache_hits, 0);
}

#[tokio::test]
async fn it_is_refused_where_it_could_not_be_kept_true() {
    let server = Server::start().unwrap();
    let builder = || Client::builder(server.url()).cache(ROOM);
    let refusal =
        async |builder: resp_client::Builder| builder.connect().await.unwrap_err().to_string();
    assert!(refusal(builder().protocol(Protocol::Resp2)).await.contains("RESP3"));
    server.inject(Fault::error("NOPERM no tracking").command("CLIENT"));
    assert!(refusal(builder()).await.contains("no tracking"));
    server.inject(Fault::error("ERR unknown command").command("HELLO"));
    assert!(refusal(builder()).await.contains("RESP3"));
}
