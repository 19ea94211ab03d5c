//! A cluster at rest.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::TryStreamExt;
use resp_client::{Client, Error, ErrorKind, Outcome, Protocol, Script, cmd};

use crate::failover::{next, statistic};
use crate::hosts::hosts;
use crate::rig::{Rig, TAGS};
use crate::waiting::until;

fn keys(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("key:{number}")).collect()
}

#[track_caller]
fn assert_refused_unsent(error: &Error) {
    assert_eq!((error.kind(), error.outcome()), (ErrorKind::InvalidCommand, Outcome::NotSent));
    assert!(error.to_string().contains("different slots"), "{error}");
}

#[tokio::test]
async fn every_key_goes_straight_to_its_node() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        // Nodes then name no host, which stands for the one that was asked.
        for (protocol, hosts) in [(Protocol::Resp3, "ip"), (Protocol::Resp2, "unknown-endpoint")] {
            rig.configure("cluster-preferred-endpoint-type", hosts).await;
            let redis = rig.builder().protocol(protocol).connect().await.unwrap();
            let moved = rig.refusals("MOVED").await;
            let mut random = fastrand::Rng::with_seed(7);
            for number in 0..500 {
                let key: Vec<u8> =
                    (0..number % 9).map(|_| b"{}{}ab\r\xff"[random.usize(..8)]).collect();
                redis.set(&key, number).await.unwrap();
                assert_eq!(redis.get::<usize>(&key).await.unwrap(), number);
            }
            assert_eq!(rig.refusals("MOVED").await, moved);

            // So does a key that is not marked as one, in a command that the client knows.
            for tag in TAGS {
                redis.raw::<()>("SET").arg((tag, hosts)).await.unwrap();
                assert_eq!(redis.get::<String>(tag).await.unwrap(), hosts);
            }
            assert_eq!(rig.refusals("MOVED").await, moved);
            redis.close().await;
            assert_eq!(redis.incr("late").await.unwrap_err().kind(), ErrorKind::Closed);
        }
    }
}

#[tokio::test]
async fn pipelines_and_commands_of_many_keys_are_split_and_put_back_in_order() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let (redis, keys) = (rig.connect().await, keys(300));
        redis.mset(Vec::from_iter(keys.iter().zip(0..))).await.unwrap();
        let values: Vec<Option<i64>> = redis.mget((&keys, "absent", "key:7")).await.unwrap();
        assert_eq!(values, Vec::from_iter((0..300).map(Some).chain([None, Some(7)])));

        let counts = redis.pipeline(keys.iter().chain(&keys).map(cmd::incr)).await.unwrap();
        assert_eq!(counts, Vec::from_iter((1..=300).chain(2..=301)));
        assert_eq!(redis.exists_count((&keys, "absent", "key:7")).await.unwrap(), 301);

        let [a, b, c] = TAGS;
        let batch = (
            cmd::mset([(a, "x"), (b, "1"), (c, "2")]),
            cmd::incr(a),
            cmd::incr(b),
            cmd::mget::<(u32, String, u32)>((c, a, b)),
            cmd::wait(1, Duration::from_secs(30)),
            cmd::del(TAGS),
        );
        let (set, text, number, values, copies, deleted) =
            redis.pipeline(batch).each().await.unwrap();
        assert_eq!((set.unwrap(), text.unwrap_err().code()), ((), Some("ERR")));
        assert_eq!((number.unwrap(), values.unwrap()), (2, (2, "x".into(), 2)));
        assert_eq!((copies.unwrap(), deleted.unwrap()), (1, 3));
        assert_eq!(redis.unlink(&keys).await.unwrap(), 300);
        assert_eq!(rig.refusals("MOVED").await, 0);

        rig.tell(1, "CONFIG SET", ("maxmemory", 1)).await;
        let partly = redis.mset([(a, 1), (b, 1)]).await.unwrap_err();
        assert_eq!((partly.code(), partly.outcome()), (Some("OOM"), Outcome::Ran));
    }
}

#[tokio::test]
async fn what_must_be_atomic_is_refused_across_slots_before_it_is_sent() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let (redis, [a, b, _]) = (rig.connect().await, TAGS);
        let script = Script::new("return #KEYS");
        assert_refused_unsent(&redis.transaction([a, b].map(cmd::incr)).await.unwrap_err());
        assert_refused_unsent(&redis.eval::<u32>(&script, (a, b), ()).await.unwrap_err());
        assert_refused_unsent(&redis.msetnx([(a, 1), (b, 1)]).await.unwrap_err());
        assert_refused_unsent(
            &redis.pipeline((cmd::incr(a), cmd::rename(a, b))).await.unwrap_err(),
        );
        assert_refused_unsent(&redis.ssubscribe((a, b)).await.unwrap_err());
        assert_refused_unsent(&redis.watch((a, b), async |_| Ok(())).await.unwrap_err());
        let strays = redis.watch(a, async |tx| tx.exec([cmd::incr(b)]).await);
        assert_refused_unsent(&strays.await.unwrap_err());
        assert_eq!(rig.refusals("CROSSSLOT").await + rig.total("cmdstat_incr:calls=").await, 0);

        let together = ["{user:7}:cart", "{user:7}:visits"];
        assert_eq!(redis.transaction(together.map(cmd::incr)).await.unwrap(), [1, 1]);
        assert_eq!(redis.eval::<u32>(&script, together, ()).await.unwrap(), 2);
        let watched = redis.watch(together, async |tx| tx.exec(together.map(cmd::incr)).await);
        assert_eq!(watched.await.unwrap(), [2, 2]);
    }
}

#[tokio::test]
async fn commands_about_all_keys_or_scripts_reach_every_primary() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let (redis, keys) = (rig.connect().await, keys(500));
        assert_eq!(redis.randomkey::<Option<String>>().await.unwrap(), None);
        redis.set("key:0", 0).await.unwrap();
        assert_eq!(redis.randomkey::<String>().await.unwrap(), "key:0");

        redis.pipeline(keys.iter().map(cmd::incr)).await.unwrap();
        let all = BTreeSet::from_iter(keys);
        assert_eq!(redis.raw::<usize>("DBSIZE").await.unwrap(), all.len());
        assert_eq!(redis.keys::<BTreeSet<String>>("*").await.unwrap(), all);
        assert_eq!(
            redis.scan().batch_size(20).try_collect::<BTreeSet<String>>().await.unwrap(),
            all
        );

        let script = Script::new("return KEYS[1]");
        let calls = TAGS.map(|tag| cmd::eval::<String>(&script, tag, ()));
        assert_eq!(redis.pipeline(calls).await.unwrap(), TAGS);
        redis.script_flush().await.unwrap();
        let sha = redis.script_load(&script).await.unwrap();
        for tag in TAGS {
            assert_eq!(redis.evalsha::<String>(&sha, tag, ()).await.unwrap(), tag);
        }
        let exists = || redis.script_exists(&sha);
        assert_eq!(exists().await.unwrap(), [true]);
        rig.tell(1, "SCRIPT FLUSH", "SYNC").await;
        assert_eq!(exists().await.unwrap(), [false]);

        redis.raw::<()>("FLUSHALL").await.unwrap();
        assert_eq!(redis.raw::<usize>("DBSIZE").await.unwrap(), 0);
        let setting = redis.raw::<()>("CONFIG SET").arg(("maxmemory", 1)).await.unwrap_err();
        assert_eq!(setting.kind(), ErrorKind::InvalidCommand);
    }
}

#[tokio::test]
async fn reads_go_to_replicas_if_asked_and_back_to_the_primary_when_one_dies() {
    for host in hosts() {
        let mut rig = Rig::start(host).await;
        let redis = rig.builder().read_from_replicas().connect().await.unwrap();
        let gets = async |node: &Client| statistic(node, "cmdstat_get:calls=").await;
        for (shard, tag) in TAGS.into_iter().enumerate() {
            redis.set(tag, shard).await.unwrap();
            until("the replica is read", async || {
                redis.get::<Option<usize>>(tag).await.unwrap() == Some(shard)
                    && gets(&rig.nodes[shard + 3]).await > 0
            })
            .await;
            let before = gets(&rig.nodes[shard]).await;
            redis.pipeline([tag; 10].map(cmd::get::<usize>)).await.unwrap();
            let (_, own) = redis.pipeline((cmd::set(tag, 9), cmd::get::<u32>(tag))).await.unwrap();
            assert_eq!((own, gets(&rig.nodes[shard]).await), (9, before + 1));
        }
        rig.servers[3].kill();
        rig.servers[4].freeze();
        assert_eq!(redis.mget::<[u32; 2]>(&TAGS[..2]).await.unwrap(), [9, 9]);
    }
}

#[tokio::test]
async fn messages_cross_the_cluster_and_shard_channels_stay_on_their_nodes() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = rig.connect().await;
        let mut news = redis.subscribe(TAGS).await.unwrap();
        for (shard, tag) in TAGS.into_iter().enumerate() {
            rig.nodes[shard].publish(tag, "to all").await.unwrap();
            assert_eq!(next(&mut news).await, "to all");

            let mut local = redis.ssubscribe(tag).await.unwrap();
            assert_refused_unsent(&local.add("elsewhere").await.unwrap_err());
            local.add(format!("{tag}:more")).await.unwrap();
            assert_eq!(redis.spublish(format!("{tag}:more"), shard).await.unwrap(), 1);
            assert_eq!(next(&mut local).await, shard.to_string());
        }
        assert_eq!(rig.refusals("MOVED").await, 0);
        redis.close().await;
        assert!(news.next().await.is_none());
    }
}

#[tokio::test]
async fn the_blocking_client_routes_too_and_a_dropped_client_leaves_no_connection() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let builder = rig.builder().name("passing").read_from_replicas().cache(1 << 20);
        let counts = std::thread::scope(|scope| {
            let count = || builder.clone().connect_blocking()?.pipeline(TAGS.map(cmd::incr)).run();
            scope.spawn(count).join().unwrap()
        });
        assert_eq!(counts.unwrap(), [1; 3]);

        let redis = builder.connect().await.unwrap();
        assert_eq!(redis.del(TAGS).await.unwrap(), 3);
        drop(redis);
        for node in &rig.nodes {
            let clients = async || node.raw::<String>("CLIENT LIST").await.unwrap();
            until("it has gone", async || !clients().await.contains("name=passing")).await;
        }
    }
}

#[tokio::test]
async fn discovery_passes_over_bad_seeds_and_says_why_it_fails() {
    for host in hosts() {
        let [plain, mut dead, frozen] = [(); 3].map(|()| host.start());
        let node = host.start_cluster_node();
        dead.kill();
        frozen.freeze();
        for (seeds, cause) in [
            (format!("{}", dead.addr()), "cannot connect"),
            (format!("{},{}", dead.addr(), plain.addr()), "cluster support disabled"),
            (format!("{}", node.addr()), "no node that serves a slot"),
        ] {
            let error = Client::connect(format!("redis+cluster://{seeds}")).await.unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }

        let url = format!("redis+cluster://{},{},{}", dead.addr(), frozen.addr(), node.addr());
        let lazy = Client::builder(url)
            .timeout(crate::waiting::PATIENCE)
            .connect_timeout(Duration::from_secs(2));
        let lazy = lazy.connect_lazily().unwrap();
        let early = lazy.incr("visits").timeout(Duration::from_millis(50)).await.unwrap_err();
        assert_eq!((early.kind(), early.outcome()), (ErrorKind::Timeout, Outcome::NotSent));
        let assign = async { node.query(["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]) };
        assert_eq!(tokio::join!(lazy.incr("visits"), assign).0.unwrap(), 1);
    }
}
