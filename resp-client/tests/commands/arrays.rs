use std::collections::BTreeMap;

use resp_client::types::{ArrayOp, TextTest};
use resp_client::{Client, Result, Value};

use crate::support::everywhere;

fn with_arrays(body: impl AsyncFn(Client) -> Result<()>) {
    everywhere(async |redis, target| if target.since(8, 8) { body(redis).await } else { Ok(()) });
}

#[test]
fn values_lie_at_any_index() {
    with_arrays(async |redis| {
        const TOP: u64 = u64::MAX - 1;
        assert_eq!(redis.arset("a", 2, ["x", "y"]).await?, 2);
        assert_eq!(redis.armset("a", [(3, "z"), (TOP, "top")]).await?, 1);
        assert_eq!(redis.arget::<Option<String>>("a", 0).await?, None);
        assert_eq!(redis.armget::<Vec<String>>("a", [TOP, 3]).await?, ["top", "z"]);
        assert_eq!(
            redis.argetrange::<Vec<Option<char>>>("a", 1..4).await?,
            [None, Some('x'), Some('z')]
        );
        assert_eq!((redis.arlen("a").await?, redis.arcount("a").await?), (u64::MAX, 3));

        let highest: Vec<(u64, String)> = redis.arscan("a", ..).rev().limit(2).await?;
        assert_eq!(highest, [(TOP, "top".into()), (3, "z".into())]);
        let info: BTreeMap<String, Value> = redis.arinfo("a").full().await?;
        assert_eq!((&info["count"], &info["slices"]), (&Value::Integer(3), &Value::Integer(2)));

        assert_eq!(redis.ardel("a", [2, 9]).await?, 1);
        assert_eq!(redis.ardelrange("a", [4..]).await?, 1);
        assert_eq!(redis.arscan::<Vec<(u64, char)>>("a", ..).await?, [(3, 'z')]);
        Ok(())
    });
}

#[test]
fn an_empty_range_covers_nothing() {
    with_arrays(async |redis| {
        redis.arset("a", 0, [1, 2, 3, 4]).await?;
        for (start, end) in [(0, 0), (2, 2), (3, 1)] {
            assert!(redis.argetrange::<Vec<u32>>("a", start..end).await?.is_empty());
            assert!(
                redis.arscan::<Vec<(u64, u32)>>("a", start..end).rev().limit(1).await?.is_empty()
            );
            let any = redis.argrep("a", start..end, &[TextTest::Glob("*")]);
            assert!(any.with_values::<u32>().await?.is_empty());
            assert_eq!(redis.arop::<i64>("a", start..end, ArrayOp::Sum).await?, None);
            assert_eq!(redis.arop_used("a", start..end).await?, 0);
            assert_eq!(redis.ardelrange("a", std::iter::once(start..end)).await?, 0);
        }
        Ok(())
    });
}

#[test]
fn the_cursor_moves_on_and_goes_round_a_ring() {
    with_arrays(async |redis| {
        assert!(!redis.arseek("log", 5).await?);
        assert_eq!(redis.arinsert("log", ["a", "b"]).await?, 1);
        assert_eq!(redis.arnext("log").await?, Some(2));
        assert!(redis.arseek("log", u64::MAX).await?);
        assert_eq!(redis.arnext("log").await?, None);

        assert_eq!(redis.arring("ring", 3, [1, 2, 3, 4]).await?, 0);
        assert_eq!(redis.arlastitems::<Vec<u32>>("ring", 9).await?, [2, 3, 4]);
        assert_eq!(redis.arlastitems::<Vec<u32>>("ring", 2).rev().await?, [4, 3]);
        Ok(())
    });
}

#[test]
fn a_range_is_summed_up_and_searched() {
    with_arrays(async |redis| {
        redis.arset("a", 0, ["6", "Error 1", "3.5", "error 22", "6"]).await?;
        for (operation, result) in [
            (ArrayOp::Sum, 15.5),
            (ArrayOp::Min, 3.5),
            (ArrayOp::Max, 6.0),
            (ArrayOp::And, 2.0),
            (ArrayOp::Or, 7.0),
            (ArrayOp::Xor, 3.0),
        ] {
            assert_eq!(redis.arop("a", .., operation).await?, Some(result), "{operation:?}");
        }
        assert_eq!(redis.arop::<f64>("a", 1..=1, ArrayOp::Sum).await?, None);
        assert_eq!(
            (redis.arop_used("a", 1..).await?, redis.arop_matching("a", .., 6).await?),
            (4, 2)
        );

        let tests = [TextTest::Contains("error"), TextTest::Regex("[0-9]{2}$")];
        assert_eq!(redis.argrep("a", .., &tests).ignore_case().rev().await?, [3, 1]);
        assert_eq!(redis.argrep("a", .., &tests).ignore_case().pass_all().await?, [3]);
        let first = redis.argrep("a", .., &[TextTest::Equals("6")]).limit(1);
        assert_eq!(first.with_values::<u32>().await?, [(0, 6)]);
        Ok(())
    });
}
