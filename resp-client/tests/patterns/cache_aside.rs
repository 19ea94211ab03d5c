use std::future::{pending, ready};
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::future::try_join_all;
use resp_client::patterns::CacheAside;
use resp_client::{Error, ErrorKind, Result};

use crate::clusters::alone_and_in_clusters;
use crate::support::everywhere;
use crate::waiting::{promptly, soon};
use crate::{SECOND, frozen, sendable};

fn found(value: u32) -> impl Future<Output = Result<Option<u32>>> {
    ready(Ok(Some(value)))
}

#[test]
fn one_caller_loads_and_a_miss_is_remembered() {
    alone_and_in_clusters(async |redis| {
        let (cache, loads) = (CacheAside::new(&redis, SECOND * 600), AtomicU32::new(0));
        let database = async |row: Option<u32>| {
            loads.fetch_add(1, Ordering::Relaxed);
            redis.ping().await.map(|()| row)
        };
        let readers = (0..30).map(|_| cache.get_or_load("tea", database(Some(300))));
        assert_eq!(try_join_all(readers).await?, [Some(300); 30]);
        for _ in 0..3 {
            assert_eq!(cache.get_or_load("absent", database(None)).await?, None);
        }
        assert_eq!(loads.into_inner(), 2);
        Ok(())
    });
}

#[test]
fn a_load_that_is_overtaken_fails_or_no_longer_fits_is_not_served() {
    alone_and_in_clusters(async |redis| {
        let cache = CacheAside::new(&redis, SECOND * 600).patience(SECOND * 600);
        let overtaken = async { cache.invalidate("tea").await.map(|()| Some(1)) };
        assert_eq!(cache.get_or_load("tea", overtaken).await?, Some(1));
        let failing =
            ready(Err::<Option<u32>, _>(Error::new(ErrorKind::Io, "the database is down")));
        assert_eq!(cache.get_or_load("tea", failing).await.unwrap_err().kind(), ErrorKind::Io);
        let next = sendable(cache.get_or_load("tea", found(2)));
        assert_eq!(promptly("the mark is gone", next).await?, Some(2));
        assert_eq!(cache.get_or_load("tea", found(3)).await?, Some(2));

        for loaded in ["new type", "not loaded"] {
            let text = cache.get_or_load("tea", ready(Result::<_>::Ok(Some(loaded.to_owned()))));
            assert_eq!(text.await?.unwrap(), "new type");
        }
        Ok(())
    });
}

#[tokio::test]
async fn a_loader_that_hangs_holds_others_up_only_for_their_patience() -> Result<()> {
    let (_server, redis) = frozen().await;
    let cache = CacheAside::new(&redis, SECOND * 600).patience(SECOND / 5);
    let hanging = cache.clone();
    tokio::spawn(async move { hanging.get_or_load::<u32, Error>("k", pending()).await });
    soon("it is marked", async || redis.exists("k").await.unwrap()).await;
    assert_eq!(promptly("it loads by itself", cache.get_or_load("k", found(1))).await?, Some(1));
    Ok(())
}

#[tokio::test]
async fn values_expire_at_different_times_and_misses_sooner() -> Result<()> {
    let (server, redis) = frozen().await;
    let cache = CacheAside::new(&redis, SECOND * 600);
    for key in 0..200 {
        cache.get_or_load(key, found(key)).await?;
    }
    cache.get_or_load::<u32, Error>("absent", ready(Ok(None))).await?;
    let mut left = Vec::new();
    for pause in [0, 60, 540, 61] {
        server.clock().advance(SECOND * pause);
        left.push(redis.keys::<Vec<String>>("*").await?.len());
    }
    assert!(matches!(left[..], [201, 200, 1..200, 0]), "{left:?}");
    Ok(())
}

#[test]
fn a_server_that_takes_no_writes_costs_only_the_caching() {
    everywhere(async |redis, _| {
        redis.config_set(("maxmemory", 1)).await?;
        let loaded = CacheAside::new(&redis, SECOND).get_or_load("k", found(1)).await;
        redis.config_set(("maxmemory", 0)).await?;
        assert_eq!((loaded?, redis.exists("k").await?), (Some(1), false));
        Ok(())
    });
}

#[cfg(feature = "bloom")]
#[test]
fn keys_that_a_whole_filter_rules_out_are_neither_loaded_nor_stored() {
    everywhere(async |redis, target| {
        if !target.has_modules() {
            return Ok(());
        }
        let known = resp_client::patterns::KnownKeys::new(&redis, "known", 5000);
        let cache = CacheAside::new(&redis, SECOND * 600).known_keys(&known);
        // A filter that is missing, or that has only what was added, rules nothing out.
        assert_eq!(cache.get_or_load("early", found(1)).await?, Some(1));
        known.add("added").await?;
        assert!(known.may_exist("stranger").await?);

        sendable(known.fill(Vec::from_iter((0..2500).map(|id| format!("row:{id}"))))).await?;
        assert_eq!(cache.get_or_load("row:2499", found(2)).await?, Some(2));
        assert_eq!(cache.get_or_load("added", found(3)).await?, Some(3));
        assert_eq!(sendable(cache.get_or_load("new", found(4))).await?, None);
        assert_eq!(redis.get::<Option<String>>("new").await?, None);
        cache.invalidate("new").await?;
        assert_eq!(cache.get_or_load("new", found(4)).await?, Some(4));

        redis.del("known").await?;
        cache.invalidate("new").await?;
        assert_eq!(cache.get_or_load("row:7", found(5)).await?, Some(5));
        Ok(())
    });
}

#[cfg(feature = "bloom")]
#[tokio::test]
async fn a_filter_that_a_failover_may_have_cost_a_key_rules_nothing_out_until_it_is_filled() {
    let cluster = resp_server_mini::Cluster::start().unwrap();
    let redis = resp_client::Client::connect(cluster.url()).await.unwrap();
    let [known, elsewhere] =
        [(); 2].map(|()| resp_client::patterns::KnownKeys::new(&redis, "known", 100));
    known.fill(["old"]).await.unwrap();
    assert!(!elsewhere.may_exist("stranger").await.unwrap());

    let primary = cluster.primary_of("known");
    primary.replicas()[0].hold_replication();
    known.add("new").await.unwrap();
    primary.stop().unwrap();
    cluster.clock().advance(SECOND * 16);
    assert_eq!(redis.bf_mexists("known", ["old", "new"]).await.unwrap(), [true, false]);
    assert!(elsewhere.may_exist("new").await.unwrap() && !known.is_filled().await.unwrap());

    known.fill(["old", "new"]).await.unwrap();
    assert!(!elsewhere.may_exist("stranger").await.unwrap());
}

#[cfg(feature = "bloom")]
#[tokio::test]
async fn a_fill_fails_if_the_filter_is_lost_halfway() {
    let (server, redis) = frozen().await;
    let known = resp_client::patterns::KnownKeys::new(&redis, "known", 100);
    let keys = (0..1500).inspect(|&key| {
        if key == 1200 {
            server.run(["DEL", "known"]).unwrap();
        }
    });
    assert_eq!(known.fill(keys).await.unwrap_err().kind(), ErrorKind::Conflict);
    assert!(known.may_exist(0).await.unwrap());
}
