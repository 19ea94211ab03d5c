use std::collections::HashMap;
use std::time::Duration;

use resp_client::{Bytes, Client, ErrorKind, Outcome, Protocol, Value};
use serde::{Deserialize, Serialize};

use crate::support::everywhere;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Plan {
    Free,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct User {
    name: String,
    age: u8,
    score: f32,
    admin: bool,
    plan: Plan,
    avatar: Vec<u8>,
    email: Option<String>,
}

#[test]
fn a_struct_goes_to_a_hash_and_back() {
    everywhere(async |redis, _| {
        let (name, avatar, plan) = ("Ada".into(), vec![0, 255], Plan::Free);
        let user = User { name, age: 36, score: 0.1, admin: true, plan, avatar, email: None };
        assert_eq!(redis.hset("u", &user).await?, 6);
        assert_eq!(redis.hgetall::<Option<User>>("u").await?, Some(user));
        assert_eq!(redis.hgetall::<Option<User>>("missing").await?, None);
        assert_eq!(redis.hgetall::<HashMap<String, u8>>("missing").await?, HashMap::new());

        redis.hset("u", ("age", "old")).await?;
        let error = redis.hgetall::<User>("u").await.unwrap_err();
        assert_eq!(error.to_string(), "HGETALL: expected u8, got a string of 3 bytes (at age)");
        assert_eq!((error.kind(), error.outcome()), (ErrorKind::Mismatch, Outcome::Ran));

        let error = redis.hset("u", [("nested", [1, 2, 3])]).await.unwrap_err();
        assert_eq!((error.kind(), error.outcome()), (ErrorKind::InvalidCommand, Outcome::NotSent));
        Ok(())
    });
}

#[cfg(feature = "json")]
#[test]
fn json_is_an_argument_a_field_and_a_reply() {
    use resp_client::Json;
    everywhere(async |redis, _| {
        redis.set("j", Json(["secret"])).await?;
        assert_eq!(redis.get::<Json<Vec<String>>>("j").await?.0, ["secret"]);
        let error = redis.get::<Json<Vec<u32>>>("j").await.unwrap_err();
        assert_eq!(error.to_string(), "GET: unfit JSON: expected u32 at line 1 column 9");
        redis.hset("h", ("f", Json([1, 2]))).await?;
        let fields: Vec<(String, Json<[u8; 2]>)> = redis.hgetall("h").await?;
        assert_eq!(fields, [("f".into(), Json([1, 2]))]);
        Ok(())
    });
}

#[cfg(feature = "json")]
#[test]
fn a_float_in_json_reads_back_to_the_last_bit() {
    use resp_client::Json;
    let mut random = fastrand::Rng::with_seed(1);
    let floats = Vec::from_iter((0..1_000).map(|_| random.f64() * 1e3));
    everywhere(async |redis, _| {
        redis.set("j", Json(&floats)).await?;
        let Json(read): Json<Vec<f64>> = redis.get("j").await?;
        assert_eq!(floats.iter().zip(read).filter(|(written, read)| *written != read).count(), 0);
        Ok(())
    });
}

#[cfg(feature = "json")]
#[test]
fn a_float_that_json_cannot_hold_is_refused_wherever_it_is() {
    use std::collections::BTreeMap;

    use resp_client::Json;
    use serde::Serialize;

    #[derive(Serialize)]
    struct Newtype(f32);
    #[derive(Serialize)]
    struct Pair(u8, f64);
    #[derive(Serialize)]
    struct Record {
        mean: Option<f64>,
    }
    #[derive(Serialize)]
    enum Place {
        Newtype(Newtype),
        Pair(Pair),
        Record(Record),
        List(Vec<f64>),
        Map(BTreeMap<u8, (f64,)>),
        Tuple(u8, f64),
        Struct { mean: f64 },
    }
    let places = |float: f64| {
        [
            Place::Newtype(Newtype(float as f32)),
            Place::Pair(Pair(1, float)),
            Place::Record(Record { mean: Some(float) }),
            Place::List(vec![1.0, float]),
            Place::Map([(1, (float,))].into()),
            Place::Tuple(1, float),
            Place::Struct { mean: float },
        ]
    };
    everywhere(async |redis, _| {
        for place in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY].into_iter().flat_map(places) {
            let as_argument = redis.set("j", Json(&place)).await.unwrap_err();
            let as_field = redis.hset("h", ("f", Json(&place))).await.unwrap_err();
            for error in [as_argument, as_field] {
                assert_eq!(error.outcome(), Outcome::NotSent);
                assert!(error.to_string().contains("JSON has no NaN or infinity"), "{error}");
            }
        }
        let finite = (places(0.5), i128::MIN, u128::MAX, None::<u8>, (), 'c', "text");
        redis.set("j", Json(&finite)).await?;
        assert_eq!(redis.get::<String>("j").await?, serde_json::to_string(&finite).unwrap());
        Ok(())
    });
}

#[test]
fn bytes_of_any_length_come_back_unchanged() {
    everywhere(async |redis, _| {
        for len in (0..130).chain([5_000, 40_000, 1_000_000]) {
            let value: Vec<u8> = (0..len).map(|n| (n % 251) as u8).collect();
            redis.set(b"\r\n\xff", &value).await?;
            assert_eq!(redis.get::<Bytes>(b"\r\n\xff").await?, value);
            assert_eq!(redis.get::<Option<Vec<u8>>>(b"\r\n\xff").await?, Some(value));
        }
        Ok(())
    });
}

#[test]
fn a_server_error_has_its_code() {
    everywhere(async |redis, _| {
        redis.rpush("list", 1).await?;
        let error = redis.get::<Value>("list").await.unwrap_err();
        assert_eq!((error.code(), error.command()), (Some("WRONGTYPE"), Some("GET")));
        assert_eq!(error.outcome(), Outcome::Refused);
        Ok(())
    });
}

#[test]
fn the_protocol_asked_for_is_spoken() {
    everywhere(async |redis, target| {
        let is_map = matches!(redis.hgetall("missing").await?, Value::Map(_));
        assert_eq!(is_map, target.protocol == Protocol::Resp3);
        Ok(())
    });
}

#[test]
fn a_blocking_pop_waits_on_a_connection_of_its_own() {
    everywhere(async |redis, target| {
        if target.is_real() {
            assert_eq!(redis.blpop::<String, u32>("jobs", Duration::ZERO).await?, None);
        }
        let other = Client::connect(&target.url).await?;
        let (job, _) = tokio::try_join!(redis.blpop("jobs", Duration::from_secs(60)), async {
            redis.incr("not held up").await?;
            other.rpush("jobs", 7).await
        })?;
        assert_eq!(job, Some(("jobs".to_owned(), 7)));
        Ok(())
    });
}

#[test]
fn raw_commands_cannot_change_the_shared_connection() {
    everywhere(async |redis, _| {
        for words in ["select 1", "MULTI", "subscribe a", "CLIENT reply OFF", "HELLO 2", "QUIT", ""]
        {
            let error = redis.raw::<Value>(words).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidCommand, "{words}");
        }
        let pop = redis.raw::<(String, u32)>("blpop").key("jobs").arg(0);
        assert_eq!(tokio::try_join!(pop, redis.rpush("jobs", 7))?.0.1, 7);
        Ok(())
    });
}

#[tokio::test(start_paused = true)]
async fn a_paused_clock_neither_moves_nor_ends_a_command() {
    let server = resp_server_mini::Server::start().unwrap();
    let start = tokio::time::Instant::now();
    let redis = Client::connect(server.url()).await.unwrap();
    assert_eq!(redis.blpop::<(), ()>("k", Duration::from_millis(20)).await.unwrap(), None);
    assert_eq!(start.elapsed(), Duration::ZERO);
    let (count, ()) = tokio::join!(redis.incr("n"), tokio::time::sleep(Duration::from_secs(3600)));
    assert_eq!(count.unwrap(), 1);
}
