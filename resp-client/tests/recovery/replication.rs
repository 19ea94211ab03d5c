//! `wait` and `waitaof` by themselves, behind writes that a frozen replica cannot have.

use std::time::Duration;

use real_servers::{Kind, RealServer};
use resp_client::types::Wait;
use resp_client::{Client, cmd};

use crate::connect;
use crate::waiting::{PROMPT, until};

const BRIEF: Duration = Duration::from_millis(200);

struct Pair {
    primary: RealServer,
    replica: RealServer,
    redis: Client,
}

impl Pair {
    async fn start(kind: Kind) -> Option<Self> {
        println!("on {kind}");
        let builder = kind.builder().args(["--repl-diskless-sync-delay", "0"]);
        let builder = builder.args(["--appendonly", "yes", "--appendfsync", "always"]);
        let primary = builder.clone().start()?;
        let port = primary.port().to_string();
        let replica = builder.args(["--replicaof", "127.0.0.1", &port]).start()?;
        let redis = connect(primary.url()).await;
        let copies = || redis.pipeline((cmd::rpush("jobs", "job"), cmd::wait(1, BRIEF)));
        until("the replica follows", async || copies().await.unwrap().1 == 1).await;
        Some(Self { primary, replica, redis })
    }

    async fn assert_wait_covers(&self, write: impl AsyncFnOnce(&Client)) {
        self.replica.freeze();
        write(&self.redis).await;
        assert_eq!(self.redis.wait(1, BRIEF).await.unwrap(), 0);
        self.replica.thaw();
        assert_eq!(self.redis.wait(1, PROMPT).await.unwrap(), 1);
    }
}

async fn set(redis: &Client) {
    redis.set("key", 1).await.unwrap();
}

#[tokio::test]
async fn wait_covers_the_clients_earlier_write() {
    for kind in Kind::MAIN {
        let Some(pair) = Pair::start(kind).await else { continue };
        pair.assert_wait_covers(set).await;
    }
}

#[tokio::test]
async fn waitaof_covers_the_clients_earlier_write() {
    for kind in [Kind::Redis8, Kind::Valkey9] {
        let Some(Pair { replica, redis, primary: _primary }) = Pair::start(kind).await else {
            continue;
        };
        let synced = redis.pipeline((cmd::incr("count"), cmd::waitaof(true, 1, PROMPT)));
        assert_eq!(synced.await.unwrap().1, (true, 1));
        replica.freeze();
        set(&redis).await;
        assert_eq!(redis.waitaof(false, 1, BRIEF).await.unwrap().1, 0);
        replica.thaw();
        assert_eq!(redis.waitaof(true, 1, PROMPT).await.unwrap(), (true, 1));
    }
}

#[tokio::test]
async fn wait_in_a_pipeline_covers_a_write_made_before_that_pipeline() {
    let Some(pair) = Pair::start(Kind::Redis8).await else { return };
    pair.replica.freeze();
    set(&pair.redis).await;
    let replies = pair.redis.pipeline((cmd::exists("key"), cmd::wait(1, BRIEF))).await;
    assert_eq!(replies.unwrap(), (true, 0));
}

#[tokio::test]
async fn wait_covers_a_write_whose_connection_has_since_been_lost() {
    let Some(pair) = Pair::start(Kind::Redis8).await else { return };
    pair.assert_wait_covers(async |redis| {
        set(redis).await;
        let id = redis.client_id().await.unwrap().to_string();
        assert_eq!(pair.primary.query(["CLIENT", "KILL", "ID", &id]), "1");
        redis.ping().await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn wait_covers_a_blocking_pop_whose_connection_is_in_use_again() {
    let Some(Pair { replica, redis, primary: _primary }) = Pair::start(Kind::Redis8).await else {
        return;
    };
    // Leaves the client with two connections for blocking calls.
    let idle = || redis.blpop::<String, String>("none", BRIEF).into_future();
    tokio::try_join!(idle(), idle()).unwrap();
    replica.freeze();
    redis.blpop::<String, String>("jobs", Wait::FOREVER).await.unwrap().unwrap();
    let copies = redis.watch("other", async |transaction| {
        let copies = redis.wait(1, BRIEF).await;
        drop(transaction);
        copies
    });
    assert_eq!(copies.await.unwrap(), 0);
}
