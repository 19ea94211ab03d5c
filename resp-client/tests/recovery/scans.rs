//! Scans whose server is replaced under them. A cursor means nothing to another process, since
//! each one seeds its hash function anew.

use std::collections::BTreeSet;

use futures_util::{Stream, StreamExt, TryStreamExt};
use real_servers::{Kind, RealServer};
use resp_client::{Result, cmd};

use crate::connect;
use crate::waiting::promptly;

const COUNT: usize = 1000;

/// Too long for the compact encodings, which a scan returns in one piece.
fn names() -> Vec<String> {
    (0..COUNT).map(|number| format!("{number:0>80}")).collect()
}

async fn assert_complete_despite_a_restart(
    server: &mut RealServer,
    mut scan: impl Stream<Item = Result<String>> + Unpin,
) {
    let mut found: BTreeSet<_> = scan.by_ref().take(COUNT / 2).try_collect().await.unwrap();
    assert_eq!(server.query(["SAVE"]), "OK");
    server.restart();
    found.extend(promptly("the scan ends", scan.try_collect::<Vec<_>>()).await.unwrap());
    assert_eq!(found.len(), COUNT);
}

#[tokio::test]
async fn a_scan_of_keys_misses_none_when_the_server_restarts() {
    let Some(mut server) = Kind::Redis8.start() else { return };
    let redis = connect(server.url()).await;
    redis.pipeline(names().iter().map(cmd::incr)).await.unwrap();
    assert_complete_despite_a_restart(&mut server, redis.scan().batch_size(20)).await;
}

#[tokio::test]
async fn a_scan_of_a_hash_or_a_set_misses_nothing_when_the_server_restarts() {
    let Some(mut server) = Kind::Redis8.start() else { return };
    let redis = connect(server.url()).await;
    for name in names() {
        let writes = (
            cmd::hset("hash", (&name, 1)),
            cmd::sadd("set", &name),
            cmd::zincrby("zset", &name, 1.0),
        );
        redis.pipeline(writes).await.unwrap();
    }
    let fields = redis.hscan::<String, u32>("hash").batch_size(20).map_ok(|(name, _)| name);
    assert_complete_despite_a_restart(&mut server, fields).await;
    assert_complete_despite_a_restart(&mut server, redis.sscan("set").batch_size(20)).await;
    let members = redis.zscan("zset").batch_size(20).map_ok(|(name, _)| name);
    assert_complete_despite_a_restart(&mut server, members).await;
}
