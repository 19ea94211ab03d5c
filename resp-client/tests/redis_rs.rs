//! Code that is written for redis-rs, on our connections.
#![allow(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

#[path = "support/clusters.rs"]
mod clusters;
#[allow(dead_code, reason = "it uses a part")]
#[path = "support/mod.rs"]
mod support;
#[path = "support/waiting.rs"]
mod waiting;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use apalis_core::backend::TaskSink;
use apalis_core::error::BoxDynError;
use apalis_core::worker::builder::WorkerBuilder;
use apalis_core::worker::context::WorkerContext;
use apalis_redis::{Config, RedisStorage};
use redis::aio::ConnectionLike;
use redis::{AsyncCommands, ErrorKind, RedisResult, Script, ServerErrorKind, Value, pipe};
use resp_client::{Client, Protocol};
use resp_server_mini::{Fault, Server};

use self::clusters::{alone_and_in_clusters, in_clusters};
use self::support::everywhere;
use self::waiting::promptly;

#[test]
fn commands_scripts_and_pipelines_run_as_they_are() {
    async fn program(mut con: impl ConnectionLike + Send + Sync) -> RedisResult<()> {
        let () = con.mset(&[("a", 1), ("b", 2), ("c", 3)]).await?;
        assert_eq!(con.mget::<_, Vec<u32>>(&["c", "a"]).await?, [3, 1]);
        let () = con.hset_multiple("h", &[("x", 1.5), ("y", 2.0)]).await?;
        assert_eq!(con.hgetall::<_, BTreeMap<String, f64>>("h").await?["x"], 1.5);
        let () = con.zadd("z", "ada", 7).await?;
        assert_eq!(
            con.zrange_withscores::<_, Vec<(String, u32)>>("z", 0, -1).await?,
            [("ada".into(), 7)]
        );
        assert_eq!(con.blpop::<_, Option<(String, u32)>>("empty", 0.01).await?, None);

        let () = redis::cmd("SCRIPT").arg("FLUSH").query_async(&mut con).await?;
        let add = Script::new("return redis.call('INCRBY', KEYS[1], ARGV[1])");
        for (key, sum) in [("a", 11), ("b", 12), ("c", 13)] {
            assert_eq!(add.key(key).arg(10).invoke_async::<u32>(&mut con).await?, sum);
        }
        let sums: (u32, u32) =
            pipe().incr("a", 1).set("d", 0).ignore().incr("b", 1).query_async(&mut con).await?;
        assert_eq!(sums, (12, 13));
        let (sum,): (u32,) =
            pipe().atomic().set("{t}1", 1).ignore().incr("{t}2", 5).query_async(&mut con).await?;
        assert_eq!(sum, 5);

        let () = con.mset(&Vec::from_iter((0..50).map(|n| (format!("many:{n}"), n)))).await?;
        let (mut keys, mut found) = (con.scan_match::<_, String>("many:*").await?, BTreeSet::new());
        while let Some(key) = keys.next_item().await {
            found.insert(key?);
        }
        assert_eq!(found.len(), 50);
        Ok(())
    }
    alone_and_in_clusters(async |redis| {
        program(redis.redis_rs()).await.unwrap();
        redis.flushall().await?;
        program(redis).await.unwrap();
        Ok(())
    });
}

#[test]
fn replies_and_errors_are_those_of_its_own_connection() {
    async fn outcomes(con: &mut impl ConnectionLike) -> Vec<String> {
        let mut outcomes = Vec::new();
        let mut note = |result: RedisResult<Value>| {
            outcomes.push(format!(
                "{:?}",
                result.map_err(|it| (it.kind(), it.code().map(String::from)))
            ));
        };
        let lines = ["FLUSHALL", "SET k v", "GET k", "GET none", "INCR k", "LPUSH k x", "NOSUCH"];
        let more =
            ["ZADD z 1.5 a", "ZRANGE z 0 -1 WITHSCORES", "XADD s 1-1 f v", "XREAD STREAMS s 0"];
        for line in lines.into_iter().chain(more).chain(["EVALSHA 00 0", "SMEMBERS none"]) {
            note(redis::Cmd::new().arg(Vec::from_iter(line.split(' '))).query_async(con).await);
        }
        note(pipe().get("k").incr("k", 1).query_async(con).await);
        note(pipe().ignore_errors().get("k").incr("k", 1).query_async(con).await);
        note(pipe().atomic().get("k").incr("k", 1).query_async(con).await);
        note(pipe().atomic().get("k").cmd("NOSUCH").query_async(con).await);
        note(pipe().atomic().get("k").get("none").query_async(con).await);
        outcomes
    }
    everywhere(async |redis, target| {
        let protocol = if target.protocol == Protocol::Resp3 { "resp3" } else { "resp2" };
        let theirs = redis::Client::open(format!("{}?protocol={protocol}", target.url)).unwrap();
        let patient = redis::AsyncConnectionConfig::new()
            .set_response_timeout(None)
            .set_connection_timeout(None);
        let mut theirs =
            theirs.get_multiplexed_async_connection_with_config(&patient).await.unwrap();
        assert_eq!(outcomes(&mut redis.redis_rs()).await, outcomes(&mut theirs).await);
        Ok(())
    });
}

#[test]
fn keys_in_different_slots_have_its_error_kind() {
    in_clusters(async |redis| {
        let error = pipe().atomic().get("a").get("b").exec_async(&mut redis.redis_rs()).await;
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Server(ServerErrorKind::CrossSlot));
        Ok(())
    });
}

#[tokio::test]
async fn a_lost_connection_and_a_timeout_are_io_errors_and_no_write_is_repeated() {
    let server = Server::start().unwrap();
    let builder = Client::builder(format!("{}/3", server.url())).timeout(Duration::from_secs(2));
    let mut con = builder.connect().await.unwrap().redis_rs();
    assert_eq!(con.get_db(), 3);
    server.inject(Fault::close_before_reply().command("INCRBY").times(1));
    assert!(con.incr::<_, _, u32>("n", 1).await.unwrap_err().is_connection_dropped());
    assert_eq!(con.get::<_, u32>("n").await.unwrap(), 1);

    let watch = redis::cmd("WATCH").arg("n").exec_async(&mut con).await.unwrap_err();
    assert!(watch.kind() == ErrorKind::Client && watch.to_string().contains("Client::watch"));
    server.inject(Fault::silence());
    assert!(con.get::<_, u32>("n").await.unwrap_err().is_timeout());
}

#[test]
fn apalis_works_off_its_jobs() {
    alone_and_in_clusters(async |redis| {
        let mut storage = RedisStorage::new(redis).with_config(Config::default().queue("{mails}"));
        for job in 0..5_u32 {
            storage.push(job).await.unwrap();
        }
        let done = Arc::new(Mutex::new(BTreeSet::new()));
        let seen = done.clone();
        let handle = move |job: u32, worker: WorkerContext| {
            let mut seen = seen.lock().unwrap();
            seen.insert(job);
            let stopped = if seen.len() == 5 { worker.stop() } else { Ok(()) };
            async { stopped.map_err(BoxDynError::from) }
        };
        let worker = WorkerBuilder::new("worker").backend(storage).build(handle);
        promptly("the worker stops", worker.run()).await.unwrap();
        assert!(done.lock().unwrap().iter().copied().eq(0..5));
        Ok(())
    });
}
