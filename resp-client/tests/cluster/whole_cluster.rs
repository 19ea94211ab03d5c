//! Commands whose answer takes more than one node.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use resp_client::types::Ttl;
use resp_client::{ErrorKind, Protocol};

use crate::hosts::hosts;
use crate::rig::{Rig, TAGS};

#[tokio::test]
async fn questions_about_channels_and_patterns_count_the_subscribers_of_every_node() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let own = Vec::from_iter((0..6).map(|node| format!("own:{node}")));
        let mut subscriptions = Vec::new();
        for (node, own) in rig.nodes.iter().zip(&own) {
            subscriptions.push(node.subscribe(("news", own)).await.unwrap());
            subscriptions.push(node.psubscribe(format!("{own}*")).await.unwrap());
        }
        for protocol in [Protocol::Resp3, Protocol::Resp2] {
            let redis = rig.builder().protocol(protocol).connect().await.unwrap();
            let counts: Vec<(String, u64)> =
                redis.pubsub_numsub(["own:5", "news", "none"]).await.unwrap();
            assert_eq!(counts, [("own:5".into(), 1), ("news".into(), 6), ("none".into(), 0)]);
            let mut channels: Vec<String> = redis.pubsub_channels("*").await.unwrap();
            channels.sort();
            assert_eq!(channels, [&["news".to_owned()], &own[..]].concat());
            assert_eq!(redis.pubsub_numpat().await.unwrap(), 6);
        }
    }
}

#[tokio::test]
async fn questions_about_shard_channels_count_the_subscribers_of_every_node() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let mut subscriptions = Vec::new();
        // The first channel is heard on both of its nodes, the second on the primary and the third on
        // the replica.
        for node in [0, 3, 1, 5] {
            subscriptions.push(rig.nodes[node].ssubscribe(TAGS[node % 3]).await.unwrap());
        }
        let expected = BTreeMap::from_iter(TAGS.map(String::from).into_iter().zip([2, 1, 1]));
        for builder in [rig.builder(), rig.builder().read_from_replicas().protocol(Protocol::Resp2)]
        {
            let redis = builder.connect().await.unwrap();
            for (channel, count) in &expected {
                let counts: Vec<(String, u64)> = redis.pubsub_shardnumsub(channel).await.unwrap();
                assert_eq!(counts, [(channel.clone(), *count)]);
            }
            assert_eq!(redis.pubsub_shardnumsub::<BTreeMap<_, u64>>(TAGS).await.unwrap(), expected);
            let mut channels: Vec<String> = redis.pubsub_shardchannels("*").await.unwrap();
            channels.sort();
            assert!(channels.iter().eq(expected.keys()), "{channels:?}");
        }
    }
}

#[tokio::test]
async fn the_slow_log_is_that_of_every_node() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        rig.configure("slowlog-log-slower-than", "0").await;
        for node in 0..6 {
            rig.tell(node, "ECHO", node).await;
        }
        rig.configure("slowlog-log-slower-than", "-1").await;
        let total = async || {
            let mut total = 0;
            for node in &rig.nodes {
                total += node.slowlog_len().await.unwrap();
            }
            total
        };

        let redis = rig.connect().await;
        assert_eq!(redis.slowlog_len().await.unwrap(), total().await);
        let entries = redis.slowlog_get(1000).await.unwrap();
        let echoes = entries.iter().filter(|entry| entry.arguments[0] == "ECHO");
        assert_eq!(BTreeSet::from_iter(echoes.map(|entry| &entry.arguments[1])).len(), 6);
        assert!(entries.is_sorted_by(|newer, older| newer.time >= older.time));
        assert_eq!(redis.slowlog_get(2).await.unwrap().len(), 2);
        redis.slowlog_reset().await.unwrap();
        assert_eq!(total().await, 0);
    }
}

#[tokio::test]
async fn msetex_is_split_across_slots_unless_it_has_a_condition() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let (redis, pairs) = (rig.connect().await, [0, 1, 2].map(|shard| (TAGS[shard], shard)));
        for refused in [redis.msetex(pairs).nx().await, redis.msetex(pairs).xx().await] {
            assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidCommand);
        }
        assert!(redis.msetex(pairs).ttl(Duration::from_secs(3600)).await.unwrap());
        assert_eq!(redis.mget::<[usize; 3]>(TAGS).await.unwrap(), [0, 1, 2]);
        for key in TAGS {
            assert!(!matches!(redis.ttl(key).await.unwrap(), Ttl::Persistent | Ttl::Missing));
        }
    }
}
