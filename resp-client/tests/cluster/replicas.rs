//! Waiting for replicas, and reading from them.

use std::time::Duration;

use real_servers::Kind;
use resp_client::{Client, cmd};

use crate::failover::statistic;
use crate::hosts::{hosts, hosts_like};
use crate::rig::{Rig, TAGS};
use crate::states::Refusing;
use crate::waiting::{PROMPT, promptly, until};

const BRIEF: Duration = Duration::from_millis(200);

async fn assert_wait_covers_earlier_writes(kind: Kind) {
    for host in hosts_like(kind) {
        let rig = Rig::start(host).await;
        let redis = rig.connect().await;
        let copies = || redis.pipeline((cmd::mset(TAGS.map(|key| (key, 0))), cmd::wait(1, BRIEF)));
        until("the replicas follow", async || copies().await.unwrap().1 == 1).await;
        for (key, replica) in TAGS.into_iter().zip(&rig.servers[3..]) {
            replica.freeze();
            redis.set(key, 1).await.unwrap();
            assert_eq!(redis.wait(1, BRIEF).await.unwrap(), 0);
            replica.thaw();
            assert_eq!(redis.wait(1, PROMPT).await.unwrap(), 1);
        }
    }
}

#[tokio::test]
async fn wait_covers_the_clients_earlier_write_on_any_shard() {
    assert_wait_covers_earlier_writes(Kind::Redis8).await;
}

#[tokio::test]
async fn wait_covers_the_clients_earlier_write_on_any_shard_of_redis_6() {
    assert_wait_covers_earlier_writes(Kind::Redis6).await;
}

#[tokio::test]
async fn wait_covers_the_clients_earlier_write_on_any_shard_of_valkey() {
    assert_wait_covers_earlier_writes(Kind::Valkey9).await;
}

async fn assert_waitaof_covers_earlier_writes(kind: Kind) {
    for host in hosts_like(kind) {
        let rig = Rig::start(host).await;
        rig.configure("appendfsync", "always").await;
        rig.configure("appendonly", "yes").await;
        let redis = rig.connect().await;
        let synced = (cmd::mset(TAGS.map(|key| (key, 0))), cmd::waitaof(true, 1, PROMPT));
        assert_eq!(redis.pipeline(synced).await.unwrap().1, (true, 1));
        rig.servers[4].freeze();
        redis.set(TAGS[1], 1).await.unwrap();
        assert_eq!(redis.waitaof(false, 1, BRIEF).await.unwrap().1, 0);
        rig.servers[4].thaw();
        assert_eq!(redis.waitaof(true, 1, PROMPT).await.unwrap(), (true, 1));
    }
}

#[tokio::test]
async fn waitaof_covers_the_clients_earlier_write() {
    assert_waitaof_covers_earlier_writes(Kind::Redis8).await;
}

#[tokio::test]
async fn waitaof_covers_the_clients_earlier_write_on_valkey() {
    assert_waitaof_covers_earlier_writes(Kind::Valkey9).await;
}

/// A client that has been seen to read the first tag, whose value is 1, from the replica.
async fn replica_reader(rig: &Rig) -> Client {
    let redis = rig.builder().read_from_replicas().connect().await.unwrap();
    redis.mset(TAGS.map(|key| (key, 1))).await.unwrap();
    until("the replica is read", async || {
        redis.get::<Option<u32>>(TAGS[0]).await.unwrap() == Some(1)
            && statistic(&rig.nodes[3], "cmdstat_get:calls=").await > 0
    })
    .await;
    redis
}

#[tokio::test]
async fn touch_goes_to_the_primaries_since_they_decide_what_to_evict() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = replica_reader(&rig).await;
        redis.touch(TAGS[0]).await.unwrap();
        redis.pipeline([cmd::touch(TAGS)]).await.unwrap();
        let mut touches = Vec::new();
        for node in &rig.nodes {
            touches.push(statistic(node, "cmdstat_touch:calls=").await);
        }
        assert_eq!(touches, [2, 1, 1, 0, 0, 0]);
    }
}

#[tokio::test]
async fn the_primary_answers_reads_while_its_replica_is_loading_or_busy() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = replica_reader(&rig).await;
        let read = async || promptly("the read ends", redis.get::<u32>(TAGS[0])).await.unwrap();
        let end_loading = rig.servers[3].hold_loading(None).await;
        assert_eq!(read().await, 1);
        end_loading();
        let _busy = Refusing::busy(rig.servers[3].addr(), None).await;
        assert_eq!(read().await, 1);
    }
}
