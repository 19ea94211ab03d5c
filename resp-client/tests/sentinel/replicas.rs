//! Waiting for the replica, and reading while it refuses.

use std::time::Duration;

use resp_client::{Client, cmd};

use crate::failover::statistic;
use crate::hosts::{Node, hosts};
use crate::rig::Rig;
use crate::states::Refusing;
use crate::waiting::{PROMPT, until};

/// The sentinels take longer than this to report a replica's state, if they ever do.
const LIMIT: Duration = Duration::from_secs(5);

async fn until_the_replica_is_read(rig: &Rig, redis: &Client) {
    let gets = async || statistic(&rig.nodes[1], "cmdstat_get:calls=").await;
    let before = gets().await;
    until("the replica is read", async || {
        redis.get::<Option<u32>>("key").await.unwrap() == Some(1) && gets().await > before
    })
    .await;
}

async fn replica_reader(rig: &Rig) -> Client {
    let redis = rig.builder().read_from_replicas().connect().await.unwrap();
    redis.set("key", 1).await.unwrap();
    until_the_replica_is_read(rig, &redis).await;
    redis
}

async fn assert_reads_are_answered(redis: &Client) {
    let (alone, piped) = tokio::join!(
        redis.get::<u32>("key").timeout(LIMIT),
        redis.pipeline(["key"; 2].map(cmd::get::<u32>)).timeout(LIMIT),
    );
    assert_eq!((alone.unwrap(), piped.unwrap()), (1, vec![1, 1]));
}

#[tokio::test]
async fn the_primary_answers_reads_while_the_replica_is_loading() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = replica_reader(&rig).await;
        let end_loading = rig.servers[1].hold_loading(Some("data")).await;
        assert_reads_are_answered(&redis).await;
        end_loading();
        until_the_replica_is_read(&rig, &redis).await;
    }
}

#[tokio::test]
async fn the_primary_answers_reads_while_the_replica_is_busy() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = replica_reader(&rig).await;
        let _busy = Refusing::busy(rig.servers[1].addr(), Some("data")).await;
        assert_reads_are_answered(&redis).await;
    }
}

#[tokio::test]
async fn the_primary_answers_reads_while_the_replica_refuses_to_serve_stale_data() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let (redis, replica) = (replica_reader(&rig).await, &rig.nodes[1]);
        replica
            .config_set([("replica-serve-stale-data", "no"), ("masterauth", "wrong")])
            .await
            .unwrap();
        // Ours needs no password to link up again.
        if let Node::Ours(primary) = &rig.servers[0] {
            primary.cut_off();
        }
        assert_eq!(replica.raw::<u32>("CLIENT KILL TYPE master").await.unwrap(), 1);
        assert_reads_are_answered(&redis).await;
    }
}

#[tokio::test]
async fn touch_goes_to_the_primary_since_that_decides_what_to_evict() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        assert_eq!(replica_reader(&rig).await.touch("key").await.unwrap(), 1);
        assert_eq!(statistic(&rig.nodes[0], "cmdstat_touch:calls=").await, 1);
    }
}

#[tokio::test]
async fn wait_covers_the_clients_earlier_write() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = rig.builder().read_from_replicas().connect().await.unwrap();
        assert_eq!(
            redis.pipeline((cmd::incr("count"), cmd::wait(1, PROMPT))).await.unwrap(),
            (1, 1)
        );
        rig.servers[1].freeze();
        redis.incr("count").await.unwrap();
        assert_eq!(redis.wait(1, Duration::from_millis(200)).await.unwrap(), 0);
        rig.servers[1].thaw();
        assert_eq!(redis.wait(1, PROMPT).await.unwrap(), 1);
    }
}
