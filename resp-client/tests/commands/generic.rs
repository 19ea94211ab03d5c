//! Code that works on any handle, mixed pipelines, integer scores, and what fakes need.

use std::collections::BTreeMap;
use std::time::Duration;

use resp_client::types::{StreamEntry, StreamId, StreamPosition};
use resp_client::{Commands, Each, ErrorKind, Result, Value, cmd};

use crate::support::everywhere;

#[test]
fn one_function_serves_every_async_handle() {
    async fn next_number(redis: &impl Commands) -> Result<i64> {
        Ok(redis.get::<Option<i64>>("n").await?.unwrap_or(0)
            + redis.raw::<i64>("ECHO").arg(1).await?)
    }
    everywhere(async |redis, _| {
        redis
            .watch("n", async |tx| {
                let next = next_number(&tx).await?;
                tx.exec((cmd::set("n", next),)).await
            })
            .await?;
        assert_eq!(
            (next_number(&redis).await?, next_number(&redis.nodes().await?[0]).await?),
            (2, 2)
        );
        Ok(())
    });
}

#[test]
fn a_tuple_may_have_an_iterator_in_it() {
    everywhere(async |redis, _| {
        let pushes = Each((0..3).map(|n| cmd::rpush("list", n)));
        let replies = redis.transaction((cmd::del("list"), pushes, cmd::llen("list"))).await?;
        assert_eq!(replies, (0, vec![1, 2, 3], 3));
        let (counts, length) =
            redis.pipeline((Each(["n", "list"].map(cmd::incr)), cmd::llen("list"))).each().await?;
        assert!(counts[0].is_ok() && counts[1].is_err() && length? == 3);
        Ok(())
    });
}

#[test]
fn an_integer_score_is_kept_exactly_or_refused() {
    everywhere(async |redis, _| {
        let (millis, largest) = (1_767_225_600_123_u64, 1_i64 << 53);
        redis.zadd("z", [("due", millis)]).await?;
        redis.zincrby("z", "far", -largest).await?;
        assert_eq!(redis.zscore("z", "far").read_as::<i64>().await?, -largest);
        let due = redis.zrange_by_score::<Vec<String>>("z", 0..=u64::MAX).with_scores();
        assert_eq!(due.read_as::<Vec<(String, u64)>>().await?, [("due".into(), millis)]);
        let rounded = redis.zadd("z", [("odd", largest + 1)]).await.unwrap_err();
        assert_eq!(rounded.kind(), ErrorKind::InvalidCommand);
        Ok(())
    });
}

#[test]
fn a_value_is_parsed_as_its_reply_would_have_been() {
    #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    #[serde(tag = "type")]
    enum Event {
        Paid { cents: u32 },
    }
    everywhere(async |redis, _| {
        redis.hset("event", Event::Paid { cents: 9 }).await?;
        let value: Value = redis.hgetall("event").await?;
        assert_eq!(value.parse::<Event>()?, Event::Paid { cents: 9 });
        assert!(value.parse::<u32>().is_err());

        let id = StreamId::new(1, 1);
        redis.xadd_with_id("s", id, ("f", 1)).await?;
        let entries = redis.xrange::<BTreeMap<String, u32>>("s", ..).await?;
        assert_eq!(entries, [StreamEntry::new(id, [("f".into(), 1)].into())]);
        Ok(())
    });
}

#[test]
fn a_consumer_tells_how_often_an_entry_was_delivered_before() {
    everywhere(async |redis, _| {
        redis.xadd("s", ("f", 1)).await?;
        let mut counts = Vec::new();
        for name in ["first", "first", "heir"] {
            let consumer = redis.consume::<()>("s", "g", name).create_group(StreamPosition::Start);
            counts.push(consumer.claim(Duration::ZERO).next().await.unwrap()?.deliveries);
        }
        assert_eq!(counts, [Some(0), Some(1), Some(2)]);
        let unfit = redis.consume::<u32>("s", "g", "heir").next().await.unwrap().unwrap_err();
        assert_eq!(unfit.stream_entry().unwrap().deliveries, Some(3));
        Ok(())
    });
}
