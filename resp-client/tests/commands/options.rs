//! Options that are given only sometimes, and commands that gain their first one.

use std::time::Duration;

use resp_client::types::{Trim, Ttl};
use resp_client::{Cmd, Command, Value, blocking, cmd};

use crate::support::everywhere;

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn an_option_of_none_is_left_out() {
    everywhere(async |redis, _| {
        redis.set("k", 1).ttl(Some(MINUTE)).await?;
        assert!(redis.ttl("k").await?.remaining().is_some());
        redis.set("k", 1).ttl(None).await?;
        assert_eq!(redis.ttl("k").await?, Ttl::Persistent);

        for trim in [None, None, Some(Trim::max_len(2))] {
            redis.xadd("s", ("f", 1)).trim(trim).await?;
        }
        for (count, expected) in [(None, 2), (Some(1_usize), 1)] {
            assert_eq!(redis.xrange::<()>("s", ..).count(count).await?.len(), expected);
        }
        Ok(())
    });
}

#[test]
fn any_option_can_depend_on_a_condition() {
    everywhere(async |redis, _| {
        redis.mset([("a", 1), ("b", 2)]).await?;
        for wanted in [false, true] {
            assert_eq!(redis.copy("a", "b").when(wanted, |copy| copy.replace()).await?, wanted);
            // These two change the reply's type.
            assert_eq!(redis.set("a", 1).when(wanted, |set| set.nx()).ttl(MINUTE).await?, !wanted);
            let add = cmd::xadd(wanted, ("f", 1)).when(wanted, |add| add.if_exists());
            assert_eq!(redis.run(add).await?.is_none(), wanted);

            let set = redis.raw::<Option<()>>("SET a 1").when(wanted, |set| set.arg("NX"));
            assert_eq!(set.await?.is_none(), wanted);
        }
        redis.rpush("list", [3, 1, 2]).await?;
        for (page, expected) in [(None, &[1, 2, 3][..]), (Some(1), &[2])] {
            let sort = redis.sort("list").when_some(page, |sort, page| sort.limit(page, 1));
            let sorted: Vec<u32> = sort.await?;
            assert_eq!(sorted, expected);
        }
        Ok(())
    });
}

/// `incr` as a later release might declare it.
mod later {
    use resp_client::Arg;
    use resp_client::declare::Key;

    resp_client::commands! {
        pub(super) trait Later;

        write fn incr(key: impl Arg) -> i64 { "INCR", Key(key) } => Incr {
            one Bound {
                fn _saturate() { "SATURATE" }
            }
        }
    }

    pub(super) fn on(redis: &resp_client::Client) -> Incr<i64, &resp_client::Client> {
        Later::incr(redis, "n")
    }

    pub(super) fn on_blocking(
        redis: &super::blocking::Client,
    ) -> Incr<i64, &super::blocking::Client> {
        Later::incr(redis, "n")
    }
}

/// All that a program can do with a command that has no options.
macro_rules! program {
    ($incr:path, $on:expr, $on_blocking:expr) => {
        everywhere(async |redis, target| {
            let stored: Cmd<i64> = $incr("n").timeout(MINUTE).idempotent().into_cmd();
            assert_eq!(redis.run(stored).await?, 1);
            assert_eq!(redis.pipeline(["n", "n"].map($incr)).await?, [2, 3]);
            let once = $incr("n").when(true, |incr| incr.idempotent());
            assert!(format!("{once:?}").starts_with("INCR"));
            assert_eq!(redis.transaction([once.clone(), once]).await?, [4, 5]);
            assert_eq!($on(&redis).untyped().await?, Value::Integer(6));
            assert_eq!($on(&redis).await?, 7);
            assert_eq!($on_blocking(&blocking::Client::connect(&target.url)?).run()?, 8);
            Ok(())
        })
    };
}

#[test]
fn a_program_works_unchanged_when_a_command_gains_its_first_option() {
    program!(cmd::incr, |redis| resp_client::Client::incr(redis, "n"), |redis| {
        blocking::Client::incr(redis, "n")
    });
    program!(later::incr, later::on, later::on_blocking);
}
