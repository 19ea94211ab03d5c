use resp_client::types::Ttl;
use resp_client::{Client, ErrorKind, Outcome, Transaction, Value, blocking, cmd};

use crate::support::everywhere;

#[test]
fn the_types_of_a_pipeline_follow_its_commands() {
    everywhere(async |redis, _| {
        let replies = redis.pipeline((cmd::incr("n"), cmd::ttl("n"), cmd::get("n"))).await?;
        assert_eq!(replies, (1, Ttl::Persistent, "1".to_owned()));
        let counts = redis.pipeline((0..5000).map(|_| cmd::incr("n"))).await?;
        assert_eq!(counts, Vec::from_iter(2..5002));
        assert_eq!(redis.pipeline((0..0).map(|_| cmd::incr("n"))).await?, [0; 0]);
        Ok(())
    });
}

#[test]
fn one_error_need_not_hide_the_other_replies() {
    everywhere(async |redis, _| {
        redis.set("text", "a").await?;
        let commands = || (cmd::incr("text"), cmd::incr("n"));
        let error = redis.pipeline(commands()).await.unwrap_err();
        assert_eq!((error.command(), error.outcome()), (Some("INCR"), Outcome::Ran));
        let (first, second) = redis.pipeline(commands()).each().await?;
        assert_eq!((first.unwrap_err().outcome(), second?), (Outcome::Refused, 2));
        let (first, second) = redis.transaction(commands()).each().await?;
        assert_eq!((first.unwrap_err().code(), second?), (Some("ERR"), 3));
        Ok(())
    });
}

#[test]
fn a_transaction_that_cannot_be_queued_does_not_run() {
    everywhere(async |redis, _| {
        let error = redis.transaction((cmd::incr("n"), cmd::raw::<()>("GET"))).await.unwrap_err();
        assert_eq!((error.command(), error.outcome()), (Some("GET"), Outcome::Refused));
        assert_eq!(redis.transaction([cmd::incr("n"), cmd::incr("n")]).await?, [1, 2]);
        Ok(())
    });
}

#[test]
fn watch_loses_no_update_among_rivals() {
    everywhere(async |redis, _| {
        let mut tasks = tokio::task::JoinSet::new();
        for _ in 0..8 {
            let (redis, key) = (redis.clone(), String::from("n"));
            tasks.spawn(async move {
                let double = async |tx: Transaction| {
                    let number: Option<u32> = tx.get(&key).await?;
                    tx.exec((cmd::set(&key, number.unwrap_or(1) * 2),)).await
                };
                redis.watch(&key, double).await
            });
        }
        tasks.join_all().await.into_iter().try_for_each(|result| result.map(drop))?;
        assert_eq!(redis.get::<u32>("n").await?, 256);
        Ok(())
    });
}

#[test]
fn watch_gives_up_after_its_attempts() {
    everywhere(async |_, target| {
        let redis = Client::builder(&target.url).watch_attempts(3).connect().await?;
        let result = redis.watch("n", async |tx| {
            redis.incr("n").await?;
            tx.exec([cmd::del("n")]).await
        });
        assert_eq!(result.await.unwrap_err().kind(), ErrorKind::Conflict);
        assert_eq!(redis.get::<u32>("n").await?, 3);
        Ok(())
    });
}

#[test]
fn the_blocking_client_has_the_same_commands() {
    everywhere(async |_, target| {
        let redis = blocking::Client::connect(&target.url)?;
        assert!(redis.set("n", 1).nx().run()?);
        assert_eq!(redis.pipeline((cmd::incr("n"),)).run()?, (2,));
        redis.watch("n", |tx| {
            let number: u32 = tx.get("n").run()?;
            tx.exec((cmd::set("n", number * 2),))
        })?;
        assert_eq!(redis.raw::<u32>("GET").key("n").run()?, 4);
        redis.close();
        assert_eq!(redis.run(cmd::incr("n")).unwrap_err().kind(), ErrorKind::Closed);
        Ok(())
    });
}

#[test]
fn a_loop_can_mix_commands() {
    everywhere(async |redis, _| {
        let pairs = ["a", "b"].map(|key| (cmd::incr(key), cmd::ttl(key)));
        assert_eq!(redis.pipeline(pairs).await?, [(1, Ttl::Persistent); 2]);
        let mixed = vec![cmd::set("a", 5).xx().untyped(), cmd::incr("a").untyped()];
        assert_eq!(redis.transaction(mixed).await?, [Value::simple("OK"), Value::Integer(6)]);
        Ok(())
    });
}

#[test]
fn a_conflict_is_tried_again_whatever_error_the_closure_makes_of_it() {
    everywhere(async |redis, _| {
        let result: Result<(), Box<dyn std::error::Error>> = redis
            .try_watch("n", async |tx| {
                if !tx.exists("n").await? {
                    redis.incr("n").await?;
                }
                let counts = tx.exec([cmd::incr("n")]).await.map_err(|_| "conflict")?;
                Err(format!("{counts:?}").into())
            })
            .await;
        assert_eq!(result.unwrap_err().to_string(), "[2]");
        Ok(())
    });
}

#[test]
fn the_conflict_of_an_inner_watch_does_not_repeat_the_outer_writes() {
    everywhere(async |_, target| {
        let redis = &Client::builder(&target.url).watch_attempts(2).connect().await?;
        let doomed = async |tx: Transaction| {
            redis.incr("inner").await?;
            tx.exec([cmd::incr("inner")]).await
        };
        let outer = redis.watch("outer", async |tx| {
            tx.exec([cmd::incr("outer")]).await?;
            redis.watch("inner", doomed).await
        });
        assert_eq!(outer.await.unwrap_err().kind(), ErrorKind::Conflict);
        assert_eq!(redis.get::<i64>("outer").await?, 1);
        Ok(())
    });
}

#[test]
fn a_spawned_task_can_exec_an_iterator_whose_closure_borrows() {
    everywhere(async |redis, _| {
        let task = tokio::spawn(async move {
            let keys = &vec!["a".to_owned(), "b".to_owned()];
            #[expect(clippy::redundant_closure, reason = "the closure is what must compile")]
            let attempt =
                |tx: Transaction| async move { tx.exec(keys.iter().map(|k| cmd::incr(k))).await };
            redis.watch(keys, attempt).await
        });
        assert_eq!(task.await.unwrap()?, [1, 1]);
        Ok(())
    });
}
