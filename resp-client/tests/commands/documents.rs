use resp_client::types::FloatKind;
use resp_client::{Client, ErrorKind, Outcome, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::everywhere;

fn with_documents(body: impl AsyncFn(Client) -> Result<()>) {
    everywhere(async |redis, target| if target.has_modules() { body(redis).await } else { Ok(()) });
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Order {
    buyer: String,
    items: Vec<(String, u32)>,
}

#[test]
fn any_type_is_written_and_read_back_without_the_list_around_it() {
    with_documents(async |redis| {
        let order =
            Order { buyer: "Ada".into(), items: vec![("tea".into(), 2), ("jam".into(), 1)] };
        redis.json_set("o", "$", &order).await?;
        assert_eq!(redis.json_get::<Order>("o", "$").await?, order);
        assert_eq!(redis.json_get::<Vec<(String, u32)>>("o", "$.items").await?, order.items);
        assert_eq!(redis.json_get::<String>("o", "$.items[*][0]").all().await?, ["tea", "jam"]);
        for (key, path) in [("o", "$.note"), ("missing", "$")] {
            assert_eq!(redis.json_get::<Option<String>>(key, path).await?, None);
            assert!(redis.json_get::<String>(key, path).all().await?.is_empty());
            let error = redis.json_get::<Vec<String>>(key, path).await.unwrap_err();
            assert!(error.to_string().contains("no match"), "{error}");
        }
        let several = redis.json_get::<String>("o", "$.items[*][0]").await.unwrap_err();
        assert!(several.to_string().contains("2 matches"), "{several}");
        Ok(())
    });
}

#[test]
fn a_write_that_finds_no_place_is_an_error_and_a_legacy_path_is_not_sent() {
    with_documents(async |redis| {
        redis.json_set("d", "$", json!({"text": "a"})).await?;
        assert_eq!(
            redis.json_set("d", "$.no.where", 1).await.unwrap_err().kind(),
            ErrorKind::Mismatch
        );
        assert!(redis.json_merge("d", "$.no.where", 1).await.is_err());
        for path in ["$.text", "$.nothing"] {
            assert!(redis.json_arrappend("d", path, [1]).await.is_err());
            assert!(redis.json_numincrby::<i64>("d", path, 1).await.is_err());
            assert!(redis.json_toggle("d", path).await.is_err());
        }
        assert_eq!(redis.json_del("d", ".text").await.unwrap_err().outcome(), Outcome::NotSent);
        assert!(!redis.json_set("d", "$.text", 1).nx().await?);
        assert!(!redis.json_set("d", "$.other", 1).xx().await?);
        assert_eq!(redis.json_get::<Value>("d", "$").await?, json!({"text": "a"}));
        Ok(())
    });
}

#[test]
fn parts_change_in_place() {
    with_documents(async |redis| {
        redis.json_set("d", "$", json!({"n": 2, "on": false, "s": "a", "list": ["x"]})).await?;
        assert_eq!(redis.json_numincrby::<i64>("d", "$.n", 1).await?, 3);
        assert_eq!(redis.json_numpowby::<i64>("d", "$.n", 2).await?, 9);
        assert_eq!(
            redis.json_nummultby::<f64>("d", "$['n','s']", 0.5).all().await?,
            [Some(4.5), None]
        );
        assert!(redis.json_toggle("d", "$.on").await?);
        assert_eq!(redis.json_strappend("d", "$.s", "\"é").await?, 4);

        assert_eq!(redis.json_arrappend("d", "$.list", ["y", "z"]).await?, 3);
        assert_eq!(redis.json_arrinsert("d", "$.list", 0, ["w", "y"]).await?, 5);
        assert_eq!(redis.json_arrindex("d", "$.list", "y").from(2).await?, Some(3));
        assert_eq!(redis.json_arrindex("d", "$.list", "q").await?, None);
        assert_eq!(redis.json_arrtrim("d", "$.list", 1, -2).await?, 3);
        assert_eq!(redis.json_arrpop::<String>("d", "$.list").at(1).await?, "x");
        assert_eq!(redis.json_arrpop::<char>("d", "$['list','n']").all().await?, [Some('y'), None]);

        redis.json_merge("d", "$", json!({"on": null, "more": {"a": 1}})).await?;
        assert_eq!(
            (redis.json_clear("d", "$.list").await?, redis.json_del("d", "$.n").await?),
            (1, 1)
        );
        assert_eq!(redis.json_arrpop::<Option<char>>("d", "$.list").await?, None);
        let expected = json!({"s": "a\"é", "list": [], "more": {"a": 1}});
        assert_eq!(redis.json_get::<Value>("d", "$").await?, expected);
        Ok(())
    });
}

#[test]
fn parts_are_measured() {
    with_documents(async |redis| {
        redis.json_set("d", "$", json!({"a": [1, 2], "b": "text"})).await?;
        assert_eq!(redis.json_arrlen("d", "$.*").all().await?, [Some(2), None]);
        assert_eq!(
            (redis.json_strlen("d", "$.b").await?, redis.json_strlen("d", "$.c").await?),
            (Some(4), None)
        );
        assert_eq!(redis.json_objlen("d", "$").await?, Some(2));
        assert_eq!(redis.json_objkeys("d", "$").await?.unwrap(), ["a", "b"]);
        assert_eq!(redis.json_type("d", "$.*").await?, ["array", "string"]);
        assert!(
            redis.json_type("d", "$.c").await?.is_empty()
                && redis.json_type("no", "$").await?.is_empty()
        );
        assert!(redis.json_memory("d", "$").await? > redis.json_memory("d", "$.a").await?);

        redis.json_set("f", "$", [0.123_456_7, 2.0]).floats_as(FloatKind::F16).await?;
        assert_eq!(redis.json_get::<Vec<f64>>("f", "$").await?, [0.1235, 2.0]);
        Ok(())
    });
}

#[test]
fn several_documents_are_written_and_read_at_once() {
    with_documents(async |redis| {
        redis.json_mset([("a", "$", json!({"n": 1})), ("b", "$", json!({}))]).await?;
        assert_eq!(redis.json_mget(["a", "b", "missing"], "$.n").await?, [Some(1), None, None]);
        assert!(redis.json_mget::<u32>([""; 0], "$").await?.is_empty());
        redis.json_mset([("", "", 0); 0]).await
    });
}

#[tokio::test]
async fn documents_are_gathered_from_a_cluster_and_a_cached_one_follows_its_writes() -> Result<()> {
    let cluster = resp_server_mini::Cluster::builder().primaries(3).start().unwrap();
    let writer = Client::connect(cluster.url()).await?;
    let keys = Vec::from_iter((0..9).map(|number| format!("doc:{number}")));
    for (number, key) in keys.iter().enumerate() {
        writer.json_set(key, "$", json!({"n": number})).await?;
    }
    assert_eq!(writer.json_mget(&keys, "$.n").await?, Vec::from_iter((0..9).map(Some)));

    let reader = Client::builder(cluster.url()).cache(1 << 20).connect().await?;
    for _ in 0..2 {
        assert_eq!(reader.json_get::<u32>("doc:1", "$.n").await?, 1);
    }
    assert_eq!(reader.stats().cache_hits, 1);
    writer.json_numincrby::<u32>("doc:1", "$.n", 1).await?;
    let is_new = async || reader.json_get::<u32>("doc:1", "$.n").await.unwrap() == 2;
    crate::waiting::soon("the cache hears of it", is_new).await;
    Ok(())
}
