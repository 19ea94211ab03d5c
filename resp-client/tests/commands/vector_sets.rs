use std::collections::BTreeMap;

use resp_client::types::VectorMatch;
use resp_client::{Bytes, Client, Json, Outcome, Result, Value};

use crate::support::everywhere;

/// On a set of north, east and south, of which the first two have a year.
fn with_compass(body: impl AsyncFn(Client) -> Result<()>) {
    everywhere(async |redis, target| {
        if !target.since(8, 4) {
            return Ok(());
        }
        for (name, vector, year) in
            [("n", [0.0, 2.0], Some(1990)), ("e", [1.0, 0.0], Some(2020)), ("s", [0.0, -1.0], None)]
        {
            let add = redis.vadd("v", name, &vector).full_precision().m(8).ef(100);
            assert!(
                add.when_some(year, |add, year| add.attributes(format!(r#"{{"year":{year}}}"#)))
                    .await?
            );
        }
        body(redis).await
    });
}

#[test]
fn a_search_gives_the_nearest_first() {
    with_compass(async |redis| {
        let search = || redis.vsim::<Vec<String>>("v", &[0.0, 1.0]);
        assert_eq!(search().ef(50).no_thread().await?, ["n", "e", "s"]);
        assert_eq!(
            search().count(2).exact().with_scores().await?,
            [("n".into(), 1.0), ("e".into(), 0.5)]
        );
        assert_eq!(search().epsilon(0.1).await?, ["n"]);
        assert_eq!(search().filter(".year > 2000").filter_ef(100).await?, ["e"]);
        assert_eq!(redis.vsim_around::<Vec<String>>("v", "s").await?, ["s", "e", "n"]);

        let found = search().with_details::<_, Option<Json<BTreeMap<String, u32>>>>().await?;
        assert_eq!(found[1].attributes.as_ref().map(|it| it.0["year"]), Some(2020));
        assert_eq!(found[2], VectorMatch::new("s".into(), 0.0, None));
        assert!(
            redis.vsim::<Vec<String>>("missing", &[1.0]).with_details::<_, ()>().await?.is_empty()
        );
        Ok(())
    });
}

#[test]
fn members_are_read_changed_and_removed() {
    with_compass(async |redis| {
        assert_eq!((redis.vcard("v").await?, redis.vdim("v").await?), (3, 2));
        assert_eq!(
            (redis.vemb("v", "n").await?, redis.vemb("v", "w").await?),
            (Some(vec![0.0, 2.0]), None)
        );
        let (kind, bytes, length): (String, Bytes, f32) = redis.vemb("v", "n").stored().await?;
        assert_eq!((kind.as_str(), bytes.len(), length), ("f32", 8, 2.0));
        assert_eq!(redis.vinfo::<BTreeMap<String, Value>>("v").await?["hnsw-m"], Value::Integer(8));
        assert_eq!(redis.vrange::<Vec<String>>("v", "f"..).count(1).await?, ["n"]);

        let layers = redis.vlinks::<String>("v", "n").with_scores().await?.unwrap();
        assert!(layers.concat().contains(&("e".into(), 0.5)), "{layers:?}");
        assert_eq!(redis.vlinks::<String>("v", "w").await?, None);
        assert!("nes".contains(redis.vrandmember::<char>("v").await?));
        assert_eq!(redis.vrandmember_many::<Vec<char>>("v", 5).await?.len(), 3);
        assert_eq!(redis.vrandmember_repeating::<Vec<char>>("v", 5).await?.len(), 5);

        assert!(redis.vsetattr("v", "s", "{}").await?);
        assert_eq!(redis.vgetattr::<String>("v", "s").await?, "{}");
        assert!(redis.vrem("v", "s").await? && !redis.vismember("v", "s").await?);
        Ok(())
    });
}

#[test]
fn a_set_can_keep_less_and_a_vector_that_is_not_finite_is_not_sent() {
    with_compass(async |redis| {
        redis.vadd("bits", "a", &[3.0, -0.5]).binary().cas().await?;
        assert_eq!(redis.vemb("bits", "a").await?, Some(vec![1.0, -1.0]));
        redis.vadd_reduced("small", "a", &[1.0, 2.0, 3.0, 4.0], 2).full_precision().await?;
        assert_eq!(redis.vemb("small", "a").await?, Some(vec![5.0, -1.0]));
        let error = redis.vadd("v", "bad", &[f32::NAN, 1.0]).await.unwrap_err();
        assert_eq!(error.outcome(), Outcome::NotSent);
        Ok(())
    });
}
