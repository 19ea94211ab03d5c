//! Structs and maps in the fields of hashes and streams.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use resp_client::types::{StreamEntry, StreamPosition};
use resp_client::{Client, FromReply, Result, Value, cmd};
use serde::{Deserialize, Serialize};

use crate::support::everywhere;

#[derive(Debug, PartialEq, Deserialize)]
struct Contact {
    name: Option<String>,
    email: Option<String>,
    #[serde(default)]
    visits: u32,
}

fn map<V: Clone>(pairs: &[(&str, V)]) -> BTreeMap<String, V> {
    pairs.iter().map(|(name, value)| (name.to_string(), value.clone())).collect()
}

#[test]
fn values_come_under_the_names_that_were_asked_for() {
    everywhere(async |redis, target| {
        let ada = || Contact { name: Some("Ada".into()), email: Some("a@b".into()), visits: 0 };
        let (pairs, names) = ([("name", "Ada"), ("email", "a@b")], ["email", "name", "visits"]);
        redis.hset("h", pairs).await?;
        redis.mset(pairs).await?;

        assert_eq!(redis.hmget::<Contact>("h", ["email", "name"]).await?, ada());
        assert_eq!(redis.hmget::<Option<Contact>>("h", names).await?, Some(ada()));
        assert_eq!(redis.mget::<Contact>(names).await?, ada());
        assert_eq!(redis.raw::<Contact>("HMGET h").arg(names).await?, ada());
        let batch = || (cmd::hmget("h", names), cmd::mget(names));
        assert_eq!(redis.pipeline(batch()).await?, (ada(), ada()));
        assert_eq!(redis.transaction(batch()).await?, (ada(), ada()));

        // A missing value is `None` where the type allows that, and is left out otherwise.
        let present = map(&pairs.map(|(name, value)| (name, value.to_owned())));
        assert_eq!(redis.hmget::<BTreeMap<_, _>>("h", names).await?, present);
        assert_eq!(redis.hmget::<Vec<(_, _)>>("h", names).await?, Vec::from_iter(present));
        let all: BTreeMap<String, Option<String>> = redis.hmget("h", ["name", "visits"]).await?;
        assert_eq!(all, map(&[("name", Some("Ada".into())), ("visits", None)]));
        assert_eq!(redis.mget::<BTreeMap<String, u8>>(&names[..0]).await?, map(&[]));

        // An error may name a field, but never a key.
        let error = redis.hmget::<BTreeMap<String, u8>>("h", "name").await.unwrap_err();
        assert_eq!(error.to_string(), "HMGET: expected u8, got a string of 3 bytes (at name)");
        let error = redis.mget::<BTreeMap<String, u8>>("name").await.unwrap_err();
        assert_eq!(error.to_string(), "MGET: expected u8, got a string of 3 bytes");

        // Tuples and lists still go by position.
        let (email, name): (String, String) = redis.hmget("h", &names[..2]).await?;
        assert_eq!([email, name], ["a@b", "Ada"]);
        let list = Value::Array(vec![Value::bulk("Ada")]);
        assert_eq!(redis.hmget::<Value>("h", "name").await?, list);

        if target.has_field_expiry() {
            assert_eq!(redis.hgetex::<Contact>("h", names).persist().await?, ada());
            assert_eq!(redis.hgetdel::<Contact>("h", names).await?, ada());
        }
        Ok(())
    });
}

/// Writes the value to a hash and to a stream, and reads it back in each way that there is.
async fn round_trip<T>(redis: &Client, value: T) -> Result<()>
where
    T: Serialize + FromReply + PartialEq + Debug + Send,
{
    redis.del(["hash", "stream"]).await?;
    redis.hset("hash", &value).await?;
    assert_eq!(redis.hgetall::<T>("hash").await?, value);
    assert_eq!(redis.raw::<T>("HGETALL hash").await?, value);
    let names: Vec<String> = redis.hkeys("hash").await?;
    assert_eq!(redis.hmget::<T>("hash", names).await?, value);

    redis.xadd("stream", &value).await?;
    assert_eq!(redis.xrange::<T>("stream", ..).await?[0].fields, value);
    assert_eq!(redis.raw::<Vec<StreamEntry<T>>>("XRANGE stream - +").await?[0].fields, value);
    let streams = redis.xread::<(), T>([("stream", StreamPosition::Start)]).await?;
    assert_eq!(streams[0].1[0].fields, value);
    let mut follower = redis.follow::<T>("stream", StreamPosition::Start);
    assert_eq!(follower.next().await.unwrap()?.fields, value);
    Ok(())
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Event {
    Opened,
    Paid { zip: String, cents: u64, change: i8, rate: f32, gift: bool, blob: Vec<u8> },
}

#[test]
fn a_tagged_enum_reads_back() {
    everywhere(async |redis, _| {
        round_trip(&redis, Event::Opened).await?;
        let (zip, blob) = ("1234".to_owned(), vec![b'1', 255]);
        let paid = Event::Paid { zip, cents: u64::MAX, change: -1, rate: 0.1, gift: true, blob };
        round_trip(&redis, paid).await
    });
}

#[test]
fn each_of_many_tagged_entries_reads_back() {
    everywhere(async |redis, _| {
        let paid = |cents: u64| {
            let zip = cents.to_string();
            Event::Paid { zip, cents, change: 0, rate: 1.0, gift: false, blob: Vec::new() }
        };
        redis.pipeline((0..300).map(|cents| cmd::xadd("s", paid(cents)))).await?;
        let entries = redis.xrange::<Event>("s", ..).await?;
        assert!(entries.into_iter().map(|entry| entry.fields).eq((0..300).map(paid)));
        Ok(())
    });
}

#[test]
fn flattened_and_untagged_fields_read_back() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Outer<T> {
        id: String,
        #[serde(flatten)]
        rest: T,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Inner {
        age: u32,
        code: String,
        height: Option<f64>,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Shape {
        Circle { radius: u32 },
        Named { name: String },
    }
    everywhere(async |redis, _| {
        let rest = Inner { age: 36, code: "007".into(), height: Some(2.0) };
        round_trip(&redis, Outer { id: "1".into(), rest }).await?;
        let rest = BTreeMap::from_iter((0..300_u32).map(|count| (format!("n{count}"), count)));
        round_trip(&redis, Outer { id: "1".into(), rest }).await?;
        round_trip(&redis, Shape::Circle { radius: 2 }).await?;
        round_trip(&redis, Shape::Named { name: "2".into() }).await
    });
}

#[test]
fn an_empty_list_in_a_field_reads_back_and_other_lists_are_refused() {
    #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Post {
        tags: Vec<String>,
        likes: BTreeSet<u64>,
        image: Vec<u8>,
    }
    everywhere(async |redis, _| {
        round_trip(&redis, Post::default()).await?;
        assert!(redis.hset("h", Post { tags: vec!["a".into()], ..Post::default() }).await.is_err());
        assert!(redis.hset("h", [("f", vec![Some(1_u8)])]).await.is_err());
        Ok(())
    });
}
