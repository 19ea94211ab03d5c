//! Keyspace notifications, which each node publishes to its own subscribers alone.

use real_servers::Kind;
use resp_client::{Client, Gap, Message, Protocol, Subscription, cmd};

use crate::hosts::{hosts, hosts_like};
use crate::rig::{Rig, TAGS};
use crate::waiting::promptly;

/// Makes the nodes publish the name of each key that is set, on `__keyevent@0__:set`.
async fn announce_keys(rig: &Rig) {
    rig.configure("notify-keyspace-events", "E$").await;
}

async fn next(subscription: &mut Subscription) -> Result<Message, Gap> {
    promptly("an event comes", subscription.next()).await.unwrap()
}

/// Sets 30 keys over all shards, and expects an event for each. It does so three times, so that an
/// event which comes twice shows in the next round.
async fn assert_each_is_heard_once(redis: &Client, events: &mut Subscription, gaps_allowed: bool) {
    for round in 0..3 {
        let mut keys = Vec::from_iter((0..30).map(|n| format!("{}{round}:{n}", TAGS[n % 3])));
        redis.pipeline(keys.iter().map(|key| cmd::set(key, 1))).await.unwrap();
        let mut heard = Vec::new();
        while heard.len() < keys.len() {
            match next(events).await {
                Ok(event) => heard.push(event.parse::<String>().unwrap()),
                Err(gap) => assert!(gaps_allowed && gap == Gap::Reconnected, "{gap:?}"),
            }
        }
        heard.sort();
        keys.sort();
        assert_eq!(heard, keys);
    }
}

#[tokio::test]
async fn a_pattern_hears_the_key_events_of_every_primary_once() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        announce_keys(&rig).await;
        // Replicas announce the same writes again.
        let redis = rig.builder().read_from_replicas().connect().await.unwrap();
        let mut events = redis.psubscribe("__keyevent@0__:*").await.unwrap();
        assert_each_is_heard_once(&redis, &mut events, false).await;
    }
}

#[tokio::test]
async fn a_channel_hears_the_key_events_of_every_valkey_primary_once_in_resp2() {
    for host in hosts_like(Kind::Valkey9) {
        let rig = Rig::without_replicas(host).await;
        announce_keys(&rig).await;
        let redis = rig.builder().protocol(Protocol::Resp2).connect().await.unwrap();
        let mut events = redis.subscribe("__keyevent@0__:set").await.unwrap();
        assert_each_is_heard_once(&redis, &mut events, false).await;
    }
}

#[tokio::test]
async fn the_channel_of_one_key_is_heard_wherever_that_key_lives() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        rig.configure("notify-keyspace-events", "K$").await;
        let redis = rig.connect().await;
        let mut events = redis.subscribe("news").await.unwrap();
        for key in TAGS {
            let channel = format!("__keyspace@0__:{key}");
            events.add(&channel).await.unwrap();
            redis.set(key, 1).await.unwrap();
            assert_eq!(next(&mut events).await.unwrap().channel(), &channel);
        }
    }
}

#[tokio::test]
async fn a_pattern_for_everything_hears_messages_once_and_key_events_once() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        announce_keys(&rig).await;
        let redis = rig.connect().await;
        let mut all = redis.psubscribe("*").await.unwrap();
        for (shard, node) in rig.nodes.iter().enumerate() {
            node.publish("news", shard).await.unwrap();
            assert_eq!(next(&mut all).await.unwrap().payload(), &shard.to_string());
        }
        assert_each_is_heard_once(&redis, &mut all, false).await;
    }
}

/// Expects a gap, and waits until the events of the first shard are heard again.
async fn catch_up(redis: &Client, events: &mut Subscription) {
    // A redirection tells the client of the change, sooner than its routine refresh would.
    redis.exists(TAGS[0]).await.unwrap();
    assert_eq!(next(events).await, Err(Gap::Reconnected));
    for probe in (0..).map(|number| format!("{}probe:{number}", TAGS[0])) {
        redis.set(&probe, 1).await.unwrap();
        // After a further gap, this probe may have been missed. Earlier ones may still come.
        while let Ok(event) = next(events).await {
            if event.payload() == &probe {
                return;
            }
        }
    }
}

#[tokio::test]
async fn key_events_are_heard_from_a_primary_that_is_added() {
    for host in hosts() {
        let mut rig = Rig::without_replicas(host).await;
        let redis = rig.connect().await;
        let mut events = redis.psubscribe("__keyevent@0__:*").await.unwrap();
        let new = rig.add_node().await;
        rig.introduce().await;
        announce_keys(&rig).await;
        rig.migration(TAGS[0], 0, new).await.finish().await;

        catch_up(&redis, &mut events).await;
        assert_each_is_heard_once(&redis, &mut events, true).await;
    }
}

#[tokio::test]
async fn key_events_are_heard_once_after_a_primary_and_its_replica_change_places() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        announce_keys(&rig).await;
        let redis = rig.connect().await;
        let mut events = redis.psubscribe("__keyevent@0__:*").await.unwrap();
        rig.fail_over(0).await;

        catch_up(&redis, &mut events).await;
        assert_each_is_heard_once(&redis, &mut events, true).await;
    }
}
