//! Slots that move.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use futures_util::future::join_all;
use resp_client::types::Wait;
use resp_client::{Client, Result, Script, cmd};

use crate::failover::next;
use crate::hosts::{Host, hosts};
use crate::rig::{Rig, TAGS};
use crate::waiting::until;

static INCR: Script = Script::new("return redis.call('INCR', KEYS[1])");

/// Counts up in every way that there is, and checks each reply. Gives the number of rounds.
async fn count_up(
    redis: Client,
    task: usize,
    stop: Arc<AtomicBool>,
    pace: Arc<AtomicU64>,
) -> Result<i64> {
    let own = |name| format!("{}:{task}:{name}", TAGS[task % 3]);
    let (single, watched, pair) = (own("single"), own("watched"), [own("left"), own("right")]);
    let scripted = own("scripted");
    let spread = TAGS.map(|tag| format!("{tag}:{task}:spread"));
    let mut round = 0;
    while !stop.load(Ordering::Relaxed) {
        round += 1;
        assert_eq!(redis.incr(&single).await?, round);
        assert_eq!(redis.eval::<i64>(&INCR, &scripted, ()).await?, round);
        assert_eq!(redis.pipeline(spread.iter().map(cmd::incr)).await?, [round; 3]);
        assert_eq!(redis.mget::<[i64; 3]>(&spread).await?, [round; 3]);
        assert_eq!(redis.transaction(pair.iter().map(cmd::incr)).await?, [round; 2]);
        assert_eq!(redis.mget::<[i64; 2]>(&pair).await?, [round; 2]);
        let step = redis.watch(&watched, async |tx| {
            let old: Option<i64> = tx.get(&watched).await?;
            tx.exec([cmd::set(&watched, old.unwrap_or(0) + 1)]).await.map(|_| old)
        });
        assert_eq!(step.await?.unwrap_or(0), round - 1);
        pace.fetch_add(1, Ordering::Relaxed);
    }
    Ok(round)
}

#[tokio::test]
async fn moving_slots_under_load_gives_callers_no_error_and_runs_each_write_once() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = rig.connect().await;
        let (stop, pace) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicU64::new(0)));
        let start = |task| tokio::spawn(count_up(redis.clone(), task, stop.clone(), pace.clone()));
        let tasks: Vec<_> = (0..12).map(start).collect();
        let go_on = async || {
            let enough = pace.load(Ordering::Relaxed) + 24;
            let has_failed = || tasks.iter().any(tokio::task::JoinHandle::is_finished);
            until("the load goes on", async || {
                pace.load(Ordering::Relaxed) > enough || has_failed()
            })
            .await
        };
        for turn in 0..3 {
            for (shard, tag) in TAGS.into_iter().enumerate() {
                go_on().await;
                rig.migration(tag, (shard + turn) % 3, (shard + turn + 1) % 3).await.finish().await;
            }
        }
        // The other way to move a slot, which only real Redis has, since 8.4.
        if matches!(host, Host::Real(_)) {
            let slot = rig.slot(TAGS[0]).await;
            rig.tell(1, "CLUSTER MIGRATION IMPORT", (slot, slot)).await;
            let has_arrived = async || rig.nodes[1].exists(TAGS[0]).await.is_ok();
            until("the slot is imported", has_arrived).await;
        }
        go_on().await;

        stop.store(true, Ordering::Relaxed);
        for rounds in join_all(tasks).await {
            assert!(rounds.unwrap().unwrap() > 0);
        }
        for code in ["MOVED", "ASK"] {
            assert!(rig.refusals(code).await > 0, "the load never met {code}");
        }
    }
}

#[tokio::test]
async fn a_slot_that_is_half_moved_to_a_new_node_is_served_from_both() {
    for host in hosts() {
        let mut rig = Rig::start(host).await;
        let redis = rig.connect().await;
        let new = rig.add_node().await;
        rig.introduce().await;
        let [gone, staying, fresh] = ["{b}gone", "{b}staying", "{b}fresh"];
        redis.mset([(gone, 10), (staying, 20)]).await.unwrap();
        let migration = rig.migration(gone, 0, new).await;
        migration.carry(gone).await;

        assert_eq!(redis.incr(gone).await.unwrap(), 11);
        let all = [gone, staying, fresh, gone];
        assert_eq!(redis.pipeline(all.map(cmd::incr)).await.unwrap(), [12, 21, 1, 13]);
        assert_eq!(redis.transaction([gone, fresh].map(cmd::incr)).await.unwrap(), [14, 2]);
        assert_eq!(rig.refusals("MOVED").await, 0, "ASK must not change the map");

        let torn = redis.mget::<(u32, u32)>((gone, staying));
        let finish = async {
            until("it is told to wait", async || rig.refusals("TRYAGAIN").await > 1).await;
            migration.finish().await;
        };
        assert_eq!(tokio::join!(torn, finish).0.unwrap(), (14, 21));
    }
}

#[tokio::test]
async fn a_thousand_redirected_callers_cause_no_stampede() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = rig.connect().await;
        rig.migration(TAGS[0], 0, 1).await.finish().await;
        let looks = async || rig.total("cmdstat_cluster|slots:calls=").await;
        let (start, before) = (Instant::now(), looks().await);

        let counts = join_all((0..1000).map(|_| redis.incr(TAGS[0]).into_future())).await;
        assert_eq!(counts.into_iter().map(Result::unwrap).max(), Some(1000));
        until("the map is refreshed", async || looks().await > before).await;
        let looks = looks().await - before;
        assert!(u128::from(looks) <= 2 + start.elapsed().as_millis() / 100, "{looks} refreshes");
        assert!(rig.refusals("MOVED").await >= 100);
    }
}

#[tokio::test]
async fn subscribers_blocked_callers_and_the_cache_follow_their_slot() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = rig.builder().cache(1 << 20).connect().await.unwrap();
        let (latecomer, tag) = (rig.connect().await, TAGS[0]);
        let mut channels = redis.ssubscribe(["{b}one", "{b}two"]).await.unwrap();
        for _ in 0..2 {
            assert_eq!(redis.get::<Option<u32>>("{b}absent").await.unwrap(), None);
        }
        assert_eq!(redis.stats().cache_hits, 1);

        let job = redis.blpop::<String, String>(tag, Wait::FOREVER);
        let moving = async {
            until("it blocks", async || rig.total("\nblocked_clients:").await == 1).await;
            rig.migration(tag, 0, 2).await.finish().await;
            rig.nodes[2].set("{b}absent", 5).await.unwrap();
            rig.tell(2, "RPUSH", (tag, "job")).await;
        };
        assert_eq!(tokio::join!(job, moving).0.unwrap().unwrap().1, "job");
        assert_eq!(redis.get::<Option<u32>>("{b}absent").await.unwrap(), Some(5));

        assert_eq!(next(&mut channels).await, "Reconnected");
        let mut late = latecomer.ssubscribe("{b}two").await.unwrap();
        for channel in ["{b}one", "{b}two"] {
            redis.spublish(channel, channel).await.unwrap();
            assert_eq!(next(&mut channels).await, channel);
        }
        assert_eq!(next(&mut late).await, "{b}two");
    }
}
