use resp_client::{ErrorKind, Outcome, cmd};

use crate::support::everywhere;

#[test]
fn indexes_counts_and_amounts_take_any_integer_type() {
    everywhere(async |redis, _| {
        let items = ["a", "b", "c"];
        let len = redis.rpush("list", items).await?;
        assert_eq!(redis.lrange::<Vec<String>>("list", 1..items.len()).await?, ["b", "c"]);
        assert_eq!(redis.lrange::<Vec<String>>("list", ..usize::MAX).await?, items);
        assert_eq!(redis.lindex::<String>("list", len - 1).await?, "c");
        assert_eq!(redis.lpop_many::<Vec<String>>("list", items.len()).await?, items);
        assert_eq!(redis.incrby("n", len).await?, 3);
        assert_eq!(redis.decrby("n", 200_u8).await?, -197);
        redis.zadd("board", [("a", 1), ("b", 2)]).await?;
        assert_eq!(redis.zcount("board", 2..).await?, 1);
        Ok(())
    });
}

#[test]
fn a_negative_count_is_not_sent() {
    everywhere(async |redis, _| {
        let distinct = redis.srandmember_many::<Vec<String>>("set", -1).await;
        let repeating = redis.srandmember_repeating::<Vec<String>>("set", -1).await;
        for error in [distinct.unwrap_err(), repeating.unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::InvalidCommand);
            assert_eq!(error.outcome(), Outcome::NotSent);
        }
        Ok(())
    });
}

#[test]
fn an_empty_list_does_nothing() {
    everywhere(async |redis, _| {
        let (none, no_pairs): (&[&str], [(&str, u32); 0]) = (&[], []);
        assert_eq!(redis.del(none).await?, 0);
        assert_eq!(redis.mget::<Vec<String>>(none).await?, none);
        redis.mset(no_pairs).await?;
        assert_eq!(redis.hset("k", no_pairs).await?, 0);
        assert_eq!(redis.zadd("k", no_pairs).nx().count_changed().await?, 0);
        assert_eq!(redis.transaction((cmd::sadd("k", none), cmd::incr("k"))).await?, (0, 1));
        assert_eq!(redis.hset("k", 7).await.unwrap_err().kind(), ErrorKind::InvalidCommand);
        Ok(())
    });
}

#[cfg(feature = "uuid")]
#[test]
fn a_uuid_is_text_that_reads_back() {
    everywhere(async |redis, _| {
        let id = uuid::Uuid::from_u128(0xab);
        redis.set(id, id).await?;
        assert_eq!(redis.get::<uuid::Uuid>("00000000-0000-0000-0000-0000000000ab").await?, id);
        Ok(())
    });
}

#[cfg(feature = "uuid")]
#[test]
fn a_uuid_is_also_read_from_its_sixteen_bytes() {
    use uuid::Uuid;

    everywhere(async |redis, _| {
        // The bytes of the last two are valid UTF-8.
        for id in [Uuid::from_u128(0xab), Uuid::nil(), Uuid::from_bytes(*b"0123456789abcdef")] {
            redis.set("id", id.as_bytes()).await?;
            assert_eq!(redis.get::<Uuid>("id").await?, id);
            assert_eq!(redis.mget::<Vec<Option<Uuid>>>(["id", "none"]).await?, [Some(id), None]);
        }
        assert_eq!(redis.get::<String>("id").await?, "0123456789abcdef");
        Ok(())
    });
}
