//! Very many callers that wait at once, on a client with default settings.

use real_servers::Kind;
use resp_client::types::{StreamPosition, Wait};
use resp_client::{Client, cmd};
use tokio::task::JoinSet;

use crate::waiting::{promptly, until};
use crate::{blocked_clients, connect};

/// Has a thousand tasks `read` a key each, or fewer if the process may not open enough files.
async fn assert_all_are_served<F: Future<Output = ()> + Send + 'static>(
    read: impl Fn(Client, usize) -> F,
    write: impl AsyncFn(&Client, usize),
) {
    // The server inherits the limit. Other tests need their share of it.
    let readers = (rlimit::increase_nofile_limit(8192).unwrap() as usize / 5).min(1000);
    let Some(server) = Kind::Redis8.start() else { return };
    let (redis, other) =
        (Client::connect(server.url()).await.unwrap(), connect(server.url()).await);
    let mut tasks = JoinSet::from_iter((0..readers).map(|key| read(redis.clone(), key)));
    until("readers block", async || blocked_clients(&other).await > 0).await;

    // The last one to ask would be at the end of any queue for connections.
    write(&other, readers - 1).await;
    promptly("the last reader is served", tasks.join_next()).await.unwrap().unwrap();
    let watch = redis.watch("count", async |tx| tx.exec([cmd::incr("count")]).await);
    assert_eq!(watch.await.unwrap(), [1]);

    for key in 0..readers - 1 {
        write(&other, key).await;
    }
    assert_eq!(promptly("all are served", tasks.join_all()).await.len(), readers - 1);
}

#[tokio::test]
async fn a_thousand_waiting_pops_are_all_served_and_starve_no_watch() {
    let read = |redis: Client, key| async move {
        assert_eq!(redis.brpop(key, Wait::FOREVER).await.unwrap(), Some((key, key)));
    };
    let write = async |redis: &Client, key| assert_eq!(redis.rpush(key, key).await.unwrap(), 1);
    assert_all_are_served(read, write).await;
}

#[tokio::test]
async fn a_thousand_idle_followers_are_all_served_and_starve_no_watch() {
    let read = |redis: Client, key| async move {
        let mut entries = redis.follow::<Vec<(String, usize)>>(key, StreamPosition::Start);
        assert_eq!(entries.next().await.unwrap().unwrap().fields[0].1, key);
    };
    let write = async |redis: &Client, key| {
        redis.xadd(key, ("key", key)).await.unwrap();
    };
    assert_all_are_served(read, write).await;
}
