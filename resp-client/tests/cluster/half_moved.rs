//! A slot that stays in the middle of its migration, with keys on both nodes.

use std::cell::Cell;
use std::time::Duration;

use real_servers::Kind;
use resp_client::{Script, cmd};

use crate::hosts::{hosts, hosts_like};
use crate::rig::{Migration, Rig};
use crate::waiting::{promptly, until};

const MOVED: &str = "{b}moved";
const STAYING: &str = "{b}staying";

/// Both keys start with the value `old`.
async fn half_move(rig: &Rig) -> Migration<'_> {
    rig.nodes[0].mset([(MOVED, "old"), (STAYING, "old")]).await.unwrap();
    let migration = rig.migration(MOVED, 0, 1).await;
    migration.carry(MOVED).await;
    migration
}

/// Awaits `call` in a half-moved slot, whose move is finished once a node has said `TRYAGAIN`.
async fn through_a_refusal<T>(rig: &Rig, call: impl IntoFuture<Output = T>) -> T {
    let migration = half_move(rig).await;
    let finish = async {
        until("a command is refused", async || rig.refusals("TRYAGAIN").await > 0).await;
        migration.finish().await;
    };
    tokio::join!(call, finish).0
}

#[tokio::test]
async fn a_refused_write_does_not_overwrite_a_later_one_of_its_pipeline() {
    for host in hosts().chain(hosts_like(Kind::Valkey9)) {
        let rig = Rig::without_replicas(host).await;
        let redis = rig.connect().await;
        let both = cmd::mset([(MOVED, "first"), (STAYING, "first")]);
        let pipeline = redis.pipeline((both, cmd::set(STAYING, "second"))).each();
        let (first, second) = through_a_refusal(&rig, pipeline).await.unwrap();

        second.unwrap();
        let moved = if first.is_ok() { "first" } else { "old" };
        assert_eq!(redis.mget::<[String; 2]>([MOVED, STAYING]).await.unwrap(), [moved, "second"]);
    }
}

#[tokio::test]
async fn a_refused_read_does_not_see_a_later_write_of_its_pipeline() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let redis = rig.connect().await;
        let batch = (cmd::mget::<[String; 2]>([MOVED, STAYING]), cmd::set(STAYING, "later"));
        let (read, write) = through_a_refusal(&rig, redis.pipeline(batch).each()).await.unwrap();

        write.unwrap();
        assert!(read.as_ref().ok().is_none_or(|values| values == &["old", "old"]), "{read:?}");
    }
}

#[tokio::test]
async fn a_refused_script_does_not_take_effect_behind_a_later_read_of_its_pipeline() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let (redis, script) =
            (rig.connect().await, Script::new("redis.call('SET', KEYS[2], 'new')"));
        let batch = (cmd::eval::<()>(&script, [MOVED, STAYING], ()), cmd::get::<String>(STAYING));
        let (write, read) = through_a_refusal(&rig, redis.pipeline(batch).each()).await.unwrap();

        let expected = if write.is_ok() { "new" } else { "old" };
        assert_eq!(read.unwrap(), expected);
        assert_eq!(redis.get::<String>(STAYING).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn a_watch_follows_a_key_that_has_moved_or_does_not_exist_yet() {
    for host in hosts().chain(hosts_like(Kind::Valkey9)) {
        let rig = Rig::without_replicas(host).await;
        let redis = rig.connect().await;
        let _unfinished = half_move(&rig).await;
        for (key, expected) in [(MOVED, "old+"), ("{b}fresh", "+"), (STAYING, "old+")] {
            let watch = redis.watch(key, async |tx| {
                let (old, len): (Option<String>, _) = (tx.get(key).await?, tx.strlen(key).await?);
                let old = old.unwrap_or_default();
                assert_eq!(old.len() as u64, len);
                tx.exec((cmd::set(key, old + "+"), cmd::get::<String>(key))).await
            });
            assert_eq!(promptly("the watch ends", watch).await.unwrap().1, expected);
        }
    }
}

#[tokio::test]
async fn a_watch_that_has_followed_its_key_still_notices_a_rivals_write() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let (redis, attempts) = (rig.connect().await, Cell::new(0));
        let _unfinished = half_move(&rig).await;
        let watch = redis.watch(MOVED, async |tx| {
            let old: String = tx.get(MOVED).await?;
            if attempts.replace(attempts.get() + 1) == 0 {
                redis.set(MOVED, "rival").await?;
            }
            tx.exec([cmd::set(MOVED, old + "+")]).await
        });
        promptly("the watch ends", watch).await.unwrap();
        assert_eq!(redis.get::<String>(MOVED).await.unwrap(), "rival+");
    }
}

#[tokio::test]
async fn a_cached_absence_ends_within_ten_seconds_of_a_write_on_the_importing_node() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let (cached, other) =
            (rig.builder().cache(1 << 20).connect().await.unwrap(), rig.connect().await);
        let read = async || cached.get::<Option<u32>>("{b}absent").await.unwrap();
        assert_eq!(read().await, None);
        let limit = tokio::time::sleep(Duration::from_secs(10));

        // The node that tracks the key never sees the write.
        let _unfinished = rig.migration("{b}", 0, 1).await;
        other.set("{b}absent", 1).await.unwrap();
        limit.await;
        assert_eq!(read().await, Some(1));
    }
}
