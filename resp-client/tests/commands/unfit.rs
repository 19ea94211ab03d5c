//! A reply that does not fit its type is not lost with the error.

use resp_client::types::StreamPosition;
use resp_client::{Error, Outcome, Script, Value, cmd};
use serde::Deserialize;

use crate::support::everywhere;

const JOBS: [&str; 3] = ["1", "secret", "3"];

#[track_caller]
fn reply_of<'a, T: Deserialize<'a>>(error: &'a Error) -> T {
    assert_eq!(error.outcome(), Outcome::Ran);
    assert!(!format!("{error} {error:?} {error:#?}").contains("secret"));
    T::deserialize(error.reply().unwrap()).unwrap()
}

#[test]
fn what_was_popped_comes_with_the_error() {
    everywhere(async |redis, _| {
        redis.rpush("jobs", [JOBS; 3]).await?;
        let pop = || cmd::lpop_many::<Vec<u32>>("jobs", 3);
        let (in_batch,) = redis.pipeline((pop(),)).each().await?;
        let raw = redis.raw("LPOP jobs 3").await;
        for result in [redis.run(pop()).await, in_batch, raw] {
            assert_eq!(reply_of::<Vec<&str>>(&result.unwrap_err()), JOBS);
        }
        assert!(redis.raw::<()>("LPOP").await.unwrap_err().reply().is_none());
        Ok(())
    });
}

#[test]
fn a_batch_that_fails_as_a_whole_gives_every_reply() {
    everywhere(async |redis, _| {
        redis.rpush("jobs", [JOBS; 2]).await?;
        let batch =
            || (cmd::lpop::<u32>("jobs"), cmd::incr("jobs"), cmd::lpop_many::<()>("jobs", 2));
        for result in [redis.pipeline(batch()).await, redis.transaction(batch()).await] {
            let error = result.unwrap_err();
            let (first, refusal, rest): (u32, Value, Vec<&str>) = reply_of(&error);
            assert_eq!((error.code(), first, &rest[..]), (Some("WRONGTYPE"), 1, &JOBS[1..]));
            assert!(matches!(refusal, Value::Error(_)));
        }
        Ok(())
    });
}

#[test]
fn an_error_within_a_reply_does_not_say_that_the_command_was_refused() {
    everywhere(async |redis, _| {
        let script = Script::new("return {redis.call('INCR', KEYS[1]), redis.error_reply('NO x')}");
        let error = redis.eval::<Vec<u32>>(&script, "n", ()).await.unwrap_err();
        assert_eq!((error.code(), reply_of::<(u32, Value)>(&error).0), (Some("NO"), 1));
        Ok(())
    });
}

#[test]
fn a_stream_entry_that_does_not_fit_comes_with_its_id_and_fields() {
    type Numbers = Vec<(String, u32)>;
    everywhere(async |redis, _| {
        let ids = redis.pipeline(JOBS.map(|job| cmd::xadd("s", ("job", job)))).await?;
        redis.xgroup_create("s", "all at once", StreamPosition::Start).await?;
        let whole = redis.xreadgroup::<(), Numbers>("s", "all at once", "c").await.unwrap_err();
        assert_eq!(reply_of::<Vec<((), Vec<()>)>>(&whole)[0].1.len(), 3);

        let mut consumer =
            redis.consume::<Numbers>("s", "g", "c").create_group(StreamPosition::Start);
        assert_eq!(consumer.next().await.unwrap()?.id, ids[0]);
        let single = consumer.next().await.unwrap().unwrap_err();
        assert_eq!(reply_of::<((), [&str; 2])>(&single).1, ["job", "secret"]);
        assert_eq!(consumer.next().await.unwrap()?.id, ids[2]);

        for error in [whole, single, redis.xrange::<Numbers>("s", ..).await.unwrap_err()] {
            let entry = error.stream_entry().unwrap();
            assert_eq!((entry.id, entry.fields), (ids[1], vec![("job".into(), "secret".into())]));
        }
        assert!(redis.get::<u32>("missing").await.unwrap_err().stream_entry().is_none());
        Ok(())
    });
}
