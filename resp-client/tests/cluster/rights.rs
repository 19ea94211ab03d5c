//! Users who may not send a command that the client only wants for its own purposes.

use resp_client::{Builder, Client, cmd};

use crate::hosts::{as_app, hosts};
use crate::isolation::Warnings;
use crate::rig::{Rig, TAGS};
use crate::waiting::{promptly, soon};

/// A client's settings, for a user with every right but one.
async fn user_without(rig: &Rig, command: &str) -> Builder {
    for (server, admin) in rig.servers.iter().zip(&rig.nodes) {
        server.add_app_without(admin, command).await;
    }
    as_app(rig.builder())
}

async fn assert_reaches_every_shard(redis: &Client, round: i64) {
    let counts = promptly("the writes end", redis.pipeline(TAGS.map(cmd::incr))).await;
    assert_eq!(counts.unwrap(), [round; 3]);
    let read = async || redis.mget::<[Option<i64>; 3]>(TAGS).await.unwrap();
    soon("the writes are read", async || read().await == [Some(round); 3]).await;
}

#[tokio::test]
async fn a_client_that_may_not_say_readonly_reads_from_the_primaries_and_warns_once() {
    let Some(warnings) = Warnings::collect_alone() else { return };
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis =
            user_without(&rig, "readonly").await.read_from_replicas().connect().await.unwrap();
        for round in 1..=10 {
            assert_reaches_every_shard(&redis, round).await;
        }
        assert_eq!(warnings.take_naming("READONLY"), 1);
    }
}

async fn assert_routes_without(command: &str) {
    let Some(warnings) = Warnings::collect_alone() else { return };
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let redis = user_without(&rig, command).await.connect().await.unwrap();
        assert_reaches_every_shard(&redis, 1).await;
        rig.migration(TAGS[0], 0, 1).await.finish().await;
        assert_reaches_every_shard(&redis, 2).await;
        // An error is safe too, but the count of the nodes that happen to be known is not.
        assert!(redis.dbsize().await.ok().is_none_or(|keys| keys == 3));
        assert_eq!(warnings.take_naming("CLUSTER SLOTS"), 1);
    }
}

#[tokio::test]
async fn a_client_that_may_not_ask_for_the_slots_still_routes_and_warns_once() {
    assert_routes_without("cluster|slots").await;
}

#[tokio::test]
async fn a_client_that_may_ask_nothing_about_the_cluster_routes_by_redirections() {
    assert_routes_without("cluster").await;
}
