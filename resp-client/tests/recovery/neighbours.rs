//! One caller's timeout or oversized reply, and the others who share its connection.

use std::time::Duration;

use real_servers::Kind;
use resp_client::{Bytes, Client, ErrorKind, Protocol, Value, cmd};

use crate::proxy::Proxy;
use crate::waiting::{PATIENCE, soon};
use crate::{HEARTBEAT, connect, watchful};

#[tokio::test]
async fn patient_writes_outlast_a_stall_in_which_the_read_ahead_of_them_times_out() {
    let Some(server) = Kind::Redis8.start() else { return };
    let redis = watchful(server.url()).timeout(PATIENCE).connect().await.unwrap();
    server.freeze();
    let (read, alone, atomic, ()) = tokio::join!(
        biased;
        redis.get::<Option<u32>>("key").timeout(HEARTBEAT),
        redis.incr("a"),
        redis.transaction([cmd::incr("b")]),
        async {
            tokio::time::sleep(HEARTBEAT * 8).await;
            server.thaw();
        },
    );
    assert_eq!(read.unwrap_err().kind(), ErrorKind::Timeout);
    assert_eq!((alone.unwrap(), atomic.unwrap()), (1, vec![1]));
    assert_eq!(redis.mget::<[u32; 2]>(["a", "b"]).await.unwrap(), [1, 1]);
}

#[tokio::test]
async fn a_reply_past_the_limit_fails_its_caller_alone_and_the_connection_stays() {
    let Some(server) = Kind::Redis8.start() else { return };
    // The larger one takes many reads to arrive.
    for (protocol, len) in [(Protocol::Resp3, 5000), (Protocol::Resp2, 4 << 20)] {
        let builder = Client::builder(server.url()).protocol(protocol).timeout(PATIENCE);
        let redis = builder.max_bulk_len(4096).connect().await.unwrap();
        redis.set("big", Bytes::from(vec![b'x'; len])).await.unwrap();
        redis.set("count", 0).await.unwrap();
        let connection = redis.client_id().await.unwrap();

        let (plain, first, nested, second, atomic, third) = tokio::join!(
            biased;
            redis.get::<Value>("big"),
            redis.incr("count"),
            redis.mget::<Value>(["count", "big", "count"]),
            redis.incr("count"),
            redis.transaction(["big", "count"].map(cmd::get::<Value>)),
            redis.incr("count"),
        );
        assert_eq!([first, second, third].map(Result::unwrap), [1, 2, 3]);
        for error in [plain.unwrap_err(), nested.unwrap_err(), atomic.unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::Protocol, "{error}");
        }
        assert_eq!(redis.client_id().await.unwrap(), connection);
    }
}

#[tokio::test]
async fn new_calls_leave_a_link_on_which_an_abandoned_reply_trickles_in() {
    let Some(server) = Kind::Redis8.start() else { return };
    let proxy = Proxy::start(server.addr());
    let redis = watchful(proxy.url()).connect().await.unwrap();
    // It would take minutes to arrive.
    connect(server.url()).await.set("big", Bytes::from(vec![7; 4 << 20])).await.unwrap();
    proxy.trickle();
    let abandoned = redis.get::<Bytes>("big").timeout(HEARTBEAT).await;
    assert_eq!(abandoned.unwrap_err().kind(), ErrorKind::Timeout);

    let succeeds = async || redis.exists("big").timeout(Duration::from_secs(1)).await.is_ok();
    soon("a call succeeds", succeeds).await;
}

#[tokio::test]
async fn a_caller_keeps_the_link_on_which_its_reply_trickles_in_behind_an_abandoned_one() {
    let Some(server) = Kind::Redis8.start() else { return };
    let proxy = Proxy::start(server.addr());
    let redis = watchful(proxy.url()).timeout(PATIENCE).connect().await.unwrap();
    // It takes about ten heartbeats to arrive.
    connect(server.url()).await.set("big", Bytes::from(vec![7; 30_000])).await.unwrap();
    proxy.trickle();
    let (abandoned, count) =
        tokio::join!(biased; redis.get::<Bytes>("big").timeout(HEARTBEAT), redis.incr("count"));
    assert_eq!((abandoned.unwrap_err().kind(), count.unwrap()), (ErrorKind::Timeout, 1));
}
