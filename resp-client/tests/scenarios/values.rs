//! Values, and the memory that they take.

use std::collections::BTreeMap;

use resp_client::types::Ttl;
use resp_client::{Bytes, Client, ErrorKind, Protocol, Result, cmd};
use resp_server_mini::Server;

use crate::{start, start_with};

/// A client whose every allocation is on this thread.
fn on_this_thread() -> (tokio::runtime::Runtime, Server, Client) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (server, redis) = runtime.block_on(start());
    (runtime, server, redis)
}

#[test]
fn s16_buffers_shrink_back_after_a_large_reply() {
    const LARGE: usize = 100 << 20;
    let (runtime, _server, redis) = on_this_thread();
    let memory = allocation_counter::measure(|| {
        runtime.block_on(async {
            redis.set("large", vec![0; LARGE]).await.unwrap();
            assert_eq!(redis.get::<Bytes>("large").await.unwrap().len(), LARGE);
            redis.pipeline((0..20_000).map(|_| cmd::exists("large"))).await.unwrap();
            assert_eq!(redis.incr("small").await.unwrap(), 1);
        });
    });
    assert!(memory.bytes_current < 512 << 10, "{} bytes are still held", memory.bytes_current);
}

#[test]
fn a_get_allocates_nothing_but_its_result() {
    let (runtime, _server, redis) = on_this_thread();
    runtime.block_on(redis.set("key", 7).into_future()).unwrap();
    let count = |gets: &dyn Fn()| {
        gets();
        allocation_counter::measure(gets).count_total
    };
    let numbers = count(&|| runtime.block_on(get_often::<u32>(&redis)));
    let strings = count(&|| runtime.block_on(get_often::<String>(&redis)));
    // The timer is set anew every few seconds.
    assert!(numbers <= 2 && strings <= 1002, "{numbers} and {strings} for 1,000 GETs");
}

async fn get_often<T: resp_client::FromReply>(redis: &Client) {
    for _ in 0..1000 {
        redis.get::<T>("key").await.unwrap();
    }
}

#[tokio::test]
async fn many_callers_are_sent_in_groups_so_that_the_server_need_not_wait() -> Result<()> {
    let (_server, redis) = start().await;
    let call_often = |redis: Client| async move {
        for _ in 0..21 {
            redis.incr("n").await.unwrap();
        }
    };
    let tasks = tokio::task::JoinSet::from_iter((0..240).map(|_| call_often(redis.clone())));
    tasks.join_all().await;
    let stats = redis.stats();
    assert_eq!((redis.get::<u64>("n").await?, stats.commands), (240 * 21, 240 * 21));
    assert!(stats.batches >= 3 * 20, "{stats:?}");
    Ok(())
}

#[tokio::test]
async fn s17_both_protocols_give_the_same_value() -> Result<()> {
    type Streams = Vec<(String, Vec<(String, BTreeMap<String, u8>)>)>;
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        let (_server, redis) = start_with(|it| it.protocol(protocol)).await;
        for write in ["ZADD z 1.5 a inf b", "HSET h f 1", "XADD s 1-1 f 1"] {
            redis.raw::<()>(write).await?;
        }
        let scores: Vec<(char, f64)> = redis.raw("ZRANGE z 0 -1 WITHSCORES").await?;
        assert_eq!(scores, [('a', 1.5), ('b', f64::INFINITY)]);
        let fields = BTreeMap::from([("f".to_owned(), 1)]);
        assert_eq!(redis.hgetall::<BTreeMap<String, u8>>("h").await?, fields);
        let streams: Streams = redis.raw("XREAD STREAMS s 0").await?;
        assert_eq!(streams, [("s".into(), vec![("1-1".into(), fields)])]);
    }
    Ok(())
}

#[tokio::test]
async fn s18_special_numbers_have_names_and_none_wraps() -> Result<()> {
    let (_server, redis) = start().await;
    assert_eq!(redis.ttl("n").await?, Ttl::Missing);
    redis.set("n", 256).await?;
    assert_eq!(redis.ttl("n").await?, Ttl::Persistent);
    assert_eq!(redis.get::<u8>("n").await.unwrap_err().kind(), ErrorKind::Mismatch);
    let error = redis.raw::<u64>("TTL").key("n").await.unwrap_err();
    assert_eq!(error.to_string(), "TTL: expected u64, got an integer that is out of range");
    Ok(())
}

#[tokio::test]
async fn s19_a_scan_yields_the_error_for_one_key_and_goes_on() -> Result<()> {
    let (_server, redis) = start().await;
    redis.pipeline((0..100).map(|number| cmd::set(number, ""))).await?;
    redis.set(b"\xff", "").await?;
    let (mut scan, mut keys, mut errors) = (redis.scan::<String>(), 0, Vec::new());
    while let Some(key) = scan.next().await {
        match key {
            Ok(_) => keys += 1,
            Err(error) => errors.push(error.kind()),
        }
    }
    assert_eq!((keys, errors), (100, vec![ErrorKind::Mismatch]));
    Ok(())
}

#[tokio::test]
async fn s20_a_password_may_hold_anything_and_is_never_printed() -> Result<()> {
    let server = Server::builder().config("requirepass", "se#cr/e@t").start().unwrap();
    let url = |password| format!("redis://:{password}@{}/1", server.addr());
    for password in ["se%23cr%2Fe%40t", "se#cr/e@t"] {
        let builder = Client::builder(url(password));
        let redis = builder.clone().connect().await?;
        redis.incr("n").await?;
        let shown = format!("{builder:?} {redis:?}");
        // Also not as a list of bytes.
        assert!(!shown.contains("se#") && !shown.contains("se%") && !shown.contains("115, 101"));
    }
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        let error = Client::builder(url("hunter2")).protocol(protocol).connect().await.unwrap_err();
        assert_eq!(error.code(), Some("WRONGPASS"));
        assert!(!format!("{error} {error:?}").contains("hunter2"));
        let error = Client::builder(url("")).protocol(protocol).connect().await.unwrap_err();
        assert_eq!(error.code(), Some("NOAUTH"));
    }
    Ok(())
}
