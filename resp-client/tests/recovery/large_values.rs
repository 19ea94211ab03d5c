//! Strings that are streamed in and out.

use std::time::Duration;

use real_servers::Kind;
use resp_client::{ErrorKind, Outcome};
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex, repeat, sink};

use crate::waiting::promptly;
use crate::{connect, each_server};

#[test]
fn the_largest_string_goes_both_ways_in_little_memory() {
    const LEN: u64 = 512 << 20;
    let Some(server) = Kind::Redis8.start() else { return };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let redis = runtime.block_on(connect(server.url()));
    let used = allocation_counter::measure(|| {
        runtime.block_on(async {
            redis.set_from("film", repeat(7), LEN).await.unwrap();
            assert_eq!(redis.get_into("film", sink()).await.unwrap(), Some(LEN));
        });
    });
    println!("{} bytes at most", used.bytes_max);
    assert!(used.bytes_max < 1 << 20);
}

#[tokio::test]
async fn a_stalled_transfer_holds_up_no_other_caller() {
    for server in each_server() {
        let (redis, value) =
            (connect(server.url()).await, Vec::from_iter((0..20_000_000).map(|n| n as u8)));
        let (mut near, mut far) = duplex(1024);
        let feed = async {
            near.write_all(&value[..5_000_000]).await.unwrap();
            assert!(!promptly("another call", redis.exists("k")).await.unwrap());
            near.write_all(&value[5_000_000..]).await.unwrap();
        };
        let upload = redis.set_from("k", &mut far, 20_000_000).ttl(Duration::from_secs(600));
        tokio::join!(upload.into_future(), feed).0.unwrap();
        assert!(redis.ttl("k").await.unwrap().remaining().is_some());

        let mut copy = vec![0; 10];
        let drain = async {
            near.read_exact(&mut copy).await.unwrap();
            promptly("another call", redis.set("k", "changed meanwhile")).await.unwrap();
            near.read_to_end(&mut copy).await.unwrap();
        };
        assert_eq!(tokio::join!(redis.get_into("k", far), drain).0.unwrap(), Some(20_000_000));
        assert!(copy == value);
    }
}

#[tokio::test]
async fn a_transfer_that_fails_says_why_and_changes_nothing() {
    for server in each_server() {
        let redis = connect(server.url()).await;
        redis.set("k", "old").await.unwrap();
        let short = redis.set_from("k", &b"new"[..], 4).await.unwrap_err();
        assert_eq!((short.kind(), short.outcome()), (ErrorKind::Io, Outcome::NotSent));
        assert!(short.to_string().contains("after 3 of 4 bytes"), "{short}");
        let huge = redis.set_from("k", repeat(0), 1 << 40).await.unwrap_err();
        assert_ne!(huge.outcome(), Outcome::Unknown, "{huge}");
        assert_eq!(redis.get::<String>("k").await.unwrap(), "old");

        let (unread, _) = duplex(1);
        let broken = redis.get_into("k", unread).await.unwrap_err();
        assert_eq!((broken.kind(), broken.outcome()), (ErrorKind::Io, Outcome::Ran));
        assert_eq!(redis.get_into("missing", sink()).await.unwrap(), None);
        redis.set_from("empty", repeat(0), 0).await.unwrap();
        assert_eq!(redis.get_into("empty", sink()).await.unwrap(), Some(0));
        redis.rpush("list", 1).await.unwrap();
        assert_eq!(redis.get_into("list", sink()).await.unwrap_err().code(), Some("WRONGTYPE"));
    }
}
