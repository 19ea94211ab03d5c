//! Telling a script's own error from a node's refusal to run it.

use std::time::Duration;

use real_servers::Kind;
use resp_client::{Client, Script, cmd};

use crate::hosts::{hosts, hosts_like};
use crate::rig::{Rig, TAGS};
use crate::waiting::until;

static INCR: Script = Script::new("return redis.call('INCR', KEYS[1])");

/// Ends the repeats of a faulty client. It is also less than the 10 seconds after which a routine
/// refresh of the slots would hide a fault.
const LIMIT: Duration = Duration::from_secs(6);

fn count_and_fail(error: &str) -> Script {
    Script::from(format!("redis.call('INCR', KEYS[1]) return redis.error_reply('{error}')"))
}

/// Has `run` run scripts whose errors look like refusals, and checks that each ran once.
async fn assert_lookalikes_run_once(
    run: impl AsyncFn(&Client, &Script, &str) -> resp_client::Error,
) {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let redis = rig.builder().timeout(LIMIT).connect().await.unwrap();
        let here = format!("{} {}", rig.slot(TAGS[0]).await, rig.servers[0].addr());
        for text in [
            "TRYAGAIN tomorrow",
            "CLUSTERDOWN for repairs",
            "LOADING the truck",
            "READONLY account",
            "TRYAGAIN Multiple keys request during rehashing of slot",
            "CLUSTERDOWN The cluster is down",
            &format!("MOVED {here}"),
            &format!("ASK {here}"),
        ] {
            let key = format!("{}{text}", TAGS[0]);
            let error = run(&redis, &count_and_fail(text), &key).await;
            assert_eq!(redis.get::<u32>(&key).await.unwrap(), 1, "{text}");
            assert_eq!(error.server_message(), Some(text));
        }
    }
}

#[tokio::test]
async fn a_script_whose_error_looks_like_a_refusal_runs_once() {
    assert_lookalikes_run_once(async |redis, script, key| {
        redis.eval::<()>(script, key, ()).await.unwrap_err()
    })
    .await;
}

#[tokio::test]
async fn a_pipeline_whose_script_fails_like_a_refusal_runs_once() {
    assert_lookalikes_run_once(async |redis, script, key| {
        let batch = (cmd::exists(TAGS[1]), cmd::eval::<()>(script, key, ()));
        redis.pipeline(batch).await.unwrap_err()
    })
    .await;
}

#[tokio::test]
async fn a_watch_whose_script_fails_like_a_refusal_runs_once() {
    assert_lookalikes_run_once(async |redis, script, key| {
        redis.watch(key, async |tx| tx.eval::<()>(script, key, ()).await).await.unwrap_err()
    })
    .await;
}

#[tokio::test]
async fn a_script_that_a_node_refused_is_sent_again_until_it_has_run_once() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let (redis, keys) = (rig.connect().await, ["{b}runs", "{b}moved"]);
        redis.mset(keys.map(|key| (key, 0))).await.unwrap();
        let migration = rig.migration(keys[1], 0, 1).await;
        migration.carry(keys[1]).await;

        let script = count_and_fail("TRYAGAIN tomorrow");
        let (result, ()) =
            tokio::join!(redis.eval::<()>(&script, keys, ()).timeout(LIMIT * 3), async {
                until("it is refused twice", async || rig.refusals("TRYAGAIN").await > 1).await;
                migration.finish().await;
            });
        assert_eq!(redis.get::<u32>(keys[0]).await.unwrap(), 1);
        assert_eq!(result.unwrap_err().server_message(), Some("TRYAGAIN tomorrow"));
    }
}

/// With replica reads the client's connections are `READONLY`, so a demoted primary starts a script
/// in place of redirecting it, and only the script's write fails.
async fn assert_finds_the_new_primary(kind: Kind, count_up: impl AsyncFn(&Client) -> u32) {
    for host in hosts_like(kind) {
        let rig = Rig::start(host).await;
        let redis = rig.builder().read_from_replicas().timeout(LIMIT).connect().await.unwrap();
        assert_eq!(count_up(&redis).await, 1);
        rig.fail_over(0).await;
        assert_eq!(count_up(&redis).await, 2);
    }
}

async fn eval(redis: &Client) -> u32 {
    redis.eval(&INCR, TAGS[0], ()).await.unwrap()
}

#[tokio::test]
async fn a_script_finds_the_new_primary_of_a_valkey_cluster_with_replica_reads() {
    assert_finds_the_new_primary(Kind::Valkey9, eval).await;
}

#[tokio::test]
async fn a_script_finds_the_new_primary_of_a_redis_6_cluster_with_replica_reads() {
    assert_finds_the_new_primary(Kind::Redis6, eval).await;
}

#[tokio::test]
async fn a_script_finds_the_new_primary_of_a_redis_8_cluster_with_replica_reads() {
    assert_finds_the_new_primary(Kind::Redis8, eval).await;
}

/// The first transaction may fail, since the script's error comes from inside `EXEC`.
async fn eval_in_a_transaction(redis: &Client) -> u32 {
    let attempts = async {
        loop {
            match redis.transaction((cmd::eval(&INCR, TAGS[0], ()),)).await {
                Ok((count,)) => return count,
                Err(error) => println!("{error}"),
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::time::timeout(LIMIT, attempts).await.unwrap()
}

#[tokio::test]
async fn transactions_of_scripts_find_the_new_primary_of_a_valkey_cluster_with_replica_reads() {
    assert_finds_the_new_primary(Kind::Valkey9, eval_in_a_transaction).await;
}

#[tokio::test]
async fn transactions_of_scripts_find_the_new_primary_of_a_redis_8_cluster_with_replica_reads() {
    assert_finds_the_new_primary(Kind::Redis8, eval_in_a_transaction).await;
}
