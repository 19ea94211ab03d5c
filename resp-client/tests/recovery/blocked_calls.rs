//! Blocking calls that their caller gives up.

use real_servers::{Kind, RealServer};
use resp_client::cmd;
use resp_client::types::{End, StreamPosition, Wait};

use crate::{connect, each_server, until_blocked};

/// Drops `call` once the server has blocked it. The test's runtime has one thread, so nothing else
/// runs on it between the drop and the caller's next `await`.
async fn drop_when_blocked(server: &RealServer, call: impl IntoFuture) {
    let observer = connect(server.url()).await;
    tokio::select! {
        _ = call.into_future() => panic!("the call did not block"),
        () = until_blocked(&observer, 1) => {}
    }
}

#[tokio::test]
async fn a_dropped_pop_takes_nothing_that_is_pushed_before_its_task_yields() {
    for server in each_server() {
        let redis = connect(server.url()).await;
        drop_when_blocked(&server, redis.blpop::<String, String>("jobs", Wait::FOREVER)).await;
        server.query(["RPUSH", "jobs", "job"]);
        assert_eq!(server.query(["LLEN", "jobs"]), "1");
    }
}

#[tokio::test]
async fn a_dropped_pipeline_moves_nothing_that_is_pushed_before_its_task_yields() {
    let Some(server) = Kind::Redis8.start() else { return };
    let redis = connect(server.url()).await;
    let take = cmd::blmove::<String>("jobs", "taken", End::Left, End::Right, Wait::FOREVER);
    drop_when_blocked(&server, redis.pipeline((cmd::incr("polls"), take))).await;
    server.query(["RPUSH", "jobs", "job"]);
    assert_eq!(server.query(["LLEN", "jobs"]), "1");
}

#[tokio::test]
async fn a_dropped_consumer_is_given_nothing_that_is_added_before_its_task_yields() {
    let Some(server) = Kind::Redis8.start() else { return };
    let redis = connect(server.url()).await;
    let mut jobs = redis.consume::<()>("jobs", "workers", "me").create_group(StreamPosition::Start);
    drop_when_blocked(&server, async move { jobs.next().await }).await;
    server.query(["XADD", "jobs", "*", "n", "1"]);
    assert_eq!(server.query(["XPENDING", "jobs", "workers"]), "0");
}
