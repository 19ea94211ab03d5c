//! Replies that some real servers send, though Redis's manual does not show them.

use std::io::{Read, Write};
use std::net::TcpListener;

use bytes::BytesMut;
use resp_client::types::StreamPosition;
use resp_client::{Protocol, blocking::Client};
use resp_codec::Decoder;

use crate::support::everywhere;

/// A client of a mock that answers one command with `reply`, in which a space stands for CRLF.
fn answered(command: &'static str, reply: &str) -> Client {
    let reply = format!("{reply} ").replace(' ', "\r\n");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("redis://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        let (mut decoder, mut input, mut chunk) = (Decoder::new(), BytesMut::new(), [0; 256]);
        while let Ok(len @ 1..) = socket.read(&mut chunk) {
            input.extend_from_slice(&chunk[..len]);
            while let Some(request) = decoder.decode_owned(&mut input).unwrap() {
                let name = request.frame().elements().unwrap().next().unwrap().as_str();
                let reply = if name == Some(command) { &reply } else { "+OK\r\n" };
                socket.write_all(reply.as_bytes()).unwrap();
            }
        }
    });
    resp_client::Client::builder(url).protocol(Protocol::Resp2).connect_blocking().unwrap()
}

#[test]
fn a_slow_log_entry_may_lack_the_client_or_have_more_parts() {
    let log = "*3 *4 :3 :9 :5 *1 +GET *5 :2 :9 :5 +N:1 *1 +GET *7 :1 :9 :5 *1 +GET +a:1 +web :0";
    let entries = answered("SLOWLOG", log).slowlog_get(3).run().unwrap();
    assert!(entries.iter().all(|entry| entry.arguments == ["GET"]));
    assert_eq!(Vec::from_iter(entries.iter().map(|entry| &entry.client_name)), ["", "", "web"]);
}

#[test]
fn parts_that_a_later_server_adds_at_the_end_are_passed_over() {
    let pending = answered("XPENDING", "*1 *5 +1-1 +ada :5 :2 +new");
    assert_eq!(pending.xpending_range("s", "g", .., 1).run().unwrap()[0].deliveries, 2);
    let summary = answered("XPENDING", "*5 :0 $-1 $-1 *-1 +new");
    assert_eq!(summary.xpending("s", "g").run().unwrap().count, 0);
    let entries = answered("XRANGE", "*1 *5 +1-1 *0 :5 :2 +new");
    assert_eq!(entries.xrange::<()>("s", ..).run().unwrap()[0].deliveries, Some(2));
}

#[test]
fn a_negative_lag_is_unknown() {
    everywhere(async |redis, target| {
        if target.since(7, 0) {
            let id = redis.xadd("s", ("f", 1)).await?;
            redis.xadd("s", ("f", 2)).await?;
            redis.xgroup_create("s", "g", id).entries_read(9).await?;
            // Redis lowers the count of entries read, and Valkey subtracts it as it is.
            let lag = redis.xinfo_groups("s").await?[0].lag;
            assert!(matches!(lag, None | Some(0)), "{lag:?}");
        }
        Ok(())
    });
}

#[test]
fn a_name_that_is_not_text_does_not_hide_the_others() {
    everywhere(async |redis, _| {
        redis.xadd("s", ("f", 1)).await?;
        redis.xgroup_create("s", b"g\xff", StreamPosition::Start).await?;
        redis.xreadgroup::<(), ()>("s", b"g\xff", b"c\xff").await?;
        assert_eq!(redis.xinfo_groups("s").await?[0].name, "g\u{fffd}");
        assert_eq!(redis.xinfo_consumers("s", b"g\xff").await?[0].name, "c\u{fffd}");
        assert_eq!(redis.xpending("s", b"g\xff").await?.consumers, [("c\u{fffd}".into(), 1)]);
        assert_eq!(redis.xpending_range("s", b"g\xff", .., 1).await?[0].consumer, "c\u{fffd}");
        Ok(())
    });
}
