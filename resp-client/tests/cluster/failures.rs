//! Nodes that die, stall or step down.

use std::collections::BTreeSet;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::{FutureExt, StreamExt, TryStreamExt};
use resp_client::types::Wait;
use resp_client::{ErrorKind, Outcome, cmd};

use crate::failover::{Writers, is_primary, next, statistic};
use crate::hosts::hosts;
use crate::rig::{Rig, TAGS};
use crate::waiting::{PATIENCE, until};

#[tokio::test]
async fn calls_succeed_within_a_second_of_the_promotion_and_no_write_runs_twice() {
    for host in hosts() {
        let mut rig = Rig::start(host).await;
        let redis = rig.connect().await;
        let writers = Writers::start(&redis, "{b}log").await;
        // A write that has surely run and reached the replica when its reply is lost.
        let doomed = redis
            .pipeline((cmd::incr("{b}once"), cmd::blpop::<String, String>("{b}none", PATIENCE)));
        let kill = async {
            let copies = async || statistic(&rig.nodes[3], "cmdstat_incr:calls=").await;
            until("the replica has the write", async || copies().await == 1).await;
            rig.be_watchful().await;
            rig.servers[0].kill();
        };
        assert_eq!(tokio::join!(doomed, kill).0.unwrap_err().outcome(), Outcome::Unknown);

        let promoted =
            until("the replica is promoted", async || is_primary(&rig.nodes[3]).await).await;
        let recovery = writers.recovery_after(promoted).await;
        println!("a write succeeded {recovery:?} after the promotion");
        assert!(recovery < Duration::from_secs(1));
        writers.audit(&redis).await;
        assert_eq!(redis.get::<u32>("{b}once").await.unwrap(), 1);
    }
}

#[tokio::test]
async fn a_stalled_node_holds_up_only_its_own_slots_and_only_until_it_is_replaced() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let (redis, [stalled, sound, moved]) = (rig.connect().await, TAGS);
        redis.pipeline((cmd::set(stalled, 7), cmd::wait(1, Wait::FOREVER))).await.unwrap();
        let mut channel = redis.ssubscribe(stalled).await.unwrap();
        rig.migration(moved, 2, 1).await.finish().await;
        rig.servers[0].freeze();

        let mut read = pin!(redis.get::<u32>(stalled).into_future());
        let mut write = pin!(redis.incr(stalled).into_future());
        assert!((&mut read).now_or_never().is_none() && (&mut write).now_or_never().is_none());
        let both = redis.pipeline((cmd::exists(stalled), cmd::incr(moved)));
        let (held, redirected) = both.timeout(Duration::from_secs(3)).each().await.unwrap();
        assert_eq!((held.unwrap_err().kind(), redirected.unwrap()), (ErrorKind::Timeout, 1));
        for count in 1..=100 {
            assert_eq!(redis.incr(sound).await.unwrap(), count);
            redis.raw::<()>("PING").await.unwrap();
        }
        assert!((&mut read).now_or_never().is_none());

        rig.tell(3, "CLUSTER FAILOVER", "TAKEOVER").await;
        assert_eq!(read.await.unwrap(), 7);
        let lost = write.await.unwrap_err();
        assert_eq!((lost.kind(), lost.outcome()), (ErrorKind::Connection, Outcome::Unknown));
        assert_eq!(next(&mut channel).await, "Reconnected");
        redis.spublish(stalled, "moved").await.unwrap();
        assert_eq!(next(&mut channel).await, "moved");
    }
}

#[tokio::test]
async fn a_planned_failover_loses_no_key_of_a_scan_and_no_subscription() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = rig.connect().await;
        let all: BTreeSet<_> = (0..600).map(|number| format!("key:{number}")).collect();
        redis.pipeline(all.iter().map(cmd::incr)).await.unwrap();
        let mut news = redis.subscribe("news").await.unwrap();
        let mut scan = redis.scan::<String>().batch_size(20);
        let mut found: BTreeSet<_> = scan.by_ref().take(100).try_collect().await.unwrap();

        for replica in 3..6 {
            // An attempt that takes five seconds is given up.
            let mut last_attempt = None::<Instant>;
            until("the replica is promoted", async || {
                if last_attempt.is_none_or(|time| time.elapsed() > Duration::from_secs(6)) {
                    last_attempt = Some(Instant::now());
                    rig.nodes[replica].raw::<()>("CLUSTER FAILOVER").await.unwrap();
                }
                redis.incr(TAGS[replica - 3]).await.unwrap();
                is_primary(&rig.nodes[replica]).await && !is_primary(&rig.nodes[replica - 3]).await
            })
            .await;
            redis.del(TAGS[replica - 3]).await.unwrap();
        }
        found.extend(scan.try_collect::<Vec<_>>().await.unwrap());
        assert_eq!(found, all);
        assert_eq!(next(&mut news).await, "Reconnected");
        let hears = async || {
            redis.publish("news", "again").await.unwrap();
            next(&mut news).await == "again"
        };
        until("the subscriber hears again", hears).await;
    }
}

#[tokio::test]
async fn subscribers_leave_a_dead_node_without_waiting_for_a_failover() {
    for host in hosts() {
        let mut rig = Rig::start(host).await;
        let redis = rig.connect().await;
        let mut news = redis.subscribe("news").await.unwrap();
        for node in 0..3 {
            if statistic(&rig.nodes[node], "pubsub_channels:").await == 1 {
                rig.servers[node].kill();
                break;
            }
        }
        assert_eq!(next(&mut news).await, "Reconnected");
        redis.publish("news", "again").await.unwrap();
        assert_eq!(next(&mut news).await, "again");
    }
}

#[tokio::test]
async fn calls_wait_while_the_cluster_is_down_and_say_so_at_their_deadline() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = rig.connect().await;
        redis.incr(TAGS[0]).await.unwrap();
        let slot = rig.slot("{b}").await + 1;
        rig.tell(0, "CLUSTER DELSLOTS", slot).await;
        let probe = || rig.nodes[0].exists(TAGS[0]).timeout(Duration::from_millis(100));
        until("the node is down", async || probe().await.is_err()).await;

        until("a call ends with the cluster's reason", async || {
            let error =
                redis.exists(TAGS[0]).timeout(Duration::from_millis(300)).await.unwrap_err();
            error.code() == Some("CLUSTERDOWN")
        })
        .await;
        let mend = async {
            let before = rig.refusals("CLUSTERDOWN").await;
            until("it is tried again", async || rig.refusals("CLUSTERDOWN").await > before + 2)
                .await;
            rig.tell(0, "CLUSTER ADDSLOTS", slot).await;
        };
        assert_eq!(tokio::join!(redis.incr(TAGS[0]), mend).0.unwrap(), 2);
    }
}
