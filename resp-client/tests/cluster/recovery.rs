//! Passing conditions that must not become final, and calls that must not hang.

use std::time::Duration;

use resp_client::Client;
use resp_client::types::Wait;

use crate::feeds::Feeds;
use crate::hosts::hosts;
use crate::rig::{Rig, TAGS};
use crate::runtimes::{FirstRuntime, Inherited};
use crate::waiting::{PATIENCE, promptly, soon, until};

#[tokio::test]
async fn feeds_report_a_cluster_that_stays_down_and_go_on() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let redis = rig.builder().timeout(Duration::from_secs(1)).connect().await.unwrap();
        let (other, slot) = (rig.connect().await, rig.slot(TAGS[0]).await + 1);
        rig.tell(0, "CLUSTER DELSLOTS", slot).await;
        let info = async || rig.nodes[0].raw::<String>("CLUSTER INFO").await.unwrap();
        until("the node is down", async || info().await.contains("cluster_state:fail")).await;

        let feeds = Feeds::start(&redis, TAGS[0]);
        feeds.report("CLUSTERDOWN").await;
        rig.tell(0, "CLUSTER ADDSLOTS", slot).await;
        feeds.deliver(&other, "after").await;
    }
}

#[tokio::test]
async fn waiting_feeds_go_on_after_a_planned_failover() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = rig.connect().await;
        let feeds = Feeds::start(&redis, TAGS[0]);
        feeds.deliver(&redis, "before").await;
        until("both wait", async || rig.total("\nblocked_clients:").await == 2).await;
        rig.fail_over(0).await;
        feeds.deliver(&redis, "after").await;
    }
}

#[tokio::test]
async fn a_dropped_pop_takes_nothing_that_is_pushed_before_its_task_yields() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let redis = rig.connect().await;
        tokio::select! {
            _ = redis.blpop::<String, String>(TAGS[0], Wait::FOREVER) => panic!("it did not block"),
            _ = until("it blocks", async || rig.total("\nblocked_clients:").await == 1) => {}
        }
        rig.servers[0].query(["RPUSH", TAGS[0], "job"]);
        assert_eq!(rig.servers[0].query(["LLEN", TAGS[0]]), "1");
    }
}

#[tokio::test]
async fn a_client_works_on_after_its_first_runtime_is_dropped() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let inherited = Inherited::connect(rig.builder(), FirstRuntime::Dropped).await;
        rig.migration(TAGS[0], 0, 1).await.finish().await;
        assert_eq!(promptly("it is redirected", inherited.redis.incr(TAGS[0])).await.unwrap(), 1);
        inherited.assert_works().await;
    }
}

#[tokio::test]
async fn a_client_finds_a_new_primary_while_its_first_runtime_idles() {
    for host in hosts() {
        let mut rig = Rig::start(host).await;
        let inherited = Inherited::connect(rig.builder(), FirstRuntime::Idle).await;
        // A dead node sends no redirection, so the client has to refresh its slots by itself.
        rig.servers[0].kill();
        rig.tell(3, "CLUSTER FAILOVER", "TAKEOVER").await;
        assert!(!promptly("it finds the node", inherited.redis.exists(TAGS[0])).await.unwrap());
    }
}

#[tokio::test]
async fn a_client_works_on_while_its_first_runtime_idles() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        Inherited::connect(rig.builder(), FirstRuntime::Idle).await.assert_works().await;
    }
}

#[tokio::test]
async fn a_lazy_client_reports_a_wrong_password_at_once_and_recovers_when_it_is_right() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        rig.configure("requirepass", "old").await;
        let builder = Client::builder(format!("redis+cluster://:new@{}", rig.servers[0].addr()));
        let redis = builder.timeout(PATIENCE).connect_lazily().unwrap();
        let error = promptly("the call is refused", redis.incr("count")).await.unwrap_err();
        assert_eq!(error.code(), Some("WRONGPASS"), "{error:?}");

        rig.configure("requirepass", "new").await;
        soon("it logs in", async || redis.exists_count(TAGS).await.is_ok()).await;
    }
}
